/* A cloud of points, with what finds them again in another: each point's constellations, which are
 * three of its neighbours, described in a way that ignores rotation (Preibisch and others, 2010).
 */
#ifndef VXKI_VIEWS_CLOUD_H
#define VXKI_VIEWS_CLOUD_H

#include "tree.h"
#include "vector.h"

enum {
    VXKI_NEIGHBOURS = 12, /* That are listed for each point. */
    VXKI_DESCRIPTOR = 6   /* Numbers. The last changes its sign in a mirror. */
};

typedef struct vxki_constellation {
    int point;
    uint8_t ranks[3]; /* Of its neighbours, rising. */
} vxki_constellation;

typedef struct vxki_cloud {
    const vxki_point *points; /* The caller's. */
    int count;
    vxki_tree tree;
    vxki_neighbour (*neighbours)[VXKI_NEIGHBOURS];
    vxki_constellation *constellations; /* In the order of their points. */
    vxki_tree descriptors;              /* Whose indices are into those. */
} vxki_cloud;

/* Release it either way. */
vxk_status vxki_cloud_make(const vxki_point *points, int count, vxki_cloud *cloud);

void vxki_cloud_release(vxki_cloud *cloud);

/* Gives the constellation's own right-handed axes, and its neighbours along them. Returns false if
 * they are too near a line to fix any axes. */
bool vxki_describe_constellation(const vxki_cloud *cloud, const vxki_constellation *constellation,
                                 vxki_point axes[3], double descriptor[VXKI_DESCRIPTOR]);

#endif
