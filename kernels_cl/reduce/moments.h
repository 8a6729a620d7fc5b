/* Shared by moments.cl and the host. It is apart from tables.h, since it needs doubles. */
#ifndef VXK_REDUCE_MOMENTS_H
#define VXK_REDUCE_MOMENTS_H

/* The sums that one group gives. A deviation is a pixel less a pivot. */
typedef struct moments {
    double values, deviations;
    double squares; /* Of the deviations. */
} moments;

#endif
