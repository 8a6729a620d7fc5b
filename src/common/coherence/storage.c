/* Making, refreshing and freeing a storage's copies. storage.h gives the protocol. */
#include "storage.h"

#include "common/runtime/queue.h"

enum {
    VECTOR_ALIGNMENT = 16 /* What kernels may assume of a buffer's start. */
};

vxk_status vxki_storage_create(vxk_context *home, vxk_type type, const int64_t size[3],
                               vxki_storage **created)
{
    vxk_status st;
    vxki_storage *storage = NULL;
    VXKI_NEW(storage, 1);
    storage->references = 1;
    storage->type = type;
    storage->whole = (vxki_box){.size = {size[0], size[1], size[2]}};
    storage->bytes = (size_t)vxki_box_voxels(&storage->whole) * vxk_type_size(type);
    VXKI_TRY(vxki_region_create(size, &storage->unwritten));
    storage->home = vxk_context_retain(home);
    pthread_mutex_init(&storage->lock, NULL);
    *created = storage;
    return VXK_OK;
done:
    free(storage);
    return st;
}

vxki_storage *vxki_storage_retain(vxki_storage *storage)
{
    storage->references++;
    return storage;
}

/* Finding and making copies */

static bool is_strict(const vxk_context *ctx)
{
    return ctx && ctx->runtime->strict;
}

/* In strict mode, memory that must not be read is made to look wrong. */
static void poison_device(const vxki_storage *storage, vxki_device_copy *copy)
{
    if (is_strict(copy->ctx)) {
        copy->ctx->backend->fill(copy->ctx->queue, copy->buffer->memory.handle, VXKI_POISON,
                                 storage->bytes);
        copy->buffer->last_use = vxki_ticket(copy->ctx);
    }
}

static bool has_strict_context(const vxki_storage *storage)
{
    for (const vxki_device_copy *copy = storage->copies; copy; copy = copy->next)
        if (is_strict(copy->ctx))
            return true;
    return is_strict(storage->home);
}

/* Pinned memory speeds up transfers, of which a device that works in the host's memory has none. */
static bool wants_pinned_memory(const vxki_storage *storage)
{
    if (!storage->home)
        return false;
    const vxki_device *device = vxki_device_of(storage->home);
    return !device->shares_host_memory && storage->bytes <= device->info.max_buffer_bytes;
}

static vxk_status ensure_host_memory(vxki_storage *storage)
{
    vxk_status st = VXK_OK;
    if (storage->host.pixels)
        return VXK_OK;
    if (wants_pinned_memory(storage)) {
        const vxki_memory wanted = {.kind = VXKI_MEMORY_PINNED, .bytes = storage->bytes};
        VXKI_TRY(vxki_buffer_acquire(storage->home, wanted, &storage->host.pinned));
        storage->host.pixels = storage->host.pinned->memory.host;
    } else {
        VXKI_TRY(vxki_host_alloc(storage->bytes, &storage->host.pixels));
        storage->host.from_malloc = true;
    }
    if (has_strict_context(storage))
        memset(storage->host.pixels, VXKI_POISON, storage->bytes);
done:
    return st;
}

/* Whether a new copy on `ctx` can be the host's own memory. OpenCL leaves two buffers over the same
 * memory undefined, so only the first such device gets it. */
static bool can_work_in_place(const vxki_storage *storage, const vxk_context *ctx)
{
    for (const vxki_device_copy *copy = storage->copies; copy; copy = copy->next)
        if (copy->in_place)
            return false;
    const bool aligned = (uintptr_t)storage->host.pixels % VECTOR_ALIGNMENT == 0;
    return aligned && vxki_device_of(ctx)->shares_host_memory && !is_strict(ctx);
}

static vxk_status ensure_device_copy(vxki_storage *storage, vxk_context *ctx,
                                     vxki_device_copy **found)
{
    *found = vxki_storage_find_copy(storage, ctx);
    if (*found)
        return vxki_copy_hand_over(*found, ctx);

    vxk_status st;
    vxki_device_copy *copy = NULL;
    const bool in_place = can_work_in_place(storage, ctx);
    const vxki_memory wanted = {.kind = in_place ? VXKI_MEMORY_SHARED : VXKI_MEMORY_DEVICE,
                                .bytes = storage->bytes,
                                .host = in_place ? storage->host.pixels : NULL};
    VXKI_NEW(copy, 1);
    VXKI_TRY(vxki_buffer_acquire(ctx, wanted, &copy->buffer));
    copy->ctx = vxk_context_retain(ctx);
    copy->maker = vxk_context_retain(ctx);
    copy->in_place = in_place;
    copy->valid = in_place && storage->host.valid;
    if (in_place) /* If the host had no memory yet, it takes the buffer's. */
        storage->host.pixels = copy->buffer->memory.host;
    poison_device(storage, copy);
    copy->next = storage->copies;
    *found = storage->copies = copy;
    return VXK_OK;
done:
    free(copy);
    return st;
}

/* Transfers */

/* Waits until no queued work uses the host's memory, but for work on `except`'s own queue.
 * It goes on waiting after a failure, and returns the first. */
static vxk_status settle_host_memory(vxki_storage *storage, const vxki_device_copy *except)
{
    vxk_status st = VXK_OK;
    for (vxki_device_copy *copy = storage->copies; copy; copy = copy->next) {
        if (copy == except)
            continue;
        vxk_status waited = vxki_await(copy->ctx, &copy->upload);
        if (waited == VXK_OK && copy->in_place)
            waited = vxki_wait(copy->ctx, copy->buffer->last_use);
        if (st == VXK_OK)
            st = waited;
    }
    return st;
}

/* A valid device copy, on a device that still works if there is such a one; or NULL. */
static vxki_device_copy *copy_to_download(const vxki_storage *storage)
{
    vxki_device_copy *current = NULL;
    for (vxki_device_copy *copy = storage->copies; copy; copy = copy->next)
        if (copy->valid && (!current || current->ctx->runtime->lost))
            current = copy;
    return current;
}

static vxk_status refresh_host(vxki_storage *storage)
{
    vxk_status st;
    vxki_device_copy *current = copy_to_download(storage);
    if (storage->host.valid || !current)
        return VXK_OK;

    VXKI_TRY(ensure_host_memory(storage));
    VXKI_TRY(settle_host_memory(storage, current));
    VXKI_TRY(vxki_queue_download(current->ctx, storage->host.pixels, &current->buffer->memory,
                                 current->buffer->last_use, current->in_place));
    storage->host.valid = true;
done:
    return st;
}

/* Pixels reach a device only from the host, even if they are on another device. */
static vxk_status refresh_device(vxki_storage *storage, vxki_device_copy *copy)
{
    vxk_status st;
    if (copy->valid)
        return VXK_OK;
    VXKI_TRY(refresh_host(storage));
    if (!storage->host.valid)
        return VXK_OK; /* Nothing has been written yet. */

    VXKI_TRY(vxki_await(copy->ctx, &copy->upload)); /* A copy has room for one event. */
    VXKI_TRY(vxki_queue_upload(copy->ctx, &copy->buffer->memory, storage->host.pixels,
                               copy->buffer->last_use, copy->in_place, &copy->upload));
    copy->buffer->last_use = vxki_ticket(copy->ctx);
    copy->valid = true;
done:
    return st;
}

/* Accesses */

static bool is_read_only(const vxki_storage *storage)
{
    for (const vxki_device_copy *copy = storage->copies; copy; copy = copy->next)
        if (copy->lender.access == VXK_READ)
            return true;
    return storage->host.lender.access == VXK_READ;
}

static vxk_status check_not_leased(const vxki_storage *storage)
{
    if (!storage->writer && !storage->readers)
        return VXK_OK;
    return vxki_fail(VXK_ERR_BUSY,
                     "the image, or a view of its pixels, is mapped or acquired for %s; end that "
                     "first",
                     storage->writer ? "writing" : "reading");
}

vxk_status vxki_storage_check(const vxki_storage *storage, const vxki_box *box, vxk_access access)
{
    if (storage->writer || (storage->readers && (access & VXK_WRITE)))
        return check_not_leased(storage);
    if ((access & VXK_WRITE) && is_read_only(storage))
        return vxki_fail(VXK_ERR_ARG, "the image wraps read-only memory, and cannot be written");
    if ((access & VXK_READ) && vxki_region_overlaps(&storage->unwritten, box))
        return vxki_fail(VXK_ERR_UNWRITTEN,
                         "the image has pixels that were never written; fill them before reading");
    return VXK_OK;
}

vxk_status vxki_storage_prepare(vxki_storage *storage, vxk_context *ctx, const vxki_box *box,
                                vxk_access access, vxki_device_copy **copy)
{
    vxk_status st;
    const bool is_crop = vxki_box_voxels(box) < vxki_box_voxels(&storage->whole);
    const bool keeps_pixels = (access & VXK_READ) || is_crop;
    *copy = NULL;
    VXKI_TRY(vxki_storage_check(storage, box, access));
    if (access & VXK_WRITE)
        VXKI_TRY(vxki_region_reserve(&storage->unwritten, 1));

    VXKI_TRY(ctx ? ensure_device_copy(storage, ctx, copy) : ensure_host_memory(storage));
    if (keeps_pixels)
        VXKI_TRY(*copy ? refresh_device(storage, *copy) : refresh_host(storage));
    const bool in_host_memory = !*copy || (*copy)->in_place;
    if ((access & VXK_WRITE) && in_host_memory)
        VXKI_TRY(settle_host_memory(storage, *copy));
done:
    return st;
}

/* Leaves `keeper` (NULL for the host) as the only valid copy. */
static void invalidate_others(vxki_storage *storage, vxki_device_copy *keeper)
{
    for (vxki_device_copy *copy = storage->copies; copy; copy = copy->next) {
        if (copy->valid && copy != keeper)
            poison_device(storage, copy);
        copy->valid = copy == keeper;
    }
    const bool poisons_host = keeper && storage->host.valid && is_strict(keeper->ctx);
    if (poisons_host && settle_host_memory(storage, NULL) == VXK_OK)
        memset(storage->host.pixels, VXKI_POISON, storage->bytes);
    storage->host.valid = !keeper;
}

void vxki_storage_commit(vxki_storage *storage, vxki_device_copy *copy, const vxki_box *box,
                         vxk_access access)
{
    if (copy)
        copy->buffer->last_use = vxki_ticket(copy->ctx);
    if (access & VXK_WRITE) {
        invalidate_others(storage, copy);
        vxki_region_remove(&storage->unwritten, box);
    }
}

/* Lent memory, and the end of a storage */

static void device_copy_free(vxki_device_copy *copy)
{
    vxki_await(copy->ctx, &copy->upload);
    if (copy->lender.claim) { /* The lender may free the buffer at once; the pool would wait. */
        vxki_wait(copy->ctx, copy->buffer->last_use);
        free(copy->buffer);
        vxki_lender_give_back(copy->lender);
    } else {
        vxki_buffer_release(copy->buffer);
    }
    vxk_context_release(copy->ctx);
    vxk_context_release(copy->maker);
    free(copy);
}

static void host_copy_free(vxki_host_copy host)
{
    vxki_buffer_release(host.pinned);
    if (host.from_malloc)
        free(host.pixels);
    vxki_lender_give_back(host.lender);
}

static void drop_in_place_copy(vxki_storage *storage)
{
    for (vxki_device_copy **link = &storage->copies; *link; link = &(*link)->next)
        if ((*link)->in_place) {
            vxki_device_copy *copy = *link;
            *link = copy->next;
            device_copy_free(copy);
            return;
        }
}

/* Makes lent memory (`lent_copy`, or the host's if that is NULL) the only copy. Lent for writing
 * alone, it holds nothing yet. */
static void take_contents(vxki_storage *storage, vxki_device_copy *lent_copy, vxk_access access)
{
    invalidate_others(storage, lent_copy);
    if (access & VXK_READ) {
        vxki_region_clear(&storage->unwritten);
        return;
    }
    vxki_region_fill(&storage->unwritten);
    if (lent_copy)
        lent_copy->valid = false;
    else
        storage->host.valid = false;
}

/* Whether `pixels` points into host memory that the storage allocated, as a map's pointer does. */
static bool owns_host_address(const vxki_storage *storage, const void *pixels)
{
    if (!storage->host.pixels || storage->host.lender.claim)
        return false;
    return (uintptr_t)pixels - (uintptr_t)storage->host.pixels < storage->bytes;
}

vxk_status vxki_storage_use_host(vxki_storage *storage, void *pixels, vxki_lender lender)
{
    vxk_status st;
    vxki_host_copy old = {0};
    pthread_mutex_lock(&storage->lock);
    VXKI_TRY(check_not_leased(storage));
    VXKI_REQUIRE(!owns_host_address(storage, pixels), VXK_ERR_ARG,
                 "the array is the image's own memory, which replacing would free");
    for (const vxki_device_copy *copy = storage->copies; copy; copy = copy->next)
        VXKI_REQUIRE(copy->lender.access != VXK_READ, VXK_ERR_ARG,
                     "the image wraps a read-only buffer, so its pixels cannot be replaced");
    VXKI_TRY(settle_host_memory(storage, NULL));
    const vxki_address start = {.offset = (uintptr_t)pixels};
    VXKI_TRY(vxki_lender_claim(&lender, start, storage->bytes, &storage->host.lender));
    drop_in_place_copy(storage);
    old = storage->host;
    storage->host = (vxki_host_copy){.pixels = pixels, .lender = lender};
    take_contents(storage, NULL, lender.access);
done:
    pthread_mutex_unlock(&storage->lock);
    host_copy_free(old); /* Outside the lock: the callback is the caller's code. */
    return st;
}

vxk_status vxki_storage_use_buffer(vxki_storage *storage, vxk_context *ctx, void *handle,
                                   vxki_lender lender)
{
    vxk_status st;
    vxki_device_copy *copy = NULL;
    vxki_address start;
    VXKI_TRY(ctx->backend->check_buffer(ctx->queue, handle, storage->bytes,
                                        lender.access & VXK_WRITE, &start));
    VXKI_NEW(copy, 1);
    VXKI_NEW(copy->buffer, 1);
    VXKI_TRY(vxki_lender_claim(&lender, start, storage->bytes, NULL));
    *copy->buffer =
        (vxki_buffer){.ctx = ctx, .memory = {.bytes = storage->bytes, .handle = handle}};
    copy->buffer->last_use = vxki_ticket(ctx); /* Covers what the caller has queued on it. */
    vxki_command_queued(ctx);
    copy->ctx = vxk_context_retain(ctx);
    copy->maker = vxk_context_retain(ctx);
    copy->lender = lender;
    storage->copies = copy;
    take_contents(storage, copy, lender.access);
    return VXK_OK;
done:
    if (copy)
        free(copy->buffer);
    free(copy);
    return st;
}

vxk_status vxki_storage_evict(vxki_storage *storage)
{
    vxk_status st;
    pthread_mutex_lock(&storage->lock);
    VXKI_TRY(check_not_leased(storage));
    VXKI_TRY(refresh_host(storage));
    for (vxki_device_copy **link = &storage->copies; *link;) {
        vxki_device_copy *copy = *link;
        const bool frees_no_device_memory = copy->lender.claim || copy->in_place;
        if (frees_no_device_memory) {
            link = &copy->next;
        } else {
            *link = copy->next;
            device_copy_free(copy);
        }
    }
done:
    pthread_mutex_unlock(&storage->lock);
    return st;
}

vxk_status vxki_storage_discard(vxki_storage *storage)
{
    pthread_mutex_lock(&storage->lock);
    const vxk_status st = vxki_storage_check(storage, &storage->whole, VXK_WRITE);
    if (st == VXK_OK)
        take_contents(storage, NULL, VXK_WRITE);
    pthread_mutex_unlock(&storage->lock);
    return st;
}

/* Lenders must not find stale pixels in their memory. An upload is only queued. */
static vxk_status refresh_lent_memory(vxki_storage *storage)
{
    vxk_status st = storage->host.lender.claim ? refresh_host(storage) : VXK_OK;
    for (vxki_device_copy *copy = storage->copies; copy && st == VXK_OK; copy = copy->next)
        if (copy->lender.claim)
            st = refresh_device(storage, copy);
    return st;
}

/* A lent buffer that is the valid copy needs no transfer, but its work may have failed. */
static vxk_status await_lent_buffers(vxki_storage *storage)
{
    vxk_status st = VXK_OK;
    for (vxki_device_copy *copy = storage->copies; copy; copy = copy->next)
        if (copy->lender.claim && copy->valid) {
            VXKI_TRY(vxki_context_check("writing back", copy->ctx));
            VXKI_TRY(vxki_wait(copy->ctx, copy->buffer->last_use));
        }
done:
    return st;
}

vxk_status vxki_storage_write_back(vxki_storage *storage)
{
    vxk_status st;
    pthread_mutex_lock(&storage->lock);
    if (storage->writer)
        VXKI_TRY(check_not_leased(storage));
    VXKI_TRY(refresh_lent_memory(storage));
    st = await_lent_buffers(storage);
done:
    pthread_mutex_unlock(&storage->lock);
    return st;
}

bool vxki_storage_release_unless_last(vxki_storage *storage)
{
    int references = storage->references;
    while (references > 1)
        if (atomic_compare_exchange_weak(&storage->references, &references, references - 1))
            return true;
    return false;
}

void vxki_storage_mark(vxki_storage *storage)
{
    for (const vxki_device_copy *copy = storage->copies; copy; copy = copy->next)
        vxki_mark(copy->ctx,
                  vxki_copy_last_use(copy)); /* Settling tries again, and tells of a failure. */
}

static vxk_status reach_last_uses(vxki_storage *storage, bool *reached)
{
    for (const vxki_device_copy *copy = storage->copies; copy; copy = copy->next) {
        const vxk_status st = vxki_reach(copy->ctx, vxki_copy_last_use(copy), reached);
        if (st != VXK_OK || (reached && !*reached))
            return st;
    }
    return VXK_OK;
}

vxk_status vxki_storage_settle(vxki_storage *storage, bool *settled)
{
    vxk_status st;
    VXKI_TRY(reach_last_uses(storage, settled));
    if (settled && !*settled)
        return VXK_OK;
    VXKI_TRY(refresh_lent_memory(storage));
    VXKI_TRY(reach_last_uses(storage, settled)); /* That may have queued an upload. */
    if (!settled || *settled)
        st = await_lent_buffers(storage);
done:
    return st;
}

/* An orphan is leaked: freeing it would call a driver that the fork has left broken. */
void vxki_storage_release(vxki_storage *storage)
{
    if (!storage || --storage->references > 0 || vxki_storage_is_orphaned(storage))
        return;
    if (refresh_lent_memory(storage) != VXK_OK)
        vxk_log(VXK_LOG_WARNINGS, "wrapped memory goes back out of date: %s", vxk_last_error());
    vxki_storage_destroy(storage);
}

void vxki_storage_destroy(vxki_storage *storage)
{
    for (vxki_device_copy *copy = storage->copies; copy; copy = copy->next)
        vxki_await(copy->ctx, &copy->upload); /* It may be reading another copy's memory. */
    while (storage->copies) {
        vxki_device_copy *copy = storage->copies;
        storage->copies = copy->next;
        device_copy_free(copy);
    }
    host_copy_free(storage->host);
    vxk_context_release(storage->home);
    pthread_mutex_destroy(&storage->lock);
    vxki_region_free(&storage->unwritten);
    free(storage);
}
