/* Fusion as fusion.h words it, voxel by voxel in double. */
#ifndef VOXKERN_REFERENCE_FUSION_H
#define VOXKERN_REFERENCE_FUSION_H

#include "support/harness.h"

/* For views that are images and need no binning. The caller frees the result. */
double *ref_fuse(const vxk_fusion_view *views, size_t count, const vxk_image_desc *grid,
                 double blend_width, double fill);

/* The means of bins of a dense array, without NaN; NaN where under half of a bin is left. */
double *ref_bin(const double *values, const int64_t size[3], const int64_t bin[3]);

#endif
