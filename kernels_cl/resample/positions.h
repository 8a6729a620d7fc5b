/* Positions in the input, in the precision that REAL names. */
#ifndef VXK_SPLINE_POSITIONS_H
#define VXK_SPLINE_POSITIONS_H

#include "primitives/axes.h"
#include "primitives/types.h"

#define IN_DOUBLE (VXK_TRAIT(REAL, _BYTES) == 8)

#if IN_DOUBLE
typedef double spline_coordinate;
#define ONE_VOXEL 1.0
#else
typedef long spline_coordinate;
#define ONE_VOXEL 0x100000000L
#endif
#define HALF_VOXEL (ONE_VOXEL / 2)

#include "resample/plan.h"

typedef struct position {
    spline_coordinate along[3];
} position;

/* The voxel at or below a coordinate. */
VXK_FN int cell_of(spline_coordinate q)
{
#if IN_DOUBLE
    return (int)floor(q);
#else
    return (int)(q >> 32);
#endif
}

/* The way from that voxel to the next, from 0 to 1. */
VXK_FN REAL fraction_of(spline_coordinate q)
{
#if IN_DOUBLE
    return q - floor(q);
#else
    return (float)(uint)q * 0x1p-32f;
#endif
}

/* Where output (x, y, z) lies along axis `a` of the input. A macro, since maps lie in several
 * address spaces. In fixed point the products of `rest` are summed apart, and only their carry
 * joins the result. Indices are cast to uint because 64 x 32-bit products are the cheaper. */
#if IN_DOUBLE
#define MAP_ROW(map, a, x, y, z)                                                                   \
    ((map).m[a][0] * (x) + (map).m[a][1] * (y) + (map).m[a][2] * (z) + (map).m[a][3])
#else
#define MAP_ROW(map, a, x, y, z)                                                                   \
    ((map).m[a][0] * (uint)(x) + (map).m[a][1] * (uint)(y) + (map).m[a][2] * (uint)(z) +           \
     (map).m[a][3] +                                                                               \
     (long)(((ulong)(map).rest[a][0] * (uint)(x) + (ulong)(map).rest[a][1] * (uint)(y) +           \
             (ulong)(map).rest[a][2] * (uint)(z) + (map).rest[a][3]) >>                            \
            32))
#endif

/* The initialiser of its position. */
#define MAP_VOXEL(map, x, y, z)                                                                    \
    {                                                                                              \
        {                                                                                          \
            MAP_ROW(map, 0, x, y, z), MAP_ROW(map, 1, x, y, z), MAP_ROW(map, 2, x, y, z)           \
        }                                                                                          \
    }

/* The way to the output `count` voxels further along `axis`. */
VXK_FN position step_of(VXK_GLOBAL const spline_map *map, int axis, int count)
{
    position step;
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        const spline_coordinate whole = map->m[a][axis] * count;
        const long carry = IN_DOUBLE ? 0 : (long)map->rest[a][axis] * count >> 32;
        step.along[a] = whole + carry;
    }
    return step;
}

/* Monotonic in `count`, so the ends of a run bound all of it. */
VXK_FN position advanced(position p, position step, int count)
{
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
#if IN_DOUBLE
        p.along[a] = fma((double)count, step.along[a], p.along[a]);
#else
        p.along[a] += step.along[a] * count;
#endif
    return p;
}

VXK_FN bool is_before(position p, spline_edges edges, int axis)
{
    return p.along[axis] < -edges.before[axis];
}

VXK_FN bool is_after(position p, vxk_layout l, spline_edges edges, int axis)
{
    return p.along[axis] >= (length_of(l, axis) - 1) * ONE_VOXEL + edges.after[axis];
}

/* These tests join their terms with | and &, since || and && would branch. */
VXK_FN bool is_inside(position p, vxk_layout l, spline_edges edges)
{
    bool outside = false;
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        outside |= is_before(p, edges, a) | is_after(p, l, edges, a);
    return !outside;
}

/* Whether the whole line from `p` to `q` lies past one face. */
VXK_FN bool both_outside(position p, position q, vxk_layout l, spline_edges edges)
{
    bool outside = false;
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        outside |= (is_before(p, edges, a) & is_before(q, edges, a)) |
                   (is_after(p, l, edges, a) & is_after(q, l, edges, a));
    return outside;
}

/* Moves onto the outermost centres, along each axis that leads past them. */
VXK_FN position clamped(position p, vxk_layout l)
{
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        p.along[a] = clamp(p.along[a], (spline_coordinate)0, (length_of(l, a) - 1) * ONE_VOXEL);
    return p;
}

/* Moves by whole periods to between the edges. */
VXK_FN position folded(position p, vxk_layout l, spline_edges edges)
{
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        const int n = length_of(l, a), cell = cell_of(p.along[a] + edges.before[a]);
        if ((uint)cell >= (uint)n) {
            const int remainder = cell % n;
            const int wrapped = remainder < 0 ? remainder + n : remainder;
            p.along[a] -= (cell - wrapped) * ONE_VOXEL;
        }
    }
    return p;
}

#endif
