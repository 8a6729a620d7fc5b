#include "stages.h"

#include "common/runtime/ordering/markers.h"
#include "copiers.h"
#include "spans.h"

enum {
    STAGE_BYTES = 4 << 20,
    UPLOAD_STAGES = 8,
    /* A device writes at half its rate to a stage that the copiers' caches still hold. */
    DOWNLOAD_STAGES = 16,
    STAGES_ON_BUS = 2, /* So that the bus has the next piece when it ends one. */
    MOST_STAGES = VXKI_MAX_QUEUES * DOWNLOAD_STAGES
};

typedef struct vxki_stage {
    struct vxki_stage *next;
    vxki_memory memory;
} vxki_stage;

/* A stage, and the piece that is passing through it. */
typedef struct slot {
    vxki_stage *stage;
    vxki_span on_device;
    size_t extent[3];
    vxki_host_move move;
    vxki_event *on_bus;
} slot;

typedef struct transfer {
    vxk_context *ctx;
    vxki_queue *queue;
    vxki_copiers *copiers;
    bool uploads;
    vxki_span host, device;
    size_t host_extent[3], device_extent[3]; /* One box, with as few rows as each side allows. */
    size_t bytes, cut; /* The second counts those that belong to a piece already. */
    slot slots[DOWNLOAD_STAGES];
    size_t slot_count;
} transfer;

void vxki_stages_init(vxki_stages *stages)
{
    *stages = (vxki_stages){.stage_bytes = STAGE_BYTES};
}

bool vxki_wants_stages(vxk_context *ctx, const void *host, size_t bytes)
{
    const vxki_device *device = vxki_device_of(ctx);
    const bool is_across_bus =
        !device->shares_host_memory && device->info.kind != VXK_DEVICE_INTEGRATED_GPU;
    /* Strict mode imitates a card. With under two pieces, nothing would overlap. */
    return (is_across_bus || ctx->runtime->strict) &&
           bytes >= 2 * ctx->runtime->stages.stage_bytes &&
           !ctx->backend->is_pinned(ctx->queue, host);
}

/* The runtime's stages and copiers */

/* NULL if none is idle, and no more may or can be pinned. */
static vxki_stage *take_stage(vxk_context *ctx)
{
    vxki_runtime *runtime = ctx->runtime;
    vxki_stages *stages = &runtime->stages;
    pthread_mutex_lock(&runtime->lock);
    vxki_stage *stage = stages->idle;
    const bool adds_one = !stage && stages->count < MOST_STAGES;
    if (stage)
        stages->idle = stage->next;
    stages->count += adds_one;
    pthread_mutex_unlock(&runtime->lock);
    if (!adds_one)
        return stage;

    stage = calloc(1, sizeof *stage);
    if (stage) {
        stage->memory = (vxki_memory){.kind = VXKI_MEMORY_PINNED, .bytes = stages->stage_bytes};
        if (ctx->backend->alloc(vxki_idle_queue(ctx), &stage->memory) == VXK_OK)
            return stage;
    }
    free(stage);
    pthread_mutex_lock(&runtime->lock);
    stages->count--;
    pthread_mutex_unlock(&runtime->lock);
    return NULL;
}

static void give_back_stage(vxki_runtime *runtime, vxki_stage *stage)
{
    pthread_mutex_lock(&runtime->lock);
    stage->next = runtime->stages.idle;
    runtime->stages.idle = stage;
    pthread_mutex_unlock(&runtime->lock);
}

static vxki_copiers *copiers_of(vxki_runtime *runtime)
{
    pthread_mutex_lock(&runtime->lock);
    if (!runtime->stages.copiers)
        runtime->stages.copiers = vxki_copiers_create();
    vxki_copiers *copiers = runtime->stages.copiers;
    pthread_mutex_unlock(&runtime->lock);
    return copiers;
}

void vxki_stages_trim(vxk_context *ctx)
{
    vxki_runtime *runtime = ctx->runtime;
    pthread_mutex_lock(&runtime->lock);
    vxki_stage *idle = runtime->stages.idle;
    runtime->stages.idle = NULL;
    for (const vxki_stage *stage = idle; stage; stage = stage->next)
        runtime->stages.count--;
    pthread_mutex_unlock(&runtime->lock);
    while (idle) {
        vxki_stage *next = idle->next;
        ctx->backend->free(vxki_idle_queue(ctx), &idle->memory);
        free(idle);
        idle = next;
    }
}

void vxki_stages_free(vxk_context *ctx)
{
    vxki_stages_trim(ctx);
    vxki_copiers_destroy(ctx->runtime->stages.copiers);
}

/* Pieces */

/* The next piece is a box on the device: whole slices, whole rows of a slice, or part of a row. */
static void cut_piece(transfer *t, slot *s)
{
    const size_t room = t->ctx->runtime->stages.stage_bytes, *whole = t->device_extent;
    const size_t row_bytes = whole[0], slice_bytes = whole[0] * whole[1];
    const size_t x = t->cut % row_bytes, y = t->cut / row_bytes % whole[1];
    const size_t z = t->cut / slice_bytes;
    memcpy(s->extent, whole, sizeof s->extent);
    if (slice_bytes <= room) {
        s->extent[2] = VXKI_MIN(room / slice_bytes, whole[2] - z);
    } else if (row_bytes <= room) {
        s->extent[1] = VXKI_MIN(room / row_bytes, whole[1] - y);
        s->extent[2] = 1;
    } else {
        const bool host_is_dense = t->host_extent[0] == t->bytes;
        const size_t most =
            host_is_dense ? vxki_bytes_to_boundary((char *)t->host.host + t->cut, room) : room;
        s->extent[0] = VXKI_MIN(most, row_bytes - x);
        s->extent[1] = s->extent[2] = 1;
    }
    s->on_device = t->device;
    s->on_device.offset += x + y * t->device.row_pitch + z * t->device.slice_pitch;
    if (s->extent[2] == 1) /* NVIDIA's OpenCL wants the buffer to hold all of a piece's slice. */
        s->on_device.slice_pitch = s->extent[1] * t->device.row_pitch;
    s->move = (vxki_host_move){.box = t->host,
                               .extent = {t->host_extent[0], t->host_extent[1], t->host_extent[2]},
                               .first = t->cut,
                               .dense = s->stage->memory.host,
                               .direction = t->uploads ? VXKI_BOX_TO_STAGE : VXKI_DENSE_TO_BOX};
    t->cut += vxki_extent_bytes(s->extent);
}

static void start_on_host(const transfer *t, slot *s)
{
    s->move.bytes = vxki_extent_bytes(s->extent);
    vxki_copiers_start(t->copiers, &s->move);
}

static vxk_status start_on_bus(const transfer *t, slot *s)
{
    const vxki_span stage = {.host = s->stage->memory.host,
                             .row_pitch = s->extent[0],
                             .slice_pitch = s->extent[0] * s->extent[1]};
    const vxki_backend *backend = t->ctx->backend;
    if (t->uploads)
        return vxki_copy_spans(backend, t->queue, s->on_device, stage, s->extent, false,
                               &s->on_bus);
    return vxki_copy_spans(backend, t->queue, stage, s->on_device, s->extent, false, &s->on_bus);
}

/* Waits for whichever leg the slot's piece is on. */
static vxk_status settle(const transfer *t, slot *s)
{
    vxki_copiers_finish(t->copiers, &s->move);
    vxki_event *event = s->on_bus;
    s->on_bus = NULL;
    return event ? t->ctx->backend->await(t->queue, event, NULL) : VXK_OK;
}

static vxk_status start_leg(const transfer *t, slot *s, bool is_first)
{
    if (is_first != t->uploads)
        return start_on_bus(t, s);
    start_on_host(t, s);
    return VXK_OK;
}

/* Each piece has two legs, one on the host and one on the bus. Pieces take the slots in turn. */
static vxk_status run_pieces(transfer *t)
{
    vxk_status st = VXK_OK;
    const size_t on_bus = VXKI_MIN(STAGES_ON_BUS, t->slot_count / 2);
    const size_t most_on_first_leg = t->uploads ? t->slot_count - on_bus : on_bus + 1;
    size_t on_first = 0, on_second = 0; /* The pieces that have started each leg. */
    while (t->cut < t->bytes || on_second < on_first) {
        const bool starts_piece = t->cut < t->bytes && on_first - on_second < most_on_first_leg;
        slot *s = &t->slots[(starts_piece ? on_first++ : on_second++) % t->slot_count];
        VXKI_TRY(settle(t, s));
        if (starts_piece)
            cut_piece(t, s);
        VXKI_TRY(start_leg(t, s, starts_piece));
    }
done:
    /* After a failure too, nothing may be left at work on a stage or on the caller's memory. */
    for (size_t i = 0; i < t->slot_count; i++) {
        const vxk_status settled = settle(t, &t->slots[i]);
        if (st == VXK_OK)
            st = settled;
    }
    return st;
}

vxk_status vxki_copy_in_stages(vxk_context *ctx, vxki_queue *queue, vxki_span dst, vxki_span src,
                               const size_t extent[3])
{
    const bool uploads = dst.handle != NULL;
    transfer t = {.ctx = ctx,
                  .queue = queue,
                  .copiers = copiers_of(ctx->runtime),
                  .uploads = uploads,
                  .host = uploads ? src : dst,
                  .device = uploads ? dst : src,
                  .bytes = vxki_extent_bytes(extent)};
    vxki_join_rows(&t.host, extent, t.host_extent);
    vxki_join_rows(&t.device, extent, t.device_extent);
    const size_t pieces = t.bytes / ctx->runtime->stages.stage_bytes + 1;
    const size_t most_stages = uploads ? UPLOAD_STAGES : DOWNLOAD_STAGES;
    while (t.copiers && t.slot_count < VXKI_MIN(pieces, most_stages) &&
           (t.slots[t.slot_count].stage = take_stage(ctx)))
        t.slot_count++;

    const vxk_status st = t.slot_count
                              ? run_pieces(&t)
                              : vxki_copy_spans(ctx->backend, queue, dst, src, extent, true, NULL);
    for (size_t i = 0; i < t.slot_count; i++)
        give_back_stage(ctx->runtime, t.slots[i].stage);
    return st;
}
