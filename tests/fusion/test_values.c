/* What a fusion gives, against the reference. */
#include "reference/fusion.h"
#include "scene.h"

/* Of values up to 1: the fitted sine is good to a millionth, and a dozen float steps follow. */
static const double TOLERANCE = 1e-5;
/* Narrow enough that tiles lie within the ramps, across them and beyond. */
static const double BLEND_WIDTH = 5;

static void check_scene(vxk_context *ctx, const scene *s, vxk_fusion_opts opts, double tolerance)
{
    vxk_image *fused = fuse_scene(ctx, s, opts);
    const vxk_image_desc grid = vxk_image_describe(fused);
    double *want = ref_fuse(s->views, s->count, &grid, opts.blend_width, opts.fill);
    test_assert_close(fused, want, tolerance);
    free(want);
    vxk_image_release(fused);
}

static void set_voxels(vxk_image *image, int64_t first, int64_t step, float value)
{
    vxk_mapping map;
    assert_ok(vxk_image_map(image, VXK_READ_WRITE, &map));
    for (int64_t i = first; i < (int64_t)test_voxels(image) / 2; i += step)
        ((float *)map.pixels)[i] = value;
    vxk_image_unmap(&map);
}

START_TEST(turned_views_match_the_reference)
{
    vxk_context *ctx = test_open(_i);
    scene s = {0};
    add_turned_views(&s, VXK_F32, 4);
    s.views[1].gain = 0.5;
    s.views[2].offset = -0.25;
    check_scene(ctx, &s, (vxk_fusion_opts){.blend_width = BLEND_WIDTH, .fill = NAN}, TOLERANCE);
    check_scene(ctx, &s, (vxk_fusion_opts){.blend_width = -1, .fill = 7}, TOLERANCE);

    /* Gaps lie in half of each view, so that some tiles are staged and others are not. */
    set_voxels(s.images[0], 3, 7, NAN);
    set_voxels(s.images[1], 5, 1, NAN);
    set_voxels(s.images[2], 0, 11, -INFINITY);
    check_scene(ctx, &s, (vxk_fusion_opts){.blend_width = BLEND_WIDTH, .fill = NAN}, TOLERANCE);
    release_scene(&s);

    /* More than the kernel has buffers for, one a crop and one mirrored. */
    add_turned_views(&s, VXK_F32, 9);
    vxk_image *crop;
    assert_ok(vxk_image_crop(s.images[0], (int64_t[]){3, 5, 2}, (int64_t[]){31, 1, 17}, &crop));
    add_view(&s, crop, (vxk_transform){{{-1, 0, 0, 20.1}, {0, 1, 0, 0.1}, {0, 0, 1, 0.2}}});
    const vxk_image_desc grid = {
        .size = {41, 19, 35}, .geometry = {.origin = {1.1, 0.2, 3.3}, .spacing = {0.5, 0.4, 0.5}}};
    check_scene(ctx, &s, (vxk_fusion_opts){.grid = &grid, .blend_width = BLEND_WIDTH}, TOLERANCE);
    release_scene(&s);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(integers_round_and_constants_stay)
{
    vxk_context *ctx = test_open(_i);
    scene s = {0};
    add_turned_views(&s, VXK_U16, 3);
    const vxk_fusion_opts opts = {.blend_width = BLEND_WIDTH, .fill = 54321};
    check_scene(ctx, &s, opts, 0.5 + 65535 * TOLERANCE);

    vxk_fusion *fusion = create_fusion(&s, opts);
    for (size_t v = 0; v < s.count; v++) {
        vxk_mapping map;
        assert_ok(vxk_image_map(s.images[v], VXK_WRITE, &map));
        for (size_t i = 0; i < test_voxels(s.images[v]); i++)
            ((uint16_t *)map.pixels)[i] = 54321;
        vxk_image_unmap(&map);
    }
    watch_warnings();
    vxk_image *fused = fuse_to_image(ctx, fusion, NULL);
    ck_assert_int_eq(vxk_image_describe(fused).type, VXK_U16);
    double *values = test_values(fused);
    size_t wrong = 0;
    for (size_t i = 0; i < test_voxels(fused); i++)
        wrong += values[i] != 54321;
    ck_assert_uint_eq(wrong, 0);
    ck_assert_str_eq(warnings, "");
    free(values);
    vxk_image_release(fused);

    s.views[1].gain = 2;
    fused = fuse_scene(ctx, &s, (vxk_fusion_opts){.type = VXK_U16});
    ck_assert_ptr_nonnull(strstr(warnings, "clamped to fit u16"));
    vxk_image_release(fused);
    vxk_fusion_release(fusion);
    release_scene(&s);
    vxk_context_release(ctx);
}
END_TEST

/* In 2-D, with tiles of two types, one of them turned and weighted. */
START_TEST(flat_tiles_with_weights_match_the_reference)
{
    vxk_context *ctx = test_open(_i);
    scene s = {0};
    vxk_image_desc desc = {.type = VXK_F32, .size = {71, 53}, .geometry.spacing = {3e-4, 3e-4}};
    add_view(&s, test_noise_as(NULL, desc, 1), vxk_transform_identity());
    desc.type = VXK_U8;
    const vxk_transform turned =
        vxk_transform_rigid((double[]){0, 0, 0.6}, (double[3]){0}, (double[]){-4e-3, -0.011, 0});
    vxk_fusion_view *second = add_view(&s, test_noise_as(NULL, desc, 2), turned);
    const double ramp[] = {0, 0, 1, 3, 0, 0, 2, 9, 0, 0, 1, 5};
    vxk_image *weights = test_image(
        NULL, (vxk_image_desc){.type = VXK_F32, .size = {4, 3}, .geometry.spacing = {6e-3, 7e-3}},
        ramp);
    second->weights = weights;
    second->gain = 1 / 255.0;

    vxk_fusion *fusion = create_fusion(&s, (vxk_fusion_opts){0});
    const vxk_image_desc grid = vxk_fusion_describe(fusion);
    ck_assert(grid.type == VXK_F32 && grid.size[2] == 1 && grid.geometry.spacing[0] == 3e-4);
    check_scene(ctx, &s, (vxk_fusion_opts){.blend_width = 40, .fill = NAN}, TOLERANCE);
    vxk_fusion_release(fusion);
    vxk_image_release(weights);
    release_scene(&s);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_coarser_grid_gets_the_means_of_bins)
{
    vxk_context *ctx = test_open(_i);
    scene s = {0};
    const int64_t size[3] = {48, 36, 20}, bin[3] = {4, 3, 1};
    add_view(&s, test_noise(NULL, size[0], size[1], size[2], 1), placed_at(5, 6, 7));
    set_voxels(s.images[0], 0, 3, NAN);
    set_voxels(s.images[0], 15000, 1, NAN);
    double *values = test_values(s.images[0]), *want = ref_bin(values, size, bin);
    vxk_image *fused = fuse_scene(ctx, &s, (vxk_fusion_opts){.spacing = {4, 3}, .fill = NAN});
    ck_assert_double_eq(vxk_image_describe(fused).geometry.origin[0], 6.5);
    test_assert_close(fused, want, TOLERANCE);
    free(values);
    free(want);
    vxk_image_release(fused);
    release_scene(&s);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, turned_views_match_the_reference);
    test_on_backends(tc, integers_round_and_constants_stay);
    test_on_backends(tc, flat_tiles_with_weights_match_the_reference);
    test_on_backends(tc, a_coarser_grid_gets_the_means_of_bins);
}
