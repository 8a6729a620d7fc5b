/* An even grid for slices that lie along a line. */
#ifndef VXKI_IO_FOLDER_STEPS_H
#define VXKI_IO_FOLDER_STEPS_H

#include "io/support.h"

#define VXKI_RESAMPLE_ADVICE "--resample-slices (the option resample_slices)"

typedef enum vxki_evenness {
    VXKI_EVEN,
    VXKI_GAPS, /* The slices lie on the grid, but do not fill it. */
    VXKI_UNEVEN
} vxki_evenness;

/* It runs from the first slice to the last. */
typedef struct vxki_steps {
    vxki_evenness evenness;
    double first, step;
    int64_t count;
    double least, most; /* Of the distances between neighbours. */
    int64_t oddest;     /* The slice whose distance to the next is most unlike the step. */
} vxki_steps;

/* `places` rise strictly. The step of a single slice is 1. */
vxk_status vxki_fit_steps(const double *places, int64_t count, vxki_steps *steps);

/* Fails if the grid would have absurdly many more slices than the `count` that there are. */
vxk_status vxki_check_resampled_count(const vxki_steps *steps, int64_t count);

/* A slice of the grid is the slice `index`, moved towards the next by `weight`. */
typedef struct vxki_blend {
    int64_t index;
    double weight;
} vxki_blend;

/* Finds slice `z` of the grid among some of its places. False if it lies past them. */
bool vxki_find_blend(const vxki_steps *steps, const double *places, int64_t count, int64_t z,
                     vxki_blend *blend);

void vxki_blend_values(double *values, const double *next, double weight, size_t count);

#endif
