/* What all field kernels share: vectors and matrices of REAL, and the loop over a grid. A field has
 * COMPONENTS components: 3, or 2 on one slice. OFFSET is an integer type that can index it. */
#ifndef VXK_FIELD_VECTORS_H
#define VXK_FIELD_VECTORS_H

#include "resample/positions.h"

typedef struct field_number {
    REAL value;
#if !IN_DOUBLE
    float unused;
#endif
} field_number;

#include "field/plan.h"

typedef struct vector {
    REAL along[3];
} vector;

typedef struct matrix {
    vector columns[3];
} matrix;

#define FOR_AXES(a)                                                                                \
    VXK_UNROLL                                                                                     \
    for (int a = 0; a < 3; a++)

#define FOR_COMPONENTS(c)                                                                          \
    VXK_UNROLL                                                                                     \
    for (int c = 0; c < COMPONENTS; c++)

VXK_FN vector no_vector(void)
{
    const vector zero = {{0, 0, 0}};
    return zero;
}

/* a + gain b. */
VXK_FN vector plus(vector a, REAL gain, vector b)
{
    FOR_AXES (c)
        a.along[c] += gain * b.along[c];
    return a;
}

VXK_FN REAL inner_product(vector a, vector b)
{
    return a.along[0] * b.along[0] + a.along[1] * b.along[1] + a.along[2] * b.along[2];
}

VXK_FN vector cross_product(vector a, vector b)
{
    vector product;
    FOR_AXES (c) {
        const int next = (c + 1) % 3, last = (c + 2) % 3;
        product.along[c] = a.along[next] * b.along[last] - a.along[last] * b.along[next];
    }
    return product;
}

VXK_FN matrix matrix_of(field_matrix given)
{
    matrix m;
    FOR_AXES (c)
        FOR_AXES (r)
            m.columns[c].along[r] = given.m[r][c].value;
    return m;
}

/* sum + m v. */
VXK_FN vector plus_product(vector sum, matrix m, vector v)
{
    FOR_AXES (c)
        sum = plus(sum, v.along[c], m.columns[c]);
    return sum;
}

VXK_FN vector product(matrix m, vector v)
{
    return plus_product(no_vector(), m, v);
}

VXK_FN REAL determinant_of(matrix m)
{
    return inner_product(m.columns[0], cross_product(m.columns[1], m.columns[2]));
}

/* A field that is read. Its components have one layout, so they share the offsets of their taps. */
typedef struct field {
    VXK_GLOBAL const REAL *components[3];
    vxk_layout l;
} field;

#define FIELD_PARAMETERS(name, qualifier)                                                          \
    VXK_GLOBAL const REAL *qualifier name##_x, vxk_layout name##_l,                                \
        VXK_GLOBAL const REAL *qualifier name##_y, VXK_GLOBAL const REAL *qualifier name##_z
#define FIELD_OF(name)                                                                             \
    {                                                                                              \
        {name##_x, name##_y, name##_z}, name##_l                                                   \
    }

VXK_FN OFFSET node_offset(vxk_layout l, int x, int y, int z)
{
    return (OFFSET)l.offset + x + y * (OFFSET)l.row + z * (OFFSET)l.slice;
}

VXK_FN vector vector_at(field f, OFFSET offset)
{
    vector v = no_vector();
    FOR_COMPONENTS (c)
        v.along[c] = f.components[c][offset];
    return v;
}

/* The field that is written, of type OUT. The layout of an absent z is empty. */
#define OUTPUT_PARAMETERS                                                                          \
    VXK_GLOBAL OUT *dst_x, vxk_layout dst_l, VXK_GLOBAL OUT *dst_y, vxk_layout dst_y_l,            \
        VXK_GLOBAL OUT *dst_z, vxk_layout dst_z_l
#define STORE_VECTOR(x, y, z, v)                                                                   \
    do {                                                                                           \
        dst_x[node_offset(dst_l, x, y, z)] = VXK_FROM_REAL(OUT, (v).along[0]);                     \
        dst_y[node_offset(dst_y_l, x, y, z)] = VXK_FROM_REAL(OUT, (v).along[1]);                   \
        if (dst_z_l.nx)                                                                            \
            dst_z[node_offset(dst_z_l, x, y, z)] = VXK_FROM_REAL(OUT, (v).along[2]);               \
    } while (0)

#define FIELD_ITEMS_X (VXK_GPU ? FIELD_GROUP_X : 1)
#define FIELD_ITEMS_Y (VXK_GPU ? FIELD_GROUP_Y : 1)
/* Measured: with fewer groups a compute unit waits for memory, and with more the kernels spill. */
#define FIELD_RESIDENT (IN_DOUBLE ? 2 : 4)

/* Whether a node of FOR_NODES is not the neighbour of the one that its item visited before. */
#define STARTS_LINE(x, z) (VXK_GPU ? (z) % FIELD_GROUP_DEPTH == 0 : (x) == 0)

/* Visits every node of a layout once, for a kernel that vxki_launch_over_nodes() launches. */
#if VXK_GPU
#define FOR_NODES(x, y, z, l)                                                                      \
    _Pragma("unroll 1") for (int x = vxk_global_id(0), y = vxk_global_id(1),                       \
                             z = vxk_group_id(2) * FIELD_GROUP_DEPTH,                              \
                             z_end = x < (l).nx && y < (l).ny ? min(z + FIELD_GROUP_DEPTH, (l).nz) \
                                                              : 0;                                 \
                             z < z_end; z++)
#else
#define FOR_NODES(x, y, z, l)                                                                      \
    for (int z = vxk_group_id(2), y = vxk_group_id(1) * FIELD_CPU_ROWS,                            \
             y_end = min(y + FIELD_CPU_ROWS, (l).ny);                                              \
         y < y_end; y++)                                                                           \
        for (int x = 0; x < (l).nx; x++)
#endif

/* A GPU item finds where its first node lies under a map before FOR_NODES, with line_start(), and
 * then takes one addition for each node. Its line is too short for the error to count. */
#define STEPS_ALONG_LINE (VXK_GPU && !IN_DOUBLE)

VXK_FN position line_start(spline_map map)
{
    const int z = vxk_group_id(2) * FIELD_GROUP_DEPTH;
    const position start = MAP_VOXEL(map, vxk_global_id(0), vxk_global_id(1), z);
    return start;
}

/* Where node (x, y, z) lies. Call it once for each node. */
VXK_FN position next_on_line(position *line, spline_map map, int x, int y, int z)
{
#if STEPS_ALONG_LINE
    const position here = *line;
    FOR_AXES (a)
        line->along[a] += map.m[a][2];
#else
    const position here = MAP_VOXEL(map, x, y, z);
#endif
    return here;
}

#endif
