#include "survey.h"

#include "common/ops/quantile.h"

#include <float.h>

enum {
    FEWEST_SOLID_PROBES = SURVEY_PROBES / 500, /* A filler covers at least this much. */
    FEWEST_SPECKS = 4,                         /* One voxel in 2000. */
    FEWEST_PROBES =
        100 /* For statistics. A smaller mask is ignored, and less data is not clamped. */
};

/* The core of the data leaves out this share at each end. For gradients, it need only leave out
 * the few specks that pass the median by lying side by side. */
static const double TAIL = 0.01, GRADIENTS_TAIL = 0.002;

/* How far past the core, in its spans, a value may lie and still be taken for data. The first
 * passes bone beside air and tissue. The second only keeps floats precise, where the core is mere
 * noise and the signal, such as beads, is all in the tail. */
static const double NEAR_FENCE = 3, FAR_FENCE = 100;

/* The survey misses an image's extremes. They are kept if within this many of its spans. */
static const double UNSEEN_REACH = 0.5;

/* Between voxels two steps apart, above which the core shows more than noise. */
static const double LEAST_CORRELATION = 0.2;

/* A value in no corner is a filler only if it lies this many spans from all the data. Saturation
 * and bright materials make solid maxima, so those need far more. */
static const double GAP_BELOW = 1, GAP_ABOVE = 20;

vxk_status vxki_survey_take(vxk_context *ctx, const vxk_image *image, const vxk_image *mask,
                            vxki_survey *survey)
{
    vxk_status st;
    vxk_image *table = NULL;
    VXKI_NEW(survey->probes, SURVEY_PROBES);
    VXKI_TRY(vxki_scratch(VXK_F32, 4 * SURVEY_PROBES, 1, 1, &table));
    const vxki_kernel kernel = vxki_kernel_with("metric/bin.cl", "survey_image", "-DT=vxk_%s",
                                                vxk_type_name(vxki_type(image)));
    const vxki_arg args[] = {vxki_out(table), vxki_in(image), vxki_buffer_in(mask)};
    VXKI_TRY(vxki_launch_over_size(ctx, &kernel, (int64_t[]){SURVEY_PROBES, 1, 1}, args,
                                   VXKI_COUNT(args)));
    VXKI_TRY(vxki_find_range(ctx, image, &survey->range));
    st = vxki_table_read(ctx, table, survey->probes, SURVEY_PROBES * sizeof *survey->probes);
done:
    vxk_image_release(table);
    return st;
}

void vxki_survey_free(vxki_survey *survey)
{
    free(survey->probes);
    survey->probes = NULL;
}

/* The median of the probe's three values, which a speck does not change. */
static float despeckled(const survey_probe *p)
{
    const float lower = VXKI_MIN(p->before, p->after), upper = VXKI_MAX(p->before, p->after);
    return VXKI_MAX(lower, VXKI_MIN(upper, p->value));
}

static bool holds_data(const survey_probe *p, const padding_rule *rule)
{
    return IS_DATA(p->before, *rule) & IS_DATA(p->value, *rule) & IS_DATA(p->after, *rule);
}

/* Padding */

static int count_solid(const vxki_survey *survey, float value)
{
    int count = 0;
    for (const survey_probe *p = survey->probes; p < survey->probes + SURVEY_PROBES; p++)
        count += p->before == value && p->value == value && p->after == value;
    return count;
}

static vxki_window despeckled_range(const vxki_survey *survey, const padding_rule *rule)
{
    vxki_window range = {INFINITY, -INFINITY};
    for (const survey_probe *p = survey->probes; p < survey->probes + SURVEY_PROBES; p++)
        if (holds_data(p, rule)) {
            range.low = VXKI_MIN(range.low, despeckled(p));
            range.high = VXKI_MAX(range.high, despeckled(p));
        }
    return range;
}

static bool is_far_from_the_data(const vxki_survey *survey, padding_rule rule, float value)
{
    rule.filler = value;
    const vxki_window data = despeckled_range(survey, &rule);
    const double span = data.high - data.low;
    return span > 0 &&
           (value < data.low - GAP_BELOW * span || value > data.high + GAP_ABOVE * span);
}

padding_rule vxki_survey_padding(const vxki_survey *survey)
{
    padding_rule rule = {.least = -FLT_MAX, .most = FLT_MAX, .zero = NAN, .filler = NAN};
    /* Among signed values, a scattered 0 is data: water, in CT. */
    if (survey->range.min == 0 || count_solid(survey, 0) >= FEWEST_SOLID_PROBES)
        rule.zero = 0;

    int most = FEWEST_SOLID_PROBES - 1;
    for (int i = 0; i < SURVEY_CORNERS + 2; i++) {
        const bool in_corner = i < SURVEY_CORNERS;
        const double extreme = i == SURVEY_CORNERS ? survey->range.min : survey->range.max;
        const float value = in_corner ? survey->probes[i].value : (float)extreme;
        if (!IS_DATA(value, rule))
            continue;
        const int count = count_solid(survey, value);
        if (count > most && (in_corner || is_far_from_the_data(survey, rule, value))) {
            most = count;
            rule.filler = value;
        }
    }
    return rule;
}

double vxki_survey_porosity(const vxki_survey *survey, const padding_rule *padding)
{
    int between_data = 0, holes = 0;
    for (const survey_probe *p = survey->probes; p < survey->probes + SURVEY_PROBES; p++)
        if (IS_DATA(p->before, *padding) & IS_DATA(p->after, *padding)) {
            between_data++;
            holes += !IS_DATA(p->value, *padding);
        }
    /* The tips of any padding make a few. */
    return holes > between_data / 200 ? (double)holes / between_data : 0;
}

double vxki_survey_background(const vxki_survey *survey, const padding_rule *padding)
{
    if (!isnan(padding->filler))
        return padding->filler;
    const double darkest = despeckled_range(survey, padding).low;
    return darkest < 0 ? darkest : 0;
}

/* Windows */

static vxki_window without_tails(double *values, int count, double share)
{
    const double low = vxki_quantile(values, count, share);
    return (vxki_window){.low = low, .high = vxki_quantile(values, count, 1 - share)};
}

static double clamped(double value, vxki_window window)
{
    return VXKI_MAX(window.low, VXKI_MIN(window.high, value));
}

static bool shows_structure(const survey_probe *probes, int count, vxki_window core)
{
    double sum = 0, squares = 0, products = 0;
    for (int i = 0; i < count; i++) {
        const double a = clamped(probes[i].before, core) - core.low;
        const double b = clamped(probes[i].after, core) - core.low;
        sum += (a + b) / 2;
        squares += (a * a + b * b) / 2;
        products += a * b;
    }
    const double of_mean = sum * sum / count;
    return products - of_mean > LEAST_CORRELATION * (squares - of_mean);
}

static vxki_window widened(vxki_window window, double spans)
{
    const double reach = spans * (window.high - window.low);
    return (vxki_window){window.low - reach, window.high + reach};
}

/* What the values inside `fence` span, out to the image's own extremes where those are near. */
static vxki_window window_within(const double *values, int count, vxki_window fence,
                                 vxki_window whole)
{
    vxki_window seen = {INFINITY, -INFINITY};
    for (int i = 0; i < count; i++)
        if (values[i] >= fence.low && values[i] <= fence.high) {
            seen.low = VXKI_MIN(seen.low, values[i]);
            seen.high = VXKI_MAX(seen.high, values[i]);
        }
    const vxki_window near = widened(seen, UNSEEN_REACH);
    return (vxki_window){whole.low >= near.low ? whole.low : seen.low,
                         whole.high <= near.high ? whole.high : seen.high};
}

static int gather_data(const vxki_survey *survey, const padding_rule *rule, bool masked,
                       survey_probe *data)
{
    int count = 0;
    for (const survey_probe *p = survey->probes; p < survey->probes + SURVEY_PROBES; p++)
        if (holds_data(p, rule) && (!masked || p->inside_mask > 0))
            data[count++] = *p;
    return count;
}

vxk_status vxki_survey_windows(const vxki_survey *survey, const padding_rule *padding,
                               vxki_window *for_gradients, vxki_window *for_intensities)
{
    vxk_status st = VXK_OK;
    survey_probe *data = NULL;
    double *values = NULL;
    const vxki_window whole = {survey->range.min, survey->range.max};
    *for_gradients = *for_intensities = whole;
    VXKI_NEW(data, SURVEY_PROBES);
    VXKI_NEW(values, SURVEY_PROBES);
    int count = gather_data(survey, padding, true, data);
    if (count < FEWEST_PROBES)
        count = gather_data(survey, padding, false, data);
    if (count < FEWEST_PROBES)
        goto done;

    for (int i = 0; i < count; i++)
        values[i] = despeckled(&data[i]);
    const vxki_window core = without_tails(values, count, TAIL);
    if (core.low == core.high)
        goto done;
    const vxki_window far = widened(core, FAR_FENCE);
    if (shows_structure(data, count, core)) {
        const vxki_window wide = widened(without_tails(values, count, GRADIENTS_TAIL), NEAR_FENCE);
        const vxki_window fence = {clamped(wide.low, far), clamped(wide.high, far)};
        *for_gradients = window_within(values, count, fence, whole);
        *for_intensities = window_within(values, count, widened(core, NEAR_FENCE), whole);
    } else {
        *for_gradients = *for_intensities =
            (vxki_window){clamped(whole.low, far), clamped(whole.high, far)};
    }
done:
    free(data);
    free(values);
    return st;
}

void vxki_survey_exclude_specks(const vxki_survey *survey, vxki_window window,
                                padding_rule *padding)
{
    const vxki_window near = widened(window, UNSEEN_REACH);
    int below = 0, above = 0;
    for (const survey_probe *p = survey->probes; p < survey->probes + SURVEY_PROBES; p++)
        if (holds_data(p, padding) && p->inside_mask > 0 &&
            clamped(despeckled(p), near) == despeckled(p)) {
            below += p->value < near.low;
            above += p->value > near.high;
        }
    if (below >= FEWEST_SPECKS)
        padding->least = (float)near.low;
    if (above >= FEWEST_SPECKS)
        padding->most = (float)near.high;
}
