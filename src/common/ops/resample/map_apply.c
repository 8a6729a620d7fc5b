/* Resampling through an affine map: choosing a kernel, and launching it. On a GPU, volumes in
 * float have a kernel of their own for each of cubic and linear interpolation. The general kernel
 * takes everything else, and whatever a driver cannot run of those two. */
#include "map.h"
#include "rounding.h"

enum {
    /* Items of the general kernel that fill a compute unit several times over. */
    ITEMS_PER_UNIT = 8192,
    /* Of one item. By then the cost of its start is spread thin. */
    MOST_RUNS = 4,
    /* A warp covers two rows, which lie closer together in a turned input than one twice as long.
     */
    GROUP_WIDTH_BITS = 4,
    GROUP_WIDTH = 1 << GROUP_WIDTH_BITS,
    GROUP_HEIGHT = SPLINE_ITEMS / GROUP_WIDTH,
    /* The floats in a sector, which is the least that a GPU writes to its memory. */
    SECTOR_FLOATS = 8,
    /* Deeper tiles share more of their coefficients. Shallower ones share too few to pay. */
    DEEPEST_TILE = 16,
    SHALLOWEST_TILE = 4,
    CUBIC_TAPS = 4
};

/* A full compute unit hides the wait for memory. A compiler that takes only a hard limit spills to
 * reach that, so it is asked for less. */
static const vxki_occupancy LINEAR_OCCUPANCY = {.wanted = 8, .enforced = 6};

/* One launch: of a whole output, or of the probe that checks its rounding. */
typedef struct pass {
    vxk_context *ctx;
    vxk_image *dst;
    const vxki_sampler *sampler;
    const vxki_map_job *job;
    const spline_edges *edges;
    const spline_map *maps; /* As many as map_count() says. */
} pass;

static int64_t map_count(const vxk_image *dst, const vxki_map_job *job)
{
    return job->how.stack ? vxki_size(dst)[2] : 1;
}

static vxki_kernel kernel_of(const pass *p, const char *file, const char *name)
{
    return vxki_sampler_kernel(p->sampler, file, name, vxki_type(p->dst));
}

static vxki_arg fill_of(const pass *p)
{
    return vxki_pixel(vxki_type(p->dst), p->job->fill);
}

/* Long items spread the cost of their start, as long as there are enough to fill the device. */
static int outputs_per_item(const pass *p)
{
    const int64_t items = (int64_t)vxki_device_of(p->ctx)->info.compute_units * ITEMS_PER_UNIT;
    const int64_t runs = vxki_voxels(p->dst) / items / SPLINE_RUN;
    return SPLINE_RUN * (int)VXKI_MIN(VXKI_MAX(runs, 1), MOST_RUNS);
}

static vxk_status launch_general(const pass *p)
{
    vxk_status st;
    vxk_image *table = NULL;
    const int64_t *size = vxki_size(p->dst);
    const bool stack = p->job->how.stack;
    /* A GPU item's runs go along z, unless each slice has its own map or there are too few. */
    const int along = stack || size[2] < SPLINE_RUN ? 1 : 2;
    const int length = outputs_per_item(p);

    const vxki_kernel kernel = kernel_of(p, "resample/resample.cl", "spline_resample");
    vxki_form gpu = {.kernel = kernel,
                     .grid = {.groups = {vxki_ceil_div(size[0], GROUP_WIDTH),
                                         vxki_ceil_div(size[1], GROUP_HEIGHT), size[2]},
                              .group_size = {GROUP_WIDTH, GROUP_HEIGHT, 1}}};
    gpu.grid.groups[along] = vxki_ceil_div(gpu.grid.groups[along], length);
    const vxki_form cpu = {.kernel = kernel,
                           .grid = {.groups = {vxki_ceil_div(size[0], SPLINE_CPU_TILE_X),
                                               vxki_ceil_div(size[1], SPLINE_CPU_TILE_YZ),
                                               vxki_ceil_div(size[2], SPLINE_CPU_TILE_YZ)},
                                    .group_size = {1, 1, 1}}};

    const size_t table_bytes = (size_t)map_count(p->dst, p->job) * sizeof *p->maps;
    VXKI_TRY(vxki_table_create(p->ctx, p->maps, table_bytes, &table));
    const vxki_arg args[] = {vxki_out(p->dst),      vxki_in(p->sampler->image),
                             vxki_buffer_in(table), vxki_i32(stack),
                             vxki_struct(p->edges), fill_of(p),
                             vxki_i32(along),       vxki_i32(length)};
    st = vxki_launch_either(p->ctx, &gpu, &cpu, args, VXKI_COUNT(args));
done:
    vxk_image_release(table);
    return st;
}

static vxk_status launch_linear(const pass *p)
{
    /* Where rows start inside a sector of memory, longer stretches leave fewer half written. */
    const bool splits_sectors = vxki_layout(p->dst).row % SECTOR_FLOATS != 0;
    const int width_bits = splits_sectors ? GROUP_WIDTH_BITS + 1 : GROUP_WIDTH_BITS;
    const int64_t *size = vxki_size(p->dst);
    const vxki_form gpu = {.kernel = kernel_of(p, "resample/linear.cl", "spline_linear"),
                           .grid = {.groups = {vxki_ceil_div(size[0], 1 << width_bits),
                                               vxki_ceil_div(size[1], SPLINE_ITEMS >> width_bits),
                                               vxki_ceil_div(size[2], SPLINE_LINEAR_DEPTH)},
                                    .group_size = {SPLINE_ITEMS, 1, 1}},
                           .occupancy = LINEAR_OCCUPANCY};
    if (!vxki_takes_gpu_form(p->ctx, &gpu))
        return launch_general(p);
    const vxki_arg args[] = {vxki_out(p->dst),     vxki_in(p->sampler->image),
                             vxki_struct(p->maps), vxki_struct(p->edges),
                             fill_of(p),           vxki_i32(width_bits)};
    return vxki_launch_gpu(p->ctx, &gpu, args, VXKI_COUNT(args));
}

/* Whether the coefficients that a tile of this depth reads fit in local memory. */
static bool plan_tile(const spline_map *map, int depth, int room, spline_tile *tile)
{
    /* tiles.cl pads each side of its box to a multiple of these. */
    static const double padded_to[3] = {2, 4, 4};
    const int steps[3] = {SPLINE_TILE_X - 1, SPLINE_TILE_Y - 1, depth - 1};
    double floats = 1;
    *tile = (spline_tile){.depth = depth};
    for (int a = 0; a < 3; a++) {
        double low = 0, high = 0;
        for (int c = 0; c < 3; c++) {
            const double across_tile = (double)map->m[a][c].fixed * steps[c];
            low += fmin(across_tile, 0);
            high += fmax(across_tile, 0);
        }
        const double side = ceil((high - low) / VXKI_FIXED_VOXEL) + CUBIC_TAPS;
        floats *= ceil(side / padded_to[a]) * padded_to[a];
        if (floats > room)
            return false;
        tile->low[a].fixed = (int64_t)low;
        tile->high[a].fixed = (int64_t)high;
    }
    return true;
}

static bool is_roomy(const pass *p)
{
    return vxki_device_of(p->ctx)->local_bytes >= SPLINE_ROOMY_TILE_FLOATS * sizeof(float);
}

static bool find_deepest_tile(const pass *p, spline_tile *tile)
{
    const int room = is_roomy(p) ? SPLINE_ROOMY_TILE_FLOATS : SPLINE_TILE_FLOATS;
    for (int depth = DEEPEST_TILE; depth >= SHALLOWEST_TILE; depth -= SPLINE_TILE_Z)
        if (depth <= vxki_size(p->dst)[2] && plan_tile(p->maps, depth, room, tile))
            return true;
    return false;
}

static vxk_status launch_cubic(const pass *p)
{
    spline_tile tile;
    if (!find_deepest_tile(p, &tile))
        return launch_general(p);
    const int64_t *size = vxki_size(p->dst);
    const char *name = p->job->how.wrap ? "spline_wrapped_tiles" : "spline_tiles";
    const vxki_kernel plain = kernel_of(p, "resample/tiles.cl", name);
    const vxki_form gpu = {
        .kernel = vxki_kernel_with(plain.file, name, "%s -DROOMY=%d", plain.defines, is_roomy(p)),
        .grid = {.groups = {vxki_ceil_div(size[0], SPLINE_TILE_X),
                            vxki_ceil_div(size[1], SPLINE_TILE_Y),
                            vxki_ceil_div(size[2], tile.depth)},
                 .group_size = {SPLINE_ITEMS, 1, 1}}};
    if (!vxki_takes_gpu_form(p->ctx, &gpu))
        return launch_general(p);
    const vxki_arg args[] = {vxki_out(p->dst),   vxki_in(p->sampler->image), vxki_struct(p->maps),
                             vxki_struct(&tile), vxki_struct(p->edges),      fill_of(p)};
    return vxki_launch_gpu(p->ctx, &gpu, args, VXKI_COUNT(args));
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
    const pass p = {
        .ctx = ctx, .dst = dst, .sampler = sampler, .job = job, .edges = edges, .maps = maps};
    const bool is_float_volume = sampler->dims == 3 && sampler->real == VXK_F32;
    if (is_float_volume && sampler->order == 3)
        st = launch_cubic(&p);
    else if (is_float_volume && sampler->order == 1 && !sampler->labels)
        st = launch_linear(&p);
    else
        st = launch_general(&p);
done:
    free(maps);
    return st;
}

static bool is_plain_copy(const vxk_image *dst, const vxk_image *src, const vxki_map_job *job)
{
    const vxk_transform identity = vxk_transform_identity();
    for (int64_t k = 0; k < map_count(dst, job); k++)
        if (!vxki_transforms_equal(&job->maps[k].to_input, &identity))
            return false;
    return vxki_sizes_match(dst, src);
}

vxk_status vxki_map_apply(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          vxki_sampler sampler, const vxki_map_job *job)
{
    vxk_status st;
    vxki_probe probe = {0};
    if (!sampler.prefiltered && is_plain_copy(dst, src, job))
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
