/* For a native kernel whose grid runs with x and VXK_LONG_AXIS traded, because it is too long for
 * the device's y or z: the built-in variables read as if it did not. */
#include "dialect/layout.h"

template <typename Triple> static __device__ __forceinline__ Triple vxk_untraded(Triple v)
{
    return VXK_LONG_AXIS == 1 ? Triple{v.y, v.x, v.z} : Triple{v.z, v.y, v.x};
}

#define blockIdx (vxk_untraded<uint3>(::blockIdx))
#define gridDim (vxk_untraded<dim3>(::gridDim))
