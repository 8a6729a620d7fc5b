/* Joseph's weights, factored for an upright scan. The rays of a detector column then lie in one
 * sheet, which cuts each plane of voxels along a straight line parallel to a. So the column is
 * resampled once for the plane, and shared between the two columns of voxels beside that line. */
#ifndef VXK_CONE_SHEETS_H
#define VXK_CONE_SHEETS_H

#include "conebeam/rays.h"

#define COLUMN_SLACK 0.01f /* In pixels, for rounding. */

/* `sheets` and `ends` are from sheets_trace.cl. */
#define SHEET_PARAMETERS                                                                           \
    VXK_GLOBAL float *VXK_RESTRICT sums, cone_box volume,                                          \
        VXK_GLOBAL const float *VXK_RESTRICT views, cone_box views_box,                            \
        VXK_GLOBAL const cone_sheet *VXK_RESTRICT sheets,                                          \
        VXK_GLOBAL const float2 *VXK_RESTRICT ends,                                                \
        VXK_GLOBAL const cone_matrix *VXK_RESTRICT matrices,                                       \
        VXK_GLOBAL const cone_fan *VXK_RESTRICT fans, cone_sheet_plan plan

/* Only for finding pixels, and never for a weight. On NVIDIA's cards it is one instruction, and
 * within a unit of the last place. */
VXK_FN float rough_reciprocal(float value)
{
#if VXK_CUDA || defined(__NV_CL_C_VERSION)
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / value;
#endif
}

/* The last of `count` pixels at or before a place, or -1. */
VXK_FN int floor_within(float place, int count)
{
    return (int)(bounded(place, -1, (float)(count - 1)) + 1) - 1;
}

/* The detector's columns from `first`, in the order in which they cross a plane along q. */
typedef struct column_walk {
    int first, step, count;
} column_walk;

/* The columns whose sheets may cut the plane between the places `from` and `to` along q. */
VXK_FN column_walk columns_between(VXK_GLOBAL const cone_matrix *m, cone_box volume, int axis,
                                   int plane, int from, int to, int columns)
{
    const float k = about_centre(plane, axis == 1 ? volume.size[1] : volume.size[2]);
    const int q_count = axis == 1 ? volume.size[2] : volume.size[1];
    float u[2];
    VXK_UNROLL
    for (int end = 0; end < 2; end++) {
        const float q = about_centre(end ? to : from, q_count);
        const float b = axis == 1 ? k : q, c = axis == 1 ? q : k;
        float place = fma(m->u[1], b, fma(m->u[2], c, m->u[3])) *
                      rough_reciprocal(fma(m->w[1], b, fma(m->w[2], c, m->w[3])));
        if (IS_CURVED(m->bend))
            place = curved_place(&m->bend, place, 1, (float)(columns + CONE_LEAD)).u;
        u[end] = fma(place, (float)(columns + CONE_LEAD), -(float)CONE_LEAD);
    }
    const bool rises = u[0] < u[1];
    const int low = floor_within((rises ? u[0] : u[1]) - COLUMN_SLACK, columns) + 1;
    const int high = floor_within((rises ? u[1] : u[0]) + COLUMN_SLACK, columns);
    const column_walk walk = {rises ? low : high, rises ? 1 : -1, high - low + 1};
    return walk;
}

/* Where a sheet cuts one plane: at q, with the ray of row v at the height p + v rise. */
typedef struct sheet_cut {
    float plane, q, p, rise;
    float per_rise;
} sheet_cut;

VXK_FN sheet_cut cut_of(cone_sheet sheet, int plane)
{
    sheet_cut cut;
    cut.plane = (float)plane;
    cut.q = fma(sheet.q_slope, cut.plane, sheet.q);
    cut.p = fma(sheet.p_slope, cut.plane, sheet.p);
    cut.rise = fma(sheet.rise_slope, cut.plane, sheet.rise);
    cut.per_rise = rough_reciprocal(cut.rise);
    return cut;
}

/* What the column gives to one height, in every case: at any pitch, and at the volume's faces.
 * `ends` holds where each ray enters and leaves, or is null if none ends near a voxel of use. */
VXK_FN float column_at(VXK_GLOBAL const float *VXK_RESTRICT column,
                       VXK_GLOBAL const float2 *VXK_RESTRICT ends, int rows, sheet_cut cut,
                       int height, int heights)
{
    const float middle = ((float)height - cut.p) * cut.per_rise, reach = fabs(cut.per_rise);
    const int last = floor_within(middle + reach, rows);
    float sum = 0;
#pragma unroll 1
    for (int v = floor_within(middle - reach, rows) + 1; v <= last; v++) {
        const float p = ray_crossing(cut.p, cut.rise, (float)v, heights);
        const float share = ends ? share_of_step(ends[v].x, ends[v].y, cut.plane) : 1;
        sum = fma(share * (1 - fabs(p - (float)height)), column[v], sum);
    }
    return sum;
}

#endif
