/* A few thousand voxels of an image, on the host: enough to tell its filler and its outliers from
 * its data. */
#ifndef VXKI_SURVEY_H
#define VXKI_SURVEY_H

#include "common/ops/op.h"
#include "kernels_cl/metric/metric.h"

typedef struct vxki_survey {
    vxki_range range; /* Of the whole image. */
    survey_probe *probes;
} vxki_survey;

/* `mask` is NULL, or dense floats of the image's size. Free the result either way. */
vxk_status vxki_survey_take(vxk_context *ctx, const vxk_image *image, const vxk_image *mask,
                            vxki_survey *survey);
void vxki_survey_free(vxki_survey *survey);

/* The values that mark where the image has no data: 0, and a scanner's filler. */
padding_rule vxki_survey_padding(const vxki_survey *survey);

/* The share of single voxels without data, among the data. */
double vxki_survey_porosity(const vxki_survey *survey, const padding_rule *padding);

/* The filler, if there is one; else the darkest data if that is negative, as air is in CT; else 0.
 */
double vxki_survey_background(const vxki_survey *survey, const padding_rule *padding);

/* Intensities are clamped to a window, whose ends become 0 and 1. */
typedef struct vxki_window {
    double low, high;
} vxki_window;

/* Each is the image's range, unless outliers stretch it. Gradients need only be rid of specks,
 * which a blur would spread; intensities also of small bright or dark things, such as metal. */
vxk_status vxki_survey_windows(const vxki_survey *survey, const padding_rule *padding,
                               vxki_window *for_gradients, vxki_window *for_intensities);

/* If many single voxels lie far outside the window, takes all such values out of the data. Even
 * clamped, so many would drown faint edges. */
void vxki_survey_exclude_specks(const vxki_survey *survey, vxki_window window,
                                padding_rule *padding);

#endif
