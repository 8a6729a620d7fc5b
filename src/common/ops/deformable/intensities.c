#include "intensities.h"

#include "arrays.h"
#include "common/ops/quantile.h"

/* The scale runs between these quantiles, which metal and hot pixels do not move. */
static const double DARK_SHARE = 0.01, BRIGHT_SHARE = 0.99;

/* A filler further than this from the data, in its spans, is no data. A nearer one is air. */
static const double FILLER_GAP = 0.25;

/* Leaves `span` as it is if the probes miss the data, as they may miss a few beads. */
static vxk_status find_span(const vxki_survey *survey, const padding_rule *rule, vxki_window *span)
{
    vxk_status st = VXK_OK;
    double *values = NULL;
    int count = 0, brighter = 0;
    VXKI_NEW(values, SURVEY_PROBES);
    for (const survey_probe *p = survey->probes; p < survey->probes + SURVEY_PROBES; p++)
        if (IS_DATA(p->value, *rule) && p->inside_mask > 0)
            values[count++] = fmin(fmax(p->value, span->low), span->high);
    if (!count)
        goto done;
    const double dark = vxki_quantile(values, count, DARK_SHARE);
    /* An empty background, however large, must not change the scale. */
    for (int i = 0; i < count; i++)
        if (values[i] > dark)
            values[brighter++] = values[i];
    if (brighter)
        *span = (vxki_window){dark, vxki_quantile(values, brighter, BRIGHT_SHARE)};
done:
    free(values);
    return st;
}

/* The linear stage leaves out zeros and fillers. Here the outline of a stripped brain, or of a body
 * in air, is the best edge there is. */
static vxki_window admit_background(const vxki_metric_input *input, bool zero_is_padding,
                                    padding_rule *rule)
{
    vxki_window window = input->for_intensities;
    const double gap = FILLER_GAP * (window.high - window.low);
    *rule = input->padding;
    if (zero_is_padding)
        return window;
    rule->zero = NAN;
    if (rule->filler >= window.low - gap && rule->filler <= window.high + gap) {
        window = (vxki_window){fmin(window.low, rule->filler), fmax(window.high, rule->filler)};
        rule->filler = NAN;
    }
    if (input->padding.zero == 0)
        window = (vxki_window){fmin(window.low, 0), fmax(window.high, 0)};
    return window;
}

vxk_status vxki_scale_intensities(vxk_context *ctx, const vxki_metric_input *input,
                                  bool zero_is_padding, vxk_image **scaled)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("levels.cl", "scale_intensities");
    vxk_status st;
    vxki_survey survey = {0};
    padding_rule rule;
    const vxki_window window = admit_background(input, zero_is_padding, &rule);
    vxki_window span = window;
    VXKI_TRY(vxki_survey_take(ctx, input->image, input->mask, &survey));
    VXKI_TRY(find_span(&survey, &rule, &span));
    const intensity_plan plan = {.least = rule.least,
                                 .most = rule.most,
                                 .blank = {rule.zero, rule.filler},
                                 .low = (float)window.low,
                                 .high = (float)window.high,
                                 .centre = (float)((span.low + span.high) / 2),
                                 .gain = (float)(1 / (span.high - span.low))};
    VXKI_TRY(vxki_scratch_like(input->image, VXK_F32, scaled));
    VXKI_TRY(vxk_copy(ctx, *scaled, input->image));
    const vxki_arg args[] = {vxki_inout(*scaled), vxki_buffer_in(input->mask), vxki_struct(&plan)};
    VXKI_TRY(vxki_launch_over(ctx, &kernel, *scaled, args, VXKI_COUNT(args)));
    if (input->mask) {
        vxki_range range;
        VXKI_TRY(vxki_find_range(ctx, *scaled, &range));
        VXKI_REQUIRE(range.min < range.max, VXK_ERR_DATA, "%s is flat inside its mask",
                     input->role);
    }
done:
    vxki_survey_free(&survey);
    return st;
}
