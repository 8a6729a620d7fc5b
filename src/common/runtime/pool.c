#include "pool.h"

#include "copies/stages.h"
#include "ordering/family.h"
#include "queue.h"

enum {
    MOST_IDLE_BUFFERS = 256,  /* The idle list is searched from end to end. */
    IDLE_ALLOWANCE = 64 << 20 /* Bytes that may lie idle however small the work has been. */
};

/* What counts against the budget. */
static uint64_t device_bytes(const vxki_memory *memory)
{
    return memory->kind == VXKI_MEMORY_PINNED ? 0 : memory->bytes;
}

/* OpenCL makes and frees pinned memory by commands, which must not stand behind other work. */
static vxki_queue *queue_for(vxk_context *ctx, const vxki_memory *memory)
{
    return memory->kind == VXKI_MEMORY_PINNED ? vxki_idle_queue(ctx) : ctx->queue;
}

static void buffer_destroy(vxki_buffer *buffer)
{
    vxki_wait(buffer->ctx, buffer->last_use);
    buffer->ctx->backend->free(queue_for(buffer->ctx, &buffer->memory), &buffer->memory);
    if (buffer->memory.kind == VXKI_MEMORY_SHARED && !buffer->borrows_host)
        free(buffer->memory.host);
    free(buffer);
}

/* Keeps the most recent idle buffers that fit both limits, and frees the rest. */
static void shrink(vxki_runtime *runtime, uint64_t most_bytes, uint64_t most_device_bytes)
{
    uint64_t kept = 0, kept_on_device = 0;
    int count = 0;
    pthread_mutex_lock(&runtime->lock);
    vxki_buffer **link = &runtime->pool.idle;
    for (; *link; link = &(*link)->next) {
        const vxki_memory *memory = &(*link)->memory;
        kept += memory->bytes;
        if (++count > MOST_IDLE_BUFFERS || kept > most_bytes ||
            kept_on_device + device_bytes(memory) > most_device_bytes)
            break;
        kept_on_device += device_bytes(memory);
    }
    vxki_buffer *surplus = *link;
    *link = NULL;
    runtime->counters.bytes_pooled = kept_on_device;
    pthread_mutex_unlock(&runtime->lock);

    while (surplus) {
        vxki_buffer *next = surplus->next;
        buffer_destroy(surplus);
        surplus = next;
    }
}

void vxk_context_trim(vxk_context *ctx)
{
    if (!ctx || vxki_forked())
        return;
    shrink(ctx->runtime, 0, 0);
    vxki_stages_trim(ctx);
}

/* These three need the runtime's lock. */

static void count_in_use(vxki_runtime *runtime, const vxki_memory *memory, int sign)
{
    vxk_counters *counters = &runtime->counters;
    counters->buffers_in_use += (uint64_t)sign;
    counters->bytes_in_use += (uint64_t)sign * device_bytes(memory);
    counters->peak_bytes = VXKI_MAX(counters->peak_bytes, counters->bytes_in_use);
    runtime->pool.bytes_in_use += (uint64_t)sign * memory->bytes;
    runtime->pool.most_in_use = VXKI_MAX(runtime->pool.most_in_use, runtime->pool.bytes_in_use);
}

static vxki_buffer *take_idle(vxki_runtime *runtime, vxk_context *ctx, const vxki_memory *wanted)
{
    for (vxki_buffer **link = &runtime->pool.idle; *link; link = &(*link)->next) {
        vxki_buffer *buffer = *link;
        /* Within one queue, order alone makes reuse safe. */
        const bool safe = buffer->ctx == ctx || buffer->last_use <= buffer->ctx->completed;
        if (safe && buffer->memory.kind == wanted->kind && buffer->memory.bytes == wanted->bytes) {
            *link = buffer->next;
            runtime->counters.bytes_pooled -= device_bytes(wanted);
            if (buffer->ctx != ctx) /* A ticket means nothing on another queue. */
                buffer->last_use = 0;
            buffer->ctx = buffer->payer = ctx;
            return buffer;
        }
    }
    return NULL;
}

static vxk_status check_limits(const vxki_runtime *runtime, const vxki_memory *wanted)
{
    const uint64_t bytes = device_bytes(wanted), in_use = runtime->counters.bytes_in_use;
    const vxk_device_info *device = &runtime->device.info;
    if (bytes <= device->max_buffer_bytes && in_use + bytes <= runtime->pool.budget)
        return VXK_OK;
    if (bytes > device->max_buffer_bytes)
        vxk_set_error("one buffer needs %s, but %s allows %s", vxki_bytes_phrase(bytes).text,
                      device->name, vxki_bytes_phrase(device->max_buffer_bytes).text);
    else
        vxk_set_error("out of device memory for %s: %s is in use, and the budget is %s",
                      vxki_bytes_phrase(bytes).text, vxki_bytes_phrase(in_use).text,
                      vxki_bytes_phrase(runtime->pool.budget).text);
    vxki_advise_on_memory();
    return VXK_ERR_MEMORY;
}

static vxki_buffer *take_idle_from_family(vxk_context *ctx, const vxki_memory *wanted)
{
    vxki_family *family = ctx->runtime->family;
    vxki_buffer *buffer = NULL;
    pthread_mutex_lock(&family->members_lock);
    for (vxki_runtime *member = family->members; member && !buffer;
         member = member->next_in_family) {
        if (member == ctx->runtime)
            continue;
        pthread_mutex_lock(&member->lock);
        buffer = take_idle(member, ctx, wanted);
        pthread_mutex_unlock(&member->lock);
    }
    pthread_mutex_unlock(&family->members_lock);
    return buffer;
}

static void trim_family(vxki_family *family)
{
    pthread_mutex_lock(&family->members_lock);
    for (vxki_runtime *member = family->members; member; member = member->next_in_family)
        shrink(member, 0, 0);
    pthread_mutex_unlock(&family->members_lock);
}

/* When memory runs out, the idle buffers are given back and it is tried once more. */
static vxk_status buffer_create(vxk_context *ctx, vxki_memory memory, vxki_buffer **created)
{
    vxk_status st;
    vxki_buffer *buffer = NULL;
    void *own_host = NULL;
    VXKI_NEW(buffer, 1);
    buffer->borrows_host = memory.host != NULL;
    if (memory.kind == VXKI_MEMORY_SHARED && !memory.host) {
        if (vxki_host_alloc(memory.bytes, &own_host) != VXK_OK) {
            trim_family(ctx->runtime->family);
            VXKI_TRY(vxki_host_alloc(memory.bytes, &own_host));
        }
        memory.host = own_host;
    }
    st = ctx->backend->alloc(queue_for(ctx, &memory), &memory);
    if (st == VXK_ERR_MEMORY) {
        trim_family(ctx->runtime->family);
        st = ctx->backend->alloc(queue_for(ctx, &memory), &memory);
    }
    VXKI_TRY(st);
    buffer->ctx = buffer->payer = ctx;
    buffer->memory = memory;
    if (!buffer->borrows_host)
        VXKI_TALLY(ctx, allocations, 1);
    *created = buffer;
    return VXK_OK;
done:
    free(own_host);
    free(buffer);
    return st;
}

vxk_status vxki_buffer_acquire(vxk_context *ctx, vxki_memory memory, vxki_buffer **buffer)
{
    vxki_runtime *runtime = ctx->runtime;
    *buffer = NULL;
    vxk_status st = vxki_fault_check(ctx, VXK_FAULT_ALLOCATION);
    if (st != VXK_OK)
        return st;

    /* The bytes are booked before they are allocated, so that threads cannot overspend. */
    pthread_mutex_lock(&runtime->lock);
    st = check_limits(runtime, &memory);
    if (st == VXK_OK) {
        *buffer = memory.host ? NULL : take_idle(runtime, ctx, &memory);
        count_in_use(runtime, &memory, 1);
    }
    const uint64_t unspent = runtime->pool.budget - runtime->counters.bytes_in_use;
    /* Room for a whole call's worth of sizes, so that a repeated call allocates nothing. */
    const uint64_t idle_limit = 2 * runtime->pool.most_in_use + IDLE_ALLOWANCE;
    pthread_mutex_unlock(&runtime->lock);
    if (st != VXK_OK || *buffer)
        return st;

    shrink(runtime, idle_limit, unspent);
    *buffer = memory.host ? NULL : take_idle_from_family(ctx, &memory);
    if (*buffer)
        return VXK_OK;
    st = buffer_create(ctx, memory, buffer);
    if (st != VXK_OK) {
        pthread_mutex_lock(&runtime->lock);
        count_in_use(runtime, &memory, -1);
        pthread_mutex_unlock(&runtime->lock);
    }
    return st;
}

void vxki_buffer_release(vxki_buffer *buffer)
{
    if (!buffer)
        return;
    vxki_runtime *payer = buffer->payer->runtime, *runtime = buffer->ctx->runtime;
    pthread_mutex_lock(&payer->lock);
    count_in_use(payer, &buffer->memory, -1);
    if (buffer->borrows_host) {
        pthread_mutex_unlock(&payer->lock);
        buffer_destroy(buffer);
        return;
    }
    if (runtime != payer) {
        pthread_mutex_unlock(&payer->lock);
        pthread_mutex_lock(&runtime->lock);
    }
    buffer->next = runtime->pool.idle;
    runtime->pool.idle = buffer;
    runtime->counters.bytes_pooled += device_bytes(&buffer->memory);
    pthread_mutex_unlock(&runtime->lock);
}

vxk_status vxki_available_bytes(vxk_context *ctx, uint64_t *bytes)
{
    vxki_runtime *runtime = ctx->runtime;
    uint64_t driver_free = runtime->device.info.memory_bytes;
    const vxk_status st =
        ctx->backend->free_bytes ? ctx->backend->free_bytes(ctx->queue, &driver_free) : VXK_OK;
    pthread_mutex_lock(&runtime->lock);
    *bytes = VXKI_MIN(runtime->pool.budget - runtime->counters.bytes_in_use,
                      driver_free + runtime->counters.bytes_pooled);
    pthread_mutex_unlock(&runtime->lock);
    return st;
}
