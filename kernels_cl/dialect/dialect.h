/* The portable dialect, on top of a backend's prelude. The host defines VXK_GPU (0 for the CPU
 * variant), VXK_HAS_F64 and VXK_LONG_AXIS. Users' kernels see all of this, so names stay. */
#include "dialect/layout.h"

typedef uchar vxk_u8;
typedef signed char vxk_i8;
typedef ushort vxk_u16;
typedef short vxk_i16;
typedef uint vxk_u32;
typedef int vxk_i32;
typedef float vxk_f32;
#if VXK_HAS_F64
typedef double vxk_f64;
#else
/* Doubles that VXK_WITHOUT only hides would still compile. */
#define double this_device_has_no_doubles
#endif

/* For the last argument of VXK_KERNEL_SIZED: the `occupancy.wanted` of the host's vxki_form. */
#ifndef VXK_RESIDENT
#define VXK_RESIDENT 1
#endif

#define VXK_UNROLL _Pragma("unroll")
/* Before a long loop over memory: several loads in flight on a GPU, and vectors on a CPU. */
#if VXK_GPU
#define VXK_STREAM _Pragma("unroll 8")
#else
#define VXK_STREAM _Pragma("clang loop vectorize(enable)")
#endif
#define VXK_ALIGNED __attribute__((aligned(16)))
/* Two steps, so that arguments which are macros expand before they are joined. */
#define VXK_PASTE_NOW(a, b) a##b
#define VXK_PASTE(a, b) VXK_PASTE_NOW(a, b)

/* A grid that is too long for the device's y or z runs with that axis and x traded. */
#define VXK_DEVICE_AXIS(axis) ((axis) == 0 ? VXK_LONG_AXIS : (axis) == VXK_LONG_AXIS ? 0 : (axis))
#define vxk_group_id(axis) vxk_device_group_id(VXK_DEVICE_AXIS(axis))
#define vxk_group_count(axis) vxk_device_group_count(VXK_DEVICE_AXIS(axis))
#define vxk_global_id(axis) (vxk_group_id(axis) * vxk_group_size(axis) + vxk_local_id(axis))

#include "dialect/groups.h"

/* The index in the buffer of voxel (0, y, z). */
VXK_FN long vxk_row(vxk_layout layout, int y, int z)
{
    return layout.offset + y * layout.row + z * layout.slice;
}

#include "dialect/interpolation.h"

/* Nested, these visit every voxel once: a few for each GPU item, whole rows for a CPU item. */
#if VXK_GPU
/* A loop that runs once or not at all, since only a `for` can declare y and z for its body. */
#define VXK_FOR_ROWS(y, z, layout)                                                                 \
    for (int z = vxk_group_id(2), y = vxk_global_id(1), vxk_once = y < (layout).ny; vxk_once;      \
         vxk_once = 0)
/* An item's voxels lie a group's width apart, so that neighbours read neighbouring addresses. */
#define VXK_FOR_X(x, count)                                                                        \
    VXK_UNROLL                                                                                     \
    for (int vxk_step = 0, x = vxk_group_id(0) * VXK_GPU_LANES * VXK_GPU_STEPS + vxk_local_id(0);  \
         vxk_step < VXK_GPU_STEPS; vxk_step++, x += VXK_GPU_LANES)                                 \
        if (x < (count))
#else
#define VXK_FOR_ROWS(y, z, layout)                                                                 \
    for (int z = vxk_group_id(2), y = vxk_group_id(1) * VXK_CPU_ROWS,                              \
             vxk_end = min(y + VXK_CPU_ROWS, (layout).ny);                                         \
         y < vxk_end; y++)
#define VXK_FOR_X(x, count) for (int x = 0; x < (count); x++)
#endif
