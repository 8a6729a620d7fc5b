#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <voxkern/io.h>

#include "support/files.h"

static void assert_contents(const char *path, const char *want)
{
    char *text = test_load(path, NULL);
    ck_assert_str_eq(text, want);
    free(text);
}

START_TEST(a_file_changes_only_at_the_commit)
{
    test_use_decimal_comma();
    const char *path = test_save_text("a.csv", "earlier");
    const int files = test_count_files();
    for (int commit = 0; commit < 2; commit++) {
        vxk_output *output = NULL;
        assert_ok(vxk_output_create(path, &output));
        assert_ok(vxk_output_printf(output, "%.1f,", 1.5));
        assert_ok(vxk_output_write(output, "end", 3));
        assert_contents(path, "earlier");
        if (commit) {
            assert_ok(vxk_output_commit(output));
            assert_fails(vxk_output_write(output, "x", 1), VXK_ERR_ARG, "committed");
        }
        vxk_output_release(output);
        assert_contents(path, commit ? "1.5,end" : "earlier");
        ck_assert_int_eq(test_count_files(), files);
    }
}
END_TEST

START_TEST(links_and_permissions_survive)
{
    const char *real = test_save_text("real", "earlier"), *link = test_path("link");
    ck_assert(!chmod(real, 0640) && !symlink("real", link));
    assert_ok(vxk_write_file(link, "later", 5));
    assert_contents(real, "later");
    struct stat status;
    ck_assert(!lstat(link, &status) && S_ISLNK(status.st_mode));
    ck_assert(!stat(real, &status) && (status.st_mode & 0777) == 0640);
}
END_TEST

START_TEST(a_pipe_is_written_and_not_replaced)
{
    const char *path = test_path("pipe");
    ck_assert(!mkfifo(path, 0600));
    const int fd = open(path, O_RDONLY | O_NONBLOCK);
    char text[8] = "";
    assert_ok(vxk_write_file(path, "hello", 5));
    ck_assert_int_eq(read(fd, text, sizeof text), 5);
    ck_assert_str_eq(text, "hello");
    close(fd);
}
END_TEST

START_TEST(bad_output_paths_are_found_before_any_work)
{
    assert_fails(vxk_check_output(test_path("absent/a.csv")), VXK_ERR_IO, "absent/: No such");
    assert_fails(vxk_check_output(test_path(".")), VXK_ERR_IO, "is a folder");
    assert_fails(vxk_check_output(""), VXK_ERR_ARG, "empty");
    assert_fails(vxk_check_image_output(test_path("a.xyz")), VXK_ERR_UNSUPPORTED, ".nii.gz");
    assert_fails(vxk_check_image_output(test_path("absent/a.nii")), VXK_ERR_IO, "a.nii");
    assert_fails(vxk_check_transform_output(test_path("a.nii"), NULL), VXK_ERR_UNSUPPORTED, ".tfm");
    assert_fails(vxk_check_transform_output(test_path("a.fsl"), NULL), VXK_ERR_ARG, "two images");
    assert_ok(vxk_check_image_output(test_path("a.nii.gz")));
    assert_ok(vxk_check_transform_output(test_path("a.tfm"), NULL));
    ck_assert_int_eq(test_count_files(), 0);
}
END_TEST

START_TEST(a_name_cannot_add_lines_to_a_header)
{
    vxk_image *image = test_noise(NULL, 2, 2, 2, 1);
    assert_fails(vxk_write_image(test_path("a\nNDims = 9.mhd"), image, NULL), VXK_ERR_ARG,
                 "line break");
    ck_assert_int_eq(test_count_files(), 0);
    vxk_image_release(image);
}
END_TEST

START_TEST(a_colour_picture_is_read_only_by_channel)
{
    const char *path = test_path("a.png");
    vxk_image *green = NULL;
    const vxk_read_opts opts = {sizeof opts, .channel = 1};
    assert_ok(vxk_write_rgb_png(path, (uint8_t[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 2, 2));
    assert_fails(vxk_read_image(NULL, path, NULL, &green), VXK_ERR_UNSUPPORTED, "--channel");
    assert_ok(vxk_read_image(NULL, path, &opts, &green));
    test_assert_close(green, ((double[]){2, 5, 8, 11}), 0);
    vxk_image_release(green);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_file_changes_only_at_the_commit);
    tcase_add_test(tc, links_and_permissions_survive);
    tcase_add_test(tc, a_pipe_is_written_and_not_replaced);
    tcase_add_test(tc, bad_output_paths_are_found_before_any_work);
    tcase_add_test(tc, a_name_cannot_add_lines_to_a_header);
    tcase_add_test(tc, a_colour_picture_is_read_only_by_channel);
}
