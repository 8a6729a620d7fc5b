/* Resampling through a route and then an affine map.
 * NVRTC check: -DOUT=vxk_u8 -DIN=vxk_u8 -DREAL=vxk_f32 -DORDER=0 -DDIMS=3 -DOFFSET=int -DCOMPONENTS=3 -DFIELDS=1 -DALIGNED=1
 * NVRTC check: -DOUT=vxk_f64 -DIN=vxk_f64 -DREAL=vxk_f64 -DORDER=3 -DDIMS=2 -DOFFSET=int -DCOMPONENTS=2 -DFIELDS=2 -DALIGNED=0 */
#include "field/lookup.h"
#include "resample/interpolate.h"

/* The route's effects are in voxels of the input. */
VXK_KERNEL_SIZED(FIELD_ITEMS_X, FIELD_ITEMS_Y, VXK_RESIDENT)
void spline_displace(VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l,
                     VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout src_l,
                     FIELD_PARAMETERS(first, VXK_RESTRICT), FIELD_PARAMETERS(second, VXK_RESTRICT),
                     field_route route, spline_map map, spline_edges edges, OUT fill)
{
    const field first = FIELD_OF(first), second = FIELD_OF(second);
    vector ahead = no_vector();
    FOR_NODES (x, y, z, dst_l) {
        const vector u = early_first_step(first, route, x, y, z, &ahead);
        vector voxels = follow_on(u, second, route, x, y, z);
        const bool lost = !settle_displacement(&voxels);
        const position p = MAP_VOXEL(map, x, y, z);
        dst[node_offset(dst_l, x, y, z)] =
            lost ? fill : resample_at(src, src_l, displaced(p, voxels), edges, fill);
    }
}
