/* Host memory, the limits that a shell or a job scheduler puts on it, and what to say when it or a
 * device's runs out. */
#ifndef VXKI_MEMORY_H
#define VXKI_MEMORY_H

#include "common/base.h"

/* Ordinary host memory, aligned for devices that work in it. Freed by free(). */
vxk_status vxki_host_alloc(size_t bytes, void **memory);

typedef struct vxki_phrase {
    char text[80];
} vxki_phrase;

/* As in "1.50 GiB". */
vxki_phrase vxki_bytes_phrase(uint64_t bytes);

/* If it is, `phrase` says so: "this process's memory is limited to 1.50 GiB (ulimit -v)". */
bool vxki_memory_is_limited(vxki_phrase *phrase);

/* A compiler that runs out of memory ends the process, so this can only be said beforehand. */
void vxki_warn_of_tight_memory_limit(void);

/* These two add to this thread's message: the limit if there is one, and the ways out. */
void vxki_blame_memory_limit(void);
void vxki_advise_on_memory(void);

/* Completes this thread's message, which says what the system or a driver would not allocate. */
static inline vxk_status vxki_explain_out_of_memory(void)
{
    vxki_blame_memory_limit();
    vxki_advise_on_memory();
    return VXK_ERR_MEMORY;
}

static inline vxk_status vxki_fail_host_memory(size_t bytes)
{
    vxk_set_error("out of host memory for %s", vxki_bytes_phrase(bytes).text);
    return vxki_explain_out_of_memory();
}

#endif
