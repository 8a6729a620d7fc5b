#include "steps.h"

#include <inttypes.h>
#include <math.h>

/* In steps. Scanners round positions to as little as 0.01 mm. */
static const double SAME_PLACE = 0.05;

static int compare_numbers(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Whether each slice is where its number says, if a distance of n usual steps counts n. */
static bool lie_on_grid(const double *places, int64_t count, double usual, double step)
{
    double number = 0;
    for (int64_t i = 1; i < count; i++) {
        number += fmax(rint((places[i] - places[i - 1]) / usual), 1);
        if (!(fabs(places[i] - places[0] - number * step) <= SAME_PLACE * step))
            return false;
    }
    return true;
}

vxk_status vxki_fit_steps(const double *places, int64_t count, vxki_steps *steps)
{
    vxk_status st = VXK_OK;
    double *distances = NULL;
    const int64_t pairs = count - 1;
    *steps = (vxki_steps){.first = places[0], .step = 1, .count = 1};
    if (pairs < 1)
        return VXK_OK;

    VXKI_NEW(distances, pairs);
    for (int64_t i = 0; i < pairs; i++)
        distances[i] = places[i + 1] - places[i];
    qsort(distances, (size_t)pairs, sizeof *distances, compare_numbers);
    steps->least = distances[0];
    steps->most = distances[pairs - 1];
    /* The lower quartile keeps the detail of a finer part, and ignores one near repeat. */
    const double usual = distances[pairs / 4], extent = places[pairs] - places[0];
    double intervals = 0, oddity = 0;
    for (int64_t i = 0; i < pairs; i++) {
        const double distance = places[i + 1] - places[i];
        intervals += fmax(rint(distance / usual), 1);
        if (fabs(distance - usual) > oddity) {
            oddity = fabs(distance - usual);
            steps->oddest = i;
        }
    }
    if (!lie_on_grid(places, count, usual, extent / intervals)) {
        steps->evenness = VXKI_UNEVEN;
        intervals = rint(extent / usual);
    } else if (intervals > (double)pairs) {
        steps->evenness = VXKI_GAPS;
    }
    steps->step = extent / intervals;
    steps->count = (int64_t)fmin(intervals, 0x1p53) + 1;
done:
    free(distances);
    return st;
}

vxk_status vxki_check_resampled_count(const vxki_steps *steps, int64_t count)
{
    const int64_t most_growth = 32;
    if (steps->count <= most_growth * count)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "its %" PRId64 " slices are so far apart that even steps would need %" PRId64,
                     count, steps->count);
}

bool vxki_find_blend(const vxki_steps *steps, const double *places, int64_t count, int64_t z,
                     vxki_blend *blend)
{
    const double wanted = steps->first + (double)z * steps->step;
    /* Twice, because a slice may also lie a little off the first one found at its place. */
    const double slack = (steps->evenness == VXKI_UNEVEN ? 1e-3 : 2 * SAME_PLACE) * steps->step;
    int64_t reached = 0; /* The number of places that are not past the one wanted. */
    for (int64_t end = count; reached < end;) {
        const int64_t middle = (reached + end) / 2;
        if (places[middle] <= wanted + slack)
            reached = middle + 1;
        else
            end = middle;
    }
    if (!reached)
        return false;
    const double before = places[reached - 1];
    *blend = (vxki_blend){.index = reached - 1};
    if (wanted - before <= slack)
        return true;
    if (reached < count)
        blend->weight = (wanted - before) / (places[reached] - before);
    return reached < count;
}

void vxki_blend_values(double *values, const double *next, double weight, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] += weight * (next[i] - values[i]);
}
