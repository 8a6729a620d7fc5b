/* The commands info, convert and transform. */
#include "support/files.h"
#include "support/tool.h"

static const char *two_frames(void)
{
    return test_save_text("in.mha", "NDims = 4\nDimSize = 2 1 1 2\nElementSpacing = 2 3 4 1\n"
                                    "TransformMatrix = 0 -1 0 0 1 0 0 0 0 0 1 0 0 0 0 1\n"
                                    "ElementType = MET_UCHAR\nElementDataFile = LOCAL\nABCD");
}

static const char *shift_xfm(void)
{
    return test_save_text("shift.xfm", "MNI Transform File\nTransform_Type = Linear;\n"
                                       "Linear_Transform = 1 0 0 10 0 1 0 20 0 0 1 30;\n");
}

static const char *doubling_tfm(void)
{
    return test_save_text("doubling.tfm", "Transform: ScaleTransform_double_3_3\n"
                                          "Parameters: 2 2 2\nFixedParameters: 0 0 0\n");
}

START_TEST(info_describes_a_file)
{
    assert_tool(0, "spacing      2 x 3 x 4 mm", "info", two_frames());
    assert_tool(0, "orientation  ALS", "info", two_frames());
    assert_tool(0, "\"frames\": 2", "info", two_frames(), "--json");
    assert_tool(1, "absent.nii", "info", test_path("absent.nii"));
}
END_TEST

START_TEST(convert_takes_a_frame_and_a_type)
{
    const char *out = test_path("out.pgm");
    const tool_run *run = assert_tool(0, "", "convert", two_frames(), out, "--frame", "1");
    ck_assert(strstr(run->err, "PGM cannot hold") && !strstr(run->err, "frames"));
    char *text = test_load(out, NULL);
    ck_assert_str_eq(text, "P5\n2 1\n255\nCD");
    free(text);
    run = assert_tool(0, "", "convert", two_frames(), test_path("out.nrrd"), "--type", "f32",
                      "--compress");
    ck_assert(strstr(run->err, "has 2 frames"));
    assert_tool(0, "NRRD, compressed\ntype         f32", "info", test_path("out.nrrd"));
    assert_tool(1, "frames 0 to 1", "convert", two_frames(), test_path("no.nii"), "--frame", "2");
    assert_tool(2, "--type", "convert", two_frames(), test_path("no.nii"), "--type", "f16");
    ck_assert(!test_file_exists(test_path("no.nii")));
}
END_TEST

START_TEST(points_go_the_way_of_the_file_unless_told)
{
    const char *points = test_save_text("p.csv", "x,y,z\n1,2,3\n");
    assert_tool(0, "\n11,22,33\n", "transform", shift_xfm(), "--points", points, "--ras");
    assert_tool(0, "\n-9,-18,33\n", "transform", shift_xfm(), "--points", points);
    assert_tool(0, "\n11,22,-27\n", "transform", shift_xfm(), "--points", points, "--from",
                "fixed");
    assert_tool(0, "\n2,4,6\n", "transform", doubling_tfm(), "--points", points);
    assert_tool(0, "", "transform", doubling_tfm(), "--invert", "--points", points, "-o",
                test_path("p.tag"));
    char *text = test_load(test_path("p.tag"), NULL);
    ck_assert(strstr(text, " -0.5 -1 1.5 "));
    free(text);
}
END_TEST

START_TEST(transforms_compose_in_the_order_given)
{
    const char *out = test_path("both.tfm");
    assert_tool(2, "--from", "transform", shift_xfm(), doubling_tfm());
    assert_tool(0, "", "transform", shift_xfm(), doubling_tfm(), "--from", "fixed", "-o", out);
    assert_tool(0, "2 0 0 20\n0 2 0 40\n0 0 2 -60\n", "transform", out);
    assert_tool(0, "2 0 0 10\n0 2 0 20\n0 0 2 -30\n", "transform", shift_xfm(), doubling_tfm(),
                "--from", "moving");
}
END_TEST

START_TEST(fsl_needs_its_images)
{
    const char *out = test_path("flirt.mat"), *image = two_frames();
    assert_tool(1, "--fixed", "transform", doubling_tfm(), "-o", out, "--output-format", "fsl");
    assert_tool(0, "", "transform", doubling_tfm(), "-o", out, "--output-format", "fsl", "--fixed",
                image, "--moving", image);
    assert_tool(0, "2 0 0 0\n0 2 0 0\n0 0 2 0\n", "transform", out, "--fixed", image, "--moving",
                image);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, info_describes_a_file);
    tcase_add_test(tc, convert_takes_a_frame_and_a_type);
    tcase_add_test(tc, points_go_the_way_of_the_file_unless_told);
    tcase_add_test(tc, transforms_compose_in_the_order_given);
    tcase_add_test(tc, fsl_needs_its_images);
}
