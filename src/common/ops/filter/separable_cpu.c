/* Tiles and scratch memory for the CPU variant of a separable pass. */
#include "dog.h"

#include "kernels_cl/filter/separable.h"

enum {
    VECTOR = SEPARABLE_CPU_LANES,
    RING_FLOATS = 96 << 10, /* Of one worker; sized to stay in a core's L2 cache. */
    WIDEST_TILE = 256,      /* Leaves a ring of slices room for rows enough to outweigh the halo. */
    WIDEST_FLAT_TILE = 4096, /* Without a ring of slices there is room for long rows. */
    TALLEST_FLAT_TILE = 256, /* So that a 2-D image has tiles for every core. */
    /* Where its size is free, a tile is at least this many times its halo. */
    LEAST_HALOS = 4,
    WORKERS_PER_CORE = 4 /* Several, so that cores that finish early find more to do. */
};

/* The size of equal parts of `n`, none larger than `most`. */
static int even_share(int64_t n, int64_t most)
{
    return (int)vxki_ceil_div(n, vxki_ceil_div(n, VXKI_MAX(most, 1)));
}

static int whole_vectors(int64_t floats)
{
    return (int)vxki_ceil_div(floats, VECTOR) * VECTOR;
}

static separable_plan plan_tiles(const int64_t size[3], const int32_t radius[3], int64_t workers)
{
    separable_plan plan = {.radius = {radius[0], radius[1], radius[2]}};
    const int rows = 2 * radius[1] + 1, slices = 2 * radius[2] + 1; /* Of the two rings. */
    const bool is_flat = radius[2] == 0;

    const int widest_for_cache = RING_FLOATS / VXKI_MAX(rows, slices);
    const int widest = VXKI_MIN(is_flat ? WIDEST_FLAT_TILE : WIDEST_TILE, widest_for_cache);
    const int width = whole_vectors(even_share(size[0], widest));
    const int tallest =
        is_flat ? VXKI_MAX(TALLEST_FLAT_TILE, LEAST_HALOS * rows) : RING_FLOATS / slices / width;
    const int height = even_share(size[1], tallest);

    /* z is cut only as far as it takes to give every worker a tile. */
    const int64_t columns = vxki_ceil_div(size[0], width) * vxki_ceil_div(size[1], height);
    const int64_t runs = vxki_ceil_div(workers, columns);
    const int64_t deepest = VXKI_MAX(vxki_ceil_div(size[2], runs), LEAST_HALOS * 2 * radius[2]);
    plan.tile[0] = width;
    plan.tile[1] = height;
    plan.tile[2] = even_share(size[2], deepest);

    /* The odd vector in each stride keeps a ring's slots in different cache sets. */
    plan.row_stride = width + VECTOR;
    plan.slice_stride = (is_flat ? width : height * width) + VECTOR;
    plan.rows_at = whole_vectors(width + 2 * radius[0]);
    plan.slices_at = plan.rows_at + rows * plan.row_stride;
    plan.last_at = plan.slices_at + slices * plan.slice_stride;
    plan.worker_floats = plan.last_at + width;
    return plan;
}

static vxk_status upload_taps(vxk_context *ctx, const vxki_separable *filter, vxk_image **table)
{
    vxk_status st;
    float *all = NULL;
    const int32_t *radius = filter->radius;
    const size_t count = vxki_tap_table_count(radius);
    VXKI_NEW(all, count);
    float *next = all;
    for (int axis = 0; axis < 3; axis++)
        for (int k = 0; k <= 2 * radius[axis]; k++)
            *next++ = filter->taps[axis] ? filter->taps[axis][k] : 1;
    st = vxki_table_create(ctx, all, count * sizeof *all, table);
done:
    free(all);
    return st;
}

/* Returns how many workers have tiles. */
static int64_t plan_pass(const vxk_context *ctx, const int64_t size[3], const int32_t radius[3],
                         separable_plan *plan)
{
    const int64_t workers = (int64_t)vxki_device_of(ctx)->info.compute_units * WORKERS_PER_CORE;
    *plan = plan_tiles(size, radius, workers);
    int64_t tiles = 1;
    for (int axis = 0; axis < 3; axis++)
        tiles *= vxki_ceil_div(size[axis], plan->tile[axis]);
    return VXKI_MIN(workers, tiles);
}

uint64_t vxki_separable_rings_bytes(const vxk_context *ctx, const int64_t size[3],
                                    const int32_t radius[3])
{
    separable_plan plan;
    const int64_t workers = plan_pass(ctx, size, radius, &plan);
    return (uint64_t)(workers * plan.worker_floats) * sizeof(float);
}

/* separable_plan explains `offset` and `gain`. */
static vxk_status run_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                           const vxki_separable *filter, float offset, float gain)
{
    vxk_status st;
    vxk_image *taps = NULL, *rings = NULL;
    separable_plan plan;
    const int64_t workers = plan_pass(ctx, vxki_size(dst), filter->radius, &plan);
    plan.border = (int)filter->border;
    plan.border_value = filter->border_value;
    plan.offset = offset;
    plan.gain = gain;

    VXKI_TRY(upload_taps(ctx, filter, &taps));
    VXKI_TRY(vxki_scratch(VXK_F32, plan.worker_floats, workers, 1, &rings));
    const vxki_form form = {.kernel = vxki_kernel_with("filter/separable_cpu.cl", "separable_rows",
                                                       "-DT=vxk_%s", vxk_type_name(vxki_type(src))),
                            .grid = vxki_grid_1d(workers, 1)};
    const vxki_arg args[] = {gain != 0 ? vxki_inout(dst) : vxki_out(dst), vxki_in(src),
                             vxki_buffer_in(taps), vxki_buffer_out(rings), vxki_struct(&plan)};
    st = vxki_launch_cpu(ctx, &form, args, VXKI_COUNT(args));
done:
    vxk_image_release(taps);
    vxk_image_release(rings);
    return st;
}

vxk_status vxki_separable_pass_cpu(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                   const vxki_separable *filter)
{
    return run_pass(ctx, dst, src, filter, 0, 0);
}

vxk_status vxki_dog_pass_cpu(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxki_dog *dog)
{
    /* The second pass subtracts its blur from what the first has left in dst. */
    const vxk_status st = run_pass(ctx, dst, src, &dog->narrow, dog->offset, 0);
    return st == VXK_OK ? run_pass(ctx, dst, src, &dog->wide, dog->offset, (float)dog->gain) : st;
}
