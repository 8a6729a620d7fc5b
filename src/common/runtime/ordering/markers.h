/* Knowing that one command has ended, without waiting for those behind it.
 *
 * Commands are numbered by tickets, which cost nothing. Only a marker, an event in the queue, lets
 * the host or another queue wait for a ticket and no further. A marker costs about as much host
 * time as a launch, so it is placed only where unrelated work may follow, and is rationed. */
#ifndef VXKI_MARKERS_H
#define VXKI_MARKERS_H

#include "common/runtime/context.h"

enum {
    VXKI_MARKERS_IN_HAND = 32,    /* After the host has waited for the queue. */
    VXKI_COMMANDS_PER_MARKER = 64 /* Once those are spent. */
};

/* Call after queueing a command: returns its number. */
static inline uint64_t vxki_ticket(vxk_context *ctx)
{
    return ++ctx->submitted;
}

/* Records what a wait that covered the tickets up to `covered` found, and returns `st`. */
vxk_status vxki_note_wait(vxk_context *ctx, vxk_status st, uint64_t covered);

/* Places a marker after all that is queued, unless one covers `ticket` already. */
vxk_status vxki_mark(vxk_context *ctx, uint64_t ticket);

/* Marks the end of the queue now, or as soon as the ration allows. Call before unrelated work. */
void vxki_mark_if_affordable(vxk_context *ctx);

/* Call after a command has its tickets. It marks a queue on which the caller's work may follow. */
void vxki_command_queued(vxk_context *ctx);

/* Call when the host waits for pixels or for the queue, beside which markers cost little. */
void vxki_renew_markers(vxk_context *ctx);

/* Whether vxki_reach() would need no new marker. */
static inline bool vxki_is_marked(const vxk_context *ctx, uint64_t ticket)
{
    return ticket <= ctx->completed || ticket <= ctx->markers.newest_ticket;
}

/* Waits for the first marker that covers `ticket`, placing one if need be. If `reached` is given,
 * it only looks. */
vxk_status vxki_reach(vxk_context *ctx, uint64_t ticket, bool *reached);

/* Makes later work on `follower`, which shares buffers with `ctx`, wait for that marker. */
vxk_status vxki_follow(vxk_context *follower, vxk_context *ctx, uint64_t ticket);

/* A queue on which a blocking call waits for nothing else. */
vxki_queue *vxki_idle_queue(vxk_context *ctx);

/* The queue must have finished. */
void vxki_markers_free(vxk_context *ctx);

#endif
