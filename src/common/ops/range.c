/* The least and greatest pixel, and a count of those that are not finite. */
#include "kernels_cl/range.h"
#include "op.h"

enum {
    MOST_GROUPS = 1024,
    GROUPS_PER_CORE = 4
};

static double from_key(vxk_type type, int64_t key)
{
    if (type == VXK_F32) {
        const int32_t bits = (int32_t)(key < 0 ? key ^ INT32_MAX : key);
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == VXK_F64) {
        const int64_t bits = key < 0 ? key ^ INT64_MAX : key;
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    return (double)key;
}

vxk_status vxki_find_range(vxk_context *ctx, const vxk_image *image, vxki_range *range)
{
    vxk_status st;
    vxk_image *table = NULL;
    range_part parts[MOST_GROUPS];
    const bool gpu = vxki_gpu_variant(ctx);
    const int64_t *size = vxki_size(image);
    const int64_t runs = vxki_ceil_div(size[0], RANGE_RUN) * size[1] * size[2];
    const int64_t wanted = (int64_t)vxki_device_of(ctx)->info.compute_units * GROUPS_PER_CORE * 2;
    const int64_t groups = VXKI_MIN(VXKI_MIN(wanted, runs), MOST_GROUPS);
    const size_t bytes = (size_t)groups * sizeof *parts;

    VXKI_TRY(vxki_scratch(VXK_U8, (int64_t)bytes, 1, 1, &table));
    const vxki_kernel kernel =
        vxki_kernel_with("range.cl", "find_range", "-DT=vxk_%s", vxk_type_name(vxki_type(image)));
    const vxki_arg args[] = {vxki_buffer_out(table), vxki_in(image)};
    VXKI_TRY(vxki_launch(ctx, &kernel, vxki_grid_1d(groups, gpu ? RANGE_GPU_ITEMS : 1), args,
                         VXKI_COUNT(args)));
    VXKI_TRY(vxki_table_read(ctx, table, parts, bytes));

    *range = (vxki_range){INFINITY, -INFINITY, 0};
    for (int64_t g = 0; g < groups; g++) {
        range->non_finite += parts[g].non_finite;
        if (parts[g].low <= parts[g].high) {
            range->min = fmin(range->min, from_key(vxki_type(image), parts[g].low));
            range->max = fmax(range->max, from_key(vxki_type(image), parts[g].high));
        }
    }
done:
    vxk_image_release(table);
    return st;
}
