/* The box filter, as a separable one. Unlike running sums, taps give a block the same bits as the
 * whole image, and let no large value spoil the rest of its line. */
#include "window.h"

static const char CALLER[] = "box filter";

/* Free the filter either way. */
static vxk_status make_filter(const vxk_window_opts *opts, const int64_t size[3],
                              vxki_separable *filter)
{
    vxk_status st;
    vxk_window_opts window;
    VXKI_TRY(vxki_window_load(CALLER, opts, size, &window));
    filter->border = (vxk_border)window.border;
    filter->border_value = (float)window.border_value;
    for (int axis = 0; axis < 3; axis++) {
        const int32_t length = window.size[axis];
        if (length == 1)
            continue;
        filter->radius[axis] = length / 2;
        VXKI_NEW(filter->taps[axis], vxki_tap_count(length / 2));
        for (int32_t k = 0; k < length; k++)
            filter->taps[axis][k] = (float)(1.0 / length);
        VXKI_TRY(vxki_separable_fold(filter, axis, size[axis]));
    }
done:
    return st;
}

vxk_status vxk_box_filter(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          const vxk_window_opts *opts)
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

vxk_status vxk_box_filter_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                                 const vxk_window_opts *opts, const vxk_block_opts *blocks,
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
