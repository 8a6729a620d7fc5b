/* What adjoint.cl does, on a CPU. Each item owns a slab across c, and spreads every ray over
 * that slab alone, so each voxel's sum has a fixed order. */
#include "conebeam/rays.h"

/* Adds to the four voxels round a crossing, if their place along c is from `begin` up to `end`. */
VXK_FN void spread_ray(VXK_GLOBAL float *sums, VXK_GLOBAL float *weights, cone_box volume,
                       cone_ray ray, float value, int begin, int end)
{
    const int p_count = ALONG_P(ray.axis, volume.size), q_count = ALONG_Q(ray.axis, volume.size);
    const long p_step = ALONG_P(ray.axis, volume.step), q_step = ALONG_Q(ray.axis, volume.step);
    int first = ray_first_plane(ray), last = ray_last_plane(ray), q_begin = 0, q_end = q_count;
    if (ray.axis == 2) {
        first = max(first, begin);
        last = min(last, end - 1);
    } else {
        /* c is q here. Two voxels on each side cover the interpolation and the rounding. */
        const cone_ray near =
            ray_clipped(ray, ray.q - (float)(begin - 2), ray.q_slope, end - begin + 4);
        if (!(near.leave > near.enter))
            return;
        first = ray_first_plane(near);
        last = ray_last_plane(near);
        q_begin = begin;
        q_end = end;
    }

    for (int plane = first; plane <= last; plane++) {
        const float k = (float)plane, share = ray.step * ray_share(ray, k);
        const ray_cell p = ray_cell_at(ray_crossing(ray.p, ray.p_slope, k, p_count));
        const ray_cell q = ray_cell_at(ray_crossing(ray.q, ray.q_slope, k, q_count));
        const long corner = volume.offset + plane * ALONG_MAIN(ray.axis, volume.step) +
                            p.index * p_step + q.index * q_step;
        VXK_UNROLL
        for (int side = 0; side < 2; side++) {
            if (q.index + side < q_begin || q.index + side >= q_end)
                continue;
            const float both = share * (side ? q.fraction : 1 - q.fraction);
            const float far = both * p.fraction, near = both - far;
            const long index = corner + side * q_step;
            sums[index] += near * value;
            sums[index + p_step] += far * value;
            if (weights) {
                weights[index] += near;
                weights[index + p_step] += far;
            }
        }
    }
}

VXK_KERNEL_SIZED(1, 1, 1)
void cone_adjoint(VXK_GLOBAL float *sums, VXK_GLOBAL float *weights, cone_box volume,
                  VXK_GLOBAL const float *views, cone_box views_box,
                  VXK_GLOBAL const cone_fan *fans, int first)
{
    const int begin = (int)((long)volume.size[2] * vxk_group_id(0) / vxk_group_count(0));
    const int end = (int)((long)volume.size[2] * (vxk_group_id(0) + 1) / vxk_group_count(0));
    const int nv = views_box.size[0], nu = views_box.size[1];
    for (int view = 0; view < views_box.size[2]; view++)
        for (int u = 0; u < nu; u++)
            for (int v = 0; v < nv; v++) {
                const cone_ray ray = ray_through(fans + first + view, about_centre(v, nv),
                                                 about_centre(u, nu), volume);
                spread_ray(sums, weights, volume, ray, views[box_index(views_box, v, u, view)],
                           begin, end);
            }
}
