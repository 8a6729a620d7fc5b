/* The difference of Gaussians. */
#ifndef VXKI_DOG_H
#define VXKI_DOG_H

#include "separable.h"

/* gain * (narrow - wide), both of src - offset. Taking the offset off first keeps a faint signal
 * on a bright background out of the rounding. No radius of `narrow` is past that of `wide`. */
typedef struct vxki_dog {
    vxki_separable narrow, wide;
    double gain;
    float offset;
} vxki_dog;

/* Checks the options, and makes the filters for an image like `desc`. Free them either way. */
vxk_status vxki_dog_make(const char *caller, const vxk_image_desc *desc, const vxk_dog_opts *opts,
                         vxki_dog *dog);

void vxki_dog_free(vxki_dog *dog);

/* `dst` is float, sized like `src`, and apart from it. */
vxk_status vxki_dog_apply(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          const vxki_dog *dog);

uint64_t vxki_dog_scratch_bytes(const vxk_context *ctx, const vxki_dog *dog, const int64_t size[3]);

/* vxki_dog_apply(), where no radius is past SEPARABLE_FUSED_RADIUS. */
vxk_status vxki_dog_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                         const vxki_dog *dog);

/* Its CPU form. */
vxk_status vxki_dog_pass_cpu(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxki_dog *dog);

#endif
