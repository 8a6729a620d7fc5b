#include "runs.h"

enum {
    GROUPS_PER_UNIT = 8 /* Enough to keep each compute unit busy, and few for the host to add. */
};

static int64_t group_count(const vxk_context *ctx, const vxk_image *image)
{
    const int64_t *size = vxki_size(image);
    const int64_t runs = vxki_ceil_div(size[0], RANGE_RUN) * size[1] * size[2];
    const int64_t wanted = (int64_t)vxki_device_of(ctx)->info.compute_units * GROUPS_PER_UNIT;
    return VXKI_MIN(VXKI_MIN(wanted, runs), VXKI_MOST_RUN_GROUPS);
}

vxk_status vxki_reduce_runs(vxk_context *ctx, const vxk_image *image, const char *file,
                            const char *name, const vxki_arg *extra, size_t part_bytes, void *parts,
                            int64_t *groups)
{
    vxk_status st;
    vxk_image *table = NULL;
    *groups = group_count(ctx, image);
    const size_t bytes = (size_t)*groups * part_bytes;
    VXKI_TRY(vxki_scratch(VXK_U8, (int64_t)bytes, 1, 1, &table));

    const vxki_kernel kernel =
        vxki_kernel_with(file, name, "-DT=vxk_%s", vxk_type_name(vxki_type(image)));
    const vxki_form gpu = {.kernel = kernel, .grid = vxki_grid_1d(*groups, RANGE_GPU_ITEMS)};
    const vxki_form cpu = {.kernel = kernel, .grid = vxki_grid_1d(*groups, 1)};
    vxki_arg args[3] = {vxki_buffer_out(table), vxki_in(image)};
    size_t count = 2;
    if (extra)
        args[count++] = *extra;
    VXKI_TRY(vxki_launch_either(ctx, &gpu, &cpu, args, count));
    st = vxki_table_read(ctx, table, parts, bytes);
done:
    vxk_image_release(table);
    return st;
}
