/* Peaks on a GPU. An item owns PEAK_ROWS voxels of a column and walks along z, taking the maximum
 * of each 3 x 3 x 3 neighbourhood one axis at a time. The group then shares out its extrema, and
 * fits them while their voxels are still in the cache.
 * NVRTC check: */
#include "detect/peaks_fit.h"
#include "primitives/bits.h"

#define ITEMS (PEAK_GROUP_X * PEAK_GROUP_Y)
#define GATHERED 1024 /* Extrema in one round: a tile of noise has less than a tenth of that. */
#define PLACE_BITS 8
#define PLACE_MASK ((1 << PLACE_BITS) - 1)

typedef struct gathering {
    uint count;
    uint places[GATHERED];           /* In the tile: a byte each for x, y and z. */
    uchar marks[PEAK_TILE_Z][ITEMS]; /* A bit for each of an item's rows. */
} gathering;

/* Tiles start at the neighbours of the first column, which are more often aligned. */
VXK_FN int tile_start(peak_search search, int axis)
{
    const int first_tile = search.start[axis];
    if (axis == 0)
        return first_tile + (vxk_group_id(0) * PEAK_GROUP_X - 1);
    return first_tile + vxk_group_id(axis) * (axis == 1 ? PEAK_TILE_Y : PEAK_TILE_Z);
}

/* Marks the voxels of this item's column that no neighbour surpasses. Returns the number of slices
 * that it has gone through. */
VXK_FN int mark_column(VXK_LOCAL_POINTER uchar *marks, VXK_GLOBAL const float *VXK_RESTRICT dog,
                       vxk_layout dog_l, peak_search search, int dark)
{
    const int x = tile_start(search, 0) + vxk_local_id(0);
    const int y0 = tile_start(search, 1) + vxk_local_id(1) * PEAK_ROWS, z0 = tile_start(search, 2);
    if (x < search.start[0] || x >= search.end[0] || y0 >= search.end[1])
        return 0;
    const int rows = min(search.end[1] - y0, PEAK_ROWS),
              slices = min(search.end[2] - z0, PEAK_TILE_Z);
    const float sign = dark ? -1 : 1; /* Minima are the maxima of the negated image. */

    /* Of the slice before: its voxels, their 3 x 3 maxima, and those with the slice before that. */
    float centre[PEAK_ROWS] = {0}, plane[PEAK_ROWS] = {0}, two_planes[PEAK_ROWS] = {0};
    for (int k = -1; k <= slices; k++) {
        /* A 2-D image has its one slice for both neighbours. */
        VXK_GLOBAL const float *in =
            dog + vxk_row(dog_l, y0 - 1, clamp(z0 + k, 0, dog_l.nz - 1)) + x;
        float middle[PEAK_ROWS + 2], line[PEAK_ROWS + 2];
        VXK_UNROLL
        for (int j = 0; j < PEAK_ROWS + 2; j++) {
            middle[j] = sign * in[0];
            line[j] = fmax(fmax(sign * in[-1], middle[j]), sign * in[1]);
            in += j <= rows ? (int)dog_l.row : 0; /* Never past the row after the box. */
        }
        uint found = 0;
        VXK_UNROLL
        for (int j = 0; j < PEAK_ROWS; j++) {
            const float next = fmax(fmax(line[j], line[j + 1]), line[j + 2]);
            if (centre[j] >= fmax(two_planes[j], next) && fabs(centre[j]) >= search.scan_threshold)
                found |= 1 << j;
            two_planes[j] = fmax(plane[j], next);
            plane[j] = next;
            centre[j] = middle[j + 1];
        }
        if (k > 0)
            marks[(k - 1) * ITEMS] = found & ((1 << rows) - 1);
    }
    return slices;
}

/* Moves this item's marks to the group's list, as far as they fit. */
VXK_FN void gather_marks(VXK_LOCAL_POINTER gathering *group, int item, int slices)
{
    uint marked = 0; /* A bit for each slice, so that the items stay in step. */
    for (int k = 0; k < slices; k++)
        marked |= (uint)(group->marks[k][item] != 0) << k;
    while (marked) {
        const uint slot = atomic_inc(&group->count);
        if (slot >= GATHERED)
            return;
        const int k = lowest_bit(marked);
        const uint rows = group->marks[k][item];
        const uint rest = rows & (rows - 1); /* Without the lowest bit. */
        const int y = vxk_local_id(1) * PEAK_ROWS + lowest_bit(rows);
        group->places[slot] = vxk_local_id(0) | y << PLACE_BITS | k << 2 * PLACE_BITS;
        group->marks[k][item] = rest;
        marked &= rest ? marked : marked - 1; /* Slice k is done with its last row. */
    }
}

VXK_FN void search_tile(PEAK_PARAMETERS, int dark, VXK_LOCAL_POINTER gathering *group)
{
    const int item = vxk_local_id(1) * PEAK_GROUP_X + vxk_local_id(0);
    const int slices = mark_column(&group->marks[0][0] + item, dog, dog_l, search, dark);
    uint gathered;
    do { /* Only a plateau takes several rounds. */
        if (item == 0)
            group->count = 0;
        VXK_BARRIER();
        gather_marks(group, item, slices);
        VXK_BARRIER();
        gathered = group->count;
        for (uint i = item; i < gathered && i < GATHERED; i += ITEMS) {
            const int place = group->places[i];
            int voxel[3] = {tile_start(search, 0) + (place & PLACE_MASK),
                            tile_start(search, 1) + (place >> PLACE_BITS & PLACE_MASK),
                            tile_start(search, 2) + (place >> 2 * PLACE_BITS)};
            try_extremum(count, peaks, dog, dog_l, search, voxel, dark);
        }
        VXK_BARRIER();
    } while (gathered > GATHERED);
}

VXK_KERNEL_SIZED(PEAK_GROUP_X, PEAK_GROUP_Y, PEAK_RESIDENT)
void find_bright(PEAK_PARAMETERS)
{
    VXK_LOCAL gathering group;
    search_tile(count, peaks, dog, dog_l, search, 0, &group);
}

VXK_KERNEL_SIZED(PEAK_GROUP_X, PEAK_GROUP_Y, PEAK_RESIDENT)
void find_dark(PEAK_PARAMETERS)
{
    VXK_LOCAL gathering group;
    search_tile(count, peaks, dog, dog_l, search, 1, &group);
}
