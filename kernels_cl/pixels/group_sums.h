/* The last step of the kernels that sum an image: from each item's sums to one set for the group.
 * Define SUM as their type, and SUM_COUNT, before including this. */
#ifndef VXK_GROUP_SUMS_H
#define VXK_GROUP_SUMS_H

#include "pixels/runs.h"

/* `shared` is the kernel's VXK_LOCAL SUM [SUM_COUNT][ITEMS]. Items are added in order. */
VXK_FN void store_group_sums(VXK_GLOBAL SUM *parts, VXK_LOCAL_POINTER SUM (*shared)[ITEMS],
                             const SUM *sums)
{
#if VXK_GPU
    const int item = vxk_local_id(0);
    for (int s = 0; s < SUM_COUNT; s++)
        shared[s][item] = sums[s];
    VXK_BARRIER();
    if (item < SUM_COUNT) {
        SUM total = 0;
        for (int i = 0; i < ITEMS; i++)
            total += shared[item][i];
        parts[vxk_group_id(0) * SUM_COUNT + item] = total;
    }
#else
    for (int s = 0; s < SUM_COUNT; s++)
        parts[vxk_group_id(0) * SUM_COUNT + s] = sums[s];
#endif
}

#endif
