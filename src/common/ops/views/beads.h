/* Finds the beads of one view, and little else. */
#ifndef VXKI_VIEWS_BEADS_H
#define VXKI_VIEWS_BEADS_H

#include "common/base.h"
#include "vector.h"

#include <voxkern/blocks.h>

typedef struct vxki_bead_request {
    const vxk_source *source; /* Loaded. */
    const vxk_block_opts *blocks;
    double sigma[3];  /* In voxels. */
    double threshold; /* In deviations of the noise. */
    int most;
} vxki_bead_request;

/* The default scale, in voxels, for voxels of this size. */
void vxki_bead_sigma(const double spacing[3], double sigma[3]);

typedef struct vxki_found_beads {
    vxki_point *points; /* In the source's world, the strongest first. The caller frees them. */
    int count;
    /* The median bead's width over that which the sigma suits. It is exact only if well over 1. */
    double scale;
} vxki_found_beads;

vxk_status vxki_find_beads(vxk_context *ctx, const vxki_bead_request *request,
                           vxki_found_beads *found);

#endif
