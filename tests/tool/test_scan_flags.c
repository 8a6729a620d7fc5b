/* Each number of the cone-beam commands' flags reaches its own place. */
#include "support/tool.h"

#include <voxkern/io.h>

static vxk_image *load(const char *path)
{
    vxk_image *image;
    assert_ok(vxk_read_image(NULL, path, NULL, &image));
    return image;
}

static void expect_same_pixels(const char *path, const vxk_image *reference, double tolerance)
{
    vxk_image *image = load(path);
    double *want = test_values(reference);
    test_assert_close(image, want, tolerance);
    free(want);
    vxk_image_release(image);
}

START_TEST(an_ellipsoid_is_drawn_on_a_centred_grid)
{
    const vxk_ellipsoid tilted = {
        .density = 2, .centre = {1, -2, 3}, .radii = {9, 5, 3}, .rotation = {0, M_PI / 6, 0}};
    const vxk_image_desc desc = {.type = VXK_F32,
                                 .size = {21, 10, 12},
                                 .geometry = {.origin = {-10, -9, -8.25}, .spacing = {1, 2, 1.5}}};
    vxk_image *want = test_image(NULL, desc, NULL);
    assert_ok(vxk_phantom_draw(want, &tilted, 1));
    const char *path = test_path("a.mha");
    assert_tool(0, "", "phantom", path, "--size", "21,10,12", "--spacing", "1,2,1.5", "--ellipsoid",
                "2,1,-2,3,9,5,3,30");
    expect_same_pixels(path, want, 0);
    assert_tool(0, "origin       -10, -9, -8.25 mm", "info", path);
    assert_tool(0, "", "phantom", path, "--size", "4", "--origin", "1,2,3");
    assert_tool(0, "origin       1, 2, 3 mm", "info", path);
    vxk_image_release(want);
}
END_TEST

START_TEST(an_orbit_has_every_number)
{
    const char *path = test_path("a.xml");
    assert_tool(0, "", "geometry", path, "--views", "4", "--sid", "300", "--sdd", "500", "--arc",
                "200", "--first-angle", "10", "--detector-offset", "1,2", "--source-offset", "3,4",
                "--out-of-plane", "5", "--in-plane", "6");
    vxk_scan *scan = NULL;
    assert_ok(vxk_read_scan(path, &scan));
    ck_assert_int_eq(vxk_scan_count(scan), 4);
    const vxk_scan_view *last = &vxk_scan_views(scan)[3];
    const double got[] = {last->sid,
                          last->sdd,
                          last->gantry_angle,
                          last->detector_offset[0],
                          last->detector_offset[1],
                          last->source_offset[0],
                          last->source_offset[1],
                          last->out_of_plane_angle,
                          last->in_plane_angle};
    const double want[] = {300, 500, 160, 1, 2, 3, 4, 5, 6};
    for (size_t i = 0; i < sizeof want / sizeof *want; i++)
        ck_assert_double_eq_tol(got[i], want[i], 1e-12);
    vxk_scan_release(scan);
}
END_TEST

static void save_placed(const char *path, const vxk_image *views, vxk_geometry geometry)
{
    vxk_image *placed = NULL;
    assert_ok(vxk_image_view(views, &geometry, &placed));
    assert_ok(vxk_write_image(path, placed, NULL));
    vxk_image_release(placed);
}

/* The same projections, with a wrong origin or pitch in their header, give the same volume. */
START_TEST(centre_and_pixel_correct_a_header)
{
    const char *method = _i ? "sart" : "fdk", *scan = test_path("a.xml"), *out = test_path("o.mha");
    const char *right = test_path("right.mha"), *wrong = test_path("wrong.mha");
    assert_tool(0, "", "geometry", scan, "--views", "12", "--sid", "300", "--sdd", "500");
    assert_tool(0, "", "phantom", right, "--geometry", scan, "--size", "20,14", "--spacing", "2,3",
                "--ellipsoid", "1,1,-2,1,5,5,5");
    assert_tool(0, "", method, right, out, "--geometry", scan, "--size", "16");
    vxk_image *views = load(right), *want = load(out);

    save_placed(wrong, views, (vxk_geometry){.origin = {-15, -15}, .spacing = {2, 3, 1}});
    assert_tool(0, "", method, wrong, out, "--geometry", scan, "--size", "16", "--centre");
    expect_same_pixels(out, want, 0);
    save_placed(wrong, views, (vxk_geometry){0});
    assert_tool(0, "", method, wrong, out, "--geometry", scan, "--size", "16", "--pixel", "2,3");
    expect_same_pixels(out, want, 0);
    vxk_image_release(views);
    vxk_image_release(want);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, an_ellipsoid_is_drawn_on_a_centred_grid);
    tcase_add_test(tc, an_orbit_has_every_number);
    tcase_add_loop_test(tc, centre_and_pixel_correct_a_header, 0, 2);
}
