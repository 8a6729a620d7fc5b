/* The difference of Gaussians: both blurs in one pass if they are short, and else one by one. */
#include "dog.h"

#include "kernels_cl/filter/separable.h"

static const char CALLER[] = "difference of Gaussians";
static const double DEFAULT_STEPS_PER_OCTAVE = 4; /* Of sigma, as in Fiji: a ratio of 2^(1/4). */

/* The blur that takes an image from `present` to `wanted`. A bad `wanted` passes through, for the
 * Gaussian to name. */
static double blur_to_add(double wanted, double present)
{
    return wanted > 0 && present > 0 ? wanted * sqrt(1 - pow(present / wanted, 2)) : wanted;
}

vxk_status vxki_dog_make(const char *caller, const vxk_image_desc *desc, const vxk_dog_opts *opts,
                         vxki_dog *dog)
{
    vxk_status st;
    const double ratio = opts->ratio == 0 ? exp2(1 / DEFAULT_STEPS_PER_OCTAVE) : opts->ratio;
    vxk_gaussian_opts narrow = {
        .border = opts->border, .border_value = opts->border_value, .units = opts->units};
    vxk_gaussian_opts wide = narrow;
    *dog = (vxki_dog){0};
    VXKI_REQUIRE(isfinite(ratio) && ratio > 1, VXK_ERR_ARG,
                 "%s: ratio is %g; use a finite value above 1", caller, ratio);
    dog->gain = 1 / (ratio - 1);
    for (int axis = 0; axis < 3; axis++) {
        const char name = "xyz"[axis];
        VXKI_REQUIRE(isfinite(opts->image_sigma[axis]) && opts->image_sigma[axis] >= 0, VXK_ERR_ARG,
                     "%s: image_sigma along %c is %g; use a finite number of voxels, such as 0.5",
                     caller, name, opts->image_sigma[axis]);
        const double voxel = vxki_voxel_length(desc, opts->units, axis);
        const double present = fmin(opts->image_sigma[axis] * voxel, opts->sigma[axis]);
        narrow.sigma[axis] = blur_to_add(opts->sigma[axis], present);
        wide.sigma[axis] = blur_to_add(ratio * opts->sigma[axis], present);
    }
    VXKI_TRY(vxki_gaussian_filter(caller, desc, &narrow, &dog->narrow));
    VXKI_TRY(vxki_gaussian_filter(caller, desc, &wide, &dog->wide));
    VXKI_REQUIRE(dog->wide.taps[0] || dog->wide.taps[1] || dog->wide.taps[2], VXK_ERR_ARG,
                 "%s: sigma is 0 along every axis of the image; use a value above 0", caller);
done:
    return st;
}

void vxki_dog_free(vxki_dog *dog)
{
    vxki_separable_free(&dog->narrow);
    vxki_separable_free(&dog->wide);
}

static bool is_short(const vxki_dog *dog)
{
    const int32_t *radius = dog->wide.radius;
    return VXKI_MAX(VXKI_MAX(radius[0], radius[1]), radius[2]) <= SEPARABLE_FUSED_RADIUS;
}

/* Long filters take a pass for each axis, beside which two more passes cost little. */
static vxk_status apply_long(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxki_dog *dog)
{
    vxk_status st;
    vxk_image *wide = NULL;
    /* The offset comes off a constant border too. */
    vxki_separable wide_blur = dog->wide, narrow_blur = dog->narrow;
    wide_blur.border_value -= dog->offset;
    narrow_blur.border_value -= dog->offset;
    vxki_kernel kernel = vxki_kernel_with("filter/dog.cl", "subtract_offset", "-DT=vxk_%s",
                                          vxk_type_name(vxki_type(src)));
    const vxki_arg shift[] = {vxki_out(dst), vxki_in(src), vxki_f32(dog->offset)};
    VXKI_TRY(vxki_launch_over(ctx, &kernel, dst, shift, VXKI_COUNT(shift)));
    VXKI_TRY(vxki_scratch_like(dst, VXK_F32, &wide));
    VXKI_TRY(vxki_separable_apply(ctx, wide, dst, &wide_blur));
    VXKI_TRY(vxki_separable_apply(ctx, dst, dst, &narrow_blur));
    kernel.name = "subtract_wide";
    const vxki_arg combine[] = {vxki_inout(dst), vxki_in(wide), vxki_f32((float)dog->gain)};
    st = vxki_launch_over(ctx, &kernel, dst, combine, VXKI_COUNT(combine));
done:
    vxk_image_release(wide);
    return st;
}

vxk_status vxki_dog_apply(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          const vxki_dog *dog)
{
    return is_short(dog) ? vxki_dog_pass(ctx, dst, src, dog) : apply_long(ctx, dst, src, dog);
}

uint64_t vxki_dog_scratch_bytes(const vxk_context *ctx, const vxki_dog *dog, const int64_t size[3])
{
    const bool fused = is_short(dog);
    vxki_separable narrow = dog->narrow;
    if (fused) /* The narrow filter then takes a pass even if it has no taps. */
        memcpy(narrow.taps, dog->wide.taps, sizeof narrow.taps);
    /* Unfused, the narrow blur runs in place, while the wide one waits in an image of its own. */
    const uint64_t blurs = VXKI_MAX(vxki_separable_scratch_bytes(ctx, &dog->wide, size, false),
                                    vxki_separable_scratch_bytes(ctx, &narrow, size, !fused));
    return blurs + (fused ? 0 : vxki_bytes_of(size, VXK_F32));
}

static vxk_status filter_block(void *dog, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxk_block *block)
{
    (void)block;
    return vxki_dog_apply(ctx, dst, src, dog);
}

static uint64_t block_scratch(void *dog, const vxk_context *ctx, const int64_t size[3])
{
    return vxki_dog_scratch_bytes(ctx, dog, size);
}

static vxk_block_op block_op(vxki_dog *dog)
{
    const int32_t *radius = dog->wide.radius;
    return (vxk_block_op){.dst_type = VXK_F32,
                          .halo = {radius[0], radius[1], radius[2]},
                          .wrap = dog->wide.border == VXK_BORDER_WRAP,
                          .run = filter_block,
                          .scratch_bytes = block_scratch,
                          .user = dog};
}

vxk_status vxk_dog(vxk_context *ctx, vxk_image *dst, const vxk_image *src, const vxk_dog_opts *opts)
{
    vxk_status st;
    vxk_dog_opts o;
    vxki_dog dog = {0};
    vxk_image *apart = NULL;
    const vxk_source source = vxki_image_source(src);
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_filter_args(CALLER, ctx, dst, src));
    VXKI_TRY(vxki_dog_make(CALLER, &source.desc, &o, &dog));
    const uint64_t copy =
        vxki_images_overlap(dst, src) ? vxki_bytes_of(vxki_size(src), VXK_F32) : 0;
    if (vxki_fits_whole(ctx, dst, src, copy + block_scratch(&dog, ctx, vxki_size(src)))) {
        VXKI_TRY(vxki_apart_from(ctx, dst, src, &apart));
        st = vxki_dog_apply(ctx, dst, apart, &dog);
    } else {
        const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
        const vxk_block_op op = block_op(&dog);
        st = vxki_run_blocks(CALLER, ctx, &sink, &source, &op, NULL, NULL);
    }
done:
    vxk_image_release(apart);
    vxki_dog_free(&dog);
    return st;
}

vxk_status vxk_dog_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                          const vxk_dog_opts *opts, const vxk_block_opts *blocks,
                          vxk_block_plan *plan)
{
    vxk_status st;
    vxk_dog_opts o;
    vxk_source source;
    vxki_dog dog = {0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_source_load(CALLER, src, &source));
    VXKI_TRY(vxki_dog_make(CALLER, &source.desc, &o, &dog));
    const vxk_block_op op = block_op(&dog);
    st = vxki_run_blocks(CALLER, ctx, dst, &source, &op, blocks, plan);
done:
    vxki_dog_free(&dog);
    return st;
}
