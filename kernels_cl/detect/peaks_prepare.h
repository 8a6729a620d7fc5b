/* Shared by peaks_prepare.cl and the host. */
#ifndef VXK_PEAKS_PREPARE_H
#define VXK_PEAKS_PREPARE_H

#define SAMPLE_PLACES 512 /* Enough for a median within about 5% of the noise. */
#define SAMPLE_GROUP 64   /* Items; it divides the number of values. */
#define SAMPLE_VALUES 3   /* Of a place: its voxel, and one to either side along x. */

/* Each value has a place of its own in the volume, so that blocks take the same sample as the whole
 * however they are cut. This gives the place along an axis of `length` voxels. The steps are those
 * of Roberts' R3 sequence, in units of 2^-32, which spreads any number of places evenly. */
#define SAMPLE_COORDINATE(place, step, length)                                                     \
    ((int)((long)(0x80000000u + (unsigned)(place) * (step)) * (length) >> 32))
#define SAMPLE_STEP_X 3518319155u
#define SAMPLE_STEP_Y 2882110345u
#define SAMPLE_STEP_Z 2360945575u

/* The x of a place's value, which goes round the ends of the row. */
#define SAMPLE_X(place, value, lag, length)                                                        \
    ((int)((SAMPLE_COORDINATE(place, SAMPLE_STEP_X, length) + (long)((value)-1) * (lag) +          \
            (length)) %                                                                            \
           (length)))

typedef struct sample_layout {
    int size[3];  /* Of the volume. */
    int start[3]; /* Of the block in it. */
    int lag;      /* Between the values of a place; less than size[0]. */
} sample_layout;

typedef struct repair_rules {
    int fills;                 /* Voxels with no data take their neighbours' value. */
    int drops_low, drops_high; /* Voxels at that extreme have no data. */
    int wraps;
    float spike_margin; /* What a hot or dead pixel stands out by, at least; infinite for none. */
} repair_rules;

#endif
