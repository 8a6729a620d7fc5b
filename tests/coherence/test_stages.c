/* Transfers of ordinary memory through pinned stages, and the threads that fill them. */
#include "common/coherence/transfer.h"
#include "support/deferring.h"
#include "support/machine.h"

#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TINY_STAGE = 64,
    SMALL_BYTES = 40 * TINY_STAGE + 7,
    LARGE_BYTES = (37 << 20) + 13, /* More than an upload's stages hold. */
    UNTOUCHED = 0xA5
};

static vxk_context *with_stages(vxk_context *ctx, size_t stage_bytes)
{
    ctx->runtime->stages.stage_bytes = stage_bytes;
    return ctx;
}

/* No stretch repeats at any distance that a piece could be misplaced by. */
static uint8_t byte_at(size_t i, uint32_t seed)
{
    const uint32_t mixed = ((uint32_t)i + seed) * 2654435761U;
    return (uint8_t)((mixed ^ mixed >> 15) * 2246822519U >> 24);
}

static uint8_t *patterned(size_t bytes, uint32_t seed)
{
    uint8_t *array = test_alloc(bytes, 1);
    for (size_t i = 0; i < bytes; i++)
        array[i] = byte_at(i, seed);
    return array;
}

static vxk_image *wrapped(uint8_t *array, size_t bytes, vxk_access access)
{
    const vxk_image_desc desc = {.type = VXK_U8, .size = {(int64_t)bytes, 1, 1}};
    vxk_image *image;
    assert_ok(vxk_image_wrap(&desc, array, access, NULL, NULL, &image));
    return image;
}

/* From one array to another by way of the device. Neither array is aligned. */
static bool survives_round_trip(vxk_context *ctx, size_t bytes, uint32_t seed)
{
    uint8_t *from = patterned(bytes + 1, seed), *to = test_alloc(bytes + 4, 1);
    vxk_image *src = wrapped(from + 1, bytes, VXK_READ), *dst = wrapped(to + 3, bytes, VXK_WRITE);
    const bool copied =
        vxki_copy_on_device(ctx, dst, src) == VXK_OK && vxk_image_write_back(dst) == VXK_OK;
    vxk_image_release(src);
    vxk_image_release(dst);
    const bool same = copied && !memcmp(to + 3, from + 1, bytes) && !to[2] && !to[bytes + 3];
    free(from);
    free(to);
    return same;
}

START_TEST(a_large_array_is_one_transfer_each_way)
{
    vxk_context *ctx = test_open_strict(_i);
    ck_assert(survives_round_trip(ctx, LARGE_BYTES, 1));
    const vxk_counters counters = test_counters(ctx);
    ck_assert(counters.uploads == 1 && counters.upload_bytes == LARGE_BYTES);
    ck_assert(counters.downloads == 1 && counters.download_bytes == LARGE_BYTES);
    ck_assert_uint_eq(counters.events_pending + counters.buffers_in_use, 0);
    ck_assert_int_gt(ctx->runtime->stages.count, 1);
    vxk_context_trim(ctx);
    ck_assert_int_eq(ctx->runtime->stages.count, 0);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(pinned_memory_needs_no_stage)
{
    vxk_context *ctx = with_stages(test_open_deferring(_i, TEST_MEMORY_APART), TINY_STAGE);
    vxk_image *image = test_noise(ctx, SMALL_BYTES, 1, 1, 1);
    assert_ok(vxk_image_prefetch(ctx, image));
    ck_assert_uint_eq(test_held_commands(ctx), 1);
    ck_assert_int_eq(ctx->runtime->stages.count, 0);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

/* Boxes */

typedef struct placed_box {
    int64_t outer[3], start[3];
} placed_box;

/* Along each axis, the box is as often the whole of its array as a part. */
static placed_box place_box(const int64_t size[3], uint64_t *seed)
{
    placed_box place;
    for (int a = 0; a < 3; a++) {
        const bool is_part = test_uniform(seed) < 0.5;
        place.start[a] = is_part ? (int64_t)(test_uniform(seed) * 7) : 0;
        place.outer[a] = place.start[a] + size[a] + is_part;
    }
    return place;
}

static size_t outer_bytes(const placed_box *place)
{
    return (size_t)(place->outer[0] * place->outer[1] * place->outer[2]);
}

static size_t index_in(const placed_box *place, int64_t x, int64_t y, int64_t z)
{
    const int64_t row = place->start[1] + y + (place->start[2] + z) * place->outer[1];
    return (size_t)(place->start[0] + x + row * place->outer[0]);
}

static vxk_mapping mapping_of(uint8_t *array, const placed_box *place)
{
    return (vxk_mapping){.pixels = array + index_in(place, 0, 0, 0),
                         .row_stride = place->outer[0],
                         .slice_stride = place->outer[0] * place->outer[1]};
}

static uint8_t *untouched(const placed_box *place)
{
    return memset(test_alloc(outer_bytes(place), 1), UNTOUCHED, outer_bytes(place));
}

/* `got` holds the box of `source`, and is untouched elsewhere. */
static void assert_holds_box(const uint8_t *got, const placed_box *place, const uint8_t *source,
                             const placed_box *source_place, const int64_t size[3])
{
    uint8_t *want = untouched(place);
    for (int64_t z = 0; z < size[2]; z++)
        for (int64_t y = 0; y < size[1]; y++)
            for (int64_t x = 0; x < size[0]; x++)
                want[index_in(place, x, y, z)] = source[index_in(source_place, x, y, z)];
    ck_assert_msg(!memcmp(got, want, outer_bytes(place)), "a box of %d x %d x %d", (int)size[0],
                  (int)size[1], (int)size[2]);
    free(want);
}

static void move_random_box(vxk_context *ctx, uint64_t *seed)
{
    /* Rows and slices that are shorter than a stage, as long, and longer. */
    static const int64_t widths[] = {1, 5, 16, TINY_STAGE, TINY_STAGE + 1, 150};
    static const int64_t heights[] = {1, 4, 13}, depths[] = {1, 5, 11};
    const int64_t size[3] = {widths[(int)(test_uniform(seed) * 6)],
                             heights[(int)(test_uniform(seed) * 3)],
                             depths[(int)(test_uniform(seed) * 3)]};
    const placed_box in = place_box(size, seed), on_device = place_box(size, seed),
                     out = place_box(size, seed);
    uint8_t *from = patterned(outer_bytes(&in), (uint32_t)*seed), *to = untouched(&out);
    uint8_t *seen = untouched(&on_device);
    vxk_image_desc desc = {.type = VXK_U8};
    memcpy(desc.size, on_device.outer, sizeof desc.size);
    vxk_image *image = test_image(NULL, desc, NULL), *box = test_crop(image, on_device.start, size);
    const vxk_mapping source = mapping_of(from, &in), sink = mapping_of(to, &out);

    assert_ok(vxki_fill_bytes(ctx, image, UNTOUCHED));
    assert_ok(vxki_upload(ctx, box, &source));
    assert_ok(vxki_table_read(ctx, image, seen, outer_bytes(&on_device)));
    assert_holds_box(seen, &on_device, from, &in, size);
    assert_ok(vxki_download(ctx, &sink, box));
    assert_holds_box(to, &out, from, &in, size);
    vxk_image_release(box);
    vxk_image_release(image);
    free(from);
    free(to);
    free(seen);
}

static void move_random_boxes(vxk_context *ctx, uint64_t seed)
{
    for (int round = 0; round < 120; round++)
        move_random_box(ctx, &seed);
    ck_assert_int_gt(ctx->runtime->stages.count, 1);
    vxk_context_release(ctx);
}

START_TEST(boxes_of_every_shape_arrive)
{
    move_random_boxes(with_stages(test_open_strict(_i), TINY_STAGE), 1);
    move_random_boxes(with_stages(test_open_deferring(_i, TEST_MEMORY_APART), TINY_STAGE), 2);
}
END_TEST

START_TEST(a_large_crop_is_copied_on_the_host)
{
    const int64_t size[3] = {1021, 515, 33};
    const placed_box dense = {.outer = {size[0], size[1], size[2]}};
    const placed_box inner = {.outer = {size[0] + 3, size[1] + 1, size[2] + 1}, .start = {2, 1, 0}};
    uint8_t *from = patterned(outer_bytes(&dense), 3), *array = untouched(&inner);
    uint8_t *back = untouched(&dense);
    vxk_image_desc desc = {.type = VXK_U8};
    memcpy(desc.size, inner.outer, sizeof desc.size);
    vxk_image *image;
    assert_ok(vxk_image_wrap(&desc, array, VXK_READ_WRITE, NULL, NULL, &image));
    vxk_image *crop = test_crop(image, inner.start, size);
    assert_ok(vxk_image_set_pixels(crop, from, outer_bytes(&dense)));
    assert_holds_box(array, &inner, from, &dense, size);
    assert_ok(vxk_image_get_pixels(crop, back, outer_bytes(&dense)));
    ck_assert(!memcmp(back, from, outer_bytes(&dense)));
    /* Into the array that it wraps, where threads would overwrite what others have yet to read. */
    assert_ok(vxk_image_get_pixels(crop, array, outer_bytes(&dense)));
    ck_assert(!memcmp(array, from, outer_bytes(&dense)));
    vxk_image_release(crop);
    vxk_image_release(image);
    free(from);
    free(array);
    free(back);
}
END_TEST

/* What waits */

static vxk_image *row_on_device(vxk_context *ctx, uint8_t value)
{
    vxk_image *image =
        test_image(NULL, (vxk_image_desc){.type = VXK_U8, .size = {SMALL_BYTES, 1, 1}}, NULL);
    assert_ok(vxki_fill_bytes(ctx, image, value));
    return image;
}

/* The array's device copy is being read by a command that has not run. */
static void upload_after_a_read(vxk_context *ctx, size_t commands_left_held)
{
    uint8_t *first = patterned(SMALL_BYTES, 1), *second = patterned(SMALL_BYTES, 2);
    uint8_t got[SMALL_BYTES];
    vxk_image *image = row_on_device(ctx, 0), *copy = row_on_device(ctx, 0);
    assert_ok(vxk_image_set_pixels(image, first, SMALL_BYTES));
    assert_ok(vxk_context_finish(ctx));
    assert_ok(vxki_copy_on_device(ctx, copy, image));
    vxk_image *unrelated = row_on_device(ctx, 1);
    assert_ok(vxk_image_set_pixels(image, second, SMALL_BYTES));
    assert_ok(vxk_image_prefetch(ctx, image));
    ck_assert_uint_eq(test_held_commands(ctx), commands_left_held);
    assert_ok(vxki_table_read(ctx, copy, got, SMALL_BYTES));
    ck_assert(!memcmp(got, first, SMALL_BYTES));
    assert_ok(vxki_table_read(ctx, image, got, SMALL_BYTES));
    ck_assert(!memcmp(got, second, SMALL_BYTES));
    vxk_image_release(image);
    vxk_image_release(copy);
    vxk_image_release(unrelated);
    vxk_context_release(ctx);
    free(first);
    free(second);
}

START_TEST(an_upload_waits_for_the_last_use_and_goes_round_later_work)
{
    upload_after_a_read(with_stages(test_open_deferring(_i, TEST_MEMORY_APART), TINY_STAGE), 1);
}
END_TEST

/* The caller could have shut the queue with an event that only it can set. */
START_TEST(an_upload_never_waits_for_an_opencl_queue_that_the_caller_has)
{
    vxk_context *ctx = with_stages(test_open_deferring(_i, TEST_MEMORY_APART), TINY_STAGE);
    ctx->is_exposed = true;
    upload_after_a_read(ctx, ctx->backend->id == VXK_BACKEND_OPENCL ? 3 : 1);
}
END_TEST

/* Failures */

static const vxki_backend *sound_backend;
static vxki_backend failing_backend;
static int pins_left, copies_left;

static vxk_status alloc_or_fail(vxki_queue *queue, vxki_memory *memory)
{
    if (memory->kind == VXKI_MEMORY_PINNED && pins_left-- <= 0)
        return vxki_fail(VXK_ERR_MEMORY, "no more can be pinned");
    return sound_backend->alloc(queue, memory);
}

static vxk_status copy_or_fail(vxki_queue *queue, vxki_span dst, vxki_span src,
                               const size_t extent[3], bool wait, vxki_event **event)
{
    if (copies_left-- == 0)
        return vxki_fail(VXK_ERR_MEMORY, "the copy found no memory");
    return sound_backend->copy(queue, dst, src, extent, wait, event);
}

static vxk_context *open_failing(int backend, int pins)
{
    vxk_context *ctx = with_stages(test_open_deferring(backend, TEST_MEMORY_APART), TINY_STAGE);
    sound_backend = ctx->backend;
    failing_backend = *sound_backend;
    failing_backend.alloc = alloc_or_fail;
    failing_backend.copy = copy_or_fail;
    ctx->backend = &failing_backend;
    pins_left = pins;
    copies_left = -1;
    return ctx;
}

START_TEST(few_stages_or_none_give_the_same_bytes)
{
    for (int pins = 0; pins <= 4; pins++) {
        vxk_context *ctx = open_failing(_i, pins);
        ck_assert(survives_round_trip(ctx, SMALL_BYTES, 1));
        ck_assert_int_eq(ctx->runtime->stages.count, pins);
        vxk_context_release(ctx);
    }
}
END_TEST

START_TEST(a_transfer_that_fails_halfway_is_made_again)
{
    vxk_context *ctx = open_failing(_i, 100);
    uint8_t *from = patterned(SMALL_BYTES, 1), to[SMALL_BYTES] = {0};
    vxk_image *src = wrapped(from, SMALL_BYTES, VXK_READ), *dst = wrapped(to, sizeof to, VXK_WRITE);
    copies_left = 20;
    assert_fails(vxk_image_prefetch(ctx, src), VXK_ERR_MEMORY, "found no memory");
    ck_assert_uint_eq(test_held_commands(ctx), 0);
    assert_ok(vxki_copy_on_device(ctx, dst, src));
    copies_left = 20;
    assert_fails(vxk_image_write_back(dst), VXK_ERR_MEMORY, "found no memory");
    ck_assert_uint_eq(test_held_commands(ctx), 0);
    assert_ok(vxk_image_write_back(dst));
    ck_assert(!memcmp(to, from, SMALL_BYTES));
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
    free(from);
}
END_TEST

/* Threads */

enum {
    CALLERS = 6 /* More than have stages at once. */
};

static void *make_round_trips(void *ctx)
{
    static atomic_uint seeds;
    for (int round = 0; round < 10; round++)
        if (!survives_round_trip(ctx, SMALL_BYTES, 1000003 * seeds++))
            return NULL;
    return ctx;
}

START_TEST(callers_share_the_stages_and_the_copiers)
{
    vxk_context *ctx = with_stages(test_open_strict(_i), TINY_STAGE);
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        ck_assert_int_eq(pthread_create(&callers[i], NULL, make_round_trips, ctx), 0);
    for (int i = 0; i < CALLERS; i++) {
        void *result;
        pthread_join(callers[i], &result);
        ck_assert_ptr_eq(result, ctx);
    }
    vxk_context_release(ctx);
}
END_TEST

/* It also checks that each blocks signals. */
static int count_copiers(void)
{
    glob_t threads;
    int copiers = 0;
    ck_assert_int_eq(glob("/proc/self/task/*/status", 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char status[4096] = "";
        FILE *file = fopen(threads.gl_pathv[i], "r");
        if (!file)
            continue;
        const bool is_copier =
            fread(status, 1, sizeof status - 1, file) && strstr(status, "voxkern copier");
        fclose(file);
        const char *mask = is_copier ? strstr(status, "SigBlk:") : NULL;
        if (mask) {
            const unsigned long long blocked = strtoull(mask + strlen("SigBlk:"), NULL, 16);
            ck_assert(blocked >> (SIGINT - 1) & blocked >> (SIGCHLD - 1) & 1);
        }
        copiers += is_copier;
    }
    globfree(&threads);
    return copiers;
}

START_TEST(copiers_keep_to_the_affinity_and_block_signals)
{
    vxk_context *ctx = with_stages(test_open_strict(0), TINY_STAGE);
    cpu_set_t allowed, chosen;
    ck_assert_int_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    CPU_ZERO(&chosen);
    for (size_t cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&chosen) < _i; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &chosen);
    ck_assert_int_eq(sched_setaffinity(0, sizeof chosen, &chosen), 0);
    ck_assert(survives_round_trip(ctx, SMALL_BYTES, 1));
    ck_assert_int_eq(count_copiers(), CPU_COUNT(&chosen) - 1);

    sigset_t ours;
    pthread_sigmask(SIG_BLOCK, NULL, &ours);
    ck_assert(!sigismember(&ours, SIGINT));
    vxk_context_release(ctx);
    while (count_copiers()) /* A thread stays in the list for a moment after it was joined. */
        sched_yield();
}
END_TEST

START_TEST(the_caller_copies_alone_if_no_thread_starts)
{
    vxk_context *ctx = with_stages(test_open_strict(0), TINY_STAGE);
    ck_assert(survives_round_trip(ctx, 1, 1)); /* The driver starts its own threads. */
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    ck_assert_int_eq(pthread_attr_setstacksize(&impossible, (size_t)1 << 60), 0);
    ck_assert_int_eq(pthread_setattr_default_np(&impossible), 0);
    ck_assert(survives_round_trip(ctx, SMALL_BYTES, 1));
    ck_assert_int_gt(ctx->runtime->stages.count, 1);
    ck_assert_int_eq(count_copiers(), 0);
    vxk_context_release(ctx);
}
END_TEST

static vxk_context *never_released;

START_TEST(sleeping_copiers_hold_up_neither_a_child_nor_exit)
{
    never_released = with_stages(test_open_strict(0), TINY_STAGE);
    ck_assert(survives_round_trip(never_released, SMALL_BYTES, 1));
    const pid_t child = check_fork();
    if (child == 0) {
        alarm(60);
        uint8_t *from = patterned(LARGE_BYTES, 1), *to = test_alloc(LARGE_BYTES, 1);
        assert_ok(vxk_image_get_pixels(wrapped(from, LARGE_BYTES, VXK_READ), to, LARGE_BYTES));
        vxk_context_release(never_released);
        _exit(memcmp(from, to, LARGE_BYTES) != 0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ck_assert(survives_round_trip(never_released, SMALL_BYTES, 2));
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_devices(tc, a_large_array_is_one_transfer_each_way);
    test_on_devices(tc, pinned_memory_needs_no_stage);
    test_on_devices(tc, boxes_of_every_shape_arrive);
    tcase_add_test(tc, a_large_crop_is_copied_on_the_host);
    test_on_devices(tc, an_upload_waits_for_the_last_use_and_goes_round_later_work);
    test_on_devices(tc, an_upload_never_waits_for_an_opencl_queue_that_the_caller_has);
    test_on_devices(tc, few_stages_or_none_give_the_same_bytes);
    test_on_devices(tc, a_transfer_that_fails_halfway_is_made_again);
    test_on_devices(tc, callers_share_the_stages_and_the_copiers);
    if (!test_wants_single_threads() ||
        !test_can(test_is_forked(), "affinity, fork and exit, which need their own process"))
        return;
    tcase_add_loop_test(tc, copiers_keep_to_the_affinity_and_block_signals, 1, 4);
    tcase_add_test(tc, the_caller_copies_alone_if_no_thread_starts);
    tcase_add_test(tc, sleeping_copiers_hold_up_neither_a_child_nor_exit);
}
