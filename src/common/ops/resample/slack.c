#include "slack.h"

#include <float.h>

/* In voxels. */
static const double LEAST_SLACK = 1e-7;  /* The kernels' own error is below this. */
static const double SIX_DECIMALS = 1e-6; /* The error of an offset that was printed with %f. */

/* The relative error of a number printed with six digits. */
static const double SIX_DIGITS = 5e-6;
/* A relative difference below this shows numbers that were computed in double, and meant. */
static const double FINER_THAN_FLOAT = FLT_EPSILON / 8;
/* Some fraction p / q lies within 1 / q^2 of any number. One this much nearer is no accident. */
static const double COINCIDENCE = 0.01;
/* Beyond this, ties are too rare to matter. */
static const double LARGEST_DENOMINATOR = 1000;

/* Whether `value` is a multiple of `unit`, as far as a float can tell. */
static bool is_multiple(double value, double unit)
{
    return (float)(round(value / unit) * unit) == (float)value;
}

double vxki_storage_error(double value)
{
    const double size = fabs(value);
    if (!(size > FLT_MIN && size < FLT_MAX))
        return 0;
    const double sixth_digit = pow(10, floor(log10(size)) - 5);
    /* A number of four digits or fewer was chosen, and not rounded. */
    const bool was_printed =
        is_multiple(size, sixth_digit) && !is_multiple(size, 100 * sixth_digit);
    return FLT_EPSILON * size + (was_printed ? sixth_digit / 2 : 0);
}

/* From the nearest multiple of `unit` to `value`, with its sign. */
static double past_multiple(double value, double unit)
{
    return value - round(value / unit) * unit;
}

/* The denominator of the simple fraction that `value` stands for, or 0 if there is none. The
 * fractions tried are the convergents of its continued fraction. */
static int64_t denominator_of(double value, double tolerance)
{
    double rest = value - floor(value), earlier = 0, denominator = 1;
    while (denominator <= LARGEST_DENOMINATOR) {
        const double error = fabs(past_multiple(value, 1 / denominator));
        if (error <= tolerance && error * denominator * denominator <= COINCIDENCE)
            return (int64_t)denominator;
        /* The recurrence for the next convergent's denominator. */
        const double term = floor(1 / rest), next = term * denominator + earlier;
        rest = 1 / rest - term;
        earlier = denominator;
        denominator = next;
    }
    return 0;
}

static int64_t least_common_multiple(int64_t a, int64_t b)
{
    int64_t divisor = a, rest = b;
    while (rest) {
        const int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return a / divisor * b;
}

/* An entry is a ratio of two spacings times a cosine, so even one that should be 0 errs in
 * proportion to the largest in its row or column. */
static double entry_tolerance(const vxk_transform *map, int row, int column)
{
    double largest = 0;
    for (int i = 0; i < 3; i++)
        largest = fmax(largest, fmax(fabs(map->m[row][i]), fabs(map->m[i][column])));
    return 2 * SIX_DIGITS * largest;
}

/* How far the row's positions stray from those of the row of simple fractions that it stands for.
 * 0 if there is none. */
static double row_error(const vxk_transform *map, int row, const int64_t size[3],
                        double offset_error)
{
    int64_t common = 1;                  /* The denominator that the entries share. */
    double drift_up = 0, drift_down = 0; /* The most that the error changes from the first voxel. */
    double inherited = 0;
    for (int c = 0; c < 3; c++) {
        if (size[c] == 1)
            continue;
        const double entry = map->m[row][c];
        const int64_t denominator = denominator_of(entry, entry_tolerance(map, row, c));
        if (!denominator)
            return 0;
        common = least_common_multiple(common, denominator);
        const double error = past_multiple(entry, 1 / (double)denominator);
        const double drift = error * (double)(size[c] - 1);
        drift_up += fmax(drift, 0);
        drift_down += fmin(drift, 0);
        /* The offset inherits it, from a centre or an origin up to two images away. */
        if (fabs(error) > FINER_THAN_FLOAT * fabs(entry))
            inherited += 2 * fabs(drift);
    }
    /* Positions reach ties and edges only if the offset is a multiple of this step. */
    const double step = 0.5 / (double)common;
    const double offset = map->m[row][3], miss = past_multiple(offset, step);
    const double allowed = offset_error + SIX_DECIMALS + SIX_DIGITS * fabs(offset) + inherited;
    /* A larger error would carry the next step's positions over a tie or an edge as well. */
    const double most = fmin(VXKI_MOST_SLACK, step / 4);
    const double worst = fmax(fabs(miss + drift_up), fabs(miss + drift_down));
    return fabs(miss) <= allowed && worst <= most ? worst : 0;
}

vxki_index_map vxki_with_slack(const vxk_transform *to_input, const int64_t size[3],
                               const double offset_error[3])
{
    vxki_index_map map = {.to_input = *to_input};
    for (int a = 0; a < 3; a++)
        map.slack[a] = LEAST_SLACK + row_error(to_input, a, size, offset_error[a]);
    return map;
}
