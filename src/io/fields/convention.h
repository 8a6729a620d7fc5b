/* What a file's header says of the meaning of its vectors. */
#ifndef VXKI_IO_FIELDS_CONVENTION_H
#define VXKI_IO_FIELDS_CONVENTION_H

#include "io/images/format.h"

/* Fails if they are certainly not ITK's displacements, and warns if they may not be. */
vxk_status vxki_check_field_convention(const vxk_reader *reader);

#endif
