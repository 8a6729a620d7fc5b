/* Shared by range.cl, moments.cl and the host. */
#ifndef VXK_RANGE_H
#define VXK_RANGE_H

#define RANGE_GPU_ITEMS 256
#define RANGE_RUN 4096 /* Rows are shared out in runs of at most this many voxels. */

/* One group's result. The bounds are keys: integers that sort as the pixels do. */
typedef struct range_part {
    long low, high, non_finite;
} range_part;

/* The sums that one group of moments.cl gives, of a pixel x and its distance d from a pivot. */
enum {
    MOMENT_X,
    MOMENT_D,
    MOMENT_DD,
    MOMENT_COUNT
};

#endif
