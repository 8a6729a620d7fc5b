/* What users' CUDA kernels need of NVRTC. None of it needs a GPU. */
#include "support/machine.h"

#if VXKI_WITH_CUDA
#include "common/runtime/embedded.h"
#include "compiler.h"

#include <sys/stat.h>

static const char SOURCE[] =
    "#line 1 \"mine.cu\"\n"
    "struct triple { float v[3]; };\n"
    "extern \"C\" __global__ void none() {}\n"
    "extern \"C\" __global__ void mixed(const float *__restrict__ a, volatile unsigned short *b,\n"
    "                                  const int c, triple d, double e, void *f)\n"
    "{ b[blockIdx.z * gridDim.y + threadIdx.x] = 1; }";

static vxk_status inspect(const char *source, const char *name, vxki_signature *signature)
{
    *signature = (vxki_signature){0};
    return vxki_nvrtc_inspect("mine.cu", source, "", name, test_cuda_compiler(), signature);
}

START_TEST(the_signature_has_each_parameter)
{
    static const vxki_signature want = {6,
                                        {{VXKI_PARAM_CONST_POINTER, VXKI_REAL, 4},
                                         {VXKI_PARAM_POINTER, VXKI_UNSIGNED, 2},
                                         {VXKI_PARAM_VALUE, VXKI_SIGNED, 4},
                                         {VXKI_PARAM_VALUE, VXKI_NOT_A_NUMBER, 12},
                                         {VXKI_PARAM_VALUE, VXKI_REAL, 8},
                                         {VXKI_PARAM_POINTER, VXKI_NOT_A_NUMBER, 0}}};
    vxki_signature got;
    assert_ok(inspect(SOURCE, "mixed", &got));
    ck_assert_mem_eq(&got, &want, sizeof got);
    assert_ok(inspect(SOURCE, "none", &got));
    ck_assert_uint_eq(got.count, 0);
    assert_fails(inspect(SOURCE, "absent", &got), VXK_ERR_ARG, "no kernel named absent");
    assert_fails(inspect("\n\nint x = typo;", "x", &got), VXK_ERR_COMPILE, "mine.cu:3: error");
}
END_TEST

/* The first is inspected without making its code. The second cannot be. */
START_TEST(the_dialects_kernels_have_signatures_too)
{
    static const char *const texts[] = {
        "VXK_KERNEL_SIZED(8, 1, 1) void k(VXK_GLOBAL const float *p, int n)\n"
        "{ VXK_LOCAL float shared[8]; shared[n] = *p; VXK_BARRIER(); }",
        "extern \"C\" __global__ void k(const float *p, int n);\n"
        "VXK_KERNEL void k(VXK_GLOBAL const float *p, int n) {}"};
    static const vxki_signature want = {
        2, {{VXKI_PARAM_CONST_POINTER, VXKI_REAL, 4}, {VXKI_PARAM_VALUE, VXKI_SIGNED, 4}}};
    for (size_t i = 0; i < VXKI_COUNT(texts); i++) {
        char *source;
        vxki_signature got = {0};
        assert_ok(vxki_text_with_dialect(&vxki_backend_cuda, texts[i], &source));
        assert_ok(vxki_nvrtc_inspect("mine.cl", source, "-DVXK_GPU=1 -DVXK_LONG_AXIS=0", "k",
                                     test_cuda_compiler(), &got));
        ck_assert_mem_eq(&got, &want, sizeof got);
        free(source);
    }
}
END_TEST

START_TEST(traded_axes_are_hidden_from_a_native_kernel)
{
    char *source;
    vxki_bytes ptx = {0};
    assert_ok(vxki_text_after(vxki_backend_cuda.traded_prelude, SOURCE, &source));
    assert_ok(
        vxki_nvrtc_compile_ptx("mine.cu", source, "-DVXK_LONG_AXIS=2", test_cuda_compiler(), &ptx));
    ck_assert(strstr(ptx.data, "%ctaid.x") && strstr(ptx.data, "%nctaid.y"));
    ck_assert(!strstr(ptx.data, "%ctaid.z"));
    free(ptx.data);
    free(source);
}
END_TEST

START_TEST(includes_are_found_and_a_byte_order_mark_in_one_is_explained)
{
    char source[512], options[512];
    vxki_bytes ptx = {0};
    ck_assert(!mkdir(test_path("my kernels"), 0700) && !mkdir(test_path("other"), 0700));
    const char *near = test_write_text(
        "my kernels/near.h",
        "#ifndef NEAR\r\n#define NEAR\r\n#include \"near.h\"\r\n#include <far.h>\r\n#endif\r\n");
    snprintf(source, sizeof source, "#include \"%s\"\n__device__ int value = VALUE;", near);
    snprintf(options, sizeof options, "-I %s", test_path("other"));
    test_write_text("other/far.h", "#define VALUE 4321");
    assert_ok(vxki_nvrtc_compile_ptx("mine.cu", source, options, test_cuda_compiler(), &ptx));
    ck_assert(strstr(ptx.data, "4321"));
    free(ptx.data);
    test_write_text("other/far.h", "\xEF\xBB\xBF#define VALUE 4321");
    assert_fails(vxki_nvrtc_compile_ptx("mine.cu", source, options, test_cuda_compiler(), &ptx),
                 VXK_ERR_COMPILE, "without a byte order mark");
}
END_TEST
#endif

void add_tests(TCase *tc)
{
    (void)tc;
    test_can(VXKI_WITH_CUDA, "this build has no CUDA backend");
#if VXKI_WITH_CUDA
    tcase_add_test(tc, the_signature_has_each_parameter);
    tcase_add_test(tc, the_dialects_kernels_have_signatures_too);
    tcase_add_test(tc, traded_axes_are_hidden_from_a_native_kernel);
    tcase_add_test(tc, includes_are_found_and_a_byte_order_mark_in_one_is_explained);
#endif
}
