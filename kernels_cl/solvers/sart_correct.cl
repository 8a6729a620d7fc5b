/* SART's corrections, as ray_store() makes them, for views that were projected slab by slab.
 * `corrections` and `squares`, which may be null, are laid out like `projected`.
 * NVRTC check: */
#include "conebeam/rays.h"

VXK_KERNEL void sart_correct(VXK_GLOBAL float *VXK_RESTRICT corrections,
                             VXK_GLOBAL float *VXK_RESTRICT squares,
                             VXK_GLOBAL const float *VXK_RESTRICT projected, cone_box box,
                             VXK_GLOBAL const float *VXK_RESTRICT measured, cone_box measured_box,
                             cone_box volume, VXK_GLOBAL const cone_fan *VXK_RESTRICT fans,
                             int first)
{
    const int view = vxk_group_id(2);
    VXK_GLOBAL const cone_fan *fan = fans + first + view;
    FOR_TILE (u, 1, box) {
        FOR_TILE (v, 0, box) {
            const cone_ray ray = ray_through(fan, about_centre(v, box.size[0]),
                                             about_centre(u, box.size[1]), volume);
            const long i = box_index(box, v, u, view);
            const float difference = measured[box_index(measured_box, v, u, view)] - projected[i];
            corrections[i] = fan->gain * difference * ray_correction(ray);
            if (squares)
                squares[i] = fma(difference, difference, squares[i]);
        }
    }
}
