/* Device and pinned memory, reused by exact size and kept under the context's budget. */
#ifndef VXKI_POOL_H
#define VXKI_POOL_H

#include "context.h"
#include "memory.h"

enum {
    VXKI_POISON = 0xFF /* What strict mode fills memory with: NaN in floats. */
};

typedef struct vxki_buffer {
    struct vxki_buffer *next;
    /* These are not references: whoever holds the buffer holds both contexts. */
    vxk_context *ctx;   /* Of its last use. The buffer goes to this one's pool. */
    vxk_context *payer; /* Whose budget it counts against while it is in use. */
    vxki_memory memory;
    uint64_t last_use; /* The ticket of the last command that touched it. */
    bool borrows_host; /* `memory.host` is not ours, so the buffer cannot be reused. */
} vxki_buffer;

/* A new buffer for `memory`, whose kind and size are set. Shared memory is allocated here unless
 * `memory.host` is given. */
vxk_status vxki_buffer_acquire(vxk_context *ctx, vxki_memory memory, vxki_buffer **buffer);

/* Queued work may still use the buffer, unless it is pinned. */
void vxki_buffer_release(vxki_buffer *buffer);

/* The device memory that new buffers can still take: what the budget and the driver allow. */
vxk_status vxki_available_bytes(vxk_context *ctx, uint64_t *bytes);

#endif
