/* Shared by the metrics' kernels and the host.
 *
 * A feature map holds one float4 a voxel: (world gradient, 1) or (intensity, 0, 0, 1) where the
 * voxel may be used, and zeros elsewhere. A margin of zeros surrounds it, so lookups need no bounds
 * test.
 *
 * Samples are SAMPLE_PLANES arrays, a stride apart: the world point less the centre of its feature
 * map, then the unit gradient or the intensity. */
#ifndef VXK_METRIC_H
#define VXK_METRIC_H

#define METRIC_GPU_ITEMS 256
#define METRIC_MOST_BINS 64
#define SAMPLE_PLANES 6
#define SAMPLE_VECTOR 8 /* The stride is a multiple of this. */

/* Terms are added as integers in these units, so a sum is the same in any order. */
#define SCORE_UNIT 4194304.0f
#define SCORE_MOST_TERMS 256 /* That a 32-bit sum can take. */
#define SCORE_CPU_POSES 32   /* Of one item. */
#define ORIENTATION_SUMS 2   /* Weight; weighted term. */
#define NCC_SUMS 6           /* Weight; then weighted f, m, ff, mm and fm. */

/* A gradient's strength is its squared length, or -1 where the voxel may not be a sample. The
 * histograms look at 12 bits of that float at a time. */
#define STRENGTH_BITS 12
#define STRENGTH_BINS (1 << STRENGTH_BITS)

typedef struct affine_rows {
    float m[3][4];
} affine_rows;

typedef struct feature_grid {
    affine_rows
        to_index;   /* From a world point less the centre, to an index that counts the margin. */
    float limit[3]; /* The index of the far margin. */
    int row, slice; /* In voxels. A 2-D features has no margin along z, and a slice of 0. */
    int first;      /* Where voxel (0, 0, 0) is. */
} feature_grid;

/* Data lies from `least` to `most`, and is neither of two values; a NaN there is none. */
typedef struct padding_rule {
    float least, most, zero, filler;
} padding_rule;

#define IS_DATA(v, rule)                                                                           \
    (((v) >= (rule).least) & ((v) <= (rule).most) & ((v) != (rule).zero) & ((v) != (rule).filler))

/* Averages boxes of voxels, leaving out padding. Each is first clamped to [low, high], and becomes
 * (value - low) * gain. */
typedef struct bin_plan {
    int factor[3], start[3];
    padding_rule padding;
    float low, high, gain;
} bin_plan;

/* Enough to find a hundredth part of an image, and few enough for the host to read at no cost. */
#define SURVEY_PROBES 8192
#define SURVEY_CORNERS 8

/* A voxel between its two neighbours along the diagonal of its slice, which a hot row or column
 * crosses only once. */
typedef struct survey_probe {
    float before, value, after;
    float inside_mask; /* 0 or 1. */
} survey_probe;

typedef struct sample_rule {
    unsigned long seed;
    unsigned int chance; /* Out of 2^32 - 1. */
    float least_strength;
    int step, start[3]; /* Of the lattice. */
    float jitter;       /* 1 spreads each sample over its voxel; 0 keeps it at the centre. */
} sample_rule;

typedef struct score_plan {
    int sample_count, stride, pose_count;
    int first_pose;      /* Launches may share a table. */
    int chunk;           /* The samples of one group. */
    int poses_per_group; /* A power of two. */
    int exponent, bins;
    /* A moving gradient whose strength is `softness` says half, and its term moves halfway to
     * `chance`. 0 weighs all alike. */
    float softness, chance;
    float quantum; /* A whole sample's count in the joint histogram. */
} score_plan;

/* A table of 32-bit words holds each pose's sums, and then the poses from byte `poses_at` on. */
#define POSE_IN(table, poses_at, index)                                                            \
    ((VXK_GLOBAL const affine_rows *)((table) + (poses_at) / 4))[index]

#endif
