/* Shared by the spline kernels and the host, which each define spline_coordinate first. It is a
 * position along one axis of the input, in 8 bytes: a double for kernels that work in double, and
 * otherwise fixed point with 32 fractional bits, since a float at 8192 is good to only 1e-3. */
#ifndef VXK_SPLINE_PLAN_H
#define VXK_SPLINE_PLAN_H

#define SPLINE_ITEMS 256 /* Of a group, in the GPU variant. */
/* In voxels. A field that moves a point further loses it, so that no position can overflow. */
#define SPLINE_FARTHEST 0x8000000

/* resample.cl. A run spreads the test of the edges; a longer one would meet them more often. */
#define SPLINE_RUN 8
/* A CPU item's outputs: few enough that what they read of a turned volume stays in the cache. */
#define SPLINE_CPU_TILE_X 64
#define SPLINE_CPU_TILE_YZ 16

/* linear.cl. Slices of one item; at most 32, since each has a bit in a mask. */
#define SPLINE_LINEAR_DEPTH 8

/* tiles.cl. A group's items, one for each output of the slices that it works on at once. */
#define SPLINE_TILE_X 16
#define SPLINE_TILE_Y 8
#define SPLINE_TILE_Z 2
/* The coefficients that it keeps: just under the 32 KiB of local memory that OpenCL promises. */
#define SPLINE_TILE_FLOATS 8160
/* Or under 48 KiB, where the device has that. Tiles are then deeper, and copy less for each output.
 */
#define SPLINE_ROOMY_TILE_FLOATS 12256

/* warp.cl. The rows of one item, over which it spreads the cost of reducing the control points. */
#define SPLINE_WARP_ROWS 32
#define SPLINE_WARP_CPU_COLUMNS 64  /* A CPU item takes many, so as to use whole cache lines. */
#define SPLINE_WARP_BIAS 0x40000000 /* Makes shifts unsigned, which multiply faster. */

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
