/* Sorts and merges peaks on the host. */
#include "common/linear.h"
#include "merge.h"

enum {
    DIGIT_BITS = 10, /* Of the radix sort; the ends of so many streams stay in the cache. */
    DIGITS = 1 << DIGIT_BITS,
    MOST_PASSES = 7, /* Enough for a key of 64 bits. */
    SEEK_STEP = 8
};

static size_t digit_of(const peak_record *record, int pass)
{
    return (size_t)(record->key >> pass * DIGIT_BITS) % DIGITS;
}

static bool is_taken(const peak_record *record, bool faint)
{
    return (record->fit == PEAK_FAINT) == faint;
}

static void scatter(peak_record *to, const peak_record *from, size_t count, bool faint, int pass,
                    size_t places[DIGITS])
{
    for (size_t i = 0; i < count; i++) {
        if (!is_taken(&from[i], faint))
            continue;
        peak_record *place = &to[places[digit_of(&from[i], pass)]++];
        __builtin_prefetch(place + 2, 1); /* The CPU cannot follow so many streams by itself. */
        *place = from[i];
    }
}

static size_t count_taken(const vxki_peak_list *list, bool faint)
{
    return faint ? list->faint_count : list->count - list->faint_count;
}

/* By radix, since comparing would take longer than all the kernels. */
static void sort_by_key(const vxki_peak_list *list, bool faint, int64_t largest_key,
                        peak_record *sorted, peak_record *spare)
{
    int passes = 1;
    while (passes < MOST_PASSES && largest_key >> passes * DIGIT_BITS)
        passes++;
    /* For each pass, where the next record with each digit goes. */
    size_t places[MOST_PASSES][DIGITS + 1];
    memset(places, 0, (size_t)passes * sizeof *places);
    for (const vxki_peak_batch *batch = list->batches; batch; batch = batch->next)
        for (size_t i = 0; i < batch->count; i++)
            for (int pass = 0; pass < passes && is_taken(&batch->records[i], faint); pass++)
                places[pass][digit_of(&batch->records[i], pass) + 1]++;
    for (int pass = 0; pass < passes; pass++) {
        const bool into_sorted = (passes - pass) % 2 == 1; /* As the last pass must be. */
        peak_record *to = into_sorted ? sorted : spare;
        for (int digit = 1; digit < DIGITS; digit++)
            places[pass][digit] += places[pass][digit - 1];
        if (pass > 0)
            scatter(to, into_sorted ? spare : sorted, count_taken(list, faint), faint, pass,
                    places[pass]);
        else
            for (const vxki_peak_batch *batch = list->batches; batch; batch = batch->next)
                scatter(to, batch->records, batch->count, faint, pass, places[pass]);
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
    const int apart[3] = {(int)(at_a[0] - at_b[0]), (int)(at_a[1] - at_b[1]),
                          (int)(at_a[2] - at_b[2])};
    return are_close(a, b, apart);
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

static void mark_worse(peak_record *a, peak_record *b)
{
    peak_record *worse = beats(b, a, b < a) ? a : b;
    worse->merged = true;
}

/* Marks each peak that has a better duplicate, even one that is itself marked. The outcome then
 * depends only on a peak's neighbours, and so not on where a volume was cut. */
static void mark_duplicates(peak_record *records, size_t count, const shape *volume)
{
    /* For each row around the peak, the first record that may be in it. */
    size_t near[ROWS_AROUND] = {0};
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
vxk_status vxki_merge_on_host(const vxki_peak_list *list, bool faint, const vxk_image_desc *desc,
                              const vxki_box *core, vxk_peaks **peaks)
{
    _Static_assert(sizeof(vxk_peak) >= 2 * sizeof(peak_record), "room to sort");
    const size_t count = count_taken(list, faint);
    const int64_t *size = desc->size;
    const vxk_status st = vxki_peaks_create(count, peaks);
    if (st != VXK_OK)
        return st;
    vxk_peaks *result = *peaks;
    peak_record *records = (peak_record *)(result->peaks + count) - count;
    sort_by_key(list, faint, 2 * size[0] * size[1] * size[2] - 1, records,
                (peak_record *)result->peaks);
    const shape volume = {.nx = size[0],
                          .ny = size[1],
                          .per_row = 1 / (double)size[0],
                          .per_slice = 1 / (double)(size[0] * size[1])};
    mark_duplicates(records, count, &volume);
    result->count = publish(records, count, volume, vxk_geometry_to_transform(&desc->geometry),
                            *core, result->peaks);
    return VXK_OK;
}
