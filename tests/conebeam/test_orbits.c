/* FDK where a circle's weights would be wrong, against the exact projections of ellipsoids. */
#include "reference/conebeam.h"
#include "support/files.h"
#include "support/machine.h"

static const vxk_scan_view CONE = {.sid = 200, .sdd = 320, .gantry_angle = 7};
static const vxk_ellipsoid BODY = {1, {9, 2, -6}, {44, 70, 36}, {0, 0.4, 0}};
static const vxk_ellipsoid CORE = {1, {9, 2, -6}, {36, 60, 28}, {0, 0.4, 0}};

enum {
    TURN = 120, /* Views. */
    ROWS = 17   /* Of 1.6 mm, whose centres span 16 mm at the axis. */
};

typedef struct helix {
    vxk_scan_view first;
    double pitch, turns;
    double surge; /* Of the table's speed. */
    double radius;
    int64_t columns;
    bool shuffled;
} helix;

static vxk_scan *scan_of(helix h)
{
    const int count = (int)fabs(h.turns * TURN);
    const vxk_scan_opts opts = {.struct_size = sizeof opts, .detector_radius = h.radius};
    vxk_scan_view *views = test_alloc((size_t)count, sizeof *views);
    for (int i = 0; i < count; i++) {
        const double turn = ((h.shuffled ? i * 101 % count : i) - count / 2.0) / TURN;
        const double height = 16 * h.pitch * (turn + h.surge * sin(turn));
        views[i] = h.first;
        views[i].gantry_angle += copysign(360, h.turns) * turn;
        views[i].source_offset[1] += height;
        views[i].detector_offset[1] += height;
    }
    vxk_scan *scan;
    assert_ok(vxk_scan_create(views, count, &opts, &scan));
    free(views);
    return scan;
}

/* The largest error within `core`. Takes over the scan. */
static double fdk_error(vxk_context *ctx, vxk_scan *scan, vxk_image_desc stack, vxk_image_desc grid,
                        const vxk_ellipsoid *body, const vxk_ellipsoid *core, int32_t ends)
{
    const vxk_fdk_opts o = {.struct_size = sizeof o, .window = VXK_WINDOW_HANN, .row_ends = ends};
    vxk_image *views = test_projected(stack, body, 1, scan), *volume = test_image(ctx, grid, NULL);
    test_take_warnings();
    assert_ok(vxk_fdk(ctx, volume, views, scan, &o));
    const double error = test_density_error(volume, core, 1);
    vxk_image_release(views);
    vxk_image_release(volume);
    vxk_scan_release(scan);
    return error;
}

static double helix_error(vxk_context *ctx, helix h, vxk_image_desc grid)
{
    return fdk_error(ctx, scan_of(h), test_centred(h.columns ? h.columns : 128, ROWS, 1, 1.6), grid,
                     &BODY, &CORE, VXK_ROW_ENDS_EXTENDED);
}

static void expect_warning(const char *words)
{
    const char *heard = test_take_warnings();
    ck_assert_msg(words ? strstr(heard, words) != NULL : !*heard, "expected '%s', but heard '%s'",
                  words ? words : "", heard);
}

static vxk_image_desc slab(void)
{
    vxk_image_desc grid = test_centred(15, 37, 13, 5.5);
    grid.geometry.spacing[1] = 0.5;
    grid.geometry.origin[1] = -9;
    return grid;
}

START_TEST(helices_recover_the_density)
{
    const helix helices[] = {
        {.first = CONE, .pitch = 0.5, .turns = 6},
        {.first = CONE, .pitch = 1.3, .turns = 3},
        {.first = CONE, .pitch = -1.3, .turns = 3},
        {.first = CONE, .pitch = 1.3, .turns = -3, .shuffled = true},
        {.first = CONE, .pitch = 0.9, .turns = 4, .surge = 0.4},
        {{.sid = -200, .sdd = -320}, .pitch = 1.3, .turns = 3},
        {{.sid = 200, .sdd = 320, .in_plane_angle = 180}, .pitch = 1.3, .turns = 3},
        {{200, 320, .source_offset = {6, 0}, .detector_offset = {2, 3}}, .pitch = 1.2, .turns = 3},
        {{200, 320, .detector_offset = {40, 0}}, .pitch = 0.6, .turns = 5, .columns = 80},
        {.first = CONE, .pitch = 1.3, .turns = 3, .radius = 320},
        {{.sid = 200, .sdd = 320, .in_plane_angle = 0.5}, .pitch = 0.8, .turns = 4},
        {{.gantry_angle = 3}, .pitch = 2.8, .turns = 2, .columns = 80},
    };
    vxk_context *ctx = test_open(_i);
    for (size_t i = 0; i < sizeof helices / sizeof *helices; i++) {
        const double error = helix_error(ctx, helices[i], slab());
        /* The cone's own error; without the Hilbert term it is over 0.01. */
        ck_assert_msg(error < 0.002, "helix %zu is off by %g", i, error);
        expect_warning(NULL);
    }
    const vxk_transform oblique =
        vxk_transform_rigid((double[]){0.4, 0.9, -0.3}, (double[3]){0}, (double[3]){0});
    ck_assert_double_lt(
        helix_error(ctx, helices[1], test_turned(test_centred(5, 6, 7, 3), &oblique)), 0.002);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(helices_that_miss_voxels_are_named)
{
    vxk_context *ctx = test_open(_i);
    ck_assert_double_gt(helix_error(ctx, (helix){.first = CONE, .pitch = 2.2, .turns = 2}, slab()),
                        0.1);
    expect_warning("too high a pitch");
    ck_assert_double_gt(helix_error(ctx, (helix){.first = CONE, .pitch = 0.5, .turns = 1}, slab()),
                        0.1);
    expect_warning("but the volume spans -9 to 9");
    helix_error(ctx, (helix){.first = CONE, .pitch = 1, .turns = 0.4}, slab());
    expect_warning("too few to see any slice");
    helix_error(ctx, (helix){.first = CONE, .pitch = 1, .turns = 6, .surge = 3}, slab());
    expect_warning("is not helical");
    const helix displaced = {{200, 320, .detector_offset = {40, 0}}, 1.2, 3, .columns = 80};
    helix_error(ctx, displaced, slab());
    expect_warning("pitch for FDK with a displaced detector");
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_helix_in_slabs_has_the_same_bits)
{
    vxk_context *ctx = test_open(_i);
    const vxk_transform along_axis = {{{1, 0, 0, 0}, {0, 0, -1, 0}, {0, 1, 0, 0}}};
    const vxk_image_desc grid = test_turned(test_centred(29, 31, 41, 0.4), &along_axis);
    vxk_scan *scan = scan_of((helix){.first = CONE, .pitch = 1.2, .turns = 2});
    vxk_image *views = test_projected(test_centred(40, ROWS, 1, 1.6), &BODY, 1, scan);
    vxk_image *whole = test_image(ctx, grid, NULL), *split = test_image(NULL, grid, NULL);
    const vxk_fdk_opts o = {.struct_size = sizeof o, .device_bytes = 220 << 10};
    assert_ok(vxk_fdk(ctx, whole, views, scan, NULL));
    assert_ok(vxk_fdk(ctx, split, views, scan, &o));
    test_assert_same_bits(split, whole);
    vxk_image_release(views);
    vxk_image_release(whole);
    vxk_image_release(split);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(an_object_wider_than_the_detector_keeps_its_density)
{
    static const struct {
        vxk_scan_view first;
        double arc;
        int64_t columns;
    } scans[] = {
        {{.sid = 200, .sdd = 320}, 360, 56},
        {{.sid = 200, .sdd = 320}, 220, 56},
        {{.sid = 200, .sdd = 320, .detector_offset = {-16, 0}}, 360, 36},
        {{.gantry_angle = 3}, 180, 35},
    };
    const vxk_ellipsoid field = {1, {0}, {24, 24, 24}, {0}};
    const vxk_image_desc grid = test_centred(17, 1, 17, 3);
    vxk_context *ctx = test_open(_i);
    for (size_t i = 0; i < sizeof scans / sizeof *scans; i++)
        for (int ends = VXK_ROW_ENDS_EXTENDED; ends <= VXK_ROW_ENDS_ZERO; ends++) {
            const double error =
                fdk_error(ctx, test_orbit(scans[i].first, TURN, scans[i].arc),
                          test_centred(scans[i].columns, 3, 1, 1.6), grid, &BODY, &field, ends);
            ck_assert_msg(ends ? error > 0.3 : error < 0.02, "scan %zu is off by %g", i, error);
            expect_warning("truncated");
        }
    vxk_context_release(ctx);
}
END_TEST

/* The detector spans 0.85 of a thin shell's length, so some rows end on its inner wall. */
START_TEST(a_barely_cut_skull_keeps_its_brain)
{
    static const vxk_ellipsoid head[] = {{.density = 1, .radii = {69, 1e4, 92}},
                                         {.density = -0.8, .radii = {66, 1e4, 87.5}}};
    vxk_context *ctx = test_open(_i);
    vxk_scan *scan = test_orbit((vxk_scan_view){0}, 120, 180);
    vxk_image *views = test_projected(test_centred(156, 1, 1, 1), head, 2, scan);
    vxk_image *brain = test_image(ctx, test_centred(21, 1, 21, 4), NULL);
    test_take_warnings();
    assert_ok(vxk_fdk(ctx, brain, views, scan, NULL));
    expect_warning("truncated");
    double *values = test_values(brain), mean = 0;
    for (size_t i = 0; i < test_voxels(brain); i++)
        mean += values[i] / (double)test_voxels(brain);
    /* What was not measured is only estimated. An ellipse alone leaves it 12% low. */
    ck_assert_double_eq_tol(mean, 0.2, 0.08 * 0.2);
    free(values);
    vxk_image_release(brain);
    vxk_image_release(views);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(noisy_rows_that_end_in_air_keep_their_bits)
{
    vxk_context *ctx = test_open(_i);
    vxk_scan *scan = test_orbit(CONE, 40, 360);
    const vxk_ellipsoid ball = {1, {0}, {9, 9, 9}, {0}};
    vxk_image *exact = test_projected(test_centred(48, 31, 1, 1.6), &ball, 1, scan), *volumes[2];
    double *values = test_values(exact);
    uint64_t seed = 1;
    for (size_t i = 0; i < test_voxels(exact); i++)
        values[i] += 2 * test_uniform(&seed) - 0.7; /* The beam has drifted too. */
    vxk_image *views = test_image(ctx, vxk_image_describe(exact), values);
    for (int ends = 0; ends < 2; ends++) {
        const vxk_fdk_opts o = {.struct_size = sizeof o, .row_ends = ends};
        volumes[ends] = test_image(ctx, test_centred(11, 11, 11, 3), NULL);
        assert_ok(vxk_fdk(ctx, volumes[ends], views, scan, &o));
    }
    test_assert_same_bits(volumes[0], volumes[1]);
    free(values);
    vxk_image *const images[] = {exact, views, volumes[0], volumes[1]};
    for (int i = 0; i < 4; i++)
        vxk_image_release(images[i]);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_short_scan_with_a_displaced_detector_is_right_or_named)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc stack = test_centred(100, 3, 1, 1.6), grid = test_centred(17, 1, 17, 3);
    /* The narrow side reaches 30 mm from the axis. */
    const vxk_ellipsoid small = {1, {1, 0, 0}, {27, 90, 27}, {0}};
    const vxk_ellipsoid inner = {1, {0}, {20, 20, 20}, {0}};
    for (int side = -1; side <= 1; side += 2) {
        vxk_scan_view view = CONE;
        view.detector_offset[0] = 30 * side;
        double error = fdk_error(ctx, test_orbit(view, TURN, 200), stack, grid, &small, &inner, 0);
        ck_assert_double_lt(error, 0.003);
        expect_warning(NULL);
        error = fdk_error(ctx, test_orbit(view, TURN, 270), stack, grid, &BODY, &inner, 0);
        ck_assert_double_lt(error, 0.01);
        expect_warning("passes the narrow side of a displaced detector, 30.");
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(cylindrical_detectors_recover_the_density)
{
    static const struct {
        vxk_scan_view first;
        double arc, radius;
        int64_t columns;
    } scans[] = {
        {{.sid = 100, .sdd = 160}, 360, 160, 128},
        {{100, 160, 40, .source_offset = {5, 1}, .detector_offset = {3, 2}}, -260, 160, 128},
        {{.sid = 100, .sdd = 160, .detector_offset = {-40, 0}}, 360, 125, 80},
        {{.sid = 100, .sdd = 160, .in_plane_angle = 2}, 360, 700, 136},
    };
    const vxk_image_desc grid = test_centred(17, 3, 17, 4.5);
    vxk_context *ctx = test_open(_i);
    for (size_t i = 0; i < sizeof scans / sizeof *scans; i++) {
        const vxk_scan_opts o = {.struct_size = sizeof o, .detector_radius = scans[i].radius};
        vxk_scan *scan;
        assert_ok(vxk_scan_create_orbit(&scans[i].first, 2 * TURN, scans[i].arc, &o, &scan));
        const double error = fdk_error(ctx, scan, test_centred(scans[i].columns, 21, 1, 1.6), grid,
                                       &BODY, &CORE, VXK_ROW_ENDS_EXTENDED);
        ck_assert_msg(error < 0.01, "scan %zu is off by %g", i, error); /* The cone's own. */
        expect_warning(NULL);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(sart_takes_a_cylindrical_detector)
{
    const vxk_scan_view first = {.sid = 60, .sdd = 100};
    const vxk_scan_opts shape = {.struct_size = sizeof shape, .detector_radius = 100};
    const vxk_ellipsoid rod = {1, {14, 0, -9}, {13, 400, 13}, {0}};
    const vxk_ellipsoid core = {1, {14, 0, -9}, {10, 400, 10}, {0}};
    const vxk_sart_opts o = {.struct_size = sizeof o, .iterations = 4};
    vxk_context *ctx = test_open(_i);
    vxk_scan *scan;
    assert_ok(vxk_scan_create_orbit(&first, TURN, 360, &shape, &scan));
    vxk_image *views = test_projected(test_centred(128, 1, 1, 1), &rod, 1, scan);
    vxk_image *volume = test_image(ctx, test_centred(64, 1, 64, 1), NULL);
    assert_ok(vxk_sart(ctx, volume, views, scan, &o));
    ck_assert_double_lt(test_density_error(volume, &core, 1), 0.06); /* The edge's ringing. */
    vxk_image_release(views);
    vxk_image_release(volume);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    if (!test_wants_single_threads())
        return;
    test_on_backends(tc, cylindrical_detectors_recover_the_density);
    test_on_backends(tc, sart_takes_a_cylindrical_detector);
    test_on_backends(tc, helices_recover_the_density);
    test_on_backends(tc, helices_that_miss_voxels_are_named);
    test_on_backends(tc, a_helix_in_slabs_has_the_same_bits);
    test_on_backends(tc, an_object_wider_than_the_detector_keeps_its_density);
    test_on_backends(tc, a_barely_cut_skull_keeps_its_brain);
    test_on_backends(tc, noisy_rows_that_end_in_air_keep_their_bits);
    test_on_backends(tc, a_short_scan_with_a_displaced_detector_is_right_or_named);
}
