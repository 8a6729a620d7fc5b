/* NVRTC, for tests that compile without a GPU. */
#ifndef VOXKERN_TEST_COMPILER_H
#define VOXKERN_TEST_COMPILER_H

#include "backend_cuda/compiler.h"
#include "support/harness.h"

/* The newest that is installed, for an H100. */
static inline vxki_cuda_compiler test_cuda_compiler(void)
{
    const int architecture = 90;
    const vxki_nvrtc_choice choice = vxki_nvrtc_choose(architecture, INT32_MAX);
    ck_assert_msg(choice.nvrtc, "NVRTC is not installed");
    return (vxki_cuda_compiler){.nvrtc = choice.nvrtc, .architecture = architecture};
}

#endif
