/* The passes round the projectors, which visit each pixel once.
 * NVRTC check: */
#include "conebeam/bend.h"
#include "conebeam/fdk/weights.h"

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

/* Stages views with the weights that FDK applies before its filter. `first_v` is the place of the
 * boxes' first row about the detector's centre. */
VXK_KERNEL void cone_weigh(VXK_GLOBAL float *VXK_RESTRICT dst, cone_box dst_box,
                           VXK_GLOBAL const float *VXK_RESTRICT src, cone_box src_box,
                           VXK_GLOBAL const cone_weights *VXK_RESTRICT weights, int first,
                           cone_redundancy redundancy, float first_v)
{
    const int view = vxk_group_id(2);
    VXK_GLOBAL const cone_weights *w = weights + first + view;
    FOR_TILE (j, 1, dst_box) {
        FOR_TILE (i, 0, dst_box) {
            const float v = first_v + (float)i, u = about_centre(j, dst_box.size[1]);
            dst[box_index(dst_box, i, j, view)] =
                weighed(src[box_index(src_box, i, j, view)], w, redundancy, v, u);
        }
    }
}

VXK_KERNEL void cone_redundancy_weights(VXK_GLOBAL float *VXK_RESTRICT dst, cone_box box,
                                        VXK_GLOBAL const cone_weights *VXK_RESTRICT weights,
                                        VXK_GLOBAL const cone_bend *VXK_RESTRICT bends,
                                        cone_redundancy redundancy, float gain)
{
    const int view = vxk_group_id(2);
    FOR_TILE (j, 1, box) {
        mapped_column column = {about_centre(j, box.size[1]), 1, 0};
        if (IS_CURVED(bends[view]))
            column = flat_column(bends + view, column.u);
        FOR_TILE (i, 0, box) {
            const float v = fma(about_centre(i, box.size[0]), column.scale, column.shift);
            dst[box_index(box, i, j, view)] =
                gain * ray_redundancy(weights + view, redundancy, v, column.u);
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
