/* Tries a pass on a signal whose spectrum is known, at its full size. */
#ifndef VXKI_FFT_TRIAL_H
#define VXKI_FFT_TRIAL_H

#include "workspace.h"

typedef vxk_status (*vxki_fft_run_fn)(vxk_fft *fft, const void *plan, vxk_image *dst,
                                      const vxk_image *src);

/* Waits. VXK_ERR_UNSUPPORTED if any number comes out wrong. */
vxk_status vxki_fft_trial(vxk_fft *fft, const vxki_fft_pass *pass, vxki_fft_run_fn run,
                          const void *plan);

#endif
