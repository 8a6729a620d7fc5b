/* A set of an image's voxels, from which boxes are cut.
 *
 * It starts as a list of disjoint boxes, which stays short if the cuts come in order, and costs
 * the same for an image of any size. Scattered cuts make the list long, and every cut searches all
 * of it. So once the list has wasted as much as a bitmap would cost, it becomes one. A cut then
 * takes time in proportion to its own voxels, and the set an eighth of a byte for each voxel. */
#ifndef VXKI_REGION_H
#define VXKI_REGION_H

#include "bitmap.h"

typedef struct vxki_region {
    int64_t size[3]; /* Of the image. */
    vxki_box *boxes;
    size_t count, capacity;
    vxki_bitmap bitmap;    /* Takes the place of the boxes while it has words. */
    uint64_t wasted_steps; /* What the list has cost beyond what a bitmap would have. */
    uint64_t steps;        /* Boxes and words that all cuts have visited, for the tests. */
} vxki_region;

/* The region holds the whole image. After a failure there is nothing to free. */
vxk_status vxki_region_create(const int64_t size[3], vxki_region *region);
void vxki_region_free(vxki_region *region);

/* Make it the whole image, and nothing. */
void vxki_region_fill(vxki_region *region);
void vxki_region_clear(vxki_region *region);

bool vxki_region_overlaps(const vxki_region *region, const vxki_box *box);

/* Makes room for `cuts` calls of vxki_region_remove(), which then cannot fail. */
vxk_status vxki_region_reserve(vxki_region *region, size_t cuts);

void vxki_region_remove(vxki_region *region, const vxki_box *box);

#endif
