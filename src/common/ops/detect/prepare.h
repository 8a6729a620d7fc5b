/* The small steps around a search for peaks: a sample of the image, and repairs to it. */
#ifndef VXKI_PREPARE_H
#define VXKI_PREPARE_H

#include "common/ops/op.h"
#include "kernels_cl/detect/peaks_prepare.h"

#include <float.h>

/* The step between real pixels of `type`, as a share of their size. */
static inline double vxki_pixel_epsilon(vxk_type type)
{
    return type == VXK_F32 ? FLT_EPSILON : DBL_EPSILON;
}

/* prepare.c */

typedef struct vxki_sample {
    double values[SAMPLE_PLACES][SAMPLE_VALUES];
} vxki_sample;

/* Queues the sampling of a block. The table takes at most sizeof(vxki_sample). */
vxk_status vxki_sample_start(vxk_context *ctx, const vxk_image *block, const sample_layout *layout,
                             vxk_image **table);

/* Waits, and stores the values that lie in the block. Threads may do so at once for blocks that do
 * not overlap. */
vxk_status vxki_sample_finish(vxk_context *ctx, const vxk_image *block, const sample_layout *layout,
                              const vxk_image *table, vxki_sample *sample);

typedef struct vxki_repair {
    double offset, scale; /* A pixel becomes (pixel - offset) * scale. */
    double low, high;     /* The image's extremes. */
    repair_rules rules;
} vxki_repair;

/* Makes a new float image. */
vxk_status vxki_repair_apply(vxk_context *ctx, const vxk_image *src, const vxki_repair *repair,
                             vxk_image **repaired);

/* Makes a copy of a float image with one more slice at each end. */
vxk_status vxki_mirror_ends(vxk_context *ctx, const vxk_image *src, vxk_image **longer);

/* background.c */

/* One extreme of an image, as its sample shows it. */
typedef struct vxki_extreme {
    double distance; /* From the background. */
    double share;    /* Of the voxels, that have exactly this value. */
    double near;     /* The share of the others that are nearer to it than to the background. */
} vxki_extreme;

typedef struct vxki_background {
    double level;
    double noise;  /* A standard deviation. Texture on the scale of the sample's lag counts too, and
                      it is at least half a step of the pixel type. */
    double spread; /* Of the middle nine tenths of the voxels. */
    vxki_extreme low, high;
    bool is_noise_free; /* As a simulation in floats may be. */
    bool has_non_finite;
} vxki_background;

/* For an image of `type` whose extremes are `range`. */
vxki_background vxki_describe_background(const vxki_sample *sample, vxki_range range,
                                         vxk_type type);

#endif
