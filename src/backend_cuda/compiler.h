/* Compiling with NVRTC, which needs neither a driver nor a GPU. */
#ifndef VXKI_CUDA_COMPILER_H
#define VXKI_CUDA_COMPILER_H

#include "common/runtime/backend.h"
#include "nvrtc_library.h"

typedef struct vxki_cuda_compiler {
    const vxki_nvrtc *nvrtc; /* From vxki_nvrtc_choose() for this architecture. */
    int architecture;        /* The card's, as in 90. */
} vxki_cuda_compiler;

/* Machine code for the card, or PTX if it is newer than NVRTC. */
vxk_status vxki_nvrtc_compile(const char *label, const char *text, const char *options,
                              vxki_cuda_compiler compiler, vxki_bytes *binary);

/* PTX text, for any card. */
vxk_status vxki_nvrtc_compile_ptx(const char *label, const char *text, const char *options,
                                  vxki_cuda_compiler compiler, vxki_bytes *ptx);

/* What the kernel `name` takes. */
vxk_status vxki_nvrtc_inspect(const char *label, const char *text, const char *options,
                              const char *name, vxki_cuda_compiler compiler,
                              vxki_signature *signature);

#endif
