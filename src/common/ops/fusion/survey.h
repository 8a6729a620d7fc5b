/* The survey: a coarse copy of each view, from which come its weights by content and its gain. */
#ifndef VXKI_FUSION_SURVEY_H
#define VXKI_FUSION_SURVEY_H

#include "fusion.h"

typedef struct vxki_coarse_view {
    int64_t bin[3];      /* The voxels of level 0 in a cell. */
    vxk_image_desc desc; /* Of the cells, in the view's world. */
    float *means;        /* NaN where there is no data. */
    float *variances;    /* Within each cell; NULL unless the content is wanted. */
} vxki_coarse_view;

static inline int64_t vxki_coarse_cells(const vxki_coarse_view *coarse)
{
    return coarse->desc.size[0] * coarse->desc.size[1] * coarse->desc.size[2];
}

/* equalise.c. Finds the gain and the offset that should replace each view's own. */
vxk_status vxki_equalise(const vxk_fusion *fusion, const vxki_coarse_view *coarse, double *gains,
                         double *offsets);

/* content.c. Replaces the variances by G2 * (I - G1 * I)^2. `sigma` is G1's, in cells. */
vxk_status vxki_measure_content(vxk_context *ctx, vxki_coarse_view *coarse, const double sigma[3],
                                const vxk_block_opts *blocks);

#endif
