#include "reference/filter.h"

/* Float rounding over three passes of values in [0, 1). */
static const double TOLERANCE = 1e-6;

static void check_blur(vxk_context *ctx, const vxk_image *src, vxk_gaussian_opts o,
                       double tolerance)
{
    vxk_image *dst;
    o.struct_size = sizeof o;
    assert_ok(vxk_image_create_like(ctx, src, VXK_F32, &dst));
    assert_ok(vxk_gaussian(ctx, dst, src, &o));
    double *want = ref_gaussian(src, &o);
    test_assert_close(dst, want, tolerance);
    free(want);
    vxk_image_release(dst);
}

START_TEST(every_border_matches_at_odd_and_tiny_sizes)
{
    static const int64_t sizes[][3] = {
        {97, 37, 17}, {1, 2, 3}, {2, 1, 15}, {3, 17, 2}, {300, 70, 5}};
    vxk_context *ctx = test_open(_i);
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        vxk_image *src = test_noise(ctx, sizes[s][0], sizes[s][1], sizes[s][2], s);
        for (int32_t border = 0; border <= VXK_BORDER_CONSTANT; border++)
            check_blur(
                ctx, src,
                (vxk_gaussian_opts){.border = border, .sigma = {1.5, 1, 0.7}, .border_value = 0.75},
                TOLERANCE);
        vxk_image_release(src);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(wide_and_mixed_radii_match)
{
    static const double sigmas[][3] = {{4, 4, 4}, {25, 9, 5}, {100, 0, 0}, {0, 4.2, 0.3}};
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 67, 45, 23, 1);
    for (size_t s = 0; s < sizeof sigmas / sizeof *sigmas; s++) {
        vxk_gaussian_opts o = {.border = s == 1 ? VXK_BORDER_CONSTANT : VXK_BORDER_REFLECT,
                               .border_value = 0.5};
        memcpy(o.sigma, sigmas[s], sizeof o.sigma);
        check_blur(ctx, src, o, 2 * TOLERANCE); /* Sums of up to 601 terms. */
    }
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(flat_integer_image_in_world_units)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise_as(
        ctx,
        (vxk_image_desc){.type = VXK_I16, .size = {531, 301}, .geometry = test_oblique_geometry()},
        2);
    check_blur(ctx, src,
               (vxk_gaussian_opts){
                   .border = VXK_BORDER_CONSTANT, .sigma = {1, 1, 1}, .units = VXK_UNITS_WORLD},
               32768 * TOLERANCE);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(in_place_and_overlapping_views_match)
{
    static const double sigmas[][3] = {{1.5, 1, 0.7}, {5, 0, 5}, {5, 5, 5}};
    vxk_context *ctx = test_open(_i);
    for (int64_t shift = 0; shift < 2; shift++)
        for (size_t s = 0; s < sizeof sigmas / sizeof *sigmas; s++) {
            vxk_image *whole = test_noise(ctx, 41, 23, 11, 3), *src, *dst;
            const int64_t size[3] = {37, 19, 7};
            assert_ok(vxk_image_crop(whole, (int64_t[]){1, 2, 3}, size, &src));
            assert_ok(vxk_image_crop(whole, (int64_t[]){1 + shift, 2, 3 - shift}, size, &dst));
            vxk_gaussian_opts o = {.struct_size = sizeof o};
            memcpy(o.sigma, sigmas[s], sizeof o.sigma);
            double *want = ref_gaussian(src, &o);
            assert_ok(vxk_gaussian(ctx, dst, src, &o));
            test_assert_close(dst, want, TOLERANCE);
            free(want);
            vxk_image_release(whole);
            vxk_image_release(src);
            vxk_image_release(dst);
        }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(nan_spreads_by_the_radius_only)
{
    enum {
        N = 21
    };
    static double values[N * N * N];
    values[(N * N * N) / 2] = NAN;
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {N, N, N}}, values);
    check_blur(ctx, src, (vxk_gaussian_opts){.sigma = {1.5, 1, 0.7}}, 0);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(gradient_matches_on_an_oblique_anisotropic_grid)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {
        .type = VXK_F32, .size = {53, 19, 13}, .geometry = test_oblique_geometry()};
    vxk_image *src = test_noise_as(ctx, desc, 4);
    vxk_image *dst[3] = {test_image(ctx, desc, NULL), NULL, src};
    const vxk_gradient_opts o = {.struct_size = sizeof o, .sigma = 1.1};
    double *smooth =
        ref_gaussian(src, &(vxk_gaussian_opts){.sigma = {1.1, 1.1, 1.1}, .units = VXK_UNITS_WORLD});
    double *want = ref_differentiate(smooth, &desc);

    assert_ok(vxk_gradient(ctx, dst, src, &o));
    for (int c = 0; c < 3; c += 2) {
        for (size_t v = 0; v < test_voxels(src); v++)
            smooth[v] = want[3 * v + (size_t)c];
        test_assert_close(dst[c], smooth, TOLERANCE);
    }
    free(smooth);
    free(want);
    vxk_image_release(dst[0]);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(gradient_of_a_ramp_is_its_slope_on_a_sheared_grid)
{
    enum {
        NX = 35,
        NY = 6,
        NZ = 5
    };
    static const double slope[3] = {0.3, -0.2, 0.5};
    vxk_image_desc desc = {
        .type = VXK_F32, .size = {NX, NY, NZ}, .geometry = test_oblique_geometry()};
    desc.geometry.direction[0][1] += 0.3;
    const vxk_transform to_world = vxk_geometry_to_transform(&desc.geometry);
    double values[NX * NY * NZ];
    for (int v = 0; v < NX * NY * NZ; v++) {
        const int x = v % NX, y = v / NX % NY, z = v / NX / NY;
        double p[3] = {x, y, z};
        vxk_transform_point(&to_world, p, p);
        values[v] = slope[0] * p[0] + slope[1] * p[1] + slope[2] * p[2];
    }
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_image(ctx, desc, values), *dst[3];
    for (int c = 0; c < 3; c++)
        dst[c] = test_image(ctx, desc, NULL);
    assert_ok(vxk_gradient(ctx, dst, src, NULL));
    for (int c = 0; c < 3; c++) {
        for (int v = 0; v < NX * NY * NZ; v++)
            values[v] = slope[c];
        test_assert_close(dst[c], values, 2e-5); /* Pixels near 64 are rounded to 4e-6. */
        vxk_image_release(dst[c]);
    }
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 5, 4, 3, 1), *small = test_noise(ctx, 5, 4, 2, 1), *bytes;
    assert_ok(vxk_image_create_like(ctx, src, VXK_U8, &bytes));
    vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {1, -1, 1}};
    assert_fails(vxk_gaussian(ctx, src, src, &o), VXK_ERR_ARG, "sigma along y is -1");
    o.sigma[1] = NAN;
    assert_fails(vxk_gaussian(ctx, src, src, &o), VXK_ERR_ARG, "sigma along y");
    o.sigma[1] = 1e9;
    assert_fails(vxk_gaussian(ctx, src, src, &o), VXK_ERR_ARG, "at most 21845");
    o.sigma[1] = 1;
    assert_fails(vxk_gaussian(ctx, small, src, &o), VXK_ERR_ARG, "5 x 4 x 2");
    assert_fails(vxk_gaussian(ctx, bytes, src, &o), VXK_ERR_ARG, "must be f32");
    assert_fails(vxk_gaussian(NULL, src, src, &o), VXK_ERR_ARG, "ctx is NULL");
    assert_fails(vxk_gradient(ctx, (vxk_image *[]){src, src, NULL}, src, NULL), VXK_ERR_ARG,
                 "overlap");
    o.border = 9;
    assert_fails(vxk_gaussian(ctx, src, src, &o), VXK_ERR_ARG, "border is 9");
    o.struct_size = 0;
    assert_fails(vxk_gaussian(ctx, src, src, &o), VXK_ERR_ARG, "struct_size");
    vxk_image_release(src);
    vxk_image_release(small);
    vxk_image_release(bytes);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, every_border_matches_at_odd_and_tiny_sizes);
    test_on_backends(tc, wide_and_mixed_radii_match);
    test_on_backends(tc, flat_integer_image_in_world_units);
    test_on_backends(tc, in_place_and_overlapping_views_match);
    test_on_backends(tc, nan_spreads_by_the_radius_only);
    test_on_backends(tc, gradient_matches_on_an_oblique_anisotropic_grid);
    test_on_backends(tc, gradient_of_a_ramp_is_its_slope_on_a_sheared_grid);
    test_on_backends(tc, bad_arguments_are_named);
}
