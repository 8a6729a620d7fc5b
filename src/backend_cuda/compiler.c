#include "compiler.h"

#include <ctype.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdio.h>

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(Version)                                                                                     \
    X(GetErrorString)                                                                              \
    X(GetNumSupportedArchs)                                                                        \
    X(GetSupportedArchs)                                                                           \
    X(CreateProgram)                                                                               \
    X(DestroyProgram)                                                                              \
    X(CompileProgram)                                                                              \
    X(GetProgramLogSize)                                                                           \
    X(GetProgramLog)                                                                               \
    X(GetCUBINSize)                                                                                \
    X(GetCUBIN)                                                                                    \
    X(GetPTXSize)                                                                                  \
    X(GetPTX)

enum {
    OLDEST = 12,
    NEWEST = 13,
    MAX_OPTIONS = 256,
    MAX_ARCHITECTURES = 128
};

static struct {
#define X(name) __typeof__(nvrtc##name) *(name);
    NVRTC_FUNCTIONS(X)
#undef X
    char version[32];
} nvrtc;

bool vxki_bind_symbol(void *library, const char *symbol, void *place)
{
    void *address = dlsym(library, symbol);
    memcpy(place, &address, sizeof address);
    return address != NULL;
}

bool vxki_nvrtc_load(int newest)
{
    static const char *const folders[] = {"", "/usr/local/cuda/lib64/"};
    void *library = NULL;
    for (int major = VXKI_MIN(newest, NEWEST); major >= OLDEST && !library; major--)
        for (size_t i = 0; i < VXKI_COUNT(folders) && !library; i++) {
            char path[64];
            snprintf(path, sizeof path, "%slibnvrtc.so.%d", folders[i], major);
            library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        }
    if (!library)
        return false;
    bool complete = true;
#define X(name) complete &= vxki_bind_symbol(library, "nvrtc" #name, &nvrtc.name);
    NVRTC_FUNCTIONS(X)
#undef X
    int major, minor;
    if (!complete || nvrtc.Version(&major, &minor) != NVRTC_SUCCESS)
        return false;
    snprintf(nvrtc.version, sizeof nvrtc.version, "%d.%d", major, minor);
    return true;
}

const char *vxki_nvrtc_version(void)
{
    return nvrtc.version;
}

/* The newest architecture that NVRTC knows and that the card can run; 0 if there is none. */
static int nearest_known(int architecture)
{
    int count = 0, known[MAX_ARCHITECTURES], nearest = 0;
    if (nvrtc.GetNumSupportedArchs(&count) || count > MAX_ARCHITECTURES ||
        nvrtc.GetSupportedArchs(known))
        return architecture;
    for (int i = 0; i < count; i++)
        if (known[i] <= architecture)
            nearest = VXKI_MAX(nearest, known[i]);
    return nearest;
}

/* Turns each "file(12): " into "file:12: ", as OpenCL compilers and editors have it. */
static void restyle_locations(char *log)
{
    for (char *end = strstr(log, "): "); end; end = strstr(end + 1, "): ")) {
        char *digits = end;
        while (digits > log && isdigit((unsigned char)digits[-1]))
            digits--;
        if (digits < end && digits > log && digits[-1] == '(') {
            digits[-1] = ':';
            memmove(end, end + 1, strlen(end));
        }
    }
}

static vxk_status fail_with_log(nvrtcProgram program, const char *label, nvrtcResult code)
{
    size_t size = 0;
    nvrtc.GetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    if (log && nvrtc.GetProgramLog(program, log) == NVRTC_SUCCESS)
        restyle_locations(log);
    const char *advice = log && strstr(log, "\xEF\xBB\xBF")
                             ? "; NVRTC needs included files saved without a byte order mark"
                             : "";
    vxk_set_error("%s does not compile%s:\n%s", label, advice,
                  log && *log ? log : nvrtc.GetErrorString(code));
    free(log);
    return VXK_ERR_COMPILE;
}

static vxk_status take_binary(nvrtcProgram program, bool machine_code, vxki_bytes *binary)
{
    size_t size = 0;
    (machine_code ? nvrtc.GetCUBINSize : nvrtc.GetPTXSize)(program, &size);
    char *data = size ? malloc(size) : NULL;
    if (!data || (machine_code ? nvrtc.GetCUBIN : nvrtc.GetPTX)(program, data)) {
        free(data);
        return vxki_fail(VXK_ERR_COMPILE, "NVRTC gave no code for the program");
    }
    *binary = (vxki_bytes){data, size};
    return VXK_OK;
}

static vxk_status compile(const char *label, const char *text, const char *options,
                          int architecture, bool wants_ptx, vxki_bytes *binary)
{
    vxk_status st;
    nvrtcProgram program = NULL;
    char target[48], *words = strdup(options), *rest;
    const int known = nearest_known(architecture);
    const bool machine_code = known == architecture && !wants_ptx;
    VXKI_REQUIRE(words, VXK_ERR_MEMORY, "out of host memory for a kernel's options");
    VXKI_REQUIRE(known, VXK_ERR_UNSUPPORTED,
                 "NVRTC %s cannot compile for sm_%d; install NVRTC 12, or set VXK_BACKEND=opencl",
                 nvrtc.version, architecture);
    snprintf(target, sizeof target, "-arch=%s_%d", machine_code ? "sm" : "compute", known);

    const char *list[MAX_OPTIONS] = {target, "-default-device"};
    int count = 2;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        VXKI_REQUIRE(count < MAX_OPTIONS, VXK_ERR_ARG, "there are more than %d build options",
                     MAX_OPTIONS);
        list[count++] = word;
    }
    nvrtcResult code = nvrtc.CreateProgram(&program, text, label, 0, NULL, NULL);
    VXKI_REQUIRE(!code, VXK_ERR_COMPILE, "nvrtcCreateProgram failed: %s",
                 nvrtc.GetErrorString(code));
    code = nvrtc.CompileProgram(program, count, list);
    st = code ? fail_with_log(program, label, code) : take_binary(program, machine_code, binary);
done:
    if (program)
        nvrtc.DestroyProgram(&program);
    free(words);
    return st;
}

vxk_status vxki_nvrtc_compile(const char *label, const char *text, const char *options,
                              int architecture, vxki_bytes *binary)
{
    return compile(label, text, options, architecture, false, binary);
}

vxk_status vxki_nvrtc_compile_ptx(const char *label, const char *text, const char *options,
                                  int architecture, vxki_bytes *ptx)
{
    return compile(label, text, options, architecture, true, ptx);
}
