#include "axis_fit.h"

/* Of the variance of whole rows. It is added to both sides of the mismatch, so that a match of a
 * few featureless columns at the detector's edge scores as chance. */
static const double FEATURELESS = 0.001;
/* The same for the last fraction of a column, where the larger share would pull to the middle. */
static const double ROUNDING = 1e-7;
/* Stripes, scatter and the slant of a cone leave this much mismatch even at the true axis. */
static const double ORDINARY_MISMATCH = 0.005;
static const double FLAWLESS = 1e-4; /* Mismatches below this tell nothing apart. */
/* Lines that are extrapolated to the seam have more noise than those of the yardstick. */
static const double NOISE_SHARE = 0.3;
static const double LEAST_CONFIDENCE = 0.5;
static const double MOST_UNCERTAINTY = 1;   /* Columns. */
static const double LEAST_ROW_ERROR = 0.03; /* Columns: what aliasing leaves even without noise. */
static const double SURE = 3;               /* Standard errors. */
static const double HARMLESS_LEAN = 0.5;    /* Columns, at the outermost row. */

enum {
    EDGE_PLACES = 8, /* With the axis this near an edge, too few rays are measured twice. */
    FEWEST_ROWS = 3, /* For a tilt whose error can be told. */
    ALL_ROWS = -1
};

static double sum_at(const vxki_axis_curves *c, int kind, int64_t row, int64_t place)
{
    const float *sums = c->sums + kind * c->rows * c->places + place;
    if (row != ALL_ROWS)
        return sums[row * c->places];
    double total = 0;
    for (row = 0; row < c->rows; row++)
        total += sums[row * c->places];
    return total;
}

/* `floor` is added to both sides. */
static double mismatch_above(const vxki_axis_curves *c, int64_t row, int64_t place, double floor)
{
    const double variances = sum_at(c, VXKI_AXIS_VARIANCES, row, place) + floor;
    return variances > 0 ? (sum_at(c, VXKI_AXIS_DIFFERENCES, row, place) + floor) / variances : 1;
}

static double mismatch_at(const vxki_axis_curves *c, int64_t row, int64_t place)
{
    return mismatch_above(c, row, place,
                          ROUNDING * sum_at(c, VXKI_AXIS_VARIANCES, row, c->places / 2));
}

/* For choosing among valleys. With one pair, the rays that a place leaves unpaired count as noise,
 * so that it gains nothing by leaving them out. */
static double score_at(const vxki_axis_curves *c, int64_t place)
{
    const int64_t middle = c->places / 2;
    const double unpaired =
        sum_at(c, VXKI_AXIS_RAYS, ALL_ROWS, middle) - sum_at(c, VXKI_AXIS_RAYS, ALL_ROWS, place);
    const double noise = c->is_one_pair && unpaired > 0 ? unpaired * c->yardstick / NOISE_SHARE : 0;
    const double featureless = FEATURELESS * sum_at(c, VXKI_AXIS_VARIANCES, ALL_ROWS, middle);
    return mismatch_above(c, ALL_ROWS, place, featureless + (isfinite(noise) ? noise : 0));
}

typedef struct minimum {
    double column, error; /* The error is infinite if the curve has no minimum there. */
    double mismatch;
} minimum;

/* Goes downhill from `place`, and fits a parabola. */
static minimum descend(const vxki_axis_curves *c, int64_t row, int64_t place)
{
    double before, here, after;
    for (;; place += after < before ? 1 : -1) {
        if (place < EDGE_PLACES || place >= c->places - EDGE_PLACES)
            return (minimum){.column = (double)place / 2, .error = INFINITY, .mismatch = 1};
        before = mismatch_at(c, row, place - 1);
        here = mismatch_at(c, row, place);
        after = mismatch_at(c, row, place + 1);
        if (!(fmin(before, after) < here))
            break;
    }
    const double bend = before + after - 2 * here;
    if (!(bend > 0))
        return (minimum){.column = (double)place / 2, .error = INFINITY, .mismatch = here};
    const double offset = (before - after) / (2 * bend);
    const double least = fmax(here - bend * offset * offset / 2, 0);
    /* As in least squares. Smoothing leaves one independent ray in 2 sqrt(pi) sigma. */
    const double rays = sum_at(c, VXKI_AXIS_RAYS, row, place) / (2 * sqrt(VXKI_PI) * c->sigma);
    const double per_square_column = 2 * bend;
    /* Where the noise's slopes rival the object's, it digs valleys of its own. */
    const double noise = fmax(least, c->least_noise * sum_at(c, VXKI_AXIS_RAYS, row, place) /
                                         sum_at(c, VXKI_AXIS_VARIANCES, row, place));
    const double noise_slopes = noise / (c->sigma * c->sigma * per_square_column);
    return (minimum){.column = ((double)place + offset) / 2,
                     .error = (1 + 2 * noise_slopes) * sqrt(noise / (per_square_column * rays)),
                     .mismatch = least};
}

double vxki_least_mismatch(const vxki_axis_curves *curves, double column)
{
    return descend(curves, ALL_ROWS, llround(2 * column)).mismatch + FLAWLESS;
}

/* The lowest point of any valley that a ridge parts from the best one, or that of chance. */
static double best_rival(const double *curve, int64_t places, int64_t best)
{
    double rival = 1;
    for (int64_t step = -1; step <= 1; step += 2) {
        double ridge = curve[best];
        for (int64_t i = best; i >= 0 && i < places; i += step) {
            ridge = fmax(ridge, curve[i]);
            if (ridge - curve[i] > (ridge - curve[best]) / 4)
                rival = fmin(rival, curve[i]);
        }
    }
    return rival;
}

static double height_of(const vxki_axis_curves *c, int64_t row)
{
    return c->heights ? c->heights[row] : (double)row - vxki_half_span(c->rows);
}

/* Weighted sums of a straight line's fit. */
typedef struct line_fit {
    double count, weight, h, c, hh, hc, cc;
    double furthest; /* Of the heights. */
} line_fit;

/* Of each row's own column, less `column`, against its height. */
static line_fit fit_rows(const vxki_axis_curves *curves, double column)
{
    line_fit f = {0};
    for (int64_t row = 0; row < curves->rows; row++) {
        const minimum own = descend(curves, row, llround(2 * column));
        const double h = height_of(curves, row), c = own.column - column;
        f.furthest = fmax(f.furthest, fabs(h));
        if (own.mismatch > 1 - LEAST_CONFIDENCE || own.error > MOST_UNCERTAINTY)
            continue;
        const double w = 1 / (own.error * own.error + LEAST_ROW_ERROR * LEAST_ROW_ERROR);
        f.count++;
        f.weight += w;
        f.h += w * h;
        f.c += w * c;
        f.hh += w * h * h;
        f.hc += w * h * c;
        f.cc += w * c * c;
    }
    return f;
}

static void fit_tilt(const vxki_axis_curves *curves, vxk_axis *axis)
{
    const line_fit f = fit_rows(curves, axis->column);
    const double spread = f.count >= FEWEST_ROWS ? f.hh - f.h * f.h / f.weight : 0;
    if (!(spread > 0))
        return;
    const double slope = (f.hc - f.h * f.c / f.weight) / spread;
    const double misfit = f.cc - f.c * f.c / f.weight - slope * slope * spread;
    const double variance = fmax(misfit / (f.count - 2), 1); /* Of a row of weight 1. */
    axis->tilt = atan(slope) / vxki_radians(1);
    axis->tilted =
        fabs(slope) > SURE * sqrt(variance / spread) && fabs(slope) * f.furthest > HARMLESS_LEAN;
    if (!axis->tilted)
        return;
    const double mean_height = f.h / f.weight;
    axis->column += f.c / f.weight - slope * mean_height;
    axis->uncertainty = sqrt(variance * (1 / f.weight + mean_height * mean_height / spread));
}

/* The share of the mismatch at `place` that is accounted for. With wrong angles, the outline of
 * the object still gives one clear valley, but its floor is too high. */
static double explained_share(const vxki_axis_curves *c, int64_t place)
{
    const double explained = c->yardstick * sum_at(c, VXKI_AXIS_RAYS, ALL_ROWS, place) +
                             ORDINARY_MISMATCH * sum_at(c, VXKI_AXIS_VARIANCES, ALL_ROWS, place);
    return fmin(explained / sum_at(c, VXKI_AXIS_DIFFERENCES, ALL_ROWS, place), 1);
}

double vxki_noise_at(const vxki_axis_curves *curves, double column)
{
    const int64_t place = llround(2 * column);
    const double mean_square = sum_at(curves, VXKI_AXIS_DIFFERENCES, ALL_ROWS, place) /
                               fmax(sum_at(curves, VXKI_AXIS_RAYS, ALL_ROWS, place), 1);
    return curves->yardstick > NOISE_SHARE * mean_square ? mean_square : 0;
}

vxk_status vxki_fit_axis(const vxki_axis_curves *curves, vxk_axis *axis, double *mismatch)
{
    vxk_status st = VXK_OK;
    double *curve = NULL;
    VXKI_NEW(curve, curves->places);
    for (int64_t i = 0; i < curves->places; i++)
        curve[i] = score_at(curves, i);
    int64_t best = curves->places / 2;
    for (int64_t i = EDGE_PLACES; i < curves->places - EDGE_PLACES; i++)
        if (curve[i] < curve[best])
            best = i;

    const minimum found = descend(curves, ALL_ROWS, best);
    *axis = (vxk_axis){
        .column = found.column,
        .uncertainty = fmin(hypot(found.error, LEAST_ROW_ERROR), (double)curves->places / 2),
        .confidence = fmax(1 - curve[best] / best_rival(curve, curves->places, best), 0)};
    fit_tilt(curves, axis);
    if (!axis->tilted) /* Then no one column can suit all rows. */
        axis->confidence = fmin(axis->confidence, explained_share(curves, best));
    axis->doubtful = axis->confidence < LEAST_CONFIDENCE || axis->uncertainty > MOST_UNCERTAINTY;
    if (mismatch)
        memcpy(mismatch, curve, (size_t)curves->places * sizeof *curve);
done:
    free(curve);
    return st;
}
