/* The adjoint of the Gaussian. */
#include "reference/filter.h"

/* Float rounding over three passes. An outermost voxel collects up to a radius of values. */
static const double TOLERANCE = 2e-6;

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Entry i of the adjoint is the product of `y` with the blur of an impulse at i. */
static double *transposed_blur(const vxk_image *y, const double sigma[3], vxk_border border)
{
    const vxk_image_desc desc = vxk_image_describe(y);
    const size_t count = test_voxels(y);
    double *values = test_values(y), *result = test_alloc(count, sizeof *result);
    for (size_t i = 0; i < count; i++) {
        double *impulse = test_alloc(count, sizeof *impulse);
        impulse[i] = 1;
        ref_blur(impulse, desc.size, sigma, border, 0);
        result[i] = dot(impulse, values, count);
        free(impulse);
    }
    free(values);
    return result;
}

START_TEST(it_is_the_transpose_for_every_border)
{
    /* Axes longer than the radius, far shorter, of one and two voxels, and not blurred. Radii over
     * 12 share their kernels, which keeps the test quick. */
    static const struct {
        int64_t size[3];
        double sigma[3];
    } cases[] = {{{31, 4, 3}, {4.5, 5, 6}}, {{2, 1, 17}, {5, 5, 4.5}}, {{7, 29, 1}, {5, 4.5, 0}},
                 {{5, 3, 4}, {0, 9, 0}},    {{5, 3, 4}, {9, 0, 20}},   {{5, 3, 4}, {0, 0, 0}}};
    vxk_context *ctx = test_open(_i);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++)
        for (int border = VXK_BORDER_MIRROR; border <= VXK_BORDER_CONSTANT; border++) {
            const int64_t *size = cases[c].size;
            vxk_gaussian_opts o = {.struct_size = sizeof o, .border = border, .border_value = 7};
            memcpy(o.sigma, cases[c].sigma, sizeof o.sigma);
            vxk_image *y = test_noise(ctx, size[0], size[1], size[2], c + 1), *apart;
            double *want = transposed_blur(y, o.sigma, (vxk_border)border);
            assert_ok(vxk_image_create_like(ctx, y, VXK_F32, &apart));
            assert_ok(vxk_gaussian_adjoint(ctx, apart, y, &o));
            test_assert_close(apart, want, TOLERANCE);
            assert_ok(vxk_gaussian_adjoint(ctx, y, y, &o));
            test_assert_close(y, want, TOLERANCE);
            free(want);
            vxk_image_release(apart);
            vxk_image_release(y);
        }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(dot_products_agree_on_crops_in_world_units)
{
    static const int64_t start[3] = {3, 2, 1}, size[3] = {291, 37, 13};
    const vxk_image_desc desc = {
        .type = VXK_F32, .size = {300, 41, 15}, .geometry = {.spacing = {0.5, 2, 1}}};
    vxk_context *ctx = test_open(_i);
    for (int border = VXK_BORDER_MIRROR; border <= VXK_BORDER_CONSTANT; border++) {
        const vxk_gaussian_opts o = {.struct_size = sizeof o,
                                     .border = border,
                                     .sigma = {2.5, 9, 5},
                                     .units = VXK_UNITS_WORLD};
        vxk_image *images[4]; /* x, y, A x and A* y. */
        double *values[4];
        for (int i = 0; i < 4; i++) {
            vxk_image *whole = test_noise_as(ctx, desc, (uint64_t)i + 1);
            assert_ok(vxk_image_crop(whole, start, size, &images[i]));
            /* With a mean of 0, so that the faces are not lost in the sum. */
            assert_ok(vxk_scale(ctx, images[i], images[i], 2, -1));
            vxk_image_release(whole);
        }
        assert_ok(vxk_gaussian(ctx, images[2], images[0], &o));
        assert_ok(vxk_gaussian_adjoint(ctx, images[3], images[1], &o));
        const size_t count = test_voxels(images[0]);
        for (int i = 0; i < 4; i++) {
            values[i] = test_values(images[i]);
            vxk_image_release(images[i]);
        }
        ck_assert_double_eq_tol(dot(values[2], values[1], count), dot(values[0], values[3], count),
                                1e-7 * sqrt((double)count));
        for (int i = 0; i < 4; i++)
            free(values[i]);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(0);
    vxk_image *a = test_noise(ctx, 5, 4, 3, 1), *b = test_noise(ctx, 4, 5, 3, 2);
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {1, -1, 1}};
    assert_fails(vxk_gaussian_adjoint(ctx, a, b, NULL), VXK_ERR_ARG, "5 x 4 x 3");
    assert_fails(vxk_gaussian_adjoint(ctx, a, NULL, NULL), VXK_ERR_ARG, "NULL");
    assert_fails(vxk_gaussian_adjoint(ctx, a, a, &o), VXK_ERR_ARG, "sigma along y");
    vxk_image_release(a);
    vxk_image_release(b);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, it_is_the_transpose_for_every_border);
    test_on_backends(tc, dot_products_agree_on_crops_in_world_units);
    tcase_add_test(tc, bad_arguments_are_named);
}
