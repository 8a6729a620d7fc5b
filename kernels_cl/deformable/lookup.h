/* Trilinear lookups at displaced voxels, with the exact slope of the interpolant. */
#ifndef VXK_DEFORMABLE_LOOKUP_H
#define VXK_DEFORMABLE_LOOKUP_H

#include "deformable/lanes.h"

typedef struct triple {
    floats v[3];
} triple;

/* The cell of a volume that holds a position. Past the outermost centres, the edge continues. */
typedef struct cell {
    ints corner;
    int step_y, step_z;
    floats share[3];
    ints is_clamped[3], is_inside;
} cell;

/* The volume ends `overhang` voxels past its outermost centres. It has 2 or more along x and y. */
VXK_FN cell cell_at(triple position, volume_shape shape, float overhang)
{
    cell c;
    ints first[3];
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        const floats p = position.v[a];
        const floats held = lesser(greater(p, all_lanes(0.0f)), all_lanes((float)(shape.n[a] - 1)));
        const ints near = p - held <= overhang && held - p <= overhang;
        c.is_inside = a == 0 ? near : c.is_inside && near;
        c.is_clamped[a] = p != held;
        first[a] = to_ints(lesser(held, all_lanes((float)max(shape.n[a] - 2, 0))));
        c.share[a] = held - to_floats(first[a]);
    }
    c.step_y = shape.pitch;
    c.step_z = shape.n[2] > 1 ? shape.pitch * shape.n[1] : 0;
    c.corner = first[0] + first[1] * c.step_y + first[2] * c.step_z;
    return c;
}

/* `low` and `high` are the two ends of the cell's four edges along x, with y faster than z. */
VXK_FN floats interpolate(cell c, const floats low[4], const floats high[4], triple *slope)
{
    floats rise[4], edge[4];
    VXK_UNROLL
    for (int i = 0; i < 4; i++) {
        rise[i] = high[i] - low[i];
        edge[i] = low[i] + c.share[0] * rise[i];
    }
    const floats front = blend(edge[0], edge[1], c.share[1]);
    const floats back = blend(edge[2], edge[3], c.share[1]);
    slope->v[0] =
        blend(blend(rise[0], rise[1], c.share[1]), blend(rise[2], rise[3], c.share[1]), c.share[2]);
    slope->v[1] = blend(edge[1] - edge[0], edge[3] - edge[2], c.share[2]);
    slope->v[2] = back - front;
    return blend(front, back, c.share[2]);
}

VXK_FN int edge_offset(cell c, int edge)
{
    return (edge & 1) * c.step_y + (edge >> 1) * c.step_z;
}

VXK_FN floats look_up(VXK_GLOBAL const float *volume, cell c, triple *slope)
{
    floats low[4], high[4];
    VXK_UNROLL
    for (int i = 0; i < 4; i++)
        gather_pairs(volume + edge_offset(c, i), c.corner, &low[i], &high[i]);
    return interpolate(c, low, high, slope);
}

VXK_FN triple map_index(index_map map, floats x, int y, int z)
{
    triple p;
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        p.v[a] = map.m[a][0] * x + (map.m[a][1] * (float)y + map.m[a][2] * (float)z + map.m[a][3]);
    return p;
}

/* The displacements in the row of voxels (y, z), level with node x and with the next. */
VXK_FN void shifts_in_row(VXK_GLOBAL const float *u, lattice l, int x, int y, int z, triple *here,
                          triple *next)
{
    /* Strides are 1, 2 or 4. */
    const int node_y = y >> (l.stride[1] >> 1), node_z = z >> (l.stride[2] >> 1);
    const int past_y = y & (l.stride[1] - 1), past_z = z & (l.stride[2] - 1);
    const floats share_y = all_lanes((float)past_y * per_stride(l.stride[1]));
    const floats share_z = all_lanes((float)past_z * per_stride(l.stride[2]));
    const int step_y = past_y ? l.pitch : 0, step_z = past_z ? l.pitch * l.nodes[1] : 0;
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        VXK_UNROLL
        for (int i = 0; i < 2; i++) {
            VXK_GLOBAL const float *at =
                u + a * node_plane(l) + node_row(l, node_y, node_z) + x + i;
            (i ? next : here)->v[a] =
                blend(blend(load(at), load(at + step_y), share_y),
                      blend(load(at + step_z), load(at + step_z + step_y), share_y), share_z);
        }
    }
}

/* Where one phase of that row lands in the moving level. */
VXK_FN cell displaced_cell(lattice l, lookup_plan plan, int x, int phase, int y, int z, triple here,
                           triple next)
{
    triple p = map_index(plan.of_voxel, to_floats(lane_numbers(x) * l.stride[0] + phase), y, z);
    const floats share = all_lanes((float)phase * per_stride(l.stride[0]));
    VXK_UNROLL
    for (int b = 0; b < 3; b++) {
        const floats shift = blend(here.v[b], next.v[b], share);
        VXK_UNROLL
        for (int a = 0; a < 3; a++)
            p.v[a] += plan.of_shift[a][b] * shift;
    }
    return cell_at(p, plan.moving, 0.5f);
}

VXK_FN void store_slope(VXK_GLOBAL float *at, lattice l, cell c, ints counts, triple slope)
{
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        store(at + a * voxel_plane(l), or_zero(counts && !c.is_clamped[a], slope.v[a]));
}

#endif
