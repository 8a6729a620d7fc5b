/* Shared by the fusion's kernels and the host. Positions are fixed point with 32 fractional bits.
 * Their sums are exact, so a voxel's value does not depend on the block or the tile that has it. */
#ifndef VXK_FUSION_PLAN_H
#define VXK_FUSION_PLAN_H

/* A tile of outputs is this wide and high, and DEPTH deep. */
#define FUSION_TILE 16
#define FUSION_ITEMS (FUSION_TILE * FUSION_TILE)
/* What it holds of one view: most of the 32 KiB of local memory that OpenCL promises. */
#define FUSION_STAGE_FLOATS 7936
/* A group works out for this many views at once how its tile meets them. */
#define FUSION_BATCH 16
/* The buffers that the views of one launch may lie in. */
#define FUSION_BUFFERS 8

/* A box of a view, or of its weights, on the device. */
typedef struct fusion_piece {
    long map[3][4]; /* From the indices of the output to positions in the piece. */
    long offset, row, slice;
    int size[3];
    int buffer;
} fusion_piece;

/* One axis of a view. Cells are the piece's. */
typedef struct fusion_axis {
    long tile_low;  /* The least position in a tile, less that of its first output. */
    int tile_cells; /* How many voxels a tile's taps span. */
    int pitch;      /* Between those, once they are staged. */
    /* The two faces. */
    int low_cell, high_cell;
    float low_fraction, high_fraction;
    /* The way up the ramp of the weight is `ramp` times the distance to a face, and at least
     * `least_way`. It ends within `ramp_cells`. */
    float ramp, least_way;
    int ramp_cells, reserved;
} fusion_axis;

typedef struct fusion_view {
    fusion_piece pixels, weights; /* The size of `weights` is 0 if there are none. */
    fusion_axis axes[3];
    float gain, offset;
    int fits_stage;
    int row_reciprocal; /* 2^20 / axes[0].tile_cells, rounded up. */
} fusion_view;

/* bin.cl: the voxels of an input box, and how many of them make a bin. */
typedef struct fusion_bins {
    long offset, row, slice;
    int size[3], bin[3];
} fusion_bins;

#endif
