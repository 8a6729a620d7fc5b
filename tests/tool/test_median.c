/* The median command. */
#include "support/tool.h"

#include <voxkern/io.h>

START_TEST(a_hot_pixel_goes_and_an_edge_stays)
{
    double values[4][7][9], want[4][7][9];
    for (int i = 0; i < 4 * 7 * 9; i++)
        values[i / 63][i / 9 % 7][i % 9] = want[i / 63][i / 9 % 7][i % 9] = i % 9 < 4 ? -5 : 300;
    values[2][3][6] = 30000;
    const vxk_image_desc desc = {.type = VXK_I16, .size = {9, 7, 4}, .geometry.spacing = {1, 2, 4}};
    const char *in = test_path("in.mha"), *out = test_path("out.mha");
    vxk_image *image = test_image(NULL, desc, values[0][0]);
    assert_ok(vxk_write_image(in, image, NULL));
    vxk_image_release(image);

    assert_tool(2, "--size 3", "median", in, out);
    assert_tool(2, "whole numbers", "median", in, out, "--size", "2.5");
    assert_tool(2, "--units", "median", in, out, "--size", "3", "--units", "mm");
    assert_tool(0, "halo           1 x 1 x 0", "median", in, out, "--size", "3,3", "--plan");
    assert_tool(0, "", "median", in, out, "--size", "3,3,1", "--border", "nearest");
    assert_ok(vxk_read_image(NULL, out, NULL, &image));
    ck_assert(vxk_image_describe(image).type == VXK_I16);
    ck_assert(vxk_image_describe(image).geometry.spacing[2] == 4);
    test_assert_close(image, want[0][0], 0);
    vxk_image_release(image);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_hot_pixel_goes_and_an_edge_stays);
}
