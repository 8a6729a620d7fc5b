/** @file
 *  Sharing queues and buffers with the caller's own OpenCL code. cuda.h has the same shape.
 *
 *  The pointer types are those behind cl_context, cl_device_id, cl_command_queue and cl_mem, so no
 *  cast is needed. A context of another backend is VXK_ERR_ARG. */
#ifndef VOXKERN_OPENCL_H
#define VOXKERN_OPENCL_H

#include "image.h"

VXK_BEGIN_DECLS

struct _cl_context;
struct _cl_device_id;
struct _cl_command_queue;
struct _cl_mem;

/** Makes a context that queues its work on the caller's in-order `queue`, which it retains.
 *  It shares device copies, built-in kernels and idle memory with the other contexts on that
 *  cl_context and device. The options `backend` and `device` are ignored. */
VXK_API vxk_status vxk_opencl_context_create(struct _cl_command_queue *queue,
                                             const vxk_context_opts *opts, vxk_context **ctx);

/** What a context runs on. The handles are borrowed, and last as long as it does. */
typedef struct vxk_opencl_handles {
    struct _cl_context *context;
    struct _cl_command_queue *queue;
    struct _cl_device_id *device;
} vxk_opencl_handles;

/** Gets the handles of any OpenCL context. */
VXK_API vxk_status vxk_opencl_get_handles(vxk_context *ctx, vxk_opencl_handles *handles);

/** Pixels on the device. Voxel (x, y, z) is element
 *  offset + x + y * row_stride + z * slice_stride of `memory`. */
typedef struct vxk_opencl_buffer {
    struct _cl_mem *memory;
    int64_t offset;          /**< In pixels; 0, except in a crop. */
    int64_t row_stride;      /**< In pixels. */
    int64_t slice_stride;    /**< In pixels. */
    struct vxk_lease *lease; /**< Private. */
} vxk_opencl_buffer;

/** Lends the pixels to work that the caller puts on the context's queue, until
 *  vxk_opencl_release(). It queues any upload, and does not wait for the device. The rules of
 *  vxk_image_map() apply: any number of readers, or one writer. */
VXK_API vxk_status vxk_opencl_acquire(vxk_context *ctx, const vxk_image *image, vxk_access access,
                                      vxk_opencl_buffer *buffer);

/** Ends an acquire and zeroes `buffer`. The caller's work must be queued, but need not have run.
 *  A zeroed buffer is ignored. */
VXK_API void vxk_opencl_release(vxk_opencl_buffer *buffer);

/** Makes an image over the caller's dense buffer, on the terms of vxk_image_wrap(): until it is
 *  given back, use the buffer only inside an acquire. It is not retained. A sub-buffer
 *  is its parent's memory, and a buffer made with CL_MEM_USE_HOST_PTR is the array's. */
VXK_API vxk_status vxk_opencl_wrap(vxk_context *ctx, const vxk_image_desc *desc,
                                   struct _cl_mem *memory, vxk_access access,
                                   vxk_release_fn release, void *user, vxk_image **image);

/** Makes the context's later work wait for what is on `other` now, a queue of the same
 *  cl_context. The host does not wait. */
VXK_API vxk_status vxk_opencl_wait_for(vxk_context *ctx, struct _cl_command_queue *other);

/** Makes later work on `other` wait for what the context has queued. The host does not wait. */
VXK_API vxk_status vxk_opencl_signal(vxk_context *ctx, struct _cl_command_queue *other);

VXK_END_DECLS
#endif
