/* The reductions that depend on the pixels' order: extremes, histograms and percentiles. */
#include "reference/reduce.h"
#include "samples.h"

#include <float.h>

typedef void check_fn(vxk_context *ctx, const vxk_image *image, const vxk_image *mask);

static void check_on_noise(int backend, sample_types types, check_fn *check)
{
    vxk_context *ctx = open_for(backend, types);
    for (size_t s = 0; s < VXKI_COUNT(SHAPES); s++) {
        vxk_image *image = sample_noise(&SHAPES[s], types.image, 1 + s);
        vxk_image *mask = sample_mask(&SHAPES[s], types.mask, 2);
        check(ctx, image, mask);
        vxk_image_release(image);
        vxk_image_release(mask);
    }
    vxk_context_release(ctx);
}

static void check_on_row(vxk_context *ctx, vxk_type type, const double *values, size_t count,
                         check_fn *check)
{
    vxk_image *image = row_of(type, values, count);
    check(ctx, image, NULL);
    vxk_image_release(image);
}

/* Extremes */

static void assert_extremum(const vxk_image *image, vxk_extremum got, double value, size_t index)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    ck_assert_msg(isnan(value) ? isnan(got.value) : got.value == value, "got %g, not %g", got.value,
                  value);
    ck_assert(got.voxel[0] < desc.size[0] && got.voxel[1] < desc.size[1]);
    ck_assert_int_eq(got.voxel[0] + desc.size[0] * (got.voxel[1] + desc.size[1] * got.voxel[2]),
                     (int64_t)index);
}

/* The first pixel is selected, and is not NaN. */
static void check_extremes(vxk_context *ctx, const vxk_image *image, const vxk_image *mask)
{
    double *values = selected_values(image, mask);
    size_t least = 0, greatest = 0;
    for (size_t i = 1; i < test_voxels(image); i++) {
        least = values[i] < values[least] ? i : least;
        greatest = values[i] > values[greatest] ? i : greatest;
    }
    vxk_extremum min, max;
    const vxk_reduce_opts opts = {
        .struct_size = sizeof opts, .mask = mask, .output = row_of(VXK_F64, NULL, 2)};
    assert_ok(vxk_extremes(ctx, image, &opts, &min, &max));
    assert_extremum(image, min, values[least], least);
    assert_extremum(image, max, values[greatest], greatest);
    test_assert_close(opts.output, ((double[]){min.value, max.value}), 0);
    vxk_image_release(opts.output);
    free(values);
}

START_TEST(extremes_of_special_values)
{
    vxk_context *ctx = test_open(_i);
    check_on_row(ctx, VXK_F32, (double[]){0, -0.0, 0}, 3, check_extremes);
    check_on_row(ctx, VXK_F32, (double[]){-0.0, 0, -1e-45}, 3, check_extremes);
    check_on_row(ctx, VXK_U32, (double[]){UINT32_MAX, UINT32_MAX}, 2, check_extremes);
    check_on_row(ctx, VXK_U32, (double[]){0, 0}, 2, check_extremes);

    vxk_extremum min, max;
    vxk_image *image = row_of(VXK_F32, (double[]){2, INFINITY, -NAN, 1, NAN, -INFINITY}, 6);
    assert_ok(vxk_extremes(ctx, image, NULL, &min, &max));
    assert_extremum(image, min, NAN, 2);
    assert_extremum(image, max, NAN, 2);
    const vxk_reduce_opts finite = {.struct_size = sizeof finite, .finite_only = 1};
    assert_ok(vxk_extremes(ctx, image, &finite, &min, NULL));
    assert_ok(vxk_extremes(ctx, image, &finite, NULL, &max));
    assert_extremum(image, min, 1, 3);
    assert_extremum(image, max, 2, 0);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

/* Histograms */

static void check_bins(vxk_context *ctx, const vxk_image *image, const vxk_image *mask, double low,
                       double high, int bins)
{
    double *values = selected_values(image, mask);
    int64_t *got = test_alloc((size_t)bins, sizeof *got);
    int64_t *want = test_alloc((size_t)bins, sizeof *want);
    const vxk_reduce_opts opts = {
        .struct_size = sizeof opts, .mask = mask, .output = row_of(VXK_F64, NULL, (size_t)bins)};
    assert_ok(vxk_histogram(ctx, image, low, high, bins, &opts, got));
    ref_histogram(values, test_voxels(image), low, high, bins,
                  vxk_image_describe(image).type == VXK_F32, want);
    double *on_device = test_values(opts.output);
    for (int bin = 0; bin < bins; bin++)
        if (got[bin] != want[bin] || on_device[bin] != (double)want[bin])
            ck_abort_msg("bin %d of %d from %g to %g holds %ld, not %ld", bin, bins, low, high,
                         (long)got[bin], (long)want[bin]);
    vxk_image_release(opts.output);
    free(on_device);
    free(values);
    free(got);
    free(want);
}

static void check_histograms(vxk_context *ctx, const vxk_image *image, const vxk_image *mask)
{
    check_bins(ctx, image, mask, -0.3, 0.7, 10);
    check_bins(ctx, image, mask, -1000, 60000, 1);
    check_bins(ctx, image, mask, 100, 50100, 5000);
    check_bins(ctx, image, mask, 30000, 38192, 8192);
    check_bins(ctx, image, mask, -1e300, 1e300, 4);
    check_bins(ctx, image, mask, 1e6, 2e6, 3);
}

/* Each edge and its two neighbours, where a rounded division would choose the wrong bin. */
static void check_at_edges(vxk_context *ctx, vxk_type type, double low, double high, int bins)
{
    const size_t count = 3 * ((size_t)bins + 1) + 3;
    double *values = test_alloc(count, sizeof *values), *value = values;
    for (int k = 0; k <= bins; k++) {
        const double edge = low + k * ((high - low) / bins);
        *value++ = edge;
        *value++ = type == VXK_F32 ? nextafterf((float)edge, INFINITY) : nextafter(edge, INFINITY);
        *value++ =
            type == VXK_F32 ? nextafterf((float)edge, -INFINITY) : nextafter(edge, -INFINITY);
    }
    memcpy(value, (double[]){NAN, INFINITY, -INFINITY}, 3 * sizeof *value);
    vxk_image *image = row_of(type, values, count);
    check_bins(ctx, image, NULL, low, high, bins);
    vxk_image_release(image);
    free(values);
}

START_TEST(histograms_are_exact_at_their_edges)
{
    vxk_context *ctx = test_open(_i);
    check_at_edges(ctx, VXK_F32, 0, 1, 10);
    check_at_edges(ctx, VXK_F32, -1024.3, 3071.9, 1000);
    check_at_edges(ctx, VXK_F32, 1e6, 1e6 + 1, 100);
    check_at_edges(ctx, VXK_F32, -1e-41, 3e-41, 7);
    check_at_edges(ctx, VXK_F32, -3e38, 3e38, 9);
    check_at_edges(ctx, VXK_F32, -0.7, 0.9, VXK_MAX_BINS);
    check_at_edges(ctx, VXK_F64, 0.1, 0.9, 777);
    check_at_edges(ctx, VXK_F64, 1e12, 1e12 + 1, 4500);
    vxk_context_release(ctx);
}
END_TEST

/* Percentiles */

static void check_percentiles(vxk_context *ctx, const vxk_image *image, const vxk_image *mask)
{
    static const double percents[] = {0, 0.1, 25, 40.01, 50, 99, 100};
    double *values = selected_values(image, mask);
    const vxk_reduce_opts opts = {.struct_size = sizeof opts, .mask = mask};
    for (size_t p = 0; p < VXKI_COUNT(percents); p++) {
        double got;
        const double want = ref_percentile(values, test_voxels(image), percents[p]);
        assert_ok(vxk_percentile(ctx, image, percents[p], &opts, &got));
        /* The weight has a double's error in the place, which is up to 1e5. */
        ck_assert_msg(got == want || fabs(got - want) <= 1e-10 * fabs(want),
                      "percentile %g is %.17g, not %.17g", percents[p], got, want);
    }
    free(values);
}

START_TEST(percentiles_of_special_values)
{
    vxk_context *ctx = test_open(_i);
    /* The two ranks part in the first, the second and the last pass. */
    check_on_row(ctx, VXK_F32, (double[]){3e38, -2e38}, 2, check_percentiles);
    check_on_row(ctx, VXK_F32, (double[]){1.01, 1, 1, 1.01}, 4, check_percentiles);
    check_on_row(ctx, VXK_F32, (double[]){1 + FLT_EPSILON, 1}, 2, check_percentiles);
    check_on_row(ctx, VXK_F32, (double[]){-INFINITY, 0, -0.0, 5, INFINITY}, 5, check_percentiles);

    /* A place that is whole must take nothing from its neighbours, however far they lie. */
    double values[101], got;
    for (int i = 0; i <= 100; i++)
        values[i] = i < 29 ? -INFINITY : i > 29 ? INFINITY : 7;
    vxk_image *image = row_of(VXK_F32, values, VXKI_COUNT(values));
    assert_ok(vxk_percentile(ctx, image, 29, NULL, &got));
    ck_assert_double_eq(got, 7);
    vxk_image_release(image);

    image = row_of(VXK_F32, (double[]){4, NAN, 1, INFINITY, 2}, 5);
    assert_ok(vxk_percentile(ctx, image, 0, NULL, &got));
    ck_assert_double_nan(got);
    const vxk_reduce_opts finite = {.struct_size = sizeof finite, .finite_only = 1};
    assert_ok(vxk_percentile(ctx, image, 75, &finite, &got));
    ck_assert_double_eq(got, 3);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

/* All three */

START_TEST(floats_match_reference)
{
    check_on_noise(_i, (sample_types){.image = VXK_F32}, check_extremes);
    check_on_noise(_i, (sample_types){.image = VXK_F32}, check_histograms);
    check_on_noise(_i, (sample_types){.image = VXK_F32}, check_percentiles);
}
END_TEST

START_TEST(other_types_and_masks_match_reference)
{
    /* Bytes tie often, and the first must win. */
    check_on_noise(_i, (sample_types){.image = VXK_I8, .mask = VXK_U8}, check_extremes);
    check_on_noise(_i, (sample_types){.image = VXK_U16, .mask = VXK_U8}, check_histograms);
    check_on_noise(_i, (sample_types){.image = VXK_I16, .mask = VXK_U8}, check_percentiles);
    check_on_noise(_i, (sample_types){.image = VXK_F64, .without_doubles = true},
                   check_percentiles);
}
END_TEST

START_TEST(no_selected_pixel_is_an_error_or_nan)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *image = row_of(VXK_F32, (double[]){NAN, INFINITY}, 2);
    vxk_image *one = row_of(VXK_F64, NULL, 1), *two = row_of(VXK_F64, NULL, 2);
    vxk_reduce_opts opts = {.struct_size = sizeof opts, .finite_only = 1};
    vxk_extremum min;
    double value;
    assert_fails(vxk_extremes(ctx, image, &opts, &min, NULL), VXK_ERR_DATA, "no pixel is finite");
    assert_fails(vxk_percentile(ctx, image, 50, &opts, &value), VXK_ERR_DATA, "no pixel is finite");
    opts.output = one;
    assert_ok(vxk_percentile(ctx, image, 50, &opts, NULL));
    test_assert_close(one, (double[]){NAN}, 0);
    opts.output = two;
    assert_ok(vxk_extremes(ctx, image, &opts, NULL, NULL));
    test_assert_close(two, ((double[]){NAN, NAN}), 0);

    vxk_image *shorts = row_of(VXK_I16, (double[]){1, 2}, 2);
    vxk_image *mask = row_of(VXK_U8, (double[]){0, 0}, 2);
    opts = (vxk_reduce_opts){.struct_size = sizeof opts, .mask = mask};
    assert_fails(vxk_percentile(ctx, shorts, 50, &opts, &value), VXK_ERR_DATA, "the mask is empty");
    vxk_image_release(shorts);
    vxk_image_release(mask);
    vxk_image_release(image);
    vxk_image_release(one);
    vxk_image_release(two);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, floats_match_reference);
    test_on_devices(tc, other_types_and_masks_match_reference);
    test_on_devices(tc, extremes_of_special_values);
    test_on_devices(tc, histograms_are_exact_at_their_edges);
    test_on_devices(tc, percentiles_of_special_values);
    test_on_devices(tc, no_selected_pixel_is_an_error_or_nan);
}
