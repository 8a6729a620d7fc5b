/* The pixel kernels at sizes on and beside the edges of their groups and runs. Pixels are small
 * whole numbers, so every result is exact. */
#include "support/without_doubles.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Pixel i holds i + 1. */
static vxk_image *ramp(vxk_context *ctx, vxk_type type, const int64_t size[3])
{
    const size_t count = (size_t)(size[0] * size[1] * size[2]);
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)i + 1;
    const vxk_image_desc desc = {.type = (int32_t)type, .size = {size[0], size[1], size[2]}};
    vxk_image *image = test_image(ctx, desc, values);
    free(values);
    return image;
}

/* `whole` began as a ramp one voxel larger than `size` along x and y. Within `size` it now holds
 * `gain` times a ramp of that size, plus `offset`. */
static void check_inner(const vxk_image *whole, const int64_t size[3], double gain, double offset)
{
    double *want = test_alloc(test_voxels(whole), sizeof *want), inner = 0;
    for (int64_t i = 0; i < (int64_t)test_voxels(whole); i++) {
        const int64_t x = i % (size[0] + 1), y = i / (size[0] + 1) % (size[1] + 1);
        want[i] = x < size[0] && y < size[1] ? gain * ++inner + offset : (double)i + 1;
    }
    test_assert_close(whole, want, 0);
    free(want);
}

START_TEST(each_pixel_is_written_once_and_no_other)
{
    static const int64_t widths[] = {1, 7, 8, 9, 31, 32, 33, 63, 64, 65, 255, 256, 257, 513};
    static const int64_t heights[] = {1, 3, 4, 5, 15, 16, 17};
    vxk_context *ctx = test_open(_i);
    for (size_t n = 0; n < COUNT(widths); n++) {
        const int64_t size[3] = {widths[n], heights[n % COUNT(heights)], 2};
        vxk_image *whole = ramp(ctx, VXK_F32, (int64_t[]){size[0] + 1, size[1] + 1, size[2]});
        vxk_image *dst = test_crop(whole, (int64_t[3]){0}, size), *src = ramp(ctx, VXK_U32, size);
        assert_ok(vxk_fill(ctx, dst, -3));
        check_inner(whole, size, 0, -3);
        assert_ok(vxk_copy(ctx, dst, src));
        check_inner(whole, size, 1, 0);
        assert_ok(vxk_scale(ctx, dst, dst, 2, 1));
        check_inner(whole, size, 2, 1);
        vxk_image_release(whole);
        vxk_image_release(dst);
        vxk_image_release(src);
    }
    vxk_context_release(ctx);
}
END_TEST

static void check_statistics_of_ramps(vxk_context *ctx)
{
    static const int64_t sizes[][3] = {{31, 7, 1},   {32, 8, 1},   {33, 3, 3},   {4095, 1, 2},
                                       {4096, 2, 1}, {4097, 3, 2}, {8193, 1, 1}, {3, 129, 67}};
    for (size_t n = 0; n < COUNT(sizes); n++) {
        vxk_image *image = ramp(ctx, VXK_F32, sizes[n]);
        const double count = (double)test_voxels(image);
        vxk_statistics s = {.struct_size = sizeof s};
        assert_ok(vxk_image_statistics(ctx, image, &s));
        ck_assert_msg(s.min == 1 && s.max == count && s.sum == count * (count + 1) / 2,
                      "size %zu gives %g to %g, and a sum of %.17g", n, s.min, s.max, s.sum);
        /* Only the last division rounds. */
        ck_assert_double_eq_tol(s.variance, (count * count - 1) / 12, 1e-15 * count * count);
        assert_ok(vxk_fill(ctx, image, NAN));
        assert_ok(vxk_image_statistics(ctx, image, &s));
        ck_assert_double_eq((double)s.non_finite, count);
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}

START_TEST(each_pixel_is_counted_once)
{
    check_statistics_of_ramps(test_open(_i));
}
END_TEST

START_TEST(each_pixel_is_counted_once_without_doubles)
{
    check_statistics_of_ramps(test_open_without_doubles(_i, (vxk_context_opts){0}));
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, each_pixel_is_written_once_and_no_other);
    test_on_backends(tc, each_pixel_is_counted_once);
    test_on_backends(tc, each_pixel_is_counted_once_without_doubles);
}
