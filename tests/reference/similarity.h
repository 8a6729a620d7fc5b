/* The measures of similarity.h in double precision, straight from their definitions. Arrays are
 * dense, and intensities are already scaled. */
#ifndef VOXKERN_REFERENCE_SIMILARITY_H
#define VOXKERN_REFERENCE_SIMILARITY_H

typedef struct ref_measure {
    int size[3], distance;
    double sigma[3];
    const double *fixed, *moving, *mask; /* The last may be NULL. */
} ref_measure;

/* Each gives the term at one voxel, or NaN if it has none. */
double ref_local_correlation(const ref_measure *m, const int voxel[3]);
double ref_descriptor_distance(const ref_measure *m, const int voxel[3]);

void ref_self_similarity(const ref_measure *m, const double *image, const int voxel[3],
                         double channels[12]);

#endif
