/* How many of a kernel's groups run at once on one compute unit of a GPU. Operations speak of
 * groups; what that means in registers is known here alone. */
#ifndef VXKI_OCCUPANCY_H
#define VXKI_OCCUPANCY_H

#include "backend.h"

/* Groups on one compute unit. Zero leaves the matter to the compiler. */
typedef struct vxki_occupancy {
    /* Reaches the kernel as VXK_RESIDENT, for its VXK_KERNEL_SIZED. */
    int wanted;
    /* For a compiler that takes no such hint, only a hard limit, which it meets by spilling. */
    int enforced;
} vxki_occupancy;

/* Whether the device's compiler heeds a vxki_occupancy at all. */
bool vxki_heeds_occupancy(const vxki_device *device);

/* Appends to the compiler's `options`, a string with room for `size` bytes. */
void vxki_occupancy_options(const vxki_device *device, vxki_occupancy occupancy, int group_items,
                            char *options, size_t size);

#endif
