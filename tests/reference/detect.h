/* The difference of Gaussians and its peaks in double precision, written for clarity. */
#ifndef VOXKERN_REFERENCE_PEAKS_H
#define VOXKERN_REFERENCE_PEAKS_H

#include "filter.h"

/* For the caller to free. Every option is taken as it stands, with sigma in voxels. */
double *ref_dog(const vxk_image *image, const vxk_dog_opts *opts);

/* Unmerged, for the caller to free, without world positions. The fit solves by Cramer's rule, with
 * no floor under the curvatures. */
vxk_peak *ref_peaks(const double *dog, const int64_t size[3], double threshold, bool fits,
                    size_t *count);

#endif
