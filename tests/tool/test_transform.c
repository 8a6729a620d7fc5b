/* What `voxkern transform` decides by itself: dimensions, and the image that points belong to. */
#include <voxkern/io.h>

#include "support/files.h"
#include "support/tool.h"

static const char *planar_shift(void)
{
    return test_save_text("shift.tfm",
                          "Transform: TranslationTransform_double_2_2\nParameters: 3e-7 4e-7\n");
}

START_TEST(a_2d_transform_stays_2d_unless_told)
{
    const char *out = test_path("out.tfm");
    assert_tool(0, "", "transform", planar_shift(), "--invert", "-o", out);
    char *text = test_load(out, NULL);
    ck_assert_ptr_nonnull(strstr(text, "_2_2\nParameters: 1 "));
    free(text);
    assert_tool(0, "", "transform", planar_shift(), "--dimensions", "3", "-o", out);
    text = test_load(out, NULL);
    ck_assert_ptr_nonnull(strstr(text, "_3_3"));
    free(text);
    assert_tool(2, "--dimensions", "transform", planar_shift(), "--dimensions", "4");
}
END_TEST

START_TEST(small_lengths_are_readable)
{
    ck_assert_ptr_nonnull(strstr(assert_tool(0, "", "transform", planar_shift())->err, " nm"));
}
END_TEST

START_TEST(voxels_belong_to_the_image_where_the_points_start)
{
    const char *image =
        test_save_text("a.nrrd", "NRRD0004\ntype: uchar\ndimension: 3\n"
                                 "sizes: 1 1 2\nspacings: 2 3 4\nencoding: raw\n\nab");
    const char *points = test_save_text("p.csv", "i,j,k\n1,1,1\n");
    const char *twice = test_save_text("a.4x4", "2 0 0 0\n0 2 0 0\n0 0 2 0\n");
    assert_tool(0, "\n4,6,8\n", "transform", twice, "--points", points, "--fixed", image);
    assert_tool(0, "\n1,1.5,2\n", "transform", twice, "--points", points, "--moving", image,
                "--invert");
    const tool_run *run =
        assert_tool(0, "", "transform", twice, "--points", points, "--moving", image);
    ck_assert_ptr_nonnull(strstr(run->err, "voxel indices"));
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_2d_transform_stays_2d_unless_told);
    tcase_add_test(tc, small_lengths_are_readable);
    tcase_add_test(tc, voxels_belong_to_the_image_where_the_points_start);
}
