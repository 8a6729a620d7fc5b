/** @file
 *  Devices, and the context that queues work on one of them.
 *
 *  Any thread may use a context, and several may at once. Its work runs in the order queued. */
#ifndef VOXKERN_CONTEXT_H
#define VOXKERN_CONTEXT_H

#include "base.h"

VXK_BEGIN_DECLS

/** A device, its queue, its compiled kernels and its memory pool. */
typedef struct vxk_context vxk_context;

/** The API through which a device is driven. */
typedef enum vxk_backend {
    VXK_BACKEND_DEFAULT = 0, /**< What VXK_BACKEND says, or else auto. */
    VXK_BACKEND_AUTO = 1,    /**< CUDA, then a discrete OpenCL GPU, then any GPU, then a CPU. */
    VXK_BACKEND_OPENCL = 2,
    VXK_BACKEND_CUDA = 3
} vxk_backend;

/** Classes of device, best first. */
typedef enum vxk_device_kind {
    VXK_DEVICE_DISCRETE_GPU = 1,
    VXK_DEVICE_INTEGRATED_GPU = 2,
    VXK_DEVICE_CPU = 3,
    VXK_DEVICE_OTHER = 4 /**< Accelerators and simulators. */
} vxk_device_kind;

/** What a device is. */
typedef struct vxk_device_info {
    uint32_t struct_size;      /**< Set to sizeof(vxk_device_info) before the call. */
    int32_t backend;           /**< A vxk_backend. */
    int32_t kind;              /**< A vxk_device_kind. */
    int32_t compute_units;     /**< Multiprocessors or cores. */
    uint64_t memory_bytes;     /**< Total device memory. */
    uint64_t max_buffer_bytes; /**< The largest single image. */
    int32_t has_f64;           /**< Non-zero if kernels can use doubles. */
    char uuid[36];             /**< 32 hex digits, equal across backends; empty if unknown. */
    char name[128];            /**< Not unique. */
    char driver[128];          /**< Platform and driver version. */
    char without[128];         /**< The features that VXK_WITHOUT hides, with commas between. */
    char problem[384];         /**< Why the device cannot be used; empty if it can. */
    int32_t max_group_items;   /**< The most work-items in one group of a kernel. */
    int32_t local_bytes;       /**< The most local memory that one group can declare. */
} vxk_device_info;

/** "opencl", "cuda", "auto" or "default". */
VXK_API const char *vxk_backend_name(vxk_backend backend);

/** Why `backend` has no usable device, or NULL if it has one. The text lasts as long as the
 *  process. */
VXK_API const char *vxk_backend_problem(vxk_backend backend);

/** Names a folder that pip installs packages into, such as site-packages, where NVRTC is looked for
 *  if the system has none for the card. It has no effect once devices have been listed or opened.
 *  The path is copied. */
VXK_API vxk_status vxk_add_package_folder(const char *path);

/** The number of devices of all backends, usable or not, whatever VXK_BACKEND says. Loads the
 *  drivers. */
VXK_API int32_t vxk_device_count(void);

/** Describes device `index`. Devices are listed best first, but one with a `problem` may stand
 *  anywhere. */
VXK_API vxk_status vxk_device_describe(int32_t index, vxk_device_info *info);

/** Which of an operation's kernels a context runs. */
typedef enum vxk_kernel_variant {
    VXK_VARIANT_DEFAULT = 0, /**< What VXK_VARIANT says (gpu or cpu), or else the device's own. */
    VXK_VARIANT_GPU = 1,     /**< Tiles. A device without groups of 256 and 32 KiB of local memory
                                  gets the CPU variant all the same. */
    VXK_VARIANT_CPU = 2      /**< Rows of vectors. OpenCL only: CUDA keeps the GPU variant. */
} vxk_kernel_variant;

/** Options of vxk_context_create(). They win over the environment. */
typedef struct vxk_context_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_context_opts). */
    int32_t backend;      /**< A vxk_backend. */
    /** An index of vxk_device_describe(), a UUID, a fragment of the name, "gpu" or "cpu".
     *  Default: VXK_DEVICE, or else the best usable device. */
    const char *device;
    /** The folder of the kernel cache; "" for none. Default: VXK_CACHE_DIR; see devices.md. */
    const char *cache_dir;
    /** The most device memory to hold at once, in bytes. Default: all of it. */
    uint64_t memory_budget;
    /** Non-zero, like VXK_STRICT=1, keeps host and device copies apart even on a CPU, and fills
     *  fresh and stale memory with 0xFF bytes (NaN in floats). Slow; for finding bugs. */
    int32_t strict;
    int32_t time_kernels; /**< Non-zero collects vxk_context_kernel_times(). */
    int32_t variant;      /**< A vxk_kernel_variant. */
    int32_t reserved;     /**< Leave 0. */
} vxk_context_opts;

/** Opens a device. A request that cannot be met is VXK_ERR_NO_DEVICE, with a message that lists
 *  what exists, or says why the device that was named is unusable; there is no fallback. */
VXK_API vxk_status vxk_context_create(const vxk_context_opts *opts, vxk_context **ctx);

/** Adds a reference, and returns `ctx`. */
VXK_API vxk_context *vxk_context_retain(vxk_context *ctx);

/** Drops a reference. The device stays open while an image or other object still uses it. */
VXK_API void vxk_context_release(vxk_context *ctx);

/** Describes the context's device. */
VXK_API vxk_status vxk_context_describe(const vxk_context *ctx, vxk_device_info *info);

/** Waits for all queued work. Only timing needs this: mapping an image waits by itself. */
VXK_API vxk_status vxk_context_finish(vxk_context *ctx);

/** Work that the host can wait for, or ask after. One thread may use a fence at a time. */
typedef struct vxk_fence vxk_fence;

/** Makes a fence that is reached when all that is on the context's queue now has ended, the
 *  caller's own work included. It does not wait, and later work does not delay the fence. */
VXK_API vxk_status vxk_fence_create(vxk_context *ctx, vxk_fence **fence);

/** Waits until the fence is reached. Returns how its work ended, each time that it is called. */
VXK_API vxk_status vxk_fence_wait(vxk_fence *fence);

/** Sets `reached` to 1 or 0, without waiting for queued work. Work that failed has ended too, and
 *  gives the status of vxk_fence_wait(). */
VXK_API vxk_status vxk_fence_poll(vxk_fence *fence, int32_t *reached);

/** Frees a fence, reached or not; but see vxk_image_release_async(). NULL is ignored. */
VXK_API void vxk_fence_release(vxk_fence *fence);

/** Gives the pool's idle memory back to the driver. */
VXK_API void vxk_context_trim(vxk_context *ctx);

VXK_END_DECLS
#endif
