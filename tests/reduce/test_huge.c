/* More than 2^32 voxels, so that places, ranks and the count of one bin all pass 32 bits. */
#include "support/machine.h"

static const vxk_image_desc VOLUME = {.type = VXK_U8, .size = {2048, 2048, 1056}};
static const int64_t BRIGHT_VOXEL[3] = {2020, 2010, 1050};
static const uint64_t LEAST_BUFFER_BYTES = UINT64_C(8) << 30;

START_TEST(every_voxel_counts)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *volume;
    assert_ok(vxk_image_create(NULL, &VOLUME, &volume));
    assert_ok(vxk_fill(ctx, volume, 0));
    vxk_image *bright = test_crop(volume, BRIGHT_VOXEL, (int64_t[]){1, 1, 1});
    assert_ok(vxk_fill(ctx, bright, 100));
    assert_ok(vxk_evaluate(ctx, volume, "a + 1", &(vxk_operand){.name = "a", .image = volume}, 1));
    const int64_t voxels = (int64_t)test_voxels(volume);

    double sum, percentile;
    assert_ok(vxk_sum(ctx, volume, NULL, &sum));
    ck_assert_double_eq(sum, (double)voxels + 100);
    vxk_extremum max;
    assert_ok(vxk_extremes(ctx, volume, NULL, NULL, &max));
    ck_assert(max.value == 101 && !memcmp(max.voxel, BRIGHT_VOXEL, sizeof max.voxel));
    int64_t counts[2];
    assert_ok(vxk_histogram(ctx, volume, 0, 200, 2, NULL, counts));
    ck_assert(counts[0] == voxels - 1 && counts[1] == 1);
    /* Halfway between the last two ranks, as nearly as a double can say so. */
    assert_ok(vxk_percentile(ctx, volume, 100 - 50 / (double)(voxels - 1), NULL, &percentile));
    ck_assert_double_eq_tol(percentile, 51, 1e-3);

    vxk_image_release(bright);
    vxk_image_release(volume);
    vxk_context_release(ctx);
}
END_TEST

/* Tests that do not fork may ask the driver beforehand. gpu-check runs this one so. */
static bool has_large_gpu(void)
{
    vxk_device_info best = {.struct_size = sizeof best};
    return !test_is_forked() && vxk_device_describe(0, &best) == VXK_OK &&
           best.kind == VXK_DEVICE_DISCRETE_GPU && best.max_buffer_bytes >= LEAST_BUFFER_BYTES;
}

void add_tests(TCase *tc)
{
    if (test_can(has_large_gpu(), "2^32 voxels, which scripts/gpu-check tries on a large GPU"))
        test_on_backends(tc, every_voxel_counts);
}
