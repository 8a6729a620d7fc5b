/* Fill, copy, conversion, arithmetic and statistics, against double arithmetic on the host.
 * Each combination of types is a program, which takes a second to build, so only a few are tried
 * unless VXK_TEST_ALL_TYPES is set. */
#include "common/ops/op.h"
#include "support/machine.h"

#include <float.h>

enum {
    NX = 261,
    NY = 19,
    NZ = 2,
    VOXELS = NX * NY * NZ
};

static const double EDGES[] = {0,      -0.0,       0.5,     1.5,         2.5,        -0.5,
                               -1.5,   126.5,      127.5,   -128.5,      -129,       254.5,
                               255.5,  256,        32767.5, -32768.5,    65535.5,    16777217,
                               0x1p31, 0x1p31 - 1, -0x1p31, -0x1p31 - 1, 0x1p32 - 1, 0x1p32,
                               1e30,   -1e30,      1e300,   INFINITY,    -INFINITY,  NAN};

static double as_type(vxk_type type, double value)
{
    static const double limits[][2] = {
        [VXK_U8] = {0, UINT8_MAX},   [VXK_I8] = {INT8_MIN, INT8_MAX},
        [VXK_U16] = {0, UINT16_MAX}, [VXK_I16] = {INT16_MIN, INT16_MAX},
        [VXK_U32] = {0, UINT32_MAX}, [VXK_I32] = {INT32_MIN, INT32_MAX}};
    if (type == VXK_F32 || type == VXK_F64)
        return type == VXK_F32 ? (float)value : value;
    if (isnan(value))
        return 0;
    return value < limits[type][0]   ? limits[type][0]
           : value > limits[type][1] ? limits[type][1]
                                     : nearbyint(value);
}

static bool tries_all(void)
{
    return getenv("VXK_TEST_ALL_TYPES");
}

/* A crop, so that rows are neither dense nor aligned. It holds noise, then the edge values. */
static vxk_image *sample(vxk_context *ctx, vxk_type type, uint64_t seed, bool with_edges)
{
    const vxk_image_desc desc = {.type = (int32_t)type, .size = {NX + 3, NY + 1, NZ}};
    vxk_image *whole = test_noise_as(ctx, desc, seed);
    double *values = test_values(whole);
    for (size_t i = 0; i < VXKI_COUNT(EDGES) && with_edges; i++)
        values[(NX + 3) + 2 + i + seed % 2] = as_type(type, EDGES[i]);
    vxk_image_release(whole);
    whole = test_image(ctx, desc, values);
    vxk_image *crop = test_crop(whole, (int64_t[]){2, 1, 0}, (int64_t[]){NX, NY, NZ});
    vxk_image_release(whole);
    free(values);
    return crop;
}

START_TEST(fill_and_copy_touch_only_their_box_in_every_type)
{
    vxk_context *ctx = test_open(_i);
    for (vxk_type type = VXK_U8; type <= VXK_F64; type++) {
        const vxk_image_desc desc = {.type = (int32_t)type, .size = {9, 4, 3}};
        vxk_image *whole = test_noise_as(ctx, desc, type);
        vxk_image *filled = test_crop(whole, (int64_t[]){1, 1, 1}, (int64_t[]){5, 2, 2});
        vxk_image *copied = test_crop(whole, (int64_t[]){4, 2, 0}, (int64_t[]){5, 2, 2});
        double *want = test_values(whole);
        for (size_t e = 0; e < VXKI_COUNT(EDGES); e++) {
            assert_ok(vxk_fill(ctx, filled, EDGES[e]));
            assert_ok(vxk_copy(ctx, copied, filled));
            for (int i = 0; i < 20; i++) {
                const int at = i % 5 + i / 5 % 2 * 9 + i / 10 * 36;
                want[at + 1 + 9 + 36] = want[at + 4 + 18] = as_type(type, EDGES[e]);
            }
            test_assert_close(whole, want, 0);
        }
        free(want);
        vxk_image_release(whole);
        vxk_image_release(filled);
        vxk_image_release(copied);
    }
    vxk_context_release(ctx);
}
END_TEST

static void check_conversion(vxk_context *ctx, vxk_type from, vxk_type to)
{
    vxk_image *src = sample(ctx, from, 1, true), *dst = sample(ctx, to, 2, false);
    double *want = test_values(src);
    for (int i = 0; i < VOXELS; i++)
        want[i] = as_type(to, want[i]);
    assert_ok(vxk_copy(ctx, dst, src));
    test_assert_close(dst, want, 0);
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
}

START_TEST(conversions_round_and_saturate)
{
    /* Every type is a source and a target once; on a CPU the two variants take turns. */
    static const vxk_type targets[] = {
        [VXK_U8] = VXK_I8,   [VXK_I8] = VXK_U16,  [VXK_U16] = VXK_I16, [VXK_I16] = VXK_U8,
        [VXK_U32] = VXK_F32, [VXK_I32] = VXK_F64, [VXK_F32] = VXK_I32, [VXK_F64] = VXK_U32};
    vxk_context *ctx = test_open(_i);
    const bool on_cpu = test_device(ctx).kind == VXK_DEVICE_CPU;
    for (vxk_type from = VXK_U8; from <= VXK_F64; from++)
        for (vxk_type to = VXK_U8; to <= VXK_F64; to++)
            if (tries_all() || (to == targets[from] && (!on_cpu || (int)from % 2 == _i % 2)))
                check_conversion(ctx, from, to);
    vxk_context_release(ctx);
}
END_TEST

enum {
    ADD,
    SUBTRACT,
    ADD_SCALED,
    MULTIPLY,
    DIVIDE,
    MINIMUM,
    MAXIMUM,
    SCALE,
    CLAMP,
    OPERATIONS
};

static vxk_status operate(int op, vxk_context *ctx, vxk_image *dst, vxk_image *a, vxk_image *b)
{
    static vxk_status (*const binary[])(vxk_context *, vxk_image *, const vxk_image *,
                                        const vxk_image *) = {
        [ADD] = vxk_add,       [SUBTRACT] = vxk_subtract, [MULTIPLY] = vxk_multiply,
        [DIVIDE] = vxk_divide, [MINIMUM] = vxk_minimum,   [MAXIMUM] = vxk_maximum};
    return op == ADD_SCALED ? vxk_add_scaled(ctx, dst, a, b, -0.75)
           : op == SCALE    ? vxk_scale(ctx, dst, a, 2.5, -1)
           : op == CLAMP    ? vxk_clamp(ctx, dst, a, 0.25, 200)
                            : binary[op](ctx, dst, a, b);
}

static double reference(int op, double a, double b)
{
    const bool unordered = isunordered(a, b);
    const double results[] = {a + b,
                              a - b,
                              a - 0.75 * b,
                              a * b,
                              a / b,
                              unordered ? NAN : fmin(a, b),
                              unordered ? NAN : fmax(a, b),
                              2.5 * a - 1,
                              isnan(a) ? NAN : fmin(fmax(a, 0.25), 200)};
    return results[op];
}

static void check_arithmetic(vxk_context *ctx, vxk_type out, vxk_type first, vxk_type second)
{
    vxk_image *a = sample(ctx, first, 3, true), *b = sample(ctx, second, 4, true);
    vxk_image *dst = sample(ctx, out, 5, false);
    double *as = test_values(a), *bs = test_values(b);
    for (int op = 0; op < (first == second ? OPERATIONS : SCALE); op++) {
        assert_ok(operate(op, ctx, dst, a, b));
        double *got = test_values(dst);
        /* OpenCL lets a float quotient be 2.5 ulp off. Integers must be exact. */
        const double ulps = out == VXK_F32 ? (op == DIVIDE ? 3.0 : 1.0) * FLT_EPSILON : 0;
        for (int i = 0; i < VOXELS; i++) {
            const double want = as_type(out, reference(op, as[i], bs[i]));
            if (got[i] != want && !(isnan(got[i]) && isnan(want)) &&
                !(fabs(got[i] - want) <= ulps * fabs(want)))
                ck_abort_msg("operation %d of %.17g and %.17g gave the %s %.17g, not %.17g", op,
                             as[i], bs[i], vxk_type_name(out), got[i], want);
        }
        free(got);
    }
    free(as);
    free(bs);
    vxk_image_release(a);
    vxk_image_release(b);
    vxk_image_release(dst);
}

START_TEST(arithmetic_matches_doubles)
{
    vxk_context *ctx = test_open(_i);
    check_arithmetic(ctx, VXK_F32, VXK_F32, VXK_F32);
    const bool exact = test_can_use_doubles(ctx, "exact arithmetic on 32-bit integers");
    if (_i == 0 && exact)
        check_arithmetic(ctx, VXK_I32, VXK_U32, VXK_I16);
    for (vxk_type type = VXK_U8; type <= (exact ? VXK_I32 : VXK_I16) && tries_all(); type++)
        check_arithmetic(ctx, type, type, type);
    vxk_context_release(ctx);
}
END_TEST

/* The two differ by 1, which a float would lose if either were converted to it. */
START_TEST(one_wide_image_makes_the_work_double)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *narrow = test_noise(ctx, 1, 1, 1, 1), *dst = test_noise(ctx, 1, 1, 1, 1);
    vxk_image *wide = test_noise_as(ctx, (vxk_image_desc){.type = VXK_I32, .size = {1, 1}}, 1);
    assert_ok(vxk_fill(ctx, narrow, 0x1p24));
    assert_ok(vxk_fill(ctx, wide, 0x1p24 + 1));
    if (test_can_use_doubles(ctx, "arithmetic of floats with 32-bit integers")) {
        assert_ok(vxk_subtract(ctx, dst, wide, narrow));
        test_assert_close(dst, (double[]){1}, 0);
        assert_ok(vxk_subtract(ctx, dst, narrow, wide));
        test_assert_close(dst, (double[]){-1}, 0);
        assert_ok(vxk_scale(ctx, wide, narrow, 1, 3));
        test_assert_close(wide, (double[]){0x1p24 + 3}, 0);
    }
    vxk_image_release(narrow);
    vxk_image_release(wide);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(arithmetic_in_place_or_overlapping_equals_apart)
{
    vxk_context *ctx = test_open(_i);
    const int64_t size[3] = {NX - 1, NY - 1, NZ};
    for (int n = 0; n < 2 * OPERATIONS; n++) {
        vxk_image *whole = test_noise(ctx, NX, NY, NZ, 6), *apart;
        vxk_image *a = test_crop(whole, (int64_t[]){0, 0, 0}, size);
        vxk_image *b = test_crop(whole, (int64_t[]){1, 1, 0}, size), *dst = n % 2 ? a : b;
        assert_ok(vxk_image_create_like(ctx, a, VXK_F32, &apart));
        assert_ok(operate(n / 2, ctx, apart, a, b));
        assert_ok(operate(n / 2, ctx, dst, a, b));
        double *want = test_values(apart);
        test_assert_close(dst, want, 0);
        free(want);
        vxk_image_release(whole);
        vxk_image_release(apart);
        vxk_image_release(a);
        vxk_image_release(b);
    }
    vxk_context_release(ctx);
}
END_TEST

static void check_statistics(vxk_context *ctx, vxk_image *image)
{
    double *values = test_values(image), low = INFINITY, high = -INFINITY;
    long double sum = 0, magnitude = 0, squares = 0;
    const int64_t voxels = (int64_t)test_voxels(image);
    int64_t count = 0;
    for (int64_t i = 0; i < voxels; i++)
        if (isfinite(values[i])) {
            low = fmin(low, values[i]);
            high = fmax(high, values[i]);
            sum += values[i];
            magnitude += fabs(values[i]);
            count++;
        }
    for (int64_t i = 0; i < voxels; i++)
        squares += isfinite(values[i]) ? powl(values[i] - sum / count, 2) : 0;

    vxk_statistics s = {.struct_size = sizeof s};
    assert_ok(vxk_image_statistics(ctx, image, &s));
    ck_assert(s.count == count && s.non_finite == voxels - count && s.min == low && s.max == high);
    /* Double sums of 10^4 terms; the variance loses up to that factor again beside an outlier. */
    ck_assert(fabsl(s.sum - sum) <= 1e-12 * magnitude && s.mean == s.sum / (double)count);
    ck_assert_msg(fabsl(s.variance - squares / count) <= 1e-9 * squares / count,
                  "variance %.17g, not %.17Lg", s.variance, squares / count);
    free(values);
    vxk_image_release(image);
}

START_TEST(statistics_skip_what_is_not_finite)
{
    vxk_context *ctx = test_open(_i);
    check_statistics(ctx, sample(ctx, VXK_F32, 7, true));
    check_statistics(ctx, test_noise(ctx, 9001, 1, 1, 8));
    check_statistics(ctx, test_noise(ctx, 1, 1, 1, 9));
    for (vxk_type type = VXK_U8; type <= VXK_F64; type++)
        if (tries_all() || (type == VXK_I16 && _i == 0))
            check_statistics(ctx, sample(ctx, type, 10, type != VXK_F64));

    vxk_image *image = test_noise(ctx, NX, NY, NZ, 11);
    assert_ok(vxk_scale(ctx, image, image, 4, -1e7)); /* The mean dwarfs the spread. */
    check_statistics(ctx, vxk_image_retain(image));
    vxk_statistics s = {.struct_size = sizeof s};
    assert_ok(vxk_fill(ctx, image, NAN));
    assert_ok(vxk_image_statistics(ctx, image, &s));
    ck_assert(s.count == 0 && s.non_finite == VOXELS && s.sum == 0 && isnan(s.min + s.mean));
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(range_orders_wide_types)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *image = sample(ctx, _i ? VXK_U32 : VXK_F64, 12, true);
    vxki_range range;
    assert_ok(vxki_find_range(ctx, image, &range));
    ck_assert(range.min == (_i ? 0 : -1e30) && range.max == (_i ? UINT32_MAX : 1e300));
    ck_assert_int_eq(range.non_finite, _i ? 0 : 3);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(0);
    vxk_image *a = test_noise(ctx, 4, 3, 2, 1), *small = test_noise(ctx, 4, 3, 1, 1);
    assert_fails(vxk_add(ctx, a, a, small), VXK_ERR_ARG, "b is 4 x 3 x 1");
    assert_fails(vxk_divide(ctx, a, a, NULL), VXK_ERR_ARG, "vxk_divide: b is NULL");
    assert_fails(vxk_copy(ctx, small, a), VXK_ERR_ARG, "must match");
    assert_fails(vxk_fill(NULL, a, 0), VXK_ERR_ARG, "ctx is NULL");
    assert_fails(vxk_scale(ctx, a, a, NAN, 0), VXK_ERR_ARG, "gain is nan");
    assert_fails(vxk_clamp(ctx, a, a, 2, 1), VXK_ERR_ARG, "low is 2");
    assert_fails(vxk_image_statistics(ctx, a, &(vxk_statistics){0}), VXK_ERR_ARG, "struct_size");
    vxk_image_release(a);
    vxk_image_release(small);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, fill_and_copy_touch_only_their_box_in_every_type);
    test_on_backends(tc, conversions_round_and_saturate);
    test_on_backends(tc, arithmetic_matches_doubles);
    test_on_devices(tc, one_wide_image_makes_the_work_double);
    test_on_backends(tc, arithmetic_in_place_or_overlapping_equals_apart);
    test_on_backends(tc, statistics_skip_what_is_not_finite);
    test_on_backends(tc, range_orders_wide_types);
    tcase_add_test(tc, bad_arguments_are_named);
}
