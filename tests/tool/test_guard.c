/* No command's output replaces an input or another output. */
#include "support/files.h"
#include "support/tool.h"

#include <sys/stat.h>
#include <unistd.h>
#include <voxkern/io.h>

#define IDENTITY "1,0,0,0,1,0,0,0,1"

/* The commands run in the test's folder, so that their lines read as a user's. */
static void enter_folder(void)
{
    ck_assert_int_eq(chdir(test_path("")), 0);
}

/* Without the two that catch what a command prints. */
static int count_files(void)
{
    return test_count_files() - 2;
}

static void save_image(const char *name)
{
    vxk_image *image = test_noise(NULL, 4, 4, 4, /*seed=*/1);
    assert_ok(vxk_write_image(test_path(name), image, NULL));
    vxk_image_release(image);
}

static void save_shift(const char *name)
{
    test_save_text(name, "Transform: TranslationTransform_double_3_3\nParameters: 1 2 3\n"
                         "FixedParameters:\n");
}

/* The command ends with `status`, and leaves the bytes of `kept` as they were. */
#define assert_keeps(kept, status, words, ...)                                                     \
    do {                                                                                           \
        size_t size_before, size_after;                                                            \
        char *before = test_load(kept, &size_before);                                              \
        assert_tool(status, words, __VA_ARGS__);                                                   \
        char *after = test_load(kept, &size_after);                                                \
        ck_assert(size_before == size_after && !memcmp(before, after, size_before));               \
        free(before);                                                                              \
        free(after);                                                                               \
    } while (0)

#define assert_refused(kept, ...) assert_keeps(kept, 1, "would replace", __VA_ARGS__)

START_TEST(an_output_of_another_kind_is_refused)
{
    enter_folder();
    save_image("c.nii");
    save_image("d.nii");
    assert_tool(0, "", "geometry", "g.xml", "--views", "4", "--parallel");
    assert_refused("c.nii", "detect", "c.nii", "-o", "c.nii");
    assert_refused("c.nii", "detect", "c.nii", "-o", "p.csv", "--png=c.nii");
    assert_refused("c.nii", "fdk", "c.nii", "c.nii", "--geometry", "g.xml", "--size", "4");
    assert_refused("c.nii", "project", "c.nii", "c.nii", "--geometry", "g.xml", "--size", "4");
    assert_refused("c.nii", "warp", "c.nii", "c.nii", "--grid-x", "d.nii", "--grid-y", "d.nii",
                   "--sum-only");
    assert_refused("c.nii", "warp", "c.nii", "c.nii", "--grid-x", "d.nii", "--grid-y", "d.nii",
                   "--frame", "1");
    ck_assert_int_eq(count_files(), 3);
}
END_TEST

START_TEST(secondary_inputs_are_kept)
{
    enter_folder();
    save_image("a.nii");
    save_image("b.nii");
    save_image("c.nii");
    save_shift("t.tfm");
    assert_tool(0, "", "geometry", "g.xml", "--views", "4", "--parallel");
    assert_refused("b.nii", "resample", "a.nii", "b.nii", "--like", "b.nii");
    assert_refused("a.nii", "register", "a.nii", "b.nii", "-o", "o.tfm", "--resampled", "a.nii");
    assert_refused("c.nii", "register", "a.nii", "b.nii", "-o", "o.tfm", "--fixed-mask", "c.nii",
                   "--report", "c.nii");
    assert_refused("t.tfm", "register", "a.nii", "b.nii", "-o", "t.tfm", "--start", "t.tfm");
    assert_refused("b.nii", "fdk", "a.nii", "b.nii", "--geometry", "g.xml", "--size", "4", "--flat",
                   "b.nii");
    assert_refused("b.nii", "warp", "a.nii", "o.nii", "--grid-x", "b.nii", "--grid-y", "c.nii",
                   "--sum", "b.nii");
    /* Files that do not pass through the library's readers. */
    test_save_text("k.cl", "__kernel void k(void) {}\n");
    ck_assert_int_eq(symlink("k.cl", "k.nii"), 0);
    assert_refused("k.cl", "run", "k.cl", "k", "a.nii", "k.nii");
    ck_assert_int_eq(count_files(), 7);
}
END_TEST

START_TEST(links_and_spellings_are_seen_through)
{
    enter_folder();
    save_image("a.nii");
    ck_assert(!mkdir("sub", 0777) && !symlink(".", "here") && !symlink("a.nii", "soft.nii") &&
              !link("a.nii", "hard.nii"));
    assert_refused("a.nii", "detect", "a.nii", "-o", "sub/../a.nii");
    assert_refused("a.nii", "detect", "a.nii", "-o", "here/a.nii");
    assert_refused("a.nii", "detect", test_path("a.nii"), "-o", ".//a.nii");
    assert_refused("a.nii", "convert", "a.nii", "soft.nii", "--type", "u8");
    assert_refused("a.nii", "convert", "soft.nii", "a.nii", "--type", "u8");
    /* A hard link is replaced, and not written through. */
    assert_keeps("a.nii", 0, "", "convert", "a.nii", "hard.nii", "--type", "u8");
    ck_assert_int_eq(rmdir("sub"), 0);
}
END_TEST

START_TEST(data_files_are_kept)
{
    enter_folder();
    save_image("a.mhd");
    save_image("b.hdr");
    save_image("c.nii");
    assert_keeps("a.raw", 0, "", "convert", "a.mhd", "a.nhdr", "--type", "f64");
    assert_tool(0, "f64", "info", "a.nhdr");
    assert_refused("a.raw", "register", "a.mhd", "c.nii", "-o", "t.tfm", "--report", "a.raw");
    assert_refused("b.img", "register", "b.hdr", "c.nii", "-o", "t.tfm", "--report", "b.img");
    assert_refused("b.hdr", "resample", "c.nii", "b.img", "--like", "b.hdr");
    assert_refused("b.img", "resample", "c.nii", "b.hdr", "--like", "b.img");

    /* Only the job knows of a header in another folder. */
    ck_assert_int_eq(mkdir("sub", 0777), 0);
    test_save_text("far.raw", "ABCD");
    test_save_text("sub/h.nhdr", "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 2 2\nencoding: raw\n"
                                 "data file: ../far.raw\n");
    assert_keeps("far.raw", 0, "", "convert", "sub/h.nhdr", "far.mhd", "--type", "f32");
    ck_assert(!unlink("sub/h.nhdr") && !rmdir("sub"));
}
END_TEST

START_TEST(numbered_outputs_are_checked_before_any_is_written)
{
    enter_folder();
    save_image("level_1.nii");
    assert_refused("level_1.nii", "pyramid", "level_1.nii", "level.nii", "--depth", "2");
    ck_assert_int_eq(count_files(), 1);
}
END_TEST

START_TEST(two_outputs_cannot_share_a_file)
{
    enter_folder();
    save_image("a.nii");
    assert_refused("a.nii", "detect", "a.nii", "-o", "p.png", "--png", "p.png");
    assert_refused("a.nii", "register", "a.nii", "a.nii", "-o", "t.tfm", "--resampled", "r.png",
                   "--report", "./r.png");
    assert_refused("a.nii", "warp", "a.nii", "o.hdr", "--grid-x", "a.nii", "--grid-y", "a.nii",
                   "--sum", "o.img");
    ck_assert_int_eq(count_files(), 1);
}
END_TEST

START_TEST(a_single_volume_may_be_rewritten)
{
    static const char *const names[][2] = {{"a.nii", "a.nii"}, {"a.nii", "./a.nii"},
                                           {"b.mhd", "b.mhd"}, {"c.nhdr", "c.nhdr"},
                                           {"d.hdr", "d.hdr"}, {"d.img", "d.hdr"}};
    enter_folder();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        save_image(names[i][0]);
        const tool_run *run = assert_tool(0, "", "convert", names[i][0], names[i][1], "--type=f64");
        ck_assert_str_eq(run->err, "");
        assert_tool(0, "f64", "info", names[i][0]);
    }
    ck_assert_int_eq(count_files(), 7);
    save_shift("t.tfm");
    assert_tool(0, "", "resample", "a.nii", "a.nii", "--transform", "t.tfm", "--like", "a.nii",
                "--header-only");
    assert_tool(0, "-1, -2, -3", "info", "a.nii");
    assert_tool(0, "", "transform", "t.tfm", "--invert", "-o", "t.tfm");
    assert_tool(0, "1 0 0 -1\n", "transform", "t.tfm");
    assert_tool(0, "", "warp", "b.mhd", "b.mhd", "--grid-x", "a.nii", "--grid-y", "a.nii");
}
END_TEST

START_TEST(a_series_is_not_replaced_by_one_volume)
{
    enter_folder();
    test_save_text("s.mha", "NDims = 4\nDimSize = 2 1 1 2\nElementType = MET_UCHAR\n"
                            "ElementDataFile = LOCAL\nABCD");
    test_save_text("c.mha", "NDims = 2\nDimSize = 2 1\nElementNumberOfChannels = 2\n"
                            "ElementType = MET_UCHAR\nElementDataFile = LOCAL\nABCD");
    save_shift("t.tfm");
    test_save_text("more.mha", "NDims = 2\nDimSize = 2 1\nElementType = MET_UCHAR\n"
                               "ElementDataFile = LOCAL\nAB and further images");
    assert_keeps("more.mha", 1, "only a part", "convert", "more.mha", "more.mha");
    assert_keeps("s.mha", 1, "2 frames", "blur", "s.mha", "s.mha", "--sigma", "1");
    assert_keeps("s.mha", 1, "2 frames", "convert", "s.mha", "s.mha", "--frame", "1");
    assert_keeps("c.mha", 1, "2 channels", "affine", "c.mha", "c.mha", "--matrix", IDENTITY);
    assert_tool(1, "2 frames", "resample", "s.mha", "o.mha", "--transform", "t.tfm",
                "--header-only");
    assert_tool(1, "2 channels", "resample", "c.mha", "o.mha", "--transform", "t.tfm",
                "--header-only");
    ck_assert(!test_file_exists("o.mha"));
    assert_tool(0, "", "resample", "s.mha", "o.mha", "--transform", "t.tfm", "--header-only",
                "--frame", "1");
}
END_TEST

START_TEST(messages_are_in_the_commands_words)
{
    enter_folder();
    save_image("src.nii");
    assert_tool(1, ": the input is f32", "lowpass", "src.nii", "o.nii", "--kind", "5");
    const tool_run *run = assert_tool(1, "the matrix is singular", "affine", "src.nii", "o.nii",
                                      "--matrix", "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1");
    ck_assert_ptr_null(strstr(run->err, "vxk_"));
    assert_tool(1, ": the host memory allowed is 1 ", "blur", "src.nii", "o.nii", "--sigma", "1",
                "--host-memory", "1");
    assert_tool(1, "cannot read src:", "info", "src");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, an_output_of_another_kind_is_refused);
    tcase_add_test(tc, secondary_inputs_are_kept);
    tcase_add_test(tc, links_and_spellings_are_seen_through);
    tcase_add_test(tc, data_files_are_kept);
    tcase_add_test(tc, numbered_outputs_are_checked_before_any_is_written);
    tcase_add_test(tc, two_outputs_cannot_share_a_file);
    tcase_add_test(tc, a_single_volume_may_be_rewritten);
    tcase_add_test(tc, a_series_is_not_replaced_by_one_volume);
    tcase_add_test(tc, messages_are_in_the_commands_words);
}
