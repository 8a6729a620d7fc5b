/* Tall tiles waste less on their halo, but more groups at once hide more latency. A tile so tall
 * that its values spill out of the registers costs several times more than either. */
#include "fused_tiling.h"

#include "common/runtime/context.h"
#include "kernels_cl/filter/separable.h"

enum {
    ITEMS = SEPARABLE_ITEMS,
    TILE_X = 32, /* A row of floats then fills one 128-byte access to memory. */
    RADIUS_GROUPS = SEPARABLE_FUSED_RADIUS / SEPARABLE_RADIUS_STEP,
    STARTUP_SLICES = 2 /* What a group's start costs, in slices. */
};

typedef struct shape {
    int rows;     /* Of one item. */
    int resident; /* Groups on one compute unit. */
    bool fetches_late;
} shape;

/* The fastest on an H100, by the number of filters and the group of radii. */
static const shape FOR_VOLUMES[2][RADIUS_GROUPS] = {{{.rows = 8, .resident = 2},
                                                     {.rows = 6, .resident = 2},
                                                     {.rows = 4, .resident = 2},
                                                     {.rows = 8, .resident = 1}},
                                                    {{.rows = 6, .resident = 2},
                                                     {.rows = 6, .resident = 2},
                                                     {.rows = 4, .resident = 2},
                                                     {.rows = 6, .resident = 1}}};
static const shape FOR_SLICES[2][RADIUS_GROUPS] = {{{.rows = 8, .resident = 4},
                                                    {.rows = 8, .resident = 4},
                                                    {.rows = 8, .resident = 4},
                                                    {.rows = 6, .resident = 4}},
                                                   {{.rows = 6, .resident = 4},
                                                    {.rows = 6, .resident = 4},
                                                    {.rows = 4, .resident = 4},
                                                    {.rows = 4, .resident = 3}}};

size_t vxki_fused_local_bytes(const vxki_fused_tiling *tiling, int filters)
{
    const int width = tiling->tile_x + 2 * tiling->radius;
    const int height = tiling->tile_y + 2 * tiling->radius;
    const int teams = SEPARABLE_TEAMS(width), loads = SEPARABLE_LOADS(width, height);
    const int raw = teams * loads * SEPARABLE_RAW_QUADS(width) * 4;
    const int along_x = height * SEPARABLE_ROW_QUADS(tiling->tile_x) * 4;
    const int listed_rows = teams * SEPARABLE_LISTED_ROWS(loads);
    return (size_t)(raw + filters * along_x + listed_rows) * sizeof(float);
}

vxki_fused_tiling vxki_choose_fused_tiling(const vxki_device *device, const int32_t radius[3],
                                           bool is_one_slice, int filters)
{
    const int longest = VXKI_MAX(VXKI_MAX(radius[0], radius[1]), radius[2]);
    const int group = VXKI_MAX(longest - 1, 0) / SEPARABLE_RADIUS_STEP;
    const bool is_flat = is_one_slice && radius[2] == 0;
    const shape best = is_flat ? FOR_SLICES[filters - 1][group] : FOR_VOLUMES[filters - 1][group];
    vxki_fused_tiling tiling = {.radius = (group + 1) * SEPARABLE_RADIUS_STEP,
                                .rows = best.rows,
                                .tile_x = TILE_X,
                                .late = best.fetches_late,
                                .occupancy = {.wanted = best.resident, .enforced = best.resident}};
    tiling.radius_z = is_flat ? 0 : tiling.radius;
    /* Other makers' GPUs get tiles that leave them more room. */
    const size_t room = vxki_heeds_occupancy(device) ? device->local_bytes : VXKI_GPU_LOCAL_BYTES;
    for (;; tiling.rows--) {
        tiling.tile_y = ITEMS / tiling.tile_x * tiling.rows;
        if (tiling.rows == 1 || vxki_fused_local_bytes(&tiling, filters) <= room)
            return tiling;
    }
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
