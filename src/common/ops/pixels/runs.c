#include "runs.h"

enum {
    RUNS_PER_GPU_GROUP = RUN_GPU_ITEMS / RUN_GPU_LANES,
    SHORTEST_GPU_RUN = 256,    /* One batch of loads for each lane. */
    GPU_RUNS_PER_UNIT = 32 * 8 /* Several for each warp, so that all finish at about one time. */
};

run_plan vxki_plan_runs(const vxk_context *ctx, const vxk_image *const *images, size_t count,
                        int gpu_length)
{
    const int64_t *size = vxki_size(images[0]), voxels = vxki_voxels(images[0]);
    bool rows_join = true, slices_join = true;
    for (size_t i = 0; i < count; i++) {
        if (!images[i])
            continue;
        const vxk_layout layout = vxki_layout(images[i]);
        rows_join &= layout.row == size[0];
        slices_join &= layout.slice == size[0] * size[1];
    }
    run_plan plan = {.line_length = size[0], .lines_per_slice = (int)size[1]};
    if (rows_join) {
        plan.line_length = slices_join ? voxels : size[0] * size[1];
        plan.lines_per_slice = 1;
    }

    plan.run_length = RUN_LONGEST;
    if (vxki_gpu_variant(ctx)) {
        const int64_t wanted = (int64_t)vxki_device_of(ctx)->info.compute_units * GPU_RUNS_PER_UNIT;
        plan.run_length = gpu_length;
        while (plan.run_length > SHORTEST_GPU_RUN && voxels / plan.run_length < wanted)
            plan.run_length /= 2;
    }
    plan.runs_per_line = vxki_ceil_div(plan.line_length, plan.run_length);
    plan.run_count = plan.runs_per_line * (voxels / plan.line_length);
    return plan;
}

int64_t vxki_groups_with_runs(const vxk_context *ctx, const run_plan *plan)
{
    return vxki_ceil_div(plan->run_count, vxki_gpu_variant(ctx) ? RUNS_PER_GPU_GROUP : 1);
}

vxk_status vxki_launch_runs(vxk_context *ctx, const vxki_kernel *kernel, int64_t groups,
                            int64_t layers, vxki_occupancy occupancy, const vxki_arg *args,
                            size_t count)
{
    vxki_form gpu = {
        .kernel = *kernel, .grid = vxki_grid_1d(groups, RUN_GPU_ITEMS), .occupancy = occupancy};
    vxki_form cpu = {.kernel = *kernel, .grid = vxki_grid_1d(groups, 1)};
    gpu.grid.groups[1] = cpu.grid.groups[1] = layers;
    return vxki_launch_either(ctx, &gpu, &cpu, args, count);
}
