/* Copies that go straight to or from an image's device copy, for use inside operations. */
#ifndef VXKI_TRANSFER_H
#define VXKI_TRANSFER_H

#include "image.h"

/* A table is a row of bytes that holds an operation's parameters or results. This queues the
 * upload of `data`, which may be reused at once; NULL gives zeros. */
vxk_status vxki_table_create(vxk_context *ctx, const void *data, size_t bytes, vxk_image **table);

/* Waits, and reads the first `bytes` of an image that spans its storage. */
vxk_status vxki_table_read(vxk_context *ctx, const vxk_image *table, void *data, size_t bytes);

/* Sets every byte of an image that spans its storage. */
vxk_status vxki_fill_bytes(vxk_context *ctx, vxk_image *dst, uint8_t byte);

/* Between images of one type and size that do not overlap. */
vxk_status vxki_copy_on_device(vxk_context *ctx, vxk_image *dst, const vxk_image *src);

/* These two move an image's voxels from or to host memory with the mapping's strides, and wait.
 * They leave the image's own host copy alone. */
vxk_status vxki_upload(vxk_context *ctx, vxk_image *dst, const vxk_mapping *src);
vxk_status vxki_download(vxk_context *ctx, const vxk_mapping *dst, const vxk_image *src);

#endif
