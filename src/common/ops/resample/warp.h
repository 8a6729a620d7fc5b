/* Warping one frame, which the public call and the movie share. */
#ifndef VXKI_WARP_H
#define VXKI_WARP_H

#include "sampler.h"

#include <voxkern/warp.h>

static inline vxki_sampling vxki_warp_sampling(const char *caller, const vxk_warp_opts *o)
{
    return (vxki_sampling){.caller = caller,
                           .interpolation = o->interpolation,
                           .prefiltered = o->prefiltered,
                           .usual_interpolation = VXK_INTERPOLATE_CUBIC,
                           .usual_kind = VXK_SPLINE_REFLECT};
}

/* Loads a caller's field, and checks its size. */
vxk_status vxki_shift_field_load(const char *caller, const vxk_shift_field *given,
                                 vxk_shift_field *field);

/* Checks the shifts of `count` layers of control points, from number `first` in time. */
vxk_status vxki_shift_field_check(const char *caller, const vxk_shift_field *field, int64_t first,
                                  int64_t count);

/* For a planned sampler. Writes `dst`, and adds to `sum`, which has the sampler's real type; one of
 * the two may be NULL. */
vxk_status vxki_warp_frame(vxk_context *ctx, vxk_image *dst, vxk_image *sum, const vxk_image *src,
                           const vxki_sampling *how, vxki_sampler sampler,
                           const vxk_shift_field *field, int64_t frame);

#endif
