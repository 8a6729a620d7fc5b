/* Each of these is one command, between vxki_command_begin() and vxki_command_end(). */
#include "transfer.h"

#include "command.h"
#include "common/runtime/queue.h"

vxk_status vxki_fill_bytes(vxk_context *ctx, vxk_image *dst, uint8_t byte)
{
    vxki_use use = {.image = dst, .access = VXK_WRITE};
    vxk_status st = vxki_command_begin("fill", ctx, &use, 1);
    if (st != VXK_OK)
        return st;
    st = vxki_fault_check(ctx, VXK_FAULT_LAUNCH);
    if (st == VXK_OK)
        st = ctx->backend->fill(ctx->queue, vxki_use_handle(&use), byte, dst->storage->bytes);
    return vxki_command_end(&use, 1, st);
}

static vxk_status table_write(vxk_context *ctx, vxk_image *table, const void *data)
{
    vxki_use use = {.image = table, .access = VXK_WRITE};
    const vxk_status st = vxki_command_begin("table", ctx, &use, 1);
    if (st != VXK_OK)
        return st;
    const size_t bytes = table->storage->bytes;
    return vxki_command_end(&use, 1, vxki_queue_write(ctx, vxki_use_handle(&use), data, bytes));
}

vxk_status vxki_table_create(vxk_context *ctx, const void *data, size_t bytes, vxk_image **table)
{
    vxk_status st;
    const vxk_image_desc desc = {.type = VXK_U8, .size = {(int64_t)bytes, 1, 1}};
    *table = NULL;
    VXKI_TRY(vxk_image_create(NULL, &desc, table));
    VXKI_TRY(data ? table_write(ctx, *table, data) : vxki_fill_bytes(ctx, *table, 0));
    return VXK_OK;
done:
    vxk_image_release(*table);
    *table = NULL;
    return st;
}

vxk_status vxki_table_read(vxk_context *ctx, const vxk_image *table, void *data, size_t bytes)
{
    vxki_use use = {.image = table, .access = VXK_READ};
    const vxk_status st = vxki_command_begin("table", ctx, &use, 1);
    if (st != VXK_OK)
        return st;
    return vxki_command_end_awaited(&use, vxki_queue_read(ctx, data, vxki_use_handle(&use), bytes));
}

static vxki_span device_span(const vxki_use *use)
{
    const size_t pixel_bytes = vxk_type_size(vxki_type(use->image));
    const vxk_layout layout = vxki_layout(use->image);
    return (vxki_span){.handle = vxki_use_handle(use),
                       .offset = (size_t)layout.offset * pixel_bytes,
                       .row_pitch = (size_t)layout.row * pixel_bytes,
                       .slice_pitch = (size_t)layout.slice * pixel_bytes};
}

static vxki_span host_span(const vxk_mapping *host, const vxk_image *image)
{
    const size_t pixel_bytes = vxk_type_size(vxki_type(image));
    return (vxki_span){.host = host->pixels,
                       .row_pitch = (size_t)host->row_stride * pixel_bytes,
                       .slice_pitch = (size_t)host->slice_stride * pixel_bytes};
}

static vxk_status copy_box(vxk_context *ctx, vxki_span dst, vxki_span src, const vxk_image *image)
{
    const int64_t *size = vxki_size(image);
    const size_t extent[3] = {(size_t)size[0] * vxk_type_size(vxki_type(image)), (size_t)size[1],
                              (size_t)size[2]};
    return vxki_queue_copy(ctx, dst, src, extent);
}

vxk_status vxki_copy_on_device(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxki_use uses[] = {{.image = dst, .access = VXK_WRITE}, {.image = src, .access = VXK_READ}};
    const vxk_status st = vxki_command_begin("copy", ctx, uses, 2);
    if (st != VXK_OK)
        return st;
    return vxki_command_end(uses, 2,
                            copy_box(ctx, device_span(&uses[0]), device_span(&uses[1]), dst));
}

vxk_status vxki_upload(vxk_context *ctx, vxk_image *dst, const vxk_mapping *src)
{
    vxki_use use = {.image = dst, .access = VXK_WRITE};
    const vxk_status st = vxki_command_begin("upload", ctx, &use, 1);
    if (st != VXK_OK)
        return st;
    return vxki_command_end(&use, 1, copy_box(ctx, device_span(&use), host_span(src, dst), dst));
}

vxk_status vxki_download(vxk_context *ctx, const vxk_mapping *dst, const vxk_image *src)
{
    vxki_use use = {.image = src, .access = VXK_READ};
    const vxk_status st = vxki_command_begin("download", ctx, &use, 1);
    if (st != VXK_OK)
        return st;
    return vxki_command_end(&use, 1, copy_box(ctx, host_span(dst, src), device_span(&use), src));
}
