/* The pyramids' kernels, at sizes on both sides of each boundary of a tile or a vector. */
#include "filter/sweep.h"
#include "reference/filter.h"
#include "reference/pyramid.h"

/* A GPU's tiles are 64 or 256 by 16 or 32, and a CPU's 1024 by 128. The ranges go on past each
 * boundary by the filters' reach. */
static const size_range TILES[] = {
    {.from = {1, 5, 1}, .to = {20, 5, 1}},
    {.from = {62, 5, 1}, .to = {69, 5, 1}},
    {.from = {126, 5, 1}, .to = {133, 5, 1}},
    {.from = {254, 5, 1}, .to = {261, 5, 1}},
    {.from = {510, 5, 1}, .to = {517, 5, 1}},
    {.from = {1022, 5, 1}, .to = {1029, 5, 1}},
    {.from = {2046, 5, 1}, .to = {2053, 5, 1}},
    {.from = {11, 1, 2}, .to = {11, 37, 2}},
    {.from = {11, 62, 1}, .to = {11, 69, 1}},
    {.from = {11, 126, 1}, .to = {11, 133, 1}},
    {.from = {11, 254, 1}, .to = {11, 261, 1}},
    /* Tiles of lowpass9 that lie clear of the top and the bottom take a path of their own. */
    {.from = {63, 67, 1}, .to = {68, 68, 1}},
};

static void check_lowpass(vxk_context *ctx, const vxk_image *src, int kind, vxk_lowpass_axes axes)
{
    vxk_image_desc desc = vxk_image_describe(src);
    double *want = test_values(src);
    ref_lowpass(want, desc.size, kind, axes);
    const framed_image dst = framed_noise(ctx, VXK_I32, desc.size);
    assert_ok((kind == 5 ? vxk_lowpass5 : vxk_lowpass9)(ctx, dst.view, src, axes));
    assert_framed(dst, want, 0);
    free(want);
}

static void check_integer_filters(vxk_context *ctx, const int64_t size[3], const void *user)
{
    (void)user;
    const framed_image src = framed_noise(ctx, VXK_I32, size);
    for (int axes = VXK_LOWPASS_XY; axes <= VXK_LOWPASS_Y; axes++) {
        check_lowpass(ctx, src.view, 5, (vxk_lowpass_axes)axes);
        check_lowpass(ctx, src.view, 9, (vxk_lowpass_axes)axes);
    }
    framed_release(src);
}

START_TEST(integer_filters_match_at_every_size)
{
    vxk_context *ctx = test_open(_i);
    sweep(ctx, TILES, check_integer_filters, NULL);
    vxk_context_release(ctx);
}
END_TEST

static void check_integer_pyramid(vxk_context *ctx, const int64_t size[3], const void *user)
{
    const int32_t depth = *(const int32_t *)user;
    const vxk_image_desc desc = {.type = VXK_I32, .size = {size[0], size[1], size[2]}};
    vxk_image *src = test_noise_as(ctx, desc, 1), *levels[VXK_MAX_DEPTH];
    int64_t level_size[3] = {size[0], size[1], size[2]};
    double *want = test_values(src);
    assert_ok(vxk_pyramid(ctx, src, depth, NULL, levels));
    for (int32_t level = 0; level < depth; level++) {
        test_assert_close(levels[level], want, 0);
        ref_lowpass(want, level_size, 5, VXK_LOWPASS_XY);
        vxk_image_release(levels[level]);
    }
    vxk_image_release(src);
    free(want);
}

/* On a GPU, one kernel makes two levels and another three. */
START_TEST(integer_pyramids_match_at_every_size)
{
    vxk_context *ctx = test_open(_i);
    for (int32_t depth = 2; depth <= 3; depth++)
        sweep(ctx, TILES, check_integer_pyramid, &depth);
    vxk_context_release(ctx);
}
END_TEST

static void check_gaussian_level(vxk_context *ctx, const int64_t size[3], const void *user)
{
    (void)user;
    const vxk_pyramid_opts opts = {
        .struct_size = sizeof opts, .kind = VXK_PYRAMID_GAUSSIAN, .first_level = 1};
    vxk_image *src = test_noise(ctx, size[0], size[1], size[2], 1), *levels[2];
    double *want = test_values(src);
    ref_blur(want, size, (double[]){1, 1, 1}, VXK_BORDER_MIRROR, 0);
    ref_decimate(want, (int64_t[]){size[0], size[1], size[2]}, (int[]){2, 2, 2});
    assert_ok(vxk_pyramid(ctx, src, 2, &opts, levels));
    test_assert_close(levels[1], want, 1e-6); /* Float rounding over three short passes. */
    vxk_image_release(levels[1]);
    vxk_image_release(src);
    free(want);
}

START_TEST(gaussian_levels_match_at_every_size)
{
    /* A group writes 256 by 4 voxels of the level, in steps of 64; a CPU's item 16 rows. */
    static const size_range sizes[] = {
        {.from = {126, 4, 4}, .to = {131, 4, 4}},
        {.from = {510, 4, 4}, .to = {515, 4, 4}},
        {.from = {5, 2, 4}, .to = {5, 67, 5}},
    };
    vxk_context *ctx = test_open(_i);
    sweep(ctx, sizes, check_gaussian_level, NULL);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, integer_filters_match_at_every_size);
    test_on_backends(tc, integer_pyramids_match_at_every_size);
    test_on_backends(tc, gaussian_levels_match_at_every_size);
}
