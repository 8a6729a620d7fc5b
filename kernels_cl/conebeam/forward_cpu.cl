/* Joseph's forward projection on a CPU. An item takes part of a detector column. In an upright scan
 * its rays form a sheet that cuts each plane between the same two columns of voxels. */
#include "conebeam/columns.h"
#include "conebeam/rays.h"

#define VECTORS (CONE_CPU_HEIGHT / 8)

/* A number for each ray of an item. */
typedef union per_ray {
    float8 vectors[VECTORS];
    float each[CONE_CPU_HEIGHT];
} per_ray;

VXK_FN bool is_sheet(const cone_ray *rays, int count)
{
    bool sheet = rays[0].axis != 0;
    for (int i = 1; i < count; i++)
        sheet &= rays[i].axis == rays[0].axis && rays[i].q == rays[0].q &&
                 rays[i].q_slope == rays[0].q_slope;
    return sheet;
}

/* ray_sum() for all the rays at once, plane by plane. */
VXK_FN void march_sheet(per_ray *sums, const cone_ray *rays, int vectors,
                        VXK_GLOBAL const float *voxels, cone_box volume)
{
    per_ray at, slope, enter, leave;
    int first = INT_MAX, last = -1;
    for (int i = 0; i < 8 * vectors; i++) {
        at.each[i] = rays[i].p;
        slope.each[i] = rays[i].p_slope;
        enter.each[i] = rays[i].enter;
        leave.each[i] = rays[i].leave;
        sums->each[i] = 0;
        if (rays[i].leave > rays[i].enter) {
            first = min(first, ray_first_plane(rays[i]));
            last = max(last, ray_last_plane(rays[i]));
        }
    }

    const cone_ray ray = rays[0];
    const long q_step = ALONG_Q(ray.axis, volume.step);
    const float top = (float)(volume.size[0] - 1);
    for (int plane = first; plane <= last; plane++) {
        const float k = (float)plane;
        const ray_cell q =
            ray_cell_at(ray_crossing(ray.q, ray.q_slope, k, ALONG_Q(ray.axis, volume.size)));
        VXK_GLOBAL const float *near =
            voxels + volume.offset + plane * ALONG_MAIN(ray.axis, volume.step) + q.index * q_step;
        const bool close =
            fabs(rays[1].p - ray.p + k * (rays[1].p_slope - ray.p_slope)) <= WINDOW_SPACING;
        for (int i = 0; i < vectors; i++) {
            const float8 places = bounded8(slope.vectors[i] * k + at.vectors[i], 0, top);
            const float8 share = bounded8(leave.vectors[i] - k, -0.5f, 0.5f) -
                                 bounded8(enter.vectors[i] - k, -0.5f, 0.5f);
            sums->vectors[i] += share * columns_sample(near, near + q_step, 1 - q.fraction,
                                                       q.fraction, places, close);
        }
    }
}

VXK_KERNEL_SIZED(1, 1, 1)
void cone_forward(VXK_GLOBAL float *dst, cone_box dst_box, VXK_GLOBAL const float *src,
                  cone_box src_box, VXK_GLOBAL const cone_fan *fans, int first, int accumulate,
                  VXK_GLOBAL const float *measured, cone_box measured_box,
                  VXK_GLOBAL float *squares)
{
    const int u = vxk_group_id(0), v0 = vxk_group_id(1) * CONE_CPU_HEIGHT, view = vxk_group_id(2);
    const int count = min(dst_box.size[0] - v0, CONE_CPU_HEIGHT), vectors = (count + 7) / 8;
    VXK_GLOBAL const cone_fan *fan = fans + first + view;
    cone_ray rays[CONE_CPU_HEIGHT];
    per_ray sums;
    for (int i = 0; i < 8 * vectors; i++)
        rays[i] = ray_through(fan, about_centre(v0 + i, dst_box.size[0]),
                              about_centre(u, dst_box.size[1]), src_box);

    /* A fan beam has too few rays to fill a vector. */
    const bool sheet = count > 2 && is_sheet(rays, 8 * vectors);
    if (sheet)
        march_sheet(&sums, rays, vectors, src, src_box);
    for (int i = 0; i < count; i++) {
        const bool hits = rays[i].leave > rays[i].enter;
        ray_store(dst, box_index(dst_box, v0 + i, u, view), accumulate,
                  measured ? measured + box_index(measured_box, v0 + i, u, fan->slice) : 0, squares,
                  fan->gain, rays[i],
                  sheet && hits ? sums.each[i] : ray_sum(rays[i], src, src_box));
    }
}
