#include "stages.h"

#include "objective.h"

enum {
    MOST_CANDIDATES = 2048,
    MOST_SEARCH_POSES = 1 << 21
};

typedef struct stage {
    const char *name;
    double sigma;
    int64_t samples;
    int exponent, bins;
    bool symmetric;
    size_t entrants;
    int most_steps;
    double tolerance; /* In sigmas. */
    vxk_model model;
    double percentile, softness;
} stage;

typedef struct race {
    vxk_context *ctx;
    const vxk_register_opts *opts;
    vxki_levels *lead, *other;
    vxki_body body;
    vxki_scales scales;
    vxki_candidate *candidates; /* Best first, between stages. */
    size_t count;
    int64_t poses_scored;

    /* Of the current stage. */
    vxki_objective objective;
    vxki_samples samples[2];
} race;

/* What unrelated images score: the mean of cos^N over all directions. */
static double chance_of(const race *r, int exponent)
{
    if (r->opts->metric != VXK_METRIC_ORIENTATION)
        return 0;
    double in_plane = 1;
    for (int n = 2; n <= exponent; n += 2)
        in_plane *= (n - 1.0) / n;
    return r->body.rank == 2 ? in_plane : 1.0 / (exponent + 1);
}

/* Samples of `from`, to be looked up in `in`. With a `pose`, only where that makes them overlap. */
static vxk_status set_direction(race *r, const stage *s, const vxki_field *from,
                                const vxki_field *in, const vxk_transform *pose,
                                vxki_samples *samples, vxki_scorer *scorer)
{
    vxk_status st;
    vxki_candidates edges = {0};
    const vxk_metric_kind kind = (vxk_metric_kind)r->opts->metric;
    vxki_samples_free(samples);
    *scorer = (vxki_scorer){r->ctx, kind, s->exponent, s->bins, .field = in};
    if (s->softness > 0) {
        VXKI_TRY(vxki_candidates_find(r->ctx, in, s->softness, NULL, NULL, &edges));
        scorer->softness = edges.least;
        vxki_candidates_free(&edges);
    }
    VXKI_TRY(vxki_candidates_find(r->ctx, from, s->percentile, pose ? in : NULL, pose, &edges));
    if (edges.count > 0 || !pose) {
        VXKI_TRY(vxki_samples_choose(r->ctx, &edges, VXK_SAMPLING_RANDOM, s->samples, r->opts->seed,
                                     samples));
        scorer->samples = samples;
    }
done:
    vxki_candidates_free(&edges);
    return st;
}

static vxk_status set_objective(race *r, const stage *s)
{
    vxk_status st;
    const vxki_field *lead, *other;
    const vxk_metric_kind kind = (vxk_metric_kind)r->opts->metric;
    vxki_objective *o = &r->objective;
    *o = (vxki_objective){.within_overlap = s->entrants == 1 && (1),
                          .chance = chance_of(r, s->exponent),
                          .poses_scored = &r->poses_scored};
    VXKI_TRY(vxki_levels_get(r->ctx, r->lead, kind, s->sigma, &lead));
    VXKI_TRY(vxki_levels_get(r->ctx, r->other, kind, s->sigma, &other));
    VXKI_TRY(set_direction(r, s, lead, other, NULL, &r->samples[0], &o->forward));
    if (s->symmetric) {
        vxk_transform back;
        VXKI_TRY(vxk_transform_invert(&r->candidates[0].pose, &back));
        VXKI_TRY(set_direction(r, s, other, lead, &back, &r->samples[1], &o->backward));
    }
done:
    return st;
}

static vxk_status run_stage(race *r, const stage *s)
{
    const vxki_climb climb = {s->model, (1.5) * s->sigma, (0.5) * s->sigma, s->tolerance * s->sigma,
                              s->most_steps};
    r->count = VXKI_MIN(r->count, s->entrants);
    const vxk_status st = vxki_climb_all(&r->objective, &r->body, climb, r->candidates, r->count);
    r->count =
        vxki_candidates_thin(&r->body, r->candidates, r->count, r->count, r->scales.sigma[0]);
    vxk_log(VXK_LOG_INFO,
            "%s: sigma %.3g mm, %d samples, %zu optima, best %.4f with overlap %.2f, %" PRId64
            " poses so far",
            s->name, s->sigma, r->samples[0].count, r->count, r->candidates[0].merit,
            r->candidates[0].overlap, r->poses_scored);
    return st;
}

/* Enough random poses for several to fall within reach of any optimum. */
static int64_t poses_needed(const race *r, const vxki_search *search)
{
    const double basin = (2.4) * r->scales.sigma[0];
    const double shifts = 1 + search->distance / basin;
    const double turns = 1 + search->radians * 0.8 * vxki_body_radius(&r->body) / basin;
    const double cells =
        r->body.rank == 2 ? 8 * shifts * shifts * turns : pow(shifts * turns, 3) / 3;
    return (int64_t)fmin(cells, MOST_SEARCH_POSES);
}

static vxk_status search_widely(race *r, const vxk_transform *start)
{
    const vxk_register_opts *o = r->opts;
    vxki_search search = {*start,
                          o->search_distance == 0 ? (2.0) * vxki_body_radius(&r->body)
                                                  : fmax(o->search_distance, 0),
                          fmax(o->search_degrees, 0) * VXKI_PI / 180, .seed = o->seed};
    r->candidates[0].pose = *start;
    r->count = 1;
    if (search.distance == 0 && search.radians == 0)
        return VXK_OK;
    search.pose_count = poses_needed(r, &search);
    const size_t kept = (size_t)fmin(MOST_CANDIDATES - 1, (1.2) * sqrt((double)search.pose_count));
    r->count += kept;
    return vxki_search_poses(&r->objective, &r->body, search, r->candidates + 1, kept);
}

static double margin_of(const race *r)
{
    const vxki_candidate *best = &r->candidates[0];
    const double chance = r->objective.chance;
    for (const vxki_candidate *rival = best + 1; rival < best + r->count; rival++)
        if (vxki_pose_distance(&r->body, &best->pose, &rival->pose) > (3) * r->scales.sigma[0])
            return fmax(best->merit - chance, 1e-9) / fmax(rival->merit - chance, 1e-9);
    return 0;
}

static vxk_status run_race(race *r, const vxk_transform *start, vxk_register_result *result)
{
    vxk_status st;
    const vxk_register_opts *o = r->opts;
    const vxk_model model = (vxk_model)o->model;
    const double *sigma = r->scales.sigma;
    const int last = r->scales.count - 1;
    const bool ori = o->metric == VXK_METRIC_ORIENTATION;
    const double pc = (ori ? 0.8 : 0);

    const stage first = {"search",
                         sigma[0],
                         (int64_t)(ori ? 400 : 800),
                         2,
                         10,
                         false,
                         MOST_CANDIDATES,
                         (int)(5),
                         0.2,
                         VXK_MODEL_RIGID,
                         pc,
                         (0)};
    VXKI_TRY(set_objective(r, &first));
    VXKI_TRY(search_widely(r, start));
    VXKI_TRY(run_stage(r, &first));
    VXKI_REQUIRE(r->candidates[0].overlap > 0, VXK_ERR_DATA,
                 "the images do not overlap anywhere within the search; align their centres first, "
                 "give a start, or search further");

    for (int level = 1; level <= last; level++) {
        VXKI_TRY(vxki_progress(o->progress, o->user, 0.4 + 0.4 * (level - 1) / last));
        const stage s = {"race",
                         sigma[level],
                         (int64_t)(level == 1 ? (1500) : (4000)),
                         (int)(level == last ? (4) : (2)),
                         20,
                         false,
                         (size_t)(level == 1 ? (32) : (8)),
                         10,
                         0.1,
                         model,
                         pc,
                         (0)};
        VXKI_TRY(set_objective(r, &s));
        VXKI_TRY(run_stage(r, &s));
    }
    result->margin = margin_of(r);

    VXKI_TRY(vxki_progress(o->progress, o->user, 0.8));
    const stage polish = {"polish",
                          sigma[last] * (1),
                          (int64_t)(50000),
                          (int)(8),
                          (int)(48),
                          (1),
                          1,
                          25,
                          0.02,
                          model,
                          (pc),
                          (0)};
    VXKI_TRY(set_objective(r, &polish));
    VXKI_TRY(run_stage(r, &polish));
    st = vxki_progress(o->progress, o->user, 1);
done:
    return st;
}

static vxk_transform starting_pose(const vxki_source *fixed, const vxki_source *moving,
                                   const vxk_register_opts *o)
{
    vxk_transform start = o->start ? *o->start : vxk_transform_identity();
    double centre[3];
    vxk_transform_point(&start, fixed->centre, centre);
    for (int r = 0; r < 3 && o->align_centres; r++)
        start.m[r][3] += moving->centre[r] - centre[r];
    return start;
}

static vxk_verdict verdict_of(const vxk_register_result *result)
{
    if (result->overlap < 0.25)
        return VXK_VERDICT_LOW_OVERLAP;
    if (result->margin == 0)
        return VXK_VERDICT_UNCHECKED;
    return result->margin < 1.2 ? VXK_VERDICT_AMBIGUOUS : VXK_VERDICT_TRUSTED;
}

vxk_status vxki_register_levels(vxk_context *ctx, vxki_levels *fixed, vxki_levels *moving,
                                const vxk_register_opts *opts, vxk_register_result *result)
{
    vxk_status st;
    /* Samples of the larger image would mostly miss the smaller one. */
    const bool reversed = 1.5 * moving->source.volume < fixed->source.volume;
    race r = {.ctx = ctx,
              .opts = opts,
              .lead = reversed ? moving : fixed,
              .other = reversed ? fixed : moving};
    r.body = vxki_body_of(&r.lead->source);
    r.scales = vxki_scales_for(&fixed->source, &moving->source, &r.body, opts->finest_sigma);
    VXKI_NEW(r.candidates, MOST_CANDIDATES);

    vxk_transform start = starting_pose(&fixed->source, &moving->source, opts);
    if (reversed)
        VXKI_TRY(vxk_transform_invert(&start, &start));
    VXKI_TRY(vxki_progress(opts->progress, opts->user, 0));
    VXKI_TRY(run_race(&r, &start, result));

    result->transform = r.candidates[0].pose;
    if (reversed)
        VXKI_TRY(vxk_transform_invert(&result->transform, &result->transform));
    result->score = r.candidates[0].merit;
    result->overlap = r.candidates[0].overlap;
    result->poses_scored = r.poses_scored;
    result->verdict = (int32_t)verdict_of(result);
done:
    free(r.candidates);
    vxki_samples_free(&r.samples[0]);
    vxki_samples_free(&r.samples[1]);
    return st;
}
