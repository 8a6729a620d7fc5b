/* A few rows of every view, reduced on the host so that views can be compared with each other. */
#ifndef VXKI_RAWCT_PROFILES_H
#define VXKI_RAWCT_PROFILES_H

#include "../steps.h"

typedef struct vxki_profiles {
    int64_t samples, rows, count;
    float *values;         /* samples x rows x count, in the order of the orbit. */
    double first, spacing; /* The detector's column of sample 0, and those from each to the next. */
} vxki_profiles;

/* From the column `first` to `last`. */
typedef struct vxki_columns {
    double first, last;
} vxki_columns;

static inline int64_t vxki_profile_length(const vxki_profiles *profiles)
{
    return profiles->samples * profiles->rows;
}

static inline float *vxki_profile(const vxki_profiles *profiles, int64_t index)
{
    return profiles->values + index * vxki_profile_length(profiles);
}

/* A Gaussian leaves white noise one independent value in this distance. */
static inline double vxki_independent_spacing(double sigma)
{
    return 2 * sqrt(VXKI_PI) * sigma;
}

/* Averages a stack of floats to a few hundred columns and a few rows. The caller frees the values
 * of these two. */
vxk_status vxki_bin_views(const vxk_mapping *stack, const int64_t size[3], const vxki_orbit *orbit,
                          vxki_profiles *binned);

/* Samples a Gaussian of `sigma` columns, evenly about the middle of `range` and within it. */
vxk_status vxki_smooth_profiles(const vxki_profiles *binned, vxki_columns range, double sigma,
                                vxki_profiles *smooth);

/* Where the object's shadow falls at some time. */
vxki_columns vxki_shaded_columns(const vxki_profiles *binned);

#endif
