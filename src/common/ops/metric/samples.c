#include "samples.h"

#include <float.h>

enum {
    GROUPS_PER_UNIT = 2, /* Each group adds a whole histogram to the total, so they are few. */
    ROW_ITEMS = 64,      /* Small groups spread the rows, one to an item, over the whole device. */
    STRIDES_PER_OCTAVE = 4
};

static const double NO_OFFSET[3] = {0, 0, 0};

void vxki_eligible_free(vxki_eligible *eligible)
{
    vxk_image_release(eligible->strength);
    *eligible = (vxki_eligible){0};
}

void vxki_samples_free(vxki_samples *samples)
{
    vxk_image_release(samples->planes);
    *samples = (vxki_samples){0};
}

/* `kept` is the strength of the voxels that `to_other` takes onto usable ones of `other`. */
static vxk_status restrict_to(vxk_context *ctx, vxk_image *kept, const vxki_features *features,
                              const vxki_features *other, const vxk_transform *to_other)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&features->strength->geometry);
    vxk_transform chain = vxk_transform_compose(to_other, &to_world), to_index;
    for (int r = 0; r < 3; r++) {
        chain.m[r][3] -= other->centre[r];
        for (int c = 0; c < 4; c++)
            to_index.m[r][c] = other->grid.to_index.m[r][c];
    }
    chain = vxk_transform_compose(&to_index, &chain);
    const affine_rows rows = vxki_centred_rows(&chain, NO_OFFSET, NO_OFFSET);

    static const vxki_kernel kernel = {.file = "metric/samples.cl", .name = "restrict_strength"};
    const vxki_arg args[] = {vxki_out(kept), vxki_buffer_in(features->strength),
                             vxki_buffer_in(other->entries), vxki_struct(&other->grid),
                             vxki_struct(&rows)};
    return vxki_launch_over(ctx, &kernel, kept, args, VXKI_COUNT(args));
}

static vxk_status count_strengths(vxk_context *ctx, const vxki_eligible *c, uint32_t prefix,
                                  int shift, uint32_t counts[STRENGTH_BINS])
{
    vxk_status st;
    vxk_image *table = NULL;
    const size_t bytes = STRENGTH_BINS * sizeof *counts;
    const int64_t voxels = vxki_voxels(c->strength);
    const int64_t groups =
        VXKI_MIN((int64_t)vxki_device_of(ctx)->info.compute_units * GROUPS_PER_UNIT,
                 vxki_ceil_div(voxels, STRENGTH_BINS));
    VXKI_TRY(vxki_table_create(ctx, NULL, bytes, &table));
    static const vxki_kernel kernel = {.file = "metric/samples.cl", .name = "count_strengths"};
    const vxki_arg args[] = {vxki_buffer_inout(table), vxki_buffer_in(c->strength),
                             vxki_i64(voxels),         vxki_f32(c->least),
                             vxki_u32(prefix),         vxki_i32(shift)};
    const vxki_form gpu = {.kernel = kernel, .grid = vxki_grid_1d(groups, METRIC_GPU_ITEMS)};
    const vxki_form cpu = {.kernel = kernel, .grid = vxki_grid_1d(groups, 1)};
    VXKI_TRY(vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args)));
    st = vxki_table_read(ctx, table, counts, bytes);
done:
    vxk_image_release(table);
    return st;
}

/* Positive floats sort as their bits do, so two histograms find the top 24 bits of the cut. */
static vxk_status cut_at_percentile(vxk_context *ctx, vxki_eligible *c, double percentile)
{
    vxk_status st = VXK_OK;
    uint32_t counts[STRENGTH_BINS], prefix = 0;
    int64_t to_drop = 0;
    int shift = 31;
    for (int pass = 0; pass < 2; pass++) {
        shift -= STRENGTH_BITS;
        VXKI_TRY(count_strengths(ctx, c, prefix, shift, counts));
        if (pass == 0) {
            for (int b = 0; b < STRENGTH_BINS; b++)
                c->count += counts[b];
            to_drop = (int64_t)(percentile * (double)c->count);
            if (to_drop <= 0)
                return VXK_OK;
        }
        uint32_t bin = 0;
        for (; bin < STRENGTH_BINS - 1 && counts[bin] <= to_drop; bin++) {
            to_drop -= counts[bin];
            c->count -= counts[bin];
        }
        prefix = prefix << STRENGTH_BITS | bin;
    }
    prefix <<= shift;
    memcpy(&c->least, &prefix, sizeof prefix);
done:
    return st;
}

vxk_status vxki_eligible_find(vxk_context *ctx, const vxki_features *features, double percentile,
                              const vxki_features *other, const vxk_transform *to_other,
                              vxki_eligible *eligible)
{
    vxk_status st;
    /* A voxel without a gradient has an intensity, but no orientation. */
    *eligible =
        (vxki_eligible){.features = features, .least = features->holds_intensity ? 0 : FLT_MIN};
    if (other) {
        VXKI_TRY(vxki_scratch_like(features->strength, VXK_F32, &eligible->strength));
        VXKI_TRY(restrict_to(ctx, eligible->strength, features, other, to_other));
    } else {
        eligible->strength = vxk_image_retain(features->strength);
    }
    VXKI_TRY(cut_at_percentile(ctx, eligible, percentile));
    return VXK_OK;
done:
    vxki_eligible_free(eligible);
    return st;
}

static sample_rule make_rule(const vxki_eligible *c, vxki_sample_request request)
{
    const int64_t *n = vxki_size(c->strength);
    const double share = request.sampling == VXK_SAMPLING_FULL
                             ? 1
                             : fmin(1, (double)request.wanted / (double)c->count);
    /* An odd multiplier sets neighbouring seeds far apart. */
    sample_rule rule = {.seed = request.seed * UINT64_C(0xd1342543de82ef95),
                        .chance = UINT32_MAX,
                        .least_strength = c->least,
                        .step = 1,
                        .jitter = request.jittered};
    if (request.sampling == VXK_SAMPLING_GRID)
        rule.step = (int)lround(pow(share, n[2] > 1 ? -1.0 / 3 : -1.0 / 2));
    else
        rule.chance = (uint32_t)(share * UINT32_MAX);
    for (int a = 0; a < 3; a++)
        rule.start[a] = (int)((n[a] - 1) % rule.step / 2);
    return rule;
}

/* Counts the samples of each row into `places`; or, once they have planes, writes them there. */
static vxk_status visit_rows(vxk_context *ctx, const vxki_eligible *c, const sample_rule *rule,
                             vxk_image *places, const vxki_samples *samples)
{
    const vxki_features *features = c->features;
    const vxk_transform to_world = vxk_geometry_to_transform(&c->strength->geometry);
    const affine_rows rows = vxki_centred_rows(&to_world, NO_OFFSET, features->centre);
    const int64_t *n = vxki_size(c->strength);
    const int64_t row_count = n[1] * n[2];

    static const vxki_kernel kernel = {.file = "metric/samples.cl", .name = "choose_samples"};
    const vxki_arg args[] = {samples->planes ? vxki_buffer_in(places) : vxki_buffer_out(places),
                             vxki_buffer_inout(samples->planes),
                             vxki_i32(samples->stride),
                             vxki_in(c->strength),
                             vxki_buffer_in(features->entries),
                             vxki_struct(&features->grid),
                             vxki_struct(&rows),
                             vxki_struct(rule),
                             vxki_i32(features->holds_intensity)};
    const vxki_form gpu = {.kernel = kernel,
                           .grid = vxki_grid_1d(vxki_ceil_div(row_count, ROW_ITEMS), ROW_ITEMS)};
    const vxki_form cpu = {.kernel = kernel, .grid = vxki_grid_1d(row_count, 1)};
    return vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
}

/* Few distinct sizes, so that the pool can reuse them. */
static int32_t stride_for(int64_t count)
{
    int64_t grain = SAMPLE_VECTOR;
    while (grain * 2 * STRIDES_PER_OCTAVE < count)
        grain *= 2;
    return (int32_t)(vxki_ceil_div(count, grain) * grain);
}

vxk_status vxki_samples_choose(vxk_context *ctx, const vxki_eligible *c,
                               vxki_sample_request request, vxki_samples *samples)
{
    vxk_status st;
    vxk_image *counted = NULL, *placed = NULL;
    int32_t *places = NULL;
    const int64_t *n = vxki_size(c->strength), rows = n[1] * n[2];
    const size_t bytes = (size_t)rows * sizeof *places;
    *samples = (vxki_samples){0};
    memcpy(samples->centre, c->features->centre, sizeof samples->centre);
    VXKI_REQUIRE(c->count > 0, VXK_ERR_DATA,
                 "%s has no edges to match: it is flat inside its mask, or all of its data is at "
                 "the rim of its padding",
                 c->features->role);

    const sample_rule rule = make_rule(c, request);
    VXKI_NEW(places, rows);
    VXKI_TRY(vxki_scratch(VXK_I32, n[1], n[2], 1, &counted));
    VXKI_TRY(visit_rows(ctx, c, &rule, counted, samples));
    VXKI_TRY(vxki_table_read(ctx, counted, places, bytes));
    for (int64_t row = 0; row < rows; row++) {
        const int32_t in_row = places[row];
        places[row] = samples->count;
        samples->count += in_row;
    }
    VXKI_REQUIRE(samples->count > 0, VXK_ERR_DATA,
                 "the sampling met none of the %" PRId64 " edge voxels of %s; ask for more samples",
                 c->count, c->features->role);
    VXKI_REQUIRE(samples->count <= VXK_MAX_SAMPLES, VXK_ERR_ARG,
                 "%s gives %d samples; the limit is %d, so sample it at random", c->features->role,
                 samples->count, VXK_MAX_SAMPLES);

    samples->stride = stride_for(samples->count);
    VXKI_TRY(vxki_table_create(ctx, places, bytes, &placed));
    VXKI_TRY(vxki_scratch(VXK_F32, samples->stride, SAMPLE_PLANES, 1, &samples->planes));
    VXKI_TRY(vxki_fill_bytes(ctx, samples->planes, 0));
    st = visit_rows(ctx, c, &rule, placed, samples);
done:
    free(places);
    vxk_image_release(counted);
    vxk_image_release(placed);
    if (st != VXK_OK)
        vxki_samples_free(samples);
    return st;
}
