/* Affine maps from output indices to input positions, and resampling through them. */
#ifndef VXKI_MAP_H
#define VXKI_MAP_H

#include "sampler.h"

typedef union spline_coordinate {
    int64_t fixed;
    double real;
} spline_coordinate;

#include "kernels_cl/spline_plan.h"

/* For a kernel that works in `real`. */
spline_coordinate vxki_coordinate(vxk_type real, double voxels);

/* Encodes `exact`, which takes the indices of `dst` to those of `src`. An offset too large to hold
 * is replaced by one with the same result. */
vxk_status vxki_map_encode(const vxki_sampling *how, vxk_type real, const vxk_image *dst,
                           const vxk_image *src, const vxk_transform *exact, spline_map *map);

static inline spline_edges vxki_edges(const vxki_sampler *sampler, bool wrap, double margin)
{
    return (spline_edges){vxki_coordinate(sampler->real, margin), (int)sampler->border, wrap};
}

typedef struct vxki_map_job {
    vxki_sampling how;
    const vxk_transform *maps; /* One, or for a stack one for each slice of the output. */
    double margin;             /* The input ends this far past its outermost centres. */
    double fill;
} vxki_map_job;

/* For a planned sampler. */
vxk_status vxki_map_apply(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          vxki_sampler sampler, const vxki_map_job *job);

#endif
