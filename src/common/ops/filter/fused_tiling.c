/* Tall tiles waste less on their halo, but more groups at once hide more latency. A tile so tall
 * that its values spill out of the registers costs several times more than either. */
#include "fused_tiling.h"

#include "common/runtime/context.h"
#include "kernels_cl/filter/separable.h"

enum {
    TILE_X = VXKI_FUSED_TILE_X,
    ITEMS = SEPARABLE_ITEMS,
    /* Rows of one item: the heights to try. */
    MOST_ROWS = 8,
    FEWEST_ROWS = 4,
    ROWS_STEP = 2,
    ROW_PADDING = 4,         /* Floats that a row in local memory gains, about. */
    BOOKKEEPING_VALUES = 20, /* Indices, pointers and bounds that an item keeps. */
    /* Groups on one compute unit. With two, one computes while the other waits at a barrier. */
    ENOUGH_RESIDENT = 2,
    MOST_RESIDENT = 3,
    FLAT_RESIDENT = 4, /* With no sums along z, a group has little work to hide its loads behind. */
    STARTUP_SLICES = 2 /* What a group's start costs, in slices. */
};

static int tile_y(int rows)
{
    return ITEMS / TILE_X * rows;
}

static int height_with_halo(int rows, const int32_t radius[3])
{
    return tile_y(rows) + 2 * radius[1];
}

/* About how many voxels of a slice each item loads. */
static int estimate_loads(int rows, const int32_t radius[3])
{
    const int pitch = TILE_X + 2 * radius[0] + ROW_PADDING;
    return (int)vxki_ceil_div((int64_t)height_with_halo(rows, radius) * pitch, ITEMS);
}

/* How many values an item keeps at hand at its busiest. */
static int estimate_live_values(int rows, const int32_t radius[3])
{
    const int sums_along_z = 2 * radius[2] * rows;
    const int next_slice = 2 * estimate_loads(rows, radius); /* An offset and a voxel for each. */
    const int window_x = SEPARABLE_FUSED_RUN + 2 * radius[0], window_y = rows + 2 * radius[1];
    return sums_along_z + next_slice + VXKI_MAX(window_x, window_y) + BOOKKEEPING_VALUES;
}

size_t vxki_fused_local_bytes(int rows, const int32_t radius[3], int filters)
{
    const int height = height_with_halo(rows, radius);
    const int raw = SEPARABLE_LOADS(TILE_X + 2 * radius[0], height) * ITEMS;
    const int along_x = height * SEPARABLE_ROW_QUADS(TILE_X) * 4;
    return (size_t)(raw + filters * along_x) * sizeof(float);
}

/* How many groups should share a compute unit; 0 if not even one can run without spilling. */
static int resident_groups(const vxki_device *device, int rows, const int32_t radius[3],
                           int filters)
{
    if (vxki_fused_local_bytes(rows, radius, filters) > VXKI_GPU_LOCAL_BYTES)
        return 0;
    const int live_values = estimate_live_values(rows, radius);
    const int at_ease = vxki_groups_that_fit(ITEMS, live_values);
    const int squeezed = vxki_groups_that_fit_squeezed(ITEMS, live_values);
    const bool is_one_flat_filter = radius[2] == 0 && filters == 1;
    if (is_one_flat_filter && squeezed >= FLAT_RESIDENT)
        return FLAT_RESIDENT;
    if (at_ease < ENOUGH_RESIDENT && squeezed >= ENOUGH_RESIDENT && vxki_heeds_occupancy(device))
        return ENOUGH_RESIDENT;
    return VXKI_MIN(at_ease, MOST_RESIDENT);
}

static vxki_fused_tiling tiling_with(int rows, int resident)
{
    /* A hard limit may spill, which is worth risking only to avoid a lone group. */
    const int enforced = resident == ENOUGH_RESIDENT ? resident : 0;
    return (vxki_fused_tiling){.rows = rows,
                               .tile_y = tile_y(rows),
                               .occupancy = {.wanted = resident, .enforced = enforced}};
}

vxki_fused_tiling vxki_choose_fused_tiling(const vxki_device *device, const int32_t radius[3],
                                           int filters)
{
    for (int least = ENOUGH_RESIDENT; least > 0; least--)
        for (int rows = MOST_ROWS; rows >= FEWEST_ROWS; rows -= ROWS_STEP) {
            const int resident = resident_groups(device, rows, radius, filters);
            if (resident >= least)
                return tiling_with(rows, resident);
        }
    return tiling_with(FEWEST_ROWS, 1);
}

/* Each run of slices starts by reading its halo, so use as few as fill the device. */
int64_t vxki_choose_fused_depth(int64_t tiles, int64_t nz, int radius_z, int64_t groups_at_once)
{
    int64_t best = nz, best_cost = INT64_MAX;
    for (int64_t runs = 1; runs <= VXKI_MIN(nz, groups_at_once); runs++) {
        const int64_t depth = vxki_ceil_div(nz, runs);
        const int64_t waves = vxki_ceil_div(tiles * vxki_ceil_div(nz, depth), groups_at_once);
        const int64_t cost = waves * (depth + 2 * (int64_t)radius_z + STARTUP_SLICES);
        if (cost < best_cost) {
            best_cost = cost;
            best = depth;
        }
    }
    return best;
}
