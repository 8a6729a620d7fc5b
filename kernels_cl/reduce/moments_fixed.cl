/* The sums behind a mean and a variance, for a device without doubles. Floats would lose digits and
 * overflow, so the pixels become fixed-point integers, scaled to the image's own range.
 * NVRTC check: -DT=vxk_f32 */
#include "reduce/parts.h"
#include "reduce/template.h"

struct run_tally {
    fixed_scale scale;
    fixed_moments sums;
};

VXK_FN fixed_moments add_moments(fixed_moments a, fixed_moments b)
{
    const fixed_moments sums = {a.deviations_high + b.deviations_high,
                                a.deviations_low + b.deviations_low,
                                a.squares_high + b.squares_high, a.squares_low + b.squares_low};
    return sums;
}

/* value^2 / 2^64, to within 2. */
VXK_FN long high_half_of_square(long value)
{
    const long high = value >> 32, low = (uint)value;
    return high * high + (high * low >> 31);
}

/* A term's two halves are summed apart, which leaves room for 2^31 terms in a group. */
VXK_FN void take(run_tally *tally, int x, T a, SECOND b, bool selected)
{
    if (!selected)
        return;
    const vxk_f64_bits value = VXK_CONVERT(vxk_f64_bits, T, a);
    const long deviation = vxk_f64_to_fixed(value, tally->scale.unit) - tally->scale.pivot;
    const long square = high_half_of_square((long)((ulong)deviation << tally->scale.lift));
    const fixed_moments terms = {deviation >> 32, (uint)deviation, square >> 32, (uint)square};
    tally->sums = add_moments(tally->sums, terms);
}

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void sum_fixed_moments(SOURCE_PARAMETERS, VXK_GLOBAL fixed_moments *parts, fixed_scale scale)
{
    run_tally tally = {scale, {0, 0, 0, 0}};
    FOR_RUNS (number, plan)
        take_run(SOURCES, run_numbered(plan, number), &tally);
    STORE_GROUP_PART(fixed_moments, tally.sums, add_moments, parts);
}
