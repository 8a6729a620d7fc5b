/* The threshold is a share of the range, so whatever sets the image's extremes can hide the beads.
 * This looks for signs of that in the sample and the peaks, which costs a clean image nothing, and
 * only then goes over the image again. */
#include "detection.h"

#include <float.h>

/* A bead that spans the range is above this, and a bad row of pixels is under it. */
static const double STRONG_VALUE = 0.25;
/* A hot pixel's value stays under this many times that of an ideal one. */
static const double SPIKE_MARGIN = 1.5;
/* What a range is chosen to give the median bead. */
static const double TYPICAL_VALUE = 0.25;
/* In deviations of the noise: what stands apart from the background, and what noise alone spans. */
static const double APART_NOISES = 8, NOISE_SPAN = 32;
/* Hot pixels are left out only if that narrows the range by this factor. */
static const double LEAST_NARROWING = 3;
/* A step of this share of the range gives peaks at about the default threshold. */
static const double LEAST_STEP = 0.02;
/* Shares of the voxels: four places of the sample, and more than beads would cover. */
static const double SOME_VOXELS = 0.007, MANY_VOXELS = 0.1;
/* Faint peaks are beads if their median is this many deviations of the noise. */
static const double BEAD_NOISES = 4;
/* Peaks within this many sigmas of each other belong to one object. */
static const double OBJECT_SIGMAS = 8;

enum {
    FEWEST_HIDDEN = 3,
    STRONG_PER_HIDDEN = 4, /* More strong peaks than this for each faint one, and all is well. */
    MOST_COMPARED = 1024,  /* Of either sort, since each is compared with all the others. */
    FEWEST_LEVELS = 32
};

static double span_of(vxki_range range)
{
    return range.max - range.min;
}

/* The value of a lone pixel that spans the range in every slice. */
static double spike_value(const vxki_dog *dog)
{
    double narrow = 1, wide = 1;
    for (int a = 0; a < 2; a++) {
        narrow *= dog->narrow.taps[a] ? dog->narrow.taps[a][dog->narrow.radius[a]] : 1;
        wide *= dog->wide.taps[a] ? dog->wide.taps[a][dog->wide.radius[a]] : 1;
    }
    return dog->gain * (narrow - wide);
}

/* Stops counting at `enough`. */
static size_t count_above(const vxk_peaks *peaks, double least, size_t enough)
{
    size_t count = 0;
    for (size_t i = 0; i < peaks->count && count < enough; i++)
        count += fabsf(peaks->peaks[i].value) > least;
    return count;
}

/* Whether some peak is stronger than a hot pixel could be. */
static bool outdoes_spikes(const vxki_detection *d, const vxk_peaks *peaks)
{
    return count_above(peaks, fmax(SPIKE_MARGIN * spike_value(&d->dog), VXKI_BRIGHT_VALUE), 1);
}

static size_t count_strong(const vxki_detection *d, const vxk_peaks *peaks, size_t enough)
{
    return count_above(peaks, fmax(SPIKE_MARGIN * spike_value(&d->dog), STRONG_VALUE), enough);
}

static size_t count_faint(const vxki_bead_search *s)
{
    return s->faint ? s->faint->count : 0;
}

/* Then no few voxels can have stretched the range much. */
static bool background_fills_range(const vxki_bead_search *s)
{
    const double span = span_of(s->range);
    return NOISE_SPAN * s->background.noise > span || LEAST_NARROWING * s->background.spread > span;
}

/* Fillers and saturation */

static bool stands_apart(const vxki_bead_search *s, const vxki_extreme *e)
{
    return e->distance > APART_NOISES * s->background.noise &&
           e->distance > LEAST_STEP * span_of(s->range);
}

/* Many voxels have the extreme value, and few come near it. */
static bool is_widespread(const vxki_bead_search *s, const vxki_extreme *e)
{
    return stands_apart(s, e) && e->share > SOME_VOXELS && e->near < e->share / 4;
}

/* Or else a few voxels take up most of the range, on the side where no beads are sought. */
static bool may_be_filler(const vxki_bead_search *s, const vxki_extreme *e,
                          const vxki_extreme *opposite, bool beads_side)
{
    const bool leads = e->distance > opposite->distance && e->near < SOME_VOXELS;
    return is_widespread(s, e) || (leads && !beads_side && stands_apart(s, e));
}

static repair_rules suspect_fillers(const vxki_detection *d, const vxki_bead_search *s)
{
    const vxki_extreme *low = &s->background.low, *high = &s->background.high;
    return (repair_rules){.drops_low = may_be_filler(s, low, high, d->opts.find != VXK_PEAK_BRIGHT),
                          .drops_high = may_be_filler(s, high, low, d->opts.find != VXK_PEAK_DARK)};
}

static bool is_saturated(const vxki_detection *d, const vxki_bead_search *s)
{
    const vxki_background *b = &s->background;
    return d->opts.find != VXK_PEAK_DARK && stands_apart(s, &b->high) &&
           b->high.distance > b->low.distance && b->high.share > SOME_VOXELS;
}

/* Float pixels whose offset has left their contrast only a few steps. */
static bool is_coarse(const vxki_detection *d, const vxki_bead_search *s)
{
    const double epsilon = d->desc.type == VXK_F32 ? FLT_EPSILON : DBL_EPSILON;
    return span_of(s->range) < FEWEST_LEVELS * epsilon * fabs(s->range.max);
}

static vxki_repair repair_with(const vxki_detection *d, const vxki_bead_search *s,
                               repair_rules rules)
{
    const vxki_background *b = &s->background;
    /* No scale may take the extremes past float, unless they are dropped anyway. */
    const double reach =
        fmax(rules.drops_low ? 0 : b->low.distance, rules.drops_high ? 0 : b->high.distance);
    rules.fills = true;
    rules.wraps = d->opts.border == VXK_BORDER_WRAP;
    rules.spike_margin = INFINITY;
    return (vxki_repair){.offset = b->level,
                         .scale =
                             vxki_scale_for((vxk_type)d->desc.type, fmax(b->noise, 1e-30 * reach)),
                         .low = s->range.min,
                         .high = s->range.max,
                         .rules = rules};
}

/* Whether the voxels at a suspect extreme are a filler, given the range of the `rest` and its end
 * on that side. On the beads' side they could be beads with hard edges, unless they are too many or
 * the rest holds more than noise. */
static bool confirm_filler(const vxki_bead_search *s, const vxki_extreme *e, double value,
                           vxki_range rest, double rest_end, bool beads_side)
{
    const vxki_background *b = &s->background;
    const bool rest_has_beads = span_of(rest) > NOISE_SPAN * b->noise;
    if (span_of(rest) <= 0 || (beads_side && e->share < MANY_VOXELS && !rest_has_beads))
        return false;
    const bool is_alone = fabs(rest_end - b->level) < e->distance / 2;
    if (is_alone)
        vxk_log(VXK_LOG_WARNINGS,
                "the voxels of value %g lie far from all others, like a filler or dead, hot or "
                "saturated pixels, and were left out; give a range to keep them",
                value);
    else if (!beads_side && is_widespread(s, e))
        vxk_log(VXK_LOG_WARNINGS,
                "about %.0f%% of the voxels have the value %g, far from the background, like a "
                "filler; their edge can give false peaks and hide beads, so crop them off or set "
                "them to NaN",
                100 * e->share, value);
    return is_alone;
}

/* Fills in what has no data: fillers, NaN and infinities. */
static vxk_status fill_gaps(const vxki_detection *d, vxki_bead_search *s)
{
    vxk_status st;
    const vxki_range before = s->range;
    const vxki_background *b = &s->background;
    repair_rules fillers = suspect_fillers(d, s);
    if (fillers.drops_low || fillers.drops_high) {
        vxki_range rest;
        const vxki_repair trial = repair_with(d, s, fillers);
        VXKI_TRY(vxki_measure_repaired(d, &trial, &rest));
        if (fillers.drops_low)
            fillers.drops_low = confirm_filler(s, &b->low, before.min, rest, rest.min,
                                               d->opts.find != VXK_PEAK_BRIGHT);
        if (fillers.drops_high)
            fillers.drops_high = confirm_filler(s, &b->high, before.max, rest, rest.max,
                                                d->opts.find != VXK_PEAK_DARK);
        if (fillers.drops_low || fillers.drops_high)
            s->repair = repair_with(d, s, fillers);
        s->range.min = fillers.drops_low ? rest.min : before.min;
        s->range.max = fillers.drops_high ? rest.max : before.max;
    }
    if (before.non_finite) {
        vxk_log(VXK_LOG_WARNINGS,
                "voxels that are not finite (NaN or infinity), %" PRId64
                " in all, were filled in from "
                "around them; peaks there may be lost or misplaced",
                before.non_finite);
        if (s->repair.scale == 0)
            s->repair = repair_with(d, s, fillers);
    }
    st = s->repair.scale != 0 ? vxki_search_again(d, s) : VXK_OK;
done:
    return st;
}

/* Beads under the threshold */

static bool is_near_any(const vxki_detection *d, const vxk_peak *peak,
                        const vxk_peak *const *others, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double square = 0;
        for (int a = 0; a < 3; a++) {
            const double apart =
                (peak->position[a] - others[i]->position[a]) / fmax(d->sigma[a], 1);
            square += apart * apart;
        }
        if (square < OBJECT_SIGMAS * OBJECT_SIGMAS)
            return true;
    }
    return false;
}

static int by_size(const void *a, const void *b)
{
    const float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

/* The median value of the faint peaks, if they are beads that outnumber the bright objects; or 0.
 * Those beside a bright peak are its side lobes, and a cluster counts once. */
static double hidden_bead_value(const vxki_detection *d, const vxki_bead_search *s)
{
    const size_t faint = count_faint(s), enough = STRONG_PER_HIDDEN * faint;
    if (faint < FEWEST_HIDDEN || count_strong(d, s->peaks, enough) >= enough)
        return 0;

    const vxk_peak *bright[MOST_COMPARED];
    size_t bright_count = 0, objects = 0;
    for (const vxk_peak *p = s->peaks->peaks; p < s->peaks->peaks + s->peaks->count; p++) {
        if (fabsf(p->value) < VXKI_BRIGHT_VALUE)
            continue;
        if (bright_count == MOST_COMPARED)
            return 0;
        objects += !is_near_any(d, p, bright, bright_count);
        bright[bright_count++] = p;
    }

    const vxk_peak *beads[MOST_COMPARED];
    float values[MOST_COMPARED];
    size_t hidden = 0;
    const size_t step = (faint + MOST_COMPARED - 1) / MOST_COMPARED;
    for (size_t i = 0; i < faint; i += step) {
        const vxk_peak *p = &s->faint->peaks[i];
        if (is_near_any(d, p, bright, bright_count) || is_near_any(d, p, beads, hidden))
            continue;
        beads[hidden] = p;
        values[hidden++] = p->value;
    }
    if (hidden < FEWEST_HIDDEN || hidden <= objects)
        return 0;
    qsort(values, hidden, sizeof *values, by_size);
    const double median = values[hidden / 2];
    return median * span_of(s->range) > BEAD_NOISES * s->background.noise ? median : 0;
}

/* Lone pixels may be the very beads, so they stay unless something else is there to be found. */
static vxk_status drop_spikes(const vxki_detection *d, vxki_bead_search *s)
{
    vxk_status st;
    const vxki_range before = s->range;
    vxki_bead_search trial = {.repair = s->repair, .background = s->background};
    if (trial.repair.scale == 0)
        trial.repair = repair_with(d, s, (repair_rules){0});
    trial.repair.rules.spike_margin =
        (float)(APART_NOISES * s->background.noise * trial.repair.scale);
    VXKI_TRY(vxki_measure_repaired(d, &trial.repair, &trial.range));
    const double span = span_of(trial.range);
    if (span <= 0 || LEAST_NARROWING * span > span_of(before))
        goto done;

    VXKI_TRY(vxki_search_again(d, &trial));
    const bool finds_beads = outdoes_spikes(d, trial.peaks) || !background_fills_range(&trial) ||
                             s->background.spread > APART_NOISES * s->background.noise;
    if (finds_beads) {
        vxk_log(VXK_LOG_WARNINGS,
                "hot or dead pixels stretch the intensities from %g to %g; they were left out, and "
                "the rest scaled from %g to %g; give a range to keep them",
                before.min, before.max, trial.range.min, trial.range.max);
        const vxki_bead_search plain = *s;
        *s = trial;
        trial = plain;
    } else {
        vxk_log(VXK_LOG_WARNINGS,
                "only lone pixels stand out from the noise, so the peaks are hot or dead pixels, "
                "or beads smaller than a voxel");
    }
done:
    vxki_search_release(&trial);
    return st;
}

static bool may_hold_spikes(const vxki_detection *d, const vxki_bead_search *s)
{
    if (background_fills_range(s))
        return false;
    const bool may_hold_bad_row = count_faint(s) >= FEWEST_HIDDEN && !count_strong(d, s->peaks, 1);
    return !outdoes_spikes(d, s->peaks) || may_hold_bad_row;
}

static vxk_status scale_to_hidden_beads(const vxki_detection *d, vxki_bead_search *s, double value)
{
    const vxki_range before = s->range;
    if (value >
        VXKI_DEFAULT_THRESHOLD) { /* The caller's own threshold may be meant to drop them. */
        vxk_log(VXK_LOG_WARNINGS,
                "a few outliers, such as a bright blob or saturated beads, stretch the intensities "
                "from %g to %g, which puts %zu clear peaks under the threshold; their values are "
                "near %.2g",
                before.min, before.max, count_faint(s), value);
        return VXK_OK;
    }
    const double span = span_of(before) * value / TYPICAL_VALUE;
    s->range.min = s->background.level - (d->opts.find == VXK_PEAK_DARK ? span : 0);
    s->range.max = s->range.min + span;
    vxk_log(VXK_LOG_WARNINGS,
            "a few outliers, such as a bright blob or saturated beads, stretch the intensities "
            "from %g to %g, which puts %zu clear peaks under the threshold; they were scaled from "
            "%g to %g instead; give a range to choose for yourself",
            before.min, before.max, count_faint(s), s->range.min, s->range.max);
    return vxki_search_again(d, s);
}

/* The review */

static double chunk_support(const vxki_detection *d, const vxki_bead_search *s)
{
    const repair_rules suspects = suspect_fillers(d, s);
    if (suspects.drops_low || suspects.drops_high || is_saturated(d, s) || is_coarse(d, s))
        return -INFINITY;
    /* One chunk without spikes clears the volume of them, but outweighs no faint peak. Those count
     * double, since a chunk judges the noise by its own sample. */
    const double cleared = background_fills_range(s) || outdoes_spikes(d, s->peaks) ? 1e-9 : 0;
    const double strong = (double)count_strong(d, s->peaks, SIZE_MAX);
    return cleared + strong - 2.0 * STRONG_PER_HIDDEN * (double)count_faint(s);
}

static void review_given_range(const vxki_detection *d, vxki_bead_search *s)
{
    if (d->is_chunk)
        ((vxki_peaks *)s->peaks)->range_support = chunk_support(d, s);
    if (s->background.has_non_finite)
        vxk_log(VXK_LOG_WARNINGS, "some voxels are not finite (NaN or infinity), and hide any peak "
                                  "near them; without a range they would be filled in");
}

vxk_status vxki_review_search(const vxki_detection *d, vxki_bead_search *s)
{
    vxk_status st = VXK_OK;
    if (!d->measures_range) {
        review_given_range(d, s);
        return VXK_OK;
    }
    if (s->range.min > s->range.max) {
        vxk_log(VXK_LOG_WARNINGS, "no voxel is finite: the image is all NaN or infinity");
        return VXK_OK;
    }
    if (s->range.min == s->range.max) {
        vxk_log(VXK_LOG_WARNINGS, "the image is flat, and has no peaks: every %svoxel is %g",
                s->range.non_finite ? "finite " : "", s->range.min);
        return VXK_OK;
    }

    const double brightest = s->range.max;
    const bool saturated = is_saturated(d, s);
    VXKI_TRY(fill_gaps(d, s));
    if (is_coarse(d, s))
        vxk_log(VXK_LOG_WARNINGS,
                "the intensities lie within %g of an offset of %g, too close for the precision of "
                "%s pixels; take the offset off before they are stored that way",
                span_of(s->range), s->range.min, vxk_type_name((vxk_type)d->desc.type));
    if (may_hold_spikes(d, s) || hidden_bead_value(d, s) > 0)
        VXKI_TRY(drop_spikes(d, s));
    const double hidden = hidden_bead_value(d, s);
    if (hidden > 0)
        VXKI_TRY(scale_to_hidden_beads(d, s, hidden));
    if (saturated && s->range.max == brightest)
        vxk_log(VXK_LOG_WARNINGS,
                "about %.0f%% of the voxels are saturated at %g; a flat top that is wider than the "
                "filter gives several peaks, or one off its centre, which a larger sigma cures",
                100 * s->background.high.share, brightest);
    const bool has_room = d->desc.size[0] > 2 && d->desc.size[1] > 2;
    const bool searched_all = !memcmp(d->core.size, d->desc.size, sizeof d->core.size);
    if (!s->peaks->count && has_room && searched_all && d->opts.threshold <= VXKI_DEFAULT_THRESHOLD)
        vxk_log(VXK_LOG_WARNINGS,
                "no peak passes the threshold, with intensities scaled from %g to %g and a "
                "background near %g; check that sigma is near the beads' own, that they are not "
                "on the image's faces, and that no outlier sets the range",
                s->range.min, s->range.max, s->background.level);
done:
    return st;
}
