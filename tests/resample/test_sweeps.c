/* Each kernel at sizes on and beside the edges of its runs, groups and tiles. Outputs lie inside a
 * guard, which must stay as it was. */
#include "reference/resample.h"
#include "support/machine.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Float rounding in sums of coefficients, which reach 10 for samples in [0, 1). */
static const double TOLERANCE = 3e-6, COEFFICIENT_TOLERANCE = 5e-6, DOUBLE_TOLERANCE = 2e-13;
static const double GUARD = -77;
static const int32_t INTERPOLATIONS[] = {VXK_INTERPOLATE_NEAREST, VXK_INTERPOLATE_LINEAR,
                                         VXK_INTERPOLATE_CUBIC};

typedef struct guarded {
    vxk_image *whole, *inner;
    int64_t size[3];
} guarded;

/* The guard follows the output along each axis. */
static guarded guarded_output(vxk_context *ctx, vxk_type type, const int64_t size[3])
{
    const vxk_image_desc desc = {.type = (int32_t)type,
                                 .size = {size[0] + 1, size[1] + 1, size[2] + 1}};
    guarded g = {.whole = test_image(ctx, desc, NULL), .size = {size[0], size[1], size[2]}};
    assert_ok(vxk_fill(ctx, g.whole, GUARD));
    g.inner = test_crop(g.whole, (int64_t[3]){0}, size);
    return g;
}

/* Frees `want`, and releases the output. */
static void check_guarded(guarded g, double *want, double tolerance)
{
    double *got = test_values(g.whole);
    const double *next_got = got, *next_want = want;
    for (int z = 0; z <= g.size[2]; z++)
        for (int y = 0; y <= g.size[1]; y++)
            for (int x = 0; x <= g.size[0]; x++, next_got++) {
                const bool is_guard = x == g.size[0] || y == g.size[1] || z == g.size[2];
                const double expected = is_guard ? GUARD : *next_want++;
                if (!(fabs(*next_got - expected) <= tolerance))
                    ck_abort_msg("in %d x %d x %d, voxel (%d, %d, %d) is %.9g, not %.9g",
                                 (int)g.size[0], (int)g.size[1], (int)g.size[2], x, y, z, *next_got,
                                 expected);
            }
    free(got);
    free(want);
    vxk_image_release(g.whole);
    vxk_image_release(g.inner);
}

/* A small turn that lays the output over a little more than the whole input. */
static void check_affine(vxk_context *ctx, const vxk_image *src, const int64_t size[3],
                         int32_t interpolation, bool wrap)
{
    const vxk_image_desc input = vxk_image_describe(src);
    const double tilt = input.size[2] > 1 ? 0.07 : 0;
    vxk_transform map = vxk_transform_rigid((double[]){tilt, -tilt, 0.11}, (double[3]){0},
                                            (double[]){0.31, -0.23, tilt});
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            map.m[r][c] *= fmin(1.09 * (double)input.size[c] / (double)size[c], 1.3);
    const vxk_affine_opts o = {.struct_size = sizeof o,
                               .interpolation = interpolation,
                               .inverse = 1,
                               .wrap = wrap,
                               .fill = 5};
    const guarded dst = guarded_output(ctx, VXK_F32, size);
    assert_ok(vxk_affine(ctx, dst.inner, src, &map, &o));
    check_guarded(dst, ref_affine(dst.inner, src, &map, false, &o), TOLERANCE);
}

START_TEST(affine_volumes)
{
    static const int64_t lengths[] = {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65};
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 15, 14, 13, 1);
    for (size_t i = 0; i < COUNT(INTERPOLATIONS); i++)
        for (int axis = 0; axis < 3; axis++)
            for (size_t n = 0; n < COUNT(lengths); n++) {
                int64_t size[3] = {9, 5, 9};
                size[axis] = lengths[n];
                check_affine(ctx, src, size, INTERPOLATIONS[i], n % 2);
            }
    /* Enough voxels that an item of a small device takes several runs. */
    check_affine(ctx, src, (int64_t[]){130, 61, 67}, VXK_INTERPOLATE_NEAREST, false);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(affine_planes)
{
    static const int64_t lengths[] = {1, 7, 8, 9, 15, 16, 17, 63, 64, 65, 113, 127, 128, 129, 257};
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 150, 140, 1, 1);
    for (size_t i = 0; i < COUNT(INTERPOLATIONS); i++)
        for (int axis = 0; axis < 2; axis++)
            for (size_t n = 0; n < COUNT(lengths); n++) {
                int64_t size[3] = {11, 11, 1};
                size[axis] = lengths[n];
                check_affine(ctx, src, size, INTERPOLATIONS[i], n % 2);
            }
    check_affine(ctx, src, (int64_t[]){700, 769, 1}, VXK_INTERPOLATE_NEAREST, false);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

/* One tile slides over each face of the input. The zooms give what it reads every length modulo 4,
 * which is how many rows are copied at once. */
START_TEST(a_tile_crosses_every_face)
{
    static const double zooms[] = {1, 1.15, 1.3, 1.45};
    static const int64_t input[3] = {24, 17, 10}, tile[3] = {16, 8, 4};
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, input[0], input[1], input[2], 1);
    for (int axis = 0; axis < 3; axis++)
        for (size_t z = 0; z < COUNT(zooms); z++)
            for (int shift = -6; shift <= 6; shift++) {
                vxk_transform map = vxk_transform_identity();
                map.m[axis][axis] = zooms[z];
                map.m[axis][3] = shift + 0.37;
                for (size_t i = 0; i < COUNT(INTERPOLATIONS); i++) {
                    const vxk_affine_opts o = {
                        .struct_size = sizeof o, .interpolation = INTERPOLATIONS[i], .inverse = 1};
                    const guarded dst = guarded_output(ctx, VXK_F32, tile);
                    assert_ok(vxk_affine(ctx, dst.inner, src, &map, &o));
                    check_guarded(dst, ref_affine(dst.inner, src, &map, false, &o), TOLERANCE);
                }
            }
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(fields)
{
    static const int64_t widths[] = {63, 64, 65, 255, 256, 257}, heights[] = {3, 4, 5, 15, 16, 17};
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 260, 19, 3, 1);
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_LINEAR};
    for (size_t n = 0; n < COUNT(widths); n++) {
        const guarded dst = guarded_output(ctx, VXK_F32, (int64_t[]){widths[n], heights[n], 2});
        /* One component at a time, on the output's grid and on a smaller one. */
        vxk_image *component = test_noise(ctx, widths[n] - (int64_t)n % 2, heights[n], 2, 2);
        const vxk_image *field[3] = {NULL};
        field[n % 3] = component;
        assert_ok(vxk_resample_field(ctx, dst.inner, src, field, NULL, &o));
        check_guarded(dst, ref_resample(dst.inner, src, field, NULL, &o), TOLERANCE);
        vxk_image_release(component);
    }
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(warps)
{
    static const int64_t widths[] = {63, 64, 65, 127, 128, 129},
                         heights[] = {65, 64, 63, 33, 32, 31};
    double shifts[2][5 * 6 * 4];
    uint64_t seed = 1;
    for (size_t i = 0; i < 2 * COUNT(shifts[0]); i++)
        shifts[i % 2][i / 2] = 8 * test_uniform(&seed) - 4;
    const vxk_shift_field field = {.struct_size = sizeof field,
                                   .points = {5, 6, 4},
                                   .frames = 3,
                                   .x = shifts[0],
                                   .y = shifts[1]};
    vxk_context *ctx = test_open(_i);
    for (size_t i = 0; i < COUNT(INTERPOLATIONS); i++)
        for (size_t n = 0; n < COUNT(widths); n++) {
            const vxk_warp_opts o = {.struct_size = sizeof o, .interpolation = INTERPOLATIONS[i]};
            vxk_image *src = test_noise(ctx, widths[n], heights[n], 1, 1);
            const guarded dst = guarded_output(ctx, VXK_F32, vxk_image_describe(src).size);
            assert_ok(vxk_warp(ctx, dst.inner, src, &field, 1, &o));
            check_guarded(dst, ref_warp(src, &field, 1, o.interpolation), TOLERANCE);
            vxk_image_release(src);
        }
    vxk_context_release(ctx);
}
END_TEST

static void check_prefilter(vxk_context *ctx, vxk_image_desc desc, bool stack, double tolerance)
{
    vxk_image *src = test_noise_as(ctx, desc, 1);
    for (int32_t kind = VXK_SPLINE_REFLECT; kind <= VXK_SPLINE_MIRROR; kind++) {
        const vxk_spline_opts o = {.struct_size = sizeof o, .kind = kind, .stack = stack};
        const guarded dst = guarded_output(ctx, (vxk_type)desc.type, desc.size);
        assert_ok(vxk_spline_prefilter(ctx, dst.inner, src, &o));
        check_guarded(dst, ref_prefilter(src, stack ? 2 : 3, kind), tolerance);
    }
    vxk_image_release(src);
}

START_TEST(prefilters)
{
    static const int64_t planes[][2] = {{127, 32}, {128, 31}, {128, 32}, {223, 33}, {224, 47},
                                        {225, 48}, {447, 49}, {448, 64}, {449, 65}};
    static const int64_t lengths[] = {15, 16, 17, 31, 32, 33};
    vxk_context *ctx = test_open(_i);
    for (size_t n = 0; n < COUNT(planes); n++) {
        const vxk_image_desc desc = {.type = VXK_F32, .size = {planes[n][0], planes[n][1], 2}};
        check_prefilter(ctx, desc, true, COEFFICIENT_TOLERANCE);
    }
    /* Columns fold more than once, end within a warm-up, and end on either side of a run. */
    static const int64_t depths[] = {2, 5, 12, 13, 28, 29, 48, 49};
    for (size_t n = 0; n < COUNT(depths); n++) {
        const vxk_image_desc desc = {.type = VXK_F32, .size = {129, 32, depths[n]}};
        check_prefilter(ctx, desc, false, COEFFICIENT_TOLERANCE);
    }
    if (test_can_use_doubles(ctx, "the sweep of the prefilter in double"))
        for (size_t n = 0; n < 3 * COUNT(lengths); n++) {
            vxk_image_desc desc = {.type = VXK_F64, .size = {3, 3, 3}};
            desc.size[n % 3] = lengths[n / 3];
            check_prefilter(ctx, desc, false, DOUBLE_TOLERANCE);
        }
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    if (!test_wants_single_threads())
        return;
    test_on_backends(tc, affine_volumes);
    test_on_backends(tc, affine_planes);
    test_on_backends(tc, a_tile_crosses_every_face);
    test_on_backends(tc, fields);
    test_on_backends(tc, warps);
    test_on_backends(tc, prefilters);
}
