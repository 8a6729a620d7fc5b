/* Loading the CUDA driver, and listing its devices. */
#include "driver.h"

#include "common/runtime/libraries.h"
#include "common/runtime/memory.h"

#include <pthread.h>
#include <stdio.h>

enum {
    OLDEST_DRIVER = 12000,  /* A version is 1000 * major + 10 * minor. */
    FETCHING_GENERATION = 8 /* PTX's hint to fetch a whole line came with Ampere. */
};

vxki_cuda_driver vxki_cu;

static pthread_once_t started = PTHREAD_ONCE_INIT;
static char problem[400];

static const char *error_text(CUresult code)
{
    const char *text = NULL;
    vxki_cu.GetErrorString(code, &text);
    return text ? text : "unknown error";
}

/* The driver reserves many gigabytes of addresses that it never uses, and NVRTC is large. */
static void blame_memory_limit(char *why, size_t size)
{
    vxki_phrase limit;
    const size_t used = strlen(why);
    if (vxki_memory_is_limited(&limit))
        snprintf(why + used, size - used, "; %s, which is the likely cause, so raise the limit",
                 limit.text);
}

static void start(void)
{
    const vxki_library library = vxki_library_open("libcuda.so.1");
    if (*library.failure) {
        snprintf(problem, sizeof problem, "the NVIDIA driver is installed but cannot be loaded: %s",
                 library.failure);
        blame_memory_limit(problem, sizeof problem);
        return;
    }
    if (!library.handle) {
        snprintf(problem, sizeof problem, "the NVIDIA driver (libcuda.so.1) is not installed");
        return;
    }
    bool complete = true;
#define X(name, suffix)                                                                            \
    complete &= vxki_bind_symbol(library.handle, "cu" #name suffix, &vxki_cu.name);
    VXKI_CUDA_FUNCTIONS(X)
#undef X
    vxki_bind_symbol(library.handle, "cuFuncGetParamInfo", &vxki_cu.FuncGetParamInfo);
    if (!complete || vxki_cu.DriverGetVersion(&vxki_cu.version) ||
        vxki_cu.version < OLDEST_DRIVER) {
        snprintf(problem, sizeof problem, "the NVIDIA driver is older than CUDA 12");
        return;
    }
    const CUresult code = vxki_cu.Init(0);
    if (code != CUDA_SUCCESS)
        snprintf(problem, sizeof problem, "the NVIDIA driver says: %s", error_text(code));
    if (*problem && code != CUDA_ERROR_NO_DEVICE)
        blame_memory_limit(problem, sizeof problem);
}

const char *vxki_cuda_start(void)
{
    pthread_once(&started, start);
    return *problem ? problem : NULL;
}

vxk_status vxki_cuda_check(CUresult code, const char *call)
{
    if (code == CUDA_SUCCESS)
        return VXK_OK;
    if (code == CUDA_ERROR_OUT_OF_MEMORY) {
        vxk_set_error("the CUDA driver ran out of memory (in %s)", call);
        return vxki_explain_out_of_memory();
    }
    /* A fault inside a kernel spoils the context for good; a launch that was refused does not. */
    const bool sticky = code >= CUDA_ERROR_ILLEGAL_ADDRESS && code <= CUDA_ERROR_LAUNCH_FAILED &&
                        code != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    return vxki_fail(VXK_ERR_DEVICE, "%s failed: %s (CUDA error %d)%s", call, error_text(code),
                     (int)code, sticky ? "; the device is lost until the process restarts" : "");
}

int vxki_cuda_attribute(CUdevice device, CUdevice_attribute attribute)
{
    int value = 0;
    vxki_cu.DeviceGetAttribute(&value, attribute, device);
    return value;
}

int vxki_cuda_architecture(CUdevice device)
{
    return 10 * vxki_cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           vxki_cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

vxki_nvrtc_choice vxki_cuda_nvrtc_for(CUdevice device)
{
    return vxki_nvrtc_choose(vxki_cuda_architecture(device), vxki_cu.version / 1000);
}

static void describe_compiler(CUdevice id, vxki_device *device)
{
    vxk_device_info *info = &device->info;
    const vxki_nvrtc_choice choice = vxki_cuda_nvrtc_for(id);
    char compiler[32] = "no NVRTC";
    if (choice.nvrtc) {
        snprintf(compiler, sizeof compiler, "NVRTC %d.%d", choice.nvrtc->major,
                 choice.nvrtc->minor);
    } else {
        snprintf(info->problem, sizeof info->problem, "%s", choice.problem);
        if (!choice.any_loaded)
            blame_memory_limit(info->problem, sizeof info->problem);
    }
    device->listed_last = !choice.any_loaded;
    snprintf(info->driver, sizeof info->driver, "CUDA %d.%d, %s, sm_%d", vxki_cu.version / 1000,
             vxki_cu.version % 1000 / 10, compiler, vxki_cuda_architecture(id));
}

void vxki_cuda_describe(CUdevice id, vxki_device *device)
{
#define ATTRIBUTE(name) vxki_cuda_attribute(id, CU_DEVICE_ATTRIBUTE_##name)
    size_t memory = 0;
    vxki_cu.DeviceTotalMem(&memory, id);
    *device =
        (vxki_device){.backend = &vxki_backend_cuda,
                      .id = (void *)(intptr_t)id,
                      .info = {.struct_size = sizeof device->info,
                               .backend = VXK_BACKEND_CUDA,
                               .kind = ATTRIBUTE(INTEGRATED) ? VXK_DEVICE_INTEGRATED_GPU
                                                             : VXK_DEVICE_DISCRETE_GPU,
                               .compute_units = ATTRIBUTE(MULTIPROCESSOR_COUNT),
                               .memory_bytes = memory,
                               .max_buffer_bytes = memory,
                               .has_f64 = 1},
                      .max_groups = {ATTRIBUTE(MAX_GRID_DIM_X), ATTRIBUTE(MAX_GRID_DIM_Y),
                                     ATTRIBUTE(MAX_GRID_DIM_Z)},
                      .max_group_size = {ATTRIBUTE(MAX_BLOCK_DIM_X), ATTRIBUTE(MAX_BLOCK_DIM_Y),
                                         ATTRIBUTE(MAX_BLOCK_DIM_Z)},
                      .max_group_items = ATTRIBUTE(MAX_THREADS_PER_BLOCK),
                      .local_bytes = (uint64_t)ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK),
                      .bounds_registers = true,
                      .compiles_in_parallel = true,
                      .fetches_lines = ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) >= FETCHING_GENERATION};
#undef ATTRIBUTE

    vxk_device_info *info = &device->info;
    CUuuid uuid;
    vxki_cu.DeviceGetName(info->name, sizeof info->name, id);
    if (vxki_cu.DeviceGetUuid(&uuid, id) == CUDA_SUCCESS)
        vxki_format_uuid((const unsigned char *)uuid.bytes, info);
    describe_compiler(id, device);
}

int vxki_cuda_list(vxki_device *devices, int capacity, char *why, size_t why_size)
{
    const char *unusable = vxki_cuda_start();
    snprintf(why, why_size, "%s", unusable ? unusable : "the NVIDIA driver shows no device");
    int total = 0, count = 0;
    if (!unusable)
        vxki_cu.DeviceGetCount(&total);
    for (int ordinal = 0; ordinal < total && count < capacity; ordinal++) {
        CUdevice id;
        if (vxki_cu.DeviceGet(&id, ordinal) == CUDA_SUCCESS)
            vxki_cuda_describe(id, &devices[count++]);
    }
    return count;
}
