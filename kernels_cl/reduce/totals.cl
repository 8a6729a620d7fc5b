/* The last steps of sums and histograms, which are the same for every pixel type.
 * NVRTC check: */
#include "primitives/wide.h"
#include "reduce/parts.h"

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void total_sum(VXK_GLOBAL vxk_f64 *result, VXK_GLOBAL const wide *parts, int part_count,
               int takes_root)
{
    wide sum = WIDE_ZERO;
    JOIN_GROUP_PARTS(wide, sum, wide_add, parts, part_count);
    if (vxk_local_id(0) == 0)
        *result = wide_to_f64(takes_root ? wide_sqrt(sum) : sum);
}

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void convert_counts(VXK_GLOBAL vxk_f64 *result, VXK_GLOBAL const long *counts, int bins)
{
    for (int bin = vxk_local_id(0); bin < bins; bin += ITEMS)
        result[bin] = wide_to_f64(wide_scaled(counts[bin], 0));
}
