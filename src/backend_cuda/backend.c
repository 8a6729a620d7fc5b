/* CUDA streams, memory, copies and events, and the vtable. */
#include "driver.h"

static CUdeviceptr address_of(const void *handle, size_t offset)
{
    return (CUdeviceptr)(uintptr_t)handle + offset;
}

static void close_queue(vxki_queue *q)
{
    if (q->owns_stream) {
        vxki_cuda_enter(q);
        vxki_cu.StreamDestroy(q->stream);
        vxki_cuda_leave();
    }
    vxki_cu.DevicePrimaryCtxRelease(q->device);
    free(q);
}

/* The primary context is the one that the CUDA runtime, CuPy and PyTorch use. */
static vxk_status queue_on_primary_context(CUdevice device, vxki_queue **queue)
{
    vxk_status st;
    vxki_queue *q = NULL;
    VXKI_NEW(q, 1);
    q->device = device;
    q->compiler = (vxki_cuda_compiler){.nvrtc = vxki_cuda_nvrtc_for(device).nvrtc,
                                       .architecture = vxki_cuda_architecture(device)};
    VXKI_TRY(VXKI_CUDA(DevicePrimaryCtxRetain, &q->context, device));
    *queue = q;
    return VXK_OK;
done:
    free(q);
    return st;
}

static vxk_status open_queue(const vxki_device *device, vxki_queue *sibling, bool timed,
                             vxki_queue **queue)
{
    (void)sibling, (void)timed;
    vxk_status st = queue_on_primary_context((CUdevice)(intptr_t)device->id, queue);
    if (st != VXK_OK)
        return st;
    vxki_cuda_enter(*queue);
    /* Non-blocking, so that other libraries' work on the default stream does not hold it up. */
    st = VXKI_CUDA(StreamCreate, &(*queue)->stream, CU_STREAM_NON_BLOCKING);
    vxki_cuda_leave();
    (*queue)->owns_stream = st == VXK_OK;
    if (st != VXK_OK)
        close_queue(*queue);
    return st;
}

/* A default stream is that of the thread's current device, or of device 0 if it has none. */
static vxk_status adopt_stream(void *native, bool timed, vxki_device *device, vxki_queue **queue)
{
    (void)timed;
    vxk_status st;
    CUcontext context = NULL;
    CUdevice id;
    const char *unusable = vxki_cuda_start();
    VXKI_REQUIRE(!unusable, VXK_ERR_NO_DEVICE, "CUDA cannot be used: %s", unusable);
    VXKI_REQUIRE(native != CU_STREAM_PER_THREAD, VXK_ERR_ARG,
                 "the per-thread default stream differs from thread to thread; pass another");
    if (vxki_cu.StreamGetCtx(native, &context) == CUDA_SUCCESS && context) {
        vxki_cu.CtxPushCurrent(context);
        st = VXKI_CUDA(CtxGetDevice, &id);
        vxki_cuda_leave();
    } else {
        VXKI_REQUIRE(!native || native == CU_STREAM_LEGACY, VXK_ERR_ARG, "the stream is not valid");
        st = VXKI_CUDA(DeviceGet, &id, 0);
    }
    VXKI_TRY(st);
    vxki_cuda_describe(id, device);
    VXKI_REQUIRE(!*device->info.problem, VXK_ERR_NO_DEVICE, "%s cannot be used: %s",
                 device->info.name, device->info.problem);
    VXKI_TRY(queue_on_primary_context(id, queue));
    if (context && context != (*queue)->context) {
        close_queue(*queue);
        return vxki_fail(VXK_ERR_ARG, "the stream is not in its device's primary context");
    }
    (*queue)->stream = native;
done:
    return st;
}

static vxki_handles handles(vxki_queue *q)
{
    return (vxki_handles){
        .context = q->context, .queue = q->stream, .device = (void *)(intptr_t)q->device};
}

static vxk_status order(vxki_queue *q, void *first, void *second)
{
    vxk_status st;
    CUevent event = NULL;
    vxki_cuda_enter(q);
    VXKI_TRY(VXKI_CUDA(EventCreate, &event, CU_EVENT_DISABLE_TIMING));
    VXKI_TRY(VXKI_CUDA(EventRecord, event, first));
    st = VXKI_CUDA(StreamWaitEvent, second, event, 0);
done:
    if (event)
        vxki_cu.EventDestroy(event);
    vxki_cuda_leave();
    return st;
}

static vxk_status finish(vxki_queue *q)
{
    vxki_cuda_enter(q);
    const vxk_status st = VXKI_CUDA(StreamSynchronize, q->stream);
    vxki_cuda_leave();
    return st;
}

static vxk_status finish_device(vxki_queue *q)
{
    vxki_cuda_enter(q);
    const vxk_status st = vxki_cuda_check(vxki_cu.CtxSynchronize(), "cuCtxSynchronize");
    vxki_cuda_leave();
    return st;
}

static vxk_status free_bytes(vxki_queue *q, uint64_t *bytes)
{
    size_t available = 0, total;
    vxki_cuda_enter(q);
    const vxk_status st = VXKI_CUDA(MemGetInfo, &available, &total);
    vxki_cuda_leave();
    *bytes = available;
    return st;
}

static vxk_status alloc(vxki_queue *q, vxki_memory *memory)
{
    CUdeviceptr address = 0;
    vxki_cuda_enter(q);
    const vxk_status st =
        memory->kind == VXKI_MEMORY_PINNED
            ? VXKI_CUDA(MemHostAlloc, &memory->host, memory->bytes, CU_MEMHOSTALLOC_PORTABLE)
            : VXKI_CUDA(MemAlloc, &address, memory->bytes);
    vxki_cuda_leave();
    memory->handle = (void *)(uintptr_t)address;
    return st;
}

static void free_memory(vxki_queue *q, const vxki_memory *memory)
{
    vxki_cuda_enter(q);
    if (memory->kind == VXKI_MEMORY_PINNED)
        vxki_cu.MemFreeHost(memory->host);
    else
        vxki_cu.MemFree(address_of(memory->handle, 0));
    vxki_cuda_leave();
}

/* The driver knows what any library has pinned, registered or manages, and no ordinary memory. */
static bool is_pinned(vxki_queue *q, const void *host)
{
    unsigned type = 0;
    vxki_cuda_enter(q);
    const CUresult code =
        vxki_cu.PointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address_of(host, 0));
    vxki_cuda_leave();
    return code == CUDA_SUCCESS && type != 0;
}

static vxk_status check_buffer(vxki_queue *q, void *handle, size_t bytes, bool writes,
                               vxki_address *first_byte)
{
    (void)writes; /* CUDA has no read-only buffers. */
    const CUdeviceptr address = address_of(handle, 0);
    CUdeviceptr start = 0;
    size_t size = 0;
    int ordinal = -1;
    unsigned type = CU_MEMORYTYPE_DEVICE;
    void *host = NULL;
    vxki_cuda_enter(q);
    const bool known =
        !vxki_cu.PointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) &&
        !vxki_cu.PointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) &&
        !vxki_cu.PointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address);
    if (known)
        vxki_cu.PointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    if (type == CU_MEMORYTYPE_HOST) /* Registered memory may have another address on the device. */
        vxki_cu.PointerGetAttribute(&host, CU_POINTER_ATTRIBUTE_HOST_POINTER, address);
    vxki_cuda_leave();
    *first_byte = (vxki_address){.offset = (uintptr_t)(host ? host : handle)};
    if (!known || ordinal != q->device)
        return vxki_fail(VXK_ERR_ARG, "the pointer is not to memory of this context's device");
    if (start + size - address < bytes)
        return vxki_fail(VXK_ERR_ARG, "the buffer has %zu bytes, but the image needs %zu",
                         (size_t)(start + size - address), bytes);
    return VXK_OK;
}

static void event_free(vxki_event *event)
{
    if (event->start)
        vxki_cu.EventDestroy(event->start);
    if (event->end)
        vxki_cu.EventDestroy(event->end);
    free(event);
}

vxk_status vxki_cuda_event_create(vxki_queue *q, bool timed, vxki_event **event)
{
    vxk_status st = VXK_OK;
    if (!event)
        return VXK_OK;
    VXKI_NEW(*event, 1);
    VXKI_TRY(VXKI_CUDA(EventCreate, &(*event)->end, timed ? 0 : CU_EVENT_DISABLE_TIMING));
    if (timed) {
        VXKI_TRY(VXKI_CUDA(EventCreate, &(*event)->start, 0));
        VXKI_TRY(VXKI_CUDA(EventRecord, (*event)->start, q->stream));
    }
done:
    return st;
}

vxk_status vxki_cuda_event_end(vxki_queue *q, vxki_event **event, vxk_status st)
{
    if (!event || !*event)
        return st;
    if (st == VXK_OK)
        st = VXKI_CUDA(EventRecord, (*event)->end, q->stream);
    if (st != VXK_OK) {
        event_free(*event);
        *event = NULL;
    }
    return st;
}

static vxk_status mark(vxki_queue *q, vxki_event **event)
{
    vxki_cuda_enter(q);
    const vxk_status st = vxki_cuda_event_end(q, event, vxki_cuda_event_create(q, false, event));
    vxki_cuda_leave();
    return st;
}

static vxk_status reach(vxki_queue *q, vxki_event *event, bool *reached)
{
    vxki_cuda_enter(q);
    const CUresult code =
        reached ? vxki_cu.EventQuery(event->end) : vxki_cu.EventSynchronize(event->end);
    vxki_cuda_leave();
    if (reached)
        *reached = code == CUDA_SUCCESS;
    return code == CUDA_ERROR_NOT_READY ? VXK_OK : vxki_cuda_check(code, "queued work");
}

static vxk_status follow(vxki_queue *q, vxki_event *event)
{
    vxki_cuda_enter(q);
    const vxk_status st = VXKI_CUDA(StreamWaitEvent, q->stream, event->end, 0);
    vxki_cuda_leave();
    return st;
}

static vxk_status await(vxki_queue *q, vxki_event *event, double *seconds)
{
    vxki_cuda_enter(q);
    vxk_status st = VXKI_CUDA(EventSynchronize, event->end);
    if (st == VXK_OK && seconds) {
        float milliseconds = 0;
        st = VXKI_CUDA(EventElapsedTime, &milliseconds, event->start, event->end);
        *seconds = milliseconds * 1e-3;
    }
    event_free(event);
    vxki_cuda_leave();
    return st;
}

static vxk_status copy_line(CUstream stream, vxki_span dst, vxki_span src, size_t bytes)
{
    const CUdeviceptr to = address_of(dst.handle, dst.offset);
    const CUdeviceptr from = address_of(src.handle, src.offset);
    if (!src.handle)
        return VXKI_CUDA(MemcpyHtoDAsync, to, src.host, bytes, stream);
    if (!dst.handle)
        return VXKI_CUDA(MemcpyDtoHAsync, dst.host, from, bytes, stream);
    return VXKI_CUDA(MemcpyDtoDAsync, to, from, bytes, stream);
}

static vxk_status copy_box(CUstream stream, vxki_span dst, vxki_span src, const size_t extent[3])
{
    /* Of each side's two addresses, the driver reads the one that its memory type names. */
    const CUDA_MEMCPY3D box = {
        .srcMemoryType = src.handle ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
        .srcHost = src.host,
        .srcDevice = address_of(src.handle, src.offset),
        .srcPitch = src.row_pitch,
        .srcHeight = src.slice_pitch / src.row_pitch,
        .dstMemoryType = dst.handle ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
        .dstHost = dst.host,
        .dstDevice = address_of(dst.handle, dst.offset),
        .dstPitch = dst.row_pitch,
        .dstHeight = dst.slice_pitch / dst.row_pitch,
        .WidthInBytes = extent[0],
        .Height = extent[1],
        .Depth = extent[2]};
    return VXKI_CUDA(Memcpy3DAsync, &box, stream);
}

static vxk_status copy(vxki_queue *q, vxki_span dst, vxki_span src, const size_t extent[3],
                       bool wait, vxki_event **event)
{
    vxki_cuda_enter(q);
    vxk_status st = vxki_cuda_event_create(q, false, event);
    if (st == VXK_OK)
        st = extent[1] == 1 && extent[2] == 1 ? copy_line(q->stream, dst, src, extent[0])
                                              : copy_box(q->stream, dst, src, extent);
    if (st == VXK_OK && wait)
        st = VXKI_CUDA(StreamSynchronize, q->stream);
    st = vxki_cuda_event_end(q, event, st);
    vxki_cuda_leave();
    return st;
}

static vxk_status fill(vxki_queue *q, void *handle, uint8_t byte, size_t bytes)
{
    vxki_cuda_enter(q);
    const vxk_status st = VXKI_CUDA(MemsetD8Async, address_of(handle, 0), byte, bytes, q->stream);
    vxki_cuda_leave();
    return st;
}

const vxki_backend vxki_backend_cuda = {
    .id = VXK_BACKEND_CUDA,
    .handles_are_addresses = true,
    .pageable_uploads_wait = true,
    .prelude = "prelude_cuda.h",
    .traded_prelude = "traded_cuda.h",
    .list = vxki_cuda_list,
    .open = open_queue,
    .adopt = adopt_stream,
    .close = close_queue,
    .handles = handles,
    .order = order,
    .finish = finish,
    .finish_device = finish_device,
    .free_bytes = free_bytes,
    .alloc = alloc,
    .free = free_memory,
    .is_pinned = is_pinned,
    .check_buffer = check_buffer,
    .copy = copy,
    .fill = fill,
    .compile = vxki_cuda_compile,
    .load = vxki_cuda_load,
    .inspect = vxki_cuda_inspect,
    .unload = vxki_cuda_unload,
    .find = vxki_cuda_find,
    .forget = vxki_cuda_forget,
    .launch = vxki_cuda_launch,
    .mark = mark,
    .reach = reach,
    .follow = follow,
    .await = await,
};
