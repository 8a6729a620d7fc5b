/* Chooses the program and the tiles of separable_fused.cl. */
#ifndef VXKI_FUSED_TILING_H
#define VXKI_FUSED_TILING_H

#include "common/runtime/occupancy.h"

/* All that a program is compiled for, beside the pixel type. */
typedef struct vxki_fused_tiling {
    int radius, radius_z; /* The greatest that it serves. */
    int filters;          /* 1, or 2 that share the pass. */
    int rows;             /* Of one item. */
    int tile_x, tile_y;   /* Of a group. */
    bool fetches_late;
    int isotropic; /* How many of the greatest radii have a kernel of their own. */
    bool only_isotropic;
    vxki_occupancy occupancy;
    const char *kernel; /* Which of its kernels serves the radii. */
} vxki_fused_tiling;

/* `second` is NULL, or the radii of a narrower filter that shares the pass. None is past
 * SEPARABLE_FUSED_RADIUS. */
vxki_fused_tiling vxki_choose_fused_tiling(const vxki_device *device, const int32_t radius[3],
                                           const int32_t *second, bool is_one_slice);

/* What a group declares. No chosen tiling takes more than the device has. */
size_t vxki_fused_local_bytes(const vxki_fused_tiling *tiling);

/* How many of `nz` slices one group should make, if a slice has `tiles` and the device runs
 * `groups_at_once`. */
int64_t vxki_choose_fused_depth(int64_t tiles, int64_t nz, int radius_z, int64_t groups_at_once);

#endif
