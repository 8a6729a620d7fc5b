/* The ramp filter's taps: the inverse Fourier transform of |f| W(f) up to the cutoff, in closed
 * form. Sampling these, rather than the ramp itself, keeps the mean of the image right. */
#include "taps.h"

#include <math.h>

static double sinc(double x)
{
    return x == 0 ? 1 : sin(VXKI_PI * x) / (VXKI_PI * x);
}

/* `band` is the cutoff in cycles per pixel. */
static double plain_ramp(double band, double x)
{
    return band * band * (2 * sinc(2 * band * x) - sinc(band * x) * sinc(band * x));
}

/* A cosine window is a pair of shifts. */
static double shifted_ramps(double band, double x, double shift)
{
    return (plain_ramp(band, x - shift) + plain_ramp(band, x + shift)) / 2;
}

/* The integral of sin(2 pi x f) from 0 to the band. */
static double sine_integral(double band, double x)
{
    return band * sin(VXKI_PI * band * x) * sinc(band * x);
}

double vxki_ramp_tap(vxk_ramp_window window, double cutoff, double distance)
{
    const double band = cutoff / 2, quarter = 1 / (4 * band), plain = plain_ramp(band, distance);
    switch (window) {
    case VXK_WINDOW_SHEPP_LOGAN:
        return 2 * band / VXKI_PI *
               (sine_integral(band, quarter + distance) + sine_integral(band, quarter - distance));
    case VXK_WINDOW_COSINE:
        return shifted_ramps(band, distance, quarter);
    case VXK_WINDOW_HAMMING:
        return 0.54 * plain + 0.46 * shifted_ramps(band, distance, 2 * quarter);
    case VXK_WINDOW_HANN:
        return 0.5 * plain + 0.5 * shifted_ramps(band, distance, 2 * quarter);
    default:
        return plain;
    }
}
