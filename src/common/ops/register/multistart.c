#include "multistart.h"

#include "verdict.h"

enum {
    MOST_SEARCH_POSES = 1 << 21,
    MOST_CANDIDATES = 2560,
    FIRST_ROUND = 64,  /* Optima that go on from the search, */
    LATER_ROUNDS = 16, /* then from level to level, */
    FINALISTS = 4,     /* then to be judged from both sides. */
    AUDIT_POSES =
        3000, /* A thin search of the default range, where a narrower one was asked for. */
    AUDIT_STARTS = 48,
    OUTSIDERS = 4 /* That go on from the coarsest level. */
};

/* How near a random pose must fall to ascend to an optimum, in sizes of the smaller image. */
static const double BASIN = 0.11;
/* Of the best score. Coarse levels are noisy, so an outsider a little behind may yet lead. */
static const double KEEPING_UP = 0.8;

/* Each stage has fewer candidates than the last, and spends the time on more samples. More samples
 * fill more bins, and can afford weaker edges, which are then trusted less. */
static const vxki_stage_settings SEARCH = {.name = "search",
                                           .samples = 600,
                                           .percentile = 0.6,
                                           .softness = 0.3,
                                           .exponent = 2,
                                           .bins = 14,
                                           .stays_rigid = true, /* Scale would fit false optima. */
                                           .most_steps = 4,
                                           .probe = 1,
                                           .tolerance = 0.2};
static const vxki_stage_settings ROUND = {.name = "round",
                                          .samples = 2000,
                                          .percentile = 0.6,
                                          .softness = 0.3,
                                          .exponent = 2,
                                          .bins = 20,
                                          .most_steps = 8,
                                          .probe = 0.7,
                                          .tolerance = 0.1};
static const vxki_stage_settings FINAL = {.name = "final",
                                          .samples = 10000,
                                          .percentile = 0.45,
                                          .softness = 0.4,
                                          .exponent = 2,
                                          .bins = 24,
                                          .most_steps = 8,
                                          .probe = 0.7,
                                          .tolerance = 0.1};
static const vxki_stage_settings POLISH = {.name = "polish",
                                           .samples = 50000,
                                           .percentile = 0.45,
                                           .softness = 0.4,
                                           .exponent = 4, /* A sharper peak, now that it is near. */
                                           .bins = 32,
                                           .within_overlap = true,
                                           .most_steps = 25,
                                           .probe = 0.8,
                                           .tolerance = 0.1};
/* Ultrasound shows a boundary as a line with two flanks. If only the crests of the edges counted, a
 * scale could gain by putting the outer flanks on them. */
static const double BROAD_EDGES = 0.3;
static const double SETTLING_PROBE = 0.5, SETTLING_TOLERANCE = 0.01; /* For the polish's end. */

typedef struct multistart {
    vxki_pair pair;
    vxki_stage stage; /* The current one. */
    vxki_candidate *candidates;
    size_t count;
    /* Poses outside the search, for as long as they keep up with its best. They cannot win, and can
     * only cast doubt. */
    vxki_candidate outsiders[VXKI_MOST_SYMMETRIES + AUDIT_STARTS];
    size_t outsider_count;
    vxki_evidence evidence;
} multistart;

static vxk_status report_progress(const multistart *m, double fraction)
{
    return vxki_progress(m->pair.opts->progress, m->pair.opts->progress_user, fraction);
}

static vxk_status begin_stage(multistart *m, const vxki_stage_settings *settings, double sigma,
                              double progress)
{
    m->stage.settings = *settings;
    m->stage.sigma = sigma;
    const vxk_status st = report_progress(m, progress);
    return st == VXK_OK ? vxki_stage_begin(&m->stage) : st;
}

static bool are_rivals(const multistart *m, const vxki_candidate *a, const vxki_candidate *b)
{
    const vxki_body *body = &m->pair.body;
    return vxki_pose_distance(body, &a->pose, &b->pose) >= vxki_rival_distance(body);
}

static const vxki_candidate *best_candidate(const multistart *m)
{
    const vxki_candidate *best = m->candidates;
    for (size_t i = 1; i < m->count; i++)
        if (m->candidates[i].merit > best->merit)
            best = &m->candidates[i];
    return best;
}

/* The search */

/* The ranges are as in vxk_register_opts. There are enough poses for one to fall in any basin. */
static vxki_search plan_search(const vxki_pair *pair, const vxk_transform *start, double distance,
                               double degrees)
{
    const double radius = vxki_body_radius(&pair->body);
    const double basin = BASIN * vxki_body_size(&pair->body);
    vxki_search search = {.start = *start,
                          .distance = distance == 0 ? 2 * radius : fmax(distance, 0),
                          .radians = fmax(degrees, 0) * VXKI_PI / 180,
                          .seed = pair->opts->seed};
    /* A turn moves the data by its distance from the axis, which is 0.8 of the radius. */
    const double shifts = 1 + search.distance / basin;
    const double turns = 1 + 0.8 * search.radians * radius / basin;
    /* A plane has so few basins that it can afford many poses for each. */
    const double poses =
        pair->body.rank == 2 ? 32 * shifts * shifts * turns : pow(shifts * turns, 3) / 3;
    if (search.distance > 0 || search.radians > 0)
        search.pose_count = (int64_t)fmin(ceil(poses), MOST_SEARCH_POSES);
    return search;
}

static vxk_status run_search(multistart *m)
{
    vxk_status st;
    const vxki_search *search = &m->evidence.asked;
    /* This many ascents take about as long as the random poses did. */
    const size_t kept = (size_t)fmin(1.5 * sqrt((double)search->pose_count), MOST_CANDIDATES - 1);
    m->candidates[0].pose = search->start;
    m->count = 1 + kept;
    VXKI_TRY(begin_stage(m, &SEARCH, m->pair.scales.sigma[0], 0));
    if (kept)
        VXKI_TRY(vxki_search_poses(&m->stage.objective, &m->pair.body, *search, m->candidates + 1,
                                   kept));
    VXKI_TRY(vxki_stage_optimise(&m->stage, m->candidates, m->count));
    double overlap = 0;
    for (size_t i = 0; i < m->count; i++)
        overlap = fmax(overlap, m->candidates[i].overlap);
    VXKI_REQUIRE(
        overlap > 0, VXK_ERR_DATA,
        "the images do not overlap anywhere within the search; start from their centres or "
        "from a known transform, or search further");
done:
    return st;
}

/* Outsiders */

static void drop_lagging_outsiders(multistart *m)
{
    const vxki_candidate *best = best_candidate(m);
    const double least = KEEPING_UP * vxki_above_chance(&m->stage, best);
    size_t ahead = 0;
    for (size_t i = 0; i < m->outsider_count; i++)
        if (vxki_above_chance(&m->stage, &m->outsiders[i]) > least &&
            are_rivals(m, &m->outsiders[i], best))
            m->outsiders[ahead++] = m->outsiders[i];
    m->outsider_count = vxki_candidates_thin(&m->pair.body, m->outsiders, ahead, OUTSIDERS,
                                             vxki_rival_distance(&m->pair.body));
}

/* A rounded body, such as a head, fits well on its side or mirrored, and may have no rival nearby.
 * So the best pose is also tried under each symmetry of a cube. */
static vxk_status find_outsiders(multistart *m)
{
    vxk_status st;
    const vxki_body *body = &m->pair.body;
    vxk_transform turned[VXKI_MOST_SYMMETRIES];
    m->outsider_count = vxki_pose_symmetries(body, &best_candidate(m)->pose, turned);
    for (size_t i = 0; i < m->outsider_count; i++)
        m->outsiders[i].pose = turned[i];

    vxki_search audit = m->evidence.usual;
    if (m->evidence.asked.distance < audit.distance || m->evidence.asked.radians < audit.radians) {
        audit.pose_count = AUDIT_POSES;
        VXKI_TRY(vxki_search_poses(&m->stage.objective, body, audit,
                                   m->outsiders + m->outsider_count, AUDIT_STARTS));
        m->outsider_count += AUDIT_STARTS;
    }
    VXKI_TRY(vxki_stage_optimise(&m->stage, m->outsiders, m->outsider_count));
    drop_lagging_outsiders(m);
done:
    return st;
}

/* The rounds */

/* The best distinct optima go on, with half of the places left to rivals of the very best. */
static vxk_status run_round(multistart *m, int level)
{
    vxk_status st;
    const vxki_scales *scales = &m->pair.scales;
    const size_t places = level == 1 ? FIRST_ROUND : LATER_ROUNDS;
    const size_t distinct =
        vxki_candidates_thin(&m->pair.body, m->candidates, m->count, m->count, scales->sigma[0]);
    m->count = 0;
    for (size_t i = 0, near_best = 0; i < distinct && m->count < places; i++)
        if (are_rivals(m, &m->candidates[0], &m->candidates[i]) || near_best++ < places / 2)
            m->candidates[m->count++] = m->candidates[i];
    VXKI_TRY(begin_stage(m, &ROUND, scales->sigma[level], 0.4 + 0.3 * level / scales->count));

    /* The outsiders ascend in the same batches, which saves their trips to the device. */
    vxki_candidate *outsiders = m->candidates + m->count;
    memcpy(outsiders, m->outsiders, m->outsider_count * sizeof *outsiders);
    VXKI_TRY(vxki_stage_optimise(&m->stage, m->candidates, m->count + m->outsider_count));
    memcpy(m->outsiders, outsiders, m->outsider_count * sizeof *outsiders);
    drop_lagging_outsiders(m);
done:
    return st;
}

static vxk_status score_outsider(multistart *m)
{
    vxk_status st;
    VXKI_TRY(vxki_stage_make_symmetric(&m->stage, &m->outsiders[0].pose));
    VXKI_TRY(vxki_stage_optimise(&m->stage, m->outsiders, 1));
    m->evidence.outsider = m->outsiders[0].pose;
    m->evidence.over_outsider = vxki_margin(vxki_above_chance(&m->stage, m->candidates),
                                            vxki_above_chance(&m->stage, m->outsiders));
done:
    return st;
}

/* The larger image's samples had no part in choosing the finalists, so they do not share the luck
 * of a false one. Leaves the winner alone among the candidates. */
static vxk_status run_final(multistart *m)
{
    vxk_status st;
    const vxki_body *body = &m->pair.body;
    const double apart = vxki_rival_distance(body);
    const bool outsider_leads =
        m->outsider_count && m->outsiders[0].merit > best_candidate(m)->merit;
    const size_t count = vxki_candidates_thin(body, m->candidates, m->count, FINALISTS, apart);
    /* A finalist that ascends to the winner still competes from where it entered. */
    vxki_candidate *entered = m->candidates + count;
    VXKI_TRY(begin_stage(m, &FINAL, m->stage.sigma, 0.7));
    for (size_t i = 0; i < count; i++) {
        VXKI_TRY(vxki_stage_make_symmetric(&m->stage, &m->candidates[i].pose));
        entered[i] = m->candidates[i];
        VXKI_TRY(vxki_objective_score(&m->stage.objective, &entered[i], 1));
        VXKI_TRY(vxki_stage_optimise(&m->stage, &m->candidates[i], 1));
    }
    if (vxki_candidates_thin(body, m->candidates, 2 * count, 2, apart) == 2)
        m->evidence.over_rival =
            vxki_margin_over_rival(&m->stage, &m->candidates[0], &m->candidates[1]);
    m->count = 1;
    if (outsider_leads)
        st = score_outsider(m);
done:
    return st;
}

static vxk_status run_polish(multistart *m)
{
    vxk_status st;
    vxki_candidate *winner = m->candidates;
    const bool oriented = m->stage.kind == VXK_METRIC_ORIENTATION;
    const vxki_scales *scales = &m->pair.scales;
    vxki_stage_settings settings = POLISH;
    if (m->pair.opts->model != VXK_MODEL_RIGID)
        settings.percentile = settings.softness = BROAD_EDGES;
    VXKI_TRY(begin_stage(m, &settings,
                         oriented ? scales->polish_gradients : scales->polish_intensities, 0.8));
    VXKI_TRY(vxki_stage_make_symmetric(&m->stage, &winner->pose));
    VXKI_TRY(vxki_stage_optimise(&m->stage, winner, 1));
    /* Samples drawn at the optimum make the result forget the path that led there, which rounding
     * changes from one device to the next. */
    m->stage.settings.probe = SETTLING_PROBE;
    m->stage.settings.tolerance = SETTLING_TOLERANCE;
    VXKI_TRY(vxki_stage_make_symmetric(&m->stage, &winner->pose));
    st = vxki_stage_optimise(&m->stage, winner, 1);
done:
    return st;
}

static vxk_transform starting_transform(const vxki_metric_input *fixed,
                                        const vxki_metric_input *moving, const vxk_register_opts *o)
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
    /* Images of about one size keep their roles, so that noise in the volumes cannot swap them. */
    const bool reversed = 1.5 * moving->input.volume < fixed->input.volume;
    multistart m = {.pair = {.ctx = ctx,
                             .opts = opts,
                             .smaller = reversed ? moving : fixed,
                             .larger = reversed ? fixed : moving}};
    vxki_pair *pair = &m.pair;
    pair->body = vxki_body_of(&pair->smaller->input);
    pair->scales =
        vxki_scales_for(&fixed->input, &moving->input, &pair->body, opts->finest_sigma, 0);
    m.stage = (vxki_stage){.pair = pair, .kind = (vxk_metric_kind)opts->metric, .seed = opts->seed};
    VXKI_NEW(m.candidates, MOST_CANDIDATES);
    vxk_transform start = result->start = starting_transform(&fixed->input, &moving->input, opts);
    if (reversed)
        VXKI_TRY(vxk_transform_invert(&start, &start));
    pair->start = start;
    m.evidence.asked = plan_search(pair, &start, opts->search_distance, opts->search_degrees);
    m.evidence.usual = plan_search(pair, &start, 0, VXKI_SEARCH_DEGREES);

    VXKI_TRY(run_search(&m));
    VXKI_TRY(find_outsiders(&m));
    if (m.stage.kind == VXK_METRIC_ORIENTATION) {
        const double least = vxki_crossed_blur(&pair->smaller->input, &pair->larger->input,
                                               &best_candidate(&m)->pose);
        pair->scales =
            vxki_scales_for(&fixed->input, &moving->input, &pair->body, opts->finest_sigma, least);
    }
    for (int level = 1; level < pair->scales.count; level++)
        VXKI_TRY(run_round(&m, level));
    VXKI_TRY(run_final(&m));
    VXKI_TRY(run_polish(&m));
    const vxki_candidate *winner = m.candidates;
    VXKI_TRY(vxki_judge(pair, winner, &m.evidence, result));

    result->transform = winner->pose;
    if (reversed)
        VXKI_TRY(vxk_transform_invert(&result->transform, &result->transform));
    result->score = winner->merit;
    result->overlap = winner->overlap;
    result->poses_scored = pair->poses_scored;
    result->background = moving->input.background;
    st = report_progress(&m, 1);
done:
    free(m.candidates);
    vxki_stage_free(&m.stage);
    return st;
}
