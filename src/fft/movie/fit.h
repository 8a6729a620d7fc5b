/* Fits RELION's model of motion to the tracks of patches. It needs no device. */
#ifndef VXKI_MOVIE_FIT_H
#define VXKI_MOVIE_FIT_H

#include "job.h"

typedef struct vxki_patch {
    double terms[6];     /* The model's 1, X, X^2, Y, Y^2 and X Y, as their means over the patch. */
    double variance[2];  /* Of one frame's measured x and y. Infinite if the patch shows nothing. */
    bool has_strayed;    /* Too far for its steps to show. Its variance is infinite too. */
                         /* The fit sets the rest. */
    double smooth[2][3]; /* Its track, as parts of orthonormal polynomials in time. */
    double misfit;       /* The mean square of what the model leaves of those. */
    double trust;        /* From 0 to 1. */
    bool agrees;
} vxki_patch;

typedef struct vxki_fit {
    int frames, patch_count;
    const int *times;
    vxki_patch *patches;
    /* The x and y of each cut. A patch's own are known only up to a constant. */
    const double *tracks;
    bool uses_term[6];
    double tolerance; /* How far a patch may stray from the model, beyond noise, and still agree. */

    /* The results. The first frame's shift is 0. */
    double *shifts;
    double local[2][6][3];
    double error; /* As in vxk_movie_result. */
    int seen, agreeing;
} vxki_fit;

/* If no patch shows anything, the shifts and the model stay as they are. */
void vxki_fit_motion(vxki_fit *fit);

/* The model's shift of one cut. */
double vxki_fit_shift(const vxki_fit *fit, int patch, int frame, int axis);

/* Of shifts from their mean: the root mean square, and unless it is NULL the greatest. */
double vxki_shifts_spread(const double *shifts, int frames, double *greatest);

#endif
