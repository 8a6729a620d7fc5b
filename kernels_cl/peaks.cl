/* Candidates on a GPU. A thread owns PEAK_ROWS voxels of a column and walks along z, taking the
 * maximum of each 3 x 3 x 3 neighbourhood one axis at a time.
 * NVRTC check: */
#include "peaks_fit.h"

VXK_FN void find_candidates(VXK_GLOBAL peak_counts *counts, VXK_GLOBAL peak_candidate *candidates,
                            VXK_GLOBAL const float *VXK_RESTRICT dog, vxk_layout l, peak_search s,
                            int dark)
{
    const int x = s.start[0] + vxk_global_id(0), y0 = s.start[1] + vxk_global_id(1) * PEAK_ROWS;
    const int z0 = s.start[2] + vxk_group_id(2) * PEAK_TILE_Z;
    if (x >= s.end[0] || y0 >= s.end[1])
        return;
    const int rows = s.end[1] - y0, z_end = min(z0 + PEAK_TILE_Z, s.end[2]);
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
            in += j <= rows ? l.row : 0;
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
        for (int j = 0; z > z0 && found >> j; j++)
            if ((found >> j & 1) && j < rows)
                add_candidate(counts, candidates, s.capacity, x, y0 + j, z - 1, dark);
    }
}

VXK_KERNEL_SIZED(PEAK_LANES, PEAK_WARPS, 3)
void find_bright(VXK_GLOBAL peak_counts *counts, VXK_GLOBAL peak_candidate *candidates,
                 VXK_GLOBAL const float *VXK_RESTRICT dog, vxk_layout l, peak_search s)
{
    find_candidates(counts, candidates, dog, l, s, 0);
}

VXK_KERNEL_SIZED(PEAK_LANES, PEAK_WARPS, 3)
void find_dark(VXK_GLOBAL peak_counts *counts, VXK_GLOBAL peak_candidate *candidates,
               VXK_GLOBAL const float *VXK_RESTRICT dog, vxk_layout l, peak_search s)
{
    find_candidates(counts, candidates, dog, l, s, 1);
}
