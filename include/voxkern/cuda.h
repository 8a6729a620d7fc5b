/** @file
 *  Sharing streams and memory with the caller's own CUDA code. opencl.h has the same shape.
 *
 *  voxkern works in each device's primary context, as the CUDA runtime, CuPy and PyTorch do. The
 *  pointer types are those behind CUcontext and CUstream (which is cudaStream_t), so no cast is
 *  needed. A context of another backend is VXK_ERR_ARG. */
#ifndef VOXKERN_CUDA_H
#define VOXKERN_CUDA_H

#include "image.h"

VXK_BEGIN_DECLS

struct CUctx_st;
struct CUstream_st;

/** Makes a context that queues its work on the caller's `stream`, which must outlive the context
 *  and every image used on it. NULL is the legacy default stream of the thread's current device.
 *  It shares device copies, built-in kernels and idle memory with the other contexts made this way
 *  on that device. The options `backend` and `device` are ignored. */
VXK_API vxk_status vxk_cuda_context_create(struct CUstream_st *stream, const vxk_context_opts *opts,
                                           vxk_context **ctx);

/** What a context runs on. The handles are borrowed, and last as long as it does. */
typedef struct vxk_cuda_handles {
    struct CUctx_st *context;
    struct CUstream_st *stream;
    int32_t device;   /**< The ordinal, as for cudaSetDevice(). */
    int32_t reserved; /**< 0. */
} vxk_cuda_handles;

/** Gets the handles of any CUDA context. */
VXK_API vxk_status vxk_cuda_get_handles(vxk_context *ctx, vxk_cuda_handles *handles);

/** Pixels on the device. Voxel (x, y, z) is element
 *  offset + x + y * row_stride + z * slice_stride of `memory`. */
typedef struct vxk_cuda_buffer {
    void *memory;
    int64_t offset;          /**< In pixels; 0, except in a crop. */
    int64_t row_stride;      /**< In pixels. */
    int64_t slice_stride;    /**< In pixels. */
    struct vxk_lease *lease; /**< Private. */
} vxk_cuda_buffer;

/** Lends the pixels to work that the caller puts on the context's stream, until
 *  vxk_cuda_release(). It queues any upload, and does not wait for the device. The rules of
 *  vxk_image_map() apply: any number of readers, or one writer. */
VXK_API vxk_status vxk_cuda_acquire(vxk_context *ctx, const vxk_image *image, vxk_access access,
                                    vxk_cuda_buffer *buffer);

/** Ends an acquire and zeroes `buffer`. The caller's work must be queued, but need not have run.
 *  A zeroed buffer is ignored. */
VXK_API void vxk_cuda_release(vxk_cuda_buffer *buffer);

/** Makes an image over the caller's dense array on the device, on the terms of vxk_image_wrap():
 *  until it is given back, use the array only inside an acquire. Registered or mapped host memory
 *  is the same memory under either of its addresses. */
VXK_API vxk_status vxk_cuda_wrap(vxk_context *ctx, const vxk_image_desc *desc, void *memory,
                                 vxk_access access, vxk_release_fn release, void *user,
                                 vxk_image **image);

/** Makes the context's later work wait for what is on `other` now, a stream of the same device.
 *  The host does not wait. */
VXK_API vxk_status vxk_cuda_wait_for(vxk_context *ctx, struct CUstream_st *other);

/** Makes later work on `other` wait for what the context has queued. The host does not wait. */
VXK_API vxk_status vxk_cuda_signal(vxk_context *ctx, struct CUstream_st *other);

VXK_END_DECLS
#endif
