/* The derivatives of a weighted sum of field/displace.cl's outputs, by its field and its transform.
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_u8 -DREAL=vxk_f32 -DORDER=1 -DDIMS=3 -DOFFSET=int -DCOMPONENTS=3 -DFIELDS=1 -DALIGNED=1
 * NVRTC check: -DOUT=vxk_f64 -DIN=vxk_f64 -DREAL=vxk_f64 -DORDER=3 -DDIMS=2 -DOFFSET=long -DCLAMPS=1 -DCOMPONENTS=2 -DFIELDS=0 -DALIGNED=0 */
#include "adjoint/taps.h"

#include "adjoint/plan.h"

#define ITEMS (VXK_GPU ? DERIVATIVE_ITEMS : 1)
#define ITEMS_X (VXK_GPU ? FIELD_GROUP_X : 1)
/* The taps can be loaded only once the displacement has been, so it takes many items to hide the
 * wait. */
#define RESIDENT_GROUPS (ORDER == 1 && !IN_DOUBLE ? 4 : 2)

/* Of the interpolated image, along each of its axes. */
VXK_FN vector slope_at(VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout l, const stencil *taps,
                       int border)
{
    OFFSET offsets[3][TAPS];
    FOR_AXES (a)
        FOR_TAPS (i, TAPS)
            offsets[a][i] = (a ? 0 : (OFFSET)l.offset) + tap_offset(l, a, taps->cell[a], i, border);
    vector slope = no_vector();
    FOR_TAPS (k, TAPS_Z) {
        REAL value = 0, along_x = 0, along_y = 0; /* Of slice k. */
        FOR_TAPS (j, TAPS) {
            VXK_GLOBAL const IN *row = src + (offsets[1][j] + offsets[2][k]);
            REAL row_value = 0, row_slope = 0;
            FOR_TAPS (i, TAPS) {
                const REAL tap = (REAL)row[offsets[0][i]];
                row_value += taps->weights[0][i] * tap;
                row_slope += taps->slopes[0][i] * tap;
            }
            value += taps->weights[1][j] * row_value;
            along_x += taps->weights[1][j] * row_slope;
            along_y += taps->slopes[1][j] * row_value;
        }
        slope.along[0] += taps->weights[2][k] * along_x;
        slope.along[1] += taps->weights[2][k] * along_y;
        slope.along[2] += taps->slopes[2][k] * value;
    }
    return slope;
}

/* In millimetres. */
VXK_FN vector displacement_at(field f, field_place place, int x, int y, int z)
{
    const position p = MAP_VOXEL(place.map, x, y, z);
    if (!FIELDS)
        return no_vector();
    return ALIGNED ? vector_at(f, node_offset(f.l, x, y, z)) : look_up(f, place, p);
}

/* What an output brings. */
typedef struct node {
    REAL weight;
    vector displacement;
} node;

VXK_FN node node_at(VXK_GLOBAL const REAL *VXK_RESTRICT weights, vxk_layout l, field f,
                    field_place place, int x, int y, int z)
{
    const node n = {weights[node_offset(l, x, y, z)], displacement_at(f, place, x, y, z)};
    return n;
}

/* Adds up the items' `sums` in a fixed tree, into those of item 0. */
VXK_FN void sum_over_group(VXK_LOCAL_POINTER REAL (*shared)[ITEMS], int item, REAL *sums)
{
#if VXK_GPU
    for (int half_count = ITEMS / 2; half_count > 0; half_count /= 2) {
        if (item >= half_count && item < 2 * half_count)
            FOR_TAPS (n, TRANSFORM_NUMBERS)
                shared[n][item] = sums[n];
        VXK_BARRIER();
        if (item < half_count)
            FOR_TAPS (n, TRANSFORM_NUMBERS)
                sums[n] += shared[n][item + half_count];
    }
#endif
}

/* The layouts of outputs that are not wanted are empty. Row g of `parts` gets group g's sums of
 * each derivative by the input's indices, times x, y, z and 1 of the displaced world point. */
VXK_KERNEL_SIZED(ITEMS_X, ITEMS / ITEMS_X, RESIDENT_GROUPS)
void resample_derivatives(OUTPUT_PARAMETERS, VXK_GLOBAL REAL *parts, vxk_layout parts_l,
                          VXK_GLOBAL const REAL *VXK_RESTRICT weights, vxk_layout l,
                          VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout src_l,
                          FIELD_PARAMETERS(first, VXK_RESTRICT), spline_map map, spline_edges edges,
                          derivative_frames frames)
{
    VXK_LOCAL REAL shared[TRANSFORM_NUMBERS][ITEMS];
    const field first = FIELD_OF(first);
    REAL sums[TRANSFORM_NUMBERS] = {0};
    node ahead = {0};
    FOR_NODES (x, y, z, l) {
        /* A GPU would otherwise wait for memory twice in a row: for these, and for the taps. */
        const node here = FETCHES_AHEAD && !STARTS_LINE(x, z)
                              ? ahead
                              : node_at(weights, l, first, frames.in_field, x, y, z);
        if (FETCHES_AHEAD && !STARTS_LINE(x, z + 1) && z + 1 < l.nz)
            ahead = node_at(weights, l, first, frames.in_field, x, y, z + 1);
        const REAL weight = here.weight;
        const position p = MAP_VOXEL(map, x, y, z);
        const matrix effect = matrix_of(frames.effect);
        const vector displacement = here.displacement;
        const vector voxels = FIELDS ? product(effect, displacement) : no_vector();
        vector by_index = no_vector();
        stencil taps;
        const bool counts = weight != 0 && find_stencil(src_l, p, voxels, edges, &taps);
        if (counts)
            by_index = plus(by_index, weight, slope_at(src, src_l, &taps, edges.border));
        if (dst_l.nx) {
            vector by_vector;
            FOR_AXES (c)
                by_vector.along[c] = inner_product(effect.columns[c], by_index);
            STORE_VECTOR(x, y, z, by_vector);
        }
        if (counts && parts_l.nx) {
            const vector index = {{(REAL)x, (REAL)y, (REAL)z}};
            const vector point = plus_product(displacement, matrix_of(frames.to_world), index);
            FOR_AXES (a) {
                FOR_AXES (c)
                    sums[4 * a + c] +=
                        by_index.along[a] * (point.along[c] + frames.origin.along[c].value);
                sums[4 * a + 3] += by_index.along[a];
            }
        }
    }
    if (!parts_l.nx)
        return;
    const int item = vxk_local_id(1) * vxk_group_size(0) + vxk_local_id(0);
    const long group =
        ((long)vxk_group_id(2) * vxk_group_count(1) + vxk_group_id(1)) * vxk_group_count(0) +
        vxk_group_id(0);
    sum_over_group(shared, item, sums);
    if (item == 0)
        FOR_TAPS (n, TRANSFORM_NUMBERS)
            parts[group * TRANSFORM_NUMBERS + n] = sums[n];
}

/* One group. `to_world` takes a derivative by the input's indices to one by its world points. */
VXK_KERNEL void sum_derivatives(VXK_GLOBAL REAL *dst, vxk_layout dst_l,
                                VXK_GLOBAL const REAL *VXK_RESTRICT parts, vxk_layout parts_l,
                                field_matrix to_world)
{
    VXK_LOCAL REAL shared[TRANSFORM_NUMBERS][ITEMS];
    const int item = vxk_local_id(0);
    REAL sums[TRANSFORM_NUMBERS] = {0};
    for (int part = item; part < parts_l.ny; part += ITEMS)
        FOR_TAPS (n, TRANSFORM_NUMBERS)
            sums[n] += parts[vxk_row(parts_l, part, 0) + n];
    sum_over_group(shared, item, sums);
    if (item != 0)
        return;
    FOR_TAPS (c, 4) {
        const vector by_index = {{sums[c], sums[4 + c], sums[8 + c]}};
        const vector column = product(matrix_of(to_world), by_index);
        FOR_AXES (r)
            dst[vxk_row(dst_l, r, 0) + c] = column.along[r];
    }
}
