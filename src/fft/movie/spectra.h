/* The spectra of patches of a movie, and the correlation of each frame with the sum of the rest.
 * kernels_cl/movie/spectra.cl has the mathematics. A cut is one frame of one patch; arrays of cuts
 * have the frames fastest. */
#ifndef VXKI_MOVIE_SPECTRA_H
#define VXKI_MOVIE_SPECTRA_H

#include "job.h"

/* Where the cuts lie, in binned pixels. */
typedef struct vxki_cuts {
    int patches;
    int size[2];
    const int32_t *origins; /* The x and y of each cut. They must outlast the spectra. */
    double taper;           /* The share of the size over which each edge fades. */
} vxki_cuts;

typedef struct vxki_spectra {
    vxki_movie *movie;
    vxki_cuts cuts;
    int bin;
    double blur;
    movie_band band;
    vxk_image *spectra, *weights, *shifts, *sums;
} vxki_spectra;

/* A cut's correlation around its present shift: height + slope d - d curve d / 2, at an offset d.
 */
typedef struct vxki_peak {
    double height, slope[2];
    double curve[3]; /* xx, yy, xy. */
    double height_variance, slope_variance[2];
} vxki_peak;

/* Clear them even after a failure. */
vxk_status vxki_spectra_create(vxki_movie *movie, const vxki_binned *binned, const vxki_cuts *cuts,
                               bool without_pattern, vxki_spectra *s);
void vxki_spectra_clear(vxki_spectra *s);

/* Chooses the frequencies for all that follows. */
vxk_status vxki_spectra_weigh(vxki_spectra *s, double b_factor);

/* Adds up each patch's frames at `shifts`, the x and y of each cut.
 * `evidence` gets the power that they share, in standard errors of what noise would give. It may be
 * NULL, and must be with several patches. */
vxk_status vxki_spectra_align(vxki_spectra *s, const double *shifts, double *evidence);

/* Measures every cut, as last aligned. */
vxk_status vxki_spectra_peaks(vxki_spectra *s, vxki_peak *peaks);

/* The correlation maps of one patch, at offsets of up to `reach` binned pixels either way. With
 * `lag` 0 there is one for each frame, as last aligned. Otherwise the first is that of all the
 * unaligned frames with those `lag` later. */
vxk_status vxki_spectra_maps(vxki_spectra *s, int lag, int reach, float *maps);

/* The mean square distance of a cut's weight from its middle, in binned pixels. */
double vxki_cuts_spread(const vxki_cuts *cuts, int axis);

/* The longest even length up to `most` that transforms fast. */
int vxki_fast_length_within(int64_t most);

#endif
