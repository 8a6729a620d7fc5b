/* Scoring batches of poses. */
#ifndef VXKI_SCORE_H
#define VXKI_SCORE_H

#include "samples.h"

typedef struct vxki_scorer {
    vxk_context *ctx;
    vxk_metric_kind kind;
    int exponent, bins;
    float softness, chance; /* As in score_plan. */
    const vxki_samples *samples;
    const vxki_features *features;
} vxki_scorer;

typedef struct vxki_score {
    double value;   /* Of the samples that overlap; 0 if none does. */
    double overlap; /* Their fraction. */
} vxki_score;

/* Poses take the samples' world to the feature map's. */
typedef struct vxki_scoring {
    const vxki_scorer *scorer;
    const vxk_transform *poses;
    vxki_score *scores;
} vxki_scoring;

/* Scores `pose_count` poses for each scoring. They must have one context and one kind, since they
 * share one trip to the device. */
vxk_status vxki_score_poses(const vxki_scoring *scorings, size_t scoring_count, size_t pose_count);

#endif
