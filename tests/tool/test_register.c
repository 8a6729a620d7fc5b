#include "support/files.h"
#include "support/tool.h"

#include <unistd.h>
#include <voxkern/io.h>

enum {
    SIZE = 40
};

static const char *saved(const char *name, const vxk_image *image)
{
    const char *path = test_path(name);
    assert_ok(vxk_write_image(path, image, NULL));
    return path;
}

static const char *shifted(const char *name, const vxk_image *image, double shift)
{
    vxk_image *view;
    vxk_geometry geometry = vxk_image_describe(image).geometry;
    geometry.origin[0] += shift;
    assert_ok(vxk_image_view(image, &geometry, &view));
    const char *path = saved(name, view);
    vxk_image_release(view);
    return path;
}

static const char *constant(const char *name, const vxk_image *like, double value)
{
    double *values = test_alloc(test_voxels(like), sizeof *values);
    for (size_t v = 0; v < test_voxels(like); v++)
        values[v] = value;
    vxk_image *image = test_image(NULL, vxk_image_describe(like), values);
    const char *path = saved(name, image);
    vxk_image_release(image);
    free(values);
    return path;
}

START_TEST(writes_the_transform_the_image_and_the_report)
{
    static const char pairs[] = "MNI Tag Point File\nVolumes = 2;\nPoints =\n"
                                " -7 0 0 0 0 0 \"\"\n -7 9 0 0 9 0 \"\"\n -2 0 9 5 0 9 \"\";\n";
    vxk_image *us, *mr, *resampled;
    vxk_transform found;
    assert_ok(vxk_registration_phantom(SIZE, 1, &us, &mr));
    const char *fixed = saved("us.nii.gz", us), *moving = shifted("mr.nii", mr, 7);
    const char *out = test_path("out.tfm"), *image = test_path("out.nii"),
               *report = test_path("out.png");
    const char *tag = test_path("pairs.tag");
    assert_ok(vxk_write_file(tag, pairs, sizeof pairs - 1));

    assert_tool(0, "7 mm before, ", "register", fixed, moving, "-o", out, "--resampled", image,
                "--report", report, "--landmarks", tag);
    assert_ok(vxk_read_transform(out, NULL, &found));
    ck_assert_double_eq_tol(found.m[0][3], 7, 0.5); /* A third of a voxel. */
    assert_ok(vxk_read_image(NULL, image, NULL, &resampled));
    double *got = test_values(resampled), *want = test_values(mr), difference = 0;
    for (size_t v = 0; v < test_voxels(mr); v++)
        difference += fabs(got[v] - want[v]) / (double)test_voxels(mr);
    ck_assert_double_lt(difference, 25); /* The MR's noise is 40 wide; unaligned, this is 130. */
    ck_assert(test_file_exists(report));

    assert_tool(0, "\"verdict\": \"unchecked\"", "register", fixed, moving, "-o", out, "--json",
                "--start", "landmarks", "--landmarks", tag, "--search-distance", "0",
                "--search-degrees", "0");
    assert_ok(vxk_read_transform(out, NULL, &found));
    ck_assert_double_eq_tol(found.m[0][3], 7, 0.5);
    free(got);
    free(want);
    vxk_image_release(resampled);
    vxk_image_release(us);
    vxk_image_release(mr);
}
END_TEST

START_TEST(a_doubtful_result_is_written_and_exits_with_3)
{
    vxk_image *images[4];
    assert_ok(vxk_registration_phantom(SIZE, 1, &images[0], &images[1]));
    assert_ok(vxk_registration_phantom(SIZE, 7, &images[2], &images[3]));
    const char *out = test_path("out.tfm");
    assert_tool(3, "doubtful", "register", saved("us.nii", images[0]), saved("mr.nii", images[3]),
                "-o", out);
    ck_assert(test_file_exists(out));
    for (int i = 0; i < 4; i++)
        vxk_image_release(images[i]);
}
END_TEST

START_TEST(bad_input_is_named_and_leaves_no_output)
{
    vxk_image *us, *mr;
    assert_ok(vxk_registration_phantom(SIZE, 1, &us, &mr));
    const char *fixed = saved("us.nii", us), *moving = saved("mr.nii", mr),
               *out = test_path("out.tfm");
    const char *cut = saved("cut.nii", mr), *zeros = constant("zeros.nii", us, 0);
    ck_assert_int_eq(truncate(cut, 9000), 0);

    assert_tool(1, "absent.nii", "register", fixed, test_path("absent.nii"), "-o", out);
    assert_tool(1, "cut.nii", "register", fixed, cut, "-o", out);
    assert_tool(1, "mask of the fixed image is empty", "register", fixed, moving, "-o", out,
                "--fixed-mask", zeros);
    assert_tool(1, "moving image is flat", "register", fixed, zeros, "-o", out);
    assert_tool(1, "NaN", "register", constant("nan.nii", us, NAN), moving, "-o", out);
    assert_tool(1, "do not overlap", "register", fixed, shifted("far.nii", mr, 1000), "-o", out);
    assert_tool(1, "no-such-card", "register", fixed, moving, "-o", out, "--device",
                "no-such-card");
    assert_tool(2, "-o out.tfm", "register", fixed, moving);
    assert_tool(2, "rigid|similarity|affine", "register", fixed, moving, "-o", out, "--model",
                "elastic");
    assert_tool(2, "too few operands", "register", fixed, "-o", out);
    assert_tool(2, "above 0", "register", fixed, moving, "-o", out, "--sigma", "0");
    ck_assert(!test_file_exists(out));
    vxk_image_release(us);
    vxk_image_release(mr);
}
END_TEST

START_TEST(help_devices_and_demo_work)
{
    assert_tool(0, "register", "--help");
    assert_tool(0, "--search-degrees", "register", "--help");
    assert_tool(0, vxk_version(), "--version");
    assert_tool(2, "no command 'align'", "align");
    assert_tool(0, "\"backend\"", "devices", "--json");
    assert_tool(0, "trusted", "demo", "--size", "40");
    assert_tool(0, "orientation 24^3, 1024 poses", "bench", "metric", "--quick");
    assert_tool(2, "--scale is 0; use 0.02 to 16", "bench", "--scale", "0");
}
END_TEST

START_TEST(a_frame_is_chosen_and_air_fills_the_resampled_image)
{
    enum {
        VOXELS = SIZE * SIZE * SIZE
    };
    static const char header[] = "NRRD0004\ntype: float\ndimension: 4\nsizes: 40 40 40 2\n"
                                 "endian: little\nencoding: raw\n\n";
    static float frames[2][VOXELS];
    vxk_image *us, *mr, *resampled;
    assert_ok(vxk_registration_phantom(SIZE, 1, &us, &mr));
    double *values = test_values(mr);
    for (int v = 0; v < VOXELS; v++) /* In Hounsfield's range. The first frame stays flat. */
        frames[1][v] = (float)(values[v] -= 1400);
    /* The same, and a further slice that the series does not reach. */
    values = realloc(values, (VOXELS + SIZE * SIZE) * sizeof *values);
    ck_assert_ptr_nonnull(values);
    memcpy(values + VOXELS, values + VOXELS - SIZE * SIZE, SIZE * SIZE * sizeof *values);
    vxk_image *ct =
        test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {SIZE, SIZE, SIZE + 1}}, values);
    const char *series =
        test_save_parts("series.nrrd", header, sizeof header - 1, frames, sizeof frames);
    const char *fixed = shifted("ct.nii", ct, 5), *out = test_path("out.tfm");
    const char *image = test_path("out.nii");

    assert_tool(1, "flat", "register", fixed, series, "-o", out, "--frame", "0");
    assert_tool(2, "whole numbers", "register", fixed, series, "-o", out, "--frame", "0.5");
    for (int given = 0; given < 2; given++) {
        assert_tool(0, "\"doubts\": []", "register", fixed, series, "-o", out, "--json", "--frame",
                    given ? "0,1" : "1", "--start", "centres", "--search-distance", "0",
                    "--search-degrees", "0", "--resampled", image, given ? "--fill=7" : "--seed=0");
        assert_ok(vxk_read_image(NULL, image, NULL, &resampled));
        double *got = test_values(resampled);
        ck_assert_double_eq_tol(got[VOXELS / 2 + 99], values[VOXELS / 2 + 99], 20); /* The noise. */
        ck_assert(given ? got[VOXELS + 99] == 7 : got[VOXELS + 99] < -900);
        free(got);
        vxk_image_release(resampled);
    }
    free(values);
    vxk_image_release(ct);
    vxk_image_release(us);
    vxk_image_release(mr);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, writes_the_transform_the_image_and_the_report);
    tcase_add_test(tc, a_doubtful_result_is_written_and_exits_with_3);
    tcase_add_test(tc, bad_input_is_named_and_leaves_no_output);
    tcase_add_test(tc, a_frame_is_chosen_and_air_fills_the_resampled_image);
    tcase_add_test(tc, help_devices_and_demo_work);
}
