/* What the host and the kernels of the reductions pass to each other. */
#ifndef VXK_REDUCE_TABLES_H
#define VXK_REDUCE_TABLES_H

/* One group's result in range.cl. */
typedef struct range_part {
    long low, high;         /* Keys. */
    long low_run, high_run; /* The first runs that hold them. */
    long count;             /* Of the selected pixels. */
} range_part;

/* The result of extremes.cl: the least, and then the greatest. */
typedef struct extremes_found {
    long keys[2];
    long indices[2]; /* In a dense array. */
    long count;
} extremes_found;

#define LOCAL_BINS 4096 /* What one group counts in: 16 KiB, which every device has. */
#define MOST_BINS 65536

/* How histogram.cl estimates a pixel's place, in bins from the lowest edge. */
typedef struct bin_scale {
    float low, bins_per_unit;
    float doubt; /* The most by which the estimate can be wrong. */
} bin_scale;

#define DIGIT_BITS 11 /* Three passes for a float. */
#define DIGIT_VALUES (1 << DIGIT_BITS)
#define SHARE_BITS 62 /* Shares and weights are fractions with this many bits. */

/* The bits of a key that lie below the digit of a pass. The last digit may be short. */
#define DIGIT_SHIFT(key_bits, pass)                                                                \
    ((key_bits) > DIGIT_BITS * ((pass) + 1) ? (key_bits)-DIGIT_BITS * ((pass) + 1) : 0)

/* The state of percentile.cl after a pass, for the lower and the upper of its two ranks. */
typedef struct rank_search {
    long places[2]; /* The digits found so far, of the key's distance from the least key. */
    long ranks[2];  /* Among the pixels that have those digits. */
    long upper_weight;
    long count, nan_count;
} rank_search;

/* How moments_fixed.cl turns pixels into integers. */
typedef struct fixed_scale {
    long pivot; /* In units. */
    int unit;   /* Pixels are counted in units of 2 to this power. */
    int lift;   /* Deviations are shifted up this far, since squares keep only their high half. */
} fixed_scale;

/* The sums that one group of it gives. Each is 2^32 times its high half, plus its low half. */
typedef struct fixed_moments {
    long deviations_high, deviations_low;
    long squares_high, squares_low;
} fixed_moments;

#endif
