/* Shared by the peak kernels and the host. */
#ifndef VXK_PEAKS_H
#define VXK_PEAKS_H

#define PEAK_MOST_MOVES 10 /* Of a fit, each by at most one voxel along each axis. */

/* The values of vxk_peak_fit. */
#define PEAK_CONVERGED 0
#define PEAK_FAILED 1
#define PEAK_SKIPPED 2
#define PEAK_FAINT 3 /* No result: it stands clear of the noise, but under the threshold. */

/* The tile of one group that looks for extrema. */
#define PEAK_GROUP_X 64
#define PEAK_GROUP_Y 4
#define PEAK_ROWS 4 /* Of one GPU item. */
#define PEAK_TILE_Y (PEAK_GROUP_Y * PEAK_ROWS)
#define PEAK_TILE_Z 24  /* At most 32, since an item keeps a bit for each slice. */
#define PEAK_RESIDENT 4 /* Groups that should share a GPU's compute unit. */

/* Boxes are in the voxels of the block, and exclude their ends. */
typedef struct peak_search {
    long first_voxel, row, slice; /* The block's start and strides in the whole volume. */
    int start[3], end[3];         /* Of the extrema; off the faces. */
    int keep_start[3], keep_end[3];
    float scan_threshold;             /* The lesser of extremum_threshold and faint_floor. */
    float extremum_threshold;         /* For the value of a voxel, to be fitted. */
    float threshold;                  /* For the value of a fit, to be kept. */
    float faint_floor, faint_ceiling; /* Between which a peak that is not kept counts as faint. */
    int fits;                         /* Zero leaves the peaks on their voxels. */
    unsigned capacity;                /* Of the table of peaks. */
    int unused;                       /* Pads the struct alike for every compiler. */
} peak_search;

/* The counters of a search. */
#define PEAK_RECORDS 0
#define PEAK_FAINT_RECORDS 1
#define PEAK_COUNTERS 2

typedef struct peak_record {
    long key; /* Twice the voxel's index in the whole volume, plus 1 if the peak is dark. */
    float offset[3], value;
    int fit;
    /* Whether the fit moved, or a neighbour is level with the extremum. Of two duplicates, at
     * least one has this. */
    short crowded;
    short merged; /* For the host. */
} peak_record;

#endif
