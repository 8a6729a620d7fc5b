/* Linear filters in double precision, written for clarity. Results are for the caller to free. */
#ifndef VOXKERN_REFERENCE_FILTER_H
#define VOXKERN_REFERENCE_FILTER_H

#include "support/harness.h"

/* Correlates `values` in place with 2 * radius + 1 taps along `axis`. */
void ref_correlate(double *values, const int64_t size[3], int axis, const double *taps, int radius,
                   vxk_border border, double border_value);

/* In place; sigma is in voxels, and the radius three times that. */
void ref_blur(double *values, const int64_t size[3], const double sigma[3], vxk_border border,
              double border_value);

double *ref_gaussian(const vxk_image *image, const vxk_gaussian_opts *opts);

/* Keeps every `step`th voxel along each axis, at the front of `values`, and updates `size`. */
void ref_decimate(double *values, int64_t size[3], const int step[3]);

/* The world gradient of `values`, which lie on the grid of `desc`; three numbers a voxel. */
double *ref_differentiate(const double *values, const vxk_image_desc *desc);

#endif
