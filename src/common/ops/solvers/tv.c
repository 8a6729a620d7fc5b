/* Total variation, by Chambolle and Pock's method with the dual variables extrapolated:
 *
 *     y' = (y + s (A f - p)) / (1 + s)
 *     z' = z + m grad f, shortened to at most 1 at each voxel
 *     f' = f - (A^T (2 y' - y) + lambda grad^T (2 z' - z)) / (s (D + k mean D))
 *
 * D = A^T A 1 bounds A^T A from above, and m = k s mean D / (lambda |grad|^2) makes the rest of the
 * divisor bound the gradient's term. So the method converges for any s and k, which are pure
 * numbers: no step depends on units. */
#include "kernels_cl/solvers/tv.h"
#include "problem.h"

#include <voxkern/arithmetic.h>
#include <voxkern/reduce.h>

/* s. Its reciprocal is about the number of iterations over which momentum builds up. */
static const double DUAL_STEP = 0.06;
/* k. */
static const double GRADIENT_SHARE = 0.25;
/* Lambda, in standard deviations of the noise that back projection leaves in a voxel. */
static const double NOISE_MULTIPLE = 0.75;

enum {                            /* A slab's images. */
    FORCE = VXKI_FIRST_OWN_IMAGE, /* What moves the estimate, and then how far it moved. */
    CURVATURE,                    /* D */
    DUAL_X,                       /* z; NULL along an axis of one voxel. */
    DUAL_Y,
    DUAL_Z,
    FIRST_PLANE, /* Of the estimate, for the slab before; NULL if there is none. */
    OUTFLOW      /* The last plane of 2 z' - z along z, for the slab after. */
};

enum {                           /* A batch's. */
    DUAL = VXKI_FIRST_OWN_IMAGE, /* y */
    PROJECTED
};

typedef struct tv {
    vxki_problem problem;
    tv_steps steps;
    /* Over the pixels: with L the length of a ray in the volume, w L and w L^2; and the second
     * differences that can be taken, with the sum of their sizes. */
    double path_sum, path_squares, roughness, rough_pixels;
    double residual_squared, step_squared, estimate_squared;
} tv;

static vxk_status launch(const vxki_part *part, const char *name, const vxki_arg *args,
                         size_t count)
{
    const vxki_kernel kernel = {.file = "solvers/tv.cl", .name = name};
    return vxki_launch_over(part->ctx, &kernel, part->images[0], args, count);
}

/* Before the first iteration */

static vxk_status fill_ones(void *solver, vxki_part *slab)
{
    (void)solver;
    return vxk_fill(slab->ctx, slab->images[FORCE], 1);
}

static vxk_status add_sum(const vxki_part *part, int place, double *total)
{
    double sum = 0;
    const vxk_status st = vxk_sum(part->ctx, part->images[place], NULL, &sum);
    *total += sum;
    return st;
}

static vxk_status measure_roughness(void *solver, vxki_part *batch)
{
    vxk_status st;
    tv *t = solver;
    const vxki_arg args[] = {
        vxki_out(batch->images[DUAL]), vxki_buffer_out(batch->images[PROJECTED]),
        vxki_buffer_in(batch->images[VXKI_MEASURED]),
        vxki_buffer_in(batch->images[VXKI_ROOT_WEIGHTS]), vxki_i32(t->problem.cone.transposed)};
    VXKI_TRY(launch(batch, "tv_roughness", args, VXKI_COUNT(args)));
    VXKI_TRY(add_sum(batch, DUAL, &t->roughness));
    VXKI_TRY(add_sum(batch, PROJECTED, &t->rough_pixels));
    st = vxki_fill_bytes(batch->ctx, batch->images[DUAL], 0);
done:
    return st;
}

static vxk_status measure_paths(void *solver, vxki_part *batch)
{
    vxk_status st;
    tv *t = solver;
    VXKI_TRY(vxki_part_dot(batch, PROJECTED, PROJECTED, &t->path_squares));
    st = t->problem.opts.weights ? vxki_part_dot(batch, PROJECTED, VXKI_ROOT_WEIGHTS, &t->path_sum)
                                 : add_sum(batch, PROJECTED, &t->path_sum);
done:
    return st;
}

/* Noise of deviation n in the pixels leaves about n sqrt(h) in a back-projected voxel, where h is
 * the diagonal of A^T A, and lambda has to outweigh that. In clean data the second differences
 * measure the edges that voxels cannot follow, which act as noise does. */
static double default_weight(const tv *t)
{
    const vxki_problem *p = &t->problem;
    const double *spacing = p->dst->geometry.spacing;
    const double voxel = sqrt(spacing[p->cone.axis[1]] * spacing[p->cone.axis[2]]);
    /* Second differences have 6 times the variance, and a Gaussian's mean size is sqrt(2 / pi). */
    const double noise = t->roughness / fmax(t->rough_pixels, 1) / sqrt(12 / VXKI_PI);
    const double diagonal = voxel * t->path_sum / (double)vxki_voxels(p->dst);
    return NOISE_MULTIPLE * noise * sqrt(diagonal) * voxel;
}

static void choose_steps(tv *t)
{
    vxki_problem *p = &t->problem;
    const double weight = (p->opts.tv_weight > 0 ? p->opts.tv_weight : default_weight(t)) *
                          (p->opts.tv_strength > 0 ? p->opts.tv_strength : 1);
    const double *spacing = p->dst->geometry.spacing;
    const double damping = GRADIENT_SHARE * t->path_squares / (double)vxki_voxels(p->dst);
    double gradient_norm_squared = 0;
    for (int a = 0; a < 3; a++)
        gradient_norm_squared += vxki_size(p->dst)[a] > 1 ? 4 / (spacing[a] * spacing[a]) : 0;

    p->state.tv_weight = weight;
    t->steps = (tv_steps){.damping = (float)damping,
                          .primal = (float)(1 / DUAL_STEP),
                          .least = p->positive ? 0 : -INFINITY};
    for (int a = 0; a < 3 && weight * gradient_norm_squared > 0; a++) {
        t->steps.dual[a] =
            (float)(DUAL_STEP * damping / gradient_norm_squared / weight / spacing[a]);
        t->steps.force[a] = (float)(weight / spacing[a]);
    }
}

static vxk_status share_first_plane(const vxki_part *slab)
{
    vxk_status st = VXK_OK;
    vxk_image *plane = NULL;
    if (slab->previous) {
        VXKI_TRY(vxki_crop_slices(slab->images[VXKI_ESTIMATE], 0, 1, &plane));
        st = vxk_copy(slab->ctx, slab->images[FIRST_PLANE], plane);
    }
done:
    vxk_image_release(plane);
    return st;
}

static vxk_status prepare_slab(void *solver, vxki_part *slab)
{
    vxk_status st;
    const int64_t *size = vxki_size(((const tv *)solver)->problem.dst);
    for (int a = 0; a < 3; a++) {
        if (size[a] == 1)
            continue;
        vxk_image **dual = &slab->images[DUAL_X + a];
        VXKI_TRY(vxk_image_create_like(slab->ctx, slab->images[VXKI_ESTIMATE], VXK_F32, dual));
        VXKI_TRY(vxki_fill_bytes(slab->ctx, *dual, 0));
    }
    if (slab->previous)
        VXKI_TRY(vxki_scratch(VXK_F32, size[0], size[1], 1, &slab->images[FIRST_PLANE]));
    if (slab->next)
        VXKI_TRY(vxki_scratch(VXK_F32, size[0], size[1], 1, &slab->images[OUTFLOW]));
    st = share_first_plane(slab);
done:
    return st;
}

static vxk_status prepare(tv *t)
{
    vxk_status st;
    const vxki_problem *p = &t->problem;
    VXKI_TRY(vxki_parts_add(p->slabs, FORCE));
    VXKI_TRY(vxki_parts_add(p->slabs, CURVATURE));
    VXKI_TRY(vxki_parts_add(p->batches, DUAL));
    VXKI_TRY(vxki_parts_add(p->batches, PROJECTED));
    VXKI_TRY(vxki_parts_visit(p, p->batches, measure_roughness, t));
    VXKI_TRY(vxki_parts_visit(p, p->slabs, fill_ones, NULL));
    VXKI_TRY(vxki_problem_project(p, PROJECTED, FORCE));
    VXKI_TRY(vxki_parts_visit(p, p->batches, measure_paths, t));
    VXKI_REQUIRE(t->path_squares > 0, VXK_ERR_ARG,
                 "%s: no ray that has a weight meets the volume; check its origin and spacing",
                 p->method.caller);
    VXKI_TRY(vxki_problem_adjoint(p, CURVATURE, PROJECTED, PROJECTED));
    choose_steps(t);
    st = vxki_parts_visit(p, p->slabs, prepare_slab, t);
done:
    return st;
}

/* The iterations */

/* Turns the projected estimate into 2 y' - y. */
static vxk_status update_batch(void *solver, vxki_part *batch)
{
    vxk_status st;
    tv *t = solver;
    const double keep = 1 / (1 + DUAL_STEP), take = DUAL_STEP * keep;
    VXKI_TRY(vxki_part_combine(batch, PROJECTED, 1, PROJECTED, -1, VXKI_MEASURED));
    VXKI_TRY(vxki_part_dot(batch, PROJECTED, PROJECTED, &t->residual_squared));
    VXKI_TRY(vxki_part_combine(batch, DUAL, keep, DUAL, take, PROJECTED));
    /* With y = (y' - take * residual) / keep. */
    st = vxki_part_combine(batch, PROJECTED, 1 - DUAL_STEP, DUAL, DUAL_STEP, PROJECTED);
done:
    return st;
}

static vxk_status compare_with_views(tv *t)
{
    const vxki_problem *p = &t->problem;
    t->residual_squared = 0;
    const vxk_status st = vxki_problem_project(p, PROJECTED, VXKI_ESTIMATE);
    return st == VXK_OK ? vxki_parts_visit(p, p->batches, update_batch, t) : st;
}

/* The slab after has yet to move, and the one before has moved, as both planes need. */
static vxk_status update_slab(void *solver, vxki_part *slab)
{
    vxk_status st;
    tv *t = solver;
    vxk_image *const *own = slab->images;
    const vxk_image *after = slab->next ? slab->next->images[FIRST_PLANE] : NULL;
    const vxk_image *inflow = slab->previous ? slab->previous->images[OUTFLOW] : NULL;
    const vxki_arg withdraw[] = {vxki_inout(own[FORCE]), vxki_buffer_in(own[DUAL_X]),
                                 vxki_buffer_in(own[DUAL_Y]), vxki_buffer_in(own[DUAL_Z]),
                                 vxki_struct(&t->steps)};
    VXKI_TRY(launch(slab, "tv_withdraw", withdraw, VXKI_COUNT(withdraw)));
    const vxki_arg ascend[] = {vxki_in(own[VXKI_ESTIMATE]),    vxki_buffer_in(after),
                               vxki_buffer_inout(own[DUAL_X]), vxki_buffer_inout(own[DUAL_Y]),
                               vxki_buffer_inout(own[DUAL_Z]), vxki_buffer_out(own[OUTFLOW]),
                               vxki_struct(&t->steps)};
    VXKI_TRY(launch(slab, "tv_ascend", ascend, VXKI_COUNT(ascend)));
    const vxki_arg descend[] = {vxki_inout(own[VXKI_ESTIMATE]), vxki_buffer_inout(own[FORCE]),
                                vxki_buffer_in(own[CURVATURE]), vxki_buffer_in(own[DUAL_X]),
                                vxki_buffer_in(own[DUAL_Y]),    vxki_buffer_in(own[DUAL_Z]),
                                vxki_buffer_in(inflow),         vxki_struct(&t->steps)};
    VXKI_TRY(launch(slab, "tv_descend", descend, VXKI_COUNT(descend)));
    VXKI_TRY(share_first_plane(slab));
    if (inflow && t->problem.split.evicts)
        VXKI_TRY(vxk_image_evict(inflow));
    VXKI_TRY(vxki_part_dot(slab, FORCE, FORCE, &t->step_squared));
    st = vxki_part_dot(slab, VXKI_ESTIMATE, VXKI_ESTIMATE, &t->estimate_squared);
done:
    return st;
}

static vxk_status iterate(tv *t)
{
    vxk_status st;
    vxki_problem *p = &t->problem;
    t->step_squared = t->estimate_squared = 0;
    VXKI_TRY(vxki_problem_adjoint(p, FORCE, PROJECTED, PROJECTED));
    VXKI_TRY(vxki_parts_visit(p, p->slabs, update_slab, t));
    VXKI_TRY(compare_with_views(t));
    st = vxki_problem_advance(p, t->residual_squared, t->step_squared, t->estimate_squared);
done:
    return st;
}

vxk_status vxk_tv(vxk_context *ctx, vxk_image *dst, const vxk_image *src, const vxk_scan *scan,
                  const vxk_solver_opts *opts, vxk_solver_state *result)
{
    static const vxki_method method = {.caller = "total variation",
                                       .default_iterations = 200,
                                       .default_positive = true,
                                       .volumes = 6,
                                       .stacks = 3,
                                       .planes = 4};
    vxk_status st;
    tv t = {0};
    VXKI_TRY(vxki_problem_begin(&t.problem, &method, ctx, dst, src, scan, opts, result));
    VXKI_TRY(prepare(&t));
    VXKI_TRY(compare_with_views(&t));
    while (!t.problem.has_ended)
        VXKI_TRY(iterate(&t));
done:
    return vxki_problem_end(&t.problem, st, result);
}
