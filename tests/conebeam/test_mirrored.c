/* Negative distances. A view with them is an ordinary one whose detector is numbered from its other
 * side, so each scan here has an ordinary twin that must give the same results and warnings. */
#include "reference/conebeam.h"
#include "support/files.h"

enum {
    VIEWS = 40
};

static const vxk_ellipsoid EGG = {.density = 1,
                                  .centre = {2.1, -1.3, 1.2},
                                  .radii = {12.5, 7.5, 9.5},
                                  .rotation = {0.3, 0.5, 0.2}};

/* No ray runs at exactly 45 degrees, where the reference may take the other main axis. */
static const struct {
    vxk_scan_view view;
    double arc;
} SCANS[] = {
    {{.sid = 150, .sdd = 260, .gantry_angle = 2}, 360},
    {{.sid = 150, .sdd = 260, .gantry_angle = 21}, 230},
    {{.sid = 150, .sdd = 260, .gantry_angle = 2, .detector_offset = {22, 2}}, 360},
    {{.sid = 150,
      .sdd = 260,
      .out_of_plane_angle = 3,
      .in_plane_angle = -4,
      .detector_offset = {-6, 1},
      .source_offset = {9, -2}},
     -240},
};

/* Half a turn about x' reverses y' and z'. */
static vxk_scan_view mirrored(vxk_scan_view view)
{
    view.sid = -view.sid;
    view.sdd = -view.sdd;
    view.out_of_plane_angle += 180;
    view.in_plane_angle = -view.in_plane_angle;
    view.detector_offset[1] = -view.detector_offset[1];
    view.source_offset[1] = -view.source_offset[1];
    return view;
}

/* The same as RTK writes it, with the half turn made of the other two angles. */
static vxk_scan_view mirrored_as_in_rtk(vxk_scan_view view)
{
    vxk_scan_view result = mirrored(view);
    result.gantry_angle += 180;
    result.out_of_plane_angle = -view.out_of_plane_angle;
    result.in_plane_angle += 180;
    return result;
}

static vxk_image_desc detector(bool rows_run_down)
{
    const vxk_transform flip = {{{1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, 1, 0}}};
    const vxk_image_desc plain = test_centred(37, 27, VIEWS, 2);
    return rows_run_down ? test_turned(plain, &flip) : plain;
}

enum {
    PHANTOM,
    FORWARD,
    BACK,
    ADJOINT,
    FDK,
    SART,
    RESULTS
};

static void run_all(vxk_context *ctx, vxk_scan_view first, double arc, vxk_image *results[RESULTS])
{
    const vxk_image_desc volume = test_centred(17, 12, 18, 2), stack = detector(first.sdd < 0);
    const vxk_project_opts checked = {.struct_size = sizeof checked, .check_input = 1};
    const vxk_sart_opts once = {.struct_size = sizeof once, .iterations = 1, .subset_size = 8};
    vxk_scan *scan = test_orbit(first, VIEWS, arc);
    vxk_image *drawn = test_drawn(volume, &EGG, 1), *exact = test_projected(stack, &EGG, 1, scan);
    results[PHANTOM] = exact;
    for (int i = FORWARD; i < RESULTS; i++)
        results[i] = test_image(ctx, i == FORWARD ? stack : volume, NULL);
    test_take_warnings();
    assert_ok(vxk_forward_project(ctx, results[FORWARD], drawn, scan, &checked));
    assert_ok(vxk_back_project(ctx, results[BACK], exact, scan, &checked));
    assert_ok(vxk_forward_project_adjoint(ctx, results[ADJOINT], exact, scan, &checked));
    assert_ok(vxk_fdk(ctx, results[FDK], exact, scan, NULL));
    assert_ok(vxk_sart(ctx, results[SART], exact, scan, &once));
    const char *heard = test_take_warnings();
    ck_assert_str_eq(heard, "");

    double *want = ref_forward_project(drawn, &stack, scan, VXK_EDGE_CLIPPED);
    test_assert_close(results[FORWARD], want, 2e-4); /* Rounding in sums of up to 25. */
    free(want);
    vxk_ellipsoid core = EGG;
    for (int a = 0; a < 3; a++)
        core.radii[a] -= 4;
    /* Few views streak; a wrong sign or weight is off by about 1. */
    ck_assert_double_lt(test_density_error(results[FDK], &core, 1), 0.1);
    vxk_image_release(drawn);
    vxk_scan_release(scan);
}

static void assert_twins(const vxk_image *got, const vxk_image *twin)
{
    double *want = test_values(twin), largest = 0;
    for (size_t i = 0; i < test_voxels(twin); i++)
        largest = fmax(largest, fabs(want[i]));
    test_assert_close(got, want, 1e-4 * largest); /* Only the rounding differs. */
    free(want);
}

START_TEST(every_operation_agrees_with_the_ordinary_twin)
{
    vxk_context *ctx = test_open(_i);
    for (size_t s = 0; s < sizeof SCANS / sizeof *SCANS; s++) {
        vxk_image *want[RESULTS], *got[2][RESULTS];
        run_all(ctx, SCANS[s].view, SCANS[s].arc, want);
        run_all(ctx, mirrored(SCANS[s].view), SCANS[s].arc, got[0]);
        run_all(ctx, mirrored_as_in_rtk(SCANS[s].view), SCANS[s].arc, got[1]);
        for (int i = 0; i < RESULTS; i++) {
            for (int way = 0; way < 2; way++) {
                assert_twins(got[way][i], want[i]);
                vxk_image_release(got[way][i]);
            }
            vxk_image_release(want[i]);
        }
    }
    vxk_context_release(ctx);
}
END_TEST

/* FDK of a scan that rises by `rise` millimetres in all. */
static vxk_status reconstruct(vxk_context *ctx, double sid, double sdd, double rise)
{
    vxk_scan_view views[VIEWS];
    for (int i = 0; i < VIEWS; i++) {
        const double height = rise * (i - VIEWS / 2.0) / VIEWS;
        views[i] = mirrored((vxk_scan_view){.sid = sid,
                                            .sdd = sdd,
                                            .gantry_angle = 360.0 * i / VIEWS,
                                            .detector_offset = {0, height},
                                            .source_offset = {0, height}});
    }
    vxk_scan *scan;
    assert_ok(vxk_scan_create(views, VIEWS, NULL, &scan));
    vxk_image *stack = test_projected(detector(true), &EGG, 1, scan);
    vxk_image *volume = test_image(ctx, test_centred(17, 12, 18, 2), NULL);
    test_take_warnings();
    const vxk_status st = vxk_fdk(ctx, volume, stack, scan, NULL);
    vxk_image_release(volume);
    vxk_image_release(stack);
    vxk_scan_release(scan);
    return st;
}

START_TEST(bad_scans_are_still_named)
{
    vxk_context *ctx = test_open(0);
    assert_ok(reconstruct(ctx, 260, 150, 0));
    ck_assert_ptr_nonnull(strstr(test_take_warnings(), "the detector is 150 mm from the source"));
    assert_ok(reconstruct(ctx, 150, 260, 60));
    ck_assert_ptr_nonnull(strstr(test_take_warnings(), "the helix"));
    assert_fails(reconstruct(ctx, 15, 260, 0), VXK_ERR_ARG,
                 "the source is 15 mm from the isocentre, and the volume reaches 19 mm");
    vxk_scan *scan;
    assert_fails(vxk_scan_create(&(vxk_scan_view){.sid = -5, .sdd = 9}, 1, NULL, &scan),
                 VXK_ERR_ARG, "the same sign");
    assert_fails(vxk_scan_create(&(vxk_scan_view){.sdd = -9}, 1, NULL, &scan), VXK_ERR_ARG,
                 "source-to-isocentre distance of 0");
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, every_operation_agrees_with_the_ordinary_twin);
    tcase_add_test(tc, bad_scans_are_still_named);
}
