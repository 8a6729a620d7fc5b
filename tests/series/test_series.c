/* Series in memory, and interleaving. */
#include "support/harness.h"

static vxk_series *make_series(vxk_context *ctx, vxk_image_desc image, int64_t frames,
                               int64_t channels)
{
    vxk_series *series;
    const vxk_series_desc desc = {
        .struct_size = sizeof desc, .image = image, .frames = frames, .channels = channels};
    assert_ok(vxk_series_create(ctx, &desc, &series));
    return series;
}

static const vxk_image_desc SMALL = {.type = VXK_F32, .size = {7, 5, 3}};

START_TEST(work_on_one_frame_moves_no_other)
{
    vxk_context *ctx = test_open(_i);
    vxk_series *series = make_series(ctx, SMALL, 20, 1);
    const float pixels[7 * 5 * 3] = {0};
    for (int t = 0; t < 20; t++)
        assert_ok(vxk_image_set_pixels(vxk_series_image(series, t, 0), pixels, sizeof pixels));
    assert_ok(vxk_copy(ctx, vxk_series_image(series, 4, 0), vxk_series_image(series, 9, 0)));
    free(test_values(vxk_series_image(series, 4, 0)));
    /* A device that shares the host's memory moves nothing. */
    ck_assert_uint_le(test_counters(ctx).upload_bytes, sizeof pixels);
    ck_assert_uint_le(test_counters(ctx).download_bytes, sizeof pixels);
    vxk_series_release(series);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_field_and_its_series_share_pixels)
{
    vxk_field *field;
    vxk_series *series;
    vxk_series_desc desc = {.struct_size = sizeof desc};
    const float pixels[7 * 5 * 3] = {2.5f};
    assert_ok(vxk_field_create(NULL, &SMALL, 3, &field));
    assert_ok(vxk_series_from_field(field, &series));
    assert_ok(vxk_series_describe(series, &desc));
    ck_assert(desc.frames == 1 && desc.channels == 3 && desc.image.size[0] == 7);
    ck_assert(!vxk_series_image(series, 1, 0) && !vxk_series_image(series, 0, -1));
    assert_ok(vxk_image_set_pixels(vxk_series_image(series, 0, 1), pixels, sizeof pixels));
    vxk_series_release(series);
    double *values = test_values(vxk_field_component(field, 1));
    ck_assert_double_eq(values[0], 2.5);
    free(values);
    vxk_field_release(field);
}
END_TEST

START_TEST(bad_descriptions_and_unlike_images_are_refused)
{
    vxk_series *series;
    const vxk_series_desc good = {.struct_size = sizeof good, .image = SMALL, .frames = 2};
    vxk_series_desc bad = good;
    bad.frames = 1 << 11, bad.channels = 1 << 10;
    assert_fails(vxk_series_create(NULL, &bad, &series), VXK_ERR_ARG, "at most 2^20");
    bad.channels = -1;
    assert_fails(vxk_series_create(NULL, &bad, &series), VXK_ERR_ARG, "-1 channels");
    bad = good, bad.time_step = NAN;
    assert_fails(vxk_series_create(NULL, &bad, &series), VXK_ERR_ARG, "time step");
    bad = good, bad.reserved = 1;
    assert_fails(vxk_series_create(NULL, &bad, &series), VXK_ERR_ARG, "reserved");

    vxk_image_desc others[3] = {SMALL, SMALL, SMALL};
    others[0].type = VXK_U8, others[1].size[2] = 4, others[2].geometry.spacing[0] = 1.01;
    const char *const words[] = {"of u8, but the first is 7 x 5 x 3 of f32", "7 x 5 x 4",
                                 "0.06 mm"};
    for (int i = 0; i < 3; i++) {
        vxk_image *images[] = {test_image(NULL, SMALL, NULL), test_image(NULL, others[i], NULL)};
        assert_fails(vxk_series_from_images(&good, images, &series), VXK_ERR_ARG, words[i]);
        vxk_image_release(images[0]);
        vxk_image_release(images[1]);
    }
}
END_TEST

static void assert_holds_channels(const vxk_series *series, int64_t frame, const double *all,
                                  int64_t channels)
{
    const size_t count = test_voxels(vxk_series_image(series, frame, 0));
    double *want = test_alloc(count, sizeof *want);
    for (int64_t c = 0; c < channels; c++) {
        for (size_t i = 0; i < count; i++)
            want[i] = all[i * (size_t)channels + (size_t)c];
        test_assert_close(vxk_series_image(series, frame, c), want, 0);
    }
    free(want);
}

/* The interleaved images are crops, and the last run is on the host. */
START_TEST(interleaving_is_exact_both_ways)
{
    static const struct {
        vxk_type type;
        int64_t channels, size[3];
    } cases[] = {{VXK_F32, 3, {271, 19, 3}},
                 {VXK_F32, 1, {5, 1, 1}},
                 {VXK_U8, 4, {37, 5, 1}},
                 {VXK_I16, 9, {1, 7, 2}},
                 {VXK_F64, 2, {13, 3, 2}}};
    vxk_context *ctx = _i < test_backend_count() ? test_open(_i) : NULL;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const int64_t *n = cases[i].size, channels = cases[i].channels;
        const int64_t wide[3] = {n[0] * channels, n[1], n[2]};
        const vxk_image_desc padded = {.type = (int32_t)cases[i].type,
                                       .size = {wide[0] + 3, n[1] + 1, n[2]}};
        vxk_image *whole[2], *crops[2];
        for (int k = 0; k < 2; k++) {
            whole[k] = test_noise_as(ctx, padded, (uint64_t)k + 1);
            assert_ok(vxk_image_crop(whole[k], (int64_t[]){1 + k, k, 0}, wide, &crops[k]));
        }
        vxk_series *series = make_series(
            ctx, (vxk_image_desc){.type = padded.type, .size = {n[0], n[1], n[2]}}, 2, channels);
        double *want = test_values(crops[0]), *before = test_values(whole[1]);

        assert_ok(vxk_series_deinterleave(ctx, series, 1, crops[0]));
        assert_holds_channels(series, 1, want, channels);
        assert_ok(vxk_series_interleave(ctx, crops[1], series, 1));
        test_assert_close(crops[1], want, 0);
        double *after = test_values(whole[1]);
        ck_assert_mem_eq(after, before, (size_t)(padded.size[0] + 2) * sizeof *after);

        assert_fails(vxk_series_interleave(ctx, crops[1], series, 0), VXK_ERR_UNWRITTEN, "");
        assert_fails(vxk_series_interleave(ctx, crops[1], series, 2), VXK_ERR_ARG, "no frame 2");
        assert_fails(vxk_series_deinterleave(ctx, series, 0, whole[0]), VXK_ERR_ARG,
                     "channels of the series make");
        free(want), free(before), free(after);
        vxk_series_release(series);
        for (int k = 0; k < 2; k++)
            vxk_image_release(whole[k]), vxk_image_release(crops[k]);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(channels_may_lie_inside_the_interleaved_image)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *all = test_noise(ctx, 600, 9, 2, 5), *halves[2];
    vxk_series *series;
    const vxk_series_desc desc = {.struct_size = sizeof desc, .channels = 2};
    for (int c = 0; c < 2; c++) {
        assert_ok(vxk_image_crop(all, (int64_t[]){300 * (int64_t)c, 0, 0}, (int64_t[]){300, 9, 2},
                                 &halves[c]));
        vxk_image *placed;
        assert_ok(vxk_image_view(halves[c], &(vxk_geometry){0}, &placed));
        vxk_image_release(halves[c]);
        halves[c] = placed;
    }
    assert_ok(vxk_series_from_images(&desc, halves, &series));
    double *want = test_values(all);
    assert_ok(vxk_series_deinterleave(ctx, series, 0, all));
    assert_holds_channels(series, 0, want, 2);
    assert_ok(vxk_series_interleave(ctx, all, series, 0));
    test_assert_close(all, want, 0);
    assert_fails(vxk_series_interleave(NULL, all, series, 0), VXK_ERR_BUSY, "");
    free(want);
    vxk_series_release(series);
    vxk_image_release(halves[0]), vxk_image_release(halves[1]), vxk_image_release(all);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, work_on_one_frame_moves_no_other);
    tcase_add_test(tc, a_field_and_its_series_share_pixels);
    tcase_add_test(tc, bad_descriptions_and_unlike_images_are_refused);
    tcase_add_loop_test(tc, interleaving_is_exact_both_ways, 0, test_backend_count() + 1);
    test_on_backends(tc, channels_may_lie_inside_the_interleaved_image);
}
