/* Reading fields between their nodes. */
#ifndef VXK_FIELD_LOOKUP_H
#define VXK_FIELD_LOOKUP_H

#include "field/vectors.h"
#include "resample/weights.h"

/* The nodes around a position. Past the outermost ones, both taps of an axis are the same. */
typedef struct field_cell {
    OFFSET taps[3][2];
    REAL fraction[3];
} field_cell;

VXK_FN field_cell cell_around(vxk_layout l, position p)
{
    const OFFSET strides[3] = {1, (OFFSET)l.row, (OFFSET)l.slice};
    field_cell cell;
    FOR_AXES (a) {
        const int below = cell_of(p.along[a]), last = length_of(l, a) - 1;
        const OFFSET start = a == 0 ? (OFFSET)l.offset : 0;
        const bool is_flat = a >= COMPONENTS;
        cell.taps[a][0] = is_flat ? 0 : start + clamp(below, 0, last) * strides[a];
        cell.taps[a][1] = is_flat ? 0 : start + clamp(below + 1, 0, last) * strides[a];
        cell.fraction[a] = fraction_of(p.along[a]);
    }
    return cell;
}

/* For a function that has a field `f`, a `cell` and a component `c`. */
#define FIELD_TAP(i, j, k) f.components[c][cell.taps[0][i] + cell.taps[1][j] + cell.taps[2][k]]

VXK_FN vector interpolate_field(field f, position p)
{
    const field_cell cell = cell_around(f.l, p);
    vector v = no_vector();
    FOR_COMPONENTS (c)
        v.along[c] = COMPONENTS == 2 ? LINEAR_SLICE(FIELD_TAP, 0, cell.fraction)
                                     : LINEAR_VOLUME(FIELD_TAP, cell.fraction);
    return v;
}

/* `p`, moved by `voxels` but never so far that it could overflow. NaN moves it somewhere. */
VXK_FN position displaced(position p, vector voxels)
{
    const REAL farthest = SPLINE_FARTHEST;
    FOR_AXES (a)
        p.along[a] +=
            (spline_coordinate)(fmin(fmax(voxels.along[a], -farthest), farthest) * ONE_VOXEL);
    return p;
}

VXK_FN vector look_up(field f, field_place place, position p)
{
    bool outside = false;
    FOR_AXES (a) {
        const spline_coordinate from_start = p.along[a] + place.before[a];
        outside |= (uint)cell_of(from_start) >= (uint)length_of(f.l, a);
    }
    return outside && !place.clamps ? no_vector() : interpolate_field(f, p);
}

#ifdef ORDER
/* A displacement and a spacing that were floats may miss a tie by this part of their ratio. */
#define DISPLACEMENT_SLACK 0x1p-21f

/* Readies a displacement for an interpolation of this ORDER. False if it is too large, or NaN. */
VXK_FN bool settle_displacement(vector *voxels)
{
    bool usable = true;
    FOR_AXES (a) {
        if (ORDER == 0) /* Up, since a tie goes to the higher index. */
            voxels->along[a] += fabs(voxels->along[a]) * DISPLACEMENT_SLACK;
        usable &= fabs(voxels->along[a]) < SPLINE_FARTHEST;
    }
    return usable;
}
#endif

#ifdef FIELDS
/* The effect of a route's FIELDS fields on output (x, y, z). If ALIGNED, the first has a node for
 * each output, and needs no interpolation. */
VXK_FN vector follow(field first, field second, field_route route, int x, int y, int z)
{
#if FIELDS == 0
    return no_vector();
#else
#if ALIGNED
    const vector u = vector_at(first, node_offset(first.l, x, y, z));
#else
    const position in_first = MAP_VOXEL(route.places[0].map, x, y, z);
    const vector u = look_up(first, route.places[0], in_first);
#endif
    const vector effect = product(matrix_of(route.effects[0]), u);
#if FIELDS == 1
    return effect;
#else
    const position in_second = MAP_VOXEL(route.places[1].map, x, y, z);
    const position moved = displaced(in_second, product(matrix_of(route.first_to_second), u));
    const vector v = look_up(second, route.places[1], moved);
    return plus_product(effect, matrix_of(route.effects[1]), v);
#endif
#endif
}
#endif

#endif
