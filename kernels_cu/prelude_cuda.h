/* The portable dialect's foundation in CUDA: the names of prelude_opencl.h, and the parts of
 * OpenCL C's library that CUDA lacks. */
#define VXK_CUDA 1
#ifdef VXK_TYPES_ONLY /* The host asks what a kernel takes, so no code need be made. */
#define VXK_KERNEL static __device__
#define VXK_KERNEL_SIZED(x, y, resident) VXK_KERNEL
#else
#define VXK_KERNEL extern "C" __global__
#define VXK_KERNEL_SIZED(x, y, resident)                                                           \
    extern "C" __global__ __launch_bounds__((x) * (y), resident)
#endif
#define VXK_FN static __device__ __forceinline__
#define VXK_GLOBAL
#define VXK_LOCAL __shared__
#define VXK_LOCAL_POINTER
#define VXK_RESTRICT __restrict__
#define VXK_BARRIER() __syncthreads()

#define VXK_PICK(from, axis) ((int)((axis) == 0 ? (from).x : (axis) == 1 ? (from).y : (from).z))
#define vxk_device_group_id(axis) VXK_PICK(blockIdx, axis)
#define vxk_device_group_count(axis) VXK_PICK(gridDim, axis)
#define vxk_local_id(axis) VXK_PICK(threadIdx, axis)
#define vxk_group_size(axis) VXK_PICK(blockDim, axis)

#define vxk_float2(x, y) make_float2(x, y)
#define vxk_float4(x, y, z, w) make_float4(x, y, z, w)

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

/* NVRTC has no math.h, float.h or limits.h. */
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define M_PI_F 3.14159265358979f

/* For 32-bit integers, in global or local memory. */
#define atomic_add(place, amount) atomicAdd(place, amount)
#define atomic_inc(place) atomicAdd(place, 1)
#define atomic_min(place, value) atomicMin(place, value)
#define atomic_max(place, value) atomicMax(place, value)
#define atomic_or(place, bits) atomicOr(place, bits)

VXK_FN int as_int(float value)
{
    return __float_as_int(value);
}

VXK_FN uint as_uint(float value)
{
    return __float_as_uint(value);
}

VXK_FN float as_float(uint bits)
{
    return __uint_as_float(bits);
}

template <typename Number> VXK_FN Number clamp(Number value, Number low, Number high)
{
    return min(max(value, low), high);
}

/* CUDA's vectors have no arithmetic of their own. */
VXK_FN float4 operator+(float4 a, float4 b)
{
    return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

VXK_FN float4 operator-(float4 a, float4 b)
{
    return make_float4(a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w);
}

VXK_FN float4 operator*(float scale, float4 a)
{
    return make_float4(scale * a.x, scale * a.y, scale * a.z, scale * a.w);
}
