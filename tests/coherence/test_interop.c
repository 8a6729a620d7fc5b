/* The same cases through opencl.h and cuda.h. The caller's side is a few calls of each driver. */
#include "support/machine.h"

#include <voxkern/cuda.h>
#include <voxkern/opencl.h>

enum {
    NX = 8,
    NY = 4,
    VOXELS = NX * NY,
    BYTES = VOXELS * sizeof(float)
};
static const vxk_image_desc DESC = {.type = VXK_F32, .size = {NX, NY}};

/* An acquire through either header. */
typedef struct hold {
    vxk_opencl_buffer opencl;
    vxk_cuda_buffer cuda;
    void *memory;
    int64_t offset, row_stride;
} hold;

/* The caller's side, on the device of a context of ours. `write` only queues; `read` waits. */
typedef struct driver {
    void *(*queue_create)(vxk_context *ctx);
    void (*queue_release)(void *queue);
    void *(*alloc)(vxk_context *ctx, size_t bytes);
    vxk_release_fn free;
    void (*write)(void *queue, void *memory, int64_t first, size_t count, float value);
    void (*read)(void *queue, void *memory, float pixels[VOXELS]);

    vxk_status (*adopt)(void *queue, const vxk_context_opts *opts, vxk_context **ctx);
    vxk_status (*wrap)(vxk_context *ctx, void *memory, vxk_access access, vxk_release_fn release,
                       vxk_image **image);
    vxk_status (*acquire)(vxk_context *ctx, vxk_image *image, vxk_access access, hold *h);
    vxk_status (*order)(vxk_context *ctx, void *other, bool other_first);
} driver;

static void let_go(hold *h)
{
    vxk_opencl_release(&h->opencl);
    vxk_cuda_release(&h->cuda);
}

#define LIBRARY_SIDE(api)                                                                          \
    static vxk_status api##_adopt(void *queue, const vxk_context_opts *opts, vxk_context **ctx)    \
    {                                                                                              \
        return vxk_##api##_context_create(queue, opts, ctx);                                       \
    }                                                                                              \
    static vxk_status api##_wrap(vxk_context *ctx, void *memory, vxk_access access,                \
                                 vxk_release_fn release, vxk_image **image)                        \
    {                                                                                              \
        return vxk_##api##_wrap(ctx, &DESC, memory, access, release, memory, image);               \
    }                                                                                              \
    static vxk_status api##_acquire(vxk_context *ctx, vxk_image *image, vxk_access access,         \
                                    hold *h)                                                       \
    {                                                                                              \
        vxk_##api##_buffer b;                                                                      \
        const vxk_status st = vxk_##api##_acquire(ctx, image, access, &b);                         \
        *h = (hold){.api = b, .memory = b.memory, .offset = b.offset, .row_stride = b.row_stride}; \
        return st;                                                                                 \
    }                                                                                              \
    static vxk_status api##_order(vxk_context *ctx, void *other, bool other_first)                 \
    {                                                                                              \
        return (other_first ? vxk_##api##_wait_for : vxk_##api##_signal)(ctx, other);              \
    }                                                                                              \
    static const driver api##_driver = {                                                           \
        api##_queue_create, api##_queue_release, api##_alloc, api##_free,    api##_write,          \
        api##_read,         api##_adopt,         api##_wrap,  api##_acquire, api##_order};

#if VXKI_WITH_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static void *opencl_queue_create(vxk_context *ctx)
{
    vxk_opencl_handles h;
    assert_ok(vxk_opencl_get_handles(ctx, &h));
    return clCreateCommandQueue(h.context, h.device, 0, NULL);
}

static void opencl_queue_release(void *queue)
{
    ck_assert_int_eq(clReleaseCommandQueue(queue), CL_SUCCESS);
}

static void *opencl_alloc(vxk_context *ctx, size_t bytes)
{
    vxk_opencl_handles h;
    assert_ok(vxk_opencl_get_handles(ctx, &h));
    return clCreateBuffer(h.context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
}

static void opencl_free(void *memory)
{
    ck_assert_int_eq(clReleaseMemObject(memory), CL_SUCCESS);
}

static void opencl_write(void *queue, void *memory, int64_t first, size_t count, float value)
{
    ck_assert(!clEnqueueFillBuffer(queue, memory, &value, sizeof value,
                                   (size_t)first * sizeof value, count * sizeof value, 0, NULL,
                                   NULL));
}

static void opencl_read(void *queue, void *memory, float pixels[VOXELS])
{
    ck_assert(!clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, BYTES, pixels, 0, NULL, NULL));
}

LIBRARY_SIDE(opencl)
#endif

#if VXKI_WITH_CUDA
#include "backend_cuda/driver.h" /* Only for the driver's entry points. */

static void *cuda_queue_create(vxk_context *ctx)
{
    vxk_cuda_handles h;
    CUstream stream;
    assert_ok(vxk_cuda_get_handles(ctx, &h));
    ck_assert(!vxki_cu.CtxPushCurrent(h.context));
    ck_assert(!vxki_cu.StreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static void cuda_queue_release(void *queue)
{
    ck_assert(!vxki_cu.StreamDestroy(queue));
    vxki_cuda_leave();
}

static void *cuda_alloc(vxk_context *ctx, size_t bytes)
{
    (void)ctx;
    CUdeviceptr address;
    ck_assert(!vxki_cu.MemAlloc(&address, bytes));
    return (void *)address;
}

static void cuda_free(void *memory)
{
    ck_assert(!vxki_cu.MemFree((CUdeviceptr)memory));
}

static void cuda_write(void *queue, void *memory, int64_t first, size_t count, float value)
{
    float values[VOXELS]; /* The driver stages pageable memory before it returns. */
    for (size_t i = 0; i < count; i++)
        values[i] = value;
    ck_assert(!vxki_cu.MemcpyHtoDAsync((CUdeviceptr)((float *)memory + first), values,
                                       count * sizeof value, queue));
}

static void cuda_read(void *queue, void *memory, float pixels[VOXELS])
{
    ck_assert(!vxki_cu.MemcpyDtoHAsync(pixels, (CUdeviceptr)memory, BYTES, queue));
    ck_assert(!vxki_cu.StreamSynchronize(queue));
}

LIBRARY_SIDE(cuda)
#endif

/* A strict context on the caller's queue; `owner` only keeps the device open for the caller. */
typedef struct bench {
    const driver *api;
    vxk_context *owner, *ctx;
    void *queue;
} bench;

static bench bench_open(void)
{
    bench b = {.owner = test_open(0)};
#if VXKI_WITH_OPENCL
    b.api = &opencl_driver;
#endif
#if VXKI_WITH_CUDA
    b.api = !b.api || test_device(b.owner).backend == VXK_BACKEND_CUDA ? &cuda_driver : b.api;
#endif
    b.queue = b.api->queue_create(b.owner);
    const vxk_context_opts opts = {.struct_size = sizeof opts, .strict = 1};
    assert_ok(b.api->adopt(b.queue, &opts, &b.ctx));
    const vxk_device_info ours = test_device(b.ctx), theirs = test_device(b.owner);
    ck_assert_mem_eq(&ours, &theirs, sizeof ours);
    return b;
}

static void bench_close(bench b)
{
    ck_assert_uint_eq(test_counters(b.ctx).buffers_in_use, 0);
    vxk_context_release(b.ctx);
    b.api->queue_release(b.queue);
    vxk_context_release(b.owner);
}

START_TEST(acquires_see_the_latest_pixels_and_their_writes_are_seen)
{
    const bench b = bench_open();
    vxk_image *image = test_noise(b.ctx, NX, NY, 1, 1);
    vxk_image *row = test_crop(image, (int64_t[]){2, 1, 0}, (int64_t[]){3, 1, 1});
    double *want = test_values(image);
    float seen[VOXELS];
    hold h;
    assert_ok(b.api->acquire(b.ctx, image, VXK_READ, &h));
    b.api->read(b.queue, h.memory, seen);
    for (int i = 0; i < VOXELS; i++)
        ck_assert(seen[i] == want[i]);
    assert_fails(vxk_fill(b.ctx, row, 0), VXK_ERR_BUSY, "for reading");
    let_go(&h);
    test_assert_close(image, want, 0);
    ck_assert_uint_eq(test_counters(b.ctx).downloads, 0);

    assert_ok(b.api->acquire(b.ctx, row, VXK_WRITE, &h));
    ck_assert(h.offset == NX + 2 && h.row_stride == NX);
    b.api->write(b.queue, h.memory, h.offset, 3, 7);
    assert_fails(vxk_image_get_pixels(image, seen, BYTES), VXK_ERR_BUSY, "for writing");
    let_go(&h);
    want[NX + 2] = want[NX + 3] = want[NX + 4] = 7;
    test_assert_close(image, want, 0);
    ck_assert_uint_eq(test_counters(b.ctx).uploads, 1);
    free(want);
    vxk_image_release(image);
    vxk_image_release(row);
    bench_close(b);
}
END_TEST

START_TEST(wrapped_buffers_come_back_up_to_date)
{
    const bench b = bench_open();
    void *memory = b.api->alloc(b.ctx, BYTES), *small = b.api->alloc(b.ctx, BYTES - 4);
    vxk_image *image, *again;
    float pixels[VOXELS];
    b.api->write(b.queue, memory, 0, VOXELS, 5);
    assert_fails(b.api->wrap(b.ctx, small, VXK_READ, b.api->free, &image), VXK_ERR_ARG, "124");
    assert_fails(b.api->wrap(b.ctx, NULL, VXK_READ, NULL, &image), VXK_ERR_ARG, "NULL");
    assert_ok(b.api->wrap(b.ctx, memory, VXK_READ_WRITE, NULL, &image));
    assert_fails(b.api->wrap(b.ctx, memory, VXK_READ, NULL, &again), VXK_ERR_BUSY, "already");
    assert_ok(vxk_scale(b.owner, image, image, 2, 0)); /* On another queue. */
    assert_ok(vxk_image_evict(image));
    vxk_image_release(image);
    b.api->read(b.queue, memory, pixels);
    ck_assert(pixels[0] == 10 && pixels[VOXELS - 1] == 10);

    assert_ok(b.api->wrap(b.ctx, memory, VXK_READ, b.api->free, &image));
    assert_fails(vxk_fill(b.ctx, image, 1), VXK_ERR_ARG, "read-only");
    assert_ok(vxk_image_get_pixels(image, pixels, BYTES));
    ck_assert(pixels[1] == 10);
    vxk_image_release(image);
    b.api->free(small);
    bench_close(b);
}
END_TEST

START_TEST(another_queue_can_be_ordered_both_ways)
{
    const bench b = bench_open();
    void *other = b.api->queue_create(b.ctx);
    vxk_image *image = test_image(b.ctx, DESC, NULL), *slow = test_noise(b.ctx, 512, 512, 8, 1);
    float pixels[VOXELS];
    hold h;
    assert_ok(vxk_scale(b.ctx, slow, slow, 2, 0));
    assert_ok(vxk_fill(b.ctx, image, 3));
    assert_ok(b.api->acquire(b.ctx, image, VXK_READ_WRITE, &h));
    assert_ok(b.api->order(b.ctx, other, false));
    b.api->read(other, h.memory, pixels);
    ck_assert(pixels[VOXELS - 1] == 3);
    b.api->write(other, h.memory, 0, 1, 4);
    assert_ok(b.api->order(b.ctx, other, true));
    assert_ok(b.api->order(b.ctx, b.queue, true));
    let_go(&h);
    assert_ok(vxk_image_get_pixels(image, pixels, BYTES));
    ck_assert(pixels[0] == 4 && pixels[1] == 3);
    b.api->queue_release(other);
    vxk_image_release(image);
    vxk_image_release(slow);
    bench_close(b);
}
END_TEST

START_TEST(two_queues_share_copies_programs_and_idle_buffers)
{
    const bench b = bench_open();
    void *queue = b.api->queue_create(b.ctx);
    vxk_context *second;
    const vxk_context_opts opts = {.struct_size = sizeof opts, .strict = 1};
    assert_ok(b.api->adopt(queue, &opts, &second));
    vxk_image *image = test_image(NULL, DESC, NULL);
    float pixels[VOXELS];
    assert_ok(vxk_fill(b.ctx, image, 0));
    for (int i = 0; i < 10; i++)
        assert_ok(vxk_scale(i % 2 ? second : b.ctx, image, image, 2, 1));
    const vxk_counters ours = test_counters(b.ctx), theirs = test_counters(second);
    ck_assert_uint_eq(ours.uploads + ours.downloads + theirs.uploads + theirs.downloads, 0);
    ck_assert_uint_eq(theirs.programs_built + theirs.programs_loaded + theirs.allocations, 0);
    ck_assert_uint_eq(theirs.launches, 5);
    assert_ok(vxk_image_get_pixels(image, pixels, BYTES));
    ck_assert(pixels[0] == 1023 && pixels[VOXELS - 1] == 1023);
    vxk_image_release(image);

    assert_ok(vxk_context_finish(second));
    image = test_image(NULL, DESC, NULL);
    assert_ok(vxk_fill(b.ctx, image, 0));
    ck_assert_uint_eq(test_counters(b.ctx).allocations, ours.allocations);
    vxk_context_release(second); /* The programs outlive it. */
    assert_ok(vxk_scale(b.ctx, image, image, 2, 1));
    assert_ok(vxk_image_get_pixels(image, pixels, BYTES));
    ck_assert(pixels[0] == 1);
    vxk_image_release(image);
    b.api->queue_release(queue);
    bench_close(b);
}
END_TEST

START_TEST(a_wrapped_buffer_is_written_back_and_released_by_a_fence)
{
    const bench b = bench_open();
    void *memory = b.api->alloc(b.ctx, BYTES), *other = b.api->queue_create(b.ctx);
    vxk_image *image;
    vxk_fence *fence;
    float pixels[VOXELS] = {1}, seen[VOXELS];
    assert_ok(b.api->wrap(b.ctx, memory, VXK_WRITE, NULL, &image));
    assert_ok(vxk_image_set_pixels(image, pixels, BYTES));
    assert_ok(vxk_image_write_back(image));
    b.api->read(other, memory, seen);
    ck_assert(seen[0] == 1);
    pixels[0] = 2;
    assert_ok(vxk_image_set_pixels(image, pixels, BYTES));
    assert_ok(vxk_image_release_async(image, &fence));
    assert_ok(vxk_fence_wait(fence));
    b.api->read(other, memory, seen);
    ck_assert(seen[0] == 2);
    vxk_fence_release(fence);
    b.api->free(memory);
    b.api->queue_release(other);
    bench_close(b);
}
END_TEST

START_TEST(the_other_backend_is_refused)
{
    vxk_context *ctx = test_open(0), *made;
    if (test_device(ctx).backend == VXK_BACKEND_CUDA) {
        vxk_cuda_handles h;
        assert_fails(vxk_opencl_get_handles(ctx, &(vxk_opencl_handles){0}), VXK_ERR_ARG, "cuda");
        assert_ok(vxk_cuda_context_create(NULL, NULL, &made));
        assert_ok(vxk_cuda_get_handles(made, &h));
        ck_assert(!h.stream && h.context);
        vxk_context_release(made);
    } else {
        assert_fails(vxk_cuda_get_handles(ctx, &(vxk_cuda_handles){0}), VXK_ERR_ARG, "opencl");
        assert_fails(vxk_opencl_context_create(NULL, NULL, &made), VXK_ERR_ARG, "NULL");
        assert_fails(vxk_opencl_signal(ctx, NULL), VXK_ERR_ARG, "NULL");
    }
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, acquires_see_the_latest_pixels_and_their_writes_are_seen);
    tcase_add_test(tc, wrapped_buffers_come_back_up_to_date);
    tcase_add_test(tc, another_queue_can_be_ordered_both_ways);
    tcase_add_test(tc, two_queues_share_copies_programs_and_idle_buffers);
    tcase_add_test(tc, a_wrapped_buffer_is_written_back_and_released_by_a_fence);
    tcase_add_test(tc, the_other_backend_is_refused);
}
