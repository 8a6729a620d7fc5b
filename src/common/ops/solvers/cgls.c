/* Conjugate gradients for least squares.
 *
 * With positivity, voxels at 0 that would fall are left out of the gradient and the direction, and
 * Polak and Ribiere's factor restarts the method when that set changes much. A step is bent to stay
 * above 0, projected again, and shortened if it would barely lower the residual. */
#include "problem.h"

#include <voxkern/expression.h>

enum {                              /* A slab's images. */
    DESCENT = VXKI_FIRST_OWN_IMAGE, /* Minus the gradient. */
    DIRECTION,
    LAST_DESCENT /* Only with positivity. */
};

enum { /* A batch's. */
    RESIDUAL = VXKI_MEASURED,
    PROJECTED = VXKI_FIRST_OWN_IMAGE
};

/* Only a whole bent step puts voxels on 0. It lowers the residual if the best length is over half
 * of it, and is taken from this share on. */
static const double WHOLE_STEP_SHARE = 0.6;

typedef struct cgls {
    vxki_problem problem;
    double last_descent_squared;
    double inertia; /* How much of the last direction is in the next. */
    double length;  /* Of the step, in directions. */
    struct sums {
        double descent_squared, descent_overlap;
        double projected_squared, projected_overlap;
        double residual_squared, direction_squared, estimate_squared;
    } sums;
} cgls;

/* Works out a formula in the estimate f, the image x at `place`, the step's length t. */
static vxk_status apply(const cgls *c, const vxki_part *slab, int dst, const char *formula,
                        int place)
{
    const vxk_operand operands[] = {{.name = "f", .image = slab->images[VXKI_ESTIMATE]},
                                    {.name = "x", .image = slab->images[place]},
                                    {.name = "t", .number = c->length}};
    return vxk_evaluate(slab->ctx, slab->images[dst], formula, operands, VXKI_COUNT(operands));
}

static vxk_status keep_feasible(const cgls *c, const vxki_part *slab, int place)
{
    return apply(c, slab, place, "where(f > 0 or x > 0, x, 0)", place);
}

static vxk_status subtract_start(void *solver, vxki_part *batch)
{
    (void)solver;
    return vxki_part_combine(batch, RESIDUAL, 1, RESIDUAL, -1, PROJECTED);
}

static vxk_status measure_descent(void *solver, vxki_part *slab)
{
    vxk_status st;
    cgls *c = solver;
    if (c->problem.positive) {
        VXKI_TRY(keep_feasible(c, slab, DESCENT));
        if (c->problem.state.iterations)
            VXKI_TRY(vxki_part_dot(slab, DESCENT, LAST_DESCENT, &c->sums.descent_overlap));
        VXKI_TRY(vxk_copy(slab->ctx, slab->images[LAST_DESCENT], slab->images[DESCENT]));
    }
    st = vxki_part_dot(slab, DESCENT, DESCENT, &c->sums.descent_squared);
done:
    return st;
}

static vxk_status turn(void *solver, vxki_part *slab)
{
    const cgls *c = solver;
    if (c->inertia == 0)
        return vxk_copy(slab->ctx, slab->images[DIRECTION], slab->images[DESCENT]);
    const vxk_status st = vxki_part_combine(slab, DIRECTION, 1, DESCENT, c->inertia, DIRECTION);
    return st == VXK_OK && c->problem.positive ? keep_feasible(c, slab, DIRECTION) : st;
}

static vxk_status bend(void *solver, vxki_part *slab)
{
    return apply(solver, slab, DIRECTION, "max(x, -f / t)", DIRECTION);
}

static vxk_status measure_projected(void *solver, vxki_part *batch)
{
    cgls *c = solver;
    const vxk_status st = vxki_part_dot(batch, PROJECTED, PROJECTED, &c->sums.projected_squared);
    return st == VXK_OK ? vxki_part_dot(batch, PROJECTED, RESIDUAL, &c->sums.projected_overlap)
                        : st;
}

/* Finds the length, of 0 or more, that leaves the least residual. The textbook's shorter
 * formula diverges once rounding is all that is left of the gradient. */
static vxk_status search_line(cgls *c)
{
    vxk_status st;
    const vxki_problem *p = &c->problem;
    struct sums *sums = &c->sums;
    sums->projected_squared = sums->projected_overlap = 0;
    VXKI_TRY(vxki_problem_project(p, PROJECTED, DIRECTION));
    VXKI_TRY(vxki_parts_visit(p, p->batches, measure_projected, c));
    c->length = sums->projected_overlap > 0 ? sums->projected_overlap / sums->projected_squared : 0;
done:
    return st;
}

static vxk_status find_step(cgls *c, double inertia)
{
    vxk_status st;
    const vxki_problem *p = &c->problem;
    c->inertia = inertia;
    VXKI_TRY(vxki_parts_visit(p, p->slabs, turn, c));
    VXKI_TRY(search_line(c));
    if (p->positive && c->length > 0) {
        VXKI_TRY(vxki_parts_visit(p, p->slabs, bend, c));
        const double whole = c->length;
        st = search_line(c);
        c->length = c->length >= WHOLE_STEP_SHARE * whole ? whole : c->length;
    }
done:
    return st;
}

static vxk_status move_estimate(void *solver, vxki_part *slab)
{
    vxk_status st;
    cgls *c = solver;
    if (c->length > 0)
        VXKI_TRY(c->problem.positive ? apply(c, slab, VXKI_ESTIMATE,
                                             "where(x > -f / t, max(f + t * x, 0), 0)", DIRECTION)
                                     : vxki_part_combine(slab, VXKI_ESTIMATE, 1, VXKI_ESTIMATE,
                                                         c->length, DIRECTION));
    VXKI_TRY(vxki_part_dot(slab, DIRECTION, DIRECTION, &c->sums.direction_squared));
    st = vxki_part_dot(slab, VXKI_ESTIMATE, VXKI_ESTIMATE, &c->sums.estimate_squared);
done:
    return st;
}

static vxk_status move_residual(void *solver, vxki_part *batch)
{
    cgls *c = solver;
    const vxk_status st = vxki_part_combine(batch, RESIDUAL, 1, RESIDUAL, -c->length, PROJECTED);
    return st == VXK_OK ? vxki_part_dot(batch, RESIDUAL, RESIDUAL, &c->sums.residual_squared) : st;
}

static vxk_status iterate(cgls *c)
{
    vxk_status st;
    vxki_problem *p = &c->problem;
    const struct sums *sums = &c->sums;
    c->sums = (struct sums){0};
    VXKI_TRY(vxki_problem_adjoint(p, DESCENT, RESIDUAL, PROJECTED));
    VXKI_TRY(vxki_parts_visit(p, p->slabs, measure_descent, c));
    const double fresh = fmax(sums->descent_squared - sums->descent_overlap, 0);
    VXKI_TRY(find_step(c, c->last_descent_squared > 0 ? fresh / c->last_descent_squared : 0));
    if (c->length == 0 && c->inertia > 0)
        VXKI_TRY(find_step(c, 0));
    c->last_descent_squared = sums->descent_squared;

    VXKI_TRY(vxki_parts_visit(p, p->slabs, move_estimate, c));
    VXKI_TRY(vxki_parts_visit(p, p->batches, move_residual, c));
    st = vxki_problem_advance(p, sums->residual_squared,
                              c->length * c->length * sums->direction_squared,
                              sums->estimate_squared);
done:
    return st;
}

vxk_status vxk_cgls(vxk_context *ctx, vxk_image *dst, const vxk_image *src, const vxk_scan *scan,
                    const vxk_solver_opts *opts, vxk_solver_state *result)
{
    static const vxki_method method = {.caller = "CGLS",
                                       .default_iterations = 20,
                                       .volumes = 3,
                                       .positive_volumes = 1,
                                       .stacks = 2};
    vxk_status st;
    cgls c = {0};
    vxki_problem *p = &c.problem;
    VXKI_TRY(vxki_problem_begin(p, &method, ctx, dst, src, scan, opts, result));
    VXKI_REQUIRE(p->opts.tv_weight == 0 && p->opts.tv_strength == 0, VXK_ERR_ARG,
                 "CGLS takes no weight or strength of total variation");
    VXKI_TRY(vxki_parts_add(p->slabs, DESCENT));
    VXKI_TRY(vxki_parts_add(p->slabs, DIRECTION));
    if (p->positive)
        VXKI_TRY(vxki_parts_add(p->slabs, LAST_DESCENT));
    VXKI_TRY(vxki_parts_add(p->batches, PROJECTED));
    if (p->opts.start) {
        VXKI_TRY(vxki_problem_project(p, PROJECTED, VXKI_ESTIMATE));
        VXKI_TRY(vxki_parts_visit(p, p->batches, subtract_start, NULL));
    }
    while (!p->has_ended)
        VXKI_TRY(iterate(&c));
done:
    return vxki_problem_end(p, st, result);
}
