/* Averages a box of a view over bins, into floats. NaN and infinity are left out, and a bin with
 * less than half of its voxels left is NaN. Bins at the high faces may be cut short.
 * NVRTC check: -DIN=vxk_u16 */
#include "fusion/plan.h"
#include "primitives/types.h"

/* `means` and `variances` are dense, of `size`; the former from element `first`. The latter may be
 * NULL. */
VXK_KERNEL void fusion_bin(VXK_GLOBAL float *VXK_RESTRICT means, long first,
                           VXK_GLOBAL float *VXK_RESTRICT variances, int wants_variances,
                           vxk_layout out, VXK_GLOBAL const IN *VXK_RESTRICT src, fusion_bins bins)
{
    VXK_FOR_ROWS (y, z, out) {
        const int y0 = y * bins.bin[1], height = min(bins.bin[1], bins.size[1] - y0);
        const int z0 = z * bins.bin[2], depth = min(bins.bin[2], bins.size[2] - z0);
        VXK_FOR_X (x, out.nx) {
            const int x0 = x * bins.bin[0], width = min(bins.bin[0], bins.size[0] - x0);
            /* Sums count from the bin's first value, so that a constant stays exact. */
            float base = NAN, sum = 0, squares = 0, count = 0;
            for (int k = 0; k < depth; k++)
                for (int j = 0; j < height; j++) {
                    VXK_GLOBAL const IN *row =
                        src + bins.offset + (z0 + k) * bins.slice + (y0 + j) * bins.row + x0;
                    float row_sum = 0, row_squares = 0;
                    int row_count = 0;
                    for (int i = 0; i < width; i++) {
                        const float value = VXK_TO_FLOAT(IN, row[i]);
                        if (!(fabs(value) <= FLT_MAX))
                            continue;
                        base = base == base ? base : value;
                        row_sum += value - base;
                        row_squares = fma(value - base, value - base, row_squares);
                        row_count++;
                    }
                    sum += row_sum;
                    squares += row_squares;
                    count += (float)row_count;
                }
            const bool has_data = 2 * count >= (float)width * (float)height * (float)depth;
            const float excess = sum / count;
            const long place = vxk_row(out, y, z) + x;
            means[first + place] = has_data ? base + excess : NAN;
            if (wants_variances)
                variances[place] = fmax(squares / count - excess * excess, 0.0f);
        }
    }
}
