/* Reads all the volumes of a reader. */
#ifndef VXKI_IO_SERIES_READ_H
#define VXKI_IO_SERIES_READ_H

#include "io/images/format.h"

/* Fills images that vxk_image_create() made to the reader's description. `series` has one for each
 * volume, and they pair off in order, however its frames and channels divide them. */
vxk_status vxki_read_volumes(vxk_reader *reader, const vxk_series *series);

#endif
