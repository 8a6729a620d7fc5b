/* Detection, summed up as the number of peaks. */
#include "support/operations.h"

static vxk_status fill_with_peak_count(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                       vxk_detect_opts o)
{
    vxk_peaks *found = NULL;
    o.struct_size = sizeof o;
    vxk_status st = vxk_detect(ctx, src, &o, &found);
    if (st == VXK_OK)
        st = vxk_fill(ctx, dst, (double)found->count);
    vxk_peaks_release(found);
    return st;
}

static vxk_status detect(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return fill_with_peak_count(ctx, dst, src, (vxk_detect_opts){.find = VXK_PEAK_BOTH});
}

/* A range too wide for float has the image rescaled first. */
static vxk_status detect_rescaled(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_detect_opts o = {.threshold = 1e-33, .range = {0, 1e31}};
    return fill_with_peak_count(ctx, dst, src, o);
}

const test_operation test_operations_detect[] = {
    {.name = "detect", .run = detect},
    {.name = "detect, rescaled", .run = detect_rescaled},
    {0},
};
