/* Boxes of voxels, and sets of them. */
#ifndef VXKI_BOX_H
#define VXKI_BOX_H

#include "common/base.h"

typedef struct vxki_box {
    int64_t start[3], size[3];
} vxki_box;

/* Disjoint boxes. */
typedef struct vxki_region {
    vxki_box *boxes;
    size_t count, capacity;
} vxki_region;

static inline int64_t vxki_box_voxels(const vxki_box *box)
{
    return box->size[0] * box->size[1] * box->size[2];
}

bool vxki_boxes_overlap(const vxki_box *a, const vxki_box *b);

bool vxki_region_overlaps(const vxki_region *region, const vxki_box *box);

/* Makes the region just `box`. It cannot fail on a region that has been set before. */
vxk_status vxki_region_set(vxki_region *region, const vxki_box *box);

/* Makes room for `cuts` calls of vxki_region_remove(), which then cannot fail. */
vxk_status vxki_region_reserve(vxki_region *region, size_t cuts);

void vxki_region_remove(vxki_region *region, const vxki_box *box);

#endif
