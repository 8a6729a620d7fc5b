/* OpenCL queues, memory and copies, and the vtable. A vxki_event is a cl_event. */
#include "cl.h"

#include "common/runtime/memory.h"

vxk_status vxki_cl_check(cl_int code, const char *call)
{
    if (code == CL_SUCCESS)
        return VXK_OK;
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
        code == CL_INVALID_BUFFER_SIZE) {
        vxk_set_error("the OpenCL driver ran out of memory (error %d in %s)", code, call);
        return vxki_explain_out_of_memory();
    }
    vxk_set_error("%s failed with OpenCL error %d", call, code);
    if (code == CL_OUT_OF_RESOURCES) {
        vxk_set_error("%s (out of resources, or a bad address)", vxk_last_error());
        vxki_blame_memory_limit();
    }
    return VXK_ERR_DEVICE;
}

static void close_queue(vxki_queue *q)
{
    if (q->queue)
        clReleaseCommandQueue(q->queue);
    if (q->context)
        clReleaseContext(q->context);
    free(q);
}

/* No other driver has an option that limits registers. */
static bool is_nvidia(const vxki_device *device)
{
    return device->register_option != NULL;
}

static vxk_status open_queue(const vxki_device *device, vxki_queue *sibling, bool timed,
                             vxki_queue **queue)
{
    vxk_status st;
    cl_int code = CL_SUCCESS;
    vxki_queue *q = NULL;
    VXKI_NEW(q, 1);
    q->device = device->id;
    q->compiles_at_launch = device->info.kind == VXK_DEVICE_CPU;
    q->understates_groups = is_nvidia(device);
    if (sibling) {
        q->context = sibling->context;
        clRetainContext(q->context);
    } else {
        q->context = clCreateContext(NULL, 1, &q->device, NULL, NULL, &code);
    }
    VXKI_TRY(vxki_cl_check(code, "clCreateContext"));
    q->queue =
        clCreateCommandQueue(q->context, q->device, timed ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    VXKI_TRY(vxki_cl_check(code, "clCreateCommandQueue"));
    *queue = q;
    return VXK_OK;
done:
    if (q)
        close_queue(q);
    return st;
}

static vxk_status adopt_queue(void *native, bool timed, vxki_device *device, vxki_queue **queue)
{
    vxk_status st = VXK_OK;
    vxki_queue q = {.queue = native};
    cl_command_queue_properties flags;
    VXKI_REQUIRE(
        native && !clGetCommandQueueInfo(native, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL) &&
            !clGetCommandQueueInfo(native, CL_QUEUE_CONTEXT, sizeof(cl_context), &q.context,
                                   NULL) &&
            !clGetCommandQueueInfo(native, CL_QUEUE_DEVICE, sizeof(cl_device_id), &q.device, NULL),
        VXK_ERR_ARG, "the command queue is NULL or not valid");
    VXKI_REQUIRE(!(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), VXK_ERR_ARG,
                 "the command queue is out of order; voxkern needs one that runs in order");
    VXKI_REQUIRE(!timed || (flags & CL_QUEUE_PROFILING_ENABLE), VXK_ERR_ARG,
                 "time_kernels needs a command queue made with CL_QUEUE_PROFILING_ENABLE");
    VXKI_REQUIRE(vxki_cl_describe(q.device, device), VXK_ERR_NO_DEVICE,
                 "the command queue's device does not answer");
    VXKI_REQUIRE(!*device->info.problem, VXK_ERR_NO_DEVICE, "%s cannot be used: %s",
                 device->info.name, device->info.problem);
    q.understates_groups = is_nvidia(device);
    VXKI_NEW(*queue, 1);
    clRetainContext(q.context);
    clRetainCommandQueue(q.queue);
    **queue = q;
done:
    return st;
}

static vxki_handles handles(vxki_queue *q)
{
    return (vxki_handles){.context = q->context, .queue = q->queue, .device = q->device};
}

static bool shares_context(const vxki_queue *q, cl_command_queue other)
{
    cl_context context;
    return other &&
           !clGetCommandQueueInfo(other, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL) &&
           context == q->context;
}

static vxk_status order(vxki_queue *q, void *first, void *second)
{
    if (!shares_context(q, first) || !shares_context(q, second))
        return vxki_fail(VXK_ERR_ARG, "the other queue is NULL, or of another OpenCL context");
    cl_event marker;
    cl_int code = clEnqueueMarkerWithWaitList(first, 0, NULL, &marker);
    if (code == CL_SUCCESS) {
        clFlush(first); /* Another queue may wait only for an event that has been submitted. */
        code = clEnqueueBarrierWithWaitList(second, 1, &marker, NULL);
        clReleaseEvent(marker);
    }
    return vxki_cl_check(code, "ordering two queues");
}

static vxk_status finish(vxki_queue *q)
{
    return vxki_cl_check(clFinish(q->queue), "clFinish");
}

static vxk_status alloc(vxki_queue *q, vxki_memory *memory)
{
    static const cl_mem_flags flags[] = {[VXKI_MEMORY_DEVICE] = 0,
                                         [VXKI_MEMORY_PINNED] = CL_MEM_ALLOC_HOST_PTR,
                                         [VXKI_MEMORY_SHARED] = CL_MEM_USE_HOST_PTR};
    cl_int code;
    cl_mem buffer = clCreateBuffer(q->context, CL_MEM_READ_WRITE | flags[memory->kind],
                                   memory->bytes, memory->host, &code);
    /* OpenCL has no call for pinned memory: it is a host buffer that stays mapped. */
    if (code == CL_SUCCESS && memory->kind == VXKI_MEMORY_PINNED) {
        memory->host = clEnqueueMapBuffer(q->queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION,
                                          0, memory->bytes, 0, NULL, NULL, &code);
        if (code != CL_SUCCESS)
            clReleaseMemObject(buffer);
        else
            vxki_cl_note_pinned(q, memory);
    }
    memory->handle = buffer;
    return vxki_cl_check(code, "clCreateBuffer");
}

static void free_memory(vxki_queue *q, const vxki_memory *memory)
{
    if (memory->kind == VXKI_MEMORY_PINNED) {
        vxki_cl_forget_pinned(memory);
        clEnqueueUnmapMemObject(q->queue, memory->handle, memory->host, 0, NULL, NULL);
        clFinish(q->queue);
    }
    clReleaseMemObject(memory->handle);
}

/* A sub-buffer lies in its parent, and a buffer made with CL_MEM_USE_HOST_PTR in the host's array.
 */
static vxki_address start_of(cl_mem buffer)
{
    cl_mem parent = NULL;
    size_t offset = 0;
    void *host = NULL;
    clGetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL);
    if (parent) {
        clGetMemObjectInfo(buffer, CL_MEM_OFFSET, sizeof offset, &offset, NULL);
        buffer = parent; /* Sub-buffers do not nest. */
    }
    clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    if (host)
        return (vxki_address){.offset = (uintptr_t)host + offset};
    return (vxki_address){.space = buffer, .offset = offset};
}

static vxk_status check_buffer(vxki_queue *q, void *handle, size_t bytes, bool writes,
                               vxki_address *start)
{
    cl_context context;
    size_t size;
    cl_mem_object_type type = 0;
    cl_mem_flags flags = 0;
    void *host = NULL;
    if (clGetMemObjectInfo(handle, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL) ||
        clGetMemObjectInfo(handle, CL_MEM_SIZE, sizeof size, &size, NULL) || context != q->context)
        return vxki_fail(VXK_ERR_ARG, "the buffer belongs to another OpenCL context");
    if (size < bytes)
        return vxki_fail(VXK_ERR_ARG, "the buffer has %zu bytes, but the image needs %zu", size,
                         bytes);
    clGetMemObjectInfo(handle, CL_MEM_TYPE, sizeof type, &type, NULL);
    clGetMemObjectInfo(handle, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    clGetMemObjectInfo(handle, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    cl_mem_flags barred = CL_MEM_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY;
    if (writes)
        barred |= CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY;
    if (type != CL_MEM_OBJECT_BUFFER || (flags & barred))
        return vxki_fail(VXK_ERR_ARG,
                         "the cl_mem must be a buffer that kernels and the host may %s",
                         writes ? "read and write" : "read");
    if ((uintptr_t)host % VXKI_VECTOR_BYTES)
        return vxki_fail(VXK_ERR_ARG, "the buffer's host pointer must be aligned to 16 bytes");
    *start = start_of(handle);
    return VXK_OK;
}

enum {
    LARGE_COPY_BYTES = 1 << 20 /* Long enough to repay the cost of an event. */
};

static cl_int copy_line(cl_command_queue queue, vxki_span dst, vxki_span src, size_t bytes,
                        cl_bool wait, cl_event *event)
{
    if (!src.handle)
        return clEnqueueWriteBuffer(queue, dst.handle, wait, dst.offset, bytes, src.host, 0, NULL,
                                    event);
    if (!dst.handle)
        return clEnqueueReadBuffer(queue, src.handle, wait, src.offset, bytes, dst.host, 0, NULL,
                                   event);
    return clEnqueueCopyBuffer(queue, src.handle, dst.handle, src.offset, dst.offset, bytes, 0,
                               NULL, event);
}

/* OpenCL takes a box's offset as bytes, rows and slices. */
static void origin_of(vxki_span span, size_t origin[3])
{
    origin[0] = span.offset % span.slice_pitch % span.row_pitch;
    origin[1] = span.offset % span.slice_pitch / span.row_pitch;
    origin[2] = span.offset / span.slice_pitch;
}

static cl_int copy_box(cl_command_queue queue, vxki_span dst, vxki_span src, const size_t extent[3],
                       cl_bool wait, cl_event *event)
{
    size_t to[3], from[3];
    origin_of(dst, to);
    origin_of(src, from);
    if (!src.handle)
        return clEnqueueWriteBufferRect(queue, dst.handle, wait, to, from, extent, dst.row_pitch,
                                        dst.slice_pitch, src.row_pitch, src.slice_pitch, src.host,
                                        0, NULL, event);
    if (!dst.handle)
        return clEnqueueReadBufferRect(queue, src.handle, wait, from, to, extent, src.row_pitch,
                                       src.slice_pitch, dst.row_pitch, dst.slice_pitch, dst.host, 0,
                                       NULL, event);
    return clEnqueueCopyBufferRect(queue, src.handle, dst.handle, from, to, extent, src.row_pitch,
                                   src.slice_pitch, dst.row_pitch, dst.slice_pitch, 0, NULL, event);
}

static vxk_status copy(vxki_queue *q, vxki_span dst, vxki_span src, const size_t extent[3],
                       bool wait, vxki_event **event)
{
    /* NVIDIA's driver runs blocking copies one at a time, even on different queues. */
    if (wait && !event && extent[0] * extent[1] * extent[2] >= LARGE_COPY_BYTES) {
        cl_event done = NULL;
        const vxk_status st = copy(q, dst, src, extent, false, (vxki_event **)&done);
        if (st != VXK_OK)
            return st;
        const cl_int waited = clWaitForEvents(1, &done);
        clReleaseEvent(done);
        return vxki_cl_check(waited, "an OpenCL copy");
    }
    const cl_int code = extent[1] == 1 && extent[2] == 1
                            ? copy_line(q->queue, dst, src, extent[0], wait, (cl_event *)event)
                            : copy_box(q->queue, dst, src, extent, wait, (cl_event *)event);
    if (event) /* The host has other work before it waits, and the copy should start meanwhile. */
        clFlush(q->queue);
    return vxki_cl_check(code, "an OpenCL copy");
}

static vxk_status fill(vxki_queue *q, void *handle, uint8_t byte, size_t bytes)
{
    /* Drivers store one pattern at a time, so use the widest that divides the size. */
    uint8_t pattern[16];
    memset(pattern, byte, sizeof pattern);
    size_t width = sizeof pattern;
    while (bytes % width)
        width /= 2;
    return vxki_cl_check(
        clEnqueueFillBuffer(q->queue, handle, pattern, width, 0, bytes, 0, NULL, NULL),
        "clEnqueueFillBuffer");
}

static vxk_status mark(vxki_queue *q, vxki_event **event)
{
    const cl_int code = clEnqueueMarkerWithWaitList(q->queue, 0, NULL, (cl_event *)event);
    clFlush(q->queue); /* Only an event that has been submitted may be polled or followed. */
    return vxki_cl_check(code, "clEnqueueMarkerWithWaitList");
}

static vxk_status reach(vxki_queue *q, vxki_event *ours, bool *reached)
{
    (void)q;
    cl_event event = (cl_event)ours;
    if (!reached)
        return vxki_cl_check(clWaitForEvents(1, &event), "clWaitForEvents");
    cl_int state = CL_QUEUED;
    const cl_int code =
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    *reached = state == CL_COMPLETE;
    if (state < 0) /* The state of a command that failed is its error. */
        return vxki_cl_check(state, "queued work");
    return vxki_cl_check(code, "clGetEventInfo");
}

static vxk_status follow(vxki_queue *q, vxki_event *ours)
{
    cl_event event = (cl_event)ours;
    return vxki_cl_check(clEnqueueBarrierWithWaitList(q->queue, 1, &event, NULL),
                         "ordering two queues");
}

static vxk_status await(vxki_queue *q, vxki_event *ours, double *seconds)
{
    (void)q;
    cl_event event = (cl_event)ours;
    const cl_int code = clWaitForEvents(1, &event);
    if (code == CL_SUCCESS && seconds) {
        cl_ulong start = 0, end = 0;
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
        *seconds = (double)(end - start) * 1e-9;
    }
    clReleaseEvent(event);
    return vxki_cl_check(code, "clWaitForEvents");
}

const vxki_backend vxki_backend_opencl = {
    .id = VXK_BACKEND_OPENCL,
    .has_cpu_variant = true,
    .prelude = "dialect/prelude_opencl.h",
    .list = vxki_cl_list,
    .open = open_queue,
    .adopt = adopt_queue,
    .close = close_queue,
    .handles = handles,
    .order = order,
    .finish = finish,
    .alloc = alloc,
    .free = free_memory,
    .is_pinned = vxki_cl_is_pinned,
    .check_buffer = check_buffer,
    .copy = copy,
    .fill = fill,
    .compile = vxki_cl_compile,
    .load = vxki_cl_load,
    .inspect = vxki_cl_inspect,
    .unload = vxki_cl_unload,
    .find = vxki_cl_find,
    .forget = vxki_cl_forget,
    .launch = vxki_cl_launch,
    .mark = mark,
    .reach = reach,
    .follow = follow,
    .await = await,
};
