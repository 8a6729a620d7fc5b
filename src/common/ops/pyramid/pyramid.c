/* Integer and Gaussian pyramids. */
#include "gaussian_level.h"
#include "lowpass.h"

static const char CALLER[] = "pyramid";
static const double DEFAULT_SIGMA = 1; /* In voxels of the finer level: half of the new spacing. */
/* Decides an exact tie of spacings alike in files of floats and of doubles. */
static const double TIE_MARGIN = 1e-5;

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
    for (int axis = 0; axis < 3; axis++)
        if (size[axis] > 1)
            finest = fmin(finest, spacing[axis]);
    /* The finest spacing doubles. One above its geometric mean with that is then closer to it if
     * left alone. */
    const double too_coarse = sqrt(2) * finest * (1 + TIE_MARGIN);
    for (int axis = 0; axis < 3; axis++)
        halved[axis] =
            size[axis] > 1 && (kind == VXK_PYRAMID_GAUSSIAN || spacing[axis] < too_coarse);
}

static vxk_status check_arguments(const vxk_context *ctx, const vxk_image *src, int32_t depth,
                                  const vxk_pyramid_opts *opts)
{
    vxk_status st;
    VXKI_REQUIRE(depth >= 1 && depth <= VXK_MAX_DEPTH, VXK_ERR_ARG, "%s: depth is %d; use 1 to %d",
                 CALLER, depth, VXK_MAX_DEPTH);
    VXKI_REQUIRE(opts->first_level >= 0 && opts->first_level < depth, VXK_ERR_ARG,
                 "%s: first_level is %d; with a depth of %d, use 0 to %d", CALLER,
                 opts->first_level, depth, depth - 1);
    VXKI_REQUIRE((unsigned)opts->kind <= VXK_PYRAMID_ISOTROPIC, VXK_ERR_ARG,
                 "%s: kind is %d, which is not a vxk_pyramid_kind", CALLER, opts->kind);
    VXKI_REQUIRE(isfinite(opts->sigma) && opts->sigma >= 0, VXK_ERR_ARG,
                 "%s: sigma is %g; use a finite value above 0", CALLER, opts->sigma);
    VXKI_REQUIRE(opts->sigma == 0 || opts->kind != VXK_PYRAMID_LOWPASS5, VXK_ERR_ARG,
                 "%s: sigma is %g, but the lowpass5 kind has none", CALLER, opts->sigma);
    st = opts->kind == VXK_PYRAMID_LOWPASS5 ? vxki_check_lowpass_input(CALLER, ctx, src)
                                            : vxki_check_image(CALLER, ctx, "src", src);
done:
    return st;
}

static vxk_status make_level_0(vxk_context *ctx, const vxk_image *src, int32_t depth,
                               const vxk_pyramid_opts *opts, vxk_image **levels)
{
    if (opts->first_level > 0)
        return VXK_OK;
    const bool integer = opts->kind == VXK_PYRAMID_LOWPASS5;
    const bool first_step_fills_it = integer && depth > 1;
    const vxk_status st = vxk_image_create_like(ctx, src, integer ? VXK_I32 : VXK_F32, &levels[0]);
    if (st != VXK_OK || first_step_fills_it)
        return st;
    return vxk_copy(ctx, levels[0], src);
}

/* Call it once the level after this one is made. */
static void drop_if_unwanted(vxk_image **levels, int32_t level, const vxk_pyramid_opts *opts)
{
    if (level < opts->first_level) {
        vxk_image_release(levels[level]);
        levels[level] = NULL;
    }
}

static vxk_status build_lowpass(vxk_context *ctx, const vxk_image *src, int32_t depth,
                                const vxk_pyramid_opts *opts, vxk_image **levels)
{
    vxk_status st = VXK_OK;
    int32_t level = 0;
    while (level < depth - 1) {
        vxk_image *copy = level == 0 ? levels[0] : NULL; /* The first step fills level 0 too. */
        vxk_image **next = &levels[level + 1];
        const bool twice = level + 2 < depth && vxki_can_lowpass5_twice(ctx, src);
        const bool wants_next = level + 1 >= opts->first_level;
        VXKI_TRY(twice ? two_lowpass_steps(ctx, copy, src, wants_next, next)
                       : lowpass_step(ctx, copy, src, next));
        drop_if_unwanted(levels, level, opts);
        level += twice ? 2 : 1;
        src = levels[level];
    }
done:
    return st;
}

static vxk_status build_gaussian(vxk_context *ctx, const vxk_image *src, int32_t depth,
                                 const vxk_pyramid_opts *opts, vxk_image **levels)
{
    vxk_status st = VXK_OK;
    const double sigma = opts->sigma == 0 ? DEFAULT_SIGMA : opts->sigma;
    for (int32_t level = 0; level < depth - 1; level++) {
        bool halved[3];
        choose_halved_axes(src, (vxk_pyramid_kind)opts->kind, halved);
        VXKI_TRY(vxki_gaussian_level(CALLER, ctx, src, sigma, halved, &levels[level + 1]));
        drop_if_unwanted(levels, level, opts);
        src = levels[level + 1];
    }
done:
    return st;
}

vxk_pyramid_kind vxk_pyramid_default_kind(vxk_type type, double sigma)
{
    return sigma != 0 || vxki_is_real(type) ? VXK_PYRAMID_GAUSSIAN : VXK_PYRAMID_LOWPASS5;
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
    for (int32_t level = 0; level < depth; level++)
        levels[level] = made[level];
    return VXK_OK;
done:
    for (int level = 0; level < VXK_MAX_DEPTH; level++)
        vxk_image_release(made[level]);
    return st;
}
