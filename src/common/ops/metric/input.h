/* An image as the metrics see it: checked, with its mask, its padding and its range. */
#ifndef VXKI_METRIC_INPUT_H
#define VXKI_METRIC_INPUT_H

#include "survey.h"

#include <voxkern/metric.h>

typedef struct vxki_metric_input {
    const char *role;       /* As in "the fixed image", for messages. */
    const vxk_image *image; /* Borrowed. */
    vxk_image *mask;        /* Floats on the image's grid, or NULL. */
    padding_rule padding;
    bool has_padding;   /* False if every voxel is data. */
    float least_weight; /* The share of data in a usable voxel's blur. */
    double background;  /* What the image holds where it shows nothing. */
    vxki_window for_gradients, for_intensities;

    /* Of the data inside the mask, from a coarse look. Spread is along the image's own axes. */
    double volume, centre[3], variance[3];
} vxki_metric_input;

static inline int vxki_metric_input_rank(const vxki_metric_input *input)
{
    return vxki_size(input->image)[2] > 1 ? 3 : 2;
}

static inline double vxki_median_of_three(const double v[3])
{
    return fmax(fmin(v[0], v[1]), fmin(fmax(v[0], v[1]), v[2]));
}

/* The median spacing, which one thick axis does not change. */
static inline double vxki_metric_input_voxel(const vxki_metric_input *input)
{
    const double *s = input->image->geometry.spacing;
    if (vxki_metric_input_rank(input) == 2)
        return fmax(s[0], s[1]);
    return vxki_median_of_three(s);
}

#endif
