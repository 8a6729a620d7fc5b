/* The spline prefilter, and each way of resampling. */
#include "support/operations.h"

static vxk_status prefilter(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return vxk_spline_prefilter(ctx, dst, src, NULL);
}

static vxk_status prefilter_in_double(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *wide = NULL;
    VXKI_TRY(vxk_image_create_like(ctx, src, VXK_F64, &wide));
    VXKI_TRY(vxk_spline_prefilter(ctx, wide, src, NULL));
    st = vxk_copy(ctx, dst, wide);
done:
    vxk_image_release(wide);
    return st;
}

/* The first slice is warped, and the others are copied. */
static vxk_status warp(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *frame = NULL;
    double shifts[4 * 4 * 4];
    for (size_t i = 0; i < VXKI_COUNT(shifts); i++)
        shifts[i] = 0.3 * (double)(i % 5);
    const vxk_shift_field field = {
        .struct_size = sizeof field, .points = {4, 4, 4}, .frames = 2, .x = shifts, .y = shifts};
    const int64_t *size = vxki_size(dst);
    VXKI_TRY(vxk_copy(ctx, dst, src));
    VXKI_TRY(vxk_image_crop(dst, (int64_t[3]){0}, (int64_t[]){size[0], size[1], 1}, &frame));
    st = vxk_warp(ctx, frame, frame, &field, 1, NULL);
done:
    vxk_image_release(frame);
    return st;
}

static vxk_status affine(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_transform shift = vxk_transform_identity();
    const vxk_image_desc desc = vxk_image_describe(src);
    for (int a = 0; a < 3; a++)
        shift.m[a][3] = desc.size[a] > 1 ? 0.25 : 0;
    return vxk_affine(ctx, dst, src, &shift, NULL);
}

static vxk_status linear_affine(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_affine_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_LINEAR};
    vxk_transform shift = vxk_transform_identity();
    shift.m[1][3] = 0.5;
    return vxk_affine(ctx, dst, src, &shift, &o);
}

/* On the default grid, wherever a crop may lie. */
static vxk_status displace(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *from = NULL, *to = NULL;
    VXKI_TRY(vxk_image_view(src, &(vxk_geometry){0}, &from));
    VXKI_TRY(vxk_image_view(dst, &(vxk_geometry){0}, &to));
    st = vxk_resample_field(ctx, to, from, (const vxk_image *[]){NULL, from, NULL}, NULL, NULL);
done:
    vxk_image_release(from);
    vxk_image_release(to);
    return st;
}

const test_operation test_operations_resample[] = {
    {.name = "prefilter", .run = prefilter, .is_local = true},
    {.name = "prefilter in double", .run = prefilter_in_double, .is_local = true},
    {.name = "warp", .run = warp},
    {.name = "affine", .run = affine, .is_local = true},
    {.name = "linear affine", .run = linear_affine, .is_local = true},
    {.name = "displace", .run = displace, .is_local = true},
    {0},
};
