#include "patches.h"

enum {
    COARSE_ROUNDS = 2,
    MOST_ROUNDS = 18
};

/* Multiples of the B factor. Blurred frames reach further, and suit a specimen without detail. */
static const double BLURS[] = {16, 4, 1};
static const double SETTLED = 0.005; /* In the movie's units. */
/* Of the mean curvature. Steps would overshoot below it. */
static const double WEAKEST_FRAME = 0.3;
static const double BLANK_VARIANCE = 1e-8; /* Of the noisiest cut's. Less is only rounding. */

static void measure_strengths(vxki_patches *r)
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
static void step_patch(vxki_patches *r, int patch, double least_variance)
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
    const bool is_seen = !r->fit.patches[patch].has_strayed && height_variance > least_variance &&
                         height > VXKI_CLEAR_PEAK * sqrt(height_variance) && curve[0] > 0 &&
                         determinant > 0;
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
static vxk_status measure(vxki_patches *r, double *error)
{
    vxk_status st;
    const vxki_fit *fit = &r->fit;
    for (int i = 0; i < 2 * fit->patch_count * fit->frames; i++)
        r->aligned[i] = vxki_fit_shift(fit, i / 2 / fit->frames, i / 2 % fit->frames, i % 2);
    VXKI_TRY(vxki_spectra_align(&r->spectra, r->aligned));
    VXKI_TRY(vxki_spectra_peaks(&r->spectra, r->peaks));
    measure_strengths(r);
    double precision = 0, noisiest = 0;
    for (int cut = 0; cut < fit->patch_count * fit->frames; cut++)
        noisiest = fmax(noisiest, r->peaks[cut].height_variance);
    for (int p = 0; p < fit->patch_count; p++) {
        step_patch(r, p, BLANK_VARIANCE * noisiest);
        precision += 1 / (fit->patches[p].variance[0] + fit->patches[p].variance[1]);
    }
    *error = 1 / sqrt(precision);
done:
    return st;
}

/* Fits what was measured, and returns how far that moves the cuts, as a root mean square. */
static double refit(vxki_patches *r)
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

vxk_status vxki_patches_descend(vxki_patches *r)
{
    vxk_status st = VXK_OK;
    double least = INFINITY, best = 1;
    for (size_t level = 0; level < VXKI_COUNT(BLURS); level++) {
        double error = 0;
        const double b_factor = BLURS[level] * r->movie->b_factor;
        const double peak_width = sqrt(b_factor) / (2 * VXKI_PI);
        VXKI_TRY(vxki_spectra_filter(&r->spectra, b_factor));
        for (int round = 0; round < (BLURS[level] > 1 ? COARSE_ROUNDS : 1); round++) {
            VXKI_TRY(measure(r, &error));
            /* Noisier steps could lose what the search found. */
            if (error < least && error < peak_width / 8)
                refit(r);
        }
        vxk_log(VXK_LOG_INFO, "movie: B factor %.0f leaves an error of %.3f pixels", b_factor,
                error);
        if (error < least && r->movie->job->opts.b_factor == 0)
            best = BLURS[level];
        least = fmin(least, error);
    }
    st = vxki_spectra_filter(&r->spectra, best * r->movie->b_factor);
done:
    return st;
}

vxk_status vxki_patches_converge(vxki_patches *r)
{
    vxk_status st = VXK_OK;
    double change = INFINITY, error = 0;
    int round = 0;
    r->has_settled = false;
    for (; round < MOST_ROUNDS && !r->has_settled; round++) {
        VXKI_TRY(measure(r, &error));
        change = refit(r);
        r->has_settled = change < fmax(SETTLED * r->movie->unit, error / 20);
    }
    vxk_log(VXK_LOG_INFO, "movie: %d rounds; the last moved by %.4f pixels", round, change);
    if (change > r->fit.error)
        r->fit.error = change;
done:
    return st;
}
