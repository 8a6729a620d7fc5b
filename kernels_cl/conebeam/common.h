/* What the cone-beam kernels share. */
#ifndef VXK_CONE_COMMON_H
#define VXK_CONE_COMMON_H

#include "conebeam/cone.h"

/* An affine member of a view's struct, at the place (v, u) about the detector's centre. */
#define CONE_AFFINE(terms, index, v, u)                                                            \
    fma((terms)[2] index, u, fma((terms)[1] index, v, (terms)[0] index))

VXK_FN long box_index(cone_box box, int i, int j, int k)
{
    return box.offset + i * box.step[0] + j * box.step[1] + k * box.step[2];
}

/* The place of a voxel or pixel, counted from the middle of its axis. */
VXK_FN float about_centre(int index, int count)
{
    return (float)index - 0.5f * (float)(count - 1);
}

/* NaN gives `low`, so that an index made from the result is safe. */
VXK_FN float bounded(float value, float low, float high)
{
    value = value > low ? value : low;
    return value < high ? value : high;
}

VXK_FN float blend(float from, float to, float fraction)
{
    return fma(fraction, to - from, from);
}

#endif
