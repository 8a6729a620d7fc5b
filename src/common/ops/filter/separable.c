/* Splits a separable filter into as few passes as its radii allow. */
#include "separable.h"

#include "kernels_cl/filter/separable.h"

void vxki_separable_free(vxki_separable *filter)
{
    for (int a = 0; a < 3; a++) {
        free(filter->taps[a]);
        filter->taps[a] = NULL;
    }
}

static float tap_sum(const vxki_separable *filter, int axis)
{
    double sum = 0;
    for (int k = 0; k <= 2 * filter->radius[axis]; k++)
        sum += filter->taps[axis][k];
    return (float)sum;
}

/* Short axes share a pass, and each long one has its own. The passes borrow the taps. */
static int plan_passes(const vxki_separable *filter, vxki_separable passes[3])
{
    int count = 0;
    bool joinable = false;
    float padding = filter->border_value;
    for (int a = 0; a < 3; a++) {
        if (!filter->taps[a])
            continue;
        const bool is_short = filter->radius[a] <= SEPARABLE_FUSED_RADIUS;
        if (!is_short || !joinable)
            passes[count++] = (vxki_separable){.border = filter->border, .border_value = padding};
        passes[count - 1].radius[a] = filter->radius[a];
        passes[count - 1].taps[a] = filter->taps[a];
        joinable = is_short;
        padding *= tap_sum(filter, a);
    }
    return count;
}

vxk_status vxki_separable_apply(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                const vxki_separable *filter)
{
    vxk_status st = VXK_OK;
    vxki_separable passes[3];
    const int count = plan_passes(filter, passes);
    if (count == 0)
        return vxk_copy(ctx, dst, src);

    /* Passes alternate between dst and one scratch image. They end in dst, unless that would
     * have the first one overwrite its own input. */
    vxk_image *scratch = NULL;
    const bool ends_in_scratch = count % 2 && vxki_images_overlap(dst, src);
    if (count > 1 || ends_in_scratch)
        VXKI_TRY(vxki_scratch_like(dst, VXK_F32, &scratch));
    for (int p = 0; p < count; p++) {
        vxk_image *out = (count - p) % 2 == ends_in_scratch ? scratch : dst;
        VXKI_TRY((vxki_gpu_variant(ctx) ? vxki_separable_pass_gpu
                                        : vxki_separable_pass_cpu)(ctx, out, src, &passes[p]));
        src = out;
    }
    if (ends_in_scratch)
        st = vxki_copy_on_device(ctx, dst, scratch);
done:
    vxk_image_release(scratch);
    return st;
}

uint64_t vxki_separable_scratch_bytes(const vxk_context *ctx, const vxki_separable *filter,
                                      const int64_t size[3], bool overlap)
{
    vxki_separable passes[3];
    const int count = plan_passes(filter, passes);
    uint64_t most = 0;
    for (int p = 0; p < count; p++) {
        const int32_t *radius = passes[p].radius;
        const uint64_t taps =
            (2 * (uint64_t)(radius[0] + radius[1] + radius[2]) + 3) * sizeof(float);
        const uint64_t rings =
            vxki_gpu_variant(ctx) ? 0 : vxki_separable_rings_bytes(ctx, size, radius);
        most = VXKI_MAX(most, taps + rings);
    }
    return most + (count > 1 || overlap ? vxki_bytes_of(size, VXK_F32) : 0);
}

static vxk_status filter_block(void *filter, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxk_block *block)
{
    (void)block;
    return vxki_separable_apply(ctx, dst, src, filter);
}

static uint64_t block_scratch(void *filter, const vxk_context *ctx, const int64_t size[3])
{
    return vxki_separable_scratch_bytes(ctx, filter, size, false);
}

vxk_status vxki_separable_blocks(const char *caller, vxk_context *ctx, const vxk_sink *dst,
                                 const vxk_source *source, const vxki_separable *filter,
                                 const vxk_block_opts *blocks, vxk_block_plan *plan)
{
    const vxk_block_op op = {.dst_type = VXK_F32,
                             .halo = {filter->radius[0], filter->radius[1], filter->radius[2]},
                             .wrap = filter->border == VXK_BORDER_WRAP,
                             .run = filter_block,
                             .scratch_bytes = block_scratch,
                             .user = (void *)filter};
    return vxki_run_blocks(caller, ctx, dst, source, &op, blocks, plan);
}

vxk_status vxki_separable_run(const char *caller, vxk_context *ctx, vxk_image *dst,
                              const vxk_image *src, const vxki_separable *filter)
{
    const uint64_t scratch =
        vxki_separable_scratch_bytes(ctx, filter, vxki_size(src), vxki_images_overlap(dst, src));
    if (vxki_fits_whole(ctx, dst, src, scratch))
        return vxki_separable_apply(ctx, dst, src, filter);
    const vxk_source source = vxki_image_source(src);
    const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
    return vxki_separable_blocks(caller, ctx, &sink, &source, filter, NULL, NULL);
}
