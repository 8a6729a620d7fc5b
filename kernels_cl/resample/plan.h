/* Shared by the spline kernels and the host, which each define spline_coordinate first. It is a
 * position along one axis of the input, in 8 bytes: a double for kernels that work in double, and
 * otherwise fixed point with 32 fractional bits, since a float at 8192 is good to only 1e-3. */
#ifndef VXK_SPLINE_PLAN_H
#define VXK_SPLINE_PLAN_H

#define SPLINE_ITEMS 256      /* Of a group, in the GPU variant. */
#define SPLINE_RUN 8          /* Outputs that a thread tests against the edges at once. */
#define SPLINE_LINEAR_DEPTH 8 /* Slices of one thread of spline_linear; at most 32. */
#define SPLINE_CPU_BLOCK_X 64
#define SPLINE_CPU_BLOCK_YZ 16
#define SPLINE_TILE_X 16
#define SPLINE_TILE_Y 8
#define SPLINE_TILE_Z 2         /* Slices that a group works on at once. */
#define SPLINE_TILE_FLOATS 8160 /* The coefficients that a group keeps in local memory. */
#define SPLINE_WARP_ROWS 32     /* Of one thread. */
#define SPLINE_WARP_CPU_COLUMNS 64
#define SPLINE_WARP_BIAS 0x40000000 /* Makes shifts unsigned, which multiply faster. */
#define SPLINE_FARTHEST 0x8000000   /* In voxels. A field that moves a point further loses it. */

/* From output indices to input positions, as the rows of [A | b]. In fixed point, `rest` holds 32
 * more bits of each entry, so that the error does not grow along an axis. */
typedef struct spline_map {
    spline_coordinate m[3][4];
    unsigned int rest[3][4];
} spline_map;

typedef struct spline_edges {
    /* Along each axis the input starts `before` its first centre, and ends just short of `after`
     * its last. */
    spline_coordinate before[3], after[3];
    int border; /* What a tap beyond the edge reads. */
    int wrap;   /* Non-zero folds positions into the input. */
} spline_edges;

/* A tile of outputs, which is `depth` slices deep. Its positions lie from `low` to `high` of that
 * of its first voxel. */
typedef struct spline_tile {
    spline_coordinate low[3], high[3];
    int depth, reserved;
} spline_tile;

#endif
