/* A list of the pinned memory that the library has made, in all contexts. */
#include "cl.h"

#include <pthread.h>

typedef struct pinned_range {
    struct pinned_range *next;
    cl_context context;
    uintptr_t start;
    size_t bytes;
} pinned_range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pinned_range *ranges;

void vxki_cl_note_pinned(const vxki_queue *q, const vxki_memory *memory)
{
    pinned_range *range = malloc(sizeof *range);
    if (!range)
        return; /* It then passes for ordinary memory, which only costs time. */
    pthread_mutex_lock(&lock);
    *range = (pinned_range){.next = ranges,
                            .context = q->context,
                            .start = (uintptr_t)memory->host,
                            .bytes = memory->bytes};
    ranges = range;
    pthread_mutex_unlock(&lock);
}

void vxki_cl_forget_pinned(const vxki_memory *memory)
{
    pthread_mutex_lock(&lock);
    pinned_range **link = &ranges;
    while (*link && (*link)->start != (uintptr_t)memory->host)
        link = &(*link)->next;
    pinned_range *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&lock);
    free(found);
}

bool vxki_cl_is_pinned(vxki_queue *q, const void *host)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (const pinned_range *range = ranges; range && !found; range = range->next)
        found = range->context == q->context && (uintptr_t)host - range->start < range->bytes;
    pthread_mutex_unlock(&lock);
    return found;
}
