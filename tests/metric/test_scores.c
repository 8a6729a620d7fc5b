#include "reference/metric.h"

enum {
    POSES = 37
};

/* Smooth waves in world space, with a little noise. A `padded` image is 0 outside a ball. */
static vxk_image *scene(vxk_image_desc desc, bool padded, uint64_t seed)
{
    const int64_t *n = desc.size, count = n[0] * n[1] * n[2];
    const vxk_transform to_world = vxk_geometry_to_transform(&desc.geometry);
    double *values = test_alloc((size_t)count, sizeof *values);
    for (int64_t v = 0; v < count; v++) {
        const int64_t index[3] = {v % n[0], v / n[0] % n[1], v / n[0] / n[1]};
        double p[3], away = 0;
        for (int a = 0; a < 3; a++) {
            p[a] = (double)index[a];
            away += pow((p[a] + 0.5) / (double)n[a] - 0.5, 2);
        }
        vxk_transform_point(&to_world, p, p);
        const double wave =
            sin(0.4 * p[0] + 0.1 * p[2]) + cos(0.3 * p[1]) * sin(0.35 * p[2] + 0.2 * p[0]);
        values[v] = padded && away > 0.3 ? 0 : 300 + 100 * wave + 10 * test_uniform(&seed);
    }
    vxk_image *image = test_image(NULL, desc, values);
    free(values);
    return image;
}

static vxk_image *mask_like(const vxk_image *image)
{
    vxk_image_desc desc = vxk_image_describe(image);
    double *values = test_alloc(test_voxels(image), sizeof *values);
    for (size_t v = 0; v < test_voxels(image); v++)
        values[v] = (int64_t)v % desc.size[0] > 9 ? -0.25 : 0;
    vxk_image *mask = test_image(NULL, desc, values);
    free(values);
    return mask;
}

typedef struct pair {
    vxk_context *ctx;
    vxk_image *fixed, *moving;
} pair;

/* Two oblique, anisotropic grids that differ, and overlap in part. */
static pair pair_open(int backend, bool flat)
{
    vxk_image_desc f = {
        .type = VXK_F32, .size = {41, 29, flat ? 1 : 17}, .geometry = test_oblique_geometry()};
    vxk_image_desc m = f;
    m.size[0] = 33;
    m.geometry.spacing[0] = 0.75;
    for (int a = 0; a < 3; a++) {
        m.geometry.origin[a] += 25 * f.geometry.direction[a][0];
        m.geometry.direction[a][0] *= -1;
    }
    return (pair){test_open(backend), scene(f, true, 1), scene(m, true, 2)};
}

static void pair_close(pair *p)
{
    vxk_image_release(p->fixed);
    vxk_image_release(p->moving);
    vxk_context_release(p->ctx);
}

/* The identity, then ever larger affine maps about the fixed image; the last misses it. */
static void make_poses(vxk_transform poses[POSES])
{
    uint64_t seed = 5;
    const vxk_geometry g = test_oblique_geometry();
    for (int i = 0; i < POSES; i++) {
        poses[i] = vxk_transform_identity();
        for (int r = 0; r < 3; r++) {
            poses[i].m[r][3] = i == POSES - 1 ? 1e6 : 0.3 * i * (test_uniform(&seed) - 0.5);
            for (int c = 0; c < 3; c++) {
                const double change = 0.01 * i * (test_uniform(&seed) - 0.5);
                poses[i].m[r][c] += change;
                poses[i].m[r][3] -= change * g.origin[c];
            }
        }
    }
}

static double *points_of(const vxk_metric *metric)
{
    double *points = test_alloc(3 * (size_t)vxk_metric_sample_count(metric), sizeof *points);
    assert_ok(vxk_metric_sample_points(metric, points));
    return points;
}

static void check_scores(const pair *p, vxk_metric_opts o)
{
    vxk_metric *metric;
    vxk_transform poses[POSES];
    double scores[POSES], overlaps[POSES];
    o.struct_size = sizeof o;
    o.sigma = 1.2;
    make_poses(poses);
    assert_ok(vxk_metric_create(p->ctx, p->fixed, p->moving, &o, &metric));
    assert_ok(vxk_metric_evaluate(metric, poses, POSES, scores, overlaps));

    ref_features fixed = ref_field_create(p->fixed, o.fixed_mask, &o);
    ref_features moving = ref_field_create(p->moving, o.moving_mask, &o);
    double *points = points_of(metric);
    const size_t count = (size_t)vxk_metric_sample_count(metric);
    for (size_t s = 0; s < count; s++)
        ck_assert(fixed.usable[ref_voxel_at(&fixed, points + 3 * s)]);
    for (int i = 0; i < POSES; i++) {
        double overlap, alone;
        const double want = ref_metric(&fixed, &moving, points, count, &poses[i], &o, &overlap);
        /* Float gradients are good to 1e-5 in direction. For information, one sample in a few
         * thousand may fall on the other side of a bin's edge. */
        ck_assert_double_eq_tol(scores[i], want, o.kind == VXK_METRIC_MI ? 1e-3 : 2e-5);
        ck_assert_double_eq_tol(overlaps[i], overlap, 1e-5);
        assert_ok(vxk_metric_evaluate(metric, &poses[i], 1, &alone, NULL));
        ck_assert_double_eq(alone, scores[i]);
    }
    ck_assert(overlaps[0] > 0.3 && scores[0] > 0.3 && overlaps[POSES - 1] == 0);
    free(points);
    ref_features_free(&fixed);
    ref_features_free(&moving);
    vxk_metric_release(metric);
}

START_TEST(scores_match_the_reference)
{
    pair p = pair_open(_i, false);
    check_scores(&p, (vxk_metric_opts){.exponent = 2});
    check_scores(
        &p, (vxk_metric_opts){.exponent = 7, .padding = VXK_PADDING_NONE, .sample_count = 700});
    check_scores(&p,
                 (vxk_metric_opts){.exponent = 16, .padding = VXK_PADDING_BELOW, .threshold = 150});
    check_scores(&p, (vxk_metric_opts){.kind = VXK_METRIC_NCC, .sampling = VXK_SAMPLING_FULL});
    check_scores(&p, (vxk_metric_opts){.kind = VXK_METRIC_MI, .bins = 24});
    pair_close(&p);
}
END_TEST

START_TEST(flat_images_match_the_reference)
{
    pair p = pair_open(_i, true);
    check_scores(&p, (vxk_metric_opts){.exponent = 4, .percentile = -1});
    pair_close(&p);
}
END_TEST

START_TEST(every_mask_combination_matches_the_reference)
{
    pair p = pair_open(_i, false);
    vxk_image *fixed_mask = mask_like(p.fixed), *moving_mask = mask_like(p.moving);
    for (int on = 1; on < 4; on++)
        check_scores(&p, (vxk_metric_opts){.exponent = 2,
                                           .fixed_mask = on & 1 ? fixed_mask : NULL,
                                           .moving_mask = on & 2 ? moving_mask : NULL});
    vxk_image_release(fixed_mask);
    vxk_image_release(moving_mask);
    pair_close(&p);
}
END_TEST

START_TEST(a_perfect_match_scores_one)
{
    pair p = pair_open(_i, false);
    const vxk_transform identity = vxk_transform_identity();
    for (int32_t kind = VXK_METRIC_ORIENTATION; kind <= VXK_METRIC_NCC; kind += 2) {
        vxk_metric *metric;
        double score;
        const vxk_metric_opts o = {.struct_size = sizeof o, .kind = kind, .sigma = 1.2};
        assert_ok(vxk_metric_create(p.ctx, p.fixed, p.fixed, &o, &metric));
        assert_ok(vxk_metric_evaluate(metric, &identity, 1, &score, NULL));
        ck_assert_double_eq_tol(score, 1, 1e-5);
        vxk_metric_release(metric);
    }
    pair_close(&p);
}
END_TEST

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double *sample(const pair *p, vxk_metric_opts o, size_t *count)
{
    vxk_metric *metric;
    assert_ok(vxk_metric_create(p->ctx, p->fixed, p->moving, &o, &metric));
    double *points = points_of(metric);
    *count = (size_t)vxk_metric_sample_count(metric);
    vxk_metric_release(metric);
    return points;
}

START_TEST(samples_follow_the_percentile_and_the_sampling)
{
    pair p = pair_open(_i, false);
    vxk_metric_opts o = {
        .struct_size = sizeof o, .sigma = 1.2, .percentile = 0.7, .sample_count = 400};
    ref_features fixed = ref_field_create(p.fixed, NULL, &o);
    double *strengths = test_alloc(test_voxels(p.fixed), sizeof *strengths);
    size_t usable = 0, count, again_count;
    for (size_t v = 0; v < test_voxels(p.fixed); v++)
        if (fixed.usable[v])
            strengths[usable++] = ref_strength(&fixed, v);
    qsort(strengths, usable, sizeof *strengths, ascending);
    const size_t dropped = (size_t)(0.7 * (double)usable);

    for (o.sampling = VXK_SAMPLING_RANDOM; o.sampling <= VXK_SAMPLING_FULL; o.sampling++) {
        double *points = sample(&p, o, &count);
        for (size_t s = 0, last = 0; s < count; s++) {
            const size_t voxel = ref_voxel_at(&fixed, points + 3 * s);
            ck_assert(ref_strength(&fixed, voxel) > strengths[dropped] * (1 - 1e-4));
            ck_assert(s == 0 || voxel > last);
            last = voxel;
            if (o.sampling == VXK_SAMPLING_GRID) /* About 8 candidates a sample: a step of 2. */
                ck_assert(voxel % 41 % 2 == 0 && voxel / 41 % 29 % 2 == 0 &&
                          voxel / 41 / 29 % 2 == 0);
        }
        if (o.sampling == VXK_SAMPLING_FULL)
            ck_assert_double_eq_tol((double)count, (double)(usable - dropped),
                                    2.5); /* Near ties. */
        if (o.sampling == VXK_SAMPLING_RANDOM) {
            ck_assert_double_eq_tol((double)count, 400, 80); /* Four standard deviations. */
            for (o.seed = 0; o.seed < 2; o.seed++) {
                double *again = sample(&p, o, &again_count);
                ck_assert((again_count == count && !memcmp(again, points, 24 * count)) ==
                          (o.seed == 0));
                free(again);
            }
        }
        free(points);
    }
    free(strengths);
    ref_features_free(&fixed);
    pair_close(&p);
}
END_TEST

START_TEST(unusable_input_is_named)
{
    pair p = pair_open(_i, false);
    vxk_metric *metric;
    vxk_image *other = test_image(NULL, vxk_image_describe(p.fixed), NULL),
              *slice = test_noise(NULL, 9, 9, 1, 1);
    vxk_metric_opts o = {.struct_size = sizeof o, .sigma = 1.2, .fixed_mask = other};
    assert_ok(vxk_fill(p.ctx, other, 0));
    assert_fails(vxk_metric_create(p.ctx, p.fixed, p.moving, &o, &metric), VXK_ERR_DATA,
                 "is empty");
    assert_fails(vxk_metric_create(p.ctx, p.fixed, other, NULL, &metric), VXK_ERR_DATA,
                 "the moving image is flat");
    assert_ok(vxk_fill(p.ctx, other, NAN));
    assert_fails(vxk_metric_create(p.ctx, other, p.fixed, NULL, &metric), VXK_ERR_DATA,
                 "20213 NaN");
    assert_fails(vxk_metric_create(p.ctx, p.fixed, slice, NULL, &metric), VXK_ERR_ARG, "is 2-D");
    o = (vxk_metric_opts){.struct_size = sizeof o, .padding = VXK_PADDING_BELOW, .threshold = 1e4};
    assert_fails(vxk_metric_create(p.ctx, p.fixed, p.moving, &o, &metric), VXK_ERR_DATA,
                 "below the threshold");
    o = (vxk_metric_opts){.struct_size = sizeof o, .sigma = 1.2, .percentile = 80};
    assert_fails(vxk_metric_create(p.ctx, p.fixed, p.moving, &o, &metric), VXK_ERR_ARG,
                 "percentile is 80");

    o.percentile = 0;
    double score;
    vxk_transform broken = vxk_transform_identity();
    broken.m[1][2] = NAN;
    assert_ok(vxk_metric_create(p.ctx, p.fixed, p.moving, &o, &metric));
    assert_fails(vxk_metric_evaluate(metric, &broken, 1, &score, NULL), VXK_ERR_ARG, "not finite");
    vxk_metric_release(metric);
    vxk_image_release(other);
    vxk_image_release(slice);
    pair_close(&p);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, scores_match_the_reference);
    test_on_backends(tc, flat_images_match_the_reference);
    test_on_backends(tc, every_mask_combination_matches_the_reference);
    test_on_backends(tc, a_perfect_match_scores_one);
    test_on_backends(tc, samples_follow_the_percentile_and_the_sampling);
    test_on_backends(tc, unusable_input_is_named);
}
