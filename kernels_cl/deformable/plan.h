/* What the host tells the kernels of deformable registration. The host includes this too. */
#ifndef VXK_DEFORMABLE_PLAN_H
#define VXK_DEFORMABLE_PLAN_H

#define DEFORM_GROUP 256   /* Items of a GPU group. */
#define DEFORM_VECTOR 16   /* Lanes of a CPU item. Every pitch is a multiple of it. */
#define LOGARITHM_ROW 1024 /* take_logarithms sees its values as rows of this many. */
#define WINDOW_RADIUS 2    /* Of the local correlation, in voxels. */
#define SEARCH_RADIUS 6    /* In voxels. The shifts along x must fit one vector. */
#define DESCRIPTOR_WORDS 3 /* Twelve bytes. One byte is always 255, so all 0 means no data. */

/* A 3-D array whose rows are `pitch` apart. */
typedef struct volume_shape {
    int n[3];
    int pitch;
} volume_shape;

typedef struct index_map {
    float m[3][4];
} index_map;

/* One level: voxels on the fixed image's axes, and a node at every `stride`-th of them.
 *
 * An array of nodes holds its components one after the other. Each row ends in at least
 * WINDOW_RADIUS zeros, and a spare row lies before the first and after the last, so that a kernel
 * may load a row's neighbours along x without a test.
 *
 * An array of voxels splits each row into stride[0] phases, each laid out as a row of nodes:
 * voxel x is element x / stride[0] of phase x % stride[0]. So every load is of adjacent values. */
typedef struct lattice {
    int voxels[3], nodes[3], stride[3];
    int pitch;
} lattice;

/* Where a voxel that moves by u millimetres, along the fixed image's axes, lies in the moving
 * level: at of_voxel * index + of_shift * u. */
typedef struct lookup_plan {
    index_map of_voxel;
    float of_shift[3][3];
    volume_shape moving;
} lookup_plan;

/* The weights one and two voxels from the centre of a window, whose own is 1. */
typedef struct window_taps {
    float near[3], far[3];
} window_taps;

typedef struct penalty_plan {
    float per_spacing[3]; /* 1 / the distance between nodes. */
    float variation, variation_floor, diffusion, drift;
    float compression, least_determinant;
} penalty_plan;

typedef struct adam_plan {
    float keep_mean, keep_square; /* The two betas. */
    float step, unbias_square, epsilon;
} adam_plan;

/* Voxels outside [least, most] or equal to a `blank` hold no data. Others are clamped to
 * [low, high], less `centre`, times `gain`. */
typedef struct intensity_plan {
    float least, most, blank[2];
    float low, high, centre, gain;
} intensity_plan;

#endif
