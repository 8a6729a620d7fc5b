/* Solves for the poses of all views together, by Gauss-Newton steps on weighted least squares.
 *
 * - A bead is less sure along its view's z than across it. Both scatters are estimated on the way.
 * - A step moves the specimen's space, and both views of a pair take its effect at one point, the
 *   bead's likeliest place. Shrinking everything then gains nothing, so no view's shape is fixed.
 * - Each view's strain has a normal prior, whose width is the likeliest of a few. Rigid views thus
 *   stay nearly rigid, and many beads overrule the prior where they are not. */
#include "cholesky.h"
#include "network.h"

/* The widths of the prior. */
static const double STRAINS[] = {0.001, 0.003, 0.01, 0.03, 0.1};
/* The uncertainty assumes the widest prior that the beads allow: within this of the likeliest, in
 * twice the logarithm of the likelihood. */
static const double ALLOWED_UNLIKENESS = 6;
/* In voxels: the least scatter that is assumed, and the step that ends the iteration. */
static const double LEAST_SCATTER = 0.005, SETTLED_STEP = 1e-4;
/* A pair's weight halves at this square of its distance in deviations, as for blended beads. */
static const double OUTLIER_SQUARE = 12;
/* A link bears this many times its own residual, or this many voxels. */
static const double BEARABLE_RESIDUALS = 2.5, BEARABLE_VOXELS = 1;
/* Chance explains this many times the variance of a link's own fit. */
static const double CHANCE_MISCLOSURES = 3;

enum {
    RIGID_UNKNOWNS = 6,   /* A shift and a turn, */
    AFFINE_UNKNOWNS = 12, /* and then the strains. */
    MOST_STEPS = 30
};
static const int STRAIN_AXES[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}};

enum {
    LATERAL,
    AXIAL
};

typedef struct adjustment {
    vxki_network *network;
    int unknowns;                    /* Of each view. */
    int offsets[VXK_MAX_VIEWS];      /* Of each placed view's among all. */
    uint8_t *seen[VXK_MAX_VIEWS];    /* In how many links each bead is. */
    vxki_point centre;               /* Of turns and strains. */
    double variances[2];             /* In square voxels. */
    double observed[2], expected[2]; /* Sums that correct those. */
    double *normal, *gradient;       /* Of the pairs alone. */
    vxki_cholesky system;            /* With the prior. */
    double *step;
} adjustment;

double vxki_link_tension(const vxki_network *network, const vxki_link *link)
{
    const double own = link->match.residual;
    const double bearable =
        fmax(BEARABLE_RESIDUALS * own, BEARABLE_VOXELS * vxki_link_voxel(network, link));
    return sqrt(fmax(link->residual * link->residual - own * own, 0)) / bearable;
}

static vxk_status measure_links(vxki_network *network)
{
    vxk_status st = VXK_OK;
    for (vxki_link *link = network->links; link < network->links + network->link_count; link++) {
        const vxki_view *fixed = &network->views[link->fixed],
                        *moving = &network->views[link->moving];
        if (!link->match.pairs.count || !fixed->placed)
            continue;
        vxk_transform between;
        VXKI_TRY(vxk_transform_invert(&moving->pose, &between));
        between = vxki_compose(&between, &fixed->pose);
        link->residual = vxki_pairs_residual(&link->match.pairs, &between);
    }
done:
    return st;
}

/* How each unknown moves the point `at` of the specimen. */
static void derivatives(const adjustment *a, vxki_point at, vxki_point moves[AFFINE_UNKNOWNS])
{
    const vxki_point arm = vxki_minus(at, a->centre);
    memset(moves, 0, AFFINE_UNKNOWNS * sizeof *moves);
    for (int axis = 0; axis < 3; axis++) {
        moves[axis].at[axis] = 1;
        moves[3 + axis] = vxki_across(moves[axis], arm);
    }
    for (int s = 0; s < 6; s++) {
        const int first = STRAIN_AXES[s][0], second = STRAIN_AXES[s][1];
        moves[RIGID_UNKNOWNS + s].at[first] = arm.at[second];
        moves[RIGID_UNKNOWNS + s].at[second] = arm.at[first];
    }
}

/* A view's three axes in the specimen's space, each a voxel long, and a bead's covariance there. */
typedef struct bead_scatter {
    vxki_point axes[3];
    vxk_transform covariance;
} bead_scatter;

static bead_scatter scatter_in(const adjustment *a, const vxki_view *view)
{
    bead_scatter s = {0};
    for (int axis = 0; axis < 3; axis++) {
        vxki_point step = {{0}};
        step.at[axis] = 1;
        step = vxki_turned(&view->from_voxels, step);
        s.axes[axis] = vxki_turned(&view->pose, vxki_times(step, view->voxel / vxki_norm(step)));
        for (int k = 0; k < 9; k++)
            s.covariance.m[k / 3][k % 3] += a->variances[axis == 2 ? AXIAL : LATERAL] *
                                            s.axes[axis].at[k / 3] * s.axes[axis].at[k % 3];
    }
    return s;
}

/* The sums over one link's pairs, for the unknowns of its fixed view. */
typedef struct link_sums {
    double normal[AFFINE_UNKNOWNS][AFFINE_UNKNOWNS], gradient[AFFINE_UNKNOWNS];
} link_sums;

static void add_to_sums(const adjustment *a, vxki_point at, const vxk_transform *precision,
                        vxki_point pull, double weight, link_sums *sums)
{
    vxki_point moves[AFFINE_UNKNOWNS];
    derivatives(a, at, moves);
    for (int r = 0; r < a->unknowns; r++) {
        const vxki_point weighted = vxki_times(vxki_turned(precision, moves[r]), weight);
        sums->gradient[r] += weight * vxki_inner(moves[r], pull);
        for (int c = 0; c < a->unknowns; c++)
            sums->normal[r][c] += vxki_inner(weighted, moves[c]);
    }
}

/* The moving view's unknowns act against the fixed view's. */
static void add_to_system(adjustment *a, const vxki_link *link, const link_sums *sums)
{
    const int offsets[2] = {a->offsets[link->fixed], a->offsets[link->moving]};
    for (int side = 0; side < 2; side++)
        for (int r = 0; r < a->unknowns; r++) {
            double *row = a->normal + (size_t)(offsets[side] + r) * (size_t)a->system.size;
            a->gradient[offsets[side] + r] += side ? -sums->gradient[r] : sums->gradient[r];
            for (int c = 0; c < a->unknowns; c++) {
                row[offsets[side] + c] += sums->normal[r][c];
                row[offsets[!side] + c] -= sums->normal[r][c];
            }
        }
}

static vxk_status add_link(adjustment *a, const vxki_link *link)
{
    const vxki_view *fixed = &a->network->views[link->fixed],
                    *moving = &a->network->views[link->moving];
    const vxki_pairs *pairs = &link->match.pairs;
    const bead_scatter scatters[2] = {scatter_in(a, fixed), scatter_in(a, moving)};
    vxk_transform precision = {0};
    for (int k = 0; k < 9; k++)
        precision.m[k / 3][k % 3] =
            scatters[0].covariance.m[k / 3][k % 3] + scatters[1].covariance.m[k / 3][k % 3];
    const vxk_status st = vxk_transform_invert(&precision, &precision);
    if (st != VXK_OK)
        return st;
    /* A link that is far out must not drag the others with it, or they would look as bad. */
    const double link_weight = 1 / (1 + pow(vxki_link_tension(a->network, link), 2));
    link_sums sums = {0};
    for (int i = 0; i < pairs->count; i++) {
        /* Scatter and outliers are judged by the link's own fit, which a bad pose does not spoil.
         */
        const vxki_point own_gap = vxki_turned(
            &moving->pose,
            vxki_minus(vxki_mapped(&link->match.transform, pairs->fixed[i]), pairs->moving[i]));
        const vxki_point own_pull = vxki_turned(&precision, own_gap);
        const double inlier = 1 / (1 + vxki_inner(own_gap, own_pull) / OUTLIER_SQUARE);
        const double redundancy = 1 - (double)a->unknowns / 3 / pairs->count;
        for (int k = 0; k < 2 * 3; k++) {
            const vxki_point axis = scatters[k / 3].axes[k % 3];
            const int kind = k % 3 == 2 ? AXIAL : LATERAL;
            a->observed[kind] += sqrt(inlier) * pow(vxki_inner(axis, own_pull), 2);
            a->expected[kind] +=
                sqrt(inlier) * redundancy * vxki_inner(axis, vxki_turned(&precision, axis));
        }

        const vxki_point at = vxki_mapped(&fixed->pose, pairs->fixed[i]);
        const vxki_point pull =
            vxki_turned(&precision, vxki_minus(at, vxki_mapped(&moving->pose, pairs->moving[i])));
        /* A bead in n views makes n (n - 1) / 2 pairs, but is worth only n - 1. */
        const double views = 1 + (a->seen[link->fixed][pairs->indices[i].fixed] +
                                  a->seen[link->moving][pairs->indices[i].moving]) /
                                     2.0;
        add_to_sums(a, vxki_minus(at, vxki_turned(&scatters[0].covariance, pull)), &precision, pull,
                    link_weight * inlier * 2 / views, &sums);
    }
    add_to_system(a, link, &sums);
    return VXK_OK;
}

static vxk_status add_links(adjustment *a)
{
    vxk_status st = VXK_OK;
    const vxki_network *network = a->network;
    const size_t size = (size_t)a->system.size;
    memset(a->normal, 0, size * size * sizeof *a->normal);
    memset(a->gradient, 0, size * sizeof *a->gradient);
    memset(a->observed, 0, sizeof a->observed);
    memset(a->expected, 0, sizeof a->expected);
    for (const vxki_link *link = network->links; link < network->links + network->link_count;
         link++)
        if (vxki_link_is_used(link))
            VXKI_TRY(add_link(a, link));
done:
    return st;
}

/* Factors the system under a prior of this width, and leaves `step` half solved. Returns minus
 * twice the logarithm of that prior's likelihood, less a constant; NaN if the system is singular.
 */
static double apply_prior(adjustment *a, double strain)
{
    const size_t size = (size_t)a->system.size;
    double *rows = a->system.rows, unlikeness = 0;
    memcpy(rows, a->normal, size * size * sizeof *rows);
    memcpy(a->step, a->gradient, size * sizeof *a->step);
    for (int v = 0; v < a->network->view_count; v++) {
        const vxki_view *view = &a->network->views[v];
        for (int s = 0; view->placed && RIGID_UNKNOWNS + s < a->unknowns; s++) {
            const size_t at = (size_t)a->offsets[v] + RIGID_UNKNOWNS + (size_t)s;
            const int first = STRAIN_AXES[s][0], second = STRAIN_AXES[s][1];
            /* A shear stands twice in the matrix. So the prior is the same in any direction. */
            const double weight = (first == second ? 1 : 2) / (strain * strain);
            const double present = vxki_strain(&view->pose, first, second);
            rows[at * size + at] += weight;
            a->step[at] += weight * present;
            unlikeness += weight * present * present - log(weight);
        }
    }
    for (size_t pinned = 0; pinned < RIGID_UNKNOWNS; pinned++) { /* The first view stays. */
        for (size_t r = pinned; r < size; r++)
            rows[r * size + pinned] = r == pinned;
        a->step[pinned] = 0;
    }
    unlikeness += vxki_cholesky_factor(&a->system);
    return isnan(unlikeness) ? NAN : unlikeness - vxki_cholesky_forward(&a->system, a->step);
}

/* The widest prior that is within `margin` of the likeliest. */
static double choose_strain(adjustment *a, double margin)
{
    double chosen = STRAINS[0], least = INFINITY;
    for (size_t k = 0; k < VXKI_COUNT(STRAINS) && a->unknowns == AFFINE_UNKNOWNS; k++) {
        const double unlikeness = apply_prior(a, STRAINS[k]);
        if (unlikeness <= least + margin)
            chosen = STRAINS[k];
        least = fmin(least, unlikeness);
    }
    return chosen;
}

/* Returns the most that a corner of any view moves, in its voxels. */
static double take_step(adjustment *a)
{
    double most = 0;
    vxki_cholesky_back(&a->system, a->step);
    for (int v = 0; v < a->network->view_count; v++) {
        vxki_view *view = &a->network->views[v];
        if (!view->placed)
            continue;
        double change[AFFINE_UNKNOWNS] = {0};
        for (int k = 0; k < a->unknowns; k++)
            change[k] = -a->step[a->offsets[v] + k];
        vxk_transform move = vxk_transform_identity();
        for (int s = 0; s < 6; s++) {
            const int first = STRAIN_AXES[s][0], second = STRAIN_AXES[s][1];
            move.m[first][second] += change[RIGID_UNKNOWNS + s];
            move.m[second][first] = move.m[first][second];
        }
        vxki_pin(&move, a->centre, a->centre);
        const vxk_transform turn = vxki_rigid(change + 3, a->centre.at, change);
        move = vxki_compose(&turn, &move);
        for (int corner = 0; corner < 8; corner++) {
            const vxki_point at = vxki_mapped(&view->pose, vxki_view_corner(view, corner, 1));
            most = fmax(most, vxki_apart(at, vxki_mapped(&move, at)) / view->voxel);
        }
        view->pose = vxki_compose(&move, &view->pose);
    }
    return most;
}

/* The covariance of a view's move against the first view's, at Gauss' points of its box. */
static double uncertainty_of(const adjustment *a, int v)
{
    const vxki_view *view = &a->network->views[v];
    double sum = 0;
    for (int k = 0; k < 8 * 3; k++) {
        vxki_point moves[AFFINE_UNKNOWNS];
        derivatives(a, vxki_mapped(&view->pose, vxki_view_corner(view, k / 3, 1 / sqrt(3))), moves);
        memset(a->step, 0, (size_t)a->system.size * sizeof *a->step);
        for (int u = 0; u < a->unknowns; u++) {
            a->step[a->offsets[v] + u] = moves[u].at[k % 3];
            a->step[u] = u < RIGID_UNKNOWNS ? 0 : -moves[u].at[k % 3];
        }
        sum += vxki_cholesky_forward(&a->system, a->step);
    }
    return sqrt(sum / 8);
}

/* The most by which the poses miss one of the view's links, beyond what that link's noise explains.
 * The beads' scatter does not show such a disagreement, but it is an error all the same. */
static double misclosure_of(const adjustment *a, int v)
{
    double most = 0;
    for (int l = 0; l < a->network->link_count; l++) {
        const vxki_link *link = &a->network->links[l];
        if (!vxki_link_is_used(link) || (link->fixed != v && link->moving != v))
            continue;
        const double by_chance = CHANCE_MISCLOSURES * a->unknowns / 3 / link->match.pairs.count;
        most = fmax(most, pow(link->residual, 2) - pow(link->match.residual, 2) * (1 + by_chance));
    }
    return sqrt(most);
}

static vxk_status open_adjustment(vxki_network *network, adjustment *a)
{
    vxk_status st = VXK_OK;
    const bool is_rigid = network->opts.model == VXK_VIEW_MODEL_RIGID;
    double squares = 0, pair_count = 0;
    a->network = network;
    a->unknowns = is_rigid ? RIGID_UNKNOWNS : AFFINE_UNKNOWNS;
    a->centre = vxki_mapped(&network->views->pose, vxki_view_corner(network->views, 0, 0));
    for (int v = 0; v < network->view_count; v++) {
        a->offsets[v] = a->system.size;
        a->system.size += network->views[v].placed ? a->unknowns : 0;
        VXKI_NEW(a->seen[v], network->views[v].bead_count);
    }
    for (const vxki_link *link = network->links; link < network->links + network->link_count;
         link++)
        for (int i = 0; vxki_link_is_used(link) && i < link->match.pairs.count; i++) {
            a->seen[link->fixed][link->match.pairs.indices[i].fixed]++;
            a->seen[link->moving][link->match.pairs.indices[i].moving]++;
            squares += pow(link->match.residual / vxki_link_voxel(network, link), 2);
            pair_count++;
        }
    /* A residual holds three axes of two views. */
    a->variances[LATERAL] = a->variances[AXIAL] =
        fmax(squares / fmax(pair_count, 1) / 6, LEAST_SCATTER * LEAST_SCATTER);
    const size_t size = (size_t)a->system.size;
    VXKI_NEW(a->normal, size * size);
    VXKI_NEW(a->system.rows, size * size);
    VXKI_NEW(a->system.starts, size);
    VXKI_NEW(a->gradient, size);
    VXKI_NEW(a->step, size);
done:
    return st;
}

vxk_status vxki_adjust_poses(vxki_network *network)
{
    static const char singular[] = "the beads that the views share do not fix their places";
    vxk_status st;
    adjustment a = {0};
    VXKI_TRY(open_adjustment(network, &a));
    if (a.system.size == a.unknowns)
        goto done;
    VXKI_TRY(measure_links(network));
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        VXKI_TRY(add_links(&a));
        VXKI_REQUIRE(!isnan(apply_prior(&a, choose_strain(&a, 0))), VXK_ERR_DATA, singular);
        const double moved = take_step(&a);
        VXKI_TRY(measure_links(network));
        for (int kind = LATERAL; kind <= AXIAL; kind++)
            a.variances[kind] = fmax(a.variances[kind] * a.observed[kind] / a.expected[kind],
                                     LEAST_SCATTER * LEAST_SCATTER);
        if (moved < SETTLED_STEP)
            break;
    }
    VXKI_TRY(add_links(&a));
    VXKI_REQUIRE(!isnan(apply_prior(&a, choose_strain(&a, ALLOWED_UNLIKENESS))), VXK_ERR_DATA,
                 singular);
    for (int v = 1; v < network->view_count; v++)
        if (network->views[v].placed)
            network->views[v].uncertainty = hypot(uncertainty_of(&a, v), misclosure_of(&a, v));
done:
    for (int v = 0; v < network->view_count; v++)
        free(a.seen[v]);
    free(a.normal);
    free(a.system.rows);
    free(a.system.starts);
    free(a.gradient);
    free(a.step);
    return st;
}
