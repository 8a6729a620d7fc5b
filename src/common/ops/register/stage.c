#include "stage.h"

/* In sigmas. An edge's pull reaches about this far, so a longer step would be a guess. */
static const double LONGEST_STEP = 2.5;

static vxk_status look_up_in(const vxki_stage *s, vxki_levels *levels, vxki_scorer *scorer)
{
    vxk_status st;
    vxki_eligible edges = {0};
    vxk_context *ctx = s->pair->ctx;
    *scorer = (vxki_scorer){
        .ctx = ctx, .kind = s->kind, .exponent = s->settings.exponent, .bins = s->settings.bins};
    VXKI_TRY(vxki_levels_get(ctx, levels, s->kind, s->sigma, &scorer->features));
    if (s->kind == VXK_METRIC_ORIENTATION) {
        VXKI_TRY(
            vxki_eligible_find(ctx, scorer->features, s->settings.softness, NULL, NULL, &edges));
        scorer->softness = edges.least;
        scorer->chance = (float)vxki_chance_score(s->pair->body.rank, scorer->exponent);
    }
done:
    vxki_eligible_free(&edges);
    return st;
}

/* With a `pose`, only samples that it takes onto the other image; then there may be none. */
static vxk_status draw_samples(const vxki_stage *s, vxki_levels *from, const vxk_transform *pose,
                               vxki_samples *samples, vxki_comparison *comparison)
{
    vxk_status st;
    const vxki_features *features;
    vxki_eligible edges = {0};
    vxk_context *ctx = s->pair->ctx;
    vxki_scorer *scorer = &comparison->scorer;
    vxki_samples_free(samples);
    scorer->samples = NULL;
    VXKI_TRY(vxki_levels_get(ctx, from, s->kind, s->sigma, &features));
    VXKI_TRY(vxki_eligible_find(ctx, features, s->settings.percentile,
                                pose ? scorer->features : NULL, pose, &edges));
    if (edges.count > 0 || !pose) {
        const vxki_sample_request request = {.sampling = VXK_SAMPLING_RANDOM,
                                             .wanted = s->settings.samples,
                                             .seed = s->seed,
                                             .jittered = true};
        VXKI_TRY(vxki_samples_choose(ctx, &edges, request, samples));
        scorer->samples = samples;
    }
    if (s->kind == VXK_METRIC_ORIENTATION)
        comparison->anisotropy = vxki_anisotropy_of(features, edges.least, scorer);
done:
    vxki_eligible_free(&edges);
    return st;
}

vxk_status vxki_stage_begin(vxki_stage *s)
{
    vxk_status st;
    s->objective = (vxki_objective){.within_overlap = s->settings.within_overlap,
                                    .poses_scored = &s->pair->poses_scored};
    if (s->pair->opts->model != VXK_MODEL_RIGID && !s->settings.stays_rigid)
        s->objective.unstrained = &s->pair->start;
    VXKI_TRY(look_up_in(s, s->pair->larger, &s->objective.forward.scorer));
    VXKI_TRY(draw_samples(s, s->pair->smaller, NULL, &s->of_smaller, &s->objective.forward));
    vxk_log(VXK_LOG_INFO, "%s: sigma %.3g mm, %d samples", s->settings.name, s->sigma,
            s->of_smaller.count);
done:
    return st;
}

vxk_status vxki_stage_make_symmetric(vxki_stage *s, const vxk_transform *pose)
{
    vxk_status st;
    vxk_transform back;
    vxki_comparison *backward = &s->objective.backward;
    if (!backward->scorer.features)
        VXKI_TRY(look_up_in(s, s->pair->smaller, &backward->scorer));
    VXKI_TRY(vxk_transform_invert(pose, &back));
    st = draw_samples(s, s->pair->larger, &back, &s->of_larger, backward);
done:
    return st;
}

vxk_status vxki_stage_optimise(const vxki_stage *s, vxki_candidate *candidates, size_t count)
{
    const vxki_optimiser optimiser = {
        .model = s->settings.stays_rigid ? VXK_MODEL_RIGID : (vxk_model)s->pair->opts->model,
        .reach = LONGEST_STEP * s->sigma,
        .probe = s->settings.probe * s->sigma,
        .tolerance = s->settings.tolerance * s->sigma,
        .most_steps = s->settings.most_steps};
    return vxki_optimise(&s->objective, &s->pair->body, optimiser, candidates, count);
}

void vxki_stage_free(vxki_stage *s)
{
    vxki_samples_free(&s->of_smaller);
    vxki_samples_free(&s->of_larger);
}
