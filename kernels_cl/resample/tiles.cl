/* Cubic resampling of a volume in float. A group copies the box of coefficients that its tile of
 * outputs reads into local memory, laid out so that the bank is (x mod 2, z mod 4, y mod 4). Any
 * 4 x 4 x 4 taps then cover each bank twice. Each of 32 lanes starts on a bank of its own and takes
 * its taps in rotation from there, so no two ever meet, however the volume is turned.
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DREAL=vxk_f32 -DORDER=3 -DDIMS=3 -DOFFSET=int -DROOMY=1 */
#include "resample/interpolate.h"

#define TILE_FLOATS (ROOMY ? SPLINE_ROOMY_TILE_FLOATS : SPLINE_TILE_FLOATS)

/* The floats of one x in a bundle, which is four rows by four slices of the box. */
#define BUNDLE_FLOATS 16

/* The coefficients that a tile reads. In local memory, the one at (x, y, z) from `start` is float
 *     y % 4 + 4 (z % 4) + BUNDLE_FLOATS x + y_stride (y / 4) + z_stride (z / 4),
 * so a float4, or quad, holds four neighbours along y. */
typedef struct box {
    int start[3], size[3];
    int y_stride, z_stride; /* Between bundles. */
} box;

VXK_FN int quads_for(int rows)
{
    return (rows + 3) >> 2;
}

/* Taps reach one voxel below a cell, and two above. */
VXK_FN box box_between(position low, position high)
{
    box b;
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        b.start[a] = cell_of(low.along[a]) - 1;
        b.size[a] = cell_of(high.along[a]) + 3 - b.start[a];
    }
    const int even_width = (b.size[0] + 1) & ~1; /* So that each bundle starts on bank 0. */
    b.y_stride = BUNDLE_FLOATS * even_width;
    b.z_stride = b.y_stride * quads_for(b.size[1]);
    return b;
}

VXK_FN int z_place(box b, int z)
{
    return (z & 3) * 4 + (z >> 2) * b.z_stride;
}

/* An item copies columns along y, four rows at a time. */
VXK_FN void copy_box(VXK_LOCAL_POINTER float4 *quads, VXK_GLOBAL const float *VXK_RESTRICT src,
                     vxk_layout l, box b, int border)
{
    const int column_quads = quads_for(b.size[1]), y0 = b.start[1];
    const int columns = b.size[0] * b.size[2];
    const bool rows_inside = y0 >= 0 && y0 + 4 * column_quads <= l.ny;
    const float per_width = 1.0f / b.size[0];
    const OFFSET row = (OFFSET)l.row;
    for (int column = vxk_local_id(0); column < columns; column += SPLINE_ITEMS) {
        /* Dividing in float is faster, and the half keeps it exact for any box that fits. */
        const int z = (int)((column + 0.5f) * per_width), x = column - z * b.size[0];
        VXK_GLOBAL const float *in =
            src + ((OFFSET)l.offset + border_index(b.start[0] + x, l.nx, border) +
                   border_index(b.start[2] + z, l.nz, border) * (OFFSET)l.slice);
        VXK_LOCAL_POINTER float4 *out = quads + (z_place(b, z) >> 2) + 4 * x;
        if (rows_inside) {
#pragma unroll 2
            for (int j = 0; j < column_quads; j++) {
                const OFFSET at = (y0 + 4 * j) * row;
                out[j * (b.y_stride >> 2)] =
                    vxk_float4(in[at], in[at + row], in[at + 2 * row], in[at + 3 * row]);
            }
        } else {
#pragma unroll 1
            for (int y = 0; y < b.size[1]; y++)
                ((VXK_LOCAL_POINTER float *)(out + (y >> 2) * (b.y_stride >> 2)))[y & 3] =
                    in[border_index(y0 + y, l.ny, border) * row];
        }
    }
}

/* Weight i becomes what was weight (i + by) mod 4. */
VXK_FN void rotate_weights(float *w, int by)
{
    const float a = by & 1 ? w[1] : w[0], b = by & 1 ? w[2] : w[1];
    const float c = by & 1 ? w[3] : w[2], d = by & 1 ? w[0] : w[3];
    w[0] = by & 2 ? c : a;
    w[1] = by & 2 ? d : b;
    w[2] = by & 2 ? a : c;
    w[3] = by & 2 ? b : d;
}

/* The order of the taps is turned for each lane, and their weights with it. */
VXK_FN float interpolate_box(VXK_LOCAL_POINTER const float *values, box b, site s, int lane)
{
    const int x0 = s.cell[0] - 1 - b.start[0], y0 = s.cell[1] - 1 - b.start[1];
    const int z0 = s.cell[2] - 1 - b.start[2];
    /* The lane's first bank is x = bit 4 of `lane`, z = bits 2 and 3, and y = bits 0 and 1. */
    const int turn[3] = {((lane >> 4) - x0) & 1, (lane - y0) & 3, ((lane >> 2) - z0) & 3};
    float weights[3][4];
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        cubic_weights(s.fraction[a], weights[a]);
    rotate_weights(weights[1], turn[1]);
    rotate_weights(weights[2], turn[2]);
    /* Along x the taps trade places in pairs, so that the second pair is at a fixed offset. */
    VXK_UNROLL
    for (int i = 0; i < 4; i += 2) {
        const float even = weights[0][i], odd = weights[0][i + 1];
        weights[0][i] = turn[0] ? odd : even;
        weights[0][i + 1] = turn[0] ? even : odd;
    }

    /* In bytes, so that the address of a pair of taps is one sum. */
    VXK_LOCAL_POINTER const char *x[2];
    int y[4], z[4];
    x[0] = (VXK_LOCAL_POINTER const char *)(values + BUNDLE_FLOATS * (x0 + turn[0]));
    x[1] = (VXK_LOCAL_POINTER const char *)(values + BUNDLE_FLOATS * (x0 + 1 - turn[0]));
    const int y_bytes = b.y_stride * 4, z_bytes = b.z_stride * 4;
    VXK_UNROLL
    for (int i = 0; i < 4; i++) {
        const int y_bank = (lane + i) & 3, z_bank = ((lane >> 2) + i) & 3;
        /* Of four rows from y0, just one has each bank; likewise the slices. */
        y[i] = 4 * y_bank + ((y0 + 3 - y_bank) >> 2) * y_bytes;
        z[i] = 16 * z_bank + ((z0 + 3 - z_bank) >> 2) * z_bytes;
    }
#define TAP(i, j, k)                                                                               \
    ((VXK_LOCAL_POINTER const float *)(x[(i)&1] + y[j] + z[k]))[BUNDLE_FLOATS * ((i)&2)]
    return CUBIC_VOLUME(TAP, weights);
#undef TAP
}

VXK_FN position moved(position p, const spline_coordinate *by)
{
    const position q = {{p.along[0] + by[0], p.along[1] + by[1], p.along[2] + by[2]}};
    return q;
}

VXK_FN void resample_tile(VXK_LOCAL_POINTER float4 *quads, VXK_GLOBAL OUT *VXK_RESTRICT dst,
                          vxk_layout dst_l, VXK_GLOBAL const float *VXK_RESTRICT src,
                          vxk_layout src_l, spline_map map, spline_tile tile, spline_edges edges,
                          OUT fill, bool wrap)
{
    const int x0 = vxk_group_id(0) * SPLINE_TILE_X, y0 = vxk_group_id(1) * SPLINE_TILE_Y;
    const int z0 = vxk_group_id(2) * tile.depth;
    position p = MAP_VOXEL(map, x0, y0, z0);
    if (wrap)
        p = folded(p, src_l, edges);
    const position low = moved(p, tile.low), high = moved(p, tile.high);
    const box b = box_between(low, high);
    if (!both_outside(low, high, src_l, edges))
        copy_box(quads, src, src_l, b, edges.border);
    VXK_BARRIER();

    const uint item = vxk_local_id(0), i = item % SPLINE_TILE_X;
    const uint j = item / SPLINE_TILE_X % SPLINE_TILE_Y, k = item / (SPLINE_TILE_X * SPLINE_TILE_Y);
    const bool all_inside = is_inside(low, src_l, edges) && is_inside(high, src_l, edges);
    const position step = {{map.m[0][2], map.m[1][2], map.m[2][2]}};
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        p.along[a] += map.m[a][0] * i + map.m[a][1] * j + map.m[a][2] * k;
    const int x = x0 + i, y = y0 + j;
    /* Items past the output have helped to copy, and now get no slices. */
    const int z_end = x < dst_l.nx && y < dst_l.ny ? min(z0 + tile.depth, dst_l.nz) : 0;
    VXK_GLOBAL OUT *out = dst + vxk_row(dst_l, y, z0 + k) + x;
#pragma unroll 1
    for (int z = z0 + k; z < z_end; z += SPLINE_TILE_Z) {
        if (all_inside || is_inside(p, src_l, edges))
            *out = output_pixel(
                interpolate_box((VXK_LOCAL_POINTER const float *)quads, b, site_of(p), item));
        else
            *out = wrap | CLAMPS ? resample_at(src, src_l, p, edges, fill) : fill;
        p = advanced(p, step, SPLINE_TILE_Z);
        out += SPLINE_TILE_Z * dst_l.slice;
    }
}

/* Wrapping is a kernel apart, since the outputs past a seam, which bypass the box, cost registers.
 * Fewer of its groups therefore fit a compute unit. So it is with clamping. */
#define RESIDENT_WRAPPING_GROUPS 3
#define RESIDENT_GROUPS (CLAMPS ? RESIDENT_WRAPPING_GROUPS : ROOMY ? 4 : 5)

#define TILE_KERNEL(name, wrap, resident)                                                          \
    VXK_KERNEL_SIZED(SPLINE_ITEMS, 1, resident)                                                    \
    void name(VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l,                                  \
              VXK_GLOBAL const float *VXK_RESTRICT src, vxk_layout src_l, spline_map map,          \
              spline_tile tile, spline_edges edges, OUT fill)                                      \
    {                                                                                              \
        VXK_LOCAL float4 quads[TILE_FLOATS / 4];                                                   \
        resample_tile(quads, dst, dst_l, src, src_l, map, tile, edges, fill, wrap);                \
    }

TILE_KERNEL(spline_tiles, false, RESIDENT_GROUPS)
TILE_KERNEL(spline_wrapped_tiles, true, RESIDENT_WRAPPING_GROUPS)
