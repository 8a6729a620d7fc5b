/* What FDK multiplies a pixel by before its filter. (v, u) is about the detector's centre. */
#ifndef VXK_FDK_WEIGHTS_H
#define VXK_FDK_WEIGHTS_H

#include "conebeam/common.h"

/* From 0 to 1 as `position` goes from 0 to `width`; 1 if there is no width. */
VXK_FN float taper(float position, float width)
{
    if (position >= width)
        return 1;
    const float rise = sin(M_PI_F / 2 * fmax(position, 0.0f) / fmax(width, 1e-9f));
    return rise * rise;
}

/* The ray's share, such that all the measurements of one line add up to 1. The other measurement of
 * a ray at the fan angle g is at -g, from a source 180 degrees - 2 g further on. */
VXK_FN float ray_redundancy(VXK_GLOBAL const cone_weights *w, cone_redundancy r, float v, float u)
{
    if (r.arc == 0 && r.overlap == 0)
        return 0.5f;
    const float fan = atan(CONE_AFFINE(w->fan, , v, u)) - w->fan_axis, spare = r.arc - M_PI_F;
    const float overlap = fabs(r.overlap), to_wide_side = r.overlap < 0 ? -fan : fan;
    if (r.arc == 0) /* Wang: rises across the strip that is seen from both sides. */
        return taper(overlap + to_wide_side, 2 * overlap);
    /* Parker: rises at the start of the arc, and falls at its end. */
    const float parker =
        taper(w->angle, spare + 2 * fan) * taper(r.arc - w->angle, spare - 2 * fan);
    if (r.overlap == 0)
        return parker;
    /* Both: a ray near the narrow side's edge yields to its opposite, if the arc has one. */
    const float own = parker * taper(overlap + to_wide_side, r.feather);
    const float both = own + (1 - parker) * taper(overlap - to_wide_side, r.feather);
    return both > 0 ? own / both : 1;
}

VXK_FN float weighed(float value, VXK_GLOBAL const cone_weights *w, cone_redundancy r, float v,
                     float u)
{
    const float across = CONE_AFFINE(w->tangent, [0], v, u);
    const float up = CONE_AFFINE(w->tangent, [1], v, u);
    return value * fma(w->scale[1], across, w->scale[0]) /
           sqrt(fma(across, across, fma(up, up, 1.0f))) * ray_redundancy(w, r, v, u);
}

#endif
