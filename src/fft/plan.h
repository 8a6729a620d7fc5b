/* How one pass is done, and the cache of that. */
#ifndef VXKI_FFT_PLAN_H
#define VXKI_FFT_PLAN_H

#include "chirp.h"
#include "vkfft/steps.h"

typedef enum vxki_fft_route {
    VXKI_ROUTE_VKFFT,
    VXKI_ROUTE_COMPLEX, /* A real pass, as a complex one of the full length. */
    VXKI_ROUTE_CHIRP    /* A complex pass, without VkFFT. */
} vxki_fft_route;

typedef struct vxki_fft_plan {
    struct vxki_fft_plan *next;
    vxki_fft_pass pass;
    bool is_tried;
    vxki_fft_route route;
    vxki_fft_steps steps;
    vxki_chirp chirp;
} vxki_fft_plan;

/* A plan that has passed its trial. It lasts until the next trim. */
vxk_status vxki_fft_plan_for(vxk_fft *fft, const vxki_fft_pass *pass, const vxki_fft_plan **plan);

/* Compiles a plan, and leaves its trial to its first use. Threads may do so side by side, outside
 * any public call. */
vxk_status vxki_fft_plan_ahead(vxk_fft *fft, const vxki_fft_pass *pass);

/* Frees all but the `kept` that were used last. */
void vxki_fft_plans_trim(vxk_fft *fft, int kept);

/* The images are packed floats. A complex pass may be in place. */
vxk_status vxki_fft_plan_run(vxk_fft *fft, const vxki_fft_plan *plan, vxk_image *dst,
                             const vxk_image *src);

/* Whether the plan, of a real inverse, writes its input, or needs the first and last number of
 * each row to be real. */
bool vxki_fft_plan_needs_own_input(const vxki_fft_plan *plan);

#endif
