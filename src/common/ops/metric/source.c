#include "source.h"

#include "kernels_cl/metric.h"

#include <float.h>

enum {
    OUTLINE_SIDE = 24
};

double vxki_source_voxel(const vxki_source *source)
{
    const double *s = source->image->geometry.spacing;
    if (vxki_source_rank(source) == 2)
        return fmax(s[0], s[1]);
    return fmax(fmin(s[0], s[1]), fmin(fmax(s[0], s[1]), s[2]));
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
        vxki_kernel_with("metric_bin.cl", "bin_image", "-DT=vxk_%s", vxk_type_name(vxki_type(src)));
    const vxki_arg args[] = {vxki_buffer_out(value), vxki_out(weight), vxki_in(src),
                             vxki_struct(plan)};
    return vxki_launch_over(ctx, &kernel, weight, args, VXKI_COUNT(args));
}

vxk_status vxki_source_bin(vxk_context *ctx, const vxki_source *source, const int factor[3],
                           vxki_binned *binned)
{
    vxk_status st;
    bin_plan plan = {.padding = VXK_PADDING_ZERO,
                     .threshold = (float)source->threshold,
                     .low = (float)source->low,
                     .gain = (float)(1 / (source->high - source->low))};
    vxk_image_desc desc = vxk_image_describe(source->image);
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
    if (source->mask) { /* What is not zero padding in a mask is its inside. */
        VXKI_TRY(vxk_image_create(NULL, &desc, &binned->mask));
        VXKI_TRY(bin(ctx, binned->value, binned->mask, source->mask, &plan));
    }
    plan.padding = (int)source->padding;
    st = bin(ctx, binned->value, binned->weight, source->image, &plan);
done:
    return st;
}

/* Host copies of a vxki_binned. */
typedef struct outline {
    vxk_image_desc desc;
    float *value, *weight, *mask;
} outline;

static void measure(vxki_source *source, const outline *o)
{
    const int64_t *n = o->desc.size;
    const double *spacing = o->desc.geometry.spacing;
    double total = 0, sums[3] = {0}, squares[3] = {0};
    for (int64_t v = 0; v < n[0] * n[1] * n[2]; v++) {
        const int64_t index[3] = {v % n[0], v / n[0] % n[1], v / n[0] / n[1]};
        const double weight = o->weight[v] * (source->mask ? o->mask[v] : 1);
        total += weight;
        for (int a = 0; a < 3; a++) {
            sums[a] += weight * (double)index[a];
            squares[a] += weight * (double)(index[a] * index[a]);
        }
    }
    source->volume = total;
    for (int a = 0; a < 3 && total > 0; a++) {
        sums[a] /= total;
        /* A box's own spread keeps this above 0. */
        source->variance[a] =
            (squares[a] / total - sums[a] * sums[a] + 1.0 / 12) * spacing[a] * spacing[a];
        source->volume *= a < vxki_source_rank(source) ? spacing[a] : 1;
    }
    const vxk_transform to_world = vxk_geometry_to_transform(&o->desc.geometry);
    vxk_transform_point(&to_world, sums, source->centre);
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

static vxk_status take_outline(vxk_context *ctx, vxki_source *source, bool *flat)
{
    vxk_status st;
    vxki_binned binned = {0};
    outline o = {0};
    int factor[3];
    for (int a = 0; a < 3; a++)
        factor[a] = (int)vxki_ceil_div(vxki_size(source->image)[a], OUTLINE_SIDE);
    VXKI_TRY(vxki_source_bin(ctx, source, factor, &binned));
    o.desc = vxk_image_describe(binned.weight);
    const size_t count = (size_t)vxki_voxels(binned.weight), bytes = count * sizeof(float);
    VXKI_NEW(o.value, 3 * count);
    o.weight = o.value + count;
    o.mask = o.weight + count;
    VXKI_TRY(vxki_table_read(ctx, binned.value, o.value, bytes));
    VXKI_TRY(vxki_table_read(ctx, binned.weight, o.weight, bytes));
    if (binned.mask)
        VXKI_TRY(vxki_table_read(ctx, binned.mask, o.mask, bytes));
    measure(source, &o);
    *flat = data_is_flat(&o);
done:
    free(o.value);
    vxki_binned_free(&binned);
    return st;
}

static vxk_status check_mask(vxk_context *ctx, const vxki_source *source)
{
    vxk_status st;
    vxki_range range;
    VXKI_TRY(vxki_check_image(source->role, ctx, "its mask", source->mask));
    VXKI_TRY(
        vxki_check_same_size(source->role, "its mask", source->mask, "the image", source->image));
    VXKI_TRY(vxki_find_range(ctx, source->mask, &range));
    VXKI_REQUIRE(!range.non_finite, VXK_ERR_DATA,
                 "the mask of %s has %" PRId64 " NaN or infinite voxels", source->role,
                 range.non_finite);
    VXKI_REQUIRE(range.min != 0 || range.max != 0, VXK_ERR_DATA,
                 "the mask of %s is empty: every voxel of it is 0", source->role);
done:
    return st;
}

static vxk_status check_shape(const vxki_source *source)
{
    const int64_t *n = vxki_size(source->image);
    if (n[0] < 2 || n[1] < 2)
        return vxki_fail(VXK_ERR_ARG,
                         "%s is %" PRId64 " x %" PRId64 " x %" PRId64
                         "; it needs at least 2 voxels along x and y",
                         source->role, n[0], n[1], n[2]);
    if ((n[0] + 2) * (n[1] + 2) * (n[2] + 2) > INT32_MAX)
        return vxki_fail(VXK_ERR_ARG,
                         "%s has %" PRId64 " voxels; the limit is 2^31, so bin or crop it",
                         source->role, vxki_voxels(source->image));
    return VXK_OK;
}

vxk_status vxki_source_open(vxk_context *ctx, vxki_source *source)
{
    vxk_status st;
    vxki_range range;
    VXKI_TRY(vxki_check_image(source->role, ctx, "it", source->image));
    VXKI_TRY(check_shape(source));
    VXKI_REQUIRE((unsigned)source->padding <= VXK_PADDING_BELOW, VXK_ERR_ARG,
                 "padding is %d, which is not a vxk_padding", (int)source->padding);
    VXKI_REQUIRE(isfinite(source->threshold), VXK_ERR_ARG, "threshold is %g; use a finite value",
                 source->threshold);
    if (source->mask)
        VXKI_TRY(check_mask(ctx, source));

    VXKI_TRY(vxki_find_range(ctx, source->image, &range));
    VXKI_REQUIRE(!range.non_finite, VXK_ERR_DATA,
                 "%s has %" PRId64 " NaN or infinite voxels; set them to 0 to have them left out",
                 source->role, range.non_finite);
    VXKI_REQUIRE((float)range.min < (float)range.max, VXK_ERR_DATA, "%s is flat: every voxel is %g",
                 source->role, range.min);
    VXKI_REQUIRE(range.max - range.min < FLT_MAX && range.max - range.min > FLT_MIN, VXK_ERR_DATA,
                 "%s runs from %g to %g, which floats cannot span; rescale it", source->role,
                 range.min, range.max);
    source->low = range.min;
    source->high = range.max;

    bool flat = false;
    VXKI_TRY(take_outline(ctx, source, &flat));
    if (flat && source->padding == VXK_PADDING_ZERO) {
        source->padding = VXK_PADDING_NONE;
        VXKI_TRY(take_outline(ctx, source, &flat));
    }
    VXKI_REQUIRE(source->volume > 0, VXK_ERR_DATA, "%s has no data%s: all of it is %s",
                 source->role, source->mask ? " inside its mask" : "",
                 source->padding == VXK_PADDING_BELOW ? "below the threshold" : "zero padding");
done:
    return st;
}

vxk_status vxki_sources_check_pair(const vxki_source *fixed, const vxki_source *moving)
{
    if (vxki_source_rank(fixed) == vxki_source_rank(moving))
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG, "%s is %d-D, but %s is %d-D; they must be alike", fixed->role,
                     vxki_source_rank(fixed), moving->role, vxki_source_rank(moving));
}
