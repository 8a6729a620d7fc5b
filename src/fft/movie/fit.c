/* Each patch's track is reduced to a cubic in time, in an orthonormal basis. The three parts of
 * that are then independent, and each is fitted across the patches by itself. */
#include "fit.h"

enum {
    TERMS = 6,
    POWERS = 3,
    REWEIGHTINGS = 8
};

/* No model follows a specimen more closely than this, in pixels. */
static const double MODEL_ERROR = 0.01;
/* In tolerances. It only matters for terms that the patches leave open. */
static const double EXPECTED_TERM = 10;
/* Multiples of what noise leaves on average, in a track's smooth part and in all of it. */
static const double SMOOTH_NOISE_BOUND = 4, ROUGH_NOISE_BOUND = 2.5;

/* Row n holds the factors of 1, t, t^2 and t^3 in polynomial n, of which the first is constant. */
typedef struct time_basis {
    int count; /* Without that first. */
    double factors[1 + POWERS][1 + POWERS];
} time_basis;

static double cubic_at(const double factors[1 + POWERS], double t)
{
    return factors[0] + t * (factors[1] + t * (factors[2] + t * factors[3]));
}

static double inner_product(const vxki_fit *fit, const double *a, const double *b)
{
    double sum = 0;
    for (int frame = 0; frame < fit->frames; frame++)
        sum += cubic_at(a, fit->times[frame]) * cubic_at(b, fit->times[frame]);
    return sum;
}

static time_basis make_time_basis(const vxki_fit *fit)
{
    time_basis basis = {.count = VXKI_MIN(POWERS, fit->frames - 1)};
    for (int n = 0; n <= basis.count; n++) {
        double *own = basis.factors[n];
        own[n] = 1;
        for (int earlier = 0; earlier < n; earlier++) {
            const double overlap = inner_product(fit, own, basis.factors[earlier]);
            for (int i = 0; i <= earlier; i++)
                own[i] -= overlap * basis.factors[earlier][i];
        }
        const double norm = sqrt(inner_product(fit, own, own));
        for (int i = 0; i <= n; i++)
            own[i] /= norm;
    }
    return basis;
}

static double track_at(const vxki_fit *fit, int patch, int frame, int axis)
{
    return fit->tracks[2 * (patch * fit->frames + frame) + axis];
}

static bool is_seen(const vxki_patch *patch)
{
    return isfinite(patch->variance[0] + patch->variance[1]);
}

static double weight_of(const vxki_patch *patch, int axis)
{
    return patch->trust / (patch->variance[axis] + MODEL_ERROR * MODEL_ERROR);
}

/* Gauss and Jordan's elimination. The matrix is positive definite, so it needs no pivots. */
static void solve(double rows[TERMS][TERMS + 1], double solution[TERMS])
{
    for (int pivot = 0; pivot < TERMS; pivot++)
        for (int row = 0; row < TERMS; row++) {
            const double factor = rows[row][pivot] / rows[pivot][pivot];
            for (int i = 0; i <= TERMS && row != pivot; i++)
                rows[row][i] -= factor * rows[pivot][i];
        }
    for (int i = 0; i < TERMS; i++)
        solution[i] = rows[i][TERMS] / rows[i][i];
}

static double surface_at(const double surface[TERMS], const vxki_patch *patch)
{
    double sum = 0;
    for (int i = 0; i < TERMS; i++)
        sum += surface[i] * patch->terms[i];
    return sum;
}

/* Fits one part of the tracks. `mean` gets its weighted mean, and the result is the chi-square by
 * which the surface is better than that. */
static double fit_surface(const vxki_fit *fit, int axis, int part, double surface[TERMS],
                          double *mean)
{
    double rows[TERMS][TERMS + 1] = {{0}}, explained = 0;
    for (const vxki_patch *p = fit->patches; p < fit->patches + fit->patch_count; p++)
        for (int i = 0; i < TERMS; i++) {
            const double weighted = fit->uses_term[i] * weight_of(p, axis) * p->terms[i];
            for (int j = 0; j < TERMS; j++)
                rows[i][j] += fit->uses_term[j] * weighted * p->terms[j];
            rows[i][TERMS] += weighted * p->smooth[axis][part];
        }
    *mean = rows[0][TERMS] / rows[0][0];
    for (int i = 1; i < TERMS; i++)
        rows[i][i] += 1 / (pow(EXPECTED_TERM * fit->tolerance, 2) * fit->frames);
    solve(rows, surface);
    for (const vxki_patch *p = fit->patches; p < fit->patches + fit->patch_count; p++)
        explained += weight_of(p, axis) * pow(surface_at(surface, p) - *mean, 2);
    return explained;
}

/* Fits both axes, and shrinks them towards their means by the share that noise accounts for, as
 * James and Stein do. So local motion that is not there is not made up. Returns how many degrees of
 * freedom that leaves for each axis. */
static double fit_part(const vxki_fit *fit, int part, double surfaces[2][TERMS])
{
    double means[2], explained = 0, freedom = -1;
    for (int i = 0; i < TERMS; i++)
        freedom += fit->uses_term[i];
    for (int a = 0; a < 2; a++)
        explained += fit_surface(fit, a, part, surfaces[a], &means[a]);
    const double kept = explained > 2 * freedom ? 1 - 2 * freedom / explained : 0;
    for (int a = 0; a < 2; a++)
        for (int i = 0; i < TERMS; i++)
            surfaces[a][i] = kept * surfaces[a][i] + (i ? 0 : (1 - kept) * means[a]);
    return kept * freedom;
}

static double noise_of(const vxki_patch *patch)
{
    return patch->variance[0] + patch->variance[1];
}

/* The least misfit that over half of the patches stay within. */
static double median_misfit(const vxki_fit *fit)
{
    double median = INFINITY;
    for (const vxki_patch *p = fit->patches; p < fit->patches + fit->patch_count; p++) {
        int within = 0;
        for (const vxki_patch *q = fit->patches; q < fit->patches + fit->patch_count; q++)
            within += is_seen(q) && q->misfit <= p->misfit;
        if (2 * within > fit->seen)
            median = fmin(median, p->misfit);
    }
    return median;
}

static void reweigh(vxki_fit *fit, int parts, double surfaces[POWERS][2][TERMS])
{
    for (vxki_patch *p = fit->patches; p < fit->patches + fit->patch_count; p++) {
        p->misfit = 0;
        for (int i = 0; i < 2 * parts; i++)
            p->misfit += pow(p->smooth[i % 2][i / 2] - surface_at(surfaces[i / 2][i % 2], p), 2);
        p->misfit /= fit->frames;
    }
    const double usual = fmax(4 * median_misfit(fit), pow(fit->tolerance / 4, 2));
    for (vxki_patch *p = fit->patches; p < fit->patches + fit->patch_count; p++) {
        const double by_noise = SMOOTH_NOISE_BOUND * parts * noise_of(p) / fit->frames;
        p->trust = 1 / (1 + pow(p->misfit / (usual + by_noise), 2));
        p->agrees = is_seen(p) && p->misfit < pow(fit->tolerance, 2) + by_noise;
    }
}

static double local_at(const vxki_fit *fit, int patch, int frame, int axis)
{
    const double t = fit->times[frame];
    double sum = 0;
    for (int i = 0; i < TERMS; i++) {
        const double *powers = fit->local[axis][i];
        sum += fit->patches[patch].terms[i] * t * (powers[0] + t * (powers[1] + t * powers[2]));
    }
    return sum;
}

double vxki_fit_shift(const vxki_fit *fit, int patch, int frame, int axis)
{
    return fit->shifts[2 * frame + axis] + local_at(fit, patch, frame, axis);
}

/* What the polynomial leaves, as a mean over the patches. Returns its variance. */
static double fit_shifts(vxki_fit *fit, int axis)
{
    double total = 0, first = 0;
    for (int p = 0; p < fit->patch_count; p++)
        total += weight_of(&fit->patches[p], axis);
    for (int frame = 0; frame < fit->frames; frame++) {
        double sum = 0;
        for (int p = 0; p < fit->patch_count; p++)
            sum += weight_of(&fit->patches[p], axis) *
                   (track_at(fit, p, frame, axis) - local_at(fit, p, frame, axis));
        first = frame ? first : sum;
        fit->shifts[2 * frame + axis] = (sum - first) / total;
    }
    return 1 / total;
}

/* The variance of a patch's track about the model, with what no cubic follows. */
static double roughness_of(const vxki_fit *fit, int patch)
{
    double variance = 0;
    for (int a = 0; a < 2; a++) {
        double mean = 0;
        for (int frame = 0; frame < fit->frames; frame++) {
            const double left =
                track_at(fit, patch, frame, a) - vxki_fit_shift(fit, patch, frame, a);
            mean += left / fit->frames;
            variance += left * left / fit->frames;
        }
        variance -= mean * mean;
    }
    return variance;
}

static void take_smooth_parts(vxki_fit *fit, const time_basis *basis)
{
    fit->seen = 0;
    for (int p = 0; p < fit->patch_count; p++) {
        vxki_patch *patch = &fit->patches[p];
        fit->seen += is_seen(patch);
        patch->trust = 1;
        memset(patch->smooth, 0, sizeof patch->smooth);
        for (int frame = 0; frame < fit->frames; frame++)
            for (int i = 0; i < 2 * basis->count; i++)
                patch->smooth[i % 2][i / 2] +=
                    track_at(fit, p, frame, i % 2) *
                    cubic_at(basis->factors[1 + i / 2], fit->times[frame]);
    }
}

void vxki_fit_motion(vxki_fit *fit)
{
    const time_basis basis = make_time_basis(fit);
    double surfaces[POWERS][2][TERMS] = {{{0}}}, freedom = 0;
    take_smooth_parts(fit, &basis);
    fit->agreeing = 0;
    fit->error = INFINITY;
    if (!fit->seen)
        return;
    for (int round = 0; round < REWEIGHTINGS; round++) {
        freedom = 0;
        for (int part = 0; part < basis.count; part++)
            freedom += fit_part(fit, part, surfaces[part]);
        reweigh(fit, basis.count, surfaces);
    }

    /* The shifts take up the constant term, and each patch's own constant takes t^0. */
    memset(fit->local, 0, sizeof fit->local);
    for (int part = 0; part < basis.count; part++)
        for (int a = 0; a < 2; a++)
            for (int i = 1; i < TERMS; i++)
                for (int power = 0; power < POWERS; power++)
                    fit->local[a][i][power] +=
                        surfaces[part][a][i] * basis.factors[1 + part][1 + power];
    const double variance = fit_shifts(fit, 0) + fit_shifts(fit, 1);
    fit->error = sqrt(variance * (1 + freedom / fit->frames));
    for (int p = 0; p < fit->patch_count; p++) {
        vxki_patch *patch = &fit->patches[p];
        patch->agrees &=
            roughness_of(fit, p) < pow(fit->tolerance, 2) + ROUGH_NOISE_BOUND * noise_of(patch);
        fit->agreeing += patch->agrees;
    }
}

double vxki_shifts_spread(const double *shifts, int frames, double *greatest)
{
    double mean[2] = {0}, squares = 0, furthest = 0;
    for (int i = 0; i < 2 * frames; i++)
        mean[i % 2] += shifts[i] / frames;

    for (int frame = 0; frame < frames; frame++) {
        const double distance = hypot(shifts[2 * frame] - mean[0], shifts[2 * frame + 1] - mean[1]);
        squares += distance * distance;
        furthest = fmax(furthest, distance);
    }
    if (greatest)
        *greatest = furthest;
    return sqrt(squares / frames);
}
