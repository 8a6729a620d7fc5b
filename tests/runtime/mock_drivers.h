/* A machine made to order. The test program's own OpenCL queries and dynamic loader take the place
 * of the real ones, so nothing that is installed matters. Devices can be listed, but not opened. */
#ifndef VOXKERN_TEST_MOCK_DRIVERS_H
#define VOXKERN_TEST_MOCK_DRIVERS_H

#include "backend_cl/cl.h"

#include <errno.h>

typedef struct mock_cl_device {
    const char *name, *version, *language, *extensions; /* All but the name have defaults. */
    cl_device_type type;
    bool lacks_compiler;
} mock_cl_device;

typedef struct mock_library {
    const char *name;    /* As given to dlopen(). */
    const char *failure; /* What dlerror() says, if it does not load. */
} mock_library;

/* Each list ends at its first empty element. */
static struct {
    const char *platform; /* NULL for none. */
    mock_cl_device devices[5];
    mock_library libraries[6];
    int cuda_version;
    int cards[3]; /* Their architectures. */
    int builtins_loaded;
} mock;

/* OpenCL. */

static cl_int answer(const void *value, size_t size, void *place, size_t room, size_t *needed)
{
    if (needed)
        *needed = size;
    if (place && room < size)
        return CL_INVALID_VALUE;
    if (place)
        memcpy(place, value, size);
    return CL_SUCCESS;
}

#define ANSWER(type, ...) answer(&(type){__VA_ARGS__}, sizeof(type), place, room, needed)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, place, room, needed)

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    *count = mock.platform && room;
    platforms[0] = (cl_platform_id)&mock;
    return *count ? CL_SUCCESS : CL_INVALID_PLATFORM;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info query, size_t room, void *place,
                         size_t *needed)
{
    return platform && query == CL_PLATFORM_NAME ? ANSWER_TEXT(mock.platform) : CL_INVALID_VALUE;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count)
{
    (void)platform, (void)type;
    for (*count = 0; *count < room && mock.devices[*count].name; ++*count)
        devices[*count] = (cl_device_id)&mock.devices[*count];
    return *count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static const char *or_else(const char *given, const char *usual)
{
    return given ? given : usual;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info query, size_t room, void *place,
                       size_t *needed)
{
    enum {
        UUID_QUERY = 0x106A
    };
    typedef size_t triple[3];
    const mock_cl_device *device = (const mock_cl_device *)id;
    switch (query) {
    case CL_DEVICE_NAME:
        return ANSWER_TEXT(device->name);
    case CL_DEVICE_VERSION:
        return ANSWER_TEXT(or_else(device->version, "OpenCL 3.0 Mock 1.0"));
    case CL_DEVICE_OPENCL_C_VERSION:
        return ANSWER_TEXT(or_else(device->language, "OpenCL C 1.2 "));
    case CL_DEVICE_EXTENSIONS:
        return ANSWER_TEXT(or_else(device->extensions, ""));
    case UUID_QUERY: /* Without the extension, the number may mean anything. */
        return ANSWER_TEXT("0123456789abcde");
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, device->type);
    case CL_DEVICE_AVAILABLE:
        return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_COMPILER_AVAILABLE:
        return ANSWER(cl_bool, !device->lacks_compiler);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, 4);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(cl_ulong, 1 << 30);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(size_t, 256);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return ANSWER(triple, 256, 256, 256);
    default:
        return CL_INVALID_VALUE;
    }
}

/* CUDA and NVRTC, by the types that their headers boil down to. A card is its own ordinal. */

static int succeed(void)
{
    return 0;
}

static int driver_version(int *version)
{
    *version = mock.cuda_version;
    return 0;
}

static int card_count(int *count)
{
    for (*count = 0; mock.cards[*count];)
        ++*count;
    return 0;
}

static int card_at(int *card, int ordinal)
{
    *card = ordinal;
    return 0;
}

static int card_name(char *name, int size, int card)
{
    snprintf(name, (size_t)size, "Card %d", mock.cards[card]);
    return 0;
}

static int card_uuid(char *uuid, int card)
{
    memset(uuid, card, 16);
    return 0;
}

static int card_attribute(int *value, int attribute, int card)
{
    enum {
        CAPABILITY_MAJOR = 75,
        CAPABILITY_MINOR = 76
    };
    *value = 0;
    if (attribute == CAPABILITY_MAJOR)
        *value = mock.cards[card] / 10;
    if (attribute == CAPABILITY_MINOR)
        *value = mock.cards[card] % 10;
    return 0;
}

enum {
    KNOWN_ARCHITECTURES = 3
};

static int architecture_count(int *count)
{
    *count = KNOWN_ARCHITECTURES;
    return 0;
}

#define MOCK_NVRTC(major, minor, ...)                                                              \
    static int version_##major(int *first, int *second)                                            \
    {                                                                                              \
        *first = major, *second = minor;                                                           \
        return 0;                                                                                  \
    }                                                                                              \
    static int architectures_##major(int *known)                                                   \
    {                                                                                              \
        memcpy(known, (int[]){__VA_ARGS__}, KNOWN_ARCHITECTURES * sizeof *known);                  \
        return 0;                                                                                  \
    }
MOCK_NVRTC(12, 9, 50, 70, 90)
MOCK_NVRTC(13, 0, 75, 90, 120)

/* The dynamic loader. Hidden, so that only the code linked into this program calls it. */

#define HIDDEN __attribute__((visibility("hidden")))
HIDDEN void *dlopen(const char *name, int flags);
HIDDEN char *dlerror(void);
HIDDEN void *dlsym(void *handle, const char *symbol);

static char loader_message[512];

void *dlopen(const char *name, int flags)
{
    (void)flags;
    snprintf(loader_message, sizeof loader_message, "%s: cannot open shared object file: %s", name,
             strerror(ENOENT));
    for (mock_library *library = mock.libraries; library->name; library++) {
        if (strcmp(library->name, name) != 0)
            continue;
        if (library->failure) {
            snprintf(loader_message, sizeof loader_message, "%s", library->failure);
            return NULL;
        }
        mock.builtins_loaded += strstr(name, "builtins") != NULL;
        return library;
    }
    return NULL;
}

char *dlerror(void)
{
    return loader_message;
}

void *dlsym(void *handle, const char *symbol)
{
    typedef void (*function)(void);
    const bool is_13 = strstr(((const mock_library *)handle)->name, ".so.13");
    const struct {
        const char *symbol;
        function address;
    } known[] = {
        {"cuDriverGetVersion", (function)driver_version},
        {"cuDeviceGetCount", (function)card_count},
        {"cuDeviceGet", (function)card_at},
        {"cuDeviceGetName", (function)card_name},
        {"cuDeviceGetUuid_v2", (function)card_uuid},
        {"cuDeviceGetAttribute", (function)card_attribute},
        {"nvrtcGetNumSupportedArchs", (function)architecture_count},
        {"nvrtcVersion", (function)(is_13 ? version_13 : version_12)},
        {"nvrtcGetSupportedArchs", (function)(is_13 ? architectures_13 : architectures_12)}};
    function found = (function)succeed;
    for (size_t i = 0; i < VXKI_COUNT(known); i++)
        if (!strcmp(known[i].symbol, symbol))
            found = known[i].address;
    void *address;
    memcpy(&address, &found, sizeof address);
    return address;
}

#endif
