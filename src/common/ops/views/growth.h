/* Grows a guess at the transform between two clouds into all the pairs that agree with it. */
#ifndef VXKI_VIEWS_GROWTH_H
#define VXKI_VIEWS_GROWTH_H

#include "cloud.h"
#include "pairs.h"

enum {
    VXKI_FEWEST_PAIRS = 6 /* Four fit any affine map. */
};

typedef struct vxki_hypothesis {
    vxk_transform transform; /* Affine, from fixed points to moving points. */
    vxki_pairs pairs;
    int overlap; /* How many fixed points land among the moving ones. */
    /* Minus the decimal logarithm of how many such matches unrelated clouds are expected to have.
     */
    double significance;
} vxki_hypothesis;

/* Room for the work, with an element for each fixed or moving point. */
typedef struct vxki_growth {
    const vxki_cloud *fixed, *moving;
    vxki_neighbour *order;  /* The fixed points, by their distance from where the growth began. */
    vxki_neighbour *claims; /* The nearest fixed point that wants each moving one. */
    vxki_neighbour *wishes; /* The moving point that each fixed one wants. */
    double *values;
} vxki_growth;

/* Release it either way. */
vxk_status vxki_growth_make(const vxki_cloud *fixed, const vxki_cloud *moving, vxki_growth *growth);

void vxki_growth_release(vxki_growth *growth);

/* Starts from the hypothesis' transform, which holds near the fixed point `origin`, or everywhere
 * if that is -1. Its pairs have room for every fixed point. Returns false if it comes to nothing.
 */
bool vxki_grow(const vxki_growth *growth, int origin, vxki_hypothesis *hypothesis);

#endif
