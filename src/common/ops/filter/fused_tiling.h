/* Chooses the tiles of separable_fused.cl. */
#ifndef VXKI_FUSED_TILING_H
#define VXKI_FUSED_TILING_H

#include "common/runtime/occupancy.h"

enum {
    VXKI_FUSED_TILE_X = 32 /* A row of floats then fills one 128-byte access to memory. */
};

typedef struct vxki_fused_tiling {
    int rows;   /* Of one item. */
    int tile_y; /* Of a group. */
    vxki_occupancy occupancy;
} vxki_fused_tiling;

/* For one filter, or for two that share a pass; `radius` is then the wider one's. */
vxki_fused_tiling vxki_choose_fused_tiling(const vxki_device *device, const int32_t radius[3],
                                           int filters);

/* What a group declares. No chosen tiling takes more than VXKI_GPU_LOCAL_BYTES. */
size_t vxki_fused_local_bytes(int rows, const int32_t radius[3], int filters);

/* How many of `nz` slices one group should make, if a slice has `tiles` and the device runs
 * `groups_at_once`. */
int64_t vxki_choose_fused_depth(int64_t tiles, int64_t nz, int radius_z, int64_t groups_at_once);

#endif
