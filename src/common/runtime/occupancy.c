/* NVIDIA's register model. Other makers' GPUs get the same tiles, and no limits. */
#include "occupancy.h"

#include <stdio.h>

enum {
    REGISTERS_PER_UNIT = 65536, /* On every card since Kepler. */
    MOST_REGISTERS = 255,       /* A higher limit is ignored, in favour of a far lower one. */
    REGISTER_GRANULE = 8        /* An item's registers are allotted in multiples of this. */
};

bool vxki_heeds_occupancy(const vxki_device *device)
{
    return device->bounds_registers;
}

void vxki_occupancy_options(const vxki_device *device, vxki_occupancy occupancy, int group_items,
                            char *options, size_t size)
{
    size_t used = strlen(options);
    if (occupancy.wanted)
        snprintf(options + used, size - used, " -DVXK_RESIDENT=%d", occupancy.wanted);
    if (!occupancy.enforced || !device->register_option)
        return;
    const int share = REGISTERS_PER_UNIT / group_items / occupancy.enforced;
    used = strlen(options);
    snprintf(options + used, size - used, " %s%d", device->register_option,
             VXKI_MIN(share - share % REGISTER_GRANULE, MOST_REGISTERS));
}
