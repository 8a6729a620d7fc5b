#include "levels.h"

#include <stdio.h>

/* In sigmas across the lead image. The coarsest keeps enough edges to tell poses apart; the
 * finest bounds time and memory. */
static const double COARSEST_SPAN = 27, FINEST_SPAN = 256;
static const double LEVEL_RATIO = 1.7320508075688772;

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

vxki_scales vxki_scales_for(const vxki_source *fixed, const vxki_source *moving,
                            const vxki_body *lead, double finest)
{
    const double size = vxki_body_size(lead), voxel = vxki_source_voxel(fixed);
    if (finest == 0) {
        /* In half octaves of the fixed voxel, so that a prepared image's levels serve again. */
        const double wanted = fmax(fmax(voxel, vxki_source_voxel(moving)), size / FINEST_SPAN);
        finest = voxel * exp2(round(2 * log2(wanted / voxel)) / 2) * (1);
    }
    const double steps = round(log(size / (COARSEST_SPAN) / finest) / log(LEVEL_RATIO));
    vxki_scales scales = {.count = 1 + (int)fmin(fmax(steps, 1), VXKI_MOST_LEVELS - 1)};
    const double ratio =
        steps < VXKI_MOST_LEVELS ? LEVEL_RATIO : pow(LEVEL_RATIO, steps / (scales.count - 1));
    for (int level = 0; level < scales.count; level++)
        scales.sigma[level] = finest * pow(ratio, scales.count - 1 - level);
    return scales;
}
