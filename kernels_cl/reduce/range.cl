/* Each group's least and greatest key, and the first runs that hold them. To follow the voxel too
 * would slow the inner loop.
 * NVRTC check: -DT=vxk_f32 -DFINITE_ONLY
 * NVRTC check: -DT=vxk_f64 -DMASK=vxk_u8
 * NVRTC check: -DT=vxk_u32 */
#include "reduce/parts.h"
#include "reduce/range.h"
#include "reduce/template.h"

struct run_tally {
    pixel_key low, high;
    int count;
};

VXK_FN void take(run_tally *tally, int x, T a, SECOND b, bool selected)
{
    const pixel_key key = key_of(a);
    /* A pixel that is left out offers keys that can never win. */
    const pixel_key for_low = selected ? key : KEY_MOST;
    const pixel_key for_high = selected ? key : KEY_LEAST;
    tally->low = for_low < tally->low ? for_low : tally->low;
    tally->high = for_high > tally->high ? for_high : tally->high;
    tally->count += selected;
}

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void find_range(SOURCE_PARAMETERS, VXK_GLOBAL range_part *parts)
{
    range_part part = empty_range();
    FOR_RUNS (number, plan) {
        run_tally tally = {KEY_MOST, KEY_LEAST, 0};
        take_run(SOURCES, run_numbered(plan, number), &tally);
#if VXK_TRAIT(T, _IS_REAL) /* The key of a NaN lies beyond that of one infinity or the other. */
        if (tally.low < -KEY_OF_INFINITY || tally.high > KEY_OF_INFINITY) {
            tally.low = LEAST_KEY_OF_NAN;
            tally.high = GREATEST_KEY_OF_NAN;
        }
#endif
        const range_part of_run = {tally.low, tally.high, number, number, tally.count};
        if (tally.count)
            part = join_ranges(part, of_run);
    }
    STORE_GROUP_PART(range_part, part, join_ranges, parts);
}
