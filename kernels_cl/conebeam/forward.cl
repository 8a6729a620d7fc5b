/* Joseph's forward projection, a ray for each item. Lanes run along v, and so along a.
 * NVRTC check:
 * NVRTC check: -DFLAT=1 -DLONE_VIEW=1 */
#include "conebeam/rays.h"

#define LANES CONE_FORWARD_LANES(LONE_VIEW)
#define ROWS CONE_FORWARD_ROWS
#define VIEWS CONE_FORWARD_VIEWS(LONE_VIEW)

VXK_KERNEL_SIZED(LANES, ROWS *VIEWS, CONE_FORWARD_RESIDENT(LONE_VIEW))
void cone_forward(VXK_GLOBAL float *dst, cone_box dst_box, VXK_GLOBAL const float *VXK_RESTRICT src,
                  cone_box src_box, VXK_GLOBAL const cone_fan *VXK_RESTRICT fans, int first,
                  int accumulate, VXK_GLOBAL const float *measured, cone_box measured_box,
                  VXK_GLOBAL float *squares)
{
    /* The groups that run together are of neighbouring views too. */
    const int view = vxk_group_id(0) * VIEWS + vxk_local_id(1) / ROWS;
    const int v = vxk_group_id(1) * LANES + vxk_local_id(0);
    const int u = vxk_group_id(2) * ROWS + vxk_local_id(1) % ROWS;
    if (v >= dst_box.size[0] || u >= dst_box.size[1] || view >= dst_box.size[2])
        return;
    VXK_GLOBAL const cone_fan *fan = fans + first + view;
    const cone_ray ray = ray_through(fan, about_centre(v, dst_box.size[0]),
                                     about_centre(u, dst_box.size[1]), src_box);
    const float sum = ray_sum(ray, src, src_box);
    ray_store(dst, box_index(dst_box, v, u, view), accumulate,
              measured ? measured + box_index(measured_box, v, u, fan->slice) : 0, squares,
              fan->gain, ray, sum);
}
