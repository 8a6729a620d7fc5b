/* The vtable of device primitives. A backend knows no operation and keeps no coherence state. */
#ifndef VXKI_BACKEND_H
#define VXKI_BACKEND_H

#include "common/base.h"

#include <stdio.h>
#include <voxkern/context.h>

enum {
    VXKI_MAX_PARAMS = 64,
    VXKI_VECTOR_BYTES = 16 /* The widest load that kernels align, a float4. */
};

/* Each backend defines these for itself. */
typedef struct vxki_queue vxki_queue; /* In order, and safe to call from several threads. */
typedef struct vxki_module vxki_module;
typedef struct vxki_function vxki_function;
typedef struct vxki_event vxki_event;

typedef struct vxki_device {
    const struct vxki_backend *backend;
    void *id;
    vxk_device_info info;
    int64_t max_groups[3];
    int32_t max_group_size[3];
    int32_t max_group_items;
    uint64_t local_bytes;
    const char *register_option; /* NULL, or a compiler option that takes a limit on registers. */
    int32_t kernel_group_items;  /* If not 0, caps what the driver allows each kernel. */
    bool bounds_registers;       /* By that option, or by the hint of VXK_KERNEL_SIZED. */
    bool fetches_lines;          /* It takes PTX's hint to fetch a whole cache line. */
    bool compiles_in_parallel;   /* Several threads get through more programs than one. */
    bool has_costly_binaries;    /* To give a program's binary, the driver compiles it once more. */
    bool shares_host_memory;
    /* It has no compiler at all. Such devices are numbered after those of all backends, so that
     * they move no other device's index. */
    bool listed_last;
} vxki_device;

typedef enum vxki_memory_kind {
    VXKI_MEMORY_DEVICE,
    VXKI_MEMORY_PINNED, /* Host memory that transfers at the full rate; the backend sets `host`. */
    VXKI_MEMORY_SHARED  /* A buffer over `host`, on a device that shares host memory. */
} vxki_memory_kind;

typedef struct vxki_memory {
    vxki_memory_kind kind;
    size_t bytes;
    void *handle; /* A cl_mem or a CUdeviceptr. */
    void *host;
} vxki_memory;

/* Where a byte lives, whichever handle leads to it. `space` is NULL for the process's addresses,
 * which include CUDA's; otherwise it is an OpenCL buffer that is no part of another. */
typedef struct vxki_address {
    const void *space;
    uintptr_t offset;
} vxki_address;

/* One side of a copy, in bytes: the buffer `handle`, or `host` if that is NULL. */
typedef struct vxki_span {
    void *handle;
    void *host;
    size_t offset, row_pitch, slice_pitch;
} vxki_span;

typedef struct vxki_grid {
    int64_t groups[3];
    int32_t group_size[3];
} vxki_grid;

/* A buffer is passed as its handle. A NULL `value` asks for `size` bytes of local memory. */
typedef struct vxki_param {
    const void *value;
    size_t size;
    bool is_buffer;
} vxki_param;

typedef struct vxki_function_info {
    int32_t param_count; /* -1 if the driver cannot tell. */
    int32_t max_group_items;
    uint64_t local_bytes;
    int32_t group_size[3]; /* The only size allowed; zero if any is. */
} vxki_function_info;

typedef enum vxki_param_kind {
    VXKI_PARAM_VALUE,
    VXKI_PARAM_POINTER,
    VXKI_PARAM_CONST_POINTER,
    VXKI_PARAM_LOCAL,
    VXKI_PARAM_OPAQUE /* A texture or a sampler. */
} vxki_param_kind;

typedef enum vxki_number_kind {
    VXKI_NOT_A_NUMBER, /* A struct, a vector or void. */
    VXKI_UNSIGNED,
    VXKI_SIGNED,
    VXKI_REAL
} vxki_number_kind;

/* For a pointer, `number` and `size` describe what it points to, if that is a number. */
typedef struct vxki_param_type {
    uint32_t kind, number, size;
} vxki_param_type;

/* What a kernel declares. Its `count` may be more than `params` holds. */
typedef struct vxki_signature {
    uint32_t count;
    vxki_param_type params[VXKI_MAX_PARAMS];
} vxki_signature;

/* The driver's own objects behind a queue. */
typedef struct vxki_handles {
    void *context, *queue, *device;
} vxki_handles;

/* From malloc. */
typedef struct vxki_bytes {
    void *data;
    size_t size;
} vxki_bytes;

typedef struct vxki_backend {
    vxk_backend id;
    bool has_cpu_variant; /* The CPU forms use vector types that only OpenCL C has. */
    /* Otherwise a buffer's handle is opaque, and the driver aligns its start for any vector. */
    bool handles_are_addresses;
    /* The driver's large upload from ordinary memory keeps the host until the queue gets to it. */
    bool pageable_uploads_wait;
    const char *prelude; /* The embedded file that gives kernels the portable dialect. */
    /* Optional: the embedded file that hides a trade of grid axes from a native kernel. */
    const char *traded_prelude;

    /* Returns how many devices it filled in, unusable ones too. With none, `why` says why. */
    int (*list)(vxki_device *devices, int capacity, char *why, size_t why_size);

    /* A new queue; `sibling`, if any, shares its buffers and modules with it. */
    vxk_status (*open)(const vxki_device *device, vxki_queue *sibling, bool timed,
                       vxki_queue **queue);
    /* The caller's command queue or stream, and a description of its device. */
    vxk_status (*adopt)(void *native, bool timed, vxki_device *device, vxki_queue **queue);
    void (*close)(vxki_queue *queue);
    vxki_handles (*handles)(vxki_queue *queue);
    /* Makes later work on the native queue `second` wait for what is on `first` now. */
    vxk_status (*order)(vxki_queue *queue, void *first, void *second);
    vxk_status (*finish)(vxki_queue *queue);
    /* Optional: waits for every queue on the device, those of other libraries too. */
    vxk_status (*finish_device)(vxki_queue *queue);
    /* Optional: OpenCL has no such query. */
    vxk_status (*free_bytes)(vxki_queue *queue, uint64_t *bytes);

    /* `memory` arrives with its kind and size. */
    vxk_status (*alloc)(vxki_queue *queue, vxki_memory *memory);
    void (*free)(vxki_queue *queue, const vxki_memory *memory);
    /* Whether the byte is known to lie in memory that transfers at the full rate. */
    bool (*is_pinned)(vxki_queue *queue, const void *host);
    /* Checks that the caller's buffer is on this device and large enough, and finds its start. */
    vxk_status (*check_buffer)(vxki_queue *queue, void *handle, size_t bytes, bool writes,
                               vxki_address *start);

    /* `extent` is bytes, rows, slices. `event` may be NULL. */
    vxk_status (*copy)(vxki_queue *queue, vxki_span dst, vxki_span src, const size_t extent[3],
                       bool wait, vxki_event **event);
    vxk_status (*fill)(vxki_queue *queue, void *handle, uint8_t byte, size_t bytes);

    /* `binary` may be NULL, and comes back empty if the driver offers none. */
    vxk_status (*compile)(vxki_queue *queue, const char *label, const char *text,
                          const char *options, vxki_module **module, vxki_bytes *binary);
    vxk_status (*load)(vxki_queue *queue, vxki_bytes binary, const char *options,
                       vxki_module **module);
    /* Compiles the text to learn what kernel `name` takes, which binaries do not tell. */
    vxk_status (*inspect)(vxki_queue *queue, const char *label, const char *text,
                          const char *options, const char *name, vxki_signature *signature);
    void (*unload)(vxki_queue *queue, vxki_module *module);
    vxk_status (*find)(vxki_queue *queue, vxki_module *module, const char *name,
                       vxki_function **function, vxki_function_info *info);
    void (*forget)(vxki_function *function);
    /* `event`, if given, times the kernel. */
    vxk_status (*launch)(vxki_queue *queue, vxki_function *function, const vxki_grid *grid,
                         const vxki_param *params, size_t count, vxki_event **event);

    /* An event that ends when all that is on the queue now has. */
    vxk_status (*mark)(vxki_queue *queue, vxki_event **event);
    /* Waits for the event, and keeps it. If `reached` is given, it only looks. */
    vxk_status (*reach)(vxki_queue *queue, vxki_event *event, bool *reached);
    /* Makes the queue's later work wait for a marker of a queue that shares its buffers. */
    vxk_status (*follow)(vxki_queue *queue, vxki_event *event);
    /* Waits for the event and frees it. `seconds` is for a launch's event, or NULL. */
    vxk_status (*await)(vxki_queue *queue, vxki_event *event, double *seconds);
} vxki_backend;

extern const vxki_backend vxki_backend_opencl, vxki_backend_cuda;

/* Writes 16 bytes as vxk_device_info.uuid. */
static inline void vxki_format_uuid(const unsigned char bytes[16], vxk_device_info *info)
{
    for (int i = 0; i < 16; i++)
        snprintf(info->uuid + 2 * i, sizeof "ff", "%02x", bytes[i]);
}

#endif
