/* The adjoint of field/displace.cl: each of its outputs is added to its own taps.
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DREAL=vxk_f32 -DORDER=1 -DDIMS=3 -DOFFSET=int -DCOMPONENTS=3 -DFIELDS=1 -DALIGNED=1
 * NVRTC check: -DOUT=vxk_f64 -DIN=vxk_f64 -DREAL=vxk_f64 -DORDER=3 -DDIMS=2 -DOFFSET=long -DCLAMPS=1 -DCOMPONENTS=2 -DFIELDS=0 -DALIGNED=0 */
#include "adjoint/sums.h"
#include "adjoint/taps.h"

VXK_KERNEL void spread_to_taps(VXK_GLOBAL long *sums, vxk_layout sums_l,
                               VXK_GLOBAL const REAL *VXK_RESTRICT src, vxk_layout src_l,
                               FIELD_PARAMETERS(first, VXK_RESTRICT),
                               FIELD_PARAMETERS(second, VXK_RESTRICT), field_route route,
                               spline_map map, spline_edges edges,
                               VXK_GLOBAL const int *top_exponent, int bits)
{
    const field first = FIELD_OF(first), second = FIELD_OF(second);
    const int scale = sum_scale(top_exponent, bits);
    FOR_NODES (x, y, z, src_l) {
        const REAL value = src[node_offset(src_l, x, y, z)];
        const position p = MAP_VOXEL(map, x, y, z);
        stencil taps;
        if (value == 0 ||
            !find_stencil(sums_l, p, follow(first, second, route, x, y, z), edges, &taps))
            continue;
        const bool is_finite = fabs(value) < INFINITY;
        const REAL scaled = ldexp(value, scale);
        FOR_TAPS(k, TAPS_Z)
        FOR_TAPS(j, TAPS)
        {
            VXK_GLOBAL long *row = sums + (taps.offsets[1][j] + taps.offsets[2][k]);
            const REAL of_row = scaled * taps.weights[2][k] * taps.weights[1][j];
            FOR_TAPS(i, TAPS)
            {
                if (is_finite)
                    add_term(row + taps.offsets[0][i], of_row * taps.weights[0][i]);
                else
                    spoil_sum(row + taps.offsets[0][i]);
            }
        }
    }
}
