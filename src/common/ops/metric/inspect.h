/* Checks an image, and decides which of its voxels are data. */
#ifndef VXKI_INSPECT_H
#define VXKI_INSPECT_H

#include "input.h"

/* Checks and surveys an image. `mask` may be NULL. Close the result either way. */
vxk_status vxki_metric_input_open(vxk_context *ctx, const char *role, const vxk_image *image,
                                  const vxk_image *mask, vxk_padding padding, double threshold,
                                  vxki_metric_input *input);
void vxki_metric_input_close(vxki_metric_input *input);

vxk_status vxki_metric_inputs_check(const vxki_metric_input *fixed,
                                    const vxki_metric_input *moving);

#endif
