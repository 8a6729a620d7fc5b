/* A stage of a registration: samples drawn at one blur, and the objective that they make. */
#ifndef VXKI_STAGE_H
#define VXKI_STAGE_H

#include "levels.h"
#include "objective.h"

/* The two images. Samples of the larger would mostly miss the smaller, so poses start from that. */
typedef struct vxki_pair {
    vxk_context *ctx;
    const vxk_register_opts *opts;
    vxki_levels *smaller, *larger;
    vxki_body body; /* Of the smaller. */
    vxki_scales scales;
    vxk_transform start;
    int64_t poses_scored;
} vxki_pair;

typedef struct vxki_stage_settings {
    const char *name;
    int64_t samples;
    double
        percentile;  /* The share of the voxels, those of weakest gradient, that are no samples. */
    double softness; /* The percentile of the looked-up gradients that counts for half. */
    int exponent, bins;
    bool within_overlap; /* As in vxki_objective. */
    bool stays_rigid;
    int most_steps;
    double probe, tolerance; /* As in vxki_optimiser, but in sigmas. */
} vxki_stage_settings;

typedef struct vxki_stage {
    vxki_pair *pair;
    vxki_stage_settings settings;
    vxk_metric_kind kind;
    double sigma;
    uint64_t seed;
    vxki_objective objective;
    vxki_samples of_smaller, of_larger;
} vxki_stage;

/* Draws the smaller image's samples for a stage whose first five fields are set, in place of any
 * that it had. */
vxk_status vxki_stage_begin(vxki_stage *stage);

/* Makes the objective symmetric around `pose`, by adding the larger image's edges in the overlap.
 */
vxk_status vxki_stage_make_symmetric(vxki_stage *stage, const vxk_transform *pose);

vxk_status vxki_stage_optimise(const vxki_stage *stage, vxki_candidate *candidates, size_t count);

static inline double vxki_above_chance(const vxki_stage *stage, const vxki_candidate *candidate)
{
    return candidate->merit - stage->objective.forward.scorer.chance;
}

/* Scores above chance that are within this ratio are alike. */
#define VXKI_TIE 1.1

/* How far apart two poses must be to count as different answers. */
static inline double vxki_rival_distance(const vxki_body *body)
{
    return vxki_body_size(body) / 5;
}

void vxki_stage_free(vxki_stage *stage);

#endif
