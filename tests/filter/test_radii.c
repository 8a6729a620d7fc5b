/* The GPU's filters take their radii at run time: few programs serve all, and a voxel that is not
 * finite still reaches exactly as far as the true radius. */
#include "reference/detect.h"

enum {
    FUSED_RADIUS = 12,
    MOST_PROGRAMS = 4
};

/* Noise with a NaN in one corner and an infinity in the other, whose reaches do not meet. */
static vxk_image *flawed_noise(vxk_context *ctx, int64_t nz)
{
    const vxk_image_desc desc = {.type = VXK_F32, .size = {35, 15, nz}};
    vxk_image *noise = test_noise_as(ctx, desc, 1);
    double *values = test_values(noise);
    values[0] = NAN;
    values[test_voxels(noise) - 1] = INFINITY;
    vxk_image *flawed = test_image(ctx, desc, values);
    vxk_image_release(noise);
    free(values);
    return flawed;
}

static uint64_t programs_of(vxk_context *ctx)
{
    const vxk_counters counters = test_counters(ctx);
    return counters.programs_built + counters.programs_loaded;
}

/* Each axis meets every radius beside each greatest one. */
static void radii_for(int longest, int other, int axis, double radius[3])
{
    radius[axis] = longest;
    radius[(axis + 1) % 3] = other;
    radius[(axis + 2) % 3] = longest - other;
}

START_TEST(four_programs_blur_with_every_sigma_up_to_four)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = flawed_noise(ctx, 15), *dst = flawed_noise(ctx, 15);
    for (int longest = 1; longest <= FUSED_RADIUS; longest++)
        for (int other = 0; other <= longest; other++)
            for (int axis = 0; axis < 3; axis++) {
                vxk_gaussian_opts opts = {.struct_size = sizeof opts,
                                          .border = (other + axis) % (VXK_BORDER_CONSTANT + 1),
                                          .border_value = 0.75};
                radii_for(longest, other, axis, opts.sigma);
                for (int a = 0; a < 3; a++)
                    opts.sigma[a] /= 3;
                double *want = ref_gaussian(src, &opts);
                assert_ok(vxk_gaussian(ctx, dst, src, &opts));
                test_assert_close(dst, want, 1e-6); /* Float rounding, over three axes. */
                free(want);
            }
    ck_assert_uint_le(programs_of(ctx), MOST_PROGRAMS);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

/* A large ratio takes the narrow radius far below the wide one. Between the two, an infinity stays
 * one; a tap of 0 would make it NaN. */
START_TEST(one_program_serves_a_group_of_differences_of_gaussians)
{
    static const double ratios[] = {1.01, 1.19, 1.5, 2, 5};
    vxk_context *ctx = test_open(_i);
    vxk_image *src = flawed_noise(ctx, 15), *dst = flawed_noise(ctx, 15);
    for (size_t r = 0; r < sizeof ratios / sizeof *ratios; r++)
        for (int longest = 1; longest <= 6; longest++)
            for (int other = 0; other <= longest; other++) {
                vxk_dog_opts opts = {.struct_size = sizeof opts, .ratio = ratios[r]};
                radii_for(longest, other, (other + (int)r) % 3, opts.sigma);
                for (int a = 0; a < 3; a++)
                    opts.sigma[a] /= 3 * ratios[r];
                double *want = ref_dog(src, &opts);
                assert_ok(vxk_dog(ctx, dst, src, &opts));
                /* The rounding of two blurs, times the gain. */
                test_assert_close(dst, want, 1e-6 / (ratios[r] - 1));
                free(want);
            }
    ck_assert_uint_eq(programs_of(ctx), 1);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

/* Some radii have code of their own if they are the same along all axes. The sigmas step finely
 * enough to meet every pair of radii that the default ratio gives. */
START_TEST(isotropic_filters_match_at_every_radius)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = flawed_noise(ctx, 15), *dst = flawed_noise(ctx, 15);
    for (int step = 8; step <= 8 * FUSED_RADIUS; step++) {
        const double sigma = step / 24., narrow = sigma / exp2(0.25);
        const vxk_border border = (vxk_border)(step % (VXK_BORDER_CONSTANT + 1));
        const vxk_gaussian_opts blur = {
            .struct_size = sizeof blur, .sigma = {sigma, sigma, sigma}, .border = (int32_t)border};
        const vxk_dog_opts dog = {.struct_size = sizeof dog,
                                  .sigma = {narrow, narrow, narrow},
                                  .ratio = exp2(0.25),
                                  .border = (int32_t)border};
        double *blurred = ref_gaussian(src, &blur), *difference = ref_dog(src, &dog);
        assert_ok(vxk_gaussian(ctx, dst, src, &blur));
        test_assert_close(dst, blurred, 1e-6);
        assert_ok(vxk_dog(ctx, dst, src, &dog));
        test_assert_close(dst, difference, 1e-6 / (dog.ratio - 1));
        free(blurred);
        free(difference);
    }
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, isotropic_filters_match_at_every_radius);
    test_on_backends(tc, four_programs_blur_with_every_sigma_up_to_four);
    test_on_backends(tc, one_program_serves_a_group_of_differences_of_gaussians);
}
