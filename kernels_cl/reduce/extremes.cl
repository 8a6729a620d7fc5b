/* Joins the parts of range.cl, and searches the two runs that won for their voxels. One group.
 * NVRTC check: -DT=vxk_f32
 * NVRTC check: -DT=vxk_u16 -DMASK=vxk_f64 */
#include "reduce/parts.h"
#include "reduce/range.h"
#include "reduce/template.h"

struct run_tally {
    pixel_key low, high;
    int low_x, high_x;
};

VXK_FN void take(run_tally *tally, int x, T a, SECOND b, bool selected)
{
    const int for_low = selected && (key_of(a) == tally->low || is_nan(a)) ? x : RUN_LONGEST;
    const int for_high = selected && (key_of(a) == tally->high || is_nan(a)) ? x : RUN_LONGEST;
    tally->low_x = VXK_LESSER(tally->low_x, for_low);
    tally->high_x = VXK_LESSER(tally->high_x, for_high);
}

/* The index that the run's first pixel would have in a dense array. */
VXK_FN long dense_start(run_plan plan, pixel_run run)
{
    return ((long)run.z * plan.lines_per_slice + run.y) * plan.line_length + run.x;
}

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void locate_extremes(SOURCE_PARAMETERS, VXK_GLOBAL extremes_found *found,
                     VXK_GLOBAL const range_part *parts, int part_count, VXK_GLOBAL vxk_f64 *result)
{
    VXK_LOCAL int places[ITEMS];
    range_part whole = empty_range();
    JOIN_GROUP_PARTS(range_part, whole, join_ranges, parts, part_count);

    /* The first LANES items search one run. The next search the other, if there are more. */
    int first_x[2] = {RUN_LONGEST, RUN_LONGEST};
    long starts[2] = {0, 0};
    for (int end = 0; end < 2 && whole.count; end++) {
        const pixel_run run = run_numbered(plan, end ? whole.high_run : whole.low_run);
        run_tally tally = {(pixel_key)whole.low, (pixel_key)whole.high, RUN_LONGEST, RUN_LONGEST};
        if (!VXK_GPU || vxk_local_id(0) / LANES == end)
            take_run(SOURCES, run, &tally);
        first_x[end] = end ? tally.high_x : tally.low_x;
        starts[end] = dense_start(plan, run);
    }
    VXK_GROUP_MIN(first_x[0], places);
    VXK_GROUP_MIN(first_x[1], places);

    if (vxk_local_id(0) == 0) {
        const extremes_found extremes = {
            {whole.low, whole.high}, {starts[0] + first_x[0], starts[1] + first_x[1]}, whole.count};
        *found = extremes;
        for (int end = 0; end < 2; end++) {
            const wide value = whole.count ? value_of((pixel_key)extremes.keys[end]) : WIDE_NAN;
            result[end] = wide_to_f64(value);
        }
    }
}
