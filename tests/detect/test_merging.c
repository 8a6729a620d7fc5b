/* Which of two fits that end close together is reported, on the host and on the device. */
#include "common/ops/detect/merge.h"
#include "support/without_doubles.h"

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

static void assert_same(const vxk_peaks *got, const vxk_peaks *want)
{
    ck_assert_uint_eq(got->count, want->count);
    for (size_t i = 0; i < want->count; i++)
        if (memcmp((const char *)&got->peaks[i], (const char *)&want->peaks[i], sizeof(vxk_peak)) !=
            0)
            ck_abort_msg("peak %zu of %zu differs", i, want->count);
}

/* The host's result, which the device's must equal to the bit. */
static vxk_peaks *merge(vxk_context *ctx, const peak_record *records, size_t count, bool faint,
                        const vxk_image_desc *desc, const vxki_box *core)
{
    vxki_peak_list list = {.lock = PTHREAD_MUTEX_INITIALIZER};
    vxk_image *table;
    vxk_peaks *peaks, *on_device;
    size_t faint_count = 0;
    for (size_t i = 0; i < count; i++)
        faint_count += records[i].fit == PEAK_FAINT;
    assert_ok(vxki_table_create(ctx, records, count * sizeof *records, &table));
    assert_ok(vxki_peak_list_add(&list, ctx, table, count, faint_count, false));
    assert_ok(vxki_merge_on_host(&list, faint, desc, core, &peaks));
    if (vxki_has_doubles(ctx)) {
        assert_ok(vxki_merge_on_device(ctx, table, count, faint, desc, core, &on_device));
        assert_same(on_device, peaks);
        vxk_peaks_release(on_device);
    }
    vxki_peak_list_free(&list);
    vxk_image_release(table);
    return peaks;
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
        vxk_peaks *peaks = merge(ctx, records, 2, false, &desc, &all);
        for (size_t i = 0; i < peaks->count; i++)
            sums[crowded] += peaks->peaks[i].value;
        vxk_peaks_release(peaks);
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

/* Fits in the last voxels of a volume, so dense that most have duplicates, with many equal values.
 */
static void draw_records(peak_record *records, size_t count, const int64_t size[3], uint64_t seed)
{
    const int64_t voxels = size[0] * size[1] * size[2];
    for (size_t i = 0; i < count; i++) {
        const int64_t slices = (int64_t)(test_uniform(&seed) * 3),
                      rows = (int64_t)(test_uniform(&seed) * 7);
        const int64_t back =
            (slices * size[1] + rows) * size[0] + (int64_t)(test_uniform(&seed) * 40);
        const int fits[] = {PEAK_CONVERGED, PEAK_CONVERGED, PEAK_FAILED, PEAK_FAINT};
        records[i] =
            (peak_record){.key = 2 * (voxels - 1 - back % voxels) + (test_uniform(&seed) < 0.5),
                          .value = floorf((float)test_uniform(&seed) * 8) - 4,
                          .fit = fits[(int)(test_uniform(&seed) * 4)],
                          .crowded = 1};
        for (int axis = 0; axis < 3; axis++)
            records[i].offset[axis] = (float)(1.2 * test_uniform(&seed) - 0.6);
    }
}

START_TEST(crowds_merge_alike_on_host_and_device)
{
    enum {
        COUNT = 1500
    };
    /* One bucket; one slice; rows longer than a bucket; more spans than a group has items. */
    static const int64_t sizes[][3] = {{9, 7, 5}, {37, 41, 1}, {1031, 9, 4}, {701, 709, 557}};
    static peak_record records[COUNT];
    vxk_context *ctx = test_open_strict(_i);
    test_can_use_doubles(ctx, "merging peaks on the device");
    for (size_t i = 0; i < VXKI_COUNT(sizes); i++) {
        const int64_t *size = sizes[i];
        const vxk_image_desc desc = {.size = {size[0], size[1], size[2]},
                                     .geometry = test_oblique_geometry()};
        const vxki_box core = {.start = {2, 1, 0}, .size = {size[0] - 3, size[1] - 1, size[2]}};
        draw_records(records, COUNT, size, i);
        for (int64_t k = 0; k < COUNT; k += 5) /* Some lie all over the volume. */
            records[k].key = records[k].key / COUNT * k;
        for (int faint = 0; faint < 2; faint++) {
            vxk_peaks *peaks = merge(ctx, records, COUNT, faint, &desc, &core);
            ck_assert(peaks->count > 50 && peaks->count < COUNT * 3 / 4);
            vxk_peaks_release(peaks);
        }
    }
    vxk_context_release(ctx);
}
END_TEST

static void count_merges(void *user, vxk_log_topic topic, const char *line)
{
    (void)topic;
    if (strstr(line, "launch list_peaks"))
        ++*(int *)user;
}

/* Without doubles the same search leaves its merge to the host. */
START_TEST(only_many_peaks_are_merged_on_the_device)
{
    vxk_context *ctx = test_open(_i),
                *modest = test_open_without_doubles(_i, (vxk_context_opts){0});
    const int uses_device = vxki_gpu_variant(ctx) && vxki_has_doubles(ctx);
    vxk_image *src = test_noise_as(NULL,
                                   (vxk_image_desc){.type = VXK_F32,
                                                    .size = {1700, 1300, 1},
                                                    .geometry = test_oblique_geometry()},
                                   1);
    const vxk_source source = {.struct_size = sizeof source, .image = src};
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .core_size = {1700, 700, 1}};
    static const struct {
        double threshold;
        int find;
        bool are_many;
    } cases[] = {{.threshold = 0.16},
                 {.threshold = 0.113, .are_many = true},
                 {.threshold = 0.113,
                  .find = VXK_PEAK_BOTH,
                  .are_many = true}}; /* These overflow the table. */
    for (size_t i = 0; i < VXKI_COUNT(cases); i++) {
        const vxk_detect_opts o = {
            .struct_size = sizeof o, .threshold = cases[i].threshold, .find = cases[i].find};
        vxk_peaks *want, *whole, *in_blocks;
        vxk_block_plan plan = {.struct_size = sizeof plan};
        int merges = 0;
        vxk_set_log_handler(VXK_LOG_KERNELS, count_merges, &merges);
        assert_ok(vxk_detect(modest, src, &o, &want));
        assert_ok(vxk_detect(ctx, src, &o, &whole));
        vxk_context_reset_counters(ctx);
        const uint64_t held = test_counters(ctx).bytes_in_use;
        assert_ok(vxk_detect_blocks(ctx, &source, &o, &blocks, &in_blocks, &plan));
        vxk_set_log_handler(0, NULL, NULL);
        ck_assert_uint_le(test_counters(ctx).peak_bytes, held + plan.device_bytes);
        ck_assert_int_eq(merges, cases[i].are_many ? 2 * uses_device : 0);
        assert_same(whole, want);
        assert_same(in_blocks, want);
        vxk_peaks_release(want);
        vxk_peaks_release(whole);
        vxk_peaks_release(in_blocks);
    }
    vxk_image_release(src);
    vxk_context_release(modest);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_large_result_is_reused_once_and_as_new)
{
    const size_t count = 100000;
    vxk_peaks *first, *second, *third;
    assert_ok(vxki_peaks_create(count, &first));
    const uintptr_t memory = (uintptr_t)first->peaks;
    first->count = count;
    first->range[1] = ((vxki_peaks *)first)->range_support = 1;
    vxk_peaks_release(first);
    assert_ok(vxki_peaks_create(count + 100, &second));
    assert_ok(vxki_peaks_create(count, &third));
    ck_assert((uintptr_t)second->peaks == memory && third->peaks != second->peaks);
    ck_assert(!second->count && second->range[1] == 0 && vxk_peaks_range_support(second) == 0);
    vxk_peaks_release(second);
    vxk_peaks_release(third);
    assert_ok(vxki_peaks_create(2 * count, &first));
    ck_assert_uint_ge(((vxki_peaks *)first)->room, 2 * count);
    vxk_peaks_release(first);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_large_result_is_reused_once_and_as_new);
    test_on_devices(tc, the_better_of_two_close_fits_remains);
    test_on_backends(tc, crowds_merge_alike_on_host_and_device);
    test_on_backends(tc, only_many_peaks_are_merged_on_the_device);
}
