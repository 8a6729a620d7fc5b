/* Resamples the views of a cylindrical detector on the flat one that touches it, where FDK's filter
 * is a convolution. Cubic along the rows, which the ramp sharpens, and linear across them.
 * NVRTC check: */
#include "conebeam/bend.h"

/* Beyond the detector's edge, the nearest pixel stands in. */
VXK_FN float column_sample(VXK_GLOBAL const float *src, cone_box box, float v, int u, int view)
{
    const int row = (int)v, column = min(max(u, 0), box.size[1] - 1);
    return blend(src[box_index(box, row, column, view)],
                 src[box_index(box, min(row + 1, box.size[0] - 1), column, view)], v - (float)row);
}

/* The flat detector's centre is at (v_centre, u_centre) about the curved one's. */
VXK_KERNEL void cone_flatten(VXK_GLOBAL float *VXK_RESTRICT dst, cone_box dst_box,
                             VXK_GLOBAL const float *VXK_RESTRICT src, cone_box src_box,
                             VXK_GLOBAL const cone_bend *VXK_RESTRICT bends, int first,
                             float v_centre, float u_centre)
{
    const int view = vxk_group_id(2);
    const float last_row = (float)(src_box.size[0] - 1), last_column = (float)(src_box.size[1] - 1);
    FOR_TILE (j, 1, dst_box) {
        const mapped_column column =
            curved_column(bends + first + view, about_centre(j, dst_box.size[1]) + u_centre);
        const float u = bounded(column.u + 0.5f * last_column, 0, last_column);
        const float t = u - (float)(int)u, s = 1 - t;
        /* Catmull and Rom's. */
        const float taps[4] = {-0.5f * t * s * s, s + t * s * (1 - 1.5f * t),
                               t + t * s * (1 - 1.5f * s), -0.5f * t * t * s};
        FOR_TILE (i, 0, dst_box) {
            const float flat_v = about_centre(i, dst_box.size[0]) + v_centre;
            const float v =
                bounded(fma(flat_v, column.scale, column.shift) + 0.5f * last_row, 0, last_row);
            float sum = 0;
            VXK_UNROLL
            for (int k = 0; k < 4; k++)
                sum = fma(taps[k], column_sample(src, src_box, v, (int)u + k - 1, view), sum);
            dst[box_index(dst_box, i, j, view)] = sum;
        }
    }
}
