/* The interpolation that users' kernels are offered. */
#include "reference/resample.h"

static const char SOURCE[] =
    "VXK_KERNEL void shift(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,\n"
    "                      vxk_layout src_l, float by, int order, int border)\n"
    "{\n"
    "    VXK_FOR_ROWS(y, z, dst_l)\n"
    "        VXK_FOR_X(x, dst_l.nx)\n"
    "            dst[vxk_row(dst_l, y, z) + x] =\n"
    "                vxk_interpolate(src, src_l, x + by, y - by, z + by, order, border, 5);\n"
    "}\n";

static void shift(vxk_kernel *kernel, vxk_image *dst, const vxk_image *src, float by, int order,
                  vxk_border border)
{
    const vxk_arg args[] = {vxk_arg_image(dst, VXK_WRITE), vxk_arg_image(src, VXK_READ),
                            vxk_arg_f32(by), vxk_arg_i32(order), vxk_arg_i32((int32_t)border)};
    assert_ok(vxk_kernel_launch_over(kernel, dst, args, 5));
}

static void check_orders(vxk_context *ctx, vxk_kernel *kernel, int64_t nz)
{
    static const int32_t interpolations[] = {VXK_INTERPOLATE_NEAREST, VXK_INTERPOLATE_LINEAR,
                                             VXK_INTERPOLATE_CUBIC};
    vxk_image *src = test_noise(ctx, 13, 9, nz, 1), *dst = test_noise(ctx, 13, 9, nz, 2);
    double *exact = ref_prefilter(src, 3, VXK_SPLINE_REFLECT);
    vxk_image *coefficients = test_image(ctx, vxk_image_describe(src), exact);
    for (int k = 0; k < 3; k++) {
        /* The reference folds the positions of a spline, but not its taps. */
        const bool cubic = k == 2;
        const float by = cubic ? 0.375F : 20.5F;
        const vxk_transform t = {{{1, 0, 0, by}, {0, 1, 0, -by}, {0, 0, 1, nz > 1 ? by : 0}}};
        const vxk_affine_opts o = {.interpolation = interpolations[k], .inverse = 1, .wrap = 1};
        double *want = ref_affine(dst, src, &t, false, &o);
        shift(kernel, dst, cubic ? coefficients : src, by, cubic ? 3 : k,
              cubic ? VXK_BORDER_REFLECT : VXK_BORDER_WRAP);
        test_assert_close(dst, want, 3e-6); /* Float rounding in a sum of 64 coefficients. */
        free(want);
    }
    free(exact);
    vxk_image_release(coefficients);
    vxk_image_release(src);
    vxk_image_release(dst);
}

START_TEST(users_interpolate_as_the_library_does)
{
    vxk_context *ctx = test_open(_i);
    vxk_kernel *kernel;
    assert_ok(vxk_kernel_create(ctx, SOURCE, "shift", NULL, &kernel));
    check_orders(ctx, kernel, 6);
    check_orders(ctx, kernel, 1);

    const vxk_image_desc desc = {.type = VXK_F32, .size = {2, 2, 1}};
    vxk_image *src = test_image(ctx, desc, (double[]){1, 1, 1, 1});
    vxk_image *dst = test_image(ctx, desc, NULL);
    shift(kernel, dst, src, 0.5F, 1, VXK_BORDER_CONSTANT);
    test_assert_close(dst, ((double[]){3, 4, 1, 3}), 0);
    shift(kernel, dst, src, NAN, 1, VXK_BORDER_MIRROR);
    test_assert_close(dst, ((double[]){5, 5, 5, 5}), 0);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_kernel_release(kernel);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_devices(tc, users_interpolate_as_the_library_does);
}
