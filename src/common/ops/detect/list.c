/* Gathers peaks on the host, puts them in order, and merges duplicates. */
#include "peaks.h"

#include "common/linear.h"
#include "common/runtime/pool.h"

enum {
    DIGIT_BITS = 10, /* Of the radix sort; the ends of so many streams stay in the cache. */
    DIGITS = 1 << DIGIT_BITS,
    MOST_PASSES = 7, /* Enough for a key of 64 bits. */
    SEEK_STEP = 8,
    ROWS_AROUND = 9, /* A row, and its neighbours along y and z. */
    KEY_REACH = 3    /* The keys of neighbours along x, of either kind, differ by at most this. */
};

static const float MERGE_DISTANCE = 0.5F; /* In voxels, along each axis. */

typedef struct vxki_peak_batch {
    struct vxki_peak_batch *next;
    size_t count;
    peak_record records[];
} vxki_peak_batch;

static void add_batch(vxki_peak_list *list, vxki_peak_batch *batch)
{
    pthread_mutex_lock(&list->lock);
    batch->next = list->batches;
    list->batches = batch;
    list->count += batch->count;
    pthread_mutex_unlock(&list->lock);
}

static void move_faint(vxki_peak_batch *to, vxki_peak_batch *from)
{
    const size_t count = from->count;
    to->count = from->count = 0;
    for (size_t i = 0; i < count; i++) {
        vxki_peak_batch *home = from->records[i].fit == PEAK_FAINT ? to : from;
        home->records[home->count++] = from->records[i];
    }
}

vxk_status vxki_peak_lists_read(vxki_peak_lists *lists, vxk_context *ctx, const vxk_image *table,
                                size_t count, size_t faint)
{
    if (count == 0)
        return VXK_OK;
    vxk_status st;
    vxki_peak_batch *batch = NULL;
    VXKI_TRY(vxki_host_alloc(sizeof *batch + count * sizeof(peak_record), (void **)&batch));
    VXKI_TRY(vxki_table_read(ctx, table, batch->records, count * sizeof(peak_record)));
    batch->count = count;
    if (faint) {
        vxki_peak_batch *apart;
        VXKI_TRY(vxki_host_alloc(sizeof *apart + faint * sizeof(peak_record), (void **)&apart));
        move_faint(apart, batch);
        add_batch(&lists->faint, apart);
    }
    add_batch(&lists->kept, batch);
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
    /* For each pass, where the next record with each digit goes. */
    size_t places[MOST_PASSES][DIGITS + 1];
    memset(places, 0, (size_t)passes * sizeof *places);
    for (const vxki_peak_batch *batch = list->batches; batch; batch = batch->next)
        for (size_t i = 0; i < batch->count; i++)
            for (int pass = 0; pass < passes; pass++)
                places[pass][digit_of(&batch->records[i], pass) + 1]++;
    for (int pass = 0; pass < passes; pass++) {
        const bool into_sorted = (passes - pass) % 2 == 1; /* As the last pass must be. */
        peak_record *to = into_sorted ? sorted : spare;
        for (int digit = 1; digit < DIGITS; digit++)
            places[pass][digit] += places[pass][digit - 1];
        if (pass > 0)
            scatter(to, into_sorted ? spare : sorted, list->count, pass, places[pass]);
        else
            for (const vxki_peak_batch *batch = list->batches; batch; batch = batch->next)
                scatter(to, batch->records, batch->count, pass, places[pass]);
    }
}

/* The size of a volume, for finding a voxel from its key. Multiplying is exact below 2^50 voxels,
 * and several times faster than dividing. */
typedef struct shape {
    int64_t nx, ny;
    double per_row, per_slice;
} shape;

static inline void find_voxel(const peak_record *record, const shape *volume, int64_t voxel[3])
{
    const int64_t index = record->key >> 1;
    const int64_t row = (int64_t)(((double)index + 0.5) * volume->per_row);
    voxel[0] = index - row * volume->nx;
    voxel[2] = (int64_t)(((double)index + 0.5) * volume->per_slice);
    voxel[1] = row - voxel[2] * volume->ny;
}

static bool are_duplicates(const peak_record *a, const peak_record *b, const shape *volume)
{
    if (a->key == b->key)
        return true;
    int64_t at_a[3], at_b[3];
    find_voxel(a, volume, at_a);
    find_voxel(b, volume, at_b);
    for (int i = 0; i < 3; i++)
        if (fabsf((float)(at_a[i] - at_b[i]) + (a->offset[i] - b->offset[i])) > MERGE_DISTANCE)
            return false;
    return a->key % 2 == b->key % 2;
}

/* The first record from `at` on whose key is not below `key`. It is mostly one of the next few, and
 * counting those spares a branch that cannot be predicted. */
static size_t seek(const peak_record *records, size_t count, size_t at, int64_t key)
{
    size_t below = SEEK_STEP;
    for (; below == SEEK_STEP && at + SEEK_STEP <= count; at += below) {
        below = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < SEEK_STEP; i++)
            below += records[at + i].key < key;
    }
    while (at < count && records[at].key < key)
        at++;
    return at;
}

/* A converged fit wins, then the stronger peak, then the earlier record. */
static bool beats(const peak_record *record, const peak_record *other)
{
    if (record->fit != other->fit)
        return record->fit == PEAK_CONVERGED;
    const float lead = fabsf(record->value) - fabsf(other->value);
    return lead != 0 ? lead > 0 : record < other;
}

static void mark_worse(peak_record *a, peak_record *b)
{
    peak_record *worse = beats(b, a) ? a : b;
    worse->merged = true;
}

/* Marks each peak that has a better duplicate, even one that is itself marked. The outcome then
 * depends only on a peak's neighbours, and so not on where a volume was cut. */
static void mark_duplicates(peak_record *records, size_t count, const shape *volume)
{
    size_t near[ROWS_AROUND] = {
        0}; /* For each row around the peak, the first record that may be in it. */
    for (size_t i = 0; i < count; i++)
        for (int row = 0; row < ROWS_AROUND && records[i].crowded; row++) {
            const int step_y = row % 3 - 1, step_z = row / 3 - 1;
            const int64_t key = records[i].key + 2 * volume->nx * (step_y + step_z * volume->ny);
            near[row] = seek(records, count, near[row], key - KEY_REACH);
            for (size_t j = near[row]; j < count && records[j].key <= key + KEY_REACH; j++)
                if (j != i && are_duplicates(&records[i], &records[j], volume))
                    mark_worse(&records[i], &records[j]);
        }
}

/* Returns the number of peaks. They may overwrite the records that have been read. */
static size_t publish(const peak_record *records, size_t count, shape volume,
                      vxk_transform to_world, vxki_box core, vxk_peak *peaks)
{
    vxk_peak *peak = peaks;
    for (size_t i = 0; i < count; i++) {
        peak_record record;
        memcpy(&record, &records[i], sizeof record);
        int64_t voxel[3];
        double at[3];
        find_voxel(&record, &volume, voxel);
        bool kept = !record.merged;
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            kept &= (uint64_t)(voxel[axis] - core.start[axis]) < (uint64_t)core.size[axis];
            peak->voxel[axis] = (int32_t)voxel[axis];
            peak->position[axis] = at[axis] = (double)voxel[axis] + record.offset[axis];
        }
        vxki_map_point(&to_world, at, peak->world);
        peak->value = record.value;
        peak->kind = (int32_t)(record.key & 1);
        peak->fit = record.fit;
        peak += kept; /* The next one overwrites a peak that is not kept, which spares a branch. */
    }
    return (size_t)(peak - peaks);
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
    vxki_peaks *whole = NULL;
    VXKI_TRY(vxki_host_alloc(VXKI_MAX(count, 1) * sizeof(vxk_peak), &memory));
    VXKI_NEW(whole, 1);
    vxk_peaks *result = &whole->published;
    result->peaks = memory;
    peak_record *records = (peak_record *)(result->peaks + count) - count;
    sort_by_key(list, 2 * size[0] * size[1] * size[2] - 1, records, memory);
    const shape volume = {.nx = size[0],
                          .ny = size[1],
                          .per_row = 1 / (double)size[0],
                          .per_slice = 1 / (double)(size[0] * size[1])};
    mark_duplicates(records, count, &volume);
    result->count = publish(records, count, volume, vxk_geometry_to_transform(&desc->geometry),
                            *core, result->peaks);
    *peaks = result;
    return VXK_OK;
done:
    free(memory);
    return st;
}

double vxk_peaks_range_support(const vxk_peaks *peaks)
{
    return peaks ? ((const vxki_peaks *)peaks)->range_support : 0;
}

void vxk_peaks_release(vxk_peaks *peaks)
{
    if (peaks)
        free(peaks->peaks);
    free(peaks);
}
