/* Splines, resampling and warps in double, written straight from their definitions. Each function
 * returns a dense array, for the caller to free. */
#ifndef VOXKERN_REFERENCE_SPLINE_H
#define VOXKERN_REFERENCE_SPLINE_H

#include "support/harness.h"

/* Solves the interpolation equations along the first `dims` axes, by elimination. */
double *ref_prefilter(const vxk_image *src, int dims, int32_t kind);

/* `field` and `transform` may be NULL. */
double *ref_resample(const vxk_image *dst, const vxk_image *src, const vxk_image *const *field,
                     const vxk_transform *transform, const vxk_resample_opts *opts);

/* A stack has a matrix for each slice of `dst`. */
double *ref_affine(const vxk_image *dst, const vxk_image *src, const vxk_transform *matrices,
                   bool stack, const vxk_affine_opts *opts);

/* One frame. Every control point is weighed for every pixel. */
double *ref_warp(const vxk_image *src, const vxk_shift_field *field, int64_t frame,
                 int32_t interpolation);

#endif
