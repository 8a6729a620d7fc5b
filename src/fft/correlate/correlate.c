/* Finds a shift at the highest peak of the correlation, refines it by Newton's method on the
 * Fourier series, and judges it. */
#include "passes.h"

#include <math.h>

enum {
    MOST_ROUNDS = 16, /* Three or four are usual. */
    LEAST_LENGTH = 4
};

static const double DEFAULT_SIGMA = 1;
static const double SETTLED_STEP = 1e-3; /* In voxels. */
/* A rival peak that is closer than this share of the height makes a shift doubtful. */
static const double LEAST_DISTINCTNESS = 0.2;
/* In standard deviations, over the highest peak that chance is likely to make. */
static const double MARGIN_OVER_CHANCE = 1;

/* Solves m x = b by Cholesky's method, and spoils `m`. False unless that is positive definite. */
static bool solve(double m[3][3], const double b[3], double x[3])
{
    for (int i = 0; i < 3; i++) {
        x[i] = b[i];
        for (int j = 0; j <= i; j++) {
            for (int k = 0; k < j; k++)
                m[i][j] -= m[i][k] * m[j][k];
            if (i == j && !(m[i][i] > 0))
                return false;
            m[i][j] = i == j ? sqrt(m[i][i]) : m[i][j] / m[j][j];
            x[i] = i == j ? x[i] / m[i][i] : x[i] - m[i][j] * x[j];
        }
    }
    for (int i = 2; i >= 0; i--) {
        for (int j = i + 1; j < 3; j++)
            x[i] -= m[j][i] * x[j];
        x[i] /= m[i][i];
    }
    return true;
}

/* Of the correlation's logarithm, which is concave over the whole of a peak, and a parabola for a
 * Gaussian. An axis of length 1 gets a curvature, so that nothing moves along it. */
static void log_derivatives(const vxki_correlation *c, const vxki_pair *pair, double gradient[3],
                            double curvature[3][3])
{
    for (int a = 0; a < 3; a++)
        gradient[a] = pair->gradient[a] / pair->value;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            curvature[a][b] = pair->curvature[a][b] / pair->value + gradient[a] * gradient[b] +
                              (a == b && c->size[a] == 1);
}

/* Returns the length of the step, which is at most the peak's width; or 0 if there is no peak. */
static double take_newton_step(const vxki_correlation *c, vxki_pair *pair)
{
    double gradient[3], curvature[3][3], step[3];
    if (!(pair->value > 0))
        return 0;
    log_derivatives(c, pair, gradient, curvature);
    if (!solve(curvature, gradient, step))
        return 0;
    const double widths =
        sqrt(step[0] * gradient[0] + step[1] * gradient[1] + step[2] * gradient[2]);
    double length = 0;
    for (int a = 0; a < 3; a++) {
        const double limit = 0.75 * (double)c->size[a]; /* Leaves an overlap. */
        step[a] /= fmax(widths, 1);
        pair->shift[a] = fmax(-limit, fmin(pair->shift[a] + step[a], limit));
        length = hypot(length, step[a]);
    }
    return length;
}

/* Each round moves the windows to the shifts so far. */
static vxk_status refine(vxki_correlation *c)
{
    vxk_status st = VXK_OK;
    bool all_settled = false;
    for (int round = 0; round < MOST_ROUNDS && !all_settled; round++) {
        if (!c->periodic)
            VXKI_TRY(vxki_correlate_spectra(c));
        VXKI_TRY(vxki_correlate_differentiate(c));
        all_settled = true;
        for (vxki_pair *pair = c->pairs; pair < c->pairs + c->count; pair++) {
            pair->has_settled = pair->has_settled || take_newton_step(c, pair) < SETTLED_STEP;
            all_settled = all_settled && pair->has_settled;
        }
    }
done:
    return st;
}

/* Stripes give a ridge, which only the windows bend. So in every direction the images must add at
 * least as much curvature again; without windows, a tenth of the slowest wave's. */
static bool is_ridge(const vxki_correlation *c, const vxki_pair *pair)
{
    double gradient[3], curvature[3][3], step[3];
    log_derivatives(c, pair, gradient, curvature);
    for (int a = 0; a < 3; a++) {
        if (c->size[a] == 1)
            continue;
        const vxki_window w = vxki_overlap_window(c->size[a], pair->shift[a]);
        /* The integrals of the squares of the window's slope, and of the window. */
        const double slopes = 2.4 / w.edge, values = w.high - w.low - 44.0 / 35 * w.edge;
        const double slowest_wave = 2 * VXKI_PI / (double)c->size[a];
        curvature[a][a] -= c->periodic ? 0.1 * slowest_wave * slowest_wave : 2 * slopes / values;
    }
    return !solve(curvature, gradient, step);
}

/* Fisher's test, with as many samples as the images have independent ones where they overlap. The
 * highest of n normal numbers is near sqrt(2 ln n). */
static bool is_chance(const vxki_correlation *c, const vxki_pair *pair, double correlation)
{
    double samples = pair->energies[0] * pair->energies[1] / pair->correlation_energy, tried = 1;
    for (int a = 0; a < 3; a++) {
        const vxki_window w = vxki_overlap_window(c->size[a], pair->shift[a]);
        if (!c->periodic && c->size[a] > 1)
            samples *= (w.high - w.low - w.edge) / (double)c->size[a];
        tried *= (double)VXKI_MIN(2 * c->reach[a] + 1, c->size[a]);
    }
    return !(atanh(correlation) * sqrt(samples) > sqrt(2 * log(tried)) + MARGIN_OVER_CHANCE);
}

static vxk_shift judge(const vxki_correlation *c, const vxki_pair *pair, const double max_shift[3])
{
    vxk_shift result = {.shift = {VXKI_SIZE_OF(pair->shift)}, .doubtful = true};
    if (!(pair->peaks[0] > 0 && pair->value > 0))
        return result;
    result.correlation = fmin(pair->value / sqrt(pair->energies[0] * pair->energies[1]), 1);
    result.distinctness = 1 - pair->peaks[1] / pair->peaks[0];
    result.doubtful = !pair->has_settled || result.distinctness < LEAST_DISTINCTNESS ||
                      is_ridge(c, pair) || is_chance(c, pair, result.correlation);
    for (int a = 0; a < 3; a++)
        result.doubtful |= max_shift[a] > 0 && fabs(pair->shift[a]) > max_shift[a];
    return result;
}

static vxk_status correlate(vxki_correlation *c, const vxk_image *fixed, const vxk_image *moving,
                            const double max_shift[3], vxk_shift *shifts)
{
    vxk_status st;
    VXKI_NEW(c->pairs, c->count);
    VXKI_TRY(vxki_fft_packed(c->fft, fixed, &c->inputs[0]));
    VXKI_TRY(vxki_fft_packed(c->fft, moving, &c->inputs[1]));
    VXKI_TRY(vxki_fft_image(2 * (c->size[0] / 2 + 1), c->task.size, &c->spectrum));
    VXKI_TRY(vxki_correlate_spectra(c));
    VXKI_TRY(vxki_correlate_search(c));
    VXKI_TRY(refine(c));
    for (size_t i = 0; i < c->count; i++)
        shifts[i] = judge(c, &c->pairs[i], max_shift);
done:
    free(c->pairs);
    vxk_image_release(c->inputs[0]);
    vxk_image_release(c->inputs[1]);
    vxk_image_release(c->spectrum);
    return st;
}

static vxk_status settle_axis(vxki_correlation *c, int axis, double max_shift)
{
    const bool is_compared = c->task.axes >> axis & 1;
    const int64_t length = is_compared ? c->task.size[axis] : 1;
    if (length > 1 && length < LEAST_LENGTH)
        return vxki_fail(VXK_ERR_ARG,
                         "vxk_cross_correlate: the length along %c is %" PRId64
                         ", which is too short to show a shift; it takes %d",
                         "xyz"[axis], length, LEAST_LENGTH);
    if (!(max_shift >= 0))
        return vxki_fail(VXK_ERR_ARG,
                         "vxk_cross_correlate: max_shift is %g along %c; use 0 or more", max_shift,
                         "xyz"[axis]);
    c->size[axis] = length;
    c->count *= (size_t)(c->task.size[axis] / length);
    c->reach[axis] = max_shift > 0 ? (int64_t)fmin(ceil(max_shift), (double)length) : length;
    return VXK_OK;
}

static vxk_status settle(vxki_correlation *c, const vxk_image *fixed, const vxk_image *moving,
                         const vxk_cross_correlate_opts *opts)
{
    static const char caller[] = "vxk_cross_correlate";
    vxk_status st;
    const vxk_image_desc first = vxk_image_describe(fixed), second = vxk_image_describe(moving);
    c->task =
        (vxki_fft_task){.size = {VXKI_SIZE_OF(second.size)}, .axes = opts->axes, .real = true};
    VXKI_REQUIRE(!opts->reserved, VXK_ERR_ARG, "%s: reserved is %d; leave it 0", caller,
                 opts->reserved);
    VXKI_REQUIRE(isfinite(opts->sigma) && opts->sigma <= VXK_FFT_MAX_LENGTH, VXK_ERR_ARG,
                 "%s: sigma is %g; use a number of voxels", caller, opts->sigma);
    VXKI_TRY(vxki_fft_settle_axes(caller, second.size, &c->task.axes));
    VXKI_REQUIRE((c->task.axes & (c->task.axes + 1)) == 0, VXK_ERR_ARG,
                 "%s: the axes must be x, or x and y, or all", caller);
    c->sigma = opts->sigma == 0 ? DEFAULT_SIGMA : fmax(opts->sigma, 0);
    c->periodic = opts->periodic;
    c->count = 1;
    for (int a = 0; a < 3; a++)
        VXKI_TRY(settle_axis(c, a, opts->max_shift[a]));
    c->fixed_repeats = !memcmp(first.size, c->size, sizeof c->size);
    VXKI_REQUIRE(c->fixed_repeats || !memcmp(first.size, second.size, sizeof first.size),
                 VXK_ERR_ARG,
                 "%s: fixed is " VXKI_SIZE_FORMAT ", but moving is " VXKI_SIZE_FORMAT
                 "; the sizes must match",
                 caller, VXKI_SIZE_OF(first.size), VXKI_SIZE_OF(second.size));
done:
    return st;
}

vxk_status vxk_cross_correlate(vxk_fft *fft, const vxk_image *fixed, const vxk_image *moving,
                               const vxk_cross_correlate_opts *opts, vxk_shift *shifts,
                               size_t count)
{
    vxk_status st;
    vxk_cross_correlate_opts settled;
    vxki_correlation c = {.fft = fft};
    VXKI_REQUIRE(fft && fixed && moving && shifts, VXK_ERR_ARG,
                 "%s: fft, fixed, moving or shifts is NULL", __func__);
    VXKI_TRY(vxki_opts_load(&settled, sizeof settled, opts));
    VXKI_TRY(settle(&c, fixed, moving, &settled));
    VXKI_REQUIRE(count == c.count, VXK_ERR_ARG, "%s: count is %zu, but the batch has %zu", __func__,
                 count, c.count);
    vxki_fft_enter(fft);
    st = vxki_fft_leave(fft, correlate(&c, fixed, moving, settled.max_shift, shifts));
done:
    return st;
}
