/* The integer lowpass filters, and both kinds of pyramid. */
#include "support/operations.h"

static vxk_status lowpass9_in_place(vxk_context *ctx, vxk_image *image)
{
    return vxk_lowpass9(ctx, image, image, VXK_LOWPASS_XY);
}

static vxk_status lowpass9(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return test_through_integers(ctx, dst, src, lowpass9_in_place);
}

/* Leaves the image as it is, but for a corner that takes the pyramid's top. */
static vxk_status inset_pyramid(vxk_context *ctx, vxk_image *image, vxk_pyramid_kind kind)
{
    vxk_status st;
    vxk_image *levels[3] = {0}, *corner = NULL;
    const vxk_pyramid_opts o = {.struct_size = sizeof o, .kind = (int32_t)kind, .first_level = 2};
    VXKI_TRY(vxk_pyramid(ctx, image, 3, &o, levels));
    VXKI_TRY(vxk_image_crop(image, (int64_t[3]){0}, vxki_size(levels[2]), &corner));
    st = vxk_copy(ctx, corner, levels[2]);
done:
    vxk_image_release(levels[2]);
    vxk_image_release(corner);
    return st;
}

static vxk_status inset_integer_pyramid(vxk_context *ctx, vxk_image *image)
{
    return inset_pyramid(ctx, image, VXK_PYRAMID_LOWPASS5);
}

static vxk_status integer_pyramid(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return test_through_integers(ctx, dst, src, inset_integer_pyramid);
}

static vxk_status gaussian_pyramid(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_status st = vxk_copy(ctx, dst, src);
    return st == VXK_OK ? inset_pyramid(ctx, dst, VXK_PYRAMID_GAUSSIAN) : st;
}

const test_operation test_operations_pyramid[] = {
    {.name = "lowpass9", .run = lowpass9, .is_local = true},
    {.name = "integer pyramid", .run = integer_pyramid, .is_local = true},
    {.name = "gaussian pyramid", .run = gaussian_pyramid, .is_local = true},
    {0},
};
