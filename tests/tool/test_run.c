#include "support/machine.h"
#include "support/tool.h"

#include <sys/stat.h>
#include <voxkern/io.h>

/* It sets only the first slice. */
static const char PORTABLE[] =
    "VXK_KERNEL void blend(VXK_GLOBAL const float *in, VXK_GLOBAL float *out, int nx, int ny, int "
    "nz,\n"
    "                    float gain, long shift) {\n"
    "    const int x = vxk_global_id(0), y = vxk_global_id(1);\n"
    "    if (x < nx && y < ny && vxk_global_id(2) == 0)\n"
    "        out[y * nx + x] = gain * in[y * nx + x] + (shift >> 32) + nz + EXTRA;\n"
    "}\n";

static const char *write_input(void)
{
    const vxk_image_desc desc = {
        .type = VXK_I16, .size = {3, 1, 2}, .geometry = {.origin = {4, 5, 6}}};
    const char *path = test_path("in.nii");
    vxk_image *image = test_image(NULL, desc, (double[]){1, -2, 3, 4, 5, 6});
    assert_ok(vxk_write_image(path, image, NULL));
    vxk_image_release(image);
    return path;
}

START_TEST(a_kernel_runs_with_its_arguments_and_keeps_the_geometry)
{
    const char *file = test_write_text("blend.cl", PORTABLE), *in = write_input();
    const char *out = test_path("out.nii");
#define BLEND "run", file, "blend", in, out, "--preamble", "#define EXTRA 100"
    assert_tool(1, "takes 7 arguments, but is given 6", BLEND, "--arg", "f32:2");
    assert_tool(1, "given i32, but takes f32", BLEND, "--arg", "i32:2", "--arg", "i64:0");
    assert_tool(1, "groups of 32767 x 2", BLEND, "--arg=f32:2", "--arg=i64:0", "--group=32767,2");
    ck_assert(!test_file_exists(out));
    assert_tool(0, "", BLEND, "--arg", "f32:2.5", "--arg", "i64:-4294967296");

    vxk_image *image;
    assert_ok(vxk_read_image(NULL, out, NULL, &image));
    test_assert_close(image, ((double[]){103.5, 96, 108.5, 0, 0, 0}), 0);
    ck_assert_double_eq(vxk_image_describe(image).geometry.origin[1], 5);
    vxk_image_release(image);
}
END_TEST

START_TEST(bad_flags_are_usage_errors)
{
    static const char *const bad[] = {"2.5",    "f16:1",          "f32:",
                                      "f32:1x", "f32:1e39",       "i32:.5",
                                      "u32:-1", "i32:2147483648", "u64:18446744073709551616"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_tool(2, bad[i], "run", "k.cl", "k", "in.nii", "out.nii", "--arg", bad[i]);
    assert_tool(2, "--group", "run", "k.cl", "k", "in.nii", "out.nii", "--group", "8,0");
    assert_tool(2, "portable", "run", "k.cl", "k", "in.nii", "out.nii", "--language", "c");
    assert_tool(1, "k.cl", "run", test_path("k.cl"), "k", "in.nii", test_path("out.nii"));
}
END_TEST

START_TEST(without_a_driver_files_work_and_computing_gives_advice)
{
    const char *in = write_input(), *out = test_path("out.nii"), *vendors = test_path("vendors");
    const char *cuda = test_write_text("k.cu", "extern \"C\" __global__ void k() {}");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    unsetenv("VXK_BACKEND");
    assert_tool(1, "backend 'cuda'", "run", cuda, "k", in, out);
    assert_tool(1, "written in CUDA", "run", cuda, "k", in, out, "--backend", "opencl");

    ck_assert_int_eq(mkdir(vendors, 0700), 0);
    setenv("OCL_ICD_VENDORS", vendors, 1);
    unsetenv("OCL_ICD_FILENAMES");
    assert_tool(0, "Commands", "--help");
    assert_tool(0, "i16", "info", in);
    assert_tool(0, "no opencl device", "devices");
    assert_tool(1, "pocl-opencl-icd", "run", test_write_text("blend.cl", PORTABLE), "blend", in,
                out);
    ck_assert(!test_file_exists(out));
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_kernel_runs_with_its_arguments_and_keeps_the_geometry);
    tcase_add_test(tc, bad_flags_are_usage_errors);
    if (test_can(test_has_pocl(),
                 "running without a driver, which needs the ICD loader's settings"))
        tcase_add_test(tc, without_a_driver_files_work_and_computing_gives_advice);
}
