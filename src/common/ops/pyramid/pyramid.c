/* Integer and Gaussian pyramids. */
#include "common/ops/filter/separable.h"
#include "lowpass.h"

static const char CALLER[] = "vxk_pyramid";

/* `copy` is NULL, or receives `src`. */
static vxk_status lowpass_step(vxk_context *ctx, vxk_image *copy, const vxk_image *src,
                               vxk_image **next)
{
    const vxk_image_desc desc = vxk_lowpass5_describe(src, VXK_LOWPASS_XY);
    const vxk_status st = vxk_image_create(ctx, &desc, next);
    return st == VXK_OK ? vxki_lowpass5(ctx, *next, copy, src, VXK_LOWPASS_XY) : st;
}

/* Makes next[1], and next[0] if it is wanted. */
static vxk_status two_lowpass_steps(vxk_context *ctx, vxk_image *copy, const vxk_image *src,
                                    bool wants_both, vxk_image **next)
{
    vxk_status st;
    vxk_image_desc desc = vxk_lowpass5_describe(src, VXK_LOWPASS_XY);
    if (wants_both)
        VXKI_TRY(vxk_image_create(ctx, &desc, &next[0]));
    vxki_halve_axis(&desc, 0);
    vxki_halve_axis(&desc, 1);
    VXKI_TRY(vxk_image_create(ctx, &desc, &next[1]));
    st = vxki_lowpass5_twice(ctx, (vxk_image *[]){copy, next[0], next[1]}, src);
done:
    return st;
}

static vxk_status gaussian_step(vxk_context *ctx, const vxk_image *src, double sigma,
                                vxk_image **next)
{
    vxk_status st;
    vxk_image *blurred = NULL;
    vxk_image_desc desc = vxk_image_describe(src);
    vxk_gaussian_opts blur = {0};
    desc.type = VXK_F32;
    for (int a = 0; a < 3; a++) {
        blur.sigma[a] = desc.size[a] > 1 ? sigma : 0;
        vxki_halve_axis(&desc, a);
    }
    VXKI_TRY(vxk_image_create(ctx, &desc, next));
    VXKI_TRY(vxki_scratch_like(src, VXK_F32, &blurred));
    VXKI_TRY(vxki_gaussian(CALLER, ctx, blurred, src, &blur));
    static const vxki_kernel kernel = {"decimate.cl", "decimate", ""};
    const vxki_arg args[] = {vxki_out(*next), vxki_in(blurred)};
    st = vxki_launch_over(ctx, &kernel, *next, args, VXKI_COUNT(args));
done:
    vxk_image_release(blurred);
    return st;
}

static vxk_status check_arguments(const vxk_context *ctx, const vxk_image *src, int32_t depth,
                                  const vxk_pyramid_opts *o)
{
    vxk_status st;
    VXKI_REQUIRE(depth >= 1 && depth <= VXK_MAX_DEPTH, VXK_ERR_ARG, "%s: depth is %d; use 1 to %d",
                 CALLER, depth, VXK_MAX_DEPTH);
    VXKI_REQUIRE(o->first_level >= 0 && o->first_level < depth, VXK_ERR_ARG,
                 "%s: first_level is %d; with a depth of %d, use 0 to %d", CALLER, o->first_level,
                 depth, depth - 1);
    VXKI_REQUIRE((unsigned)o->kind <= VXK_PYRAMID_GAUSSIAN, VXK_ERR_ARG,
                 "%s: kind is %d, which is not a vxk_pyramid_kind", CALLER, o->kind);
    VXKI_REQUIRE(isfinite(o->sigma) && o->sigma >= 0, VXK_ERR_ARG,
                 "%s: sigma is %g; use a finite value above 0", CALLER, o->sigma);
    VXKI_REQUIRE(o->sigma == 0 || o->kind == VXK_PYRAMID_GAUSSIAN, VXK_ERR_ARG,
                 "%s: sigma is %g, but only the Gaussian kind has one", CALLER, o->sigma);
    st = o->kind == VXK_PYRAMID_GAUSSIAN ? vxki_check_image(CALLER, ctx, "src", src)
                                         : vxki_check_lowpass_source(CALLER, ctx, src);
done:
    return st;
}

static vxk_status build(vxk_context *ctx, const vxk_image *src, int32_t depth,
                        const vxk_pyramid_opts *o, vxk_image **levels)
{
    vxk_status st = VXK_OK;
    const bool gaussian = o->kind == VXK_PYRAMID_GAUSSIAN;
    if (o->first_level == 0) {
        VXKI_TRY(vxk_image_create_like(ctx, src, gaussian ? VXK_F32 : VXK_I32, &levels[0]));
        if (gaussian || depth == 1)
            VXKI_TRY(vxk_copy(ctx, levels[0], src));
    }
    for (int32_t l = 0, steps; l < depth - 1; l += steps, src = levels[l]) {
        vxk_image *copy = l == 0 ? levels[0] : NULL, **next = &levels[l + 1];
        steps = !gaussian && l + 2 < depth && vxki_can_lowpass5_twice(ctx, src) ? 2 : 1;
        VXKI_TRY(gaussian     ? gaussian_step(ctx, src, o->sigma == 0 ? 1 : o->sigma, next)
                 : steps == 2 ? two_lowpass_steps(ctx, copy, src, l + 1 >= o->first_level, next)
                              : lowpass_step(ctx, copy, src, next));
        if (l < o->first_level) {
            vxk_image_release(levels[l]);
            levels[l] = NULL;
        }
    }
done:
    return st;
}

vxk_status vxk_pyramid(vxk_context *ctx, const vxk_image *src, int32_t depth,
                       const vxk_pyramid_opts *opts, vxk_image **levels)
{
    vxk_status st;
    vxk_pyramid_opts o;
    vxk_image *made[VXK_MAX_DEPTH] = {0};
    VXKI_REQUIRE(levels, VXK_ERR_ARG, "%s: levels is NULL", CALLER);
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(check_arguments(ctx, src, depth, &o));
    VXKI_TRY(build(ctx, src, depth, &o, made));
    for (int32_t l = 0; l < depth; l++)
        levels[l] = made[l];
    return VXK_OK;
done:
    for (int l = 0; l < VXK_MAX_DEPTH; l++)
        vxk_image_release(made[l]);
    return st;
}
