/* The simulate command's refusals and seeds. tests/recipes checks its data against the answers. */
#include "support/tool.h"

#include <stdio.h>
#include <voxkern/io.h>

START_TEST(a_folder_with_files_is_left_alone)
{
    const char *folder = test_path("pair");
    assert_tool(2, "ultrasound  an ultrasound sweep", "simulate", "sonar", folder);
    assert_tool(2, "use 32 to 512", "simulate", "ultrasound", folder, "--size", "513");
    ck_assert(!test_file_exists(folder));
    assert_tool(1, "cannot make the folder", "simulate", "scan", test_path("no/such"));
    assert_tool(0, "landmarks.tag", "simulate", "ultrasound", folder, "--size", "32");
    assert_tool(1, "already holds files", "simulate", "scan", folder, "--size", "32");
    ck_assert(!test_file_exists(test_path("pair/views.tif")));
}
END_TEST

static int64_t sum_of_flats(const char *name, const char *seed)
{
    char flats[64];
    snprintf(flats, sizeof flats, "%s/flats.tif", name);
    assert_tool(0, "flats.tif", "simulate", "scan", test_path(name), "--size", "33", "--seed",
                seed);
    vxk_image *image;
    vxk_mapping map;
    assert_ok(vxk_read_image(NULL, test_path(flats), NULL, &image));
    assert_ok(vxk_image_map(image, VXK_READ, &map));
    int64_t sum = 0;
    for (int i = 0; i < 33 * 33; i++)
        sum += ((const uint16_t *)map.pixels)[i];
    vxk_image_unmap(&map);
    vxk_image_release(image);
    return sum;
}

START_TEST(the_seed_decides_the_noise)
{
    const int64_t first = sum_of_flats("a", "5");
    ck_assert_int_eq(sum_of_flats("b", "5"), first);
    ck_assert_int_ne(sum_of_flats("c", "6"), first);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_folder_with_files_is_left_alone);
    tcase_add_test(tc, the_seed_decides_the_noise);
}
