/* The launches that move SART's estimate. */
#include "kernels_cl/solvers/sart_view.h"
#include "sart.h"

/* In voxels: a voxel that the rays cross for less than this gets less than its whole update. */
static const double LEAST_PATH = 1e-3;

vxk_status vxki_sart_apply(vxk_context *ctx, const vxki_cone *cone, const vxki_back_pass *pass,
                           const vxki_view_tables *tables, int64_t first)
{
    const int *n = pass->dst.box.size;
    const vxki_form one_view = {.kernel = {.file = "solvers/sart_view.cl", .name = "sart_view"},
                                .grid = {{vxki_ceil_div(n[0], SART_VIEW_VOXELS * CONE_RAY_LANES),
                                          vxki_ceil_div(n[1], CONE_RAY_ROWS), n[2]},
                                         {CONE_RAY_LANES, CONE_RAY_ROWS, 1}},
                                .occupancy = {.enforced = SART_VIEW_RESIDENT}};
    const bool is_plain_view = pass->staged.box.size[2] == 1 && tables->upright && tables->flat;
    if (!is_plain_view || n[0] <= CONE_BACK_LANES || !vxki_takes_gpu_form(ctx, &one_view))
        return vxki_cone_back(ctx, cone, pass, tables, first);
    const cone_back_plan plan = vxki_plan_back(cone, pass, tables->upright);
    const vxki_arg args[] = {vxki_buffer_inout(pass->dst.image),
                             vxki_struct(&pass->dst.box),
                             vxki_buffer_in(pass->staged.image),
                             vxki_struct(&pass->staged.box),
                             vxki_buffer_in(tables->matrices),
                             vxki_i32((int32_t)first),
                             vxki_struct(&plan)};
    return vxki_launch_gpu(ctx, &one_view, args, VXKI_COUNT(args));
}

vxk_status vxki_sart_apply_matched(const vxki_sart *run, vxk_context *ctx, vxki_boxed estimate,
                                   vxk_image *sums, vxk_image *weights)
{
    const double *spacing = run->dst->geometry.spacing;
    const double least_weight = LEAST_PATH * fmin(spacing[0], fmin(spacing[1], spacing[2]));
    const vxki_arg args[] = {
        vxki_buffer_inout(estimate.image), vxki_struct(&estimate.box),
        vxki_buffer_inout(sums),           vxki_buffer_inout(weights),
        vxki_f32((float)least_weight),     vxki_f32(run->opts.positive ? 0 : -INFINITY)};
    return vxki_launch_stage(ctx, "cone_update", estimate.box, args, VXKI_COUNT(args));
}
