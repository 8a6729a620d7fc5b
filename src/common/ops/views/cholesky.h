/* Symmetric positive definite systems, on the host. */
#ifndef VXKI_VIEWS_CHOLESKY_H
#define VXKI_VIEWS_CHOLESKY_H

#include "common/base.h"

/* Only the lower triangle is used. The zeros that begin a row cost nothing, which makes a grid of
 * tiles cheap. */
typedef struct vxki_cholesky {
    int size;
    double *rows; /* size x size */
    int *starts;  /* The first column of each row that is not 0. */
} vxki_cholesky;

/* Replaces the matrix by L, where it was L L'. Returns the logarithm of its determinant, or NaN if
 * it is not positive definite. */
double vxki_cholesky_factor(const vxki_cholesky *matrix);

/* Replaces b by the inverse of L times b. Returns that result's square length, b' (L L')^-1 b. */
double vxki_cholesky_forward(const vxki_cholesky *matrix, double *b);

/* The same with L', which completes a solution. */
void vxki_cholesky_back(const vxki_cholesky *matrix, double *b);

#endif
