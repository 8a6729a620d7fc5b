/* Where a voxel falls on a staged view, for the GPU variants of back projection. */
#ifndef VXK_CONE_CELLS_H
#define VXK_CONE_CELLS_H

#include "conebeam/common.h"

#define INDEX_BIAS 0x4B000000L /* The bits of 2^23. */

typedef struct pixel_cell {
    uint biased_index; /* Of the pixel at or before the place, plus INDEX_BIAS. */
    float fraction;    /* Of the way to the next pixel. */
    float coverage;    /* 1 on the detector, and falling to 0 over the pixel beyond its edge. */
} pixel_cell;

/* Rounds down by adding 2^23 - 1/2, since GPUs convert between floats and integers slowly. That is
 * one too low near 0, where all that it can reach is the frame of zeros. */
VXK_FN pixel_cell cell_at(float place, float range)
{
    place = saturated(place);
    const float shifted = fma(place, range, 0x1p23f - 0.5f);
    const float inside = fmin(fma(place, range, 1.0f - CONE_LEAD), fma(-place, range, range));
    const pixel_cell cell = {as_uint(shifted), fma(place, range, 0x1p23f - shifted),
                             clamp(inside, 0.0f, 1.0f)};
    return cell;
}

/* A row of a cone_matrix at a = 0, with one load. */
VXK_FN float row_at(VXK_GLOBAL const float *row, float b, float c)
{
    const float4 terms = *(VXK_GLOBAL const float4 *)row;
    return fma(terms.y, b, fma(terms.z, c, terms.w));
}

#endif
