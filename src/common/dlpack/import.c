/* Images over other libraries' tensors. */
#include "common/base.h"
#include "tensor.h"

#include <inttypes.h>
#include <voxkern/cuda.h>

enum {
    DLPACK_BOOL = 6 /* One byte, 0 or 1. Older headers have no name for it. */
};

static vxk_status find_type(DLDataType given, int32_t *type)
{
    if (given.code == DLPACK_BOOL)
        given.code = kDLUInt;
    for (*type = VXK_U8; *type <= VXK_F64; ++*type) {
        const DLDataType ours = vxki_dlpack_type((vxk_type)*type);
        if (given.code == ours.code && given.bits == ours.bits && given.lanes == ours.lanes)
            return VXK_OK;
    }
    /* In the order of DLDataTypeCode. */
    static const char *const names[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
    return vxki_fail(VXK_ERR_ARG,
                     "the tensor's type is %s%d%s; convert it to float32, float64, or integers of "
                     "8, 16 or 32 bits",
                     given.code < VXKI_COUNT(names) ? names[given.code] : "other", given.bits,
                     given.lanes == 1 ? "" : " in vectors");
}

static vxk_status describe(const DLTensor *tensor, vxk_image_desc *desc)
{
    vxk_status st;
    *desc = (vxk_image_desc){0};
    VXKI_REQUIRE((tensor->ndim == 2 || tensor->ndim == 3) && tensor->shape, VXK_ERR_ARG,
                 "the tensor has %d axes; use 2 (y, x) or 3 (z, y, x)", tensor->ndim);
    VXKI_TRY(find_type(tensor->dtype, &desc->type));
    int64_t dense = 1; /* The stride that the axis has in a contiguous tensor. */
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        const int64_t length = tensor->shape[axis];
        VXKI_REQUIRE(length >= 1 && length <= VXK_MAX_BYTES / dense, VXK_ERR_ARG,
                     "the tensor has %" PRId64 " elements along axis %d, so it is %s", length, axis,
                     length < 1 ? "empty" : "too large");
        /* Producers put anything in the stride of an axis of one element. */
        const bool contiguous = !tensor->strides || length == 1 || tensor->strides[axis] == dense;
        VXKI_REQUIRE(contiguous, VXK_ERR_ARG,
                     "the tensor's stride along axis %d is %" PRId64 ", not %" PRId64
                     "; make it contiguous first",
                     axis, tensor->strides[axis], dense);
        desc->size[tensor->ndim - 1 - axis] = length;
        dense *= length;
    }
done:
    return st;
}

static vxk_status wrap(vxk_context *ctx, const DLTensor *tensor, vxk_access access,
                       vxk_release_fn release, void *owner, vxk_image **image, int32_t *rank)
{
    vxk_status st;
    vxk_image_desc desc;
    VXKI_TRY(describe(tensor, &desc));
    void *pixels = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    const DLDeviceType place = tensor->device.device_type;
    if (place == kDLCPU || place == kDLCUDAHost) {
        VXKI_TRY(vxk_image_wrap(&desc, pixels, access, release, owner, image));
    } else {
        VXKI_REQUIRE(place == kDLCUDA || place == kDLCUDAManaged, VXK_ERR_UNSUPPORTED,
                     "the tensor is on a kind of device that voxkern cannot reach (its "
                     "DLDeviceType is %d); move it to the host or to CUDA",
                     (int)place);
        VXKI_TRY(vxk_cuda_wrap(ctx, &desc, pixels, access, release, owner, image));
    }
    if (rank)
        *rank = tensor->ndim;
done:
    return st;
}

static void give_back(void *tensor)
{
    vxk_dlpack_release(tensor);
}

static void give_back_legacy(void *tensor)
{
    vxk_dlpack_release_legacy(tensor);
}

vxk_status vxk_dlpack_import(vxk_context *ctx, struct DLManagedTensorVersioned *tensor,
                             vxk_access access, vxk_image **image, int32_t *rank)
{
    vxk_status st;
    VXKI_REQUIRE(tensor && image, VXK_ERR_ARG, "%s: tensor or image is NULL", __func__);
    *image = NULL;
    VXKI_REQUIRE(tensor->version.major == 1, VXK_ERR_UNSUPPORTED,
                 "the tensor is of DLPack %u; ask its producer for version 1",
                 tensor->version.major);
    VXKI_REQUIRE(!(access & VXK_WRITE) || !(tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY),
                 VXK_ERR_ARG, "the tensor is read-only, and cannot be imported for writing");
    st = wrap(ctx, &tensor->dl_tensor, access, give_back, tensor, image, rank);
done:
    return st;
}

vxk_status vxk_dlpack_import_legacy(vxk_context *ctx, struct DLManagedTensor *tensor,
                                    vxk_access access, vxk_image **image, int32_t *rank)
{
    if (!tensor || !image)
        return vxki_fail(VXK_ERR_ARG, "%s: tensor or image is NULL", __func__);
    *image = NULL;
    return wrap(ctx, &tensor->dl_tensor, access, give_back_legacy, tensor, image, rank);
}

void vxk_dlpack_release(struct DLManagedTensorVersioned *tensor)
{
    if (tensor && tensor->deleter)
        tensor->deleter(tensor);
}

void vxk_dlpack_release_legacy(struct DLManagedTensor *tensor)
{
    if (tensor && tensor->deleter)
        tensor->deleter(tensor);
}
