/* Tiles and grids for the GPU variants of a separable pass. */
#include "dog.h"

#include "kernels_cl/filter/separable.h"

#include <stdio.h>

enum {
    LANES = 32,
    ITEMS = 256,
    REGISTERS_PER_UNIT = 65536,
    /* Up to these estimates, a compiler with a limit makes do with 128 and 64 registers. */
    SQUEEZED_INTO_TWO = 136,
    SQUEEZED_INTO_FOUR = 72
};

typedef struct tiling {
    int rows;     /* Of one thread. */
    int resident; /* Groups that fit a multiprocessor without spilling registers. */
} tiling;

static tiling tiling_of(int rows, const int32_t radius[3], int filters, bool squeezes)
{
    const int height = ITEMS / LANES * rows + 2 * radius[1], pitch = LANES + 2 * radius[0] + 4;
    const int loads = (int)vxki_ceil_div(height * pitch, ITEMS);
    const int window = VXKI_MAX(8 + 2 * radius[0], rows + 2 * radius[1]);
    const int registers = 2 * radius[2] * rows + 2 * loads + window + 20;
    const bool fits = 4 * (loads * ITEMS + filters * height * (LANES + 4)) <= VXKI_GPU_LOCAL_BYTES;
    const int resident = REGISTERS_PER_UNIT / ITEMS / registers;
    if (!fits)
        return (tiling){rows, 0};
    if (radius[2] == 0 && filters == 1 && registers <= SQUEEZED_INTO_FOUR)
        return (tiling){rows, 4};
    if (resident < 2 && squeezes && registers <= SQUEEZED_INTO_TWO)
        return (tiling){rows, 2};
    return (tiling){rows, VXKI_MIN(resident, 3)};
}

/* Tall tiles waste less on their halo, but two groups at once hide more latency. A spill costs
 * several times more than either. */
static tiling choose_tiling(const int32_t radius[3], int filters, bool squeezes)
{
    for (int least = 2; least > 0; least--)
        for (int rows = 8; rows >= 4; rows -= 2)
            if (tiling_of(rows, radius, filters, squeezes).resident >= least)
                return tiling_of(rows, radius, filters, squeezes);
    return (tiling){4, 1};
}

/* Each run of slices starts by reading 2 * radius more, so use as few as fill the device. */
static int64_t best_depth(int64_t tiles, int64_t nz, int radius, int64_t slots)
{
    int64_t best = nz, best_cost = INT64_MAX;
    for (int64_t runs = 1; runs <= VXKI_MIN(nz, slots); runs++) {
        const int64_t depth = vxki_ceil_div(nz, runs);
        const int64_t waves = vxki_ceil_div(tiles * vxki_ceil_div(nz, depth), slots);
        const int64_t cost = waves * (depth + 2 * radius + 2);
        if (cost < best_cost) {
            best_cost = cost;
            best = depth;
        }
    }
    return best;
}

static separable_taps pack_taps(const vxki_separable *filter, double gain)
{
    const int32_t *radius = filter->radius;
    separable_taps taps = {{{1}, {1}, {1}}};
    for (int a = 0; a < 3; a++)
        if (filter->taps[a])
            memcpy(taps.along[a], filter->taps[a], (size_t)(2 * radius[a] + 1) * sizeof(float));
    for (int k = 0; k <= 2 * radius[2]; k++)
        taps.along[2][k] = (float)(gain * taps.along[2][k]);
    return taps;
}

/* `dog` is NULL, or has `filter` for its wide blur. */
static vxk_status fused_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxki_separable *filter, const vxki_dog *dog)
{
    const int32_t *radius = filter->radius;
    const separable_taps taps = pack_taps(filter, dog ? -dog->gain : 1);
    const separable_taps second = dog ? pack_taps(&dog->narrow, dog->gain) : taps;
    char pair[48] = "";
    if (dog)
        snprintf(pair, sizeof pair, " -DPAIR -DNX=%d -DNY=%d -DNZ=%d", dog->narrow.radius[0],
                 dog->narrow.radius[1], dog->narrow.radius[2]);

    const tiling shape = choose_tiling(radius, dog ? 2 : 1, vxki_device_of(ctx)->bounds_registers);
    const int tile_x = LANES, rows = shape.rows, resident = shape.resident;
    const int64_t *size = vxki_size(dst), tile_y = ITEMS / tile_x * rows;
    const int64_t across = vxki_ceil_div(size[0], tile_x), down = vxki_ceil_div(size[1], tile_y);
    const int64_t slots = (int64_t)vxki_device_of(ctx)->info.compute_units * resident;
    const int64_t depth = best_depth(across * down, size[2], radius[2], slots);

    vxki_kernel kernel = vxki_kernel_with(
        "filter/separable_fused.cl", "separable_fused",
        "-DT=vxk_%s -DRX=%d -DRY=%d -DRZ=%d -DTILE_X=%d -DROWS=%d -DRESIDENT=%d -DPADDED=%d "
        "-DOFFSET=%s%s",
        vxk_type_name(vxki_type(src)), radius[0], radius[1], radius[2], tile_x, rows, resident,
        filter->border == VXK_BORDER_CONSTANT, vxki_layout(src).slice > INT32_MAX ? "long" : "int",
        pair);
    if (resident == 2)
        vxki_limit_registers(ctx, &kernel, REGISTERS_PER_UNIT / ITEMS / resident);
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(src),
                             vxki_struct(&taps),
                             vxki_i32((int32_t)filter->border),
                             vxki_f32(filter->border_value),
                             vxki_i32((int32_t)depth),
                             vxki_struct(&second),
                             vxki_f32(dog ? dog->offset : 0)};
    const vxki_grid grid = {{across, down, vxki_ceil_div(size[2], depth)}, {ITEMS, 1, 1}};
    return vxki_launch(ctx, &kernel, grid, args, VXKI_COUNT(args) - (dog ? 0 : 2));
}

static vxk_status long_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const vxki_separable *filter, int axis)
{
    vxk_status st;
    vxk_image *taps = NULL;
    const int32_t radius = filter->radius[axis];
    VXKI_TRY(vxki_table_create(ctx, filter->taps[axis], (size_t)(2 * radius + 1) * sizeof(float),
                               &taps));

    vxki_grid grid = {.group_size = {SEPARABLE_LONG_LINES, ITEMS / SEPARABLE_LONG_LINES, 1}};
    const int across = axis == 0;
    memcpy(grid.groups, vxki_size(dst), sizeof grid.groups);
    grid.groups[axis] = vxki_ceil_div(grid.groups[axis], SEPARABLE_LONG_OUTPUTS);
    grid.groups[across] = vxki_ceil_div(grid.groups[across], SEPARABLE_LONG_LINES);
    vxki_kernel kernel =
        vxki_kernel_with("filter/separable_long.cl", "separable_long", "-DT=vxk_%s -DAXIS=%d",
                         vxk_type_name(vxki_type(src)), axis);
    vxki_limit_registers(ctx, &kernel, 64);
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(src),
                             vxki_buffer_in(taps),
                             vxki_i32(radius),
                             vxki_i32((int32_t)filter->border),
                             vxki_f32(filter->border_value)};
    st = vxki_launch(ctx, &kernel, grid, args, VXKI_COUNT(args));
done:
    vxk_image_release(taps);
    return st;
}

vxk_status vxki_separable_pass_gpu(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                   const vxki_separable *filter)
{
    for (int a = 0; a < 3; a++)
        if (filter->radius[a] > SEPARABLE_FUSED_RADIUS)
            return long_pass(ctx, dst, src, filter, a);
    return fused_pass(ctx, dst, src, filter, NULL);
}

vxk_status vxki_dog_pass_gpu(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxki_dog *dog)
{
    const vxki_separable wide = dog->wide;
    return fused_pass(ctx, dst, src, &wide, dog);
}
