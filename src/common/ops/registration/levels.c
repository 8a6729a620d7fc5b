#include "levels.h"

/* In sigmas across the lead image. The coarsest keeps enough edges to tell poses apart; the
 * finest bounds time and memory. */
static const double COARSEST_SPAN = 50, FINEST_SPAN = 256;

vxk_status vxki_levels_get(vxk_context *ctx, vxki_levels *levels, vxk_metric_kind kind,
                           double sigma, const vxki_field **field)
{
    for (size_t i = 0; i < VXKI_COUNT(levels->made); i++) {
        *field = &levels->made[i].field;
        if ((*field)->entries && levels->made[i].sigma == sigma &&
            (*field)->holds_intensity == (kind != VXK_METRIC_ORIENTATION))
            return VXK_OK;
    }
    const size_t slot = levels->next++ % VXKI_COUNT(levels->made);
    *field = &levels->made[slot].field;
    levels->made[slot].sigma = sigma;
    vxki_field_free(&levels->made[slot].field);
    return vxki_field_create(ctx, &levels->source, kind, sigma, true, &levels->made[slot].field);
}

void vxki_levels_free(vxki_levels *levels)
{
    for (size_t i = 0; i < VXKI_COUNT(levels->made); i++)
        vxki_field_free(&levels->made[i].field);
}

/* Blurs are whole half octaves of the fixed voxel, so that a prepared image's levels serve again.
 */
static int half_octaves(double ratio)
{
    return (int)lround(2 * log2(ratio));
}

vxki_scales vxki_scales_for(const vxki_source *fixed, const vxki_source *moving,
                            const vxki_body *lead, double finest)
{
    const double size = vxki_body_size(lead), voxel = vxki_source_voxel(fixed);
    const double wanted = fmax(fmax(voxel, vxki_source_voxel(moving)), size / FINEST_SPAN);
    const double unit = finest > 0 ? finest : voxel;
    const int low = finest > 0 ? 0 : half_octaves(wanted / voxel);
    const int high = VXKI_MAX(half_octaves(size / COARSEST_SPAN / unit), low + 1);

    /* At most an octave apart, and a middle level wherever there is room for one. */
    const int steps =
        VXKI_MIN(VXKI_MAX((high - low + 1) / 2, VXKI_MIN(high - low, 2)), VXKI_MOST_LEVELS - 1);
    vxki_scales scales = {.count = steps + 1};
    for (int level = 0; level <= steps; level++) {
        const int rung = high - (high - low) * level / steps;
        scales.sigma[level] = unit * exp2(rung / 2.0);
    }
    const double last = scales.sigma[steps], sharper = 0.7 * last;
    scales.sharpest = finest > 0 || sharper < size / FINEST_SPAN ? last : sharper;
    return scales;
}
