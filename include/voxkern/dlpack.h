/** @file
 *  Exchanging pixels with PyTorch, CuPy, NumPy and others through DLPack, without a copy.
 *
 *  A tensor's axes are (z, y, x) or (y, x), and it carries no geometry. Nor does it carry a stream:
 *  order CUDA work with vxk_cuda_wait_for() after an import, and vxk_cuda_signal() after an export.
 *  The `_legacy` functions take the struct from before DLPack 1.0, which has no read-only flag. */
#ifndef VOXKERN_DLPACK_H
#define VOXKERN_DLPACK_H

#include "image.h"

VXK_BEGIN_DECLS

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/** Makes an image over a dense, row-major tensor, on the terms of vxk_image_wrap(). The tensor's
 *  deleter is called once, after the last view has gone and our work on it has ended. After a
 *  failure the tensor is still the caller's. A read-only tensor allows only VXK_READ.
 *  @param ctx  For CUDA memory, a CUDA context of the same device. Ignored for host memory.
 *  @param rank Receives the tensor's number of axes. May be NULL. */
VXK_API vxk_status vxk_dlpack_import(vxk_context *ctx, struct DLManagedTensorVersioned *tensor,
                                     vxk_access access, vxk_image **image, int32_t *rank);

/** vxk_dlpack_import() for the older struct. */
VXK_API vxk_status vxk_dlpack_import_legacy(vxk_context *ctx, struct DLManagedTensor *tensor,
                                            vxk_access access, vxk_image **image, int32_t *rank);

/** Lends the pixels of any view until the tensor's deleter is called. The tensor keeps them alive,
 *  and counts as a map: there may be any number of readers, or one writer. VXK_READ sets its
 *  read-only flag. For CUDA memory the deleter waits for the whole device, as cudaFree() does,
 *  since work on any stream may still be using the pixels.
 *  @param ctx  A CUDA context gives memory of its device. Any other, or NULL, gives host memory.
 *  @param rank 3, or 2 if the image has one slice. */
VXK_API vxk_status vxk_dlpack_export(vxk_context *ctx, const vxk_image *image, vxk_access access,
                                     int32_t rank, struct DLManagedTensorVersioned **tensor);

/** vxk_dlpack_export() for the older struct. With VXK_READ, the consumer must be told by other
 *  means not to write. */
VXK_API vxk_status vxk_dlpack_export_legacy(vxk_context *ctx, const vxk_image *image,
                                            vxk_access access, int32_t rank,
                                            struct DLManagedTensor **tensor);

/** Calls the deleter of any producer's tensor. */
VXK_API void vxk_dlpack_release(struct DLManagedTensorVersioned *tensor);

/** vxk_dlpack_release() for the older struct. */
VXK_API void vxk_dlpack_release_legacy(struct DLManagedTensor *tensor);

VXK_END_DECLS
#endif
