/* The command on folders of slices and on sets of OME-TIFF. Python tests the rules for names. */
#include <stdio.h>
#include <sys/stat.h>

#include <voxkern/io.h>

#include "support/files.h"
#include "support/tool.h"

enum {
    SIDE = 300, /* Large enough for several threads. */
    DEPTH = 12
};

static float pixels[DEPTH][SIDE * SIDE];

static void save(const char *name, int first, int count, bool compress)
{
    vxk_image *image = NULL;
    const vxk_image_desc desc = {.type = VXK_F32, .size = {SIDE, SIDE, count}};
    const vxk_write_opts opts = {.struct_size = sizeof opts, .compress = compress};
    for (int i = 0; i < count * SIDE * SIDE; i++)
        pixels[first + i / (SIDE * SIDE)][i % (SIDE * SIDE)] = (float)(first * SIDE * SIDE + i);
    assert_ok(vxk_image_wrap(&desc, pixels[first], VXK_READ, NULL, NULL, &image));
    assert_ok(vxk_write_image(test_path(name), image, &opts));
    vxk_image_release(image);
}

static void save_slices(const char *stem, const char *suffix, int count)
{
    char name[64];
    mkdir(test_path("in"), 0700);
    for (int z = 0; z < count; z++) {
        snprintf(name, sizeof name, "in/%s%d%s", stem, z, suffix);
        save(name, z, 1, /*compress=*/false);
    }
}

static void expect_volume(const char *path)
{
    static float got[DEPTH][SIDE * SIDE];
    vxk_reader *reader = NULL;
    assert_ok(vxk_reader_open(path, NULL, &reader));
    assert_ok(vxk_reader_read(reader, 0, DEPTH, got, sizeof got));
    ck_assert(!memcmp((void *)got, (void *)pixels, sizeof got));
    vxk_reader_release(reader);
}

START_TEST(slices_of_any_format_are_joined)
{
    setenv("VXK_IO_THREADS", "3", 1);
    save_slices("s", (const char *[]){".tif", ".nii.gz", ".hdr", ".nrrd", ".mhd", ".mnc"}[_i],
                DEPTH);
    expect_volume(test_path("in"));
    assert_tool(0, "", "convert", test_path("in/s*"), test_path("out.mha"));
    expect_volume(test_path("out.mha"));
}
END_TEST

START_TEST(info_lists_series_and_convert_takes_one)
{
    save_slices("flat", ".tif", 2);
    save_slices("tomo", ".tif", DEPTH);
    assert_tool(0, "tomo*.tif      300 x   300      12", "info", test_path("in"));
    assert_tool(0, "\"name\": \"flat*.tif\"", "info", test_path("in"), "--json");
    assert_tool(0, "300 x 300 x 2\n", "info", test_path("in"), "--series", "flat");
    assert_tool(1, "--series NAME", "convert", test_path("in"), test_path("out.nii"));
    assert_tool(0, "", "convert", test_path("in"), test_path("out.nii"), "--series", "tomo");
    expect_volume(test_path("out.nii"));
}
END_TEST

START_TEST(no_output_replaces_a_slice)
{
    save_slices("s", ".tif", DEPTH);
    assert_tool(1, "replace", "convert", test_path("in"), test_path("in/s3.tif"));
    expect_volume(test_path("in"));
}
END_TEST

START_TEST(a_set_of_ome_files_is_one_image)
{
    setenv("VXK_IO_THREADS", "3", 1);
    mkdir(test_path("in"), 0700);
    save("in/z%z.ome.tif", 0, DEPTH, _i);
    expect_volume(test_path("in"));
    expect_volume(test_path("in/z07.ome.tif"));
    const char *member = test_path("in/z03.ome.tif");
    assert_tool(1, "replace", "convert", test_path("in/z07.ome.tif"), member);
    assert_tool(1, "only a part", "convert", member, member);
    ck_assert_int_eq(remove(member), 0);
    assert_tool(1, "z03.ome.tif, of its set, is missing", "info", test_path("in"));
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, slices_of_any_format_are_joined, 0, 6);
    tcase_add_test(tc, info_lists_series_and_convert_takes_one);
    tcase_add_test(tc, no_output_replaces_a_slice);
    tcase_add_loop_test(tc, a_set_of_ome_files_is_one_image, 0, 2);
}
