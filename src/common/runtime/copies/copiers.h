/* Copies within host memory, on several threads: one alone has a fraction of a bus's rate, and
 * takes the faults of fresh pages one at a time. */
#ifndef VXKI_COPIERS_H
#define VXKI_COPIERS_H

#include "common/runtime/backend.h"

typedef enum vxki_move_direction {
    VXKI_DENSE_TO_BOX,
    VXKI_BOX_TO_DENSE,
    VXKI_BOX_TO_STAGE /* A dense array that a device will read, and that overlaps nothing. */
} vxki_move_direction;

/* Moves part of a box to or from a dense array. The box's bytes are numbered with x fastest. */
typedef struct vxki_host_move {
    vxki_span box;    /* In host memory. */
    size_t extent[3]; /* Bytes, rows, slices. */
    size_t first, bytes;
    char *dense; /* Holds those bytes alone. */
    vxki_move_direction direction;

    /* The copiers' own, under their lock. */
    struct vxki_host_move *next;
    size_t claimed, moved;
} vxki_host_move;

/* Threads that share the moves of any number of callers, oldest first, and sleep between them. */
typedef struct vxki_copiers vxki_copiers;

/* As many threads as help and as the caller's CPU affinity allows, which may be none. They take no
 * signals. NULL if memory ran out. */
vxki_copiers *vxki_copiers_create(void);

/* Every move must have been finished. NULL is ignored. */
void vxki_copiers_destroy(vxki_copiers *copiers);

/* The move must stay in place until it is finished. */
void vxki_copiers_start(vxki_copiers *copiers, vxki_host_move *move);

/* Helps with the move until it is complete. A zeroed move is complete. */
void vxki_copiers_finish(vxki_copiers *copiers, vxki_host_move *move);

/* Makes one move, with threads of its own if it is large. The two sides may overlap. */
void vxki_move_on_host(vxki_host_move move);

/* From `address` to the next multiple of `unit`, lengthened by the address's place in its page.
 * Threads that cut there seldom fault the same huge page, which each of them would clear. */
static inline size_t vxki_bytes_to_boundary(const void *address, size_t unit)
{
    const uintptr_t page_bytes = 4096;
    return unit - ((uintptr_t)address & ~(page_bytes - 1)) % unit;
}

#endif
