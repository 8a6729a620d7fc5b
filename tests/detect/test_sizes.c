/* Detection's kernels, at sizes on both sides of each boundary of a tile or a vector. They are
 * given noise in place of a filtered image, so their results can be compared exactly. */
#include "common/ops/detect/peaks.h"
#include "common/ops/detect/prepare.h"
#include "filter/sweep.h"
#include "reference/detect.h"

static vxk_peaks *search_all(vxk_context *ctx, const vxk_image *image)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    const int64_t *size = desc.size;
    const vxki_box all = {.size = {size[0], size[1], size[2]}};
    const peak_search search = {.row = size[0],
                                .slice = size[0] * size[1],
                                .keep_end = {(int)size[0], (int)size[1], (int)size[2]},
                                .faint_floor = INFINITY};
    vxki_peak_list list = {.lock = PTHREAD_MUTEX_INITIALIZER};
    vxk_peaks *peaks;
    assert_ok(vxki_search_peaks(ctx, image, search, VXK_PEAK_BOTH, &list));
    assert_ok(vxki_peak_list_finish(&list, &desc, &all, &peaks, NULL));
    vxki_peak_list_free(&list);
    return peaks;
}

static void check_search(vxk_context *ctx, const int64_t size[3], const void *user)
{
    (void)user;
    const framed_image image = framed_noise(ctx, VXK_F32, size);
    size_t count;
    double *values = test_values(image.view);
    vxk_peak *want = ref_peaks(values, size, 0, false, &count);
    vxk_peaks *got = search_all(ctx, image.view);
    bool same = got->count == count;
    for (size_t i = 0; i < count && same; i++)
        same = !memcmp(got->peaks[i].voxel, want[i].voxel, sizeof want[i].voxel) &&
               got->peaks[i].kind == want[i].kind && got->peaks[i].value == want[i].value;
    ck_assert_msg(same, "the %zu extrema of %d x %d x %d are not the reference's %zu", got->count,
                  (int)size[0], (int)size[1], (int)size[2], count);
    vxk_peaks_release(got);
    framed_release(image);
    free(want);
    free(values);
}

/* One voxel in 14 is an extremum, so a plane of 200 always holds some. */
START_TEST(every_extremum_is_found_at_every_size)
{
    /* A GPU's tile is 64 by 16 by 24, and a CPU's vector 16; the faces are not searched. */
    static const size_range sizes[] = {
        {.from = {3, 17, 16}, .to = {36, 17, 16}},    {.from = {62, 17, 16}, .to = {68, 17, 16}},
        {.from = {126, 17, 16}, .to = {132, 17, 16}}, {.from = {17, 3, 16}, .to = {17, 36, 16}},
        {.from = {17, 16, 24}, .to = {17, 16, 28}},   {.from = {17, 16, 48}, .to = {17, 16, 52}},
        {.from = {62, 100, 1}, .to = {68, 100, 1}},   {.from = {100, 16, 1}, .to = {100, 20, 3}},
    };
    vxk_context *ctx = test_open(_i);
    sweep(ctx, sizes, check_search, NULL);
    vxk_context_release(ctx);
}
END_TEST

static int by_value(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static int64_t mirrored(int64_t at, int64_t length)
{
    return at < length ? llabs(at) : 2 * (length - 1) - at;
}

static double median_around(const double *slice, const int64_t size[3], int64_t x, int64_t y)
{
    double around[8];
    size_t count = 0;
    for (int step_y = -1; step_y <= 1; step_y++)
        for (int step_x = -1; step_x <= 1; step_x++)
            if (step_x || step_y)
                around[count++] =
                    slice[mirrored(y + step_y, size[1]) * size[0] + mirrored(x + step_x, size[0])];
    qsort(around, count, sizeof *around, by_value);
    return (around[3] + around[4]) / 2;
}

/* The first voxel of each slice has no data, and the last is hot. */
static void check_repair(vxk_context *ctx, const int64_t size[3], const void *user)
{
    (void)user;
    const vxki_repair repair = {
        .offset = 0.5, .scale = 2, .rules = {.fills = true, .spike_margin = 4}};
    const int64_t area = size[0] * size[1];
    vxk_image *noise = test_noise(ctx, size[0], size[1], size[2], 1), *repaired;
    double *want = test_values(noise), *spoilt = test_values(noise);
    for (int64_t z = 0; z < size[2]; z++) {
        double *slice = want + z * area;
        spoilt[z * area] = NAN;
        spoilt[z * area + area - 1] = 1000;
        slice[0] = median_around(slice, size, 0, 0);
        slice[area - 1] = median_around(slice, size, size[0] - 1, size[1] - 1);
    }
    for (int64_t i = 0; i < area * size[2]; i++)
        want[i] = (want[i] - repair.offset) * repair.scale;
    vxk_image *src = test_image(ctx, vxk_image_describe(noise), spoilt);
    assert_ok(vxki_repair_apply(ctx, src, &repair, &repaired));
    test_assert_close(repaired, want, 2e-7); /* Two roundings to float. */
    vxk_image_release(noise);
    vxk_image_release(src);
    vxk_image_release(repaired);
    free(want);
    free(spoilt);
}

static void check_mirrored_ends(vxk_context *ctx, const int64_t size[3], const void *user)
{
    (void)user;
    const int64_t area = size[0] * size[1];
    vxk_image *src = test_noise(ctx, size[0], size[1], size[2], 1), *longer;
    assert_ok(vxki_mirror_ends(ctx, src, &longer));
    double *values = test_values(src), *want = test_alloc(test_voxels(longer), sizeof *want);
    for (int64_t z = -1; z <= size[2]; z++) {
        const double weight = z < 0 || z == size[2] ? 0.999 : 1;
        for (int64_t i = 0; i < area; i++)
            want[(z + 1) * area + i] = weight * values[mirrored(z, size[2]) * area + i];
    }
    test_assert_close(longer, want, 1e-7); /* The rounding of the weight and the product. */
    vxk_image_release(src);
    vxk_image_release(longer);
    free(values);
    free(want);
}

/* The sample of the whole equals that of two blocks, which are cut along x. */
static void check_sample(vxk_context *ctx, const int64_t size[3], const void *user)
{
    (void)user;
    static vxki_sample samples[2];
    const int64_t cut = size[0] / 2;
    const struct {
        int64_t start, width;
        vxki_sample *sample;
    } blocks[] = {{.width = size[0], .sample = &samples[0]},
                  {.width = cut, .sample = &samples[1]},
                  {.start = cut, .width = size[0] - cut, .sample = &samples[1]}};
    vxk_image *src = test_noise(ctx, size[0], size[1], size[2], 1);
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        const sample_layout layout = {.size = {(int)size[0], (int)size[1], (int)size[2]},
                                      .start = {(int)blocks[i].start},
                                      .lag = 2};
        vxk_image *block, *table;
        assert_ok(vxk_image_crop(src, (int64_t[]){blocks[i].start, 0, 0},
                                 (int64_t[]){blocks[i].width, size[1], size[2]}, &block));
        assert_ok(vxki_sample_start(ctx, block, &layout, &table));
        assert_ok(vxki_sample_finish(ctx, block, &layout, table, blocks[i].sample));
        vxk_image_release(table);
        vxk_image_release(block);
    }
    int wrong = 0;
    for (int place = 0; place < SAMPLE_PLACES; place++)
        for (int i = 0; i < SAMPLE_VALUES; i++) {
            const double value = samples[0].values[place][i];
            wrong += value <= 0 || value != samples[1].values[place][i]; /* The noise holds no 0. */
        }
    ck_assert_int_eq(wrong, 0);
    vxk_image_release(src);
}

START_TEST(the_steps_around_a_search_match_at_every_size)
{
    /* A group takes 256 by 4 voxels, in steps of 64; a CPU's item 16 rows. */
    static const size_range sizes[] = {
        {.from = {63, 3, 3}, .to = {65, 3, 3}},
        {.from = {255, 3, 2}, .to = {257, 3, 2}},
        {.from = {511, 3, 2}, .to = {513, 3, 2}},
        {.from = {5, 3, 2}, .to = {5, 33, 2}},
    };
    vxk_context *ctx = test_open(_i);
    sweep(ctx, sizes, check_repair, NULL);
    sweep(ctx, sizes, check_mirrored_ends, NULL);
    sweep(ctx, sizes, check_sample, NULL);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, every_extremum_is_found_at_every_size);
    test_on_backends(tc, the_steps_around_a_search_match_at_every_size);
}
