/* The linear filters' kernels, at sizes on both sides of each boundary of a tile or a vector. */
#include "filter/sweep.h"
#include "reference/detect.h"

enum {
    MOST_TAPS = 193
};

typedef struct convolution {
    int radius[3];
    vxk_border border;
} convolution;

/* The taps are lopsided, so that a mirrored or shifted window shows, and sum to 1. */
static void check_convolution(vxk_context *ctx, const int64_t size[3], const void *user)
{
    const convolution *filter = user;
    const framed_image src = framed_noise(ctx, VXK_F32, size),
                       dst = framed_noise(ctx, VXK_F32, size);
    vxk_convolve_opts opts = {
        .struct_size = sizeof opts, .border = (int32_t)filter->border, .border_value = 0.75};
    double taps[3][MOST_TAPS], reversed[MOST_TAPS], *want = test_values(src.view);
    for (int axis = 0; axis < 3; axis++) {
        const int count = 2 * filter->radius[axis] + 1;
        if (count == 1)
            continue;
        for (int k = 0; k < count; k++)
            taps[axis][k] = reversed[count - 1 - k] = (count + k) / (count * (1.5 * count - 0.5));
        opts.taps[axis] = taps[axis];
        opts.tap_count[axis] = (size_t)count;
        ref_correlate(want, size, axis, reversed, filter->radius[axis], filter->border,
                      opts.border_value);
    }
    assert_ok(vxk_convolve(ctx, dst.view, src.view, &opts));
    assert_framed(dst, want, 2e-6); /* Float rounding, over up to 193 taps. */
    framed_release(src);
    free(want);
}

/* A GPU's tile is 32 by up to 64. One that lies a radius inside every edge skips a constant
 * border's padding, which takes two tiles and a radius along both axes. */
static const size_range INNER_TILES[] = {
    {.from = {62, 136, 1}, .to = {72, 136, 1}},
    {.from = {72, 62, 1}, .to = {72, 72, 1}},
    {.from = {72, 94, 1}, .to = {72, 104, 1}},
    {.from = {72, 126, 1}, .to = {72, 136, 1}},
};

START_TEST(short_taps_match_at_every_size)
{
    static const size_range sizes[] = {
        {.from = {1, 3, 2}, .to = {130, 3, 2}},
        {.from = {3, 1, 2}, .to = {3, 66, 2}},
        {.from = {5, 4, 1}, .to = {5, 4, 50}},
        /* A CPU's tile is 256 by 76 at these radii. */
        {.from = {255, 2, 2}, .to = {257, 2, 2}},
        {.from = {511, 2, 2}, .to = {513, 2, 2}},
        {.from = {256, 75, 2}, .to = {256, 77, 2}},
    };
    vxk_context *ctx = test_open(_i);
    convolution filter = {.radius = {5, 3, 2}, .border = VXK_BORDER_MIRROR};
    sweep(ctx, sizes, check_convolution, &filter);
    sweep(ctx, INNER_TILES, check_convolution, &filter);
    filter.border = VXK_BORDER_CONSTANT;
    sweep(ctx, sizes, check_convolution, &filter);
    sweep(ctx, INNER_TILES, check_convolution, &filter);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(long_taps_match_at_every_size_along_each_axis)
{
    /* A GPU's item makes 16 outputs, and its group 128 of 32 lines. A CPU's tile is 4096 by 256. */
    static const int64_t lengths[] = {16, 128, 256}, line_counts[] = {32, 64};
    static const size_range cpu_tiles[] = {{.from = {4095, 2, 1}, .to = {4097, 2, 1}}};
    /* The least that is not fused, and on both sides of one and two rounds of 96 taps. */
    static const int radii[] = {13, 47, 48, 95, 96};
    vxk_context *ctx = test_open(_i);
    for (int axis = 0; axis < 3; axis++) {
        const int across = axis == 0 ? 1 : 0;
        convolution filter = {.border = VXK_BORDER_WRAP};
        size_range sizes = {.from = {2, 2, 2}, .to = {2, 2, 2}};
        for (size_t r = 0; r < sizeof radii / sizeof *radii; r++)
            for (size_t n = 0; n < sizeof lengths / sizeof *lengths; n++) {
                filter.radius[axis] = radii[r];
                sizes.from[axis] = lengths[n] - 1;
                sizes.to[axis] = lengths[n] + 1;
                sweep_range(ctx, sizes, check_convolution, &filter);
            }
        filter.radius[axis] = radii[0];
        sizes.from[axis] = sizes.to[axis] = 17;
        for (size_t n = 0; n < sizeof line_counts / sizeof *line_counts; n++) {
            sizes.from[across] = line_counts[n] - 1;
            sizes.to[across] = line_counts[n] + 1;
            sweep_range(ctx, sizes, check_convolution, &filter);
        }
        if (axis == 0)
            sweep(ctx, cpu_tiles, check_convolution, &filter);
    }
    vxk_context_release(ctx);
}
END_TEST

static void check_dog(vxk_context *ctx, const int64_t size[3], const void *opts)
{
    const framed_image src = framed_noise(ctx, VXK_F32, size),
                       dst = framed_noise(ctx, VXK_F32, size);
    double *want = ref_dog(src.view, opts);
    assert_ok(vxk_dog(ctx, dst.view, src.view, opts));
    assert_framed(dst, want, 4e-6); /* The rounding of two blurs, times a gain of 5. */
    framed_release(src);
    free(want);
}

/* For the kernels that loop with VXK_FOR_ROWS and VXK_FOR_X, and for vectors of 16. */
static const size_range ROW_LOOPS[] = {
    {.from = {1, 3, 3}, .to = {66, 3, 3}},
    {.from = {255, 2, 2}, .to = {257, 2, 2}},
    {.from = {511, 2, 2}, .to = {513, 2, 2}},
    {.from = {19, 1, 1}, .to = {19, 33, 2}},
};

START_TEST(differences_of_gaussians_match_at_every_size)
{
    vxk_context *ctx = test_open(_i);
    /* At these radii, local memory limits the tile. */
    vxk_dog_opts opts = {.struct_size = sizeof opts,
                         .sigma = {1, 1, 0},
                         .image_sigma = {0.5, 0.5},
                         .ratio = exp2(0.25)};
    sweep(ctx, ROW_LOOPS, check_dog, &opts);
    sweep(ctx, INNER_TILES, check_dog, &opts);
    opts.sigma[0] = opts.sigma[1] = 4.5; /* Too wide to fuse. */
    sweep(ctx, ROW_LOOPS, check_dog, &opts);
    vxk_context_release(ctx);
}
END_TEST

static void check_gradient(vxk_context *ctx, const int64_t size[3], const void *user)
{
    (void)user;
    const framed_image src = framed_noise(ctx, VXK_F32, size);
    const vxk_image_desc desc = vxk_image_describe(src.view);
    framed_image dst[3];
    for (int component = 0; component < 3; component++)
        dst[component] = framed_noise(ctx, VXK_F32, size);
    assert_ok(
        vxk_gradient(ctx, (vxk_image *[]){dst[0].view, dst[1].view, dst[2].view}, src.view, NULL));

    double *values = test_values(src.view), *vectors = ref_differentiate(values, &desc);
    for (size_t component = 0; component < 3; component++) {
        for (size_t i = 0, count = test_voxels(src.view); i < count; i++)
            values[i] = vectors[3 * i + component];
        assert_framed(dst[component], values, 1e-6); /* Float rounding of three products. */
    }
    framed_release(src);
    free(values);
    free(vectors);
}

START_TEST(gradients_match_at_every_size)
{
    vxk_context *ctx = test_open(_i);
    sweep(ctx, ROW_LOOPS, check_gradient, NULL);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, short_taps_match_at_every_size);
    test_on_backends(tc, long_taps_match_at_every_size_along_each_axis);
    test_on_backends(tc, differences_of_gaussians_match_at_every_size);
    test_on_backends(tc, gradients_match_at_every_size);
}
