/* Each group's sum of the pixels, or with PRODUCTS, of their products with the second image's.
 * NVRTC check: -DT=vxk_f32 -DSECOND=vxk_f32 -DPRODUCTS=1
 * NVRTC check: -DT=vxk_i16 -DMASK=vxk_f32 -DPRODUCTS=0 */
#include "primitives/wide.h"
#include "reduce/parts.h"
#include "reduce/template.h"

struct run_tally {
    wide sum;
};

VXK_FN void take(run_tally *tally, int x, T a, SECOND b, bool selected)
{
    const wide term = PRODUCTS ? wide_multiply(WIDE_OF(T, a), WIDE_OF(SECOND, b)) : WIDE_OF(T, a);
    tally->sum = wide_add(tally->sum, selected ? term : WIDE_ZERO);
}

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void sum_terms(SOURCE_PARAMETERS, VXK_GLOBAL wide *parts)
{
    wide sum = WIDE_ZERO;
    FOR_RUNS (number, plan) {
        run_tally tally = {WIDE_ZERO};
        take_run(SOURCES, run_numbered(plan, number), &tally);
        sum = wide_add(sum, tally.sum);
    }
    STORE_GROUP_PART(wide, sum, wide_add, parts);
}
