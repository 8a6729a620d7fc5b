/* The metadata of an OME-Zarr that is being written. */
#ifndef VXKI_IO_ZARR_DESCRIPTION_H
#define VXKI_IO_ZARR_DESCRIPTION_H

#include "destination.h"
#include "io/images/chunks/volume.h"
#include "levels.h"

typedef struct vxki_zarr_plan {
    int version; /* Of Zarr: 2 for OME-Zarr 0.4, or 3 for 0.5. */
    int rank;
    vxki_role axes[VXKI_ROLE_COUNT]; /* From the slowest. */
    const char *compressor;          /* Blosc's name for it. */
    int effort;
    int level_count;
    vxki_level levels[VXKI_MOST_LEVELS];
} vxki_zarr_plan;

vxk_status vxki_zarr_write_metadata(const vxk_writer *writer, const vxki_zarr_plan *plan,
                                    const vxki_zarr_destination *destination);

#endif
