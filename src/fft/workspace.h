/* What the files of the Fourier library share. It reaches the core by the public API alone. */
#ifndef VXKI_FFT_WORKSPACE_H
#define VXKI_FFT_WORKSPACE_H

#include "common/base.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <voxkern/fft.h>
#include <voxkern/kernel.h>
#include <voxkern/pixels.h>

struct vxk_fft {
    vxk_context *ctx;
    vxk_device_info device;
    pthread_mutex_t lock;        /* Held over each public call. */
    struct vxki_fft_plan *plans; /* Most recently used first. */
    /* Those of our own kernels that have been needed. It grows only at its head, so threads may
     * add to it without the lock. */
    struct vxki_fft_helper *_Atomic helpers;
};

/* The transform of all the lines along one axis of a packed image. */
typedef struct vxki_fft_pass {
    int64_t size[3]; /* In numbers, real or complex, on the side that is not halved. */
    int axis;
    bool inverse;
    bool real; /* Only along x. */
    /* Two real rows may share a complex transform, and with it their rounding errors and NaNs. */
    bool pairs_rows;
} vxki_fft_pass;

/* These two are in floats. */
static inline int64_t vxki_fft_signal_width(const vxki_fft_pass *pass)
{
    return pass->real ? pass->size[0] : 2 * pass->size[0];
}

static inline int64_t vxki_fft_spectrum_width(const vxki_fft_pass *pass)
{
    return 2 * (pass->real ? pass->size[0] / 2 + 1 : pass->size[0]);
}

/* The text of a file in kernels_cl/fft/ or kernels_cl/movie/; NULL if there is none. */
const char *vxki_fft_text(const char *file);

/* Compiles a kernel of such a file, after its folder's plan.h if there is one. */
vxk_status vxki_fft_compile(vxk_context *ctx, const char *file, const char *name,
                            vxk_kernel **kernel);

/* The same, but only at its first use. The names must be string constants. */
vxk_status vxki_fft_kernel(vxk_fft *fft, const char *file, const char *name, vxk_kernel **kernel);

/* Launches one that visits `size` with VXK_FOR_ROWS and VXK_FOR_X. */
vxk_status vxki_fft_launch_over(vxk_fft *fft, const char *file, const char *name,
                                const int64_t size[3], const vxk_arg *args, size_t count);

void vxki_fft_helpers_free(vxk_fft *fft);

/* An unwritten float image that is `width` wide, and as long as `size` along y and z. */
vxk_status vxki_fft_image(int64_t width, const int64_t size[3], vxk_image **image);

/* An unwritten float image of at least this many bytes. */
vxk_status vxki_fft_flat_image(size_t bytes, vxk_image **image);

/* A float copy of `src`, made on the device. */
vxk_status vxki_fft_copy(vxk_fft *fft, const vxk_image *src, vxk_image **copy);

/* A new reference to `src` if it is packed and of floats, and else such a copy. */
vxk_status vxki_fft_packed(vxk_fft *fft, const vxk_image *src, vxk_image **packed);

/* Gives real numbers an imaginary part of 0. Both images are packed floats. */
vxk_status vxki_fft_make_complex(vxk_fft *fft, vxk_image *dst, const vxk_image *src);

#define VXKI_SIZE_FORMAT "%" PRId64 " x %" PRId64 " x %" PRId64
#define VXKI_SIZE_OF(size) (size)[0], (size)[1], (size)[2]

#endif
