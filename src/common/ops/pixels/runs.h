/* The host's side of the kernels that walk their images in runs, with pixels/runs.h. */
#ifndef VXKI_RUNS_H
#define VXKI_RUNS_H

#include "common/ops/op.h"
#include "kernels_cl/pixels/run_plan.h"

/* For `count` images of one size. All but the first may be NULL. Runs are at most `gpu_length` long
 * on a GPU, and shorter where that is needed to keep it busy. */
run_plan vxki_plan_runs(const vxk_context *ctx, const vxk_image *const *images, size_t count,
                        int gpu_length);

/* The most groups that the plan has work for. */
int64_t vxki_groups_with_runs(const vxk_context *ctx, const run_plan *plan);

/* Launches `groups` x `layers` groups, in whichever form the device takes. */
vxk_status vxki_launch_runs(vxk_context *ctx, const vxki_kernel *kernel, int64_t groups,
                            int64_t layers, vxki_occupancy occupancy, const vxki_arg *args,
                            size_t count);

#endif
