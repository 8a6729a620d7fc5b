/* The hooks that write OME-Zarr. */
#ifndef VXKI_IO_ZARR_WRITE_H
#define VXKI_IO_ZARR_WRITE_H

#include "io/images/format.h"

vxk_status vxki_zarr_begin(vxk_writer *writer);
vxk_status vxki_zarr_append(vxk_writer *writer, const void *rows, int64_t count);
vxk_status vxki_zarr_finish(vxk_writer *writer);
void vxki_zarr_discard(void *state);

#endif
