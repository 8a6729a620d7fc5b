/* The align-views command, on the tool's own simulation. */
#include "support/files.h"
#include "support/tool.h"

#include <voxkern/io.h>

static const double PIXEL = 0.0005;

/* Within a fifth of a pixel of the truth, at the corners of a box half the view's size. */
static void assert_true(const vxk_transform *got, const char *truth_name)
{
    vxk_transform truth;
    assert_ok(vxk_read_transform(test_path(truth_name), NULL, &truth));
    for (int corner = 0; corner < 8; corner++) {
        double at[3], first[3], second[3];
        for (int a = 0; a < 3; a++)
            at[a] = PIXEL * (corner >> a & 1 ? 72 : 24);
        vxk_transform_point(got, at, first);
        vxk_transform_point(&truth, at, second);
        for (int a = 0; a < 3; a++)
            ck_assert_double_eq_tol(first[a], second[a], 0.2 * PIXEL);
    }
}

START_TEST(views_align_and_an_unrelated_one_loses_its_old_transform)
{
    const char *first = test_path("a/view0.tif"), *second = test_path("a/view1.tif");
    const char *folder = test_path("t"), *project = test_path("p.xml");
    vxk_transform got[2];
    assert_tool(0, "view3.tfm", "simulate", "views", test_path("a"), "--size", "96");
    assert_tool(0, "used", "align-views", first, second, "-o", folder);
    assert_ok(vxk_read_transform(test_path("t/view1.tfm"), NULL, got));
    assert_true(got, "a/view1.tfm");

    assert_tool(0, "\"state\": \"used\"", "align-views", first, second, "-o", project, "--json",
                "--start", folder, "--search-distance", "1");
    const vxk_image_desc desc = {.size = {96, 96, 32},
                                 .geometry.spacing = {PIXEL, PIXEL, 3 * PIXEL}};
    const vxk_view_file files[2] = {{.path = first, .desc = desc}, {.path = second, .desc = desc}};
    assert_ok(vxk_read_view_transforms(project, files, 2, NULL, got, NULL));
    assert_true(&got[1], "a/view1.tfm");
    assert_tool(1, "would replace", "align-views", first, second, "-o", project, "--start",
                project);
    assert_tool(3, "only in a mirror", "align-views", first, second, "-o", project, "--mirrored",
                "1");

    assert_tool(0, "", "simulate", "views", test_path("b"), "--size", "96", "--seed", "2");
    const tool_run *run =
        assert_tool(3, "b/view1.tif is not placed", "align-views", first, test_path("b/view1.tif"),
                    "-o", folder, "--sigma", "1.5,1.5,1.25");
    ck_assert_ptr_nonnull(strstr(run->out, "not placed"));
    ck_assert(test_file_exists(test_path("t/view0.tfm")) &&
              !test_file_exists(test_path("t/view1.tfm")));
}
END_TEST

START_TEST(bad_flags_are_usage_errors)
{
    assert_tool(2, "at least two", "align-views", "a.tif", "-o", "t");
    assert_tool(2, "-o transforms", "align-views", "a.tif", "b.tif");
    assert_tool(2, "from 0 to 1", "align-views", "a.tif", "b.tif", "-o", "t", "--mirrored", "2");
    assert_tool(2, "above 0", "align-views", "a.tif", "b.tif", "-o", "t", "--spacing", "1,1,0");
    assert_tool(2, "or three", "align-views", "a.tif", "b.tif", "-o", "t", "--sigma", "1,1");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, views_align_and_an_unrelated_one_loses_its_old_transform);
    tcase_add_test(tc, bad_flags_are_usage_errors);
}
