/* Reductions of a list of values, by the plainest means. */
#ifndef VOXKERN_REFERENCE_REDUCE_H
#define VOXKERN_REFERENCE_REDUCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NumPy's default, by sorting. None is NaN. */
double ref_percentile(const double *values, size_t count, double percent);

/* By comparing with the edges, which are rounded to float if `float_edges`. */
void ref_histogram(const double *values, size_t count, double low, double high, int bins,
                   bool float_edges, int64_t *counts);

#endif
