/* A table of shifts as a shift field, which has a knot at every frame. */
#include "warp.h"

enum {
    LAYER = 4 * 4,
    SWEEPS = 64 /* Each at least halves the error, which leaves none in a double. */
};

/* At its knot, a frame gets 1/6, 4/6 and 1/6 of three layers. Those beyond the ends repeat. */
static void interpolate(const double *shifts, int64_t frames, double *points)
{
    double *own = points + LAYER;
    for (int64_t t = 0; t < frames; t++)
        own[t * LAYER] = shifts[2 * t];
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int64_t t = 0; t < frames; t++) {
            const double before = own[VXKI_MAX(t - 1, 0) * LAYER];
            const double after = own[VXKI_MIN(t + 1, frames - 1) * LAYER];
            own[t * LAYER] = (6 * shifts[2 * t] - before - after) / 4;
        }
    for (int64_t i = 0; i < (frames + 3) * LAYER; i++)
        points[i] = own[VXKI_MIN(VXKI_MAX(i / LAYER - 1, 0), frames - 1) * LAYER];
}

vxk_status vxk_shifts_to_control_points(const double *shifts, int64_t frames, double *x, double *y)
{
    if (!shifts || !x || !y || frames < 1)
        return vxki_fail(VXK_ERR_ARG, "%s: an array is NULL, or there are no frames", __func__);
    /* A control point is at most three times the greatest shift. */
    for (int64_t i = 0; i < 2 * frames; i++)
        if (!(fabs(shifts[i]) < (double)VXK_MAX_REACH / 3))
            return vxki_fail(VXK_ERR_ARG,
                             "%s: the %c shift of frame %" PRId64
                             " is %g; it must be finite, and below %" PRId64,
                             __func__, "xy"[i % 2], i / 2, shifts[i], VXK_MAX_REACH / 3);
    interpolate(shifts, frames, x);
    interpolate(shifts + 1, frames, y);
    return VXK_OK;
}
