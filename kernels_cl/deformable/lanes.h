/* One text for both forms of a kernel: a `floats` is one value on a GPU, and a vector along x on a
 * CPU. Comparisons give `ints`, which ?:, && and || take in either form.
 *
 * On noisy images, 200 steps grow a difference of one rounding to 0.1 mm. So every device must give
 * the same bits: nothing is fused, and division, roots and exponentials, which drivers round as
 * they like, are built here from products and sums. */
#ifndef VXK_DEFORMABLE_LANES_H
#define VXK_DEFORMABLE_LANES_H

#include "deformable/plan.h"

#if !VXK_CUDA /* There, -DVXK_UNFUSED does it. */
#pragma OPENCL FP_CONTRACT OFF
#endif

#if VXK_GPU

#define LANES 1
typedef float floats;
typedef int ints;

#define load(place) (*(place))
#define store(place, value) (*(place) = (value))
#define load_ints(place) (*(place))
#define store_ints(place, value) (*(place) = (value))
#define to_floats(value) ((float)(value))
#define to_ints(value) ((int)(value))
#define bits_of(value) as_int(value)
#define from_bits(value) as_float((uint)(value))
#define lane_numbers(first) (first)
#define gather_ints(from, index) ((from)[index])

VXK_FN void gather_pairs(VXK_GLOBAL const float *from, ints index, floats *first, floats *second)
{
    *first = from[index];
    *second = from[index + 1];
}

/* Visits `rows` rows of `width` values in each slice. A group runs on from one row into the next,
 * so that short rows leave no item idle. */
#define FOR_LANES(x, y, z, width, rows)                                                            \
    for (int item = vxk_global_id(0), y = item / (width), x = item - y * (width),                  \
             z = vxk_group_id(2), once = y < (rows);                                               \
         once; once = 0)

#else

#include "primitives/vectors.h"

#define LANES DEFORM_VECTOR
typedef float16 floats;
typedef int16 ints;
typedef int loose_ints __attribute__((ext_vector_type(16), aligned(4)));
typedef float loose_pair __attribute__((ext_vector_type(2), aligned(4)));

#define load(place) vxk_load16(place)
#define store(place, value) vxk_store16(place, value)
#define load_ints(place) ((int16)(*(VXK_GLOBAL const loose_ints *)(place)))
#define store_ints(place, value) (*(VXK_GLOBAL loose_ints *)(place) = (value))
#define to_floats(value) __builtin_convertvector(value, float16)
#define bits_of(value) as_int16(value)
#define from_bits(value) as_float16(value)
#define to_ints(value) __builtin_convertvector(value, int16)
#define lane_numbers(first)                                                                        \
    ((first) + (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))

#define EACH_OF_8(of, i)                                                                           \
    of(i.s0), of(i.s1), of(i.s2), of(i.s3), of(i.s4), of(i.s5), of(i.s6), of(i.s7)

VXK_FN ints gather_ints(VXK_GLOBAL const int *from, ints index)
{
#define ONE(i) from[i]
    return (int16)(EACH_OF_8(ONE, index.lo), EACH_OF_8(ONE, index.hi));
#undef ONE
}

VXK_FN void gather_pairs(VXK_GLOBAL const float *from, ints index, floats *first, floats *second)
{
#define PAIR(i) ((float2)(*(VXK_GLOBAL const loose_pair *)(from + (i))))
    const float16 low = (float16)(EACH_OF_8(PAIR, index.lo));
    const float16 high = (float16)(EACH_OF_8(PAIR, index.hi));
#undef PAIR
    *first = (float16)(low.even, high.even);
    *second = (float16)(low.odd, high.odd);
}

#define FOR_LANES(x, y, z, width, rows)                                                            \
    for (int z = vxk_group_id(2), y = vxk_group_id(1) * VXK_CPU_ROWS,                              \
             last_row = min(y + VXK_CPU_ROWS, (rows));                                             \
         y < last_row; y++)                                                                        \
        for (int x = 0; x < (width); x += LANES)

#endif

#define all_lanes(value) ((floats)(value))
#define is_data(value) ((value) == (value))
#define or_zero(condition, value) ((condition) ? (value) : all_lanes(0.0f))
#define or_nan(condition, value) ((condition) ? (value) : all_lanes(NAN))

/* PoCL's own fmin() and fmax() are slow. These give `b` if either is NaN. */
VXK_FN floats lesser(floats a, floats b)
{
    return a < b ? a : b;
}

VXK_FN floats greater(floats a, floats b)
{
    return a > b ? a : b;
}

VXK_FN floats blend(floats a, floats b, floats share_of_b)
{
    return a + share_of_b * (b - a);
}

/* 1 / sqrt(value) of a normal, positive value, to 2e-7. Halving the exponent gives a first guess
 * that is good to 3.5%, and each of Newton's steps squares the error. */
VXK_FN floats inverse_root(floats value)
{
    const floats half_value = 0.5f * value;
    floats root = from_bits(0x5F375A86 - (bits_of(value) >> 1));
    VXK_UNROLL
    for (int step = 0; step < 3; step++)
        root = root * (1.5f - half_value * root * root);
    return root;
}

VXK_FN floats reciprocal(floats value)
{
    const floats root = inverse_root(value);
    return root * root;
}

/* exp(-value) from 0 to 16, to 1e-4: a short series for a sixteenth, squared four times. */
VXK_FN floats decay(floats value)
{
    const floats x = value * (1.0f / 16);
    floats power = 1.0f - x * (1.0f - x * (0.5f - x * (1.0f / 6 - x * (1.0f / 24))));
    VXK_UNROLL
    for (int step = 0; step < 4; step++)
        power *= power;
    return power;
}

/* 1 / stride, for 1, 2 or 4. */
VXK_FN float per_stride(int stride)
{
    return stride == 1 ? 1.0f : stride == 2 ? 0.5f : 0.25f;
}

VXK_FN long volume_row(volume_shape shape, int y, int z)
{
    return ((long)z * shape.n[1] + y) * shape.pitch;
}

/* The distance between the components of an array of nodes, and the start of one of its rows. */
VXK_FN long node_plane(lattice l)
{
    return (long)l.nodes[2] * l.nodes[1] * l.pitch;
}

VXK_FN long node_row(lattice l, int y, int z)
{
    return (long)(z * l.nodes[1] + y + 1) * l.pitch;
}

/* The same for an array of voxels. A row's phases follow each other, `pitch` apart. */
VXK_FN long voxel_plane(lattice l)
{
    return (long)l.voxels[2] * l.voxels[1] * l.stride[0] * l.pitch;
}

VXK_FN long voxel_row(lattice l, int y, int z)
{
    return (long)((z * l.voxels[1] + y) * l.stride[0] + 1) * l.pitch;
}

#endif
