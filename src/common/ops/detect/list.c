/* Gathers peaks on the host, puts them in order, and merges duplicates. */
#include "peaks.h"

#include "common/runtime/pool.h"

enum {
    DIGIT_BITS = 10,
    DIGITS = 1 << DIGIT_BITS,
    MOST_PASSES = 7,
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

void vxki_peak_list_free(vxki_peak_list *list)
{
    while (list->batches) {
        vxki_peak_batch *batch = list->batches;
        list->batches = batch->next;
        free(batch);
    }
    pthread_mutex_destroy(&list->lock);
}

static size_t digit_of(const peak_record *record, int pass)
{
    return (size_t)(record->key >> pass * DIGIT_BITS) % DIGITS;
}

static void scatter(peak_record *to, const peak_record *from, size_t count, int pass,
                    size_t places[DIGITS])
{
    for (size_t i = 0; i < count; i++) {
        peak_record *place = &to[places[digit_of(&from[i], pass)]++];
        __builtin_prefetch(place + 2, 1); /* The CPU cannot follow so many streams by itself. */
        *place = from[i];
    }
}

/* By radix, since comparing would take longer than all the kernels. */
static void sort_by_key(const vxki_peak_list *list, int64_t largest_key, peak_record *sorted,
                        peak_record *spare)
{
    int passes = 1;
    while (passes < MOST_PASSES && largest_key >> passes * DIGIT_BITS)
        passes++;
    size_t places[MOST_PASSES][DIGITS + 1];
    memset(places, 0, (size_t)passes * sizeof *places);
    for (const vxki_peak_batch *b = list->batches; b; b = b->next)
        for (size_t i = 0; i < b->count; i++)
            for (int pass = 0; pass < passes; pass++)
                places[pass][digit_of(&b->records[i], pass) + 1]++;
    for (int pass = 0; pass < passes; pass++) {
        const bool into_sorted = (passes - pass) % 2;
        peak_record *to = into_sorted ? sorted : spare;
        for (int digit = 1; digit < DIGITS; digit++)
            places[pass][digit] += places[pass][digit - 1];
        if (pass > 0)
            scatter(to, into_sorted ? spare : sorted, list->count, pass, places[pass]);
        else
            for (const vxki_peak_batch *b = list->batches; b; b = b->next)
                scatter(to, b->records, b->count, pass, places[pass]);
    }
}

/* Exact below 2^50 voxels, and on many CPUs several times faster than dividing integers. */
static int64_t quotient(int64_t index, int64_t n)
{
    return (int64_t)(((double)index + 0.5) / (double)n);
}

static inline void find_voxel(const peak_record *record, const int64_t size[3], int64_t voxel[3])
{
    const int64_t index = record->key / 2, row = quotient(index, size[0]);
    voxel[0] = index - row * size[0];
    voxel[2] = quotient(index, size[0] * size[1]);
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

/* The first record from `at` on whose key is not below `key`. It is mostly one of the next few, and
 * counting those spares a branch that cannot be predicted. */
static size_t seek(const peak_record *records, size_t count, size_t at, int64_t key)
{
    const peak_record *r = records + at;
    if (at + 4 <= count)
        at += (size_t)((r[0].key < key) + (r[1].key < key) + (r[2].key < key) + (r[3].key < key));
    while (at < count && records[at].key < key)
        at++;
    return at;
}

static void mark_worse(peak_record *a, peak_record *b)
{
    const bool b_wins =
        a->fit != b->fit ? b->fit == PEAK_CONVERGED : fabsf(b->value) > fabsf(a->value);
    (b_wins ? a : b)->merged = true;
}

/* Marks each peak that has a better duplicate, even one that is itself marked. The outcome then
 * depends only on a peak's neighbours, and so not on where a volume was cut. */
static void mark_duplicates(peak_record *records, size_t count, const int64_t size[3])
{
    const int64_t row = 2 * size[0], slice = row * size[1];
    const int64_t later_rows[] = {0, row, slice - row, slice, slice + row};
    size_t near[VXKI_COUNT(later_rows)] = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t r = 0; r < VXKI_COUNT(later_rows); r++) {
            const int64_t key = records[i].key + later_rows[r];
            near[r] = r ? seek(records, count, VXKI_MAX(near[r], i + 1), key - KEY_REACH) : i + 1;
            for (size_t j = near[r]; j < count && records[j].key <= key + KEY_REACH; j++)
                if (are_duplicates(&records[i], &records[j], size))
                    mark_worse(&records[i], &records[j]);
        }
}

/* The peaks may overwrite the records that have been read. */
static void publish(const peak_record *records, size_t count, const vxk_image_desc *desc,
                    const vxki_box *core, vxk_peaks *result)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&desc->geometry);
    for (size_t i = 0; i < count; i++) {
        peak_record record;
        memcpy(&record, &records[i], sizeof record);
        int64_t voxel[3];
        find_voxel(&record, desc->size, voxel);
        vxk_peak *peak = &result->peaks[result->count];
        bool kept = !record.merged;
        for (int a = 0; a < 3; a++) {
            kept = kept && voxel[a] >= core->start[a] && voxel[a] < core->start[a] + core->size[a];
            peak->voxel[a] = (int32_t)voxel[a];
            peak->position[a] = (double)voxel[a] + record.offset[a];
        }
        vxk_transform_point(&to_world, peak->position, peak->world);
        peak->value = record.value;
        peak->kind = (int32_t)(record.key % 2);
        peak->fit = record.fit;
        result->count += kept;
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
    sort_by_key(list, 2 * size[0] * size[1] * size[2] - 1, records, memory);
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
