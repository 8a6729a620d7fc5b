/* DLPack's structs, from its own header of any release. */
#ifndef VXKI_DLPACK_TENSOR_H
#define VXKI_DLPACK_TENSOR_H

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <voxkern/dlpack.h>

/* Debian 12 and Ubuntu 24.04 have a header from before 1.0, while consumers ask for 1.0's struct.
 * The Python tests check this layout against NumPy's, in both directions. */
#ifndef DLPACK_MAJOR_VERSION
#define DLPACK_FLAG_BITMASK_READ_ONLY 1U
struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif

static inline uint8_t vxki_dlpack_type_code(vxk_type type)
{
    if (type == VXK_F32 || type == VXK_F64)
        return kDLFloat;
    const bool is_signed = type == VXK_I8 || type == VXK_I16 || type == VXK_I32;
    return is_signed ? kDLInt : kDLUInt;
}

static inline DLDataType vxki_dlpack_type(vxk_type type)
{
    return (DLDataType){.code = vxki_dlpack_type_code(type),
                        .bits = (uint8_t)(8 * vxk_type_size(type)),
                        .lanes = 1};
}

#endif
