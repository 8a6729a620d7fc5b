/* Resampling through an affine map. An item takes runs of outputs along one axis. Most runs lie
 * wholly in the interior or wholly outside, and are tested only at their ends.
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DREAL=vxk_f32 -DORDER=1 -DDIMS=2 -DOFFSET=int
 * NVRTC check: -DOUT=vxk_u32 -DIN=vxk_u32 -DREAL=vxk_f32 -DORDER=0 -DDIMS=3 -DOFFSET=long
 * NVRTC check: -DOUT=vxk_u16 -DIN=vxk_u16 -DREAL=vxk_f32 -DORDER=1 -DDIMS=3 -DOFFSET=int -DLABELS=1 -DCLAMPS=1
 * NVRTC check: -DOUT=vxk_i16 -DIN=vxk_f64 -DREAL=vxk_f64 -DORDER=3 -DDIMS=2 -DOFFSET=int */
#include "primitives/compilers.h"
#include "resample/interpolate.h"

/* Mesa's rusticl (seen in 25.0) unrolls the loop of interior_run() whatever the pragma says, and at
 * order 0 then loads from wrong addresses: labels come out wrong, or the program crashes. So it
 * gets a bound that it cannot know to be constant. */
#define HIDES_RUN_LENGTH MAY_BE_RUSTICL

/* Always SPLINE_RUN, since no width is negative. */
#define RUN_LENGTH(l) (SPLINE_RUN + (HIDES_RUN_LENGTH && (l).nx < 0))

/* A whole run that needs no test of the edges. Unrolling keeps several loads in flight on a GPU,
 * as far as the registers that the taps take allow. */
VXK_FN void interior_run(VXK_GLOBAL OUT *VXK_RESTRICT out, long stride,
                         VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout l, position first,
                         position step)
{
#if HIDES_RUN_LENGTH || !VXK_GPU || LABELS || (ORDER == 3 && DIMS == 3)
#pragma unroll 1
#elif ORDER == 3
#pragma unroll 4
#else
    VXK_UNROLL
#endif
    for (int k = 0; k < RUN_LENGTH(l); k++)
        out[k * stride] =
            output_pixel(interpolate_interior(src, l, site_of(advanced(first, step, k))));
}

/* Output k lies at `first` + k `step`, and goes to out[k * stride]. */
VXK_FN void resample_run(VXK_GLOBAL OUT *VXK_RESTRICT out, long stride, int count,
                         VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout l, position first,
                         position step, spline_edges edges, OUT fill)
{
    if (edges.wrap)
        first = folded(first, l, edges);
    const position last = advanced(first, step, count - 1);
    if (count == SPLINE_RUN && is_interior(first, l, edges) && is_interior(last, l, edges)) {
        interior_run(out, stride, src, l, first, step);
    } else if (!CLAMPS && !edges.wrap && both_outside(first, last, l, edges)) {
        for (int k = 0; k < count; k++)
            out[k * stride] = fill;
    } else {
#pragma unroll 1
        for (int k = 0; k < count; k++)
            out[k * stride] = resample_at(src, l, advanced(first, step, k), edges, fill);
    }
}

/* Slice z uses maps[z * map_stride]. On a GPU an item takes up to `length` outputs along y or z,
 * as `along` says; along y, the items of a group interleave. */
VXK_KERNEL void spline_resample(VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l,
                                VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout src_l,
                                VXK_GLOBAL const spline_map *VXK_RESTRICT maps, int map_stride,
                                spline_edges edges, OUT fill, int along, int length)
{
#if VXK_GPU
    const int x = vxk_global_id(0), rows = vxk_group_size(1);
    const bool along_y = along == 1;
    const int y = vxk_group_id(1) * rows * (along_y ? length : 1) + vxk_local_id(1);
    const int z = vxk_group_id(2) * (along_y ? 1 : length);
    if (x >= dst_l.nx || y >= dst_l.ny)
        return;
    VXK_GLOBAL const spline_map *map = maps + z * map_stride;
    const int gap = along_y ? rows : 1; /* Between one item's outputs. */
    const long stride = along_y ? gap * dst_l.row : dst_l.slice;
    const position step = step_of(map, along, gap);
    position first = MAP_VOXEL(*map, x, y, z);
    VXK_GLOBAL OUT *out = dst + vxk_row(dst_l, y, z) + x;
    const int to_the_end = along_y ? (dst_l.ny - y + rows - 1) / rows : dst_l.nz - z;
#pragma unroll 1
    for (int left = min(to_the_end, length); left > 0;
         left -= SPLINE_RUN, out += SPLINE_RUN * stride) {
        resample_run(out, stride, min(left, SPLINE_RUN), src, src_l, first, step, edges, fill);
        first = advanced(first, step, SPLINE_RUN);
    }
#else
    /* A tile, since whole rows of a turned volume would not stay in the cache. */
    const int x0 = vxk_group_id(0) * SPLINE_CPU_TILE_X, y0 = vxk_group_id(1) * SPLINE_CPU_TILE_YZ;
    const int z0 = vxk_group_id(2) * SPLINE_CPU_TILE_YZ;
    const int x_end = min(x0 + SPLINE_CPU_TILE_X, dst_l.nx);
    for (int z = z0; z < min(z0 + SPLINE_CPU_TILE_YZ, dst_l.nz); z++) {
        const spline_map map = maps[z * map_stride];
        const position step = step_of(maps + z * map_stride, 0, 1);
        for (int y = y0; y < min(y0 + SPLINE_CPU_TILE_YZ, dst_l.ny); y++) {
            position first = MAP_VOXEL(map, x0, y, z);
            for (int x = x0; x < x_end; x += SPLINE_RUN)
                resample_run(dst + vxk_row(dst_l, y, z) + x, 1, min(x_end - x, SPLINE_RUN), src,
                             src_l, advanced(first, step, x - x0), step, edges, fill);
        }
    }
#endif
}
