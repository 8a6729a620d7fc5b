/* What the kernels of sorting and compaction share. */
#ifndef VXK_SORT_SPANS_H
#define VXK_SORT_SPANS_H

#include "reduce/keys.h"
#include "sort/tiles.h"

#define ITEMS (VXK_GPU ? SORT_ITEMS : 1)

VXK_FN long span_start(long span)
{
    return span * vxk_group_id(0);
}

VXK_FN long span_end(long span, long count)
{
    return min(span_start(span) + span, count);
}

#if VXK_GPU
#define SCAN_ROW 16 /* The square root of ITEMS. */
#define SCAN_WORDS (ITEMS + SCAN_ROW)

/* The sum of the earlier items' values; `total` gets that of all. A barrier must come between two
 * calls with the same `shared`, which has SCAN_WORDS. */
VXK_FN uint sum_before(uint value, VXK_LOCAL_POINTER uint *shared, uint *total)
{
    const int item = vxk_local_id(0), column = item % SCAN_ROW, row = item / SCAN_ROW;
    shared[item] = value;
    VXK_BARRIER();
    uint before = 0;
    VXK_UNROLL
    for (int i = 0; i < SCAN_ROW - 1; i++)
        before += i < column ? shared[row * SCAN_ROW + i] : 0;
    if (column == SCAN_ROW - 1)
        shared[ITEMS + row] = before + value;
    VXK_BARRIER();
    *total = 0;
    VXK_UNROLL
    for (int i = 0; i < SCAN_ROW; i++) {
        before += i < row ? shared[ITEMS + i] : 0;
        *total += shared[ITEMS + i];
    }
    return before;
}
#endif

#endif
