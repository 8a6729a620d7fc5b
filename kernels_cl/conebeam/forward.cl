/* Joseph's forward projection, a ray for each item. Lanes run along v, and so along a.
 * NVRTC check:
 * NVRTC check: -DFLAT=1 -DLONE_VIEW=1 */
#include "conebeam/rays.h"

VXK_KERNEL_SIZED(CONE_RAY_LANES, CONE_RAY_ROWS, LONE_VIEW ? CONE_LONE_VIEW_RESIDENT : 4)
void cone_forward(VXK_GLOBAL float *dst, cone_box dst_box, VXK_GLOBAL const float *VXK_RESTRICT src,
                  cone_box src_box, VXK_GLOBAL const cone_fan *VXK_RESTRICT fans, int first,
                  int accumulate, VXK_GLOBAL const float *measured, cone_box measured_box,
                  VXK_GLOBAL float *squares)
{
    /* The groups that run together are of neighbouring views, which read the same voxels. */
    const int view = vxk_group_id(0), v = vxk_group_id(1) * CONE_RAY_LANES + vxk_local_id(0);
    const int u = vxk_group_id(2) * CONE_RAY_ROWS + vxk_local_id(1);
    if (v >= dst_box.size[0] || u >= dst_box.size[1])
        return;
    VXK_GLOBAL const cone_fan *fan = fans + first + view;
    const cone_ray ray = ray_through(fan, about_centre(v, dst_box.size[0]),
                                     about_centre(u, dst_box.size[1]), src_box);
    const float sum = ray_sum(ray, src, src_box);
    ray_store(dst, box_index(dst_box, v, u, view), accumulate,
              measured ? measured + box_index(measured_box, v, u, fan->slice) : 0, squares,
              fan->gain, ray, sum);
}
