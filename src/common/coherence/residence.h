/* How much of a device's memory an image has yet to take, for those who plan within a budget. */
#ifndef VXKI_RESIDENCE_H
#define VXKI_RESIDENCE_H

#include "image.h"

/* What the first use of `image` on `ctx` will allocate: its whole storage, or 0 if that has a
 * buffer there already, valid or not. */
uint64_t vxki_bytes_to_place(const vxk_context *ctx, const vxk_image *image);

/* The size of the buffer that holds `image`, which is larger than the image if that is a crop. */
uint64_t vxki_buffer_bytes_of(const vxk_image *image);

/* Whether its host copy is, or will be, memory that the library has not pinned, on a device that
 * would gain by pinning. */
bool vxki_is_pageable(const vxk_context *ctx, const vxk_image *image);

/* Whether the two are views of one storage, overlapping or not. */
bool vxki_share_storage(const vxk_image *a, const vxk_image *b);

#endif
