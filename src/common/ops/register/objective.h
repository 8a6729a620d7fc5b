/* What one stage of a registration maximises, and the poses that compete under it. */
#ifndef VXKI_OBJECTIVE_H
#define VXKI_OBJECTIVE_H

#include "anisotropy.h"
#include "common/ops/metric/score.h"
#include "motion.h"

/* A pose takes the world of the smaller image, the one with less data, to the larger one's. */
typedef struct vxki_candidate {
    vxk_transform pose;
    double merit;     /* The objective's value. */
    double agreement; /* The same within the overlap alone. */
    double overlap;   /* Of the smaller image's samples. */
} vxki_candidate;

/* One image's samples, looked up in the other's feature map. */
typedef struct vxki_comparison {
    vxki_scorer scorer;
    vxki_anisotropy anisotropy; /* Only where orientations are compared. */
} vxki_comparison;

typedef struct vxki_objective {
    vxki_comparison forward;  /* From the smaller image. */
    vxki_comparison backward; /* From the larger; unused if it has no samples. */
    /* Otherwise a sample that leaves the image scores at chance. That lets poses with different
     * overlaps compete, but pulls a little towards more overlap. */
    bool within_overlap;
    /* NULL, or a pose whose shape is likeliest. A false optimum can gain much by stretching, so
     * while poses compete, they pay for their strain against this one. */
    const vxk_transform *unstrained;
    int64_t *poses_scored;
} vxki_objective;

/* Sets each candidate's merit and overlap. */
vxk_status vxki_objective_score(const vxki_objective *objective, vxki_candidate *candidates,
                                size_t count);

/* Sorts best first, and keeps up to `most` that are at least `apart` from each better one. */
size_t vxki_candidates_thin(const vxki_body *body, vxki_candidate *candidates, size_t count,
                            size_t most, double apart);

typedef struct vxki_optimiser {
    vxk_model model;
    double reach;     /* The longest step; all three are in mm. */
    double probe;     /* The step of the differences. A wide one steps over noise. */
    double tolerance; /* A shorter step ends the ascent. */
    int most_steps;   /* At least 1. */
} vxki_optimiser;

/* Moves every candidate up to its nearest optimum, all of them in the same batches. */
vxk_status vxki_optimise(const vxki_objective *objective, const vxki_body *body,
                         vxki_optimiser settings, vxki_candidate *candidates, size_t count);

typedef struct vxki_search {
    vxk_transform start;
    double distance, radians;
    int64_t pose_count;
    uint64_t seed;
} vxki_search;

/* A random rigid pose within the search, whose seed moves on. */
vxk_transform vxki_search_draw(const vxki_body *body, vxki_search *search);

/* Scores random rigid poses around the start. Fills all `count` of `best`, in order. */
vxk_status vxki_search_poses(const vxki_objective *objective, const vxki_body *body,
                             vxki_search search, vxki_candidate *best, size_t count);

#endif
