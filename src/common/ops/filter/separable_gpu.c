/* The GPU forms of a separable pass. Where one cannot run, the CPU form takes its place. */
#include "dog.h"
#include "fused_tiling.h"

#include "kernels_cl/filter/separable.h"

/* A form of separable_fused.cl. */
typedef struct fused_plan {
    vxki_form form;
    int32_t middle[3]; /* The slot of the middle tap along each axis. */
    int32_t depth;     /* The slices that one group makes. */
} fused_plan;

static uint64_t row_bytes(const vxk_image *image)
{
    return (uint64_t)vxki_layout(image).row * vxk_type_size(vxki_type(image));
}

/* With a grid of one group. */
static vxki_form fused_form(const vxki_fused_tiling *tiling, vxk_type type, bool has_long_rows)
{
    const vxki_kernel kernel = vxki_kernel_with(
        "filter/separable_fused.cl", tiling->kernel,
        "-DT=vxk_%s -DR=%d -DRZ=%d -DTILE_X=%d -DROWS=%d -DFETCHES_LATE=%d -DISOTROPIC=%d "
        "-DONLY_ISOTROPIC=%d -DPITCH=%s%s",
        vxk_type_name(type), tiling->radius, tiling->radius_z, tiling->tile_x, tiling->rows,
        tiling->fetches_late, tiling->isotropic, tiling->only_isotropic,
        has_long_rows ? "ulong" : "uint", tiling->filters == 2 ? " -DPAIR" : "");
    return (vxki_form){
        .kernel = kernel, .grid = vxki_grid_1d(1, SEPARABLE_ITEMS), .occupancy = tiling->occupancy};
}

void vxki_fused_ahead(vxki_ahead *ahead, const vxk_context *ctx, vxk_type type, int64_t nz,
                      const int32_t radius[3], const int32_t *second)
{
    if (VXKI_MAX(VXKI_MAX(radius[0], radius[1]), radius[2]) > SEPARABLE_FUSED_RADIUS)
        return;
    const vxki_fused_tiling tiling =
        vxki_choose_fused_tiling(vxki_device_of(ctx), radius, second, nz == 1);
    const vxki_form form = fused_form(&tiling, type, false);
    vxki_ahead_add_form(ahead, &form);
}

/* The radii are as for vxki_choose_fused_tiling(). */
static fused_plan plan_fused(const vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                             const int32_t radius[3], const int32_t *second)
{
    const vxki_device *device = vxki_device_of(ctx);
    const int64_t *size = vxki_size(src);
    const vxki_fused_tiling tiling = vxki_choose_fused_tiling(device, radius, second, size[2] == 1);
    const bool has_long_rows = VXKI_MAX(row_bytes(dst), row_bytes(src)) > UINT32_MAX;
    fused_plan plan = {.form = fused_form(&tiling, vxki_type(src), has_long_rows),
                       .middle = {tiling.radius, tiling.radius, 2 * tiling.radius_z - radius[2]}};

    int64_t *groups = plan.form.grid.groups;
    groups[0] = vxki_ceil_div(size[0], tiling.tile_x);
    groups[1] = vxki_ceil_div(size[1], tiling.tile_y);
    const int64_t groups_at_once = (int64_t)device->info.compute_units * tiling.occupancy.wanted;
    plan.depth =
        (int32_t)vxki_choose_fused_depth(groups[0] * groups[1], size[2], radius[2], groups_at_once);
    groups[2] = vxki_ceil_div(size[2], plan.depth);
    return plan;
}

/* The gain goes into the taps along z, where it costs the kernel nothing. */
static separable_taps pack_taps(const fused_plan *plan, const vxki_separable *filter, double gain)
{
    separable_taps taps = {0};
    for (int axis = 0; axis < 3; axis++) {
        const int32_t radius = taps.radius[axis] = filter->radius[axis];
        for (int k = 0; k <= 2 * radius; k++) {
            const int slot = plan->middle[axis] - radius + k;
            const float tap = filter->taps[axis] ? filter->taps[axis][k] : 1;
            taps.along[axis][slot] = axis == 2 ? (float)(gain * tap) : tap;
        }
    }
    return taps;
}

static vxk_status fused_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxki_separable *filter)
{
    const fused_plan plan = plan_fused(ctx, dst, src, filter->radius, NULL);
    if (!vxki_takes_gpu_form(ctx, &plan.form))
        return vxki_separable_pass_cpu(ctx, dst, src, filter);
    const separable_taps taps = pack_taps(&plan, filter, 1);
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
    const fused_plan plan = plan_fused(ctx, dst, src, dog->wide.radius, dog->narrow.radius);
    if (!vxki_takes_gpu_form(ctx, &plan.form))
        return vxki_dog_pass_cpu(ctx, dst, src, dog);
    const separable_taps wide = pack_taps(&plan, &dog->wide, -dog->gain);
    const separable_taps narrow = pack_taps(&plan, &dog->narrow, dog->gain);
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

static vxki_form long_form(vxk_type type, const int64_t size[3], int axis)
{
    /* The axis along which a tile's lines lie side by side. */
    const int across = axis == 0 ? 1 : 0;
    vxki_grid grid = {
        .group_size = {SEPARABLE_LONG_LINES, SEPARABLE_ITEMS / SEPARABLE_LONG_LINES, 1}};
    memcpy(grid.groups, size, sizeof grid.groups);
    grid.groups[axis] = vxki_ceil_div(grid.groups[axis], SEPARABLE_LONG_OUTPUTS);
    grid.groups[across] = vxki_ceil_div(grid.groups[across], SEPARABLE_LONG_LINES);
    return (vxki_form){.kernel =
                           vxki_kernel_with("filter/separable_long.cl", "separable_long",
                                            "-DT=vxk_%s -DAXIS=%d", vxk_type_name(type), axis),
                       .grid = grid,
                       .occupancy = {.enforced = SEPARABLE_LONG_RESIDENT}};
}

static vxk_status long_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const vxki_separable *filter, int axis)
{
    const vxki_form form = long_form(vxki_type(src), vxki_size(src), axis);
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

void vxki_separable_pass_ahead(vxki_ahead *ahead, const vxk_context *ctx, vxk_type type,
                               const int64_t size[3], const vxki_separable *filter)
{
    vxki_fused_ahead(ahead, ctx, type, size[2], filter->radius, NULL);
    for (int axis = 0; axis < 3; axis++)
        if (filter->radius[axis] > SEPARABLE_FUSED_RADIUS) {
            const vxki_form form = long_form(type, size, axis);
            vxki_ahead_add_form(ahead, &form);
        }
}
