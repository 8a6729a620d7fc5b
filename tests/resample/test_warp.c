/* The B-spline warp, of one frame and of a movie. */
#include "reference/resample.h"
#include "support/machine.h"

/* For samples in [-1, 1]: float rounding in sums of coefficients that reach 6. In double, shifts
 * are good to 1e-14 and slopes reach 4. */
static const double TOLERANCE = 3e-6, DOUBLE_TOLERANCE = 1e-13;

enum {
    MOST_POINTS = 400
};

typedef struct grids {
    double shifts[2][MOST_POINTS];
    vxk_shift_field field;
} grids;

static void fill_grids(grids *g, int64_t lx, int64_t ly, int64_t lt, int64_t frames, double largest)
{
    uint64_t seed = 5;
    for (int i = 0; i < 2 * MOST_POINTS; i++)
        g->shifts[i % 2][i / 2] = largest * (2 * test_uniform(&seed) - 1);
    g->field =
        (vxk_shift_field){sizeof g->field, 0, {lx, ly, lt}, frames, g->shifts[0], g->shifts[1]};
}

static vxk_image *signed_noise(vxk_context *ctx, vxk_type type, int64_t nx, int64_t ny, int64_t nz)
{
    uint64_t seed = 6;
    double *values = test_alloc((size_t)(nx * ny * nz), sizeof *values);
    for (int64_t i = 0; i < nx * ny * nz; i++)
        values[i] = 2 * test_uniform(&seed) - 1;
    vxk_image *image =
        test_image(ctx, (vxk_image_desc){.type = (int32_t)type, .size = {nx, ny, nz}}, values);
    free(values);
    return image;
}

/* In place. Releases `image`. */
static void check_warp(vxk_context *ctx, vxk_image *image, const grids *g, int64_t frame,
                       int32_t interpolation, double tolerance)
{
    const vxk_warp_opts o = {.struct_size = sizeof o, .interpolation = interpolation};
    double *want = ref_warp(image, &g->field, frame, interpolation);
    assert_ok(vxk_warp(ctx, image, image, &g->field, frame, &o));
    test_assert_close(image, want, tolerance);
    free(want);
    vxk_image_release(image);
}

START_TEST(wide_frames_match_in_float_and_double)
{
    vxk_context *ctx = test_open(_i);
    grids g;
    fill_grids(&g, 6, 6, 5, 40, 10);
    check_warp(ctx, signed_noise(ctx, VXK_F32, 8192, 37, 1), &g, 13, 3, TOLERANCE);
    check_warp(ctx, signed_noise(ctx, VXK_F32, 21, 8192, 1), &g, 39, 1, TOLERANCE);
    const bool in_double = test_can_use_doubles(ctx, "the warp at double precision");
    check_warp(ctx, signed_noise(ctx, VXK_F64, 8192, 19, 1), &g, 0, 3,
               in_double ? DOUBLE_TOLERANCE : TOLERANCE);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(tiny_frames_match_under_shifts_larger_than_they_are)
{
    static const int64_t sizes[][2] = {{1, 1}, {1, 9}, {2, 1}, {3, 2}, {17, 35}};
    vxk_context *ctx = test_open(_i);
    grids g;
    for (int i = 0; i < 10; i++) {
        fill_grids(&g, i % 2 ? 4 : 7, i % 2 ? 4 : 11, 4, 1, 100);
        check_warp(ctx, signed_noise(ctx, VXK_F32, sizes[i / 2][0], sizes[i / 2][1], 1), &g, 0, 3,
                   TOLERANCE);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_constant_grid_is_a_constant_shift)
{
    /* Each is a whole number of reflections, plus 0 or a thousandth of a pixel. */
    static const double shifts[] = {0, 0.001, 8 * 60000000.0};
    vxk_context *ctx = test_open(_i);
    const vxk_warp_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_LINEAR};
    const vxk_image_desc desc = {.type = VXK_F32, .size = {4, 1}};
    vxk_image *step = test_image(ctx, desc, (double[]){0, 0, 1, 1}),
              *dst = test_image(ctx, desc, NULL);
    for (int i = 0; i < 3; i++) {
        grids g;
        fill_grids(&g, 5, 4, 4, 1, 0);
        for (int p = 0; p < MOST_POINTS; p++)
            g.shifts[0][p] = shifts[i];
        assert_ok(vxk_warp(ctx, dst, step, &g.field, 0, &o));
        test_assert_close(dst, ((double[]){0, 0, i == 1 ? 0.999 : 1, 1}), 1e-7); /* One rounding. */
    }
    vxk_image_release(step);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

enum {
    NX = 131,
    NY = 67,
    FRAMES = 23,
    PIXELS = NX * NY
};

START_TEST(a_movie_is_aligned_in_place_and_summed)
{
    vxk_context *ctx = test_open(_i);
    grids g;
    fill_grids(&g, 6, 5, 7, FRAMES, 10);
    vxk_image *movie = signed_noise(ctx, VXK_F32, NX, NY, FRAMES),
              *sum = test_noise(ctx, NX, NY, 1, 1);
    double *want = test_alloc(PIXELS * FRAMES, sizeof *want), want_sum[PIXELS] = {0};
    for (int64_t t = 0; t < FRAMES; t++) {
        vxk_image *frame;
        assert_ok(vxk_image_crop(movie, (int64_t[]){0, 0, t}, (int64_t[]){NX, NY, 1}, &frame));
        double *warped = ref_warp(frame, &g.field, t, 3);
        for (int i = 0; i < PIXELS; i++)
            want_sum[i] += want[t * PIXELS + i] = warped[i];
        free(warped);
        vxk_image_release(frame);
    }
    const vxk_source source = {.struct_size = sizeof source, .image = movie};
    const vxk_sink sink = {.struct_size = sizeof sink, .image = movie};
    assert_ok(vxk_warp_movie(ctx, &sink, sum, &source, &g.field, NULL));
    test_assert_close(movie, want, TOLERANCE);
    test_assert_close(sum, want_sum, sqrt(FRAMES) * TOLERANCE);
    free(want);
    vxk_image_release(movie);
    vxk_image_release(sum);
    vxk_context_release(ctx);
}
END_TEST

/* Each frame is flat, and holds its number. `user` names the one that cannot be read. */
static vxk_status read_numbers(void *user, int64_t first, int64_t count, void *pixels, size_t bytes)
{
    ck_assert(count == 1 && bytes == PIXELS * sizeof(float));
    for (int i = 0; i < PIXELS; i++)
        ((float *)pixels)[i] = (float)first;
    vxk_set_error("the disk failed");
    return first == *(int64_t *)user ? VXK_ERR_IO : VXK_OK;
}

static int stop_halfway(void *user, double fraction)
{
    (void)user;
    return fraction > 0.5;
}

START_TEST(a_streamed_movie_holds_a_few_frames_and_can_be_stopped)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.strict = 1});
    grids g;
    fill_grids(&g, 4, 4, 4, 0, 3);
    int64_t broken = -1;
    const vxk_source source = {.struct_size = sizeof source,
                               .read = read_numbers,
                               .user = &broken,
                               .desc = {.type = VXK_F32, .size = {NX, NY, FRAMES}}};
    vxk_image *sum = test_noise(ctx, NX, NY, 1, 1);
    assert_ok(vxk_warp_movie(ctx, NULL, sum, &source, &g.field, NULL));
    const vxk_counters first = test_counters(ctx);
    ck_assert_uint_le(first.peak_bytes, 5 * PIXELS * sizeof(float));
    assert_ok(vxk_warp_movie(ctx, NULL, sum, &source, &g.field, NULL));
    ck_assert_uint_le(test_counters(ctx).allocations, first.allocations + 1); /* `sum` kept one. */

    const vxk_warp_opts stop = {.struct_size = sizeof stop, .progress = stop_halfway};
    assert_fails(vxk_warp_movie(ctx, NULL, sum, &source, &g.field, &stop), VXK_ERR_CANCELLED, "");
    broken = 3;
    assert_fails(vxk_warp_movie(ctx, NULL, sum, &source, &g.field, NULL), VXK_ERR_IO,
                 "disk failed");
    double want[PIXELS];
    for (int i = 0; i < PIXELS; i++)
        want[i] = FRAMES * (FRAMES - 1) / 2.0;
    test_assert_close(sum, want, want[0] * 1e-6); /* A few ulps. */
    vxk_image_release(sum);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *frame = test_noise(ctx, 9, 8, 1, 1), *movie = test_noise(ctx, 9, 8, 3, 1);
    const vxk_source source = {.struct_size = sizeof source, .image = movie};
    grids g;
    fill_grids(&g, 4, 4, 4, 5, 1);
    assert_fails(vxk_warp(ctx, frame, frame, &g.field, 5, NULL), VXK_ERR_ARG, "frames 0 to 4");
    assert_fails(vxk_warp(ctx, frame, frame, &g.field, -1, NULL), VXK_ERR_ARG, "out of range");
    assert_fails(vxk_warp(ctx, movie, movie, &g.field, 0, NULL), VXK_ERR_ARG, "3 slices");
    assert_fails(vxk_warp(ctx, frame, frame, NULL, 0, NULL), VXK_ERR_ARG, "NULL");
    assert_fails(vxk_warp_movie(ctx, NULL, frame, &source, &g.field, NULL), VXK_ERR_ARG,
                 "the movie has 3");
    assert_fails(vxk_warp_movie(ctx, NULL, NULL, &source, &g.field, NULL), VXK_ERR_ARG,
                 "both NULL");
    g.shifts[1][22] = NAN;
    assert_fails(vxk_warp(ctx, frame, frame, &g.field, 0, NULL), VXK_ERR_ARG, "(2, 1, 1) is nan");
    g.field.points[1] = 3;
    assert_fails(vxk_warp(ctx, frame, frame, &g.field, 0, NULL), VXK_ERR_ARG,
                 "4 x 3 x 4 is too small");
    g.field.points[1] = INT64_MAX;
    assert_fails(vxk_warp(ctx, frame, frame, &g.field, 0, NULL), VXK_ERR_ARG, "too large");
    vxk_image_release(frame);
    vxk_image_release(movie);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, a_streamed_movie_holds_a_few_frames_and_can_be_stopped);
    if (!test_wants_single_threads())
        return;
    test_on_backends(tc, wide_frames_match_in_float_and_double);
    test_on_backends(tc, tiny_frames_match_under_shifts_larger_than_they_are);
    test_on_backends(tc, a_constant_grid_is_a_constant_shift);
    test_on_backends(tc, a_movie_is_aligned_in_place_and_summed);
    test_on_backends(tc, bad_arguments_are_named);
}
