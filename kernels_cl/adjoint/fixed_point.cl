/* The steps before and after spread.cl: the scale of its sums, and their values.
 * NVRTC check: -DREAL=vxk_f32
 * NVRTC check: -DREAL=vxk_f64 */
#include "adjoint/sums.h"

/* Raises `top_exponent` to that of the largest finite pixel. */
VXK_KERNEL void find_top_exponent(VXK_GLOBAL int *top_exponent,
                                  VXK_GLOBAL const REAL *VXK_RESTRICT src, vxk_layout l)
{
    VXK_LOCAL int of_group;
    const bool leads = vxk_local_id(0) == 0 && vxk_local_id(1) == 0;
    if (leads)
        of_group = 0;
    VXK_BARRIER();
    REAL largest = 0;
    VXK_FOR_ROWS (y, z, l) {
        VXK_GLOBAL const REAL *in = src + vxk_row(l, y, z);
        VXK_FOR_X (x, l.nx) {
            const REAL size = fabs(in[x]);
            largest = size > largest && size < INFINITY ? size : largest;
        }
    }
    if (largest > 0)
        atomic_max(&of_group, ilogb(largest) + EXPONENT_BIAS);
    VXK_BARRIER();
    if (leads)
        atomic_max(top_exponent, of_group);
}

VXK_KERNEL void read_sums(VXK_GLOBAL REAL *VXK_RESTRICT dst, vxk_layout dst_l,
                          VXK_GLOBAL const long *VXK_RESTRICT sums, vxk_layout sums_l,
                          VXK_GLOBAL const int *top_exponent, int bits)
{
    const int scale = sum_scale(top_exponent, bits);
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL REAL *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const long *in = sums + vxk_row(sums_l, y, z);
        VXK_FOR_X (x, dst_l.nx)
            out[x] = sum_value(in[x], scale);
    }
}
