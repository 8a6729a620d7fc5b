/* The levels of a pyramid that is being written. Axes are listed from x. */
#ifndef VXKI_IO_ZARR_LEVELS_H
#define VXKI_IO_ZARR_LEVELS_H

#include "io/support.h"

enum {
    VXKI_MOST_LEVELS = 24
};

typedef struct vxki_level {
    int64_t size[3];
    int64_t chunk[3];
    double scale[3]; /* Of its voxels, in those of level 0. */
    bool halved[3];  /* From the level before. */
} vxki_level;

/* Returns how many levels there are. */
int vxki_plan_levels(const vxk_image_desc *desc, vxki_level levels[VXKI_MOST_LEVELS]);

/* Sets one row of `coarse` to the means of the voxels that it covers in up to `depth` dense slices
 * of the level before. `z` counts from the first of those. */
void vxki_halve_row(const vxki_level *fine, const vxki_level *coarse, vxk_type type,
                    const void *slices, int64_t depth, int64_t y, int64_t z, void *row);

#endif
