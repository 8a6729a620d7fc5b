/* The prefilter, and resampling in index space. */
#include "reference/resample.h"

/* Float rounding in sums of coefficients, which reach 10 for samples in [0, 1). */
static const double TOLERANCE = 3e-6, COEFFICIENT_TOLERANCE = 5e-6;
/* The same in double, with positions of up to 100 that are good to 1e-14. */
static const double DOUBLE_TOLERANCE = 2e-13;

static const int64_t SIZES[][3] = {{97, 37, 17}, {1, 1, 1},     {1, 2, 3},
                                   {2, 1, 15},   {3, 17, 2},    {5, 1, 1},
                                   {70, 131, 1}, {451, 101, 2}, {130, 33, 1}};
#define SIZE_COUNT (sizeof SIZES / sizeof *SIZES)

static vxk_image *noise(vxk_context *ctx, vxk_type type, const int64_t size[3], uint64_t seed)
{
    const vxk_image_desc desc = {.type = (int32_t)type, .size = {size[0], size[1], size[2]}};
    return test_noise_as(ctx, desc, seed);
}

/* Any turn, with some scale, shear and shift. */
static vxk_transform random_matrix(uint64_t *seed, bool flat)
{
    double rotation[3], shift[3];
    for (int a = 0; a < 3; a++) {
        rotation[a] = flat && a < 2 ? 0 : 4 * test_uniform(seed) - 2;
        shift[a] = flat && a == 2 ? 0 : 6 * test_uniform(seed) - 3;
    }
    vxk_transform t = vxk_transform_rigid(rotation, (double[3]){0}, shift);
    for (int i = 0; i < 4; i++)
        t.m[i / 2][i % 2] += 0.4 * test_uniform(seed) - 0.2;
    return t;
}

static vxk_transform shift_along_x(double shift)
{
    return vxk_transform_rigid((double[3]){0}, (double[3]){0}, (double[3]){shift});
}

static void check_affine(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                         const vxk_transform *matrix, vxk_affine_opts o, double tolerance)
{
    o.struct_size = sizeof o;
    double *want = ref_affine(dst, src, matrix, false, &o);
    assert_ok(vxk_affine(ctx, dst, src, matrix, &o));
    test_assert_close(dst, want, tolerance);
    free(want);
}

START_TEST(prefilter_solves_the_equations_at_any_size)
{
    vxk_context *ctx = test_open(_i);
    const bool in_double = test_can_use_doubles(ctx, "the prefilter at double precision");
    for (size_t s = 0; s < SIZE_COUNT; s++)
        for (int i = 0; i < 8; i++) {
            const vxk_type type = i & 1 ? VXK_F64 : VXK_F32;
            const vxk_spline_opts o = {.struct_size = sizeof o,
                                       .kind = i & 2 ? VXK_SPLINE_MIRROR : VXK_SPLINE_REFLECT,
                                       .stack = i & 4};
            vxk_image *src = noise(ctx, type, SIZES[s], s);
            vxk_image *dst = s % 2 ? noise(ctx, type, SIZES[s], 99) : vxk_image_retain(src);
            double *want = ref_prefilter(src, o.stack ? 2 : 3, o.kind);
            assert_ok(vxk_spline_prefilter(ctx, dst, src, &o));
            test_assert_close(
                dst, want, type == VXK_F64 && in_double ? DOUBLE_TOLERANCE : COEFFICIENT_TOLERANCE);
            free(want);
            vxk_image_release(src);
            vxk_image_release(dst);
        }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(one_nan_spreads_as_documented)
{
    vxk_context *ctx = test_open(_i);
    for (int32_t type = VXK_F32; type <= VXK_F64; type++) {
        double line[200] = {[96] = NAN};
        vxk_image *image = test_image(ctx, (vxk_image_desc){.type = type, .size = {200, 1}}, line);
        assert_ok(vxk_spline_prefilter(ctx, image, image, NULL));
        double *got = test_values(image);
        for (int x = 0; x < 200; x++)
            if (abs(x - 96) <= 12 || abs(x - 96) > (type == VXK_F32 ? 27 : 43))
                ck_assert(abs(x - 96) <= 12 ? isnan(got[x]) : got[x] == 0);
        free(got);
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(known_rows_match_xmipp)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {.type = VXK_F32, .size = {6, 1}};
    vxk_image *src = test_image(ctx, desc, (double[]){1, 4, 9, 16, 25, 36});
    vxk_image *dst = test_image(ctx, desc, NULL);
    const vxk_transform quarter = shift_along_x(0.25);
    double cubic[] = {-1, 3.035457, 7.556731, 14.112620, 22.367788, 33.791226};
    vxk_affine_opts o = {.struct_size = sizeof o, .fill = -1};
    for (o.wrap = 0; o.wrap < 2; o.wrap++, cubic[0] = 0.692067) {
        assert_ok(vxk_affine(ctx, dst, src, &quarter, &o));
        test_assert_close(dst, cubic, 1e-5); /* A few ulps of 36. */
    }
    o.interpolation = VXK_INTERPOLATE_LINEAR; /* Periodic, where Xmipp extrapolates. */
    assert_ok(vxk_affine(ctx, dst, src, &quarter, &o));
    test_assert_close(dst, ((double[]){9.75, 3.25, 7.75, 14.25, 22.75, 33.25}), 0);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(random_matrices_match_at_any_size)
{
    vxk_context *ctx = test_open(_i);
    uint64_t seed = 1;
    for (size_t s = 0; s < SIZE_COUNT; s++) {
        const bool flat = SIZES[s][2] == 1;
        vxk_image *src = noise(ctx, VXK_F32, SIZES[s], s);
        vxk_image *dst = test_noise(ctx, s % 2 ? 45 : 48, flat ? 150 : 27, flat ? 1 : 19, 0);
        for (int i = 0; i < 8; i++) {
            const vxk_transform matrix = random_matrix(&seed, flat);
            const vxk_affine_opts o = {
                .interpolation = i & 1 ? 3 : 1, .wrap = i & 2, .inverse = i & 4, .fill = NAN};
            check_affine(ctx, dst, src, &matrix, o, TOLERANCE);
        }
        vxk_image_release(src);
        vxk_image_release(dst);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(doubles_match_in_place)
{
    vxk_context *ctx = test_open(_i);
    uint64_t seed = 2;
    vxk_image *image = noise(ctx, VXK_F64, SIZES[0], 1);
    const bool in_double = test_can_use_doubles(ctx, "affine at double precision");
    for (int32_t wrap = 0; wrap < 2; wrap++) {
        const vxk_transform matrix = random_matrix(&seed, false);
        check_affine(ctx, image, image, &matrix,
                     (vxk_affine_opts){.interpolation = 3, .wrap = wrap},
                     in_double ? DOUBLE_TOLERANCE : TOLERANCE);
    }
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(zooms_and_crops_match)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *whole = test_noise(ctx, 70, 60, 50, 1), *src, *dst;
    assert_ok(vxk_image_crop(whole, (int64_t[]){3, 2, 1}, (int64_t[]){61, 55, 47}, &src));
    assert_ok(vxk_image_crop(whole, (int64_t[]){9, 5, 7}, (int64_t[]){35, 19, 33}, &dst));
    static const double zooms[] = {0.11, 0.93, 1.37, 3.1};
    for (int i = 0; i < 8; i++) {
        vxk_transform zoom = shift_along_x(0.3);
        zoom.m[0][0] = zoom.m[1][1] = zoom.m[2][2] = zooms[i / 2];
        check_affine(ctx, dst, src, &zoom,
                     (vxk_affine_opts){.interpolation = i % 2 ? 3 : 1, .inverse = 1}, TOLERANCE);
    }
    vxk_image_release(whole);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(each_slice_of_a_stack_has_its_matrix)
{
    vxk_context *ctx = test_open(_i);
    uint64_t seed = 3;
    vxk_transform matrices[11];
    for (int k = 0; k < 11; k++)
        matrices[k] = random_matrix(&seed, true);
    vxk_image *dst = test_noise(ctx, 40, 29, 11, 0);
    for (int i = 0; i < 4; i++) {
        vxk_image *src = test_noise(ctx, 33, 38, i & 1 ? 11 : 1, 1);
        const vxk_affine_opts o = {.struct_size = sizeof o, .interpolation = 3, .wrap = i & 2};
        double *want = ref_affine(dst, src, matrices, true, &o);
        assert_ok(vxk_affine_stack(ctx, dst, src, matrices, 11, &o));
        test_assert_close(dst, want, TOLERANCE);
        assert_fails(vxk_affine_stack(ctx, dst, src, matrices, 10, &o), VXK_ERR_ARG, "10 matrices");
        free(want);
        vxk_image_release(src);
    }
    matrices[7].m[0][0] = matrices[7].m[0][1] = 0;
    assert_fails(vxk_affine_stack(ctx, dst, dst, matrices, 11, NULL), VXK_ERR_ARG,
                 "slice 7: the matrix is singular");
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_thousandth_of_a_voxel_counts_at_the_end_of_a_long_axis)
{
    static const int64_t sizes[][3] = {{300000, 1, 1}, {1, 2100000, 1}, {1, 1, 70000}};
    vxk_context *ctx = test_open(_i);
    for (int a = 0; a < 3; a++) {
        vxk_image *image = noise(ctx, VXK_F32, sizes[a], 1);
        vxk_transform matrix = vxk_transform_identity();
        matrix.m[a][a] = 1 - 1e-9;
        matrix.m[a][3] = 0.001;
        check_affine(ctx, image, image, &matrix, (vxk_affine_opts){.interpolation = 1},
                     2e-7); /* Two roundings of values below 1. */
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(far_shifts_fill_or_wrap)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 20, 9, 8, 1), *dst = test_noise(ctx, 20, 9, 8, 2);
    static const double shifts[] = {-20.25, 4294967296.25, -1e12, 1e300};
    for (int i = 0; i < 7; i++) {
        const vxk_transform matrix = shift_along_x(shifts[i / 2]);
        check_affine(ctx, dst, src, &matrix,
                     (vxk_affine_opts){.interpolation = 3, .wrap = i % 2, .fill = 7}, TOLERANCE);
    }
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(integers_round_and_saturate)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {.type = VXK_U8, .size = {8, 1}};
    vxk_image *src = test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {8, 1}},
                                (double[]){0, 0, 0, 0, 255, 255, 255, 255});
    vxk_image *dst = test_image(ctx, desc, NULL);
    const vxk_transform matrix = shift_along_x(0.4);
    const vxk_affine_opts o = {.struct_size = sizeof o, .interpolation = 3, .fill = 300};
    double *want = ref_affine(dst, src, &matrix, false, &o);
    ck_assert(want[3] < -10 && want[5] > 265); /* The spline rings on both sides of the step. */
    for (int x = 0; x < 8; x++)
        want[x] = fmin(fmax(rint(want[x]), 0), 255);
    assert_ok(vxk_affine(ctx, dst, src, &matrix, &o));
    test_assert_close(dst, want, 0);
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(coefficients_and_memory_are_reused)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.strict = 1});
    uint64_t seed = 4;
    const vxk_transform matrix = random_matrix(&seed, false);
    vxk_image *src = test_noise(ctx, 96, 80, 64, 1), *dst = test_noise(ctx, 96, 80, 64, 2);
    assert_ok(vxk_affine(ctx, dst, src, &matrix, NULL));
    const vxk_counters first = test_counters(ctx);
    assert_ok(vxk_affine(ctx, dst, src, &matrix, NULL));
    ck_assert_uint_eq(test_counters(ctx).allocations, first.allocations);
    ck_assert_uint_le(first.peak_bytes, 4 * sizeof(float) * test_voxels(src));

    double *want = test_values(dst);
    const vxk_affine_opts o = {.struct_size = sizeof o, .prefiltered = VXK_SPLINE_REFLECT};
    assert_ok(vxk_spline_prefilter(ctx, src, src, NULL));
    vxk_context_reset_counters(ctx);
    assert_ok(vxk_affine(ctx, dst, src, &matrix, &o));
    ck_assert_uint_eq(test_counters(ctx).launches, 1);
    test_assert_close(dst, want, 0);
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_failed_allocation_leaks_nothing)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.strict = 1});
    const vxk_transform matrix = shift_along_x(0.3);
    const uint64_t idle = test_counters(ctx).bytes_in_use;
    uint64_t nth = 0;
    for (vxk_status st = VXK_ERR_MEMORY; st != VXK_OK;) {
        vxk_image *src = test_noise(NULL, 12, 9, 1, 1), *dst = test_noise(NULL, 12, 9, 1, 2);
        vxk_context_trim(ctx);
        assert_ok(vxk_context_inject_failure(ctx, VXK_FAULT_ALLOCATION, ++nth));
        st = vxk_affine(ctx, dst, src, &matrix, NULL);
        ck_assert(st == VXK_OK || st == VXK_ERR_MEMORY);
        assert_ok(vxk_context_inject_failure(ctx, VXK_FAULT_ALLOCATION, 0));
        check_affine(ctx, dst, src, &matrix, (vxk_affine_opts){.interpolation = 3}, TOLERANCE);
        vxk_image_release(src);
        vxk_image_release(dst);
        ck_assert_uint_eq(test_counters(ctx).bytes_in_use, idle);
    }
    ck_assert_uint_gt(nth, 3);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 5, 4, 3, 1),
              *bytes = noise(ctx, VXK_U8, (int64_t[]){5, 4, 3}, 1);
    vxk_transform t = shift_along_x(INFINITY);
    vxk_affine_opts o = {.struct_size = sizeof o, .inverse = 1};
    assert_fails(vxk_affine(ctx, src, src, &t, &o), VXK_ERR_ARG, "not finite");
    assert_ok(vxk_transform_from_matrix((double[]){1, 2, 0, 2, 4, 0, 0, 0, 1}, 3, &t));
    assert_fails(vxk_affine(ctx, src, src, &t, &o), VXK_ERR_ARG, "singular");
    assert_fails(vxk_affine(ctx, src, src, NULL, &o), VXK_ERR_ARG, "matrix is NULL");
    assert_fails(vxk_transform_from_matrix((double[]){1, 0, 0, 0, 1, 0, 5, 0, 1}, 3, &t),
                 VXK_ERR_ARG, "last row");
    o.prefiltered = VXK_SPLINE_REFLECT;
    assert_fails(vxk_affine(ctx, src, bytes, &t, &o), VXK_ERR_ARG, "must be f32 or f64");
    assert_fails(vxk_spline_prefilter(ctx, bytes, src, NULL), VXK_ERR_ARG, "must be f32 or f64");
    vxk_image_release(src);
    vxk_image_release(bytes);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, prefilter_solves_the_equations_at_any_size);
    test_on_backends(tc, one_nan_spreads_as_documented);
    test_on_backends(tc, known_rows_match_xmipp);
    test_on_backends(tc, random_matrices_match_at_any_size);
    test_on_backends(tc, doubles_match_in_place);
    test_on_backends(tc, zooms_and_crops_match);
    test_on_backends(tc, each_slice_of_a_stack_has_its_matrix);
    test_on_backends(tc, a_thousandth_of_a_voxel_counts_at_the_end_of_a_long_axis);
    test_on_backends(tc, far_shifts_fill_or_wrap);
    test_on_backends(tc, integers_round_and_saturate);
    test_on_backends(tc, coefficients_and_memory_are_reused);
    test_on_backends(tc, a_failed_allocation_leaks_nothing);
    test_on_backends(tc, bad_arguments_are_named);
}
