/* Checks of deformable registration and of its measures. */
#include "trial.h"

/* Whole voxels, so that the images match exactly and interpolation adds no error. */
static const double SHIFT[2] = {3, -2};

static double texture(const double p[3])
{
    return sin(0.5 * p[0] + 2 * sin(0.21 * p[1])) + sin(0.43 * p[1] + 2 * sin(0.17 * p[0]));
}

static double shifted_texture(const double p[3])
{
    return texture((double[]){p[0] + SHIFT[0], p[1] + SHIFT[1], 0});
}

static double opposite_texture(const double p[3])
{
    return -texture(p);
}

static double shift_along_x(const double p[3])
{
    return hypot(p[0] - 30, p[1] - 27) < 15 ? SHIFT[0] : NAN;
}

static const vxk_image_desc PLANE = {.size = {61, 55, 1}};

static vxk_status find_shift(vxki_trial *trial, vxk_deformable_preset preset)
{
    vxk_status st;
    vxk_image *fixed, *moving;
    vxk_field *field = NULL;
    vxk_deformable_result result = {.struct_size = sizeof result};
    const vxk_deformable_opts o = {
        .struct_size = sizeof o, .preset = (int32_t)preset, .linear = VXK_LINEAR_NONE};
    VXKI_TRY(vxki_trial_image(trial, PLANE, VXK_F32, shifted_texture, &fixed));
    VXKI_TRY(vxki_trial_image(trial, PLANE, VXK_F32, texture, &moving));
    VXKI_TRY(vxk_register_deformable(trial->ctx, fixed, moving, &o, &field, &result));
    st = vxki_trial_compare(trial, vxk_field_component(field, 0), shift_along_x);
done:
    vxk_field_release(field);
    return st;
}

static vxk_status by_correlation(vxki_trial *trial)
{
    return find_shift(trial, VXK_PRESET_DEFAULT);
}

static vxk_status by_descriptors(vxki_trial *trial)
{
    return find_shift(trial, VXK_PRESET_MULTIMODAL);
}

/* An image and its negative have a correlation of -1, and equal descriptors. */
static vxk_status measures(vxki_trial *trial)
{
    vxk_status st;
    vxk_image *image, *negative;
    double correlation, distance;
    const double count = (double)(PLANE.size[0] * PLANE.size[1]);
    const vxk_similarity_opts o = {
        .struct_size = sizeof o, .fixed_range = {-0.1, 0.1}, .moving_range = {-0.1, 0.1}};
    VXKI_TRY(vxki_trial_image(trial, PLANE, VXK_F32, texture, &image));
    VXKI_TRY(vxki_trial_image(trial, PLANE, VXK_F32, opposite_texture, &negative));
    VXKI_TRY(vxk_local_correlation(trial->ctx, image, negative, &o, &correlation));
    VXKI_TRY(vxk_descriptor_distance(trial->ctx, image, negative, &o, &distance));
    vxki_trial_note(trial, correlation / count, -1);
    vxki_trial_note(trial, distance / count, 0);
done:
    return st;
}

/* A registration is good to a fraction of a voxel, and the floor on variances costs a little. */
const vxki_check vxki_deformable_checks[] = {{"by correlation", by_correlation, 0.4},
                                             {"by descriptors", by_descriptors, 0.4},
                                             {"measures", measures, 1e-3},
                                             {NULL, NULL, 0}};
