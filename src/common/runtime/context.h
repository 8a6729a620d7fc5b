/* A context's parts. It may open further queues on the same device, for overlapping transfers
 * with kernels; each is a vxk_context too, and all share one vxki_runtime. */
#ifndef VXKI_CONTEXT_H
#define VXKI_CONTEXT_H

#include "backend.h"
#include "fork.h"

#include <pthread.h>
#include <stdatomic.h>
#include <voxkern/diagnostics.h>

enum {
    VXKI_MAX_QUEUES = 4, /* More than can be uploading, computing and downloading at once. */
    VXKI_FAULT_KINDS = VXK_FAULT_LAUNCH + 1,
    /* What a kernel of the GPU variant may count on. */
    VXKI_GPU_GROUP_ITEMS = 256,
    VXKI_GPU_LOCAL_BYTES = 32 << 10
};

typedef struct vxki_pool {
    struct vxki_buffer *idle; /* Most recently used first. */
    uint64_t budget;          /* For device memory, idle or in use. */
    uint64_t bytes_in_use;    /* This and the next include pinned memory. */
    uint64_t most_in_use;
} vxki_pool;

/* See copies/stages.h. */
typedef struct vxki_stages {
    size_t stage_bytes; /* Set before the first transfer. */
    struct vxki_stage *idle;
    int count; /* Idle or in use. */
    struct vxki_copiers *copiers;
} vxki_stages;

typedef struct vxki_timings {
    struct vxki_timing *pending; /* Newest first. */
    size_t pending_count;
    vxk_kernel_time *totals;
    size_t total_count;
} vxki_timings;

typedef struct vxki_runtime {
    atomic_int references; /* To any of its queues. */
    vxki_device device;
    bool strict, timed;
    bool gpu_variant;   /* Otherwise kernels take rows of vectors, in groups of one. */
    char *cache_dir;    /* NULL for none. */
    atomic_int warmers; /* Calls of vxk_warm() under way. */
    atomic_bool lost;   /* Queued work failed, so no device copy can be trusted. */
    vxk_context *queues[VXKI_MAX_QUEUES];

    bool adopted; /* Its first queue is the caller's. */
    struct vxki_family *family;
    struct vxki_runtime *next_in_family;

    pthread_mutex_t lock; /* Guards what follows, and `queues`. No other lock is taken under it. */
    vxki_pool pool;
    vxki_stages stages;
    vxki_timings timings;
    vxk_counters counters;
    uint64_t steps_to_fault[VXKI_FAULT_KINDS];
} vxki_runtime;

/* See ordering/markers.h. */
typedef struct vxki_markers {
    pthread_mutex_t lock; /* Guards the list, and the opening of the context's `side_queue`. */
    struct vxki_marker *oldest, *newest;
    _Atomic uint64_t newest_ticket;
    atomic_int credit;   /* In commands. */
    atomic_bool is_owed; /* One was wanted and had to be put off. */
} vxki_markers;

struct vxk_context {
    vxki_runtime *runtime;
    const vxki_backend *backend;
    vxki_queue *queue;
    /* Commands are numbered as they are queued; those up to `completed` are known to have ended. */
    _Atomic uint64_t submitted, completed;
    _Atomic uint64_t last_write; /* The ticket of the image that the last command wrote. */
    _Atomic uint64_t barrier;    /* That of the caller's last order to wait for another queue. */
    atomic_bool is_exposed;      /* The caller has the queue, and may put unseen work on it. */
    vxki_markers markers;
    vxki_queue *side_queue; /* Takes only what can run at once; NULL until it is needed. */

    pthread_mutex_t staging_lock;
    vxki_memory staging; /* A pinned ring through which small tables move without a wait. */
    size_t staging_used;
};

/* Adds `amount`, which may be negative, to a field of vxk_counters. */
#define VXKI_TALLY(ctx, field, amount)                                                             \
    do {                                                                                           \
        pthread_mutex_lock(&(ctx)->runtime->lock);                                                 \
        (ctx)->runtime->counters.field += (uint64_t)(amount);                                      \
        pthread_mutex_unlock(&(ctx)->runtime->lock);                                               \
    } while (0)

static inline const vxki_device *vxki_device_of(const vxk_context *ctx)
{
    return &ctx->runtime->device;
}

/* For sizing batches and scratch memory. To choose a kernel, see vxki_takes_gpu_form(). */
static inline bool vxki_gpu_variant(const vxk_context *ctx)
{
    return ctx->runtime->gpu_variant;
}

/* Fails if `ctx` is NULL, or unusable after a fork or a device failure. */
vxk_status vxki_context_check(const char *caller, const vxk_context *ctx);

#endif
