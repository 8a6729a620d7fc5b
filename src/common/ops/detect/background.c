/* The level and noise of an image's background, from a sample of its voxels. */
#include "prepare.h"

#include <float.h>

/* Voxels at the extremes may be filler, and are left out if this many places remain. */
static const int ENOUGH_PLACES = SAMPLE_PLACES / 10;
/* The median of |middle - (left + right) / 2|, for normal noise of deviation 1. */
static const double MEDIAN_BEND = 0.826;
/* Less noise than this share of the spread is only the curvature of smooth shapes. */
static const double LEAST_NOISE_SHARE = 1e-3;

/* Reorders the values. A selection, since sorting would show beside a search on a GPU. */
static double quantile(double *values, int count, double share)
{
    const int wanted = (int)(share * (count - 1));
    for (int first = 0, last = count - 1; first < last;) {
        const double pivot = values[wanted];
        int up = first, down = last;
        while (up <= down) {
            while (values[up] < pivot)
                up++;
            while (values[down] > pivot)
                down--;
            if (up <= down) {
                const double lower = values[down];
                values[down--] = values[up];
                values[up++] = lower;
            }
        }
        if (down < wanted)
            first = up;
        if (up > wanted)
            last = down;
    }
    return values[wanted];
}

/* Of the places whose values all lie strictly between `low` and `high`. Returns their number. */
static int gather(const vxki_sample *sample, double low, double high, double *middles,
                  double *bends)
{
    int count = 0;
    for (int place = 0; place < SAMPLE_PLACES; place++) {
        const double *v = sample->values[place];
        bool usable = true;
        for (int i = 0; i < SAMPLE_VALUES; i++)
            usable = usable && v[i] > low && v[i] < high;
        if (usable) {
            middles[count] = v[1];
            bends[count++] = fabs(v[1] - (v[0] / 2 + v[2] / 2));
        }
    }
    return count;
}

static vxki_extreme describe_extreme(const vxki_sample *sample, double value, double level)
{
    const double distance = fabs(value - level);
    int at = 0, near = 0;
    for (int place = 0; place < SAMPLE_PLACES; place++) {
        const double v = sample->values[place][1];
        at += v == value;
        near += v != value && fabs(v - value) < distance / 2;
    }
    return (vxki_extreme){.distance = distance,
                          .share = (double)at / SAMPLE_PLACES,
                          .near = (double)near / SAMPLE_PLACES};
}

vxki_background vxki_describe_background(const vxki_sample *sample, vxki_range range, vxk_type type)
{
    double middles[SAMPLE_PLACES], bends[SAMPLE_PLACES];
    vxki_background b = {.level = range.min};
    int count = gather(sample, -INFINITY, INFINITY, middles, bends);
    b.has_non_finite = count < SAMPLE_PLACES;
    count = gather(sample, range.min, range.max, middles, bends);
    if (count < ENOUGH_PLACES)
        count = gather(sample, -INFINITY, INFINITY, middles, bends);
    if (count) {
        b.level = quantile(middles, count, 0.5);
        b.spread = quantile(middles, count, 0.95) - quantile(middles, count, 0.05);
        b.noise = quantile(bends, count, 0.5) / MEDIAN_BEND;
    }
    const bool is_real = type == VXK_F32 || type == VXK_F64;
    b.is_noise_free = is_real && b.noise <= LEAST_NOISE_SHARE * b.spread;
    const double epsilon = type == VXK_F32 ? FLT_EPSILON : DBL_EPSILON;
    const double step = is_real ? epsilon * fabs(b.level) : 1;
    b.noise = fmax(b.noise, step / 2);
    b.low = describe_extreme(sample, range.min, b.level);
    b.high = describe_extreme(sample, range.max, b.level);
    return b;
}
