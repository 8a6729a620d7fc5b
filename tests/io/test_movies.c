/* RELION's motion files, and tables of shifts. */
#include "support/files.h"

#include <voxkern/io.h>

START_TEST(a_motion_file_has_relions_order)
{
    vxk_movie_result result = {
        .struct_size = sizeof result,
        .has_local = 1,
        .pixel_size = 0.885,
        .hot_pixels = (const int32_t[]){7, 9},
        .hot_pixel_count = 1,
        .gain_use = VXK_GAIN_MULTIPLIES,
        .gain_orientation = VXK_ORIENTATION_FLIP_Y,
        .motion = {.size = {30, 40, 2}, .shifts = (const double[]){0, 0, 1.5, -2}}};
    vxk_relion_motion_opts opts = {
        .struct_size = sizeof opts, .movie_path = "my movie.tif", .gain_path = "gain.mrc"};
    const char *path = test_path("motion.star");
    result.motion.local[1][3][2] = 0.25; /* Along y, of Y t^3. */
    test_use_decimal_comma();
    test_take_warnings();
    assert_ok(vxk_write_relion_motion(path, &result, &opts));
    const char *warnings = test_take_warnings();
    ck_assert(strstr(warnings, "align them with flip_rows") &&
              strstr(warnings, "not name the gain"));

    result.flip_rows = 1;
    assert_ok(vxk_write_relion_motion(path, &result, &opts));
    assert_no_warning();
    char *text = test_load(path, NULL);
    const char *const lines[] = {
        " \"my movie.tif\"\n",    " gain.mrc\n",     " 0.885\n", "2     1.500000    -2.000000\n",
        "29   2.500000000e-01\n", "7            9\n"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        ck_assert_msg(strstr(text, lines[i]), "%s lacks %s", text, lines[i]);
    free(text);
    opts.movie_path = "a\ndata_b";
    assert_fails(vxk_write_relion_motion(path, &result, &opts), VXK_ERR_ARG, "a line end");
}
END_TEST

START_TEST(tables_of_shifts_come_in_many_forms)
{
    static const char *const forms[] = {"0 0\n1.5 -2\n",         "# x, y\r\n  0\t0\r\n\r\n1.5\t-2",
                                        "1, 0, 0\n2, 1.5, -2\n", "frame;y;x\n0;0;0\n1;-2;1,5\n",
                                        "0,0 0,0\n1,5 -2,0\n",   ",x,y\n0,0,0\n1,1.5,-2\n"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        double shifts[4];
        assert_ok(vxk_read_shifts(test_save_text("shifts.txt", forms[i]), shifts, 2));
        ck_assert_msg(shifts[0] == 0 && shifts[1] == 0 && shifts[2] == 1.5 && shifts[3] == -2, "%s",
                      forms[i]);
    }
}
END_TEST

START_TEST(other_tables_are_refused)
{
    static const char *const cases[][2] = {{"0 0\n1 1\n2 2\n", "3 shifts, but the movie has 2"},
                                           {"0 0 0\n0.5 1 1\n", "must count the frames"},
                                           {"0 0\n1 nan\n", "row 2, column 2"},
                                           {"0 0\n1 2 3\n", "row 2 has 3 columns"},
                                           {"a b\n0 0\n1 2\n", "no header"},
                                           {"0\n1\n", "1 columns"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(vxk_read_shifts(test_save_text("shifts.txt", cases[i][0]), (double[4]){0}, 2),
                     VXK_ERR_FORMAT, cases[i][1]);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_motion_file_has_relions_order);
    tcase_add_test(tc, tables_of_shifts_come_in_many_forms);
    tcase_add_test(tc, other_tables_are_refused);
}
