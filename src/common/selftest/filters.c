/* Known answers for pixels, filters, detection and pyramids. */
#include "trial.h"

/* Pixels */

static double numbered(const double p[3])
{
    return p[0] + 100 * p[1] + 1000 * p[2];
}

static vxk_status convert_and_measure(vxki_trial *t)
{
    vxk_status st;
    vxk_image *integers, *floats;
    vxk_statistics found = {.struct_size = sizeof found};
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_U16, numbered, &integers));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, NULL, &floats));
    VXKI_TRY(vxk_copy(t->ctx, floats, integers));
    VXKI_TRY(vxki_trial_compare(t, floats, numbered));
    VXKI_TRY(vxk_image_statistics(t->ctx, floats, &found));
    const int64_t *n = VXKI_TRIAL_VOLUME.size;
    const double last = numbered((double[]){(double)n[0] - 1, (double)n[1] - 1, (double)n[2] - 1});
    vxki_trial_note(t, found.min, 0);
    vxki_trial_note(t, found.max, last);
    vxki_trial_note(t, found.mean, last / 2);
done:
    return st;
}

static double wave_squared(const double p[3])
{
    return vxki_wave(p) * vxki_wave(p);
}

static vxk_status multiply(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image;
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, vxki_wave, &image));
    VXKI_TRY(vxk_multiply(t->ctx, image, image, image));
    st = vxki_trial_compare(t, image, wave_squared);
done:
    return st;
}

static vxk_status interleave(vxki_trial *t)
{
    vxk_status st;
    vxk_series *pair = NULL, *swapped = NULL;
    vxk_image *images[2], *all;
    const vxk_series_desc desc = {.struct_size = sizeof desc, .channels = 2};
    vxk_image_desc wide = VXKI_TRIAL_VOLUME;
    wide.size[0] *= 2;
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_I32, numbered, &images[0]));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_I32, vxki_wave, &images[1]));
    VXKI_TRY(vxki_trial_image(t, wide, VXK_I32, NULL, &all));
    VXKI_TRY(vxk_series_from_images(&desc, images, &pair));
    VXKI_TRY(vxk_series_from_images(&desc, (vxk_image *[]){images[1], images[0]}, &swapped));
    VXKI_TRY(vxk_series_interleave(t->ctx, all, pair, 0));
    VXKI_TRY(vxk_series_deinterleave(t->ctx, swapped, 0, all));
    st = vxki_trial_compare(t, images[1], numbered);
done:
    vxk_series_release(pair);
    vxk_series_release(swapped);
    return st;
}

const vxki_check vxki_pixels_checks[] = {
    {.name = "convert and measure", .run = convert_and_measure, .tolerance = 1e-6},
    {.name = "multiply", .run = multiply, .tolerance = 1e-6},
    {.name = "interleave", .run = interleave},
    {0}};

/* Filters. A blur that wraps only damps the wave, by its taps' cosine sum along each axis. */

/* One that is done in a single pass, and one that takes a pass for each axis. */
static const double NARROW = 1, WIDE = 5;

static double damping(double sigma)
{
    double gain = 1;
    for (int a = 0; a < 3; a++) {
        double sum = 0, weights = 0;
        for (int i = -3 * (int)sigma; i <= 3 * (int)sigma; i++) {
            const double tap = exp(-i * i / (2 * sigma * sigma));
            sum += tap * cos(VXKI_WAVE_NUMBER[a] * i);
            weights += tap;
        }
        gain *= sum / weights;
    }
    return gain;
}

static vxk_status blur(vxki_trial *t, double sigma)
{
    vxk_status st;
    vxk_image *wave, *blurred;
    const vxk_gaussian_opts opts = {
        .struct_size = sizeof opts, .border = VXK_BORDER_WRAP, .sigma = {sigma, sigma, sigma}};
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, vxki_wave, &wave));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, NULL, &blurred));
    VXKI_TRY(vxk_gaussian(t->ctx, blurred, wave, &opts));
    VXKI_TRY(vxk_scale(t->ctx, blurred, blurred, 1 / damping(sigma), 0));
    st = vxki_trial_compare(t, blurred, vxki_wave);
done:
    return st;
}

static vxk_status blur_narrowly(vxki_trial *t)
{
    return blur(t, NARROW);
}

static vxk_status blur_widely(vxki_trial *t)
{
    return blur(t, WIDE);
}

static double central_difference_along_y(const double p[3])
{
    return vxki_trial_is_inside(p, 1) ? sin(VXKI_WAVE_NUMBER[1]) * cos(vxki_wave_phase(p)) : NAN;
}

static vxk_status differentiate(vxki_trial *t)
{
    vxk_status st;
    vxk_image *wave, *components[3] = {NULL};
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, vxki_wave, &wave));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, NULL, &components[1]));
    VXKI_TRY(vxk_gradient(t->ctx, components, wave, NULL));
    st = vxki_trial_compare(t, components[1], central_difference_along_y);
done:
    return st;
}

const vxki_check vxki_filter_checks[] = {
    {.name = "narrow Gaussian", .run = blur_narrowly, .tolerance = 1e-5},
    {.name = "wide Gaussian", .run = blur_widely, .tolerance = 1e-5},
    {.name = "gradient", .run = differentiate, .tolerance = 1e-6},
    {0}};

/* Detection */

/* In the order in which peaks are listed. */
static const double BEADS[][3] = {{12.2, 30.9, 9.7}, {63.8, 11.1, 18.3}, {33, 20.75, 26.2}};

static double beads(const double p[3])
{
    const double sigma = 2;
    double light = 0;
    for (size_t b = 0; b < VXKI_COUNT(BEADS); b++) {
        const double away =
            hypot(p[0] - BEADS[b][0], hypot(p[1] - BEADS[b][1], p[2] - BEADS[b][2]));
        light += exp(-away * away / (2 * sigma * sigma));
    }
    return light;
}

static vxk_status find_beads(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image;
    vxk_peaks *found = NULL;
    const size_t count = VXKI_COUNT(BEADS);
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, beads, &image));
    VXKI_TRY(vxk_detect(t->ctx, image, NULL, &found));
    vxki_trial_note(t, (double)found->count, (double)count);
    for (size_t b = 0; b < VXKI_MIN(found->count, count); b++)
        for (int a = 0; a < 3; a++)
            vxki_trial_note(t, found->peaks[b].position[a], BEADS[b][a]);
done:
    vxk_peaks_release(found);
    return st;
}

/* Enough spots that a GPU sorts them itself. */
enum {
    SPOTS_ACROSS = 131,
    SPOT_PITCH = 10
};
static const double SPOT_START = 5.2;

static double spots(const double p[3])
{
    const double turn = 2 * acos(-1) / SPOT_PITCH;
    return cos(turn * (p[0] - SPOT_START)) + cos(turn * (p[1] - SPOT_START));
}

static vxk_status find_spots(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image;
    vxk_peaks *found = NULL;
    const int64_t side = (int64_t)SPOTS_ACROSS * SPOT_PITCH;
    const size_t count = (size_t)SPOTS_ACROSS * SPOTS_ACROSS;
    const vxk_detect_opts opts = {.struct_size = sizeof opts, .border = VXK_BORDER_WRAP};
    VXKI_TRY(
        vxki_trial_image(t, (vxk_image_desc){.size = {side, side, 1}}, VXK_F32, spots, &image));
    VXKI_TRY(vxk_detect(t->ctx, image, &opts, &found));
    vxki_trial_note(t, (double)found->count, (double)count);
    for (size_t i = 0; i < VXKI_MIN(found->count, count); i++) {
        const size_t place[2] = {i % SPOTS_ACROSS, i / SPOTS_ACROSS};
        for (int a = 0; a < 2; a++)
            vxki_trial_note(t, found->peaks[i].world[a],
                            SPOT_START + (double)(place[a] * SPOT_PITCH));
    }
done:
    vxk_peaks_release(found);
    return st;
}

/* A parabola's top is a few hundredths of a voxel from a Gaussian's. */
const vxki_check vxki_detect_checks[] = {
    {.name = "beads", .run = find_beads, .tolerance = 0.05},
    {.name = "many spots", .run = find_spots, .tolerance = 0.05},
    {0}};

/* Pyramids. The integer filter removes a checkerboard, and leaves a slope as it is. */

static double slope(const double p[3])
{
    return 1000 + 12 * p[0] + 20 * p[1] + p[2];
}

static double chequered_slope(const double p[3])
{
    return slope(p) + (fmod(p[0] + p[1], 2) > 0 ? 400 : -400);
}

static double slope_inside(const double p[3])
{
    return p[0] > 0 && p[1] > 0 ? slope(p) : NAN;
}

static vxk_status halve(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image, *half;
    vxk_image_desc desc = VXKI_TRIAL_VOLUME;
    desc.size[0] = 80; /* Aligned rows are read as vectors. */
    VXKI_TRY(vxki_trial_image(t, desc, VXK_I32, chequered_slope, &image));
    VXKI_TRY(
        vxki_trial_image(t, vxk_lowpass5_describe(image, VXK_LOWPASS_XY), VXK_I32, NULL, &half));
    VXKI_TRY(vxk_lowpass5(t->ctx, half, image, VXK_LOWPASS_XY));
    st = vxki_trial_compare(t, half, slope_inside);
done:
    return st;
}

const vxki_check vxki_pyramid_checks[] = {{.name = "lowpass5", .run = halve, .tolerance = 0}, {0}};
