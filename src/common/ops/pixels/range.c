/* The least and greatest pixel. */
#include "runs.h"

/* Undoes KEY_OF() of range.cl. */
static double from_key(vxk_type type, int64_t key)
{
    if (type == VXK_F32) {
        const int32_t bits = (int32_t)(key < 0 ? key ^ INT32_MAX : key);
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == VXK_F64) {
        const int64_t bits = key < 0 ? key ^ INT64_MAX : key;
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    return (double)key;
}

vxk_status vxki_find_range(vxk_context *ctx, const vxk_image *image, vxki_range *range)
{
    vxk_status st;
    range_part parts[VXKI_MOST_RUN_GROUPS];
    int64_t groups;
    VXKI_TRY(vxki_reduce_runs(ctx, image, "pixels/range.cl", "find_range", NULL, sizeof *parts,
                              parts, &groups));

    *range = (vxki_range){.min = INFINITY, .max = -INFINITY};
    for (int64_t g = 0; g < groups; g++) {
        range->non_finite += parts[g].non_finite;
        const bool saw_finite = parts[g].low <= parts[g].high;
        if (saw_finite) {
            range->min = fmin(range->min, from_key(vxki_type(image), parts[g].low));
            range->max = fmax(range->max, from_key(vxki_type(image), parts[g].high));
        }
    }
done:
    return st;
}
