/* Finds views that are out of order, missing or repeated. The views are smoothed over more than the
 * object's rim moves in a step, so that with true angles each lies between its neighbours. A link
 * is the change from one view to that at the next angle. */
#include "angles.h"

enum {
    FEWEST_VIEWS = 12,
    PROBES = 32,     /* Views for which the most alike of all others is sought. */
    NEAR_LINKS = 6,  /* On each side, that tell what a link should be like. */
    WIDE_LINKS = 20, /* The same for the scatter of their paces. */
    BASELINE = 4     /* Views on each side, between which the direction of motion is taken. */
};

/* The smoothing: in the rim's steps, and as shares of the object's width. */
static const double SIGMA_STEPS = 2, LEAST_SIGMA = 0.01, MOST_SIGMA = 0.125;

/* Mean squares of the misfit between a view and the line through its neighbours. Against the links,
 * that is 0.75 for views in no order, and under 0.25 for any smooth motion. */
static const double ROUGH = 0.4;
static const double SHUFFLED = 0.3, IN_NO_ORDER = 1.5; /* Against the variance over views. */
static const double ABOVE_NOISE = 3;       /* Against the distance to the most alike view. */
static const double ABOVE_WHITE_NOISE = 8; /* Against the noise of one view; 1.5 for noise alone. */
static const double ALONG_MOTION = 0.5;    /* The share of it that another angle would explain. */

/* A change is as large as a shift of the whole view by so many columns. */
static const double LEAST_DISORDER = 0.7, LEAST_SLIP = 0.15;
static const double LEAST_DISORDER_SHARE = 0.002; /* Of the object's width, if that is more. */

static const double FLICKER = 0.005; /* Of the line integrals. */

static const double JUMP = 16;         /* A link's mean square, against that of those near it. */
static const double LEAST_JUMP = 0.05; /* The same against the variance. */
static const double COPY = 1e-4;       /* The same for a view that was stored twice. */
static const double SLIP = 0.6;        /* Steps more or fewer than the angles say. */
static const double MOST_STALL = 1.5;  /* Steps. More would be a turn backwards, or aliasing. */
static const double EVEN = 0.1; /* The most that a step may differ from those beside it for that. */
static const double SURE_SLIP = 12; /* Median deviations: eight standard ones. */

typedef struct sequence {
    vxki_profiles views;
    const vxki_orbit *orbit;
    int64_t length;     /* Of a profile. */
    double least_shift; /* In columns, that counts as disorder. */
    double level;       /* The summed squares of a profile itself. */
    double noise;       /* The summed squares of a profile's, if it is white. */
    double haste;    /* How many times the smoothing falls short of the rim's motion; at least 1. */
    double slope;    /* The summed squares of a profile's change from column to column. */
    double variance; /* Over the views. */
    double nearest;  /* The usual distance to the most alike view, which is at least the noise. */
    double *links;   /* Their summed squares. */
    double *slips;   /* How much further each moves along the rotation than those beside it. */
    double *paces;   /* How far those move in one step. */
} sequence;

static double gap_after(const sequence *s, int64_t i)
{
    return (double)s->orbit->angles[i + 1] - s->orbit->angles[i];
}

/* Of view a less view b, and view c less view d. */
static double dot_of_changes(const sequence *s, int64_t a, int64_t b, int64_t c, int64_t d)
{
    const float *pa = vxki_profile(&s->views, a), *pb = vxki_profile(&s->views, b);
    const float *pc = vxki_profile(&s->views, c), *pd = vxki_profile(&s->views, d);
    double sum = 0;
    for (int64_t x = 0; x < s->length; x++)
        sum += (double)(pa[x] - pb[x]) * (pc[x] - pd[x]);
    return sum;
}

static double distance(const sequence *s, int64_t a, int64_t b)
{
    return dot_of_changes(s, a, b, a, b);
}

/* Takes out each row's mean, so that the beam may drift, and measures the slope. */
static void level_rows(sequence *s)
{
    const vxki_profiles *v = &s->views;
    for (int64_t line = 0; line < v->rows * v->count; line++) {
        float *row = v->values + line * v->samples;
        double mean = 0;
        for (int64_t x = 0; x < v->samples; x++)
            mean += row[x] / (double)v->samples;
        for (int64_t x = 0; x < v->samples; x++) {
            s->level += pow(row[x], 2) / (double)v->count;
            row[x] -= (float)mean;
            s->slope += x ? pow((row[x] - row[x - 1]) / v->spacing, 2) / (double)v->count : 0;
        }
    }
}

static bool exceeds_shift(const sequence *s, double squares, double columns)
{
    return squares > s->slope * columns * columns;
}

/* Whether a change is more than a stage's wobble or the flicker of a beam would make. */
static bool is_large(const sequence *s, double squares)
{
    return exceeds_shift(s, squares, s->least_shift) && squares > FLICKER * FLICKER * s->level;
}

static int by_value(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median_of(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    return count ? values[count / 2] : INFINITY;
}

static void probe_all_pairs(sequence *s)
{
    double least[PROBES];
    const int64_t count = s->views.count, probes = VXKI_MIN(count, PROBES);
    for (int64_t p = 0; p < probes; p++) {
        const int64_t view = p * count / probes;
        least[p] = INFINITY;
        for (int64_t other = 0; other < count; other++) {
            const double apart = distance(s, view, other);
            s->variance += apart / (double)(2 * probes * count);
            least[p] = apart > 0 ? fmin(least[p], apart) : least[p];
        }
    }
    s->nearest = median_of(least, (int)probes);
}

static bool is_disordered(const sequence *s)
{
    const int64_t count = s->views.count;
    double misfit = 0, along = 0, links = 0;
    for (int64_t i = 1; i < count - 1; i++) {
        /* The misfit is (1 - t) times the link before, less t times the link after. */
        const double both = gap_after(s, i - 1) + gap_after(s, i);
        const double t = both > 0 ? gap_after(s, i - 1) / both : 0.5;
        const int64_t from = VXKI_MAX(i - 2 * BASELINE, 0);
        const int64_t to = VXKI_MIN(i + 2 * BASELINE, count - 1);
        const double turn = dot_of_changes(s, i, i - 1, i + 1, i);
        const double onward = (1 - t) * dot_of_changes(s, i, i - 1, to, from) -
                              t * dot_of_changes(s, i + 1, i, to, from);
        const double baseline = distance(s, to, from);
        misfit += pow(1 - t, 2) * s->links[i - 1] + t * t * s->links[i] - 2 * t * (1 - t) * turn;
        along += baseline > 0 ? onward * onward / baseline : 0;
        links += s->links[i];
    }
    const double mean_misfit = misfit / (double)(count - 2);
    if (!(misfit > ROUGH * links) || !is_large(s, mean_misfit) ||
        mean_misfit < ABOVE_WHITE_NOISE * s->noise)
        return false;
    /* Fine detail can pass for a part of the views being out of order, if they are sparse. */
    if (s->haste > 1 && fabs(mean_misfit / s->variance - IN_NO_ORDER) > IN_NO_ORDER / 2.5)
        return false;
    return mean_misfit > ABOVE_NOISE * s->haste * s->haste * s->nearest &&
           (mean_misfit > SHUFFLED * s->variance || along > ALONG_MOTION * misfit);
}

/* What link `other` would be over the gap of link i, at most. */
static double link_over_gap(const sequence *s, int64_t other, int64_t i)
{
    const double gap = fmax(gap_after(s, other), s->orbit->step / 8);
    return s->links[other] * pow(fmax(gap_after(s, i) / gap, 1), 2);
}

static double usual_link(const sequence *s, int64_t i)
{
    double near[2 * NEAR_LINKS];
    int count = 0;
    const int64_t last = s->views.count - 2;
    for (int64_t j = VXKI_MAX(i - NEAR_LINKS, 0); j <= VXKI_MIN(i + NEAR_LINKS, last); j++)
        if (j != i)
            near[count++] = link_over_gap(s, j, i);
    return median_of(near, count);
}

/* A flat object that passes edge on changes fast too, but for several views. */
static bool is_jump(const sequence *s, int64_t i)
{
    const int64_t last = s->views.count - 2;
    const double two_away = fmin(i >= 2 ? link_over_gap(s, i - 2, i) : INFINITY,
                                 i + 2 <= last ? link_over_gap(s, i + 2, i) : INFINITY);
    return is_large(s, s->links[i] / 4) && s->links[i] > LEAST_JUMP * s->variance &&
           s->links[i] > JUMP * s->haste * s->haste * fmax(usual_link(s, i), two_away);
}

/* The views on both sides of an object's plane of symmetry are alike too, but so are the next. */
static bool is_copy(const sequence *s, int64_t i)
{
    if (gap_after(s, i) < s->orbit->step / 2 || i == 0 || i + 2 >= s->views.count)
        return false;
    const double least = fmin(fmin(s->links[i - 1], s->links[i + 1]), distance(s, i - 1, i + 2));
    const double rounding = 1e-4; /* Columns. */
    return s->links[i] < COPY * least && exceeds_shift(s, least, rounding);
}

static void measure_slips(const sequence *s)
{
    for (int64_t i = 0; i < s->views.count - 1; i++) {
        const int64_t from = i + 1 - BASELINE, to = i + BASELINE;
        s->slips[i] = NAN;
        if (from < 0 || to >= s->views.count)
            continue;
        const double unit = sqrt(distance(s, to, from));
        const double beside = (gap_after(s, i - 1) + gap_after(s, i + 1)) / 2;
        if (!(unit > 0 && fabs(gap_after(s, i) - beside) < EVEN * beside))
            continue;
        s->paces[i] =
            (dot_of_changes(s, i, i - 1, to, from) + dot_of_changes(s, i + 2, i + 1, to, from)) /
            (2 * unit);
        s->slips[i] = dot_of_changes(s, i + 1, i, to, from) / unit - s->paces[i];
    }
}

/* A slip also shows, at half its size and with the other sign, in the links beside it. */
static bool is_slip(const sequence *s, int64_t i)
{
    const double slip = fabs(s->slips[i]);
    if (!(s->paces[i] > 0 && slip > SLIP * s->paces[i] &&
          s->slips[i] > -MOST_STALL * s->paces[i]) ||
        !exceeds_shift(s, slip * slip, LEAST_SLIP) || fabs(s->slips[i - 1]) > slip ||
        fabs(s->slips[i + 1]) > slip)
        return false;
    double near[2 * WIDE_LINKS + 1];
    int count = 0;
    const int64_t last = s->views.count - 2;
    for (int64_t j = VXKI_MAX(i - WIDE_LINKS, 0); j <= VXKI_MIN(i + WIDE_LINKS, last); j++)
        if (!isnan(s->slips[j]))
            near[count++] = fabs(s->slips[j]);
    const double scatter = median_of(near, count);
    return count > WIDE_LINKS / 2 && fmin(slip, s->paces[i]) > SURE_SLIP * scatter;
}

static void find_broken_links(const sequence *s, vxki_angle_finding *finding)
{
    measure_slips(s);
    for (int64_t i = 0; i < s->views.count - 1; i++) {
        const bool jumps = is_jump(s, i), slips = !jumps && is_slip(s, i);
        const bool stalls = is_copy(s, i) || (slips && s->slips[i] < 0);
        if (!(jumps || slips || stalls) || finding->count++)
            continue;
        finding->fault = stalls ? VXK_ANGLES_STALL : VXK_ANGLES_JUMP;
        finding->views[0] = s->orbit->views[i];
        finding->views[1] = s->orbit->views[i + 1];
    }
}

/* The variance of a bin, from the median third difference along a row, of two views' difference. */
static vxk_status measure_noise(const vxki_profiles *binned, vxki_columns shadow, double *variance)
{
    vxk_status st = VXK_OK;
    double *bends = NULL;
    const int64_t first = llround((shadow.first - binned->first) / binned->spacing);
    const int64_t last = llround((shadow.last - binned->first) / binned->spacing);
    const double gain = 2 * (1 + 9 + 9 + 1), median_square = 0.455;
    int count = 0;
    VXKI_NEW(bends, PROBES * binned->samples);
    for (int64_t p = 0; p < PROBES; p++) {
        const int64_t row = p % binned->rows * binned->samples;
        const float *a = vxki_profile(binned, p * (binned->count - 1) / PROBES) + row;
        const float *b = a + vxki_profile_length(binned);
        for (int64_t x = first; x + 3 <= last; x++)
            bends[count++] = fabs((double)a[x] - b[x] - 3 * (a[x + 1] - b[x + 1]) +
                                  3 * (a[x + 2] - b[x + 2]) - (a[x + 3] - b[x + 3]));
    }
    *variance = pow(median_of(bends, count), 2) / (gain * median_square);
done:
    free(bends);
    return st;
}

vxk_status vxki_check_order(const vxki_profiles *binned, const vxki_orbit *orbit,
                            vxki_angle_finding *finding)
{
    vxk_status st;
    const vxki_columns shadow = vxki_shaded_columns(binned);
    const double width = shadow.last - shadow.first;
    const double wanted = SIGMA_STEPS * width / 2 * vxki_radians(orbit->step);
    const double least = fmax(LEAST_SIGMA * width, binned->spacing);
    const double sigma = fmax(fmin(wanted, MOST_SIGMA * width), least);
    sequence s = {.orbit = orbit,
                  .least_shift = fmax(LEAST_DISORDER, LEAST_DISORDER_SHARE * width),
                  .haste = fmax(wanted / sigma, 1)};
    if (orbit->count < FEWEST_VIEWS || sigma > MOST_SIGMA * width)
        return VXK_OK;
    VXKI_TRY(measure_noise(binned, shadow, &s.noise));
    VXKI_TRY(vxki_smooth_profiles(binned, shadow, sigma, &s.views));
    VXKI_NEW(s.links, 3 * orbit->count);
    s.slips = s.links + orbit->count;
    s.paces = s.slips + orbit->count;
    s.length = vxki_profile_length(&s.views);
    s.noise *= (double)s.length / vxki_independent_spacing(sigma / binned->spacing);
    level_rows(&s);
    probe_all_pairs(&s);
    for (int64_t i = 0; i < orbit->count - 1; i++)
        s.links[i] = distance(&s, i + 1, i);
    if (is_disordered(&s))
        finding->fault = VXK_ANGLES_DISORDERED;
    else
        find_broken_links(&s, finding);
done:
    free(s.links);
    free(s.views.values);
    return st;
}
