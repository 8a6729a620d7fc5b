/* An image as the metrics see it: checked, with its mask, its padding and its range. */
#ifndef VXKI_SOURCE_H
#define VXKI_SOURCE_H

#include "common/ops/op.h"

#include <voxkern/metric.h>

typedef struct vxki_source {
    const char *role;              /* As in "the fixed image", for messages. */
    const vxk_image *image, *mask; /* Borrowed. */
    vxk_padding padding;
    double threshold;
    double low, high; /* These intensities become 0 and 1. */

    /* Of the data inside the mask, from a coarse look. Spread is along the image's own axes. */
    double volume, centre[3], variance[3];
} vxki_source;

/* Checks a source whose first five fields are set, and fills in the rest. */
vxk_status vxki_source_open(vxk_context *ctx, vxki_source *source);

vxk_status vxki_sources_check_pair(const vxki_source *fixed, const vxki_source *moving);

static inline int vxki_source_rank(const vxki_source *source)
{
    return vxki_size(source->image)[2] > 1 ? 3 : 2;
}

/* The median spacing, which one thick axis does not change. */
double vxki_source_voxel(const vxki_source *source);

/* Float images on a coarser grid, which is their geometry. */
typedef struct vxki_binned {
    vxk_image *value;  /* The mean scaled intensity of each box, times its weight. */
    vxk_image *weight; /* The fraction of the box that is data. */
    vxk_image *mask;   /* The fraction inside the mask; or NULL. */
} vxki_binned;

/* Free the result either way. */
vxk_status vxki_source_bin(vxk_context *ctx, const vxki_source *source, const int factor[3],
                           vxki_binned *binned);
void vxki_binned_free(vxki_binned *binned);

#endif
