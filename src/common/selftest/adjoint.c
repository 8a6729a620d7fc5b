/* Known answers for the adjoint and the derivatives of resampling. */
#include "trial.h"

static const double SLOPE[3] = {0.01, -0.02, 0.03};
static const vxk_transform SHIFT = {{{1, 0, 0, 1.25}, {0, 1, 0, -0.5}, {0, 0, 1, 0.125}}};

static double ramp(const double p[3])
{
    return SLOPE[0] * p[0] + SLOPE[1] * p[1] + SLOPE[2] * p[2];
}

/* The adjoint of a shift is the opposite shift. */
static double ramp_moved_back(const double p[3])
{
    const double q[3] = {p[0] - SHIFT.m[0][3], p[1] - SHIFT.m[1][3], p[2] - SHIFT.m[2][3]};
    return vxki_trial_is_inside(p, 3) ? ramp(q) : NAN;
}

static vxk_status spread(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image, *moved;
    vxk_chain *chain = NULL;
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, ramp, &image));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, NULL, &moved));
    VXKI_TRY(vxk_chain_create(&chain));
    VXKI_TRY(vxk_chain_append_transform(chain, &SHIFT));
    VXKI_TRY(vxk_resample_adjoint(t->ctx, moved, image, chain, NULL));
    st = vxki_trial_compare(t, moved, ramp_moved_back);
done:
    vxk_chain_release(chain);
    return st;
}

enum {
    MARGIN = 3
};

/* These add up to 1, and their centre is that of the volume. */
static double inner_weight(const double p[3])
{
    double count = 1;
    for (int a = 0; a < 3; a++)
        count *= (double)(VXKI_TRIAL_VOLUME.size[a] - 2 * (int64_t)MARGIN);
    return vxki_trial_is_inside(p, MARGIN) ? 1 / count : 0;
}

/* Entry (column, row) of the derivative by the transform. */
static double slope_times_centre(const double p[3])
{
    const int column = (int)p[0], row = (int)p[1];
    return SLOPE[row] * (column < 3 ? (double)(VXKI_TRIAL_VOLUME.size[column] - 1) / 2 : 1);
}

static vxk_status differentiate(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image, *weights, *matrix;
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, ramp, &image));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, inner_weight, &weights));
    VXKI_TRY(vxki_trial_image(t, (vxk_image_desc){.size = {4, 3, 1}}, VXK_F32, NULL, &matrix));
    VXKI_TRY(vxk_resample_derivatives(t->ctx, NULL, matrix, weights, image, NULL, &SHIFT, NULL));
    st = vxki_trial_compare(t, matrix, slope_times_centre);
done:
    return st;
}

const vxki_check vxki_adjoint_checks[] = {
    {.name = "resampling", .run = spread, .tolerance = 1e-5},
    {.name = "derivatives", .run = differentiate, .tolerance = 1e-4},
    {0}};
