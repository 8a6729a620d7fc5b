/* An image is a box of a storage, and a geometry. It holds no state and no pointer to pixels. */
#ifndef VXKI_IMAGE_H
#define VXKI_IMAGE_H

#include "kernels_cl/dialect/layout.h"
#include "storage.h"

struct vxk_image {
    atomic_int references;
    vxki_storage *storage;
    vxki_box box;
    vxk_geometry geometry;
};

static inline vxk_type vxki_type(const vxk_image *image)
{
    return image->storage->type;
}

static inline const int64_t *vxki_size(const vxk_image *image)
{
    return image->box.size;
}

static inline int64_t vxki_voxels(const vxk_image *image)
{
    return vxki_box_voxels(&image->box);
}

static inline bool vxki_spans_storage(const vxk_image *image)
{
    return vxki_voxels(image) == vxki_box_voxels(&image->storage->whole);
}

static inline bool vxki_images_overlap(const vxk_image *a, const vxk_image *b)
{
    return a->storage == b->storage && vxki_boxes_overlap(&a->box, &b->box);
}

static inline bool vxki_same_pixels(const vxk_image *a, const vxk_image *b)
{
    return a->storage == b->storage && !memcmp(&a->box, &b->box, sizeof a->box);
}

/* Where the image lies in its storage's buffers. */
vxk_layout vxki_layout(const vxk_image *image);

/* Checks a caller's description of lent memory, and makes an image that has none yet. */
vxk_status vxki_image_for_lender(const char *caller, vxk_context *home, const vxk_image_desc *desc,
                                 const void *memory, vxk_access access, vxk_image **image);

/* An open map or acquire. It keeps the storage alive, and conflicting accesses out. */
typedef struct vxki_loan {
    void *memory; /* The host's pixels or the device's buffer, at the storage's start. */
    vxk_layout layout;
    struct vxk_lease *lease;
} vxki_loan;

/* `ctx` is NULL for the host. */
vxk_status vxki_lease_open(const char *caller, vxk_context *ctx, const vxk_image *image,
                           vxk_access access, vxki_loan *loan);
void vxki_lease_close(struct vxk_lease *lease);

#endif
