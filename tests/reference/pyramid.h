/* Envision's integer filters, written for clarity. */
#ifndef VOXKERN_REFERENCE_LOWPASS_H
#define VOXKERN_REFERENCE_LOWPASS_H

#include "support/harness.h"

/* Filters the dense `values` in place with lowpass `kind`, 5 or 9, and updates `size`. */
void ref_lowpass(double *values, int64_t size[3], int kind, vxk_lowpass_axes axes);

#endif
