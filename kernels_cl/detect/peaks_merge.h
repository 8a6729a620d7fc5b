/* Which fits are duplicates, and which of them remains. Shared by peaks_merge.cl and the host,
 * which defines VXK_FN. */
#ifndef VXK_PEAKS_MERGE_H
#define VXK_PEAKS_MERGE_H

#define MERGE_DISTANCE 0.5f /* In voxels, along each axis. */
#define ROWS_AROUND 9       /* A row, and its neighbours along y and z. */
#define KEY_REACH 3 /* The keys of neighbours along x, of either kind, differ by at most this. */

/* For the fits of two records with different keys, whose voxels are `apart`. */
VXK_FN bool are_close(const peak_record *a, const peak_record *b, const int apart[3])
{
    for (int i = 0; i < 3; i++) {
        const float distance = (float)apart[i] + (a->offset[i] - b->offset[i]);
        if (distance > MERGE_DISTANCE || distance < -MERGE_DISTANCE)
            return false;
    }
    return a->key % 2 == b->key % 2;
}

/* A converged fit wins, then the stronger peak, then the one that comes first. */
VXK_FN bool beats(const peak_record *record, const peak_record *other, bool comes_first)
{
    if (record->fit != other->fit)
        return record->fit == PEAK_CONVERGED;
    const float own = record->value < 0 ? -record->value : record->value;
    const float others = other->value < 0 ? -other->value : other->value;
    return own != others ? own > others : comes_first;
}

/* On the device, each stretch of 2^BUCKET_BITS keys has a chain of its records. Noise filtered at
 * the default sigma puts about two in each. */
#define BUCKET_BITS 10
#define BUCKET_SPAN 2048       /* Buckets whose counts one group adds up. */
#define MERGE_CPU_RECORDS 1024 /* Of one item. */

typedef struct merge_plan {
    double to_world[3][4];
    long buckets;
    int size[3]; /* Of the volume. */
    int core_start[3], core_size[3];
    unsigned count; /* Of records. */
    int faint;      /* Takes the faint records, and not the others. */
    int unused;     /* Pads the struct alike for every compiler. */
} merge_plan;

/* As vxk_peak. */
typedef struct listed_peak {
    double position[3], world[3];
    int voxel[3];
    float value;
    int kind, fit;
} listed_peak;

#endif
