/* Joins the results of a reduction's items, and then those of its groups. Each is a part. */
#ifndef VXK_REDUCE_PARTS_H
#define VXK_REDUCE_PARTS_H

#include "pixels/runs.h"

/* Leaves the whole group's part in `part`. It declares local memory, so it belongs in a kernel's
 * outermost block, once. */
#if VXK_GPU
#define JOIN_ITEMS(type, part, join)                                                               \
    VXK_LOCAL type parts_of_items[ITEMS];                                                          \
    VXK_GROUP_REDUCE(part, parts_of_items, join)
#else
#define JOIN_ITEMS(type, part, join)
#endif

/* The end of a first pass. */
#define STORE_GROUP_PART(type, part, join, parts)                                                  \
    JOIN_ITEMS(type, part, join);                                                                  \
    if (vxk_local_id(0) == 0)                                                                      \
    (parts)[vxk_group_id(0)] = (part)

/* The start of a second pass, by one group. `part` starts empty, and ends as the whole. */
#define JOIN_GROUP_PARTS(type, part, join, parts, count)                                           \
    for (int group = vxk_local_id(0); group < (count); group += ITEMS)                             \
        (part) = join(part, (parts)[group]);                                                       \
    JOIN_ITEMS(type, part, join)

#endif
