/* The public metric object. */
#include "inspect.h"
#include "score.h"

struct vxk_metric {
    vxki_scorer scorer;
    vxki_samples samples;
    vxki_features features;
};

static vxk_status load_options(vxk_metric_opts *o, const vxk_metric_opts *opts)
{
    vxk_status st;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    if (o->percentile == 0)
        o->percentile = o->kind == VXK_METRIC_ORIENTATION ? 0.8 : -1;
    o->sample_count = o->sample_count ? o->sample_count : 32768;
    o->exponent = o->exponent ? o->exponent : 2;
    o->bins = o->bins ? o->bins : 32;

#define REQUIRE(condition, ...)                                                                    \
    VXKI_REQUIRE(condition, VXK_ERR_ARG, "vxk_metric_create: " __VA_ARGS__)
    REQUIRE((unsigned)o->kind <= VXK_METRIC_NCC, "kind is %d, which is not a vxk_metric_kind",
            o->kind);
    REQUIRE((unsigned)o->sampling <= VXK_SAMPLING_FULL,
            "sampling is %d, which is not a vxk_sampling", o->sampling);
    REQUIRE(isfinite(o->sigma), "sigma is %g; use a finite value", o->sigma);
    REQUIRE(isfinite(o->percentile) && o->percentile < 1,
            "percentile is %g; use a fraction below 1", o->percentile);
    REQUIRE(o->sample_count > 0 && o->sample_count <= VXK_MAX_SAMPLES,
            "sample_count is %" PRId64 "; use 1 to %d", o->sample_count, VXK_MAX_SAMPLES);
    REQUIRE(o->exponent >= 1 && o->exponent <= 256, "exponent is %d; use 1 to 256", o->exponent);
    REQUIRE(o->bins >= 2 && o->bins <= METRIC_MOST_BINS, "bins is %d; use 2 to %d", o->bins,
            METRIC_MOST_BINS);
#undef REQUIRE
done:
    return st;
}

static vxk_status sample_fixed(vxk_context *ctx, const vxki_metric_input *fixed,
                               const vxk_metric_opts *o, vxki_samples *samples)
{
    vxk_status st;
    vxki_features features = {0};
    vxki_eligible eligible = {0};
    VXKI_TRY(
        vxki_features_create(ctx, fixed, (vxk_metric_kind)o->kind, o->sigma, false, &features));
    VXKI_TRY(vxki_eligible_find(ctx, &features, fmax(o->percentile, 0), NULL, NULL, &eligible));
    const vxki_sample_request request = {
        .sampling = (vxk_sampling)o->sampling, .wanted = o->sample_count, .seed = o->seed};
    st = vxki_samples_choose(ctx, &eligible, request, samples);
done:
    vxki_eligible_free(&eligible);
    vxki_features_free(&features);
    return st;
}

vxk_status vxk_metric_create(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                             const vxk_metric_opts *opts, vxk_metric **metric)
{
    vxk_status st;
    vxk_metric_opts o;
    vxk_metric *m = NULL;
    vxki_metric_input fixed_input = {0}, moving_input = {0};
    VXKI_REQUIRE(metric, VXK_ERR_ARG, "vxk_metric_create: metric is NULL");
    *metric = NULL;
    VXKI_TRY(vxki_context_check("vxk_metric_create", ctx));
    VXKI_TRY(load_options(&o, opts));

    VXKI_TRY(vxki_metric_input_open(ctx, "the fixed image", fixed, o.fixed_mask,
                                    (vxk_padding)o.padding, o.threshold, &fixed_input));
    VXKI_TRY(vxki_metric_input_open(ctx, "the moving image", moving, o.moving_mask,
                                    (vxk_padding)o.padding, o.threshold, &moving_input));
    VXKI_TRY(vxki_metric_inputs_check(&fixed_input, &moving_input));
    o.sigma = o.sigma == 0 ? fmax(vxki_metric_input_voxel(&fixed_input),
                                  vxki_metric_input_voxel(&moving_input))
                           : fmax(o.sigma, 0);

    VXKI_NEW(m, 1);
    m->scorer = (vxki_scorer){.ctx = vxk_context_retain(ctx),
                              .kind = (vxk_metric_kind)o.kind,
                              .exponent = o.exponent,
                              .bins = o.bins,
                              .samples = &m->samples,
                              .features = &m->features};
    VXKI_TRY(sample_fixed(ctx, &fixed_input, &o, &m->samples));
    VXKI_TRY(
        vxki_features_create(ctx, &moving_input, m->scorer.kind, o.sigma, false, &m->features));
    vxk_image_release(m->features.strength);
    m->features.strength = NULL;
    *metric = m;
    m = NULL;
done:
    vxki_metric_input_close(&fixed_input);
    vxki_metric_input_close(&moving_input);
    vxk_metric_release(m);
    return st;
}

void vxk_metric_release(vxk_metric *metric)
{
    if (!metric)
        return;
    vxki_samples_free(&metric->samples);
    vxki_features_free(&metric->features);
    vxk_context_release(metric->scorer.ctx);
    free(metric);
}

static bool fits_floats(const vxk_transform *transform)
{
    bool fits = true;
    for (int i = 0; i < 12; i++)
        fits &= fabs(transform->m[i / 4][i % 4]) < 1e15;
    return fits;
}

vxk_status vxk_metric_evaluate(const vxk_metric *metric, const vxk_transform *transforms,
                               size_t count, double *scores, double *overlaps)
{
    vxk_status st;
    vxki_score *found = NULL;
    VXKI_REQUIRE(metric && (!count || (transforms && scores)), VXK_ERR_ARG,
                 "vxk_metric_evaluate: metric, transforms or scores is NULL");
    for (size_t i = 0; i < count; i++)
        VXKI_REQUIRE(fits_floats(&transforms[i]), VXK_ERR_ARG,
                     "vxk_metric_evaluate: transform %zu is not finite, or has an entry past 1e15",
                     i);
    VXKI_NEW(found, count);
    const vxki_scoring scoring = {.scorer = &metric->scorer, .poses = transforms, .scores = found};
    VXKI_TRY(vxki_score_poses(&scoring, 1, count));
    const bool over_all_samples = metric->scorer.kind == VXK_METRIC_ORIENTATION;
    for (size_t i = 0; i < count; i++) {
        scores[i] = found[i].value * (over_all_samples ? found[i].overlap : 1);
        if (overlaps)
            overlaps[i] = found[i].overlap;
    }
done:
    free(found);
    return st;
}

int64_t vxk_metric_sample_count(const vxk_metric *metric)
{
    return metric ? metric->samples.count : 0;
}

vxk_status vxk_metric_sample_points(const vxk_metric *metric, double *points)
{
    vxk_status st;
    float *planes = NULL;
    VXKI_REQUIRE(metric && points, VXK_ERR_ARG, "vxk_metric_sample_points: an argument is NULL");
    const vxki_samples *samples = &metric->samples;
    const size_t stride = (size_t)samples->stride;
    VXKI_NEW(planes, 3 * stride);
    VXKI_TRY(
        vxki_table_read(metric->scorer.ctx, samples->planes, planes, 3 * stride * sizeof *planes));
    for (size_t s = 0; s < (size_t)samples->count; s++)
        for (size_t a = 0; a < 3; a++)
            points[3 * s + a] = samples->centre[a] + planes[a * stride + s];
done:
    free(planes);
    return st;
}
