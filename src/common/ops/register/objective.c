#include "objective.h"

/* The strain at which a score keeps 61% of its lead over chance. A tenth then costs it 5%. */
static const double LIKELY_STRAIN = 0.3;
/* Correlations differ by rounding alone above this. */
static const double BEST_CORRELATION = 0.9995;

/* The RMS of the Green strain that takes `reference` to `pose`, over three axes. */
static double strain_between(const vxk_transform *reference, const vxk_transform *pose)
{
    double squares = 0, scale = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            double before = 0, after = 0;
            for (int r = 0; r < 3; r++) {
                before += reference->m[r][i] * reference->m[r][j];
                after += pose->m[r][i] * pose->m[r][j];
            }
            squares += (after - before) * (after - before);
            scale += before * after;
        }
    return scale > 0 ? sqrt(squares / scale) / 2 : 0;
}

static double agreement_of(const vxki_objective *objective, const vxki_comparison *comparison,
                           const vxk_transform *pose, vxki_score score)
{
    if (score.overlap == 0)
        return 0;
    /* Fisher's z tells 0.99 from 0.95, which a bright outline alone would give. */
    if (comparison->scorer.kind == VXK_METRIC_NCC && !objective->within_overlap)
        return atanh(fmax(-BEST_CORRELATION, fmin(score.value, BEST_CORRELATION)));
    if (comparison->scorer.kind != VXK_METRIC_ORIENTATION)
        return score.value;
    return score.value - vxki_anisotropy_bias(&comparison->anisotropy, pose);
}

/* Adds `share` of one direction's result to each candidate. */
static void add_comparison(const vxki_objective *objective, const vxki_comparison *comparison,
                           const vxki_scoring *scoring, double share, vxki_candidate *candidates,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const vxki_score score = scoring->scores[i];
        const double agreement = agreement_of(objective, comparison, &scoring->poses[i], score);
        const double counted = objective->within_overlap ? 1 : score.overlap;
        candidates[i].agreement += share * agreement;
        candidates[i].merit +=
            share * (counted * agreement + (1 - counted) * comparison->scorer.chance);
    }
}

static void charge_for_strain(const vxki_objective *objective, vxki_candidate *candidate)
{
    const double strain = strain_between(objective->unstrained, &candidate->pose) / LIKELY_STRAIN;
    const double kept = exp(-strain * strain / 2), chance = objective->forward.scorer.chance;
    candidate->merit = chance + kept * (candidate->merit - chance);
    candidate->agreement = chance + kept * (candidate->agreement - chance);
}

vxk_status vxki_objective_score(const vxki_objective *objective, vxki_candidate *candidates,
                                size_t count)
{
    vxk_status st;
    vxk_transform *poses = NULL;
    vxki_score *scores = NULL;
    const bool symmetric = objective->backward.scorer.samples != NULL;
    const size_t directions = symmetric ? 2 : 1;
    const vxki_comparison *comparisons[] = {&objective->forward, &objective->backward};
    VXKI_NEW(poses, directions * count);
    VXKI_NEW(scores, directions * count);
    for (size_t i = 0; i < count; i++) {
        poses[i] = candidates[i].pose;
        if (symmetric)
            VXKI_TRY(vxk_transform_invert(&poses[i], &poses[count + i]));
    }
    const vxki_scoring scorings[] = {
        {.scorer = &objective->forward.scorer, .poses = poses, .scores = scores},
        {.scorer = &objective->backward.scorer, .poses = poses + count, .scores = scores + count}};
    VXKI_TRY(vxki_score_poses(scorings, directions, count));
    *objective->poses_scored += (int64_t)count;

    for (size_t i = 0; i < count; i++)
        candidates[i] = (vxki_candidate){.pose = poses[i], .overlap = scores[i].overlap};
    for (size_t d = 0; d < directions; d++)
        add_comparison(objective, comparisons[d], &scorings[d], 1.0 / (double)directions,
                       candidates, count);
    for (size_t i = 0; i < count && objective->unstrained && !objective->within_overlap; i++)
        charge_for_strain(objective, &candidates[i]);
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
