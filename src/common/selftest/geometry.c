/* Known answers for resampling and the metrics. */
#include "trial.h"

/* Resampling */

/* A turn about all three axes, and a shift. */
static const vxk_transform MOTION = {
    {{0.96, -0.25, 0.12, 5.3}, {0.27, 0.95, -0.1, -6.1}, {-0.09, 0.13, 0.99, 1.7}}};

static double label(const double p[3])
{
    return 1 + p[0] + 80 * fmod(p[1] + 7 * p[2], 800);
}

static double moved_label(const double p[3])
{
    double q[3];
    vxk_transform_point(&MOTION, p, q);
    for (int a = 0; a < 3; a++) {
        if (fabs(q[a] - round(q[a])) > 0.48) /* Ties are a matter of rounding. */
            return NAN;
        q[a] = round(q[a]);
    }
    return vxki_trial_is_inside(q, 0) ? label(q) : 0;
}

static double ramp(const double p[3])
{
    return 0.01 * p[0] - 0.02 * p[1] + 0.03 * p[2];
}

static double moved_ramp(const double p[3])
{
    double q[3];
    vxk_transform_point(&MOTION, p, q);
    return vxki_trial_is_inside(q, 0) ? ramp(q) : NAN;
}

/* The spline's mirrored border has faded after eight voxels. */
static double moved_wave(const double p[3])
{
    double q[3];
    vxk_transform_point(&MOTION, p, q);
    return vxki_trial_is_inside(q, 8) ? vxki_wave(q) : NAN;
}

static vxk_status resample(vxki_trial *t, vxk_interpolation interpolation, vxk_type type,
                           vxki_formula before, vxki_formula after)
{
    vxk_status st;
    vxk_image *image, *moved;
    const vxk_resample_opts opts = {.struct_size = sizeof opts, .interpolation = interpolation};
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, type, before, &image));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, type, NULL, &moved));
    VXKI_TRY(vxk_resample(t->ctx, moved, image, &MOTION, &opts));
    st = vxki_trial_compare(t, moved, after);
done:
    return st;
}

static vxk_status resample_labels(vxki_trial *t)
{
    return resample(t, VXK_INTERPOLATE_NEAREST, VXK_F32, label, moved_label);
}

static vxk_status resample_linearly(vxki_trial *t)
{
    return resample(t, VXK_INTERPOLATE_LINEAR, VXK_F32, ramp, moved_ramp);
}

static vxk_status resample_cubically(vxki_trial *t)
{
    return resample(t, VXK_INTERPOLATE_CUBIC, VXK_F32, vxki_wave, moved_wave);
}

static const double WARP_SHIFT[2] = {1.3, -2.6};

static double shifted_wave(const double p[3])
{
    const double q[3] = {p[0] - WARP_SHIFT[0], p[1] - WARP_SHIFT[1], 0};
    return vxki_trial_is_inside((double[]){q[0], q[1], 8}, 8) ? vxki_wave(q) : NAN;
}

/* Equal control points make one shift everywhere. */
static vxk_status warp(vxki_trial *t)
{
    vxk_status st;
    vxk_image *frame, *warped;
    double shifts[2][4 * 4 * 4];
    for (size_t i = 0; i < VXKI_COUNT(shifts[0]); i++) {
        shifts[0][i] = WARP_SHIFT[0];
        shifts[1][i] = WARP_SHIFT[1];
    }
    const vxk_shift_field field = {.struct_size = sizeof field,
                                   .points = {4, 4, 4},
                                   .frames = 3,
                                   .x = shifts[0],
                                   .y = shifts[1]};
    vxk_image_desc desc = VXKI_TRIAL_VOLUME;
    desc.size[2] = 1;
    VXKI_TRY(vxki_trial_image(t, desc, VXK_F32, vxki_wave, &frame));
    VXKI_TRY(vxki_trial_image(t, desc, VXK_F32, NULL, &warped));
    VXKI_TRY(vxk_warp(t->ctx, warped, frame, &field, 1, NULL));
    st = vxki_trial_compare(t, warped, shifted_wave);
done:
    return st;
}

/* A cubic spline follows this wave to 2e-5. */
const vxki_check vxki_resample_checks[] = {
    {.name = "nearest", .run = resample_labels, .tolerance = 0},
    {.name = "linear", .run = resample_linearly, .tolerance = 1e-5},
    {.name = "cubic", .run = resample_cubically, .tolerance = 1e-4},
    {.name = "warp", .run = warp, .tolerance = 1e-4},
    {0}};

/* Metrics. Each scores an image against itself, as it stands and moved. */

static vxk_status score(vxki_trial *t, vxk_metric_opts opts, vxki_formula formula,
                        vxk_transform motion, double scores[2], double overlaps[2])
{
    vxk_status st;
    vxk_image *image;
    vxk_metric *metric = NULL;
    const vxk_transform poses[2] = {vxk_transform_identity(), motion};
    opts.struct_size = sizeof opts;
    opts.padding = VXK_PADDING_NONE;
    opts.sigma = opts.percentile = -1;
    opts.sampling = VXK_SAMPLING_FULL;
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, formula, &image));
    VXKI_TRY(vxk_metric_create(t->ctx, image, image, &opts, &metric));
    st = vxk_metric_evaluate(metric, poses, 2, scores, overlaps);
done:
    vxk_metric_release(metric);
    return st;
}

static double along_x(const double p[3])
{
    return p[0];
}

static vxk_status score_orientation(vxki_trial *t)
{
    const double angle = 0.5, none[3] = {0};
    double scores[2] = {0}, overlaps[2] = {0};
    const vxk_transform turn = vxk_transform_rigid((double[]){0, 0, angle}, none, none);
    const vxk_status st =
        score(t, (vxk_metric_opts){.exponent = 2}, along_x, turn, scores, overlaps);
    vxki_trial_note(t, scores[0], 1);
    vxki_trial_note(t, scores[1] / overlaps[1], cos(angle) * cos(angle));
    return st;
}

static vxk_transform shift_along_y(double voxels)
{
    const double none[3] = {0};
    return vxk_transform_rigid(none, none, (double[]){0, voxels, 0});
}

/* The overlap keeps whole periods along x, so the correlation is the cosine of the phase shift. */
static vxk_status score_correlation(vxki_trial *t)
{
    const double shift = 5;
    double scores[2] = {0}, overlaps[2] = {0};
    const vxk_status st = score(t, (vxk_metric_opts){.kind = VXK_METRIC_NCC}, vxki_wave,
                                shift_along_y(shift), scores, overlaps);
    vxki_trial_note(t, scores[0], 1);
    vxki_trial_note(t, scores[1], cos(shift * VXKI_WAVE_NUMBER[1]));
    vxki_trial_note(t, overlaps[1], 1 - shift / (double)VXKI_TRIAL_VOLUME.size[1]);
    return st;
}

static double three_stripes(const double p[3])
{
    return fmod(p[0] + p[1], 3);
}

/* Three equally common values tell each other, with or without a shift: log 3. */
static vxk_status score_information(vxki_trial *t)
{
    double scores[2] = {0}, overlaps[2] = {0};
    const vxk_status st = score(t, (vxk_metric_opts){.kind = VXK_METRIC_MI, .bins = 3},
                                three_stripes, shift_along_y(1), scores, overlaps);
    vxki_trial_note(t, scores[0], log(3));
    vxki_trial_note(t, scores[1], log(3));
    return st;
}

const vxki_check vxki_metric_checks[] = {
    {.name = "orientation", .run = score_orientation, .tolerance = 1e-4},
    {.name = "correlation", .run = score_correlation, .tolerance = 1e-4},
    {.name = "mutual information", .run = score_information, .tolerance = 1e-4},
    {0}};
