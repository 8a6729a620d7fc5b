/* Gathers peaks on the host, puts them in order, and merges duplicates. */
#include "peaks.h"

#include "common/runtime/pool.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    KEY_REACH = 3 /* The keys of neighbours along x, of either kind, differ by at most this. */
};

static const float MERGE_DISTANCE = 0.5F; /* In voxels, along each axis. */

typedef struct vxki_peak_batch {
    struct vxki_peak_batch *next;
    size_t count;
    peak_record records[];
} vxki_peak_batch;

vxk_status vxki_peak_list_read(vxki_peak_list *list, vxk_context *ctx, const vxk_image *table,
                               size_t count)
{
    if (count == 0)
        return VXK_OK;
    vxk_status st;
    vxki_peak_batch *batch = NULL;
    VXKI_TRY(vxki_host_alloc(sizeof *batch + count * sizeof(peak_record), (void **)&batch));
    VXKI_TRY(vxki_table_read(ctx, table, batch->records, count * sizeof(peak_record)));
    batch->count = count;
    pthread_mutex_lock(&list->lock);
    batch->next = list->batches;
    list->batches = batch;
    list->count += count;
    pthread_mutex_unlock(&list->lock);
    return VXK_OK;
done:
    free(batch);
    return st;
}

/* `records` may be NULL. */
static void drain(vxki_peak_list *list, peak_record *records)
{
    while (list->batches) {
        vxki_peak_batch *batch = list->batches;
        if (records) {
            memcpy(records, batch->records, batch->count * sizeof *records);
            records += batch->count;
        }
        list->batches = batch->next;
        free(batch);
    }
}

void vxki_peak_list_free(vxki_peak_list *list)
{
    drain(list, NULL);
    pthread_mutex_destroy(&list->lock);
}

/* By radix, since comparing would take longer than all the kernels. The list is left empty. */
static void sort_by_key(vxki_peak_list *list, int64_t key_limit, peak_record *sorted,
                        peak_record *spare)
{
    const size_t count = list->count;
    int passes = 1;
    while (key_limit >> (passes * DIGIT_BITS))
        passes++;
    peak_record *from = passes % 2 ? spare : sorted, *to = passes % 2 ? sorted : spare;
    drain(list, from);
    for (int shift = 0; shift < passes * DIGIT_BITS; shift += DIGIT_BITS) {
        size_t places[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            places[(from[i].key >> shift & (DIGITS - 1)) + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
        peak_record *filled = to;
        to = from;
        from = filled;
    }
}

static void find_voxel(const peak_record *record, const int64_t size[3], int64_t voxel[3])
{
    const int64_t index = record->key / 2, row = index / size[0];
    voxel[0] = index - row * size[0];
    voxel[2] = row / size[1];
    voxel[1] = row - voxel[2] * size[1];
}

static bool are_duplicates(const peak_record *a, const peak_record *b, const int64_t size[3])
{
    if (a->key == b->key)
        return true;
    int64_t at_a[3], at_b[3];
    find_voxel(a, size, at_a);
    find_voxel(b, size, at_b);
    for (int i = 0; i < 3; i++)
        if (fabsf((float)(at_a[i] - at_b[i]) + (a->offset[i] - b->offset[i])) > MERGE_DISTANCE)
            return false;
    return a->key % 2 == b->key % 2;
}

/* Marks each peak that has a better duplicate, even one that is itself marked. The outcome then
 * depends only on a peak's neighbours, and so not on where a volume was cut. */
static void mark_duplicates(peak_record *records, size_t count, const int64_t size[3])
{
    const int64_t row = 2 * size[0], slice = row * size[1];
    const int64_t later_rows[] = {0, row, slice - row, slice, slice + row};
    for (size_t r = 0; r < VXKI_COUNT(later_rows); r++)
        for (size_t i = 0, near = 0; i < count; i++) {
            peak_record *a = &records[i];
            const int64_t key = a->key + later_rows[r];
            while (near < count && (near <= i || records[near].key < key - KEY_REACH))
                near++;
            for (size_t j = near; j < count && records[j].key <= key + KEY_REACH; j++) {
                peak_record *b = &records[j];
                const bool b_wins =
                    a->fit != b->fit ? b->fit == PEAK_CONVERGED : fabsf(b->value) > fabsf(a->value);
                if (are_duplicates(a, b, size))
                    (b_wins ? a : b)->merged = true;
            }
        }
}

/* The peaks may overwrite the records that have been read. */
static void publish(const peak_record *records, size_t count, const vxk_image_desc *desc,
                    const vxki_box *core, vxk_peaks *result)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&desc->geometry);
    for (size_t i = 0; i < count; i++) {
        const peak_record record = records[i];
        vxk_peak peak = {
            .value = record.value, .kind = (int32_t)(record.key % 2), .fit = record.fit};
        bool kept = !record.merged;
        int64_t voxel[3];
        find_voxel(&record, desc->size, voxel);
        for (int a = 0; a < 3; a++) {
            kept = kept && voxel[a] >= core->start[a] && voxel[a] < core->start[a] + core->size[a];
            peak.voxel[a] = (int32_t)voxel[a];
            peak.position[a] = (double)voxel[a] + record.offset[a];
        }
        vxk_transform_point(&to_world, peak.position, peak.world);
        if (kept)
            memcpy(&result->peaks[result->count++], &peak, sizeof peak);
    }
}

/* Touching fresh memory costs more than sorting, so the records are sorted at the far end of the
 * array that will hold the peaks. */
vxk_status vxki_peak_list_finish(vxki_peak_list *list, const vxk_image_desc *desc,
                                 const vxki_box *core, vxk_peaks **peaks)
{
    _Static_assert(sizeof(vxk_peak) >= 2 * sizeof(peak_record), "room to sort");
    vxk_status st = VXK_OK;
    const size_t count = list->count;
    const int64_t *size = desc->size;
    void *memory = NULL;
    vxk_peaks *result = NULL;
    VXKI_TRY(vxki_host_alloc(VXKI_MAX(count, 1) * sizeof(vxk_peak), &memory));
    VXKI_NEW(result, 1);
    result->peaks = memory;
    peak_record *records = (peak_record *)(result->peaks + count) - count;
    sort_by_key(list, 2 * size[0] * size[1] * size[2], records, memory);
    mark_duplicates(records, count, size);
    publish(records, count, desc, core, result);
    *peaks = result;
    return VXK_OK;
done:
    free(memory);
    return st;
}

void vxk_peaks_release(vxk_peaks *peaks)
{
    if (peaks)
        free(peaks->peaks);
    free(peaks);
}
