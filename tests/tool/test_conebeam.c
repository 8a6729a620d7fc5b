#include "reference/conebeam.h"
#include "support/tool.h"

#include <voxkern/io.h>

#define BALL "0.02,6,-4,3,20,20,20"
static const vxk_ellipsoid CORE = {1, {6, -4, 3}, {12, 12, 12}, {0}};

typedef struct files {
    const char *scan, *views, *truth, *out;
} files;

static files simulate(void)
{
    const files f = {test_path("scan.xml"), test_path("views.mha"), test_path("truth.mha"),
                     test_path("out.mha")};
    assert_tool(0, "", "geometry", f.scan, "--views", "60", "--sid", "300", "--sdd", "500");
    assert_tool(0, "", "phantom", f.views, "--geometry", f.scan, "--size", "48,44", "--spacing",
                "2.5", "--ellipsoid", BALL);
    assert_tool(0, "", "phantom", f.truth, "--size", "32", "--spacing", "2", "--ellipsoid", BALL);
    return f;
}

static vxk_image *load(const char *path)
{
    vxk_image *image;
    assert_ok(vxk_read_image(NULL, path, NULL, &image));
    return image;
}

static void expect_ball(const char *path, double share)
{
    vxk_image *volume = load(path);
    ck_assert_double_lt(test_density_error(volume, &CORE, 0.02), 0.02 * share);
    vxk_image_release(volume);
}

START_TEST(a_simulated_scan_reconstructs)
{
    const files f = simulate();
    assert_tool(0, "", "fdk", f.views, f.out, "--geometry", f.scan, "--like", f.truth, "--window",
                "hann", "--memory", "128K");
    expect_ball(f.out, 0.02);
    assert_tool(0, "iteration,residual\n1,", "sart", f.views, f.out, "--geometry", f.scan, "--size",
                "32", "--spacing", "2", "--subset", "2", "--positive", "--residuals");
    expect_ball(f.out, 0.05);

    assert_tool(0, "", "project", f.truth, f.out, "--geometry", f.scan, "--like", f.views);
    vxk_image *got = load(f.out), *exact = load(f.views);
    double *want = test_values(exact);
    test_assert_close(got, want,
                      0.25); /* Rays that graze a ball of 2 mm voxels; chords reach 0.8. */
    free(want);
    vxk_image_release(got);
    vxk_image_release(exact);
}
END_TEST

START_TEST(raw_counts_without_a_geometry_reconstruct)
{
    const files f = simulate();
    const char *raw = test_path("raw.nrrd");
    vxk_image *views = load(f.views);
    double *counts = test_values(views);
    for (size_t i = 0; i < test_voxels(views); i++)
        counts[i] = rint(100 + 50000 * exp(-counts[i]));
    vxk_image *image =
        test_image(NULL, (vxk_image_desc){.type = VXK_U16, .size = {48, 44, 60}}, counts);
    assert_ok(vxk_write_image(raw, image, NULL));

    assert_tool(1, "check the origin", "fdk", raw, f.out, "--geometry", f.scan, "--like", f.truth);
    for (int sart = 0; sart < 2; sart++) {
        assert_tool(0, "", sart ? "sart" : "fdk", raw, f.out, "--geometry", f.scan, "--like",
                    f.truth, "--pixel", "2.5", "--flat-value", "50100", "--dark-value", "100");
        expect_ball(f.out, 0.08); /* Unfiltered, both show the aliasing of coarse pixels. */
    }
    free(counts);
    vxk_image_release(image);
    vxk_image_release(views);
}
END_TEST

START_TEST(mistakes_are_named_and_leave_no_file)
{
    const files f = simulate();
    const char *weights = test_path("weights.txt");
    assert_ok(vxk_write_file(weights, "1 0.5\n", 6));
    assert_tool(2, "--geometry", "fdk", f.views, f.out, "--like", f.truth);
    assert_tool(2, "--like IMAGE", "sart", f.views, f.out, "--geometry", f.scan);
    assert_tool(2, "--lambda is 0", "sart", f.views, f.out, "--geometry", f.scan, "--size", "8",
                "--lambda", "0");
    assert_tool(2, "whole numbers", "phantom", f.out, "--size", "1e9");
    assert_tool(2, "isocentre distance of 0", "geometry", f.out, "--views", "9", "--sdd", "5");
    assert_tool(1, "has 2 numbers, but the geometry has 60", "sart", f.views, f.out, "--geometry",
                f.scan, "--size", "8", "--weights", weights);
    assert_tool(1, "32 views, but the geometry has 60", "fdk", f.truth, f.out, "--geometry", f.scan,
                "--size", "8");
    assert_tool(1, "inside the volume", "fdk", f.views, f.out, "--geometry", f.scan, "--size", "8",
                "--spacing", "100");
    ck_assert(!test_file_exists(f.out));
}
END_TEST

START_TEST(a_second_input_does_not_replace_the_first)
{
    assert_tool(2, "--flat is given more than once", "fdk", "in.mha", "out.mha", "--geometry",
                "g.xml", "--size", "8", "--flat", "a.tif", "--flat", "b.tif");
    assert_tool(2, "--geometry is given more than once", "sart", "in.mha", "out.mha", "--geometry",
                "g.xml", "--size", "8", "--geometry", "h.xml");
    assert_tool(2, "--start is given more than once", "sart", "in.mha", "out.mha", "--geometry",
                "g.xml", "--size", "8", "--start", "a.mha", "--start", "b.mha");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_second_input_does_not_replace_the_first);
    tcase_add_test(tc, a_simulated_scan_reconstructs);
    tcase_add_test(tc, raw_counts_without_a_geometry_reconstruct);
    tcase_add_test(tc, mistakes_are_named_and_leave_no_file);
}
