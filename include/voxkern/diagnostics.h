/** @file
 *  Counters, kernel times and injected failures. */
#ifndef VOXKERN_DIAGNOSTICS_H
#define VOXKERN_DIAGNOSTICS_H

#include "context.h"

VXK_BEGIN_DECLS

/** What a context has done since it was created or reset, and what it holds now. A CPU device
 *  that works in the host's own memory counts no transfers, unless it is strict. */
typedef struct vxk_counters {
    uint32_t struct_size;      /**< Set to sizeof(vxk_counters) before the call. */
    uint32_t reserved;         /**< Leave 0. */
    uint64_t uploads;          /**< Copies of pixels from the host to the device. */
    uint64_t upload_bytes;     /**< Their total size. */
    uint64_t downloads;        /**< Copies of pixels from the device to the host. */
    uint64_t download_bytes;   /**< Their total size. */
    uint64_t table_transfers;  /**< Copies of operations' parameters and results, either way. */
    uint64_t launches;         /**< Kernels queued. */
    uint64_t allocations;      /**< Requests that the pool had to pass to the driver. */
    uint64_t programs_built;   /**< Programs compiled from source. */
    uint64_t programs_loaded;  /**< Programs read from the disk cache. */
    uint64_t peak_bytes;       /**< The most that `bytes_in_use` has been. */
    uint64_t bytes_in_use;     /**< Device memory held by images and scratch now. */
    uint64_t bytes_pooled;     /**< Device memory kept idle for reuse now. */
    uint64_t buffers_in_use;   /**< Device and pinned buffers held now. */
    uint64_t kernels_resident; /**< Compiled kernels held now. */
    uint64_t events_pending;   /**< Driver events held now, for uploads and kernel times. */
} vxk_counters;

/** Reads the counters. */
VXK_API vxk_status vxk_context_counters(vxk_context *ctx, vxk_counters *counters);

/** Zeroes the running totals and the kernel times, and lowers the peak to what is in use. */
VXK_API void vxk_context_reset_counters(vxk_context *ctx);

/** The device time spent in one kernel. */
typedef struct vxk_kernel_time {
    char name[64];
    uint64_t launches;
    double seconds;
} vxk_kernel_time;

/** Waits for queued work, and lists the kernels of a context made with `time_kernels`, in the
 *  order of their first launch. Fills up to `capacity` rows; `count` receives how many exist. */
VXK_API vxk_status vxk_context_kernel_times(vxk_context *ctx, vxk_kernel_time *times,
                                            size_t capacity, size_t *count);

/** The steps that vxk_context_inject_failure() can break. */
typedef enum vxk_fault {
    VXK_FAULT_ALLOCATION = 0, /**< Fails with VXK_ERR_MEMORY. */
    VXK_FAULT_COPY = 1,       /**< Fails with VXK_ERR_DEVICE. */
    VXK_FAULT_LAUNCH = 2      /**< Fails with VXK_ERR_DEVICE. */
} vxk_fault;

/** Makes the `nth` step of this kind from now fail, once; 1 is the next, and 0 disarms. */
VXK_API vxk_status vxk_context_inject_failure(vxk_context *ctx, vxk_fault kind, uint64_t nth);

VXK_END_DECLS
#endif
