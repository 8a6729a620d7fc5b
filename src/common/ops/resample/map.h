/* Affine maps from output indices to input positions, and resampling through them. */
#ifndef VXKI_MAP_H
#define VXKI_MAP_H

#include "sampler.h"
#include "slack.h"

typedef union spline_coordinate {
    int64_t fixed;
    double real;
} spline_coordinate;

#include "kernels_cl/resample/plan.h"

#define VXKI_FIXED_VOXEL 0x1p32 /* One voxel, as a fixed-point coordinate. */

/* Entry by entry, so that 0 equals -0. */
bool vxki_transforms_equal(const vxk_transform *a, const vxk_transform *b);

/* Encodes `exact`, which takes the indices of `dst` to those of `src`. An offset too large to hold
 * is replaced by one with the same result. */
vxk_status vxki_map_encode(const vxki_sampling *how, vxk_type real, const vxk_image *dst,
                           const vxk_image *src, const vxk_transform *exact, spline_map *map);

/* The map of a kernel that makes every `stride`th output. For order 0 it is moved up by its slack,
 * so that a position on a tie, however that was computed, takes the higher index. */
vxk_transform vxki_kernel_map(const vxki_index_map *map, int order, const int64_t stride[3]);

/* Where the input ends. */
typedef enum vxki_bounds {
    VXKI_BOUNDS_FACES,  /* Half a voxel past its outermost centres; the upper face is outside. */
    VXKI_BOUNDS_CENTRES /* At those centres. */
} vxki_bounds;

/* The edges for all of `count` maps. */
spline_edges vxki_edges(const vxki_sampler *sampler, vxki_bounds bounds, const vxki_index_map *maps,
                        int64_t count);

typedef struct vxki_map_job {
    vxki_sampling how;
    const vxki_index_map *maps; /* One, or for a stack one for each slice of the output. */
    vxki_bounds bounds;
    double fill;
    bool check_rounding;
} vxki_map_job;

/* Resamples `src` into `dst`, with a sampler that is planned and not yet loaded. */
vxk_status vxki_map_apply(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          vxki_sampler sampler, const vxki_map_job *job);

#endif
