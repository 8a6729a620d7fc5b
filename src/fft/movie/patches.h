/* The measurement of motion on overlapping patches. Each round aligns them all by the model, takes
 * one Newton step for every cut, and fits the model to those. So no single cut has to show a peak,
 * and no shift leans towards whole pixels. Global motion is the same model without its polynomial.
 */
#ifndef VXKI_MOVIE_PATCHES_H
#define VXKI_MOVIE_PATCHES_H

#include "fit.h"
#include "spectra.h"

#define VXKI_CLEAR_PEAK 4 /* In standard errors, of all a patch's frames together. */

typedef struct vxki_patches {
    vxki_movie *movie;
    vxki_cuts cuts;
    vxki_spectra spectra;
    vxki_fit fit;
    int32_t *origins;
    double *aligned, *tracks; /* Of each cut: its shift by the model, and as measured from there. */
    double *strengths;        /* Of each frame's signal; 1 on average. */
    vxki_peak *peaks;
    bool has_settled;
} vxki_patches;

static inline bool vxki_movie_is_rigid(const vxki_movie *movie)
{
    return movie->job->opts.patches[0] == 1 && movie->job->opts.patches[1] == 1;
}

/* Lays them out along the movie's shifts, which their fit then changes. They have no spectra yet.
 * Clear them even after a failure. */
vxk_status vxki_patches_create(vxki_movie *movie, int bin, vxki_patches *r);
void vxki_patches_clear(vxki_patches *r);

/* Takes first steps, and leaves the B factor that promises the least error; or the caller's. */
vxk_status vxki_patches_descend(vxki_patches *r);

/* Steps until the model settles. */
vxk_status vxki_patches_converge(vxki_patches *r);

#endif
