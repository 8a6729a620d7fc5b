/* The sums behind a mean and a variance, in double.
 * NVRTC check: -DT=vxk_f32 -DFINITE_ONLY
 * NVRTC check: -DT=vxk_i16 */
#include "reduce/moments.h"
#include "reduce/parts.h"
#include "reduce/template.h"

struct run_tally {
    double pivot;
    moments sums;
};

VXK_FN moments add_moments(moments a, moments b)
{
    const moments sums = {a.values + b.values, a.deviations + b.deviations, a.squares + b.squares};
    return sums;
}

VXK_FN void take(run_tally *tally, int x, T a, SECOND b, bool selected)
{
    const double deviation = selected ? (double)a - tally->pivot : 0;
    tally->sums.values += selected ? (double)a : 0;
    tally->sums.deviations += deviation;
    tally->sums.squares += deviation * deviation;
}

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void sum_moments(SOURCE_PARAMETERS, VXK_GLOBAL moments *parts, double pivot)
{
    moments sums = {0, 0, 0};
    FOR_RUNS (number, plan) {
        run_tally tally = {pivot, {0, 0, 0}};
        take_run(SOURCES, run_numbered(plan, number), &tally);
        sums = add_moments(sums, tally.sums);
    }
    STORE_GROUP_PART(moments, sums, add_moments, parts);
}
