/* Views, maps, wrapped memory, and the transfers that they cost. */
#include "common/runtime/context.h"
#include "support/machine.h"

enum {
    NX = 13,
    NY = 7,
    NZ = 3,
    VOXELS = NX * NY * NZ
};
static const vxk_image_desc DESC = {.type = VXK_F32, .size = {NX, NY, NZ}};

static void count_release(void *user)
{
    ++*(int *)user;
}

static void assert_all(const vxk_image *image, double value)
{
    double want[VOXELS];
    for (int i = 0; i < VOXELS; i++)
        want[i] = value;
    test_assert_close(image, want, 0);
}

static void assert_transfers(vxk_context *ctx, uint64_t uploads, uint64_t downloads)
{
    const vxk_counters c = test_counters(ctx);
    ck_assert_uint_eq(c.uploads, uploads);
    ck_assert_uint_eq(c.downloads, downloads);
    ck_assert_uint_eq(c.upload_bytes, uploads * VOXELS * sizeof(float));
    ck_assert_uint_eq(c.download_bytes, downloads * VOXELS * sizeof(float));
}

START_TEST(ten_operations_cost_one_upload_and_one_download)
{
    vxk_context *ctx = test_open_strict(_i);
    const double zeros[VOXELS] = {0};
    vxk_image *a = test_image(ctx, DESC, zeros), *b = test_image(ctx, DESC, NULL), *moved;
    const vxk_geometry geometry = test_oblique_geometry();
    assert_ok(vxk_scale(ctx, b, a, 1, 3));
    assert_ok(vxk_add(ctx, a, a, b));
    assert_ok(vxk_multiply(ctx, b, a, b));
    assert_ok(vxk_image_view(b, &geometry, &moved));
    assert_ok(vxk_subtract(ctx, a, moved, a));
    assert_ok(vxk_copy(ctx, b, a));
    assert_ok(vxk_add_scaled(ctx, moved, moved, a, 0.5));
    assert_ok(vxk_fill(ctx, a, 2));
    assert_ok(vxk_clamp(ctx, b, b, 0, 8));
    assert_ok(vxk_maximum(ctx, a, a, b));
    assert_ok(vxk_image_graft(moved, a));
    assert_ok(vxk_add(ctx, b, b, moved));
    assert_transfers(ctx, 1, 0);
    assert_all(b, 16);
    assert_all(b, 16);
    assert_transfers(ctx, 1, 1);
    vxk_image_release(a);
    vxk_image_release(b);
    vxk_image_release(moved);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(views_with_other_origins_share_every_write)
{
    vxk_context *ctx = test_open_strict(_i);
    float first[VOXELS] = {0}, second[VOXELS] = {0}, values[VOXELS];
    int released = 0;
    vxk_image *views[2], *out = test_image(ctx, DESC, NULL);
    assert_ok(vxk_image_wrap(&DESC, first, VXK_READ_WRITE, count_release, &released, &views[0]));
    assert_ok(vxk_image_view(views[0], &(vxk_geometry){.origin = {5, 6, 7}}, &views[1]));
    ck_assert_double_eq(vxk_image_describe(views[0]).geometry.origin[0], 0);
    ck_assert_double_eq(vxk_image_describe(views[1]).geometry.origin[0], 5);
    for (int n = 0; n < 16; n++) {
        const int writer = n & 1, writes_on_host = n & 2, reads_on_host = n & 4;
        if (n == 8) {
            assert_ok(vxk_fill(ctx, views[0], 99));
            assert_ok(vxk_image_replace_memory(views[1], second, VXK_READ_WRITE, NULL, NULL));
            ck_assert_int_eq(released, 1);
            assert_all(views[0], 0); /* The device's newer pixels must not land in the array. */
        }
        for (int i = 0; i < VOXELS; i++)
            values[i] = (float)n;
        assert_ok(writes_on_host ? vxk_image_set_pixels(views[writer], values, sizeof values)
                                 : vxk_fill(ctx, views[writer], n));
        if (!reads_on_host)
            assert_ok(vxk_copy(ctx, out, views[!writer]));
        assert_all(reads_on_host ? views[!writer] : out, n);
    }
    assert_ok(vxk_fill(ctx, views[0], 42));
    vxk_context_release(ctx);
    vxk_image_release(out);
    vxk_image_release(views[0]);
    vxk_image_release(views[1]);
    ck_assert(second[0] == 42 && second[VOXELS - 1] == 42);
}
END_TEST

START_TEST(crops_keep_their_place_in_the_world)
{
    vxk_image_desc desc = DESC;
    desc.geometry = test_oblique_geometry();
    vxk_image *whole = test_noise_as(NULL, desc, 1), *bad;
    vxk_image *outer = test_crop(whole, (int64_t[]){2, 1, 1}, (int64_t[]){9, 5, 2});
    vxk_image *inner = test_crop(outer, (int64_t[]){3, 2, 1}, (int64_t[]){1, 1, 0});
    const vxk_geometry *g = &desc.geometry;
    for (int r = 0; r < 3; r++)
        ck_assert_double_eq_tol(vxk_image_describe(inner).geometry.origin[r],
                                g->origin[r] + 5 * g->spacing[0] * g->direction[r][0] +
                                    3 * g->spacing[1] * g->direction[r][1] +
                                    2 * g->spacing[2] * g->direction[r][2],
                                1e-12); /* Double rounding near 150. */
    double *values = test_values(whole);
    test_assert_close(inner, &values[(2 * NY + 3) * NX + 5], 0);
    assert_fails(vxk_image_crop(outer, (int64_t[]){1, 0, 0}, (int64_t[]){9, 1, 1}, &bad),
                 VXK_ERR_ARG, "do not fit the 9 along x");
    assert_fails(vxk_image_crop(outer, (int64_t[]){0, INT64_MAX, 0}, (int64_t[]){1, 2, 1}, &bad),
                 VXK_ERR_ARG, "along y");
    assert_fails(vxk_image_replace_memory(outer, values, VXK_READ, NULL, NULL), VXK_ERR_ARG,
                 "crop");
    free(values);
    vxk_image_release(whole);
    vxk_image_release(outer);
    vxk_image_release(inner);
}
END_TEST

START_TEST(conflicting_accesses_are_refused)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *image = test_image(ctx, DESC, NULL), *out = test_image(ctx, DESC, NULL);
    vxk_mapping first, second;
    float array[VOXELS];
    assert_fails(vxk_image_map(image, VXK_READ, &first), VXK_ERR_UNWRITTEN, "never written");
    assert_fails(vxk_copy(ctx, out, image), VXK_ERR_UNWRITTEN, "never written");
    assert_fails(vxk_image_map(image, (vxk_access)0, &first), VXK_ERR_ARG, "access is 0");
    assert_ok(vxk_fill(ctx, image, 1));

    assert_ok(vxk_image_map(image, VXK_READ, &first));
    assert_ok(vxk_image_map(image, VXK_READ, &second));
    assert_ok(vxk_copy(ctx, out, image));
    vxk_image_unmap(&second);
    assert_fails(vxk_fill(ctx, image, 2), VXK_ERR_BUSY, "for reading");
    assert_fails(vxk_image_map(image, VXK_WRITE, &second), VXK_ERR_BUSY, "for reading");
    assert_fails(vxk_image_replace_memory(image, array, VXK_WRITE, NULL, NULL), VXK_ERR_BUSY,
                 "end");
    assert_fails(vxk_image_evict(image), VXK_ERR_BUSY, "end");
    void *own = first.pixels;
    vxk_image_unmap(&first);
    assert_fails(vxk_image_replace_memory(image, own, VXK_READ, NULL, NULL), VXK_ERR_ARG, "own");

    assert_ok(vxk_image_map(image, VXK_READ_WRITE, &first));
    assert_fails(vxk_copy(ctx, out, image), VXK_ERR_BUSY, "for writing");
    assert_fails(vxk_image_map(image, VXK_READ, &second), VXK_ERR_BUSY, "for writing");
    vxk_image_release(image);
    ck_assert(((float *)first.pixels)[VOXELS - 1] == 1); /* The map keeps the pixels alive. */
    vxk_image_unmap(&first);
    vxk_image_unmap(&first);
    assert_all(out, 1);
    vxk_image_release(out);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(memory_is_wrapped_once_unless_it_is_only_read)
{
    float array[2 * VOXELS] = {0};
    int released = 0;
    vxk_image *a, *b, *c;
    assert_ok(vxk_image_wrap(&DESC, array, VXK_READ, count_release, &released, &a));
    assert_ok(vxk_image_wrap(&DESC, array + 1, VXK_READ, count_release, &released, &b));
    assert_fails(vxk_image_set_pixels(a, array, sizeof array / 2), VXK_ERR_ARG, "read-only");
    assert_fails(vxk_image_wrap(&DESC, array + VOXELS, VXK_WRITE, count_release, &released, &c),
                 VXK_ERR_BUSY, "already wraps");
    ck_assert_ptr_null(c);
    vxk_image_release(b);
    assert_ok(vxk_image_wrap(&DESC, array + VOXELS, VXK_WRITE, count_release, &released, &c));
    assert_fails(vxk_image_replace_memory(c, array, VXK_READ_WRITE, NULL, NULL), VXK_ERR_BUSY,
                 "already wraps");
    assert_ok(vxk_image_replace_memory(c, array + VOXELS, VXK_READ, count_release, &released));
    assert_fails(vxk_image_wrap(&DESC, (char *)array + 1, VXK_READ, NULL, NULL, &b), VXK_ERR_ARG,
                 "not aligned");
    vxk_image_release(a);
    vxk_image_release(c);
    ck_assert_int_eq(released, 4);
}
END_TEST

/* A CPU works in the array itself if it can; vector stores must not fault on its alignment. */
START_TEST(arrays_of_any_alignment_work)
{
    unsetenv("VXK_STRICT");
    vxk_context *ctx = test_open(_i);
    _Alignas(64) float array[256 + 8];
    const vxk_image_desc desc = {.type = VXK_F32, .size = {64, 4}};
    for (int shift = 0; shift <= 4; shift++) {
        vxk_image *image;
        assert_ok(vxk_image_wrap(&desc, array + shift, VXK_WRITE, NULL, NULL, &image));
        assert_ok(vxk_fill(ctx, image, 0));
        assert_ok(vxk_scale(ctx, image, image, 1, shift));
        vxk_image_release(image);
        for (int i = 0; i < 256; i++)
            ck_assert(array[shift + i] == (float)shift);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(strict_mode_poisons_fresh_and_stale_memory)
{
    vxk_context *ctx = test_open_strict(_i);
    vxk_image *image = test_image(ctx, DESC, NULL);
    vxk_mapping map;
    assert_ok(vxk_image_map(image, VXK_WRITE, &map));
    float *kept = map.pixels; /* The bug that strict mode is there to show. */
    ck_assert(isnan(kept[0]) && isnan(kept[VOXELS - 1]));
    memset(kept, 0, VOXELS * sizeof *kept);
    vxk_image_unmap(&map);
    assert_ok(vxk_scale(ctx, image, image, 1, 1));
    ck_assert(isnan(kept[0]) && isnan(kept[VOXELS - 1]));
    assert_all(image, 1);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(the_budget_holds_and_eviction_makes_room)
{
    const uint64_t bytes = VOXELS * sizeof(float);
    vxk_context *ctx =
        test_open_with(_i, (vxk_context_opts){.strict = 1, .memory_budget = 2 * bytes});
    vxk_image *images[3];
    for (int i = 0; i < 3; i++)
        images[i] = test_image(ctx, DESC, NULL);
    assert_ok(vxk_fill(ctx, images[0], 1));
    assert_ok(vxk_fill(ctx, images[1], 2));
    assert_fails(vxk_fill(ctx, images[2], 3), VXK_ERR_MEMORY, "the budget is 2184");
    assert_ok(vxk_image_evict(images[0]));
    assert_ok(vxk_fill(ctx, images[2], 3));
    for (int i = 0; i < 3; i++) {
        assert_all(images[i], i + 1);
        vxk_image_release(images[i]);
    }
    vxk_counters counters = test_counters(ctx);
    ck_assert_uint_eq(counters.peak_bytes, 2 * bytes);
    ck_assert_uint_eq(counters.bytes_pooled, 2 * bytes);
    vxk_context_trim(ctx);
    vxk_context_reset_counters(ctx);
    counters = test_counters(ctx);
    ck_assert_uint_eq(counters.bytes_pooled + counters.peak_bytes + counters.launches, 0);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_lost_device_gives_errors_and_spares_other_copies)
{
    vxk_context *ctx = test_open_strict(_i), *lost = test_open_strict(_i);
    vxk_image *only_there = test_image(NULL, DESC, NULL), *both = test_image(NULL, DESC, NULL);
    float pixels[VOXELS];
    assert_ok(vxk_fill(lost, only_there, 1));
    assert_ok(vxk_fill(lost, both, 2));
    assert_ok(vxk_image_prefetch(ctx, both));
    lost->runtime->lost = true;
    assert_fails(vxk_fill(lost, both, 3), VXK_ERR_DEVICE, "lost");
    assert_fails(vxk_image_get_pixels(only_there, pixels, sizeof pixels), VXK_ERR_DEVICE, "lost");
    assert_ok(vxk_copy(ctx, only_there, both));
    assert_all(only_there, 2);
    vxk_image_release(only_there);
    vxk_image_release(both);
    vxk_context_release(ctx);
    vxk_context_release(lost);
}
END_TEST

START_TEST(kernel_times_count_each_launch)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.time_kernels = 1});
    vxk_image *image = test_image(ctx, DESC, NULL);
    vxk_kernel_time times[2];
    size_t count;
    assert_ok(vxk_fill(ctx, image, 1));
    for (int i = 0; i < 3; i++)
        assert_ok(vxk_scale(ctx, image, image, 2, 0));
    assert_ok(vxk_context_kernel_times(ctx, times, 2, &count));
    ck_assert_uint_eq(count, 2);
    ck_assert_str_eq(times[1].name, "arithmetic");
    ck_assert(times[0].launches == 1 && times[1].launches == 3 && times[1].seconds > 0);
    ck_assert_uint_eq(test_counters(ctx).launches, 4);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(impossible_images_are_refused)
{
    static const struct {
        vxk_image_desc desc;
        const char *words;
    } cases[] = {{{.type = VXK_U8, .size = {1 << 29, 1 << 29, 1 << 29}}, "too large"},
                 {{.type = VXK_F64, .size = {1 << 22, 1 << 22, 1}}, "too large"},
                 {{.type = VXK_U8, .size = {INT64_C(1) << 32, INT64_C(1) << 32, 1}}, "along x"},
                 {{.type = VXK_U8, .size = {1, 0, 1}}, "along y is 0"},
                 {{.type = VXK_U8, .size = {1, 1, -1}}, "along z is -1"},
                 {{.type = 9, .size = {1, 1, 1}}, "type is 9"},
                 {{.type = VXK_U8, .size = {1, 1}, .geometry = {.spacing = {1, -2, 1}}}, "y is -2"},
                 {{.type = VXK_U8, .size = {1, 1}, .geometry = {.origin = {NAN}}}, "not finite"},
                 {{.type = VXK_U8, .size = {1, 1}, .geometry = {.direction = {{1, 1}, {1, 1}}}},
                  "singular"}};
    vxk_image *image;
    for (size_t i = 0; i < VXKI_COUNT(cases); i++)
        assert_fails(vxk_image_create(NULL, &cases[i].desc, &image), VXK_ERR_ARG, cases[i].words);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, ten_operations_cost_one_upload_and_one_download);
    test_on_backends(tc, views_with_other_origins_share_every_write);
    tcase_add_test(tc, crops_keep_their_place_in_the_world);
    test_on_backends(tc, conflicting_accesses_are_refused);
    tcase_add_test(tc, memory_is_wrapped_once_unless_it_is_only_read);
    test_on_backends(tc, strict_mode_poisons_fresh_and_stale_memory);
    test_on_backends(tc, the_budget_holds_and_eviction_makes_room);
    test_on_backends(tc, a_lost_device_gives_errors_and_spares_other_copies);
    test_on_backends(tc, kernel_times_count_each_launch);
    tcase_add_test(tc, impossible_images_are_refused);
    test_on_backends(tc, arrays_of_any_alignment_work);
}
