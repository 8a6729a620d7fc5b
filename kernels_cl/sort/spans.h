/* What the kernels of sorting and compaction share. */
#ifndef VXK_SORT_SPANS_H
#define VXK_SORT_SPANS_H

#include "reduce/keys.h"
#include "sort/tiles.h"
#if VXK_GPU
#include "sort/warps.h"
#endif

#define ITEMS (VXK_GPU ? SORT_ITEMS : 1)

VXK_FN long span_start(long span)
{
    return span * vxk_group_id(0);
}

VXK_FN long span_end(long span, long count)
{
    return min(span_start(span) + span, count);
}

#endif
