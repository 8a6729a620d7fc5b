/* Whether a flat field, a dark field and raw counts can belong together. */
#include "counts.h"

/* Shares of the probed pixels. */
static const double NEARLY_ALL = 0.9, MANY = 0.3, SOME = 0.1, A_FEW = 0.02;
/* Of the strongest beam: less lies in the shadow of a collimator. */
static const double LIT_SHARE = 0.1;
/* Transmissions: the least that a scan's brightest pixel has, and the most that air has. */
static const double LEAST_BRIGHTEST = 0.02, MOST_IN_AIR = 1.2;
static const double FEWEST_PHOTONS = 4; /* A weaker flat field is a normalised one. */

static const float JUST_BELOW = 0.99F; /* Of the highest value. */

/* The highest of some values, and how they crowd up to it, which shows clipping. */
typedef struct highest {
    float value;
    double share;      /* Of the values, that equal it. */
    double just_below; /* The share that is within a hundredth of it, but less. */
} highest;

static highest highest_of(const float *values, size_t count)
{
    highest t = {.value = values[0]};
    for (size_t i = 0; i < count; i++)
        t.value = VXKI_MAX(t.value, values[i]);
    for (size_t i = 0; i < count; i++) {
        t.share += values[i] == t.value;
        t.just_below += values[i] < t.value && values[i] > JUST_BELOW * t.value;
    }
    t.share /= (double)count;
    t.just_below /= (double)count;
    return t;
}

/* The largest number of a converter of 8 to 32 bits. */
static bool is_full_scale(double value)
{
    int bits;
    return frexp(value + 1, &bits) == 0.5 && bits > 8 && bits <= 33;
}

static double dead_share(const vxki_calibration *calibration)
{
    int dead = 0;
    for (int i = 0; i < VXKI_PROBE_PIXELS; i++)
        dead += calibration->probed_flat[i] <= calibration->probed_dark[i];
    return (double)dead / VXKI_PROBE_PIXELS;
}

vxk_status vxki_check_calibration(const char *caller, const vxki_calibration *calibration)
{
    if (dead_share(calibration) < NEARLY_ALL)
        return VXK_OK;
    double flat = 0, dark = 0;
    for (int i = 0; i < VXKI_PROBE_PIXELS; i++) {
        flat += (double)calibration->probed_flat[i] / VXKI_PROBE_PIXELS;
        dark += (double)calibration->probed_dark[i] / VXKI_PROBE_PIXELS;
    }
    return vxki_fail(VXK_ERR_DATA,
                     "%s: the flat field, about %.5g, is not above the dark field, about %.5g; "
                     "they may be swapped: the flat is taken with the beam on",
                     caller, flat, dark);
}

static bool warn_of_calibration(const vxki_calibration *calibration)
{
    const double dead = dead_share(calibration);
    if (dead > MANY) {
        vxk_log(VXK_LOG_WARNINGS,
                "the flat field is not above the dark field in about %.0f%% of the pixels, which "
                "give 0; check that the flat was taken with the beam on, and the dark with it off",
                100 * dead);
        return true;
    }
    const highest flat = highest_of(calibration->probed_flat, VXKI_PROBE_PIXELS);
    const bool at_full_scale = flat.share > SOME && is_full_scale(flat.value);
    /* At any other level, clipping shows as a pile on top of values that lead up to it. */
    const bool is_clipped =
        flat.share > MANY && flat.just_below > A_FEW && flat.just_below < flat.share;
    if (!calibration->flat_is_image || !(at_full_scale || is_clipped))
        return false;
    vxk_log(VXK_LOG_WARNINGS,
            "the flat field is saturated at %.10g in about %.0f%% of the pixels, so line integrals "
            "come out too low there; take it with a shorter exposure",
            flat.value, 100 * flat.share);
    return true;
}

static bool warn_of_saturated_counts(const vxki_calibration *calibration, const vxki_probe *probe)
{
    const highest counts =
        highest_of((const float *)probe->values, PROBE_VIEWS * VXKI_PROBE_PIXELS);
    /* A simulation may give air exactly the flat's value. */
    const bool is_air = !calibration->flat_is_image && counts.value == calibration->probed_flat[0];
    if (counts.share < SOME || !is_full_scale(counts.value) || is_air)
        return false;
    vxk_log(VXK_LOG_WARNINGS,
            "the counts are saturated at %.10g in about %.0f%% of the pixels, which hides the "
            "thin parts of the object",
            counts.value, 100 * counts.share);
    return true;
}

/* Of the pixels that the beam lights. */
typedef struct transmissions {
    double brightest;
    double black, glaring; /* The shares at or below 0, and well above 1. */
} transmissions;

/* Also turns the probe's counts into line integrals. */
static transmissions convert_probe(const vxki_calibration *calibration, vxki_probe *probe)
{
    double strongest = 0, lit = 0;
    for (int i = 0; i < VXKI_PROBE_PIXELS; i++)
        strongest =
            fmax(strongest, (double)calibration->probed_flat[i] - calibration->probed_dark[i]);
    transmissions t = {.brightest = -INFINITY};
    for (int view = 0; view < PROBE_VIEWS; view++)
        for (int i = 0; i < VXKI_PROBE_PIXELS; i++) {
            float *value = &probe->values[view][i / PROBE_COLUMNS][i % PROBE_COLUMNS];
            const float beam = calibration->probed_flat[i] - calibration->probed_dark[i];
            const float ratio = (*value - calibration->probed_dark[i]) / beam;
            const bool is_lit = beam > LIT_SHARE * strongest;
            *value = is_lit ? -logf(fmaxf(ratio, calibration->least_transmission)) : 0;
            if (!is_lit)
                continue;
            lit++;
            t.brightest = fmax(t.brightest, ratio);
            t.black += ratio <= 0;
            const double photon_noise = beam > FEWEST_PHOTONS ? 1 / sqrtf(beam) : 0;
            t.glaring += ratio > MOST_IN_AIR + 2 * photon_noise;
        }
    t.black /= lit;
    t.glaring /= lit;
    return t;
}

bool vxki_warn_of_counts(const vxki_calibration *calibration, vxki_probe *probe)
{
    if (warn_of_calibration(calibration) || warn_of_saturated_counts(calibration, probe))
        return true;
    const transmissions t = convert_probe(calibration, probe);
    if (t.brightest < LEAST_BRIGHTEST)
        vxk_log(VXK_LOG_WARNINGS,
                "the counts reach only %.2g%% of the flat field, above the dark one; they may be "
                "line integrals or transmissions already, which take no flat field",
                100 * fmax(t.brightest, 0));
    else if (t.black > SOME)
        vxk_log(VXK_LOG_WARNINGS,
                "about %.0f%% of the counts are at or below the dark field; the dark may be too "
                "high or the object opaque, or they may be line integrals already",
                100 * t.black);
    else if (t.glaring > SOME)
        vxk_log(VXK_LOG_WARNINGS,
                "about %.0f%% of the counts are well above the flat field, and give negative line "
                "integrals; the flat may be saturated, or from another exposure",
                100 * t.glaring);
    else
        return false;
    return true;
}
