/* A feature map: an input at one scale, in the form that the scoring kernels look up. */
#ifndef VXKI_FEATURES_H
#define VXKI_FEATURES_H

#include "input.h"
#include "kernels_cl/metric/metric.h"

typedef struct vxki_features {
    const char *role;
    vxk_image *entries;
    vxk_image *strength; /* Its geometry is the features's. Only the choice of samples needs it. */
    feature_grid grid;
    double centre[3]; /* Kernels count world points from here, to keep floats precise. */
    bool holds_intensity;
    float (*gradients)[3]; /* Of scattered usable voxels, on the host; NULL until surveyed. */
    int gradient_count;
} vxki_features;

/* `sigma` is in millimetres. With `may_bin`, the grid is as coarse as that blur allows. */
vxk_status vxki_features_create(vxk_context *ctx, const vxki_metric_input *input,
                                vxk_metric_kind kind, double sigma, bool may_bin,
                                vxki_features *features);
void vxki_features_free(vxki_features *features);

/* Fills in the `gradients` of a feature map for the orientation metric, and waits. */
vxk_status vxki_features_survey(vxk_context *ctx, vxki_features *features);

/* The transform, for points counted from `from` and results counted from `to`. */
affine_rows vxki_centred_rows(const vxk_transform *transform, const double from[3],
                              const double to[3]);

#endif
