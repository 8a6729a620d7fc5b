/* VkFFT's kernels, at sizes that take each of its ways. PoCL needs a second or two for each kernel,
 * so it gets only the first few unless VXK_TEST_ALL_SIZES is set. */
#include "compare.h"

typedef struct size_case {
    int64_t size[3];
    uint32_t axes;
    transform_fn only; /* NULL for all four. */
} size_case;

enum {
    QUICK_CASES = 4
};

static const size_case CASES[] = {
    {{12, 4, 1}, XY, vxk_irfftn},         /* Rows in pairs, whose ends must be made real. */
    {{17, 2, 1}, VXK_FFT_X, vxk_rfftn},   /* A prime, by Bluestein's method. */
    {{4, 2048, 1}, VXK_FFT_Y, vxk_ifftn}, /* Two steps, through scratch memory. */
    {{1, 1, 5}, XYZ, vxk_fftn},
    {{2, 2, 2}, XYZ, NULL},
    {{3, 5, 7}, XYZ, NULL},
    {{31, 29, 23}, XYZ, NULL},
    {{64, 33, 3}, XY, NULL},
    {{143, 6, 1}, VXK_FFT_X, NULL},
    {{4096, 3, 1}, XY, NULL},
    {{6144, 2, 1}, XY, NULL},
    {{8192, 3, 1}, XY, NULL},
    {{3838, 5, 1}, XY, NULL},
    {{4099, 2, 1}, VXK_FFT_X, NULL},
    {{19683, 1, 1}, VXK_FFT_X, NULL},
    {{5, 3710, 2}, VXK_FFT_Y, NULL},
    {{3, 2, 4096}, VXK_FFT_Z, NULL},
    {{4, 2, 70001}, VXK_FFT_X | VXK_FFT_Y, NULL}, /* More groups than CUDA has along y and z. */
    {{1 << 20, 1, 1}, VXK_FFT_X, NULL}};

static char detour[400];

static void note_detour(void *user, vxk_log_topic topic, const char *line)
{
    (void)user, (void)topic;
    if (strstr(line, "slower route"))
        snprintf(detour, sizeof detour, "%s", line);
}

START_TEST(transforms_match_the_reference)
{
    vxk_context *ctx = test_open_strict(_i);
    const vxk_device_info device = test_device(ctx);
    vxk_fft *fft;
    assert_ok(vxk_fft_create(ctx, &fft));
    *detour = 0;
    vxk_set_log_handler(VXK_LOG_INFO, note_detour, NULL);
    const bool all = test_can(device.kind != VXK_DEVICE_CPU || getenv("VXK_TEST_ALL_SIZES"),
                              "most sizes of VkFFT, which take minutes to compile on a CPU");
    for (size_t i = 0; i < (all ? VXKI_COUNT(CASES) : QUICK_CASES); i++) {
        if (CASES[i].only)
            compare_transform(fft, CASES[i].only, CASES[i].size, CASES[i].axes);
        else
            compare_transforms(fft, CASES[i].size, CASES[i].axes);
        /* Or a broken VkFFT would pass, by the other route. */
        if (i < QUICK_CASES && device.max_group_items >= 1024 && !*device.without)
            ck_assert_msg(!*detour, "%s", detour);
    }
    vxk_set_log_handler(0, NULL, NULL);
    vxk_fft_release(fft);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(plans_are_kept_in_memory_and_on_disk)
{
    const vxk_context_opts opts = {.cache_dir = test_path("cache")};
    for (int opening = 0; opening < 2; opening++) {
        vxk_context *ctx = test_open_with(0, opts);
        vxk_fft *fft;
        assert_ok(vxk_fft_create(ctx, &fft));
        compare_transform(fft, vxk_fftn, (int64_t[]){1, 1, 5}, XYZ);
        const vxk_counters first = test_counters(ctx);
        ck_assert(opening == 0 ? first.programs_built > 0 : first.programs_built == 0);
        vxk_context_reset_counters(ctx);
        compare_transform(fft, vxk_fftn, (int64_t[]){1, 1, 5}, XYZ);
        const vxk_counters second = test_counters(ctx);
        ck_assert_uint_eq(second.programs_built + second.programs_loaded, 0);
        ck_assert_uint_lt(second.launches, first.launches);
        vxk_fft_release(fft);
        ck_assert_uint_eq(test_counters(ctx).bytes_in_use, 0);
        vxk_context_release(ctx);
    }
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_devices(tc, transforms_match_the_reference);
    tcase_add_test(tc, plans_are_kept_in_memory_and_on_disk);
}
