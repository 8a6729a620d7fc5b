#include "residence.h"

uint64_t vxki_bytes_to_place(const vxk_context *ctx, const vxk_image *image)
{
    vxki_storage *storage = image->storage;
    pthread_mutex_lock(&storage->lock);
    const bool present = vxki_storage_find_copy(storage, ctx) != NULL;
    pthread_mutex_unlock(&storage->lock);
    return present ? 0 : storage->bytes;
}

uint64_t vxki_buffer_bytes_of(const vxk_image *image)
{
    return image->storage->bytes;
}

bool vxki_is_pageable(const vxk_context *ctx, const vxk_image *image)
{
    vxki_storage *storage = image->storage;
    pthread_mutex_lock(&storage->lock);
    const bool pinned = storage->host.pixels ? storage->host.pinned != NULL : storage->home != NULL;
    pthread_mutex_unlock(&storage->lock);
    return !pinned && !vxki_device_of(ctx)->shares_host_memory;
}

bool vxki_share_storage(const vxk_image *a, const vxk_image *b)
{
    return a->storage == b->storage;
}
