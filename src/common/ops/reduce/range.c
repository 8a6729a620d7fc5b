/* The least and greatest pixel. */
#include "keys.h"
#include "reduction.h"

static const char RANGE_FILE[] = "reduce/range.cl", RANGE_KERNEL[] = "find_range";

vxk_status vxki_find_range(vxk_context *ctx, const vxk_image *image, vxki_range *range)
{
    vxk_status st;
    range_part parts[VXKI_MOST_PARTS];
    const vxki_reduction r = vxki_reduction_of_finite(ctx, image);
    VXKI_TRY(vxki_read_parts(&r, RANGE_FILE, RANGE_KERNEL, NULL, sizeof *parts, parts));

    *range = (vxki_range){.min = INFINITY, .max = -INFINITY, .non_finite = vxki_voxels(image)};
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (int32_t g = 0; g < r.groups; g++) {
        range->non_finite -= parts[g].count;
        if (parts[g].count) {
            low = VXKI_MIN(low, parts[g].low);
            high = VXKI_MAX(high, parts[g].high);
        }
    }
    if (low <= high) {
        range->min = vxki_value_of_key(vxki_type(image), low);
        range->max = vxki_value_of_key(vxki_type(image), high);
    }
done:
    return st;
}

static vxk_extremum extremum_at(const vxk_image *image, int64_t key, int64_t index)
{
    const int64_t *size = vxki_size(image), row = index / size[0];
    return (vxk_extremum){.value = vxki_value_of_key(vxki_type(image), key),
                          .voxel = {index % size[0], row % size[1], row / size[1]}};
}

static vxk_status read_extremes(const vxki_reduction *r, const vxk_image *table, vxk_extremum *min,
                                vxk_extremum *max)
{
    extremes_found found;
    const vxk_status st = vxki_table_read(r->ctx, table, &found, sizeof found);
    if (st != VXK_OK)
        return st;
    if (!found.count)
        return vxki_fail_empty(r);
    if (min)
        *min = extremum_at(r->image, found.keys[0], found.indices[0]);
    if (max)
        *max = extremum_at(r->image, found.keys[1], found.indices[1]);
    return VXK_OK;
}

vxk_status vxk_extremes(vxk_context *ctx, const vxk_image *image, const vxk_reduce_opts *opts,
                        vxk_extremum *min, vxk_extremum *max)
{
    vxk_status st;
    vxki_reduction r;
    vxk_image *parts = NULL, *found = NULL, *result = NULL;
    const vxki_reduce_call call = {.caller = __func__,
                                   .ctx = ctx,
                                   .image = image,
                                   .opts = opts,
                                   .result_count = 2,
                                   .waits = min || max};
    VXKI_TRY(vxki_reduction_plan(&call, &r));
    const vxki_kernel find = vxki_reduction_kernel(&r, RANGE_FILE, RANGE_KERNEL, "");
    VXKI_TRY(vxki_make_parts(&r, &find, NULL, sizeof(range_part), &parts));

    VXKI_TRY(vxki_scratch(VXK_U8, sizeof(extremes_found), 1, 1, &found));
    VXKI_TRY(vxki_result_create(&r, call.result_count, &result));
    const vxki_kernel locate =
        vxki_reduction_kernel(&r, "reduce/extremes.cl", "locate_extremes", "");
    const vxki_arg args[] = {vxki_buffer_out(found), vxki_buffer_in(parts), vxki_i32(r.groups),
                             vxki_buffer_out(result)};
    VXKI_TRY(vxki_reduction_launch(&r, &locate, 1, 1, args, VXKI_COUNT(args)));
    VXKI_TRY(vxki_result_deliver(&r, result, NULL));
    if (call.waits)
        st = read_extremes(&r, found, min, max);
done:
    vxk_image_release(parts);
    vxk_image_release(found);
    vxk_image_release(result);
    return st;
}
