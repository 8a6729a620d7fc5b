/* One bit for each voxel of an image, in the order of its pixels. */
#ifndef VXKI_BITMAP_H
#define VXKI_BITMAP_H

#include "box.h"

typedef struct vxki_bitmap {
    uint64_t *words; /* From malloc. */
    int64_t size[3];
    int64_t bits_set;
} vxki_bitmap;

size_t vxki_bitmap_bytes(const int64_t size[3]);

/* No bit is set. */
vxk_status vxki_bitmap_create(const int64_t size[3], vxki_bitmap *bitmap);

/* Whether a bit in the box is set. */
bool vxki_bitmap_any(const vxki_bitmap *bitmap, const vxki_box *box);

/* Sets or clears the bits of the box. Returns how many words it visited. */
uint64_t vxki_bitmap_assign(vxki_bitmap *bitmap, const vxki_box *box, bool value);

#endif
