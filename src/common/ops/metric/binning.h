/* An input on a coarser grid, with its padding left out. */
#ifndef VXKI_BINNING_H
#define VXKI_BINNING_H

#include "input.h"

/* Float images on a coarser grid, which is their geometry. */
typedef struct vxki_binned {
    vxk_image *value;  /* The mean scaled intensity of each box, times its weight. */
    vxk_image *weight; /* The fraction of the box that is data. */
    vxk_image *mask;   /* The fraction inside the mask; or NULL. */
} vxki_binned;

/* Free the result either way. */
vxk_status vxki_metric_input_bin(vxk_context *ctx, const vxki_metric_input *input,
                                 vxk_metric_kind kind, const int factor[3], vxki_binned *binned);
void vxki_binned_free(vxki_binned *binned);

/* Sets the input's volume, centre and variance, and tells whether its data is all one value. */
vxk_status vxki_take_outline(vxk_context *ctx, vxki_metric_input *input, bool *flat);

#endif
