/* Shared by the host and the kernels that reduce an image: range.cl and the two for moments. */
#ifndef VXK_REDUCTIONS_H
#define VXK_REDUCTIONS_H

#define RANGE_GPU_ITEMS 256
#define RANGE_RUN 4096 /* Rows are shared out in runs of at most this many voxels. */

/* One group's result. The bounds are keys: integers that sort as the pixels do. */
typedef struct range_part {
    long low, high, non_finite;
} range_part;

/* The sums that one group of moments.cl gives. A deviation is a pixel less a pivot. */
enum {
    MOMENT_VALUES,
    MOMENT_DEVIATIONS,
    MOMENT_SQUARES, /* Of the deviations. */
    MOMENT_COUNT
};

/* How moments_fixed.cl turns pixels into integers. */
typedef struct fixed_scale {
    long pivot; /* In units. */
    int unit;   /* Pixels are counted in units of 2 to this power. */
    int lift;   /* Deviations are shifted up this far, since squares keep only their high half. */
} fixed_scale;

/* The sums that one group of it gives. Each is 2^32 times its high half, plus its low half. */
enum {
    FIXED_DEVIATIONS_HIGH,
    FIXED_DEVIATIONS_LOW,
    FIXED_SQUARES_HIGH,
    FIXED_SQUARES_LOW,
    FIXED_SUM_COUNT
};

#endif
