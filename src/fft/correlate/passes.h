/* The passes of a cross-correlation over a batch of pairs of arrays. */
#ifndef VXKI_CORRELATE_PASSES_H
#define VXKI_CORRELATE_PASSES_H

#include "fft/transform.h"

/* What is known of one pair. */
typedef struct vxki_pair {
    double shift[3];
    double peaks[2]; /* The two highest of the whole correlation, or 0. */
    /* Of the two images under their windows, and of their correlation. */
    double energies[2], correlation_energy;
    /* Of the correlation at `shift`. `curvature` is minus the Hessian. */
    double value, gradient[3], curvature[3][3];
    bool has_settled;
} vxki_pair;

typedef struct vxki_correlation {
    vxk_fft *fft;
    vxki_fft_task task;
    int64_t size[3]; /* Of one array. */
    int64_t reach[3];
    double sigma;
    bool periodic, fixed_repeats;
    size_t count;
    vxki_pair *pairs;
    vxk_image *inputs[2]; /* Fixed and moving, packed. */
    vxk_image *spectrum;  /* Of the correlation. */
} vxki_correlation;

/* A window along one axis. It rises over `edge` voxels at each end. */
typedef struct vxki_window {
    double low, high, edge;
} vxki_window;

/* Covers the part of the fixed array that is in the moving one too, at this shift. */
vxki_window vxki_overlap_window(int64_t length, double shift);

/* Makes `spectrum` and the energies, with windows for the shifts so far. */
vxk_status vxki_correlate_spectra(vxki_correlation *c);

/* Sets the peaks, and the shifts to whole voxels. */
vxk_status vxki_correlate_search(vxki_correlation *c);

/* Sets the value and the derivatives of the pairs that have not settled. */
vxk_status vxki_correlate_differentiate(vxki_correlation *c);

#endif
