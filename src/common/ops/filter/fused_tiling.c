/* Tall tiles waste less on their halo, but more groups at once hide more latency. A tile so tall
 * that its values spill out of the registers costs several times more than either. */
#include "fused_tiling.h"

#include "common/runtime/context.h"
#include "kernels_cl/filter/separable.h"

enum {
    ITEMS = SEPARABLE_ITEMS,
    TILE_X = 32,       /* A row of floats then fills one 128-byte access to memory. */
    PROGRAMS = 5,      /* At most, for all radii up to SEPARABLE_FUSED_RADIUS. */
    STARTUP_SLICES = 2 /* What a group's start costs, in slices. */
};

typedef struct program {
    int radius, radius_z; /* The greatest that it serves. */
    int rows;             /* Of one item. */
    int resident;         /* Groups on one compute unit. */
    bool fetches_late;
    int isotropic;
    bool only_isotropic;
} program;

/* For one filter, then for two. The first that serves the radii is taken; its shape is the fastest
 * on an H100. The sums along z take most of the registers. With a radius of up to 10 two groups
 * still share a unit, and with a short one their tiles can be tall too. A kernel of its own
 * for an isotropic radius is 12 to 35% faster, where it is listed, and takes 0.2 s to compile.
 * Those of the default detection stand apart, so that its first run waits for no more. */
static const program FOR_VOLUMES[2][PROGRAMS] = {
    {{.radius = 6, .radius_z = 6, .rows = 6, .resident = 2},
     {.radius = 12, .radius_z = 4, .rows = 6, .resident = 2},
     {.radius = 10, .radius_z = 10, .rows = 4, .resident = 2, .fetches_late = true, .isotropic = 4},
     {.radius = 12, .radius_z = 12, .rows = 8, .resident = 1}},
    {{.radius = 6, .radius_z = 6, .rows = 6, .resident = 2, .isotropic = 4, .only_isotropic = true},
     {.radius = 6, .radius_z = 6, .rows = 6, .resident = 2},
     {.radius = 12, .radius_z = 4, .rows = 6, .resident = 2, .fetches_late = true},
     {.radius = 10, .radius_z = 10, .rows = 4, .resident = 2, .fetches_late = true, .isotropic = 4},
     {.radius = 12, .radius_z = 12, .rows = 4, .resident = 1, .isotropic = 2}}};
static const program FOR_SLICES[2][PROGRAMS] = {{{.radius = 3, .rows = 8, .resident = 5},
                                                 {.radius = 6, .rows = 8, .resident = 4},
                                                 {.radius = 9, .rows = 8, .resident = 4},
                                                 {.radius = 12, .rows = 6, .resident = 4}},
                                                {{.radius = 3, .rows = 6, .resident = 4},
                                                 {.radius = 6, .rows = 6, .resident = 4},
                                                 {.radius = 9, .rows = 4, .resident = 4},
                                                 {.radius = 12, .rows = 4, .resident = 3}}};

size_t vxki_fused_local_bytes(const vxki_fused_tiling *tiling)
{
    const int width = tiling->tile_x + 2 * tiling->radius;
    const int height = tiling->tile_y + 2 * tiling->radius;
    const int teams = SEPARABLE_TEAMS(width), loads = SEPARABLE_LOADS(width, height);
    const int raw = teams * loads * SEPARABLE_RAW_QUADS(width) * 4;
    const int along_x = height * SEPARABLE_ROW_QUADS(tiling->tile_x) * 4;
    const int listed_rows = teams * SEPARABLE_LISTED_ROWS(loads);
    return (size_t)(raw + tiling->filters * along_x + listed_rows) * sizeof(float);
}

static bool is_isotropic(const int32_t radius[3], int32_t value)
{
    return radius[0] == value && radius[1] == value && radius[2] == value;
}

/* The program's kernel for these radii, or NULL. */
static const char *kernel_for(const program *p, const int32_t radius[3], const int32_t *second)
{
    static const char *const ISOTROPIC[] = {"isotropic_widest", "isotropic_less_1",
                                            "isotropic_less_2", "isotropic_less_3"};
    if (p->radius < VXKI_MAX(radius[0], radius[1]) || p->radius_z < radius[2])
        return NULL;
    if (p->radius - radius[0] < p->isotropic && is_isotropic(radius, radius[0]) &&
        (!second || is_isotropic(second, SEPARABLE_USUAL_SECOND(radius[0]))))
        return ISOTROPIC[p->radius - radius[0]];
    return p->only_isotropic ? NULL : "separable_fused";
}

vxki_fused_tiling vxki_choose_fused_tiling(const vxki_device *device, const int32_t radius[3],
                                           const int32_t *second, bool is_one_slice)
{
    const int filters = second ? 2 : 1;
    const bool is_flat = is_one_slice && radius[2] == 0;
    const program *chosen = is_flat ? FOR_SLICES[filters - 1] : FOR_VOLUMES[filters - 1];
    while (!kernel_for(chosen, radius, second))
        chosen++;
    vxki_fused_tiling tiling = {
        .radius = chosen->radius,
        .radius_z = chosen->radius_z,
        .rows = chosen->rows,
        .tile_x = TILE_X,
        .fetches_late = chosen->fetches_late,
        .isotropic = chosen->isotropic,
        .only_isotropic = chosen->only_isotropic,
        .filters = filters,
        .kernel = kernel_for(chosen, radius, second),
        .occupancy = {.wanted = chosen->resident, .enforced = chosen->resident}};
    /* Other makers' GPUs get tiles that leave them more room. */
    const size_t room = vxki_heeds_occupancy(device) ? device->local_bytes : VXKI_GPU_LOCAL_BYTES;
    for (;; tiling.rows--) {
        tiling.tile_y = ITEMS / tiling.tile_x * tiling.rows;
        if (tiling.rows == 1 || vxki_fused_local_bytes(&tiling) <= room)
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
