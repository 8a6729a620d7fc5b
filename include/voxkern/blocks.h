/** @file
 *  Volumes larger than a device, or than the host: the block scheduler.
 *
 *  It cuts a volume into cores that tile it, adds the operation's halo to each, and runs the blocks
 *  on one or more devices while others are in transit. On one kind of device, the library's own
 *  operations give the same bits in blocks as whole. These calls return when the work is done. */
#ifndef VOXKERN_BLOCKS_H
#define VOXKERN_BLOCKS_H

#include "image.h"

VXK_BEGIN_DECLS

/** The most devices that one call can use. */
#define VXK_MAX_BLOCK_DEVICES 16

/** Reads `count` slices from z = `first` into a dense array of `bytes` bytes. It runs on the thread
 *  that made the call. Slabs come in rising order, but may start again from a lower slice. */
typedef vxk_status (*vxk_read_slab_fn)(void *user, int64_t first, int64_t count, void *pixels,
                                       size_t bytes);

/** Takes `count` slices from z = `first`. It runs on the thread that made the call, and gets each
 *  slice once, in order. */
typedef vxk_status (*vxk_write_slab_fn)(void *user, int64_t first, int64_t count,
                                        const void *pixels, size_t bytes);

/** Takes a dense box of a volume. It runs on the thread that made the call, and gets each voxel
 *  once, in any order. */
typedef vxk_status (*vxk_write_box_fn)(void *user, const int64_t start[3], const int64_t size[3],
                                       const void *pixels, size_t bytes);

/** Where a volume comes from. Set `image`, or else `read` and `desc`. */
typedef struct vxk_source {
    uint32_t struct_size;   /**< Set to sizeof(vxk_source). */
    uint32_t reserved;      /**< Leave 0. */
    const vxk_image *image; /**< Mapped during the call, so it need not fit any device. */
    vxk_read_slab_fn read;
    void *user;          /**< For `read`. */
    vxk_image_desc desc; /**< What `read` delivers. */
} vxk_source;

/** Where a result goes. Set `image` or `write`. After a failure, part of it may be written. */
typedef struct vxk_sink {
    uint32_t struct_size; /**< Set to sizeof(vxk_sink). */
    uint32_t reserved;    /**< Leave 0. */
    vxk_image *image;     /**< If it shares storage with the source, the host copies that first. */
    vxk_write_slab_fn write;
    void *user; /**< For `write` and `write_box`. */
    /** Optional, beside `write`. A call whose work does not go along z gives the whole result to
     *  this instead, which saves it memory or passes. Such calls say so. */
    vxk_write_box_fn write_box;
} vxk_sink;

/** How to run in blocks. */
typedef struct vxk_block_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_block_opts). */
    int32_t plan_only;    /**< Non-zero fills in the plan, and reads and writes no pixels. */
    /** The most memory to take on each device. Default: `memory_share` of what is free. */
    uint64_t device_bytes;
    double memory_share; /**< Above 0 and at most 1. Default: 0.75. */
    /** The most host memory to take for slabs. Default: 1.5 times the device's budget, from 64 MiB
     * to 1 GiB, or more if the slices that a halo spans need it. */
    uint64_t host_bytes;
    int64_t core_size[3]; /**< The size of a block without its halo. Default: the fastest. */
    /** Further devices, of either backend. Each takes a block whenever it is free, so between
     *  devices of different kinds the last bits of a result may vary from run to run. */
    vxk_context *const *more_contexts;
    size_t more_count;
    vxk_progress_fn progress;
    void *progress_user;
} vxk_block_opts;

/** What a call in blocks will do, and the memory that it will not exceed. */
typedef struct vxk_block_plan {
    uint32_t struct_size;  /**< Set to sizeof(vxk_block_plan) before the call. */
    int32_t workers;       /**< Blocks in flight at once, over all devices. */
    int64_t count[3];      /**< Blocks along x, y, z. */
    int64_t core_size[3];  /**< The last core along an axis may be smaller. */
    int64_t block_size[3]; /**< With the halo. */
    int64_t halo[3];       /**< On each side. */
    int64_t source_passes; /**< How many times a source's `read` goes through the volume. */
    uint64_t device_bytes; /**< On any one device. */
    uint64_t host_bytes;   /**< For slabs, or for the copy of a source that is also the sink. */
} vxk_block_plan;

/** One block. All blocks of a call have one size: at the volume's faces, where there is no halo
 *  to add, a block reaches further inward instead. */
typedef struct vxk_block {
    int64_t start[3];      /**< Of the block in the volume; negative if it wraps around. */
    int64_t core_start[3]; /**< Of the core in the block. */
    int64_t core_size[3];
} vxk_block;

/** Queues the work for one block on `ctx`. Several run at once, on threads of the scheduler.
 *  @param dst Sized like `src`; only its core is kept. NULL if there is no output to write.
 *  @param src The block with its halo, in its place in the world. */
typedef vxk_status (*vxk_block_fn)(void *user, vxk_context *ctx, vxk_image *dst,
                                   const vxk_image *src, const vxk_block *block);

/** An operation whose result at a voxel depends only on the voxels within a halo of it. */
typedef struct vxk_block_op {
    uint32_t struct_size; /**< Set to sizeof(vxk_block_op). */
    int32_t dst_type;     /**< The vxk_type of the output, or 0 for none. */
    int64_t halo[3];
    int32_t wrap;     /**< Non-zero continues a halo from the opposite face. */
    int32_t reserved; /**< Leave 0. */
    vxk_block_fn run;
    /** Optional. Sees every core, as `src`, before the first `run`: to measure a range, say. */
    vxk_block_fn survey;
    /** Optional. The device memory that `run` or `survey` takes for a block of `size`, beyond `dst`
     *  and `src`. No one buffer of it may be larger than those, or than a float block. */
    uint64_t (*scratch_bytes)(void *user, const vxk_context *ctx, const int64_t size[3]);
    void *user;
} vxk_block_op;

/** Runs the caller's operation in blocks.
 *  @param dst  NULL if the operation has no output.
 *  @param plan Filled in before the first block is read. May be NULL.
 *  @return VXK_ERR_MEMORY, with the least budget that would do, if no block fits; or the first
 *          failure of a callback, with its message. */
VXK_API vxk_status vxk_run_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                                  const vxk_block_op *op, const vxk_block_opts *opts,
                                  vxk_block_plan *plan);

VXK_END_DECLS
#endif
