/* The box and the median filter, against each window gathered one voxel at a time. */
#include "common/base.h"
#include "support/without_doubles.h"

/* Walks back into the line, a reflection or a period at a time. -1 stands for the constant. */
static int64_t inside(int64_t i, int64_t n, int border)
{
    while (i < 0 || i >= n) {
        if (border == VXK_BORDER_CONSTANT)
            return -1;
        if (border == VXK_BORDER_NEAREST || n == 1)
            return i < 0 ? 0 : n - 1;
        if (border == VXK_BORDER_WRAP)
            i += i < 0 ? n : -n;
        else
            i = (i < 0 ? 0 : 2 * n - 2) - i + (border == VXK_BORDER_REFLECT) * (i < 0 ? -1 : 1);
    }
    return i;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double *filtered(const vxk_image *src, const vxk_window_opts *o, bool takes_median)
{
    const vxk_image_desc desc = vxk_image_describe(src);
    const int64_t *n = desc.size, size[3] = {o->size[0], o->size[1], n[2] > 1 ? o->size[2] : 1};
    const int64_t count = size[0] * size[1] * size[2];
    double *in = test_values(src), *out = test_alloc(test_voxels(src), sizeof *out);
    double *window = test_alloc((size_t)count, sizeof *window);
    for (int64_t v = 0; v < (int64_t)test_voxels(src); v++) {
        double sum = 0;
        bool has_nan = false;
        for (int64_t w = 0; w < count; w++) {
            const int64_t x = inside(v % n[0] + w % size[0] - size[0] / 2, n[0], o->border);
            const int64_t y =
                inside(v / n[0] % n[1] + w / size[0] % size[1] - size[1] / 2, n[1], o->border);
            const int64_t z =
                inside(v / n[0] / n[1] + w / size[0] / size[1] - size[2] / 2, n[2], o->border);
            window[w] = x < 0 || y < 0 || z < 0 ? o->border_value : in[(z * n[1] + y) * n[0] + x];
            sum += window[w];
            has_nan = has_nan || isnan(window[w]);
        }
        if (takes_median && !has_nan)
            qsort(window, (size_t)count, sizeof *window, compare);
        out[v] = takes_median && !has_nan ? window[count / 2] : sum / (double)count;
    }
    free(in);
    free(window);
    return out;
}

/* Floats have both signs, and a NaN near the first corner. */
static vxk_image *speckled(vxk_type type, const int64_t size[3], bool has_nan)
{
    const vxk_image_desc desc = {.type = (int32_t)type, .size = {size[0], size[1], size[2]}};
    vxk_image *image = test_noise_as(NULL, desc, 5);
    if (type != VXK_F32 && type != VXK_F64)
        return image;
    double *values = test_values(image);
    for (size_t i = 0; i < test_voxels(image); i++)
        values[i] = has_nan && i == 2 ? NAN : values[i] - 0.5;
    vxk_image_release(image);
    image = test_image(NULL, desc, values);
    free(values);
    return image;
}

static void check(vxk_context *ctx, vxk_type type, const int32_t window[3], bool takes_median)
{
    static const int64_t sizes[][3] = {{19, 7, 5}, {261, 18, 1}, {1, 2, 3}};
    const bool all_odd = window[0] & window[1] & window[2] & 1;
    for (int border = VXK_BORDER_MIRROR; border <= VXK_BORDER_CONSTANT; border++)
        for (size_t s = 0; s < VXKI_COUNT(sizes); s++) {
            const vxk_window_opts o = {.struct_size = sizeof o,
                                       .border = border,
                                       .size = {window[0], window[1], window[2]},
                                       .border_value = 1};
            vxk_image *src = speckled(type, sizes[s], s < 2 && (takes_median || all_odd)), *dst;
            assert_ok(vxk_image_create_like(ctx, src, takes_median ? type : VXK_F32, &dst));
            double *want = filtered(src, &o, takes_median);
            assert_ok((takes_median ? vxk_median_filter : vxk_box_filter)(ctx, dst, src, &o));
            test_assert_close(dst, want, takes_median ? 0 : 1e-6); /* Sums of 40 floats below 1. */
            free(want);
            vxk_image_release(src);
            vxk_image_release(dst);
        }
}

START_TEST(medians_are_exact)
{
    vxk_context *ctx = test_open_strict(_i);
    check(ctx, VXK_F32, (int32_t[]){3, 3, 3}, true);
    check(ctx, VXK_U16, (int32_t[]){3, 3, 1}, true);
    check(ctx, VXK_F32, (int32_t[]){13, 10, 2}, true); /* Too many for a network. */
    check(ctx, _i % 2 ? VXK_U32 : VXK_I16, (int32_t[]){2, 3, 1}, true);
    if (test_can(test_device(ctx).kind != VXK_DEVICE_CPU || getenv("VXK_TEST_ALL_SIZES"),
                 "medians of every type, and large networks"))
        for (vxk_type type = VXK_U8; type <= VXK_F64; type++) {
            check(ctx, type, (int32_t[]){3, 3, 1}, true);
            check(ctx, type, (int32_t[]){5, (int32_t)type, 1}, true);
            check(ctx, type, (int32_t[]){type == VXK_F32 ? 5 : 27, 5, 5}, true);
        }
    vxk_context_release(ctx);
    ctx = test_open_without_doubles(_i, (vxk_context_opts){0});
    check(ctx, VXK_F64, (int32_t[]){3, 3, 1}, true);
    check(ctx, VXK_F64, (int32_t[]){_i % 2 ? 4 : 65, 1, 1}, true);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(boxes_are_means)
{
    vxk_context *ctx = test_open_strict(_i);
    check(ctx, VXK_F32, (int32_t[]){3, 3, 1}, false);
    check(ctx, VXK_F32, (int32_t[]){2, 2, 1}, false);
    check(ctx, VXK_F32, (int32_t[]){1, 1, 40}, false);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(blocks_give_the_same)
{
    vxk_context *ctx = test_open_strict(0);
    vxk_image *src = speckled(VXK_F32, (int64_t[]){19, 14, 9}, true), *dst;
    assert_ok(vxk_image_create_like(ctx, src, VXK_F32, &dst));
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .core_size = {8, 5, 4}};
    const vxk_source source = {.struct_size = sizeof source, .image = src};
    const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
    for (int border = VXK_BORDER_MIRROR; border <= VXK_BORDER_CONSTANT; border++)
        for (int takes_median = 0; takes_median < 2; takes_median++) {
            const vxk_window_opts o = {
                .struct_size = sizeof o, .border = border, .size = {3, 3, takes_median ? 3 : 1}};
            double *want = filtered(src, &o, takes_median);
            assert_ok((takes_median ? vxk_median_filter_blocks : vxk_box_filter_blocks)(
                ctx, &sink, &source, &o, &blocks, NULL));
            test_assert_close(dst, want, takes_median ? 0 : 1e-6);
            free(want);
        }
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_input_is_named)
{
    vxk_context *ctx = test_open(0);
    vxk_image *floats = speckled(VXK_F32, (int64_t[]){4, 4, 4}, false);
    vxk_image *bytes = speckled(VXK_U8, (int64_t[]){4, 4, 4}, false);
    vxk_window_opts o = {.struct_size = sizeof o, .size = {41, 41, 41}};
    assert_fails(vxk_median_filter(ctx, floats, floats, &o), VXK_ERR_ARG, "68921 voxels");
    assert_fails(vxk_median_filter(ctx, floats, bytes, NULL), VXK_ERR_ARG,
                 "is f32, but must be u8");
    o.size[1] = -1;
    assert_fails(vxk_box_filter(ctx, floats, bytes, &o), VXK_ERR_ARG, "along y is -1");
    o.reserved = 1;
    assert_fails(vxk_box_filter(ctx, floats, bytes, &o), VXK_ERR_ARG, "reserved");
    vxk_image_release(floats);
    vxk_image_release(bytes);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, medians_are_exact);
    test_on_devices(tc, boxes_are_means);
    tcase_add_test(tc, blocks_give_the_same);
    tcase_add_test(tc, bad_input_is_named);
}
