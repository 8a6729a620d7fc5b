/* --all-frames, and the choices inside each of a command's inputs. */
#include "support/files.h"
#include "support/moving_series.h"
#include "support/tool.h"

#include <voxkern/io.h>

/* Three frames of two channels of noise. */
static const char *write_noise(const char *name)
{
    vxk_writer *writer;
    vxk_series_desc desc = {.struct_size = sizeof desc,
                            .image = {.type = VXK_U8, .size = {16, 14, 12}},
                            .frames = 3,
                            .channels = 2,
                            .time_step = 0.5};
    desc.image.geometry = (vxk_geometry){.origin = {-7.5, -6.5, -5.5}};
    const char *path = test_path(name);
    assert_ok(vxk_writer_create_series(path, &desc, NULL, &writer));
    for (uint64_t i = 0; i < 6; i++) {
        vxk_image *image = test_noise_as(NULL, desc.image, i + 1);
        assert_ok(vxk_writer_write_image(writer, image));
        vxk_image_release(image);
    }
    assert_ok(vxk_writer_commit(writer));
    vxk_writer_release(writer);
    return path;
}

static void assert_same(const vxk_image *image, const char *path)
{
    vxk_image *expected;
    assert_ok(vxk_read_image(NULL, path, NULL, &expected));
    double *want = test_values(expected);
    test_assert_close(image, want, 0);
    free(want);
    vxk_image_release(expected);
}

START_TEST(all_frames_gives_what_each_choice_gives)
{
    const char *in = write_noise("in.nii.gz"), *scan = test_path("scan.xml");
    const char *all = test_path("all.nrrd"), *one = test_path("one.nrrd");
    assert_tool(0, "", "geometry", scan, "--views", "12", "--sid", "300", "--sdd", "500");
    const char *const commands[][5] = {
        {"convert", "--type", "f32", "--compress", "--keep-padding"},
        {"blur", "--sigma", "1", "--border", "nearest"},
        {"lowpass", "--kind", "5", "--axes", "xy"},
        {"pyramid", "--depth", "2", "--first-level", "1"},
        {"affine", "--matrix", "1,0,0.5,0,1,0,0,0,1", "--order", "1"},
        {"resample", "--like", in, "--order", "0"},
        {"project", "--geometry", scan, "--size", "8"},
        {"fdk", "--geometry", scan, "--size", "8"},
        {"sart", "--geometry", scan, "--size", "8"}};
    const char *const *c = commands[_i];
    const bool numbers_it = !strcmp(c[0], "pyramid");
    vxk_series *series;
    vxk_series_desc desc = {.struct_size = sizeof desc};
    assert_tool(0, "", c[0], in, all, c[1], c[2], c[3], c[4], "--all-frames");
    assert_tool(0, "", c[0], in, one, c[1], c[2], c[3], c[4], "--frame", "2", "--channel", "1");
    assert_ok(vxk_read_series(NULL, numbers_it ? test_path("all_1.nrrd") : all, NULL, &series));
    assert_ok(vxk_series_describe(series, &desc));
    ck_assert(desc.frames == 3 && desc.channels == 2 && desc.time_step == 0.5);
    assert_same(vxk_series_image(series, 2, 1), numbers_it ? test_path("one_1.nrrd") : one);
    vxk_series_release(series);
}
END_TEST

START_TEST(detect_says_which_volume_each_peak_is_in)
{
    const char *in = write_noise("in.mha"), *table = test_path("peaks.csv");
    assert_tool(2, "one table", "detect", in, "-o", test_path("a.fcsv"), "--all-frames");
    assert_tool(0, "", "detect", in, "-o", table, "--all-frames", "--channel", "1");
    char *text = test_load(table, NULL);
    ck_assert(strstr(text, ",fit,frame,channel\n") && strstr(text, "ed,0,1\n") &&
              strstr(text, "ed,2,1\n") && !strstr(text, ",0\n"));
    free(text);
}
END_TEST

START_TEST(choices_that_cannot_be_met_are_refused)
{
    const char *in = write_noise("in.nii"), *out = test_path("out.nii");
    assert_tool(2, "either --frame or", "convert", in, out, "--all-frames", "--frame", "1");
    assert_tool(2, "either --frame or", "convert", in, out, "--all-frames", "--frame", "in=1");
    assert_tool(2, "they are in, like, field", "resample", in, out, "--frame", "mask=1");
    assert_tool(2, "--like, which is not given", "resample", in, out, "--frame", "like=1");
    assert_tool(2, "one for each image", "convert", in, out, "--frame", "1,2");
    assert_tool(2, "whole numbers", "convert", in, out, "--level", "1.5");
    assert_tool(1, "no frame 9", "resample", in, out, "--like", in, "--frame", "like=9");
    assert_tool(1, "has no datasets", "convert", in, out, "--dataset", "a=b");
    assert_tool(1, "3 frames of 2", "convert", in, test_path("out.mrc"), "--all-frames");
    assert_tool(1, "choose another name", "convert", in, in, "--all-frames", "--channel", "1");
    assert_tool(2, "goes with --all-frames", "register", in, in, "-o", out, "--motion", "m.csv");
    assert_tool(2, "something to write", "register", in, "--all-frames");
    assert_tool(2, "too few operands", "register", in, "-o", test_path("t.tfm"));
    ck_assert(!test_file_exists(out));
}
END_TEST

START_TEST(a_series_that_ends_early_leaves_no_output)
{
    size_t bytes;
    char *file = test_load(write_noise("in.nii.gz"), &bytes);
    const char *in = test_save("in.nii.gz", file, bytes * 5 / 12);
    assert_tool(1, "frame 2: cannot read", "convert", in, test_path("out.mhd"), "--all-frames",
                "--channel", "0");
    ck_assert(!test_file_exists(test_path("out.mhd")) && !test_file_exists(test_path("out.raw")));
    free(file);
}
END_TEST

/* A shift that grows with time shows whether each frame gets its own. */
START_TEST(warp_takes_frames_from_a_series_as_from_a_stack)
{
    const char *stack = test_path("stack.nii"), *series = test_path("series.nii.gz");
    const char *grid = test_path("grid.nii"), *want = test_path("want.nii");
    const char *out = test_path("out.nii");
    vxk_image *points = test_noise(NULL, 4, 4, 4, 1), *result;
    assert_ok(vxk_write_image(grid, points, NULL));
    assert_tool(0, "", "convert", write_noise("in.nii"), stack, "--frame", "0", "--channel", "0");
    assert_tool(0, "", "convert", stack, series, "--all-frames", "--slices-as-frames");
    const char *const ways[] = {"--sum-only", "--frame=7"};
    for (int i = 0; i < 2; i++) {
        assert_tool(0, "", "warp", stack, want, "--grid-x", grid, "--grid-y", grid, ways[i]);
        assert_tool(0, "", "warp", series, out, "--grid-x", grid, "--grid-y", grid, ways[i]);
        assert_ok(vxk_read_image(NULL, out, NULL, &result));
        assert_same(result, want);
        vxk_image_release(result);
    }
    vxk_image_release(points);
}
END_TEST

static double number_in_column(const char *row, int column)
{
    for (int i = 0; i < column; i++)
        row = strchr(row, ',') + 1;
    return strtod(row, NULL);
}

START_TEST(register_corrects_motion_and_names_doubtful_frames)
{
    const test_pose poses[3] = {{.shift = {1, -2, 0.5}, .degrees = {0, 3, -4}}};
    const char *in = test_path("in.nii.gz"), *out = test_path("out.mha");
    const char *table = test_path("motion.csv"), *pair = test_path("pair.tfm");
    vxk_series *series = test_moving_series(poses, 3), *corrected;
    vxk_image *noise = test_noise(NULL, 40, 36, 32, 1);
    vxk_mapping map;
    assert_ok(vxk_image_map(noise, VXK_READ, &map));
    assert_ok(vxk_image_set_pixels(vxk_series_image(series, 2, 1), map.pixels,
                                   test_voxels(noise) * sizeof(float)));
    vxk_image_unmap(&map);
    assert_ok(vxk_write_series(in, series, NULL));

    assert_tool(3, "doubtful in frame 2.", "register", in, "--all-frames", "--frame", "1",
                "--channel", "1", "-o", test_path("t.tfm"), "--resampled", out, "--motion", table,
                "--order", "3", "--fill", "1");
    char *text = test_load(table, NULL);
    for (int a = 0; a < 3; a++) { /* As in series/test_motion.c. */
        ck_assert_double_eq_tol(number_in_column(strstr(text, "\n0,"), 1 + a), poses->shift[a],
                                0.05);
        ck_assert_double_eq_tol(number_in_column(strstr(text, "\n0,"), 4 + a), poses->degrees[a],
                                0.3);
    }
    ck_assert_ptr_nonnull(strstr(text, "trusted\n1,0,0,0,0,0,0,0,"));
    double *still = test_values(vxk_series_image(series, 1, 0));
    assert_ok(vxk_read_series(NULL, out, NULL, &corrected));
    test_assert_close(vxk_series_image(corrected, 0, 0), still, 1.5);

    vxk_transform of_series, of_pair;
    assert_tool(0, "trusted", "register", in, in, "-o", pair, "--metric", "ncc", "--channel", "1",
                "--frame", "fixed=1", "--frame", "0");
    assert_ok(vxk_read_transform(test_path("t_0000.tfm"), NULL, &of_series));
    assert_ok(vxk_read_transform(pair, NULL, &of_pair));
    test_assert_transform(of_series, of_pair, 1e-12);
    ck_assert(test_file_exists(test_path("t_0002.tfm")));
    free(text), free(still);
    vxk_image_release(noise);
    vxk_series_release(series), vxk_series_release(corrected);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    tcase_add_loop_test(tc, all_frames_gives_what_each_choice_gives, 0, 9);
    tcase_add_test(tc, detect_says_which_volume_each_peak_is_in);
    tcase_add_test(tc, choices_that_cannot_be_met_are_refused);
    tcase_add_test(tc, a_series_that_ends_early_leaves_no_output);
    tcase_add_test(tc, warp_takes_frames_from_a_series_as_from_a_stack);
    tcase_add_test(tc, register_corrects_motion_and_names_doubtful_frames);
}
