/* The search for the axis, on exact chords. */
#include "scene.h"

enum {
    VIEWS = 180
};

/* Sampling sharp edges at whole pixels leaves a few hundredths of one. */
static const double TOLERANCE = 0.1;

/* The views are those of `s`, and their angles are given times `factor`. */
static vxk_status search(vxk_context *ctx, const scene *s, double factor, vxk_axis *axis)
{
    double degrees[VIEWS];
    for (int64_t i = 0; i < VIEWS; i++)
        degrees[i] = factor * scene_angle(s, i);
    vxk_image *views = scene_views(s);
    const vxk_axis_opts o = {.struct_size = sizeof o, .source_distance = s->first.sdd};
    const vxk_status st = vxk_find_axis(ctx, views, degrees, &o, axis);
    vxk_image_release(views);
    return st;
}

START_TEST(the_axis_is_found_in_every_kind_of_orbit)
{
    static const scene scenes[] = {
        {.size = {80, 2, VIEWS}, .arc = 180, .axis = 33.3},
        {.size = {80, 1, VIEWS}, .arc = -180, .axis = 47.8, .first.gantry_angle = 77},
        {.size = {32, 2, VIEWS}, .arc = 180, .axis = 14.6}, /* The object is wider. */
        {.size = {80, 2, VIEWS}, .arc = 360, .axis = 41.1},
        {.size = {48, 2, VIEWS}, .arc = 360, .axis = 12.4}, /* A displaced detector. */
        {.size = {96, 2, VIEWS}, .arc = 360, .axis = 52.7, .first = {.sid = 100, .sdd = 150}},
        {.size = {96, 2, VIEWS}, .arc = -220, .axis = 44.2, .first = {.sid = 100, .sdd = 150}}};
    vxk_context *ctx = test_open(_i);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        vxk_axis axis;
        assert_ok(search(ctx, &scenes[i], 1, &axis));
        ck_assert_msg(fabs(axis.column - scenes[i].axis) < TOLERANCE && !axis.doubtful &&
                          !axis.tilted,
                      "scene %zu: column %g, confidence %g", i, axis.column, axis.confidence);
    }
    vxk_context_release(ctx);
}
END_TEST

/* The noise is a sixth of the largest line integral, in one row of half a turn. */
START_TEST(the_axis_is_found_through_noise)
{
    vxk_context *ctx = test_open(_i);
    const scene s = {.size = {160, 1, VIEWS}, .arc = 180, .axis = 70.4};
    vxk_image *exact = scene_views(&s);
    double degrees[VIEWS];
    for (int i = 0; i < VIEWS; i++)
        degrees[i] = scene_angle(&s, i);
    for (uint64_t trial = 1; trial <= 8; trial++) {
        uint64_t seed = trial;
        double *values = test_values(exact);
        for (size_t i = 0; i < test_voxels(exact); i++)
            values[i] += test_uniform(&seed) - 0.5;
        vxk_image *noisy = test_image(ctx, vxk_image_describe(exact), values);
        vxk_axis axis;
        assert_ok(vxk_find_axis(ctx, noisy, degrees, NULL, &axis));
        ck_assert_msg(!axis.doubtful && fabs(axis.column - s.axis) < 3 * axis.uncertainty,
                      "seed %d: column %g +- %g", (int)trial, axis.column, axis.uncertainty);
        vxk_image_release(noisy);
        free(values);
    }
    vxk_image_release(exact);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_tilt_is_measured)
{
    vxk_context *ctx = test_open(_i);
    const scene s = {.size = {80, 40, VIEWS}, .arc = 180, .axis = 37.5, .first.in_plane_angle = -3};
    vxk_axis axis;
    assert_ok(search(ctx, &s, 1, &axis));
    ck_assert(axis.tilted && !axis.doubtful);
    ck_assert_double_eq_tol(axis.column, s.axis, TOLERANCE);
    ck_assert_double_eq_tol(axis.tilt, -3, 0.3); /* The tolerance, over 20 rows. */
    vxk_context_release(ctx);
}
END_TEST

START_TEST(what_cannot_be_right_is_doubted_or_refused)
{
    vxk_context *ctx = test_open(_i);
    const scene half = {.size = {80, 2, VIEWS}, .arc = 180, .axis = 40};
    const scene whole = {.size = {80, 2, VIEWS}, .arc = 360, .axis = 40};
    const scene off = {.size = {24, 2, VIEWS}, .arc = 360, .axis = -4};
    const scene fan = {
        .size = {96, 2, VIEWS}, .arc = 360, .axis = 50, .first = {.sid = 100, .sdd = 150}};
    vxk_axis axis;
    assert_ok(search(ctx, &half, 2, &axis));
    ck_assert(axis.doubtful);
    assert_ok(search(ctx, &whole, 0.5, &axis));
    ck_assert(axis.doubtful);
    assert_ok(search(ctx, &off, 1, &axis));
    ck_assert(axis.doubtful);
    assert_ok(search(ctx, &fan, -1, &axis));
    ck_assert(axis.doubtful && axis.reversed);
    assert_fails(search(ctx, &half, M_PI / 180, &axis), VXK_ERR_DATA, "radians");
    assert_fails(search(ctx, &half, 0.5, &axis), VXK_ERR_DATA, "span only 89.5 degrees");
    assert_fails(search(ctx, &half, 0, &axis), VXK_ERR_DATA, "no orbit");
    assert_fails(search(ctx, &half, NAN, &axis), VXK_ERR_ARG, "finite");

    double degrees[VIEWS];
    for (int i = 0; i < VIEWS; i++)
        degrees[i] = i;
    vxk_image *blank = test_noise(ctx, 64, 2, VIEWS, 1);
    assert_ok(vxk_find_axis(ctx, blank, degrees, NULL, &axis));
    ck_assert(axis.doubtful);
    assert_ok(vxk_fill(ctx, blank, 0));
    assert_ok(vxk_find_axis(ctx, blank, degrees, NULL, &axis));
    ck_assert(axis.doubtful && isfinite(axis.uncertainty) && axis.confidence == 0);
    vxk_image_release(blank);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, the_axis_is_found_in_every_kind_of_orbit);
    test_on_devices(tc, the_axis_is_found_through_noise);
    test_on_devices(tc, a_tilt_is_measured);
    test_on_devices(tc, what_cannot_be_right_is_doubted_or_refused);
}
