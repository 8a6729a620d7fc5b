/* Scales and bins an image of type T. `weight` is the fraction of each box that is data, and
 * `value` is premultiplied by it.
 * NVRTC check: -DT=vxk_i16 */
#include "metric.h"

#define PADDING_ZERO 0
#define PADDING_BELOW 2

VXK_FN bool is_data(float v, bin_plan p)
{
    return !((p.padding == PADDING_ZERO) & (v == 0)) &
           !((p.padding == PADDING_BELOW) & (v < p.threshold));
}

VXK_KERNEL void bin_image(VXK_GLOBAL float *VXK_RESTRICT value,
                          VXK_GLOBAL float *VXK_RESTRICT weight, vxk_layout l,
                          VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, bin_plan p)
{
    const int box = p.factor[0] * p.factor[1] * p.factor[2];
    VXK_FOR_ROWS (y, z, l) {
        const long row = vxk_row(l, y, z);
        VXK_GLOBAL const T *in =
            src + vxk_row(src_l, p.start[1] + y * p.factor[1], p.start[2] + z * p.factor[2]) +
            p.start[0];
        if (box == 1) {
            VXK_FOR_X (x, l.nx) {
                const float v = (float)in[x];
                value[row + x] = is_data(v, p) ? (v - p.low) * p.gain : 0.0f;
                weight[row + x] = is_data(v, p) ? 1.0f : 0.0f;
            }
            continue;
        }
        VXK_FOR_X (x, l.nx) {
            float sum = 0;
            int count = 0;
            for (int k = 0; k < p.factor[2]; k++)
                for (int j = 0; j < p.factor[1]; j++)
                    for (int i = 0; i < p.factor[0]; i++) {
                        const float v =
                            (float)in[k * src_l.slice + j * src_l.row + x * p.factor[0] + i];
                        sum += is_data(v, p) ? (v - p.low) * p.gain : 0.0f;
                        count += is_data(v, p);
                    }
            value[row + x] = sum / box;
            weight[row + x] = (float)count / box;
        }
    }
}
