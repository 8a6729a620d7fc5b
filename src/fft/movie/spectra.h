/* The spectra of patches of a movie, and the correlation of each frame with the sum of the rest.
 * kernels_cl/movie/spectra.cl has the mathematics. A cut is one frame of one patch; arrays of cuts
 * have the frames fastest. */
#ifndef VXKI_MOVIE_SPECTRA_H
#define VXKI_MOVIE_SPECTRA_H

#include "job.h"

/* The spread of the shifts, in radians of the specimen's typical wave, from which on enough of it
 * is left once the pattern is taken off. */
#define VXKI_PARTING_PHASE 0.5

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

/* The power that aligned frames share, in standard errors of what noise would give. */
typedef struct vxki_evidence {
    double seen;
    double whole; /* What it would be, if all of their signal were of that kind. */
} vxki_evidence;

/* Clear them even after a failure. */
vxk_status vxki_spectra_create(vxki_movie *movie, const vxki_binned *binned, const vxki_cuts *cuts,
                               bool without_pattern, vxki_spectra *s);
void vxki_spectra_clear(vxki_spectra *s);

/* Chooses the frequencies for all that follows. */
vxk_status vxki_spectra_filter(vxki_spectra *s, double b_factor);

/* Adds up each patch's frames at `shifts`, the x and y of each cut. */
vxk_status vxki_spectra_align(vxki_spectra *s, const double *shifts);

/* The same, and it weighs what they share. */
vxk_status vxki_spectra_weigh_evidence(vxki_spectra *s, const double *shifts, evidence_kind kind,
                                       vxki_evidence *evidence);

/* Measures every cut, as last aligned. */
vxk_status vxki_spectra_peaks(vxki_spectra *s, vxki_peak *peaks);

/* Correlation maps, as last aligned, at offsets of up to `reach` binned pixels either way. With
 * `lag` 0 there is one for each frame of the only patch. Otherwise each patch has one, of all its
 * frames with those `lag` later. `maps` has room for the frames if there is one patch. */
vxk_status vxki_spectra_maps(vxki_spectra *s, int lag, int reach, float *maps);

/* The highest point of a map. */
typedef struct vxki_summit {
    double offset[2]; /* In binned pixels. */
    double height;
    bool has_rival; /* Another peak is nearly as high, as in a lattice. */
} vxki_summit;

vxki_summit vxki_find_summit(const float *map, int reach);

/* The frames of a pair that shows an even drift well. */
static inline int vxki_drift_lag(int frames)
{
    return (frames + 3) / 4;
}

/* The mean square distance of a cut's weight from its middle, in binned pixels. */
double vxki_cuts_spread(const vxki_cuts *cuts, int axis);

/* The longest even length up to `most` that transforms fast. */
int vxki_fast_length_within(int64_t most);

#endif
