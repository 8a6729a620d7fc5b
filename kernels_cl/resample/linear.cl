/* Linear resampling of a volume in float, on a GPU. An item walks along z. The loop is kept small,
 * since only a full compute unit hides the wait for memory.
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DREAL=vxk_f32 -DORDER=1 -DDIMS=3 -DOFFSET=int -DVXK_FETCHES_LINES -DVXK_RESIDENT=8 */
#include "primitives/bits.h"
#include "resample/interpolate.h"

/* A turned row is used a few voxels at a time, so fetching all its line saves waits to come. */
VXK_FN REAL load_with_line(VXK_GLOBAL const IN *VXK_RESTRICT place)
{
#if defined(VXK_FETCHES_LINES) && VXK_TRAIT(IN, _IS_REAL) &&                                       \
    (!VXK_CUDA || __CUDACC_VER_MAJOR__ >= 12)
    float value;
    asm volatile("ld.global.nc.L2::128B.f32 %0, [%1];" : "=f"(value) : "l"(place));
    return value;
#else
    return *place;
#endif
}

/* For a site whose taps all fit. Time goes by the cache lines that each load of a warp touches. A
 * load takes the even or the odd one of a site's two rows and slices, rather than the lower or the
 * upper, so that neighbours in a turned volume mostly ask for the same line. */
VXK_FN REAL interpolate_by_parity(VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout l, site s)
{
    /* The even one, then the odd one. */
    const int y[2] = {(s.cell[1] + 1) & ~1, s.cell[1] | 1};
    const int z[2] = {(s.cell[2] + 1) & ~1, s.cell[2] | 1};
    const bool odd_y = s.cell[1] & 1, odd_z = s.cell[2] & 1;
    const OFFSET first = (OFFSET)l.offset + s.cell[0];
    REAL slices[2];
#define TAP(i, j, k)                                                                               \
    load_with_line(src + (first + y[j] * (OFFSET)l.row + z[k] * (OFFSET)l.slice) + (i))
    VXK_UNROLL
    for (int k = 0; k < 2; k++) {
        const REAL even = LINEAR_ROW(TAP, 0, k, s.fraction);
        const REAL odd = LINEAR_ROW(TAP, 1, k, s.fraction);
        slices[k] = between(odd_y ? odd : even, odd_y ? even : odd, s.fraction[1]);
    }
#undef TAP
    return between(odd_z ? slices[1] : slices[0], odd_z ? slices[0] : slices[1], s.fraction[2]);
}

/* From -1 to n along each axis, which is past any margin. Unsigned, one comparison tests both ends.
 */
VXK_FN bool is_near(site s, vxk_layout l)
{
    return ((uint)s.cell[0] + 1 <= (uint)l.nx) & ((uint)s.cell[1] + 1 <= (uint)l.ny) &
           ((uint)s.cell[2] + 1 <= (uint)l.nz);
}

VXK_FN bool taps_all_fit(site s, vxk_layout l)
{
    return ((uint)s.cell[0] < (uint)l.nx - 1) & ((uint)s.cell[1] < (uint)l.ny - 1) &
           ((uint)s.cell[2] < (uint)l.nz - 1);
}

/* A group is 2^width_bits items wide. Outputs that need a border wait for a second loop, which
 * keeps their long code and its registers out of the first. */
VXK_KERNEL_SIZED(SPLINE_ITEMS, 1, VXK_RESIDENT)
void spline_linear(VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l,
                   VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout src_l, spline_map map,
                   spline_edges edges, OUT fill, int width_bits)
{
    const int x = vxk_group_id(0) << width_bits | (vxk_local_id(0) & ((1 << width_bits) - 1));
    const int y =
        (vxk_group_id(1) * (SPLINE_ITEMS >> width_bits)) + (vxk_local_id(0) >> width_bits);
    const int z = vxk_group_id(2) * SPLINE_LINEAR_DEPTH;
    if (x >= dst_l.nx || y >= dst_l.ny)
        return;
    const int count = min(dst_l.nz - z, SPLINE_LINEAR_DEPTH);
    const position step = {{map.m[0][2], map.m[1][2], map.m[2][2]}};
    position p = MAP_VOXEL(map, x, y, z);
    if (edges.wrap)
        p = folded(p, src_l, edges);
    VXK_GLOBAL OUT *out = dst + vxk_row(dst_l, y, z) + x;

    uint postponed =
        0; /* A bit for each output at an edge or past a seam; the last is the lowest. */
#pragma unroll 1
    for (int k = 0; k < count; k++) {
        const site s = site_of(p);
        const bool fits = taps_all_fit(s, src_l);
        *out = fits ? output_pixel(interpolate_by_parity(src, src_l, s)) : fill;
        const bool may_be_inside = CLAMPS | (edges.wrap != 0) | is_near(s, src_l);
        postponed = 2 * postponed + (!fits & may_be_inside);
        p = advanced(p, step, 1);
        out += dst_l.slice;
    }
#pragma unroll 1
    while (postponed) {
        const int back = lowest_bit(postponed) + 1;
        postponed &= postponed - 1; /* Clears that bit. */
        out[-back * dst_l.slice] = resample_at(src, src_l, advanced(p, step, -back), edges, fill);
    }
}
