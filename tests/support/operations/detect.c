/* Detection, summed up as the number of peaks. */
#include "common/ops/detect/merge.h"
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

/* No image of these sizes has enough peaks for the device to merge them. */
static vxk_status merge_peaks(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    if (!vxki_has_doubles(ctx))
        return detect(ctx, dst, src);
    const vxk_image_desc desc = vxk_image_describe(src);
    const vxki_box all = {.size = {desc.size[0], desc.size[1], desc.size[2]}};
    peak_record records[300];
    for (int i = 0; i < (int)VXKI_COUNT(records); i++)
        records[i] = (peak_record){.key = i * 37 % 200 * 6, .value = (float)i, .crowded = 1};
    vxk_image *table = NULL;
    vxk_peaks *found = NULL;
    vxk_status st = vxki_table_create(ctx, records, sizeof records, &table);
    if (st == VXK_OK)
        st = vxki_merge_on_device(ctx, table, VXKI_COUNT(records), false, &desc, &all, &found);
    if (st == VXK_OK)
        st = vxk_fill(ctx, dst, (double)found->count);
    vxk_peaks_release(found);
    vxk_image_release(table);
    return st;
}

const test_operation test_operations_detect[] = {
    {.name = "detect", .run = detect},
    {.name = "detect, rescaled", .run = detect_rescaled},
    {.name = "merge peaks", .run = merge_peaks},
    {0},
};
