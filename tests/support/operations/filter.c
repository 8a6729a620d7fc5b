/* The linear filters. Narrow and wide ones take different kernels. */
#include "support/operations.h"

static vxk_status gaussian(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {1.5, 1, 0.7}};
    return vxk_gaussian(ctx, dst, src, &o);
}

static vxk_status wide_gaussian(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {12, 9, 12}};
    return vxk_gaussian(ctx, dst, src, &o);
}

static vxk_status gradient(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return vxk_gradient(ctx, (vxk_image *[]){NULL, dst, NULL}, src, NULL);
}

static vxk_status gaussian_in_blocks(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {1.5, 1, 0.7}};
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .core_size = {40, 40, 7}};
    const vxk_source source = {.struct_size = sizeof source, .image = src};
    const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
    return vxk_gaussian_blocks(ctx, &sink, &source, &o, &blocks, NULL);
}

static vxk_status dog(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_dog_opts o = {.struct_size = sizeof o, .sigma = {1.8, 1.8, 1.8}};
    return vxk_dog(ctx, dst, src, &o);
}

static vxk_status wide_dog(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_dog_opts o = {.struct_size = sizeof o, .sigma = {0, 9, 0}};
    return vxk_dog(ctx, dst, src, &o);
}

const test_operation test_operations_filter[] = {
    {.name = "gaussian", .run = gaussian, .is_local = true},
    {.name = "wide gaussian", .run = wide_gaussian, .is_local = true},
    {.name = "gradient", .run = gradient, .is_local = true},
    {.name = "gaussian in blocks", .run = gaussian_in_blocks},
    {.name = "dog", .run = dog, .is_local = true},
    {.name = "wide dog", .run = wide_dog, .is_local = true},
    {0},
};
