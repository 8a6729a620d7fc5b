#include "map.h"

#include "rounding.h"

enum {
    MOST_RUNS = 4,
    THREADS_PER_UNIT = 8192,
    DEEPEST_TILE = 16,
    SHALLOWEST_TILE = 4,
    LANES_X = 16 /* A warp covers two rows, which lie closer together in a turned input than one. */
};

/* In voxels: Xmipp's tolerance at the outermost centres. */
static const double CENTRE_MARGIN = 1e-6;

spline_coordinate vxki_coordinate(vxk_type real, double voxels)
{
    return real == VXK_F64 ? (spline_coordinate){.real = voxels}
                           : (spline_coordinate){.fixed = (int64_t)floor(voxels * 0x1p32)};
}

vxk_status vxki_map_encode(const vxki_sampling *how, vxk_type real, const vxk_image *dst,
                           const vxk_image *src, const vxk_transform *exact, spline_map *map)
{
    for (int a = 0; a < 3; a++) {
        double row[4], reach = 0;
        for (int c = 0; c < 3; c++) {
            row[c] = vxki_size(dst)[c] > 1 ? exact->m[a][c] : 0;
            reach += fabs(row[c]) * (double)(vxki_size(dst)[c] - 1);
        }
        if (!(reach <= (double)VXK_MAX_REACH) || !isfinite(exact->m[a][3]))
            return vxki_fail(VXK_ERR_ARG,
                             "%s: the output spans %g input voxels along %c, from %g; the limit is "
                             "%" PRId64 ", so check the scale of the transform",
                             how->caller, reach, "xyz"[a], exact -> m[a][3], VXK_MAX_REACH);
        const double n = (double)vxki_size(src)[a], far = reach + n + 2.0 * SPLINE_FARTHEST;
        row[3] = exact->m[a][3];
        if (fabs(row[3]) > far)
            row[3] = how->wrap ? fmod(row[3], n) : copysign(far, row[3]);
        for (int c = 0; c < 4; c++) {
            const double scaled = row[c] * 0x1p32;
            map->m[a][c] = vxki_coordinate(real, row[c]);
            map->rest[a][c] = (uint32_t)fmin((scaled - floor(scaled)) * 0x1p32, UINT32_MAX);
        }
    }
    return VXK_OK;
}

vxk_transform vxki_kernel_map(const vxki_index_map *map, int order, const int64_t stride[3])
{
    vxk_transform result = map->to_input;
    for (int a = 0; a < 3; a++) {
        for (int c = 0; c < 3; c++)
            result.m[a][c] *= (double)stride[c];
        if (order == 0)
            result.m[a][3] += map->slack[a];
    }
    return result;
}

spline_edges vxki_edges(const vxki_sampler *sampler, vxki_bounds bounds, const vxki_index_map *maps,
                        int64_t count)
{
    spline_edges edges = {.border = (int)sampler->border};
    for (int a = 0; a < 3; a++) {
        double slack = 0;
        for (int64_t k = 0; k < count; k++)
            slack = fmax(slack, maps[k].slack[a]);
        /* With order 0 the positions have moved up, and only the upper centre must follow. */
        const bool moved = sampler->order == 0;
        double before, after;
        if (bounds == VXKI_BOUNDS_CENTRES) {
            before = fmax(CENTRE_MARGIN, slack);
            after = before + (moved ? slack : 0);
        } else {
            before = 0.5 + (moved ? 0 : slack);
            after = 1 - before;
        }
        edges.before[a] = vxki_coordinate(sampler->real, before);
        edges.after[a] = vxki_coordinate(sampler->real, after);
    }
    return edges;
}

static int64_t map_count(const vxk_image *dst, const vxki_map_job *job)
{
    return job->how.stack ? vxki_size(dst)[2] : 1;
}

static bool is_plain_copy(const vxk_image *dst, const vxk_image *src, const vxki_index_map *maps,
                          int64_t count)
{
    bool same = !memcmp(vxki_size(dst), vxki_size(src), 3 * sizeof(int64_t));
    for (int64_t k = 0; k < count && same; k++)
        for (int i = 0; i < 12; i++)
            same = same && maps[k].to_input.m[i / 4][i % 4] == (i / 4 == i % 4);
    return same;
}

/* Long threads spread the cost of their start, as long as there are enough to fill the device. */
static int thread_length(const vxk_context *ctx, const vxk_image *dst)
{
    const int64_t threads = (int64_t)vxki_device_of(ctx)->info.compute_units * THREADS_PER_UNIT;
    const int64_t runs = vxki_voxels(dst) / threads / SPLINE_RUN;
    return SPLINE_RUN * (int)VXKI_MIN(VXKI_MAX(runs, 1), MOST_RUNS);
}

static vxki_grid grid_of_runs(const vxk_context *ctx, const int64_t size[3], int along, int length)
{
    if (!vxki_gpu_variant(ctx))
        return (vxki_grid){{vxki_ceil_div(size[0], SPLINE_CPU_BLOCK_X),
                            vxki_ceil_div(size[1], SPLINE_CPU_BLOCK_YZ),
                            vxki_ceil_div(size[2], SPLINE_CPU_BLOCK_YZ)},
                           {1, 1, 1}};
    vxki_grid grid = {
        {vxki_ceil_div(size[0], LANES_X), vxki_ceil_div(size[1], SPLINE_ITEMS / LANES_X), size[2]},
        {LANES_X, SPLINE_ITEMS / LANES_X, 1}};
    grid.groups[along] = vxki_ceil_div(grid.groups[along], length);
    return grid;
}

static vxk_status launch_runs(vxk_context *ctx, vxk_image *dst, const vxki_sampler *sampler,
                              const vxki_map_job *job, const spline_edges *edges,
                              const spline_map *maps, int64_t count)
{
    vxk_status st;
    vxk_image *table = NULL;
    VXKI_TRY(vxki_table_create(ctx, maps, (size_t)count * sizeof *maps, &table));
    const int along = job->how.stack || vxki_size(dst)[2] < SPLINE_RUN ? 1 : 2;
    const int length = thread_length(ctx, dst);
    const vxki_kernel kernel =
        vxki_sampler_kernel(sampler, "resample/resample.cl", "spline_resample", vxki_type(dst));
    const vxki_arg args[] = {vxki_out(dst),         vxki_in(sampler->image),
                             vxki_buffer_in(table), vxki_i32(job->how.stack),
                             vxki_struct(edges),    vxki_pixel(vxki_type(dst), job->fill),
                             vxki_i32(along),       vxki_i32(length)};
    st = vxki_launch(ctx, &kernel, grid_of_runs(ctx, vxki_size(dst), along, length), args,
                     VXKI_COUNT(args));
done:
    vxk_image_release(table);
    return st;
}

static bool is_float_volume_on_gpu(const vxk_context *ctx, const vxki_sampler *sampler)
{
    return vxki_gpu_variant(ctx) && sampler->dims == 3 && sampler->real == VXK_F32;
}

static vxk_status launch_linear(vxk_context *ctx, vxk_image *dst, const vxki_sampler *sampler,
                                const vxki_map_job *job, const spline_edges *edges,
                                const spline_map *map)
{
    vxki_kernel kernel =
        vxki_sampler_kernel(sampler, "resample/linear.cl", "spline_linear", vxki_type(dst));
    vxki_limit_registers(ctx, &kernel, 40); /* With the 32 of CUDA, it spills. */
    /* Where rows start inside a sector of memory, longer stretches leave fewer half written. */
    const int lane_bits = vxki_layout(dst).row % 8 ? 5 : 4;
    const int64_t *size = vxki_size(dst);
    const vxki_grid grid = {{vxki_ceil_div(size[0], 1 << lane_bits),
                             vxki_ceil_div(size[1], SPLINE_ITEMS >> lane_bits),
                             vxki_ceil_div(size[2], SPLINE_LINEAR_DEPTH)},
                            {SPLINE_ITEMS, 1, 1}};
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_in(sampler->image),
                             vxki_struct(map),
                             vxki_struct(edges),
                             vxki_pixel(vxki_type(dst), job->fill),
                             vxki_i32(lane_bits)};
    return vxki_launch(ctx, &kernel, grid, args, VXKI_COUNT(args));
}

/* Whether the coefficients that a tile of this depth reads fit in local memory. */
static bool plan_tile(const spline_map *map, int depth, spline_tile *tile)
{
    const int steps[3] = {SPLINE_TILE_X - 1, SPLINE_TILE_Y - 1, depth - 1};
    double floats = 1;
    *tile = (spline_tile){.depth = depth};
    for (int a = 0; a < 3; a++) {
        double low = 0, high = 0;
        for (int c = 0; c < 3; c++)
            *(map->m[a][c].fixed < 0 ? &low : &high) += (double)map->m[a][c].fixed * steps[c];
        const double multiple = a ? 4 : 2;
        floats *= ceil((ceil((high - low) * 0x1p-32) + 4) / multiple) * multiple;
        if (floats > SPLINE_TILE_FLOATS)
            return false;
        tile->low[a].fixed = (int64_t)low;
        tile->high[a].fixed = (int64_t)high;
    }
    return true;
}

static bool choose_tile(const vxk_context *ctx, const vxk_image *dst, const vxki_sampler *sampler,
                        const spline_map *map, spline_tile *tile)
{
    if (!is_float_volume_on_gpu(ctx, sampler) || sampler->order != 3)
        return false;
    for (int depth = DEEPEST_TILE; depth >= SHALLOWEST_TILE; depth -= SPLINE_TILE_Z)
        if (depth <= vxki_size(dst)[2] && plan_tile(map, depth, tile))
            return true;
    return false;
}

static vxk_status launch_tiles(vxk_context *ctx, vxk_image *dst, const vxki_sampler *sampler,
                               const vxki_map_job *job, const spline_edges *edges,
                               const spline_map *map, const spline_tile *tile)
{
    const int64_t *size = vxki_size(dst);
    const vxki_grid grid = {{vxki_ceil_div(size[0], SPLINE_TILE_X),
                             vxki_ceil_div(size[1], SPLINE_TILE_Y),
                             vxki_ceil_div(size[2], tile->depth)},
                            {SPLINE_ITEMS, 1, 1}};
    const vxki_kernel kernel = vxki_sampler_kernel(
        sampler, "resample/tiles.cl", job->how.wrap ? "spline_wrapped_tiles" : "spline_tiles",
        vxki_type(dst));
    const vxki_arg args[] = {vxki_out(dst),      vxki_in(sampler->image),
                             vxki_struct(map),   vxki_struct(tile),
                             vxki_struct(edges), vxki_pixel(vxki_type(dst), job->fill)};
    return vxki_launch(ctx, &kernel, grid, args, VXKI_COUNT(args));
}

/* Fills `dst` with every `stride`th output of the job, from a loaded sampler. */
static vxk_status launch(vxk_context *ctx, vxk_image *dst, const vxki_sampler *sampler,
                         const vxki_map_job *job, const spline_edges *edges,
                         const int64_t stride[3])
{
    vxk_status st;
    spline_map *maps = NULL;
    const int64_t count = map_count(dst, job);

    VXKI_NEW(maps, count);
    for (int64_t k = 0; k < count; k++) {
        const vxk_transform map =
            vxki_kernel_map(&job->maps[k * stride[2]], sampler->order, stride);
        VXKI_TRY(vxki_map_encode(&job->how, sampler->real, dst, sampler->image, &map, &maps[k]));
    }
    spline_tile tile;
    if (choose_tile(ctx, dst, sampler, maps, &tile))
        st = launch_tiles(ctx, dst, sampler, job, edges, maps, &tile);
    else if (is_float_volume_on_gpu(ctx, sampler) && sampler->order == 1)
        st = launch_linear(ctx, dst, sampler, job, edges, maps);
    else
        st = launch_runs(ctx, dst, sampler, job, edges, maps, count);
done:
    free(maps);
    return st;
}

vxk_status vxki_map_apply(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          vxki_sampler sampler, const vxki_map_job *job)
{
    vxk_status st;
    vxki_probe probe = {0};
    if (!sampler.prefiltered && is_plain_copy(dst, src, job->maps, map_count(dst, job)))
        return vxk_copy(ctx, dst, src);

    spline_edges edges = vxki_edges(&sampler, job->bounds, job->maps, map_count(dst, job));
    edges.wrap = job->how.wrap;
    VXKI_TRY(vxki_sampler_load(ctx, dst, src, &sampler));
    if (job->check_rounding && vxki_rounds(dst, &sampler)) {
        vxki_map_job unfilled = *job;
        unfilled.fill = NAN;
        VXKI_TRY(vxki_probe_create(dst, sampler.real, &probe));
        VXKI_TRY(launch(ctx, probe.image, &sampler, &unfilled, &edges, probe.stride));
        VXKI_TRY(vxki_probe_judge(&probe, vxki_type(dst)));
    }
    st = launch(ctx, dst, &sampler, job, &edges, (int64_t[]){1, 1, 1});
done:
    vxk_image_release(probe.image);
    vxk_image_release(sampler.image);
    return st;
}
