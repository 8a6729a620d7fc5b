/* One detection: its settled options, and the passes that it makes over an image. */
#ifndef VXKI_DETECTION_H
#define VXKI_DETECTION_H

#include "common/blocks/blocks.h"
#include "common/ops/filter/dog.h"
#include "peaks.h"
#include "prepare.h"

#define VXKI_DEFAULT_THRESHOLD 0.008 /* Fiji's. */
#define VXKI_LEAST_PEAK_WIDTH 3      /* Of an image: a peak needs a voxel on either side. */
/* Values between this and its inverse leave a filter in float room for its gains and sums. */
#define VXKI_FLOAT_REACH 1e30
/* A bead that spans the range has a value near 0.5. Ten times less is another kind of object. */
#define VXKI_BRIGHT_VALUE 0.05

typedef struct vxki_detection {
    const char *caller;
    vxk_detect_opts opts;
    vxk_image_desc desc;
    vxki_box core; /* Only the peaks in it are reported. */
    vxki_dog dog;
    double sigma[3];     /* In voxels. */
    int64_t thin_slices; /* The most slices at which a stack is thinner than the filter. */
    bool searches_ends;  /* The first and last slice may hold peaks. */
    bool measures_range; /* The caller gave none. */
    bool is_chunk;       /* The caller gave a range and a core. */

    vxk_context *ctx;
    const vxk_source *source;
    const vxk_block_opts *blocks; /* NULL for an image, which is split only if it must be. */
    vxk_block_plan *plan;         /* Or NULL. */
} vxki_detection;

/* options.c. Free `dog` either way. */
vxk_status vxki_detection_open(vxki_detection *detection, const vxk_image_desc *desc,
                               const vxk_detect_opts *opts);

/* passes.c */

/* What a search is given, and what it finds. */
typedef struct vxki_bead_search {
    vxki_repair repair; /* None if its scale is 0. */
    vxki_range range;   /* In the image's own intensities. */
    vxki_background background;
    vxk_peaks *peaks, *faint;
} vxki_bead_search;

/* The first search, with the caller's range or else the image's extremes. It sets all of `search`,
 * whose peaks are NULL if only the plan was asked for. */
vxk_status vxki_search_plainly(const vxki_detection *detection, vxki_bead_search *search);

/* Replaces the peaks of `search` by those that its repair and range give. */
vxk_status vxki_search_again(const vxki_detection *detection, vxki_bead_search *search);

void vxki_search_release(vxki_bead_search *search);

/* The extremes of the image after `repair`, in its own intensities. */
vxk_status vxki_measure_repaired(const vxki_detection *detection, const vxki_repair *repair,
                                 vxki_range *range);

/* A power of two that brings `size` near 1, and that pixels of `type` can be multiplied by. */
double vxki_scale_for(vxk_type type, double size);

/* How far a chunk must reach past its core. */
int64_t vxki_chunk_halo(const vxki_detection *detection, int axis);

/* review.c */

/* Searches again if something in the image has hidden the beads, and says what. */
vxk_status vxki_review_search(const vxki_detection *detection, vxki_bead_search *search);

#endif
