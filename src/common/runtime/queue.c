#include "queue.h"

#include "copies/spans.h"
#include "copies/stages.h"

enum {
    STAGING_BYTES = 4 << 20,             /* Thousands of ordinary tables between two waits. */
    LARGEST_IN_RING = STAGING_BYTES / 2, /* A larger one would drain the queue each time anyway. */
    STAGING_ALIGNMENT = 64               /* A cache line. */
};

vxk_status vxki_wait_all(vxk_context *ctx)
{
    const uint64_t covered = ctx->submitted;
    vxki_renew_markers(ctx);
    return vxki_note_wait(ctx, ctx->backend->finish(ctx->queue), covered);
}

vxk_status vxk_context_finish(vxk_context *ctx)
{
    const vxk_status st = vxki_context_check("vxk_context_finish", ctx);
    return st == VXK_OK ? vxki_wait_all(ctx) : st;
}

vxk_status vxki_wait(vxk_context *ctx, uint64_t ticket)
{
    if (ticket <= ctx->completed)
        return VXK_OK;
    const uint64_t needed = vxki_after_barrier(ctx, ticket);
    return vxki_is_marked(ctx, needed) ? vxki_reach(ctx, needed, NULL) : vxki_wait_all(ctx);
}

vxk_status vxki_await(vxk_context *ctx, vxki_event **event)
{
    if (!*event)
        return VXK_OK;
    const vxk_status st = ctx->backend->await(ctx->queue, *event, NULL);
    *event = NULL;
    VXKI_TALLY(ctx, events_pending, -1);
    return vxki_note_wait(ctx, st, 0);
}

typedef enum copy_manner {
    QUEUED,
    AWAITED,
    IN_STAGES /* Which is awaited too. */
} copy_manner;

/* For a transfer that the host waits for. */
static copy_manner awaited_manner(vxk_context *ctx, const void *host, size_t bytes)
{
    return vxki_wants_stages(ctx, host, bytes) ? IN_STAGES : AWAITED;
}

static vxk_status submit_copy(vxk_context *ctx, vxki_queue *queue, vxki_span dst, vxki_span src,
                              const size_t extent[3], copy_manner manner, vxki_event **event)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check("copy", ctx));
    VXKI_TRY(vxki_fault_check(ctx, VXK_FAULT_COPY));
    const uint64_t covered = queue == ctx->queue ? ctx->submitted : 0;
    st = manner == IN_STAGES
             ? vxki_copy_in_stages(ctx, queue, dst, src, extent)
             : vxki_copy_spans(ctx->backend, queue, dst, src, extent, manner == AWAITED, event);
    /* A copy that found no memory never ran, and so tells nothing about earlier work. */
    if (manner != QUEUED && st != VXK_ERR_MEMORY)
        vxki_note_wait(ctx, st, covered);
    if (event && st == VXK_OK)
        VXKI_TALLY(ctx, events_pending, 1);
done:
    return st;
}

static void count_transfer(vxk_context *ctx, bool upload, size_t bytes)
{
    vxk_counters *counters = &ctx->runtime->counters;
    pthread_mutex_lock(&ctx->runtime->lock);
    if (upload) {
        counters->uploads++;
        counters->upload_bytes += bytes;
    } else {
        counters->downloads++;
        counters->download_bytes += bytes;
    }
    pthread_mutex_unlock(&ctx->runtime->lock);
    vxk_log(VXK_LOG_TRANSFERS, "%s %zu bytes", upload ? "upload" : "download", bytes);
}

vxk_status vxki_queue_copy(vxk_context *ctx, vxki_span dst, vxki_span src, const size_t extent[3])
{
    if (dst.handle && src.handle)
        return submit_copy(ctx, ctx->queue, dst, src, extent, QUEUED, NULL);
    const bool uploads = dst.handle != NULL;
    const size_t bytes = vxki_extent_bytes(extent);
    const copy_manner manner = awaited_manner(ctx, uploads ? src.host : dst.host, bytes);
    const vxk_status st = submit_copy(ctx, ctx->queue, dst, src, extent, manner, NULL);
    if (st == VXK_OK)
        count_transfer(ctx, uploads, bytes);
    return st;
}

/* Waits for the command, unless work of the caller's could hold it up for ever: a queued upload
 * would not wait for that. */
static vxk_status reach_if_safe(vxk_context *ctx, uint64_t ticket, bool *reached)
{
    if (ctx->is_exposed && !ctx->backend->pageable_uploads_wait)
        return vxki_reach(ctx, ticket, reached);
    *reached = true;
    return vxki_wait(ctx, ticket);
}

vxk_status vxki_queue_upload(vxk_context *ctx, const vxki_memory *buffer, const void *host,
                             uint64_t last_use, bool in_place, vxki_event **event)
{
    vxk_status st;
    const vxki_span dst = {.handle = buffer->handle}, src = {.host = (void *)host};
    const size_t extent[3] = {buffer->bytes, 1, 1};
    bool staged = false;
    VXKI_TRY(vxki_context_check("copy", ctx));
    if (!in_place && vxki_wants_stages(ctx, host, buffer->bytes))
        VXKI_TRY(reach_if_safe(ctx, vxki_after_barrier(ctx, last_use), &staged));
    VXKI_TRY(staged ? submit_copy(ctx, vxki_idle_queue(ctx), dst, src, extent, IN_STAGES, NULL)
                    : submit_copy(ctx, ctx->queue, dst, src, extent, QUEUED, event));
    if (!in_place)
        count_transfer(ctx, true, buffer->bytes);
done:
    return st;
}

vxk_status vxki_queue_download(vxk_context *ctx, void *host, const vxki_memory *buffer,
                               uint64_t last_use, bool in_place)
{
    vxk_status st;
    vxki_queue *queue = ctx->queue;
    const uint64_t needed = vxki_after_barrier(ctx, last_use);
    VXKI_TRY(vxki_context_check("copy", ctx));
    if (vxki_is_marked(ctx, needed)) { /* Otherwise only the queue's own order can tell. */
        VXKI_TRY(vxki_reach(ctx, needed, NULL));
        queue = vxki_idle_queue(ctx);
    }
    vxki_renew_markers(ctx);
    const size_t extent[3] = {buffer->bytes, 1, 1};
    const copy_manner manner = in_place ? AWAITED : awaited_manner(ctx, host, buffer->bytes);
    VXKI_TRY(submit_copy(ctx, queue, (vxki_span){.host = host},
                         (vxki_span){.handle = buffer->handle}, extent, manner, NULL));
    if (!in_place)
        count_transfer(ctx, false, buffer->bytes);
done:
    return st;
}

/* Needs the staging lock. The ring is reused only after the queue has drained. */
static vxk_status reserve_staging(vxk_context *ctx, size_t bytes, void **place)
{
    vxk_status st = VXK_OK;
    if (!ctx->staging.host) {
        vxki_memory ring = {.kind = VXKI_MEMORY_PINNED, .bytes = STAGING_BYTES};
        VXKI_TRY(ctx->backend->alloc(vxki_idle_queue(ctx), &ring));
        ctx->staging = ring;
    }
    if (ctx->staging_used + bytes > STAGING_BYTES) {
        VXKI_TRY(vxki_wait_all(ctx));
        ctx->staging_used = 0;
    }
    *place = (char *)ctx->staging.host + ctx->staging_used;
    ctx->staging_used += (bytes + STAGING_ALIGNMENT - 1) / STAGING_ALIGNMENT * STAGING_ALIGNMENT;
done:
    return st;
}

vxk_status vxki_queue_write(vxk_context *ctx, void *handle, const void *data, size_t bytes)
{
    vxk_status st;
    const size_t extent[3] = {bytes, 1, 1};
    const bool fits_ring = bytes <= LARGEST_IN_RING;
    vxki_span src = {.host = (void *)data};
    pthread_mutex_lock(&ctx->staging_lock);
    if (fits_ring) {
        VXKI_TRY(reserve_staging(ctx, bytes, &src.host));
        memcpy(src.host, data, bytes);
    }
    VXKI_TRY(submit_copy(ctx, ctx->queue, (vxki_span){.handle = handle}, src, extent,
                         fits_ring ? QUEUED : awaited_manner(ctx, data, bytes), NULL));
    VXKI_TALLY(ctx, table_transfers, 1);
done:
    pthread_mutex_unlock(&ctx->staging_lock);
    return st;
}

vxk_status vxki_queue_read(vxk_context *ctx, void *data, void *handle, size_t bytes)
{
    vxk_status st;
    const size_t extent[3] = {bytes, 1, 1};
    const bool fits_ring = bytes <= LARGEST_IN_RING;
    vxki_span dst = {.host = data};
    pthread_mutex_lock(&ctx->staging_lock);
    if (fits_ring)
        VXKI_TRY(reserve_staging(ctx, bytes, &dst.host));
    VXKI_TRY(submit_copy(ctx, ctx->queue, dst, (vxki_span){.handle = handle}, extent,
                         awaited_manner(ctx, dst.host, bytes), NULL));
    if (fits_ring)
        memcpy(data, dst.host, bytes);
    ctx->staging_used = 0; /* The wait covered every earlier use of the ring. */
    VXKI_TALLY(ctx, table_transfers, 1);
done:
    pthread_mutex_unlock(&ctx->staging_lock);
    return st;
}

void vxki_staging_free(vxk_context *ctx)
{
    if (ctx->staging.host)
        ctx->backend->free(ctx->queue, &ctx->staging);
}
