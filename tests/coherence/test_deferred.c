/* Each wait that the library owes, on a queue that runs nothing until it is waited for. */
#include "common/coherence/transfer.h"
#include "support/deferring.h"

enum {
    BYTES = 64
};
static const vxk_image_desc ROW = {.type = VXK_U8, .size = {BYTES, 1, 1}};

static void set_all(vxk_image *image, uint8_t value)
{
    uint8_t pixels[BYTES];
    memset(pixels, value, BYTES);
    assert_ok(vxk_image_set_pixels(image, pixels, BYTES));
}

static vxk_image *row_of(vxk_context *ctx, uint8_t value)
{
    vxk_image *image = test_image(ctx, ROW, NULL);
    set_all(image, value);
    return image;
}

static void assert_bytes(const uint8_t bytes[BYTES], uint8_t value)
{
    for (int i = 0; i < BYTES; i++)
        ck_assert_uint_eq(bytes[i], value);
}

static void assert_all(const vxk_image *image, uint8_t value)
{
    uint8_t pixels[BYTES];
    assert_ok(vxk_image_get_pixels(image, pixels, BYTES));
    assert_bytes(pixels, value);
}

/* Work that a caller puts on the context's queue, of which the library is told nothing. */
static void queue_callers_read(vxk_context *ctx, void *buffer, void *seen)
{
    assert_ok(ctx->backend->copy(ctx->queue, (vxki_span){.host = seen},
                                 (vxki_span){.handle = buffer}, (size_t[]){BYTES, 1, 1}, false,
                                 NULL));
}

/* The library then knows that all its own commands have ended, and has no other reason to wait. */
static void read_in_a_lease(vxk_context *ctx, const vxk_image *image, vxk_access access, void *seen)
{
    vxki_loan loan;
    assert_ok(vxki_lease_open("test", ctx, image, access, &loan));
    assert_ok(vxk_context_finish(ctx));
    queue_callers_read(ctx, loan.memory, seen);
    vxki_lease_close(loan.lease);
    ck_assert_uint_eq(test_held_commands(ctx), 1); /* Closing does not wait. */
}

/* Leases */

START_TEST(the_host_does_not_write_under_work_queued_in_a_lease)
{
    for (vxk_access access = VXK_READ; access <= VXK_READ_WRITE; access += VXK_WRITE) {
        vxk_context *ctx = test_open_deferring(0, (test_memory)_i);
        vxk_image *image = row_of(ctx, 1);
        uint8_t seen[BYTES] = {0};
        read_in_a_lease(ctx, image, access, seen);
        set_all(image, 2);
        assert_ok(vxk_context_finish(ctx));
        assert_bytes(seen, 1);
        vxk_image_release(image);
        vxk_context_release(ctx);
    }
}
END_TEST

START_TEST(a_buffer_outlasts_work_queued_in_a_lease)
{
    vxk_context *ctx = test_open_deferring(0, (test_memory)_i);
    vxk_image *image = row_of(ctx, 1);
    uint8_t seen[BYTES] = {0};
    read_in_a_lease(ctx, image, VXK_READ, seen);
    vxk_image_release(image);
    vxk_context_trim(ctx);
    assert_ok(vxk_context_finish(ctx));
    assert_bytes(seen, 1);
    vxk_context_release(ctx);
}
END_TEST

/* Lent memory */

static void expect_an_idle_queue(void *ctx)
{
    ck_assert_uint_eq(test_held_commands(ctx), 0);
}

START_TEST(a_callers_buffer_goes_back_after_its_last_use)
{
    vxk_context *ctx = test_open_deferring(0, (test_memory)_i);
    vxki_memory buffer = {.kind = VXKI_MEMORY_DEVICE, .bytes = BYTES};
    const vxki_lender lender = {
        .access = VXK_READ_WRITE, .release = expect_an_idle_queue, .user = ctx};
    assert_ok(ctx->backend->alloc(ctx->queue, &buffer));
    enum {
        BEFORE_THE_WRAP,
        IN_A_LEASE,
        BY_THE_LIBRARY
    };
    for (int last_use = BEFORE_THE_WRAP; last_use <= BY_THE_LIBRARY; last_use++) {
        uint8_t seen[BYTES];
        vxk_image *image = test_image(ctx, ROW, NULL);
        assert_ok(ctx->backend->fill(ctx->queue, buffer.handle, 1, BYTES));
        assert_ok(vxki_storage_use_buffer(image->storage, ctx, buffer.handle, lender));
        if (last_use == IN_A_LEASE)
            read_in_a_lease(ctx, image, VXK_READ, seen);
        if (last_use == BY_THE_LIBRARY) {
            assert_ok(vxk_context_finish(ctx));
            assert_ok(vxki_fill_bytes(ctx, image, 2));
        }
        ck_assert_uint_eq(test_held_commands(ctx), 1);
        vxk_image_release(image);
    }
    ctx->backend->free(ctx->queue, &buffer);
    vxk_context_release(ctx);
}
END_TEST

static void overwrite(void *array)
{
    memset(array, 9, BYTES);
}

START_TEST(a_callers_array_is_read_before_it_changes)
{
    enum {
        MAPPED,
        REPLACED,
        RELEASED
    };
    vxk_context *ctx = test_open_deferring(0, (test_memory)_i);
    for (int change = MAPPED; change <= RELEASED; change++) {
        _Alignas(16) uint8_t array[BYTES], next[BYTES] = {0};
        vxk_image *src, *dst = test_image(ctx, ROW, NULL);
        memset(array, 1, BYTES);
        assert_ok(vxk_image_wrap(&ROW, array, VXK_READ_WRITE, overwrite, array, &src));
        assert_ok(vxk_copy(ctx, dst, src));
        ck_assert_uint_gt(test_held_commands(ctx), 0);
        if (change == MAPPED)
            set_all(src, 2);
        if (change == REPLACED)
            assert_ok(vxk_image_replace_memory(src, next, VXK_READ, NULL, NULL));
        vxk_image_release(src);
        assert_all(dst, 1);
        vxk_image_release(dst);
    }
    vxk_context_release(ctx);
}
END_TEST

/* The staging ring */

/* Sizes that divide the ring and sizes that do not, the largest that it takes, and one more. */
static const size_t TABLE_BYTES[] = {(64 << 10) + 1, 1 << 20, (3 << 19) + 7, 2 << 20,
                                     (2 << 20) + 1};

START_TEST(tables_survive_laps_of_the_staging_ring)
{
    enum {
        TOTAL_BYTES = 10 << 20 /* Two laps and a half. */
    };
    const size_t bytes = TABLE_BYTES[_i], count = TOTAL_BYTES / bytes;
    vxk_context *ctx = test_open_deferring(0, TEST_MEMORY_APART);
    vxk_image **tables = test_alloc(count, sizeof(vxk_image *));
    uint8_t *data = test_alloc(bytes, 1), *back = test_alloc(bytes, 1);
    for (size_t i = 0; i < count; i++)
        assert_ok(vxki_table_create(ctx, memset(data, (int)i + 1, bytes), bytes, &tables[i]));
    for (size_t i = 0; i < count; i++) {
        assert_ok(vxki_table_read(ctx, tables[i], back, bytes));
        ck_assert_msg(!memcmp(back, memset(data, (int)i + 1, bytes), bytes),
                      "table %zu of %zu came back changed", i, count);
        vxk_image_release(tables[i]);
    }
    free(tables);
    free(data);
    free(back);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(queueing_does_not_wait)
{
    vxk_context *ctx = test_open_deferring(0, TEST_MEMORY_APART);
    vxk_image *src = row_of(ctx, 1), *dst = test_image(ctx, ROW, NULL), *table;
    assert_ok(vxki_table_create(ctx, "abc", 3, &table));
    assert_ok(vxk_image_prefetch(ctx, src));
    assert_ok(vxk_copy(ctx, dst, src));
    ck_assert_uint_eq(test_held_commands(ctx), 3);
    assert_all(src, 1); /* The host's copy is current. */
    ck_assert_uint_eq(test_held_commands(ctx), 3);
    set_all(src, 2); /* This waits for the upload, but not for the copy behind it. */
    ck_assert_uint_eq(test_held_commands(ctx), 1);
    assert_all(dst, 1);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_image_release(table);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, the_host_does_not_write_under_work_queued_in_a_lease, 0,
                        TEST_MEMORY_KINDS);
    tcase_add_loop_test(tc, a_buffer_outlasts_work_queued_in_a_lease, 0, TEST_MEMORY_KINDS);
    tcase_add_loop_test(tc, a_callers_buffer_goes_back_after_its_last_use, 0, TEST_MEMORY_KINDS);
    tcase_add_loop_test(tc, a_callers_array_is_read_before_it_changes, 0, TEST_MEMORY_KINDS);
    tcase_add_loop_test(tc, tables_survive_laps_of_the_staging_ring, 0, VXKI_COUNT(TABLE_BYTES));
    tcase_add_test(tc, queueing_does_not_wait);
}
