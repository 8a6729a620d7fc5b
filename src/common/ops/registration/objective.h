/* What one stage of a registration maximises, and the poses that compete under it. */
#ifndef VXKI_OBJECTIVE_H
#define VXKI_OBJECTIVE_H

#include "common/ops/metric/score.h"
#include "motion.h"

/* A pose takes the world of the lead image, the one with less data, to the other's. */
typedef struct vxki_candidate {
    vxk_transform pose;
    double merit;   /* The objective's value. */
    double overlap; /* Of the lead's samples. */
} vxki_candidate;

typedef struct vxki_objective {
    vxki_scorer forward;  /* The lead's samples in the other's field. */
    vxki_scorer backward; /* The reverse; unused if it has no samples. */
    /* Otherwise a sample that leaves the image scores at chance. That lets poses with different
     * overlaps compete, but pulls a little towards more overlap. */
    bool within_overlap;
    int64_t *poses_scored;
} vxki_objective;

/* Sets each candidate's merit and overlap. */
vxk_status vxki_objective_score(const vxki_objective *objective, vxki_candidate *candidates,
                                size_t count);

/* Sorts best first, and keeps up to `most` that are at least `apart` from each better one. */
size_t vxki_candidates_thin(const vxki_body *body, vxki_candidate *candidates, size_t count,
                            size_t most, double apart);

typedef struct vxki_climb {
    vxk_model model;
    double reach;     /* The longest step; all three are in mm. */
    double probe;     /* The step of the differences. A wide one steps over noise. */
    double tolerance; /* A shorter step ends the climb. */
    int most_steps;
} vxki_climb;

/* Moves every candidate up to its nearest optimum, all of them in the same batches. */
vxk_status vxki_climb_all(const vxki_objective *objective, const vxki_body *body, vxki_climb climb,
                          vxki_candidate *candidates, size_t count);

typedef struct vxki_search {
    vxk_transform start;
    double distance, radians;
    int64_t pose_count;
    uint64_t seed;
} vxki_search;

/* Scores random rigid poses around the start. Fills all `count` of `best`, in order. */
vxk_status vxki_search_poses(const vxki_objective *objective, const vxki_body *body,
                             vxki_search search, vxki_candidate *best, size_t count);

#endif
