/* The metrics in double precision, from their definitions in docs/metrics.md. */
#ifndef VOXKERN_REFERENCE_METRIC_H
#define VOXKERN_REFERENCE_METRIC_H

#include "support/harness.h"

typedef struct ref_features {
    vxk_image_desc desc;
    vxk_transform to_index;
    double *intensity, *gradient; /* One and three numbers a voxel. */
    bool *usable;
} ref_features;

/* `opts` gives sigma, which must be set, and the padding. */
ref_features ref_field_create(const vxk_image *image, const vxk_image *mask,
                              const vxk_metric_opts *opts);
void ref_features_free(ref_features *field);

/* The voxel whose centre is `point`. */
size_t ref_voxel_at(const ref_features *field, const double point[3]);

double ref_strength(const ref_features *field, size_t voxel);

/* `opts` gives the kind, and the exponent or bins, which must be set. */
double ref_metric(const ref_features *fixed, const ref_features *moving, const double *points,
                  size_t count, const vxk_transform *transform, const vxk_metric_opts *opts,
                  double *overlap);

#endif
