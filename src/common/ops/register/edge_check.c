#include "edge_check.h"

enum {
    WRONG_POSES = 160, /* Their deviation is then known to 6%. */
    RIGID_PARAMS = 6,
    POWER_STEPS = 300 /* Enough to part a flat direction from one with 2% of the bends' sum. */
};

/* Wrong poses lie from 0.3 to about 0.7 of the smaller image's size away. The last is in radians.
 */
static const double NEAREST_WRONG = 0.3, LONGEST_WRONG_SHIFT = 0.5, WIDEST_WRONG_TURN = 1.5;

/* A ratio of scores above chance. Less is noise; a round organ with a faint inside loses more. */
static const double SLIDING_LOSS = 1.03;

static const vxki_stage_settings CHECK = {.name = "check",
                                          .samples = 4000,
                                          .percentile = 0.45,
                                          .softness = 0.4,
                                          .exponent = 2,
                                          .stays_rigid = true,
                                          .most_steps = 3,
                                          .probe = 0.7,
                                          .tolerance = 0.1};

static vxk_status measure_significance(const vxki_stage *stage, vxki_candidate *own,
                                       vxki_edge_check *check)
{
    const vxki_body *body = &stage->pair->body;
    const double size = vxki_body_size(body);
    vxki_candidate poses[1 + WRONG_POSES] = {*own};
    vxki_search around = {.start = own->pose,
                          .distance = LONGEST_WRONG_SHIFT * size,
                          .radians = WIDEST_WRONG_TURN,
                          .seed = stage->seed};
    for (int i = 1; i <= WRONG_POSES; i++)
        do
            poses[i].pose = vxki_search_draw(body, &around);
        while (vxki_pose_distance(body, &poses[i].pose, &own->pose) < NEAREST_WRONG * size);
    const vxk_status st = vxki_objective_score(&stage->objective, poses, VXKI_COUNT(poses));

    double mean = 0, variance = 0;
    for (int i = 1; i <= WRONG_POSES; i++)
        mean += poses[i].merit / WRONG_POSES;
    for (int i = 1; i <= WRONG_POSES; i++)
        variance += pow(poses[i].merit - mean, 2) / (WRONG_POSES - 1);
    *own = poses[0];
    check->above_chance = vxki_above_chance(stage, own);
    check->significance = variance > 0 ? (own->merit - mean) / sqrt(variance) : 0;
    return st;
}

/* Minus the Hessian of the merit, times the square of the step, from four poses for each entry. */
static vxk_status measure_bends(const vxki_stage *stage, const vxk_transform *pose, int n,
                                double bends[RIGID_PARAMS][RIGID_PARAMS])
{
    vxki_candidate probes[2 * RIGID_PARAMS * (RIGID_PARAMS + 1)], *corners = probes;
    const double step = CHECK.probe * stage->sigma;
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            for (int signs = 0; signs < 4; signs++) {
                double params[RIGID_PARAMS] = {0};
                params[i] += signs & 1 ? -step : step;
                params[j] += signs & 2 ? -step : step;
                corners++->pose =
                    vxki_pose_moved(&stage->pair->body, VXK_MODEL_RIGID, pose, params);
            }
    const vxk_status st =
        vxki_objective_score(&stage->objective, probes, (size_t)(corners - probes));
    corners = probes;
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++, corners += 4)
            bends[i][j] = bends[j][i] =
                corners[1].merit + corners[2].merit - corners[0].merit - corners[3].merit;
    return st;
}

/* The unit eigenvector of the least bend, by power iteration on (their sum) - (the bends). */
static void flattest_direction(double bends[RIGID_PARAMS][RIGID_PARAMS], int n, double direction[])
{
    double sum = 1e-12;
    for (int i = 0; i < n; i++) {
        sum += fabs(bends[i][i]);
        direction[i] = 1.0 / (i + 2); /* At right angles to no axis or diagonal. */
    }
    for (int s = 0; s < POWER_STEPS; s++) {
        double next[RIGID_PARAMS], square = 0;
        for (int i = 0; i < n; i++) {
            next[i] = direction[i];
            for (int j = 0; j < n; j++)
                next[i] -= bends[i][j] / sum * direction[j];
            square += next[i] * next[i];
        }
        for (int i = 0; i < n && square > 0; i++)
            direction[i] = next[i] / sqrt(square);
    }
}

/* The search's rivals all slide back to the largest overlap, so it cannot see this. */
static vxk_status test_sliding(vxki_stage *stage, const vxki_candidate *own, bool *slides)
{
    vxk_status st;
    const vxki_body *body = &stage->pair->body;
    const int n = vxki_param_count(body, VXK_MODEL_RIGID);
    const double chance = stage->objective.forward.scorer.chance, apart = vxki_rival_distance(body);
    const double lead = own->agreement - chance;
    double bends[RIGID_PARAMS][RIGID_PARAMS], direction[RIGID_PARAMS];
    stage->objective.within_overlap = true;
    VXKI_TRY(measure_bends(stage, &own->pose, n, bends));
    flattest_direction(bends, n, direction);
    for (int i = 0; i < n; i++)
        direction[i] *= apart;
    vxki_candidate slid = {.pose = vxki_pose_moved(body, VXK_MODEL_RIGID, &own->pose, direction)};
    VXKI_TRY(vxki_objective_score(&stage->objective, &slid, 1));
    if (vxki_above_chance(stage, &slid) < lead / 2)
        return VXK_OK;
    /* The direction is rough, so the pose may have left the crest a little. */
    VXKI_TRY(vxki_stage_optimise(stage, &slid, 1));
    *slides = lead > 0 && vxki_above_chance(stage, &slid) > lead / SLIDING_LOSS &&
              vxki_pose_distance(body, &slid.pose, &own->pose) > apart / 2;
done:
    return st;
}

vxk_status vxki_check_edges(vxki_pair *pair, const vxk_transform *pose, double sigma,
                            vxki_edge_check *check)
{
    vxk_status st;
    vxki_candidate own = {.pose = *pose};
    /* Fresh samples do not share the luck of those that chose the pose. */
    vxki_stage stage = {.pair = pair,
                        .settings = CHECK,
                        .kind = VXK_METRIC_ORIENTATION,
                        .sigma = sigma,
                        .seed = pair->opts->seed + 1};
    *check = (vxki_edge_check){0};
    VXKI_TRY(vxki_stage_begin(&stage));
    VXKI_TRY(measure_significance(&stage, &own, check));
    st = test_sliding(&stage, &own, &check->slides);
done:
    vxki_stage_free(&stage);
    return st;
}
