/* What the checks share: images that follow a formula, and comparison with one. */
#ifndef VXKI_TRIAL_H
#define VXKI_TRIAL_H

#include "common/base.h"

#include <math.h>
#include <voxkern/voxkern.h>

enum {
    VXKI_TRIAL_MOST_IMAGES = 6
};

/* One run of a check. It owns the images that are made for it. */
typedef struct vxki_trial {
    vxk_context *ctx;
    vxk_image *images[VXKI_TRIAL_MOST_IMAGES];
    int image_count;
    double error; /* The largest so far. */
} vxki_trial;

typedef struct vxki_check {
    const char *name;
    vxk_status (*run)(vxki_trial *trial);
    double tolerance;
} vxki_check;

/* Each list ends with a NULL name. */
extern const vxki_check vxki_pixels_checks[], vxki_rawct_checks[], vxki_algebra_checks[],
    vxki_filter_checks[], vxki_detect_checks[], vxki_pyramid_checks[], vxki_resample_checks[],
    vxki_field_checks[], vxki_metric_checks[], vxki_conebeam_checks[], vxki_sort_checks[],
    vxki_adjoint_checks[], vxki_fusion_checks[], vxki_deformable_checks[], vxki_solvers_checks[];

/* The value at a world point. In a comparison, NaN leaves the point out. */
typedef double (*vxki_formula)(const double p[3]);

/* Odd sizes, each longer than a tile, with unit voxels from the origin. */
extern const vxk_image_desc VXKI_TRIAL_VOLUME;

/* `desc` in this type, filled from `formula` unless that is NULL. */
vxk_status vxki_trial_image(vxki_trial *trial, vxk_image_desc desc, vxk_type type,
                            vxki_formula formula, vxk_image **image);

/* The pixels of a VXK_F32, VXK_I32 or VXK_U16 image as doubles, from malloc. */
vxk_status vxki_trial_values(const vxk_image *image, double **values, size_t *count);

void vxki_trial_note(vxki_trial *trial, double got, double want);

vxk_status vxki_trial_compare(vxki_trial *trial, const vxk_image *image, vxki_formula formula);

/* A plane wave that has whole periods along each axis of VXKI_TRIAL_VOLUME. */
extern const double VXKI_WAVE_NUMBER[3]; /* In radians a voxel. */
double vxki_wave_phase(const double p[3]);
double vxki_wave(const double p[3]);

/* Whether `p` is at least `margin` voxels inside VXKI_TRIAL_VOLUME. */
bool vxki_trial_is_inside(const double p[3], double margin);

#endif
