/* Separable convolution with the caller's taps. */
#include "separable.h"

static const char CALLER[] = "convolution";

/* The kernels correlate, which is to convolve with the taps reversed. */
static vxk_status copy_reversed(const vxk_convolve_opts *opts, int axis, vxki_separable *filter)
{
    vxk_status st = VXK_OK;
    const char name = "xyz"[axis];
    const size_t count = opts->tap_count[axis];
    VXKI_REQUIRE(opts->taps[axis], VXK_ERR_ARG,
                 "%s: tap_count along %c is %zu, but the taps are NULL", CALLER, name, count);
    VXKI_REQUIRE(count % 2 && count / 2 <= VXK_MAX_RADIUS, VXK_ERR_ARG,
                 "%s: the number of taps along %c is %zu; use an odd number up to %d, adding a "
                 "zero if need be",
                 CALLER, name, count, 2 * VXK_MAX_RADIUS + 1);
    filter->radius[axis] = (int32_t)(count / 2);
    VXKI_NEW(filter->taps[axis], count);
    for (size_t k = 0; k < count; k++) {
        const float tap = (float)opts->taps[axis][k];
        VXKI_REQUIRE(isfinite(tap), VXK_ERR_ARG, "%s: tap %zu along %c is %g; use a finite float",
                     CALLER, k, name, opts->taps[axis][k]);
        filter->taps[axis][count - 1 - k] = tap;
    }
done:
    return st;
}

/* Free the filter either way. */
static vxk_status make_filter(const vxk_convolve_opts *opts, const int64_t size[3],
                              vxki_separable *filter)
{
    vxk_status st;
    vxk_convolve_opts o;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_border(CALLER, o.border));
    filter->border = (vxk_border)o.border;
    filter->border_value = (float)o.border_value;
    for (int axis = 0; axis < 3; axis++) {
        if (!o.taps[axis] && !o.tap_count[axis])
            continue;
        VXKI_TRY(copy_reversed(&o, axis, filter));
        VXKI_TRY(vxki_separable_fold(filter, axis, size[axis]));
    }
done:
    return st;
}

vxk_status vxk_convolve(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                        const vxk_convolve_opts *opts)
{
    vxk_status st;
    vxki_separable filter = {0};
    VXKI_TRY(vxki_check_filter_args(CALLER, ctx, dst, src));
    VXKI_TRY(make_filter(opts, vxki_size(src), &filter));
    st = vxki_separable_run(CALLER, ctx, dst, src, &filter);
done:
    vxki_separable_free(&filter);
    return st;
}

vxk_status vxk_convolve_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                               const vxk_convolve_opts *opts, const vxk_block_opts *blocks,
                               vxk_block_plan *plan)
{
    vxk_status st;
    vxk_source source;
    vxki_separable filter = {0};
    VXKI_TRY(vxki_source_load(CALLER, src, &source));
    VXKI_TRY(make_filter(opts, source.desc.size, &filter));
    st = vxki_separable_blocks(CALLER, ctx, dst, &source, &filter, blocks, plan);
done:
    vxki_separable_free(&filter);
    return st;
}
