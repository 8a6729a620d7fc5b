/* Fences: on a point of a queue, and on the end of a storage that was released without a wait. */
#include "image.h"

#include "common/runtime/queue.h"

/* It has a context or a storage, and holds a reference to it. With neither, it has been reached. */
struct vxk_fence {
    vxk_context *ctx;
    uint64_t ticket;
    vxki_storage *storage;
    vxk_status outcome;
    char *message; /* Of a failed outcome; or NULL. */
};

vxk_status vxk_fence_create(vxk_context *ctx, vxk_fence **fence)
{
    vxk_status st;
    vxk_fence *made = NULL;
    VXKI_REQUIRE(fence, VXK_ERR_ARG, "vxk_fence_create: fence is NULL");
    *fence = NULL;
    VXKI_TRY(vxki_context_check(__func__, ctx));
    VXKI_NEW(made, 1);
    made->ticket = vxki_ticket(ctx); /* A new one, so that it covers the caller's own work too. */
    VXKI_TRY(vxki_mark(ctx, made->ticket));
    made->ctx = vxk_context_retain(ctx);
    *fence = made;
    made = NULL;
done:
    free(made);
    return st;
}

vxk_status vxk_image_release_async(vxk_image *image, vxk_fence **fence)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(fence, VXK_ERR_ARG, "vxk_image_release_async: fence is NULL");
    *fence = NULL;
    if (image)
        VXKI_TRY(vxki_storage_check_not_orphaned(image->storage));
    VXKI_NEW(*fence, 1);
    vxki_storage *storage = image ? vxki_storage_retain(image->storage) : NULL;
    vxk_image_release(image);
    if (storage && !vxki_storage_release_unless_last(storage)) {
        vxki_storage_mark(storage);
        (*fence)->storage = storage;
    }
done:
    return st;
}

/* Waits if `reached` is NULL. A failure ends the fence too, and is reported each time. */
static vxk_status advance(vxk_fence *fence, bool *reached)
{
    vxk_status st = VXK_OK;
    if (fence->outcome != VXK_OK)
        return vxki_fail(fence->outcome, "%s", fence->message ? fence->message : "the work failed");
    if (fence->storage) {
        VXKI_TRY(vxki_storage_check_not_orphaned(fence->storage));
        st = vxki_storage_settle(fence->storage, reached);
    } else if (fence->ctx) {
        VXKI_TRY(vxki_context_check("fence", fence->ctx));
        st = vxki_reach(fence->ctx, fence->ticket, reached);
        if (!reached)
            vxki_renew_markers(fence->ctx);
    }
    if (st != VXK_OK) {
        fence->outcome = st;
        fence->message = strdup(vxk_last_error());
    } else if (reached && !*reached) {
        return VXK_OK;
    }
    vxki_storage *ended = fence->storage;
    fence->storage = NULL;
    if (ended)
        vxki_storage_destroy(ended);
done:
    return st;
}

vxk_status vxk_fence_wait(vxk_fence *fence)
{
    if (!fence)
        return vxki_fail(VXK_ERR_ARG, "vxk_fence_wait: fence is NULL");
    return advance(fence, NULL);
}

vxk_status vxk_fence_poll(vxk_fence *fence, int32_t *reached)
{
    if (!fence || !reached)
        return vxki_fail(VXK_ERR_ARG, "vxk_fence_poll: fence or reached is NULL");
    bool ended = true;
    const vxk_status st = advance(fence, &ended);
    *reached = ended || st != VXK_OK;
    return st;
}

void vxk_fence_release(vxk_fence *fence)
{
    if (!fence)
        return;
    vxki_storage_release(fence->storage);
    vxk_context_release(fence->ctx);
    free(fence->message);
    free(fence);
}
