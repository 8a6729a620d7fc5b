/* Sorting, compaction and the median. */
#include "support/operations.h"

/* With indices, so that those pass through the kernels too. */
static vxk_status sort(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_image *indices = NULL;
    vxk_status st = vxk_image_create_like(ctx, src, VXK_U32, &indices);
    if (st == VXK_OK)
        st = vxk_sort(ctx, dst, indices, src, NULL);
    vxk_image_release(indices);
    return st;
}

static vxk_status compact(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_image *values, *places;
    int64_t count;
    const vxk_status st = vxk_compact(ctx, src, src, &values, &places, &count);
    vxk_image_release(values);
    vxk_image_release(places);
    return st == VXK_OK ? vxk_fill(ctx, dst, (double)count) : st;
}

static vxk_status median(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_window_opts o = {.struct_size = sizeof o, .size = {3, 3, 3}};
    return vxk_median_filter(ctx, dst, src, &o);
}

static vxk_status median_3x3(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_window_opts o = {.struct_size = sizeof o, .size = {3, 3, 1}};
    return vxk_median_filter(ctx, dst, src, &o);
}

const test_operation test_operations_sort[] = {
    {.name = "sort", .run = sort},
    {.name = "compact", .run = compact},
    {.name = "median", .run = median, .is_local = true},
    {.name = "median 3 x 3", .run = median_3x3, .is_local = true},
    {0},
};
