/* Comes before a kernel that VkFFT wrote in OpenCL C, and turns it into one of the dialect. The
 * host defines INDEX as a type that can count all of the kernel's numbers. */
#if VXK_CUDA
#define __kernel VXK_KERNEL
#define __global
#define __local __shared__
#define __constant static __device__ const
#ifdef VXK_TYPES_ONLY
#define reqd_work_group_size(x, y, z) unused
#else
#define reqd_work_group_size(x, y, z) launch_bounds((x) * (y) * (z))
#endif
#define barrier(fence) __syncthreads()
#elif defined(POCL_DEVICE_ADDRESS_BITS) && __clang_major__ >= 17
/* As READ_ONCE of compilers.h. Older versions of PoCL do without, and keep their vectors. */
#define __local volatile __local
#endif

/* The macros are defined last, since the dialect's own use these names in OpenCL. */
VXK_FN INDEX item_in_group(int axis)
{
    return (uint)vxk_local_id(axis);
}

VXK_FN INDEX group_in_grid(int axis)
{
    return (uint)vxk_group_id(axis);
}

VXK_FN INDEX items_of_group(int axis)
{
    return (uint)vxk_group_size(axis);
}

#undef get_local_id
#undef get_group_id
#undef get_local_size
#undef get_global_id
#define get_local_id item_in_group
#define get_group_id group_in_grid
#define get_local_size items_of_group
#define get_global_id(axis) (group_in_grid(axis) * items_of_group(axis) + item_in_group(axis))
