/* Envision's integer filters. */
#include "lowpass.h"

#include "kernels_cl/pyramid/lowpass.h"

enum {
    LEAST_SIZE_FOR_TWO_LEVELS = 4 /* Below it, a level of one pixel has a rule of its own. */
};

static bool filters_x(vxk_lowpass_axes axes)
{
    return axes != VXK_LOWPASS_Y;
}

static bool filters_y(vxk_lowpass_axes axes)
{
    return axes != VXK_LOWPASS_X;
}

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
    if (filters_x(axes))
        vxki_halve_axis(&desc, 0);
    if (filters_y(axes))
        vxki_halve_axis(&desc, 1);
    return desc;
}

vxk_status vxki_check_lowpass_input(const char *caller, const vxk_context *ctx,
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

static vxki_form form_of(const char *file, const char *name, const vxk_image *src, int tile_x,
                         int tile_y)
{
    const int64_t *size = vxki_size(src);
    return (vxki_form){
        .kernel = vxki_kernel_with(file, name, "-DT=vxk_%s", vxk_type_name(vxki_type(src))),
        .grid = {
            .groups = {vxki_ceil_div(size[0], tile_x), vxki_ceil_div(size[1], tile_y), size[2]},
            .group_size = {1, 1, 1}}};
}

static vxki_form cpu_form(const char *name, const vxk_image *src)
{
    return form_of("pyramid/lowpass_cpu.cl", name, src, LOWPASS_CPU_TILE_X, LOWPASS_CPU_TILE_Y);
}

static vxki_form gpu_form(const char *name, const vxk_image *src, int tile_x, int tile_y)
{
    vxki_form form = form_of("pyramid/lowpass.cl", name, src, tile_x, tile_y);
    form.grid.group_size[0] = LOWPASS_GROUP_X;
    form.grid.group_size[1] = LOWPASS_GROUP_Y;
    return form;
}

vxk_status vxki_lowpass5(vxk_context *ctx, vxk_image *dst, vxk_image *copy, const vxk_image *src,
                         vxk_lowpass_axes axes)
{
    const vxki_form gpu = gpu_form("lowpass5", src, LOWPASS5_TILE_X, LOWPASS_TILE_Y);
    const vxki_form cpu = cpu_form("lowpass5", src);
    const vxki_arg args[] = {vxki_out(dst), vxki_in(src), vxki_i32(filters_x(axes)),
                             vxki_i32(filters_y(axes)), vxki_out(copy)};
    return vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
}

static vxk_status lowpass9(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                           vxk_lowpass_axes axes)
{
    const vxki_form gpu = gpu_form("lowpass9", src, LOWPASS9_TILE_X, LOWPASS_TILE_Y);
    const vxki_form cpu = cpu_form("lowpass9", src);
    const vxki_arg args[] = {vxki_out(dst), vxki_in(src), vxki_i32(filters_x(axes)),
                             vxki_i32(filters_y(axes))};
    return vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
}

static vxki_form two_level_form(const vxk_image *src)
{
    vxki_form form = gpu_form("lowpass5_twice", src, LOWPASS5_TILE_X, LOWPASS_TWICE_TILE_Y);
    form.occupancy.enforced = LOWPASS_TWICE_RESIDENT;
    return form;
}

bool vxki_can_lowpass5_twice(vxk_context *ctx, const vxk_image *src)
{
    const vxki_form form = two_level_form(src);
    const int64_t *size = vxki_size(src);
    return VXKI_MIN(size[0], size[1]) >= LEAST_SIZE_FOR_TWO_LEVELS &&
           vxki_takes_gpu_form(ctx, &form);
}

vxk_status vxki_lowpass5_twice(vxk_context *ctx, vxk_image *const levels[3], const vxk_image *src)
{
    const vxki_form form = two_level_form(src);
    const vxki_arg args[] = {vxki_out(levels[2]), vxki_in(src), vxki_out(levels[1]),
                             vxki_out(levels[0])};
    return vxki_launch_gpu(ctx, &form, args, VXKI_COUNT(args));
}

/* vxk_lowpass5() if it `halves`, and else vxk_lowpass9(). */
static vxk_status filter(const char *caller, vxk_context *ctx, bool halves, vxk_image *dst,
                         const vxk_image *src, vxk_lowpass_axes axes)
{
    vxk_status st;
    vxk_image *expected = NULL, *apart = NULL;
    VXKI_TRY(vxki_check_lowpass_input(caller, ctx, src));
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_type(caller, "dst", dst, VXK_I32));
    VXKI_REQUIRE((unsigned)axes <= VXK_LOWPASS_Y, VXK_ERR_ARG,
                 "%s: axes is %d, which is not a vxk_lowpass_axes", caller, (int)axes);
    const vxk_image_desc desc = halves ? vxk_lowpass5_describe(src, axes) : vxk_image_describe(src);
    VXKI_TRY(vxk_image_create(NULL, &desc, &expected));
    VXKI_TRY(vxki_check_same_size(caller, "dst", dst, "the result", expected));
    VXKI_TRY(vxki_apart_from(ctx, dst, src, &apart));
    st = halves ? vxki_lowpass5(ctx, dst, NULL, apart, axes) : lowpass9(ctx, dst, apart, axes);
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
