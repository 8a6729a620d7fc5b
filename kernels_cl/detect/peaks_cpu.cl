/* Peaks on a CPU. Sixteen voxels at a time meet their six nearest neighbours, and the few
 * that pass meet the rest one by one. */
#include "detect/peaks_fit.h"
#include "primitives/vectors.h"

VXK_FN bool any_lane(int16 mask)
{
    const int8 eight = mask.lo | mask.hi;
    const int4 four = eight.lo | eight.hi;
    return (four.x | four.y | four.z | four.w) != 0;
}

VXK_FN int16 may_be_peak(VXK_GLOBAL const float *at, vxk_layout l, float threshold, int dark)
{
    const long slice = l.nz > 1 ? l.slice : 0;
    const float16 centre = vxk_load16(at);
#define HOLDS(step) (dark ? centre <= vxk_load16(at + (step)) : centre >= vxk_load16(at + (step)))
    return ((centre >= threshold) | (centre <= -threshold)) & HOLDS(-1) & HOLDS(1) & HOLDS(-l.row) &
           HOLDS(l.row) & HOLDS(-slice) & HOLDS(slice);
}

VXK_FN void search_row(PEAK_PARAMETERS, int y, int z, int dark)
{
    VXK_GLOBAL const float *row = dog + vxk_row(l, y, z);
    for (int x0 = s.start[0]; x0 < s.end[0]; x0 += 16) {
        const int lanes = min(16, s.end[0] - x0);
        union {
            int16 all;
            int at[16];
        } passed = {lanes < 16 ? (int16)-1 : may_be_peak(row + x0, l, s.scan_threshold, dark)};
        if (!any_lane(passed.all))
            continue;
        for (int i = 0, x = x0; i < lanes; i++, x++)
            if (passed.at[i] && fabs(row[x]) >= s.scan_threshold &&
                (dark ? row[x] <= fmin(row[x - 1], row[x + 1])
                      : row[x] >= fmax(row[x - 1], row[x + 1]))) {
                int voxel[3] = {x, y, z};
                try_candidate(count, peaks, dog, l, s, voxel, dark);
            }
    }
}

VXK_FN void search_tile(PEAK_PARAMETERS, int dark)
{
    const int y0 = s.start[1] + vxk_group_id(1) * PEAK_TILE_Y;
    const int z0 = s.start[2] + vxk_group_id(2) * PEAK_TILE_Z;
    for (int z = z0; z < min(z0 + PEAK_TILE_Z, s.end[2]); z++)
        for (int y = y0; y < min(y0 + PEAK_TILE_Y, s.end[1]); y++)
            search_row(count, peaks, dog, l, s, y, z, dark);
}

VXK_KERNEL_SIZED(1, 1, 1)
void find_bright(PEAK_PARAMETERS)
{
    search_tile(count, peaks, dog, l, s, 0);
}

VXK_KERNEL_SIZED(1, 1, 1)
void find_dark(PEAK_PARAMETERS)
{
    search_tile(count, peaks, dog, l, s, 1);
}
