#include "levels.h"

/* In sigmas across the smaller image. The coarsest keeps enough edges to tell poses apart; the
 * finest bounds time and memory. */
static const double COARSEST_SPAN = 50, FINEST_SPAN = 256;
static const double SHARPER = 0.7; /* Half an octave. */

vxk_status vxki_levels_get(vxk_context *ctx, vxki_levels *levels, vxk_metric_kind kind,
                           double sigma, const vxki_features **features)
{
    for (size_t i = 0; i < VXKI_COUNT(levels->made); i++) {
        *features = &levels->made[i].features;
        if ((*features)->entries && levels->made[i].sigma == sigma &&
            (*features)->holds_intensity == (kind != VXK_METRIC_ORIENTATION))
            return VXK_OK;
    }
    const size_t slot = levels->next++ % VXKI_COUNT(levels->made);
    *features = &levels->made[slot].features;
    levels->made[slot].sigma = sigma;
    vxki_features_free(&levels->made[slot].features);
    vxki_features *made = &levels->made[slot].features;
    vxk_status st = vxki_features_create(ctx, &levels->input, kind, sigma, true, made);
    if (st == VXK_OK && kind == VXK_METRIC_ORIENTATION)
        st = vxki_features_survey(ctx, made);
    if (st != VXK_OK)
        vxki_features_free(made);
    return st;
}

void vxki_levels_free(vxki_levels *levels)
{
    for (size_t i = 0; i < VXKI_COUNT(levels->made); i++)
        vxki_features_free(&levels->made[i].features);
    vxki_metric_input_close(&levels->input);
}

/* Blurs are whole half octaves of the fixed voxel, so that a prepared image's levels serve again.
 */
static int half_octaves(double ratio)
{
    return (int)lround(2 * log2(ratio));
}

vxki_scales vxki_scales_for(const vxki_metric_input *fixed, const vxki_metric_input *moving,
                            const vxki_body *smaller, double finest, double least)
{
    const double size = vxki_body_size(smaller), voxel = vxki_metric_input_voxel(fixed);
    const double wanted =
        fmax(fmax(voxel, vxki_metric_input_voxel(moving)), fmax(size / FINEST_SPAN, least));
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
    const double last = scales.sigma[steps], sharper = SHARPER * last;
    const bool may_sharpen = finest <= 0 && sharper >= fmax(size / FINEST_SPAN, least);
    /* Intensities need less blur than gradients. So does a small image, whose edges it would merge.
     */
    scales.polish_intensities = may_sharpen ? fmax(last / 2, size / FINEST_SPAN) : last;
    scales.polish_gradients = may_sharpen && size / last < COARSEST_SPAN ? sharper : last;
    return scales;
}

double vxki_crossed_blur(const vxki_metric_input *from, const vxki_metric_input *to,
                         const vxk_transform *pose)
{
    const vxk_geometry *own = &from->image->geometry, *other = &to->image->geometry;
    double step[3];
    if (vxki_metric_input_rank(from) == 2)
        return 0;
    for (int a = 0; a < 3; a++) {
        double axis[3] = {0};
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++)
                axis[r] += pose->m[r][c] * own->direction[c][a];
        step[a] = own->spacing[a];
        for (int b = 0; b < 3; b++) {
            const double cosine = axis[0] * other->direction[0][b] +
                                  axis[1] * other->direction[1][b] +
                                  axis[2] * other->direction[2][b];
            step[a] = fmax(step[a], other->spacing[b] * cosine * cosine);
        }
    }
    return SHARPER * vxki_median_of_three(step);
}
