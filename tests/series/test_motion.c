/* Motion correction, on blobs whose motion is known. */
#include "support/files.h"
#include "support/moving_series.h"

#include "common/series/parameters.h"

START_TEST(parameters_are_those_that_made_the_transform)
{
    const vxk_image_desc grid = {.size = {5, 4, 3}, .geometry = test_oblique_geometry()};
    const vxk_transform to_world = vxk_geometry_to_transform(&grid.geometry);
    const vxk_transform still = vxk_transform_identity();
    const double turns[][3] = {{0, 0, 0}, {1e-4, 0, 0}, {3, -2, 1}, {0, -179, 10}, {-100, 90, 95}};
    const double shift[3] = {1, -2, 0.5}, scale = 1.25;
    double centre[3];
    vxk_transform_point(&to_world, (double[]){2, 1.5, 1}, centre);
    for (size_t i = 0; i < sizeof turns / sizeof *turns; i++) {
        const double *d = turns[i];
        const double radians[3] = {d[0] * M_PI / 180, d[1] * M_PI / 180, d[2] * M_PI / 180};
        const vxk_transform rigid = vxk_transform_rigid(radians, centre, shift);
        vxk_transform stretch = still;
        stretch.m[0][0] = scale, stretch.m[0][3] = (1 - scale) * centre[0];
        vxk_frame_motion m = {.transform = vxk_transform_compose(&rigid, &stretch)};
        assert_ok(vxki_describe_motion(&grid, &m.transform, &m));
        double square = 0;
        for (int v = 0; v < 60; v++) {
            const int x = v % 5, y = v / 5 % 4, z = v / 20;
            double p[3], q[3];
            vxk_transform_point(&to_world, (double[]){x, y, z}, p);
            vxk_transform_point(&m.transform, p, q);
            for (int a = 0; a < 3; a++)
                square += (q[a] - p[a]) * (q[a] - p[a]) / 60;
        }
        for (int a = 0; a < 3; a++) { /* To rounding. */
            ck_assert_double_eq_tol(m.shift[a], shift[a], 1e-9);
            ck_assert_double_eq_tol(m.rotation[a], d[a], 1e-9);
        }
        ck_assert_double_eq_tol(m.displacement, sqrt(square), 1e-9);
        ck_assert_double_eq(m.step, 0);
    }
}
END_TEST

static int note_progress(void *last, double fraction)
{
    ck_assert_double_ge(fraction, *(double *)last);
    *(double *)last = fraction;
    return 0;
}

START_TEST(frames_come_to_rest_and_a_blank_one_is_doubtful)
{
    enum {
        FRAMES = 4,
        REFERENCE = 1,
        BLANK = 3
    };
    const test_pose poses[FRAMES] = {{.shift = {0.4, -1.2, 0.7}, .degrees = {1, -2, 3}},
                                     [2] = {.shift = {-2, 1, 1.5}, .degrees = {-8, 4, 5}}};
    vxk_context *ctx = test_open(_i);
    vxk_series *series = test_moving_series(poses, FRAMES);
    assert_ok(vxk_fill(ctx, vxk_series_image(series, BLANK, 1), 0));
    double *still = test_values(vxk_series_image(series, REFERENCE, 0)), progress = 0;
    const vxk_register_opts registration = {.struct_size = sizeof registration,
                                            .metric = VXK_MOTION_METRIC,
                                            .progress = note_progress,
                                            .progress_user = &progress};
    const vxk_motion_opts opts = {.struct_size = sizeof opts,
                                  .interpolation = VXK_INTERPOLATE_CUBIC,
                                  .channel = 1,
                                  .registration = &registration,
                                  .fill = &(double){1}};
    vxk_frame_motion found[FRAMES] = {{.struct_size = sizeof *found}};
    test_take_warnings();
    assert_ok(vxk_correct_motion(ctx, series, series, vxk_series_image(series, REFERENCE, 1), &opts,
                                 found));

    for (int t = 0; t < BLANK; t++) {
        ck_assert_int_eq(found[t].verdict, VXK_VERDICT_TRUSTED);
        for (int a = 0; a < 3; a++) { /* Each is a twentieth of a voxel at the blobs. */
            ck_assert_double_eq_tol(found[t].shift[a], poses[t].shift[a], 0.05);
            ck_assert_double_eq_tol(found[t].rotation[a], poses[t].degrees[a], 0.3);
        }
        /* That error times the steepest slope, 20 a voxel. Uncorrected, they differ by 25. */
        test_assert_close(vxk_series_image(series, t, 0), still, 1.5);
    }
    ck_assert_double_eq(found[REFERENCE].displacement, 0);
    ck_assert(found[0].step == 0 && found[REFERENCE].step == found[0].displacement);
    assert_warned("frame 3 cannot be registered");
    ck_assert(found[BLANK].doubts && isnan(found[BLANK].score) && found[BLANK].step == 0);
    ck_assert_double_ge(progress, 0.75);

    const vxk_motion_opts no_such = {.struct_size = sizeof no_such, .channel = 2};
    const vxk_image *first = vxk_series_image(series, 0, 0);
    assert_fails(vxk_correct_motion(ctx, NULL, series, first, &no_such, found), VXK_ERR_ARG,
                 "no channel 2");
    assert_fails(vxk_correct_motion(ctx, NULL, series, first, NULL, NULL), VXK_ERR_ARG,
                 "motions is NULL");
    free(still);
    vxk_series_release(series);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, parameters_are_those_that_made_the_transform);
    test_on_devices(tc, frames_come_to_rest_and_a_blank_one_is_doubtful);
}
