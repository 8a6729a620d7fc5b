/* Brackets a device command: lock, check and prepare its images before, and commit after. */
#include "command.h"

#include "common/runtime/queue.h"

/* Visits each distinct storage in order of address, so that two commands cannot deadlock. */
static void for_each_lock(const vxki_use *uses, size_t count, int (*action)(pthread_mutex_t *))
{
    for (uintptr_t last = 0;;) {
        vxki_storage *next = NULL;
        for (size_t i = 0; i < count; i++) {
            vxki_storage *storage = uses[i].image->storage;
            if ((uintptr_t)storage > last && (!next || (uintptr_t)storage < (uintptr_t)next))
                next = storage;
        }
        if (!next)
            return;
        action(&next->lock);
        last = (uintptr_t)next;
    }
}

/* The items of a kernel run in any order, so one may only write a voxel that no other reads. */
static bool conflict(const vxki_use *a, const vxki_use *b)
{
    const bool either_writes = (a->access | b->access) & VXK_WRITE;
    return either_writes && vxki_images_overlap(a->image, b->image) &&
           !vxki_same_pixels(a->image, b->image);
}

static vxk_status check_overlaps(const char *label, const vxki_use *uses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (conflict(&uses[i], &uses[j]))
                return vxki_fail(VXK_ERR_ARG,
                                 "%s: an output overlaps another argument in part; copy one first",
                                 label);
    return VXK_OK;
}

static size_t count_writes(const vxki_use *uses, size_t count, const vxki_storage *storage)
{
    size_t writes = 0;
    for (size_t i = 0; i < count; i++)
        writes += uses[i].image->storage == storage && (uses[i].access & VXK_WRITE);
    return writes;
}

static vxk_status prepare(vxk_context *ctx, vxki_use *uses, size_t which)
{
    vxki_use *use = &uses[which];
    vxki_storage *storage = use->image->storage;
    const vxk_status st =
        vxki_storage_prepare(storage, ctx, &use->image->box, use->access, &use->copy);
    if (st != VXK_OK || !(use->access & VXK_WRITE))
        return st;
    /* That made room to record one write, but a command may write several crops of a storage. */
    const size_t writes = count_writes(uses, which + 1, storage);
    return writes > 1 ? vxki_region_reserve(&storage->unwritten, writes) : VXK_OK;
}

/* Whether the command takes up the image that the one before it wrote. */
static bool continues_last_command(const vxk_context *ctx, const vxki_use *uses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (vxki_storage_was_last_written(uses[i].image->storage, ctx))
            return true;
    return false;
}

vxk_status vxki_command_begin(const char *label, vxk_context *ctx, vxki_use *uses, size_t count)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check(label, ctx));
    VXKI_TRY(check_overlaps(label, uses, count));
    for_each_lock(uses, count, pthread_mutex_lock);
    for (size_t i = 0; i < count && st == VXK_OK; i++) /* A refusal must cost no transfer. */
        st = vxki_storage_check(uses[i].image->storage, &uses[i].image->box, uses[i].access);
    if (st == VXK_OK && !continues_last_command(ctx, uses, count))
        vxki_mark_if_affordable(ctx);
    for (size_t i = 0; i < count && st == VXK_OK; i++)
        st = prepare(ctx, uses, i);
    if (st != VXK_OK)
        for_each_lock(uses, count, pthread_mutex_unlock);
done:
    return st;
}

static void commit(vxki_use *uses, size_t count)
{
    vxk_context *ctx = uses[0].copy->ctx;
    for (size_t i = 0; i < count; i++)
        vxki_storage_commit(uses[i].image->storage, uses[i].copy, &uses[i].image->box,
                            uses[i].access);
    for (size_t i = 0; i < count; i++) /* Only now: an image that is given twice has two tickets. */
        if (uses[i].access & VXK_WRITE)
            atomic_store_explicit(&ctx->last_write, uses[i].copy->buffer->last_use,
                                  memory_order_relaxed);
    vxki_command_queued(ctx);
}

vxk_status vxki_command_end(vxki_use *uses, size_t count, vxk_status st)
{
    if (st == VXK_OK && count)
        commit(uses, count);
    for_each_lock(uses, count, pthread_mutex_unlock);
    return st;
}

vxk_status vxki_command_end_awaited(vxki_use *use, vxk_status st)
{
    for_each_lock(use, 1, pthread_mutex_unlock);
    return st;
}
