/* The keys of an image and of its border, so that the median itself needs to know of neither.
 * NVRTC check: -DT=vxk_f32
 * NVRTC check: -DT=vxk_i16 */
#include "filter/median_keys.h"
#include "primitives/border.h"

VXK_FN pixel_key key_at(VXK_GLOBAL const T *row, int x, int width, bool is_constant_row, int border,
                        T border_value)
{
    const int i = border_index(x, width, border);
    const T pixel = row[max(i, 0)];
    return i < 0 || is_constant_row ? key_with_nan_last(border_value) : key_with_nan_last(pixel);
}

VXK_KERNEL void pad_keys(VXK_GLOBAL pixel_key *VXK_RESTRICT dst, vxk_layout dst_l,
                         VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int before_x,
                         int before_y, int before_z, int border, T border_value)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        const int j = border_index(y - before_y, src_l.ny, border);
        const int k = border_index(z - before_z, src_l.nz, border);
        VXK_GLOBAL pixel_key *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const T *in = src + vxk_row(src_l, max(j, 0), max(k, 0));
        const bool is_constant_row = (j | k) < 0;
#if VXK_GPU
        VXK_FOR_X (x, dst_l.nx)
            out[x] = key_at(in, x - before_x, src_l.nx, is_constant_row, border, border_value);
#else
        /* The inside first, since the border's rule would keep the loop from being vectorised. */
        const int inside = is_constant_row ? 0 : src_l.nx;
        for (int i = 0; i < inside; i++)
            out[before_x + i] = key_with_nan_last(in[i]);
        for (int outside = 0; outside < dst_l.nx - inside; outside++) {
            const int x = outside < before_x ? outside : outside + inside;
            out[x] = key_at(in, x - before_x, src_l.nx, is_constant_row, border, border_value);
        }
#endif
    }
}
