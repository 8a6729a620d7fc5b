#include "input.h"

#include "mask.h"

#include <float.h>

enum {
    OUTLINE_SIDE = 24,       /* Bins along each axis, in the coarse look at where the data is. */
    FEWEST_VOXELS_ACROSS = 4 /* Of one image across the other, if their units agree. */
};

/* The blurred weight two sigmas in from padding. The rim of a sweep, or of a resampled scan, holds
 * false edges that are strong enough to mislead the search. Scattered holes lower the weight
 * everywhere, so they lower this by three times their share. */
static const double RIM_WEIGHT = 0.98;

/* Of the box with the data's spread. A ball fills 1.1 of it, and a skull about a third. */
static const double SPARSEST_FILLING = 0.2;

double vxki_metric_input_voxel(const vxki_metric_input *input)
{
    const double *s = input->image->geometry.spacing;
    if (vxki_metric_input_rank(input) == 2)
        return fmax(s[0], s[1]);
    return vxki_median_of_three(s);
}

void vxki_binned_free(vxki_binned *binned)
{
    vxk_image_release(binned->value);
    vxk_image_release(binned->weight);
    vxk_image_release(binned->mask);
    *binned = (vxki_binned){0};
}

static vxk_status bin(vxk_context *ctx, vxk_image *value, vxk_image *weight, const vxk_image *src,
                      const bin_plan *plan)
{
    const vxki_kernel kernel =
        vxki_kernel_with("metric/bin.cl", "bin_image", "-DT=vxk_%s", vxk_type_name(vxki_type(src)));
    const vxki_arg args[] = {vxki_buffer_out(value), vxki_out(weight), vxki_in(src),
                             vxki_struct(plan)};
    return vxki_launch_over(ctx, &kernel, weight, args, VXKI_COUNT(args));
}

vxk_status vxki_metric_input_bin(vxk_context *ctx, const vxki_metric_input *input,
                                 vxk_metric_kind kind, const int factor[3], vxki_binned *binned)
{
    vxk_status st;
    const vxki_window window =
        kind == VXK_METRIC_ORIENTATION ? input->for_gradients : input->for_intensities;
    bin_plan plan = {.padding = {.least = -FLT_MAX, .most = FLT_MAX, .zero = 0, .filler = NAN},
                     .low = (float)window.low,
                     .high = (float)window.high,
                     .gain = (float)(1 / (window.high - window.low))};
    vxk_image_desc desc = vxk_image_describe(input->image);
    const vxk_transform to_world = vxk_geometry_to_transform(&desc.geometry);
    double first_centre[3];
    for (int a = 0; a < 3; a++) {
        plan.factor[a] = factor[a];
        plan.start[a] = (int)(desc.size[a] % factor[a] / 2);
        first_centre[a] = plan.start[a] + (factor[a] - 1) / 2.0;
        desc.size[a] /= factor[a];
        desc.geometry.spacing[a] *= factor[a];
    }
    vxk_transform_point(&to_world, first_centre, desc.geometry.origin);
    desc.type = VXK_F32;

    *binned = (vxki_binned){0};
    VXKI_TRY(vxk_image_create(NULL, &desc, &binned->value));
    VXKI_TRY(vxk_image_create(NULL, &desc, &binned->weight));
    if (input->mask) { /* What is not zero padding in a mask is its inside. */
        VXKI_TRY(vxk_image_create(NULL, &desc, &binned->mask));
        VXKI_TRY(bin(ctx, binned->value, binned->mask, input->mask, &plan));
    }
    plan.padding = input->padding;
    st = bin(ctx, binned->value, binned->weight, input->image, &plan);
done:
    return st;
}

/* Host copies of a vxki_binned. */
typedef struct outline {
    vxk_image_desc desc;
    float *value, *weight, *mask;
} outline;

static void measure(vxki_metric_input *input, const outline *o)
{
    const int64_t *n = o->desc.size;
    const double *spacing = o->desc.geometry.spacing;
    double total = 0, sums[3] = {0}, squares[3] = {0};
    for (int64_t v = 0; v < n[0] * n[1] * n[2]; v++) {
        const int64_t index[3] = {v % n[0], v / n[0] % n[1], v / n[0] / n[1]};
        const double weight = o->weight[v] * (input->mask ? o->mask[v] : 1);
        total += weight;
        for (int a = 0; a < 3; a++) {
            sums[a] += weight * (double)index[a];
            squares[a] += weight * (double)(index[a] * index[a]);
        }
    }
    input->volume = total;
    for (int a = 0; a < 3 && total > 0; a++) {
        sums[a] /= total;
        /* A box's own spread keeps this above 0. */
        input->variance[a] =
            (squares[a] / total - sums[a] * sums[a] + 1.0 / 12) * spacing[a] * spacing[a];
        input->volume *= a < vxki_metric_input_rank(input) ? spacing[a] : 1;
    }
    const vxk_transform to_world = vxk_geometry_to_transform(&o->desc.geometry);
    vxk_transform_point(&to_world, sums, input->centre);
}

/* True of a binary image, whose only edges are those against its zeros. */
static bool data_is_flat(const outline *o)
{
    float low = FLT_MAX, high = -FLT_MAX;
    for (int64_t v = 0; v < o->desc.size[0] * o->desc.size[1] * o->desc.size[2]; v++)
        if (o->weight[v] > 0) {
            low = fminf(low, o->value[v] / o->weight[v]);
            high = fmaxf(high, o->value[v] / o->weight[v]);
        }
    return high - low < 1e-5f;
}

static vxk_status take_outline(vxk_context *ctx, vxki_metric_input *input, bool *flat)
{
    vxk_status st;
    vxki_binned binned = {0};
    outline o = {0};
    int factor[3];
    for (int a = 0; a < 3; a++)
        factor[a] = (int)vxki_ceil_div(vxki_size(input->image)[a], OUTLINE_SIDE);
    VXKI_TRY(vxki_metric_input_bin(ctx, input, VXK_METRIC_ORIENTATION, factor, &binned));
    o.desc = vxk_image_describe(binned.weight);
    const size_t count = (size_t)vxki_voxels(binned.weight), bytes = count * sizeof(float);
    VXKI_NEW(o.value, 3 * count);
    o.weight = o.value + count;
    o.mask = o.weight + count;
    VXKI_TRY(vxki_table_read(ctx, binned.value, o.value, bytes));
    VXKI_TRY(vxki_table_read(ctx, binned.weight, o.weight, bytes));
    if (binned.mask)
        VXKI_TRY(vxki_table_read(ctx, binned.mask, o.mask, bytes));
    measure(input, &o);
    *flat = data_is_flat(&o);
done:
    free(o.value);
    vxki_binned_free(&binned);
    return st;
}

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
    input->least_weight = (float)fmax(RIM_WEIGHT - 3 * porosity, 0.5);
    return take_outline(ctx, input, flat);
}

/* Beads, vessels or a shell: all of such data lies near the padding, which is then its background.
 */
static bool data_is_sparse(const vxki_metric_input *input)
{
    const double *v = input->variance;
    const double box = vxki_metric_input_rank(input) == 2 ? 12 * sqrt(v[0] * v[1])
                                                          : sqrt(1728 * v[0] * v[1] * v[2]);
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
