/* From the scores of an axis search to the axis, its tilt and how sure they are. */
#ifndef VXKI_RAWCT_AXIS_FIT_H
#define VXKI_RAWCT_AXIS_FIT_H

#include "steps.h"

/* The slices that match_lines in axis.cl makes. */
enum {
    VXKI_AXIS_DIFFERENCES,
    VXKI_AXIS_VARIANCES,
    VXKI_AXIS_RAYS,
    VXKI_AXIS_SUMS
};

typedef struct vxki_axis_curves {
    int64_t places, rows; /* Place i is column i / 2. */
    float *sums;          /* places x rows x VXKI_AXIS_SUMS. */
    double sigma;         /* Of the smoothing along the rows, in columns. */
    double yardstick;     /* The mean square difference that opposite rays should not pass. */
    double
        least_noise; /* The mean square that a finer search foretells; a coarse one has few rays. */
    bool is_one_pair;      /* Of lines, so that a narrow overlap may match by luck. */
    const double *heights; /* As in vxk_axis_opts. */
} vxki_axis_curves;

/* `mismatch` has room for each place, or is NULL. */
vxk_status vxki_fit_axis(const vxki_axis_curves *curves, vxk_axis *axis, double *mismatch);

/* The mean square difference of opposite rays about that column, if it is little more than the
 * yardstick, and so may be noise; else 0. */
double vxki_noise_at(const vxki_axis_curves *curves, double column);

/* The floor of the valley that `column` lies in. */
double vxki_least_mismatch(const vxki_axis_curves *curves, double column);

#endif
