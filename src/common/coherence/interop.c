/* opencl.h and cuda.h: one implementation, and a typed face for each backend. */
#include "image.h"

#include "common/runtime/lifetime.h"
#include "common/runtime/queue.h"

#include <voxkern/cuda.h>
#include <voxkern/opencl.h>

static vxk_status check_backend(const char *caller, vxk_backend backend, const vxk_context *ctx)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check(caller, ctx));
    VXKI_REQUIRE(ctx->backend->id == backend, VXK_ERR_ARG,
                 "%s: the context's backend is %s; create it with %s", caller,
                 vxk_backend_name(ctx->backend->id), vxk_backend_name(backend));
done:
    return st;
}

/* `result` is the caller's struct, which is only checked here. */
static vxk_status get_handles(const char *caller, vxk_backend backend, vxk_context *ctx,
                              const void *result, vxki_handles *handles)
{
    vxk_status st;
    VXKI_TRY(check_backend(caller, backend, ctx));
    VXKI_REQUIRE(result, VXK_ERR_ARG, "%s: handles is NULL", caller);
    *handles = ctx->backend->handles(ctx->queue);
    vxki_mark_if_affordable(ctx);
    ctx->is_exposed = true;
done:
    return st;
}

static vxk_status acquire(const char *caller, vxk_backend backend, vxk_context *ctx,
                          const vxk_image *image, vxk_access access, const void *result,
                          vxki_loan *loan)
{
    vxk_status st;
    VXKI_TRY(check_backend(caller, backend, ctx));
    VXKI_REQUIRE(result, VXK_ERR_ARG, "%s: buffer is NULL", caller);
    st = vxki_lease_open(caller, ctx, image, access, loan);
done:
    return st;
}

static vxk_status wrap(const char *caller, vxk_backend backend, vxk_context *ctx,
                       const vxk_image_desc *desc, void *memory, vxki_lender lender,
                       vxk_image **image)
{
    vxk_status st;
    vxk_image *made = NULL;
    VXKI_REQUIRE(image, VXK_ERR_ARG, "%s: image is NULL", caller);
    *image = NULL;
    VXKI_TRY(check_backend(caller, backend, ctx));
    VXKI_TRY(vxki_image_for_lender(caller, ctx, desc, memory, lender.access, &made));
    VXKI_TRY(vxki_storage_use_buffer(made->storage, ctx, memory, lender));
    *image = made;
    made = NULL;
done:
    vxk_image_release(made);
    return st;
}

typedef enum who_waits {
    WE_WAIT,
    OTHER_WAITS
} who_waits;

/* Downloads that go round the queue must wait for `other` too, and find that in `barrier`. */
static vxk_status wait_for(vxk_context *ctx, void *other, void *ours)
{
    const vxk_status st = ctx->backend->order(ctx->queue, other, ours);
    if (st == VXK_OK) {
        ctx->barrier = vxki_ticket(ctx);
        vxki_mark_if_affordable(ctx);
    }
    return st;
}

static vxk_status order(const char *caller, vxk_backend backend, vxk_context *ctx, void *other,
                        who_waits waiter)
{
    const vxk_status st = check_backend(caller, backend, ctx);
    if (st != VXK_OK)
        return st;
    void *ours = ctx->backend->handles(ctx->queue).queue;
    if (ours == other) /* One queue is in order already. */
        return VXK_OK;
    if (waiter == WE_WAIT)
        return wait_for(ctx, other, ours);
    return ctx->backend->order(ctx->queue, ours, other);
}

/* OpenCL */

vxk_status vxk_opencl_context_create(struct _cl_command_queue *queue, const vxk_context_opts *opts,
                                     vxk_context **ctx)
{
    return vxki_context_adopt(VXK_BACKEND_OPENCL, queue, opts, ctx);
}

vxk_status vxk_opencl_get_handles(vxk_context *ctx, vxk_opencl_handles *handles)
{
    vxki_handles native;
    const vxk_status st = get_handles(__func__, VXK_BACKEND_OPENCL, ctx, handles, &native);
    if (st == VXK_OK)
        *handles = (vxk_opencl_handles){
            .context = native.context, .queue = native.queue, .device = native.device};
    return st;
}

vxk_status vxk_opencl_acquire(vxk_context *ctx, const vxk_image *image, vxk_access access,
                              vxk_opencl_buffer *buffer)
{
    vxki_loan loan = {0};
    const vxk_status st = acquire(__func__, VXK_BACKEND_OPENCL, ctx, image, access, buffer, &loan);
    if (buffer)
        *buffer = (vxk_opencl_buffer){.memory = loan.memory,
                                      .offset = loan.layout.offset,
                                      .row_stride = loan.layout.row,
                                      .slice_stride = loan.layout.slice,
                                      .lease = loan.lease};
    return st;
}

void vxk_opencl_release(vxk_opencl_buffer *buffer)
{
    if (buffer) {
        vxki_lease_close(buffer->lease);
        *buffer = (vxk_opencl_buffer){0};
    }
}

vxk_status vxk_opencl_wrap(vxk_context *ctx, const vxk_image_desc *desc, struct _cl_mem *memory,
                           vxk_access access, vxk_release_fn release, void *user, vxk_image **image)
{
    return wrap(__func__, VXK_BACKEND_OPENCL, ctx, desc, memory,
                (vxki_lender){.access = access, .release = release, .user = user}, image);
}

vxk_status vxk_opencl_wait_for(vxk_context *ctx, struct _cl_command_queue *other)
{
    return order(__func__, VXK_BACKEND_OPENCL, ctx, other, WE_WAIT);
}

vxk_status vxk_opencl_signal(vxk_context *ctx, struct _cl_command_queue *other)
{
    return order(__func__, VXK_BACKEND_OPENCL, ctx, other, OTHER_WAITS);
}

/* CUDA */

vxk_status vxk_cuda_context_create(struct CUstream_st *stream, const vxk_context_opts *opts,
                                   vxk_context **ctx)
{
    return vxki_context_adopt(VXK_BACKEND_CUDA, stream, opts, ctx);
}

vxk_status vxk_cuda_get_handles(vxk_context *ctx, vxk_cuda_handles *handles)
{
    vxki_handles native;
    const vxk_status st = get_handles(__func__, VXK_BACKEND_CUDA, ctx, handles, &native);
    if (st == VXK_OK)
        *handles = (vxk_cuda_handles){.context = native.context,
                                      .stream = native.queue,
                                      .device = (int32_t)(intptr_t)native.device};
    return st;
}

vxk_status vxk_cuda_acquire(vxk_context *ctx, const vxk_image *image, vxk_access access,
                            vxk_cuda_buffer *buffer)
{
    vxki_loan loan = {0};
    const vxk_status st = acquire(__func__, VXK_BACKEND_CUDA, ctx, image, access, buffer, &loan);
    if (buffer)
        *buffer = (vxk_cuda_buffer){.memory = loan.memory,
                                    .offset = loan.layout.offset,
                                    .row_stride = loan.layout.row,
                                    .slice_stride = loan.layout.slice,
                                    .lease = loan.lease};
    return st;
}

void vxk_cuda_release(vxk_cuda_buffer *buffer)
{
    if (buffer) {
        vxki_lease_close(buffer->lease);
        *buffer = (vxk_cuda_buffer){0};
    }
}

vxk_status vxk_cuda_wrap(vxk_context *ctx, const vxk_image_desc *desc, void *memory,
                         vxk_access access, vxk_release_fn release, void *user, vxk_image **image)
{
    return wrap(__func__, VXK_BACKEND_CUDA, ctx, desc, memory,
                (vxki_lender){.access = access, .release = release, .user = user}, image);
}

vxk_status vxk_cuda_wait_for(vxk_context *ctx, struct CUstream_st *other)
{
    return order(__func__, VXK_BACKEND_CUDA, ctx, other, WE_WAIT);
}

vxk_status vxk_cuda_signal(vxk_context *ctx, struct CUstream_st *other)
{
    return order(__func__, VXK_BACKEND_CUDA, ctx, other, OTHER_WAITS);
}
