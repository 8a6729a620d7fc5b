/* A scan's angles, checked and put in order. */
#include "steps.h"

enum {
    FEWEST_FOR_RADIANS = 12 /* Fewer views may well be a small part of an orbit. */
};

/* From half a turn to a whole one, in radians and with some slack. */
static const double LEAST_RADIANS = 2.8, MOST_RADIANS = 6.5;
/* Scans of larger steps, such as the golden angle, fill their gaps in later turns. */
static const double WIDEST_STEADY_STEP = 15;
static const double SAME_DEGREES = 1e-4;

typedef struct stop {
    double angle;
    int32_t view;
} stop;

static int by_angle(const void *a, const void *b)
{
    const stop *first = a, *second = b;
    if (first->angle != second->angle)
        return first->angle > second->angle ? 1 : -1;
    return first->view - second->view;
}

static double within_a_turn(double degrees)
{
    return degrees - 360 * floor(degrees / 360);
}

/* The stop after the widest gap. */
static int64_t find_start(const stop *stops, int64_t count)
{
    int64_t start = 0;
    double widest = stops[0].angle + 360 - stops[count - 1].angle;
    for (int64_t i = 1; i < count; i++)
        if (stops[i].angle - stops[i - 1].angle > widest + SAME_DEGREES) {
            widest = stops[i].angle - stops[i - 1].angle;
            start = i;
        }
    return start;
}

vxk_status vxki_orbit_create(const double *degrees, int64_t count, vxki_orbit *orbit)
{
    vxk_status st = VXK_OK;
    stop *stops = NULL;
    *orbit = (vxki_orbit){.count = count};
    VXKI_NEW(stops, count);
    VXKI_NEW(orbit->angles, count);
    VXKI_NEW(orbit->views, count);
    for (int64_t i = 0; i < count; i++) {
        VXKI_REQUIRE(isfinite(degrees[i]), VXK_ERR_ARG,
                     "the angle of view %" PRId64 " is %g; give finite angles", i, degrees[i]);
        stops[i] = (stop){.angle = within_a_turn(degrees[i]), .view = (int32_t)i};
    }
    qsort(stops, (size_t)count, sizeof *stops, by_angle);

    const int64_t start = find_start(stops, count);
    int64_t steps = 0;
    for (int64_t i = 0; i < count; i++) {
        const stop *next = &stops[(start + i) % count];
        const double angle = next->angle - stops[start].angle + (start + i >= count ? 360 : 0);
        steps += angle > orbit->span + SAME_DEGREES;
        orbit->span = angle;
        orbit->angles[i] = (float)angle;
        orbit->views[i] = next->view;
    }
    VXKI_REQUIRE(steps, VXK_ERR_DATA,
                 "all %" PRId64 " views are at %g degrees, so there is no orbit to reconstruct",
                 count, degrees[0]);
    orbit->step = orbit->span / (double)steps;
    VXKI_REQUIRE(count < FEWEST_FOR_RADIANS || orbit->span < LEAST_RADIANS ||
                     orbit->span > MOST_RADIANS,
                 VXK_ERR_DATA,
                 "the %" PRId64 " views span only %.3g degrees, as if their angles were in "
                 "radians; give them in degrees",
                 count, orbit->span);
done:
    free(stops);
    return st;
}

void vxki_orbit_unwind(const double *degrees, vxki_orbit *orbit)
{
    const int64_t last = orbit->count - 1;
    const double span = degrees[last] - degrees[0];
    int64_t steps = 0;
    for (int64_t i = 0; i < last; i++) {
        const double step = span > 0 ? degrees[i + 1] - degrees[i] : degrees[i] - degrees[i + 1];
        if (step < 0 || step > WIDEST_STEADY_STEP)
            return;
        steps += step > SAME_DEGREES;
    }
    if (!steps)
        return;
    orbit->span = fabs(span);
    orbit->step = orbit->span / (double)steps;
    for (int64_t i = 0; i <= last; i++) {
        orbit->views[i] = (int32_t)(span > 0 ? i : last - i);
        orbit->angles[i] = (float)(degrees[orbit->views[i]] - degrees[orbit->views[0]]);
    }
}

void vxki_orbit_release(vxki_orbit *orbit)
{
    free(orbit->angles);
    free(orbit->views);
    *orbit = (vxki_orbit){0};
}
