/* One level of a Gaussian pyramid. */
#ifndef VXKI_GAUSSIAN_LEVEL_H
#define VXKI_GAUSSIAN_LEVEL_H

#include "common/ops/op.h"

/* Makes a float image: `src`, blurred by `sigma` voxels and halved along the axes in `halved`,
 * none of which may be one voxel long. Release `*level` either way. */
vxk_status vxki_gaussian_level(const char *caller, vxk_context *ctx, const vxk_image *src,
                               double sigma, const bool halved[3], vxk_image **level);

#endif
