/** @file
 *  Filling, copying and converting.
 *
 *  Like every operation, these queue their work on `ctx` and return; mapping the output waits for
 *  it. Outputs keep their own geometry, and may overlap the inputs. VXK_ERR_ARG and VXK_ERR_BUSY
 *  leave an output untouched; after a memory or device error it is undefined. */
#ifndef VOXKERN_PIXELS_H
#define VOXKERN_PIXELS_H

#include "image.h"

VXK_BEGIN_DECLS

/** Sets every pixel to `value`, converted as by vxk_copy(). */
VXK_API vxk_status vxk_fill(vxk_context *ctx, vxk_image *dst, double value);

/** Copies `src` to an image of the same size and any type. Conversion to an integer type rounds
 *  to the nearest value (ties to even), saturates, and turns NaN into 0. A device without
 *  doubles gives the same results for VXK_F64. */
VXK_API vxk_status vxk_copy(vxk_context *ctx, vxk_image *dst, const vxk_image *src);

VXK_END_DECLS
#endif
