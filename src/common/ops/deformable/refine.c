/* Adam on a level. The unknown is smoothed before it is added to the field, so its gradient is the
 * smoothed gradient, and each step is smoothed too. The count of steps is fixed: nothing is read.
 */
#include "objective.h"
#include "stages.h"

static const double KEEP_MEAN = 0.9, KEEP_SQUARE = 0.99;
static const double STEP = 0.2;     /* In sides of the level's voxels. */
static const double EPSILON = 1e-2; /* A gradient, per such side, too faint for a full step. */

/* Work between reports: a tenth of a second on a CPU core, and a millisecond on a GPU. */
static const double WORK_BETWEEN_REPORTS = 1e7;

vxk_status vxki_pace_add(vxk_context *ctx, vxki_pace *pace, double work)
{
    vxk_status st = VXK_OK;
    pace->queued += work;
    if (!pace->progress ||
        pace->queued - pace->reported < fmin(WORK_BETWEEN_REPORTS, pace->total / 8))
        return VXK_OK;
    vxk_fence *earlier = pace->fence;
    pace->fence = NULL;
    VXKI_TRY(vxk_fence_create(ctx, &pace->fence));
    if (earlier)
        VXKI_TRY(vxk_fence_wait(earlier));
    st = vxki_progress(pace->progress, pace->user,
                       pace->first + (1 - pace->first) * pace->reported / pace->total);
    pace->reported = pace->queued;
done:
    vxk_fence_release(earlier);
    return st;
}

static adam_plan plan_step(const vxki_level *level, int step)
{
    const double fading = fmin(1, 2.0 * (level->steps - step) / level->steps);
    return (adam_plan){.keep_mean = (float)KEEP_MEAN,
                       .keep_square = (float)KEEP_SQUARE,
                       .step =
                           (float)(STEP * level->side * fading / (1 - pow(KEEP_MEAN, step + 1))),
                       .unbias_square = (float)(1 / (1 - pow(KEEP_SQUARE, step + 1))),
                       .epsilon = (float)(EPSILON / level->side)};
}

vxk_status vxki_refine(const vxki_pair *pair, const vxki_level *level, vxk_image *u,
                       vxki_pace *pace)
{
    static const vxki_kernel adam = VXKI_DEFORMABLE_KERNEL("nodes.cl", "adam_step");
    vxk_status st;
    vxk_context *ctx = pair->ctx;
    const lattice *l = &level->lattice;
    vxki_objective objective;
    vxk_image *gradient = NULL, *moments = NULL, *steps = NULL;
    VXKI_TRY(vxki_objective_open(pair, level, &objective));
    VXKI_TRY(vxki_node_array(ctx, l, 3, &gradient));
    VXKI_TRY(vxki_node_array(ctx, l, 4, &moments));
    VXKI_TRY(vxki_node_array(ctx, l, 3, &steps));
    for (int step = 0; step < level->steps; step++) {
        VXKI_TRY(vxki_objective_gradient(&objective, u, gradient));
        const adam_plan plan = plan_step(level, step);
        const vxki_arg args[] = {vxki_buffer_inout(steps), vxki_buffer_inout(moments),
                                 vxki_buffer_in(gradient), vxki_struct(l), vxki_struct(&plan)};
        VXKI_TRY(vxki_launch_nodes(ctx, &adam, l, args, VXKI_COUNT(args)));
        VXKI_TRY(vxki_add_smoothed(ctx, u, steps, l, 1, (double[]){1, 1, 1}));
        VXKI_TRY(vxki_pace_add(ctx, pace, (double)vxki_product(l->voxels)));
    }
done:
    vxki_objective_close(&objective);
    vxk_image_release(gradient);
    vxk_image_release(moments);
    vxk_image_release(steps);
    return st;
}
