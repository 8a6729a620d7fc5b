/* Candidates on a GPU. A thread owns PEAK_ROWS voxels of a column and walks along z, taking the
 * maximum of each 3 x 3 x 3 neighbourhood one axis at a time.
 * NVRTC check: */
#include "peaks_fit.h"

/* A group gathers its candidates in local memory, since waiting for a global counter at each one
 * would take as long as the search. */
#define GATHERED 1024

typedef struct gathering {
    uint count, first_slot;
    uint places[GATHERED]; /* In the tile: a byte each for x, y and z. */
} gathering;

VXK_FN void search_column(VXK_GLOBAL peak_counts *counts, VXK_GLOBAL peak_candidate *candidates,
                          VXK_GLOBAL const float *VXK_RESTRICT dog, vxk_layout l, peak_search s,
                          int dark, VXK_LOCAL_POINTER gathering *group)
{
    const int x = s.start[0] + vxk_global_id(0), y0 = s.start[1] + vxk_global_id(1) * PEAK_ROWS;
    const int z0 = s.start[2] + vxk_group_id(2) * PEAK_TILE_Z;
    if (x >= s.end[0] || y0 >= s.end[1])
        return;
    const int rows = min(s.end[1] - y0, PEAK_ROWS), z_end = min(z0 + PEAK_TILE_Z, s.end[2]);
    const float sign = dark ? -1 : 1;

    /* Of the slice before: its voxels, their 3 x 3 maxima, and those with the slice before that. */
    float centre[PEAK_ROWS] = {0}, plane[PEAK_ROWS] = {0}, two_planes[PEAK_ROWS] = {0};
    for (int z = z0 - 1; z <= z_end; z++) {
        /* A 2-D image has its one slice for both neighbours. */
        VXK_GLOBAL const float *in = dog + vxk_row(l, y0 - 1, clamp(z, 0, l.nz - 1)) + x;
        float middle[PEAK_ROWS + 2], line[PEAK_ROWS + 2];
        VXK_UNROLL
        for (int j = 0; j < PEAK_ROWS + 2; j++) {
            middle[j] = sign * in[0];
            line[j] = fmax(fmax(sign * in[-1], middle[j]), sign * in[1]);
            in += j <= rows ? (int)l.row : 0;
        }
        uint found = 0;
        VXK_UNROLL
        for (int j = 0; j < PEAK_ROWS; j++) {
            const float next = fmax(fmax(line[j], line[j + 1]), line[j + 2]);
            if (centre[j] >= fmax(two_planes[j], next) && fabs(centre[j]) >= s.candidate_threshold)
                found |= 1 << j;
            two_planes[j] = fmax(plane[j], next);
            plane[j] = next;
            centre[j] = middle[j + 1];
        }
        for (found &= z > z0 ? (1 << rows) - 1 : 0; found; found &= found - 1) {
            const int j = (as_int((float)(found & -found)) >> 23) - 127; /* The lowest bit. */
            const uint slot = atomic_inc(&group->count);
            if (slot < GATHERED)
                group->places[slot] =
                    vxk_local_id(0) | (vxk_local_id(1) * PEAK_ROWS + j) << 8 | (z - 1 - z0) << 16;
            else
                add_candidate(counts, candidates, s.capacity, x, y0 + j, z - 1, dark);
        }
    }
}

VXK_FN void find_candidates(VXK_GLOBAL peak_counts *counts, VXK_GLOBAL peak_candidate *candidates,
                            VXK_GLOBAL const float *VXK_RESTRICT dog, vxk_layout l, peak_search s,
                            int dark, VXK_LOCAL_POINTER gathering *group)
{
    const uint item = vxk_local_id(1) * PEAK_LANES + vxk_local_id(0);
    if (item == 0)
        group->count = 0;
    VXK_BARRIER();
    search_column(counts, candidates, dog, l, s, dark, group);
    VXK_BARRIER();
    const uint count = min(group->count, (uint)GATHERED);
    if (item == 0 && count)
        group->first_slot = atomic_add(&counts->candidates, count);
    VXK_BARRIER();
    for (uint i = item; i < count; i += PEAK_LANES * PEAK_WARPS) {
        const int place = group->places[i];
        const peak_candidate candidate = {
            s.start[0] + vxk_group_id(0) * PEAK_LANES + (place & 255),
            s.start[1] + vxk_group_id(1) * PEAK_TILE_Y + (place >> 8 & 255),
            s.start[2] + vxk_group_id(2) * PEAK_TILE_Z + (place >> 16), dark};
        if (group->first_slot + i < s.capacity)
            candidates[group->first_slot + i] = candidate;
    }
}

VXK_KERNEL_SIZED(PEAK_LANES, PEAK_WARPS, 3)
void find_bright(VXK_GLOBAL peak_counts *counts, VXK_GLOBAL peak_candidate *candidates,
                 VXK_GLOBAL const float *VXK_RESTRICT dog, vxk_layout l, peak_search s)
{
    VXK_LOCAL gathering group;
    find_candidates(counts, candidates, dog, l, s, 0, &group);
}

VXK_KERNEL_SIZED(PEAK_LANES, PEAK_WARPS, 3)
void find_dark(VXK_GLOBAL peak_counts *counts, VXK_GLOBAL peak_candidate *candidates,
               VXK_GLOBAL const float *VXK_RESTRICT dog, vxk_layout l, peak_search s)
{
    VXK_LOCAL gathering group;
    find_candidates(counts, candidates, dog, l, s, 1, &group);
}
