/* f64 pixels on a device whose doubles are hidden. The host's own doubles are the reference. */
#include "reference/resample.h"
#include "support/without_doubles.h"

#include <float.h>

enum {
    COUNT = 4000
};

static vxk_context *open_without_doubles(int backend)
{
    return test_open_without_doubles(backend, (vxk_context_opts){0});
}

static vxk_image *row_of(vxk_context *ctx, vxk_type type, const double *values)
{
    return test_image(ctx, (vxk_image_desc){.type = (int32_t)type, .size = {COUNT, 1, 1}}, values);
}

/* Edge cases, then values of every size: half at random, and half on or beside a tie. */
static void awkward_values(double values[COUNT])
{
    static const double edges[] = {0,
                                   -0.0,
                                   INFINITY,
                                   -INFINITY,
                                   NAN,
                                   DBL_MAX,
                                   DBL_MIN,
                                   -DBL_TRUE_MIN,
                                   FLT_MAX,
                                   0x1.ffffffp127,
                                   0x1.fffffefp127,
                                   0x1p128,
                                   FLT_MIN,
                                   0x1.fffffffp-127,
                                   0x1p-149,
                                   0x1p-150,
                                   0x1.0000001p-150,
                                   0.5,
                                   0x1.0000000000001p-1,
                                   1.5,
                                   -2.5,
                                   0x1p31 - 0.5,
                                   -0x1p31 - 1,
                                   0x1p32 - 1,
                                   16777217,
                                   0x1p63};
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        const double sign = test_uniform(&seed) < 0.5 ? -1 : 1, fraction = test_uniform(&seed);
        const int exponent = (int)(test_uniform(&seed) * 300) - 165;
        const double beside = (i % 3 - 1) * 0x1p-20;
        if (i % 4 == 0)
            values[i] = sign * ldexp(floor(0x1p23 * (1 + fraction)) + 0.5 + beside, exponent - 23);
        else if (i % 4 == 1)
            values[i] = sign * (floor(ldexp(fraction, i % 33)) + 0.5 + beside);
        else
            values[i] = sign * ldexp(1 + fraction, exponent);
    }
    memcpy(values, edges, sizeof edges);
}

static void assert_same_numbers(const vxk_image *image, const double want[COUNT])
{
    double *got = test_values(image);
    for (int i = 0; i < COUNT; i++) {
        const bool same = got[i] == want[i] && !signbit(got[i]) == !signbit(want[i]);
        if (!same && !(isnan(got[i]) && isnan(want[i])))
            ck_abort_msg("pixel %d is %a, not %a", i, got[i], want[i]);
    }
    free(got);
}

static double converted(vxk_type type, double value)
{
    if (type == VXK_F32)
        return (float)value;
    const double low = type == VXK_I32 ? INT32_MIN : 0, high = low + UINT32_MAX;
    return isnan(value) ? 0 : (double)llrint(fmin(fmax(value, low), high));
}

START_TEST(conversions_round_as_the_host_does)
{
    static const vxk_type types[] = {VXK_F32, VXK_I32, VXK_U32};
    vxk_context *ctx = open_without_doubles(_i);
    double values[COUNT], want[COUNT];
    awkward_values(values);
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        vxk_image *wide = row_of(ctx, VXK_F64, values), *narrow = row_of(ctx, types[t], NULL);
        for (int i = 0; i < COUNT; i++)
            want[i] = converted(types[t], values[i]);
        assert_ok(vxk_copy(ctx, narrow, wide));
        assert_same_numbers(narrow, want);
        assert_ok(vxk_copy(ctx, wide, narrow));
        assert_same_numbers(wide, want);
        vxk_image_release(wide);
        vxk_image_release(narrow);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(nearest_neighbours_keep_every_bit)
{
    vxk_context *ctx = open_without_doubles(_i);
    double values[COUNT], want[COUNT];
    awkward_values(values);
    vxk_image *image = row_of(ctx, VXK_F64, values);
    vxk_transform shift = vxk_transform_identity();
    shift.m[0][3] = 2.25;
    const vxk_affine_opts o = {
        .struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_NEAREST, .fill = 0.1};
    for (int x = 0; x < COUNT; x++)
        want[x] = x < 3 ? o.fill : values[x - 2];
    assert_ok(vxk_affine(ctx, image, image, &shift, &o));
    assert_same_numbers(image, want);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(interpolation_is_as_good_as_in_float)
{
    vxk_context *ctx = open_without_doubles(_i);
    const vxk_transform turn =
        vxk_transform_rigid((double[]){0.1, 0.2, 0.3}, (double[3]){0}, (double[]){0.3, 0.2, 0.1});
    for (int32_t order = 1; order <= 3; order += 2) {
        vxk_image *image =
            test_noise_as(ctx, (vxk_image_desc){.type = VXK_F64, .size = {19, 17, 9}}, 1);
        const vxk_affine_opts o = {.struct_size = sizeof o, .interpolation = order};
        double *want = ref_affine(image, image, &turn, false, &o);
        assert_ok(vxk_affine(ctx, image, image, &turn, &o));
        test_assert_close(image, want, 3e-6); /* Float rounding in coefficients that reach 10. */
        free(want);
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(statistics_stay_accurate_at_any_scale)
{
    static const struct {
        vxk_type type;
        double mean, spread;
    } cases[] = {{VXK_F64, 0, 1},           {VXK_F64, -1e12, 1}, {VXK_F64, 1e150, 1e149},
                 {VXK_F64, 1e-150, 1e-150}, {VXK_F64, 0.1, 0},   {VXK_F64, 0, 0},
                 {VXK_F32, 1e38, 1e38},     {VXK_F32, 0, 1e-30}};
    vxk_context *ctx = open_without_doubles(_i);
    uint64_t seed = 2;
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        double values[COUNT] = {NAN, -INFINITY};
        const int finite = COUNT - 2;
        long double deviations = 0, squares = 0;
        for (int i = 2; i < COUNT; i++) {
            values[i] = cases[c].mean + cases[c].spread * (test_uniform(&seed) - 0.25);
            if (cases[c].type == VXK_F32)
                values[i] = (float)values[i];
            deviations += (long double)values[i] - cases[c].mean;
            squares += powl((long double)values[i] - cases[c].mean, 2);
        }
        const long double mean = cases[c].mean + deviations / finite;
        const long double variance = squares / finite - powl(deviations / finite, 2);

        vxk_image *image = row_of(ctx, cases[c].type, values);
        vxk_statistics s = {.struct_size = sizeof s};
        assert_ok(vxk_image_statistics(ctx, image, &s));
        ck_assert_int_eq(s.count, finite);
        /* The sums are all but exact, which leaves a few roundings in double on the host. */
        ck_assert_msg(fabsl(s.mean - mean) <= 1e-15 * fabsl(mean), "case %zu: mean", c);
        ck_assert_msg(fabsl(s.variance - variance) <= 1e-14 * variance, "case %zu: variance", c);
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}
END_TEST

static void count_warning(void *user, vxk_log_topic topic, const char *message)
{
    *(int *)user += topic == VXK_LOG_WARNINGS && strstr(message, "has no doubles");
}

START_TEST(arithmetic_warns_only_of_integers_that_floats_cannot_hold)
{
    vxk_context *ctx = open_without_doubles(_i);
    int warnings = 0;
    vxk_set_log_handler(VXK_LOG_WARNINGS, count_warning, &warnings);
    vxk_image *image = row_of(ctx, VXK_I32, (double[COUNT]){-5000});
    assert_ok(vxk_add(ctx, image, image, image));
    test_assert_close(image, (double[COUNT]){-10000}, 0);
    ck_assert_int_eq(warnings, 0);
    assert_ok(vxk_multiply(ctx, image, image, image));
    ck_assert_int_eq(warnings, 1);
    vxk_image_release(image);

    image = row_of(ctx, VXK_F64, (double[COUNT]){0.1});
    assert_ok(vxk_add(ctx, image, image, image));
    test_assert_close(image, (double[COUNT]){(float)0.2}, 0);
    ck_assert_int_eq(warnings, 1);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, conversions_round_as_the_host_does);
    test_on_backends(tc, nearest_neighbours_keep_every_bit);
    test_on_backends(tc, interpolation_is_as_good_as_in_float);
    test_on_backends(tc, statistics_stay_accurate_at_any_scale);
    test_on_backends(tc, arithmetic_warns_only_of_integers_that_floats_cannot_hold);
}
