/* The steps before and after the blurs of a difference of Gaussians that is too wide to fuse.
 * NVRTC check: -DT=vxk_u16 */
#include "primitives/types.h"

/* Without its offset, a bright background costs the blurs no precision. */
VXK_KERNEL void subtract_offset(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                                VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l,
                                float offset)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL float *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const T *in = src + vxk_row(src_l, y, z);
        VXK_FOR_X (x, dst_l.nx)
            out[x] = VXK_TO_FLOAT(T, in[x]) - offset;
    }
}

/* narrow = gain * (narrow - wide) */
VXK_KERNEL void subtract_wide(VXK_GLOBAL float *VXK_RESTRICT narrow, vxk_layout narrow_l,
                              VXK_GLOBAL const float *VXK_RESTRICT wide, vxk_layout wide_l,
                              float gain)
{
    VXK_FOR_ROWS (y, z, narrow_l) {
        VXK_GLOBAL float *out = narrow + vxk_row(narrow_l, y, z);
        VXK_GLOBAL const float *in = wide + vxk_row(wide_l, y, z);
        VXK_FOR_X (x, narrow_l.nx)
            out[x] = gain * (out[x] - in[x]);
    }
}
