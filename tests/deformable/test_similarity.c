/* The public measures against their definitions, and their derivatives against finite differences
 * of those, in double precision. */
#include "reference/similarity.h"
#include "support/harness.h"

typedef vxk_status (*measure_fn)(vxk_context *, const vxk_image *, const vxk_image *,
                                 const vxk_similarity_opts *, double *);
typedef double (*term_fn)(const ref_measure *, const int[3]);

enum {
    VOXELS = 11 * 7 * 5,
    PROBES = 14
};
static const double GAIN = 200, OFFSET = 1000; /* Of the moving image's intensities. */

static double sum_terms(const ref_measure *m, term_fn term, double *map)
{
    double sum = 0;
    for (int i = 0; i < VOXELS; i++) {
        const int row = i / m->size[0];
        map[i] = term(m, (int[]){i % m->size[0], row % m->size[1], row / m->size[1]});
        sum += isnan(map[i]) ? 0 : map[i];
    }
    return sum;
}

/* With `holes`, there is a mask, a NaN and an infinity. */
static void check_measure(vxk_context *ctx, measure_fn measure, term_fn term, ref_measure m,
                          bool holes)
{
    double fixed[VOXELS], moving[VOXELS], raw[VOXELS], mask[VOXELS], map[VOXELS];
    uint64_t seed = 5;
    for (int i = 0; i < VOXELS; i++) {
        fixed[i] = (float)test_uniform(&seed);
        raw[i] = (float)(OFFSET + GAIN * (fixed[i] + test_uniform(&seed)) / 2);
        mask[i] = test_uniform(&seed) > 0.2;
    }
    if (holes)
        fixed[1] = NAN, raw[VOXELS - 3] = INFINITY;
    for (int i = 0; i < VOXELS; i++)
        moving[i] = (raw[i] - OFFSET) / GAIN;
    m.fixed = fixed, m.moving = moving, m.mask = holes ? mask : NULL;

    const vxk_image_desc desc = {.type = VXK_F32, .size = {m.size[0], m.size[1], m.size[2]}};
    vxk_image *f = test_image(ctx, desc, fixed), *j = test_image(ctx, desc, raw);
    vxk_image *selected = holes ? test_image(ctx, desc, mask) : NULL;
    const vxk_similarity_opts o = {.struct_size = sizeof o,
                                   .distance = m.distance,
                                   .sigma = {m.sigma[0], m.sigma[1], m.sigma[2]},
                                   .fixed_range = {0, 1},
                                   .moving_range = {OFFSET, OFFSET + GAIN},
                                   .mask = selected,
                                   .map = f, /* Outputs may overlap inputs. */
                                   .derivative = j};
    double sum;
    assert_ok(measure(ctx, f, j, &o, &sum));
    ck_assert_double_eq_tol(sum, sum_terms(&m, term, map), 1e-3);
    ck_assert_double_gt(sum, 1);
    test_assert_close(f, map, 2e-5); /* Float rounding, over variances of about 0.03. */

    double *derivative = test_values(j), largest = 0;
    for (int probe = 0; probe < PROBES; probe++) {
        /* Corners first, where a voxel is the neighbour of several. */
        const int i = probe < 2 ? probe * (VOXELS - 1) : (int)(test_uniform(&seed) * VOXELS);
        const double held = moving[i], step = 1e-6;
        moving[i] = held + step;
        const double above = sum_terms(&m, term, map);
        moving[i] = held - step;
        const double slope = (above - sum_terms(&m, term, map)) / (2 * step);
        moving[i] = held;
        ck_assert_double_eq_tol(derivative[i] * GAIN, slope, 2e-4 * (1 + fabs(slope)));
        largest = fmax(largest, fabs(slope));
    }
    ck_assert_double_gt(largest, 0.1);
    free(derivative);
    vxk_image_release(f);
    vxk_image_release(j);
    vxk_image_release(selected);
}

static const ref_measure VOLUME = {.size = {11, 7, 5}, .distance = 2, .sigma = {0.7, 0.6, 0.5}};
static const ref_measure PLANE = {.size = {35, 11, 1}, .distance = 1, .sigma = {0.7, 0.6, 0.5}};

START_TEST(correlation_and_its_derivative_match)
{
    vxk_context *ctx = test_open(_i);
    check_measure(ctx, vxk_local_correlation, ref_local_correlation, VOLUME, true);
    check_measure(ctx, vxk_local_correlation, ref_local_correlation, PLANE, false);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(descriptor_distance_and_its_derivative_match)
{
    vxk_context *ctx = test_open(_i);
    check_measure(ctx, vxk_descriptor_distance, ref_descriptor_distance, VOLUME, false);
    check_measure(ctx, vxk_descriptor_distance, ref_descriptor_distance, PLANE, true);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(descriptors_of_a_crop_match_with_the_defaults)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *whole = test_noise(ctx, 14, 9, 6, 3), *crop, *channels[VXK_DESCRIPTOR_CHANNELS];
    assert_ok(vxk_image_crop(whole, (int64_t[]){2, 1, 1}, (int64_t[]){11, 7, 5}, &crop));
    for (int c = 0; c < VXK_DESCRIPTOR_CHANNELS; c++)
        assert_ok(vxk_image_create_like(ctx, crop, VXK_F32, &channels[c]));
    assert_ok(vxk_self_similarity(ctx, channels, crop, NULL));

    const ref_measure m = {.size = {11, 7, 5}, .distance = 2, .sigma = {0.5, 0.5, 0.5}};
    double *values = test_values(crop), want[VXK_DESCRIPTOR_CHANNELS][VOXELS];
    for (int i = 0; i < VOXELS; i++) {
        double own[VXK_DESCRIPTOR_CHANNELS];
        ref_self_similarity(&m, values, (int[]){i % 11, i / 11 % 7, i / 77}, own);
        for (int c = 0; c < VXK_DESCRIPTOR_CHANNELS; c++)
            want[c][i] = own[c];
    }
    for (int c = 0; c < VXK_DESCRIPTOR_CHANNELS; c++) {
        test_assert_close(channels[c], want[c], 2e-5); /* The range is nearly 1. */
        vxk_image_release(channels[c]);
    }
    free(values);
    vxk_image_release(crop);
    vxk_image_release(whole);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    vxk_context *ctx = test_open(0);
    vxk_image *a = test_noise(ctx, 8, 8, 1, 1), *b = test_noise(ctx, 8, 9, 1, 2);
    vxk_similarity_opts o = {.struct_size = sizeof o, .distance = -1};
    assert_fails(vxk_local_correlation(ctx, a, b, NULL, NULL), VXK_ERR_ARG, "8 x 9");
    assert_fails(vxk_descriptor_distance(ctx, a, a, &o, NULL), VXK_ERR_ARG, "distance is -1");
    o = (vxk_similarity_opts){.struct_size = sizeof o, .fixed_range = {2, 1}};
    assert_fails(vxk_local_correlation(ctx, a, a, &o, NULL), VXK_ERR_ARG, "from 2 to 1");
    o = (vxk_similarity_opts){.struct_size = sizeof o, .map = a, .derivative = a};
    assert_fails(vxk_local_correlation(ctx, a, a, &o, NULL), VXK_ERR_ARG, "overlap");
    vxk_image *channels[VXK_DESCRIPTOR_CHANNELS] = {a};
    assert_fails(vxk_self_similarity(ctx, channels, a, NULL), VXK_ERR_ARG, "descriptor 1 is NULL");
    vxk_image_release(a);
    vxk_image_release(b);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, correlation_and_its_derivative_match);
    test_on_backends(tc, descriptor_distance_and_its_derivative_match);
    test_on_backends(tc, descriptors_of_a_crop_match_with_the_defaults);
    tcase_add_test(tc, bad_arguments_are_refused);
}
