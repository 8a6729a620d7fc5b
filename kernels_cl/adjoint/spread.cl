/* The adjoint of field/displace.cl: each of its outputs is added to its own taps.
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DREAL=vxk_f32 -DORDER=1 -DDIMS=3 -DOFFSET=int -DCOMPONENTS=3 -DFIELDS=1 -DALIGNED=1
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DREAL=vxk_f32 -DORDER=3 -DDIMS=3 -DOFFSET=int -DCOMPONENTS=3 -DFIELDS=2 -DALIGNED=0
 * NVRTC check: -DOUT=vxk_f64 -DIN=vxk_f64 -DREAL=vxk_f64 -DORDER=3 -DDIMS=2 -DOFFSET=long -DCLAMPS=1 -DCOMPONENTS=2 -DFIELDS=0 -DALIGNED=0 */
#include "adjoint/sums.h"
#include "adjoint/taps.h"

/* The axis along which an item walks, and the two across it. */
#define WALK (VXK_GPU ? 2 : 0)
#define OUTER (VXK_GPU ? 1 : 2)
#define INNER (VXK_GPU ? 0 : 1)

/* Atomic additions set the pace. An item's next output mostly shares all but one layer of its taps
 * with the last, so it adds them up here first. */
typedef struct window {
    int cell[3];
    long terms[TAPS_ALONG(WALK)][TAPS_ALONG(OUTER)][TAPS_ALONG(INNER)];
} window;

/* Moves the window on by `layers`, and adds those that leave it to the sums. */
VXK_FN void advance_window(window *w, int layers, VXK_GLOBAL long *sums, vxk_layout l, int border)
{
#pragma unroll 1
    for (; layers > 0; layers--, w->cell[WALK]++) {
        VXK_GLOBAL long *layer = sums + tap_offset(l, WALK, w->cell[WALK], 0, border);
        FOR_TAPS (j, TAPS_ALONG(OUTER))
            FOR_TAPS (i, TAPS_ALONG(INNER)) {
                add_terms(layer + (tap_offset(l, OUTER, w->cell[OUTER], j, border) +
                                   tap_offset(l, INNER, w->cell[INNER], i, border)),
                          w->terms[0][j][i]);
                FOR_TAPS (k, TAPS_ALONG(WALK) - 1)
                    w->terms[k][j][i] = w->terms[k + 1][j][i];
                w->terms[TAPS_ALONG(WALK) - 1][j][i] = 0;
            }
    }
}

/* How many layers must leave before the window can take `cell`. */
VXK_FN int layers_to(const window *w, const int *cell)
{
    const int step = cell[WALK] - w->cell[WALK];
    const bool in_line = cell[OUTER] == w->cell[OUTER] && cell[INNER] == w->cell[INNER];
    return in_line && step >= 0 ? min(step, TAPS_ALONG(WALK)) : TAPS_ALONG(WALK);
}

VXK_FN void spoil_taps(VXK_GLOBAL long *sums, vxk_layout l, const int *cell, int border)
{
#pragma unroll 1
    for (int tap = 0; tap < TAPS * TAPS * TAPS_Z; tap++)
        spoil_sum(sums + (tap_offset(l, 0, cell[0], tap % TAPS, border) +
                          tap_offset(l, 1, cell[1], tap / TAPS % TAPS, border) +
                          tap_offset(l, 2, cell[2], tap / TAPS / TAPS, border)));
}

/* `sums` spans its storage. */
VXK_KERNEL void spread_to_taps(VXK_GLOBAL long *sums, vxk_layout sums_l,
                               VXK_GLOBAL const REAL *VXK_RESTRICT src, vxk_layout src_l,
                               FIELD_PARAMETERS(first, VXK_RESTRICT),
                               FIELD_PARAMETERS(second, VXK_RESTRICT), field_route route,
                               spline_map map, spline_edges edges,
                               VXK_GLOBAL const int *top_exponent, int bits)
{
    const field first = FIELD_OF(first), second = FIELD_OF(second);
    const int scale = sum_scale(top_exponent, bits);
    window w = {{0}};
    FOR_NODES (x, y, z, src_l) {
        const REAL value = src[node_offset(src_l, x, y, z)];
        const position p = MAP_VOXEL(map, x, y, z);
        stencil taps;
        if (value == 0 ||
            !find_stencil(sums_l, p, follow(first, second, route, x, y, z), edges, &taps))
            continue;
        if (!(fabs(value) < INFINITY)) {
            spoil_taps(sums, sums_l, taps.cell, edges.border);
            continue;
        }
        advance_window(&w, layers_to(&w, taps.cell), sums, sums_l, edges.border);
        FOR_AXES (a)
            w.cell[a] = taps.cell[a];
        const REAL scaled = ldexp(value, scale);
        FOR_TAPS (k, TAPS_ALONG(WALK))
            FOR_TAPS (j, TAPS_ALONG(OUTER))
                FOR_TAPS (i, TAPS_ALONG(INNER))
                    w.terms[k][j][i] += (long)(scaled * taps.weights[WALK][k] *
                                               taps.weights[OUTER][j] * taps.weights[INNER][i]);
    }
    advance_window(&w, TAPS_ALONG(WALK), sums, sums_l, edges.border);
}
