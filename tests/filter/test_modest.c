/* The filters on devices that lack a feature. */
#include "reference/detect.h"

static vxk_context *open_without(int backend, const char *feature)
{
    setenv("VXK_WITHOUT", feature, 1);
    vxk_context *ctx = test_open(backend);
    unsetenv("VXK_WITHOUT");
    return ctx;
}

/* Takes the pixels through each kernel that reads them: fused or long, for one blur or for two. */
static void check_each_kernel(vxk_context *ctx, vxk_type type)
{
    static const double sigmas[] = {1, 5};
    const vxk_image_desc desc = {.type = (int32_t)type, .size = {37, 19, 1}};
    vxk_image *src = test_noise_as(ctx, desc, 1), *dst = test_noise(ctx, 37, 19, 1, 2);
    for (size_t i = 0; i < sizeof sigmas / sizeof *sigmas; i++) {
        const vxk_gaussian_opts blur = {.struct_size = sizeof blur, .sigma = {sigmas[i]}};
        double *want = ref_gaussian(src, &blur);
        assert_ok(vxk_gaussian(ctx, dst, src, &blur));
        test_assert_close(dst, want, 5e-7); /* Float rounding over one pass. */
        free(want);

        const vxk_dog_opts dog = {.struct_size = sizeof dog, .sigma = {sigmas[i]}, .ratio = 2};
        want = ref_dog(src, &dog);
        assert_ok(vxk_dog(ctx, dst, src, &dog));
        test_assert_close(dst, want, 1e-6); /* The same, twice. */
        free(want);
    }
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}

START_TEST(f64_pixels_are_read_without_doubles)
{
    check_each_kernel(open_without(_i, "doubles"), VXK_F64);
}
END_TEST

START_TEST(kernels_that_get_only_small_groups_fall_back)
{
    vxk_context *ctx = test_open(_i);
    vxk_device_info device = {.struct_size = sizeof device};
    assert_ok(vxk_context_describe(ctx, &device));
    vxk_context_release(ctx);
    /* CUDA has no CPU forms, and no card that needs them. */
    const char *feature = device.backend == VXK_BACKEND_CUDA ? "" : "large-kernel-groups";
    check_each_kernel(open_without(_i, feature), VXK_F32);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, f64_pixels_are_read_without_doubles);
    test_on_backends(tc, kernels_that_get_only_small_groups_fall_back);
}
