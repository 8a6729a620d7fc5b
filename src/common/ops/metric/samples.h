/* Choosing samples from a feature map. */
#ifndef VXKI_SAMPLES_H
#define VXKI_SAMPLES_H

#include "features.h"

/* The voxels that may become samples: those whose strength is at least `least`. */
typedef struct vxki_eligible {
    const vxki_features *features;
    vxk_image *strength;
    float least;
    int64_t count;
} vxki_eligible;

typedef struct vxki_samples {
    vxk_image *planes;
    int32_t count, stride;
    double centre[3];
} vxki_samples;

/* Drops the weakest `percentile` (a fraction) of the usable voxels. If `other` is given, only
 * voxels that `to_other` takes onto its data are usable. There may be none. */
vxk_status vxki_eligible_find(vxk_context *ctx, const vxki_features *features, double percentile,
                              const vxki_features *other, const vxk_transform *to_other,
                              vxki_eligible *eligible);
void vxki_eligible_free(vxki_eligible *eligible);

typedef struct vxki_sample_request {
    vxk_sampling sampling;
    int64_t wanted;
    uint64_t seed;
    /* Off the voxels' centres. Interpolation smooths more between centres than at them, so a score
     * from centres would rise or fall wherever the two grids line up. */
    bool jittered;
} vxki_sample_request;

/* About as many of the eligible voxels as are wanted, in memory order. None at all is an error. */
vxk_status vxki_samples_choose(vxk_context *ctx, const vxki_eligible *eligible,
                               vxki_sample_request request, vxki_samples *samples);
void vxki_samples_free(vxki_samples *samples);

#endif
