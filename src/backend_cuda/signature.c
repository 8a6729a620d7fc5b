/* What a CUDA kernel takes. The driver knows sizes at best, so the compiler is asked. */
#include "common/runtime/embedded.h"
#include "compiler.h"

#include <stdio.h>

/* PTX gives the variable as bytes: "vxk_signature[N] = {6, 0, ...};", less any final zeros. */
static vxk_status read_signature(const char *ptx, vxki_signature *signature)
{
    const char *next = strstr(ptx, " vxk_signature[");
    if (!next)
        return vxki_fail(VXK_ERR_COMPILE, "NVRTC did not report the kernel's parameters");
    next += strcspn(next, "{;");
    for (size_t i = 0; i < sizeof *signature && (*next == '{' || *next == ','); i++) {
        char *end;
        ((unsigned char *)signature)[i] = (unsigned char)strtoul(next + 1, &end, 10);
        next = end;
    }
    return VXK_OK;
}

vxk_status vxki_nvrtc_inspect(const char *label, const char *text, const char *options,
                              const char *name, vxki_cuda_compiler compiler,
                              vxki_signature *signature)
{
    static const char types_only[] = "#define VXK_TYPES_ONLY\n";
    vxk_status st;
    char *probe = NULL, *probed = NULL;
    vxki_bytes ptx = {0};
    VXKI_TRY(vxki_text_expand("signature_cuda.h", &probe));
    if (asprintf(&probed, "%s%s\n\n#define VXK_INSPECTED %s\n%s", types_only, text, name, probe) <
        0)
        probed = NULL;
    VXKI_REQUIRE(probed, VXK_ERR_MEMORY, "out of host memory for a kernel's source");

    st = vxki_nvrtc_compile_ptx(label, probed, options, compiler, &ptx);
    if (st == VXK_ERR_COMPILE) /* The text may use what only a true kernel can. */
        st = vxki_nvrtc_compile_ptx(label, probed + strlen(types_only), options, compiler, &ptx);
    if (st == VXK_ERR_COMPILE) { /* Alone, the text tells its own faults from the probe's. */
        VXKI_TRY(vxki_nvrtc_compile_ptx(label, text, options, compiler, &ptx));
        st = vxki_fail(VXK_ERR_ARG,
                       "the program has no kernel named %s; it must be extern \"C\" __global__, "
                       "and not a template",
                       name);
    }
    if (st == VXK_OK)
        st = read_signature(ptx.data, signature);
done:
    free(ptx.data);
    free(probe);
    free(probed);
    return st;
}
