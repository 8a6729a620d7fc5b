/* Gaussian pyramids: the kind that heeds the spacing, and the memory that a level takes. */
#include "reference/filter.h"
#include "support/machine.h"

enum {
    DEPTH = 4
};

static const struct {
    int64_t size[3];
    double spacing[3];
    int steps[DEPTH - 1][3]; /* From each level to the next. */
} ISOTROPIC_CASES[] = {
    {.size = {67, 40, 9}, .spacing = {1.4, 1.4, 5}, .steps = {{2, 2, 1}, {2, 2, 1}, {2, 2, 2}}},
    {.size = {17, 40, 35},
     .spacing = {3e-4, 1e-4, 1.2e-4},
     .steps = {{1, 2, 2}, {1, 2, 2}, {2, 2, 1}}},
    /* The spacing along an axis of one voxel means nothing, and y runs out. */
    {.size = {21, 3, 1}, .spacing = {8, 2, 1}, .steps = {{1, 2, 1}, {2, 1, 1}, {2, 1, 1}}},
};

START_TEST(an_isotropic_pyramid_halves_only_the_finer_axes)
{
    vxk_context *ctx = test_open(_i);
    const vxk_pyramid_opts o = {.struct_size = sizeof o, .kind = VXK_PYRAMID_ISOTROPIC};
    for (size_t c = 0; c < sizeof ISOTROPIC_CASES / sizeof *ISOTROPIC_CASES; c++) {
        vxk_image_desc desc = {.type = VXK_F32, .geometry = test_oblique_geometry()};
        memcpy(desc.size, ISOTROPIC_CASES[c].size, sizeof desc.size);
        memcpy(desc.geometry.spacing, ISOTROPIC_CASES[c].spacing, sizeof desc.geometry.spacing);
        vxk_image *src = test_noise_as(ctx, desc, c), *levels[DEPTH];
        assert_ok(vxk_pyramid(ctx, src, DEPTH, &o, levels));
        double *want = test_values(src);
        for (int l = 1; l < DEPTH; l++) {
            const int *step = ISOTROPIC_CASES[c].steps[l - 1];
            const double sigma[3] = {step[0] == 2, step[1] == 2, step[2] == 2};
            ref_blur(want, desc.size, sigma, VXK_BORDER_MIRROR, 0);
            ref_decimate(want, desc.size, step);
            for (int a = 0; a < 3; a++)
                desc.geometry.spacing[a] *= step[a];
            const vxk_image_desc got = vxk_image_describe(levels[l]);
            ck_assert_mem_eq(got.size, desc.size, sizeof got.size);
            ck_assert_mem_eq(&got.geometry, &desc.geometry, sizeof got.geometry);
            test_assert_close(levels[l], want, 1e-6); /* Float rounding of values in [0, 1). */
        }
        for (int l = 0; l < DEPTH; l++)
            vxk_image_release(levels[l]);
        free(want);
        vxk_image_release(src);
    }
    vxk_context_release(ctx);
}
END_TEST

static vxk_image *random_bytes(vxk_context *ctx, const int64_t size[3])
{
    const vxk_image_desc desc = {.type = VXK_U8, .size = {size[0], size[1], size[2]}};
    vxk_image *image = test_image(ctx, desc, NULL);
    vxk_mapping map;
    assert_ok(vxk_image_map(image, VXK_WRITE, &map));
    const size_t count = test_voxels(image);
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++)
        ((uint8_t *)map.pixels)[i] = (uint8_t)(256 * test_uniform(&seed));
    vxk_image_unmap(&map);
    return image;
}

static void check_every_second_voxel(const vxk_image *level, const vxk_image *blurred)
{
    vxk_mapping coarse, fine;
    assert_ok(vxk_image_map(level, VXK_READ, &coarse));
    assert_ok(vxk_image_map(blurred, VXK_READ, &fine));
    const vxk_image_desc desc = vxk_image_describe(level);
    const float *got = coarse.pixels, *want = fine.pixels;
    int64_t differing = 0;
    for (int64_t z = 0; z < desc.size[2]; z++)
        for (int64_t y = 0; y < desc.size[1]; y++)
            for (int64_t x = 0; x < desc.size[0]; x++)
                differing += *got++ != want[2 * (x + y * fine.row_stride + z * fine.slice_stride)];
    ck_assert_int_eq(differing, 0);
    vxk_image_unmap(&coarse);
    vxk_image_unmap(&fine);
}

/* Each is just large enough for three slabs on a GPU: across z, and across y. */
START_TEST(a_large_level_is_made_without_a_whole_blurred_image)
{
    static const int64_t sizes[][3] = {{256, 256, 391}, {1024, 4099, 6}};
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        vxk_context *ctx = test_open(_i);
        vxk_image *src = random_bytes(ctx, sizes[s]), *levels[2], *blurred;
        const vxk_pyramid_opts o = {
            .struct_size = sizeof o, .kind = VXK_PYRAMID_GAUSSIAN, .first_level = 1};
        assert_ok(vxk_pyramid(ctx, src, 2, &o, levels));
        /* A voxel takes 1 byte in the input, 0.5 in the level, and up to 1.4 in a slab. Blurring
         * all of it at once would take 4. */
        const vxk_counters used = test_counters(ctx);
        ck_assert_uint_le(used.bytes_in_use + used.bytes_pooled, test_voxels(src) * 7 / 2);

        const vxk_gaussian_opts blur = {.struct_size = sizeof blur, .sigma = {1, 1, 1}};
        assert_ok(vxk_image_create_like(ctx, src, VXK_F32, &blurred));
        assert_ok(vxk_gaussian(ctx, blurred, src, &blur));
        check_every_second_voxel(levels[1], blurred);
        vxk_image_release(src);
        vxk_image_release(levels[1]);
        vxk_image_release(blurred);
        vxk_context_release(ctx);
    }
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, an_isotropic_pyramid_halves_only_the_finer_axes);
    if (test_can(test_is_forked(), "a large pyramid") && test_wants_single_threads())
        test_on_devices(tc, a_large_level_is_made_without_a_whole_blurred_image);
}
