/* What a level minimises, and its gradient: a mismatch of the images, and penalties on the field.
 */
#ifndef VXKI_DEFORMABLE_OBJECTIVE_H
#define VXKI_DEFORMABLE_OBJECTIVE_H

#include "volumes.h"

typedef struct vxki_objective {
    const vxki_pair *pair;
    const vxki_level *level;
    vxki_volume fixed, moving; /* For correlation, `fixed` holds an array of voxels. */
    lookup_plan lookup;
    window_taps taps;
    penalty_plan penalties;
    vxk_image *forces;          /* At voxels, along the axes of `moving`. */
    vxk_image *factors, *terms; /* Only for correlation: at voxels, and at nodes. */
} vxki_objective;

/* Close it either way. */
vxk_status vxki_objective_open(const vxki_pair *pair, const vxki_level *level,
                               vxki_objective *objective);
void vxki_objective_close(vxki_objective *objective);

/* The most memory that opening one takes, and the largest buffer among that. */
uint64_t vxki_objective_bytes(const vxk_image *fixed, const vxk_image *moving,
                              bool uses_descriptors, const vxki_level *level);
uint64_t vxki_objective_largest_array(const vxk_image *fixed, bool uses_descriptors,
                                      const vxki_level *level);

/* Both are arrays of nodes with three components. */
vxk_status vxki_objective_gradient(const vxki_objective *objective, const vxk_image *u,
                                   vxk_image *gradient);

/* For an objective of descriptors: sets its forces and, unless that is NULL, an array of each
 * voxel's mismatch, with NaN where there is no data. */
vxk_status vxki_compare_descriptors(const vxki_objective *objective, const vxk_image *u,
                                    vxk_image *mismatches);

/* With no weights. */
penalty_plan vxki_penalty_plan(const vxki_level *level);

#endif
