/* The search for the rotation axis: parallel projections that lie half a turn apart mirror each
 * other about it. Slices 2 i and 2 i + 1 of `lines` are such a pair, with NaN where the scan has no
 * ray.
 * NVRTC check: */
#include "rawct/plan.h"

#define DEGREES 57.29578F

/* The first of the `wanted` views that lie nearest to `angle`. */
VXK_FN int first_near(VXK_GLOBAL const float *angles, int count, int wanted, float angle)
{
    int low = 0, high = count - wanted;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (angle - angles[middle] > angles[middle + wanted] - angle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `angles` rise from 0, and `views` says which slice of `src` each belongs to. */
VXK_KERNEL void gather_lines(VXK_GLOBAL float *lines, vxk_layout lines_l,
                             VXK_GLOBAL const float *src, vxk_layout src_l,
                             VXK_GLOBAL const float *angles, VXK_GLOBAL const int *views,
                             axis_lines plan)
{
    VXK_FOR_ROWS (y, z, lines_l) {
        const float direction =
            plan.first + (float)(z / 2) * plan.step + (float)(z % 2) * plan.apart;
        VXK_FOR_X (x, lines_l.nx) {
            const float angle =
                direction + DEGREES * atan(((float)x - plan.centre) * plan.per_column);
            const int first = first_near(angles, src_l.nz, plan.fitted_views, angle);
            float mean_angle = 0, mean = 0, spread = 0, covariance = 0;
            for (int i = first; i < first + plan.fitted_views; i++)
                mean_angle += (angles[i] - angle) / (float)plan.fitted_views;
            for (int i = first; i < first + plan.fitted_views; i++) {
                const float value = src[vxk_row(src_l, y, views[i]) + x];
                const float offset = angles[i] - angle - mean_angle;
                mean += value / (float)plan.fitted_views;
                spread += offset * offset;
                covariance += offset * value;
            }
            /* Repeated views give no slope that could be followed so far. */
            const bool has_slope = 64 * spread > mean_angle * mean_angle && spread > 1e-8F;
            const float fitted = has_slope ? mean - mean_angle * covariance / spread : mean;
            const bool is_seen = angle >= -plan.reach && angle <= angles[src_l.nz - 1] + plan.reach;
            lines[vxk_row(lines_l, y, z) + x] = is_seen ? fitted : NAN;
        }
    }
}

/* A Gaussian along the rows, with NaN where their ends would make it lopsided. */
VXK_KERNEL void smooth_lines(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                             float sigma)
{
    const int radius = (int)ceil(3 * sigma);
    VXK_FOR_ROWS (y, z, dst_l) {
        const long row = vxk_row(dst_l, y, z);
        VXK_FOR_X (x, dst_l.nx) {
            float sum = 0, weights = 0;
            for (int i = max(x - radius, 0); i <= min(x + radius, dst_l.nx - 1); i++) {
                const float distance = (float)(i - x) / sigma;
                const float weight = exp(-0.5F * distance * distance);
                sum += weight * src[row + i];
                weights += weight;
            }
            dst[row + x] = (float)min(x + 1, dst_l.nx - x) > 2 * sigma ? sum / weights : NAN;
        }
    }
}

/* For an axis at column x / 2, slice 0 gets the summed squares of the differences between opposite
 * rays, slice 1 those of the rays themselves, and slice 2 their count. Each line's own mean is
 * taken out first, so the beam may drift. Runs over one slice. */
VXK_KERNEL void match_lines(VXK_GLOBAL float *sums, vxk_layout sums_l,
                            VXK_GLOBAL const float *lines, vxk_layout lines_l)
{
    VXK_FOR_ROWS (y, z, sums_l) {
        VXK_FOR_X (x, sums_l.nx) {
            const int first = max(x - lines_l.nx + 1, 0), last = x - first;
            float differences = 0, variances = 0, rays = 0;
            for (int pair = 0; pair < lines_l.nz; pair += 2) {
                VXK_GLOBAL const float *one = lines + vxk_row(lines_l, y, pair);
                VXK_GLOBAL const float *other = one + lines_l.slice + x;
                float count = 0, sum_a = 0, sum_b = 0, squares = 0, misfit = 0;
                for (int i = first; i <= last; i++) {
                    const bool is_pair = !isnan(one[i] + other[-i]);
                    const float a = is_pair ? one[i] : 0, b = is_pair ? other[-i] : 0;
                    count += is_pair ? 1.0F : 0.0F;
                    sum_a += a;
                    sum_b += b;
                    squares += a * a + b * b;
                    misfit += (a - b) * (a - b);
                }
                const float share = 1 / fmax(count, 1.0F);
                differences += fmax(misfit - (sum_a - sum_b) * (sum_a - sum_b) * share, 0.0F);
                variances += fmax(squares - (sum_a * sum_a + sum_b * sum_b) * share, 0.0F);
                rays += count;
            }
            sums[vxk_row(sums_l, y, 0) + x] = differences;
            sums[vxk_row(sums_l, y, 1) + x] = variances;
            sums[vxk_row(sums_l, y, 2) + x] = rays;
        }
    }
}
