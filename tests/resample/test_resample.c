/* Resampling in world space. */
#include "reference/resample.h"

/* Float rounding in sums of 64 coefficients, which reach 10 for samples in [0, 1). */
static const double TOLERANCE = 3e-6;
static const int32_t INTERPOLATIONS[] = {VXK_INTERPOLATE_NEAREST, VXK_INTERPOLATE_LINEAR,
                                         VXK_INTERPOLATE_CUBIC};

static vxk_image *oblique_noise(vxk_context *ctx, vxk_type type, int64_t nz, uint64_t seed)
{
    const vxk_image_desc desc = {
        .type = (int32_t)type, .size = {41, 34, nz}, .geometry = test_oblique_geometry()};
    return test_noise_as(ctx, desc, seed);
}

/* An upright grid that holds part of oblique_noise(), and some of the space around it. */
static vxk_image *upright(vxk_context *ctx, vxk_type type, int64_t nz)
{
    const vxk_image_desc desc = {
        .type = (int32_t)type,
        .size = {53, 37, nz},
        .geometry = {.origin = {-48.1, 14.3, nz > 1 ? 145.7 : 160.1}, .spacing = {0.9, 1.3, 1.7}}};
    return test_image(ctx, desc, NULL);
}

static vxk_transform small_turn(void)
{
    return vxk_transform_rigid((double[]){0.1, -0.2, 0.15}, (double[]){-25, 35, 160},
                               (double[]){1.5, -2.25, 0.7});
}

static void check_resample(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                           const vxk_image *const *field, int32_t interpolation, double tolerance)
{
    const vxk_transform turn = small_turn();
    const vxk_resample_opts o = {
        .struct_size = sizeof o, .interpolation = interpolation, .fill = 4000000001};
    double *want = ref_resample(dst, src, field, &turn, &o);
    size_t filled = 0;
    for (size_t i = 0; i < test_voxels(dst); i++) {
        filled += want[i] == o.fill;
        if (want[i] == o.fill && vxk_image_describe(dst).type == VXK_F32)
            want[i] = (float)o.fill;
    }
    ck_assert(filled > 0 && filled < test_voxels(dst) - 100);
    assert_ok(field ? vxk_resample_field(ctx, dst, src, field, &turn, &o)
                    : vxk_resample(ctx, dst, src, &turn, &o));
    test_assert_close(dst, want, tolerance);
    free(want);
}

START_TEST(oblique_volume_matches_on_a_volume_and_on_a_slice)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = oblique_noise(ctx, VXK_F32, 19, 1);
    for (int64_t nz = 1; nz <= 21; nz += 20) {
        vxk_image *dst = upright(ctx, VXK_F32, nz);
        for (int i = 1; i < 3; i++)
            check_resample(ctx, dst, src, NULL, INTERPOLATIONS[i], TOLERANCE);
        vxk_image_release(dst);
    }
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(labels_keep_all_their_bits)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = oblique_noise(ctx, VXK_U32, 19, 2), *dst = upright(ctx, VXK_U32, 21);
    check_resample(ctx, dst, src, NULL, VXK_INTERPOLATE_NEAREST, 0);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(field_on_any_grid_matches)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = oblique_noise(ctx, VXK_F32, 19, 3), *dst = upright(ctx, VXK_F32, 21);
    vxk_image_desc coarse = {
        .type = VXK_F32, .size = {9, 7, 5}, .geometry = test_oblique_geometry()};
    for (int a = 0; a < 3; a++)
        coarse.geometry.spacing[a] *= 3.5;
    const vxk_image_desc grids[] = {coarse, vxk_image_describe(dst)};
    for (int g = 0; g < 2; g++) {
        vxk_image *field[3] = {g ? NULL : test_noise_as(ctx, grids[g], 4),
                               test_noise_as(ctx, grids[g], 5), test_noise_as(ctx, grids[g], 6)};
        check_resample(ctx, dst, src, (const vxk_image *const *)field, VXK_INTERPOLATE_LINEAR,
                       TOLERANCE);
        for (int a = 0; a < 3; a++)
            vxk_image_release(field[a]);
    }
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(wild_displacements_give_the_fill_value)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {.type = VXK_F32, .size = {3, 1, 2}};
    vxk_image *src = test_image(ctx, desc, (double[]){1, 2, 3, 4, 5, 6});
    vxk_image *along_x =
        test_image(ctx, desc, (double[]){0.5, NAN, 1e30, -INFINITY, -4294967296, -2});
    const vxk_resample_opts o = {.struct_size = sizeof o, .fill = -1};
    assert_ok(vxk_resample_field(ctx, along_x, src, (const vxk_image *[3]){along_x}, NULL, &o));
    test_assert_close(along_x, ((double[]){1.5, -1, -1, -1, -1, 4}), 0);
    vxk_image_release(src);
    vxk_image_release(along_x);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(moving_the_header_equals_resampling)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = oblique_noise(ctx, VXK_F32, 19, 7), *dst = upright(ctx, VXK_F32, 21), *view;
    const vxk_transform turn = small_turn();
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_LINEAR};
    vxk_geometry geometry = test_oblique_geometry();
    assert_ok(vxk_geometry_move(&geometry, &turn, &geometry));
    assert_ok(vxk_image_view(src, &geometry, &view));
    assert_ok(vxk_resample(ctx, dst, view, NULL, NULL));
    double *want = ref_resample(dst, src, NULL, &turn, &o);
    test_assert_close(dst, want, TOLERANCE);
    free(want);
    vxk_image_release(view);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(its_own_grid_gives_an_exact_copy)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = oblique_noise(ctx, VXK_F32, 5, 8), *dst;
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_CUBIC};
    assert_ok(vxk_image_create_like(ctx, src, VXK_F32, &dst));
    assert_ok(vxk_resample(ctx, dst, src, NULL, &o));
    double *want = test_values(src);
    test_assert_close(dst, want, 0);
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = oblique_noise(ctx, VXK_F32, 2, 9), *dst = upright(ctx, VXK_F32, 2);
    vxk_transform t = vxk_transform_identity();
    t.m[1][1] = 0;
    assert_fails(vxk_resample(ctx, dst, src, &t, NULL), VXK_ERR_ARG, "singular");
    t.m[1][1] = NAN;
    assert_fails(vxk_resample(ctx, dst, src, &t, NULL), VXK_ERR_ARG, "not finite");
    t.m[1][1] = 1e9;
    assert_fails(vxk_resample(ctx, dst, src, &t, NULL), VXK_ERR_ARG, "the limit is 536870912");
    assert_fails(vxk_resample(ctx, NULL, src, NULL, NULL), VXK_ERR_ARG, "dst is NULL");
    assert_fails(vxk_resample_field(ctx, dst, src, (const vxk_image *[3]){NULL}, NULL, NULL),
                 VXK_ERR_ARG, "no component");
    assert_fails(vxk_resample_field(ctx, dst, src, (const vxk_image *[3]){src, dst}, NULL, NULL),
                 VXK_ERR_ARG, "field[1] is 53 x 37");
    vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = 2};
    assert_fails(vxk_resample(ctx, dst, src, NULL, &o), VXK_ERR_ARG, "interpolation is 2");
    o.interpolation = VXK_INTERPOLATE_LINEAR;
    o.prefiltered = VXK_SPLINE_MIRROR;
    assert_fails(vxk_resample(ctx, dst, src, NULL, &o), VXK_ERR_ARG, "must be cubic");
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, oblique_volume_matches_on_a_volume_and_on_a_slice);
    test_on_backends(tc, labels_keep_all_their_bits);
    test_on_backends(tc, field_on_any_grid_matches);
    test_on_backends(tc, wild_displacements_give_the_fill_value);
    test_on_backends(tc, moving_the_header_equals_resampling);
    test_on_backends(tc, its_own_grid_gives_an_exact_copy);
    test_on_backends(tc, bad_arguments_are_named);
}
