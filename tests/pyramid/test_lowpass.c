/* The integer filters are exact, so their tolerance is 0. */
#include "reference/filter.h"
#include "reference/pyramid.h"

static vxk_image *noise(vxk_context *ctx, vxk_type type, int64_t nx, int64_t ny, int64_t nz)
{
    const vxk_image_desc desc = {
        .type = (int32_t)type, .size = {nx, ny, nz}, .geometry = test_oblique_geometry()};
    return test_noise_as(ctx, desc, (uint64_t)(nx * 1000 + ny));
}

static void check_lowpass(vxk_context *ctx, const vxk_image *src, int kind, vxk_lowpass_axes axes)
{
    vxk_image_desc desc = vxk_image_describe(src);
    double *want = test_values(src);
    ref_lowpass(want, desc.size, kind, axes);
    desc.type = VXK_I32;
    vxk_image *dst = test_image(ctx, desc, NULL);
    assert_ok((kind == 5 ? vxk_lowpass5 : vxk_lowpass9)(ctx, dst, src, axes));
    test_assert_close(dst, want, 0);
    free(want);
    vxk_image_release(dst);
}

/* Releases `src`. */
static void check_every_filter(vxk_context *ctx, vxk_image *src)
{
    for (int axes = VXK_LOWPASS_XY; axes <= VXK_LOWPASS_Y; axes++) {
        check_lowpass(ctx, src, 5, (vxk_lowpass_axes)axes);
        check_lowpass(ctx, src, 9, (vxk_lowpass_axes)axes);
    }
    vxk_image_release(src);
}

START_TEST(lines_give_the_values_of_envision)
{
    static const struct {
        int kind, length;
        double in[9], out[9];
    } lines[] = {{5, 7, {10, 20, 40, 80, 160, 320, 640}, {13, 45, 180}},
                 {5, 6, {-1, 0, 0, -1, 0, 0}, {0, -1, -1}},
                 {9, 9, {[4] = 1000}, {0, 36, 112, 218, 281, 218, 112, 36, 0}},
                 {9, 9, {[4] = -1000}, {0, -36, -112, -219, -282, -219, -112, -36, 0}},
                 {9, 8, {[4] = 1000}, {6, 36, 113, 219, 274, 226, 127, 49}}};
    vxk_context *ctx = test_open(_i);
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        for (int axis = 0; axis < 2; axis++) {
            vxk_image_desc desc = {.type = VXK_I32, .size = {1, 1, 1}};
            desc.size[axis] = lines[i].length;
            vxk_image *src = test_image(ctx, desc, lines[i].in);
            const bool halves = lines[i].kind == 5;
            vxk_image *dst =
                test_image(ctx, halves ? vxk_lowpass5_describe(src, VXK_LOWPASS_XY) : desc, NULL);
            assert_ok((halves ? vxk_lowpass5 : vxk_lowpass9)(ctx, dst, src, VXK_LOWPASS_XY));
            test_assert_close(dst, lines[i].out, 0);
            vxk_image_release(src);
            vxk_image_release(dst);
        }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(every_small_size_matches_over_all_of_int32)
{
    vxk_context *ctx = test_open(_i);
    for (int64_t ny = 1; ny <= 11; ny++)
        for (int64_t nx = 1; nx <= 11; nx++)
            check_every_filter(ctx, noise(ctx, VXK_I32, nx, ny, 1));
    vxk_context_release(ctx);
}
END_TEST

START_TEST(lines_that_end_just_past_a_tile_match)
{
    static const int64_t sizes[][3] = {{1025, 33, 1}, {1027, 5, 2}, {1032, 35, 1}, {258, 130, 1},
                                       {65, 129, 3},  {67, 131, 1}, {1, 300, 1},   {2100, 1, 1}};
    vxk_context *ctx = test_open(_i);
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++)
        check_every_filter(ctx, noise(ctx, VXK_I32, sizes[s][0], sizes[s][1], sizes[s][2]));
    check_every_filter(ctx, noise(ctx, VXK_U8, 272, 37, 1));
    check_every_filter(ctx, noise(ctx, VXK_U8, 77, 9, 2));
    vxk_context_release(ctx);
}
END_TEST

START_TEST(axes_past_the_grid_limit_match)
{
    vxk_context *ctx = test_open(_i);
    for (int kind = 5; kind <= 9; kind += 4) {
        vxk_image *src =
            kind == 5 ? noise(ctx, VXK_I32, 1, 2100000, 1) : noise(ctx, VXK_I32, 2, 1, 70000);
        check_lowpass(ctx, src, kind, VXK_LOWPASS_XY);
        vxk_image_release(src);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(crops_and_in_place_match)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *whole = noise(ctx, VXK_I32, 80, 50, 1), *crop;
    for (int64_t x = 3; x <= 4; x++) { /* Rows that are not aligned, then rows that are. */
        assert_ok(vxk_image_crop(whole, (int64_t[]){x, 2, 0}, (int64_t[]){70, 41, 1}, &crop));
        check_every_filter(ctx, crop);
    }
    double *want = test_values(whole);
    ref_lowpass(want, (int64_t[]){80, 50, 1}, 9, VXK_LOWPASS_XY);
    assert_ok(vxk_lowpass9(ctx, whole, whole, VXK_LOWPASS_XY));
    test_assert_close(whole, want, 0);
    free(want);
    vxk_image_release(whole);
    vxk_context_release(ctx);
}
END_TEST

/* The last voxel of `level` is in the world where voxel step * i of `src` is. */
static void check_place(const vxk_image *level, const vxk_image *src, const int64_t step[3])
{
    const vxk_image_desc coarse = vxk_image_describe(level), fine = vxk_image_describe(src);
    const vxk_transform from_coarse = vxk_geometry_to_transform(&coarse.geometry);
    const vxk_transform from_fine = vxk_geometry_to_transform(&fine.geometry);
    double got[3], want[3];
    for (int a = 0; a < 3; a++) {
        got[a] = (double)(coarse.size[a] - 1);
        want[a] = got[a] * (double)step[a];
    }
    vxk_transform_point(&from_coarse, got, got);
    vxk_transform_point(&from_fine, want, want);
    for (int a = 0; a < 3; a++)
        ck_assert_double_eq_tol(got[a], want[a], 1e-9);
}

/* Releases `src`. */
static void check_integer_pyramid(vxk_context *ctx, vxk_image *src, int32_t first, int32_t depth)
{
    vxk_image *levels[VXK_MAX_DEPTH];
    const vxk_pyramid_opts o = {.struct_size = sizeof o, .first_level = first};
    assert_ok(vxk_pyramid(ctx, src, depth, &o, levels));
    vxk_image_desc desc = vxk_image_describe(src);
    double *want = test_values(src);
    for (int l = 0; l < depth; l++, ref_lowpass(want, desc.size, 5, VXK_LOWPASS_XY)) {
        ck_assert_int_eq(levels[l] != NULL, l >= first);
        if (!levels[l])
            continue;
        const vxk_image_desc got = vxk_image_describe(levels[l]);
        ck_assert_mem_eq(got.size, desc.size, sizeof desc.size);
        test_assert_close(levels[l], want, 0);
        check_place(levels[l], src, (int64_t[]){1 << l, 1 << l, 1});
        vxk_image_release(levels[l]);
    }
    free(want);
    vxk_image_release(src);
}

START_TEST(integer_pyramid_matches_from_any_first_level)
{
    vxk_context *ctx = test_open(_i);
    for (int32_t first = 0; first <= 3; first++)
        check_integer_pyramid(
            ctx, noise(ctx, first % 2 ? VXK_I32 : VXK_U8, first ? 65 : 1029, 131, 1), first, 11);
    for (int64_t ny = 3; ny <= 13; ny++)
        for (int64_t nx = 3; nx <= 13; nx++)
            check_integer_pyramid(ctx, noise(ctx, VXK_I32, nx, ny, 2), 0, 3);
    check_integer_pyramid(ctx, noise(ctx, VXK_U8, 272, 40, 1), 0, 4);
    ck_assert_uint_eq(test_counters(ctx).bytes_in_use, 0);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(gaussian_pyramid_matches_and_keeps_its_place)
{
    enum {
        DEPTH = 4
    };
    vxk_context *ctx = test_open(_i);
    /* On the first backend, level 2 is 2-D; that takes one more program. */
    vxk_image *src = noise(ctx, VXK_F32, 67, 40, _i ? 9 : 5), *levels[DEPTH];
    const vxk_pyramid_opts o = {.struct_size = sizeof o, .kind = VXK_PYRAMID_GAUSSIAN};
    assert_ok(vxk_pyramid(ctx, src, DEPTH, &o, levels));
    vxk_image_desc desc = vxk_image_describe(src);
    double *want = test_values(src);
    for (int l = 0; l < DEPTH; l++) {
        ck_assert_int_eq((int64_t)test_voxels(levels[l]),
                         desc.size[0] * desc.size[1] * desc.size[2]);
        test_assert_close(levels[l], want, 1e-6); /* Float rounding of values in [0, 1). */
        check_place(levels[l], src, (int64_t[]){1 << l, 1 << l, 1 << l});
        vxk_image_release(levels[l]);
        ref_blur(want, desc.size, (double[]){1, 1, 1}, VXK_BORDER_MIRROR, 0);
        ref_decimate(want, desc.size, (int[]){2, 2, 2});
    }
    free(want);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *ints = noise(ctx, VXK_I32, 8, 6, 1), *floats = noise(ctx, VXK_F32, 8, 6, 1);
    vxk_image *levels[4];
    assert_fails(vxk_lowpass5(ctx, ints, ints, VXK_LOWPASS_XY), VXK_ERR_ARG, "is 4 x 3 x 1");
    assert_fails(vxk_lowpass9(ctx, ints, floats, VXK_LOWPASS_XY), VXK_ERR_ARG, "the input is f32");
    assert_fails(vxk_lowpass9(ctx, floats, ints, VXK_LOWPASS_XY), VXK_ERR_ARG, "must be i32");
    assert_fails(vxk_lowpass9(ctx, ints, ints, (vxk_lowpass_axes)3), VXK_ERR_ARG, "axes is 3");
    assert_fails(vxk_pyramid(ctx, ints, 0, NULL, levels), VXK_ERR_ARG, "use 1 to 32");
    vxk_pyramid_opts o = {.struct_size = sizeof o, .first_level = 4};
    assert_fails(vxk_pyramid(ctx, ints, 4, &o, levels), VXK_ERR_ARG, "use 0 to 3");
    assert_ok(vxk_context_inject_failure(ctx, VXK_FAULT_LAUNCH, 2));
    assert_fails(vxk_pyramid(ctx, ints, 4, NULL, levels), VXK_ERR_DEVICE, "");
    vxk_image_release(ints);
    vxk_image_release(floats);
    ck_assert_uint_eq(test_counters(ctx).buffers_in_use, 0);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, lines_give_the_values_of_envision);
    test_on_backends(tc, every_small_size_matches_over_all_of_int32);
    test_on_backends(tc, lines_that_end_just_past_a_tile_match);
    test_on_backends(tc, axes_past_the_grid_limit_match);
    test_on_backends(tc, crops_and_in_place_match);
    test_on_backends(tc, integer_pyramid_matches_from_any_first_level);
    test_on_backends(tc, gaussian_pyramid_matches_and_keeps_its_place);
    test_on_backends(tc, bad_arguments_are_named);
}
