#include "stages.h"

#include "objective.h"

enum {
    MOST_SEARCH_POSES = 1 << 21,
    MOST_CANDIDATES = 2560,
    FIRST_HEAT = 64,  /* Optima that go on from the search, */
    LATER_HEATS = 16, /* then from level to level, */
    FINALISTS = 4     /* then to be judged from both sides. */
};

/* As fractions of the lead image's size: how near a random pose must fall to climb to an optimum,
 * and how far apart two poses must be to count as different answers. */
static const double BASIN = 0.11, RIVAL_DISTANCE = 0.2;
static const double LONGEST_STEP = 2.5; /* In sigmas. */
static const double LEAST_MARGIN = 1.27, LARGEST_MARGIN = 10, LEAST_OVERLAP = 0.25;
static const double CHALLENGER_MARGIN = 1.1; /* A tie is just a symmetric object. */

typedef struct stage {
    const char *name;
    int64_t samples;
    double percentile;
    double softness; /* The percentile of the looked-up gradients that counts for half. */
    int exponent, bins;
    bool within_overlap, stays_rigid;
    int most_steps;
    double probe, tolerance; /* In sigmas. */
} stage;

static const stage SEARCH = {"search", 600, 0.6, 0.3, 2, 14, false, true, 4, 1, 0.2};
static const stage HEAT = {"heat", 2000, 0.6, 0.3, 2, 20, false, false, 8, 0.7, 0.1};
static const stage FINAL = {"final", 10000, 0.45, 0.4, 2, 24, false, false, 8, 0.7, 0.1};
static const stage POLISH = {"polish", 50000, 0.45, 0.6, 4, 32, true, false, 25, 0.8, 0.1};
static const double SETTLING_PROBE = 0.5, SETTLING_TOLERANCE = 0.01;

typedef struct race {
    vxk_context *ctx;
    const vxk_register_opts *opts;
    vxki_levels *lead, *other;
    vxki_body body;
    vxki_scales scales;
    vxki_candidate *candidates;
    size_t count;
    /* A pose half a turn from the leader, for as long as it scores better. It lies outside the
     * search, so it can only cast doubt. */
    vxki_candidate challenger;
    bool is_challenged;
    int64_t poses_scored;

    /* The current stage. */
    stage stage;
    double sigma;
    vxki_objective objective;
    vxki_samples lead_samples, other_samples;
} race;

/* Setting up a stage */

/* What unrelated images score: the mean of cos^N over all directions, for an even N. */
static float chance_of(int rank, int exponent)
{
    float mean = 1;
    for (int n = 2; n <= exponent; n += 2)
        mean *= (float)(n - 1) / (float)(n + rank - 2);
    return mean;
}

static vxk_status aim_at(race *r, vxki_levels *levels, vxki_scorer *scorer)
{
    vxk_status st;
    vxki_candidates edges = {0};
    const vxk_metric_kind kind = (vxk_metric_kind)r->opts->metric;
    *scorer = (vxki_scorer){r->ctx, kind, .exponent = r->stage.exponent, .bins = r->stage.bins};
    VXKI_TRY(vxki_levels_get(r->ctx, levels, kind, r->sigma, &scorer->field));
    if (kind == VXK_METRIC_ORIENTATION) {
        VXKI_TRY(
            vxki_candidates_find(r->ctx, scorer->field, r->stage.softness, NULL, NULL, &edges));
        scorer->softness = edges.least;
        scorer->chance = chance_of(r->body.rank, scorer->exponent);
    }
done:
    vxki_candidates_free(&edges);
    return st;
}

/* With a `pose`, only samples that it takes onto the scorer's field; then there may be none. */
static vxk_status draw_samples(race *r, vxki_levels *from, const vxk_transform *pose,
                               vxki_samples *samples, vxki_scorer *scorer)
{
    vxk_status st;
    const vxki_field *field;
    vxki_candidates edges = {0};
    vxki_samples_free(samples);
    scorer->samples = NULL;
    VXKI_TRY(vxki_levels_get(r->ctx, from, scorer->kind, r->sigma, &field));
    VXKI_TRY(vxki_candidates_find(r->ctx, field, r->stage.percentile, pose ? scorer->field : NULL,
                                  pose, &edges));
    if (edges.count > 0 || !pose) {
        VXKI_TRY(vxki_samples_choose(r->ctx, &edges, VXK_SAMPLING_RANDOM, r->stage.samples,
                                     r->opts->seed, samples));
        scorer->samples = samples;
    }
done:
    vxki_candidates_free(&edges);
    return st;
}

static vxk_status begin_stage(race *r, const stage *s, double sigma, double progress)
{
    vxk_status st;
    r->stage = *s;
    r->sigma = sigma;
    r->objective =
        (vxki_objective){.within_overlap = s->within_overlap, .poses_scored = &r->poses_scored};
    VXKI_TRY(vxki_progress(r->opts->progress, r->opts->progress_user, progress));
    VXKI_TRY(aim_at(r, r->other, &r->objective.forward));
    VXKI_TRY(draw_samples(r, r->lead, NULL, &r->lead_samples, &r->objective.forward));
    vxk_log(VXK_LOG_INFO, "%s: sigma %.3g mm, %d samples, %zu candidates", s->name, sigma,
            r->lead_samples.count, r->count);
done:
    return st;
}

/* Makes the stage symmetric around `pose`, by adding the other image's edges in the overlap. */
static vxk_status look_back_from(race *r, const vxk_transform *pose)
{
    vxk_status st;
    vxk_transform back;
    if (!r->objective.backward.field)
        VXKI_TRY(aim_at(r, r->lead, &r->objective.backward));
    VXKI_TRY(vxk_transform_invert(pose, &back));
    st = draw_samples(r, r->other, &back, &r->other_samples, &r->objective.backward);
done:
    return st;
}

static vxk_status climb(race *r, vxki_candidate *candidates, size_t count)
{
    const stage *s = &r->stage;
    const vxki_climb plan = {s->stays_rigid ? VXK_MODEL_RIGID : (vxk_model)r->opts->model,
                             LONGEST_STEP * r->sigma, s->probe * r->sigma, s->tolerance * r->sigma,
                             s->most_steps};
    return vxki_climb_all(&r->objective, &r->body, plan, candidates, count);
}

/* The stages */

static double rival_distance(const race *r)
{
    return RIVAL_DISTANCE * vxki_body_size(&r->body);
}

static bool are_rivals(const race *r, const vxki_candidate *a, const vxki_candidate *b)
{
    return vxki_pose_distance(&r->body, &a->pose, &b->pose) >= rival_distance(r);
}

static vxki_search plan_search(const race *r, const vxk_transform *start)
{
    const vxk_register_opts *o = r->opts;
    const double radius = vxki_body_radius(&r->body), basin = BASIN * vxki_body_size(&r->body);
    vxki_search search = {*start,
                          o->search_distance == 0 ? 2 * radius : fmax(o->search_distance, 0),
                          fmax(o->search_degrees, 0) * VXKI_PI / 180, .seed = o->seed};
    const double shifts = 1 + search.distance / basin,
                 turns = 1 + 0.8 * search.radians * radius / basin;
    const double cells =
        r->body.rank == 2 ? 32 * shifts * shifts * turns : pow(shifts * turns, 3) / 3;
    if (search.distance > 0 || search.radians > 0)
        search.pose_count = (int64_t)fmin(ceil(cells), MOST_SEARCH_POSES);
    return search;
}

static vxk_status run_search(race *r, const vxki_search *search)
{
    vxk_status st;
    const size_t kept = (size_t)fmin(1.5 * sqrt((double)search->pose_count), MOST_CANDIDATES - 1);
    r->candidates[0].pose = search->start;
    r->count = 1 + kept;
    VXKI_TRY(begin_stage(r, &SEARCH, r->scales.sigma[0], 0));
    if (kept)
        VXKI_TRY(vxki_search_poses(&r->objective, &r->body, *search, r->candidates + 1, kept));
    VXKI_TRY(climb(r, r->candidates, r->count));
    double overlap = 0;
    for (size_t i = 0; i < r->count; i++)
        overlap = fmax(overlap, r->candidates[i].overlap);
    VXKI_REQUIRE(
        overlap > 0, VXK_ERR_DATA,
        "the images do not overlap anywhere within the search; start from their centres or "
        "from a known transform, or search further");
done:
    return st;
}

static const vxki_candidate *leader(const race *r)
{
    const vxki_candidate *best = r->candidates;
    for (size_t i = 1; i < r->count; i++)
        best = r->candidates[i].merit > best->merit ? &r->candidates[i] : best;
    return best;
}

/* An oval body, such as a head, fits well upside down, and may have no rival nearby. */
static vxk_status find_challenger(race *r)
{
    vxki_candidate turned[3];
    const size_t count = r->body.rank == 2 ? 1 : 3;
    for (size_t i = 0; i < count; i++) {
        double turn[3] = {0};
        turn[2 - i] = VXKI_PI;
        turned[i].pose = vxki_pose_turned(&r->body, &leader(r)->pose, turn, (double[3]){0});
    }
    const vxk_status st = climb(r, turned, count);
    if (st != VXK_OK)
        return st;
    vxki_candidates_thin(&r->body, turned, count, 1, 0);
    r->challenger = turned[0];
    r->is_challenged = r->challenger.merit > leader(r)->merit;
    return VXK_OK;
}

static vxk_status climb_challenger(race *r)
{
    const vxk_status st = r->is_challenged ? climb(r, &r->challenger, 1) : VXK_OK;
    r->is_challenged = r->is_challenged && r->challenger.merit > leader(r)->merit &&
                       are_rivals(r, &r->challenger, leader(r));
    return st;
}

/* The best distinct optima go on, with half of the places left to the leader's rivals. */
static vxk_status run_heat(race *r, int level)
{
    vxk_status st;
    const size_t places = level == 1 ? FIRST_HEAT : LATER_HEATS;
    const size_t distinct =
        vxki_candidates_thin(&r->body, r->candidates, r->count, r->count, r->scales.sigma[0]);
    r->count = 0;
    for (size_t i = 0, near_leader = 0; i < distinct && r->count < places; i++)
        if (are_rivals(r, &r->candidates[0], &r->candidates[i]) || near_leader++ < places / 2)
            r->candidates[r->count++] = r->candidates[i];
    VXKI_TRY(begin_stage(r, &HEAT, r->scales.sigma[level], 0.4 + 0.3 * level / r->scales.count));
    VXKI_TRY(climb(r, r->candidates, r->count));
    st = climb_challenger(r);
done:
    return st;
}

/* The other image's samples had no part in choosing the finalists, so they do not share the luck
 * of a false one. Sets the margin to 0 if the winner has no rival. */
static vxk_status run_final(race *r, double *margin)
{
    vxk_status st;
    vxki_candidate entered[FINALISTS];
    const size_t count =
        vxki_candidates_thin(&r->body, r->candidates, r->count, FINALISTS, rival_distance(r));
    r->count = count;
    VXKI_TRY(begin_stage(r, &FINAL, r->sigma, 0.7));
    for (size_t i = 0; i < count; i++) {
        VXKI_TRY(look_back_from(r, &r->candidates[i].pose));
        entered[i] = r->candidates[i];
        VXKI_TRY(vxki_objective_score(&r->objective, &entered[i], 1));
        VXKI_TRY(climb(r, &r->candidates[i], 1));
    }

    /* A finalist that climbed to the winner still competes from where it entered. */
    memcpy(r->candidates + count, entered, count * sizeof *entered);
    r->count = vxki_candidates_thin(&r->body, r->candidates, 2 * count, 2, rival_distance(r));
    const double chance = r->objective.forward.chance;
    const double lead = fmax(r->candidates[0].merit - chance, 1e-9);
    *margin = r->count < 2
                  ? 0
                  : lead / fmax(r->candidates[1].merit - chance, fmax(lead / LARGEST_MARGIN, 1e-9));
    r->count = 1;
    if (r->is_challenged)
        VXKI_TRY(look_back_from(r, &r->challenger.pose));
    VXKI_TRY(climb_challenger(r));
    if (r->is_challenged && r->challenger.merit - chance > CHALLENGER_MARGIN * lead)
        *margin = lead / (r->challenger.merit - chance);
done:
    return st;
}

static vxk_status run_polish(race *r)
{
    vxk_status st;
    const bool oriented = r->opts->metric == VXK_METRIC_ORIENTATION;
    VXKI_TRY(begin_stage(r, &POLISH, oriented ? r->sigma : r->scales.sharpest, 0.8));
    VXKI_TRY(look_back_from(r, &r->candidates[0].pose));
    VXKI_TRY(climb(r, r->candidates, 1));
    /* Samples drawn at the optimum make the result forget the path that led there, which rounding
     * changes from one device to the next. */
    r->stage.probe = SETTLING_PROBE;
    r->stage.tolerance = SETTLING_TOLERANCE;
    VXKI_TRY(look_back_from(r, &r->candidates[0].pose));
    VXKI_TRY(climb(r, r->candidates, 1));
    st = vxki_progress(r->opts->progress, r->opts->progress_user, 1);
done:
    return st;
}

static void judge(const race *r, const vxki_search *search, vxk_register_result *result)
{
    /* If a wide search led only to the winner, that is the best evidence of all. */
    const double span = search->distance + search->radians * vxki_body_radius(&r->body);
    if (result->margin == 0 && span >= 3 * rival_distance(r))
        result->margin = LARGEST_MARGIN;
    result->verdict = result->overlap < LEAST_OVERLAP ? VXK_VERDICT_LOW_OVERLAP
                      : result->margin == 0           ? VXK_VERDICT_UNCHECKED
                      : result->margin < LEAST_MARGIN ? VXK_VERDICT_AMBIGUOUS
                                                      : VXK_VERDICT_TRUSTED;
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

    const vxki_search search = plan_search(&r, &start);
    VXKI_TRY(run_search(&r, &search));
    if (search.pose_count)
        VXKI_TRY(find_challenger(&r));
    for (int level = 1; level < r.scales.count; level++)
        VXKI_TRY(run_heat(&r, level));
    VXKI_TRY(run_final(&r, &result->margin));
    VXKI_TRY(run_polish(&r));

    result->transform = r.candidates[0].pose;
    if (reversed)
        VXKI_TRY(vxk_transform_invert(&result->transform, &result->transform));
    result->score = r.candidates[0].merit;
    result->overlap = r.candidates[0].overlap;
    result->poses_scored = r.poses_scored;
    judge(&r, &search, result);
done:
    free(r.candidates);
    vxki_samples_free(&r.lead_samples);
    vxki_samples_free(&r.other_samples);
    return st;
}
