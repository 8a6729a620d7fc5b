#include "queue.h"

enum {
    STAGING_BYTES = 4 << 20,            /* Thousands of ordinary tables between two waits. */
    LARGEST_STAGED = STAGING_BYTES / 2, /* A larger one would drain the queue each time anyway. */
    STAGING_ALIGNMENT = 64              /* A cache line. */
};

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

static vxk_status submit_copy(vxk_context *ctx, vxki_queue *queue, vxki_span dst, vxki_span src,
                              const size_t extent[3], bool wait, vxki_event **event)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check("copy", ctx));
    VXKI_TRY(vxki_fault_check(ctx, VXK_FAULT_COPY));
    const uint64_t covered = queue == ctx->queue ? ctx->submitted : 0;
    st = ctx->backend->copy(queue, dst, src, extent, wait, event);
    /* A copy that found no memory never ran, and so tells nothing about earlier work. */
    if (wait && st != VXK_ERR_MEMORY)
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

/* The box is one unbroken stretch of the span. */
static bool is_dense(vxki_span span, const size_t extent[3])
{
    return (extent[1] == 1 || span.row_pitch == extent[0]) &&
           (extent[2] == 1 || span.slice_pitch == extent[0] * extent[1]);
}

static vxki_span slices_as_rows(vxki_span span, size_t slices)
{
    span.row_pitch = span.slice_pitch;
    span.slice_pitch *= slices;
    return span;
}

vxk_status vxki_queue_copy(vxk_context *ctx, vxki_span dst, vxki_span src, const size_t extent[3],
                           bool in_place, vxki_event **event)
{
    const size_t bytes = extent[0] * extent[1] * extent[2], line[3] = {bytes, 1, 1};
    const bool transfer = !dst.handle || !src.handle;
    const bool dense = is_dense(dst, extent) && is_dense(src, extent);
    const size_t long_rows[3] = {extent[0] * extent[1], extent[2], 1};
    const bool whole_rows = dst.row_pitch == extent[0] && src.row_pitch == extent[0];
    const bool slice_fits_pitch = VXKI_MAX(dst.slice_pitch, src.slice_pitch) <= INT32_MAX;
    /* Whole rows transfer faster as one for each slice. CUDA limits a pitch to 31 bits. */
    if (transfer && !dense && whole_rows && slice_fits_pitch) {
        dst = slices_as_rows(dst, extent[2]);
        src = slices_as_rows(src, extent[2]);
        extent = long_rows;
    }
    const bool wait = transfer && !event;
    const vxk_status st =
        submit_copy(ctx, ctx->queue, dst, src, dense ? line : extent, wait, event);
    if (st == VXK_OK && transfer && !in_place)
        count_transfer(ctx, dst.handle != NULL, bytes);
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
    VXKI_TRY(submit_copy(ctx, queue, (vxki_span){.host = host},
                         (vxki_span){.handle = buffer->handle}, extent, true, NULL));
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
    const bool staged = bytes <= LARGEST_STAGED;
    vxki_span src = {.host = (void *)data};
    pthread_mutex_lock(&ctx->staging_lock);
    if (staged) {
        VXKI_TRY(reserve_staging(ctx, bytes, &src.host));
        memcpy(src.host, data, bytes);
    }
    VXKI_TRY(
        submit_copy(ctx, ctx->queue, (vxki_span){.handle = handle}, src, extent, !staged, NULL));
    VXKI_TALLY(ctx, table_transfers, 1);
done:
    pthread_mutex_unlock(&ctx->staging_lock);
    return st;
}

vxk_status vxki_queue_read(vxk_context *ctx, void *data, void *handle, size_t bytes)
{
    vxk_status st;
    const size_t extent[3] = {bytes, 1, 1};
    const bool staged = bytes <= LARGEST_STAGED;
    vxki_span dst = {.host = data};
    pthread_mutex_lock(&ctx->staging_lock);
    if (staged)
        VXKI_TRY(reserve_staging(ctx, bytes, &dst.host));
    VXKI_TRY(submit_copy(ctx, ctx->queue, dst, (vxki_span){.handle = handle}, extent, true, NULL));
    if (staged)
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
