/** @file
 *  Sorting and compaction. Both take the pixels of any type in their order in memory, with x
 *  fastest, and give the same bits on every device. */
#ifndef VOXKERN_SORT_H
#define VOXKERN_SORT_H

#include "image.h"

VXK_BEGIN_DECLS

/** The most pixels that can be sorted. */
#define VXK_MAX_SORTED (INT64_C(1) << 31)

/** Options of vxk_sort(). */
typedef struct vxk_sort_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_sort_opts). */
    int32_t descending;   /**< Non-zero puts the greatest first. */
} vxk_sort_opts;

/** Sorts all the pixels of `src`. Equal ones keep their order, -0 equals 0, and NaN comes last in
 *  either direction. It queues its work, and takes as much scratch memory as its outputs.
 *  Each output has as many pixels as `src`, in any shape, and may overlap it. One may be NULL.
 *  @param sorted  Of the type of `src`.
 *  @param indices VXK_U32 or VXK_I32: where each came from, as x + nx * (y + ny * z). */
VXK_API vxk_status vxk_sort(vxk_context *ctx, vxk_image *sorted, vxk_image *indices,
                            const vxk_image *src, const vxk_sort_opts *opts);

/** Gathers the pixels of `src` where `mask` is neither 0 nor NaN. It waits for their count, which
 *  may be up to VXK_MAX_AXIS, and makes images that the caller releases. With a count of 0, or
 *  after a failure, those are NULL. Any of the last three parameters may be NULL.
 *  @param mask   On the grid of `src`, and of any type. May be `src` itself.
 *  @param values Receives count x 1 x 1 pixels, of the type of `src`.
 *  @param places Receives 3 x count x 1 of VXK_I32: the x, y and z of each. */
VXK_API vxk_status vxk_compact(vxk_context *ctx, const vxk_image *src, const vxk_image *mask,
                               vxk_image **values, vxk_image **places, int64_t *count);

VXK_END_DECLS
#endif
