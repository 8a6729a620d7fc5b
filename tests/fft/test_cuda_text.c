/* What VkFFT writes in OpenCL C compiles for CUDA, which needs no GPU. */
#include "support/machine.h"

#if VXKI_WITH_CUDA
#include "common/runtime/embedded.h"
#include "fft/vkfft/steps.h"
#include "kernels/compiler.h"

static void compile_for_cuda(const char *generated)
{
    char *text, *source;
    vxki_bytes binary = {0};
    ck_assert(asprintf(&text, "%s\n%s", vxki_fft_text("fft/generated.h"), generated) > 0);
    assert_ok(vxki_text_with_dialect(&vxki_backend_cuda, text, &source));
    assert_ok(vxki_nvrtc_compile("VkFFT", source,
                                 "-DINDEX=uint -DVXK_GPU=1 -DVXK_LONG_AXIS=0 -DVXK_HAS_F64=1",
                                 test_cuda_compiler(), &binary));
    ck_assert_uint_gt(binary.size, 0);
    free(binary.data);
    free(source);
    free(text);
}

START_TEST(generated_kernels_compile)
{
    static const vxki_fft_pass passes[] = {{.size = {30, 4, 1}, .real = true, .pairs_rows = true},
                                           {.size = {16384, 1, 1}, .real = true, .inverse = true},
                                           {.size = {3, 77, 2}, .axis = 1}};
    vxk_context *ctx = test_open(0);
    vxk_fft *fft;
    assert_ok(vxk_fft_create(ctx, &fft));
    fft->device.max_group_items = 1024; /* None of these sizes launches while it is planned. */
    fft->device.local_bytes = 48 << 10;
    for (size_t i = 0; i < VXKI_COUNT(passes); i++) {
        vxki_fft_steps steps = {0};
        assert_ok(vxki_fft_steps_generate(fft, &passes[i], &steps));
        ck_assert_int_gt(steps.count, 0);
        for (int s = 0; s < steps.count; s++)
            compile_for_cuda(steps.list[s].text);
        vxki_fft_steps_clear(&steps);
    }
    vxk_fft_release(fft);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, generated_kernels_compile);
}
#else
void add_tests(TCase *tc)
{
    (void)tc;
    puts("skipped: this build has no CUDA backend");
}
#endif
