/* What the kernels of movies share, with each other and with the host. They are compiled as users'
 * kernels, which cannot include an embedded file, so the host gives this as their preamble. */
#ifndef VXK_MOVIE_PLAN_H
#define VXK_MOVIE_PLAN_H

/* The pixel types that kernels read as they are: the values of vxk_type. */
enum {
    RAW_U8 = 1,
    RAW_I8 = 2,
    RAW_U16 = 3,
    RAW_I16 = 4,
    RAW_F32 = 7
};

/* A vxk_orientation, less 1. The flips are those of the reference's own axes. */
enum {
    TURN_FLIPS_X = 1,
    TURN_FLIPS_Y = 2,
    TURN_TRANSPOSES = 4,
    TURN_COUNT = 8
};

/* The sums that compare the steps between neighbouring pixels, in a movie and in a reference. */
enum {
    STEPS_PRODUCT,
    STEPS_PRODUCT_SQUARED,
    STEPS_REFERENCE_SQUARED,
    STEPS_SUMS
};

/* The sums over a cross-spectrum C that describe its correlation at zero offset. Frequencies are
 * in cycles per patch. The imaginary part of an aligned C is pure noise, and so measures it. */
enum {
    PEAK_HEIGHT,   /* Re C */
    PEAK_SLOPE_X,  /* kx Im C */
    PEAK_SLOPE_Y,  /* ky Im C */
    PEAK_CURVE_XX, /* kx kx Re C */
    PEAK_CURVE_YY,
    PEAK_CURVE_XY,
    PEAK_NOISE,   /* (Im C)^2 */
    PEAK_NOISE_X, /* (kx Im C)^2 */
    PEAK_NOISE_Y,
    PEAK_SUMS
};

/* Which of what the frames of a patch share counts as evidence. */
typedef enum evidence_kind {
    EVIDENCE_OF_ALL,
    EVIDENCE_OF_MOVING, /* Only what nothing that stands still could explain. */
    /* Only what nothing that moves by the shifts could explain. It is weighted by the square of
     * the frequency, as is its pull on the shifts. */
    EVIDENCE_OF_STILL,
    /* The same, less what moves twice as far. A specimen that fades or changes gives as much of the
     * one as of the other, so this sees only a pattern; but it needs more motion. */
    EVIDENCE_OF_PATTERN
} evidence_kind;

/* The slices of the evidence, which are weighted powers. */
enum {
    POWER_EXCESS,   /* Over what noise gives. */
    POWER_NOISE,    /* What noise gives. */
    POWER_OF_WHOLE, /* The excess that all the frames' common signal would give, were it of the
                       kind. */
    POWER_SLICES
};

/* Spectra of `frames` cuts of each patch, and the frequencies of them that are used. */
typedef struct movie_band {
    int columns, rows; /* Of one spectrum, in complex numbers. */
    int most_x, most_y;
    int frames;
    int without_pattern; /* The mean of the unaligned frames has been taken off each. */
} movie_band;

/* The motion of one frame: for x and for y, the factors of 1, X, X^2, Y, Y^2 and X Y. */
typedef struct frame_motion {
    float of[2][6];
} frame_motion;

#ifdef VXK_FN
/* A kernel that is launched over 1 x 1 x n voxels gets one group for each z, in either form. */
#define GROUP_ITEMS (VXK_GPU ? VXK_GPU_LANES * VXK_GPU_ROWS : 1)
#define GROUP_COLUMNS(x, first, end)                                                               \
    for (int x = (first) + (VXK_GPU ? vxk_local_id(0) : 0); x < (end);                             \
         x += VXK_GPU ? VXK_GPU_LANES : 1)
#define GROUP_ROWS(y, first, end)                                                                  \
    for (int y = (first) + (VXK_GPU ? vxk_local_id(1) : 0); y < (end);                             \
         y += VXK_GPU ? VXK_GPU_ROWS : 1)

/* Adds up each of the items' `count` private `sums`, in a fixed order, and stores the totals.
 * `shared` has `count` * GROUP_ITEMS floats. */
VXK_FN void store_group_sums(VXK_GLOBAL float *totals, const float *sums, int count,
                             VXK_LOCAL_POINTER float *shared)
{
    const int item = VXK_GPU ? vxk_local_index() : 0;
    VXK_UNROLL
    for (int i = 0; i < count; i++)
        shared[i * GROUP_ITEMS + item] = sums[i];
    VXK_BARRIER();
    for (int half_way = GROUP_ITEMS / 2; half_way > 0; half_way /= 2) {
        for (int i = 0; i < count && item < half_way; i++)
            shared[i * GROUP_ITEMS + item] += shared[i * GROUP_ITEMS + item + half_way];
        VXK_BARRIER();
    }
    for (int i = item; i < count; i += GROUP_ITEMS)
        totals[i] = shared[i * GROUP_ITEMS];
}

/* 32 well mixed bits, by two rounds of xor-shift and multiplication. */
VXK_FN uint scramble(uint bits)
{
    bits = (bits ^ bits >> 16) * 0x7feb352du;
    bits = (bits ^ bits >> 15) * 0x846ca68bu;
    return bits ^ bits >> 16;
}

VXK_FN uint random_at(int x, int y, uint seed)
{
    return scramble((uint)x + scramble((uint)y + scramble(seed)));
}

/* The signed frequency of row `y` of a spectrum. */
VXK_FN int frequency_of_row(int y, int rows)
{
    return 2 * y > rows ? y - rows : y;
}
#endif

#endif
