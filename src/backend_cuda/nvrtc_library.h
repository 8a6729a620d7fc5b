/* Finds an NVRTC that can compile for a card. It needs neither a driver nor a GPU. */
#ifndef VXKI_NVRTC_LIBRARY_H
#define VXKI_NVRTC_LIBRARY_H

#include "common/base.h"

#include <nvrtc.h>

#define VXKI_NVRTC_FUNCTIONS(X)                                                                    \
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

/* One loaded NVRTC, which lasts as long as the process. */
typedef struct vxki_nvrtc {
#define X(name) __typeof__(nvrtc##name) *(name);
    VXKI_NVRTC_FUNCTIONS(X)
#undef X
    int major, minor;
} vxki_nvrtc;

typedef struct vxki_nvrtc_choice {
    const vxki_nvrtc *nvrtc; /* NULL if none will do. */
    bool any_loaded;         /* Some NVRTC has, if only one that is too new for the card. */
    char problem[384];       /* Why none will do, and what to install. */
} vxki_nvrtc_choice;

/* The newest NVRTC that knows `architecture` (as in 90), and whose code a driver for CUDA
 * `driver_major` can load. */
vxki_nvrtc_choice vxki_nvrtc_choose(int architecture, int driver_major);

/* The newest architecture that `nvrtc` knows and that such a card can run; 0 if there is none. */
int vxki_nvrtc_target(const vxki_nvrtc *nvrtc, int architecture);

#endif
