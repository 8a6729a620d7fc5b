/* spread.cl for cubic interpolation of a volume in float, on a GPU. Each output has 64 taps, so a
 * group adds those of a tile in local memory first, and then adds that box to the sums. Local
 * atomics are fast only in 32 bits, so a term is split into two limbs that never carry.
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DREAL=vxk_f32 -DORDER=3 -DDIMS=3 -DOFFSET=int -DCOMPONENTS=3 -DFIELDS=1 -DALIGNED=1 */
#include "adjoint/sums.h"
#include "adjoint/taps.h"

#include "adjoint/plan.h"

#define OUTPUTS (SPREAD_TILE * SPREAD_TILE * SPREAD_TILE / SPREAD_ITEMS) /* Of one item. */

/* The box. Rows along y lie a quarter of the banks apart, since a warp has four of the tile. */
#define BOX_X 16
#define BOX_Y 15
#define BOX_Z 16
#define BOX_ROW (BOX_X * BOX_Z + 8)
#define BOX_CELLS (BOX_ROW * BOX_Y)

#define LIMB_UNIT ((float)(1 << SPREAD_LIMB_BITS))
/* Adding this rounds a limb to a whole number, which the low bits then hold. */
#define ROUNDER 0x1.8p23f

/* Adds a * b, in units of the high limb. */
VXK_FN void add_term(VXK_LOCAL_POINTER int *high, VXK_LOCAL_POINTER int *low, float a, float b)
{
    const float whole = fma(a, b, ROUNDER), rest = fma(a, b, ROUNDER - whole);
    atomic_add(high, as_int(whole) - as_int(ROUNDER));
    atomic_add(low, as_int(fma(rest, LIMB_UNIT, ROUNDER)) - as_int(ROUNDER));
}

VXK_FN VXK_GLOBAL long *sum_at(VXK_GLOBAL long *sums, vxk_layout l, const int *cell, int i, int j,
                               int k, int border)
{
    return sums + (tap_offset(l, 0, cell[0], i, border) + tap_offset(l, 1, cell[1], j, border) +
                   tap_offset(l, 2, cell[2], k, border));
}

VXK_FN float weight_of(const float *weights, int tap)
{
    return tap < 2 ? (tap < 1 ? weights[0] : weights[1]) : (tap < 3 ? weights[2] : weights[3]);
}

/* For an output whose taps leave the box, or that is not finite. */
VXK_FN void add_directly(VXK_GLOBAL long *sums, vxk_layout l, const stencil *taps, float scaled,
                         int border)
{
#pragma unroll 1
    for (int row = 0; row < TAPS * TAPS; row++) {
        const int j = row % TAPS, k = row / TAPS;
        const float of_row =
            scaled * weight_of(taps->weights[2], k) * weight_of(taps->weights[1], j) * LIMB_UNIT;
        FOR_TAPS (i, TAPS) {
            VXK_GLOBAL long *sum = sum_at(sums, l, taps->cell, i, j, k, border);
            if (fabs(scaled) < INFINITY)
                add_terms(sum, (long)(of_row * taps->weights[0][i]));
            else
                spoil_sum(sum);
        }
    }
}

VXK_KERNEL_SIZED(SPREAD_ITEMS, 1, 4)
void spread_through_boxes(VXK_GLOBAL long *sums, vxk_layout sums_l,
                          VXK_GLOBAL const float *VXK_RESTRICT src, vxk_layout src_l,
                          FIELD_PARAMETERS(first, VXK_RESTRICT),
                          FIELD_PARAMETERS(second, VXK_RESTRICT), field_route route, spline_map map,
                          spline_edges edges, VXK_GLOBAL const int *top_exponent, int bits)
{
    VXK_LOCAL int high[BOX_CELLS], low[BOX_CELLS], lowest[3];
    const field first = FIELD_OF(first), second = FIELD_OF(second);
    const int item = vxk_local_id(0), scale = sum_scale(top_exponent, bits) - SPREAD_LIMB_BITS;
    for (int cell = item; cell < BOX_CELLS; cell += SPREAD_ITEMS)
        high[cell] = low[cell] = 0;
    if (item < 3)
        lowest[item] = INT_MAX;

    stencil taps[OUTPUTS];
    float scaled[OUTPUTS]; /* 0 for an output that adds nothing. */
    int least[3] = {INT_MAX, INT_MAX, INT_MAX};
    FOR_TAPS (n, OUTPUTS) {
        const int place = item + n * SPREAD_ITEMS;
        const int x = vxk_group_id(0) * SPREAD_TILE + place % SPREAD_TILE;
        const int y = vxk_group_id(1) * SPREAD_TILE + place / SPREAD_TILE % SPREAD_TILE;
        const int z = vxk_group_id(2) * SPREAD_TILE + place / (SPREAD_TILE * SPREAD_TILE);
        const bool exists = x < src_l.nx && y < src_l.ny && z < src_l.nz;
        const float value = exists ? src[node_offset(src_l, x, y, z)] : 0;
        const position p = MAP_VOXEL(map, x, y, z);
        const bool counts =
            value != 0 &&
            find_stencil(sums_l, p, follow(first, second, route, x, y, z), edges, &taps[n]);
        scaled[n] = counts ? ldexp(value, scale) : 0;
        FOR_AXES (a)
            least[a] = counts ? min(least[a], taps[n].cell[a]) : least[a];
    }
    VXK_BARRIER();
    FOR_AXES (a)
        atomic_min(&lowest[a], least[a]);
    VXK_BARRIER();

    const int origin[3] = {lowest[0], lowest[1], lowest[2]};
    FOR_TAPS (n, OUTPUTS) {
        if (scaled[n] == 0)
            continue;
        const int x = taps[n].cell[0] - origin[0], y = taps[n].cell[1] - origin[1];
        const int z = taps[n].cell[2] - origin[2];
        if (x > BOX_X - TAPS || y > BOX_Y - TAPS || z > BOX_Z - TAPS ||
            !(fabs(scaled[n]) < INFINITY)) {
            add_directly(sums, sums_l, &taps[n], scaled[n], edges.border);
            continue;
        }
        const int corner = x + BOX_X * z + BOX_ROW * y;
        FOR_TAPS (k, TAPS)
            FOR_TAPS (j, TAPS) {
                const float of_row = scaled[n] * taps[n].weights[2][k] * taps[n].weights[1][j];
                FOR_TAPS (i, TAPS) {
                    const int cell = corner + i + BOX_X * k + BOX_ROW * j;
                    add_term(high + cell, low + cell, of_row, taps[n].weights[0][i]);
                }
            }
    }
    VXK_BARRIER();

#pragma unroll 1
    for (int j = 0; j < BOX_Y; j++) {
        const int cell = item + BOX_ROW * j;
        const long terms = high[cell] * (1L << SPREAD_LIMB_BITS) + low[cell];
        if (terms)
            add_terms(sum_at(sums, sums_l, origin, item % BOX_X, j, item / BOX_X, edges.border),
                      terms);
    }
}
