/* Peaks on a CPU. Sixteen voxels at a time meet their six nearest neighbours, and the few
 * that pass meet the rest one by one. */
#include "detect/peaks_fit.h"
#include "primitives/vectors.h"

#define LANES 16

VXK_FN bool any_lane(int16 mask)
{
    const int8 eight = mask.lo | mask.hi;
    const int4 four = eight.lo | eight.hi;
    return (four.x | four.y | four.z | four.w) != 0;
}

/* The lanes that pass the threshold, and that none of their six nearest neighbours surpasses. */
VXK_FN int16 may_be_extremum(VXK_GLOBAL const float *at, vxk_layout dog_l, float threshold,
                             int dark)
{
    const long slice = dog_l.nz > 1 ? dog_l.slice : 0;
    const float16 centre = vxk_load16(at);
#define HOLDS(step) (dark ? centre <= vxk_load16(at + (step)) : centre >= vxk_load16(at + (step)))
    return ((centre >= threshold) | (centre <= -threshold)) & HOLDS(-1) & HOLDS(1) &
           HOLDS(-dog_l.row) & HOLDS(dog_l.row) & HOLDS(-slice) & HOLDS(slice);
}

VXK_FN bool holds_along_x(VXK_GLOBAL const float *row, int x, int dark)
{
    return dark ? row[x] <= fmin(row[x - 1], row[x + 1]) : row[x] >= fmax(row[x - 1], row[x + 1]);
}

VXK_FN void search_row(PEAK_PARAMETERS, int y, int z, int dark)
{
    VXK_GLOBAL const float *row = dog + vxk_row(dog_l, y, z);
    for (int x0 = search.start[0]; x0 < search.end[0]; x0 += LANES) {
        const int lanes = min(LANES, search.end[0] - x0);
        /* A vector would overrun the end of the row, so there every lane passes. */
        union {
            int16 all;
            int at[LANES];
        } passed = {lanes < LANES ? (int16)-1
                                  : may_be_extremum(row + x0, dog_l, search.scan_threshold, dark)};
        if (!any_lane(passed.all))
            continue;
        for (int i = 0, x = x0; i < lanes; i++, x++)
            if (passed.at[i] && fabs(row[x]) >= search.scan_threshold &&
                holds_along_x(row, x, dark)) {
                int voxel[3] = {x, y, z};
                try_extremum(count, peaks, dog, dog_l, search, voxel, dark);
            }
    }
}

VXK_FN void search_tile(PEAK_PARAMETERS, int dark)
{
    const int y0 = search.start[1] + vxk_group_id(1) * PEAK_TILE_Y;
    const int z0 = search.start[2] + vxk_group_id(2) * PEAK_TILE_Z;
    for (int z = z0; z < min(z0 + PEAK_TILE_Z, search.end[2]); z++)
        for (int y = y0; y < min(y0 + PEAK_TILE_Y, search.end[1]); y++)
            search_row(count, peaks, dog, dog_l, search, y, z, dark);
}

VXK_KERNEL_SIZED(1, 1, 1)
void find_bright(PEAK_PARAMETERS)
{
    search_tile(count, peaks, dog, dog_l, search, 0);
}

VXK_KERNEL_SIZED(1, 1, 1)
void find_dark(PEAK_PARAMETERS)
{
    search_tile(count, peaks, dog, dog_l, search, 1);
}
