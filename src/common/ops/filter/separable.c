/* Splits a separable filter into as few passes as its radii allow. */
#include "separable.h"

#include "kernels_cl/filter/separable.h"

vxk_status vxki_check_border(const char *caller, int32_t border)
{
    if ((unsigned)border <= VXK_BORDER_CONSTANT)
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG, "%s: border is %d, which is not a vxk_border", caller, border);
}

void vxki_separable_free(vxki_separable *filter)
{
    for (int axis = 0; axis < 3; axis++) {
        free(filter->taps[axis]);
        filter->taps[axis] = NULL;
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
    bool joinable = false; /* The last pass can take another short axis. */
    /* A constant border has been through the earlier passes too. */
    float padding = filter->border_value;
    for (int axis = 0; axis < 3; axis++) {
        if (!filter->taps[axis])
            continue;
        const bool is_short = filter->radius[axis] <= SEPARABLE_FUSED_RADIUS;
        if (!is_short || !joinable)
            passes[count++] = (vxki_separable){.border = filter->border, .border_value = padding};
        passes[count - 1].radius[axis] = filter->radius[axis];
        passes[count - 1].taps[axis] = filter->taps[axis];
        joinable = is_short;
        padding *= tap_sum(filter, axis);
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

    vxki_ahead *ahead = count > 1 ? vxki_ahead_begin(ctx) : NULL;
    for (int pass = 1; ahead && pass < count; pass++)
        vxki_separable_pass_ahead(ahead, ctx, VXK_F32, vxki_size(src), &passes[pass]);

    /* Passes alternate between dst and one scratch image. They end in dst, unless that would
     * have the first one overwrite its own input. */
    vxk_image *scratch = NULL;
    const bool ends_in_scratch = count % 2 == 1 && vxki_images_overlap(dst, src);
    if (count > 1 || ends_in_scratch)
        VXKI_TRY(vxki_scratch_like(dst, VXK_F32, &scratch));
    vxk_image *const last_output = ends_in_scratch ? scratch : dst;
    vxk_image *const other_output = ends_in_scratch ? dst : scratch;
    for (int pass = 0; pass < count; pass++) {
        const int passes_to_come = count - 1 - pass;
        vxk_image *out = passes_to_come % 2 == 0 ? last_output : other_output;
        VXKI_TRY(vxki_separable_pass(ctx, out, src, &passes[pass]));
        src = out;
    }
    if (ends_in_scratch)
        st = vxki_copy_on_device(ctx, dst, scratch);
done:
    vxki_ahead_end(ahead);
    vxk_image_release(scratch);
    return st;
}

uint64_t vxki_separable_scratch_bytes(const vxk_context *ctx, const vxki_separable *filter,
                                      const int64_t size[3], bool overlap)
{
    vxki_separable passes[3];
    const int count = plan_passes(filter, passes);
    uint64_t most = 0;
    for (int pass = 0; pass < count; pass++) {
        const int32_t *radius = passes[pass].radius;
        const uint64_t taps = vxki_tap_table_count(radius) * sizeof(float);
        const uint64_t rings =
            vxki_gpu_variant(ctx) ? 0 : vxki_separable_rings_bytes(ctx, size, radius);
        most = VXKI_MAX(most, taps + rings);
    }
    const bool needs_scratch_image = count > 1 || overlap;
    return most + (needs_scratch_image ? vxki_bytes_of(size, VXK_F32) : 0);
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
