/* Finds how many of the given degrees make half a turn. The views are rebinned to parallel
 * projections in even directions, each with its rate of change, and pairs of these are mirrored at
 * every separation. The rates bridge the separations in between, and those past the scan's end. */
#include "angles.h"

enum {
    FEWEST_SAMPLES = 10,
    MOST_PAIRS = 12,
    MOST_DIRECTIONS = 361
};

/* Of the half width. The first follows the object through a wide gap; the second sees detail. */
static const double SIGMAS[] = {0.1, 0.04};
static const double LEAST_SPAN = 170, NEAREST = 40, FURTHEST = 280, WIDEST_GAP = 45; /* Degrees. */
/* The error in half a turn that passes: in degrees, and in steps. */
static const double TOLERANCE = 1, TOLERANCE_STEPS = 1.25;
/* How many times the mismatch at the best separation that of the given one must be. */
static const double CLEARLY_WORSE = 2;
static const double CHANCE_RAYS = 4; /* Independent ones, among which a fit gains that by luck. */
static const double MANY_RAYS = 16;  /* Too many for that, however noisy. */
static const double EXPECTED_SHARE = 0.1; /* Of the mismatch that an error of that angle makes. */
static const double LEAST_SHIFT = 0.2;    /* Columns. A mismatch must pass that of such a shift. */
/* With no better separation: the mismatch against the variance, and against views so far apart. */
static const double UNRELATED = 0.005, UNRELATED_DEGREES = 4;
/* A whole turn has no better separation only if it is wrong by a third. */
static const double UNRELATED_IN_A_TURN = 0.02;

typedef struct projections {
    vxki_profiles values, rates; /* NaN where the scan has no ray. The rates are per degree. */
    double step;                 /* Between directions. */
    double sigma, window;        /* Of the smoothing: in columns, and in degrees. */
} projections;

/* Sums over rays of the products of: the difference of a pair, its change with a shift, and with a
 * turn. */
typedef struct products {
    double dd, ds, dt, ss, st, tt;
} products;

/* The mean square mismatch at `apart` + x degrees is constant - 2 slope x + bend x^2. */
typedef struct match {
    double apart, constant, slope, bend;
    double variance, shift; /* Of the rays, and the mean square change that a column makes. */
    double rays;            /* Independent ones. */
} match;

static double mean_angle(const vxki_orbit *orbit, int64_t first, int64_t count)
{
    double sum = 0;
    for (int64_t i = first; i < first + count; i++)
        sum += orbit->angles[i];
    return sum / (double)count;
}

static int64_t first_near(const vxki_orbit *orbit, int64_t wanted, double angle)
{
    int64_t low = 0, high = orbit->count - wanted;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (angle - orbit->angles[middle] > orbit->angles[middle + wanted] - angle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Fits a line in the angle to sample x of the `fitted` views nearest to `angle`, in each row. */
static void fit_ray(const vxki_profiles *views, const vxki_orbit *orbit, int64_t fitted,
                    double angle, int64_t x, float *values, float *rates)
{
    const int64_t first = first_near(orbit, fitted, angle);
    const double mean = mean_angle(orbit, first, fitted);
    double spread = 0;
    for (int64_t i = first; i < first + fitted; i++)
        spread += pow(orbit->angles[i] - mean, 2);
    const double extent = orbit->angles[first + fitted - 1] - orbit->angles[first];
    const double usual = orbit->span * (double)fitted / (double)(orbit->count - 1);
    const bool is_seen =
        extent > 0 && fabs(angle - mean) <= extent && extent <= 2 * usual + orbit->step;
    for (int64_t at = x; at < vxki_profile_length(views); at += views->samples) {
        double sum = 0, moment = 0;
        for (int64_t i = first; i < first + fitted; i++) {
            sum += vxki_profile(views, i)[at];
            moment += vxki_profile(views, i)[at] * (orbit->angles[i] - mean);
        }
        rates[at] = is_seen ? (float)(moment / spread) : NAN;
        values[at] = (float)(sum / (double)fitted + rates[at] * (angle - mean));
    }
}

/* `window` is the degrees that a line is fitted over. */
static vxk_status rebin(const vxki_profiles *views, const vxki_orbit *orbit, double window,
                        double source_distance, projections *p)
{
    vxk_status st = VXK_OK;
    const double per_degree = (double)(orbit->count - 1) / orbit->span;
    const double wanted = ceil(fmax(window, 2 * orbit->step) * per_degree - 0.01);
    const int64_t fitted = VXKI_MIN(VXKI_MAX((int64_t)wanted, 2), orbit->count);
    const double first = mean_angle(orbit, 0, fitted);
    const double span = mean_angle(orbit, orbit->count - fitted, fitted) - first;
    p->values = *views;
    p->values.values = NULL;
    p->values.count = VXKI_MIN((int64_t)span + 2, MOST_DIRECTIONS);
    p->rates = p->values;
    p->window = (double)fitted / per_degree;
    p->step = span / (double)(p->values.count - 1);
    VXKI_NEW(p->values.values, vxki_profile_length(views) * p->values.count);
    VXKI_NEW(p->rates.values, vxki_profile_length(views) * p->values.count);
    for (int64_t x = 0; x < views->samples; x++) {
        const double across = ((double)x - vxki_half_span(views->samples)) * views->spacing;
        const double fan = source_distance > 0 ? atan(across / source_distance) : 0;
        for (int64_t i = 0; i < p->values.count; i++)
            fit_ray(views, orbit, fitted, first + (double)i * p->step + fan / vxki_radians(1), x,
                    vxki_profile(&p->values, i), vxki_profile(&p->rates, i));
    }
done:
    return st;
}

/* Sample x of one line meets sample `offset` + `sense` x of the other. */
typedef struct pairing {
    int64_t apart, offset, sense;
} pairing;

/* Adds one row of one pair of directions, less its own means, so that the beam may drift. */
static void add_line(const projections *p, pairing how, int64_t at, products *sums, match *m)
{
    const int64_t n = p->values.samples, far = at + how.apart * vxki_profile_length(&p->values);
    const float *a = p->values.values + at, *b = p->values.values + far;
    double count = 0, d = 0, s = 0, t = 0, level = 0;
    for (int64_t x = 1; x < n - 1; x++) {
        const int64_t y = how.offset + how.sense * x;
        if (y < 1 || y >= n - 1)
            continue;
        const double difference = (double)a[x] - b[y], mean = ((double)a[x] + b[y]) / 2;
        const double shift = (a[x + 1] - a[x - 1] + b[y + how.sense] - b[y - how.sense]) / 4.0;
        const double turn = (p->rates.values[at + x] + p->rates.values[far + y]) / 2.0;
        if (isnan(difference + shift))
            continue;
        count++, d += difference, s += shift, t += turn, level += mean;
        sums->dd += difference * difference, sums->ds += difference * shift;
        sums->dt += difference * turn, sums->ss += shift * shift;
        sums->st += shift * turn, sums->tt += turn * turn;
        m->variance += mean * mean;
    }
    const double share = 1 / fmax(count, 1);
    sums->dd -= d * d * share, sums->ds -= d * s * share, sums->dt -= d * t * share;
    sums->ss -= s * s * share, sums->st -= s * t * share, sums->tt -= t * t * share;
    m->variance -= level * level * share;
    m->rays += count;
}

/* Each row may shift a little by itself, as it does if the axis is tilted. */
static match match_pairs(const projections *p, pairing how)
{
    match m = {.apart = (double)how.apart * p->step};
    const int64_t choices = p->values.count - how.apart, pairs = VXKI_MIN(choices, MOST_PAIRS);
    for (int64_t row = 0; row < p->values.rows; row++) {
        products sums = {0};
        for (int64_t i = 0; i < pairs; i++) {
            const int64_t direction = (2 * i + 1) * choices / (2 * pairs);
            add_line(p, how, (direction * p->values.rows + row) * p->values.samples, &sums, &m);
        }
        const double per_shift = sums.ss > 0 ? 1 / sums.ss : 0;
        m.constant += sums.dd - sums.ds * sums.ds * per_shift;
        m.slope += sums.dt - sums.ds * sums.st * per_shift;
        m.bend += sums.tt - sums.st * sums.st * per_shift;
        m.shift += sums.ss / pow(p->values.spacing, 2);
    }
    const double share = 1 / fmax(m.rays, 1);
    m.constant *= share, m.slope *= share, m.bend *= share, m.variance *= share, m.shift *= share;
    m.constant = m.rays >= FEWEST_SAMPLES / 2.0 ? m.constant : INFINITY;
    const double apart_pairs = fmin(1 + (double)(choices - 1) * p->step / p->window, (double)pairs);
    m.rays *= apart_pairs / (double)pairs * p->values.spacing / vxki_independent_spacing(p->sigma);
    return m;
}

/* The best for an axis within a sixth of the width from the middle. */
static match best_offset(const projections *p, int64_t apart, int64_t sense)
{
    const int64_t n = p->values.samples, middle = sense < 0 ? n - 1 : 0;
    match best = {.constant = INFINITY};
    for (int64_t offset = middle - n / 3; offset <= middle + n / 3; offset++) {
        const match m = match_pairs(p, (pairing){apart, offset, sense});
        best = m.constant < best.constant ? m : best;
    }
    return best;
}

/* The least mismatch from `low` to `high` degrees of separation, and where that is. */
static double least_between(const match *m, double low, double high, double *where)
{
    const double free = m->bend > 0 ? m->slope / m->bend : 0;
    const double x = fmin(fmax(free, low - m->apart), high - m->apart);
    *where = m->apart + x;
    return fmax(m->constant - 2 * m->slope * x + m->bend * x * x, 0);
}

/* With few rays, some separation fits well by luck. */
static double handicap(const match *m)
{
    return CLEARLY_WORSE * (1 + CHANCE_RAYS / m->rays);
}

/* The separation that matches best, if that is clearly better than `mismatch`; else 0. Within the
 * scan it must lie behind a ridge, since a round object that changes with time would do without. */
static double find_better(const projections *p, double mismatch, double least_rays)
{
    double found = 0, lowest = INFINITY, ridge = 0, where;
    const int64_t end = p->values.count - 1, last = VXKI_MIN(end, (int64_t)(FURTHEST / p->step));
    for (int64_t apart = last % 2 + 2 * (int64_t)(NEAREST / p->step / 2); apart <= last;
         apart += 2) {
        const match m = best_offset(p, apart, -1);
        const double reach = apart == end ? WIDEST_GAP : p->step;
        const double least = least_between(&m, m.apart - p->step, m.apart + reach, &where);
        if (!isfinite(least))
            continue;
        if (least < lowest && m.rays >= least_rays &&
            handicap(&m) * least < fmin(mismatch, ridge)) {
            lowest = least;
            found = where;
        }
        ridge = fmax(ridge, least);
    }
    return found;
}

static match match_unmirrored(const projections *p, double degrees)
{
    return best_offset(p, VXKI_MIN(llround(ceil(degrees / p->step)), p->values.count - 1), 1);
}

static void judge_arc(const projections *p, const vxki_orbit *orbit, vxki_angle_finding *finding)
{
    double where;
    const double tolerance = fmax(TOLERANCE, TOLERANCE_STEPS * orbit->step);
    const match given = best_offset(p, VXKI_MIN(llround(180 / p->step), p->values.count - 1), -1);
    const double mismatch =
        least_between(&given, fmin(given.apart, 180 - tolerance), 180 + tolerance, &where);
    const match near = match_unmirrored(p, p->window);
    const double noise = least_between(&near, 0, near.apart, &where);
    if (!isfinite(mismatch) || mismatch <= given.shift * LEAST_SHIFT * LEAST_SHIFT)
        return;
    /* Sparse views change too much from one to the next to show their noise. */
    const bool may_be_noise = mismatch <= handicap(&given) * noise;
    if (may_be_noise && given.rays < MANY_RAYS)
        return;
    const double better = may_be_noise ? find_better(p, mismatch / CLEARLY_WORSE, MANY_RAYS)
                                       : find_better(p, mismatch, 0);
    /* An object with a symmetry of its own matches elsewhere too, but at 180 degrees nearly as
     * well. */
    const double error = fmin(fabs(better - 180), WIDEST_GAP / 3);
    if (better > 0 && error > tolerance &&
        mismatch > EXPECTED_SHARE * match_unmirrored(p, error).constant)
        finding->half_turn = better;
    /* No error of the angles makes more than the views differ among themselves. Stripes can. */
    const double widest = fmax(match_unmirrored(p, 45).constant, match_unmirrored(p, 90).constant);
    const double least_share = orbit->span > FURTHEST ? UNRELATED_IN_A_TURN : UNRELATED;
    const bool is_unrelated =
        mismatch > CLEARLY_WORSE * handicap(&given) * noise &&
        mismatch > fmax(least_share * given.variance, given.shift) &&
        mismatch < CLEARLY_WORSE * widest &&
        mismatch > match_unmirrored(p, UNRELATED_DEGREES + tolerance).constant;
    if (finding->half_turn > 0 || is_unrelated)
        finding->fault = VXK_ANGLES_WRONG_ARC;
}

static vxk_status check_at_scale(const vxki_profiles *binned, const vxki_orbit *orbit,
                                 vxki_columns range, double sigma, double source_distance,
                                 vxki_angle_finding *finding)
{
    vxk_status st;
    vxki_profiles views = {0};
    projections p = {.sigma = sigma};
    const double window = sigma / ((range.last - range.first) / 2) / vxki_radians(1);
    /* Nearer to the detector's sides, the smoothing would be lopsided. */
    const double last = binned->first + (double)(binned->samples - 1) * binned->spacing;
    range.first = fmax(range.first - sigma, binned->first + 2 * sigma);
    range.last = fmin(range.last + sigma, last - 2 * sigma);
    VXKI_TRY(vxki_smooth_profiles(binned, range, sigma, &views));
    if (views.samples < FEWEST_SAMPLES)
        goto done;
    VXKI_TRY(rebin(&views, orbit, window, source_distance, &p));
    judge_arc(&p, orbit, finding);
done:
    free(p.values.values);
    free(p.rates.values);
    free(views.values);
    return st;
}

vxk_status vxki_check_arc(const vxki_profiles *binned, const vxki_orbit *orbit, double axis,
                          double source_distance, vxki_angle_finding *finding)
{
    vxk_status st = VXK_OK;
    vxki_columns range = vxki_shaded_columns(binned);
    const double radius = (range.last - range.first) / 2;
    if (!isnan(axis)) { /* Only rays that are measured on both sides of it can be paired. */
        const double last = binned->first + (double)(binned->samples - 1) * binned->spacing;
        const double half =
            fmin(fmax(axis - range.first, range.last - axis), fmin(axis, last - axis));
        range = (vxki_columns){axis - half, axis + half};
    }
    const double half_width = (range.last - range.first) / 2;
    const double least = fmax(radius * vxki_radians(orbit->step), 1.2 * binned->spacing);
    vxki_orbit turn = *orbit; /* The first is enough. */
    while (turn.angles[turn.count - 1] > 360)
        turn.count--;
    turn.span = turn.angles[turn.count - 1];
    vxki_profiles of_turn = *binned;
    of_turn.count = turn.count;
    if (turn.span + orbit->step < LEAST_SPAN || half_width < 4 * least)
        return VXK_OK;
    for (size_t i = 0; i < VXKI_COUNT(SIGMAS) && !finding->fault; i++) {
        const double sigma = fmax(SIGMAS[i] * half_width, least);
        VXKI_TRY(check_at_scale(&of_turn, &turn, range, sigma, source_distance, finding));
        if (sigma == least)
            break;
    }
done:
    return st;
}
