#include "markers.h"

enum {
    MOST_CREDIT = VXKI_MARKERS_IN_HAND * VXKI_COMMANDS_PER_MARKER
};

typedef struct vxki_marker {
    struct vxki_marker *next;
    uint64_t ticket; /* The last that was queued before it. */
    vxki_event *event;
    int users; /* Threads that hold the event outside the lock. */
} vxki_marker;

/* A failure that surfaces in a wait belongs to some earlier command, whose output is now junk. */
vxk_status vxki_note_wait(vxk_context *ctx, vxk_status st, uint64_t covered)
{
    if (st != VXK_OK) {
        ctx->runtime->lost = true;
        return st;
    }
    /* Another thread may have got further meanwhile, and `completed` only grows. */
    uint64_t known = ctx->completed;
    while (known < covered && !atomic_compare_exchange_weak(&ctx->completed, &known, covered))
        continue;
    return VXK_OK;
}

/* These three need the markers' lock. */

static void drop_oldest(vxk_context *ctx)
{
    vxki_marker *oldest = ctx->markers.oldest;
    ctx->markers.oldest = oldest->next;
    vxki_note_wait(ctx, ctx->backend->await(ctx->queue, oldest->event, NULL), oldest->ticket);
    free(oldest);
}

static void drop_reached(vxk_context *ctx)
{
    while (ctx->markers.oldest && !ctx->markers.oldest->users) {
        bool reached = false;
        if (ctx->backend->reach(ctx->queue, ctx->markers.oldest->event, &reached) != VXK_OK ||
            !reached)
            return;
        drop_oldest(ctx);
    }
}

static vxk_status append(vxk_context *ctx)
{
    vxk_status st;
    vxki_markers *markers = &ctx->markers;
    vxki_marker *marker = NULL;
    drop_reached(ctx);
    VXKI_NEW(marker, 1);
    marker->ticket = ctx->submitted;
    VXKI_TRY(ctx->backend->mark(ctx->queue, &marker->event));
    if (markers->oldest)
        markers->newest->next = marker;
    else
        markers->oldest = marker;
    markers->newest = marker;
    markers->newest_ticket = marker->ticket;
    marker = NULL;
done:
    free(marker);
    return st;
}

vxk_status vxki_mark(vxk_context *ctx, uint64_t ticket)
{
    if (vxki_is_marked(ctx, ticket))
        return VXK_OK;
    pthread_mutex_lock(&ctx->markers.lock);
    const vxk_status st = append(ctx);
    pthread_mutex_unlock(&ctx->markers.lock);
    return st;
}

/* Threads may race for the credit. That moves a marker, which can only lengthen a wait. */

void vxki_mark_if_affordable(vxk_context *ctx)
{
    const uint64_t last = ctx->submitted;
    if (vxki_is_marked(ctx, last))
        return;
    ctx->markers.is_owed = ctx->markers.credit < VXKI_COMMANDS_PER_MARKER;
    if (ctx->markers.is_owed)
        return;
    ctx->markers.credit -= VXKI_COMMANDS_PER_MARKER;
    vxki_mark(ctx, last);
}

void vxki_command_queued(vxk_context *ctx)
{
    if (ctx->markers.credit < MOST_CREDIT)
        ctx->markers.credit++;
    if (ctx->is_exposed || ctx->markers.is_owed)
        vxki_mark_if_affordable(ctx);
}

void vxki_renew_markers(vxk_context *ctx)
{
    ctx->markers.credit = MOST_CREDIT;
}

/* `*held` is NULL if the ticket is known to have ended. */
static vxk_status hold(vxk_context *ctx, uint64_t ticket, vxki_marker **held)
{
    *held = NULL;
    const vxk_status st = vxki_mark(ctx, ticket);
    if (st != VXK_OK || ticket <= ctx->completed)
        return st;
    pthread_mutex_lock(&ctx->markers.lock);
    vxki_marker *marker = ticket <= ctx->completed ? NULL : ctx->markers.oldest;
    while (marker && marker->ticket < ticket)
        marker = marker->next;
    if (marker)
        marker->users++;
    pthread_mutex_unlock(&ctx->markers.lock);
    *held = marker;
    if (!marker && ticket > ctx->completed) /* Its marker was dropped with a failure. */
        return vxki_context_check("waiting", ctx);
    return VXK_OK;
}

static void let_go(vxk_context *ctx, vxki_marker *marker)
{
    pthread_mutex_lock(&ctx->markers.lock);
    marker->users--;
    pthread_mutex_unlock(&ctx->markers.lock);
}

vxk_status vxki_reach(vxk_context *ctx, uint64_t ticket, bool *reached)
{
    vxki_marker *marker;
    vxk_status st = hold(ctx, ticket, &marker);
    if (reached)
        *reached = true;
    if (!marker)
        return st;
    st = ctx->backend->reach(ctx->queue, marker->event, reached);
    const bool is_pending = reached && !*reached;
    vxki_note_wait(ctx, st, is_pending ? 0 : marker->ticket);
    let_go(ctx, marker);
    return st;
}

vxk_status vxki_follow(vxk_context *follower, vxk_context *ctx, uint64_t ticket)
{
    vxki_marker *marker;
    vxk_status st = hold(ctx, ticket, &marker);
    if (!marker)
        return st;
    st = follower->backend->follow(follower->queue, marker->event);
    let_go(ctx, marker);
    return st;
}

vxki_queue *vxki_idle_queue(vxk_context *ctx)
{
    if (!ctx->is_exposed && ctx->completed >= ctx->submitted)
        return ctx->queue;
    vxki_queue *opened;
    pthread_mutex_lock(&ctx->markers.lock);
    if (!ctx->side_queue &&
        ctx->backend->open(vxki_device_of(ctx), ctx->queue, false, &opened) == VXK_OK)
        ctx->side_queue = opened;
    vxki_queue *side = ctx->side_queue;
    pthread_mutex_unlock(&ctx->markers.lock);
    return side ? side : ctx->queue; /* The context's own gives the same result, later. */
}

void vxki_markers_free(vxk_context *ctx)
{
    while (ctx->markers.oldest)
        drop_oldest(ctx);
}
