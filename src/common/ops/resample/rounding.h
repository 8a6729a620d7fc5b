/* Warns when rounding interpolated values to integers changes their sum. It does so by tens of
 * percent for sparse counts, where most values are fractions of one count. */
#ifndef VXKI_ROUNDING_H
#define VXKI_ROUNDING_H

#include "sampler.h"

/* Whether values are interpolated and then stored in `dst` as integers. */
bool vxki_rounds(const vxk_image *dst, const vxki_sampler *sampler);

/* Some of an output's voxels, before rounding: every `stride`th along each axis. */
typedef struct vxki_probe {
    vxk_image *image; /* For the caller to fill, with NaN outside the input, and to release. */
    int64_t stride[3];
} vxki_probe;

vxk_status vxki_probe_create(const vxk_image *dst, vxk_type real, vxki_probe *probe);

/* Waits for the probe, and warns if storing it as `type` changes its sum. */
vxk_status vxki_probe_judge(const vxki_probe *probe, vxk_type type);

/* The same question for whole frames, which are measured on the device. */
typedef struct vxki_tally {
    double sum;
    double magnitude; /* The scale of frames whose signs may cancel: at most the sum of |value|. */
} vxki_tally;

vxk_status vxki_tally_add(vxk_context *ctx, vxki_tally *tally, const vxk_image *rounded);

/* `exact` is the sum of the tallied frames before they were rounded to `type`. */
vxk_status vxki_tally_judge(vxk_context *ctx, const vxki_tally *tally, const vxk_image *exact,
                            vxk_type type);

#endif
