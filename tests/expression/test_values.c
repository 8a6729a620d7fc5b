/* Formulas on a device, against the same in C. */
#include "reduce/samples.h"

#include <float.h>

static vxk_image *unwritten_like(const vxk_image *like, vxk_type type)
{
    vxk_image *image;
    assert_ok(vxk_image_create_like(NULL, like, type, &image));
    return image;
}

/* Operations. A compilation is dear, so each formula holds many, and a number picks one. */

typedef struct operation {
    const char *text;
    double (*want)(double a, double b);
} operation;

#define WANT(name, value)                                                                          \
    static double want_##name(double a, double b)                                                  \
    {                                                                                              \
        (void)b;                                                                                   \
        return (value);                                                                            \
    }
/* clang-format off */
WANT(add, a + b) WANT(subtract, a - b) WANT(multiply, a * b) WANT(divide, a / b) WANT(negate, -a)
WANT(square, a * a) WANT(less, a < b) WANT(at_most, a <= b) WANT(greater, a > b)
WANT(at_least, a >= b) WANT(equal, a == b) WANT(unequal, a != b) WANT(and, a != 0 && b != 0)
WANT(or, a != 0 || b != 0) WANT(not, a == 0) WANT(isnan, isnan(a) != 0)
WANT(isfinite, isfinite(a) != 0) WANT(where, a != 0 ? b : a) WANT(abs, fabs(a))
WANT(min, isunordered(a, b) ? NAN : fmin(a, b)) WANT(max, isunordered(a, b) ? NAN : fmax(a, b))
WANT(clamp, isunordered(a, b) ? NAN : fmin(fmax(a, -b), b))
WANT(sign, a == 0 || isnan(a) ? a : copysign(1, a)) WANT(floor, floor(a)) WANT(ceil, ceil(a))
WANT(round, rint(a)) WANT(sqrt, sqrt(a)) WANT(exp, exp(a)) WANT(log, log(a)) WANT(log2, log2(a))
WANT(log10, log10(a)) WANT(sin, sin(a)) WANT(cos, cos(a)) WANT(tan, tan(a)) WANT(asin, asin(a))
WANT(acos, acos(a)) WANT(atan, atan(a)) WANT(tanh, tanh(a))
WANT(remainder, isinf(b) && isfinite(a) ? (a * copysign(1, b) < 0 ? b : a) : a - b * floor(a / b))
    /* clang-format on */

    /* These are rounded correctly. */
    static const operation EXACT[] = {{"a + b", want_add},
                                      {"a - b", want_subtract},
                                      {"a * b", want_multiply},
                                      {"a / b", want_divide},
                                      {"-a", want_negate},
                                      {"a ** 2", want_square},
                                      {"a < b", want_less},
                                      {"a <= b", want_at_most},
                                      {"a > b", want_greater},
                                      {"a >= b", want_at_least},
                                      {"a == b", want_equal},
                                      {"a != b", want_unequal},
                                      {"a and b", want_and},
                                      {"a or b", want_or},
                                      {"not a", want_not},
                                      {"isnan(a)", want_isnan},
                                      {"isfinite(a)", want_isfinite},
                                      {"where(a, b, a)", want_where},
                                      {"abs(a)", want_abs},
                                      {"min(a, b)", want_min},
                                      {"max(a, b)", want_max},
                                      {"clamp(a, -b, b)", want_clamp},
                                      {"sign(a)", want_sign},
                                      {"floor(a)", want_floor},
                                      {"ceil(a)", want_ceil},
                                      {"round(a)", want_round},
                                      {"sqrt(a)", want_sqrt},
                                      {"a % b", want_remainder}};

static const operation TRANSCENDENTAL[] = {
    {"a ** b", pow},          {"hypot(a, b)", hypot}, {"atan2(a, b)", atan2},
    {"exp(a)", want_exp},     {"log(a)", want_log},   {"log2(a)", want_log2},
    {"log10(a)", want_log10}, {"sin(a)", want_sin},   {"cos(a)", want_cos},
    {"tan(a)", want_tan},     {"asin(a)", want_asin}, {"acos(a)", want_acos},
    {"atan(a)", want_atan},   {"tanh(a)", want_tanh}};

static const double SPECIAL[] = {0, 1,  -1, 0.5, -0.375,   2.5,       3,  -3.5,
                                 6, 21, 49, 7,   INFINITY, -INFINITY, NAN};

enum {
    SIDE = VXKI_COUNT(SPECIAL)
};

static void join_operations(const operation *operations, size_t count, char *text, size_t size)
{
    FILE *out = fmemopen(text, size, "w");
    for (size_t i = 0; i + 1 < count; i++)
        fprintf(out, "where(pick == %zu, %s, ", i, operations[i].text);
    fputs(operations[count - 1].text, out);
    for (size_t i = 0; i + 1 < count; i++)
        fputc(')', out);
    ck_assert(!fclose(out));
}

/* On every pair of special values. */
static void check_operations(vxk_context *ctx, vxk_type type, const operation *operations,
                             size_t count, double ulps)
{
    char text[VXK_MAX_FORMULA_LENGTH + 1];
    double x[SIDE * SIDE], y[SIDE * SIDE];
    join_operations(operations, count, text, sizeof text);
    for (int i = 0; i < SIDE * SIDE; i++) {
        x[i] = SPECIAL[i % SIDE];
        y[i] = SPECIAL[i / SIDE];
    }
    vxk_image *a = row_of(type, x, SIDE * SIDE), *b = row_of(type, y, SIDE * SIDE);
    vxk_image *dst = unwritten_like(a, type);
    for (size_t pick = 0; pick < count; pick++) {
        const vxk_operand operands[] = {{.name = "a", .image = a},
                                        {.name = "b", .image = b},
                                        {.name = "pick", .number = (double)pick}};
        assert_ok(vxk_evaluate(ctx, dst, text, operands, VXKI_COUNT(operands)));
        double *got = test_values(dst);
        for (int i = 0; i < SIDE * SIDE; i++) {
            const double exact = operations[pick].want(x[i], y[i]);
            const double want = type == VXK_F32 ? (float)exact : exact;
            const double ulp = fabs(want) * (type == VXK_F32 ? FLT_EPSILON : DBL_EPSILON);
            const bool is_near =
                isfinite(want) && ulps > 0 && fabs(got[i] - want) <= ulps * ulp + FLT_MIN;
            if (isnan(want) ? !isnan(got[i]) : got[i] != want && !is_near)
                ck_abort_msg("%s is %.17g for %g and %g, not %.17g", operations[pick].text, got[i],
                             x[i], y[i], want);
        }
        free(got);
    }
    vxk_image_release(a);
    vxk_image_release(b);
    vxk_image_release(dst);
}

START_TEST(exact_operations_match_c)
{
    vxk_context *ctx = test_open(_i);
    check_operations(ctx, VXK_F32, EXACT, VXKI_COUNT(EXACT), 0);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(functions_and_doubles_match_c)
{
    const double opencl_ulps = 16; /* What the standard allows pow(), its worst. */
    vxk_context *ctx = test_open(_i);
    check_operations(ctx, VXK_F32, TRANSCENDENTAL, VXKI_COUNT(TRANSCENDENTAL), opencl_ulps);
    if (test_can_use_doubles(ctx, "formulas in double"))
        check_operations(ctx, VXK_F64, EXACT, VXKI_COUNT(EXACT), 0);
    vxk_context_release(ctx);
}
END_TEST

/* Images */

START_TEST(every_shape_takes_one_launch_and_one_program)
{
    vxk_context *ctx = test_open(_i);
    for (size_t s = 0; s + 1 < VXKI_COUNT(SHAPES); s++) {
        vxk_image *a = sample_noise(&SHAPES[s], VXK_F32, 1),
                  *b = sample_noise(&SHAPES[s], VXK_I16, 2);
        double *want = test_values(a), *y = test_values(b);
        const float k = 0.1F * (float)s;
        /* Each operation rounds to float, with none fused, so the bits are C's. */
        for (size_t i = 0; i < test_voxels(a); i++) {
            const float product = (float)(want[i] * y[i]), scaled = (float)(want[i] * k);
            want[i] = product - scaled + (float)s;
        }
        char text[32];
        snprintf(text, sizeof text, "a * b - a * k + %zu", s);
        const vxk_operand operands[] = {
            {.name = "k", .number = k}, {.name = "b", .image = b}, {.name = "a", .image = a}};
        vxk_context_reset_counters(ctx);
        assert_ok(vxk_evaluate(ctx, a, text, operands, VXKI_COUNT(operands)));
        const vxk_counters counters = test_counters(ctx);
        ck_assert_uint_eq(counters.launches, 1);
        ck_assert(s == 0 || counters.programs_built + counters.programs_loaded == 0);
        test_assert_close(a, want, 0);
        free(want);
        free(y);
        vxk_image_release(a);
        vxk_image_release(b);
    }
    vxk_context_release(ctx);
}
END_TEST

static vxk_image *part_of(const vxk_image *row, int64_t start, int64_t length)
{
    vxk_image *crop, *unplaced;
    assert_ok(vxk_image_crop(row, (int64_t[]){start, 0, 0}, (int64_t[]){length, 1, 1}, &crop));
    assert_ok(vxk_image_view(crop, &(vxk_geometry){0}, &unplaced));
    vxk_image_release(crop);
    return unplaced;
}

START_TEST(operands_may_overlap_the_output)
{
    enum {
        LENGTH = 9000
    };
    vxk_context *ctx = test_open(_i);
    double *values = test_alloc(LENGTH, sizeof *values);
    for (int i = 0; i < LENGTH; i++)
        values[i] = i;
    vxk_image *row = row_of(VXK_F32, values, LENGTH), *dst = part_of(row, 1, LENGTH - 2);
    vxk_image *before = part_of(row, 0, LENGTH - 2), *scalar = part_of(row, 3, 1);
    const vxk_operand operands[] = {{.name = "a", .image = before}, {.name = "s", .image = scalar}};
    assert_ok(vxk_evaluate(ctx, dst, "a * s", operands, VXKI_COUNT(operands)));
    for (int i = 1; i < LENGTH - 1; i++)
        values[i] = 3 * (i - 1);
    test_assert_close(row, values, 0);
    free(values);
    vxk_image_release(row);
    vxk_image_release(dst);
    vxk_image_release(before);
    vxk_image_release(scalar);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(scalars_are_worked_in_double_and_integers_saturate)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *a = row_of(VXK_F32, (double[]){-1, 0.25, 0.75, 1e9, NAN}, 5);
    vxk_image *dst = unwritten_like(a, VXK_U8), *huge = row_of(VXK_F64, (double[]){2e60}, 1);
    const vxk_operand operands[] = {{.name = "a", .image = a}, {.name = "s", .image = huge}};
    if (test_can_use_doubles(ctx, "scalars beyond a float's range")) {
        assert_ok(vxk_evaluate(ctx, dst, "s / 1e60 * a", operands, VXKI_COUNT(operands)));
        test_assert_close(dst, ((double[]){0, 0, 2, 255, 0}), 0);
    }
    vxk_image_release(a);
    vxk_image_release(dst);
    vxk_image_release(huge);
    vxk_context_release(ctx);
}
END_TEST

static void count_warning(void *user, vxk_log_topic topic, const char *line)
{
    (void)topic;
    *(int *)user += strstr(line, "keeps only 7 digits") != NULL;
}

START_TEST(large_integers_are_exact_or_warned_of)
{
    for (int without_doubles = 0; without_doubles < 2; without_doubles++) {
        int warnings = 0;
        vxk_context *ctx = open_for(_i, (sample_types){.without_doubles = without_doubles});
        vxk_image *a = row_of(VXK_I32, (double[]){2000000001, -5}, 2);
        vxk_set_log_handler(VXK_LOG_WARNINGS, count_warning, &warnings);
        assert_ok(vxk_evaluate(ctx, a, "a + 2", &(vxk_operand){.name = "a", .image = a}, 1));
        vxk_set_log_handler(0, NULL, NULL);
        const bool has_doubles = test_device(ctx).has_f64;
        ck_assert_int_eq(warnings, !has_doubles);
        test_assert_close(a, ((double[]){2000000003, -3}), has_doubles ? 0 : 128);
        vxk_image_release(a);
        vxk_context_release(ctx);
    }
}
END_TEST

/* The kernel's parameters must fit what every device takes. */
START_TEST(a_formula_at_the_limits_runs)
{
    vxk_context *ctx = test_open(_i);
    char text[VXK_MAX_FORMULA_LENGTH], *end = stpcpy(text, "0"),
                                       names[VXK_MAX_FORMULA_IMAGES][2] = {0};
    vxk_operand operands[VXK_MAX_FORMULA_IMAGES];
    vxk_image *a = row_of(VXK_F32, (double[]){1, 2}, 2), *dst = unwritten_like(a, VXK_F32);
    for (int i = 0; i < VXK_MAX_FORMULA_IMAGES; i++) {
        names[i][0] = (char)('a' + i);
        operands[i] = (vxk_operand){.name = names[i], .image = a};
        end = stpcpy(stpcpy(end, "+"), names[i]);
    }
    for (int i = 1; i < VXK_MAX_FORMULA_NUMBERS; i++)
        end = stpcpy(end, "+1");
    assert_ok(vxk_evaluate(ctx, dst, text, operands, VXKI_COUNT(operands)));
    test_assert_close(dst, ((double[]){12 + 31, 24 + 31}), 0);
    vxk_image_release(a);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(mismatches_name_both_sides)
{
    vxk_context *ctx = test_open(0);
    vxk_image *a = test_noise(ctx, 5, 4, 3, 1), *other = test_noise(ctx, 4, 5, 3, 2), *here, *there;
    vxk_geometry geometry = test_oblique_geometry();
    assert_ok(vxk_image_view(a, &geometry, &here));
    geometry.spacing[2] *= 1.1;
    assert_ok(vxk_image_view(a, &geometry, &there));
    const vxk_operand all[] = {{.name = "a", .image = a},
                               {.name = "other", .image = other},
                               {.name = "here", .image = here},
                               {.name = "there", .image = there}};
    assert_fails(vxk_evaluate(ctx, a, "a + other", all, 4), VXK_ERR_ARG,
                 "a is 5 x 4 x 3, but other is 4 x 5 x 3");
    assert_fails(vxk_evaluate(ctx, other, "a", all, 4), VXK_ERR_ARG,
                 "the output is 4 x 5 x 3, but a is 5 x 4 x 3");
    assert_fails(vxk_evaluate(ctx, a, "a + here + there", all, 4), VXK_ERR_ARG,
                 "voxels from there");
    assert_fails(vxk_evaluate(ctx, NULL, "a", all, 4), VXK_ERR_ARG, "dst is NULL");
    ck_assert_uint_eq(test_counters(ctx).launches, 0);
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
    test_on_backends(tc, exact_operations_match_c);
    test_on_devices(tc, functions_and_doubles_match_c);
    test_on_backends(tc, every_shape_takes_one_launch_and_one_program);
    test_on_devices(tc, operands_may_overlap_the_output);
    test_on_devices(tc, scalars_are_worked_in_double_and_integers_saturate);
    test_on_devices(tc, large_integers_are_exact_or_warned_of);
    test_on_devices(tc, a_formula_at_the_limits_runs);
    tcase_add_test(tc, mismatches_name_both_sides);
}
