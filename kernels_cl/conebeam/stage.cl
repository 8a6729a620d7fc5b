/* The passes round the projectors, which visit each pixel once.
 * NVRTC check: */
#include "conebeam/common.h"

VXK_KERNEL void cone_copy(VXK_GLOBAL float *VXK_RESTRICT dst, cone_box dst_box,
                          VXK_GLOBAL const float *VXK_RESTRICT src, cone_box src_box)
{
    const int k = vxk_group_id(2);
    FOR_TILE (j, 1, dst_box) {
        FOR_TILE (i, 0, dst_box) {
            dst[box_index(dst_box, i, j, k)] = src[box_index(src_box, i, j, k)];
        }
    }
}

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
    if (r.arc == 0) /* Wang: rises across the strip that is seen from both sides. */
        return taper(fabs(r.overlap) + (r.overlap < 0 ? -fan : fan), 2 * fabs(r.overlap));
    /* Parker: rises at the start of the arc, and falls at its end. */
    return taper(w->angle, spare + 2 * fan) * taper(r.arc - w->angle, spare - 2 * fan);
}

/* Stages views with the weights that FDK applies before its filter. */
VXK_KERNEL void cone_weigh(VXK_GLOBAL float *VXK_RESTRICT dst, cone_box dst_box,
                           VXK_GLOBAL const float *VXK_RESTRICT src, cone_box src_box,
                           VXK_GLOBAL const cone_weights *VXK_RESTRICT weights, int first,
                           cone_redundancy redundancy)
{
    const int view = vxk_group_id(2);
    VXK_GLOBAL const cone_weights *w = weights + first + view;
    FOR_TILE (j, 1, dst_box) {
        FOR_TILE (i, 0, dst_box) {
            const float v = about_centre(i, dst_box.size[0]), u = about_centre(j, dst_box.size[1]);
            const float across = CONE_AFFINE(w->tangent, [0], v, u);
            const float up = CONE_AFFINE(w->tangent, [1], v, u);
            dst[box_index(dst_box, i, j, view)] =
                src[box_index(src_box, i, j, view)] * fma(w->scale[1], across, w->scale[0]) /
                sqrt(fma(across, across, fma(up, up, 1.0f))) * ray_redundancy(w, redundancy, v, u);
        }
    }
}

/* SART's update from the adjoint's sums, which it clears for the next subset. */
VXK_KERNEL void cone_update(VXK_GLOBAL float *VXK_RESTRICT volume, cone_box box,
                            VXK_GLOBAL float *VXK_RESTRICT sums,
                            VXK_GLOBAL float *VXK_RESTRICT weights, float least_weight,
                            float least_value)
{
    FOR_TILE (j, 1, box) {
        const long row = box_index(box, 0, j, vxk_group_id(2));
        FOR_TILE (i, 0, box) {
            const float update = sums[row + i] / bounded(weights[row + i], least_weight, INFINITY);
            volume[row + i] = bounded(volume[row + i] + update, least_value, INFINITY);
            sums[row + i] = weights[row + i] = 0;
        }
    }
}
