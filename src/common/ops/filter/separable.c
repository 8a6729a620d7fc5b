/* Splits a separable filter into as few passes as its radii allow. */
#include "separable.h"

#include "kernels_cl/separable.h"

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
