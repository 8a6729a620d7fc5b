/* Detection honours the border rule on every path that the pixels can take to the filter. */
#include "reference/detect.h"
#include "support/files.h"

enum {
    NX = 44,
    NY = 40
};

/* Each peak has the value of the reference's filter at its voxel. The image is so small that most
 * lie within the filter's radius of an edge. */
static void check_values(vxk_context *ctx, vxk_type type, double level, double sigma,
                         vxk_border border)
{
    const double span = 1000, border_value = level + span / 4;
    double pixels[NY * NX];
    uint64_t seed = 1;
    for (int i = 0; i < NY * NX; i++)
        pixels[i] = floor(span * test_uniform(&seed));
    /* The reference works without the level, which no difference of Gaussians feels. */
    vxk_image *contrast =
        test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {NX, NY}}, pixels);
    double *want = ref_dog(contrast, &(vxk_dog_opts){.border = (int32_t)border,
                                                     .sigma = {sigma, sigma},
                                                     .ratio = exp2(0.25),
                                                     .image_sigma = {0.5, 0.5},
                                                     .border_value = border_value - level});
    for (int i = 0; i < NY * NX; i++)
        pixels[i] += level;
    vxk_image *src =
        test_image(ctx, (vxk_image_desc){.type = (int32_t)type, .size = {NX, NY}}, pixels);

    const vxk_detect_opts opts = {.struct_size = sizeof opts,
                                  .border = (int32_t)border,
                                  .sigma = {sigma, sigma},
                                  .threshold = 1e-6,
                                  .range = {level, level + span},
                                  .border_value = border_value,
                                  .find = VXK_PEAK_BOTH,
                                  .skip_fit = 1};
    vxk_peaks *found;
    assert_ok(vxk_detect(ctx, src, &opts, &found));
    ck_assert_uint_ge(found->count, 3);
    for (const vxk_peak *peak = found->peaks; peak < found->peaks + found->count; peak++)
        /* The rounding of two blurs, times a gain of 5. */
        ck_assert_double_eq_tol(peak->value, want[peak->voxel[1] * NX + peak->voxel[0]] / span,
                                4e-6);
    vxk_peaks_release(found);
    vxk_image_release(src);
    vxk_image_release(contrast);
    free(want);
}

START_TEST(values_match_at_every_border_with_any_offset_and_sigma)
{
    static const double sigmas[] = {1.8, 4.5}; /* Fused, and too wide for that. */
    vxk_context *ctx = test_open(_i);
    for (int border = 0; border <= VXK_BORDER_CONSTANT; border++)
        for (size_t i = 0; i < sizeof sigmas / sizeof *sigmas; i++) {
            check_values(ctx, VXK_F32, 5000, sigmas[i], (vxk_border)border);
            check_values(ctx, VXK_I32, 2e9, sigmas[i], (vxk_border)border); /* It is rescaled. */
        }
    vxk_context_release(ctx);
}
END_TEST

/* The one peak of a periodic image, rolled by `shift` along x. Before that, its bead lies
 * beside a first column of NaN. */
static vxk_peak rolled_bead(vxk_context *ctx, int shift)
{
    double pixels[NY][NX];
    for (int y = 0; y < NY; y++)
        for (int x = 0; x < NX; x++) {
            const double square = pow(remainder(x - 2.3, NX), 2) + pow(y - 20.2, 2);
            pixels[y][(x + shift) % NX] = x == 0 ? NAN : exp(-square / 8);
        }
    vxk_image *src =
        test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {NX, NY}}, &pixels[0][0]);
    const vxk_detect_opts opts = {
        .struct_size = sizeof opts, .border = VXK_BORDER_WRAP, .threshold = 0.1};
    vxk_peaks *found;
    test_take_warnings();
    assert_ok(vxk_detect(ctx, src, &opts, &found));
    assert_warned("not finite");
    ck_assert_uint_eq(found->count, 1);
    const vxk_peak bead = found->peaks[0];
    vxk_peaks_release(found);
    vxk_image_release(src);
    return bead;
}

START_TEST(a_wrapped_image_is_repaired_across_its_seam)
{
    vxk_context *ctx = test_open(_i);
    const vxk_peak at_seam = rolled_bead(ctx, 0), inside = rolled_bead(ctx, NX / 2);
    /* Only the rounding differs, since each takes off the background that it has sampled. */
    ck_assert_double_eq_tol(at_seam.position[0] + NX / 2.0, inside.position[0], 1e-4);
    ck_assert_double_eq_tol(at_seam.value, inside.value, 1e-5);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, values_match_at_every_border_with_any_offset_and_sigma);
    test_on_devices(tc, a_wrapped_image_is_repaired_across_its_seam);
}
