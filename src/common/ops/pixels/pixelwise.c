#include "pixelwise.h"

bool vxki_fits_float(const vxk_image *image)
{
    return vxki_type(image) == VXK_F32 || vxk_type_size(vxki_type(image)) < sizeof(float);
}

vxk_status vxki_pixelwise_input(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                                vxk_image **usable)
{
    if (!vxki_same_pixels(dst, src))
        return vxki_apart_from(ctx, dst, src, usable);
    *usable = vxk_image_retain(src);
    return VXK_OK;
}

vxk_status vxki_find_if_rounded(vxk_context *ctx, const vxk_image *image, bool *rounded)
{
    const double exact_below = 0x1p24;
    vxki_range range;
    if (*rounded || vxki_has_doubles(ctx) || vxki_fits_float(image) || vxki_type(image) == VXK_F64)
        return VXK_OK;
    const vxk_status st = vxki_find_range(ctx, image, &range);
    *rounded = st == VXK_OK && fmax(-range.min, range.max) >= exact_below;
    return st;
}

void vxki_warn_of_rounding(const vxk_context *ctx)
{
    vxk_log(VXK_LOG_WARNINGS,
            "%s has no doubles, so arithmetic on integers beyond 16777216 keeps only 7 digits",
            vxki_device_of(ctx)->info.name);
}
