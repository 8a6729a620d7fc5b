/* Compiles every kernel, in both variants, for OpenCL devices that are not here: an AMD card, and
 * SPIR, which Intel's cards take. `scripts/test-drivers clang` runs this. */
#include "common/runtime/embedded.h"
#include "support/machine.h"

#include <fnmatch.h>

#if VXKI_WITH_OPENCL
static const char MARKER[] = "NVRTC check:";

/* The shell expands the variables, so the paths in them may hold any character. */
static const char *const TARGETS[] = {
    "-target amdgcn-mesa-mesa3d -mcpu=gfx906 -Xclang -mlink-builtin-bitcode "
    "-Xclang \"$VXK_TEST_LIBCLC/gfx906-amdgcn-mesa-mesa3d.bc\"",
    "-target spir64 -emit-llvm"};

static bool is_for_cpus_only(const vxki_embedded_file *file)
{
    return !fnmatch("*_cpu.cl", file->name, 0);
}

/* The file whose marked lines give the defines to try. NAME_cpu.cl has none, and borrows those of
 * the GPU's kernel for the same job: the first of NAME.cl and NAME_*.cl. */
static const vxki_embedded_file *file_with_defines(const vxki_embedded_file *file)
{
    if (strstr(file->text, MARKER))
        return file;
    const size_t stem = strlen(file->name) - strlen("_cpu.cl");
    for (const vxki_embedded_file *other = vxki_embedded_files; other->name; other++)
        if (is_for_cpus_only(file) && !strncmp(other->name, file->name, stem) &&
            strstr(other->text, MARKER))
            return other;
    ck_abort_msg("%s has no line '%s', and no twin that has", file->name, MARKER);
}

static void compile(const char *name, const char *target, const char *defines, bool gpu_variant)
{
    char *command;
    ck_assert(
        asprintf(&command,
                 "\"$VXK_TEST_CLANG\" -x cl -cl-std=CL1.2 -O2 -w -c %s %s -UVXK_FETCHES_LINES "
                 "-DVXK_GPU=%d -DVXK_LONG_AXIS=0 -DVXK_HAS_F64=1 -o /dev/null \"$KERNEL_TEXT\"",
                 target, defines, gpu_variant) > 0);
    /* NOLINTNEXTLINE(cert-env33-c): the command is made of this project's own words. */
    ck_assert_msg(system(command) == 0, "%s does not compile with: %s", name, command);
    free(command);
}

START_TEST(kernel_file_compiles)
{
    const vxki_embedded_file *file = &vxki_embedded_files[_i];
    char *text, *with_dialect;
    assert_ok(vxki_text_expand(file->name, &text));
    assert_ok(vxki_text_with_dialect(&vxki_backend_opencl, text, &with_dialect));
    setenv("KERNEL_TEXT", test_write_text("kernel.cl", with_dialect), 1);

    for (const char *line = file_with_defines(file)->text; (line = strstr(line, MARKER));) {
        line += strlen(MARKER);
        char *defines = strndup(line, strcspn(line, "*\n"));
        for (size_t target = 0; target < VXKI_COUNT(TARGETS); target++) {
            compile(file->name, TARGETS[target], defines, false);
            if (!is_for_cpus_only(file))
                compile(file->name, TARGETS[target], defines, true);
        }
        free(defines);
    }
    free(text);
    free(with_dialect);
}
END_TEST
#endif

void add_tests(TCase *tc)
{
    if (!test_can(VXKI_WITH_OPENCL && getenv("VXK_TEST_CLANG"),
                  "compiling for gfx906 and spir64, which scripts/test-drivers does"))
        return;
    (void)tc;
#if VXKI_WITH_OPENCL
    for (int i = 0; vxki_embedded_files[i].name; i++)
        if (!fnmatch("*.cl", vxki_embedded_files[i].name, 0))
            tcase_add_loop_test(tc, kernel_file_compiles, i, i + 1);
#endif
}
