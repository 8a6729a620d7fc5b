/* Shared by the field kernels and the host, which each define field_number first: a float or a
 * double, as the kernel works, in 8 bytes. */
#ifndef VXK_FIELD_PLAN_H
#define VXK_FIELD_PLAN_H

/* A GPU group, whose items each walk along z, where they find the last slice's taps in the cache.
 */
#define FIELD_GROUP_X 32
#define FIELD_GROUP_Y 8
#define FIELD_GROUP_DEPTH 8
#define FIELD_CPU_ROWS 16 /* Of one item. */

typedef struct field_matrix {
    field_number m[3][3];
} field_matrix;

typedef struct field_vector {
    field_number along[3];
} field_vector;

/* Where the nodes of the output lie in a field, before any displacement. */
typedef struct field_place {
    spline_map map;
    spline_coordinate before[3]; /* How far the field starts before its first nodes. */
    int clamps;                  /* Non-zero if it has no end. */
    int reserved;
} field_place;

/* The way through up to two fields. The linear transforms between them are in the maps and the
 * matrices, so large coordinates never meet a float. */
typedef struct field_route {
    field_place places[2];
    field_matrix first_to_second; /* From the first's vectors to voxels of the second. */
    field_matrix effects[2];      /* From the vectors of each to what the kernel needs. */
} field_route;

/* What invert.cl counts. */
enum {
    INVERT_UNSOLVED,
    INVERT_NOT_FINITE,
    INVERT_COUNTERS
};

/* Its table of two 3 x 3 matrices. */
#define INVERT_TREND_NUMBERS 18

#endif
