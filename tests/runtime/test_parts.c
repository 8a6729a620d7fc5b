/* The rules of the runtime's parts: the cache's key and folder, the pool, copies and layouts. */
#include "common/runtime/lifetime.h"
#include "common/runtime/pool.h"
#include "common/runtime/program.h"
#include "common/runtime/queue.h"
#include "support/machine.h"

static bool comes_from_cache(vxk_context *ctx, vxki_program_desc desc)
{
    vxki_program *program;
    const vxki_entry_point *entry;
    vxk_context_reset_counters(ctx);
    assert_ok(vxki_program_create(&desc, &program));
    assert_ok(vxki_program_entry(ctx, program, "k", 0, &entry));
    vxki_program_free(ctx, program);
    return test_counters(ctx).programs_loaded > 0;
}

START_TEST(whatever_can_change_a_binary_is_in_its_key)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.cache_dir = test_path("cache")});
    vxki_program_desc desc = {.label = "k",
                              .text = "VXK_KERNEL void k(VXK_GLOBAL int *p) { *p = N; }",
                              .options = "-DN=1",
                              .portable = true};
    ck_assert(!comes_from_cache(ctx, desc));
    if (test_can(comes_from_cache(ctx, desc), "the cache's key: the driver gives no binaries")) {
        desc.options = "-DN=2";
        ck_assert(!comes_from_cache(ctx, desc));
        desc.text = "VXK_KERNEL void k(VXK_GLOBAL int *p) { *p = -N; }";
        ck_assert(!comes_from_cache(ctx, desc));
        desc.gpu_variant = true;
        ck_assert(!comes_from_cache(ctx, desc));
        ctx->runtime->device.info.name[0] = '?';
        ck_assert(!comes_from_cache(ctx, desc));
        ctx->runtime->device.info.driver[0] = '?';
        ck_assert(!comes_from_cache(ctx, desc));
        ck_assert(comes_from_cache(ctx, desc));
    }
    vxk_context_release(ctx);
}
END_TEST

static void assert_cache_folder(const char *given, const char *want)
{
    vxk_context *ctx = test_open_with(0, (vxk_context_opts){.cache_dir = given});
    ck_assert_pstr_eq(ctx->runtime->cache_dir, want);
    vxk_context_release(ctx);
}

START_TEST(the_most_specific_cache_folder_wins)
{
    ck_assert_int_gt(vxk_device_count(), 0); /* The drivers have found their own folders now. */
    unsetenv("VXK_CACHE_DIR");
    setenv("XDG_CACHE_HOME", "", 1);
    setenv("HOME", test_path("home"), 1);
    assert_cache_folder(NULL, test_path("home/.cache/voxkern"));
    setenv("XDG_CACHE_HOME", test_path("caches"), 1);
    assert_cache_folder(NULL, test_path("caches/voxkern"));
    setenv("VXK_CACHE_DIR", test_path("ours"), 1);
    assert_cache_folder(NULL, test_path("ours"));
    assert_cache_folder(test_path("given"), test_path("given"));
    assert_cache_folder("", NULL);
    setenv("VXK_CACHE_DIR", "", 1);
    assert_cache_folder(NULL, NULL);
}
END_TEST

static vxki_buffer *acquired(vxk_context *ctx, vxki_memory_kind kind, size_t bytes)
{
    vxki_buffer *buffer;
    assert_ok(vxki_buffer_acquire(ctx, (vxki_memory){.kind = kind, .bytes = bytes}, &buffer));
    return buffer;
}

START_TEST(an_idle_buffer_is_reused_only_where_that_is_safe)
{
    vxk_context *ctx = test_open(_i), *other;
    assert_ok(vxki_context_queue(ctx, 1, &other));
    vxki_buffer *busy = acquired(ctx, VXKI_MEMORY_DEVICE, 256);
    busy->last_use = vxki_ticket(ctx);
    vxki_buffer_release(busy);

    vxki_buffer *unlike[] = {acquired(other, VXKI_MEMORY_DEVICE, 256),
                             acquired(ctx, VXKI_MEMORY_DEVICE, 255),
                             acquired(ctx, VXKI_MEMORY_DEVICE, 257)};
    for (size_t i = 0; i < VXKI_COUNT(unlike); i++)
        ck_assert_ptr_ne(unlike[i], busy);
    ck_assert_ptr_eq(acquired(ctx, VXKI_MEMORY_DEVICE, 256), busy);
    vxki_buffer_release(busy);

    assert_ok(vxk_context_finish(ctx));
    vxki_buffer *pinned = acquired(ctx, VXKI_MEMORY_PINNED, 256);
    ck_assert_ptr_ne(pinned, busy);
    ck_assert_ptr_eq(acquired(other, VXKI_MEMORY_DEVICE, 256), busy);
    ck_assert(busy->ctx == other && busy->last_use == 0);
    vxki_buffer_release(busy);
    vxki_buffer_release(pinned);
    for (size_t i = 0; i < VXKI_COUNT(unlike); i++)
        vxki_buffer_release(unlike[i]);
    vxk_context_release(ctx);
}
END_TEST

/* Along each axis a box is one thick, part of the array, or all of it. Each has its shortcut. */
START_TEST(every_shape_of_box_is_copied)
{
    enum {
        SIDE = 4,
        SLICE = SIDE * SIDE,
        BYTES = SIDE * SLICE
    };
    static const size_t lengths[] = {1, 2, SIDE};
    uint8_t numbered[BYTES];
    for (int i = 0; i < BYTES; i++)
        numbered[i] = (uint8_t)i;
    vxk_context *ctx = test_open(_i);
    vxki_buffer *buffer = acquired(ctx, VXKI_MEMORY_DEVICE, BYTES);
    assert_ok(vxki_queue_write(ctx, buffer->memory.handle, numbered, BYTES));
    for (int shape = 0; shape < 27; shape++) {
        const size_t n[3] = {lengths[shape % 3], lengths[shape / 3 % 3], lengths[shape / 9]};
        /* Boxes start at 0 or 1, so that each axis has its part in some offset. */
        const size_t first =
            (n[0] < SIDE) + (n[1] < SIDE) * (size_t)SIDE + (n[2] < SIDE) * (size_t)SLICE;
        uint8_t got[BYTES] = {0};
        const vxki_span dst = {.host = got, .row_pitch = n[0], .slice_pitch = n[0] * n[1]};
        const vxki_span src = {.handle = buffer->memory.handle,
                               .offset = first,
                               .row_pitch = SIDE,
                               .slice_pitch = SLICE};
        assert_ok(vxki_queue_copy(ctx, dst, src, n));
        for (size_t i = 0; i < n[0] * n[1] * n[2]; i++) {
            const size_t x = i % n[0], y = i / n[0] % n[1], z = i / n[0] / n[1];
            ck_assert_uint_eq(got[i], first + x + y * SIDE + z * SLICE);
        }
    }
    vxki_buffer_release(buffer);
    vxk_context_release(ctx);
}
END_TEST

/* Each visit adds 1, or 2 if the layout says that rows are aligned. */
static const char COUNTS_VISITS[] = "VXK_KERNEL void visit(VXK_GLOBAL float *dst, vxk_layout l)\n"
                                    "{ VXK_FOR_ROWS(y, z, l) VXK_FOR_X(x, l.nx)\n"
                                    "      dst[vxk_row(l, y, z) + x] += l.rows_aligned ? 2 : 1; }";

static void visit_crop(vxk_kernel *kernel, int64_t margin, int64_t nx, int64_t ny)
{
    const vxk_image_desc desc = {.type = VXK_F32, .size = {nx + margin + 4, ny + 1, 2}};
    const int64_t row = desc.size[0], slice = row * desc.size[1];
    double *want = test_alloc((size_t)(2 * slice), sizeof *want);
    vxk_image *image = test_image(NULL, desc, want);
    vxk_image *crop = test_crop(image, (int64_t[]){margin, 0, 0}, (int64_t[]){nx, ny, 2});
    const vxk_arg arg = vxk_arg_image(crop, VXK_READ_WRITE);
    assert_ok(vxk_kernel_launch_over(kernel, crop, &arg, 1));

    const bool aligned = margin % 4 == 0 && row % 4 == 0;
    for (int64_t i = 0; i < 2 * slice; i++)
        if (i % row >= margin && i % row < margin + nx && i % slice / row < ny)
            want[i] = aligned ? 2 : 1;
    test_assert_close(image, want, 0);
    free(want);
    vxk_image_release(crop);
    vxk_image_release(image);
}

START_TEST(the_loops_visit_each_voxel_once_and_know_if_rows_are_aligned)
{
    /* Either side of a group's share, in both variants. */
    static const int64_t widths[] = {1, 63, 64, 65, 255, 256, 257},
                         heights[] = {1, 4, 5, 15, 16, 17};
    vxk_context *ctx = test_open(_i);
    vxk_kernel *kernel;
    assert_ok(vxk_kernel_create(ctx, COUNTS_VISITS, "visit", NULL, &kernel));
    for (int64_t margin = 1; margin <= 4; margin++)
        for (size_t w = 0; w < VXKI_COUNT(widths); w++)
            for (size_t h = 0; h < VXKI_COUNT(heights); h++)
                visit_crop(kernel, margin, widths[w], heights[h]);
    vxk_kernel_release(kernel);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_devices(tc, whatever_can_change_a_binary_is_in_its_key);
    test_on_devices(tc, an_idle_buffer_is_reused_only_where_that_is_safe);
    test_on_devices(tc, every_shape_of_box_is_copied);
    test_on_backends(tc, the_loops_visit_each_voxel_once_and_know_if_rows_are_aligned);
    if (test_can(test_is_forked(), "the cache's folder, which needs the environment to itself"))
        tcase_add_test(tc, the_most_specific_cache_folder_wins);
}
