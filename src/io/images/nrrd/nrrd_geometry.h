/* Where an NRRD header places its image, for us and for ITK. */
#ifndef VXKI_IO_NRRD_GEOMETRY_H
#define VXKI_IO_NRRD_GEOMETRY_H

#include "io/images/format.h"

#ifdef VXKI_HAVE_TEEM
#include "imports/teem.h"

/* Sets the reader's geometry, and ITK's view of it, from the `count` axes in `spatial`. */
vxk_status vxki_nrrd_place(vxk_reader *reader, const Nrrd *nrrd, const unsigned spatial[3],
                           unsigned count);

/* Sets the reader's time step and origin from the last axis. */
void vxki_nrrd_read_time(vxk_reader *reader, const Nrrd *nrrd);
#endif

#endif
