/* The formats that the detect command writes. */
#include "support/files.h"
#include "support/tool.h"

#include <voxkern/io.h>

/* One voxel, at (118, 24, 20) mm. */
static const char *save_spot(void)
{
    static double values[25][30][40];
    values[10][12][9] = 1;
    const vxk_image_desc desc = {
        .type = VXK_F32, .size = {40, 30, 25}, .geometry = {.origin = {100}, .spacing = {2, 2, 2}}};
    vxk_image *image = test_image(NULL, desc, (double *)values);
    const char *path = test_path("in.mha");
    assert_ok(vxk_write_image(path, image, NULL));
    vxk_image_release(image);
    return path;
}

START_TEST(peaks_are_written_in_the_format_that_is_named)
{
    static const char *const names[] = {"p.mrk.json", "p.fcsv", "p.tag"};
    static const double want[3] = {118, 24, 20};
    const char *in = save_spot();
    for (int i = 0; i < 3; i++) {
        vxk_points *points;
        assert_tool(0, "", "detect", in, "-o", test_path(names[i]));
        assert_ok(vxk_read_points(test_path(names[i]), NULL, &points));
        ck_assert_uint_eq(points->count, 1);
        for (int a = 0; a < 3; a++) /* Float rounding in the fit. */
            ck_assert_double_eq_tol(points->positions[a], want[a], 1e-3);
        vxk_points_release(points);
    }
    assert_tool(0, "", "detect", in, "-o", test_path("p.tsv"));
    char *text = test_load(test_path("p.tsv"), NULL);
    ck_assert(strstr(text, "x\ty\tz\tvalue\t") == text && !strchr(text, ','));
    free(text);
}
END_TEST

START_TEST(other_formats_are_refused)
{
    const char *in = save_spot();
    assert_tool(2, "written as a table", "detect", in, "-o", test_path("p.nii.gz"));
    assert_tool(2, "written as a table", "detect", in, "-o", test_path("p.xlsx"));
    assert_tool(2, "is a PNG", "detect", in, "-o", test_path("p.csv"), "--png", test_path("p.tif"));
    ck_assert(!test_file_exists(test_path("p.nii.gz")) && !test_file_exists(test_path("p.csv")));
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, peaks_are_written_in_the_format_that_is_named);
    tcase_add_test(tc, other_formats_are_refused);
}
