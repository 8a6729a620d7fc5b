/* Refines the motion on overlapping patches. Each round aligns them all by the model, takes one
 * Newton step for every cut, and fits the model to those. So no single cut has to show a peak, and
 * no shift leans towards whole pixels. Global motion is the same model without its polynomial. */
#include "fit.h"
#include "spectra.h"

enum {
    USUAL_PATCHES = 5,
    LEAST_BINNED_PATCH = 16,
    COARSE_ROUNDS = 2,
    MOST_ROUNDS = 30
};

/* In the movie's units. */
static const double USUAL_LEAST_PATCH = 160, TOLERANCE = 0.7, MOST_ERROR = 0.5, SETTLED = 0.002;
static const double TAPER = 0.2; /* Neighbours overlap by as much. */
/* Multiples of the B factor. Blurred frames reach further, and suit a specimen without detail. */
static const double BLURS[] = {16, 4, 1};
static const double CLEAR_PEAK = 4; /* In standard errors, of all a patch's frames together. */
static const double WEAKEST_FRAME =
    0.3; /* Of the mean curvature. Steps would overshoot below it. */
static const double STILL_ERRORS = 4;

typedef struct refinement {
    vxki_movie *movie;
    vxki_spectra spectra;
    vxki_fit fit;
    int32_t *origins;
    double *aligned, *tracks; /* Of each cut: its shift by the model, and as measured from there. */
    double *strengths;        /* Of each frame's signal; 1 on average. */
    vxki_peak *peaks;
    double width; /* Of the sharpest peak that the present B factor allows. */
} refinement;

static bool is_rigid(const vxki_movie *movie)
{
    return movie->job->opts.patches[0] == 1 && movie->job->opts.patches[1] == 1;
}

static int patch_size(int64_t length, int count)
{
    return (int)((double)length / (count - (count - 1) * TAPER));
}

vxk_status vxki_movie_count_patches(vxki_movie *movie, int bin)
{
    const int64_t *size = movie->desc.size;
    const double shorter = (double)VXKI_MIN(size[0], size[1]);
    const double least = fmax(USUAL_LEAST_PATCH * movie->unit, LEAST_BINNED_PATCH * bin);
    const double usual = fmax(1, fmin(floor(shorter / least), USUAL_PATCHES));
    for (int a = 0; a < 2; a++) {
        int32_t *count = &movie->result.patches[a];
        /* Global motion is measured on patches too, which tells whether it is enough. */
        *count = is_rigid(movie) ? 0 : movie->job->opts.patches[a];
        if (!*count)
            *count = (int32_t)fmin(round(usual * (double)size[a] / shorter), VXK_MAX_MOVIE_PATCHES);
        if (patch_size(size[a] / bin, *count) < LEAST_BINNED_PATCH)
            return vxki_fail(VXK_ERR_ARG,
                             "%d patches along the %" PRId64 " pixels of %c would be under %d "
                             "pixels each; use fewer",
                             *count, size[a], "xy"[a], LEAST_BINNED_PATCH * bin);
    }
    return VXK_OK;
}

/* The cuts follow the shifts in whole bins, and keep as far from the edges as that takes. */
static void place_along(refinement *r, const vxki_cuts *cuts, int bin, int axis)
{
    const vxki_movie *movie = r->movie;
    const int32_t *counts = movie->result.patches;
    const double length = (double)movie->desc.size[axis];
    const double room = floor(length / bin) - cuts->size[axis];
    double low = INFINITY, high = -INFINITY;
    for (int frame = 0; frame < movie->frames; frame++) {
        low = fmin(low, movie->shifts[2 * frame + axis] / bin);
        high = fmax(high, movie->shifts[2 * frame + axis] / bin);
    }
    const double play = fmax(room - (high - low), room / 2);
    const double spread = vxki_cuts_spread(cuts, axis) * pow(bin / length, 2);
    for (int p = 0; p < cuts->patches; p++) {
        const int index = axis ? p / counts[0] : p % counts[0];
        const double across = counts[axis] > 1 ? index / (counts[axis] - 1.) - 0.5 : 0;
        double centre = 0;
        for (int frame = 0; frame < movie->frames; frame++) {
            const double shift = movie->shifts[2 * frame + axis];
            const double wanted = room / 2 + across * play + (low + high) / 2 - shift / bin;
            const double origin = fmax(0, fmin(round(wanted), room));
            r->origins[2 * (p * movie->frames + frame) + axis] = (int32_t)origin;
            centre += ((origin + cuts->size[axis] / 2.) * bin - 0.5 + shift) / movie->frames;
        }
        double *terms = r->fit.patches[p].terms;
        terms[1 + 2 * axis] = centre / length - 0.5;
        terms[2 + 2 * axis] = pow(terms[1 + 2 * axis], 2) + spread;
        terms[0] = 1;
        terms[5] = terms[1] * terms[3];
    }
}

static void choose_terms(refinement *r, bool local)
{
    const int32_t across = local ? r->movie->result.patches[0] : 1;
    const int32_t down = local ? r->movie->result.patches[1] : 1;
    const bool uses[6] = {true, across > 1, across > 2, down > 1, down > 2, across > 1 && down > 1};
    memcpy(r->fit.uses_term, uses, sizeof uses);
    r->movie->result.has_local = across > 1 || down > 1;
}

static void measure_strengths(refinement *r)
{
    const int frames = r->fit.frames;
    double mean = 0;
    for (int frame = 0; frame < frames; frame++) {
        r->strengths[frame] = 0;
        for (int p = 0; p < r->fit.patch_count; p++)
            r->strengths[frame] +=
                r->peaks[p * frames + frame].curve[0] + r->peaks[p * frames + frame].curve[1];
        mean += r->strengths[frame] / frames;
    }
    for (int frame = 0; frame < frames; frame++)
        r->strengths[frame] = fmax(r->strengths[frame] / mean, WEAKEST_FRAME);
}

/* One cut's curvature is too noisy to divide by, so the steps take the mean of the patch's. */
static void step_patch(refinement *r, int patch)
{
    const int frames = r->fit.frames, first = patch * frames;
    double height = 0, height_variance = 0, curve[3] = {0}, slope_variance[2] = {0};
    for (const vxki_peak *peak = r->peaks + first; peak < r->peaks + first + frames; peak++) {
        height += peak->height;
        height_variance += 2 * peak->height_variance; /* Every pair of frames counts twice. */
        for (int i = 0; i < 3; i++)
            curve[i] += peak->curve[i] / (frames - 1); /* The other frames come part of the way. */
        for (int a = 0; a < 2; a++)
            slope_variance[a] += peak->slope_variance[a] / frames;
    }
    const double determinant = curve[0] * curve[1] - curve[2] * curve[2];
    const bool is_seen =
        height > CLEAR_PEAK * sqrt(height_variance) && curve[0] > 0 && determinant > 0;
    for (int a = 0; a < 2; a++) {
        const double own = curve[!a] / determinant, other = -curve[2] / determinant;
        r->fit.patches[patch].variance[a] =
            is_seen ? own * own * slope_variance[a] + other * other * slope_variance[!a] : INFINITY;
        for (int cut = first; cut < first + frames; cut++) {
            const double *slope = r->peaks[cut].slope;
            const double step = (own * slope[a] + other * slope[!a]) / r->strengths[cut - first];
            r->tracks[2 * cut + a] = r->aligned[2 * cut + a] + (is_seen ? step : 0);
        }
    }
}

/* `error` gets about what a fit would leave. */
static vxk_status measure(refinement *r, double *error)
{
    vxk_status st;
    const vxki_fit *fit = &r->fit;
    for (int i = 0; i < 2 * fit->patch_count * fit->frames; i++)
        r->aligned[i] = vxki_fit_shift(fit, i / 2 / fit->frames, i / 2 % fit->frames, i % 2);
    VXKI_TRY(vxki_spectra_align(&r->spectra, r->aligned, NULL));
    VXKI_TRY(vxki_spectra_peaks(&r->spectra, r->peaks));
    measure_strengths(r);
    double precision = 0;
    for (int p = 0; p < fit->patch_count; p++) {
        step_patch(r, p);
        precision += 1 / (fit->patches[p].variance[0] + fit->patches[p].variance[1]);
    }
    *error = 1 / sqrt(precision);
done:
    return st;
}

/* Fits what was measured, and returns how far that moves the cuts, as a root mean square. */
static double refit(refinement *r)
{
    vxki_fit *fit = &r->fit;
    const int count = 2 * fit->patch_count * fit->frames;
    double squares = 0;
    vxki_fit_motion(fit);
    for (int i = 0; i < count; i++)
        squares += pow(vxki_fit_shift(fit, i / 2 / fit->frames, i / 2 % fit->frames, i % 2) -
                           r->aligned[i],
                       2);
    return sqrt(2 * squares / count);
}

static vxk_status blur_by(refinement *r, double multiple)
{
    r->width = sqrt(multiple * r->movie->b_factor) / (2 * VXKI_PI);
    return vxki_spectra_weigh(&r->spectra, multiple * r->movie->b_factor);
}

/* Works down to the B factor that promises the least error, unless the caller has chosen one. */
static vxk_status descend(refinement *r)
{
    vxk_status st = VXK_OK;
    double least = INFINITY, best = 1;
    for (size_t level = 0; level < VXKI_COUNT(BLURS); level++) {
        double error = 0;
        VXKI_TRY(blur_by(r, BLURS[level]));
        for (int round = 0; round < (BLURS[level] > 1 ? COARSE_ROUNDS : 1); round++) {
            VXKI_TRY(measure(r, &error));
            if (error < least &&
                error < r->width / 8) /* Else it could lose what the search found. */
                refit(r);
        }
        vxk_log(VXK_LOG_INFO, "movie: B factor %.0f leaves an error of %.3f pixels",
                BLURS[level] * r->movie->b_factor, error);
        if (error < least && r->movie->job->opts.b_factor == 0)
            best = BLURS[level];
        least = fmin(least, error);
    }
    st = blur_by(r, best);
done:
    return st;
}

static vxk_status converge(refinement *r)
{
    vxk_status st = VXK_OK;
    double change = INFINITY, error = 0;
    int round = 0;
    for (; round < MOST_ROUNDS && change > fmax(SETTLED * r->movie->unit, error / 20); round++) {
        VXKI_TRY(measure(r, &error));
        change = refit(r);
    }
    vxk_log(VXK_LOG_INFO, "movie: %d rounds; the last moved by %.4f pixels", round, change);
    if (change > r->fit.error)
        r->fit.error = change;
done:
    return st;
}

static bool most_agree(const vxki_fit *fit)
{
    return 3 * fit->agreeing >= 2 * fit->seen && 2 * fit->seen >= fit->patch_count;
}

static void judge(refinement *r)
{
    vxki_movie *movie = r->movie;
    const vxki_fit *fit = &r->fit;
    double weakness = 0, furthest = 0;
    for (int frame = 0; frame < fit->frames; frame++) {
        weakness += pow(r->strengths[frame], -2) / fit->frames;
        furthest = fmax(furthest, hypot(fit->shifts[2 * frame], fit->shifts[2 * frame + 1]));
    }
    movie->result.error = fit->error * sqrt(weakness);
    movie->result.patches_agreeing = fit->agreeing;
    memcpy(movie->result.motion.local, fit->local, sizeof fit->local);
    if (!fit->seen)
        vxki_movie_doubt(movie, "no patch shows enough of a specimen to measure its motion");
    else if (!(movie->result.error < MOST_ERROR * movie->unit))
        vxki_movie_doubt(movie, "noise leaves the motion uncertain by %.2g pixels",
                         movie->result.error);
    else if (furthest < STILL_ERRORS * movie->result.error && !movie->job->opts.no_fixed_pattern)
        vxki_movie_doubt(movie, VXKI_STILL_DOUBT);
}

static vxk_status settle(refinement *r)
{
    vxk_status st;
    vxki_movie *movie = r->movie;
    const vxki_fit *fit = &r->fit;
    choose_terms(r, !is_rigid(movie));
    VXKI_TRY(descend(r));
    VXKI_TRY(converge(r));
    const bool is_hopeless = *movie->job->doubt || !fit->seen;
    if (movie->result.has_local && !most_agree(fit)) {
        if (!is_hopeless)
            vxk_log(VXK_LOG_WARNINGS,
                    "only %d of the %d patches agree on a local motion, so only the global motion "
                    "is corrected",
                    fit->agreeing, fit->patch_count);
        choose_terms(r, false);
        memset(r->fit.local, 0, sizeof r->fit.local);
        VXKI_TRY(converge(r));
    } else if (fit->agreeing < fit->seen && !is_hopeless) {
        vxk_log(VXK_LOG_WARNINGS,
                "%d of the %d patches move otherwise than the %s motion has it, and stay blurred",
                fit->seen - fit->agreeing, fit->patch_count,
                movie->result.has_local ? "local" : "global");
    }
    judge(r);
done:
    return st;
}

vxk_status vxki_movie_refine(vxki_movie *movie, const vxki_binned *binned, bool without_pattern)
{
    vxk_status st;
    const int32_t *counts = movie->result.patches;
    vxki_cuts cuts = {.patches = counts[0] * counts[1], .taper = TAPER};
    const int cut_count = cuts.patches * movie->frames;
    refinement r = {.movie = movie,
                    .fit = {.frames = movie->frames,
                            .patch_count = cuts.patches,
                            .times = movie->times,
                            .tolerance = TOLERANCE * movie->unit,
                            .shifts = movie->shifts}};
    VXKI_NEW(r.fit.patches, cuts.patches);
    VXKI_NEW(r.origins, 2 * cut_count);
    VXKI_NEW(r.aligned, 2 * cut_count);
    VXKI_NEW(r.tracks, 2 * cut_count);
    VXKI_NEW(r.strengths, movie->frames);
    VXKI_NEW(r.peaks, cut_count);
    r.fit.tracks = r.tracks;
    cuts.origins = r.origins;
    for (int a = 0; a < 2; a++) {
        cuts.size[a] =
            vxki_fast_length_within(patch_size(movie->desc.size[a] / binned->bin, counts[a]));
        place_along(&r, &cuts, binned->bin, a);
    }
    VXKI_TRY(vxki_spectra_create(movie, binned, &cuts, without_pattern, &r.spectra));
    st = settle(&r);
done:
    vxki_spectra_clear(&r.spectra);
    free(r.fit.patches);
    free(r.origins);
    free(r.aligned);
    free(r.tracks);
    free(r.strengths);
    free(r.peaks);
    return st;
}
