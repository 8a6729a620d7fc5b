/* Voxels spread evenly over an image, in no step with its rows. */
#ifndef VXK_METRIC_SCATTER_H
#define VXK_METRIC_SCATTER_H

#include "metric/metric.h"
#include "metric/rounding.h"

/* The index along `axis` of point `i` of the R3 low-discrepancy sequence, whose steps are the
 * inverse powers of the root of x^4 = x + 1, here in units of 2^-32. */
VXK_FN int scattered(uint i, int axis, int length)
{
    const uint step = axis == 0 ? 0xd1b54a33u : axis == 1 ? 0xabc98389u : 0x8cb92ba7u;
    return (int)((ulong)(i * step) * (uint)length >> 32);
}

#endif
