/* Passing a device copy between contexts on one driver context. storage.h declares these. */
#include "storage.h"

#include "common/runtime/ordering/family.h"
#include "common/runtime/queue.h"

vxki_device_copy *vxki_storage_find_copy(const vxki_storage *storage, const vxk_context *ctx)
{
    vxki_device_copy *shared = NULL;
    for (vxki_device_copy *copy = storage->copies; copy; copy = copy->next) {
        if (copy->ctx == ctx)
            return copy;
        if ((!shared || copy->valid) && vxki_share_copies(copy->ctx, ctx))
            shared = copy;
    }
    return shared;
}

uint64_t vxki_copy_last_use(const vxki_device_copy *copy)
{
    return vxki_after_barrier(copy->ctx, copy->buffer->last_use);
}

vxk_status vxki_copy_hand_over(vxki_device_copy *copy, vxk_context *ctx)
{
    vxk_context *previous = copy->ctx;
    if (previous == ctx)
        return VXK_OK;
    vxki_mark_if_affordable(ctx); /* What it has queued so far need not wait for the other. */
    const vxk_status st = vxki_follow(ctx, previous, vxki_copy_last_use(copy));
    if (st != VXK_OK)
        return st;
    if (copy->upload) {
        VXKI_TALLY(previous, events_pending, -1);
        VXKI_TALLY(ctx, events_pending, 1);
    }
    copy->ctx = copy->buffer->ctx = vxk_context_retain(ctx);
    copy->buffer->last_use = vxki_ticket(ctx);
    vxk_context_release(previous);
    return VXK_OK;
}

void vxki_copy_note_use(vxki_device_copy *copy, vxk_context *ctx)
{
    /* Another context may have read the copy meanwhile. If the queues cannot be ordered, the
     * host makes sure that the caller's work is over. */
    if (vxki_copy_hand_over(copy, ctx) != VXK_OK) {
        vxki_wait_all(ctx);
        return;
    }
    copy->buffer->last_use = vxki_ticket(ctx);
    vxki_command_queued(ctx);
}
