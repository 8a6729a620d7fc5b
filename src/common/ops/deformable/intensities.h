/* Checks an image, and turns it into the floats that the levels are made from. */
#ifndef VXKI_DEFORMABLE_INTENSITIES_H
#define VXKI_DEFORMABLE_INTENSITIES_H

#include "common/ops/metric/inspect.h"

/* `scaled` runs from about -0.5 to 0.5, so that variances do not cancel in float, and is NaN where
 * the image has no data. Release it either way. */
vxk_status vxki_scale_intensities(vxk_context *ctx, const vxki_metric_input *input,
                                  bool zero_is_padding, vxk_image **scaled);

#endif
