/* The threshold is a share of the range, so whatever sets the image's extremes can hide the beads.
 * The pass that measures the range also samples the background's level and noise, and the search
 * counts the faint peaks: those clear of that noise, but under the threshold. This looks for signs
 * of trouble in both, which costs a clean image nothing, and only then goes over the image again.
 */
#include "detection.h"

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
/* A filler's value is this many times more common than all the values near it. */
static const double FILLER_CONTRAST = 4;
/* A chunk without spikes clears the volume of them, but must outweigh no faint peak. */
static const double CLEARED_SUPPORT = 1e-9;
/* A chunk's faint peaks count double, since it judges the noise by its own sample. */
static const double CHUNK_FAINT_WEIGHT = 2;

enum {
    FEWEST_HIDDEN = 3,     /* Faint peaks; one or two may be chance. */
    STRONG_PER_HIDDEN = 4, /* More strong peaks than this for each faint one, and all is well. */
    MOST_COMPARED = 1024,  /* Of either sort, since each is compared with all the others. */
    FEWEST_LEVELS = 32     /* Of intensity, across the range. With fewer, the steps give peaks. */
};

static double span_of(vxki_range range)
{
    return range.max - range.min;
}

/* The value of a lone pixel that spans the range in every slice. */
static double spike_value(const vxki_dog *dog)
{
    double narrow = 1, wide = 1;
    for (int axis = 0; axis < 2; axis++) {
        narrow *= dog->narrow.taps[axis] ? dog->narrow.taps[axis][dog->narrow.radius[axis]] : 1;
        wide *= dog->wide.taps[axis] ? dog->wide.taps[axis][dog->wide.radius[axis]] : 1;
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
static bool outdoes_spikes(const vxki_detection *detection, const vxk_peaks *peaks)
{
    return count_above(peaks, fmax(SPIKE_MARGIN * spike_value(&detection->dog), VXKI_BRIGHT_VALUE),
                       1);
}

static size_t count_strong(const vxki_detection *detection, const vxk_peaks *peaks, size_t enough)
{
    return count_above(peaks, fmax(SPIKE_MARGIN * spike_value(&detection->dog), STRONG_VALUE),
                       enough);
}

static size_t count_faint(const vxki_bead_search *search)
{
    return search->faint ? search->faint->count : 0;
}

/* Then no few voxels can have stretched the range much. */
static bool background_fills_range(const vxki_bead_search *search)
{
    const double span = span_of(search->range);
    return NOISE_SPAN * search->background.noise > span ||
           LEAST_NARROWING * search->background.spread > span;
}

/* Fillers and saturation */

/* From the background, by enough to make peaks of its own. */
static bool stands_apart(const vxki_bead_search *search, const vxki_extreme *extreme)
{
    return extreme->distance > APART_NOISES * search->background.noise &&
           extreme->distance > LEAST_STEP * span_of(search->range);
}

/* Many voxels have the extreme value, and few come near it. */
static bool is_widespread(const vxki_bead_search *search, const vxki_extreme *extreme)
{
    return stands_apart(search, extreme) && extreme->share > SOME_VOXELS &&
           extreme->near < extreme->share / FILLER_CONTRAST;
}

/* Or else a few voxels take up most of the range, on the side where no beads are sought. */
static bool may_be_filler(const vxki_bead_search *search, const vxki_extreme *extreme,
                          const vxki_extreme *opposite, bool beads_side)
{
    const bool leads = extreme->distance > opposite->distance && extreme->near < SOME_VOXELS;
    return is_widespread(search, extreme) ||
           (leads && !beads_side && stands_apart(search, extreme));
}

static repair_rules suspect_fillers(const vxki_detection *detection, const vxki_bead_search *search)
{
    const vxki_extreme *low = &search->background.low, *high = &search->background.high;
    return (repair_rules){
        .drops_low = may_be_filler(search, low, high, detection->opts.find != VXK_PEAK_BRIGHT),
        .drops_high = may_be_filler(search, high, low, detection->opts.find != VXK_PEAK_DARK)};
}

static bool is_saturated(const vxki_detection *detection, const vxki_bead_search *search)
{
    const vxki_background *background = &search->background;
    return detection->opts.find != VXK_PEAK_DARK && stands_apart(search, &background->high) &&
           background->high.distance > background->low.distance &&
           background->high.share > SOME_VOXELS;
}

/* Float pixels whose offset has left their contrast only a few steps. */
static bool is_coarse(const vxki_detection *detection, const vxki_bead_search *search)
{
    const double epsilon = vxki_pixel_epsilon((vxk_type)detection->desc.type);
    return span_of(search->range) < FEWEST_LEVELS * epsilon * fabs(search->range.max);
}

/* A repair that fills gaps by `rules`, puts the background at 0, and the noise near 1. */
static vxki_repair repair_with(const vxki_detection *detection, const vxki_bead_search *search,
                               repair_rules rules)
{
    const vxki_background *background = &search->background;
    /* No scale may take the extremes past float, unless they are dropped anyway. */
    const double reach = fmax(rules.drops_low ? 0 : background->low.distance,
                              rules.drops_high ? 0 : background->high.distance);
    rules.fills = true;
    rules.wraps = detection->opts.border == VXK_BORDER_WRAP;
    rules.spike_margin = INFINITY;
    return (vxki_repair){.offset = background->level,
                         .scale = vxki_scale_for((vxk_type)detection->desc.type,
                                                 fmax(background->noise, reach / VXKI_FLOAT_REACH)),
                         .low = search->range.min,
                         .high = search->range.max,
                         .rules = rules};
}

/* Whether the voxels at a suspect extreme are a filler, given the range of the `rest` and its end
 * on that side. On the beads' side they could be beads with hard edges, unless they are too many or
 * the rest holds more than noise. */
static bool confirm_filler(const vxki_bead_search *search, const vxki_extreme *extreme,
                           double value, vxki_range rest, double rest_end, bool beads_side)
{
    const vxki_background *background = &search->background;
    const bool rest_has_beads = span_of(rest) > NOISE_SPAN * background->noise;
    if (span_of(rest) <= 0 || (beads_side && extreme->share < MANY_VOXELS && !rest_has_beads))
        return false;
    const bool is_alone = fabs(rest_end - background->level) < extreme->distance / 2;
    if (is_alone)
        vxk_log(VXK_LOG_WARNINGS,
                "the voxels of value %g lie far from all others, like a filler or dead, hot or "
                "saturated pixels, and were left out; give a range to keep them",
                value);
    else if (!beads_side && is_widespread(search, extreme))
        vxk_log(VXK_LOG_WARNINGS,
                "about %.0f%% of the voxels have the value %g, far from the background, like a "
                "filler; their edge can give false peaks and hide beads, so crop them off or set "
                "them to NaN",
                100 * extreme->share, value);
    return is_alone;
}

/* Fills in what has no data: fillers, NaN and infinities. */
static vxk_status fill_gaps(const vxki_detection *detection, vxki_bead_search *search)
{
    vxk_status st;
    const vxki_range before = search->range;
    const vxki_background *background = &search->background;
    repair_rules fillers = suspect_fillers(detection, search);
    if (fillers.drops_low || fillers.drops_high) {
        vxki_range rest;
        const vxki_repair trial = repair_with(detection, search, fillers);
        VXKI_TRY(vxki_measure_repaired(detection, &trial, &rest));
        if (fillers.drops_low)
            fillers.drops_low = confirm_filler(search, &background->low, before.min, rest, rest.min,
                                               detection->opts.find != VXK_PEAK_BRIGHT);
        if (fillers.drops_high)
            fillers.drops_high = confirm_filler(search, &background->high, before.max, rest,
                                                rest.max, detection->opts.find != VXK_PEAK_DARK);
        if (fillers.drops_low || fillers.drops_high)
            search->repair = repair_with(detection, search, fillers);
        search->range.min = fillers.drops_low ? rest.min : before.min;
        search->range.max = fillers.drops_high ? rest.max : before.max;
    }
    if (before.non_finite) {
        vxk_log(VXK_LOG_WARNINGS,
                "voxels that are not finite (NaN or infinity), %" PRId64
                " in all, were filled in from around them; peaks there may be lost or misplaced",
                before.non_finite);
        if (search->repair.scale == 0)
            search->repair = repair_with(detection, search, fillers);
    }
    st = search->repair.scale != 0 ? vxki_search_again(detection, search) : VXK_OK;
done:
    return st;
}

/* Beads under the threshold */

static bool is_near_any(const vxki_detection *detection, const vxk_peak *peak,
                        const vxk_peak *const *others, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double square = 0;
        for (int axis = 0; axis < 3; axis++) {
            const double apart = (peak->position[axis] - others[i]->position[axis]) /
                                 fmax(detection->sigma[axis], 1);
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
static double hidden_bead_value(const vxki_detection *detection, const vxki_bead_search *search)
{
    const size_t faint = count_faint(search), enough = STRONG_PER_HIDDEN * faint;
    if (faint < FEWEST_HIDDEN || count_strong(detection, search->peaks, enough) >= enough)
        return 0;

    const vxk_peak *bright[MOST_COMPARED];
    size_t bright_count = 0, objects = 0;
    for (const vxk_peak *peak = search->peaks->peaks;
         peak < search->peaks->peaks + search->peaks->count; peak++) {
        if (fabsf(peak->value) < VXKI_BRIGHT_VALUE)
            continue;
        if (bright_count == MOST_COMPARED)
            return 0;
        objects += !is_near_any(detection, peak, bright, bright_count);
        bright[bright_count++] = peak;
    }

    const vxk_peak *beads[MOST_COMPARED];
    float values[MOST_COMPARED];
    size_t hidden = 0;
    const size_t step = (faint + MOST_COMPARED - 1) / MOST_COMPARED;
    for (size_t i = 0; i < faint; i += step) {
        const vxk_peak *peak = &search->faint->peaks[i];
        if (is_near_any(detection, peak, bright, bright_count) ||
            is_near_any(detection, peak, beads, hidden))
            continue;
        beads[hidden] = peak;
        values[hidden++] = peak->value;
    }
    if (hidden < FEWEST_HIDDEN || hidden <= objects)
        return 0;
    qsort(values, hidden, sizeof *values, by_size);
    const double median = values[hidden / 2];
    return median * span_of(search->range) > BEAD_NOISES * search->background.noise ? median : 0;
}

/* Lone pixels may be the very beads, so they stay unless something else is there to be found. */
static vxk_status drop_spikes(const vxki_detection *detection, vxki_bead_search *search)
{
    vxk_status st;
    const vxki_range before = search->range;
    vxki_bead_search trial = {.repair = search->repair, .background = search->background};
    if (trial.repair.scale == 0)
        trial.repair = repair_with(detection, search, (repair_rules){0});
    trial.repair.rules.spike_margin =
        (float)(APART_NOISES * search->background.noise * trial.repair.scale);
    VXKI_TRY(vxki_measure_repaired(detection, &trial.repair, &trial.range));
    const double span = span_of(trial.range);
    if (span <= 0 || LEAST_NARROWING * span > span_of(before))
        goto done;

    VXKI_TRY(vxki_search_again(detection, &trial));
    const bool finds_beads = outdoes_spikes(detection, trial.peaks) ||
                             !background_fills_range(&trial) ||
                             search->background.spread > APART_NOISES * search->background.noise;
    if (finds_beads) {
        vxk_log(VXK_LOG_WARNINGS,
                "hot or dead pixels stretch the intensities from %g to %g; they were left out, and "
                "the rest scaled from %g to %g; give a range to keep them",
                before.min, before.max, trial.range.min, trial.range.max);
        const vxki_bead_search plain = *search;
        *search = trial;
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

static bool may_hold_spikes(const vxki_detection *detection, const vxki_bead_search *search)
{
    if (background_fills_range(search))
        return false;
    const bool may_hold_bad_row =
        count_faint(search) >= FEWEST_HIDDEN && !count_strong(detection, search->peaks, 1);
    return !outdoes_spikes(detection, search->peaks) || may_hold_bad_row;
}

/* Narrows the range until the median faint peak, now at `value`, is a typical bead. */
static vxk_status scale_to_hidden_beads(const vxki_detection *detection, vxki_bead_search *search,
                                        double value)
{
    const vxki_range before = search->range;
    /* The caller's own threshold may be meant to drop them. */
    if (value > VXKI_DEFAULT_THRESHOLD) {
        vxk_log(VXK_LOG_WARNINGS,
                "a few outliers, such as a bright blob or saturated beads, stretch the intensities "
                "from %g to %g, which puts %zu clear peaks under the threshold; their values are "
                "near %.2g",
                before.min, before.max, count_faint(search), value);
        return VXK_OK;
    }
    const double span = span_of(before) * value / TYPICAL_VALUE;
    search->range.min =
        search->background.level - (detection->opts.find == VXK_PEAK_DARK ? span : 0);
    search->range.max = search->range.min + span;
    vxk_log(VXK_LOG_WARNINGS,
            "a few outliers, such as a bright blob or saturated beads, stretch the intensities "
            "from %g to %g, which puts %zu clear peaks under the threshold; they were scaled from "
            "%g to %g instead; give a range to choose for yourself",
            before.min, before.max, count_faint(search), search->range.min, search->range.max);
    return vxki_search_again(detection, search);
}

/* The review */

/* vxk_peaks_range_support(): strong peaks speak for the range, and faint ones against it. */
static double chunk_support(const vxki_detection *detection, const vxki_bead_search *search)
{
    const repair_rules suspects = suspect_fillers(detection, search);
    if (suspects.drops_low || suspects.drops_high || is_saturated(detection, search) ||
        is_coarse(detection, search))
        return -INFINITY;
    const double cleared =
        background_fills_range(search) || outdoes_spikes(detection, search->peaks) ? CLEARED_SUPPORT
                                                                                   : 0;
    const double strong = (double)count_strong(detection, search->peaks, SIZE_MAX);
    return cleared + strong - CHUNK_FAINT_WEIGHT * STRONG_PER_HIDDEN * (double)count_faint(search);
}

static void review_given_range(const vxki_detection *detection, vxki_bead_search *search)
{
    if (detection->is_chunk)
        ((vxki_peaks *)search->peaks)->range_support = chunk_support(detection, search);
    if (search->background.has_non_finite)
        vxk_log(VXK_LOG_WARNINGS, "some voxels are not finite (NaN or infinity), and hide any peak "
                                  "near them; without a range they would be filled in");
}

vxk_status vxki_review_search(const vxki_detection *detection, vxki_bead_search *search)
{
    vxk_status st = VXK_OK;
    if (!detection->measures_range) {
        review_given_range(detection, search);
        return VXK_OK;
    }
    if (search->range.min > search->range.max) {
        vxk_log(VXK_LOG_WARNINGS, "no voxel is finite: the image is all NaN or infinity");
        return VXK_OK;
    }
    if (search->range.min == search->range.max) {
        vxk_log(VXK_LOG_WARNINGS, "the image is flat, and has no peaks: every %svoxel is %g",
                search->range.non_finite ? "finite " : "", search->range.min);
        return VXK_OK;
    }

    const double brightest = search->range.max;
    const bool saturated = is_saturated(detection, search);
    VXKI_TRY(fill_gaps(detection, search));
    if (is_coarse(detection, search))
        vxk_log(VXK_LOG_WARNINGS,
                "the intensities lie within %g of an offset of %g, too close for the precision of "
                "%s pixels; take the offset off before they are stored that way",
                span_of(search->range), search->range.min,
                vxk_type_name((vxk_type)detection->desc.type));
    if (may_hold_spikes(detection, search) || hidden_bead_value(detection, search) > 0)
        VXKI_TRY(drop_spikes(detection, search));
    const double hidden = hidden_bead_value(detection, search);
    if (hidden > 0)
        VXKI_TRY(scale_to_hidden_beads(detection, search, hidden));
    if (saturated && search->range.max == brightest)
        vxk_log(VXK_LOG_WARNINGS,
                "about %.0f%% of the voxels are saturated at %g; a flat top that is wider than the "
                "filter gives several peaks, or one off its centre, which a larger sigma cures",
                100 * search->background.high.share, brightest);
    const bool has_room =
        VXKI_MIN(detection->desc.size[0], detection->desc.size[1]) >= VXKI_LEAST_PEAK_WIDTH;
    const bool searched_all =
        !memcmp(detection->core.size, detection->desc.size, sizeof detection->core.size);
    if (!search->peaks->count && has_room && searched_all &&
        detection->opts.threshold <= VXKI_DEFAULT_THRESHOLD)
        vxk_log(VXK_LOG_WARNINGS,
                "no peak passes the threshold, with intensities scaled from %g to %g and a "
                "background near %g; check that sigma is near the beads' own, that they are not "
                "on the image's faces, and that no outlier sets the range",
                search->range.min, search->range.max, search->background.level);
done:
    return st;
}
