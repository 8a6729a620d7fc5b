/* Tensors over our images. Each holds a lease until its deleter runs. */
#include "common/coherence/image.h"
#include "tensor.h"

#include <inttypes.h>
#include <voxkern/cuda.h>

/* The tensor with all that it points to, in one allocation. */
typedef struct exported {
    union {
        struct DLManagedTensorVersioned versioned;
        struct DLManagedTensor legacy;
    };
    int64_t shape[3], strides[3];
    vxk_context *cuda; /* NULL on the host. */
    struct vxk_lease *lease;
} exported;

static void export_close(exported *export)
{
    /* Consumers call the deleter while their work is still queued, on streams that we do not know
     * or that are gone. */
    if (export->cuda && !vxki_forked())
        export->cuda->backend->finish_device(export->cuda->queue);
    vxki_lease_close(export->lease);
    vxk_context_release(export->cuda);
    free(export);
}

static vxk_status export_open(const char *caller, vxk_context *ctx, const vxk_image *image,
                              vxk_access access, int32_t rank, exported **opened, DLTensor *tensor)
{
    vxk_status st;
    exported *export = NULL;
    vxk_context *cuda = ctx && ctx->backend->id == VXK_BACKEND_CUDA ? ctx : NULL;
    vxk_cuda_handles handles = {0};
    vxki_loan loan;
    VXKI_REQUIRE(image, VXK_ERR_ARG, "%s: image is NULL", caller);
    VXKI_REQUIRE(rank == 3 || (rank == 2 && vxki_size(image)[2] == 1), VXK_ERR_ARG,
                 "%s: rank is %d and the image has %" PRId64 " slices; use 3, or 2 for one slice",
                 caller, rank, vxki_size(image)[2]);
    if (cuda)
        VXKI_TRY(vxk_cuda_get_handles(cuda, &handles));
    VXKI_NEW(export, 1);
    VXKI_TRY(vxki_lease_open(caller, cuda, image, access, &loan));

    const vxk_layout layout = loan.layout;
    *export = (exported){.shape = {layout.nz, layout.ny, layout.nx},
                         .strides = {layout.slice, layout.row, 1},
                         .cuda = vxk_context_retain(cuda),
                         .lease = loan.lease};
    /* The offset goes into the pointer, because some consumers refuse a byte_offset. */
    const size_t offset = (size_t)layout.offset * vxk_type_size(vxki_type(image));
    const int first_axis = 3 - rank; /* A 2-D tensor leaves out z. */
    *tensor =
        (DLTensor){.data = (char *)loan.memory + offset,
                   .device = {.device_type = cuda ? kDLCUDA : kDLCPU, .device_id = handles.device},
                   .ndim = rank,
                   .dtype = vxki_dlpack_type(vxki_type(image)),
                   .shape = export->shape + first_axis,
                   .strides = export->strides + first_axis};
    *opened = export;
    return VXK_OK;
done:
    free(export);
    return st;
}

static void delete_versioned(struct DLManagedTensorVersioned *tensor)
{
    export_close(tensor->manager_ctx);
}

static void delete_legacy(struct DLManagedTensor *tensor)
{
    export_close(tensor->manager_ctx);
}

vxk_status vxk_dlpack_export(vxk_context *ctx, const vxk_image *image, vxk_access access,
                             int32_t rank, struct DLManagedTensorVersioned **tensor)
{
    vxk_status st;
    exported *export;
    DLTensor pixels;
    VXKI_REQUIRE(tensor, VXK_ERR_ARG, "%s: tensor is NULL", __func__);
    *tensor = NULL;
    VXKI_TRY(export_open(__func__, ctx, image, access, rank, &export, &pixels));
    export->versioned = (struct DLManagedTensorVersioned){
        .version = {.major = 1, .minor = 0},
        .manager_ctx = export,
        .deleter = delete_versioned,
        .flags = access == VXK_READ ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
        .dl_tensor = pixels};
    *tensor = &export->versioned;
done:
    return st;
}

vxk_status vxk_dlpack_export_legacy(vxk_context *ctx, const vxk_image *image, vxk_access access,
                                    int32_t rank, struct DLManagedTensor **tensor)
{
    vxk_status st;
    exported *export;
    DLTensor pixels;
    VXKI_REQUIRE(tensor, VXK_ERR_ARG, "%s: tensor is NULL", __func__);
    *tensor = NULL;
    VXKI_TRY(export_open(__func__, ctx, image, access, rank, &export, &pixels));
    export->legacy = (struct DLManagedTensor){
        .dl_tensor = pixels, .manager_ctx = export, .deleter = delete_legacy};
    *tensor = &export->legacy;
done:
    return st;
}
