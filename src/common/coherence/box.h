/* Boxes of voxels. */
#ifndef VXKI_BOX_H
#define VXKI_BOX_H

#include "common/base.h"

typedef struct vxki_box {
    int64_t start[3], size[3];
} vxki_box;

static inline int64_t vxki_box_voxels(const vxki_box *box)
{
    return box->size[0] * box->size[1] * box->size[2];
}

static inline bool vxki_boxes_overlap(const vxki_box *a, const vxki_box *b)
{
    for (int axis = 0; axis < 3; axis++)
        if (a->start[axis] >= b->start[axis] + b->size[axis] ||
            b->start[axis] >= a->start[axis] + a->size[axis])
            return false;
    return true;
}

#endif
