/* What the library's public calls share. */
#ifndef VXKI_FFT_TRANSFORM_H
#define VXKI_FFT_TRANSFORM_H

#include "workspace.h"

enum {
    VXKI_FFT_ALL_AXES = VXK_FFT_X | VXK_FFT_Y | VXK_FFT_Z
};

/* A transform along several axes. */
typedef struct vxki_fft_task {
    int64_t size[3]; /* As in a pass. */
    uint32_t axes;
    bool inverse, real;
} vxki_fft_task;

/* These two bracket the work of a public call. The second returns `st`. */
void vxki_fft_enter(vxk_fft *fft);
vxk_status vxki_fft_leave(vxk_fft *fft, vxk_status st);

/* Fills in the default of `axes`, and checks them and their lengths. */
vxk_status vxki_fft_settle_axes(const char *caller, const int64_t size[3], uint32_t *axes);

/* Lists them in the order in which they run, and returns their number. */
int vxki_fft_passes(const vxki_fft_task *task, vxki_fft_pass passes[3]);

/* The sizes must be right, and `dst` of floats. */
vxk_status vxki_fft_transform(vxk_fft *fft, const vxki_fft_task *task, vxk_image *dst,
                              const vxk_image *src);

/* That `image`, which messages call `role`, is an even number of floats wide. */
vxk_status vxki_fft_check_complex(const char *caller, const char *role, const vxk_image *image);

/* That `dst` is of floats, and has the size that `src` calls for. */
vxk_status vxki_fft_check_output(const char *caller, const vxk_image *dst, const int64_t size[3],
                                 const vxk_image *src);

#endif
