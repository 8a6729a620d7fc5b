#ifndef VXKI_MASK_H
#define VXKI_MASK_H

#include "common/ops/op.h"

/* The mask as floats on the grid of `image`, which the messages call `role`: 0 or NaN outside.
 * One that selects nothing is an error. Release `placed` either way. */
vxk_status vxki_mask_place(vxk_context *ctx, const char *role, const vxk_image *mask,
                           const vxk_image *image, vxk_image **placed);

#endif
