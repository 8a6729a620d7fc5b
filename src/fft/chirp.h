/* A complex pass of any length on any device, by Bluestein's method: a convolution with a chirp,
 * done by transforms of a power of two. It is the slow route, for where VkFFT cannot serve. */
#ifndef VXKI_FFT_CHIRP_H
#define VXKI_FFT_CHIRP_H

#include "workspace.h"

#include <complex.h>
#include <math.h>

typedef struct vxki_chirp {
    int64_t padded;
    vxk_image *chirp, *filter, *twiddles; /* Complex rows. */
} vxki_chirp;

vxk_status vxki_chirp_create(vxk_fft *fft, const vxki_fft_pass *pass, vxki_chirp *chirp);

vxk_status vxki_chirp_run(vxk_fft *fft, const vxki_chirp *chirp, const vxki_fft_pass *pass,
                          vxk_image *dst, const vxk_image *src);

void vxki_chirp_clear(vxki_chirp *chirp);

/* exp(i pi count / n), with the whole turns taken off exactly. */
static inline double complex vxki_half_turns(int64_t count, int64_t n)
{
    return cexp(I * (VXKI_PI * (double)(count % (2 * n)) / (double)n));
}

static inline void vxki_store_complex(float *row, int64_t index, double complex value)
{
    row[2 * index] = (float)creal(value);
    row[2 * index + 1] = (float)cimag(value);
}

#endif
