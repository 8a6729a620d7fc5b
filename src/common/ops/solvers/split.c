#include "split.h"

#include "common/runtime/pool.h"

enum {
    /* Slabs get the rest of the memory, since each further one moves every view again. */
    BATCH_SHARE_DIVISOR = 4
};

vxk_status vxki_devices_init(const char *caller, vxk_context *ctx, uint64_t device_bytes,
                             vxk_context *const *more_contexts, size_t more_count,
                             vxki_devices *devices)
{
    vxk_status st = VXK_OK;
    *devices = (vxki_devices){
        .contexts = {ctx}, .count = 1, .most_bytes = UINT64_MAX, .buffer_bytes = UINT64_MAX};
    VXKI_REQUIRE(more_count < VXK_MAX_BLOCK_DEVICES && (more_contexts || !more_count), VXK_ERR_ARG,
                 "%s: more_count is %zu; give up to %d contexts in more_contexts", caller,
                 more_count, VXK_MAX_BLOCK_DEVICES - 1);
    for (size_t i = 0; i < more_count; i++)
        devices->contexts[devices->count++] = more_contexts[i];
    for (int d = 0; d < devices->count; d++) {
        vxk_context *own = devices->contexts[d];
        uint64_t bytes, sharers = 1; /* A context that is given twice holds two slabs. */
        VXKI_TRY(vxki_context_check(caller, own));
        VXKI_TRY(vxki_available_bytes(own, &bytes));
        bytes = device_bytes ? VXKI_MIN(device_bytes, bytes) : bytes;
        for (int other = 0; other < devices->count; other++)
            sharers += other != d && devices->contexts[other] == own;
        devices->most_bytes = VXKI_MIN(devices->most_bytes, bytes / sharers);
        devices->buffer_bytes =
            VXKI_MIN(devices->buffer_bytes, vxki_device_of(own)->info.max_buffer_bytes);
    }
    devices->bytes = device_bytes ? devices->most_bytes : devices->most_bytes / 4 * 3;
done:
    return st;
}

/* The most slices of its own that a slab can have in `bytes`; below 1 if there is no room. */
static int64_t fitting_slices(const vxki_devices *devices, const vxki_split_costs *costs,
                              uint64_t bytes)
{
    const int64_t in_buffer =
        (int64_t)(devices->buffer_bytes / costs->buffer_slice) - VXKI_COLUMNS_SPARE_SLICES;
    return VXKI_MIN((int64_t)(bytes / costs->slice), in_buffer) - costs->spare_slices;
}

vxk_status vxki_split_plan(const char *caller, const vxki_devices *devices,
                           const vxki_split_costs *costs, int64_t slices, int64_t views,
                           vxki_split *split)
{
    vxk_status st = VXK_OK;
    const int64_t count = devices->count;
    const uint64_t least_slab = (uint64_t)(1 + costs->spare_slices) * costs->slice;
    const uint64_t least = costs->fixed + costs->view + least_slab;
    VXKI_REQUIRE(devices->bytes >= least, VXK_ERR_MEMORY,
                 "%s: one view and one slice need %" PRIu64
                 " bytes, but the memory allowed is %" PRIu64,
                 caller, least, devices->bytes);

    const uint64_t room = devices->bytes - costs->fixed;
    split->evicts =
        room < costs->resident_views ||
        fitting_slices(devices, costs, room - costs->resident_views) < vxki_ceil_div(slices, count);
    uint64_t batch = devices->buffer_bytes / costs->buffer_view;
    if (split->evicts)
        batch = VXKI_MIN(batch, (room - least_slab) / BATCH_SHARE_DIVISOR / costs->view);
    split->batches = vxki_ceil_div(views, (int64_t)VXKI_MAX(VXKI_MIN(batch, (uint64_t)views), 1));

    split->slabs = count;
    if (split->evicts) {
        const uint64_t for_batch = (uint64_t)vxki_ceil_div(views, split->batches) * costs->view;
        const int64_t fitting = VXKI_MAX(fitting_slices(devices, costs, room - for_batch), 1);
        split->slabs *= vxki_ceil_div(slices, fitting * count);
    }
    split->slabs = VXKI_MIN(split->slabs, slices);
    vxk_log(VXK_LOG_INFO, "%s in %" PRId64 " slabs, on %d devices, %s", caller, split->slabs,
            devices->count, split->evicts ? "out of core" : "where they stay");
done:
    return st;
}

uint64_t vxki_columns_slice_bytes(const vxk_image_desc *volume)
{
    const int64_t spare = VXKI_COLUMNS_SPARE_SLICES;
    return (uint64_t)((volume->size[0] + spare) * (volume->size[1] + spare)) * sizeof(float);
}

vxk_image_desc vxki_slab_desc(const vxk_image *volume, int64_t first, int64_t count)
{
    vxk_image_desc desc = vxk_image_describe(volume);
    const vxk_transform to_world = vxk_geometry_to_transform(&desc.geometry);
    vxk_transform_point(&to_world, (double[]){0, 0, (double)first}, desc.geometry.origin);
    desc.type = VXK_F32;
    desc.size[2] = count;
    return desc;
}

vxk_status vxki_load_slices(vxk_context *ctx, vxk_image *part, const vxk_image *image,
                            const int64_t *order, int64_t first)
{
    vxk_status st;
    vxk_image *typed = NULL;
    vxk_mapping map = {0};
    const vxk_source source = vxki_image_source(image);
    if (vxki_type(image) != VXK_F32)
        VXKI_TRY(vxk_image_create_like(ctx, part, vxki_type(image), &typed));
    VXKI_TRY(vxk_image_map(typed ? typed : part, VXK_WRITE, &map));
    for (int64_t i = 0; i < vxki_size(part)[2]; i++)
        VXKI_TRY(vxki_source_read(&source, order ? order[first + i] : first + i, 1,
                                  (char *)map.pixels + vxki_slab_bytes(&source.desc, i)));
    vxk_image_unmap(&map);
    if (typed)
        st = vxk_copy(ctx, part, typed);
done:
    vxk_image_unmap(&map);
    vxk_image_release(typed);
    return st;
}
