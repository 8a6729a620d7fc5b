/* Which of two fits that end close together is reported. */
#include "common/ops/detect/peaks.h"
#include "support/harness.h"

enum {
    SIDE = 8
};

/* A bright fit that ends `step` voxels along `axis` from the middle, and `offset` beyond that. */
static peak_record fit_at(int axis, int step, float offset, float value)
{
    int64_t voxel[3] = {SIDE / 2, SIDE / 2, SIDE / 2};
    voxel[axis] += step;
    peak_record record = {.key = 2 * (voxel[0] + SIDE * (voxel[1] + SIDE * voxel[2])),
                          .value = value,
                          .fit = PEAK_CONVERGED};
    record.offset[axis] = offset;
    return record;
}

/* The sum of the values that remain. It must not matter which of the two is marked as crowded. */
static float merged_sum(vxk_context *ctx, peak_record first, peak_record second)
{
    const vxk_image_desc desc = {.size = {SIDE, SIDE, SIDE}, .geometry = test_oblique_geometry()};
    const vxki_box all = {.size = {SIDE, SIDE, SIDE}};
    float sums[2] = {0};
    for (int crowded = 0; crowded < 2; crowded++) {
        peak_record records[2] = {first, second};
        records[crowded].crowded = 1;
        vxki_peak_lists lists = {.kept = {.lock = PTHREAD_MUTEX_INITIALIZER}};
        vxk_image *table;
        vxk_peaks *peaks;
        assert_ok(vxki_table_create(ctx, records, sizeof records, &table));
        assert_ok(vxki_peak_lists_read(&lists, ctx, table, 2, 0));
        assert_ok(vxki_peak_list_finish(&lists.kept, &desc, &all, &peaks));
        for (size_t i = 0; i < peaks->count; i++)
            sums[crowded] += peaks->peaks[i].value;
        vxki_peak_list_free(&lists.kept);
        vxk_peaks_release(peaks);
        vxk_image_release(table);
    }
    ck_assert_float_eq(sums[0], sums[1]);
    return sums[0];
}

START_TEST(the_better_of_two_close_fits_remains)
{
    vxk_context *ctx = test_open(_i);
    for (int axis = 0; axis < 3; axis++) {
        const peak_record own = fit_at(axis, 0, 0.25F, 2);
        ck_assert_float_eq(merged_sum(ctx, own, fit_at(axis, 1, -0.25F, 1)), 2);
        ck_assert_float_eq(merged_sum(ctx, own, fit_at(axis, 1, -0.25F, 4)), 4);
        ck_assert_float_eq(merged_sum(ctx, own, fit_at(axis, 1, -0.25F, -4)), -4); /* By size. */
        ck_assert_float_eq(merged_sum(ctx, own, fit_at(axis, 1, -0.25F, -2)), 2); /* The earlier. */
        ck_assert_float_eq(merged_sum(ctx, own, fit_at(axis, 0, -0.5F, 4)), 4); /* On one voxel. */
        ck_assert_float_eq(merged_sum(ctx, own, fit_at(axis, 1, -0.24F, 4)), 2 + 4); /* Too far. */

        peak_record failed = fit_at(axis, 0, 0, 4), dark = failed;
        failed.fit = PEAK_FAILED;
        dark.key++;
        ck_assert_float_eq(merged_sum(ctx, own, failed), 2);
        ck_assert_float_eq(merged_sum(ctx, own, dark), 2 + 4);
    }
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_devices(tc, the_better_of_two_close_fits_remains);
}
