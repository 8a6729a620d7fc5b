/* How deep the kernel's tiles are, and how each view's voxels lie in its stage. */
#include "fusion.h"

enum {
    BANKS = 32,         /* Of a GPU's local memory. As many items load together. */
    WIDEST_STAGE = 256, /* Up to here, `row_reciprocal` divides exactly. */
    MOST_ROW_PADDING = 8,
    TRIED_PLACES = 4
};

/* Deeper tiles share more of what they stage. The last is for slices, which have no depth. */
static const int DEPTHS[] = {16, 8, 4, 1};

static int64_t measure_tile(vxki_fused_view *view, int depth)
{
    const int64_t steps[3] = {FUSION_TILE - 1, FUSION_TILE - 1, depth - 1};
    int64_t floats = 1;
    for (int a = 0; a < 3; a++) {
        int64_t low = 0, high = 0;
        for (int c = 0; c < 3; c++) {
            const int64_t across = view->pixels.map[a][c] * steps[c];
            low += VXKI_MIN(across, 0);
            high += VXKI_MAX(across, 0);
        }
        view->axes[a].tile_low = low;
        view->axes[a].tile_cells = (int)vxki_ceil_div(high - low, (int64_t)VXKI_FUSION_CELL) + 2;
        floats = VXKI_MIN(floats * view->axes[a].tile_cells, FUSION_STAGE_FLOATS + 1);
    }
    return floats;
}

static bool all_fit(vxk_fusion *fusion, int depth)
{
    bool all = true;
    for (vxki_fused_view *view = fusion->views; view < fusion->views + fusion->count; view++) {
        view->fits_stage = measure_tile(view, depth) <= FUSION_STAGE_FLOATS &&
                           view->axes[0].tile_cells <= WIDEST_STAGE;
        all &= view->fits_stage;
    }
    return all;
}

/* The cells that the items of one warp tap, at a few places in a tile. */
typedef struct warp_taps {
    int cell[TRIED_PLACES][BANKS][3];
} warp_taps;

static void find_taps(const vxki_fused_view *view, warp_taps *taps)
{
    for (int place = 0; place < TRIED_PLACES; place++)
        for (int lane = 0; lane < BANKS; lane++)
            for (int a = 0; a < 3; a++) {
                const int64_t *row = view->pixels.map[a];
                const int64_t position = (uint32_t)row[3] - view->axes[a].tile_low +
                                         row[0] * (lane % FUSION_TILE) +
                                         row[1] * (lane / FUSION_TILE + 2 * place) + row[2] * place;
                taps->cell[place][lane][a] = (int)(position >> 32);
            }
}

/* Different addresses in one bank are loaded in turn. */
static int count_turns(const warp_taps *taps, int row, int slice)
{
    int turns = 0;
    for (int place = 0; place < TRIED_PLACES; place++) {
        int last[BANKS], count[BANKS] = {0}, most = 0;
        for (int lane = 0; lane < BANKS; lane++) {
            const int *cell = taps->cell[place][lane];
            const int address = cell[0] + cell[1] * row + cell[2] * slice;
            const unsigned bank = (unsigned)address % BANKS;
            count[bank] += !count[bank] || last[bank] != address;
            last[bank] = address;
            most = VXKI_MAX(most, count[bank]);
        }
        turns += most;
    }
    return turns;
}

/* Tries either of y and z outermost, with the paddings that there is room for. */
static void choose_pitches(vxki_fused_view *view)
{
    fusion_axis *axes = view->axes;
    warp_taps taps;
    find_taps(view, &taps);
    int fewest = INT32_MAX;
    for (int padding = 0; padding <= MOST_ROW_PADDING; padding++)
        for (int inner = 1; inner <= 2; inner++) {
            const int outer = 3 - inner;
            int pitch[3] = {1};
            pitch[inner] = axes[0].tile_cells + padding;
            const int dense = pitch[inner] * axes[inner].tile_cells;
            const int most =
                VXKI_MIN(dense + BANKS - 1, FUSION_STAGE_FLOATS / axes[outer].tile_cells);
            for (pitch[outer] = dense; pitch[outer] <= most; pitch[outer]++) {
                const int turns = count_turns(&taps, pitch[1], pitch[2]);
                for (int a = 0; a < 3 && turns < fewest; a++)
                    axes[a].pitch = pitch[a];
                fewest = VXKI_MIN(fewest, turns);
                if (fewest == TRIED_PLACES)
                    return;
            }
        }
}

void vxki_plan_fusion_tiles(vxk_fusion *fusion)
{
    for (size_t d = 0; d < VXKI_COUNT(DEPTHS); d++) {
        fusion->tile_depth = DEPTHS[d];

        if (all_fit(fusion, DEPTHS[d]) && fusion->grid.size[2] > 1)
            break;
    }
    for (vxki_fused_view *view = fusion->views; view < fusion->views + fusion->count; view++)
        if (view->fits_stage && view->reach.size[0])
            choose_pitches(view);
}
