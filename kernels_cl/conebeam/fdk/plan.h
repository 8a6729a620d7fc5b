/* What FDK's own kernels share with the host. */
#ifndef VXK_FDK_PLAN_H
#define VXK_FDK_PLAN_H

/* extend.cl: a row goes on for its own length and this many pixels more, in this many steps. */
#define EXTEND_STEPS 32
/* The outputs that it sums at a time. */
#define EXTEND_RUN 16

/* ramp_fft.cl: the length of a transform, a power of 4. Its rows are paired as complex numbers. */
#define RAMP_FFT_SIZE 1024
#define RAMP_FFT_GPU_PAIRS 4
#define RAMP_FFT_CPU_PAIRS 8

/* back_helix.cl: on a GPU several lanes share a column, and each sums a run of its voxels. */
#define HELIX_GPU_LANES 4
#define HELIX_GPU_COLUMNS 32
#define HELIX_GPU_RUN 8
#define HELIX_CPU_RUN 32

/* The source's path. Angles are radians along it, from 0 to `arc`. A point's slope is its height
 * above the source over its distance, or for parallel rays that height itself. */
typedef struct helix_path {
    float radius; /* 0 for parallel rays. */
    float arc;
    float samples_per_radian; /* Of the table of heights, which has a spare one at its end. */
    float low, high;          /* The slopes that every view sees. */
    int by_depth; /* Distances are along the ray through the axis, as suits a flat detector. */
    int stride;   /* Half turns between views of one line: 1, or 2 without opposite rays. */
    int reach;    /* The most half turns between two views of one voxel; a multiple of that. */
} helix_path;

/* A view stands for the path between two ends, halfway to its neighbours. */
typedef struct helix_view {
    float angle[2], sine[2], cosine[2]; /* The last two are of the source's bearing. */
    float hilbert_gain;
    float lowest, highest; /* Of what it sees. */
} helix_view;

typedef struct helix_grid {
    float to_world[3][4]; /* From the place about the volume's centre. */
    int run;              /* Voxels for each item; 1 unless a runs exactly along y. */
} helix_grid;

#endif
