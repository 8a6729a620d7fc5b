/* Shared by the gradient kernels and the host. */
#ifndef VXK_GRADIENT_H
#define VXK_GRADIENT_H

/* World gradient = m * (derivatives along the image's axes, per voxel). */
typedef struct gradient_basis {
    float m[3][3];
} gradient_basis;

#endif
