/* The parts of range.cl, which extremes.cl joins. */
#ifndef VXK_REDUCE_RANGE_H
#define VXK_REDUCE_RANGE_H

#include "reduce/keys.h"
#include "reduce/tables.h"

#define NO_RUN 0x7fffffffffffffffL

/* A NaN is both the least and the greatest pixel. Each of these is the key of one. */
#define LEAST_KEY_OF_NAN (-KEY_MOST)
#define GREATEST_KEY_OF_NAN KEY_MOST

VXK_FN range_part empty_range(void)
{
    const range_part part = {KEY_MOST, KEY_LEAST, NO_RUN, NO_RUN, 0};
    return part;
}

/* Of equal keys, that of the earlier run wins. */
VXK_FN range_part join_ranges(range_part a, range_part b)
{
    if (b.low < a.low || (b.low == a.low && b.low_run < a.low_run)) {
        a.low = b.low;
        a.low_run = b.low_run;
    }
    if (b.high > a.high || (b.high == a.high && b.high_run < a.high_run)) {
        a.high = b.high;
        a.high_run = b.high_run;
    }
    a.count += b.count;
    return a;
}

#endif
