/* What concerns the whole process: leaks, threads, fork, exit and very large images. */
#include "common/runtime/context.h"
#include "support/machine.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 8,
    NX = 19,
    NY = 11,
    NZ = 5,
    VOXELS = NX * NY * NZ
};
static const vxk_image_desc DESC = {.type = VXK_F32, .size = {NX, NY, NZ}};

static int rounds(int usual)
{
    return test_is_forked() ? usual : usual / 40;
}

static vxk_status blur(vxk_context *ctx, vxk_image *dst, const vxk_image *src, double sigma)
{
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {sigma, sigma, sigma}};
    return vxk_gaussian(ctx, dst, src, &o);
}

START_TEST(rounds_of_work_leak_nothing)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.strict = 1, .time_kernels = 1});
    vxk_counters first = {0};
    for (int round = 0; round < rounds(200); round++) {
        vxk_image *src = test_noise(ctx, NX, NY, NZ, 1), *dst = test_image(ctx, DESC, NULL);
        assert_ok(blur(ctx, dst, src, 1.5));
        assert_ok(vxk_add(ctx, dst, dst, src));
        vxk_image_release(src);
        if (round % 2)
            free(test_values(dst));
        vxk_image_release(dst);

        size_t kernels;
        assert_ok(vxk_context_kernel_times(ctx, NULL, 0, &kernels));
        const vxk_counters now = test_counters(ctx);
        first = round < 2 ? now : first;
        ck_assert_uint_eq(now.buffers_in_use + now.bytes_in_use + now.events_pending, 0);
        ck_assert(now.kernels_resident == first.kernels_resident &&
                  now.allocations == first.allocations && now.bytes_pooled == first.bytes_pooled);
    }
    vxk_context_release(ctx);
}
END_TEST

typedef struct worker {
    vxk_context *ctx;
    const vxk_image *src;
    vxk_image *total; /* All workers add 1 to it, again and again. */
    double sigma;
    float got[VOXELS];
    int faults;
} worker;

static vxk_status blur_once(worker *w, float pixels[VOXELS])
{
    vxk_status st;
    vxk_image *dst = NULL;
    VXKI_TRY(vxk_image_create(w->ctx, &DESC, &dst));
    VXKI_TRY(blur(w->ctx, dst, w->src, w->sigma));
    VXKI_TRY(vxk_scale(w->ctx, w->total, w->total, 1, 1));
    st = vxk_image_get_pixels(dst, pixels, VOXELS * sizeof *pixels);
done:
    vxk_image_release(dst);
    return st;
}

static bool same_pixels(const float *a, const float *b)
{
    for (int i = 0; i < VOXELS; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static void *work(void *state)
{
    worker *w = state;
    float again[VOXELS];
    w->faults = blur_once(w, w->got) != VXK_OK;
    for (int round = 1; round < rounds(200); round++)
        w->faults += blur_once(w, again) != VXK_OK || !same_pixels(again, w->got);
    return NULL;
}

/* The threads start cold, so they race to compile and to upload too. In the second run, they
 * take turns between two contexts. */
START_TEST(threads_get_the_serial_results)
{
    vxk_context *ctx[2] = {test_open(0)};
    ctx[1] = _i ? test_open_strict(0) : vxk_context_retain(ctx[0]);
    vxk_image *src = test_noise(ctx[0], NX, NY, NZ, 2);
    vxk_image *total = test_image(ctx[0], DESC, (double[VOXELS]){0});
    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        /* One radius, so that all share one kernel and differ only in its arguments. */
        workers[i] = (worker){ctx[i % 2], src, total, 1.5 + 0.03 * i, {0}, 0};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    float serial[VOXELS];
    assert_ok(vxk_image_get_pixels(total, serial, sizeof serial));
    ck_assert(serial[0] == (float)(THREADS * rounds(200)) && serial[VOXELS - 1] == serial[0]);
    for (int i = 0; i < THREADS; i++) {
        assert_ok(blur_once(&workers[i], serial));
        ck_assert(workers[i].faults == 0 && same_pixels(serial, workers[i].got));
    }
    vxk_image_release(src);
    vxk_image_release(total);
    vxk_context_release(ctx[0]);
    vxk_context_release(ctx[1]);
}
END_TEST

static void assert_child_succeeds(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static void fill_and_read(void)
{
    vxk_context *ctx = test_open(0);
    vxk_image *image = test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {1, 1}}, NULL);
    assert_ok(vxk_fill(ctx, image, 3));
    test_assert_close(image, (double[]){3}, 0);
    vxk_image_release(image);
    vxk_context_release(ctx);
}

START_TEST(a_fork_before_the_first_use_is_harmless)
{
    vxk_image *host_only = test_noise(NULL, 2, 2, 2, 1);
    const pid_t child = check_fork();
    fill_and_read();
    if (child == 0)
        _exit(0);
    assert_child_succeeds(child);
    vxk_image_release(host_only);
}
END_TEST

START_TEST(a_child_forked_later_gets_an_error)
{
    vxk_context *ctx = test_open(0), *another;
    vxk_image *image = test_image(ctx, DESC, NULL), *host_only = test_noise(NULL, NX, NY, NZ, 1);
    float pixels[VOXELS];
    assert_ok(vxk_fill(ctx, image, 3));
    const pid_t child = check_fork();
    if (child == 0) {
        alarm(10); /* A driver call would hang. */
        assert_fails(vxk_fill(ctx, image, 1), VXK_ERR_FORKED, "spawn a new process");
        assert_fails(vxk_image_get_pixels(image, pixels, sizeof pixels), VXK_ERR_FORKED, "forked");
        assert_fails(vxk_image_evict(image), VXK_ERR_FORKED, "forked");
        assert_fails(vxk_context_create(NULL, &another), VXK_ERR_FORKED, "forked");
        assert_fails(vxk_context_finish(ctx), VXK_ERR_FORKED, "forked");
        assert_ok(vxk_image_get_pixels(host_only, pixels, sizeof pixels));
        vxk_image_release(image);
        vxk_context_release(ctx);
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_ok(vxk_image_get_pixels(image, pixels, sizeof pixels));
    ck_assert(pixels[0] == 3);
    vxk_image_release(image);
    vxk_image_release(host_only);
    vxk_context_release(ctx);
}
END_TEST

/* Still reachable at exit, so the leak checker lets them be. */
static struct {
    vxk_context *ctx;
    vxk_image *images[3];
} live;

/* Queues work, then releases the first `count` objects of a shuffled list. */
static void leave_a_mess(uint64_t seed, int count)
{
    live.ctx = test_open(0);
    live.images[0] = test_noise(live.ctx, 64, 64, 16, seed);
    live.images[1] = test_crop(live.images[0], (int64_t[]){1, 1, 1}, (int64_t[]){59, 59, 9});
    assert_ok(vxk_image_create_like(live.ctx, live.images[1], VXK_F32, &live.images[2]));
    assert_ok(vxk_fill(live.ctx, live.images[2], 0));
    for (int i = 0; i < 20; i++)
        assert_ok(vxk_copy(live.ctx, live.images[1 + i % 2], live.images[2 - i % 2]));
    if (seed % 4 == 0) /* Loading a kernel would double the time of the others. */
        assert_ok(vxk_fill(live.ctx, live.images[1], 2));

    int order[4] = {0, 1, 2, 3};
    for (int i = 0; i < count; i++) {
        const int pick = i + (int)(test_uniform(&seed) * (4 - i)), which = order[pick];
        order[pick] = order[i];
        if (which == 3)
            vxk_context_release(live.ctx);
        else
            vxk_image_release(live.images[which]);
    }
}

START_TEST(exit_is_clean_whatever_is_left)
{
    /* Starting a GPU's driver, or any under a sanitizer, takes most of a second. */
    const bool quick = test_has_pocl() && !getenv("ASAN_OPTIONS") && !getenv("TSAN_OPTIONS");
    for (int round = 0; round < (quick ? 100 : 5); round++) {
        const pid_t child = check_fork();
        if (child == 0) {
            leave_a_mess((uint64_t)round, round % 5);
            exit(0);
        }
        assert_child_succeeds(child);
    }
}
END_TEST

/* PoCL finishes compiling a kernel on its own threads, once the launch is queued. */
START_TEST(exit_is_clean_while_the_driver_is_cold)
{
    setenv("POCL_CACHE_DIR", test_path("pocl"), 1);
    live.ctx = test_open_with(0, (vxk_context_opts){.cache_dir = ""});
    live.images[0] = test_image(live.ctx, DESC, NULL);
    assert_ok(vxk_fill(live.ctx, live.images[0], 1));
    nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
}
END_TEST

START_TEST(exit_is_clean_after_dlclose)
{
    char self[PATH_MAX] = "", path[PATH_MAX + 32];
    ck_assert(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    snprintf(path, sizeof path, "%s/../lib/libvoxkern.so.0", dirname(self));
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    ck_assert_msg(library, "%s", dlerror());
    __typeof__(vxk_context_create) *create_context = dlsym(library, "vxk_context_create");
    __typeof__(vxk_image_create) *create_image = dlsym(library, "vxk_image_create");
    __typeof__(vxk_fill) *fill = dlsym(library, "vxk_fill");
    ck_assert(create_context(NULL, &live.ctx) == VXK_OK &&
              create_image(live.ctx, &DESC, &live.images[0]) == VXK_OK &&
              fill(live.ctx, live.images[0], 1) == VXK_OK);
    ck_assert_int_eq(dlclose(library), 0);
}
END_TEST

static vxk_image *span_about(const vxk_image *volume, int power)
{
    /* The last row of one slice, and the first of the next, lie either side of 2^power. */
    return test_crop(volume, (int64_t[]){0, 0, (INT64_C(1) << (power - 20)) - 1},
                     (int64_t[]){1024, 1024, 2});
}

/* Untouched pages cost nothing, so on a CPU this needs little real memory. */
START_TEST(markers_survive_either_side_of_2_to_the_31_and_32)
{
    unsetenv("VXK_STRICT");
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {.type = VXK_U8, .size = {1024, 1024, 4097}};
    const uint64_t bytes = UINT64_C(4097) << 20;
    vxki_device *device = &ctx->runtime->device;
    if (device->shares_host_memory && device->info.max_buffer_bytes < bytes) {
        test_can(false, "64-bit offsets: the device allows no buffer over 4 GiB");
        vxk_context_release(ctx);
        return;
    }
    vxk_image *volume = test_image(NULL, desc, NULL);
    for (int power = 31; power <= 32; power++) {
        vxk_image *span = span_about(volume, power);
        assert_ok(vxk_fill(ctx, span, power));
        vxk_image *seam = test_crop(span, (int64_t[]){0, 0, 1}, (int64_t[]){1, 1, 1});
        assert_ok(vxk_fill(ctx, seam, 100 + power));
        vxk_image_release(seam);
        vxk_image_release(span);
    }
    for (int power = 31; power <= 32; power++) {
        vxk_image *span = span_about(volume, power), *copy;
        assert_ok(vxk_image_create_like(NULL, span, VXK_U8, &copy));
        assert_ok(vxk_copy(ctx, copy, span));
        for (int i = 0; i < 2; i++) {
            vxk_mapping map;
            assert_ok(vxk_image_map(i ? span : copy, VXK_READ, &map));
            const uint8_t *seam = (const uint8_t *)map.pixels + (1 << 20);
            ck_assert(seam[-1] == power && seam[0] == 100 + power && seam[1] == power);
            vxk_image_unmap(&map);
        }
        vxk_image_release(copy);
        vxk_image_release(span);
    }
    vxk_image_release(volume);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, rounds_of_work_leak_nothing);
    tcase_add_loop_test(tc, threads_get_the_serial_results, 0, 2);
    if (!test_wants_single_threads() ||
        !test_can(test_is_forked(), "fork, exit and 4 GiB images, which need their own process"))
        return;
    tcase_add_test(tc, a_fork_before_the_first_use_is_harmless);
    tcase_add_test(tc, a_child_forked_later_gets_an_error);
    tcase_add_test(tc, exit_is_clean_whatever_is_left);
    tcase_add_test(tc, exit_is_clean_while_the_driver_is_cold);
    tcase_add_test(tc, exit_is_clean_after_dlclose);
    test_on_backends(tc, markers_survive_either_side_of_2_to_the_31_and_32);
}
