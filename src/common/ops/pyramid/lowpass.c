/* Envision's integer filters. */
#include "lowpass.h"

#include "kernels_cl/pyramid/lowpass.h"

void vxki_halve_axis(vxk_image_desc *desc, int axis)
{
    if (desc->size[axis] > 1) {
        desc->size[axis] /= 2;
        desc->geometry.spacing[axis] *= 2;
    }
}

vxk_image_desc vxk_lowpass5_describe(const vxk_image *src, vxk_lowpass_axes axes)
{
    vxk_image_desc desc = vxk_image_describe(src);
    if (!src)
        return desc;
    desc.type = VXK_I32;
    if (axes != VXK_LOWPASS_Y)
        vxki_halve_axis(&desc, 0);
    if (axes != VXK_LOWPASS_X)
        vxki_halve_axis(&desc, 1);
    return desc;
}

vxk_status vxki_check_lowpass_source(const char *caller, const vxk_context *ctx,
                                     const vxk_image *src)
{
    vxk_status st;
    VXKI_TRY(vxki_check_image(caller, ctx, "src", src));
    const vxk_type type = vxki_type(src);
    VXKI_REQUIRE(
        type != VXK_U32 && type != VXK_F32 && type != VXK_F64, VXK_ERR_ARG,
        "%s: the input is %s, but the integer filters take u8, i8, u16, i16 or i32; convert it, "
        "or use a Gaussian",
        caller, vxk_type_name(type));
done:
    return st;
}

static vxki_grid grid_of_tiles(const vxk_context *ctx, const vxk_image *src, bool halves)
{
    const bool gpu = vxki_gpu_variant(ctx);
    const int64_t *size = vxki_size(src);
    const int tile_x = !gpu ? LOWPASS_CPU_TILE_X : halves ? LOWPASS5_TILE_X : LOWPASS9_TILE_X;
    return (vxki_grid){{vxki_ceil_div(size[0], tile_x),
                        vxki_ceil_div(size[1], gpu ? LOWPASS_TILE_Y : LOWPASS_CPU_TILE_Y), size[2]},
                       {gpu ? LOWPASS_GROUP_X : 1, gpu ? LOWPASS_GROUP_Y : 1, 1}};
}

static vxki_kernel kernel_named(const vxk_context *ctx, const vxk_image *src, const char *name)
{
    return vxki_kernel_with(vxki_gpu_variant(ctx) ? "pyramid/lowpass.cl" : "pyramid/lowpass_cpu.cl",
                            name, "-DT=vxk_%s", vxk_type_name(vxki_type(src)));
}

/* The last argument, `copy`, is for lowpass5 alone. */
static vxk_status launch(vxk_context *ctx, bool halves, vxk_image *dst, vxk_image *copy,
                         const vxk_image *src, vxk_lowpass_axes axes)
{
    const vxki_grid grid = grid_of_tiles(ctx, src, halves);
    const vxki_kernel kernel = kernel_named(ctx, src, halves ? "lowpass5" : "lowpass9");
    const vxki_arg args[] = {vxki_out(dst), vxki_in(src), vxki_i32(axes != VXK_LOWPASS_Y),
                             vxki_i32(axes != VXK_LOWPASS_X), vxki_out(copy)};
    return vxki_launch(ctx, &kernel, grid, args, VXKI_COUNT(args) - !halves);
}

vxk_status vxki_lowpass5(vxk_context *ctx, vxk_image *dst, vxk_image *copy, const vxk_image *src,
                         vxk_lowpass_axes axes)
{
    return launch(ctx, true, dst, copy, src, axes);
}

bool vxki_can_lowpass5_twice(const vxk_context *ctx, const vxk_image *src)
{
    return vxki_gpu_variant(ctx) && vxki_size(src)[0] >= 4 && vxki_size(src)[1] >= 4;
}

vxk_status vxki_lowpass5_twice(vxk_context *ctx, vxk_image *const levels[3], const vxk_image *src)
{
    vxki_kernel kernel = kernel_named(ctx, src, "lowpass5_twice");
    vxki_limit_registers(ctx, &kernel, 64);
    vxki_grid grid = grid_of_tiles(ctx, src, true);
    grid.groups[1] =
        vxki_ceil_div(vxki_size(src)[1], (int64_t)LOWPASS_GROUP_Y * LOWPASS_TWICE_ROWS);
    const vxki_arg args[] = {vxki_out(levels[2]), vxki_in(src), vxki_out(levels[1]),
                             vxki_out(levels[0])};
    return vxki_launch(ctx, &kernel, grid, args, VXKI_COUNT(args));
}

static vxk_status filter(const char *caller, vxk_context *ctx, bool halves, vxk_image *dst,
                         const vxk_image *src, vxk_lowpass_axes axes)
{
    vxk_status st;
    vxk_image *expected = NULL, *apart = NULL;
    VXKI_TRY(vxki_check_lowpass_source(caller, ctx, src));
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_type(caller, "dst", dst, VXK_I32));
    VXKI_REQUIRE((unsigned)axes <= VXK_LOWPASS_Y, VXK_ERR_ARG,
                 "%s: axes is %d, which is not a vxk_lowpass_axes", caller, (int)axes);
    const vxk_image_desc desc = halves ? vxk_lowpass5_describe(src, axes) : vxk_image_describe(src);
    VXKI_TRY(vxk_image_create(NULL, &desc, &expected));
    VXKI_TRY(vxki_check_same_size(caller, "dst", dst, "the result", expected));
    VXKI_TRY(vxki_apart_from(ctx, dst, src, &apart));
    st = launch(ctx, halves, dst, NULL, apart, axes);
done:
    vxk_image_release(expected);
    vxk_image_release(apart);
    return st;
}

vxk_status vxk_lowpass5(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                        vxk_lowpass_axes axes)
{
    return filter("lowpass5", ctx, true, dst, src, axes);
}

vxk_status vxk_lowpass9(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                        vxk_lowpass_axes axes)
{
    return filter("lowpass9", ctx, false, dst, src, axes);
}
