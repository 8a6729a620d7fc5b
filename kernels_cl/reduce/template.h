/* What every reduction shares: the walk over its images, and the choice of the pixels that count.
 * The host defines the pixel type T, and if there is a second image or a mask, their types SECOND
 * and MASK, and perhaps FINITE_ONLY. The kernel file defines struct run_tally and take().
 *
 * Each item takes the same pixels in the same order on every launch, and groups join their items in
 * a fixed tree, so the bits of a result never vary. */
#ifndef VXK_REDUCE_TEMPLATE_H
#define VXK_REDUCE_TEMPLATE_H

#include "pixels/runs.h"
#include "primitives/types.h"
#include "reduce/tables.h"

#ifdef SECOND
#define HAS_SECOND 1
#else
#define HAS_SECOND 0
#define SECOND T
#endif
#ifdef MASK
#define HAS_MASK 1
#else
#define HAS_MASK 0
#define MASK vxk_u8
#endif
#ifndef FINITE_ONLY
#define FINITE_ONLY 0
#endif

/* The pixels whose loads one GPU item has in flight together. */
#define BATCH 8

typedef struct run_tally run_tally;

/* Adds pixel `x` of a run to the tally, if it is `selected`. Without a second image, `b` is `a`. */
VXK_FN void take(run_tally *tally, int x, T a, SECOND b, bool selected);

/* Every kernel starts with these parameters, and hands them on as SOURCES. */
#define SOURCE_PARAMETERS                                                                          \
    VXK_GLOBAL const T *VXK_RESTRICT a_pixels, vxk_layout a_layout,                                \
        VXK_GLOBAL const SECOND *VXK_RESTRICT b_pixels, vxk_layout b_layout,                       \
        VXK_GLOBAL const MASK *VXK_RESTRICT mask_pixels, vxk_layout mask_layout, run_plan plan
#define SOURCES a_pixels, a_layout, b_pixels, b_layout, mask_pixels, mask_layout, plan

/* No library calls, which would stop PoCL vectorising. */
#define IS_FINITE(type, pixel) VXK_BY_HOLDING(IS_FINITE_, type)(pixel)
#define IS_FINITE_INTEGER(pixel) true
#define IS_FINITE_FLOATING(pixel) ((pixel) - (pixel) == 0)
#define IS_FINITE_F64_BITS(pixel) vxk_f64_is_finite(pixel)

#define IS_SET(type, pixel) VXK_BY_HOLDING(IS_SET_, type)(pixel)
#define IS_SET_INTEGER(pixel) ((pixel) != 0)
#define IS_SET_FLOATING(pixel) ((pixel) < 0 || (pixel) > 0)
#define IS_SET_F64_BITS(pixel) ((pixel).bits << 1 != 0 && !vxk_f64_is_nan(pixel))

/* What the images hold at one voxel. */
typedef struct voxel_values {
    T a;
    SECOND b;
    MASK mask;
} voxel_values;

/* At x + ahead. Kept apart, a constant `ahead` becomes part of the instruction. */
VXK_FN voxel_values load_voxel(SOURCE_PARAMETERS, pixel_run run, int x, int ahead)
{
    voxel_values values;
    values.a = (a_pixels + run_start(a_layout, run) + x)[ahead];
#if HAS_SECOND
    values.b = (b_pixels + run_start(b_layout, run) + x)[ahead];
#else
    values.b = values.a;
#endif
#if HAS_MASK
    values.mask = (mask_pixels + run_start(mask_layout, run) + x)[ahead];
#else
    values.mask = 1;
#endif
    return values;
}

VXK_FN bool is_selected(voxel_values values)
{
    const bool finite = IS_FINITE(T, values.a) & IS_FINITE(SECOND, values.b);
    return IS_SET(MASK, values.mask) & (finite | !FINITE_ONLY);
}

/* Calls take() for this item's share of the run. */
VXK_FN void take_run(SOURCE_PARAMETERS, pixel_run run, run_tally *tally)
{
#if VXK_GPU
    int x = run_lane();
    for (; x + (BATCH - 1) * LANES < run.length; x += BATCH * LANES) {
        voxel_values batch[BATCH];
        VXK_UNROLL
        for (int k = 0; k < BATCH; k++)
            batch[k] = load_voxel(SOURCES, run, x, k * LANES);
        VXK_UNROLL
        for (int k = 0; k < BATCH; k++)
            take(tally, x + k * LANES, batch[k].a, batch[k].b, is_selected(batch[k]));
    }
#pragma unroll 4
#else
    int x = 0;
/* Left to itself, the compiler adds doubles four at a time, each waiting for the last. */
#pragma clang loop vectorize_width(16)
#endif
    for (; x < run.length; x += LANES) {
        const voxel_values values = load_voxel(SOURCES, run, x, 0);
        take(tally, x, values.a, values.b, is_selected(values));
    }
}

#endif
