/* The course of the refinement on patches, and its part of the verdict. */
#include "patches.h"

enum {
    STRAY_REACH = 24 /* In binned pixels. */
};

static const double MOST_ERROR = 0.4;    /* In the movie's units. */
static const double STILL_ERRORS = 3;    /* Motion within as many errors may be none. */
static const double MOST_STRAIN = 0.02;  /* The greatest local shift, over the side. */
static const double LEAST_HEIGHT = 0.15; /* Of a frame's peak, over the mean of all. */
/* A stray patch's peak, over the root mean square of its map, and over the map's middle. */
static const double STRAY_CLEARNESS = 5, STRAY_ADVANTAGE = 1.7;
/* Above this phase, a specimen is well apart from any pattern. */
static const double AMPLE_PHASE = 1.8;
static const double MOSTLY = 0.75;
static const double PULL_REACH = 1.5;         /* In radians of the typical wave. */
static const double MOST_PATTERN_SHARE = 0.5; /* With more, its pull cannot be estimated. */

typedef struct outcome {
    bool has_given_up; /* The local motion. */
    double pull;       /* The most by which a fixed pattern may have held the shifts back. */
} outcome;

static int count_strays(const vxki_patches *r)
{
    int count = 0;
    for (int p = 0; p < r->fit.patch_count; p++)
        count += r->fit.patches[p].has_strayed;
    return count;
}

static void choose_terms(vxki_patches *r, bool local)
{
    const int32_t across = local ? r->movie->result.patches[0] : 1;
    const int32_t down = local ? r->movie->result.patches[1] : 1;
    const bool uses[6] = {true, across > 1, across > 2, down > 1, down > 2, across > 1 && down > 1};
    memcpy(r->fit.uses_term, uses, sizeof uses);
    r->movie->result.has_local = across > 1 || down > 1;
}

/* A patch that drifts off by more than its peak's width takes no telling steps. But its frames then
 * match those that follow at an offset. */
static vxk_status find_strays(vxki_patches *r)
{
    vxk_status st;
    float *maps = NULL;
    const int *size = r->cuts.size;
    const int reach = VXKI_MIN(STRAY_REACH, VXKI_MIN(size[0], size[1]) / 2 - 1);
    const int samples = (2 * reach + 1) * (2 * reach + 1);
    VXKI_NEW(maps, samples * r->fit.patch_count);
    VXKI_TRY(vxki_spectra_maps(&r->spectra, vxki_drift_lag(r->fit.frames), reach, maps));
    for (int p = 0; p < r->fit.patch_count; p++) {
        const float *map = maps + p * samples;
        double power = 0;
        for (int i = 0; i < samples; i++)
            power += (double)map[i] * map[i] / samples;
        const double height = vxki_find_summit(map, reach).height;
        r->fit.patches[p].has_strayed =
            height > STRAY_CLEARNESS * sqrt(power) && height > STRAY_ADVANTAGE * map[samples / 2];
    }
done:
    free(maps);
    return st;
}

/* A few patches always fit some polynomial, but no specimen stretches like that. */
static bool is_plausible(const vxki_patches *r)
{
    const vxki_fit *fit = &r->fit;
    const double side = (double)VXKI_MAX(r->movie->desc.size[0], r->movie->desc.size[1]);
    for (int i = 0; i < 2 * fit->patch_count * fit->frames; i++)
        if (fabs(r->aligned[i] - fit->shifts[i % (2 * fit->frames)]) > MOST_STRAIN * side)
            return false;
    return true;
}

static bool most_agree(const vxki_patches *r)
{
    const int shown = r->fit.seen + count_strays(r);
    return 3 * r->fit.agreeing >= 2 * shown && 2 * shown >= r->fit.patch_count;
}

/* The root mean square of the cuts' shifts about their patches' means. */
static double spread_of(const vxki_patches *r)
{
    double squares = 0;
    for (int p = 0; p < r->fit.patch_count; p++)
        squares +=
            pow(vxki_shifts_spread(r->aligned + 2 * p * r->fit.frames, r->fit.frames, NULL), 2);
    return sqrt(squares / r->fit.patch_count);
}

/* The specimen's typical frequency, in radians per pixel. */
static double wave_of(const vxki_patches *r)
{
    double height = 0, curve = 0;
    for (int cut = 0; cut < r->fit.patch_count * r->fit.frames; cut++) {
        height += r->peaks[cut].height;
        curve += (r->peaks[cut].curve[0] + r->peaks[cut].curve[1]) / 2;
    }
    return sqrt(fmax(curve / height, 0));
}

static vxk_status settle(vxki_patches *r, const vxki_binned *binned, bool without_pattern,
                         outcome *o)
{
    vxk_status st;

    vxki_spectra_clear(&r->spectra);
    VXKI_TRY(vxki_spectra_create(r->movie, binned, &r->cuts, without_pattern, &r->spectra));
    choose_terms(r, !vxki_movie_is_rigid(r->movie));

    for (int p = 0; p < r->fit.patch_count; p++)
        r->fit.patches[p].has_strayed = false;
    VXKI_TRY(vxki_patches_descend(r));
    VXKI_TRY(vxki_patches_converge(r));
    if (r->fit.patch_count > 1)
        VXKI_TRY(find_strays(r));
    if (count_strays(r))
        VXKI_TRY(vxki_patches_converge(r));
    o->has_given_up = r->movie->result.has_local && !(most_agree(r) && is_plausible(r));
    if (o->has_given_up) {
        choose_terms(r, false);
        memset(r->fit.local, 0, sizeof r->fit.local);
        st = vxki_patches_converge(r);
    }
done:
    return st;
}

/* A fixed pattern's share of the frames' common signal. */
typedef struct share {
    double likely, most;
    bool is_clear;
} share;

static vxk_status measure_share(vxki_patches *r, evidence_kind kind, share *s)
{
    vxki_evidence e = {0};
    const vxk_status st = vxki_spectra_weigh_evidence(&r->spectra, r->aligned, kind, &e);
    const double whole = fmax(e.whole, 1e-3), seen = fmax(e.seen, 0);
    *s = (share){
        .likely = seen / whole, .most = (seen + 2) / whole, .is_clear = seen > VXKI_CLEAR_PEAK};
    return st;
}

/* A fixed pattern pulls the frames that are aligned as they are towards each other, by its share of
 * their signal, and as far as its peak reaches. If that outweighs the noise, the work starts again
 * without the pattern: from the shifts that the search `found` that way, or if that is NULL from
 * stretched ones. That is not done lightly, since it takes radiation damage for motion. */
static vxk_status undo_pull_of_pattern(vxki_patches *r, const vxki_binned *binned,
                                       const double *found, outcome *o)
{
    vxk_status st;
    vxki_fit *fit = &r->fit;
    share still, pattern;
    VXKI_TRY(measure_share(r, EVIDENCE_OF_STILL, &still));
    VXKI_TRY(measure_share(r, EVIDENCE_OF_PATTERN, &pattern));
    const double spread = spread_of(r), wave = wave_of(r), reach = fmin(spread, PULL_REACH / wave);
    const double most = fmin(still.most, pattern.most);
    o->pull = still.is_clear && most > MOST_PATTERN_SHARE ? INFINITY : reach * most;
    vxk_log(VXK_LOG_INFO,
            "movie: the share that stands still is %.3f, and that of a pattern %.3f; it pulls by "
            "at most %.3f pixels",
            still.likely, pattern.likely, o->pull);
    const bool is_worth_it = pattern.is_clear && reach * pattern.likely > fit->error &&
                             pattern.likely > MOSTLY * still.likely &&
                             (found || (1 + still.likely) * spread * wave > VXKI_PARTING_PHASE);
    if (!is_worth_it && !(found && o->pull > MOST_ERROR * r->movie->unit))
        goto done;
    /* Past a radian or so, the share grows no further. */
    const double stretch = fmin(1 + still.likely, fmax(1, 1 / (spread * wave)));
    for (int i = 0; i < 2 * fit->frames; i++)
        fit->shifts[i] = found ? found[i] : fit->shifts[i] * stretch;
    memset(fit->local, 0, sizeof fit->local);
    VXKI_TRY(settle(r, binned, true, o));
    /* What stands still and is no pattern is damage, which now pulls instead. A strong pattern
     * hides it. */
    o->pull =
        still.likely < MOST_PATTERN_SHARE ? reach * fmax(still.likely - pattern.likely, 0) : 0;
    if (pattern.is_clear && !o->has_given_up && !count_strays(r))
        vxk_log(VXK_LOG_WARNINGS,
                "the frames have a fixed pattern, which was allowed for but stays in the sum; "
                "the gain may be missing or out of date");
done:
    return st;
}

/* The search can take the ghosts of the other frames for a match, where a frame shows no specimen.
 */
static void doubt_empty_frames(vxki_patches *r)
{
    const int frames = r->fit.frames, cuts = r->fit.patch_count * frames;
    double mean = 0;
    int count = 0, first = 0;
    for (int cut = 0; cut < cuts; cut++)
        mean += r->peaks[cut].height / frames;
    for (int frame = frames - 1; frame >= 0; frame--) {
        double height = 0;
        for (int cut = frame; cut < cuts; cut += frames)
            height += r->peaks[cut].height;
        count += height < LEAST_HEIGHT * mean;
        first = height < LEAST_HEIGHT * mean ? frame : first;
    }
    if (count)
        vxki_movie_doubt_frames(r->movie, count, first);
}

static void judge(vxki_patches *r, const outcome *o)
{
    vxki_movie *movie = r->movie;
    vxk_movie_result *result = &movie->result;
    const vxki_fit *fit = &r->fit;
    const double spread = spread_of(r), most = MOST_ERROR * movie->unit;
    double weakness = 0;
    for (int frame = 0; frame < fit->frames; frame++)
        weakness += pow(r->strengths[frame], -2) / fit->frames;
    result->error = fit->error * sqrt(weakness);
    result->patches_agreeing = fit->agreeing;
    memcpy(result->motion.local, fit->local, sizeof fit->local);
    /* Without the pattern, a short track could as well be shorter still, and then settles slowly.
     */
    const double phase = spread * wave_of(r);
    const bool is_parted = !r->spectra.band.without_pattern ||
                           (phase > VXKI_PARTING_PHASE && (r->has_settled || phase > AMPLE_PHASE));
    if (!fit->seen)
        vxki_movie_doubt(movie, "no patch shows enough of a specimen to measure its motion");
    else if (!(result->error < most))
        vxki_movie_doubt(movie, "noise leaves the motion uncertain by %.2g pixels", result->error);
    else if (!movie->job->opts.no_fixed_pattern &&
             (spread < STILL_ERRORS * result->error || o->pull > most || !is_parted))
        vxki_movie_doubt(movie,
                         "too little is seen to move to tell the specimen from the camera's fixed "
                         "pattern; check the gain, or set no_fixed_pattern if there is none");
    doubt_empty_frames(r);
    if (o->has_given_up)
        vxk_log(
            VXK_LOG_WARNINGS,
            "the %d patches do not agree on a local motion, so only the global motion is corrected",
            fit->patch_count);
    else if (!*movie->job->doubt && fit->agreeing < fit->seen + count_strays(r))
        vxk_log(VXK_LOG_WARNINGS,
                "%d of the %d patches move otherwise than the %s motion has it, and stay blurred",
                fit->seen + count_strays(r) - fit->agreeing, fit->patch_count,
                result->has_local ? "local" : "global");
}

vxk_status vxki_movie_refine(vxki_movie *movie, const vxki_binned *binned, bool was_parted)
{
    vxk_status st;
    vxki_patches r;
    outcome o = {0};
    double *found = NULL;
    VXKI_TRY(vxki_patches_create(movie, binned->bin, &r));
    VXKI_NEW(found, 2 * movie->frames);
    memcpy(found, movie->shifts, 2 * (size_t)movie->frames * sizeof *found);
    VXKI_TRY(settle(&r, binned, false, &o));
    /* Patches that disagree pass for a pattern. There is none if the shifts have not shrunk. */
    const bool only_disagree = o.has_given_up && was_parted &&
                               vxki_shifts_spread(movie->shifts, movie->frames, NULL) >
                                   MOSTLY * vxki_shifts_spread(found, movie->frames, NULL);
    if (vxki_movie_minds_pattern(movie) && !*movie->job->doubt && !only_disagree)
        VXKI_TRY(undo_pull_of_pattern(&r, binned, was_parted ? found : NULL, &o));
    judge(&r, &o);
done:
    vxki_patches_clear(&r);
    free(found);
    return st;
}
