/* Gathers what the searches of a volume find, and chooses where it is sorted and merged. */
#include "common/runtime/pool.h"
#include "merge.h"

/* Fewer take the host a millisecond or so, which does not repay compiling a program. */
static const size_t MANY_RECORDS = 1 << 14;
static const size_t MOST_RECORDS = 1 << 30; /* That the device's tables can number. */

static bool suits_device(const vxki_peak_list *list, size_t count)
{
    return list->ctx && vxki_gpu_variant(list->ctx) && vxki_has_doubles(list->ctx) &&
           count >= MANY_RECORDS && count <= MOST_RECORDS;
}

static vxk_status read_batch(vxki_peak_list *list, vxk_context *ctx, const vxk_image *table,
                             size_t count)
{
    vxk_status st;
    vxki_peak_batch *batch = NULL;
    VXKI_TRY(vxki_host_alloc(sizeof *batch + count * sizeof(peak_record), (void **)&batch));
    VXKI_TRY(vxki_table_read(ctx, table, batch->records, count * sizeof(peak_record)));
    batch->count = count;
    pthread_mutex_lock(&list->lock);
    batch->next = list->batches;
    list->batches = batch;
    pthread_mutex_unlock(&list->lock);
    return VXK_OK;
done:
    free(batch);
    return st;
}

vxk_status vxki_peak_list_add(vxki_peak_list *list, vxk_context *ctx, const vxk_image *table,
                              size_t count, size_t faint, bool is_all)
{
    pthread_mutex_lock(&list->lock);
    list->count += count;
    list->faint_count += faint;
    pthread_mutex_unlock(&list->lock);
    if (is_all && suits_device(list, count)) {
        list->table = vxk_image_retain(table);
        return VXK_OK;
    }
    return count ? read_batch(list, ctx, table, count) : VXK_OK;
}

static vxk_status upload_batch(vxk_context *ctx, vxk_image *table, int64_t first,
                               const vxki_peak_batch *batch)
{
    vxk_status st;
    vxk_image *part = NULL;
    const int64_t start[3] = {0, first, 0},
                  size[3] = {sizeof(peak_record), (int64_t)batch->count, 1};
    const vxk_mapping host = {
        .pixels = (void *)batch->records, .row_stride = size[0], .slice_stride = size[0] * size[1]};
    VXKI_TRY(vxk_image_crop(table, start, size, &part));
    st = vxki_upload(ctx, part, &host);
done:
    vxk_image_release(part);
    return st;
}

static vxk_status upload_batches(vxki_peak_list *list)
{
    vxk_status st =
        vxki_scratch(VXK_U8, sizeof(peak_record), (int64_t)list->count, 1, &list->table);
    int64_t first = 0;
    for (const vxki_peak_batch *batch = list->batches; batch && st == VXK_OK; batch = batch->next) {
        st = upload_batch(list->ctx, list->table, first, batch);
        first += (int64_t)batch->count;
    }
    return st;
}

/* Whether records that are on the host should go back to the device. */
static bool repays_upload(const vxki_peak_list *list, const vxk_image_desc *desc)
{
    if (!suits_device(list, list->count))
        return false;
    const uint64_t merging = vxki_merge_bytes(list->count, desc->size);
    uint64_t available; /* The blocks may have run on other devices. */
    return vxki_available_bytes(list->ctx, &available) == VXK_OK &&
           merging <= vxki_device_of(list->ctx)->info.max_buffer_bytes &&
           merging + list->count * sizeof(peak_record) <= VXKI_MIN(list->device_bytes, available);
}

static vxk_status merge(const vxki_peak_list *list, bool faint, const vxk_image_desc *desc,
                        const vxki_box *core, vxk_peaks **peaks)
{
    if (list->table)
        return vxki_merge_on_device(list->ctx, list->table, list->count, faint, desc, core, peaks);
    return vxki_merge_on_host(list, faint, desc, core, peaks);
}

vxk_status vxki_peak_list_finish(vxki_peak_list *list, const vxk_image_desc *desc,
                                 const vxki_box *core, vxk_peaks **peaks, vxk_peaks **faint)
{
    vxk_status st;
    if (!list->table && repays_upload(list, desc))
        VXKI_TRY(upload_batches(list));
    VXKI_TRY(merge(list, false, desc, core, peaks));
    if (list->faint_count)
        st = merge(list, true, desc, core, faint);
done:
    return st;
}

void vxki_peak_list_free(vxki_peak_list *list)
{
    while (list->batches) {
        vxki_peak_batch *batch = list->batches;
        list->batches = batch->next;
        free(batch);
    }
    vxk_image_release(list->table);
    pthread_mutex_destroy(&list->lock);
}
