/* The Gaussian blur. */
#include "separable.h"

static const char CALLER[] = "Gaussian blur";
static const double DEFAULT_TRUNCATE = 3; /* In sigmas. Beyond lies 0.3% of the weight. */

/* The taps sum to 1, so that a flat image stays as it is. */
static vxk_status sample_gaussian(double sigma, int32_t radius, float **taps)
{
    vxk_status st = VXK_OK;
    VXKI_NEW(*taps, 2 * radius + 1);
    double sum = 0;
    for (int k = -radius; k <= radius; k++)
        sum += exp(-0.5 * (k / sigma) * (k / sigma));
    for (int k = 0; k <= radius; k++) {
        const float tap = (float)(exp(-0.5 * (k / sigma) * (k / sigma)) / sum);
        (*taps)[radius - k] = (*taps)[radius + k] = tap;
    }
done:
    return st;
}

vxk_status vxki_gaussian_filter(const char *caller, const vxk_image_desc *desc,
                                const vxk_gaussian_opts *opts, vxki_separable *filter)
{
    vxk_status st = VXK_OK;
    *filter = (vxki_separable){.border = (vxk_border)opts->border,
                               .border_value = (float)opts->border_value};
    const double truncate = opts->truncate == 0 ? DEFAULT_TRUNCATE : opts->truncate;
    VXKI_TRY(vxki_check_border(caller, opts->border));
    VXKI_REQUIRE((unsigned)opts->units <= VXK_UNITS_WORLD, VXK_ERR_ARG,
                 "%s: units is %d, which is not a vxk_units", caller, opts->units);
    VXKI_REQUIRE(isfinite(truncate) && truncate > 0, VXK_ERR_ARG,
                 "%s: truncate is %g; use a finite value above 0", caller, truncate);

    for (int axis = 0; axis < 3; axis++) {
        const char name = "xyz"[axis];
        VXKI_REQUIRE(isfinite(opts->sigma[axis]) && opts->sigma[axis] >= 0, VXK_ERR_ARG,
                     "%s: sigma along %c is %g; use a finite value, 0 or more", caller, name,
                     opts->sigma[axis]);
        const double sigma = opts->sigma[axis] / vxki_voxel_length(desc, opts->units, axis);
        const bool is_z_of_2d_image = axis == 2 && desc->size[2] == 1;
        if (sigma == 0 || is_z_of_2d_image)
            continue;
        const double radius = fmax(1, floor(truncate * sigma + 0.5));
        VXKI_REQUIRE(radius <= VXK_MAX_RADIUS, VXK_ERR_ARG,
                     "%s: sigma along %c is %g voxels; use at most %g, for a radius of %d", caller,
                     name, sigma, floor(VXK_MAX_RADIUS / truncate), VXK_MAX_RADIUS);
        filter->radius[axis] = (int32_t)radius;
        VXKI_TRY(sample_gaussian(sigma, filter->radius[axis], &filter->taps[axis]));
        VXKI_TRY(vxki_separable_fold(filter, axis, desc->size[axis]));
    }
done:
    return st;
}

vxk_status vxki_gaussian(const char *caller, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                         const vxk_gaussian_opts *opts)
{
    vxki_separable filter;
    const vxk_image_desc desc = vxk_image_describe(src);
    vxk_status st = vxki_gaussian_filter(caller, &desc, opts, &filter);
    if (st == VXK_OK)
        st = vxki_separable_apply(ctx, dst, src, &filter);
    vxki_separable_free(&filter);
    return st;
}

vxk_status vxk_gaussian(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                        const vxk_gaussian_opts *opts)
{
    vxk_status st;
    vxk_gaussian_opts o;
    vxki_separable filter = {0};
    const vxk_image_desc desc = vxk_image_describe(src);
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_filter_args(CALLER, ctx, dst, src));
    VXKI_TRY(vxki_gaussian_filter(CALLER, &desc, &o, &filter));
    st = vxki_separable_run(CALLER, ctx, dst, src, &filter);
done:
    vxki_separable_free(&filter);
    return st;
}

vxk_status vxk_gaussian_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                               const vxk_gaussian_opts *opts, const vxk_block_opts *blocks,
                               vxk_block_plan *plan)
{
    vxk_status st;
    vxk_gaussian_opts o;
    vxk_source source;
    vxki_separable filter = {0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_source_load(CALLER, src, &source));
    VXKI_TRY(vxki_gaussian_filter(CALLER, &source.desc, &o, &filter));
    st = vxki_separable_blocks(CALLER, ctx, dst, &source, &filter, blocks, plan);
done:
    vxki_separable_free(&filter);
    return st;
}
