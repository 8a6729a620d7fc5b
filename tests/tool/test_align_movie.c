/* The command align-movie, and warp with a table of shifts. */
#include "support/files.h"
#include "support/tool.h"

#include <voxkern/io.h>

static const char *save(const char *name, vxk_image *image)
{
    assert_ok(vxk_write_image(test_path(name), image, NULL));
    vxk_image_release(image);
    return test_path(name);
}

START_TEST(one_bad_movie_does_not_stop_the_rest)
{
    assert_tool(0, "truth.star", "simulate", "movie", test_path("data"), "--size", "128");
    const char *good = test_path("data/movie.mrcs"), *gain = test_path("data/gain.mrc");
    const char *broken = test_save_text("broken.mrc", "no movie"), *folder = test_path("out");
    const char *still = save("still.mrc", test_noise(NULL, 128, 128, 1, 1));
    const tool_run *run =
        assert_tool(1, "of 4 movies, 3 failed and 0 are doubtful", "align-movie", broken, good,
                    still, good, "-o", folder, "--gain", gain, "--no-fixed-pattern");
    ck_assert(strstr(run->err, "broken.mrc") &&
              strstr(run->err, "still.mrc: the movie has a single"));
    ck_assert(strstr(run->err, "would replace those of") &&
              strstr(run->out, "24 frames drift by 12."));
    ck_assert(test_file_exists(test_path("out/movie.mrc")) &&
              test_file_exists(test_path("out/movie.star")));
    ck_assert(test_file_exists(test_path("out/movie.png")) &&
              !test_file_exists(test_path("out/still.mrc")));

    const char *noise = save("noise.mrcs", test_noise(NULL, 128, 128, 24, 2));
    run = assert_tool(3, "doubtful", "align-movie", noise, test_path("sum.mrc"), "--json",
                      "--pixel-size", "1");
    ck_assert(strstr(run->out, "\"doubtful\": true") && test_file_exists(test_path("sum.mrc")));
    assert_tool(1, "which is a movie", "align-movie", good, noise);
}
END_TEST

START_TEST(flags_are_checked)
{
    assert_tool(2, "-o FOLDER", "align-movie", "a.mrc", "b.mrc", "c.mrc");
    assert_tool(2, "need --dose", "align-movie", "a.mrc", "b.mrc", "--weighted", "c.mrc");
    assert_tool(2, "whole numbers", "align-movie", "a.mrc", "b.mrc", "--patches", "0");
    assert_tool(2, "above 0", "align-movie", "a.mrc", "b.mrc", "--pixel-size", "0");
    assert_tool(2, "turn-90", "align-movie", "a.mrc", "b.mrc", "--gain", "g.mrc",
                "--gain-orientation", "left");
    assert_tool(2, "one or the other", "warp", "a.mrc", "b.mrc", "--shifts", "s.txt", "--grid-x",
                "x.mrc");
}
END_TEST

START_TEST(warp_takes_a_table)
{
    static const int shifts[3][2] = {{0, 0}, {3, -2}, {-1, 4}};
    static double frames[3][12][12], want[3][12][12];
    for (int t = 0; t < 3; t++)
        frames[t][5][6] = want[t][5 + shifts[t][1]][6 + shifts[t][0]] = 1;
    const vxk_image_desc desc = {.type = VXK_F32, .size = {12, 12, 3}};
    const char *movie = save("movie.mrc", test_image(NULL, desc, frames[0][0]));
    const char *table = test_save_text("shifts.txt", "0 0\n3 -2\n-1 4\n");
    vxk_image *warped;
    assert_tool(0, "", "warp", movie, test_path("out.mrc"), "--shifts", table);
    assert_ok(vxk_read_image(NULL, test_path("out.mrc"), NULL, &warped));
    test_assert_close(warped, want[0][0], 1e-5); /* The prefilter's rounding. */
    vxk_image_release(warped);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    tcase_add_test(tc, one_bad_movie_does_not_stop_the_rest);
    tcase_add_test(tc, flags_are_checked);
    tcase_add_test(tc, warp_takes_a_table);
}
