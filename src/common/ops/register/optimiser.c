/* Quasi-Newton (BFGS) ascent from central differences. A device scores a batch for little more
 * than one pose, so each step is two batches for all candidates: the differences, then a few
 * lengths along the direction. */
#include "objective.h"

enum {
    N = VXKI_MOST_PARAMS,
    LENGTHS = 3
};
/* Of the Newton step. The curvature is only a guess, so a shorter and a longer one are tried too.
 */
static const double STEP_LENGTHS[LENGTHS] = {0.4, 1, 2};
/* Of the mean curvature. It keeps a flat direction from taking the whole step. */
static const double LEAST_CURVATURE = 0.3;
/* The cosine between a step and the gradient's change, below which noise would spoil the update. */
static const double LEAST_ALIGNMENT = 0.05;

/* One candidate's way up. */
typedef struct ascent {
    vxki_candidate *candidate; /* Always the best pose so far. */
    vxk_transform origin;      /* Where x is 0. */
    double x[N], gradient[N], last_step[N], direction[N];
    double inverse_hessian[N][N]; /* Of minus the merit. */
    double probe;
    bool has_curvature;
} ascent;

/* The ascents that are scored together; the first `active` are still going. */
typedef struct batch {
    const vxki_objective *objective;
    const vxki_body *body;
    vxki_optimiser settings;
    int n; /* Parameters. */
    ascent *ascents;
    size_t active;
    vxki_candidate *trials;
} batch;

static double dot(const double *a, const double *b, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

static vxk_transform pose_along(const batch *b, const ascent *c, const double *direction,
                                double length)
{
    double x[N];
    for (int i = 0; i < b->n; i++)
        x[i] = c->x[i] + length * direction[i];
    return vxki_pose_moved(b->body, b->settings.model, &c->origin, x);
}

/* From second differences. Where the merit is not concave, the others' mean stands in. */
static void guess_curvature(ascent *c, const vxki_candidate *probes, int n)
{
    double bends[N], mean = 0;
    for (int i = 0; i < n; i++) {
        bends[i] = (2 * c->candidate->merit - probes[2 * i].merit - probes[2 * i + 1].merit) /
                   (c->probe * c->probe);
        mean += fabs(bends[i]) / n;
    }
    memset(c->inverse_hessian, 0, sizeof c->inverse_hessian);
    for (int i = 0; i < n && mean > 0; i++)
        c->inverse_hessian[i][i] = 1 / fmax(bends[i], LEAST_CURVATURE * mean);
    c->has_curvature = true;
}

/* `change` is the fall of the gradient over the last step. */
static void update_curvature(ascent *c, const double *change, int n)
{
    const double *step = c->last_step, along = dot(step, change, n);
    if (along <= LEAST_ALIGNMENT * sqrt(dot(step, step, n) * dot(change, change, n)))
        return;
    double mapped[N];
    for (int i = 0; i < n; i++)
        mapped[i] = dot(c->inverse_hessian[i], change, n);
    const double gain = (1 + dot(change, mapped, n) / along) / along;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c->inverse_hessian[i][j] +=
                gain * step[i] * step[j] - (mapped[i] * step[j] + step[i] * mapped[j]) / along;
}

static void choose_direction(ascent *c, const vxki_candidate *probes, int n, double reach)
{
    double change[N];
    for (int i = 0; i < n; i++) {
        const double slope = (probes[2 * i].merit - probes[2 * i + 1].merit) / (2 * c->probe);
        change[i] = c->gradient[i] - slope;
        c->gradient[i] = slope;
    }
    if (c->has_curvature)
        update_curvature(c, change, n);
    else
        guess_curvature(c, probes, n);
    for (int i = 0; i < n; i++)
        c->direction[i] = dot(c->inverse_hessian[i], c->gradient, n);
    const double length = sqrt(dot(c->direction, c->direction, n));
    for (int i = 0; i < n && length > reach; i++)
        c->direction[i] *= reach / length;
}

/* At the first step, the candidates themselves are scored in the same batch. */
static vxk_status find_directions(batch *b, bool is_first_step)
{
    const size_t each = 2 * (size_t)b->n;
    vxki_candidate *starts = b->trials + b->active * each;
    const size_t start_count = is_first_step ? b->active : 0;
    for (size_t k = 0; k < b->active; k++)
        for (size_t t = 0; t < each; t++) {
            const ascent *c = &b->ascents[k];
            double axis[N] = {0};
            axis[t / 2] = t % 2 ? -1 : 1;
            b->trials[k * each + t].pose = pose_along(b, c, axis, c->probe);
        }
    for (size_t k = 0; k < start_count; k++)
        starts[k].pose = b->ascents[k].origin;
    const vxk_status st =
        vxki_objective_score(b->objective, b->trials, b->active * each + start_count);
    if (st != VXK_OK)
        return st;
    for (size_t k = 0; k < start_count; k++)
        *b->ascents[k].candidate = starts[k];
    for (size_t k = 0; k < b->active; k++)
        choose_direction(&b->ascents[k], b->trials + k * each, b->n, b->settings.reach);
    return VXK_OK;
}

/* Returns whether there is more to gain. */
static bool take_best_step(ascent *c, const vxki_candidate *trials, int n, double tolerance)
{
    double length = 0;
    for (int t = 0; t < LENGTHS; t++)
        if (trials[t].merit > c->candidate->merit) {
            *c->candidate = trials[t];
            length = STEP_LENGTHS[t];
        }
    for (int i = 0; i < n; i++) {
        c->last_step[i] = length * c->direction[i];
        c->x[i] += c->last_step[i];
    }
    if (sqrt(dot(c->direction, c->direction, n)) * fmax(length, 1) < tolerance)
        return false;
    if (length == 0) { /* The differences were too wide to point uphill. */
        c->probe /= 2;
        c->has_curvature = false;
    }
    return c->probe >= tolerance;
}

static vxk_status step(batch *b, bool is_first)
{
    vxk_status st;
    VXKI_TRY(find_directions(b, is_first));
    for (size_t k = 0; k < b->active; k++)
        for (size_t t = 0; t < LENGTHS; t++)
            b->trials[k * LENGTHS + t].pose =
                pose_along(b, &b->ascents[k], b->ascents[k].direction, STEP_LENGTHS[t]);
    VXKI_TRY(vxki_objective_score(b->objective, b->trials, b->active * LENGTHS));

    size_t still_active = 0;
    for (size_t k = 0; k < b->active; k++)
        if (take_best_step(&b->ascents[k], b->trials + k * LENGTHS, b->n, b->settings.tolerance))
            b->ascents[still_active++] = b->ascents[k];
    b->active = still_active;
done:
    return st;
}

vxk_status vxki_optimise(const vxki_objective *objective, const vxki_body *body,
                         vxki_optimiser settings, vxki_candidate *candidates, size_t count)
{
    vxk_status st = VXK_OK;
    batch b = {.objective = objective,
               .body = body,
               .settings = settings,
               .n = vxki_param_count(body, settings.model),
               .active = count};
    VXKI_NEW(b.ascents, count);
    VXKI_NEW(b.trials, count * (2 * (size_t)b.n + 1));
    for (size_t k = 0; k < count; k++)
        b.ascents[k] = (ascent){
            .candidate = &candidates[k], .origin = candidates[k].pose, .probe = settings.probe};
    for (int s = 0; s < settings.most_steps && b.active; s++)
        VXKI_TRY(step(&b, s == 0));
done:
    free(b.ascents);
    free(b.trials);
    return st;
}
