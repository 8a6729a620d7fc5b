/* Reductions over the items of a group. They are part of the dialect, so names stay. */

/* An item's number within its group, with x fastest, and how many there are. */
#define vxk_local_index()                                                                          \
    (vxk_local_id(0) + vxk_group_size(0) * (vxk_local_id(1) + vxk_group_size(1) * vxk_local_id(2)))
#define vxk_group_items() (vxk_group_size(0) * vxk_group_size(1) * vxk_group_size(2))

/* Replaces the variable `value`, in every item, with all the group's values joined by
 * `combine(a, b)`. `shared` is a VXK_LOCAL array of its type, with an element for each item, and is
 * free again afterwards. Every item must get here. The tree is fixed, and so are the bits. */
#define VXK_GROUP_REDUCE(value, shared, combine)                                                   \
    do {                                                                                           \
        const int vxk_item = vxk_local_index();                                                    \
        (shared)[vxk_item] = (value);                                                              \
        VXK_BARRIER();                                                                             \
        for (int vxk_left = vxk_group_items(); vxk_left > 1; vxk_left = (vxk_left + 1) / 2) {      \
            const int vxk_partner = vxk_item + (vxk_left + 1) / 2;                                 \
            if (vxk_partner < vxk_left)                                                            \
                (shared)[vxk_item] = combine((shared)[vxk_item], (shared)[vxk_partner]);           \
            VXK_BARRIER();                                                                         \
        }                                                                                          \
        (value) = (shared)[0];                                                                     \
        VXK_BARRIER();                                                                             \
    } while (0)

/* Unlike fmin() and fmax(), the last two keep a NaN. */
#define VXK_PLUS(a, b) ((a) + (b))
#define VXK_LESSER(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
#define VXK_GREATER(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))

#define VXK_GROUP_SUM(value, shared) VXK_GROUP_REDUCE(value, shared, VXK_PLUS)
#define VXK_GROUP_MIN(value, shared) VXK_GROUP_REDUCE(value, shared, VXK_LESSER)
#define VXK_GROUP_MAX(value, shared) VXK_GROUP_REDUCE(value, shared, VXK_GREATER)
