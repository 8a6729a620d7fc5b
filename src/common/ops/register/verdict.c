#include "verdict.h"

#include "edge_check.h"

/* The thresholds lie between the right and the wrong results of bench/verdicts.py. A result is firm
 * if it is clearly significant and has ample overlap, and then needs a smaller margin. */
static const double LEAST_SIGNIFICANCE = 6, FIRM_SIGNIFICANCE = 7, CLEAR_AGREEMENT = 0.2;
static const double LEAST_OVERLAP = 0.25, AMPLE_OVERLAP = 0.75;
static const double LEAST_MARGIN = 1.35, FIRM_MARGIN = 1.15, LARGEST_MARGIN = 10;

double vxki_margin(double winner_above_chance, double rival_above_chance)
{
    const double least = 1e-9, winner = fmax(winner_above_chance, least);
    return winner / fmax(rival_above_chance, fmax(winner / LARGEST_MARGIN, least));
}

double vxki_margin_over_rival(const vxki_stage *stage, const vxki_candidate *winner,
                              const vxki_candidate *rival)
{
    const double chance = stage->objective.forward.scorer.chance;
    const double margin = vxki_margin(winner->merit - chance, rival->merit - chance);
    const double in_overlap = vxki_margin(winner->agreement - chance, rival->agreement - chance);
    /* In a repeating pattern the winner has only the larger overlap, which proves nothing. */
    const bool repeats = rival->overlap > winner->overlap / 2 && in_overlap < VXKI_TIE;
    return repeats ? fmin(margin, fmax(in_overlap, 1)) : margin;
}

/* A smooth outline agrees in part at every wrong pose, which widens their spread. So an agreement
 * that is high in itself needs less significance. */
static bool reaches(vxki_edge_check check, double significance)
{
    return check.significance >= significance ||
           (check.above_chance >= CLEAR_AGREEMENT && check.significance >= LEAST_SIGNIFICANCE / 2);
}

/* A false optimum tends to give up overlap, since a part fits by luck more easily than the whole.
 */
static double significance_needed(double margin, double overlap)
{
    const double least = margin == 0 ? FIRM_SIGNIFICANCE : LEAST_SIGNIFICANCE;
    return least + LEAST_SIGNIFICANCE * fmax(AMPLE_OVERLAP - overlap, 0);
}

/* Sets the significance, and the doubts that follow from it and from the margin. */
static vxk_status weigh_edges(vxki_pair *pair, const vxki_candidate *winner,
                              vxk_register_result *result)
{
    vxk_status st;
    vxki_edge_check check;
    const double needed = significance_needed(result->margin, winner->overlap);
    VXKI_TRY(
        vxki_check_edges(pair, &winner->pose, pair->scales.sigma[pair->scales.count - 1], &check));
    if (check.slides)
        result->margin = 1;
    if (!reaches(check, needed)) {
        /* Noise may drown the finest edges. A second try has to clear a higher bar. */
        vxki_edge_check coarse;
        VXKI_TRY(vxki_check_edges(pair, &winner->pose, pair->scales.sigma[0], &coarse));
        if (coarse.significance >= 1.5 * needed)
            check = coarse;
        else
            result->doubts |= VXK_DOUBT_CHANCE;
    }
    result->significance = check.significance;
    const bool firm = reaches(check, FIRM_SIGNIFICANCE) && winner->overlap >= AMPLE_OVERLAP;
    if (result->margin > 0 && result->margin < (firm ? FIRM_MARGIN : LEAST_MARGIN))
        result->doubts |= VXK_DOUBT_RIVAL;
done:
    return st;
}

/* The search's bounds */

/* The shift of the body's centre and the angle of the turn that take `start` to `pose`. */
static vxk_status measure_motion(const vxki_body *body, const vxk_transform *start,
                                 const vxk_transform *pose, double *distance, double *radians)
{
    vxk_transform motion;
    const vxk_status st = vxk_transform_invert(start, &motion);
    if (st != VXK_OK)
        return st;
    motion = vxk_transform_compose(&motion, pose);
    double p[3];
    vxk_transform_point(&motion, body->centre, p);
    *distance =
        hypot(p[0] - body->centre[0], hypot(p[1] - body->centre[1], p[2] - body->centre[2]));

    /* Twice the sine and cosine. Each axis is made a unit vector first, to leave out any scale. */
    double m[3][3];
    for (int c = 0; c < 3; c++)
        for (int r = 0; r < 3; r++)
            m[r][c] = motion.m[r][c] / hypot(motion.m[0][c], hypot(motion.m[1][c], motion.m[2][c]));
    const double sine = hypot(m[2][1] - m[1][2], hypot(m[0][2] - m[2][0], m[1][0] - m[0][1]));
    *radians = atan2(sine, m[0][0] + m[1][1] + m[2][2] - 1);
    return VXK_OK;
}

/* A part of the search that is off was not bounded, only skipped; the default range stands in. A
 * result is known to about the coarsest blur, so it may pass a bound by that much. */
static bool lies_beyond(const vxki_pair *pair, const vxki_evidence *e, double distance,
                        double radians)
{
    const double slack = pair->scales.sigma[0];
    const double most_distance = e->asked.distance > 0 ? e->asked.distance : e->usual.distance;
    const double most_radians = e->asked.radians > 0 ? e->asked.radians : e->usual.radians;
    return distance > most_distance + slack ||
           radians > most_radians + slack / vxki_body_radius(&pair->body);
}

/* A tie with an outsider is just a symmetric object, and the start settles that. The polish may
 * also have taken the winner to it. */
static bool loses_to_outsider(const vxki_body *body, const vxki_candidate *winner,
                              const vxki_evidence *e)
{
    return e->over_outsider > 0 && e->over_outsider < 1 / VXKI_TIE &&
           vxki_pose_distance(body, &winner->pose, &e->outsider) >= vxki_rival_distance(body);
}

static double margin_within_search(const vxki_body *body, const vxki_evidence *e)
{
    /* If a wide search led only to the winner, that is the best evidence of all. */
    const double span = e->asked.distance + e->asked.radians * vxki_body_radius(body);
    return e->over_rival == 0 && span >= 3 * vxki_rival_distance(body) ? LARGEST_MARGIN
                                                                       : e->over_rival;
}

vxk_status vxki_judge(vxki_pair *pair, const vxki_candidate *winner, const vxki_evidence *e,
                      vxk_register_result *result)
{
    vxk_status st;
    double distance, radians;
    VXKI_TRY(measure_motion(&pair->body, &pair->start, &winner->pose, &distance, &radians));
    if (lies_beyond(pair, e, distance, radians))
        result->doubts |= VXK_DOUBT_BEYOND_SEARCH;
    if (winner->overlap < LEAST_OVERLAP)
        result->doubts |= VXK_DOUBT_LOW_OVERLAP;
    result->margin = margin_within_search(&pair->body, e);
    VXKI_TRY(weigh_edges(pair, winner, result));
    if (loses_to_outsider(&pair->body, winner, e)) {
        const bool mirrored = vxki_poses_differ_by_mirror(&winner->pose, &e->outsider);
        result->doubts |= mirrored ? VXK_DOUBT_MIRRORED : VXK_DOUBT_BETTER_ELSEWHERE;
        result->margin = e->over_outsider;
    }

    if (result->doubts & VXK_DOUBT_LOW_OVERLAP)
        result->verdict = VXK_VERDICT_LOW_OVERLAP;
    else if (result->doubts)
        result->verdict = VXK_VERDICT_AMBIGUOUS;
    else
        result->verdict = result->margin == 0 ? VXK_VERDICT_UNCHECKED : VXK_VERDICT_TRUSTED;
done:
    return st;
}
