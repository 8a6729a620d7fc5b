/* The adjoints of the Gaussian and of resampling, and the derivatives of resampling. */
#include "support/operations.h"

static vxk_status blur_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               int32_t border)
{
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .border = border, .sigma = {1, 1, 1}};
    return vxk_gaussian_adjoint(ctx, dst, src, &o);
}

static vxk_status mirrored_blur_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return blur_adjoint(ctx, dst, src, VXK_BORDER_MIRROR);
}

static vxk_status nearest_blur_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return blur_adjoint(ctx, dst, src, VXK_BORDER_NEAREST);
}

/* On the default grid, wherever a crop may lie. */
static vxk_status resample_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                   int32_t interpolation)
{
    vxk_status st;
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = interpolation};
    vxk_image *from = NULL, *to = NULL;
    VXKI_TRY(vxk_image_view(src, &(vxk_geometry){.origin = {0.25, 0.25, 0.25}}, &from));
    VXKI_TRY(vxk_image_view(dst, &(vxk_geometry){0}, &to));
    st = vxk_resample_adjoint(ctx, to, from, NULL, &o);
done:
    vxk_image_release(from);
    vxk_image_release(to);
    return st;
}

static vxk_status linear_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return resample_adjoint(ctx, dst, src, VXK_INTERPOLATE_LINEAR);
}

static vxk_status cubic_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return resample_adjoint(ctx, dst, src, VXK_INTERPOLATE_CUBIC);
}

/* Those by the transform replace a corner of the image. */
static vxk_status derivatives(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *image = NULL, *corner = NULL;
    VXKI_TRY(vxk_copy(ctx, dst, src));
    VXKI_TRY(vxk_image_view(dst, &(vxk_geometry){0}, &image));
    VXKI_TRY(vxk_image_crop(dst, (int64_t[3]){0}, (int64_t[]){4, 3, 1}, &corner));
    st = vxk_resample_derivatives(ctx, NULL, corner, image, image, NULL, NULL, NULL);
done:
    vxk_image_release(corner);
    vxk_image_release(image);
    return st;
}

const test_operation test_operations_adjoint[] = {
    {.name = "mirrored blur adjoint", .run = mirrored_blur_adjoint, .is_local = true},
    {.name = "nearest blur adjoint", .run = nearest_blur_adjoint, .is_local = true},
    {.name = "resample adjoint", .run = linear_adjoint, .is_local = true},
    {.name = "cubic resample adjoint", .run = cubic_adjoint},
    {.name = "resample derivatives", .run = derivatives},
    {0},
};
