/* Filling, conversion, arithmetic and statistics. */
#include "support/operations.h"

static vxk_status fill(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    (void)src;
    return vxk_fill(ctx, dst, 1.5);
}

static vxk_status square(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return vxk_multiply(ctx, dst, src, src);
}

static vxk_status convert(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return test_through_integers(ctx, dst, src, NULL);
}

static vxk_status statistics(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_statistics s = {.struct_size = sizeof s};
    const vxk_status st = vxk_image_statistics(ctx, src, &s);
    return st == VXK_OK ? vxk_fill(ctx, dst, s.variance + s.max) : st;
}

const test_operation test_operations_pixels[] = {
    {.name = "fill", .run = fill, .is_local = true},
    {.name = "copy", .run = vxk_copy, .is_local = true},
    {.name = "convert", .run = convert, .is_local = true},
    {.name = "multiply", .run = square, .is_local = true},
    {.name = "statistics", .run = statistics},
    {0},
};
