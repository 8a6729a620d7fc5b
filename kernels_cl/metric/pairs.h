/* Pairs samples with the moving feature map: one at a time on a GPU, and SAMPLE_VECTOR on a CPU. */
#ifndef VXK_METRIC_PAIRS_H
#define VXK_METRIC_PAIRS_H

#if VXK_GPU
typedef float per_sample;
#include "metric/terms.h"

VXK_FN pair pair_at(VXK_GLOBAL const float *VXK_RESTRICT samples, int s, score_plan plan,
                    VXK_GLOBAL const float4 *VXK_RESTRICT features, feature_grid grid,
                    affine_rows to_index)
{
    VXK_GLOBAL const float *at = samples + s;
    const int n = plan.stride;
    const float4 m = look_up(features, grid, to_index, at[0], at[n], at[2 * n]);
    const pair p = {at[3 * n], at[4 * n], at[5 * n], m.x, m.y, m.z, m.w};
    return p;
}
#else
typedef float8 per_sample;
typedef float loose8 __attribute__((ext_vector_type(8), aligned(4)));
#include "metric/terms.h"

#define LOAD8(place) ((float8)(*(VXK_GLOBAL const loose8 *)(place)))

/* The x neighbours lie side by side, so four loads fetch a cell, and leave x to be blended. */
VXK_FN float8 cell_rows(VXK_GLOBAL const float4 *a, feature_grid grid, float ty, float tz)
{
    const float8 near_low = LOAD8(a), near_high = LOAD8(a + grid.row);
    const float8 far_low = LOAD8(a + grid.slice), far_high = LOAD8(a + grid.slice + grid.row);
    const float8 near = near_low + ty * (near_high - near_low),
                 far = far_low + ty * (far_high - far_low);
    return near + tz * (far - near);
}

/* Component `c` of each of the eight cells. */
#define ACROSS(c)                                                                                  \
    (float8)(cells[0].c, cells[1].c, cells[2].c, cells[3].c, cells[4].c, cells[5].c, cells[6].c,   \
             cells[7].c)
#define BLEND_X(low, high) (ACROSS(low) + tx * (ACROSS(high) - ACROSS(low)))

VXK_FN pair pair_at(VXK_GLOBAL const float *VXK_RESTRICT samples, int s, score_plan plan,
                    VXK_GLOBAL const float4 *VXK_RESTRICT features, feature_grid grid,
                    affine_rows to_index)
{
    VXK_GLOBAL const float *at = samples + s;
    const int n = plan.stride;
    const float8 x = LOAD8(at), y = LOAD8(at + n), z = LOAD8(at + 2 * n), zero = 0;
    float8 qx = APPLY_ROW(to_index, 0, x, y, z), qy = APPLY_ROW(to_index, 1, x, y, z);
    float8 qz = APPLY_ROW(to_index, 2, x, y, z);
    const int8 inside = (qx >= 0) & (qx < grid.limit[0]) & (qy >= 0) & (qy < grid.limit[1]) &
                        (qz >= 0) & (qz < grid.limit[2]) &
                        ((int8)(0, 1, 2, 3, 4, 5, 6, 7) < plan.sample_count - s);
    qx = inside ? qx : zero; /* Index 0 is in the margin. */
    qy = inside ? qy : zero;
    qz = inside ? qz : zero;
    const int8 ix = convert_int8(qx), iy = convert_int8(qy), iz = convert_int8(qz);
    const int8 places = ix + iy * grid.row + iz * grid.slice;
    const float8 tx = qx - convert_float8(ix), ty = qy - convert_float8(iy),
                 tz = qz - convert_float8(iz);

    float8 cells[8];
    VXK_UNROLL
    for (int i = 0; i < 8; i++)
        cells[i] = cell_rows(features + places[i], grid, ty[i], tz[i]);
    const pair p = {LOAD8(at + 3 * n), LOAD8(at + 4 * n), LOAD8(at + 5 * n), BLEND_X(s0, s4),
                    BLEND_X(s1, s5),   BLEND_X(s2, s6),   BLEND_X(s3, s7)};
    return p;
}
#endif

#endif
