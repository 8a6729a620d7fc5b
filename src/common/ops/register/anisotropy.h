/* Unrelated gradients agree more than chance when both images favour some directions, as thick
 * slices and a stretched point spread function make them do. Left in the score, that would reward
 * lining up the two voxel grids. */
#ifndef VXKI_ANISOTROPY_H
#define VXKI_ANISOTROPY_H

#include "common/ops/metric/score.h"

/* Mean outer products of unit gradients. */
typedef struct vxki_anisotropy {
    double sampled[3][3];
    double looked_up[3][3]; /* Weighted as the score weighs them, and less its isotropic part. */
} vxki_anisotropy;

/* What unrelated isotropic images score: the mean of cos^N over all directions, for an even N. */
double vxki_chance_score(int rank, int exponent);

/* For samples of `sampled` whose strength is at least `least`. Both feature maps are surveyed. */
vxki_anisotropy vxki_anisotropy_of(const vxki_features *sampled, float least,
                                   const vxki_scorer *scorer);

/* What unrelated images would score above chance at this pose. */
double vxki_anisotropy_bias(const vxki_anisotropy *anisotropy, const vxk_transform *pose);

#endif
