/** @file
 *  Fusion of overlapping views or tiles into one volume.
 *
 *  A fused voxel is the weighted mean of the views that reach it, each interpolated once, linearly
 *  and in float. A view reaches to its faces, half a voxel past its outermost centres, and its
 *  weight falls towards them. NaN and infinity mean "no data". On one kind of device, blocks and
 *  parts give the same bits as the whole. */
#ifndef VOXKERN_FUSION_H
#define VOXKERN_FUSION_H

#include "blocks.h"
#include "transform.h"

VXK_BEGIN_DECLS

/** The most views of one fusion. */
#define VXK_MAX_FUSION_VIEWS 4096

/** Reads the box of `size` voxels from `start` of a pyramid's `level` into a dense array of `bytes`
 *  bytes. It runs on the thread that made the call. Boxes overlap, and come in any order. */
typedef vxk_status (*vxk_read_box_fn)(void *user, int32_t level, const int64_t start[3],
                                      const int64_t size[3], void *pixels, size_t bytes);

/** One view. Set `image`, or else `read` and `levels`. */
typedef struct vxk_fusion_view {
    uint32_t struct_size; /**< Set to sizeof(vxk_fusion_view). */
    int32_t level_count;  /**< Of `levels`. Default: 1. */
    const vxk_image *image;
    vxk_read_box_fn read;
    void *user; /**< For `read`. It must outlast the fusion. */
    /** What `read` delivers: the view, and then any coarser copies of it with the same axes. */
    const vxk_image_desc *levels;
    /** From the fused world to the view's own. Default: the identity. */
    const vxk_transform *transform;
    const char *name; /**< For messages. Default: "view" and its number from 0. */
    /** Of any type, on any grid in the view's world. It multiplies the view's weight, and its edges
     *  continue outward. Where it is not above 0, the view has no data. Default: 1. */
    const vxk_image *weights;
    double gain;   /**< A pixel counts as gain * pixel + offset. Default: 1. */
    double offset; /**< See `gain`. */
} vxk_fusion_view;

/** Options of vxk_fusion_create(). */
typedef struct vxk_fusion_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_fusion_opts). */
    /** The vxk_type of the result. Default: that of the views; VXK_F32 if they differ in type or
     *  any is given another gain or offset. */
    int32_t type;
    /** The size and geometry of the result. Default: along the first view's axes, around all views,
     *  at their finest spacing. That is along each axis if the views' axes are parallel. */
    const vxk_image_desc *grid;
    /** Covers the grid at this spacing instead; 0 keeps an axis. A view that is 1.5 times finer or
     *  more is averaged over bins first, starting from the coarsest level that is fine enough. */
    double spacing[3];
    /** The distance from a face at which a view has its full weight, in voxels of its finest axis.
     *  A negative one gives the plain mean. Default: 40. */
    double blend_width;
    double fill; /**< Where no view has data. */
    /** Non-zero favours the views that show more detail: their weights are multiplied by
     *  G2 * (I - G1 * I)^2, for Gaussians of `content_sigma` and twice that. */
    int32_t by_content;
    /** Non-zero finds the gains and offsets that make the views agree with the first. */
    int32_t equalise;
    double content_sigma; /**< In voxels of the views' finest axis. Default: 20. */
    /** The true spacing of the first view, where its own is missing or wrong; 0 keeps an axis. The
     *  transforms still start from that view's own world, but the fused one is stretched to this.
     */
    double voxel_size[3];
} vxk_fusion_opts;

/** Views, placed on the grid of their fusion. One thread may use it at a time. */
typedef struct vxk_fusion vxk_fusion;

/** Places the views. It keeps references to their images, reads no pixels and needs no device.
 *  @param views An array of `count`, all of one `struct_size`.
 *  @return VXK_ERR_ARG, with the view's name, for a singular transform; or, unless a grid is given,
 *          for one that makes the default grid absurdly large. VXK_ERR_DATA if no view reaches the
 *          grid. */
VXK_API vxk_status vxk_fusion_create(const vxk_fusion_view *views, size_t count,
                                     const vxk_fusion_opts *opts, vxk_fusion **fusion);

/** The type, size and geometry of the result. All zero for NULL. */
VXK_API vxk_image_desc vxk_fusion_describe(const vxk_fusion *fusion);

/** Reads each view once for what `by_content` and `equalise` need, if that is yet to be done.
 *  vxk_fuse() calls this itself.
 *  @param blocks Gives the budgets and the progress callback. */
VXK_API vxk_status vxk_fusion_survey(vxk_context *ctx, vxk_fusion *fusion,
                                     const vxk_block_opts *blocks);

/** A box of the fused grid. */
typedef struct vxk_fusion_part {
    int64_t start[3], size[3];
} vxk_fusion_part;

/** What one view gives to a fusion. */
typedef struct vxk_fusion_share {
    uint32_t struct_size;    /**< Set to sizeof(vxk_fusion_share) before the call. */
    int32_t level;           /**< The one that is read. */
    int64_t start[3];        /**< Of the box of that level which is read. */
    int64_t size[3];         /**< 0 if none is. */
    int64_t bin[3];          /**< How many of its voxels are averaged. */
    double gain, offset;     /**< As given, or as the survey found them. */
    vxk_transform transform; /**< As given, but from the world that `voxel_size` makes. */
    /** As given, or as the survey found them; or NULL. They last as long as the fusion. */
    const vxk_image *weights;
} vxk_fusion_share;

/** Says what view number `view` gives to `part`, or to the whole grid if that is NULL. */
VXK_API vxk_status vxk_fusion_get_share(const vxk_fusion *fusion, size_t view,
                                        const vxk_fusion_part *part, vxk_fusion_share *share);

/** Fuses `part`, or the whole grid if that is NULL. From images to an image, with NULL `blocks`, it
 *  only queues the work, if all fits the device. Otherwise it runs in blocks, reads only the box of
 *  each view that a block needs, and returns when it is done. It warns if values were clamped to
 *  fit an integer type, and then also waits.
 *  @param dst  Of the fusion's type and the part's size, and apart from the views. Its
 *              `write_box` is used if `host_bytes` would hold no slabs, or only wastefully thin
 * ones.
 *  @param plan As for vxk_run_blocks(). May be NULL. */
VXK_API vxk_status vxk_fuse(vxk_context *ctx, const vxk_sink *dst, vxk_fusion *fusion,
                            const vxk_fusion_part *part, const vxk_block_opts *blocks,
                            vxk_block_plan *plan);

/** Frees the fusion. Queued work is unharmed. */
VXK_API void vxk_fusion_release(vxk_fusion *fusion);

VXK_END_DECLS
#endif
