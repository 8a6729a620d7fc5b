#include "inspect.h"

#include "binning.h"
#include "mask.h"

#include <float.h>

enum {
    FEWEST_VOXELS_ACROSS = 4 /* Of one image across the other, if their units agree. */
};

/* The blurred weight two sigmas in from padding. The rim of a sweep, or of a resampled scan, holds
 * false edges that are strong enough to mislead the search. Scattered holes lower the weight
 * everywhere, and unevenly, so they lower this by a multiple of their share, down to a floor. */
static const double RIM_WEIGHT = 0.98, PER_POROSITY = 3, LOWEST_RIM_WEIGHT = 0.5;

/* Of the box with the data's spread. A ball fills 1.1 of it, and a skull about a third. */
static const double SPARSEST_FILLING = 0.2;

static vxk_status check_shape(const vxki_metric_input *input)
{
    const int64_t *n = vxki_size(input->image);
    if (n[0] < 2 || n[1] < 2)
        return vxki_fail(VXK_ERR_ARG,
                         "%s is %" PRId64 " x %" PRId64 " x %" PRId64
                         "; it needs at least 2 voxels along x and y",
                         input->role, n[0], n[1], n[2]);
    if ((n[0] + 2) * (n[1] + 2) * (n[2] + 2) > INT32_MAX)
        return vxki_fail(VXK_ERR_ARG,
                         "%s has %" PRId64 " voxels; the limit is 2^31, so bin or crop it",
                         input->role, vxki_voxels(input->image));
    return VXK_OK;
}

static bool marks_padding(const padding_rule *rule)
{
    return rule->least > -FLT_MAX || rule->most < FLT_MAX || !isnan(rule->zero) ||
           !isnan(rule->filler);
}

/* Sets the windows, the rim's width and the outline for the input's padding rule. */
static vxk_status apply_padding(vxk_context *ctx, vxki_metric_input *input,
                                const vxki_survey *survey, bool *flat)
{
    const vxk_status st = vxki_survey_windows(survey, &input->padding, &input->for_gradients,
                                              &input->for_intensities);
    if (st != VXK_OK)
        return st;
    const double span = input->for_gradients.high - input->for_gradients.low;
    if (!(span < FLT_MAX && input->for_intensities.high - input->for_intensities.low > FLT_MIN))
        return vxki_fail(VXK_ERR_DATA,
                         "%s runs from %g to %g, which floats cannot span; rescale it", input->role,
                         survey->range.min, survey->range.max);
    vxki_survey_exclude_specks(survey, input->for_gradients, &input->padding);
    input->has_padding = marks_padding(&input->padding) || survey->range.non_finite;
    const double porosity = vxki_survey_porosity(survey, &input->padding);
    input->least_weight = (float)fmax(RIM_WEIGHT - PER_POROSITY * porosity, LOWEST_RIM_WEIGHT);
    return vxki_take_outline(ctx, input, flat);
}

/* Beads, vessels or a shell: all of such data lies near the padding, which is then its background.
 */
static bool data_is_sparse(const vxki_metric_input *input)
{
    double box = 1; /* A uniform length L has a variance of L^2 / 12. */
    for (int a = 0; a < vxki_metric_input_rank(input); a++)
        box *= sqrt(12 * input->variance[a]);
    return !input->mask && input->volume < SPARSEST_FILLING * box;
}

static vxk_status choose_padding(vxk_context *ctx, vxki_metric_input *input,
                                 const vxki_survey *survey, vxk_padding padding, double threshold)
{
    vxk_status st;
    static const padding_rule finite = {
        .least = -FLT_MAX, .most = FLT_MAX, .zero = NAN, .filler = NAN};
    bool flat = false;
    input->padding = padding == VXK_PADDING_ZERO ? vxki_survey_padding(survey) : finite;
    if (padding == VXK_PADDING_BELOW)
        input->padding.least = (float)fmax(threshold, -FLT_MAX);
    input->background = vxki_survey_background(survey, &input->padding);
    VXKI_TRY(apply_padding(ctx, input, survey, &flat));
    if (padding == VXK_PADDING_ZERO && marks_padding(&input->padding) &&
        (flat || data_is_sparse(input))) {
        input->padding = finite;
        VXKI_TRY(apply_padding(ctx, input, survey, &flat));
    }
    if (!isnan(input->padding.filler))
        vxk_log(VXK_LOG_INFO, "%s: voxels of %g are taken for filler", input->role,
                input->padding.filler);
done:
    return st;
}

vxk_status vxki_metric_input_open(vxk_context *ctx, const char *role, const vxk_image *image,
                                  const vxk_image *mask, vxk_padding padding, double threshold,
                                  vxki_metric_input *input)
{
    vxk_status st;
    vxki_survey survey = {0};
    *input = (vxki_metric_input){.role = role, .image = image};
    VXKI_TRY(vxki_check_image(role, ctx, "it", image));
    VXKI_TRY(check_shape(input));
    VXKI_REQUIRE((unsigned)padding <= VXK_PADDING_BELOW, VXK_ERR_ARG,
                 "padding is %d, which is not a vxk_padding", (int)padding);
    VXKI_REQUIRE(isfinite(threshold), VXK_ERR_ARG, "threshold is %g; use a finite value",
                 threshold);
    if (mask)
        VXKI_TRY(vxki_mask_place(ctx, role, mask, image, &input->mask));

    VXKI_TRY(vxki_survey_take(ctx, image, input->mask, &survey));
    VXKI_REQUIRE(survey.range.non_finite < vxki_voxels(image), VXK_ERR_DATA,
                 "%s has no data: it holds %" PRId64 " NaN or infinite voxels, and no others", role,
                 survey.range.non_finite);
    VXKI_REQUIRE((float)survey.range.min < (float)survey.range.max, VXK_ERR_DATA,
                 "%s is flat: every voxel is %g", role, survey.range.min);
    VXKI_TRY(choose_padding(ctx, input, &survey, padding, threshold));
    VXKI_REQUIRE(input->volume > 0, VXK_ERR_DATA, "%s has no data%s: all of it is %s", role,
                 mask ? " inside its mask" : "",
                 padding == VXK_PADDING_BELOW ? "below the threshold" : "padding or NaN");
done:
    vxki_survey_free(&survey);
    return st;
}

void vxki_metric_input_close(vxki_metric_input *input)
{
    vxk_image_release(input->mask);
    input->mask = NULL;
}

static double longest_side(const vxki_metric_input *input)
{
    double side = 0;
    for (int a = 0; a < vxki_metric_input_rank(input); a++)
        side = fmax(side, (double)vxki_size(input->image)[a] * input->image->geometry.spacing[a]);
    return side;
}

static vxk_status check_units(const vxki_metric_input *fine, const vxki_metric_input *coarse)
{
    if (longest_side(fine) >= FEWEST_VOXELS_ACROSS * vxki_metric_input_voxel(coarse) ||
        longest_side(fine) * FEWEST_VOXELS_ACROSS > longest_side(coarse))
        return VXK_OK;
    return vxki_fail(VXK_ERR_DATA,
                     "%s is %.3g mm wide, but one voxel of %s is %.3g mm; their units of length "
                     "seem to differ, so correct the spacing of one",
                     fine->role, longest_side(fine), coarse->role, vxki_metric_input_voxel(coarse));
}

vxk_status vxki_metric_inputs_check(const vxki_metric_input *fixed, const vxki_metric_input *moving)
{
    if (vxki_metric_input_rank(fixed) != vxki_metric_input_rank(moving))
        return vxki_fail(VXK_ERR_ARG, "%s is %d-D, but %s is %d-D; they must be alike", fixed->role,
                         vxki_metric_input_rank(fixed), moving->role,
                         vxki_metric_input_rank(moving));
    const vxk_status st = check_units(fixed, moving);
    return st == VXK_OK ? check_units(moving, fixed) : st;
}
