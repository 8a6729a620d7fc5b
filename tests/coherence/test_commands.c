/* What one command may do with several images, and which memory it is given. */
#include "common/coherence/command.h"
#include "support/deferring.h"
#include "support/machine.h"

static vxk_status run_empty_command(vxk_context *ctx, vxki_use *uses, size_t count)
{
    const vxk_status st = vxki_command_begin("test", ctx, uses, count);
    return st == VXK_OK ? vxki_command_end(uses, count, VXK_OK) : st;
}

START_TEST(only_a_partial_overlap_with_an_output_is_refused)
{
    enum {
        SIDE = 2
    };
    const int axis = _i;
    const int64_t size[3] = {SIDE, SIDE, SIDE};
    vxk_context *ctx = test_open_strict(0);
    vxk_image *whole = test_noise(ctx, 5, 5, 5, 1),
              *first = test_crop(whole, (int64_t[3]){0}, size);
    for (int64_t shift = 0; shift <= SIDE + 1; shift++) {
        int64_t start[3] = {0};
        start[axis] = shift;
        vxk_image *second = test_crop(whole, start, size);
        const bool overlap_in_part = shift > 0 && shift < SIDE;
        for (vxk_access a = VXK_READ; a <= VXK_READ_WRITE; a++)
            for (vxk_access b = VXK_READ; b <= VXK_READ_WRITE; b++) {
                vxki_use uses[] = {{.image = first, .access = a}, {.image = second, .access = b}};
                if (overlap_in_part && (a != VXK_READ || b != VXK_READ))
                    assert_fails(run_empty_command(ctx, uses, 2), VXK_ERR_ARG, "overlaps");
                else
                    assert_ok(run_empty_command(ctx, uses, 2));
            }
        vxk_image_release(second);
    }
    vxk_image_release(first);
    vxk_image_release(whole);
    vxk_context_release(ctx);
}
END_TEST

enum {
    MOST_OUTPUTS = 6,
    CUBE = 2 * MOST_OUTPUTS + 1
};

/* Lone voxels along the diagonal, each of which cuts the unwritten part into the most pieces. */
START_TEST(one_command_may_write_several_crops)
{
    const int64_t outputs = _i, voxel[3] = {1, 1, 1};
    vxk_context *ctx = test_open_strict(0);
    vxk_image *whole =
        test_image(ctx, (vxk_image_desc){.type = VXK_U8, .size = {CUBE, CUBE, CUBE}}, NULL);
    vxki_use uses[MOST_OUTPUTS];
    vxk_image *crops[MOST_OUTPUTS];
    for (int64_t i = 0; i < outputs; i++) {
        crops[i] = test_crop(whole, (int64_t[]){2 * i + 1, 2 * i + 1, 2 * i + 1}, voxel);
        uses[i] = (vxki_use){.image = crops[i], .access = VXK_WRITE};
    }
    assert_ok(run_empty_command(ctx, uses, (size_t)outputs));
    const vxki_region *unwritten = &whole->storage->unwritten;
    ck_assert_uint_le(unwritten->count, unwritten->capacity);

    for (int64_t i = 0; i < CUBE; i++) {
        uint8_t pixel;
        vxk_image *crop = test_crop(whole, (int64_t[]){i, i, i}, voxel);
        const bool written = i % 2 == 1 && i < 2 * outputs;
        ck_assert_int_eq(vxk_image_get_pixels(crop, &pixel, 1),
                         written ? VXK_OK : VXK_ERR_UNWRITTEN);
        vxk_image_release(crop);
    }
    for (int64_t i = 0; i < outputs; i++)
        vxk_image_release(crops[i]);
    vxk_image_release(whole);
    vxk_context_release(ctx);
}
END_TEST

/* Kernels load aligned vectors, but whether a misaligned one faults is up to the compiler. */
START_TEST(a_cpu_works_in_an_array_only_if_it_is_aligned)
{
    enum {
        ALIGNMENT = 16,
        BYTES = 32
    };
    _Alignas(2 * ALIGNMENT) uint8_t array[2 * ALIGNMENT + BYTES] = {0};
    const vxk_image_desc desc = {.type = VXK_U8, .size = {BYTES, 1, 1}};
    vxk_context *ctx = test_open_deferring(0, TEST_MEMORY_OF_THE_DEVICE);
    for (int offset = 0; offset < 2 * ALIGNMENT; offset++) {
        vxk_image *image;
        const uint64_t uploads_before = test_counters(ctx).uploads;
        assert_ok(vxk_image_wrap(&desc, array + offset, VXK_READ, NULL, NULL, &image));
        assert_ok(vxk_image_prefetch(ctx, image));
        const bool in_place = vxki_device_of(ctx)->shares_host_memory && offset % ALIGNMENT == 0;
        ck_assert_uint_eq(test_counters(ctx).uploads - uploads_before, in_place ? 0 : 1);
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, only_a_partial_overlap_with_an_output_is_refused, 0, 3);
    tcase_add_loop_test(tc, one_command_may_write_several_crops, 1, MOST_OUTPUTS + 1);
    tcase_add_test(tc, a_cpu_works_in_an_array_only_if_it_is_aligned);
}
