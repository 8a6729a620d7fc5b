/* Converts pixels of type IN to type OUT.
 * NVRTC check: -DOUT=vxk_u32 -DIN=vxk_f32
 * NVRTC check: -DOUT=vxk_i8 -DIN=vxk_u32
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f64_bits */
#include "primitives/types.h"

VXK_KERNEL void convert(VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l,
                        VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout src_l)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL OUT *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const IN *in = src + vxk_row(src_l, y, z);
        VXK_FOR_X (x, dst_l.nx) {
            const IN value = in[x];
            out[x] = VXK_CONVERT(OUT, IN, value);
        }
    }
}
