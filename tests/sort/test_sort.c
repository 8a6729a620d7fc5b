/* Sorting and compaction, against qsort and a loop. Both are exact. */
#include "common/base.h"
#include "support/without_doubles.h"

static const double *keys;
static bool descending;

static int compare_places(const void *first, const void *second)
{
    const double i = *(const double *)first, j = *(const double *)second;
    const double a = keys[(size_t)i], b = keys[(size_t)j];
    if (!isnan(a) != !isnan(b))
        return isnan(a) ? 1 : -1;
    if (a < b || a > b)
        return (a < b) != descending ? -1 : 1;
    return i < j ? -1 : 1;
}

/* Noise over the whole range, with repeats, both zeros, and what is not finite. */
static vxk_image *awkward(vxk_type type, int64_t nx, int64_t ny, int64_t nz)
{
    static const double special[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY, 1e-42, -1e-42};
    const vxk_image_desc desc = {.type = (int32_t)type, .size = {nx, ny, nz}};
    vxk_image *image = test_noise_as(NULL, desc, 3);
    double *values = test_values(image);
    const bool is_real = type == VXK_F32 || type == VXK_F64;
    uint64_t state = 4;
    for (size_t i = 0; i < test_voxels(image); i++) {
        const double draw = test_uniform(&state);
        if (is_real)
            values[i] = ldexp(values[i] - 0.5, (int)(draw * 1e4) % 60 - 30);
        if (draw < 0.2)
            values[i] = values[i / 2];
        else if (draw < 0.3)
            values[i] = is_real ? special[i % VXKI_COUNT(special)] : 0;
    }
    vxk_image_release(image);
    image = test_image(NULL, desc, values);
    free(values);
    return image;
}

static void assert_same(const vxk_image *image, const double *want)
{
    double *got = test_values(image);
    for (size_t i = 0; i < test_voxels(image); i++)
        if ((got[i] != want[i] && !(isnan(got[i]) && isnan(want[i]))) ||
            !signbit(got[i]) != !signbit(want[i]))
            ck_abort_msg("pixel %zu is %g, not %g", i, got[i], want[i]);
    free(got);
}

static void check_sort(vxk_context *ctx, vxk_image *sorted, vxk_image *indices,
                       const vxk_image *src, bool downwards)
{
    const size_t count = test_voxels(src);
    double *values = test_values(src), *order = test_alloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (double)i;
    keys = values;
    descending = downwards;
    qsort(order, count, sizeof *order, compare_places);
    const vxk_sort_opts opts = {.struct_size = sizeof opts, .descending = 7 * downwards};
    assert_ok(vxk_sort(ctx, sorted, indices, src, &opts));
    if (indices)
        assert_same(indices, order);
    for (size_t i = 0; i < count; i++)
        order[i] = values[(size_t)order[i]];
    if (sorted)
        assert_same(sorted, order);
    free(values);
    free(order);
}

static vxk_image *row_of(vxk_type type, size_t count)
{
    return test_image(NULL, (vxk_image_desc){.type = (int32_t)type, .size = {(int64_t)count, 1, 1}},
                      NULL);
}

static void check_each_output(vxk_context *ctx, vxk_type type, int64_t nx, int64_t ny)
{
    vxk_image *src = awkward(type, nx, ny, 1), *sorted = row_of(type, test_voxels(src));
    vxk_image *indices = row_of(VXK_U32, test_voxels(src));
    check_sort(ctx, sorted, indices, src, false);
    check_sort(ctx, sorted, NULL, src, true);
    check_sort(ctx, NULL, indices, src, true);
    vxk_image_release(src);
    vxk_image_release(sorted);
    vxk_image_release(indices);
}

START_TEST(sorts_are_stable_with_nan_last)
{
    /* Every tile divides 15360. The last gives each span of a small device several. */
    static const int64_t sizes[][2] = {{1, 1}, {15359, 1}, {15360, 1}, {15361, 1}, {457, 461}};
    vxk_context *ctx = test_open_strict(_i);
    for (size_t i = 0; i < VXKI_COUNT(sizes); i++)
        check_each_output(ctx, VXK_F32, sizes[i][0], sizes[i][1]);
    const bool is_cpu = test_device(ctx).kind == VXK_DEVICE_CPU;
    if (!is_cpu && test_is_forked())
        check_each_output(ctx, VXK_U16, 4001, 3203);
    /* PoCL takes seconds to compile the GPU form for each type, so one must do there. */
    const bool all_types = !is_cpu || getenv("VXK_TEST_ALL_SIZES");
    for (vxk_type type = VXK_U8; type <= VXK_F64; type++)
        if (all_types || (_i == 0 && (type == VXK_I8 || type == VXK_U32)))
            check_each_output(ctx, type, 97, 89);
    vxk_context_release(ctx);
    if (all_types || _i == 0) {
        ctx = test_open_without_doubles(_i, (vxk_context_opts){0});
        check_each_output(ctx, VXK_F64, 97, 89);
        vxk_context_release(ctx);
    }
}
END_TEST

START_TEST(sorts_take_crops_and_work_in_place)
{
    vxk_context *ctx = test_open_strict(_i);
    vxk_image *whole = awkward(VXK_F32, 21, 20, 19);
    const int64_t size[3] = {20, 19, 18};
    vxk_image *src = test_crop(whole, (int64_t[]){1, 0, 1}, size);
    vxk_image *sorted = test_crop(whole, (int64_t[]){0, 1, 0}, size);
    vxk_image *indices = row_of(VXK_I32, test_voxels(src));
    check_sort(ctx, sorted, indices, src, false);
    check_sort(ctx, whole, NULL, whole, true);
    vxk_image *const all[] = {whole, src, sorted, indices};
    for (size_t i = 0; i < VXKI_COUNT(all); i++)
        vxk_image_release(all[i]);
    vxk_context_release(ctx);
}
END_TEST

static void check_compaction(vxk_context *ctx, const vxk_image *src, const vxk_image *mask)
{
    const vxk_image_desc desc = vxk_image_describe(src);
    const int64_t *n = desc.size;
    double *values = test_values(src), *flags = test_values(mask);
    double *places = test_alloc(3 * test_voxels(src), sizeof *places);
    int64_t wanted = 0, count = -1;
    for (int64_t i = 0; i < (int64_t)test_voxels(src); i++)
        if (flags[i] != 0 && !isnan(flags[i])) {
            const int64_t at[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
            for (int a = 0; a < 3; a++)
                places[3 * wanted + a] = (double)at[a];
            values[wanted++] = values[i];
        }
    vxk_image *got_values, *got_places;
    assert_ok(vxk_compact(ctx, src, mask, &got_values, NULL, &count));
    assert_ok(vxk_compact(ctx, src, mask, NULL, &got_places, NULL));
    ck_assert_int_eq(count, wanted);
    if (wanted) {
        ck_assert_uint_eq(test_voxels(got_values), (size_t)wanted);
        assert_same(got_values, values);
        assert_same(got_places, places);
    } else {
        ck_assert(!got_values && !got_places);
    }
    vxk_image_release(got_values);
    vxk_image_release(got_places);
    free(values);
    free(flags);
    free(places);
}

START_TEST(compaction_keeps_the_order)
{
    vxk_context *ctx = test_open_strict(_i);
    vxk_image *floats = awkward(VXK_F32, 67, 61, 53), *bytes = awkward(VXK_U8, 67, 61, 53);
    vxk_image *crop = test_crop(floats, (int64_t[]){1, 2, 3}, (int64_t[]){9, 1, 7});
    check_compaction(ctx, floats, floats);
    check_compaction(ctx, crop, crop);
    check_compaction(ctx, floats, bytes);
    for (int value = 0; value < 2; value++) {
        assert_ok(vxk_fill(ctx, bytes, value));
        check_compaction(ctx, floats, bytes);
    }
    vxk_image_release(floats);
    vxk_image_release(bytes);
    vxk_image_release(crop);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_input_is_named)
{
    vxk_context *ctx = test_open(0);
    vxk_image *five = row_of(VXK_U32, 5), *six = row_of(VXK_U32, 6), *real = row_of(VXK_F32, 5);
    vxk_image *huge =
        test_image(NULL, (vxk_image_desc){.type = VXK_U8, .size = {2048, 1024, 1025}}, NULL);
    vxk_image *values = five;
    assert_fails(vxk_sort(ctx, six, NULL, five, NULL), VXK_ERR_ARG,
                 "6 pixels, but the input has 5");
    assert_fails(vxk_sort(ctx, real, NULL, five, NULL), VXK_ERR_ARG, "is f32, but must be u32");
    assert_fails(vxk_sort(ctx, NULL, real, five, NULL), VXK_ERR_ARG, "indices is f32");
    assert_fails(vxk_sort(ctx, five, five, five, NULL), VXK_ERR_ARG, "overlap");
    assert_fails(vxk_sort(ctx, NULL, NULL, five, NULL), VXK_ERR_ARG, "both outputs");
    assert_fails(vxk_sort(ctx, huge, NULL, huge, NULL), VXK_ERR_ARG, "the limit is");
    assert_fails(vxk_compact(ctx, five, six, &values, NULL, NULL), VXK_ERR_ARG, "6 x 1 x 1");
    ck_assert(!values);
    vxk_image *const all[] = {five, six, real, huge};
    for (size_t i = 0; i < VXKI_COUNT(all); i++)
        vxk_image_release(all[i]);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, sorts_are_stable_with_nan_last);
    test_on_backends(tc, sorts_take_crops_and_work_in_place);
    test_on_backends(tc, compaction_keeps_the_order);
    tcase_add_test(tc, bad_input_is_named);
}
