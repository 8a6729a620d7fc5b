/* What the cone-beam kernels share. */
#ifndef VXK_CONE_COMMON_H
#define VXK_CONE_COMMON_H

#include "conebeam/cone.h"

/* An affine member of a view's struct, at the place (v, u) about the detector's centre. */
#define CONE_AFFINE(terms, index, v, u)                                                            \
    fma((terms)[2] index, u, fma((terms)[1] index, v, (terms)[0] index))

/* Visits a square tile across the first two axes, so that a transposition stays in the cache. */
#define TILE_END(axis, box) min((vxk_group_id(axis) + 1) * CONE_COPY_TILE, (box).size[axis])
#define FOR_TILE(i, axis, box)                                                                     \
    for (int i = vxk_group_id(axis) * CONE_COPY_TILE + vxk_local_id(axis);                         \
         i < TILE_END(axis, box); i += vxk_group_size(axis))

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

/* Clamped to 0 to 1, which NVIDIA's cards do for free with the operation before it. */
VXK_FN float saturated(float value)
{
#if VXK_CUDA
    value = __saturatef(value);
#elif defined(__NV_CL_C_VERSION)
    asm("cvt.sat.f32.f32 %0, %0;" : "+f"(value));
#else
    value = clamp(value, 0.0f, 1.0f);
#endif
    return value;
}

/* Within two units of the last place, as any division of OpenCL's is. CUDA's own is exact, and
 * several times slower. */
VXK_FN float reciprocal(float value)
{
#if VXK_CUDA || defined(__NV_CL_C_VERSION)
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / value;
#endif
}

VXK_FN float blend(float from, float to, float fraction)
{
    return fma(fraction, to - from, from);
}

#endif
