/* Reads an image of type T for the metrics: a survey of its values, and binning.
 * NVRTC check: -DT=vxk_i16 */
#include "metric/scatter.h"
#include "primitives/types.h"

/* Writes SURVEY_PROBES of survey_probe: the corners, then scattered voxels. `mask` is dense. */
VXK_KERNEL void survey_image(VXK_GLOBAL float4 *VXK_RESTRICT probes, vxk_layout probes_l,
                             VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout l,
                             VXK_GLOBAL const float *VXK_RESTRICT mask)
{
    VXK_FOR_ROWS (only_row, only_slice, probes_l)
        VXK_FOR_X (i, SURVEY_PROBES) {
            const bool corner = i < SURVEY_CORNERS;
            const int x = corner ? (i & 1) * (l.nx - 1) : scattered(i, 0, l.nx - 2) + 1;
            const int y = corner ? (i >> 1 & 1) * (l.ny - 1) : scattered(i, 1, l.ny - 2) + 1;
            const int z = corner ? (i >> 2) * (l.nz - 1) : scattered(i, 2, l.nz);
            /* Mirrored at the image's faces, so that a voxel is never its own neighbour. */
            const int left = x > 0 ? x - 1 : 1, right = x < l.nx - 1 ? x + 1 : x - 1;
            const int up = y > 0 ? y - 1 : 1, down = y < l.ny - 1 ? y + 1 : y - 1;
            const bool inside = !mask || fabs(mask[x + (y + (long)z * l.ny) * l.nx]) > 0;
            probes[i] = vxk_float4(VXK_TO_FLOAT(T, src[vxk_row(l, up, z) + left]),
                                   VXK_TO_FLOAT(T, src[vxk_row(l, y, z) + x]),
                                   VXK_TO_FLOAT(T, src[vxk_row(l, down, z) + right]), inside);
        }
}

VXK_FN float scaled(float v, bin_plan p)
{
    return (fmin(fmax(v, p.low), p.high) - p.low) * p.gain;
}

/* `weight` is the fraction of each box that is data, and `value` is premultiplied by it. */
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
                const float v = VXK_TO_FLOAT(T, in[x]);
                value[row + x] = IS_DATA(v, p.padding) ? scaled(v, p) : 0.0f;
                weight[row + x] = IS_DATA(v, p.padding) ? 1.0f : 0.0f;
            }
            continue;
        }
        VXK_FOR_X (x, l.nx) {
            float sum = 0;
            int count = 0;
            for (int k = 0; k < p.factor[2]; k++)
                for (int j = 0; j < p.factor[1]; j++)
                    for (int i = 0; i < p.factor[0]; i++) {
                        const float v = VXK_TO_FLOAT(
                            T, in[k * src_l.slice + j * src_l.row + x * p.factor[0] + i]);
                        sum += IS_DATA(v, p.padding) ? scaled(v, p) : 0.0f;
                        count += IS_DATA(v, p.padding);
                    }
            value[row + x] = quotient(sum, box);
            weight[row + x] = quotient((float)count, box);
        }
    }
}
