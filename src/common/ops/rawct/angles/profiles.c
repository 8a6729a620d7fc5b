#include "profiles.h"

enum {
    MOST_BINS = 384,
    MOST_ROWS = 4
};

static const double SAMPLES_PER_SIGMA = 1.5;
static const double FAINTEST_SHADOW = 0.02; /* Of the darkest, in the mean of all views. */

vxk_status vxki_bin_views(const vxk_mapping *stack, const int64_t size[3], const vxki_orbit *orbit,
                          vxki_profiles *binned)
{
    vxk_status st = VXK_OK;
    const int64_t width = vxki_ceil_div(size[0], MOST_BINS);
    *binned = (vxki_profiles){.samples = size[0] / width,
                              .rows = VXKI_MIN(size[1], MOST_ROWS),
                              .count = size[2],
                              .first = vxki_half_span(width),
                              .spacing = (double)width};
    VXKI_NEW(binned->values, vxki_profile_length(binned) * size[2]);
    const float share = (float)binned->rows / (float)(width * size[1]);
    for (int64_t i = 0; i < size[2]; i++)
        for (int64_t row = 0; row < size[1]; row++) {
            const float *from = (const float *)stack->pixels +
                                orbit->views[i] * stack->slice_stride + row * stack->row_stride;
            float *to = vxki_profile(binned, i) + row * binned->rows / size[1] * binned->samples;
            for (int64_t x = 0; x < binned->samples; x++)
                for (int64_t k = 0; k < width; k++)
                    to[x] += share * from[x * width + k];
        }
done:
    return st;
}

vxk_status vxki_smooth_profiles(const vxki_profiles *binned, vxki_columns range, double sigma,
                                vxki_profiles *smooth)
{
    vxk_status st = VXK_OK;
    const double spacing = sigma / SAMPLES_PER_SIGMA;
    const int64_t samples = 1 + (int64_t)fmax((range.last - range.first) / spacing, 0);
    *smooth =
        (vxki_profiles){.samples = samples,
                        .rows = binned->rows,
                        .count = binned->count,
                        .first = (range.first + range.last) / 2 - vxki_half_span(samples) * spacing,
                        .spacing = spacing};
    VXKI_NEW(smooth->values, vxki_profile_length(smooth) * smooth->count);
    const double width = sigma / binned->spacing;
    for (int64_t x = 0; x < samples; x++) {
        float weights[MOST_BINS], total = 0;
        const double at = (smooth->first + (double)x * spacing - binned->first) / binned->spacing;
        const int64_t first = (int64_t)fmax(ceil(at - 3 * width), 0);
        const int64_t end = VXKI_MIN((int64_t)(at + 3 * width) + 1, binned->samples);
        for (int64_t k = first; k < end; k++) {
            weights[k] = (float)exp(-0.5 * pow(((double)k - at) / width, 2));
            total += weights[k];
        }
        for (int64_t line = 0; line < smooth->rows * smooth->count; line++) {
            const float *from = binned->values + line * binned->samples;
            float sum = 0;
            for (int64_t k = first; k < end; k++)
                sum += weights[k] * from[k];
            smooth->values[line * samples + x] = sum / total;
        }
    }
done:
    return st;
}

vxki_columns vxki_shaded_columns(const vxki_profiles *binned)
{
    double sums[MOST_BINS] = {0}, least = INFINITY, most = -INFINITY;
    for (int64_t line = 0; line < binned->rows * binned->count; line++)
        for (int64_t x = 0; x < binned->samples; x++)
            sums[x] += binned->values[line * binned->samples + x];
    for (int64_t x = 0; x < binned->samples; x++) {
        least = fmin(least, sums[x]);
        most = fmax(most, sums[x]);
    }
    const double level = least + FAINTEST_SHADOW * (most - least);
    int64_t first = 0, last = binned->samples - 1;
    while (first < last && sums[first] < level)
        first++;
    while (first < last && sums[last] < level)
        last--;
    return (vxki_columns){binned->first + (double)first * binned->spacing,
                          binned->first + (double)last * binned->spacing};
}
