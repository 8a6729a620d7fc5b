/* The GPU forms of a separable pass. Where one cannot run, the CPU form takes its place. */
#include "dog.h"
#include "fused_tiling.h"

#include "kernels_cl/filter/separable.h"

#include <stdio.h>

/* A form of separable_fused.cl. */
typedef struct fused_plan {
    vxki_form form;
    int32_t depth; /* The slices that one group makes. */
} fused_plan;

/* For one filter, or for two that share the pass, the wider first. */
static fused_plan plan_fused(const vxk_context *ctx, const vxk_image *src,
                             const vxki_separable *filters, int count)
{
    const vxki_device *device = vxki_device_of(ctx);
    const int32_t *radius = filters[0].radius;
    const int64_t *size = vxki_size(src);
    const vxki_fused_tiling tiling = vxki_choose_fused_tiling(device, radius, count);
    const int64_t across = vxki_ceil_div(size[0], VXKI_FUSED_TILE_X);
    const int64_t down = vxki_ceil_div(size[1], tiling.tile_y);
    const int64_t groups_at_once = (int64_t)device->info.compute_units * tiling.occupancy.wanted;
    const int64_t depth =
        vxki_choose_fused_depth(across * down, size[2], radius[2], groups_at_once);

    char pair[48] = "";
    if (count == 2)
        snprintf(pair, sizeof pair, " -DPAIR -DNX=%d -DNY=%d -DNZ=%d", filters[1].radius[0],
                 filters[1].radius[1], filters[1].radius[2]);
    const char *offset_type = vxki_layout(src).slice > INT32_MAX ? "long" : "int";
    const vxki_kernel kernel = vxki_kernel_with(
        "filter/separable_fused.cl", "separable_fused",
        "-DT=vxk_%s -DRX=%d -DRY=%d -DRZ=%d -DTILE_X=%d -DROWS=%d -DPADDED=%d -DOFFSET=%s%s",
        vxk_type_name(vxki_type(src)), radius[0], radius[1], radius[2], VXKI_FUSED_TILE_X,
        tiling.rows, filters[0].border == VXK_BORDER_CONSTANT, offset_type, pair);
    const vxki_grid grid = {.groups = {across, down, vxki_ceil_div(size[2], depth)},
                            .group_size = {SEPARABLE_ITEMS, 1, 1}};
    return (fused_plan){.form = {.kernel = kernel, .grid = grid, .occupancy = tiling.occupancy},
                        .depth = (int32_t)depth};
}

/* The gain goes into the taps along z, where it costs the kernel nothing. */
static separable_taps pack_taps(const vxki_separable *filter, double gain)
{
    const int32_t *radius = filter->radius;
    separable_taps taps = {.along = {{1}, {1}, {1}}}; /* For an axis that is skipped. */
    for (int axis = 0; axis < 3; axis++)
        if (filter->taps[axis])
            memcpy(taps.along[axis], filter->taps[axis],
                   vxki_tap_count(radius[axis]) * sizeof(float));
    for (int k = 0; k <= 2 * radius[2]; k++)
        taps.along[2][k] = (float)(gain * taps.along[2][k]);
    return taps;
}

static vxk_status fused_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxki_separable *filter)
{
    const fused_plan plan = plan_fused(ctx, src, filter, 1);
    if (!vxki_takes_gpu_form(ctx, &plan.form))
        return vxki_separable_pass_cpu(ctx, dst, src, filter);
    const separable_taps taps = pack_taps(filter, 1);
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(src),
                             vxki_struct(&taps),
                             vxki_i32((int32_t)filter->border),
                             vxki_f32(filter->border_value),
                             vxki_i32(plan.depth)};
    return vxki_launch_gpu(ctx, &plan.form, args, VXKI_COUNT(args));
}

vxk_status vxki_dog_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                         const vxki_dog *dog)
{
    const fused_plan plan = plan_fused(ctx, src, (vxki_separable[]){dog->wide, dog->narrow}, 2);
    if (!vxki_takes_gpu_form(ctx, &plan.form))
        return vxki_dog_pass_cpu(ctx, dst, src, dog);
    const separable_taps wide = pack_taps(&dog->wide, -dog->gain);
    const separable_taps narrow = pack_taps(&dog->narrow, dog->gain);
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(src),
                             vxki_struct(&wide),
                             vxki_i32((int32_t)dog->wide.border),
                             vxki_f32(dog->wide.border_value),
                             vxki_i32(plan.depth),
                             vxki_struct(&narrow),
                             vxki_f32(dog->offset)};
    return vxki_launch_gpu(ctx, &plan.form, args, VXKI_COUNT(args));
}

static vxki_form long_form(const vxk_image *src, int axis)
{
    const int across =
        axis == 0 ? 1 : 0; /* The axis along which a tile's lines lie side by side. */
    vxki_grid grid = {
        .group_size = {SEPARABLE_LONG_LINES, SEPARABLE_ITEMS / SEPARABLE_LONG_LINES, 1}};
    memcpy(grid.groups, vxki_size(src), sizeof grid.groups);
    grid.groups[axis] = vxki_ceil_div(grid.groups[axis], SEPARABLE_LONG_OUTPUTS);
    grid.groups[across] = vxki_ceil_div(grid.groups[across], SEPARABLE_LONG_LINES);
    return (vxki_form){.kernel = vxki_kernel_with("filter/separable_long.cl", "separable_long",
                                                  "-DT=vxk_%s -DAXIS=%d",
                                                  vxk_type_name(vxki_type(src)), axis),
                       .grid = grid,
                       .occupancy = {.enforced = SEPARABLE_LONG_RESIDENT}};
}

static vxk_status long_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const vxki_separable *filter, int axis)
{
    const vxki_form form = long_form(src, axis);
    if (!vxki_takes_gpu_form(ctx, &form))
        return vxki_separable_pass_cpu(ctx, dst, src, filter);

    vxk_status st;
    vxk_image *taps = NULL;
    const int32_t radius = filter->radius[axis];
    VXKI_TRY(
        vxki_table_create(ctx, filter->taps[axis], vxki_tap_count(radius) * sizeof(float), &taps));
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(src),
                             vxki_buffer_in(taps),
                             vxki_i32(radius),
                             vxki_i32((int32_t)filter->border),
                             vxki_f32(filter->border_value)};
    st = vxki_launch_gpu(ctx, &form, args, VXKI_COUNT(args));
done:
    vxk_image_release(taps);
    return st;
}

vxk_status vxki_separable_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxki_separable *filter)
{
    for (int axis = 0; axis < 3; axis++)
        if (filter->radius[axis] > SEPARABLE_FUSED_RADIUS)
            return long_pass(ctx, dst, src, filter, axis);
    return fused_pass(ctx, dst, src, filter);
}
