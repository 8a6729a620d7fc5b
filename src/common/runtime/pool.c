#include "pool.h"

#include "queue.h"

enum {
    MOST_IDLE_BLOCKS = 256,
    IDLE_ALLOWANCE = 64 << 20
};

static uint64_t device_bytes(const vxki_memory *memory)
{
    return memory->kind == VXKI_MEMORY_PINNED ? 0 : memory->bytes;
}

static void block_destroy(vxki_buffer *block)
{
    vxki_wait(block->ctx, block->last_use);
    block->ctx->backend->free(block->ctx->queue, &block->memory);
    if (block->memory.kind == VXKI_MEMORY_SHARED && !block->borrows_host)
        free(block->memory.host);
    free(block);
}

/* Keeps the most recent idle blocks that fit both limits, and frees the rest. */
static void shrink(vxki_runtime *runtime, uint64_t most_bytes, uint64_t most_device_bytes)
{
    uint64_t kept = 0, kept_on_device = 0;
    int count = 0;
    pthread_mutex_lock(&runtime->lock);
    vxki_buffer **link = &runtime->pool.idle;
    for (; *link; link = &(*link)->next) {
        const vxki_memory *memory = &(*link)->memory;
        kept += memory->bytes;
        if (++count > MOST_IDLE_BLOCKS || kept > most_bytes ||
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
        block_destroy(surplus);
        surplus = next;
    }
}

void vxk_context_trim(vxk_context *ctx)
{
    if (ctx && !vxki_forked())
        shrink(ctx->runtime, 0, 0);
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

static vxki_buffer *take_idle(vxk_context *ctx, const vxki_memory *wanted)
{
    for (vxki_buffer **link = &ctx->runtime->pool.idle; *link; link = &(*link)->next) {
        vxki_buffer *block = *link;
        /* Within one queue, order alone makes reuse safe. */
        const bool safe = block->ctx == ctx || block->last_use <= block->ctx->completed;
        if (safe && block->memory.kind == wanted->kind && block->memory.bytes == wanted->bytes) {
            *link = block->next;
            ctx->runtime->counters.bytes_pooled -= device_bytes(wanted);
            if (block->ctx != ctx)
                block->last_use = 0;
            block->ctx = ctx;
            return block;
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

static vxk_status block_create(vxk_context *ctx, vxki_memory memory, vxki_buffer **created)
{
    vxk_status st;
    vxki_buffer *block = NULL;
    void *own_host = NULL;
    VXKI_NEW(block, 1);
    block->borrows_host = memory.host != NULL;
    if (memory.kind == VXKI_MEMORY_SHARED && !memory.host) {
        if (vxki_host_alloc(memory.bytes, &own_host) != VXK_OK) {
            vxk_context_trim(ctx);
            VXKI_TRY(vxki_host_alloc(memory.bytes, &own_host));
        }
        memory.host = own_host;
    }
    st = ctx->backend->alloc(ctx->queue, &memory);
    if (st == VXK_ERR_MEMORY) {
        vxk_context_trim(ctx);
        st = ctx->backend->alloc(ctx->queue, &memory);
    }
    VXKI_TRY(st);
    block->ctx = ctx;
    block->memory = memory;
    if (!block->borrows_host)
        VXKI_TALLY(ctx, allocations, 1);
    *created = block;
    return VXK_OK;
done:
    free(own_host);
    free(block);
    return st;
}

vxk_status vxki_buffer_acquire(vxk_context *ctx, vxki_memory memory, vxki_buffer **block)
{
    vxki_runtime *runtime = ctx->runtime;
    *block = NULL;
    vxk_status st = vxki_fault_check(ctx, VXK_FAULT_ALLOCATION);
    if (st != VXK_OK)
        return st;

    pthread_mutex_lock(&runtime->lock);
    st = check_limits(runtime, &memory);
    if (st == VXK_OK) {
        *block = memory.host ? NULL : take_idle(ctx, &memory);
        count_in_use(runtime, &memory, 1);
    }
    const uint64_t unspent = runtime->pool.budget - runtime->counters.bytes_in_use;
    /* Room for a whole call's worth of sizes, so that a repeated call allocates nothing. */
    const uint64_t idle_limit = 2 * runtime->pool.most_in_use + IDLE_ALLOWANCE;
    pthread_mutex_unlock(&runtime->lock);
    if (st != VXK_OK || *block)
        return st;

    shrink(runtime, idle_limit, unspent);
    st = block_create(ctx, memory, block);
    if (st != VXK_OK) {
        pthread_mutex_lock(&runtime->lock);
        count_in_use(runtime, &memory, -1);
        pthread_mutex_unlock(&runtime->lock);
    }
    return st;
}

void vxki_buffer_release(vxki_buffer *block)
{
    if (!block)
        return;
    vxki_runtime *runtime = block->ctx->runtime;
    const bool reusable = !block->borrows_host;
    pthread_mutex_lock(&runtime->lock);
    count_in_use(runtime, &block->memory, -1);
    if (reusable) {
        block->next = runtime->pool.idle;
        runtime->pool.idle = block;
        runtime->counters.bytes_pooled += device_bytes(&block->memory);
    }
    pthread_mutex_unlock(&runtime->lock);
    if (!reusable)
        block_destroy(block);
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
