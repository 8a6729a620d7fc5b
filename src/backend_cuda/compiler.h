/* NVRTC, loaded at run time. It needs neither a driver nor a GPU. */
#ifndef VXKI_CUDA_COMPILER_H
#define VXKI_CUDA_COMPILER_H

#include "common/runtime/backend.h"

/* Sets the function pointer at `place`; false if the library lacks the symbol. */
bool vxki_bind_symbol(void *library, const char *symbol, void *place);

/* Loads the newest NVRTC whose major version is at most `newest`. Call it once. */
bool vxki_nvrtc_load(int newest);

const char *vxki_nvrtc_version(void);

/* Machine code for `architecture`, or PTX if the card is newer than NVRTC. */
vxk_status vxki_nvrtc_compile(const char *label, const char *text, const char *options,
                              int architecture, vxki_bytes *binary);

/* PTX text, for any card. */
vxk_status vxki_nvrtc_compile_ptx(const char *label, const char *text, const char *options,
                                  int architecture, vxki_bytes *ptx);

/* What the kernel `name` takes. */
vxk_status vxki_nvrtc_inspect(const char *label, const char *text, const char *options,
                              const char *name, int architecture, vxki_signature *signature);

#endif
