/* Histograms with equal bins. */
#include "keys.h"
#include "reduction.h"

#include <float.h>

_Static_assert(MOST_BINS == VXK_MAX_BINS, "the kernel's limit is the documented one");

typedef struct bin_range {
    double low, high;
    int32_t bins;
} bin_range;

static vxk_status check_range(bin_range range)
{
    if (range.bins < 1 || range.bins > VXK_MAX_BINS)
        return vxki_fail(VXK_ERR_ARG, "vxk_histogram: bins is %d; use 1 to %d", range.bins,
                         VXK_MAX_BINS);
    if (!(range.low < range.high) || !isfinite(range.high - range.low))
        return vxki_fail(VXK_ERR_ARG,
                         "vxk_histogram: low is %g and high is %g; use finite values with low < "
                         "high",
                         range.low, range.high);
    return VXK_OK;
}

static bin_scale scale_for(vxk_type type, bin_range range)
{
    /* Whole edges would have many integer pixels right on them, each to be looked up. Moved down by
     * a half, they part the same pixels. */
    const double step = (range.high - range.low) / range.bins;
    const bool edges_are_whole = range.low == floor(range.low) && step == floor(step);
    const double low = range.low - (edges_are_whole && !vxki_is_real(type) ? 0.5 : 0);
    const double per_unit = range.bins / (range.high - range.low);
    const double largest = fmax(fabs(low), fabs(range.high));
    /* The pixel, `low` and the edge are each rounded to a float, or flushed to 0; then come a
     * product with a rounded factor, and two subtractions. Each costs at most half an epsilon. */
    const double doubt =
        (2 * FLT_EPSILON * largest + 4 * FLT_MIN) * per_unit + 3 * (double)FLT_EPSILON * range.bins;
    const bool floats_hold_it = largest < FLT_MAX / 2 && per_unit > FLT_MIN && per_unit < FLT_MAX;
    if (!floats_hold_it || doubt >= 0.25)
        return (bin_scale){.doubt = INFINITY};
    return (bin_scale){.low = (float)low, .bins_per_unit = (float)per_unit, .doubt = (float)doubt};
}

/* A float image has no finite pixel beyond FLT_MAX, and its infinities lie outside every range. */
static int64_t among_finite_keys(vxk_type type, int64_t key)
{
    if (type != VXK_F32)
        return key;
    const int64_t greatest = vxki_first_key_from(type, FLT_MAX);
    return VXKI_MIN(VXKI_MAX(key, -greatest), greatest + 1);
}

static vxk_status edges_create(const vxki_reduction *r, bin_range range, vxk_image **table)
{
    vxk_status st;
    int64_t *keys = NULL;
    const vxk_type type = vxki_type(r->image);
    const double step = (range.high - range.low) / range.bins;
    VXKI_NEW(keys, range.bins + 1);
    for (int32_t k = 0; k < range.bins; k++) {
        const double offset = k * step; /* Rounded before the sum, as in NumPy. */
        keys[k] = among_finite_keys(type, vxki_first_key_from(type, range.low + offset));
    }
    keys[range.bins] = among_finite_keys(type, vxki_first_key_above(type, range.high));
    st = vxki_table_create(r->ctx, keys, (size_t)(range.bins + 1) * sizeof *keys, table);
done:
    free(keys);
    return st;
}

static vxk_status store_counts(const vxki_reduction *r, const vxk_image *totals, int32_t bins)
{
    static const vxki_kernel kernel = {.file = "reduce/totals.cl", .name = "convert_counts"};
    vxk_status st;
    vxk_image *result = NULL;
    VXKI_TRY(vxki_result_create(r, bins, &result));
    const vxki_arg args[] = {vxki_buffer_out(result), vxki_buffer_in(totals), vxki_i32(bins)};
    VXKI_TRY(vxki_launch_last_step(r, &kernel, args, VXKI_COUNT(args)));
    st = vxki_result_deliver(r, result, NULL);
done:
    vxk_image_release(result);
    return st;
}

vxk_status vxk_histogram(vxk_context *ctx, const vxk_image *image, double low, double high,
                         int32_t bins, const vxk_reduce_opts *opts, int64_t *counts)
{
    vxk_status st;
    vxki_reduction r;
    vxk_image *edges = NULL, *totals = NULL;
    const bin_range range = {.low = low, .high = high, .bins = bins};
    const vxki_reduce_call call = {.caller = __func__,
                                   .ctx = ctx,
                                   .image = image,
                                   .opts = opts,
                                   .result_count = bins,
                                   .waits = counts != NULL};
    VXKI_TRY(check_range(range));
    VXKI_TRY(vxki_reduction_plan(&call, &r));
    const size_t bytes = (size_t)bins * sizeof *counts;
    VXKI_TRY(edges_create(&r, range, &edges));
    VXKI_TRY(vxki_table_create(ctx, NULL, bytes, &totals));

    const bin_scale scale = scale_for(vxki_type(image), range);
    const int32_t layers = (int32_t)vxki_ceil_div(bins, LOCAL_BINS);
    const vxki_kernel kernel =
        vxki_reduction_kernel(&r, "reduce/histogram.cl", "count_histogram", "");
    const vxki_arg args[] = {vxki_buffer_inout(totals), vxki_buffer_in(edges), vxki_i32(bins),
                             vxki_struct(&scale)};
    VXKI_TRY(vxki_reduction_launch(&r, &kernel, r.groups, layers, args, VXKI_COUNT(args)));
    if (r.opts.output)
        VXKI_TRY(store_counts(&r, totals, bins));
    if (counts)
        st = vxki_table_read(ctx, totals, counts, bytes);
done:
    vxk_image_release(edges);
    vxk_image_release(totals);
    return st;
}
