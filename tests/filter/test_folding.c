/* Filters that are longer than the image: the same result as the full taps, for less work. */
#include "reference/filter.h"

/* Float rounding over sums of up to 63 folded terms, of values in [0, 1). */
static const double TOLERANCE = 2e-6;

static const int64_t SIZES[][3] = {{31, 18, 3}, {1, 2, 15}};

START_TEST(a_gaussian_wider_than_the_image_matches_at_every_border)
{
    vxk_context *ctx = test_open(_i);
    for (size_t s = 0; s < sizeof SIZES / sizeof *SIZES; s++)
        for (int32_t border = 0; border <= VXK_BORDER_CONSTANT; border++) {
            vxk_image *image = test_noise(ctx, SIZES[s][0], SIZES[s][1], SIZES[s][2], s);
            const vxk_gaussian_opts o = {
                .struct_size = sizeof o, .border = border, .sigma = {14, 9, 30}, .border_value = 1};
            double *want = ref_gaussian(image, &o);
            assert_ok(vxk_gaussian(ctx, image, image, &o));
            test_assert_close(image, want, TOLERANCE);
            free(want);
            vxk_image_release(image);
        }
    vxk_context_release(ctx);
}
END_TEST

/* A wide Gaussian flattens the image, and hides a tap that is folded to the wrong place. These
 * taps are lopsided, and leave the image rough. */
START_TEST(lopsided_taps_longer_than_the_image_match_at_every_border)
{
    enum {
        RADIUS = 100,
        COUNT = 2 * RADIUS + 1
    };
    double taps[COUNT], reversed[COUNT];
    uint64_t seed = 1;
    for (int k = 0; k < COUNT; k++)
        taps[k] = reversed[COUNT - 1 - k] = (test_uniform(&seed) - 0.5) / 10;

    vxk_context *ctx = test_open(_i);
    for (size_t s = 0; s < sizeof SIZES / sizeof *SIZES; s++)
        for (int32_t border = 0; border <= VXK_BORDER_CONSTANT; border++)
            for (int axis = 0; axis < 3; axis++) {
                vxk_image *image = test_noise(ctx, SIZES[s][0], SIZES[s][1], SIZES[s][2], s);
                vxk_convolve_opts o = {
                    .struct_size = sizeof o, .border = border, .border_value = 0.75};
                o.taps[axis] = taps;
                o.tap_count[axis] = COUNT;
                double *want = test_values(image);
                ref_correlate(want, SIZES[s], axis, reversed, RADIUS, (vxk_border)border, 0.75);
                assert_ok(vxk_convolve(ctx, image, image, &o));
                test_assert_close(image, want, TOLERANCE);
                free(want);
                vxk_image_release(image);
            }
    vxk_context_release(ctx);
}
END_TEST

/* A plan's halo is the filter's radius, to which the work for each voxel is in proportion. */
START_TEST(the_radius_stops_growing_at_the_length_of_the_axis)
{
    static const double taps[2 * VXK_MAX_RADIUS + 1];
    const size_t count = sizeof taps / sizeof *taps;
    vxk_context *ctx = test_open(_i);
    vxk_image *image = test_noise(ctx, 60, 40, 30, 1);
    const vxk_source source = {.struct_size = sizeof source, .image = image};
    const vxk_sink sink = {.struct_size = sizeof sink, .image = image};
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .plan_only = 1};
    for (int32_t border = 0; border <= VXK_BORDER_CONSTANT; border++) {
        const vxk_gaussian_opts blur = {
            .struct_size = sizeof blur, .border = border, .sigma = {2e4, 2e4, 2e4}};
        const vxk_dog_opts dog = {
            .struct_size = sizeof dog, .border = border, .sigma = {1e4, 1e4, 1e4}};
        const vxk_convolve_opts own = {.struct_size = sizeof own,
                                       .border = border,
                                       .taps = {taps, taps, taps},
                                       .tap_count = {count, count, count}};
        vxk_block_plan plans[3];
        for (int p = 0; p < 3; p++)
            plans[p].struct_size = sizeof *plans;
        assert_ok(vxk_gaussian_blocks(ctx, &sink, &source, &blur, &blocks, &plans[0]));
        assert_ok(vxk_dog_blocks(ctx, &sink, &source, &dog, &blocks, &plans[1]));
        assert_ok(vxk_convolve_blocks(ctx, &sink, &source, &own, &blocks, &plans[2]));
        for (int p = 0; p < 3; p++)
            ck_assert(plans[p].halo[0] <= 60 && plans[p].halo[1] <= 40 && plans[p].halo[2] <= 30);
    }
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(folded_filters_give_the_same_bits_in_blocks)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 31, 18, 15, 1), *dst = test_noise(ctx, 31, 18, 15, 2);
    const vxk_source source = {.struct_size = sizeof source, .image = src};
    const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .core_size = {16, 9, 8}};
    for (int32_t border = 0; border <= VXK_BORDER_CONSTANT; border++) {
        const vxk_gaussian_opts o = {
            .struct_size = sizeof o, .border = border, .sigma = {12, 8, 6}};
        assert_ok(vxk_gaussian(ctx, dst, src, &o));
        double *whole = test_values(dst);
        assert_ok(vxk_gaussian_blocks(ctx, &sink, &source, &o, &blocks, NULL));
        test_assert_close(dst, whole, 0);
        free(whole);
    }
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, a_gaussian_wider_than_the_image_matches_at_every_border);
    test_on_backends(tc, lopsided_taps_longer_than_the_image_match_at_every_border);
    test_on_devices(tc, the_radius_stops_growing_at_the_length_of_the_axis);
    test_on_backends(tc, folded_filters_give_the_same_bits_in_blocks);
}
