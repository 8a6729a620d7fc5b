/* The coefficients of a cubic B-spline. */
#ifndef VXKI_PREFILTER_H
#define VXKI_PREFILTER_H

#include "common/ops/op.h"

#include <voxkern/filter.h>
#include <voxkern/resample.h>

static inline vxk_border vxki_spline_border(int32_t kind)
{
    return kind == VXK_SPLINE_MIRROR ? VXK_BORDER_MIRROR : VXK_BORDER_REFLECT;
}

/* Along the first `dims` axes. `dst` is float or double and sized like `src`, which it may
 * overlap. */
vxk_status vxki_prefilter(vxk_context *ctx, vxk_image *dst, const vxk_image *src, int dims,
                          vxk_border border);

#endif
