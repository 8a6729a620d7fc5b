/* Sums over the finite pixels of type T, for a device without doubles. Floats would lose digits and
 * overflow, so the pixels become fixed-point integers, scaled to the image's own range.
 * NVRTC check: -DT=vxk_f32 */
#define SUM long
#define SUM_COUNT FIXED_SUM_COUNT
#include "pixels/group_sums.h"
#include "primitives/types.h"

/* A term's two halves are summed apart, which leaves room for 2^31 terms in a group. */
VXK_FN void add_halves(long *high, long *low, long term)
{
    *high += term >> 32;
    *low += (uint)term;
}

/* value^2 / 2^64, to within 2. */
VXK_FN long high_half_of_square(long value)
{
    const long high = value >> 32, low = (uint)value;
    return high * high + (high * low >> 31);
}

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void sum_fixed_moments(VXK_GLOBAL long *parts, VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout l,
                       fixed_scale scale)
{
    VXK_LOCAL long shared[FIXED_SUM_COUNT][ITEMS];
    long sums[FIXED_SUM_COUNT] = {0};
    for (long run = first_run(); run < run_count(l); run += run_step()) {
        int count;
        VXK_GLOBAL const T *in = src + run_start(l, run, &count);
        for (int x = vxk_local_id(0) % LANES; x < count; x += LANES) {
            const vxk_f64_bits value = VXK_CONVERT(vxk_f64_bits, T, in[x]);
            if (!vxk_f64_is_finite(value))
                continue;
            const long deviation = vxk_f64_to_fixed(value, scale.unit) - scale.pivot;
            const long lifted = (long)((ulong)deviation << scale.lift);
            add_halves(&sums[FIXED_DEVIATIONS_HIGH], &sums[FIXED_DEVIATIONS_LOW], deviation);
            add_halves(&sums[FIXED_SQUARES_HIGH], &sums[FIXED_SQUARES_LOW],
                       high_half_of_square(lifted));
        }
    }
    store_group_sums(parts, shared, sums);
}
