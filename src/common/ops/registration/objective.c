#include "objective.h"

static double merit_of(const vxki_objective *objective, vxki_score score)
{
    if (objective->within_overlap)
        return score.value;
    return score.overlap * score.value + (1 - score.overlap) * objective->forward.chance;
}

vxk_status vxki_objective_score(const vxki_objective *objective, vxki_candidate *candidates,
                                size_t count)
{
    vxk_status st;
    vxk_transform *poses = NULL;
    vxki_score *scores = NULL;
    VXKI_NEW(poses, count);
    VXKI_NEW(scores, count);
    for (size_t i = 0; i < count; i++)
        poses[i] = candidates[i].pose;
    VXKI_TRY(vxki_score_poses(&objective->forward, poses, count, scores));
    for (size_t i = 0; i < count; i++) {
        candidates[i].merit = merit_of(objective, scores[i]);
        candidates[i].overlap = scores[i].overlap;
    }
    *objective->poses_scored += (int64_t)count;

    if (objective->backward.samples) {
        for (size_t i = 0; i < count; i++)
            VXKI_TRY(vxk_transform_invert(&poses[i], &poses[i]));
        VXKI_TRY(vxki_score_poses(&objective->backward, poses, count, scores));
        for (size_t i = 0; i < count; i++)
            candidates[i].merit = (candidates[i].merit + merit_of(objective, scores[i])) / 2;
    }
done:
    free(poses);
    free(scores);
    return st;
}

static int best_first(const void *a, const void *b)
{
    const double first = ((const vxki_candidate *)a)->merit,
                 second = ((const vxki_candidate *)b)->merit;
    return (first < second) - (first > second);
}

size_t vxki_candidates_thin(const vxki_body *body, vxki_candidate *candidates, size_t count,
                            size_t most, double apart)
{
    qsort(candidates, count, sizeof *candidates, best_first);
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < most; i++) {
        bool distinct = true;
        for (size_t k = 0; k < kept && distinct && apart > 0; k++)
            distinct = vxki_pose_distance(body, &candidates[i].pose, &candidates[k].pose) >= apart;
        if (distinct)
            candidates[kept++] = candidates[i];
    }
    return kept;
}
