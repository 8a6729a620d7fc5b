/* vxk_warm(), and when the cache takes a driver's binary. */
#include "common/runtime/context.h"
#include "support/machine.h"

static const vxki_backend *real_backend;
static int compiles, binaries_taken;

static vxk_status count_compile(vxki_queue *queue, const char *label, const char *text,
                                const char *options, vxki_module **module, vxki_bytes *binary)
{
    compiles++;
    const vxk_status st = real_backend->compile(queue, label, text, options, module, binary);
    binaries_taken += binary && binary->size;
    return st;
}

/* As a new process would be, on a driver like PoCL. */
static vxk_context *open_counted(int backend)
{
    static vxki_backend counting;
    vxk_context *ctx = test_open_with(backend, (vxk_context_opts){.cache_dir = test_path("cache")});
    ctx->runtime->device.has_costly_binaries = true;
    ctx->runtime->device.compiles_in_parallel = false;
    real_backend = ctx->backend;
    counting = *real_backend;
    counting.compile = count_compile;
    ctx->backend = &counting;
    compiles = binaries_taken = 0;
    return ctx;
}

static void blur_in_new_context(int backend, double sigma)
{
    vxk_context *ctx = open_counted(backend);
    vxk_image *src = test_noise(ctx, 41, 7, 9, 1);
    const vxk_gaussian_opts opts = {.struct_size = sizeof opts, .sigma = {sigma, sigma, 1}};
    vxk_image *dst = test_noise(ctx, 41, 7, 9, 2);
    assert_ok(vxk_gaussian(ctx, dst, src, &opts));
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}

START_TEST(a_costly_binary_is_taken_at_the_tenth_use)
{
    for (int use = 1; use < 10; use++) {
        blur_in_new_context(_i, 2);
        ck_assert_int_eq(binaries_taken, 0);
    }
    blur_in_new_context(_i, 2);
    if (test_can(binaries_taken, "the tenth use: the driver gives no binaries")) {
        blur_in_new_context(_i, 2);
        ck_assert_int_eq(compiles, 0);
    }
}
END_TEST

START_TEST(after_warming_a_new_context_compiles_nothing)
{
    vxk_context *ctx = open_counted(_i);
    const vxk_warm_opts opts = {.struct_size = sizeof opts, .types = 1 << VXK_F32, .jobs = "blur"};
    assert_ok(vxk_warm(ctx, &opts));
    vxk_context_release(ctx);
    if (!test_can(binaries_taken, "warming: the driver gives no binaries"))
        return;
    for (int tenths = 5; tenths < 60; tenths += 7) {
        blur_in_new_context(_i, tenths / 10.0);
        ck_assert_int_eq(compiles, 0);
    }
}
END_TEST

static void check_that_no_sigma_compiles(int backend, const char *job)
{
    vxk_context *ctx =
        test_open_with(backend, (vxk_context_opts){.cache_dir = "", .variant = VXK_VARIANT_GPU});
    vxk_image *src = test_noise_as(ctx, (vxk_image_desc){.type = VXK_F32, .size = {30, 30, 30}}, 1);
    vxk_image *dst = test_image(ctx, vxk_image_describe(src), NULL);
    const vxk_warm_opts opts = {.struct_size = sizeof opts, .types = 1 << VXK_F32, .jobs = job};
    assert_ok(vxk_warm(ctx, &opts));
    const uint64_t built = test_counters(ctx).programs_built;
    for (int xy = 1; xy <= 13; xy++)
        for (int z = 1; z <= 13; z++) {
            const vxk_dog_opts dog = {.struct_size = sizeof dog,
                                      .sigma = {0.3 * xy, 0.3 * xy, 0.3 * z}};
            assert_ok(vxk_dog(ctx, dst, src, &dog));
        }
    ck_assert_uint_eq(test_counters(ctx).programs_built, built);
    vxk_image_release(dst);
    vxk_image_release(src);
    vxk_context_release(ctx);
}

START_TEST(after_warming_no_sigma_of_a_detection_compiles)
{
    check_that_no_sigma_compiles(_i, "detect");
    check_that_no_sigma_compiles(_i, "align-views");
}
END_TEST

static int note_progress(void *last, double fraction)
{
    ck_assert(fraction >= *(double *)last && fraction <= 1);
    *(double *)last = fraction;
    return 0;
}

START_TEST(every_job_can_be_rehearsed)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.cache_dir = ""});
    double progress = 0;
    const vxk_warm_opts opts = {.struct_size = sizeof opts,
                                .types = 1 << VXK_F32,
                                .progress = note_progress,
                                .progress_user = &progress};
    assert_ok(vxk_warm(ctx, &opts));
    ck_assert(progress == 1);
    ck_assert_uint_eq(test_counters(ctx).bytes_in_use, 0);
    vxk_context_release(ctx);
}
END_TEST

static int cancel(void *user, double fraction)
{
    (void)user, (void)fraction;
    return 1;
}

START_TEST(bad_options_and_folders_are_named)
{
    vxk_context *ctx = test_open_with(0, (vxk_context_opts){.cache_dir = ""});
    vxk_warm_opts opts = {.struct_size = sizeof opts, .jobs = "blur,blu"};
    assert_fails(vxk_warm(ctx, &opts), VXK_ERR_ARG, "'blu' to warm; the jobs are blur, detect,");
    opts.jobs = "blur,";
    assert_fails(vxk_warm(ctx, &opts), VXK_ERR_ARG, "no job ''");
    opts = (vxk_warm_opts){.struct_size = sizeof opts, .types = 1};
    assert_fails(vxk_warm(ctx, &opts), VXK_ERR_ARG, "types is 0x1");
    opts = (vxk_warm_opts){.struct_size = sizeof opts, .types = 1 << VXK_F32, .progress = cancel};
    opts.jobs = "blur";
    assert_fails(vxk_warm(ctx, &opts), VXK_ERR_CANCELLED, "cancelled");
    assert_fails(vxk_warm(NULL, NULL), VXK_ERR_ARG, "ctx is NULL");
    ck_assert_ptr_null(vxk_warm_job(-1));
    vxk_context_release(ctx);

    ctx = test_open_with(0, (vxk_context_opts){.cache_dir = "/dev/null/cache"});
    assert_fails(vxk_warm(ctx, NULL), VXK_ERR_IO, "/dev/null/cache");
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_devices(tc, a_costly_binary_is_taken_at_the_tenth_use);
    test_on_devices(tc, after_warming_a_new_context_compiles_nothing);
    test_on_devices(tc, after_warming_no_sigma_of_a_detection_compiles);
    test_on_devices(tc, every_job_can_be_rehearsed);
    tcase_add_test(tc, bad_options_and_folders_are_named);
}
