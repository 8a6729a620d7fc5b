/* Interpolation between two columns, eight places at a time, for the CPU variants. Gathers are slow
 * on CPUs, but places that are evenly spaced fit a short window that permutes can index. */
#ifndef VXK_CONE_COLUMNS_H
#define VXK_CONE_COLUMNS_H

#include "conebeam/common.h"

/* Eight places that are no further apart than this fit a window of 16. */
#define WINDOW_SPACING 1.99f
#define EIGHT_LANES ((float8)(0, 1, 2, 3, 4, 5, 6, 7))

/* Loads and stores at any float, which the compiler makes one instruction each. */
typedef float loose8 __attribute__((ext_vector_type(8), aligned(4)));
#define load8(place) ((float8)(*(VXK_GLOBAL const loose8 *)(place)))
#define store8(place, value) (*(VXK_GLOBAL loose8 *)(place) = (value))

typedef float loose2 __attribute__((ext_vector_type(2), aligned(4)));
#define load2(place) ((float2)(*(VXK_GLOBAL const loose2 *)(place)))

VXK_FN float8 bounded8(float8 value, float low, float high)
{
    value = value > low ? value : (float8)low;
    return value < high ? value : (float8)high;
}

/* Indices are from 0 to 15. */
VXK_FN float8 window_pick(float8 low, float8 high, int8 index)
{
#ifdef __AVX2__
    const int8 is_high = index << 28 < 0; /* Bit 3, moved to the sign. */
    return is_high ? __builtin_ia32_permvarsf256(high, index)
                   : __builtin_ia32_permvarsf256(low, index);
#else
    return shuffle2(low, high, as_uint8(index));
#endif
}

/* Between from[index] and the float after it. */
VXK_FN float8 columns_gather(VXK_GLOBAL const float *from, int8 i, float8 fraction)
{
    const float16 pairs =
        (float16)(load2(from + i.s0), load2(from + i.s1), load2(from + i.s2), load2(from + i.s3),
                  load2(from + i.s4), load2(from + i.s5), load2(from + i.s6), load2(from + i.s7));
    return fraction * (pairs.odd - pairs.even) + pairs.even;
}

/* The columns are weighed and added, then sampled at `places`, which are not negative, and rise or
 * fall. With `close`, they are within WINDOW_SPACING, and 16 floats may be read from each. */
VXK_FN float8 columns_sample(VXK_GLOBAL const float *near, VXK_GLOBAL const float *far,
                             float near_weight, float far_weight, float8 places, bool close)
{
    const int8 index = __builtin_convertvector(places, int8);
    const float8 fraction = places - __builtin_convertvector(index, float8);
    if (!close)
        return near_weight * columns_gather(near, index, fraction) +
               far_weight * columns_gather(far, index, fraction);
    const int start = index.s0 < index.s7 ? index.s0 : index.s7;
    const float8 low = near_weight * load8(near + start) + far_weight * load8(far + start);
    const float8 high = near_weight * load8(near + start + 8) + far_weight * load8(far + start + 8);
    const float8 below = window_pick(low, high, index - start);
    return fraction * (window_pick(low, high, index - start + 1) - below) + below;
}

#endif
