/* Known answers for displacement fields. The field of a matrix is linear, so it is interpolated
 * exactly. */
#include "common/linear.h"
#include "trial.h"

/* It draws VXKI_TRIAL_VOLUME into itself. */
static const vxk_transform SHRINKING = {
    {{0.8, 0.02, 0.01, 1.3}, {0.02, 0.7, 0.03, 0.6}, {0.01, 0.03, 0.6, 0.2}}};

static double shrunk_twice(const double p[3])
{
    double q[3];
    vxk_transform_point(&SHRINKING, p, q);
    vxk_transform_point(&SHRINKING, q, q);
    return q[1] - p[1];
}

static double grown(const double p[3])
{
    double q[3];
    vxk_transform back;
    if (vxk_transform_invert(&SHRINKING, &back) != VXK_OK)
        return INFINITY;
    vxk_transform_point(&back, p, q);
    return q[2] - p[2];
}

static double volume_ratio(const double p[3])
{
    (void)p;
    return vxki_determinant(&SHRINKING);
}

/* Stripes of 4 voxels. */
static double stripe(const double p[3])
{
    return floor((p[0] + 0.5) / 4);
}

static double shrunk_stripe(const double p[3])
{
    double q[3];
    vxk_transform_point(&SHRINKING, p, q);
    return fabs(q[0] - round(q[0])) > 0.48 ? NAN : stripe(q); /* Ties are a matter of rounding. */
}

static vxk_status shrinking_field(vxki_trial *t, vxk_field **field)
{
    vxk_image_desc grid = VXKI_TRIAL_VOLUME;
    grid.type = VXK_F32;
    const vxk_status st = vxk_field_create(t->ctx, &grid, 3, field);
    return st == VXK_OK ? vxk_field_from_transform(t->ctx, *field, &SHRINKING) : st;
}

static vxk_status compose(vxki_trial *t)
{
    vxk_status st;
    vxk_field *field = NULL;
    VXKI_TRY(shrinking_field(t, &field));
    VXKI_TRY(vxk_field_compose(t->ctx, field, field, field, NULL));
    st = vxki_trial_compare(t, vxk_field_component(field, 1), shrunk_twice);
done:
    vxk_field_release(field);
    return st;
}

static vxk_status invert(vxki_trial *t)
{
    vxk_status st;
    vxk_field *field = NULL;
    VXKI_TRY(shrinking_field(t, &field));
    VXKI_TRY(vxk_field_invert(t->ctx, field, field, NULL, NULL));
    st = vxki_trial_compare(t, vxk_field_component(field, 2), grown);
done:
    vxk_field_release(field);
    return st;
}

static vxk_status jacobian(vxki_trial *t)
{
    vxk_status st;
    vxk_field *field = NULL;
    vxk_image *ratios;
    VXKI_TRY(shrinking_field(t, &field));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, NULL, &ratios));
    VXKI_TRY(vxk_field_jacobian(t->ctx, ratios, field));
    st = vxki_trial_compare(t, ratios, volume_ratio);
done:
    vxk_field_release(field);
    return st;
}

static vxk_status warp_labels(vxki_trial *t)
{
    vxk_status st;
    vxk_field *field = NULL;
    vxk_image *stripes, *warped;
    const vxk_resample_opts opts = {.struct_size = sizeof opts,
                                    .interpolation = VXK_INTERPOLATE_LABELS};
    VXKI_TRY(shrinking_field(t, &field));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, stripe, &stripes));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, NULL, &warped));
    const vxk_image *const components[3] = {vxk_field_component(field, 0),
                                            vxk_field_component(field, 1),
                                            vxk_field_component(field, 2)};
    VXKI_TRY(vxk_resample_field(t->ctx, warped, stripes, components, NULL, &opts));
    st = vxki_trial_compare(t, warped, shrunk_stripe);
done:
    vxk_field_release(field);
    return st;
}

/* Floats near 30 are 2e-6 apart. The inverse stops at a residual of 1e-3. */
const vxki_check vxki_field_checks[] = {
    {.name = "composition", .run = compose, .tolerance = 2e-5},
    {.name = "inverse", .run = invert, .tolerance = 2e-3},
    {.name = "Jacobian", .run = jacobian, .tolerance = 1e-5},
    {.name = "labels", .run = warp_labels, .tolerance = 0},
    {0},
};
