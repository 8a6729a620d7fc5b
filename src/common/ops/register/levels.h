/* An image's feature maps at the scales of a registration, each made when first needed. */
#ifndef VXKI_LEVELS_H
#define VXKI_LEVELS_H

#include "common/ops/metric/features.h"
#include "common/ops/metric/inspect.h"
#include "motion.h"

enum {
    VXKI_MOST_LEVELS = 6
};

typedef struct vxki_levels {
    vxki_metric_input input;
    struct {
        double sigma;
        vxki_features features;
    } made[2 * VXKI_MOST_LEVELS]; /* The oldest is replaced first. */
    size_t next;
} vxki_levels;

/* The feature map outlasts the making of the next few. */
vxk_status vxki_levels_get(vxk_context *ctx, vxki_levels *levels, vxk_metric_kind kind,
                           double sigma, const vxki_features **features);
void vxki_levels_free(vxki_levels *levels);

/* Blurs in mm, coarsest first. */
typedef struct vxki_scales {
    int count;
    double sigma[VXKI_MOST_LEVELS];
    double polish_intensities, polish_gradients;
} vxki_scales;

/* `smaller` is the body of the image with less data; `finest` is 0 for the default, which is at
 * least `least`. */
vxki_scales vxki_scales_for(const vxki_metric_input *fixed, const vxki_metric_input *moving,
                            const vxki_body *smaller, double finest, double least);

/* The least blur at which two images show alike gradients under `pose`. Where their thick axes
 * cross, as in light-sheet views, each smears an edge another way, and a finer blur would favour
 * an offset. */
double vxki_crossed_blur(const vxki_metric_input *from, const vxki_metric_input *to,
                         const vxk_transform *pose);

#endif
