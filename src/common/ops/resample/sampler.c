#include "sampler.h"

static vxk_status check_choices(const vxki_sampling *how, const vxk_image *src)
{
    vxk_status st = VXK_OK;
    const int32_t interpolation = how->interpolation;
    const bool may_be_cubic =
        interpolation == VXK_INTERPOLATE_DEFAULT || interpolation == VXK_INTERPOLATE_CUBIC;
    VXKI_REQUIRE(may_be_cubic || interpolation == VXK_INTERPOLATE_NEAREST ||
                     interpolation == VXK_INTERPOLATE_LINEAR ||
                     interpolation == VXK_INTERPOLATE_LABELS,
                 VXK_ERR_ARG,
                 "%s: interpolation is %d; use nearest (-1), linear (1), cubic (3) or labels (-2)",
                 how->caller, interpolation);
    VXKI_REQUIRE((unsigned)how->prefiltered <= VXK_SPLINE_MIRROR, VXK_ERR_ARG,
                 "%s: prefiltered is %d, which is not a vxk_spline_kind", how->caller,
                 how->prefiltered);
    if (!how->prefiltered)
        return VXK_OK;
    VXKI_REQUIRE(may_be_cubic, VXK_ERR_ARG,
                 "%s: the input is prefiltered, so the interpolation must be cubic", how->caller);
    VXKI_REQUIRE(vxki_is_real(vxki_type(src)), VXK_ERR_ARG,
                 "%s: the input is %s, but coefficients must be f32 or f64", how->caller,
                 vxk_type_name(vxki_type(src)));
done:
    return st;
}

static int order_of(const vxki_sampling *how)
{
    if (how->prefiltered)
        return 3;
    const int32_t chosen = how->interpolation ? how->interpolation : how->usual_interpolation;
    if (chosen == VXK_INTERPOLATE_LABELS)
        return 1;
    return chosen == VXK_INTERPOLATE_NEAREST ? 0 : chosen;
}

static vxk_border border_of(const vxki_sampling *how, int order)
{
    /* A spline continues as its coefficients were made to, even where positions wrap. */
    if (order == 3)
        return vxki_spline_border(how->prefiltered ? how->prefiltered : (int32_t)how->usual_kind);
    return how->wrap ? VXK_BORDER_WRAP : VXK_BORDER_REFLECT;
}

vxk_status vxki_sampler_plan(const vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                             const vxki_sampling *how, vxki_sampler *sampler)
{
    vxk_status st;
    *sampler = (vxki_sampler){.prefiltered = how->prefiltered,
                              .clamps = how->clamps,
                              .labels = how->interpolation == VXK_INTERPOLATE_LABELS};
    VXKI_TRY(vxki_check_image(how->caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(how->caller, ctx, "src", src));
    VXKI_TRY(check_choices(how, src));

    sampler->order = order_of(how);
    sampler->dims = how->stack || vxki_size(src)[2] == 1 ? 2 : 3;
    const bool wants_doubles = vxki_type(src) == VXK_F64 || vxki_type(dst) == VXK_F64;
    sampler->real = wants_doubles && vxki_has_doubles(ctx) ? VXK_F64 : VXK_F32;
    sampler->border = border_of(how, sampler->order);
done:
    return st;
}

/* Whether the kernels can take the pixels of `src` for their taps. */
static bool reads_directly(const vxki_sampler *sampler, const vxk_image *src)
{
    if (sampler->order == 3)
        return sampler->prefiltered && vxki_type(src) == sampler->real;
    /* Without doubles, each pixel is converted once beforehand, and not once for each tap. */
    return vxki_copies_values(sampler) || vxki_type(src) != VXK_F64 || sampler->real == VXK_F64;
}

vxk_status vxki_sampler_load(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                             vxki_sampler *sampler)
{
    if (reads_directly(sampler, src))
        return vxki_apart_from(ctx, dst, src, &sampler->image);
    const vxk_status st = vxki_scratch_like(src, sampler->real, &sampler->image);
    if (st != VXK_OK)
        return st;
    if (sampler->order == 3 && !sampler->prefiltered)
        return vxki_prefilter(ctx, sampler->image, src, sampler->dims, sampler->border);
    return vxk_copy(ctx, sampler->image, src);
}

vxki_kernel vxki_sampler_kernel(const vxki_sampler *sampler, const char *file, const char *name,
                                vxk_type output)
{
    const bool huge = sampler->long_offsets || vxki_needs_long_offsets(sampler->image);
    return vxki_kernel_with(
        file, name, "-DOUT=vxk_%s -DIN=vxk_%s -DREAL=vxk_%s -DORDER=%d -DDIMS=%d -DOFFSET=%s%s%s",
        vxk_type_name(output), vxk_type_name(vxki_type(sampler->image)),
        vxk_type_name(sampler->real), sampler->order, sampler->dims, huge ? "long" : "int",
        sampler->labels ? " -DLABELS=1" : "", sampler->clamps ? " -DCLAMPS=1" : "");
}
