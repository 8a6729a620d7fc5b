#include "features.h"

#include "binning.h"
#include "common/linear.h"
#include "common/ops/filter/gradient.h"
#include "common/ops/filter/separable.h"

enum {
    GRADIENT_PROBES = 2048, /* The first of the survey. Second moments need no more. */
    FEWEST_BINS = 8 /* Along an axis; fewer would leave it no gradient away from its faces. */
};

/* A bin may be this much wider than the blur, in voxels, so that a sigma of 1.9 bins by 2. */
static const double BIN_ALLOWANCE = 0.25;

affine_rows vxki_centred_rows(const vxk_transform *transform, const double from[3],
                              const double to[3])
{
    affine_rows rows;
    double moved[3];
    vxki_map_point(transform, from, moved);
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++)
            rows.m[r][c] = (float)transform->m[r][c];
        rows.m[r][3] = (float)(moved[r] - to[r]);
    }
    return rows;
}

void vxki_features_free(vxki_features *features)
{
    vxk_image_release(features->entries);
    vxk_image_release(features->strength);
    free(features->gradients);
    *features = (vxki_features){0};
}

static vxk_status allocate(vxk_context *ctx, const vxk_image *like, vxki_features *features)
{
    vxk_status st;
    const int64_t *n = vxki_size(like);
    const bool flat = n[2] == 1;
    const double middle[3] = {(double)(n[0] - 1) / 2, (double)(n[1] - 1) / 2,
                              (double)(n[2] - 1) / 2};
    vxk_transform to_index = vxk_geometry_to_transform(&like->geometry);
    vxk_transform_point(&to_index, middle, features->centre);
    VXKI_TRY(vxk_transform_invert(&to_index, &to_index));

    /* A margin of one voxel surrounds the entries, but not along z in 2-D, where z is ignored. */
    feature_grid *grid = &features->grid;
    grid->to_index = vxki_centred_rows(&to_index, features->centre, (double[3]){-1, -1, -1});
    if (flat)
        memset(grid->to_index.m[2], 0, sizeof grid->to_index.m[2]);
    for (int a = 0; a < 3; a++)
        grid->limit[a] = (float)(n[a] + 1);
    grid->row = (int)n[0] + 2;
    grid->slice = flat ? 0 : grid->row * ((int)n[1] + 2);
    grid->first = 1 + grid->row + grid->slice;

    VXKI_TRY(
        vxki_scratch(VXK_F32, 4 * (n[0] + 2), n[1] + 2, flat ? 1 : n[2] + 2, &features->entries));
    VXKI_TRY(vxki_fill_bytes(ctx, features->entries, 0));
    st = vxki_scratch_like(like, VXK_F32, &features->strength);
done:
    return st;
}

static vxk_status blur(vxk_context *ctx, vxk_image **image, const vxk_gaussian_opts *opts)
{
    vxk_image *blurred = NULL;
    vxk_status st = vxki_scratch_like(*image, VXK_F32, &blurred);
    if (st == VXK_OK)
        st = vxki_gaussian("the metric's blur", ctx, blurred, *image, opts);
    vxk_image_release(*image);
    *image = blurred;
    return st;
}

vxk_status vxki_features_create(vxk_context *ctx, const vxki_metric_input *input,
                                vxk_metric_kind kind, double sigma, bool may_bin,
                                vxki_features *features)
{
    vxk_status st;
    vxki_binned binned = {0};
    *features =
        (vxki_features){.role = input->role, .holds_intensity = kind != VXK_METRIC_ORIENTATION};

    int factor[3];
    vxk_gaussian_opts rest = {.border = VXK_BORDER_NEAREST};
    for (int a = 0; a < 3; a++) {
        const double voxels = sigma / input->image->geometry.spacing[a];
        const int64_t most = may_bin ? vxki_size(input->image)[a] / FEWEST_BINS : 1;
        factor[a] = (int)fmax(1, fmin(floor(voxels + BIN_ALLOWANCE), (double)most));
        /* A box of n voxels has done (n^2 - 1) / 12 of the variance. */
        rest.sigma[a] =
            sqrt(voxels * voxels - (factor[a] * (double)factor[a] - 1) / 12) / factor[a];
    }
    VXKI_TRY(vxki_metric_input_bin(ctx, input, kind, factor, &binned));
    VXKI_TRY(blur(ctx, &binned.value, &rest));
    if (input->has_padding)
        VXKI_TRY(blur(ctx, &binned.weight, &rest));
    VXKI_TRY(allocate(ctx, binned.value, features));

    /* Only directions matter, so gradients are kept near 1 whatever the unit of length. */
    vxk_geometry unitless = binned.value->geometry;
    for (int a = 0; a < 3; a++)
        unitless.spacing[a] /= vxki_metric_input_voxel(input);
    const gradient_basis basis = vxki_gradient_basis(&unitless);
    static const vxki_kernel kernel = {.file = "metric/features.cl", .name = "make_features"};
    const vxki_arg args[] = {vxki_buffer_inout(features->entries),
                             vxki_struct(&features->grid),
                             vxki_out(features->strength),
                             vxki_buffer_in(binned.value),
                             vxki_buffer_in(binned.weight),
                             vxki_buffer_in(binned.mask),
                             vxki_struct(&basis),
                             vxki_f32(input->least_weight),
                             vxki_i32(features->holds_intensity)};
    st = vxki_launch_over(ctx, &kernel, features->strength, args, VXKI_COUNT(args));
done:
    vxki_binned_free(&binned);
    if (st != VXK_OK)
        vxki_features_free(features);
    return st;
}

vxk_status vxki_features_survey(vxk_context *ctx, vxki_features *features)
{
    vxk_status st;
    vxk_image *table = NULL;
    float(*entries)[4] = NULL;
    const int64_t *n = vxki_size(features->strength);
    VXKI_NEW(entries, GRADIENT_PROBES);
    VXKI_TRY(vxki_scratch(VXK_F32, 4 * SURVEY_PROBES, 1, 1, &table));
    static const vxki_kernel kernel = {.file = "metric/features.cl", .name = "survey_features"};
    const vxki_arg args[] = {
        vxki_out(table),         vxki_buffer_in(features->entries), vxki_struct(&features->grid),
        vxki_i32((int32_t)n[0]), vxki_i32((int32_t)n[1]),           vxki_i32((int32_t)n[2])};
    VXKI_TRY(vxki_launch_over_size(ctx, &kernel, (int64_t[]){SURVEY_PROBES, 1, 1}, args,
                                   VXKI_COUNT(args)));
    VXKI_TRY(vxki_table_read(ctx, table, entries, GRADIENT_PROBES * sizeof *entries));

    VXKI_NEW(features->gradients, GRADIENT_PROBES);
    for (int i = 0; i < GRADIENT_PROBES; i++)
        if (entries[i][3] > 0)
            memcpy(features->gradients[features->gradient_count++], entries[i], sizeof(float[3]));
done:
    free(entries);
    vxk_image_release(table);
    return st;
}
