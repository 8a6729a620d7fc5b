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
#define FIELD_TAP(i, j, k) f.components[c][cell.taps[1][j] + cell.taps[2][k] + cell.taps[0][i]]

/* Whether no tap lies past the outermost nodes. */
VXK_FN bool is_between_nodes(vxk_layout l, position p)
{
    bool between = true;
    FOR_AXES (a)
        between &= a < COMPONENTS ? (uint)cell_of(p.along[a]) < (uint)length_of(l, a) - 1
                                  : cell_of(p.along[a] + HALF_VOXEL) == 0;
    return between;
}

/* cell_around() for such a position. Its taps are a constant way apart, which halves the work of
 * finding them. */
VXK_FN field_cell cell_between_nodes(vxk_layout l, position p)
{
    const int z = COMPONENTS == 3 ? cell_of(p.along[2]) : 0;
    const OFFSET first = node_offset(l, cell_of(p.along[0]), cell_of(p.along[1]), z);
    const field_cell cell = {
        {{0, 1}, {first, first + (OFFSET)l.row}, {0, COMPONENTS == 3 ? (OFFSET)l.slice : 0}},
        {fraction_of(p.along[0]), fraction_of(p.along[1]), fraction_of(p.along[2])}};
    return cell;
}

VXK_FN vector interpolate_field(field f, field_cell cell)
{
    vector v = no_vector();
    FOR_COMPONENTS (c)
        v.along[c] = COMPONENTS == 2 ? LINEAR_SLICE(FIELD_TAP, 0, cell.fraction)
                                     : LINEAR_VOLUME(FIELD_TAP, cell.fraction);
    return v;
}

/* `p`, moved by `voxels`. NaN, or a way so long that it could overflow, leads far outside. */
VXK_FN position displaced(position p, vector voxels)
{
    FOR_AXES (a) {
        const REAL way =
            fabs(voxels.along[a]) < SPLINE_FARTHEST ? voxels.along[a] : SPLINE_FARTHEST;
        p.along[a] += (spline_coordinate)(way * ONE_VOXEL);
    }
    return p;
}

VXK_FN vector look_up(field f, field_place place, position p)
{
    if (is_between_nodes(f.l, p))
        return interpolate_field(f, cell_between_nodes(f.l, p));
    bool outside = false;
    FOR_AXES (a) {
        const spline_coordinate from_start = p.along[a] + place.before[a];
        outside |= (uint)cell_of(from_start) >= (uint)length_of(f.l, a);
    }
    return outside && !place.clamps ? no_vector() : interpolate_field(f, cell_around(f.l, p));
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
/* The first of a route's FIELDS fields, for output (x, y, z), which lies at `p` in it. If ALIGNED,
 * it has a node for each output, and needs no interpolation. */
VXK_FN vector first_step(field first, field_route route, position p, int x, int y, int z)
{
    if (FIELDS == 0)
        return no_vector();
    if (ALIGNED)
        return vector_at(first, node_offset(first.l, x, y, z));
    return look_up(first, route.places[0], p);
}

/* The effect of the route on an output whose first step is `u`, and which would lie at `p` in the
 * second field without it. */
VXK_FN vector whole_way(vector u, field second, field_route route, position p)
{
    if (FIELDS == 0)
        return no_vector();
    const vector effect = product(matrix_of(route.effects[0]), u);
    if (FIELDS == 1)
        return effect;
    const position moved = displaced(p, product(matrix_of(route.first_to_second), u));
    const vector v = look_up(second, route.places[1], moved);
    return plus_product(effect, matrix_of(route.effects[1]), v);
}

/* The effect of the route on output (x, y, z). */
VXK_FN vector follow(field first, field second, field_route route, int x, int y, int z)
{
    const position in_first = MAP_VOXEL(route.places[0].map, x, y, z);
    const position in_second = MAP_VOXEL(route.places[1].map, x, y, z);
    return whole_way(first_step(first, route, in_first, x, y, z), second, route, in_second);
}

/* What an item carries from one node of FOR_NODES to the next. A lookup depends on the first step,
 * so a GPU would wait for memory twice in a row if it did not fetch that a slice `ahead`. */
typedef struct route_line {
    position places[2];
    vector ahead;
} route_line;

#define FETCHES_AHEAD (VXK_GPU & ALIGNED)

VXK_FN route_line route_line_start(field first, field_route route)
{
    route_line line = {{line_start(route.places[0].map), line_start(route.places[1].map)},
                       no_vector()};
#if FETCHES_AHEAD
    const int x = vxk_global_id(0), y = vxk_global_id(1), z = vxk_group_id(2) * FIELD_GROUP_DEPTH;
    if (x < first.l.nx && y < first.l.ny)
        line.ahead = vector_at(first, node_offset(first.l, x, y, z));
#endif
    return line;
}

/* follow(), once for each node. */
VXK_FN vector follow_on_line(route_line *line, field first, field second, field_route route, int x,
                             int y, int z)
{
#if FETCHES_AHEAD
    const vector u = line->ahead;
    if (!STARTS_LINE(x, z + 1) && z + 1 < first.l.nz)
        line->ahead = vector_at(first, node_offset(first.l, x, y, z + 1));
#else
    const position in_first = next_on_line(&line->places[0], route.places[0].map, x, y, z);
    const vector u = first_step(first, route, in_first, x, y, z);
#endif
    return whole_way(u, second, route,
                     next_on_line(&line->places[1], route.places[1].map, x, y, z));
}
#endif

#endif
