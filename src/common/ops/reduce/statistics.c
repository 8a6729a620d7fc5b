/* An image's sum, mean and variance. Deviations are summed about the middle of its range, so that
 * a large mean cannot cancel the variance away. */
#include "kernels_cl/reduce/moments.h"
#include "reduction.h"

#include <voxkern/arithmetic.h>

enum {
    /* Of the largest pixel in fixed point: the most that vxk_f64_to_fixed() holds. */
    FIXED_BITS = 61,
    /* Of the largest deviation before it is squared: all of a long, short of its sign. */
    LIFTED_BITS = 63
};

__extension__ typedef __int128 wide_integer;

static double variance_of(double deviations, double squares, int64_t count)
{
    const double mean_deviation = deviations / (double)count;
    const double variance = squares / (double)count - mean_deviation * mean_deviation;
    return variance < 0 ? 0 : variance; /* Not fmax(), which would hide a NaN. */
}

/* This and the next set the sum and the variance, from the count and the range. */
static vxk_status sum_in_double(const vxki_reduction *r, vxk_statistics *s)
{
    vxk_status st;
    moments parts[VXKI_MOST_PARTS], sums = {0};
    const vxki_arg pivot = vxki_f64(s->min / 2 + s->max / 2);
    VXKI_TRY(vxki_read_parts(r, "reduce/moments.cl", "sum_moments", &pivot, sizeof *parts, parts));
    for (int32_t g = 0; g < r->groups; g++) {
        sums.values += parts[g].values;
        sums.deviations += parts[g].deviations;
        sums.squares += parts[g].squares;
    }
    s->sum = sums.values;
    s->variance = variance_of(sums.deviations, sums.squares, s->count);
done:
    return st;
}

/* The least n for which |value| < 2^n; 0 for 0. */
static int bits_of(double value)
{
    int bits;
    (void)frexp(value, &bits);
    return bits;
}

static fixed_scale fixed_scale_for(double min, double max)
{
    const int unit = bits_of(fmax(fabs(min), fabs(max))) - FIXED_BITS;
    const int64_t low = llrint(ldexp(min, -unit)), high = llrint(ldexp(max, -unit));
    const int64_t pivot = low + (high - low) / 2, farthest = high - pivot;
    return (fixed_scale){
        .pivot = pivot, .unit = unit, .lift = LIFTED_BITS - bits_of((double)farthest)};
}

static wide_integer from_halves(int64_t high, int64_t low)
{
    return high * ((wide_integer)1 << 32) + low;
}

static vxk_status sum_in_fixed_point(const vxki_reduction *r, vxk_statistics *s)
{
    vxk_status st;
    fixed_moments parts[VXKI_MOST_PARTS];
    const fixed_scale scale = fixed_scale_for(s->min, s->max);
    VXKI_TRY(vxki_read_parts(r, "reduce/moments_fixed.cl", "sum_fixed_moments",
                             &vxki_struct(&scale), sizeof *parts, parts));
    wide_integer deviations = 0, high_squares = 0;
    for (int32_t g = 0; g < r->groups; g++) {
        deviations += from_halves(parts[g].deviations_high, parts[g].deviations_low);
        high_squares += from_halves(parts[g].squares_high, parts[g].squares_low);
    }
    /* The kernel dropped the low 64 bits of each lifted square. */
    const double squares = ldexp((double)high_squares, 64 - 2 * scale.lift);
    s->sum = ldexp((double)(deviations + (wide_integer)scale.pivot * s->count), scale.unit);
    s->variance = ldexp(variance_of((double)deviations, squares, s->count), 2 * scale.unit);
done:
    return st;
}

vxk_status vxk_image_statistics(vxk_context *ctx, const vxk_image *image,
                                vxk_statistics *statistics)
{
    vxk_status st;
    vxki_range range;
    vxk_statistics s = {.min = NAN, .max = NAN, .mean = NAN, .variance = NAN};
    VXKI_TRY(vxki_check_image(__func__, ctx, "image", image));
    VXKI_TRY(vxki_find_range(ctx, image, &range));
    s.non_finite = range.non_finite;
    s.count = vxki_voxels(image) - range.non_finite;
    if (s.count) {
        const vxki_reduction r = vxki_reduction_of_finite(ctx, image);
        s.min = range.min;
        s.max = range.max;
        VXKI_TRY(vxki_has_doubles(ctx) ? sum_in_double(&r, &s) : sum_in_fixed_point(&r, &s));
        s.mean = s.sum / (double)s.count;
    }
    st = vxki_result_store(statistics, &s, sizeof s);
done:
    return st;
}
