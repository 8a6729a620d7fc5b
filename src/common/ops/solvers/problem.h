/* The least-squares problem of CGLS and total variation, in slabs and batches. If everything fits
 * one device, there is one of each.
 *
 * Stacks are kept times the root of the pixels' weights, and the projections here include that
 * factor. The solvers therefore see an unweighted problem. */
#ifndef VXKI_SOLVERS_PROBLEM_H
#define VXKI_SOLVERS_PROBLEM_H

#include "split.h"

#include <voxkern/solvers.h>

/* Places in a part's images. Those from VXKI_FIRST_OWN_IMAGE on are the solver's to name. */
enum {
    VXKI_ESTIMATE = 0,     /* Of a slab. */
    VXKI_MEASURED = 0,     /* Of a batch. */
    VXKI_ROOT_WEIGHTS = 1, /* Of a batch; NULL if there are no weights. */
    VXKI_FIRST_OWN_IMAGE = 2,
    VXKI_PART_IMAGES = 9
};

/* A slab or a batch: the same slices of several images. */
typedef struct vxki_part {
    vxk_context *ctx;
    int64_t first;
    vxk_image *images[VXKI_PART_IMAGES];
    struct vxki_part *previous, *next; /* NULL at the ends. */
} vxki_part;

typedef struct vxki_method {
    const char *caller;
    int32_t default_iterations;
    bool default_positive;
    int volumes, stacks;  /* That it keeps, but for the weights. */
    int positive_volumes; /* Further ones, with positivity. */
    int planes;           /* Single slices that the work on a slab uses. */
} vxki_method;

typedef struct vxki_problem {
    vxki_method method;
    vxk_solver_opts opts;
    bool positive;
    vxki_cone cone;
    vxk_image *dst;
    vxki_devices devices;
    vxki_split split;
    bool is_whole; /* The caller's images may go to the device. */
    vxki_part *slabs, *batches;
    int64_t *view_numbers; /* 0, 1, 2 ... */
    double weight_sum;
    vxk_solver_state state;
    bool has_ended;
} vxki_problem;

/* problem.c */

/* Checks the arguments, and loads the estimate and the projections. Call vxki_problem_end() after a
 * failure too. */
vxk_status vxki_problem_begin(vxki_problem *p, const vxki_method *method, vxk_context *ctx,
                              vxk_image *dst, const vxk_image *src, const vxk_scan *scan,
                              const vxk_solver_opts *opts, const vxk_solver_state *result);

/* Counts an iteration, from three sums of squares. Applies the stopping rules, and reports. */
vxk_status vxki_problem_advance(vxki_problem *p, double residual, double step, double estimate);

/* Delivers the estimate and the result if `status` allows, releases everything, and returns the
 * status of the whole call. */
vxk_status vxki_problem_end(vxki_problem *p, vxk_status status, vxk_solver_state *result);

/* parts.c. `parts` is the problem's slabs or its batches, and integers are places in their images.
 */

vxk_status vxki_parts_create(vxki_problem *p, const vxk_image *src);

void vxki_parts_release(vxki_problem *p);

/* Gives each part an unwritten image at `place`. */
vxk_status vxki_parts_add(vxki_part *parts, int place);

typedef vxk_status (*vxki_part_fn)(void *solver, vxki_part *part);

/* Calls `visit` for each part in order, and evicts that afterwards if need be. */
vxk_status vxki_parts_visit(const vxki_problem *p, vxki_part *parts, vxki_part_fn visit,
                            void *solver);

/* dst = a x + b y */
vxk_status vxki_part_combine(const vxki_part *part, int dst, double a, int x, double b, int y);

/* Adds the dot product of x and y to `sum`. */
vxk_status vxki_part_dot(const vxki_part *part, int x, int y, double *sum);

vxk_status vxki_problem_project(const vxki_problem *p, int stack, int volume);

/* The stack `scratch` becomes undefined, and may be `stack`. */
vxk_status vxki_problem_adjoint(const vxki_problem *p, int volume, int stack, int scratch);

#endif
