/* The taps from which resampling makes one output, with their weights spelled out. */
#ifndef VXK_ADJOINT_TAPS_H
#define VXK_ADJOINT_TAPS_H

#include "field/lookup.h"
#include "resample/interpolate.h"

/* Tap (i, j, k) lies that far from the first of `cell`, and weighs the product of three weights. */
typedef struct stencil {
    int cell[3];
    REAL weights[3][TAPS];
    REAL slopes[3][TAPS]; /* Of the weights, for a step of one voxel in the position. */
} stencil;

#define TAPS_ALONG(axis) ((axis) == 2 ? TAPS_Z : TAPS)

#define FOR_TAPS(i, count)                                                                         \
    VXK_UNROLL                                                                                     \
    for (int i = 0; i < (count); i++)

VXK_FN void weigh_taps(REAL t, REAL *weights, REAL *slopes)
{
#if ORDER == 0
    weights[0] = 1;
    slopes[0] = 0;
#elif ORDER == 1
    weights[0] = 1 - t;
    weights[1] = t;
    slopes[0] = -1;
    slopes[1] = 1;
#else
    const REAL s = 1 - t;
    cubic_weights(t, weights);
    slopes[0] = -s * s / 2;
    slopes[1] = t * (3 * t / 2 - 2);
    slopes[2] = -s * (3 * s / 2 - 2);
    slopes[3] = t * t / 2;
#endif
}

/* What tap `i` of `cell` along `axis` adds to the offset of a voxel. */
VXK_FN OFFSET tap_offset(vxk_layout l, int axis, int cell, int i, int border)
{
    const int n = length_of(l, axis), index = cell + i - TAPS_BEFORE;
    /* Only a cubic tap lies more than one voxel outside, where the borders differ. */
    const int inside = ORDER == 3 ? border_index(index, n, border) : clamp(index, 0, n - 1);
    return axis >= DIMS ? 0 : inside * (OFFSET)BY_AXIS(axis, 1, l.row, l.slice);
}

/* For position `p`, displaced by `voxels`. False if the output takes the fill value. */
VXK_FN bool find_stencil(vxk_layout l, position p, vector voxels, spline_edges edges, stencil *taps)
{
    const bool lost = !settle_displacement(&voxels);
    p = displaced(p, voxels);
    if (lost || !(CLAMPS || is_inside(p, l, edges)))
        return false;
    const position held = CLAMPS ? clamped(p, l) : p;
    const site s = site_of(held);
    FOR_AXES (a) {
        const bool is_flat = a >= DIMS, can_move = !is_flat && held.along[a] == p.along[a];
        taps->cell[a] = s.cell[a];
        weigh_taps(s.fraction[a], taps->weights[a], taps->slopes[a]);
        FOR_TAPS (i, TAPS) {
            taps->weights[a][i] = is_flat ? 1 : taps->weights[a][i];
            taps->slopes[a][i] = can_move ? taps->slopes[a][i] : 0;
        }
    }
    return true;
}

#endif
