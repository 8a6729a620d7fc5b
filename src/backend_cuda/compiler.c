#include "compiler.h"

#include <ctype.h>
#include <stdio.h>

enum {
    MAX_OPTIONS = 256
};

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

static vxk_status fail_with_log(const vxki_nvrtc *nvrtc, nvrtcProgram program, const char *label,
                                nvrtcResult code)
{
    size_t size = 0;
    nvrtc->GetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    if (log && nvrtc->GetProgramLog(program, log) == NVRTC_SUCCESS)
        restyle_locations(log);
    const char *advice = log && strstr(log, "\xEF\xBB\xBF")
                             ? "; NVRTC needs included files saved without a byte order mark"
                             : "";
    vxk_set_error("%s does not compile%s:\n%s", label, advice,
                  log && *log ? log : nvrtc->GetErrorString(code));
    free(log);
    return VXK_ERR_COMPILE;
}

static vxk_status take_binary(const vxki_nvrtc *nvrtc, nvrtcProgram program, bool machine_code,
                              vxki_bytes *binary)
{
    size_t size = 0;
    (machine_code ? nvrtc->GetCUBINSize : nvrtc->GetPTXSize)(program, &size);
    char *data = size ? malloc(size) : NULL;
    if (!data || (machine_code ? nvrtc->GetCUBIN : nvrtc->GetPTX)(program, data)) {
        free(data);
        return vxki_fail(VXK_ERR_COMPILE, "NVRTC gave no code for the program");
    }
    *binary = (vxki_bytes){.data = data, .size = size};
    return VXK_OK;
}

static vxk_status compile(const char *label, const char *text, const char *options,
                          vxki_cuda_compiler compiler, bool wants_ptx, vxki_bytes *binary)
{
    vxk_status st;
    nvrtcProgram program = NULL;
    char target[48], *words = strdup(options), *rest;
    const vxki_nvrtc *nvrtc = compiler.nvrtc;
    /* A card that is newer than NVRTC gets PTX, which its driver compiles. */
    const int known = vxki_nvrtc_target(nvrtc, compiler.architecture);
    const bool machine_code = known == compiler.architecture && !wants_ptx;
    VXKI_REQUIRE(words, VXK_ERR_MEMORY, "out of host memory for a kernel's options");
    snprintf(target, sizeof target, "-arch=%s_%d", machine_code ? "sm" : "compute", known);

    const char *list[MAX_OPTIONS] = {target, "-default-device"};
    int count = 2;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        VXKI_REQUIRE(count < MAX_OPTIONS, VXK_ERR_ARG, "there are more than %d build options",
                     MAX_OPTIONS);
        /* OpenCL has a pragma for this, and CUDA only an option. */
        list[count++] = strcmp(word, "-DVXK_UNFUSED") ? word : "--fmad=false";
    }
    nvrtcResult code = nvrtc->CreateProgram(&program, text, label, 0, NULL, NULL);
    VXKI_REQUIRE(!code, VXK_ERR_COMPILE, "nvrtcCreateProgram failed: %s",
                 nvrtc->GetErrorString(code));
    code = nvrtc->CompileProgram(program, count, list);
    st = code ? fail_with_log(nvrtc, program, label, code)
              : take_binary(nvrtc, program, machine_code, binary);
done:
    if (program)
        nvrtc->DestroyProgram(&program);
    free(words);
    return st;
}

vxk_status vxki_nvrtc_compile(const char *label, const char *text, const char *options,
                              vxki_cuda_compiler compiler, vxki_bytes *binary)
{
    return compile(label, text, options, compiler, false, binary);
}

vxk_status vxki_nvrtc_compile_ptx(const char *label, const char *text, const char *options,
                                  vxki_cuda_compiler compiler, vxki_bytes *ptx)
{
    return compile(label, text, options, compiler, true, ptx);
}
