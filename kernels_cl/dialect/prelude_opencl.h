/* The portable dialect's foundation in OpenCL C. prelude_cuda.h defines the same names. */
#if VXK_HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define VXK_CUDA 0
#define VXK_KERNEL __kernel
/* A kernel that is always launched in groups of x by y items. `resident` is how many such groups
 * should fit a compute unit; only CUDA takes the hint. The host defines VXK_UNSIZED along with a
 * limit on registers, which NVIDIA's compiler ignores for a kernel that requires a group size. */
#ifdef VXK_UNSIZED
#define VXK_KERNEL_SIZED(x, y, resident) __kernel
#else
#define VXK_KERNEL_SIZED(x, y, resident) __kernel __attribute__((reqd_work_group_size(x, y, 1)))
#endif
/* Mesa's rusticl (seen in 25.0) miscompiles functions that pass structs, if clang has inlined them;
 * it inlines all by itself later. Of the compilers for SPIR, only it undefines the general macros.
 */
#if (defined(__SPIRV64__) || defined(__SPIR64__)) && !defined(__SPIRV__) && !defined(__SPIR__)
#define VXK_FN static inline __attribute__((unused))
#else
#define VXK_FN static inline __attribute__((always_inline, unused))
#endif
#define VXK_GLOBAL __global
#define VXK_LOCAL __local         /* Declares an array that the group shares. */
#define VXK_LOCAL_POINTER __local /* Qualifies a pointer into one. */
#define VXK_RESTRICT restrict
#define VXK_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

/* The host asks the sizes of types, so the kernels become functions that nothing calls. */
#ifdef VXK_TYPES_ONLY
#undef VXK_KERNEL
#undef VXK_KERNEL_SIZED
#undef VXK_LOCAL
#undef VXK_LOCAL_POINTER
#define VXK_KERNEL static
#define VXK_KERNEL_SIZED(x, y, resident) static
#define VXK_LOCAL
#define VXK_LOCAL_POINTER
#endif

#define vxk_device_group_id(axis) ((int)get_group_id(axis))
#define vxk_device_group_count(axis) ((int)get_num_groups(axis))
#define vxk_local_id(axis) ((int)get_local_id(axis))
#define vxk_group_size(axis) ((int)get_local_size(axis))

#define vxk_float2(x, y) ((float2)(x, y))
#define vxk_float4(x, y, z, w) ((float4)(x, y, z, w))
