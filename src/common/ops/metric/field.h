/* A source at one scale, in the form that the scoring kernels look up. */
#ifndef VXKI_FIELD_H
#define VXKI_FIELD_H

#include "kernels_cl/metric.h"
#include "source.h"

typedef struct vxki_field {
    const char *role;
    vxk_image *entries;
    vxk_image *strength; /* Its geometry is the field's. Only the choice of samples needs it. */
    field_grid grid;
    double centre[3]; /* Kernels count world points from here, to keep floats precise. */
    bool holds_intensity;
} vxki_field;

/* `sigma` is in millimetres. With `may_bin`, the grid is as coarse as that blur allows. */
vxk_status vxki_field_create(vxk_context *ctx, const vxki_source *source, vxk_metric_kind kind,
                             double sigma, bool may_bin, vxki_field *field);
void vxki_field_free(vxki_field *field);

/* The transform, for points counted from `from` and results counted from `to`. */
affine_rows vxki_centred_rows(const vxk_transform *transform, const double from[3],
                              const double to[3]);

#endif
