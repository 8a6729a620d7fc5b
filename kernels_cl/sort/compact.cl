/* Counts and gathers the pixels that a mask of type T selects. BITS is as wide as a pixel.
 * NVRTC check: -DT=vxk_u8 -DBITS=vxk_u32
 * NVRTC check: -DT=vxk_f64 -DBITS=ulong */
#include "sort/spans.h"

VXK_FN uint selects(T pixel)
{
#if VXK_TRAIT(T, _IS_REAL)
    return !is_nan(pixel) & (key_of(pixel) != 0);
#else
    return pixel != 0;
#endif
}

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void count_selected(VXK_GLOBAL uint *counts, VXK_GLOBAL const T *VXK_RESTRICT mask, long count,
                    long span)
{
    VXK_LOCAL uint shared[ITEMS];
    const int length = (int)(span_end(span, count) - span_start(span));
    uint selected = 0;
    mask += span_start(span);
    VXK_STREAM
    for (int i = vxk_local_id(0); i < length; i += ITEMS)
        selected += selects(mask[i]);
    VXK_GROUP_SUM(selected, shared);
    if (vxk_local_id(0) == 0)
        counts[vxk_group_id(0)] = selected;
}

VXK_FN void store_place(VXK_GLOBAL int *places, long index, int nx, int ny)
{
    const long row = index / nx, z = row / ny;
    places[0] = (int)(index - row * nx);
    places[1] = (int)(row - z * ny);
    places[2] = (int)z;
}

/* `starts` has the count of all earlier groups. Either output may be NULL. */
VXK_KERNEL_SIZED(ITEMS, 1, 1)
void gather_selected(VXK_GLOBAL BITS *VXK_RESTRICT values, VXK_GLOBAL int *VXK_RESTRICT places,
                     VXK_GLOBAL const BITS *VXK_RESTRICT src, VXK_GLOBAL const T *VXK_RESTRICT mask,
                     VXK_GLOBAL const uint *starts, long count, long span, int nx, int ny)
{
    long to = starts[vxk_group_id(0)];
    const long end = span_end(span, count);
#if VXK_GPU
    VXK_LOCAL uchar flags[SORT_TILE];
    VXK_LOCAL ushort chosen[SORT_TILE];
    VXK_LOCAL uint scan[SCAN_WORDS];
    const int item = vxk_local_id(0);
    for (long first = span_start(span); first < end; first += SORT_TILE) {
        const int length = (int)min(end - first, (long)SORT_TILE);
        VXK_UNROLL
        for (int i = item, k = 0; k < SORT_EACH; k++, i += ITEMS)
            flags[i] = (uchar)(selects((mask + first)[min(i, length - 1)]) & (i < length));
        VXK_BARRIER();
        uint own = 0, total;
        for (int k = 0; k < SORT_EACH; k++)
            own += flags[item * SORT_EACH + k];
        uint slot = sum_before(own, scan, &total);
        for (int i = item * SORT_EACH; i < (item + 1) * SORT_EACH; i++)
            if (flags[i])
                chosen[slot++] = (ushort)i;
        VXK_BARRIER();
        if (values) {
            VXK_STREAM
            for (int i = item; i < (int)total; i += ITEMS)
                values[to + i] = src[first + chosen[i]];
        }
        for (int i = item; places && i < (int)total; i += ITEMS)
            store_place(places + 3 * (to + i), first + chosen[i], nx, ny);
        to += total;
    }
#else
    for (long i = span_start(span); i < end; i++) {
        if (!selects(mask[i]))
            continue;
        if (values)
            values[to] = src[i];
        if (places)
            store_place(places + 3 * to, i, nx, ny);
        to++;
    }
#endif
}
