/* The launches of the exact adjoint: by sheets where the scan allows, and else ray by ray. */
#include "passes.h"

enum {
    RAY_BYTES = 32,     /* Of a cone_ray. */
    ENDS_BYTES = 8,     /* Where a ray enters and leaves. */
    SLABS_PER_CORE = 2, /* Evens out the load, though every slab traces every ray. */
    /* With fewer between the rims, most of a warp would be idle, or a CPU's vector not filled. */
    FEWEST_GPU_HEIGHTS = 4,
    FEWEST_CPU_HEIGHTS = 8
};

static bool has_sheets(const vxki_view_tables *tables, bool with_weights)
{
    return tables->coplanar && !tables->steep && !with_weights;
}

uint64_t vxki_adjoint_view_bytes(const vxk_context *ctx, const vxki_cone *cone,
                                 const vxki_view_tables *tables, bool with_weights)
{
    const uint64_t columns = (uint64_t)cone->pixels[1], rays = columns * (uint64_t)cone->pixels[0];
    if (has_sheets(tables, with_weights))
        return columns * sizeof(cone_sheet) + (cone->margin ? 0 : rays * ENDS_BYTES);
    return vxki_gpu_variant(ctx) ? rays * RAY_BYTES : 0;
}

/* By sheets */

typedef struct sheet_tables {
    vxk_image *sheets, *ends;
} sheet_tables;

static vxk_status trace_sheets(vxk_context *ctx, const vxki_cone *cone,
                               const vxki_adjoint_pass *pass, const vxki_view_tables *tables,
                               int64_t first, sheet_tables *traced)
{
    vxk_status st;
    const int *n = pass->staged.box.size;
    VXKI_TRY(vxki_scratch(VXK_U8, sizeof(cone_sheet), n[1], n[2], &traced->sheets));
    if (!cone->margin)
        VXKI_TRY(vxki_scratch(VXK_U8, n[0] * ENDS_BYTES, n[1], n[2], &traced->ends));
    const vxki_arg args[] = {vxki_buffer_inout(pass->staged.image),
                             vxki_struct(&pass->staged.box),
                             vxki_buffer_out(traced->sheets),
                             vxki_buffer_out(traced->ends),
                             vxki_struct(&pass->sums.box),
                             vxki_buffer_in(tables->fans),
                             vxki_i32((int32_t)first)};
    const vxki_kernel kernel =
        vxki_cone_kernel("conebeam/sheets_trace.cl", "cone_trace_sheets", tables);
    st = vxki_launch_tiles(ctx, &kernel, pass->staged.box, args, VXKI_COUNT(args));
done:
    return st;
}

/* The groups that cover the volume but for `outer` layers, if each takes `planes` and a `run`. */
static vxki_grid grid_over_planes(cone_box volume, int axis, int outer, int planes, int run)
{
    return (vxki_grid){.groups = {vxki_ceil_div(volume.size[axis] - 2 * outer, planes),
                                  vxki_ceil_div(volume.size[3 - axis] - 2 * outer, run), 1},
                       .group_size = {1, 1, 1}};
}

static vxki_form inner_form(const vxki_view_tables *tables, cone_box volume, int axis)
{
    vxki_grid grid = grid_over_planes(volume, axis, CONE_RIM, CONE_SHEET_WARPS, CONE_SHEET_RUN);
    grid.groups[2] =
        vxki_ceil_div(volume.size[0] - 2 * CONE_RIM, CONE_SHEET_HEIGHTS * CONE_RAY_LANES);
    grid.group_size[0] = CONE_RAY_LANES;
    grid.group_size[1] = CONE_SHEET_WARPS;
    return (vxki_form){.kernel = vxki_cone_kernel("conebeam/sheets.cl", "cone_sheets", tables),
                       .grid = grid,
                       .occupancy = {.enforced = CONE_SHEET_RESIDENT}};
}

static vxki_form part_form(const vxki_view_tables *tables, const cone_part *part)
{
    const int64_t voxels = (int64_t)part->size[0] * part->size[1] * part->size[2];
    return (vxki_form){
        .kernel = vxki_cone_kernel("conebeam/sheets_part.cl", "cone_sheets_part", tables),
        .grid = vxki_grid_1d(vxki_ceil_div(voxels, CONE_GROUP_ITEMS), CONE_GROUP_ITEMS)};
}

/* The two faces across `axis`, less what the faces across later axes hold. */
static cone_part faces_across(cone_box volume, int axis)
{
    cone_part part = {0};
    for (int a = 0; a < 3; a++) {
        part.start[a] = a > axis ? CONE_RIM : 0;
        part.size[a] = a == axis ? 2 * CONE_RIM : volume.size[a] - 2 * part.start[a];
        part.gap[a] = a == axis ? volume.size[a] - 2 * CONE_RIM : 0;
    }
    return part;
}

/* `args` point to `plan`, and the last, which only sheets_part.cl takes, to `part`. */
static vxk_status launch_sheets(vxk_context *ctx, const vxki_view_tables *tables, cone_box volume,
                                cone_sheet_plan *plan, cone_part *part, const vxki_arg *args,
                                size_t count)
{
    vxk_status st = VXK_OK;
    for (int a = 0; a < 3; a++) {
        part->start[a] = plan->margin;
        part->size[a] = volume.size[a] - 2 * plan->margin;
    }
    const vxki_form whole = part_form(tables, part), inner = inner_form(tables, volume, 1);
    const bool is_thin = volume.size[0] - 2 * CONE_RIM < FEWEST_GPU_HEIGHTS ||
                         VXKI_MIN(volume.size[1], volume.size[2]) <= 2 * CONE_RIM;
    const bool needs_parts = is_thin || !plan->margin;
    const bool on_gpu = (!needs_parts || vxki_takes_gpu_form(ctx, &whole)) &&
                        (is_thin || vxki_takes_gpu_form(ctx, &inner));
    if (on_gpu && is_thin)
        return vxki_launch_gpu(ctx, &whole, args, count);

    for (plan->axis = 1; plan->axis < 3; plan->axis++) {
        const vxki_form gpu = inner_form(tables, volume, plan->axis);
        const vxki_form cpu = {
            .kernel = vxki_cone_kernel("conebeam/sheets_cpu.cl", "cone_sheets", tables),
            .grid = grid_over_planes(volume, plan->axis, plan->margin, CONE_SHEET_CPU_PLANES,
                                     CONE_SHEET_CPU_RUN)};
        VXKI_TRY(on_gpu ? vxki_launch_gpu(ctx, &gpu, args, count - 1)
                        : vxki_launch_cpu(ctx, &cpu, args, count - 1));
    }
    for (int axis = 0; axis < 3 && on_gpu && needs_parts; axis++) {
        *part = faces_across(volume, axis);
        const vxki_form faces = part_form(tables, part);
        VXKI_TRY(vxki_launch_gpu(ctx, &faces, args, count));
    }
done:
    return st;
}

static vxk_status spread_sheets(vxk_context *ctx, const vxki_cone *cone,
                                const vxki_adjoint_pass *pass, const vxki_view_tables *tables,
                                int64_t first)
{
    vxk_status st;
    sheet_tables traced = {0};
    cone_sheet_plan plan = {.first = (int)first, .margin = cone->margin};
    cone_part part = {0};
    VXKI_TRY(trace_sheets(ctx, cone, pass, tables, first, &traced));
    const vxki_arg args[] = {vxki_buffer_inout(pass->sums.image),
                             vxki_struct(&pass->sums.box),
                             vxki_buffer_in(pass->staged.image),
                             vxki_struct(&pass->staged.box),
                             vxki_buffer_in(traced.sheets),
                             vxki_buffer_in(traced.ends),
                             vxki_buffer_in(tables->matrices),
                             vxki_buffer_in(tables->fans),
                             vxki_struct(&plan),
                             vxki_struct(&part)};
    st = launch_sheets(ctx, tables, pass->sums.box, &plan, &part, args, VXKI_COUNT(args));
done:
    vxk_image_release(traced.sheets);
    vxk_image_release(traced.ends);
    return st;
}

/* Ray by ray */

/* A kernel of adjoint.cl, with an item for each element of `box`. */
static vxki_form ray_form(const vxki_view_tables *tables, const char *name, cone_box box)
{
    const int *n = box.size;
    return (vxki_form){
        .kernel = vxki_cone_kernel("conebeam/adjoint.cl", name, tables),
        .grid = {{vxki_ceil_div(n[0], CONE_RAY_LANES), vxki_ceil_div(n[1], CONE_RAY_ROWS), n[2]},
                 {CONE_RAY_LANES, CONE_RAY_ROWS, 1}}};
}

static vxk_status gather_rays(vxk_context *ctx, const vxki_form *trace, const vxki_form *gather,
                              const vxki_adjoint_pass *pass, const vxki_view_tables *tables,
                              int64_t first)
{
    vxk_status st;
    vxk_image *rays = NULL;
    const int *n = pass->staged.box.size;
    VXKI_TRY(vxki_scratch(VXK_U8, n[0] * RAY_BYTES, n[1], n[2], &rays));
    const vxki_arg trace_args[] = {vxki_buffer_out(rays), vxki_struct(&pass->staged.box),
                                   vxki_struct(&pass->sums.box), vxki_buffer_in(tables->fans),
                                   vxki_i32((int32_t)first)};
    VXKI_TRY(vxki_launch_gpu(ctx, trace, trace_args, VXKI_COUNT(trace_args)));
    const vxki_arg args[] = {vxki_buffer_inout(pass->sums.image),
                             vxki_buffer_inout(pass->weights),
                             vxki_struct(&pass->sums.box),
                             vxki_buffer_in(pass->staged.image),
                             vxki_struct(&pass->staged.box),
                             vxki_buffer_in(rays),
                             vxki_buffer_in(tables->matrices),
                             vxki_i32((int32_t)first),
                             vxki_i32(tables->steep)};
    st = vxki_launch_gpu(ctx, gather, args, VXKI_COUNT(args));
done:
    vxk_image_release(rays);
    return st;
}

static vxk_status scatter_rays(vxk_context *ctx, const vxki_adjoint_pass *pass,
                               const vxki_view_tables *tables, int64_t first)
{
    const int slabs =
        VXKI_MIN(vxki_device_of(ctx)->info.compute_units * SLABS_PER_CORE, pass->sums.box.size[2]);
    const vxki_form scatter = {
        .kernel = vxki_cone_kernel("conebeam/adjoint_cpu.cl", "cone_adjoint", tables),
        .grid = vxki_grid_1d(slabs, 1)};
    const vxki_arg args[] = {vxki_buffer_inout(pass->sums.image),
                             vxki_buffer_inout(pass->weights),
                             vxki_struct(&pass->sums.box),
                             vxki_buffer_in(pass->staged.image),
                             vxki_struct(&pass->staged.box),
                             vxki_buffer_in(tables->fans),
                             vxki_i32((int32_t)first)};
    return vxki_launch_cpu(ctx, &scatter, args, VXKI_COUNT(args));
}

vxk_status vxki_cone_adjoint(vxk_context *ctx, const vxki_cone *cone, const vxki_adjoint_pass *pass,
                             const vxki_view_tables *tables, int64_t first)
{
    const bool fills_vectors = cone->size[0] - 2 * CONE_RIM >= FEWEST_CPU_HEIGHTS;
    if (has_sheets(tables, pass->weights) && (vxki_gpu_variant(ctx) || fills_vectors))
        return spread_sheets(ctx, cone, pass, tables, first);
    const vxki_form trace = ray_form(tables, "cone_trace", pass->staged.box);
    const vxki_form gather = ray_form(tables, "cone_adjoint", pass->sums.box);
    if (vxki_takes_gpu_form(ctx, &trace) && vxki_takes_gpu_form(ctx, &gather))
        return gather_rays(ctx, &trace, &gather, pass, tables, first);
    return scatter_rays(ctx, pass, tables, first);
}
