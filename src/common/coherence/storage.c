#include "storage.h"

#include "common/runtime/queue.h"

enum {
    VECTOR_ALIGNMENT = 16 /* What kernels may assume of a buffer's start. */
};

vxk_status vxki_storage_create(vxk_context *home, vxk_type type, const int64_t size[3],
                               vxki_storage **storage)
{
    vxk_status st;
    vxki_storage *s = NULL;
    VXKI_NEW(s, 1);
    s->references = 1;
    s->type = type;
    s->whole = (vxki_box){.size = {size[0], size[1], size[2]}};
    s->bytes = (size_t)vxki_box_voxels(&s->whole) * vxk_type_size(type);
    VXKI_TRY(vxki_region_create(size, &s->unwritten));
    s->home = vxk_context_retain(home);
    pthread_mutex_init(&s->lock, NULL);
    *storage = s;
    return VXK_OK;
done:
    free(s);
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

static void poison_device(const vxki_storage *s, vxki_device_copy *copy)
{
    if (is_strict(copy->ctx)) {
        copy->ctx->backend->fill(copy->ctx->queue, copy->block->memory.handle, VXKI_POISON,
                                 s->bytes);
        copy->block->last_use = vxki_ticket(copy->ctx);
    }
}

static bool has_strict_context(const vxki_storage *s)
{
    for (const vxki_device_copy *copy = s->copies; copy; copy = copy->next)
        if (is_strict(copy->ctx))
            return true;
    return is_strict(s->home);
}

static vxk_status ensure_host_memory(vxki_storage *s)
{
    vxk_status st = VXK_OK;
    if (s->host.pixels)
        return VXK_OK;
    const vxki_device *home = s->home ? vxki_device_of(s->home) : NULL;
    if (home && !home->shares_host_memory && s->bytes <= home->info.max_buffer_bytes) {
        const vxki_memory wanted = {.kind = VXKI_MEMORY_PINNED, .bytes = s->bytes};
        VXKI_TRY(vxki_buffer_acquire(s->home, wanted, &s->host.pinned));
        s->host.pixels = s->host.pinned->memory.host;
    } else {
        VXKI_TRY(vxki_host_alloc(s->bytes, &s->host.pixels));
        s->host.from_malloc = true;
    }
    if (has_strict_context(s))
        memset(s->host.pixels, VXKI_POISON, s->bytes);
done:
    return st;
}

static vxk_status ensure_device_copy(vxki_storage *s, vxk_context *ctx, vxki_device_copy **found)
{
    bool in_place = vxki_device_of(ctx)->shares_host_memory && !is_strict(ctx) &&
                    (uintptr_t)s->host.pixels % VECTOR_ALIGNMENT == 0;
    for (*found = s->copies; *found; *found = (*found)->next) {
        if ((*found)->ctx == ctx)
            return VXK_OK;
        in_place = in_place && !(*found)->in_place;
    }

    vxk_status st;
    vxki_device_copy *copy = NULL;
    const vxki_memory wanted = {.kind = in_place ? VXKI_MEMORY_SHARED : VXKI_MEMORY_DEVICE,
                                .bytes = s->bytes,
                                .host = in_place ? s->host.pixels : NULL};
    VXKI_NEW(copy, 1);
    VXKI_TRY(vxki_buffer_acquire(ctx, wanted, &copy->block));
    copy->ctx = vxk_context_retain(ctx);
    copy->in_place = in_place;
    copy->valid = in_place && s->host.valid;
    if (in_place)
        s->host.pixels = copy->block->memory.host;
    poison_device(s, copy);
    copy->next = s->copies;
    *found = s->copies = copy;
    return VXK_OK;
done:
    free(copy);
    return st;
}

/* Transfers */

/* Waits until no queued work uses the host's memory, but for work on `except`'s own queue. */
static vxk_status settle_host_memory(vxki_storage *s, const vxki_device_copy *except)
{
    vxk_status st = VXK_OK;
    for (vxki_device_copy *copy = s->copies; copy; copy = copy->next) {
        if (copy == except)
            continue;
        vxk_status waited = vxki_await(copy->ctx, &copy->upload);
        if (waited == VXK_OK && copy->in_place)
            waited = vxki_wait(copy->ctx, copy->block->last_use);
        st = st == VXK_OK ? waited : st;
    }
    return st;
}

/* A valid device copy, on a device that still works if there is such a one; or NULL. */
static vxki_device_copy *download_source(const vxki_storage *s)
{
    vxki_device_copy *source = NULL;
    for (vxki_device_copy *copy = s->copies; copy; copy = copy->next)
        if (copy->valid && (!source || source->ctx->runtime->lost))
            source = copy;
    return source;
}

static vxk_status refresh_host(vxki_storage *s)
{
    vxk_status st;
    vxki_device_copy *source = download_source(s);
    if (s->host.valid || !source)
        return VXK_OK;

    VXKI_TRY(ensure_host_memory(s));
    VXKI_TRY(settle_host_memory(s, source));
    const size_t extent[3] = {s->bytes, 1, 1};
    VXKI_TRY(vxki_queue_copy(source->ctx, (vxki_span){.host = s->host.pixels},
                             (vxki_span){.handle = source->block->memory.handle}, extent,
                             source->in_place, NULL));
    s->host.valid = true;
done:
    return st;
}

static vxk_status refresh_device(vxki_storage *s, vxki_device_copy *copy)
{
    vxk_status st;
    if (copy->valid)
        return VXK_OK;
    VXKI_TRY(refresh_host(s));
    if (!s->host.valid)
        return VXK_OK; /* Nothing has been written yet. */

    VXKI_TRY(vxki_await(copy->ctx, &copy->upload));
    const size_t extent[3] = {s->bytes, 1, 1};
    VXKI_TRY(vxki_queue_copy(copy->ctx, (vxki_span){.handle = copy->block->memory.handle},
                             (vxki_span){.host = s->host.pixels}, extent, copy->in_place,
                             &copy->upload));
    copy->block->last_use = vxki_ticket(copy->ctx);
    copy->valid = true;
done:
    return st;
}

/* Accesses */

static bool is_read_only(const vxki_storage *s)
{
    for (const vxki_device_copy *copy = s->copies; copy; copy = copy->next)
        if (copy->lender.access == VXK_READ)
            return true;
    return s->host.lender.access == VXK_READ;
}

static vxk_status check_not_leased(const vxki_storage *s)
{
    if (!s->writer && !s->readers)
        return VXK_OK;
    return vxki_fail(VXK_ERR_BUSY,
                     "the image, or a view of its pixels, is mapped or acquired for %s; end that "
                     "first",
                     s->writer ? "writing" : "reading");
}

vxk_status vxki_storage_check(const vxki_storage *s, const vxki_box *box, vxk_access access)
{
    if (s->writer || (s->readers && (access & VXK_WRITE)))
        return check_not_leased(s);
    if ((access & VXK_WRITE) && is_read_only(s))
        return vxki_fail(VXK_ERR_ARG, "the image wraps read-only memory, and cannot be written");
    if ((access & VXK_READ) && vxki_region_overlaps(&s->unwritten, box))
        return vxki_fail(VXK_ERR_UNWRITTEN,
                         "the image has pixels that were never written; fill them before reading");
    return VXK_OK;
}

vxk_status vxki_storage_prepare(vxki_storage *s, vxk_context *ctx, const vxki_box *box,
                                vxk_access access, vxki_device_copy **copy)
{
    vxk_status st;
    const bool keeps_pixels =
        (access & VXK_READ) || vxki_box_voxels(box) < vxki_box_voxels(&s->whole);
    *copy = NULL;
    VXKI_TRY(vxki_storage_check(s, box, access));
    if (access & VXK_WRITE)
        VXKI_TRY(vxki_region_reserve(&s->unwritten, 1));

    VXKI_TRY(ctx ? ensure_device_copy(s, ctx, copy) : ensure_host_memory(s));
    if (keeps_pixels)
        VXKI_TRY(*copy ? refresh_device(s, *copy) : refresh_host(s));
    if ((access & VXK_WRITE) && (!*copy || (*copy)->in_place))
        VXKI_TRY(settle_host_memory(s, *copy));
done:
    return st;
}

/* Leaves `keeper` (NULL for the host) as the only valid copy. */
static void invalidate_others(vxki_storage *s, vxki_device_copy *keeper)
{
    for (vxki_device_copy *copy = s->copies; copy; copy = copy->next) {
        if (copy->valid && copy != keeper)
            poison_device(s, copy);
        copy->valid = copy == keeper;
    }
    if (keeper && s->host.valid && is_strict(keeper->ctx) && settle_host_memory(s, NULL) == VXK_OK)
        memset(s->host.pixels, VXKI_POISON, s->bytes);
    s->host.valid = !keeper;
}

void vxki_storage_commit(vxki_storage *s, vxki_device_copy *copy, const vxki_box *box,
                         vxk_access access)
{
    if (copy)
        copy->block->last_use = vxki_ticket(copy->ctx);
    if (access & VXK_WRITE) {
        invalidate_others(s, copy);
        vxki_region_remove(&s->unwritten, box);
    }
}

/* Lent memory, and the end of a storage */

static void device_copy_free(vxki_device_copy *copy)
{
    vxki_await(copy->ctx, &copy->upload);
    if (copy->lender.claim) {
        vxki_wait(copy->ctx, copy->block->last_use);
        free(copy->block);
        vxki_lender_give_back(copy->lender);
    } else {
        vxki_buffer_release(copy->block);
    }
    vxk_context_release(copy->ctx);
    free(copy);
}

static void host_copy_free(vxki_host_copy host)
{
    vxki_buffer_release(host.pinned);
    if (host.from_malloc)
        free(host.pixels);
    vxki_lender_give_back(host.lender);
}

static void drop_in_place_copy(vxki_storage *s)
{
    for (vxki_device_copy **link = &s->copies; *link; link = &(*link)->next)
        if ((*link)->in_place) {
            vxki_device_copy *copy = *link;
            *link = copy->next;
            device_copy_free(copy);
            return;
        }
}

static void take_contents(vxki_storage *s, vxki_device_copy *lent_copy, vxk_access access)
{
    invalidate_others(s, lent_copy);
    if (access & VXK_READ) {
        vxki_region_clear(&s->unwritten);
        return;
    }
    vxki_region_fill(&s->unwritten);
    *(lent_copy ? &lent_copy->valid : &s->host.valid) = false;
}

vxk_status vxki_storage_use_host(vxki_storage *s, void *pixels, vxki_lender lender)
{
    vxk_status st;
    vxki_host_copy old = {0};
    pthread_mutex_lock(&s->lock);
    VXKI_TRY(check_not_leased(s));
    VXKI_REQUIRE(s->host.lender.claim ||
                     (uintptr_t)pixels - (uintptr_t)s->host.pixels >= s->bytes || !s->host.pixels,
                 VXK_ERR_ARG, "the array is the image's own memory, which replacing would free");
    for (const vxki_device_copy *copy = s->copies; copy; copy = copy->next)
        VXKI_REQUIRE(copy->lender.access != VXK_READ, VXK_ERR_ARG,
                     "the image wraps a read-only buffer, so its pixels cannot be replaced");
    VXKI_TRY(settle_host_memory(s, NULL));
    VXKI_TRY(vxki_lender_claim(&lender, pixels, s->bytes, &s->host.lender));
    drop_in_place_copy(s);
    old = s->host;
    s->host = (vxki_host_copy){.pixels = pixels, .lender = lender};
    take_contents(s, NULL, lender.access);
done:
    pthread_mutex_unlock(&s->lock);
    host_copy_free(old); /* Outside the lock: the callback is the caller's code. */
    return st;
}

vxk_status vxki_storage_use_buffer(vxki_storage *s, vxk_context *ctx, void *handle,
                                   vxki_lender lender)
{
    vxk_status st;
    vxki_device_copy *copy = NULL;
    size_t addresses;
    VXKI_TRY(ctx->backend->check_buffer(ctx->queue, handle, s->bytes, lender.access & VXK_WRITE,
                                        &addresses));
    VXKI_NEW(copy, 1);
    VXKI_NEW(copy->block, 1);
    VXKI_TRY(vxki_lender_claim(&lender, handle, addresses, NULL));
    *copy->block = (vxki_buffer){.ctx = ctx, .memory = {.bytes = s->bytes, .handle = handle}};
    copy->block->last_use = vxki_ticket(ctx); /* Covers what the caller has queued on it. */
    copy->ctx = vxk_context_retain(ctx);
    copy->lender = lender;
    s->copies = copy;
    take_contents(s, copy, lender.access);
    return VXK_OK;
done:
    if (copy)
        free(copy->block);
    free(copy);
    return st;
}

vxk_status vxki_storage_evict(vxki_storage *s)
{
    vxk_status st;
    pthread_mutex_lock(&s->lock);
    VXKI_TRY(check_not_leased(s));
    VXKI_TRY(refresh_host(s));
    for (vxki_device_copy **link = &s->copies; *link;) {
        vxki_device_copy *copy = *link;
        if (copy->lender.claim || copy->in_place) {
            link = &copy->next;
        } else {
            *link = copy->next;
            device_copy_free(copy);
        }
    }
done:
    pthread_mutex_unlock(&s->lock);
    return st;
}

/* Lenders must not find stale pixels in their memory. */
static void write_back(vxki_storage *s)
{
    vxk_status st = s->host.lender.claim ? refresh_host(s) : VXK_OK;
    for (vxki_device_copy *copy = s->copies; copy && st == VXK_OK; copy = copy->next)
        if (copy->lender.claim)
            st = refresh_device(s, copy);
    if (st != VXK_OK)
        vxk_log(VXK_LOG_WARNINGS, "wrapped memory goes back out of date: %s", vxk_last_error());
}

void vxki_storage_release(vxki_storage *s)
{
    if (!s || --s->references > 0 || vxki_storage_is_orphaned(s))
        return;
    write_back(s);
    for (vxki_device_copy *copy = s->copies; copy; copy = copy->next)
        vxki_await(copy->ctx, &copy->upload); /* It may be reading another copy's memory. */
    while (s->copies) {
        vxki_device_copy *copy = s->copies;
        s->copies = copy->next;
        device_copy_free(copy);
    }
    host_copy_free(s->host);
    vxk_context_release(s->home);
    pthread_mutex_destroy(&s->lock);
    vxki_region_free(&s->unwritten);
    free(s);
}
