/* The least and greatest pixel, and the statistics that build on them. */
#include "kernels_cl/pixels/range.h"
#include "common/ops/op.h"

#include <voxkern/arithmetic.h>

enum {
    MOST_GROUPS = VXKI_RANGE_SCRATCH_BYTES / sizeof(range_part),
    GROUPS_PER_CORE = 8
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

static vxki_grid grid_for_runs(const vxk_context *ctx, const vxk_image *image)
{
    const int64_t *size = vxki_size(image);
    const int64_t runs = vxki_ceil_div(size[0], RANGE_RUN) * size[1] * size[2];
    const int64_t wanted = (int64_t)vxki_device_of(ctx)->info.compute_units * GROUPS_PER_CORE;
    return vxki_grid_1d(VXKI_MIN(VXKI_MIN(wanted, runs), MOST_GROUPS),
                        vxki_gpu_variant(ctx) ? RANGE_GPU_ITEMS : 1);
}

vxk_status vxki_find_range(vxk_context *ctx, const vxk_image *image, vxki_range *range)
{
    vxk_status st;
    vxk_image *table = NULL;
    range_part parts[MOST_GROUPS];
    const vxki_grid grid = grid_for_runs(ctx, image);
    const int64_t groups = grid.groups[0];
    const size_t bytes = (size_t)groups * sizeof *parts;

    VXKI_TRY(vxki_scratch(VXK_U8, (int64_t)bytes, 1, 1, &table));
    const vxki_kernel kernel = vxki_kernel_with("pixels/range.cl", "find_range", "-DT=vxk_%s",
                                                vxk_type_name(vxki_type(image)));
    const vxki_arg args[] = {vxki_buffer_out(table), vxki_in(image)};
    VXKI_TRY(vxki_launch(ctx, &kernel, grid, args, VXKI_COUNT(args)));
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

static vxk_status sum_moments(vxk_context *ctx, const vxk_image *image, double pivot,
                              double sums[MOMENT_COUNT])
{
    vxk_status st;
    vxk_image *table = NULL;
    union {
        double wide[MOST_GROUPS * MOMENT_COUNT];
        float narrow[MOST_GROUPS * MOMENT_COUNT];
    } parts;
    const bool wide = vxki_device_of(ctx)->info.has_f64;
    const vxki_grid grid = grid_for_runs(ctx, image);
    const int64_t count = grid.groups[0] * MOMENT_COUNT;

    VXKI_TRY(vxki_scratch(wide ? VXK_F64 : VXK_F32, count, 1, 1, &table));
    const vxki_kernel kernel =
        vxki_kernel_with("pixels/moments.cl", "sum_moments", "-DT=vxk_%s -DREAL=%s",
                         vxk_type_name(vxki_type(image)), wide ? "double" : "float");
    const vxki_arg args[] = {vxki_buffer_out(table), vxki_in(image),
                             wide ? vxki_f64(pivot) : vxki_f32((float)pivot)};
    VXKI_TRY(vxki_launch(ctx, &kernel, grid, args, VXKI_COUNT(args)));
    VXKI_TRY(vxki_table_read(ctx, table, &parts, table->storage->bytes));
    for (int64_t i = 0; i < count; i++)
        sums[i % MOMENT_COUNT] += wide ? parts.wide[i] : parts.narrow[i];
done:
    vxk_image_release(table);
    return st;
}

vxk_status vxk_image_statistics(vxk_context *ctx, const vxk_image *image,
                                vxk_statistics *statistics)
{
    vxk_status st;
    vxki_range range;
    vxk_statistics s = {.min = NAN, .max = NAN, .mean = NAN, .variance = NAN};
    double sums[MOMENT_COUNT] = {0};
    VXKI_TRY(vxki_check_image(__func__, ctx, "image", image));
    VXKI_TRY(vxki_find_range(ctx, image, &range));
    s.non_finite = range.non_finite;
    s.count = vxki_voxels(image) - range.non_finite;
    if (s.count) {
        /* About the middle of the range, a large mean cannot cancel the variance away. */
        VXKI_TRY(sum_moments(ctx, image, range.min / 2 + range.max / 2, sums));
        const double n = (double)s.count, shift = sums[MOMENT_D] / n;
        const double variance = sums[MOMENT_DD] / n - shift * shift;
        s.min = range.min;
        s.max = range.max;
        s.sum = sums[MOMENT_X];
        s.mean = s.sum / n;
        s.variance = variance < 0 ? 0 : variance;
    }
    st = vxki_result_store(statistics, &s, sizeof s);
done:
    return st;
}
