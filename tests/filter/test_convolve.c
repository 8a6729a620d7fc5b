/* Convolution with the caller's taps, and the difference of Gaussians. */
#include "reference/detect.h"

START_TEST(uneven_taps_match_at_every_border)
{
    /* No axis sums to 1, so padding once differs from padding for each axis. */
    static const double x[11] = {0.3, -0.2, 0.1, 0.5, 0, 0.2, -0.1, 0.05, 0.1, -0.3, 0.2};
    static const double y[7] = {-0.5, 0.25, 0, 0.1, 0.3, -0.2, 0.6},
                        z[5] = {0.1, 0.9, 0.2, -0.4, 0.5};
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 53, 37, 6, 1), *dst = test_noise(ctx, 53, 37, 6, 2);
    for (int32_t border = 0; border <= VXK_BORDER_CONSTANT; border++) {
        const vxk_convolve_opts o = {.struct_size = sizeof o,
                                     .border = border,
                                     .taps = {x, y, z},
                                     .tap_count = {11, 7, 5},
                                     .border_value = 0.75};
        double *want = test_values(src), padding = o.border_value;
        for (int a = 0; a < 3; a++) {
            double reversed[11], sum = 0;
            for (size_t k = 0; k < o.tap_count[a]; k++)
                sum += reversed[k] = o.taps[a][o.tap_count[a] - 1 - k];
            ref_correlate(want, (int64_t[]){53, 37, 6}, a, reversed, (int)o.tap_count[a] / 2,
                          (vxk_border)border, padding);
            padding *= sum;
        }
        assert_ok(vxk_convolve(ctx, dst, src, &o));
        test_assert_close(dst, want, 2e-6); /* Float rounding, where the taps gain up to 8. */
        free(want);
    }
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

/* A long axis takes a pass of its own, whose padding must have been through the passes before. */
START_TEST(a_constant_border_pads_once_however_the_passes_divide)
{
    static const int radii[][3] = {{13, 13, 13}, {5, 3, 13}, {13, 3, 2}};
    static const int64_t size[3] = {17, 16, 15};
    vxk_context *ctx = test_open(_i);
    for (size_t c = 0; c < sizeof radii / sizeof *radii; c++) {
        vxk_image *image = test_noise(ctx, size[0], size[1], size[2], c);
        vxk_convolve_opts o = {
            .struct_size = sizeof o, .border = VXK_BORDER_CONSTANT, .border_value = 0.75};
        double taps[3][2 * 13 + 1], *want = test_values(image), padding = o.border_value;
        for (int axis = 0; axis < 3; axis++) {
            const int count = 2 * radii[c][axis] + 1;
            const double sum = 0.5 + 0.75 * axis;
            for (int k = 0; k < count; k++)
                taps[axis][k] = sum / count;
            o.taps[axis] = taps[axis];
            o.tap_count[axis] = (size_t)count;
            ref_correlate(want, size, axis, taps[axis], radii[c][axis], VXK_BORDER_CONSTANT,
                          padding);
            padding *= sum;
        }
        assert_ok(vxk_convolve(ctx, image, image, &o));
        test_assert_close(image, want, 2e-6); /* Float rounding over three passes of 27 taps. */
        free(want);
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(an_impulse_gives_back_long_taps_in_order)
{
    enum {
        TAPS = 41,
        LENGTH = 61
    };
    double taps[TAPS], impulse[LENGTH] = {[LENGTH / 2] = 1}, want[LENGTH] = {0};
    for (int k = 0; k < TAPS; k++)
        want[k + (LENGTH - TAPS) / 2] = taps[k] = k + 1;
    vxk_context *ctx = test_open(_i);
    vxk_image *line =
        test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {1, LENGTH}}, impulse);
    const vxk_convolve_opts o = {.struct_size = sizeof o, .taps[1] = taps, .tap_count[1] = TAPS};
    assert_ok(vxk_convolve(ctx, line, line, &o));
    test_assert_close(line, want, 0);
    vxk_image_release(line);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(long_taps_match_across_tiles_along_each_axis)
{
    enum {
        TAPS = 101
    };
    double taps[TAPS], reversed[TAPS];
    for (int k = 0; k < TAPS; k++)
        reversed[TAPS - 1 - k] = taps[k] = sin(k) / TAPS;
    vxk_context *ctx = test_open(_i);
    for (int a = 0; a < 3; a++) {
        int64_t size[3] = {2, 2, 2};
        size[a] = 331;
        size[a == 0 ? 1 : 0] = 35; /* The axis along which a tile's lines lie. */
        vxk_image *image = test_noise(ctx, size[0], size[1], size[2], 1);
        vxk_convolve_opts o = {.struct_size = sizeof o, .border = 2 * a, .border_value = 0.75};
        o.taps[a] = taps;
        o.tap_count[a] = TAPS;
        double *want = test_values(image);
        ref_correlate(want, size, a, reversed, TAPS / 2, (vxk_border)o.border, o.border_value);
        assert_ok(vxk_convolve(ctx, image, image, &o));
        test_assert_close(image, want, 1e-6);
        free(want);
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(dog_matches_in_place_for_short_and_long_radii)
{
    static const vxk_dog_opts cases[] = {
        {.sigma = {1.8, 1.8, 1.8}, .image_sigma = {0.5, 0.5, 0.5}, .border = VXK_BORDER_REFLECT},
        /* Along y the narrow blur vanishes, and along z both do. */
        {.sigma = {1, 0.4, 0},
         .image_sigma = {0, 0.5},
         .ratio = 1.6,
         .border = VXK_BORDER_CONSTANT},
        {.sigma = {4.5, 5, 6}, .ratio = 1.2, .border = VXK_BORDER_CONSTANT, .border_value = 0.3}};
    vxk_context *ctx = test_open(_i);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        vxk_image *image = test_noise(ctx, 71, 53, 9, c);
        vxk_dog_opts o = cases[c];
        o.ratio = o.ratio == 0 ? exp2(0.25) : o.ratio;
        double *want = ref_dog(image, &o);
        o = cases[c];
        o.struct_size = sizeof o;
        assert_ok(vxk_dog(ctx, image, image, &o));
        test_assert_close(image, want, 4e-6); /* The rounding of two blurs, times a gain of 5. */
        free(want);
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    static const double taps[] = {1, 2, NAN};
    vxk_context *ctx = test_open(_i);
    vxk_image *image = test_noise(ctx, 5, 4, 3, 1);
    vxk_convolve_opts o = {.struct_size = sizeof o, .taps[2] = taps, .tap_count[2] = 2};
    assert_fails(vxk_convolve(ctx, image, image, &o), VXK_ERR_ARG, "along z is 2; use an odd");
    o.tap_count[2] = 3;
    assert_fails(vxk_convolve(ctx, image, image, &o), VXK_ERR_ARG, "tap 2 along z is nan");
    o.tap_count[0] = 1;
    assert_fails(vxk_convolve(ctx, image, image, &o), VXK_ERR_ARG, "taps are NULL");
    assert_fails(vxk_dog(ctx, image, image, NULL), VXK_ERR_ARG, "sigma is 0");
    vxk_dog_opts dog = {.struct_size = sizeof dog, .sigma = {1, -2, 1}};
    assert_fails(vxk_dog(ctx, image, image, &dog), VXK_ERR_ARG, "sigma along y is -2");
    dog.ratio = 1;
    assert_fails(vxk_dog(ctx, image, image, &dog), VXK_ERR_ARG, "above 1");
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, uneven_taps_match_at_every_border);
    test_on_backends(tc, a_constant_border_pads_once_however_the_passes_divide);
    test_on_backends(tc, an_impulse_gives_back_long_taps_in_order);
    test_on_backends(tc, long_taps_match_across_tiles_along_each_axis);
    test_on_backends(tc, dog_matches_in_place_for_short_and_long_radii);
    test_on_backends(tc, bad_arguments_are_named);
}
