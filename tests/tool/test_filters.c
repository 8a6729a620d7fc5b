/* The blur, detect, lowpass and pyramid commands. */
#include "reference/filter.h"
#include "reference/pyramid.h"
#include "support/files.h"
#include "support/tool.h"

#include <voxkern/io.h>

static const char *save(const char *name, vxk_image *image)
{
    const char *path = test_path(name);
    assert_ok(vxk_write_image(path, image, NULL));
    vxk_image_release(image);
    return path;
}

static vxk_image *load(const char *path)
{
    vxk_image *image;
    assert_ok(vxk_read_image(NULL, path, NULL, &image));
    return image;
}

static void assert_file(const char *path, const double *want, double tolerance)
{
    vxk_image *image = load(path);
    test_assert_close(image, want, tolerance);
    vxk_image_release(image);
}

static bool file_has(const char *path, const char *words)
{
    char *text = test_load(path, NULL);
    const bool found = strstr(text, words);
    free(text);
    return found;
}

START_TEST(blur_streams_in_world_units_over_two_devices)
{
    const vxk_image_desc desc = {
        .type = VXK_F32, .size = {61, 47, 33}, .geometry.spacing = {1, 2, 4}};
    const vxk_gaussian_opts o = {
        .sigma = {1.5, 1, 0.7}, .border = VXK_BORDER_CONSTANT, .border_value = 2};
    vxk_image *image = test_noise_as(NULL, desc, 1);
    double *want = ref_gaussian(image, &o);
    const char *in = save("in.nii.gz", image), *out = test_path("out.nii");
    assert_tool(0, "halo           5 x 3 x 2", "blur", in, out, "--sigma", "1.5,1,0.7", "--plan");
    assert_tool(1, "give at least", "blur", in, out, "--sigma", "2", "--memory", "1K");
    assert_tool(2, "0 or more", "blur", in, out, "--sigma", "-1");
    assert_tool(2, "--border constant", "blur", in, out, "--sigma", "1", "--fill", "2");
    ck_assert(!test_file_exists(out));
    assert_tool(0, "", "blur", in, out, "--sigma", "1500,2000,2800", "--units", "um", "--border",
                "constant", "--fill", "2", "--memory", "200K", "--also-device", "0");
    assert_file(out, want, 1e-6); /* Float rounding of values up to 2. */
    free(want);
}
END_TEST

START_TEST(detect_writes_a_table_and_a_picture)
{
    static double values[25][30][40];
    const vxk_image_desc desc = {
        .type = VXK_F32, .size = {40, 30, 25}, .geometry = {.origin = {100}, .spacing = {2, 2, 2}}};
    const char *flat = save("flat.nii", test_image(NULL, desc, (double *)values));
    values[10][12][9] = 1;
    values[14][18][30] = -1;
    const char *in = save("in.nii", test_image(NULL, desc, (double *)values));
    const char *csv = test_path("out.csv"), *png = test_path("out.png");
    assert_tool(2, "above 0", "detect", in, "-o", csv, "--threshold", "0");
    assert_tool(2, "above 0", "detect", in, "-o", csv, "--sigma", "0");
    assert_tool(1, "sigma along z", "detect", in, "-o", csv, "--sigma", "2,2,1e9");
    assert_tool(2, "-o beads.csv", "detect", in);
    assert_tool(2, "needs --border constant", "detect", in, "-o", csv, "--fill", "1");
    assert_tool(2, "count from 0", "detect", in, "-o", csv, "--frame", "-1");
    ck_assert(!test_file_exists(csv));

    assert_tool(0, "", "detect", flat, "-o", csv, "--png", png);
    ck_assert(file_has(csv, "x,y,z,value,world_x,world_y,world_z,kind,fit\n") &&
              !file_has(csv, "bright"));
    assert_tool(0, "", "detect", in, "-o", csv, "--png", png);
    char *text = test_load(csv, NULL), *next = strchr(text, '\n');
    for (int a = 0; a < 3; a++) /* Float rounding moves the fit of so faint a peak by 1e-4. */
        ck_assert_double_eq_tol(strtod(next + 1, &next), ((double[]){9, 12, 10})[a], 1e-3);
    ck_assert(strstr(next, ",bright,converged\n") && !strstr(next, "dark"));
    free(text);
    ck_assert(file_has(png, "PNG"));
    assert_tool(0, "", "detect", in, "-o", csv, "--find", "dark", "--no-fit", "--memory", "200K");
    ck_assert(file_has(csv, ",160,36,28,dark,skipped\n") && !file_has(csv, "bright"));
}
END_TEST

START_TEST(lowpass_and_pyramid_write_exact_levels)
{
    vxk_image_desc desc = {.type = VXK_U8, .size = {37, 21, 1}};
    vxk_image *image = test_noise_as(NULL, desc, 2);
    double *want = test_values(image);
    const char *in = save("in.nii", image), *out = test_path("out.nii");
    assert_tool(0, "", "pyramid", in, test_path("a.b.nii.gz"), "--depth", "3", "--first-level",
                "1");
    ck_assert(!test_file_exists(test_path("a.b_0.nii.gz")));
    ref_lowpass(want, desc.size, 5, VXK_LOWPASS_XY);
    assert_file(test_path("a.b_1.nii.gz"), want, 0);
    assert_tool(0, "type         u8\nsize         9 x 5 x 1", "info", test_path("a.b_2.nii.gz"));
    assert_tool(0, "", "lowpass", test_path("a.b_1.nii.gz"), out, "--kind", "9", "--axes", "y");
    ref_lowpass(want, desc.size, 9, VXK_LOWPASS_Y);
    assert_file(out, want, 0);
    free(want);

    const char *floats = save("floats.nii", test_noise(NULL, 16, 12, 8, 3));
    assert_tool(0, "", "pyramid", floats, out, "--depth", "2");
    assert_tool(0, "8 x 6 x 4\nspacing      2 x 2 x 2", "info", test_path("out_1.nii"));
    assert_tool(1, "integer filters take", "lowpass", floats, out, "--kind", "5");
    assert_tool(2, "5|9", "lowpass", in, out, "--kind", "7");
    assert_tool(2, "from 1 to 32", "pyramid", in, out, "--depth", "33");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, blur_streams_in_world_units_over_two_devices);
    tcase_add_test(tc, detect_writes_a_table_and_a_picture);
    tcase_add_test(tc, lowpass_and_pyramid_write_exact_levels);
}
