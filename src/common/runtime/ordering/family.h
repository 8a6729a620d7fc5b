/* Contexts that a caller made on several queues of one driver context and device. They share
 * programs and idle buffers. Each keeps its own options and counters. */
#ifndef VXKI_FAMILY_H
#define VXKI_FAMILY_H

#include "common/runtime/context.h"

typedef struct vxki_family {
    struct vxki_family *next;

    /* Guards the list. Taken before a member's lock, and keeps the members from closing. */
    pthread_mutex_t members_lock;
    vxki_runtime *members; /* Linked by `next_in_family`. */

    pthread_mutex_t programs_lock; /* Guards the list, and is never held over a compile. */
    struct vxki_program *builtin_programs;
} vxki_family;

/* An adopted runtime joins a family on its driver context, if there is one. Any other founds its
 * own, so contexts that the library opens by itself are independent of each other. */
vxk_status vxki_family_join(vxki_runtime *runtime);

/* True if the runtime was the last member. It must then free the programs, and the family. */
bool vxki_family_leave(vxki_runtime *runtime);
void vxki_family_free(vxki_family *family);

/* Whether a device copy can pass between the two: they are on one driver context, and one is
 * adopted. A context's further queues keep their own copies, as passing one orders the queues, and
 * those exist to run side by side. */
bool vxki_share_copies(const vxk_context *a, const vxk_context *b);

#endif
