/* VkFFT only generates our kernels. It is built for OpenCL, but its calls come here and not to a
 * driver. Its buffers become images, and its launches a list of steps, which then run as any
 * kernel in the dialect does: on either backend, from the disk cache, and within the budget. */
#ifndef VXKI_FFT_RECORDER_H
#define VXKI_FFT_RECORDER_H

#include "steps.h"

typedef struct vxki_recorded_buffer vxki_recorded_buffer;
typedef struct vxki_recorded_kernel vxki_recorded_kernel;

typedef struct vxki_recorder {
    vxk_fft *fft;
    bool wide_indices;
    /* While this is NULL, launches run at once: VkFFT makes some of its tables by transforms. */
    vxki_fft_steps *steps;
    vxk_status status; /* Of the first of our calls that failed, which VkFFT would not pass on. */
    vxki_recorded_buffer *buffers;
    vxki_recorded_kernel *kernels;
} vxki_recorder;

void vxki_recorder_clear(vxki_recorder *recorder);

typedef enum vxki_device_question {
    VXKI_ASK_VENDOR,
    VXKI_ASK_GROUP_ITEMS,
    VXKI_ASK_GROUP_RANK,
    VXKI_ASK_GROUP_SIZE,
    VXKI_ASK_LOCAL_BYTES
} vxki_device_question;

/* The functions below stand for OpenCL's, with a vxk_status for its code: see CL/cl.h. */

int32_t vxki_recorder_answer(const vxki_recorder *recorder, vxki_device_question question,
                             void *answer);

/* `contents` may be NULL. */
vxki_recorded_buffer *vxki_recorded_buffer_create(vxki_recorder *recorder, size_t bytes,
                                                  void *contents, int32_t *code);

/* A buffer that stands for the images of later calls; NULL on failure. */
vxki_recorded_buffer *vxki_recorded_placeholder(vxki_recorder *recorder, vxki_fft_slot slot);

int32_t vxki_recorded_buffer_transfer(vxki_recorded_buffer *buffer, vxk_access access,
                                      size_t offset, size_t bytes, void *host);

vxki_recorded_kernel *vxki_recorded_kernel_create(vxki_recorder *recorder, const char *text,
                                                  int32_t *code);
vxki_recorded_kernel *vxki_recorded_kernel_name(vxki_recorded_kernel *kernel, const char *name,
                                                int32_t *code);
int32_t vxki_recorded_kernel_bind(vxki_recorded_kernel *kernel, size_t index, size_t size,
                                  const void *value);
int32_t vxki_recorded_kernel_launch(vxki_recorded_kernel *kernel, const size_t items[3],
                                    const size_t group_size[3]);

#endif
