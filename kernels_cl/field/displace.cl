/* Resampling through a route and then an affine map.
 * NVRTC check: -DOUT=vxk_u8 -DIN=vxk_u8 -DREAL=vxk_f32 -DORDER=0 -DDIMS=3 -DOFFSET=int -DCOMPONENTS=3 -DFIELDS=1 -DALIGNED=1
 * NVRTC check: -DOUT=vxk_f64 -DIN=vxk_f64 -DREAL=vxk_f64 -DORDER=3 -DDIMS=2 -DOFFSET=int -DCOMPONENTS=2 -DFIELDS=2 -DALIGNED=0 */
#include "field/lookup.h"
#include "resample/interpolate.h"

/* is_interior(), in the fewest steps: a single slice counts only within a quarter of a voxel, which
 * no edge comes into. Unsigned, one comparison tests both ends. */
VXK_FN bool needs_no_edges(position p, vxk_layout l)
{
    bool fits = true;
    FOR_AXES (a) {
        const uint cells = max(length_of(l, a) - 1 - 2 * TAPS_BEFORE, 0);
        fits &= a < DIMS ? (uint)(cell_of(p.along[a]) - TAPS_BEFORE) < cells
                         : (p.along[a] > -HALF_VOXEL / 2) & (p.along[a] < HALF_VOXEL / 2);
    }
    return fits;
}

/* resample_at() where nothing wraps, without a second copy of the code for the interior. */
VXK_FN OUT resample_near_edges(VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout l, position p,
                               spline_edges edges, OUT fill)
{
    if (CLAMPS)
        p = clamped(p, l);
    else if (!is_inside(p, l, edges))
        return fill;
    /* The lower orders reach one voxel past the edge, where the reflection is the nearest. */
    const int border = ORDER == 3 ? edges.border : BORDER_NEAREST;
    return output_pixel(interpolate(src, l, site_of(p), border));
}

/* The shortest form needs fewer registers, and gains a tenth from one more group. */
#define IS_SHORTEST (FIELDS == 1 && ALIGNED && ORDER < 3 && !LABELS && !IN_DOUBLE)

/* The route's effects are in voxels of the input. */
VXK_KERNEL_SIZED(FIELD_ITEMS_X, FIELD_ITEMS_Y, FIELD_RESIDENT + IS_SHORTEST)
void spline_displace(VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l,
                     VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout src_l,
                     FIELD_PARAMETERS(first, VXK_RESTRICT), FIELD_PARAMETERS(second, VXK_RESTRICT),
                     field_route route, spline_map map, spline_edges edges, OUT fill)
{
    const field first = FIELD_OF(first), second = FIELD_OF(second);
    route_line line = route_line_start(first, route);
    position in_src = line_start(map);
    FOR_NODES (x, y, z, dst_l) {
        vector voxels = follow_on_line(&line, first, second, route, x, y, z);
        const bool lost = !settle_displacement(&voxels);
        const position p = displaced(next_on_line(&in_src, map, x, y, z), voxels);
        VXK_GLOBAL OUT *out = dst + node_offset(dst_l, x, y, z);
        if (!lost & needs_no_edges(p, src_l))
            *out = output_pixel(interpolate_interior(src, src_l, site_of(p)));
        else
            *out = lost ? fill : resample_near_edges(src, src_l, p, edges, fill);
    }
}
