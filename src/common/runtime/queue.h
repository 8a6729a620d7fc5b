/* Commands on a context's queue, with their counters, trace and injected failures. */
#ifndef VXKI_QUEUE_H
#define VXKI_QUEUE_H

#include "diagnostics.h"
#include "ordering/markers.h"

/* What a buffer's next user must wait for: its last use, and the queues that the caller has made
 * the context wait for since. */
static inline uint64_t vxki_after_barrier(const vxk_context *ctx, uint64_t last_use)
{
    const uint64_t barrier = ctx->barrier;
    return VXKI_MAX(last_use, barrier);
}

/* Waits for the command, and for those between it and the next marker. */
vxk_status vxki_wait(vxk_context *ctx, uint64_t ticket);
vxk_status vxki_wait_all(vxk_context *ctx);

/* Waits for the event, if any, and clears it. */
vxk_status vxki_await(vxk_context *ctx, vxki_event **event);

/* Copies a box of pixels; `extent` is bytes, rows, slices. A copy between the host and a buffer
 * waits. */
vxk_status vxki_queue_copy(vxk_context *ctx, vxki_span dst, vxki_span src, const size_t extent[3]);

/* Fills a whole buffer after the command `last_use`. `*event` is set if the upload is still reading
 * the host's memory. Here and below, `in_place` marks the handshake that stands in for a transfer
 * when the buffer is the host's memory. */
vxk_status vxki_queue_upload(vxk_context *ctx, const vxki_memory *buffer, const void *host,
                             uint64_t last_use, bool in_place, vxki_event **event);

/* Reads a whole buffer as soon as the command `last_use` has ended, and waits for that. */
vxk_status vxki_queue_download(vxk_context *ctx, void *host, const vxki_memory *buffer,
                               uint64_t last_use, bool in_place);

/* Queues the upload of a small table. `data` may be reused at once. */
vxk_status vxki_queue_write(vxk_context *ctx, void *handle, const void *data, size_t bytes);

/* Waits for the download of a small table. */
vxk_status vxki_queue_read(vxk_context *ctx, void *data, void *handle, size_t bytes);

void vxki_staging_free(vxk_context *ctx);

#endif
