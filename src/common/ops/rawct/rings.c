/* Stripes in a sinogram, removed by sorting. */
#include "steps.h"

#include <voxkern/filter.h>

enum {
    DEFAULT_WIDTH = 21,
    MOST_WIDTH = 1001
};

vxk_status vxki_settle_ring_width(int32_t *width)
{
    *width = *width ? *width : DEFAULT_WIDTH;
    if (*width >= 3 && *width <= MOST_WIDTH && *width % 2)
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG, "the ring filter's width is %d; use an odd number from 3 to %d",
                     *width, MOST_WIDTH);
}

static vxk_status sort_over_views(vxk_context *ctx, vxk_image *values, vxk_image *views)
{
    static const vxki_kernel number = {.file = "rawct/rings.cl", .name = "number_views"};
    static const vxki_kernel exchange = {.file = "rawct/rings.cl", .name = "exchange_views"};
    vxk_status st;
    const int64_t *n = vxki_size(values);
    VXKI_TRY(vxki_launch_over(ctx, &number, views, &vxki_out(views), 1));
    for (int32_t run = 1; run < n[2]; run *= 2)
        for (int32_t bit = run; bit; bit /= 2) {
            /* Two sorted runs are merged by comparing them back to back, and then by halves. */
            const int32_t flip = bit == run ? 2 * run - 1 : bit;
            const int64_t pairs[3] = {n[0], n[1], vxki_ceil_div(n[2], 2 * (int64_t)bit) * bit};
            const vxki_arg args[] = {vxki_inout(values), vxki_buffer_inout(views), vxki_i32(bit),
                                     vxki_i32(flip)};
            VXKI_TRY(vxki_launch_over_size(ctx, &exchange, pairs, args, VXKI_COUNT(args)));
        }
done:
    return st;
}

vxk_status vxk_remove_rings(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const vxk_rings_opts *opts)
{
    static const vxki_kernel unsort = {.file = "rawct/rings.cl", .name = "unsort_views"};
    vxk_status st;
    vxk_rings_opts o;
    vxk_image *sorted = NULL, *views = NULL;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_filter_args("removing rings", ctx, dst, src));
    VXKI_TRY(vxki_settle_ring_width(&o.width));
    VXKI_TRY(vxki_scratch_like(src, VXK_F32, &sorted));
    VXKI_TRY(vxki_scratch_like(src, VXK_I32, &views));
    VXKI_TRY(vxk_copy(ctx, sorted, src));
    VXKI_TRY(sort_over_views(ctx, sorted, views));
    const vxk_window_opts window = {.struct_size = sizeof window, .size = {o.width, 1, 1}};
    VXKI_TRY(vxk_median_filter(ctx, sorted, sorted, &window));
    const vxki_arg args[] = {vxki_out(dst), vxki_in(sorted), vxki_buffer_in(views)};
    st = vxki_launch_over(ctx, &unsort, dst, args, VXKI_COUNT(args));
done:
    vxk_image_release(views);
    vxk_image_release(sorted);
    return st;
}
