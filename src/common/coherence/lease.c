/* Lending pixels to the caller: host maps, and the leases behind device acquires. */
#include "image.h"

#include "common/runtime/copies/copiers.h"
#include "common/runtime/copies/spans.h"
#include "common/runtime/queue.h"

struct vxk_lease {
    vxki_storage *storage;
    vxk_context *ctx; /* A reference. This and the next are NULL on the host. */
    vxki_device_copy *copy;
    vxk_access access;
};

vxk_status vxki_lease_open(const char *caller, vxk_context *ctx, const vxk_image *image,
                           vxk_access access, vxki_loan *loan)
{
    vxk_status st;
    struct vxk_lease *lease = NULL;
    VXKI_REQUIRE(image, VXK_ERR_ARG, "%s: image is NULL", caller);
    VXKI_REQUIRE(access >= VXK_READ && access <= VXK_READ_WRITE, VXK_ERR_ARG,
                 "%s: access is %d, which is not a vxk_access", caller, (int)access);
    vxki_storage *storage = image->storage;
    VXKI_TRY(vxki_storage_check_not_orphaned(storage));
    VXKI_NEW(lease, 1);

    pthread_mutex_lock(&storage->lock);
    if (ctx && !vxki_storage_was_last_written(storage, ctx))
        vxki_mark_if_affordable(ctx);
    st = vxki_storage_prepare(storage, ctx, &image->box, access, &lease->copy);
    if (st == VXK_OK) {
        /* Committing now is safe: the lease keeps out all who could tell. */
        vxki_storage_commit(storage, lease->copy, &image->box, access);
        storage->writer = access & VXK_WRITE;
        storage->readers += access == VXK_READ;
        lease->storage = vxki_storage_retain(storage);
        lease->ctx = vxk_context_retain(ctx);
        lease->access = access;
        void *memory = lease->copy ? lease->copy->buffer->memory.handle : storage->host.pixels;
        *loan = (vxki_loan){.memory = memory, .layout = vxki_layout(image), .lease = lease};
        lease = NULL;
    }
    pthread_mutex_unlock(&storage->lock);
done:
    free(lease);
    return st;
}

void vxki_lease_close(struct vxk_lease *lease)
{
    if (!lease || vxki_storage_is_orphaned(lease->storage))
        return;
    vxki_storage *storage = lease->storage;
    pthread_mutex_lock(&storage->lock);
    /* The caller may have queued work since the ticket that the lease was opened with. */
    if (lease->copy)
        vxki_copy_note_use(lease->copy, lease->ctx);
    storage->writer = false;
    storage->readers -= lease->access == VXK_READ;
    pthread_mutex_unlock(&storage->lock);
    vxki_storage_release(storage);
    vxk_context_release(lease->ctx);
    free(lease);
}

vxk_status vxk_image_map(const vxk_image *image, vxk_access access, vxk_mapping *mapping)
{
    if (!mapping)
        return vxki_fail(VXK_ERR_ARG, "vxk_image_map: mapping is NULL");
    *mapping = (vxk_mapping){0};
    vxki_loan loan;
    const vxk_status st = vxki_lease_open("vxk_image_map", NULL, image, access, &loan);
    if (st != VXK_OK)
        return st;
    const size_t offset = (size_t)loan.layout.offset * vxk_type_size(vxki_type(image));
    *mapping = (vxk_mapping){.pixels = (char *)loan.memory + offset,
                             .row_stride = loan.layout.row,
                             .slice_stride = loan.layout.slice,
                             .lease = loan.lease};
    return VXK_OK;
}

void vxk_image_unmap(vxk_mapping *mapping)
{
    if (mapping) {
        vxki_lease_close(mapping->lease);
        *mapping = (vxk_mapping){0};
    }
}

vxk_status vxk_image_prefetch(vxk_context *ctx, const vxk_image *image)
{
    vxki_loan loan = {0};
    vxk_status st = vxki_context_check(__func__, ctx);
    if (st == VXK_OK)
        st = vxki_lease_open(__func__, ctx, image, VXK_READ, &loan);
    vxki_lease_close(loan.lease);
    return st;
}

vxk_status vxk_image_evict(const vxk_image *image)
{
    if (!image)
        return vxki_fail(VXK_ERR_ARG, "vxk_image_evict: image is NULL");
    const vxk_status st = vxki_storage_check_not_orphaned(image->storage);
    return st == VXK_OK ? vxki_storage_evict(image->storage) : st;
}

vxk_status vxk_image_discard(vxk_image *image)
{
    vxk_status st;
    VXKI_REQUIRE(image, VXK_ERR_ARG, "vxk_image_discard: image is NULL");
    VXKI_REQUIRE(vxki_spans_storage(image), VXK_ERR_ARG,
                 "vxk_image_discard: the image is a crop; pass one that spans its storage");
    VXKI_TRY(vxki_storage_check_not_orphaned(image->storage));
    st = vxki_storage_discard(image->storage);
done:
    return st;
}

vxk_status vxk_image_write_back(const vxk_image *image)
{
    if (!image)
        return vxki_fail(VXK_ERR_ARG, "vxk_image_write_back: image is NULL");
    const vxk_status st = vxki_storage_check_not_orphaned(image->storage);
    return st == VXK_OK ? vxki_storage_write_back(image->storage) : st;
}

/* Copies the image into the dense array for VXK_READ, and the other way for VXK_WRITE. The array
 * may be the very one that the image wraps. */
static vxk_status exchange_pixels(const char *caller, const vxk_image *image, vxk_access access,
                                  char *dense, size_t bytes)
{
    vxk_status st;
    vxk_mapping map = {0};
    VXKI_REQUIRE(image && dense, VXK_ERR_ARG, "%s: image or pixels is NULL", caller);
    const size_t pixel_bytes = vxk_type_size(vxki_type(image));
    const size_t needed = (size_t)vxki_voxels(image) * pixel_bytes;
    VXKI_REQUIRE(bytes == needed, VXK_ERR_ARG, "%s: the array has %zu bytes, but the image has %zu",
                 caller, bytes, needed);
    VXKI_TRY(vxk_image_map(image, access, &map));

    const int64_t *size = vxki_size(image);
    const size_t extent[3] = {(size_t)size[0] * pixel_bytes, (size_t)size[1], (size_t)size[2]};
    vxki_host_move move = {.box = {.host = map.pixels,
                                   .row_pitch = (size_t)map.row_stride * pixel_bytes,
                                   .slice_pitch = (size_t)map.slice_stride * pixel_bytes},
                           .bytes = bytes,
                           .dense = dense,
                           .direction =
                               access == VXK_WRITE ? VXKI_DENSE_TO_BOX : VXKI_BOX_TO_DENSE};
    vxki_join_rows(&move.box, extent, move.extent);
    vxki_move_on_host(move);
done:
    vxk_image_unmap(&map);
    return st;
}

vxk_status vxk_image_get_pixels(const vxk_image *image, void *pixels, size_t bytes)
{
    return exchange_pixels("vxk_image_get_pixels", image, VXK_READ, pixels, bytes);
}

vxk_status vxk_image_set_pixels(vxk_image *image, const void *pixels, size_t bytes)
{
    return exchange_pixels("vxk_image_set_pixels", image, VXK_WRITE, (char *)pixels, bytes);
}
