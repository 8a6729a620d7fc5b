/* What a pyramid needs of the integer filters. */
#ifndef VXKI_LOWPASS_H
#define VXKI_LOWPASS_H

#include "common/ops/op.h"

#include <voxkern/pyramid.h>

/* Makes `desc` describe every second voxel along `axis`. */
void vxki_halve_axis(vxk_image_desc *desc, int axis);

vxk_status vxki_check_lowpass_input(const char *caller, const vxk_context *ctx,
                                    const vxk_image *src);

/* For checked images that do not overlap. `copy` is NULL, or receives `src` as VXK_I32. */
vxk_status vxki_lowpass5(vxk_context *ctx, vxk_image *dst, vxk_image *copy, const vxk_image *src,
                         vxk_lowpass_axes axes);

/* Only a GPU form does two levels at once. */
bool vxki_can_lowpass5_twice(vxk_context *ctx, const vxk_image *src);

/* Writes `src` and its next two levels in one pass. The first two may be NULL. */
vxk_status vxki_lowpass5_twice(vxk_context *ctx, vxk_image *const levels[3], const vxk_image *src);

#endif
