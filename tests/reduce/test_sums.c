/* Sums, dot products and norms, and what all reductions share. */
#include "samples.h"

#include <float.h>

static const sample_types OTHER_TYPES[] = {
    {.image = VXK_U32, .second = VXK_F64, .mask = VXK_F32},
    {.image = VXK_F32, .second = VXK_F32, .without_doubles = true},
    {.image = VXK_I16, .second = VXK_F64, .mask = VXK_F64, .without_doubles = true},
};

/* A few hundred additions in a row, each within half an ulp of the terms' magnitudes. */
static void assert_sum(double got, long double want, long double magnitudes)
{
    ck_assert_msg(fabsl(got - want) <= 64 * DBL_EPSILON * magnitudes, "got %.17g, not %.17Lg", got,
                  want);
}

static void check_dot(vxk_context *ctx, const sample_shape *shape, sample_types types)
{
    vxk_image *a = sample_noise(shape, types.image, 1), *b = sample_noise(shape, types.second, 2);
    vxk_image *mask = sample_mask(shape, types.mask, 3);
    double *x = selected_values(a, mask), *y = test_values(b), got, again;
    long double want = 0, magnitudes = 0;
    for (size_t i = 0; i < test_voxels(a); i++)
        if (!isnan(x[i])) {
            want += (long double)x[i] * y[i];
            magnitudes += fabs(x[i] * y[i]);
        }
    const vxk_reduce_opts opts = {.struct_size = sizeof opts, .mask = mask};
    assert_ok(vxk_dot(ctx, a, b, &opts, &got));
    assert_sum(got, want, magnitudes);
    assert_ok(vxk_dot(ctx, a, b, &opts, &again));
    ck_assert(got == again);
    free(x);
    free(y);
    vxk_image_release(a);
    vxk_image_release(b);
    vxk_image_release(mask);
}

static void check_dots(int backend, sample_types types)
{
    vxk_context *ctx = open_for(backend, types);
    for (size_t s = 0; s < VXKI_COUNT(SHAPES); s++)
        check_dot(ctx, &SHAPES[s], types);
    vxk_context_release(ctx);
}

START_TEST(dot_matches_reference)
{
    check_dots(_i, (sample_types){.image = VXK_F32, .second = VXK_F32});
}
END_TEST

START_TEST(dot_of_other_types_matches_reference)
{
    for (size_t t = 0; t < VXKI_COUNT(OTHER_TYPES); t++)
        check_dots(_i, OTHER_TYPES[t]);
}
END_TEST

/* The squares of these leave a float's range at either end. */
static void check_sum_and_norm(vxk_context *ctx, double scale)
{
    double values[5000], got;
    long double sum = 0, squares = 0;
    uint64_t seed = 4;
    for (size_t i = 0; i < VXKI_COUNT(values); i++) {
        values[i] = (float)(scale * test_uniform(&seed));
        sum += values[i];
        squares += (long double)values[i] * values[i];
    }
    vxk_image *image = row_of(VXK_F32, values, VXKI_COUNT(values));
    assert_ok(vxk_sum(ctx, image, NULL, &got));
    assert_sum(got, sum, fabsl(sum));
    assert_ok(vxk_norm(ctx, image, NULL, &got));
    assert_sum(got, sqrtl(squares), sqrtl(squares));
    assert_ok(vxk_dot(ctx, image, image, NULL, &got));
    assert_sum(got, squares, squares);
    vxk_image_release(image);
}

static void check_special_values(vxk_context *ctx)
{
    static const struct {
        double values[3], sum, norm, finite_sum;
    } cases[] = {{{3, -4, 0}, -1, 5, -1},
                 {{0, 0, 0}, 0, 0, 0},
                 {{1, NAN, 2}, NAN, NAN, 3},
                 {{1, -INFINITY, 2}, -INFINITY, INFINITY, 3},
                 {{INFINITY, -INFINITY, INFINITY}, NAN, INFINITY, 0}};
    const vxk_reduce_opts finite = {.struct_size = sizeof finite, .finite_only = 1};
    for (size_t c = 0; c < VXKI_COUNT(cases); c++) {
        vxk_image *image = row_of(VXK_F32, cases[c].values, 3);
        double sum, norm, finite_sum;
        assert_ok(vxk_sum(ctx, image, NULL, &sum));
        assert_ok(vxk_norm(ctx, image, NULL, &norm));
        assert_ok(vxk_sum(ctx, image, &finite, &finite_sum));
        ck_assert(isnan(cases[c].sum) ? isnan(sum) : sum == cases[c].sum);
        ck_assert(isnan(cases[c].norm) ? isnan(norm) : norm == cases[c].norm);
        ck_assert(finite_sum == cases[c].finite_sum);
        vxk_image_release(image);
    }
}

START_TEST(sums_keep_the_range_of_a_double)
{
    for (int without_doubles = 0; without_doubles < 2; without_doubles++) {
        vxk_context *ctx = open_for(_i, (sample_types){.without_doubles = without_doubles});
        check_sum_and_norm(ctx, -3e38);
        check_sum_and_norm(ctx, 1e-30);
        check_sum_and_norm(ctx, 1);
        check_special_values(ctx);
        vxk_context_release(ctx);
    }
}
END_TEST

START_TEST(a_result_feeds_an_expression_without_a_transfer)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *image = test_noise(ctx, 31, 17, 5, 1), *norm = row_of(VXK_F64, NULL, 1);
    const vxk_reduce_opts on_device = {.struct_size = sizeof on_device, .output = norm};
    const vxk_operand operands[] = {{.name = "a", .image = image}, {.name = "n", .image = norm}};
    assert_ok(vxk_image_prefetch(ctx, image));
    vxk_context_reset_counters(ctx);
    assert_ok(vxk_norm(ctx, image, &on_device, NULL));
    assert_ok(vxk_evaluate(ctx, image, "a / n", operands, 2));
    const vxk_counters counters = test_counters(ctx);
    ck_assert_uint_eq(counters.uploads + counters.downloads + counters.table_transfers, 0);
    ck_assert_uint_eq(counters.launches, 3);

    double length;
    assert_ok(vxk_norm(ctx, image, &on_device, &length));
    ck_assert_double_eq_tol(length, 1, 2 * FLT_EPSILON);
    test_assert_close(norm, &length, 0);
    vxk_image_release(image);
    vxk_image_release(norm);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(the_output_may_be_a_voxel_of_the_input)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *image = row_of(VXK_F32, (double[]){1, 2, 4}, 3);
    vxk_reduce_opts opts = {.struct_size = sizeof opts};
    assert_ok(vxk_image_crop(image, (int64_t[]){1, 0, 0}, (int64_t[]){1, 1, 1}, &opts.output));
    assert_ok(vxk_sum(ctx, image, &opts, NULL));
    test_assert_close(image, ((double[]){1, 7, 4}), 0);
    vxk_image_release(opts.output);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(0);
    vxk_image *a = test_noise(ctx, 5, 4, 3, 1), *other = test_noise(ctx, 4, 5, 3, 2), *here, *there;
    vxk_geometry geometry = test_oblique_geometry();
    double value;
    assert_ok(vxk_image_view(a, &geometry, &here));
    geometry.origin[1] += 1;
    assert_ok(vxk_image_view(a, &geometry, &there));
    const vxk_reduce_opts small_mask = {.struct_size = sizeof small_mask, .mask = other};
    const vxk_reduce_opts moved_mask = {.struct_size = sizeof moved_mask, .mask = there};
    const vxk_reduce_opts large_output = {.struct_size = sizeof large_output, .output = other};

    assert_fails(vxk_dot(ctx, a, other, NULL, &value), VXK_ERR_ARG,
                 "5 x 4 x 3, but b is 4 x 5 x 3");
    assert_fails(vxk_dot(ctx, a, NULL, NULL, &value), VXK_ERR_ARG, "b is NULL");
    assert_fails(vxk_dot(ctx, here, there, NULL, &value), VXK_ERR_ARG, "voxels from b");
    assert_fails(vxk_dot(ctx, a, here, &moved_mask, &value), VXK_ERR_ARG, "voxels from the mask");
    assert_ok(vxk_dot(ctx, a, here, NULL, &value));
    assert_fails(vxk_sum(ctx, NULL, NULL, &value), VXK_ERR_ARG, "is NULL");
    assert_fails(vxk_sum(ctx, a, &small_mask, &value), VXK_ERR_ARG, "the mask is 4 x 5 x 3");
    assert_fails(vxk_norm(ctx, a, &large_output, NULL), VXK_ERR_ARG, "the result is 1 x 1 x 1");
    assert_fails(vxk_norm(ctx, a, NULL, NULL), VXK_ERR_ARG, "no output");
    assert_fails(vxk_percentile(ctx, a, NAN, NULL, &value), VXK_ERR_ARG, "use 0 to 100");
    assert_fails(vxk_percentile(ctx, a, 100.5, NULL, &value), VXK_ERR_ARG, "use 0 to 100");
    int64_t count;
    assert_fails(vxk_histogram(ctx, a, 0, 1, VXK_MAX_BINS + 1, NULL, &count), VXK_ERR_ARG, "65536");
    assert_fails(vxk_histogram(ctx, a, 0, 1, 0, NULL, &count), VXK_ERR_ARG, "bins is 0");
    assert_fails(vxk_histogram(ctx, a, 1, 1, 1, NULL, &count), VXK_ERR_ARG, "low < high");
    assert_fails(vxk_histogram(ctx, a, 0, INFINITY, 1, NULL, &count), VXK_ERR_ARG, "finite");
    vxk_image_release(a);
    vxk_image_release(other);
    vxk_image_release(here);
    vxk_image_release(there);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, dot_matches_reference);
    test_on_devices(tc, dot_of_other_types_matches_reference);
    test_on_devices(tc, sums_keep_the_range_of_a_double);
    test_on_devices(tc, a_result_feeds_an_expression_without_a_transfer);
    test_on_devices(tc, the_output_may_be_a_voxel_of_the_input);
    tcase_add_test(tc, bad_arguments_are_named);
}
