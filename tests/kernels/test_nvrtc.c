/* Compiles every GPU kernel for CUDA, which needs no GPU. A kernel file lists the defines to try
 * in comment lines that start "NVRTC check:". Files named *_cpu.cl are OpenCL only. */
#include "support/harness.h"

#if VXKI_WITH_CUDA
#include "common/runtime/embedded.h"
#include "compiler.h"

#include <fnmatch.h>

START_TEST(kernel_file_compiles)
{
    static const char marker[] = "NVRTC check:";
    const vxki_embedded_file *file = &vxki_embedded_files[_i];
    char *text, *source;
    ck_assert_msg(strstr(file->text, marker), "%s has no line '%s'", file->name, marker);
    assert_ok(vxki_text_expand(file->name, &text));
    assert_ok(vxki_text_with_dialect(&vxki_backend_cuda, text, &source));

    for (const char *line = strstr(file->text, marker); line; line = strstr(line, marker)) {
        line += strlen(marker);
        char options[512];
        vxki_bytes binary = {0};
        snprintf(options, sizeof options, "%.*s -DVXK_GPU=1 -DVXK_LONG_AXIS=0 -DVXK_HAS_F64=1",
                 (int)strcspn(line, "*\n"), line);
        assert_ok(vxki_nvrtc_compile(file->name, source, options, test_cuda_compiler(), &binary));
        ck_assert_uint_gt(binary.size, 0);
        free(binary.data);
    }
    free(text);
    free(source);
}
END_TEST

void add_tests(TCase *tc)
{
    for (int i = 0; vxki_embedded_files[i].name; i++) {
        const char *name = vxki_embedded_files[i].name;
        if (!fnmatch("*.c[lu]", name, 0) && fnmatch("*_cpu.cl", name, 0))
            tcase_add_loop_test(tc, kernel_file_compiles, i, i + 1);
    }
}
#else
void add_tests(TCase *tc)
{
    (void)tc;
    puts("skipped: this build has no CUDA backend");
}
#endif
