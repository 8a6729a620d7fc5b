/* For test_kernels_races. The Fourier library is not among the core's operations. */
#ifndef VOXKERN_TEST_FFT_EVERY_KERNEL_H
#define VOXKERN_TEST_FFT_EVERY_KERNEL_H

#include "compare.h"
#include "fft/workspace.h"

static inline void run_every_fourier_kernel(void)
{
    vxk_context *ctx = test_open_with(0, (vxk_context_opts){.variant = VXK_VARIANT_GPU});
    vxk_fft *fft;
    vxk_shift found;
    assert_ok(vxk_fft_create(ctx, &fft));
    vxk_image *image = centred_noise(8, 5, 1, 1);
    assert_ok(vxk_cross_correlate(fft, image, image, NULL, &found, 1));
    assert_ok(vxk_multiply_spectra(fft, image, image, image, NULL));
    fft->device.local_bytes = 0; /* From here on, VkFFT is passed over. */
    compare_transform(fft, vxk_rfftn, (int64_t[]){3, 2, 1}, VXK_FFT_X);
    compare_transform(fft, vxk_irfftn, (int64_t[]){3, 2, 1}, VXK_FFT_X);
    vxk_image_release(image);
    vxk_fft_release(fft);
    vxk_context_release(ctx);
}

#endif
