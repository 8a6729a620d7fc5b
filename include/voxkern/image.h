/** @file
 *  Images, views and host access.
 *
 *  Pixels live in reference-counted storage, which knows which of its host and device copies are
 *  current. An image is a box of that storage plus a geometry. Any image works with any context,
 *  and every view sees every write. Pixels are reached only through a map with a declared access.
 *
 *  Threads may share images. The one exception is vxk_image_graft(), which changes its handle. */
#ifndef VOXKERN_IMAGE_H
#define VOXKERN_IMAGE_H

#include "context.h"

VXK_BEGIN_DECLS

/** A 2-D or 3-D array of scalars, placed in the world. */
typedef struct vxk_image vxk_image;

/** The longest axis, in voxels. */
#define VXK_MAX_AXIS (INT64_C(1) << 29)
/** The largest image, in bytes. */
#define VXK_MAX_BYTES (INT64_C(1) << 46)

/** Pixel types. */
typedef enum vxk_type {
    VXK_U8 = 1,
    VXK_I8 = 2,
    VXK_U16 = 3,
    VXK_I16 = 4,
    VXK_U32 = 5,
    VXK_I32 = 6,
    VXK_F32 = 7,
    VXK_F64 = 8
} vxk_type;

/** Bytes per pixel, or 0 if `type` is none. */
VXK_API size_t vxk_type_size(vxk_type type);

/** "u8", "i8" ... "f64", or "unknown". */
VXK_API const char *vxk_type_name(vxk_type type);

/** The centre of voxel i lies at origin + direction * (spacing * i), in LPS millimetres. */
typedef struct vxk_geometry {
    double origin[3];
    double spacing[3];      /**< Positive. 0 means 1. */
    double direction[3][3]; /**< Column a is axis a. Any invertible matrix; all 0 means identity. */
} vxk_geometry;

/** Everything about an image but its pixels. */
typedef struct vxk_image_desc {
    int32_t type;     /**< A vxk_type. */
    int32_t reserved; /**< Leave 0. */
    int64_t size[3];  /**< Voxels along x, y, z. An image with one slice is 2-D; 0 in z means 1. */
    vxk_geometry geometry;
} vxk_image_desc;

/** What an access will do with the pixels of its image. */
typedef enum vxk_access {
    VXK_READ = 1,
    VXK_WRITE = 2, /**< Sets every pixel of the image, and reads none first. */
    VXK_READ_WRITE = 3
} vxk_access;

/** Makes an image whose pixels are not yet written. Memory is taken at the first access.
 *  @param ctx The context that will use it most, whose transfers then run at the full rate from
 *             pinned memory. NULL gives ordinary memory, and needs no device. */
VXK_API vxk_status vxk_image_create(vxk_context *ctx, const vxk_image_desc *desc,
                                    vxk_image **image);

/** vxk_image_create() with the size and geometry of `like`. */
VXK_API vxk_status vxk_image_create_like(vxk_context *ctx, const vxk_image *like, vxk_type type,
                                         vxk_image **image);

/** Gives memory back to its owner. It may run on any thread that releases an image. */
typedef void (*vxk_release_fn)(void *user);

/** Makes an image over the caller's dense array, without a copy. For padded rows, wrap the
 *  padded size and crop. Until it is given back, touch the array only inside a map.
 *  When the last view goes, the array is brought up to date and `release` (if any) is called.
 *  After a failure the array is still the caller's, and `release` is not called.
 *  Memory that another image wraps is VXK_ERR_BUSY, unless both only read: make a view instead.
 *  @param access VXK_READ refuses all writes. VXK_WRITE says that it holds nothing yet, so pixels
 *                that are never written, padding included, come back undefined. */
VXK_API vxk_status vxk_image_wrap(const vxk_image_desc *desc, void *pixels, vxk_access access,
                                  vxk_release_fn release, void *user, vxk_image **image);

/** Replaces the storage's pixels, for all its views, with the caller's array, on the terms of
 *  vxk_image_wrap(). The old pixels are dropped, and nothing is transferred, so an array that was
 *  wrapped before goes back with undefined contents. `image` must span its storage, and nothing may
 *  be mapped. */
VXK_API vxk_status vxk_image_replace_memory(vxk_image *image, void *pixels, vxk_access access,
                                            vxk_release_fn release, void *user);

/** Adds a reference, and returns `image`. */
VXK_API vxk_image *vxk_image_retain(const vxk_image *image);

/** Drops a reference. Queued work that uses the pixels is unharmed. */
VXK_API void vxk_image_release(vxk_image *image);

/** vxk_image_release() that never waits, as that does when the last view of wrapped memory goes.
 *  The fence takes over: the vxk_fence_poll() or vxk_fence_wait() that finds the work on the pixels
 *  ended brings the memory up to date, runs its release callback, and returns the status of
 *  vxk_image_write_back(). Releasing the fence before then waits, as vxk_image_release() would.
 *  If other references to the pixels remain, the fence is reached at once and the memory stays
 * lent. After a failure the reference is still the caller's. */
VXK_API vxk_status vxk_image_release_async(vxk_image *image, vxk_fence **fence);

/** The type, size and geometry, with the defaults filled in. All zero for NULL. */
VXK_API vxk_image_desc vxk_image_describe(const vxk_image *image);

/** Non-zero if the image spans its storage, and starts on a multiple of 16 bytes on every device.
 *  A kernel may then take it as a dense array of vectors. Only a crop, or an image that wraps
 *  device memory, can fail to be so. */
VXK_API int32_t vxk_image_is_packed(const vxk_image *image);

/** Non-zero if the two are views that have a pixel in common. */
VXK_API int32_t vxk_images_overlap(const vxk_image *a, const vxk_image *b);

/** Makes a view of the same pixels, with `geometry`, or with the same if that is NULL. */
VXK_API vxk_status vxk_image_view(const vxk_image *image, const vxk_geometry *geometry,
                                  vxk_image **view);

/** Makes a view of a box of voxels, which keep their places in the world. */
VXK_API vxk_status vxk_image_crop(const vxk_image *image, const int64_t start[3],
                                  const int64_t size[3], vxk_image **view);

/** Turns `image` into a view of `source`: its pixels, size, type and geometry. Other views of
 *  the pixels that `image` had keep them. No other thread may be using `image`. */
VXK_API vxk_status vxk_image_graft(vxk_image *image, const vxk_image *source);

/** Pixels on the host. Voxel (x, y, z) is element x + y * row_stride + z * slice_stride. */
typedef struct vxk_mapping {
    void *pixels;
    int64_t row_stride;      /**< In pixels; the x size, except in a crop. */
    int64_t slice_stride;    /**< In pixels. */
    struct vxk_lease *lease; /**< Private. */
} vxk_mapping;

/** Waits for queued work on the pixels, and lends them to the host until vxk_image_unmap().
 *  coherence.md says when it also waits for other work.
 *  A storage allows any number of readers, or one writer; a map or an operation that breaks the
 *  rule gets VXK_ERR_BUSY. Reading pixels that were never written is VXK_ERR_UNWRITTEN. */
VXK_API vxk_status vxk_image_map(const vxk_image *image, vxk_access access, vxk_mapping *mapping);

/** Ends a map and zeroes `mapping`. A zeroed mapping is ignored. */
VXK_API void vxk_image_unmap(vxk_mapping *mapping);

/** Queues the upload that the next use of the pixels on `ctx` would make. Only speed needs this.
 *  A large upload from ordinary memory is made before the call returns; see transfers.md. */
VXK_API vxk_status vxk_image_prefetch(vxk_context *ctx, const vxk_image *image);

/** Moves the pixels to the host, and returns their device memory to the pools. Wrapped device
 *  memory stays. Nothing may be mapped. */
VXK_API vxk_status vxk_image_evict(const vxk_image *image);

/** Forgets the pixels, for all views: they count as never written, and are never transferred.
 *  Wrapped memory goes back with undefined contents, and must not be read-only. It does not wait,
 *  and queued work is unharmed. `image` must span its storage, and nothing may be mapped. */
VXK_API vxk_status vxk_image_discard(vxk_image *image);

/** Brings the wrapped memory under `image` up to date, and waits for that. The last release does
 *  the same, but can only warn of a failure. The memory stays lent. An image that wraps none needs
 *  nothing. Nothing may be mapped for writing. */
VXK_API vxk_status vxk_image_write_back(const vxk_image *image);

/** Copies the pixels into a dense array of `bytes` bytes, which must be their size. */
VXK_API vxk_status vxk_image_get_pixels(const vxk_image *image, void *pixels, size_t bytes);

/** Copies the pixels from a dense array of `bytes` bytes, which must be their size. */
VXK_API vxk_status vxk_image_set_pixels(vxk_image *image, const void *pixels, size_t bytes);

VXK_END_DECLS
#endif
