/* Integer and Gaussian pyramids. */
#include "gaussian_level.h"
#include "lowpass.h"

static const char CALLER[] = "pyramid";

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

static void choose_halved_axes(const vxk_image *image, vxk_pyramid_kind kind, bool halved[3])
{
    const int64_t *size = vxki_size(image);
    const double *spacing = image->geometry.spacing;
    double finest = INFINITY;
    for (int a = 0; a < 3; a++)
        if (size[a] > 1)
            finest = fmin(finest, spacing[a]);
    /* The finest spacing doubles. One above its geometric mean with that is then closer to it if
     * left alone. The margin decides an exact tie alike in files of floats and of doubles. */
    const double too_coarse = sqrt(2) * finest * (1 + 1e-5);
    for (int a = 0; a < 3; a++)
        halved[a] = size[a] > 1 && (kind == VXK_PYRAMID_GAUSSIAN || spacing[a] < too_coarse);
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
    VXKI_REQUIRE((unsigned)o->kind <= VXK_PYRAMID_ISOTROPIC, VXK_ERR_ARG,
                 "%s: kind is %d, which is not a vxk_pyramid_kind", CALLER, o->kind);
    VXKI_REQUIRE(isfinite(o->sigma) && o->sigma >= 0, VXK_ERR_ARG,
                 "%s: sigma is %g; use a finite value above 0", CALLER, o->sigma);
    VXKI_REQUIRE(o->sigma == 0 || o->kind != VXK_PYRAMID_LOWPASS5, VXK_ERR_ARG,
                 "%s: sigma is %g, but the lowpass5 kind has none", CALLER, o->sigma);
    st = o->kind == VXK_PYRAMID_LOWPASS5 ? vxki_check_lowpass_source(CALLER, ctx, src)
                                         : vxki_check_image(CALLER, ctx, "src", src);
done:
    return st;
}

static vxk_status make_level_0(vxk_context *ctx, const vxk_image *src, int32_t depth,
                               const vxk_pyramid_opts *o, vxk_image **levels)
{
    if (o->first_level > 0)
        return VXK_OK;
    const bool integer = o->kind == VXK_PYRAMID_LOWPASS5;
    const bool first_step_fills_it = integer && depth > 1;
    const vxk_status st = vxk_image_create_like(ctx, src, integer ? VXK_I32 : VXK_F32, &levels[0]);
    return st != VXK_OK || first_step_fills_it ? st : vxk_copy(ctx, levels[0], src);
}

/* Call it once the level after this one is made. */
static void drop_if_unwanted(vxk_image **levels, int32_t level, const vxk_pyramid_opts *o)
{
    if (level < o->first_level) {
        vxk_image_release(levels[level]);
        levels[level] = NULL;
    }
}

static vxk_status build_lowpass(vxk_context *ctx, const vxk_image *src, int32_t depth,
                                const vxk_pyramid_opts *o, vxk_image **levels)
{
    vxk_status st = VXK_OK;
    for (int32_t l = 0; l < depth - 1; src = levels[l]) {
        vxk_image *copy = l == 0 ? levels[0] : NULL, **next = &levels[l + 1];
        const bool twice = l + 2 < depth && vxki_can_lowpass5_twice(ctx, src);
        VXKI_TRY(twice ? two_lowpass_steps(ctx, copy, src, l + 1 >= o->first_level, next)
                       : lowpass_step(ctx, copy, src, next));
        drop_if_unwanted(levels, l, o);
        l += twice ? 2 : 1;
    }
done:
    return st;
}

static vxk_status build_gaussian(vxk_context *ctx, const vxk_image *src, int32_t depth,
                                 const vxk_pyramid_opts *o, vxk_image **levels)
{
    vxk_status st = VXK_OK;
    const double sigma = o->sigma == 0 ? 1 : o->sigma;
    for (int32_t l = 0; l < depth - 1; l++) {
        bool halved[3];
        choose_halved_axes(src, (vxk_pyramid_kind)o->kind, halved);
        VXKI_TRY(vxki_gaussian_level(CALLER, ctx, src, sigma, halved, &levels[l + 1]));
        drop_if_unwanted(levels, l, o);
        src = levels[l + 1];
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
    VXKI_TRY(make_level_0(ctx, src, depth, &o, made));
    VXKI_TRY(o.kind == VXK_PYRAMID_LOWPASS5 ? build_lowpass(ctx, src, depth, &o, made)
                                            : build_gaussian(ctx, src, depth, &o, made));
    for (int32_t l = 0; l < depth; l++)
        levels[l] = made[l];
    return VXK_OK;
done:
    for (int l = 0; l < VXK_MAX_DEPTH; l++)
        vxk_image_release(made[l]);
    return st;
}
