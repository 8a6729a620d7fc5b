/* Warnings of projections that are no line integrals of an object in air. */
#include "checks.h"

enum {
    LINES = PROBE_VIEWS * PROBE_ROWS,
    FEWEST_LINES = 4 /* Of the probe, that make a finding; fewer may be bad pixels. */
};

/* Of the largest line integral: less is air, give or take the drift of the beam. */
static const double AIR_SHARE = 0.15;
/* Of the noise's deviation: what the median of a row's end does not reach by chance. */
static const double AIR_NOISES = 4;

/* The median size of x1 - (x0 + x2) / 2 in normal noise of deviation 1: 0.6745 sqrt(3 / 2). */
static const double MEDIAN_BEND = 0.826;
/* The dimmer end of a row of counts has at least this share of the brighter one. */
static const double EVEN_BEAM_SHARE = 0.9;

/* Of a probe. A line is one row of one view. */
typedef struct summary {
    double low, high; /* Leaving out a few bad pixels. */
    double mean, noise;
    double air;            /* What passes for 0. */
    double ends[2][LINES]; /* At the first and last columns, sorted. */
    double typical_end[2];
} summary;

static int by_size(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Sorts the values, and gives the one at `rank`. */
static double ranked(double values[LINES], int rank)
{
    qsort(values, LINES, sizeof *values, by_size);
    return values[rank];
}

static double median_of_three(const float *v)
{
    return fmaxf(fminf(v[0], v[1]), fminf(fmaxf(v[0], v[1]), v[2]));
}

static summary summarise(const vxki_probe *probe)
{
    _Static_assert(PROBE_EDGE == 3, "a row's end is the median of three");
    summary s = {0};
    double lows[LINES], highs[LINES], bends[LINES];
    for (int line = 0; line < LINES; line++) {
        const float *row = probe->values[line / PROBE_ROWS][line % PROBE_ROWS];
        lows[line] = highs[line] = row[0];
        for (int c = 0; c < PROBE_COLUMNS; c++) {
            lows[line] = VXKI_MIN(lows[line], row[c]);
            highs[line] = VXKI_MAX(highs[line], row[c]);
            s.mean += (double)row[c] / (LINES * PROBE_COLUMNS);
        }
        const float *last = row + PROBE_COLUMNS - PROBE_EDGE, *end = line % 2 ? last : row;
        s.ends[0][line] = median_of_three(row);
        s.ends[1][line] = median_of_three(last);
        bends[line] = fabs(end[1] - ((double)end[0] + end[2]) / 2);
    }
    /* A bad pixel is bad in every view, and so in up to one line of each. */
    s.low = ranked(lows, PROBE_VIEWS);
    s.high = ranked(highs, LINES - 1 - PROBE_VIEWS);
    s.noise = ranked(bends, LINES / 2) / MEDIAN_BEND;
    s.air = fmax(AIR_SHARE * fmax(s.high, -s.low), AIR_NOISES * s.noise);
    for (int side = 0; side < 2; side++)
        s.typical_end[side] = ranked(s.ends[side], LINES / 2);
    return s;
}

static bool warn_of_counts(const summary *s)
{
    const double end = fmax(s->typical_end[0], s->typical_end[1]);
    const double other = fmin(s->typical_end[0], s->typical_end[1]);
    /* Counts are brightest in the air, and about as bright at both ends. */
    if (end <= s->air || end < s->mean || other < EVEN_BEAM_SHARE * end)
        return false;
    vxk_log(VXK_LOG_WARNINGS,
            "the projections look like raw counts or transmissions, not line integrals: they are "
            "about %.4g at their sides, where air gives 0, and no higher in the middle; give the "
            "flat field (--flat, --flat-value or line_integrals). If they are line integrals, "
            "they are truncated",
            end);
    return true;
}

static bool warn_of_negatives(const summary *s)
{
    const bool air_is_negative = fmin(s->typical_end[0], s->typical_end[1]) < -s->air;
    const bool object_is_negative = s->mean < 0 && s->low < -s->air && -s->low > 2 * s->high;
    if (!air_is_negative && !object_is_negative)
        return false;
    vxk_log(VXK_LOG_WARNINGS,
            "the line integrals are negative, down to %.4g, which no absorbing object gives; check "
            "the sign of the logarithm, and that the flat field is not too low",
            s->low);
    return true;
}

bool vxki_warn_of_integrals(const vxki_cone *cone, const vxki_probe *probe, bool narrow_side_is_cut)
{
    if (cone->pixels[1] < 4 * PROBE_EDGE) /* Too narrow to tell its ends from its middle. */
        return false;
    const summary s = summarise(probe);
    if (warn_of_counts(&s) || warn_of_negatives(&s))
        return true;
    const int narrow_side = vxki_axis_place(cone) > 0.5;
    double end = 0;
    for (int side = 0; side < 2; side++)
        if (side != narrow_side || !narrow_side_is_cut)
            end = fmax(end, s.ends[side][LINES - FEWEST_LINES]);
    if (end <= s.air)
        return false;
    vxk_log(
        VXK_LOG_WARNINGS,
        "the projections are truncated: they reach %.4g at the detector's side, against %.4g "
        "within, where air gives 0; what lies beyond was not measured, so the densities are "
        "estimates: least sure at the rim, and a tenth or more too low if a dense shell such as "
        "a skull is cut. If the object does fit, they may be raw counts, "
        "or have too high a flat field",
        end, s.high);
    return true;
}

bool vxki_narrow_side_cuts_object(const vxki_cone *cone, const vxki_probe *probe)
{
    const summary s = summarise(probe);
    return s.ends[vxki_axis_place(cone) > 0.5][LINES - FEWEST_LINES] > s.air;
}

/* Whether the ray passes the volume's side, at a height that the volume spans. */
static bool passes_beside(const vxki_cone *cone, const vxk_transform *to_place, vxki_ray ray)
{
    double p[3], d[3], half[3]; /* The ray's point and direction, along a, b and c. */
    vxk_transform_point(to_place, ray.point, p);
    for (int a = 0; a < 3; a++) {
        d[a] = vxki_dot(to_place->m[a], ray.direction);
        half[a] = (double)cone->size[a] / 2;
    }
    const double nearest = -(p[1] * d[1] + p[2] * d[2]) / (d[1] * d[1] + d[2] * d[2]);
    const bool is_level = fabs(p[0] + nearest * d[0]) <= half[0];
    /* Across the ray, seen along a, and both times the length of its direction there. */
    const double distance = fabs(p[1] * d[2] - p[2] * d[1]);
    const double half_width = half[1] * fabs(d[2]) + half[2] * fabs(d[1]);
    return is_level && distance > half_width;
}

bool vxki_warn_of_small_volume(const vxki_cone *cone, const vxki_probe *probe)
{
    vxk_transform to_place;
    if (vxk_transform_invert(&cone->to_world, &to_place) != VXK_OK)
        return false;
    const double air = summarise(probe).air;
    int stray = 0;
    for (int view = 0; view < PROBE_VIEWS; view++) {
        const vxk_scan_view *pose = &cone->scan->views[probe->lattice.views[view]];
        const vxk_transform frame = vxki_view_frame(pose);
        for (int i = 0; i < VXKI_PROBE_PIXELS; i++) {
            const int row = i / PROBE_COLUMNS, column = i % PROBE_COLUMNS;
            if (probe->values[view][row][column] <= air)
                continue;
            const double down = probe->lattice.rows[row] - vxki_half_span(cone->pixels[0]);
            const double on = probe->lattice.columns[column] - vxki_half_span(cone->pixels[1]);
            stray += passes_beside(cone, &to_place, vxki_pixel_ray(cone, pose, &frame, down, on));
        }
    }
    if (stray <= PROBE_VIEWS) /* One bad pixel gives this many. */
        return false;
    vxk_log(VXK_LOG_WARNINGS,
            "the object is wider than the volume, and a solver piles up what lies "
            "outside at its faces; enlarge the volume, or use FDK for a part");
    return true;
}
