/* What arithmetic and expressions share. */
#ifndef VXKI_PIXELWISE_H
#define VXKI_PIXELWISE_H

#include "common/ops/op.h"

/* Whether a float holds every value of its type exactly. */
bool vxki_fits_float(const vxk_image *image);

/* vxki_apart_from() for a kernel that reads each pixel before it writes it, so that only a partial
 * overlap needs a copy. */
vxk_status vxki_pixelwise_input(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                                vxk_image **usable);

/* Without doubles, 32-bit integers are exact only up to 2^24. Sets `rounded` if the image has
 * larger ones, for which it waits, and otherwise leaves it. */
vxk_status vxki_find_if_rounded(vxk_context *ctx, const vxk_image *image, bool *rounded);

void vxki_warn_of_rounding(const vxk_context *ctx);

#endif
