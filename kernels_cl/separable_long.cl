/* One axis, with any radius. A thread slides a window of registers along the axis, so that each
 * load feeds several outputs.
 * NVRTC check: -DT=vxk_f32 */
#include "border.h"
#include "separable.h"

#define OUTPUTS SEPARABLE_LONG_OUTPUTS

VXK_FN float read_along(VXK_GLOBAL const T *VXK_RESTRICT line, long step, int i, int n, int border,
                        float border_value)
{
    const int from = border_index(i, n, border);
    return from < 0 ? border_value : (float)line[from * step];
}

VXK_KERNEL void separable_long(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                               VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l,
                               VXK_GLOBAL const float *VXK_RESTRICT taps, int radius, int axis,
                               int border, float border_value)
{
    const int x = vxk_global_id(0) * (axis == 0 ? OUTPUTS : 1);
    const int y = vxk_global_id(1) * (axis == 1 ? OUTPUTS : 1);
    const int z = vxk_global_id(2) * (axis == 2 ? OUTPUTS : 1);
    if (x >= dst_l.nx || y >= dst_l.ny)
        return;
    const int first = axis == 0 ? x : axis == 1 ? y : z;
    const int n = axis == 0 ? dst_l.nx : axis == 1 ? dst_l.ny : dst_l.nz;
    const long src_step = axis == 0 ? 1 : axis == 1 ? src_l.row : src_l.slice;
    const long dst_step = axis == 0 ? 1 : axis == 1 ? dst_l.row : dst_l.slice;
    VXK_GLOBAL const T *line = src + vxk_row(src_l, y, z) + x - first * src_step;

    float window[OUTPUTS], sums[OUTPUTS] = {0};
    VXK_UNROLL
    for (int i = 0; i < OUTPUTS - 1; i++)
        window[i] = read_along(line, src_step, first - radius + i, n, border, border_value);
    for (int base = 0; base <= 2 * radius; base += OUTPUTS) {
        VXK_UNROLL
        for (int k = 0; k < OUTPUTS; k++) {
            if (base + k <= 2 * radius) {
                window[(k + OUTPUTS - 1) % OUTPUTS] =
                    read_along(line, src_step, first - radius + base + k + OUTPUTS - 1, n, border,
                               border_value);
                const float tap = taps[base + k];
                VXK_UNROLL
                for (int i = 0; i < OUTPUTS; i++)
                    sums[i] = fma(tap, window[(k + i) % OUTPUTS], sums[i]);
            }
        }
    }
    VXK_UNROLL
    for (int i = 0; i < OUTPUTS; i++)
        if (first + i < n)
            dst[vxk_row(dst_l, y, z) + x + i * dst_step] = sums[i];
}
