#include "binning.h"

#include <float.h>

enum {
    OUTLINE_SIDE =
        24 /* Bins along each axis: enough for a centre and a spread, and quick to read. */
};

static const float ROUNDING = 1e-5f; /* Of a mean of scaled intensities. */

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
    return high - low < ROUNDING;
}

vxk_status vxki_take_outline(vxk_context *ctx, vxki_metric_input *input, bool *flat)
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
