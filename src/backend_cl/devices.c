/* Listing and describing OpenCL devices. */
#include "cl.h"

#include <stdio.h>

enum {
    MAX_PLATFORMS = 16,
    MAX_PER_PLATFORM = 64,
    /* Queries of extensions, which the headers of OpenCL 1.2 may lack. */
    DEVICE_UUID_KHR = 0x106A,
    COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    /* PTX's hint to fetch a whole line came with Ampere, and with this driver. */
    FETCHING_GENERATION = 8,
    FETCHING_DRIVER = 470
};

#define QUERY(id, what, place)                                                                     \
    (clGetDeviceInfo(id, what, sizeof(place), &(place), NULL) == CL_SUCCESS)

static vxk_device_kind kind_of(cl_device_type type, cl_bool unified)
{
    const bool gpu = type & CL_DEVICE_TYPE_GPU, cpu = type & CL_DEVICE_TYPE_CPU;
    if (gpu == cpu) /* Simulators claim every type. */
        return VXK_DEVICE_OTHER;
    if (cpu)
        return VXK_DEVICE_CPU;
    return unified ? VXK_DEVICE_INTEGRATED_GPU : VXK_DEVICE_DISCRETE_GPU;
}

static bool has_extension(cl_device_id id, const char *name)
{
    size_t size = 0;
    clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, 0, NULL, &size);
    char *list = calloc(size + 1, 1), *rest;
    bool found = false;
    if (list && clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, size, list, NULL) == CL_SUCCESS)
        for (char *word = strtok_r(list, " ", &rest); word && !found;
             word = strtok_r(NULL, " ", &rest))
            found = !strcmp(word, name);
    free(list);
    return found;
}

/* `query` gives "OpenCL 1.1 Mesa" or "OpenCL C 1.1". Versions before 1.2 are 1.0 and 1.1. */
static void check_version(cl_device_id id, cl_device_info query, vxk_device_info *info)
{
    char text[1024] = "";
    clGetDeviceInfo(id, query, sizeof text, text, NULL);
    const char *number = text + strcspn(text, "0123456789");
    const size_t length = strspn(number, "0123456789.");
    if (length == strlen("1.1") && strncmp(number, "1.2", length) < 0)
        snprintf(info->problem, sizeof info->problem, "it has %.*s, and voxkern needs 1.2",
                 (int)VXKI_MIN((size_t)(number - text) + length, 64), text);
}

static void describe_names(cl_device_id id, vxk_device_info *info)
{
    char name[1024] = "", platform_name[1024] = "", version[1024] = "";
    unsigned char uuid[16];
    cl_platform_id platform;
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof version, version, NULL);
    if (clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL) ==
        CL_SUCCESS)
        clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL);
    snprintf(info->name, sizeof info->name, "%.127s", name);
    snprintf(info->driver, sizeof info->driver, "%.63s %.63s", platform_name, version);
    if (has_extension(id, "cl_khr_device_uuid") && QUERY(id, DEVICE_UUID_KHR, uuid))
        vxki_format_uuid(uuid, info);
}

static void describe_nvidia(cl_device_id id, vxki_device *device)
{
    static const char PLATFORM[] = "NVIDIA CUDA ";
    cl_uint generation;
    if (strncmp(device->info.driver, PLATFORM, strlen(PLATFORM)) != 0 ||
        !QUERY(id, COMPUTE_CAPABILITY_MAJOR_NV, generation))
        return;
    device->bounds_registers = true;
    device->compiles_in_parallel = true;
    /* The limit is ignored for a kernel that requires a group size. */
    device->register_option = "-DVXK_UNSIZED -cl-nv-maxrregcount=";
    const long driver = strtol(device->info.driver + strlen(PLATFORM), NULL, 10);
    device->fetches_lines = generation >= FETCHING_GENERATION && driver >= FETCHING_DRIVER;
}

bool vxki_cl_describe(cl_device_id id, vxki_device *device)
{
    cl_device_type type;
    cl_bool available, has_compiler, unified = CL_FALSE;
    cl_uint units;
    cl_ulong memory, largest, local;
    cl_device_fp_config doubles = 0;
    size_t group_items, group_size[16];
    if (!QUERY(id, CL_DEVICE_TYPE, type) || !QUERY(id, CL_DEVICE_AVAILABLE, available) ||
        !QUERY(id, CL_DEVICE_COMPILER_AVAILABLE, has_compiler) ||
        !QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, units) ||
        !QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, memory) ||
        !QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest) ||
        !QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, local) ||
        !QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_items) ||
        !QUERY(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, group_size))
        return false;
    (void)QUERY(id, CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    (void)QUERY(id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);

    const vxk_device_kind kind = kind_of(type, unified);
    *device = (vxki_device){.backend = &vxki_backend_opencl,
                            .id = id,
                            .info = {.struct_size = sizeof device->info,
                                     .backend = VXK_BACKEND_OPENCL,
                                     .kind = (int32_t)kind,
                                     .compute_units = (int32_t)units,
                                     .memory_bytes = memory,
                                     .max_buffer_bytes = largest,
                                     .has_f64 = doubles != 0},
                            .max_group_items = (int32_t)group_items,
                            .local_bytes = local,
                            .shares_host_memory = kind == VXK_DEVICE_CPU};
    for (int a = 0; a < 3; a++) {
        device->max_groups[a] = INT32_MAX;
        device->max_group_size[a] = (int32_t)group_size[a];
    }
    describe_names(id, &device->info);
    describe_nvidia(id, device);
    device->has_costly_binaries = strstr(device->info.driver, "Portable Computing Language");
    check_version(id, CL_DEVICE_OPENCL_C_VERSION, &device->info);
    check_version(id, CL_DEVICE_VERSION, &device->info);
    device->listed_last = !available || !has_compiler;
    if (device->listed_last)
        snprintf(device->info.problem, sizeof device->info.problem, "its driver %s",
                 available ? "has no compiler" : "says that it is not available");
    return true;
}

int vxki_cl_list(vxki_device *devices, int capacity, char *why, size_t why_size)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;

    int count = 0;
    for (cl_uint p = 0; p < VXKI_MIN(platform_count, MAX_PLATFORMS); p++) {
        cl_device_id ids[MAX_PER_PLATFORM];
        cl_uint id_count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_PER_PLATFORM, ids, &id_count))
            continue; /* One broken platform must not hide the others. */
        for (cl_uint d = 0; d < VXKI_MIN(id_count, MAX_PER_PLATFORM) && count < capacity; d++)
            count += vxki_cl_describe(ids[d], &devices[count]);
    }
    if (!count)
        vxki_cl_explain_absence(platforms, VXKI_MIN(platform_count, MAX_PLATFORMS), why, why_size);
    return count;
}
