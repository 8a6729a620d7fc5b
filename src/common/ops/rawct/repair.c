/* Dead pixels and zingers. */
#include "steps.h"

enum {
    /* For an outlier to stand out from. */
    FEWEST_COLUMNS = 7,
    FEWEST_VIEWS = 3
};

vxk_status vxki_repair_views(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             int64_t first_view, bool keep_outliers, vxk_repairs *repairs)
{
    static const vxki_kernel kernel = {.file = "rawct/clean.cl", .name = "repair_pixels"};
    vxk_status st;
    vxk_image *table = NULL;
    uint32_t *counters = NULL;
    const int64_t *n = vxki_size(src), count = vxki_size(dst)[2] * REPAIR_COUNTERS;
    const size_t bytes = (size_t)count * sizeof *counters;
    const bool outliers = !keep_outliers && n[0] >= FEWEST_COLUMNS && n[2] >= FEWEST_VIEWS;
    VXKI_TRY(vxki_table_create(ctx, NULL, bytes, &table));
    const vxki_arg args[] = {vxki_out(dst), vxki_in(src), vxki_buffer_inout(table),
                             vxki_i32((int32_t)first_view), vxki_i32(outliers)};
    VXKI_TRY(vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args)));
    if (!repairs)
        goto done;
    VXKI_NEW(counters, count);
    VXKI_TRY(vxki_table_read(ctx, table, counters, bytes));
    for (const uint32_t *view = counters; view < counters + count; view += REPAIR_COUNTERS) {
        repairs->dead += view[REPAIR_DEAD];
        repairs->zingers += view[REPAIR_ZINGERS];
        repairs->lost += view[REPAIR_LOST];
    }
done:
    free(counters);
    vxk_image_release(table);
    return st;
}

vxk_status vxk_repair_pixels(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxk_repair_opts *opts, vxk_repairs *repairs)
{
    vxk_status st;
    vxk_repair_opts o;
    vxk_image *floats = NULL;
    if (repairs)
        *repairs = (vxk_repairs){0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_filter_args("repairing pixels", ctx, dst, src));
    VXKI_TRY(vxki_floats_apart(ctx, dst, src, &floats));
    st = vxki_repair_views(ctx, dst, floats, 0, o.keep_outliers, repairs);
done:
    vxk_image_release(floats);
    return st;
}
