/* Commands on a context's queue, with their counters, trace and injected failures. */
#ifndef VXKI_QUEUE_H
#define VXKI_QUEUE_H

#include "diagnostics.h"

/* Call after queueing a command: returns its number, for vxki_wait(). */
static inline uint64_t vxki_ticket(vxk_context *ctx)
{
    return ++ctx->submitted;
}

/* Returns at once if the command is known to have ended. */
vxk_status vxki_wait(vxk_context *ctx, uint64_t ticket);
vxk_status vxki_wait_all(vxk_context *ctx);

/* Waits for the event, if any, and clears it. */
vxk_status vxki_await(vxk_context *ctx, vxki_event **event);

/* Copies a box of pixels; `extent` is bytes, rows, slices. A copy between the host and a buffer
 * waits, unless it is given an `event` to fill in. `in_place` marks the handshake that stands in
 * for a transfer when the buffer is the host's memory. */
vxk_status vxki_queue_copy(vxk_context *ctx, vxki_span dst, vxki_span src, const size_t extent[3],
                           bool in_place, vxki_event **event);

/* Queues the upload of a small table. `data` may be reused at once. */
vxk_status vxki_queue_write(vxk_context *ctx, void *handle, const void *data, size_t bytes);

/* Waits for the download of a small table. */
vxk_status vxki_queue_read(vxk_context *ctx, void *data, void *handle, size_t bytes);

void vxki_staging_free(vxk_context *ctx);

#endif
