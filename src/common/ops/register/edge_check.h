/* A second opinion on a pose. It is always that of the edges, whatever metric found the pose:
 * intensities agree wherever two outlines roughly overlap, but edges only where they are the same.
 */
#ifndef VXKI_EDGE_CHECK_H
#define VXKI_EDGE_CHECK_H

#include "stage.h"

typedef struct vxki_edge_check {
    double above_chance;
    double significance; /* Above the mean at wrong poses nearby, in their standard deviations. */
    bool slides;         /* It agrees as well far away along some motion, as a pipe does. */
} vxki_edge_check;

vxk_status vxki_check_edges(vxki_pair *pair, const vxk_transform *pose, double sigma,
                            vxki_edge_check *check);

#endif
