/* What only one driver can show: a real queue that is held up, and two handles of the same bytes.
 */
#include "support/machine.h"

#include <voxkern/cuda.h>
#include <voxkern/opencl.h>

enum {
    BYTES = 4096 /* A multiple of any alignment that a driver asks of a sub-buffer. */
};

#if VXKI_WITH_OPENCL || VXKI_WITH_CUDA
static const vxk_image_desc ROW = {.type = VXK_U8, .size = {BYTES, 1, 1}};

static vxk_context *open_on(vxk_backend backend)
{
    vxk_context *ctx;
    const vxk_context_opts opts = {.struct_size = sizeof opts, .backend = (int32_t)backend};
    assert_ok(vxk_context_create(&opts, &ctx));
    return ctx;
}

/* An array if `ctx` is NULL, and otherwise a buffer. */
typedef struct memory {
    vxk_context *ctx;
    void *start;
} memory;

static vxk_status wrap(memory lent, vxk_access access, vxk_image **image)
{
    if (!lent.ctx)
        return vxk_image_wrap(&ROW, lent.start, access, NULL, NULL, image);
    if (test_device(lent.ctx).backend == VXK_BACKEND_CUDA)
        return vxk_cuda_wrap(lent.ctx, &ROW, lent.start, access, NULL, NULL, image);
    return vxk_opencl_wrap(lent.ctx, &ROW, lent.start, access, NULL, NULL, image);
}

/* Tries both orders and all accesses. */
static void check_pair(memory a, memory b, bool overlap)
{
    for (int i = 0; i < 8; i++) {
        const vxk_access first_access = i & 1 ? VXK_READ_WRITE : VXK_READ;
        const vxk_access second_access = i & 2 ? VXK_READ_WRITE : VXK_READ;
        const bool conflict = overlap && ((first_access | second_access) & VXK_WRITE);
        vxk_image *first, *second;
        assert_ok(wrap(i & 4 ? a : b, first_access, &first));
        ck_assert_int_eq(wrap(i & 4 ? b : a, second_access, &second),
                         conflict ? VXK_ERR_BUSY : VXK_OK);
        vxk_image_release(first);
        vxk_image_release(second);
    }
}
#endif

#if VXKI_WITH_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static vxk_opencl_handles handles_of(vxk_context *ctx)
{
    vxk_opencl_handles handles;
    assert_ok(vxk_opencl_get_handles(ctx, &handles));
    return handles;
}

static memory part_of(memory whole, size_t offset)
{
    const cl_buffer_region region = {.origin = offset, .size = BYTES};
    cl_mem part = clCreateSubBuffer(whole.start, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    ck_assert_ptr_nonnull(part);
    return (memory){whole.ctx, part};
}

START_TEST(opencl_buffers_over_the_same_bytes_are_refused)
{
    static _Alignas(BYTES) char array[2 * BYTES];
    const bool over_array = _i;
    vxk_context *ctx = open_on(VXK_BACKEND_OPENCL);
    cl_context context = handles_of(ctx).context;
    const memory whole = {ctx, clCreateBuffer(context, over_array ? CL_MEM_USE_HOST_PTR : 0,
                                              sizeof array, over_array ? array : NULL, NULL)};
    const memory other = {ctx, clCreateBuffer(context, 0, BYTES, NULL, NULL)};
    const memory low = part_of(whole, 0), middle = part_of(whole, BYTES / 2),
                 high = part_of(whole, BYTES);
    check_pair(whole, low, true);
    check_pair(whole, middle, true);
    check_pair(whole, high, false); /* The image takes only the first half. */
    check_pair(middle, high, true);
    check_pair(low, high, false);
    check_pair(low, other, false);
    check_pair(whole, (memory){.start = array + BYTES - 1}, over_array);
    check_pair(high, (memory){.start = array + 1}, over_array);
    check_pair(high, (memory){.start = array}, false);
    const memory all[] = {low, middle, high, other, whole};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        clReleaseMemObject(all[i].start);
    vxk_context_release(ctx);
}
END_TEST

static cl_event hold_up(cl_context context, cl_command_queue queue)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    ck_assert(!clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    return gate;
}

static void let_through(cl_event gate)
{
    ck_assert(!clSetUserEventStatus(gate, CL_COMPLETE));
    clReleaseEvent(gate);
}

/* A call that waited for the queue would never return. */
START_TEST(a_finished_image_maps_while_its_queue_is_held_up)
{
    vxk_context *ctx = test_open_with(0, (vxk_context_opts){.strict = _i});
    const vxk_opencl_handles handles = handles_of(ctx);
    vxk_image *done = test_image(ctx, ROW, NULL), *later = test_image(ctx, ROW, NULL);
    vxk_fence *fence;
    int32_t reached;
    uint8_t pixels[BYTES];
    assert_ok(vxk_fill(ctx, done, 3));
    assert_ok(vxk_fill(ctx, done, 4));
    cl_event gate = hold_up(handles.context, handles.queue);
    assert_ok(vxk_fill(ctx, later, 5));
    assert_ok(vxk_fence_create(ctx, &fence));
    assert_ok(vxk_image_get_pixels(done, pixels, BYTES));
    ck_assert_uint_eq(pixels[BYTES - 1], 4);
    assert_ok(vxk_fence_poll(fence, &reached));
    ck_assert(!reached);
    let_through(gate);
    assert_ok(vxk_fence_wait(fence));
    vxk_fence_release(fence);
    vxk_image_release(done);
    vxk_image_release(later);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_queue_that_is_waited_for_after_a_wrap_holds_the_pixels_back)
{
    vxk_context *ctx = test_open(0);
    const vxk_opencl_handles handles = handles_of(ctx);
    cl_command_queue other = clCreateCommandQueue(handles.context, handles.device, 0, NULL);
    const memory buffer = {ctx, clCreateBuffer(handles.context, 0, BYTES, NULL, NULL)};
    vxk_image *image;
    vxk_fence *fence;
    int32_t reached;
    cl_event gate = hold_up(handles.context, other);
    assert_ok(wrap(buffer, VXK_READ, &image));
    assert_ok(vxk_context_finish(ctx));
    assert_ok(vxk_opencl_wait_for(ctx, other));
    assert_ok(vxk_image_release_async(image, &fence));
    assert_ok(vxk_fence_poll(fence, &reached));
    ck_assert(!reached);
    let_through(gate);
    assert_ok(vxk_fence_wait(fence));
    vxk_fence_release(fence);
    clReleaseMemObject(buffer.start);
    clReleaseCommandQueue(other);
    vxk_context_release(ctx);
}
END_TEST
#endif

#if VXKI_WITH_CUDA
#include "backend_cuda/driver.h" /* Only for the driver's entry points. */

START_TEST(cuda_pointers_to_the_same_bytes_are_refused)
{
    vxk_context *ctx = open_on(VXK_BACKEND_CUDA);
    vxk_cuda_handles handles;
    CUdeviceptr address, mapped;
    void *pinned;
    assert_ok(vxk_cuda_get_handles(ctx, &handles));
    ck_assert(!vxki_cu.CtxPushCurrent(handles.context));
    ck_assert(!vxki_cu.MemAlloc(&address, 2 * (size_t)BYTES));
    char *start = (char *)address;
    check_pair((memory){ctx, start}, (memory){ctx, start + BYTES - 16}, true);
    check_pair((memory){ctx, start}, (memory){ctx, start + BYTES}, false);
    ck_assert(!vxki_cu.MemHostAlloc(&pinned, 2 * (size_t)BYTES, CU_MEMHOSTALLOC_DEVICEMAP));
    ck_assert(!vxki_cu.PointerGetAttribute(&mapped, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                           (CUdeviceptr)pinned));
    check_pair((memory){ctx, (char *)mapped + 16}, (memory){.start = (char *)pinned + BYTES}, true);
    check_pair((memory){ctx, (char *)mapped + BYTES}, (memory){.start = pinned}, false);
    ck_assert(!vxki_cu.MemFreeHost(pinned) && !vxki_cu.MemFree(address));
    vxki_cuda_leave();
    vxk_context_release(ctx);
}
END_TEST
#endif

void add_tests(TCase *tc)
{
    const bool on_cuda = test_has_cuda();
#if VXKI_WITH_OPENCL
    tcase_add_loop_test(tc, opencl_buffers_over_the_same_bytes_are_refused, 0, 2);
    if (test_can(!on_cuda && test_is_forked(), "held-up queues, which need OpenCL and a process")) {
        tcase_add_loop_test(tc, a_finished_image_maps_while_its_queue_is_held_up, 0, 2);
        tcase_add_test(tc, a_queue_that_is_waited_for_after_a_wrap_holds_the_pixels_back);
    }
#endif
#if VXKI_WITH_CUDA
    if (test_can(on_cuda, "CUDA's own pointers"))
        tcase_add_test(tc, cuda_pointers_to_the_same_bytes_are_refused);
#endif
}
