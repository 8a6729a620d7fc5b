/* Writers keep off the data files of other headers, and a guarded job off its inputs. */
#include "support/files.h"

#include <voxkern/io.h>

static vxk_status write_noise(const char *name)
{
    vxk_image *image = test_noise(NULL, 2, 2, 1, /*seed=*/1);
    const vxk_status st = vxk_write_image(test_path(name), image, NULL);
    vxk_image_release(image);
    return st;
}

static vxk_status open_image(const char *name)
{
    vxk_reader *reader = NULL;
    const vxk_status st = vxk_reader_open(test_path(name), NULL, &reader);
    vxk_reader_release(reader);
    return st;
}

static void assert_holds(const char *name, const char *text)
{
    char *found = test_load(test_path(name), NULL);
    ck_assert_str_eq(found, text);
    free(found);
}

static const struct {
    const char *name, *text;
} HEADERS[] = {
    {"a1.nhdr", "NRRD0004\ndata file: a1.raw\n"},
    {"other.nhdr", "NRRD0004\r\ndatafile: ./a1.raw\r\n"},
    {"other.mhd", "NDims = 2\nElementDataFile = a1.raw"},
    {"list.mhd", "ElementDataFile = LIST 2D\na0.raw\na1.raw\n"},
    {"numbered.nhdr", "NRRD0004\ndata file: a%d.raw 0 3 1\n"},
};

START_TEST(a_named_data_file_is_left_alone)
{
    test_save_text(HEADERS[_i].name, HEADERS[_i].text);
    test_save_text("a1.raw", "ABCD");
    test_take_warnings();
    for (int pass = 0; pass < 2; pass++) {
        assert_ok(write_noise("a1.mhd"));
        assert_warned("a1.mhd.raw");
    }
    assert_holds("a1.raw", "ABCD");
    assert_ok(open_image("a1.mhd"));
    ck_assert_int_eq(test_count_files(), 4);
}
END_TEST

START_TEST(a_pair_keeps_its_own_data_file)
{
    test_save_text("other.mhd", "ElementDataFile = other.raw\n");
    test_save_text("numbered.nhdr", "NRRD0004\ndata file: a%d.raw 0 3 1\n");
    test_take_warnings();
    assert_ok(write_noise("a.mhd"));
    assert_ok(write_noise("a.mhd"));
    assert_no_warning();
    ck_assert_int_eq(test_count_files(), 4);
}
END_TEST

START_TEST(a_data_file_with_no_other_name_is_refused)
{
    test_save_text("a.img", "ABCD");
    test_save_text("view.nhdr", "NRRD0004\ndata file: a.img\n");
    assert_fails(write_noise("a.hdr"), VXK_ERR_ARG, "view.nhdr");
    assert_fails(vxk_check_image_output(test_path("a.img")), VXK_ERR_ARG, "view.nhdr");
    assert_holds("a.img", "ABCD");

    test_save_text("b.img.gz", "ABCD");
    test_save_text("b.hdr", "its header");
    assert_fails(write_noise("b.hdr.gz"), VXK_ERR_ARG, "the data file of");

    test_save_text("c.nii", "ABCD");
    test_save_text("c.mhd", "HeaderSize = 352\nElementDataFile = c.nii\n");
    assert_fails(write_noise("c.nii"), VXK_ERR_ARG, "c.mhd");
    ck_assert_int_eq(test_count_files(), 6);
}
END_TEST

START_TEST(a_job_refuses_in_either_order)
{
    assert_ok(write_noise("a.mhd"));
    assert_ok(vxk_guard_begin(NULL, 0));
    assert_fails(vxk_guard_begin(NULL, 0), VXK_ERR_BUSY, "a job is open");
    assert_ok(open_image("a.mhd"));
    assert_fails(write_noise("a.mhd"), VXK_ERR_ARG, "an input");
    assert_fails(vxk_write_file(test_path("a.raw"), "x", 1), VXK_ERR_ARG, "an input");
    vxk_guard_end();

    assert_ok(vxk_guard_begin(NULL, 0));
    assert_ok(vxk_check_output(test_path("a.raw")));
    assert_fails(open_image("a.mhd"), VXK_ERR_ARG, "would replace it");
    vxk_guard_end();

    assert_ok(open_image("a.mhd"));
    assert_ok(write_noise("a.mhd"));
}
END_TEST

START_TEST(a_job_writes_each_file_once_and_may_read_it_back)
{
    assert_ok(vxk_guard_begin(NULL, 0));
    assert_ok(write_noise("a.mha"));
    assert_ok(open_image("a.mha"));
    assert_fails(write_noise("a.mha"), VXK_ERR_ARG, "another output");
    assert_ok(vxk_write_file("/dev/null", "x", 1));
    assert_ok(vxk_write_file("/dev/null", "x", 1));
    vxk_guard_end();
}
END_TEST

START_TEST(only_the_named_output_may_replace_an_input)
{
    assert_ok(write_noise("a.mhd"));
    assert_ok(vxk_guard_begin(NULL, 0));
    assert_ok(vxk_guard_allow_in_place(test_path("a.mhd"), test_path("a.mhd")));
    assert_fails(vxk_write_file(test_path("a.raw"), "x", 1), VXK_ERR_ARG, "an input");
    assert_ok(open_image("a.mhd"));
    assert_ok(write_noise("a.mhd"));
    vxk_guard_end();
    ck_assert_int_eq(test_count_files(), 2);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, a_named_data_file_is_left_alone, 0, sizeof HEADERS / sizeof *HEADERS);
    tcase_add_test(tc, a_pair_keeps_its_own_data_file);
    tcase_add_test(tc, a_data_file_with_no_other_name_is_refused);
    tcase_add_test(tc, a_job_refuses_in_either_order);
    tcase_add_test(tc, a_job_writes_each_file_once_and_may_read_it_back);
    tcase_add_test(tc, only_the_named_output_may_replace_an_input);
}
