/* The adjoint of resampling. */
#include "scene.h"
#include "support/without_doubles.h"

static const scene_case CASES[] = {
    {.type = VXK_F32, .field = ALIGNED_FIELD},
    {.type = VXK_F32, .opts = {.interpolation = VXK_INTERPOLATE_NEAREST}},
    {.type = VXK_F32,
     .field = COARSE_FIELD,
     .opts = {.interpolation = VXK_INTERPOLATE_CUBIC, .clamp_to_edge = 1}},
    {.type = VXK_F64,
     .flat = true,
     .field = ALIGNED_FIELD,
     .opts = {.interpolation = VXK_INTERPOLATE_CUBIC}}};

static vxk_image *adjoint_of(vxk_context *ctx, const scene *s)
{
    vxk_chain *chain;
    vxk_image *result;
    assert_ok(vxk_chain_create(&chain));
    if (s->field)
        assert_ok(vxk_chain_append_field(chain, s->field, NULL));
    assert_ok(vxk_chain_append_transform(chain, &s->transform));
    assert_ok(
        vxk_image_create_like(ctx, s->input, (vxk_type)vxk_image_describe(s->input).type, &result));
    assert_ok(vxk_resample_adjoint(ctx, result, s->weights, chain, &s->opts));
    vxk_chain_release(chain);
    return result;
}

/* The inputs have a mean of 0, so an error in any voxel of the adjoint shows in the product. */
static void check_dot_products(vxk_context *ctx, scene_case c, double tolerance)
{
    scene s = scene_create(c);
    const double want = scene_loss(&s);
    ck_assert(fabs(want) > 0.01);
    s.opts.fill = 9; /* It has no part in the adjoint. */
    vxk_image *result = adjoint_of(ctx, &s), *again = adjoint_of(ctx, &s);
    double *values = test_values(result);
    ck_assert_double_eq_tol(scene_dot(s.input, values), want, tolerance);
    test_assert_close(again, values, 0);
    free(values);
    vxk_image_release(again);
    vxk_image_release(result);
    scene_release(&s);
}

/* Of a sum of 4000 products: sqrt(4000) times the rounding of each, or of its fixed point. */
static const double FLOAT_TOLERANCE = 3e-5, DOUBLE_TOLERANCE = 1e-11;

START_TEST(dot_products_agree_with_the_reference)
{
    vxk_context *ctx = test_open(_i);
    const bool has_doubles = test_can_use_doubles(ctx, "the adjoint in double");
    for (size_t c = 0; c < sizeof CASES / sizeof *CASES; c++) {
        const bool in_double = has_doubles && CASES[c].type == VXK_F64;
        check_dot_products(ctx, CASES[c], in_double ? DOUBLE_TOLERANCE : FLOAT_TOLERANCE);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(coefficients_skip_the_prefilter)
{
    vxk_context *ctx = test_open(_i);
    scene s = scene_create(CASES[2]);
    s.opts.prefiltered = VXK_SPLINE_REFLECT;
    vxk_image *adjoint = adjoint_of(ctx, &s), *resampled;
    assert_ok(vxk_image_create_like(ctx, s.weights, VXK_F32, &resampled));
    assert_ok(vxk_resample_field(ctx, resampled, s.input, (const vxk_image *const *)s.components,
                                 &s.transform, &s.opts));
    double *input = test_values(s.input), *weights = test_values(s.weights);
    ck_assert_double_eq_tol(scene_dot(adjoint, input), scene_dot(resampled, weights),
                            FLOAT_TOLERANCE);
    free(input);
    free(weights);
    vxk_image_release(resampled);
    vxk_image_release(adjoint);
    scene_release(&s);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(doubles_need_no_device_that_has_them)
{
    vxk_context *ctx = test_open_without_doubles(0, (vxk_context_opts){0});
    check_dot_products(ctx, (scene_case){.type = VXK_F64, .field = ALIGNED_FIELD}, FLOAT_TOLERANCE);
    vxk_context_release(ctx);
}
END_TEST

/* The worst case for the fixed point: every term is the largest, and all fall on one voxel. */
START_TEST(sums_hold_values_of_any_size)
{
    static const double values[] = {0, 1e-30, -0x1.fffffep0, 1e30};
    const vxk_image_desc one = {.type = VXK_F32,
                                .size = {1, 1, 2},
                                .geometry = {.origin = {0, 0, -1000}, .spacing = {999, 999, 1000}}};
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_NEAREST};
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 127, 43, 6, 1), *dst = test_image(ctx, one, NULL);
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        const double sum = (double)test_voxels(src) * (float)values[i];
        assert_ok(vxk_fill(ctx, src, values[i]));
        assert_ok(vxk_resample_adjoint(ctx, dst, src, NULL, &o));
        test_assert_close(dst, ((double[]){0, sum}), 1e-7 * fabs(sum));
    }
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(what_is_not_finite_spoils_only_its_taps)
{
    const vxk_image_desc desc = {.type = VXK_F32, .size = {3, 1, 2}};
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_NEAREST};
    vxk_context *ctx = test_open(_i);
    vxk_image *image = test_image(ctx, desc, (double[]){1, NAN, -3, INFINITY, 5, 0});
    assert_ok(vxk_resample_adjoint(ctx, image, image, NULL, &o));
    test_assert_close(image, ((double[]){1, NAN, -3, NAN, 5, 0}), 0);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

/* From a grid three times as coarse, so that the taps of a GPU's tile spread far. */
START_TEST(scattered_cubic_taps_and_nan_reach_their_voxels)
{
    const vxk_resample_opts o = {.struct_size = sizeof o,
                                 .interpolation = VXK_INTERPOLATE_CUBIC,
                                 .prefiltered = VXK_SPLINE_MIRROR};
    enum {
        N = 9,
        FINE = 3 * N + 2,
        SPOILED = 1 + N + N * N
    };
    const vxk_image_desc coarse = {.type = VXK_F32,
                                   .size = {N, N, N},
                                   .geometry = {.origin = {2, 2, 2}, .spacing = {3, 3, 3}}};
    double values[N * N * N], *want = test_alloc((size_t)FINE * FINE * FINE, sizeof *want);
    for (int i = 0; i < N * N * N; i++) {
        values[i] = i == SPOILED ? NAN : i - 300.0;
        for (int tap = 0; tap < 64; tap++) {
            static const double weights[] = {1 / 6.0, 4 / 6.0, 1 / 6.0, 0};
            const int x = 3 * (i % N) + 1 + tap % 4, y = 3 * (i / N % N) + 1 + tap / 4 % 4;
            const int z = 3 * (i / N / N) + 1 + tap / 16;
            want[x + FINE * (y + FINE * z)] +=
                values[i] * weights[tap % 4] * weights[tap / 4 % 4] * weights[tap / 16];
        }
    }
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_image(ctx, coarse, values), *dst = test_noise(ctx, FINE, FINE, FINE, 1);
    assert_ok(vxk_resample_adjoint(ctx, dst, src, NULL, &o));
    test_assert_close(dst, want, 1e-4); /* Float's rounding of terms up to 130. */
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_LABELS};
    vxk_context *ctx = test_open(0);
    vxk_image *image = test_noise(ctx, 5, 4, 3, 1), *bytes;
    assert_ok(vxk_image_create_like(ctx, image, VXK_U8, &bytes));
    assert_fails(vxk_resample_adjoint(ctx, bytes, image, NULL, NULL), VXK_ERR_ARG, "is u8");
    assert_fails(vxk_resample_adjoint(ctx, image, NULL, NULL, NULL), VXK_ERR_ARG, "src is NULL");
    assert_fails(vxk_resample_adjoint(ctx, image, image, NULL, &o), VXK_ERR_ARG, "labels");
    vxk_image_release(bytes);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, dot_products_agree_with_the_reference);
    test_on_devices(tc, coefficients_skip_the_prefilter);
    test_on_backends(tc, sums_hold_values_of_any_size);
    test_on_backends(tc, what_is_not_finite_spoils_only_its_taps);
    test_on_backends(tc, scattered_cubic_taps_and_nan_reach_their_voxels);
    tcase_add_test(tc, doubles_need_no_device_that_has_them);
    tcase_add_test(tc, bad_arguments_are_named);
}
