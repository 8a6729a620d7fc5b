/* A volume of more than 2^32 voxels, on a GPU that can hold it. Its beads lie on both sides of the
 * indices at which 32 bits run out. */
#include "support/machine.h"

enum {
    SIDE = 15,
    MIDDLE = SIDE / 2,
    BEADS = 3
};
static const vxk_image_desc VOLUME = {.type = VXK_U8, .size = {2048, 2048, 1056}};
static const int64_t CORNERS[BEADS][3] = {{30, 20, 10}, {1000, 1500, 600}, {2020, 2010, 1030}};
static const int64_t BOX[3] = {SIDE, SIDE, SIDE};
static const uint64_t LEAST_MEMORY = UINT64_C(72) << 30; /* Both backends may run at once. */

static vxk_image *volume_of_beads(vxk_context *ctx, const double *bead)
{
    vxk_image *volume,
        *one = test_image(ctx, (vxk_image_desc){.type = VXK_U8, .size = {SIDE, SIDE, SIDE}}, bead);
    assert_ok(vxk_image_create(NULL, &VOLUME, &volume));
    assert_ok(vxk_fill(ctx, volume, 0));
    for (int b = 0; b < BEADS; b++) {
        vxk_image *place = test_crop(volume, CORNERS[b], BOX);
        assert_ok(vxk_copy(ctx, place, one));
        vxk_image_release(place);
    }
    vxk_image_release(one);
    return volume;
}

static void check_peaks(vxk_peaks *peaks)
{
    ck_assert_uint_eq(peaks->count, BEADS);
    for (int b = 0; b < BEADS; b++)
        for (int a = 0; a < 3; a++)
            ck_assert_double_eq_tol(peaks->peaks[b].position[a], (double)CORNERS[b][a] + MIDDLE,
                                    1e-3);
    vxk_peaks_release(peaks);
}

static void check_resampling(vxk_context *ctx, const vxk_image *volume, const double *bead)
{
    vxk_image_desc desc = {.type = VXK_F32, .size = {SIDE, SIDE, SIDE}};
    for (int a = 0; a < 3; a++)
        desc.geometry.origin[a] = (double)CORNERS[BEADS - 1][a];
    vxk_image *window = test_image(ctx, desc, NULL);
    assert_ok(vxk_resample(ctx, window, volume, NULL, NULL));
    test_assert_close(window, bead, 0);
    vxk_image_release(window);
}

START_TEST(beads_are_found_whole_and_in_blocks)
{
    vxk_context *ctx = test_open(_i);
    double bead[SIDE * SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE * SIDE; i++) {
        const int x = i % SIDE - MIDDLE, y = i / SIDE % SIDE - MIDDLE, z = i / SIDE / SIDE - MIDDLE;
        bead[i] = round(250 * exp(-(x * x + y * y + z * z) / 8.0));
    }
    vxk_image *volume = volume_of_beads(ctx, bead);
    check_resampling(ctx, volume, bead);

    vxk_peaks *peaks;
    const vxk_detect_opts strong = {.struct_size = sizeof strong, .threshold = 0.2};
    assert_ok(vxk_detect(ctx, volume, &strong, &peaks));
    check_peaks(peaks);
    vxk_context_trim(ctx);
    const vxk_source source = {.struct_size = sizeof source, .image = volume};
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .device_bytes = UINT64_C(2) << 30};
    assert_ok(vxk_detect_blocks(ctx, &source, &strong, &blocks, &peaks, NULL));
    check_peaks(peaks);
    vxk_image_release(volume);
    vxk_context_release(ctx);
}
END_TEST

/* Tests that do not fork may ask the driver beforehand. gpu-check runs this one so. */
static bool has_large_gpu(void)
{
    vxk_device_info best = {.struct_size = sizeof best};
    return !test_is_forked() && vxk_device_describe(0, &best) == VXK_OK &&
           best.kind == VXK_DEVICE_DISCRETE_GPU && best.memory_bytes >= LEAST_MEMORY;
}

void add_tests(TCase *tc)
{
    if (test_can(has_large_gpu(), "2^32 voxels, which scripts/gpu-check tries on a GPU of 72 GiB"))
        test_on_backends(tc, beads_are_found_whole_and_in_blocks);
}
