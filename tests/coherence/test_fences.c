/* Calls that wait for little or nothing, on a queue that runs only what is waited for. */
#include "common/coherence/transfer.h"
#include "common/runtime/lifetime.h"
#include "common/runtime/queue.h"
#include "support/deferring.h"
#include "support/machine.h"

enum {
    BYTES = 64
};
static const vxk_image_desc ROW = {.type = VXK_U8, .size = {BYTES, 1, 1}};

typedef struct array {
    _Alignas(16) uint8_t pixels[BYTES];
    int returns;
} array;

static void count_return(void *lent)
{
    ((array *)lent)->returns++;
}

static vxk_image *wrapped(array *lent, vxk_access access)
{
    vxk_image *image;
    assert_ok(vxk_image_wrap(&ROW, lent->pixels, access, count_return, lent, &image));
    return image;
}

static vxk_image *filled(vxk_context *ctx, uint8_t value)
{
    vxk_image *image = test_image(ctx, ROW, NULL);
    assert_ok(vxki_fill_bytes(ctx, image, value));
    return image;
}

static uint8_t last_pixel(const vxk_image *image)
{
    uint8_t pixels[BYTES];
    assert_ok(vxk_image_get_pixels(image, pixels, BYTES));
    return pixels[BYTES - 1];
}

static bool is_reached(vxk_fence *fence)
{
    int32_t reached;
    assert_ok(vxk_fence_poll(fence, &reached));
    return reached;
}

/* Maps */

START_TEST(a_map_leaves_unrelated_work_queued)
{
    vxk_context *ctx = test_open_deferring(0, (test_memory)_i);
    vxk_image *src = filled(ctx, 1), *done = filled(ctx, 0), *other = filled(ctx, 0);
    for (int i = 0; i < 1000; i++)
        assert_ok(vxk_copy(ctx, done, src));
    for (int i = 0; i < 1000; i++)
        assert_ok(vxk_copy(ctx, other, src));
    ck_assert_uint_eq(last_pixel(done), 1);
    ck_assert_uint_eq(test_held_commands(ctx), 1000);
    ck_assert_uint_eq(last_pixel(other), 1);
    vxk_image_release(src);
    vxk_image_release(done);
    vxk_image_release(other);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(markers_are_rationed)
{
    enum {
        COMMANDS = 100 * VXKI_COMMANDS_PER_MARKER
    };
    const bool alternates = _i & 1, exposed = _i & 2;
    vxk_context *ctx = test_open_deferring(0, TEST_MEMORY_APART);
    vxk_image *images[] = {test_image(ctx, ROW, NULL), test_image(ctx, ROW, NULL)};
    ctx->is_exposed = exposed;
    for (int i = 0; i < COMMANDS; i++)
        assert_ok(vxki_fill_bytes(ctx, images[alternates && i % 2], 1));
    ck_assert_uint_le(test_markers_placed(ctx), _i ? VXKI_MARKERS_IN_HAND + 100 : 0);

    vxk_image *done = filled(ctx, 2);
    for (int i = 0; i < COMMANDS; i++)
        assert_ok(vxki_fill_bytes(ctx, images[0], 1));
    ck_assert_uint_eq(last_pixel(done), 2);
    ck_assert_uint_ge(test_held_commands(ctx), COMMANDS - VXKI_COMMANDS_PER_MARKER);
    vxk_image_release(done);
    vxk_image_release(images[0]);
    vxk_image_release(images[1]);
    vxk_context_release(ctx);
}
END_TEST

/* Fences */

START_TEST(a_fence_covers_the_work_before_it)
{
    vxk_context *ctx = test_open_deferring(0, TEST_MEMORY_APART);
    vxk_image *image = filled(ctx, 1);
    vxk_fence *fence, *unused;
    assert_ok(vxk_fence_create(ctx, &fence));
    assert_ok(vxki_fill_bytes(ctx, image, 2));
    assert_ok(vxk_fence_create(ctx, &unused));
    vxk_fence_release(unused);
    ck_assert(!is_reached(fence));
    ck_assert_uint_eq(test_held_commands(ctx), 2);
    assert_ok(vxk_fence_wait(fence));
    ck_assert(is_reached(fence));
    ck_assert_uint_eq(test_held_commands(ctx), 1);
    vxk_image_release(image);
    vxk_context_release(ctx);
    assert_ok(vxk_fence_wait(fence));
    vxk_fence_release(fence);
}
END_TEST

START_TEST(a_fence_on_the_driver_is_reached_by_polling)
{
    vxk_context *ctx = test_open_strict(_i);
    array lent = {0};
    vxk_image *image = wrapped(&lent, VXK_WRITE);
    vxk_fence *fences[2];
    assert_ok(vxki_fill_bytes(ctx, image, 5));
    assert_ok(vxk_fence_create(ctx, &fences[0]));
    assert_ok(vxk_image_release_async(image, &fences[1]));
    for (int i = 0; i < 2; i++) {
        while (!is_reached(fences[i]))
            sched_yield();
        vxk_fence_release(fences[i]);
    }
    ck_assert(lent.returns == 1 && lent.pixels[0] == 5);
    assert_fails(vxk_fence_create(NULL, &fences[0]), VXK_ERR_ARG, "NULL");
    assert_fails(vxk_fence_wait(NULL), VXK_ERR_ARG, "NULL");
    assert_fails(vxk_fence_poll(NULL, NULL), VXK_ERR_ARG, "NULL");
    vxk_context_release(ctx);
}
END_TEST

/* Wrapped memory */

START_TEST(wrapped_memory_goes_back_through_its_fence)
{
    enum {
        POLLED,
        AWAITED,
        DROPPED
    };
    vxk_context *ctx = test_open_deferring(0, (test_memory)_i);
    for (int end = POLLED; end <= DROPPED; end++) {
        array lent = {0};
        vxk_image *image = wrapped(&lent, VXK_WRITE);
        vxk_fence *fence;
        assert_ok(vxki_fill_bytes(ctx, image, 7));
        assert_ok(vxk_image_release_async(vxk_image_retain(image), &fence));
        ck_assert(is_reached(fence) && !lent.returns);
        vxk_fence_release(fence);

        assert_ok(vxk_image_release_async(image, &fence));
        ck_assert(!is_reached(fence) && !lent.returns && test_held_commands(ctx) > 0);
        if (end == POLLED)
            assert_ok(vxk_context_finish(ctx));
        vxk_image *later = filled(ctx, 1);
        if (end == AWAITED)
            assert_ok(vxk_fence_wait(fence));
        if (end != DROPPED)
            ck_assert(is_reached(fence) && lent.returns == 1);
        vxk_fence_release(fence);
        ck_assert(lent.returns == 1 && lent.pixels[BYTES - 1] == 7 && test_held_commands(ctx) > 0);
        vxk_image_release(later);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_write_back_says_that_it_failed)
{
    vxk_context *ctx = test_open_deferring(0, TEST_MEMORY_APART);
    array lent = {0};
    vxk_image *image = wrapped(&lent, VXK_WRITE);
    vxk_mapping map;
    vxk_fence *fence;
    assert_ok(vxki_fill_bytes(ctx, image, 3));
    assert_ok(vxk_context_inject_failure(ctx, VXK_FAULT_COPY, 1));
    assert_fails(vxk_image_write_back(image), VXK_ERR_DEVICE, "injected");
    assert_ok(vxk_image_write_back(image));
    ck_assert(lent.pixels[0] == 3 && !lent.returns);
    assert_ok(vxk_image_map(image, VXK_WRITE, &map));
    assert_fails(vxk_image_write_back(image), VXK_ERR_BUSY, "for writing");
    vxk_image_unmap(&map);

    assert_ok(vxki_fill_bytes(ctx, image, 4));
    assert_ok(vxk_context_inject_failure(ctx, VXK_FAULT_COPY, 1));
    assert_ok(vxk_image_release_async(image, &fence));
    assert_fails(vxk_fence_wait(fence), VXK_ERR_DEVICE, "injected");
    assert_fails(vxk_fence_wait(NULL), VXK_ERR_ARG, "NULL");
    assert_fails(vxk_fence_wait(fence), VXK_ERR_DEVICE, "injected");
    ck_assert_int_eq(lent.returns, 1);
    vxk_fence_release(fence);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(discarded_pixels_are_never_transferred)
{
    vxk_context *ctx = test_open_deferring(0, (test_memory)_i);
    array lent = {0};
    vxk_image *image = wrapped(&lent, VXK_WRITE), *copy = test_image(ctx, ROW, NULL);
    vxk_image *part = test_crop(image, (int64_t[]){1, 0, 0}, (int64_t[]){2, 1, 1});
    assert_ok(vxki_fill_bytes(ctx, image, 3));
    assert_ok(vxk_copy(ctx, copy, image));
    const size_t held = test_held_commands(ctx);
    assert_fails(vxk_image_discard(part), VXK_ERR_ARG, "crop");
    assert_ok(vxk_image_discard(image));
    ck_assert_uint_ge(test_held_commands(ctx), held);
    assert_fails(vxk_image_prefetch(ctx, part), VXK_ERR_UNWRITTEN, "never written");
    vxk_image_release(part);
    vxk_image_release(image);
    ck_assert_uint_eq(test_counters(ctx).downloads, 0);
    ck_assert_uint_eq(last_pixel(copy), 3);

    image = wrapped(&lent, VXK_READ);
    assert_fails(vxk_image_discard(image), VXK_ERR_ARG, "read-only");
    vxk_image_release(image);
    vxk_image_release(copy);
    vxk_context_release(ctx);
}
END_TEST

/* Several queues */

START_TEST(a_second_queue_waits_on_the_device_and_only_for_the_image)
{
    vxk_context *first = test_open_deferring(0, (test_memory)_i);
    vxk_context *second = test_open_deferring_relative(first, (test_memory)_i);
    vxk_image *image = filled(first, 6), *unrelated = filled(first, 1), *copy = filled(second, 0);
    const size_t held = test_held_commands(first);
    assert_ok(vxk_copy(second, copy, image));
    ck_assert_uint_eq(test_held_commands(first), held);
    ck_assert_uint_eq(last_pixel(copy), 6);
    ck_assert_uint_eq(test_held_commands(first), held / 2);
    vxk_image_release(image);
    vxk_image_release(unrelated);
    vxk_image_release(copy);
    vxk_context_release(second);
    vxk_context_release(first);
}
END_TEST

START_TEST(work_in_an_acquire_is_not_overtaken_after_another_queue_has_read)
{
    vxk_context *first = test_open_deferring(0, TEST_MEMORY_APART);
    vxk_context *second = test_open_deferring_relative(first, TEST_MEMORY_APART);
    vxk_image *image = filled(first, 1);
    uint8_t seen[BYTES] = {0};
    vxki_loan loan;
    assert_ok(vxki_lease_open("test", first, image, VXK_READ, &loan));
    assert_ok(vxk_image_prefetch(second, image));
    assert_ok(first->backend->copy(first->queue, (vxki_span){.host = seen},
                                   (vxki_span){.handle = loan.memory}, (size_t[]){BYTES, 1, 1},
                                   false, NULL));
    vxki_lease_close(loan.lease);
    assert_ok(vxki_fill_bytes(second, image, 2));
    ck_assert_uint_eq(last_pixel(image), 2);
    assert_ok(vxk_context_finish(first));
    ck_assert_uint_eq(seen[0], 1);
    vxk_image_release(image);
    vxk_context_release(second);
    vxk_context_release(first);
}
END_TEST

typedef struct worker {
    vxk_context *contexts[2];
    const vxk_image *shared;
    bool failed;
} worker;

static void *copy_on_both_queues(void *argument)
{
    worker *w = argument;
    for (int i = 0; i < 200 && !w->failed; i++) {
        array lent = {0};
        vxk_image *image;
        vxk_fence *fence = NULL;
        w->failed = vxk_image_wrap(&ROW, lent.pixels, VXK_WRITE, NULL, NULL, &image) ||
                    vxki_fill_bytes(w->contexts[i % 2], image, 1) ||
                    vxk_copy(w->contexts[i / 2 % 2], image, w->shared) ||
                    vxk_image_release_async(image, &fence) || vxk_fence_wait(fence) ||
                    lent.pixels[BYTES - 1] != 9;
        vxk_fence_release(fence);
    }
    return NULL;
}

START_TEST(threads_share_two_queues)
{
    enum {
        THREADS = 4
    };
    vxk_context *first = test_open_strict(_i), *further, *second;
    const vxk_context_opts opts = {.struct_size = sizeof opts, .strict = 1};
    assert_ok(vxki_context_queue(first, 1, &further));
    assert_ok(vxki_context_adopt(first->backend->id,
                                 further->backend->handles(further->queue).queue, &opts, &second));
    vxk_image *shared = filled(first, 9);
    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.contexts = {first, second}, .shared = shared};
        ck_assert(!pthread_create(&threads[i], NULL, copy_on_both_queues, &workers[i]));
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        ck_assert(!workers[i].failed);
    }
    ck_assert_uint_eq(test_counters(first).uploads + test_counters(second).uploads, 0);
    vxk_image_release(shared);
    vxk_context_release(second);
    vxk_context_release(first);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, a_map_leaves_unrelated_work_queued, 0, TEST_MEMORY_KINDS);
    tcase_add_loop_test(tc, markers_are_rationed, 0, 4);
    tcase_add_test(tc, a_fence_covers_the_work_before_it);
    test_on_devices(tc, a_fence_on_the_driver_is_reached_by_polling);
    tcase_add_loop_test(tc, wrapped_memory_goes_back_through_its_fence, 0, TEST_MEMORY_KINDS);
    tcase_add_test(tc, a_write_back_says_that_it_failed);
    tcase_add_loop_test(tc, discarded_pixels_are_never_transferred, 0, TEST_MEMORY_KINDS);
    tcase_add_loop_test(tc, a_second_queue_waits_on_the_device_and_only_for_the_image, 0,
                        TEST_MEMORY_KINDS);
    tcase_add_test(tc, work_in_an_acquire_is_not_overtaken_after_another_queue_has_read);
    test_on_devices(tc, threads_share_two_queues);
}
