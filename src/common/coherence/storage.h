/* Pixels and the state of their copies. This is the only code that decides what is valid.
 *
 * An access has two steps, both under the storage's lock. Prepare brings the wanted copy up to
 * date and may fail, losing nothing. Commit, once the access is sure to happen, cannot fail. */
#ifndef VXKI_STORAGE_H
#define VXKI_STORAGE_H

#include "common/runtime/pool.h"
#include "lender.h"
#include "region.h"

typedef struct vxki_host_copy {
    void *pixels; /* From the lender, `pinned`, a device copy that is in place, or else malloc. */
    bool valid, from_malloc;
    vxki_buffer *pinned;
    vxki_lender lender;
} vxki_host_copy;

typedef struct vxki_device_copy {
    struct vxki_device_copy *next;
    vxk_context *ctx;   /* The last to use it, of those that share it. */
    vxk_context *maker; /* A second reference: the buffer may count against this one's budget. */
    vxki_buffer *buffer;
    bool valid;
    bool in_place;      /* The buffer is the host copy's memory. At most one copy is. */
    vxki_event *upload; /* Still reading the host copy. */
    vxki_lender lender;
} vxki_device_copy;

typedef struct vxki_storage {
    atomic_int references;
    vxk_type type;
    vxki_box whole;
    size_t bytes;
    vxk_context *home; /* Supplies pinned host memory; or NULL. */

    pthread_mutex_t lock; /* Guards what follows. Several are taken in order of address. */
    vxki_host_copy host;
    vxki_device_copy *copies;
    vxki_region unwritten; /* The voxels that nobody may read yet. */
    int readers;           /* This and the next count open leases. */
    bool writer;
} vxki_storage;

/* No memory is taken for pixels until the first access. */
vxk_status vxki_storage_create(vxk_context *home, vxk_type type, const int64_t size[3],
                               vxki_storage **created);
vxki_storage *vxki_storage_retain(vxki_storage *storage);
void vxki_storage_release(vxki_storage *storage);

/* A release in steps that need not wait. If the first is false, the caller has the only reference.
 * It marks the last uses, settles until that succeeds or fails, and destroys. */
bool vxki_storage_release_unless_last(vxki_storage *storage);
void vxki_storage_mark(vxki_storage *storage);
/* Waits for all work on the pixels, and writes them back. If `settled` is given, it stops at work
 * that has not ended. */
vxk_status vxki_storage_settle(vxki_storage *storage, bool *settled);
void vxki_storage_destroy(vxki_storage *storage);

/* In a forked child, only pixels that never met a device are safe to lock and touch. */
static inline bool vxki_storage_is_orphaned(const vxki_storage *storage)
{
    return vxki_forked() && (storage->home || storage->copies);
}

static inline vxk_status vxki_storage_check_not_orphaned(const vxki_storage *storage)
{
    return vxki_storage_is_orphaned(storage) ? vxki_check_not_forked() : VXK_OK;
}

/* Makes the lender's array the only copy. Takes the lock itself. */
vxk_status vxki_storage_use_host(vxki_storage *storage, void *pixels, vxki_lender lender);

/* Makes the lender's buffer the only copy of a new storage. */
vxk_status vxki_storage_use_buffer(vxki_storage *storage, vxk_context *ctx, void *handle,
                                   vxki_lender lender);

/* Brings the host copy up to date, and frees the device copies. Takes the lock itself. */
vxk_status vxki_storage_evict(vxki_storage *storage);

/* These two take the lock themselves. */
vxk_status vxki_storage_discard(vxki_storage *storage);
vxk_status vxki_storage_write_back(vxki_storage *storage);

/* Whether the last command on `ctx` wrote the storage. */
static inline bool vxki_storage_was_last_written(const vxki_storage *storage,
                                                 const vxk_context *ctx)
{
    for (const vxki_device_copy *copy = storage->copies; copy; copy = copy->next)
        if (copy->ctx == ctx)
            return copy->buffer->last_use == ctx->last_write;
    return false;
}

/* The copy that `ctx` would use, which may be another context's now; or NULL. */
vxki_device_copy *vxki_storage_find_copy(const vxki_storage *storage, const vxk_context *ctx);

/* The ticket, on the copy's context, that its next user must wait for. */
uint64_t vxki_copy_last_use(const vxki_device_copy *copy);

/* Orders the queue of `ctx` after the copy's last use, so that its tickets cover that too. */
vxk_status vxki_copy_hand_over(vxki_device_copy *copy, vxk_context *ctx);

/* Records that the caller has queued work of its own on the copy, on the queue of `ctx`. */
void vxki_copy_note_use(vxki_device_copy *copy, vxk_context *ctx);

/* Whether the access is allowed. Prepare asks this too. */
vxk_status vxki_storage_check(const vxki_storage *storage, const vxki_box *box, vxk_access access);

/* `ctx` is NULL for the host, and `*copy` then stays NULL. */
vxk_status vxki_storage_prepare(vxki_storage *storage, vxk_context *ctx, const vxki_box *box,
                                vxk_access access, vxki_device_copy **copy);

/* `copy` is NULL for the host. Call after queueing the command that makes the access. */
void vxki_storage_commit(vxki_storage *storage, vxki_device_copy *copy, const vxki_box *box,
                         vxk_access access);

#endif
