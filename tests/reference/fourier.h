/* The discrete Fourier transform in double precision. */
#ifndef VOXKERN_REFERENCE_FOURIER_H
#define VOXKERN_REFERENCE_FOURIER_H

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

/* In place, along the axes whose bits are set. The inverse divides by the lengths. The time grows
 * with the sum of each length's prime factors. */
void ref_fourier(double complex *values, const int64_t size[3], uint32_t axes, bool inverse);

#endif
