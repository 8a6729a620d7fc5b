/* The launches that VkFFT planned for one pass. */
#ifndef VXKI_FFT_STEPS_H
#define VXKI_FFT_STEPS_H

#include "fft/workspace.h"

enum {
    VXKI_FFT_MOST_STEPS = 8, /* A long prime takes five, and a real transform one more. */
    VXKI_FFT_MOST_BUFFERS = 8,
    VXKI_FFT_NAME_BYTES = 32,
    /* The first two arguments of each kernel. The rest are tables. */
    VXKI_FFT_READ = 0,
    VXKI_FFT_WRITTEN = 1
};

typedef enum vxki_fft_slot {
    VXKI_SLOT_TABLE, /* Belongs to the step. */
    VXKI_SLOT_SCRATCH,
    VXKI_SLOT_INPUT,
    VXKI_SLOT_OUTPUT,
    VXKI_SLOT_IN_PLACE /* The input until a step writes it, and then the output. */
} vxki_fft_slot;

/* The struct that some versions pass after the buffers. */
typedef struct vxki_fft_constants {
    size_t size; /* 0 for none. */
    unsigned char bytes[128];
} vxki_fft_constants;

typedef struct vxki_fft_step {
    char *text; /* NULL once it is compiled. */
    char name[VXKI_FFT_NAME_BYTES];
    vxk_kernel *kernel;
    int64_t items[3];
    int32_t group_size[3];
    size_t buffer_count;
    vxki_fft_slot slots[VXKI_FFT_MOST_BUFFERS];
    vxk_image *tables[VXKI_FFT_MOST_BUFFERS];
    vxki_fft_constants constants;
} vxki_fft_step;

typedef struct vxki_fft_steps {
    int count;
    vxki_fft_step list[VXKI_FFT_MOST_STEPS];
    size_t scratch_bytes;
    bool wide_indices; /* Of 64 bits. */
} vxki_fft_steps;

/* Has VkFFT plan the pass. VXK_ERR_UNSUPPORTED if it cannot. */
vxk_status vxki_fft_steps_generate(vxk_fft *fft, const vxki_fft_pass *pass, vxki_fft_steps *steps);

vxk_status vxki_fft_steps_compile(vxk_fft *fft, vxki_fft_steps *steps);

vxk_status vxki_fft_steps_run(const vxki_fft_steps *steps, vxk_image *dst, const vxk_image *src);

void vxki_fft_steps_clear(vxki_fft_steps *steps);

#endif
