/* An image's fields at the scales of a registration, each made when first needed. */
#ifndef VXKI_LEVELS_H
#define VXKI_LEVELS_H

#include "common/ops/metric/field.h"
#include "motion.h"

enum {
    VXKI_MOST_LEVELS = 6
};

typedef struct vxki_levels {
    vxki_source source;
    struct {
        double sigma;
        vxki_field field;
    } made[2 * VXKI_MOST_LEVELS]; /* The oldest is replaced first. */
    size_t next;
} vxki_levels;

/* The field lasts until another is made. */
vxk_status vxki_levels_get(vxk_context *ctx, vxki_levels *levels, vxk_metric_kind kind,
                           double sigma, const vxki_field **field);
void vxki_levels_free(vxki_levels *levels);

/* Blurs in mm, coarsest first. */
typedef struct vxki_scales {
    int count;
    double sigma[VXKI_MOST_LEVELS];
    double sharpest; /* For the last steps with intensities, which need less blur than gradients. */
} vxki_scales;

/* `lead` is the body of the image with less data; `finest` is 0 for the default. */
vxki_scales vxki_scales_for(const vxki_source *fixed, const vxki_source *moving,
                            const vxki_body *lead, double finest);

#endif
