#include "spans.h"

enum {
    /* For each compute unit: enough that the last to finish is not much later than the first. */
    GPU_GROUPS = 24,
    CPU_GROUPS = 4,
    MOST_SPAN_TILES = 1 << 18 /* Kernels count a span in an int. */
};

vxki_spans vxki_spans_of(const vxk_context *ctx, const vxk_image *image, int64_t tile)
{
    const int64_t count = vxki_voxels(image), tiles = vxki_ceil_div(count, tile);
    const int64_t units = VXKI_MAX(vxki_device_of(ctx)->info.compute_units, 1);
    const int64_t wanted = units * (vxki_gpu_variant(ctx) ? GPU_GROUPS : CPU_GROUPS);
    const int64_t span = tile * VXKI_MIN(vxki_ceil_div(tiles, wanted), MOST_SPAN_TILES);
    return (vxki_spans){.count = count, .span = span, .groups = vxki_ceil_div(count, span)};
}

vxk_status vxki_launch_spans(vxk_context *ctx, const vxki_kernel *kernel, int64_t groups,
                             const vxki_arg *args, size_t count)
{
    const vxki_form gpu = {.kernel = *kernel, .grid = vxki_grid_1d(groups, SORT_ITEMS)};
    const vxki_form cpu = {.kernel = *kernel, .grid = vxki_grid_1d(groups, 1)};
    return vxki_launch_either(ctx, &gpu, &cpu, args, count);
}

vxk_status vxki_dense(vxk_context *ctx, const vxk_image *image, vxk_image **dense)
{
    if (vxki_spans_storage(image)) {
        *dense = vxk_image_retain(image);
        return VXK_OK;
    }
    const vxk_status st = vxki_scratch_like(image, vxki_type(image), dense);
    return st == VXK_OK ? vxki_copy_on_device(ctx, *dense, image) : st;
}
