/* The commands resample, affine and warp. */
#include "reference/resample.h"
#include "support/tool.h"

#include <voxkern/io.h>

/* Float rounding in sums of coefficients, which reach 10 for samples in [0, 1). */
static const double TOLERANCE = 3e-6;

static const char *saved(const char *name, const vxk_image *image)
{
    const char *path = test_path(name);
    assert_ok(vxk_write_image(path, image, NULL));
    return path;
}

static const char *saved_text(const char *name, const char *text)
{
    const char *path = test_path(name);
    assert_ok(vxk_write_file(path, text, strlen(text)));
    return path;
}

static vxk_image *loaded(const char *path)
{
    vxk_image *image;
    assert_ok(vxk_read_image(NULL, path, NULL, &image));
    return image;
}

/* Releases both. */
static void check_and_free(vxk_image *got, double *want, double tolerance)
{
    test_assert_close(got, want, tolerance);
    vxk_image_release(got);
    free(want);
}

START_TEST(resample_keeps_labels_and_agrees_with_a_moved_header)
{
    const vxk_image_desc desc = {
        .type = VXK_U32, .size = {21, 17, 9}, .geometry = test_oblique_geometry()};
    vxk_image *labels = test_noise_as(NULL, desc, 1);
    const vxk_transform turn =
        vxk_transform_rigid((double[]){0.1, 0.2, 0}, desc.geometry.origin, (double[]){1, 2, 0.3});
    const char *in = saved("in.nrrd", labels), *tfm = test_path("t.tfm");
    const char *out = test_path("out.nrrd"), *moved = test_path("moved.nrrd");
    const vxk_resample_opts o = {.interpolation = VXK_INTERPOLATE_NEAREST, .fill = 9};
    assert_ok(vxk_write_transform(tfm, &turn, NULL));

    assert_tool(0, "", "resample", in, out, "--transform", tfm, "--like", in, "--order", "0",
                "--fill", "9");
    check_and_free(loaded(out), ref_resample(labels, labels, NULL, &turn, &o), 0);
    assert_tool(0, "", "resample", in, moved, "--transform", tfm, "--header-only");
    check_and_free(loaded(moved), test_values(labels), 0);
    assert_tool(0, "", "resample", moved, out, "--like", in, "--order", "0", "--fill", "9");
    check_and_free(loaded(out), ref_resample(labels, labels, NULL, &turn, &o), 0);
    assert_tool(0, "", "resample", moved, out, "--like", in, "--order", "0", "--transform", tfm,
                "--invert");
    check_and_free(loaded(out), test_values(labels), 0);
    vxk_image_release(labels);
}
END_TEST

/* Turns a NIfTI-1 file of six slices into a vector image of two slices, as ITK writes them. */
static void make_vectors(const char *path, int16_t intent)
{
    const int16_t dim[] = {5, 3, 1, 2, 1, 3};
    FILE *file = fopen(path, "r+b");
    ck_assert(file && !fseek(file, 40, SEEK_SET) && fwrite(dim, sizeof dim, 1, file));
    ck_assert(!fseek(file, 68, SEEK_SET) && fwrite(&intent, sizeof intent, 1, file));
    fclose(file);
}

START_TEST(resample_reads_fields_in_either_axes)
{
    const double shifts[18] = {0.5, 0.5, -0.5, 0, 0, 0, [12] = 0, 0, 0, 0.25, -1, 0};
    vxk_image *field =
        test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {3, 1, 6}}, shifts);
    vxk_image *ramp = test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {3, 1, 2}},
                                 (double[]){1, 2, 3, 4, 5, 6});
    const char *in = saved("in.nii", ramp), *path = saved("field.nii", field);
    const char *out = test_path("out.nii");
    const double want[2][6] = {{1.5, 2.5, 2.5, 4, 2, 6}, {1, 1.5, NAN, 4, 2, 6}};
    for (int ras = 0; ras < 2; ras++) {
        make_vectors(path, ras ? 1006 : 1007);
        assert_tool(0, "", "resample", in, out, "--field", path, "--fill", "nan");
        vxk_image *got = loaded(out);
        test_assert_close(got, want[ras], 0);
        vxk_image_release(got);
    }
    assert_tool(1, "1 value for each voxel", "resample", in, out, "--field", in);
    vxk_image_release(field);
    vxk_image_release(ramp);
}
END_TEST

START_TEST(affine_takes_a_size_and_a_matrix_for_each_slice)
{
    vxk_image *stack = test_noise(NULL, 19, 14, 2, 1);
    const char *in = saved("in.nii", stack), *out = test_path("out.nii");
    const vxk_transform matrices[] = {{{{0.9, 0.3, 0, 1.33}, {-0.2, 1.1, 0, 0.47}, {0, 0, 1, 0}}},
                                      {{{0, 1, 0, 0.2}, {-1, 0, 0, -3.1}, {0, 0, 1, 0}}}};
    const char *list = saved_text("m.txt", "0.9,0.3,1.33, -0.2,1.1,0.47, 0,0,1\n"
                                           "0 1 0.2\n-1 0 -3.1\n0 0 1\n");
    assert_tool(0, "", "affine", in, out, "--matrices", list, "--size", "25,8", "--inverse",
                "--wrap");
    vxk_image *got = loaded(out);
    const vxk_image_desc desc = vxk_image_describe(got);
    ck_assert(desc.size[0] == 25 && desc.geometry.origin[0] == -3 && desc.geometry.origin[1] == 3);
    const vxk_affine_opts o = {.interpolation = 3, .inverse = 1, .wrap = 1};
    check_and_free(got, ref_affine(got, stack, matrices, true, &o), TOLERANCE);

    assert_tool(1, "9 for each of 2 slices", "affine", in, out, "--matrices",
                saved_text("short.txt", "1 0 0 0 1 0 0 0 1"));
    vxk_image_release(stack);
}
END_TEST

START_TEST(warp_writes_frames_and_their_sum)
{
    vxk_image *movie = test_noise(NULL, 23, 11, 3, 1), *x = test_noise(NULL, 5, 4, 4, 2);
    vxk_image *y = test_noise(NULL, 5, 4, 4, 3);
    const char *in = saved("in.mrc", movie), *gx = saved("gx.mrc", x), *gy = saved("gy.mrc", y);
    const char *out = test_path("out.mrc"), *sum = test_path("sum.mrc"), *one = test_path("1.mrc");
    double *shifts[] = {test_values(x), test_values(y)};
    const vxk_shift_field field = {sizeof field, 0, {5, 4, 4}, 3, shifts[0], shifts[1]};
    const size_t pixels = 23 * 11;
    double *all = test_alloc(3 * pixels, sizeof *all), *total = test_alloc(pixels, sizeof *total);
    for (size_t t = 0; t < 3; t++) {
        vxk_image *frame;
        assert_ok(
            vxk_image_crop(movie, (int64_t[]){0, 0, (int64_t)t}, (int64_t[]){23, 11, 1}, &frame));
        double *warped = ref_warp(frame, &field, (int64_t)t, 3);
        for (size_t i = 0; i < pixels; i++)
            total[i] += all[t * pixels + i] = warped[i];
        free(warped);
        vxk_image_release(frame);
    }
    assert_tool(0, "", "warp", in, out, "--grid-x", gx, "--grid-y", gy, "--sum", sum);
    assert_tool(0, "", "warp", in, one, "--grid-x", gx, "--grid-y", gy, "--frame", "2");
    vxk_image *last = loaded(one);
    test_assert_close(last, all + 2 * pixels, TOLERANCE);
    check_and_free(loaded(out), all, TOLERANCE);
    check_and_free(loaded(sum), total, 3 * TOLERANCE);
    assert_tool(1, "frames 0 to 2", "warp", in, one, "--grid-x", gx, "--grid-y", gy, "--frame",
                "3");
    for (int a = 0; a < 2; a++)
        free(shifts[a]);
    vxk_image_release(last);
    vxk_image_release(movie);
    vxk_image_release(x);
    vxk_image_release(y);
}
END_TEST

static int32_t type_of_file(const char *path)
{
    vxk_image *image = loaded(path);
    const int32_t type = vxk_image_describe(image).type;
    vxk_image_release(image);
    return type;
}

START_TEST(a_sum_is_float_unless_it_is_double_or_given_a_type)
{
    vxk_image *grid = test_noise(NULL, 4, 4, 4, 1);
    const char *g = saved("g.mha", grid), *out = test_path("out.mha"), *sum = test_path("sum.mha");
    for (int wide = 0; wide < 2; wide++) {
        const vxk_image_desc desc = {.type = wide ? VXK_F64 : VXK_U8, .size = {6, 5, 2}};
        vxk_image *movie = test_noise_as(NULL, desc, 1);
        const char *in = saved("in.mha", movie);
        assert_tool(0, "", "warp", in, out, "--grid-x", g, "--grid-y", g, "--order=1", "--sum",
                    sum);
        ck_assert_int_eq(type_of_file(out), desc.type);
        ck_assert_int_eq(type_of_file(sum), wide ? VXK_F64 : VXK_F32);
        if (!wide) {
            assert_tool(0, "", "warp", in, out, "--grid-x", g, "--grid-y", g, "--order=1",
                        "--sum-only", "--type=u16");
            ck_assert_int_eq(type_of_file(out), VXK_U16);
        }
        vxk_image_release(movie);
    }
    vxk_image_release(grid);
}
END_TEST

START_TEST(bad_requests_are_named_and_write_nothing)
{
    vxk_image *image = test_noise(NULL, 6, 5, 3, 1), *other = test_noise(NULL, 6, 5, 4, 1);
    const char *in = saved("in.nii", image), *grid = saved("grid.nii", other);
    const char *out = test_path("out.nii");
    assert_tool(2, "give --like", "resample", in, out);
    assert_tool(2, "needs --transform", "resample", in, out, "--header-only");
    assert_tool(2, "choose from 0|1|3", "resample", in, out, "--like", in, "--order", "2");
    assert_tool(2, "give either --matrix", "affine", in, out);
    assert_tool(2, "finite", "affine", in, out, "--matrix", "nan,0,0,0,1,0,0,0,1");
    assert_tool(2, "last row", "affine", in, out, "--matrix", "1,0,0,0,1,0,3,0,1");
    assert_tool(2, "whole numbers", "affine", in, out, "--matrix", "1,0,0,0,1,0,0,0,1", "--size",
                "0,4");
    assert_tool(1, "singular", "affine", in, out, "--matrix", "1,2,0,2,4,0,0,0,1");
    assert_tool(2, "--grid-y", "warp", in, out, "--grid-x", grid);
    assert_tool(1, "one size", "warp", in, out, "--grid-x", grid, "--grid-y", in);
    assert_tool(1, "too small", "warp", in, out, "--grid-x", in, "--grid-y", in);
    ck_assert(!test_file_exists(out));
    vxk_image_release(image);
    vxk_image_release(other);
}
END_TEST

START_TEST(each_command_warns_of_lost_counts)
{
    double lone[16 * 16] = {[5 * 16 + 5] = 1, [9 * 16 + 11] = 1}, shifts[4 * 4 * 4];
    for (int i = 0; i < 4 * 4 * 4; i++)
        shifts[i] = 0.4;
    vxk_image *frame = test_image(NULL, (vxk_image_desc){.type = VXK_U8, .size = {16, 16}}, lone);
    vxk_image *grid =
        test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {4, 4, 4}}, shifts);
    const char *in = saved("in.mha", frame), *g = saved("g.mha", grid), *out = test_path("out.mha");
    const char *shift = saved_text("t.tfm", "Transform: TranslationTransform_double_3_3\n"
                                            "Parameters: 0.4 0.4 0\nFixedParameters:\n");
    const char *const lines[][10] = {
        {"warp", in, out, "--grid-x", g, "--grid-y", g, "--order", "1"},
        {"affine", in, out, "--matrix", "1,0,0.4,0,1,0.4,0,0,1", "--order", "1"},
        {"resample", in, out, "--transform", shift},
        {"lowpass", in, out, "--kind", "9"}};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        const tool_run *run = test_run_tool(lines[i]);
        ck_assert_msg(!run->status && strstr(run->err, "by 100%") && strstr(run->err, "--type f32"),
                      "%s: %s", lines[i][0], run->err);
    }
    const tool_run *run =
        assert_tool(0, "", "resample", in, out, "--transform", shift, "--type=f32");
    ck_assert_str_eq(run->err, "");
    vxk_image_release(frame);
    vxk_image_release(grid);
}
END_TEST

/* ITK takes an MRC file's angstroms for millimetres. */
START_TEST(resample_places_images_as_asked)
{
    double values[4] = {0, 10, 20, 30};
    const vxk_image_desc desc = {
        .type = VXK_F32, .size = {4, 1, 1}, .geometry.spacing = {1e-7, 1e-7, 1e-7}};
    vxk_image *image = test_image(NULL, desc, values);
    const char *in = saved("in.mrc", image), *out = test_path("out.mha");
    const char *shift = saved_text("t.tfm", "Transform: TranslationTransform_double_3_3\n"
                                            "Parameters: 1 0 0\nFixedParameters:\n");
    const tool_run *run = assert_tool(0, "", "resample", in, out, "--transform", shift);
    ck_assert_ptr_nonnull(strstr(run->err, "elsewhere in ITK"));
    ck_assert_ptr_null(strstr(strchr(run->err, '\n'), "elsewhere in ITK"));

    run = assert_tool(0, "", "resample", in, out, "--transform", shift, "--placement", "itk");
    ck_assert_str_eq(run->err, "");
    vxk_image *moved = loaded(out);
    test_assert_close(moved, ((double[]){10, 20, 30, 0}), 0);
    vxk_image_release(moved);
    vxk_image_release(image);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    tcase_add_test(tc, resample_keeps_labels_and_agrees_with_a_moved_header);
    tcase_add_test(tc, resample_reads_fields_in_either_axes);
    tcase_add_test(tc, affine_takes_a_size_and_a_matrix_for_each_slice);
    tcase_add_test(tc, warp_writes_frames_and_their_sum);
    tcase_add_test(tc, a_sum_is_float_unless_it_is_double_or_given_a_type);
    tcase_add_test(tc, each_command_warns_of_lost_counts);
    tcase_add_test(tc, resample_places_images_as_asked);
    tcase_add_test(tc, bad_requests_are_named_and_write_nothing);
}
