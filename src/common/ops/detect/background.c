/* The level and noise of an image's background, from a sample of its voxels. */
#include "common/ops/quantile.h"
#include "prepare.h"

/* Voxels at the extremes may be filler, and are left out if this many places remain. */
static const int ENOUGH_PLACES = SAMPLE_PLACES / 10;
/* The median of |middle - (left + right) / 2|, for normal noise of deviation 1. */
static const double MEDIAN_BEND = 0.826;
/* Less noise than this share of the spread is only the curvature of smooth shapes. */
static const double LEAST_NOISE_SHARE = 1e-3;
/* The spread runs between these quantiles, which leave out the beads. */
static const double SPREAD_LOW = 0.05, SPREAD_HIGH = 0.95;

/* Of the places whose values all lie strictly between `low` and `high`. Returns their number.
 * A bend is how far the middle value lies off the line between the others, which no slope affects.
 */
static int gather(const vxki_sample *sample, double low, double high, double *middles,
                  double *bends)
{
    int count = 0;
    for (int place = 0; place < SAMPLE_PLACES; place++) {
        const double *values = sample->values[place];
        bool usable = true;
        for (int i = 0; i < SAMPLE_VALUES; i++)
            usable = usable && values[i] > low && values[i] < high;
        if (usable) {
            middles[count] = values[1];
            bends[count++] = fabs(values[1] - (values[0] / 2 + values[2] / 2));
        }
    }
    return count;
}

static vxki_extreme describe_extreme(const vxki_sample *sample, double value, double level)
{
    const double distance = fabs(value - level);
    int at = 0, near = 0;
    for (int place = 0; place < SAMPLE_PLACES; place++) {
        const double middle = sample->values[place][1];
        at += middle == value;
        near += middle != value && fabs(middle - value) < distance / 2;
    }
    return (vxki_extreme){.distance = distance,
                          .share = (double)at / SAMPLE_PLACES,
                          .near = (double)near / SAMPLE_PLACES};
}

vxki_background vxki_describe_background(const vxki_sample *sample, vxki_range range, vxk_type type)
{
    double middles[SAMPLE_PLACES], bends[SAMPLE_PLACES];
    vxki_background background = {.level = range.min};
    int count = gather(sample, -INFINITY, INFINITY, middles, bends);
    background.has_non_finite = count < SAMPLE_PLACES;
    count = gather(sample, range.min, range.max, middles, bends);
    if (count < ENOUGH_PLACES)
        count = gather(sample, -INFINITY, INFINITY, middles, bends);
    if (count) {
        background.level = vxki_quantile(middles, count, 0.5);
        background.spread =
            vxki_quantile(middles, count, SPREAD_HIGH) - vxki_quantile(middles, count, SPREAD_LOW);
        background.noise = vxki_quantile(bends, count, 0.5) / MEDIAN_BEND;
    }
    const bool is_real = vxki_is_real(type);
    background.is_noise_free = is_real && background.noise <= LEAST_NOISE_SHARE * background.spread;
    const double step = is_real ? vxki_pixel_epsilon(type) * fabs(background.level) : 1;
    background.noise = fmax(background.noise, step / 2);
    background.low = describe_extreme(sample, range.min, background.level);
    background.high = describe_extreme(sample, range.max, background.level);
    return background;
}
