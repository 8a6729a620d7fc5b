/* Merges a table of records, and lists the peaks in order, to the bit as merge_on_host.c does. It
 * is a counting sort by bucket, in which a record finds its neighbours and its rank along the
 * buckets' chains. A link is a record's index plus 1, or 0 at the end. No result depends on a
 * chain's order.
 * NVRTC check: -DVXK_UNFUSED */
#include "detect/peaks.h"
#include "detect/peaks_merge.h"
#include "sort/tiles.h"
#if VXK_GPU
#include "sort/warps.h"
#endif

#if VXK_CUDA /* There, -DVXK_UNFUSED turns contraction off. */
#define atomic_xchg(place, value) atomicExch(place, value)
#else
#pragma OPENCL FP_CONTRACT OFF
#endif

#define ITEMS (VXK_GPU ? SORT_ITEMS : 1)
#define RECORDS_OF_ITEM (VXK_GPU ? 1 : MERGE_CPU_RECORDS)
#define FIRST_RECORD ((uint)vxk_global_id(0) * RECORDS_OF_ITEM)
#define END_OF_RECORDS min(FIRST_RECORD + RECORDS_OF_ITEM, plan.count)

VXK_FN void find_voxel(long key, merge_plan plan, int voxel[3])
{
    const long index = key / 2, row = index / plan.size[0];
    voxel[0] = (int)(index - row * plan.size[0]);
    voxel[2] = (int)(row / plan.size[1]);
    voxel[1] = (int)(row - (long)voxel[2] * plan.size[1]);
}

VXK_FN bool comes_before(long key, uint index, long other_key, uint other_index)
{
    return key != other_key ? key < other_key : index < other_index;
}

VXK_FN bool is_taken(int fit, merge_plan plan)
{
    return (fit == PEAK_FAINT) == (plan.faint != 0);
}

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void chain_records(VXK_GLOBAL uint *heads, VXK_GLOBAL uint *VXK_RESTRICT links,
                   VXK_GLOBAL const peak_record *VXK_RESTRICT records, merge_plan plan)
{
    for (uint i = FIRST_RECORD; i < END_OF_RECORDS; i++)
        if (is_taken(records[i].fit, plan))
            links[i] = atomic_xchg(&heads[records[i].key >> BUCKET_BITS], i + 1);
}

/* Whether a better duplicate has a key near `middle`. */
VXK_FN bool is_beaten_near(long middle, uint index, const int voxel[3],
                           VXK_GLOBAL const uint *heads, VXK_GLOBAL const uint *links,
                           VXK_GLOBAL const peak_record *records, merge_plan plan)
{
    const long least = middle - KEY_REACH, most = middle + KEY_REACH;
    const long last = min(most >> BUCKET_BITS, plan.buckets - 1);
    for (long bucket = max(least, 0L) >> BUCKET_BITS; bucket <= last; bucket++)
        for (uint link = heads[bucket]; link; link = links[link - 1]) {
            const long key = records[link - 1].key;
            if (key < least || key > most || link - 1 == index)
                continue;
            const peak_record own = records[index], other = records[link - 1];
            int apart[3];
            find_voxel(key, plan, apart);
            for (int axis = 0; axis < 3; axis++)
                apart[axis] -= voxel[axis];
            if ((own.crowded || other.crowded) &&
                (key == own.key || are_close(&other, &own, apart)) &&
                beats(&other, &own, comes_before(key, link - 1, own.key, index)))
                return true;
        }
    return false;
}

/* Keeps the records in the core that have no better duplicate, and counts them by bucket. */
VXK_KERNEL_SIZED(ITEMS, 1, 1)
void choose_records(VXK_GLOBAL uchar *VXK_RESTRICT kept, VXK_GLOBAL uint *counts,
                    VXK_GLOBAL const uint *VXK_RESTRICT heads,
                    VXK_GLOBAL const uint *VXK_RESTRICT links,
                    VXK_GLOBAL const peak_record *VXK_RESTRICT records, merge_plan plan)
{
    for (uint i = FIRST_RECORD; i < END_OF_RECORDS; i++) {
        const long key = records[i].key;
        int voxel[3];
        find_voxel(key, plan, voxel);
        bool keeps = is_taken(records[i].fit, plan);
        for (int axis = 0; axis < 3; axis++)
            keeps &= (uint)(voxel[axis] - plan.core_start[axis]) < (uint)plan.core_size[axis];
        for (int row = 0; row < ROWS_AROUND && keeps; row++) {
            const long rows_away = row % 3 - 1 + (long)(row / 3 - 1) * plan.size[1];
            keeps = !is_beaten_near(key + 2 * rows_away * plan.size[0], i, voxel, heads, links,
                                    records, plan);
        }
        kept[i] = keeps;
        if (keeps)
            atomic_inc(&counts[key >> BUCKET_BITS]);
    }
}

/* Each group replaces a span of counts by the sums of those before them in it, and gives its total.
 */
VXK_KERNEL_SIZED(ITEMS, 1, 1)
void accumulate_spans(VXK_GLOBAL uint *counts, VXK_GLOBAL uint *totals, long length, long span)
{
    const long start = vxk_group_id(0) * span, share = (span + ITEMS - 1) / ITEMS;
    const long first = start + vxk_local_id(0) * share;
    const long end = min(first + share, min(start + span, length));
    uint own = 0, before = 0;
    for (long i = first; i < end; i++)
        own += counts[i];
    uint total = own;
#if VXK_GPU
    VXK_LOCAL uint shared[SCAN_WORDS];
    before = sum_before(own, shared, &total);
#endif
    for (long i = first; i < end; i++) {
        const uint here = counts[i];
        counts[i] = before;
        before += here;
    }
    if (vxk_local_id(0) == 0)
        totals[vxk_group_id(0)] = total;
}

VXK_FN void store_peak(VXK_GLOBAL listed_peak *place, peak_record record, merge_plan plan)
{
    listed_peak peak;
    find_voxel(record.key, plan, peak.voxel);
    for (int axis = 0; axis < 3; axis++)
        peak.position[axis] = (double)peak.voxel[axis] + (double)record.offset[axis];
    VXK_UNROLL
    for (int axis = 0; axis < 3; axis++)
        peak.world[axis] = plan.to_world[axis][0] * peak.position[0] +
                           plan.to_world[axis][1] * peak.position[1] +
                           plan.to_world[axis][2] * peak.position[2] + plan.to_world[axis][3];
    peak.value = record.value;
    peak.kind = (int)(record.key & 1);
    peak.fit = record.fit;
    *place = peak;
}

/* `starts` has where each bucket's peaks go within its span, and `span_starts` where that does. */
VXK_KERNEL_SIZED(ITEMS, 1, 1)
void list_peaks(VXK_GLOBAL listed_peak *VXK_RESTRICT peaks,
                VXK_GLOBAL const uchar *VXK_RESTRICT kept,
                VXK_GLOBAL const uint *VXK_RESTRICT starts,
                VXK_GLOBAL const uint *VXK_RESTRICT span_starts,
                VXK_GLOBAL const uint *VXK_RESTRICT heads,
                VXK_GLOBAL const uint *VXK_RESTRICT links,
                VXK_GLOBAL const peak_record *VXK_RESTRICT records, merge_plan plan)
{
    for (uint i = FIRST_RECORD; i < END_OF_RECORDS; i++) {
        if (!kept[i])
            continue;
        const long key = records[i].key, bucket = key >> BUCKET_BITS;
        uint place = span_starts[bucket / BUCKET_SPAN] + starts[bucket];
        for (uint link = heads[bucket]; link; link = links[link - 1])
            place += kept[link - 1] && comes_before(records[link - 1].key, link - 1, key, i);
        store_peak(&peaks[place], records[i], plan);
    }
}
