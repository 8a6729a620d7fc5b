/* Adding to a 64-bit integer that many items share. */
#ifndef VXK_WIDE_SUMS_H
#define VXK_WIDE_SUMS_H

#include "primitives/compilers.h"

/* From 32-bit atomics, which are all that OpenCL promises. */
VXK_FN void add_to_sum(VXK_GLOBAL uint *sum, long amount)
{
    const uint low = (uint)amount, before = atomic_add(sum, low);
    const uint high = (uint)((ulong)amount >> 32) + (before + low < before);
    if (high)
        atomic_add(sum + 1, high);
}

/* A compiler that targets SPIR may name the extension whatever the device has. */
#if defined(cl_khr_int64_base_atomics) && !MAY_BE_RUSTICL
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define HAS_WIDE_ATOMICS 1
#else
#define HAS_WIDE_ATOMICS 0
#endif

/* The same in one step where the device can, which then need not wait for the old value. */
VXK_FN void add_to_long(VXK_GLOBAL long *sum, long amount)
{
#if VXK_CUDA
    atomicAdd((unsigned long long *)sum, (unsigned long long)amount);
#elif HAS_WIDE_ATOMICS
    atom_add(sum, amount);
#else
    add_to_sum((VXK_GLOBAL uint *)sum, amount);
#endif
}

#endif
