/* The launches of the exact adjoint: by sheets where the scan allows, and else ray by ray. */
#include "passes.h"

enum {
    RAY_BYTES = 32,     /* Of a cone_ray. */
    ENDS_BYTES = 8,     /* Where a ray enters and leaves. */
    SLABS_PER_CORE = 2, /* Evens out the load, though every slab traces every ray. */
    /* With fewer between the rims, most of a warp would be idle, or a CPU's vector not filled. */
    FEWEST_GPU_HEIGHTS = 9,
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
    static const vxki_kernel kernel = {.file = "conebeam/sheets_trace.cl",
                                       .name = "cone_trace_sheets"};
    st = vxki_launch_tiles(ctx, &kernel, pass->staged.box, args, VXKI_COUNT(args));
done:
    return st;
}

/* The voxels of use along the plan's main axis, and along q. */
static int64_t planes_of(cone_box volume, const cone_sheet_plan *plan)
{
    return volume.size[plan->axis] - 2 * plan->margin;
}

static int64_t width_of(cone_box volume, const cone_sheet_plan *plan)
{
    return volume.size[3 - plan->axis] - 2 * plan->margin;
}

static vxki_form sheets_gpu_form(cone_box volume, const cone_sheet_plan *plan, bool thin)
{
    const int64_t planes = planes_of(volume, plan);
    const int64_t runs = vxki_ceil_div(width_of(volume, plan), CONE_SHEET_RUN);
    const int64_t sets =
        vxki_ceil_div(plan->end_height - plan->first_height - plan->gap, CONE_SHEET_HEIGHTS);
    const vxki_grid lanes_along_a = {
        {vxki_ceil_div(planes, CONE_RAY_ROWS), runs, vxki_ceil_div(sets, CONE_RAY_LANES)},
        {CONE_RAY_LANES, CONE_RAY_ROWS, 1}};
    const vxki_grid lanes_across_planes = {
        {vxki_ceil_div(planes, CONE_RAY_LANES), vxki_ceil_div(runs, CONE_RAY_ROWS), sets},
        {CONE_RAY_LANES, CONE_RAY_ROWS, 1}};
    return (vxki_form){.kernel =
                           vxki_kernel_with("conebeam/sheets.cl", "cone_sheets", "-DTHIN=%d", thin),
                       .grid = thin ? lanes_across_planes : lanes_along_a,
                       .occupancy = {.enforced = CONE_SHEET_RESIDENT}};
}

static vxki_form sheets_cpu_form(cone_box volume, const cone_sheet_plan *plan)
{
    return (vxki_form){.kernel = {.file = "conebeam/sheets_cpu.cl", .name = "cone_sheets"},
                       .grid = {{vxki_ceil_div(planes_of(volume, plan), CONE_SHEET_CPU_PLANES),
                                 vxki_ceil_div(width_of(volume, plan), CONE_SHEET_CPU_RUN), 1},
                                {1, 1, 1}}};
}

static vxk_status launch_sheets(vxk_context *ctx, const vxki_adjoint_pass *pass,
                                const vxki_view_tables *tables, const sheet_tables *traced,
                                cone_sheet_plan plan)
{
    const cone_box volume = pass->sums.box;
    const vxki_arg args[] = {vxki_buffer_inout(pass->sums.image),
                             vxki_struct(&volume),
                             vxki_buffer_in(pass->staged.image),
                             vxki_struct(&pass->staged.box),
                             vxki_buffer_in(traced->sheets),
                             vxki_buffer_in(traced->ends),
                             vxki_buffer_in(tables->matrices),
                             vxki_buffer_in(tables->fans),
                             vxki_struct(&plan)};
    const int heights = volume.size[0], inner = heights - 2 * CONE_RIM;
    const bool thin = inner < FEWEST_GPU_HEIGHTS;
    plan.first_height = thin ? plan.margin : CONE_RIM;
    plan.end_height = heights - plan.first_height;
    const vxki_form body = sheets_gpu_form(volume, &plan, thin);
    const cone_sheet_plan of_rims = {
        .first = plan.first, .axis = plan.axis, .end_height = heights, .gap = inner};
    const vxki_form rims = sheets_gpu_form(volume, &of_rims, true);
    const bool has_rims = !thin && !plan.margin;
    if (!vxki_takes_gpu_form(ctx, &body) || (has_rims && !vxki_takes_gpu_form(ctx, &rims))) {
        const vxki_form cpu = sheets_cpu_form(volume, &plan);
        return vxki_launch_cpu(ctx, &cpu, args, VXKI_COUNT(args));
    }
    const vxk_status st = vxki_launch_gpu(ctx, &body, args, VXKI_COUNT(args));
    plan = of_rims;
    return st == VXK_OK && has_rims ? vxki_launch_gpu(ctx, &rims, args, VXKI_COUNT(args)) : st;
}

static vxk_status spread_sheets(vxk_context *ctx, const vxki_cone *cone,
                                const vxki_adjoint_pass *pass, const vxki_view_tables *tables,
                                int64_t first)
{
    vxk_status st;
    sheet_tables traced = {0};
    VXKI_TRY(trace_sheets(ctx, cone, pass, tables, first, &traced));
    for (int axis = 1; axis < 3; axis++) {
        const cone_sheet_plan plan = {.first = (int)first, .axis = axis, .margin = cone->margin};
        VXKI_TRY(launch_sheets(ctx, pass, tables, &traced, plan));
    }
done:
    vxk_image_release(traced.sheets);
    vxk_image_release(traced.ends);
    return st;
}

/* Ray by ray */

/* A kernel of adjoint.cl, with an item for each element of `box`. */
static vxki_form ray_form(const char *name, cone_box box)
{
    const int *n = box.size;
    return (vxki_form){
        .kernel = {.file = "conebeam/adjoint.cl", .name = name},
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
        .kernel = {.file = "conebeam/adjoint_cpu.cl", .name = "cone_adjoint"},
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
    const vxki_form trace = ray_form("cone_trace", pass->staged.box);
    const vxki_form gather = ray_form("cone_adjoint", pass->sums.box);
    if (vxki_takes_gpu_form(ctx, &trace) && vxki_takes_gpu_form(ctx, &gather))
        return gather_rays(ctx, &trace, &gather, pass, tables, first);
    return scatter_rays(ctx, pass, tables, first);
}
