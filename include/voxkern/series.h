/** @file
 *  Series: images on one grid, in frames over time and in channels.
 *
 *  A channel is a colour, a stain or a component of a vector. Each frame of each channel is an
 *  ordinary image with a storage of its own, so any operation takes it, and moves no other. */
#ifndef VOXKERN_SERIES_H
#define VOXKERN_SERIES_H

#include "field.h"

VXK_BEGIN_DECLS

/** A list of images of one type, size and geometry. Threads may share one. */
typedef struct vxk_series vxk_series;

/** The most images, frames times channels, of a series in memory. A file may stream more. */
#define VXK_MAX_SERIES_IMAGES (INT64_C(1) << 20)

/** Everything about a series but its pixels. */
typedef struct vxk_series_desc {
    uint32_t struct_size; /**< Set to sizeof(vxk_series_desc), also before it is filled in. */
    int32_t reserved;     /**< Must be 0. */
    vxk_image_desc image; /**< Of each frame of each channel. */
    int64_t frames;       /**< 0 means 1. */
    int64_t channels;     /**< 0 means 1. */
    double time_step;     /**< Seconds from one frame to the next, or 0 if that is unknown. */
    double time_origin;   /**< Of the first frame, in seconds. */
} vxk_series_desc;

/** Makes a series whose images are not yet written.
 *  @param ctx As for vxk_image_create(); may be NULL. */
VXK_API vxk_status vxk_series_create(vxk_context *ctx, const vxk_series_desc *desc,
                                     vxk_series **series);

/** Makes a series that shares the pixels of `images`, which lie on one grid and have one type.
 *  @param desc   Its `image` is not read.
 *  @param images All channels of the first frame, then all of the second, and so on. */
VXK_API vxk_status vxk_series_from_images(const vxk_series_desc *desc, vxk_image *const *images,
                                          vxk_series **series);

/** Makes a series of one frame, whose channels share the pixels of the field's components. */
VXK_API vxk_status vxk_series_from_field(const vxk_field *field, vxk_series **series);

/** Adds a reference, and returns `series`. */
VXK_API vxk_series *vxk_series_retain(const vxk_series *series);

/** Drops a reference. */
VXK_API void vxk_series_release(vxk_series *series);

/** Describes it, with the defaults filled in. */
VXK_API vxk_status vxk_series_describe(const vxk_series *series, vxk_series_desc *desc);

/** One of the images, or NULL if there is no such one. It stays the series's: retain it to keep it
 *  longer, and do not graft it. */
VXK_API vxk_image *vxk_series_image(const vxk_series *series, int64_t frame, int64_t channel);

/** Fills the channels of one frame from memory in which they are interleaved, such as ITK's vector
 *  images or an array of shape (z, y, x, 3). Wrap that memory, on the host or on a device, as an
 *  image of the series's type that is `channels` times as wide. Its geometry is not read.
 *  @param ctx Queues the work there. With NULL it is done at once, on the host; no two of the
 * images may then share a storage. */
VXK_API vxk_status vxk_series_deinterleave(vxk_context *ctx, vxk_series *dst, int64_t frame,
                                           const vxk_image *src);

/** The reverse of vxk_series_deinterleave(). */
VXK_API vxk_status vxk_series_interleave(vxk_context *ctx, vxk_image *dst, const vxk_series *src,
                                         int64_t frame);

VXK_END_DECLS
#endif
