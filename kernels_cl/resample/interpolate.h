/* The one interpolation: of ORDER 0, 1 or 3, over the first DIMS axes of an image of type IN,
 * computed in REAL. OFFSET is an integer type that can index the image's storage.
 * With LABELS, the taps of order 1 vote. With CLAMPS, no position is outside. */
#ifndef VXK_SPLINE_INTERPOLATE_H
#define VXK_SPLINE_INTERPOLATE_H

#include "primitives/border.h"
#include "resample/positions.h"
#include "resample/weights.h"

#ifndef LABELS
#define LABELS 0
#endif
#ifndef CLAMPS
#define CLAMPS 0
#endif

#define TAPS (ORDER + 1)
#define TAPS_Z (DIMS == 3 ? TAPS : 1)
#define TAPS_BEFORE (ORDER / 2) /* Those below the cell. */

/* A position as a voxel, and the way from it to the next. An axis that is not interpolated names
 * the nearest voxel. */
typedef struct site {
    int cell[3];
    REAL fraction[3];
} site;

VXK_FN site site_of(position p)
{
    site s;
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        const bool takes_nearest = ORDER == 0 || a >= DIMS;
        s.cell[a] = cell_of(p.along[a] + (takes_nearest ? HALF_VOXEL : 0));
        s.fraction[a] = fraction_of(p.along[a]);
    }
    return s;
}

/* Whether no tap of the cell lies beyond an edge. */
VXK_FN bool taps_fit(int cell, int n)
{
    return (cell >= TAPS_BEFORE) & (cell < n - 1 - TAPS_BEFORE);
}

/* Inside by any convention, and with no need of a border. */
VXK_FN bool is_interior(position p, vxk_layout l, spline_edges edges)
{
    /* The edges may lie a little before the first slice's own half voxel. */
    const bool has_slice =
        (p.along[2] >= -HALF_VOXEL) & !is_before(p, edges, 2) & !is_after(p, l, edges, 2);
    return taps_fit(cell_of(p.along[0]), l.nx) && taps_fit(cell_of(p.along[1]), l.ny) &&
           (DIMS == 3 ? taps_fit(cell_of(p.along[2]), l.nz) : has_slice);
}

/* What interpolation yields. Labels stay exact, since the pixel itself is kept. */
#if ORDER == 0 || LABELS
#define INTERPOLATED IN
#else
#define INTERPOLATED REAL
#endif
typedef INTERPOLATED interpolated;

VXK_FN OUT output_pixel(interpolated value)
{
    return VXK_CONVERT(OUT, INTERPOLATED, value);
}

#if LABELS
#include "resample/labels.h"
#endif

/* Tap (i, j, k) is first[x[i] + y[j] + z[k]]. */
VXK_FN interpolated combine_taps(VXK_GLOBAL const IN *VXK_RESTRICT first, const int *x,
                                 const OFFSET *y, const OFFSET *z, const REAL *fraction)
{
#define TAP(i, j, k) (first + (y[j] + z[k]))[x[i]]
#if ORDER == 0
    return TAP(0, 0, 0);
#elif LABELS
    IN labels[VOTERS];
    VXK_UNROLL
    for (int i = 0; i < VOTERS; i++)
        labels[i] = TAP(i & 1, i >> 1 & 1, i >> 2);
    return heaviest_label(labels, fraction);
#elif ORDER == 1 && DIMS == 2
    return LINEAR_SLICE(TAP, 0, fraction);
#elif ORDER == 1
    return LINEAR_VOLUME(TAP, fraction);
#else
    REAL weights[3][4];
    VXK_UNROLL
    for (int a = 0; a < DIMS; a++)
        cubic_weights(fraction[a], weights[a]);
#if DIMS == 2
    return CUBIC_SLICE(TAP, 0, weights);
#else
    return CUBIC_VOLUME(TAP, weights);
#endif
#endif
#undef TAP
}

#if ORDER == 3 && !VXK_GPU
typedef REAL cubic_row __attribute__((ext_vector_type(4), aligned(sizeof(REAL))));

/* combine_taps() for taps that are neighbours along x: one vector for each row. */
VXK_FN REAL combine_rows(VXK_GLOBAL const REAL *first, const OFFSET *y, const OFFSET *z,
                         const REAL *fraction)
{
    REAL weights[3][4];
    VXK_UNROLL
    for (int a = 0; a < DIMS; a++)
        cubic_weights(fraction[a], weights[a]);
    cubic_row sum = 0;
    VXK_UNROLL
    for (int k = 0; k < TAPS_Z; k++) {
        cubic_row slice = weights[1][0] * *(VXK_GLOBAL const cubic_row *)(first + z[k] + y[0]);
        VXK_UNROLL
        for (int j = 1; j < 4; j++)
            slice += weights[1][j] * *(VXK_GLOBAL const cubic_row *)(first + z[k] + y[j]);
        sum = DIMS == 3 ? sum + weights[2][k] * slice : slice;
    }
    return weigh_four(weights[0], sum.x, sum.y, sum.z, sum.w);
}
#endif

/* For a site whose taps all fit. */
VXK_FN interpolated interpolate_interior(VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout l,
                                         site s)
{
    const OFFSET row = (OFFSET)l.row, slice = (OFFSET)l.slice;
    int x[TAPS];
    OFFSET y[TAPS], z[TAPS];
    VXK_UNROLL
    for (int i = 0; i < TAPS; i++) {
        x[i] = i;
        y[i] = (i - TAPS_BEFORE) * row;
        z[i] = DIMS == 3 && i < TAPS_Z ? (i - TAPS_BEFORE) * slice : 0;
    }
    VXK_GLOBAL const IN *first =
        src + ((OFFSET)l.offset - TAPS_BEFORE + s.cell[0] + s.cell[1] * row + s.cell[2] * slice);
#if ORDER == 3 && !VXK_GPU
    return combine_rows(first, y, z, s.fraction);
#else
    return combine_taps(first, x, y, z, s.fraction);
#endif
}

/* For any site, however far outside. */
VXK_FN interpolated interpolate(VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout l, site s,
                                int border)
{
    int x[TAPS] = {0};
    OFFSET y[TAPS] = {0}, z[TAPS] = {0};
    /* This way is rare, so its code is kept short, as a rolled loop. Its results shift down the
     * arrays, since indexing them by `tap` would move them from registers to memory. */
#pragma unroll 1
    for (int tap = -TAPS_BEFORE; tap < TAPS - TAPS_BEFORE; tap++) {
        VXK_UNROLL
        for (int i = 1; i < TAPS; i++) {
            x[i - 1] = x[i];
            y[i - 1] = y[i];
            z[i - 1] = z[i];
        }
        x[ORDER] = border_index(s.cell[0] + tap, l.nx, border);
        y[ORDER] = border_index(s.cell[1] + tap, l.ny, border) * (OFFSET)l.row;
        const int slice =
            DIMS == 3 ? border_index(s.cell[2] + tap, l.nz, border) : clamp(s.cell[2], 0, l.nz - 1);
        z[ORDER] = slice * (OFFSET)l.slice;
    }
    return combine_taps(src + l.offset, x, y, z, s.fraction);
}

/* The output for any position. */
VXK_FN OUT resample_at(VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout l, position p,
                       spline_edges edges, OUT fill)
{
    if (CLAMPS)
        p = clamped(p, l);
    else if (edges.wrap)
        p = folded(p, l, edges);
    else if (!is_inside(p, l, edges))
        return fill;
    if (is_interior(p, l, edges))
        return output_pixel(interpolate_interior(src, l, site_of(p)));
    return output_pixel(interpolate(src, l, site_of(p), edges.border));
}

#endif
