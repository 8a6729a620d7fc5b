/* The CUDA driver, loaded at run time, and what the files of the CUDA backend share. */
#ifndef VXKI_CUDA_DRIVER_H
#define VXKI_CUDA_DRIVER_H

#include "compiler.h"

#include <cuda.h>

/* Each function with the suffix of its symbol, so that newer headers do not ask for entry points
 * that a CUDA 12 driver lacks. */
#define VXKI_CUDA_FUNCTIONS(X)                                                                     \
    X(Init, "")                                                                                    \
    X(DriverGetVersion, "")                                                                        \
    X(GetErrorString, "")                                                                          \
    X(DeviceGetCount, "")                                                                          \
    X(DeviceGet, "")                                                                               \
    X(DeviceGetName, "")                                                                           \
    X(DeviceGetUuid, "_v2")                                                                        \
    X(DeviceGetAttribute, "")                                                                      \
    X(DeviceTotalMem, "_v2")                                                                       \
    X(DevicePrimaryCtxRetain, "")                                                                  \
    X(DevicePrimaryCtxRelease, "_v2")                                                              \
    X(CtxPushCurrent, "_v2")                                                                       \
    X(CtxPopCurrent, "_v2")                                                                        \
    X(CtxGetDevice, "")                                                                            \
    X(CtxSynchronize, "")                                                                          \
    X(StreamCreate, "")                                                                            \
    X(StreamDestroy, "_v2")                                                                        \
    X(StreamGetCtx, "")                                                                            \
    X(StreamSynchronize, "")                                                                       \
    X(StreamWaitEvent, "")                                                                         \
    X(MemGetInfo, "_v2")                                                                           \
    X(MemAlloc, "_v2")                                                                             \
    X(MemFree, "_v2")                                                                              \
    X(MemHostAlloc, "")                                                                            \
    X(MemFreeHost, "")                                                                             \
    X(PointerGetAttribute, "")                                                                     \
    X(MemcpyHtoDAsync, "_v2")                                                                      \
    X(MemcpyDtoHAsync, "_v2")                                                                      \
    X(MemcpyDtoDAsync, "_v2")                                                                      \
    X(Memcpy3DAsync, "_v2")                                                                        \
    X(MemsetD8Async, "")                                                                           \
    X(ModuleLoadData, "")                                                                          \
    X(ModuleUnload, "")                                                                            \
    X(ModuleGetFunction, "")                                                                       \
    X(FuncGetAttribute, "")                                                                        \
    X(LaunchKernel, "")                                                                            \
    X(EventCreate, "")                                                                             \
    X(EventRecord, "")                                                                             \
    X(EventQuery, "")                                                                              \
    X(EventSynchronize, "")                                                                        \
    X(EventElapsedTime, "")                                                                        \
    X(EventDestroy, "_v2")

typedef struct vxki_cuda_driver {
#define X(name, suffix) __typeof__(cu##name) *(name);
    VXKI_CUDA_FUNCTIONS(X)
#undef X
    /* NULL before CUDA 12.4. */
    CUresult (*FuncGetParamInfo)(CUfunction function, size_t index, size_t *offset, size_t *size);
    int version;
} vxki_cuda_driver;

/* Filled in by vxki_cuda_start(). */
extern vxki_cuda_driver vxki_cu;

struct vxki_queue {
    CUdevice device;
    CUcontext context;
    CUstream stream;
    bool owns_stream;
    vxki_cuda_compiler compiler;
};

struct vxki_event {
    CUevent start, end; /* Only a timed launch has a start. */
};

/* Loads the driver, once. Returns NULL, or why CUDA cannot be used. */
const char *vxki_cuda_start(void);

vxk_status vxki_cuda_check(CUresult code, const char *call);

#define VXKI_CUDA(name, ...) vxki_cuda_check(vxki_cu.name(__VA_ARGS__), "cu" #name)

/* Every driver call sits between these two, so the caller's current context is left as it was. */
static inline void vxki_cuda_enter(const vxki_queue *q)
{
    vxki_cu.CtxPushCurrent(q->context);
}

static inline void vxki_cuda_leave(void)
{
    CUcontext popped;
    vxki_cu.CtxPopCurrent(&popped);
}

int vxki_cuda_attribute(CUdevice device, CUdevice_attribute attribute);
int vxki_cuda_architecture(CUdevice device);
vxki_nvrtc_choice vxki_cuda_nvrtc_for(CUdevice device);
void vxki_cuda_describe(CUdevice id, vxki_device *device);
int vxki_cuda_list(vxki_device *devices, int capacity, char *why, size_t why_size);

/* Inside enter and leave. A timed event records its start now; the caller records the end. */
vxk_status vxki_cuda_event_create(vxki_queue *q, bool timed, vxki_event **event);

/* Records the end if `st` is VXK_OK, and otherwise frees the event. Returns `st`. */
vxk_status vxki_cuda_event_end(vxki_queue *q, vxki_event **event, vxk_status st);

vxk_status vxki_cuda_compile(vxki_queue *q, const char *label, const char *text,
                             const char *options, vxki_module **module, vxki_bytes *binary);
vxk_status vxki_cuda_load(vxki_queue *q, vxki_bytes binary, const char *options,
                          vxki_module **module);
vxk_status vxki_cuda_inspect(vxki_queue *q, const char *label, const char *text,
                             const char *options, const char *name, vxki_signature *signature);
void vxki_cuda_unload(vxki_queue *q, vxki_module *module);
vxk_status vxki_cuda_find(vxki_queue *q, vxki_module *module, const char *name,
                          vxki_function **function, vxki_function_info *info);
void vxki_cuda_forget(vxki_function *function);
vxk_status vxki_cuda_launch(vxki_queue *q, vxki_function *function, const vxki_grid *grid,
                            const vxki_param *params, size_t count, vxki_event **event);

#endif
