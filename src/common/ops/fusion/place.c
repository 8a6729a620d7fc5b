/* Where each view lies in the grid, and which of its voxels a part of the grid needs. */
#include "fusion.h"

#include "common/linear.h"

static const double DEFAULT_BLEND_WIDTH = 40;
/* Of the way up a ramp, so that a view has some weight even on its faces. */
static const float LEAST_WAY = 1e-4F;
/* In cells. It leaves the kernel's sums of cells room in an int. */
static const double FARTHEST = 0x1p29;
/* A level may be this much coarser than the bins would be: pyramids round their sizes. */
static const double LEVEL_SLACK = 1.05;

/* From the indices of the grid to those of `desc`, which lies in the view's world. The grid takes
 * no steps along an axis of one voxel. */
static vxk_status index_map(const vxk_fusion *fusion, const vxki_fused_view *view,
                            const vxk_image_desc *desc, vxk_transform *map)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&fusion->grid.geometry);
    const vxk_transform to_view = vxki_compose(&view->transform, &to_world);
    vxk_transform to_indices = vxk_geometry_to_transform(&desc->geometry);
    const vxk_status st = vxk_transform_invert(&to_indices, &to_indices);
    *map = vxki_compose(&to_indices, &to_view);
    for (int c = 0; c < 3; c++)
        for (int a = 0; a < 3 && fusion->grid.size[c] == 1; a++)
            map->m[a][c] = 0;
    return st;
}

/* How many voxels along `axis` one of the grid's spans, to the nearest. */
static int64_t bin_along(const vxk_transform *map, const vxk_image_desc *desc, int axis)
{
    const double span = hypot(hypot(map->m[axis][0], map->m[axis][1]), map->m[axis][2]);
    return (int64_t)fmin(fmax(round(span), 1), (double)desc->size[axis]);
}

static int32_t choose_level(const vxki_fused_view *view, const vxk_transform *finest_map)
{
    const vxk_image_desc *finest = view->levels;
    int32_t chosen = 0;
    for (int32_t level = 1; level < view->level_count; level++) {
        bool is_fine_enough = true;
        for (int a = 0; a < 3; a++)
            is_fine_enough &= view->levels[level].geometry.spacing[a] <=
                              LEVEL_SLACK * finest->geometry.spacing[a] *
                                  (double)bin_along(finest_map, finest, a);
        chosen = is_fine_enough ? level : chosen;
    }
    return chosen;
}

static double index_to_cell(double index, int64_t bin)
{
    return (index - (double)(bin - 1) / 2) / (double)bin;
}

static vxk_status place_layer(const vxk_fusion *fusion, const vxki_fused_view *view,
                              vxki_layer *layer)
{
    vxk_status st;
    vxk_transform map;
    VXKI_TRY(index_map(fusion, view, &layer->desc, &map));
    for (int a = 0; a < 3; a++) {
        const int64_t bin = layer->bin[a] = bin_along(&map, &layer->desc, a);
        double farthest = 0;
        for (int c = 0; c < 4; c++) {
            const double entry = map.m[a][c];
            map.m[a][c] = c < 3 ? entry / (double)bin : index_to_cell(entry, bin);
            /* Tiles reach past the grid's end. */
            farthest +=
                fabs(map.m[a][c]) * (c < 3 ? (double)(fusion->grid.size[c] + FUSION_TILE) : 1);
        }
        VXKI_REQUIRE(farthest <= FARTHEST, VXK_ERR_ARG,
                     "the grid reaches %.3g voxels from %s, and the limit is 2^29; check its "
                     "transform and the units",
                     farthest, view->name);
        for (int c = 0; c < 4; c++)
            layer->map[a][c] = llround(map.m[a][c] * VXKI_FUSION_CELL);
    }
done:
    return st;
}

static void split_position(double position, int *cell, float *fraction)
{
    *cell = (int)floor(position);
    *fraction = (float)(position - floor(position));
}

/* The faces are those of level 0, whichever is read. */
static vxk_status place_faces(const vxk_fusion *fusion, vxki_fused_view *view)
{
    vxk_status st;
    const vxki_layer *layer = &view->pixels;
    const vxk_transform finest = vxk_geometry_to_transform(&view->levels[0].geometry);
    vxk_transform to_level = vxk_geometry_to_transform(&layer->desc.geometry);
    VXKI_TRY(vxk_transform_invert(&to_level, &to_level));
    to_level = layer->level ? vxki_compose(&to_level, &finest) : vxk_transform_identity();
    double low[3], high[3];
    vxki_bound_faces(view, &to_level, low, high);

    const double width = fusion->opts.blend_width;
    const double ramp_length = (width == 0 ? DEFAULT_BLEND_WIDTH : width) * vxki_finest_step(view);
    for (int a = 0; a < 3; a++) {
        VXKI_REQUIRE(low[a] > -2 && high[a] < (double)layer->desc.size[a] + 1, VXK_ERR_ARG,
                     "level %d of %s does not cover its level 0", layer->level, view->name);
        fusion_axis *axis = &view->axes[a];
        *axis = (fusion_axis){.least_way = 1};
        split_position(index_to_cell(low[a], layer->bin[a]), &axis->low_cell, &axis->low_fraction);
        split_position(index_to_cell(high[a], layer->bin[a]), &axis->high_cell,
                       &axis->high_fraction);
        const double cell_length =
            vxki_column_length(&view->to_world, a) / to_level.m[a][a] * (double)layer->bin[a];
        if (width >= 0) {
            /* The two bounds keep the ramp within an int and a float. */
            const double ramp_cells = fmin(fmax(ramp_length / cell_length, 1e-6), FARTHEST);
            const bool blends = view->levels[0].size[a] > 1;
            axis->ramp = blends ? (float)(1 / ramp_cells) : 0;
            axis->least_way = blends ? LEAST_WAY : 1;
            axis->ramp_cells = blends ? (int)(ramp_cells * (1 + 1e-6)) + 2 : 0;
        }
    }
done:
    return st;
}

static vxk_status find_reach(const vxk_fusion *fusion, vxki_fused_view *view)
{
    vxk_transform to_grid = vxk_geometry_to_transform(&fusion->grid.geometry);
    const vxk_status st = vxk_transform_invert(&to_grid, &to_grid);
    to_grid = vxki_compose(&to_grid, &view->to_world);
    double low[3], high[3];
    vxki_bound_faces(view, &to_grid, low, high);
    view->reach = (vxki_box){0};
    vxki_box reach;
    for (int a = 0; a < 3; a++) {
        const double first = fmax(floor(low[a]), 0);
        const double last = fmin(ceil(high[a]), (double)(fusion->grid.size[a] - 1));
        if (!(first <= last))
            return st;
        reach.start[a] = (int64_t)first;
        reach.size[a] = (int64_t)(last - first) + 1;
    }
    view->reach = reach;
    return st;
}

vxk_status vxki_place_view(const vxk_fusion *fusion, vxki_fused_view *view)
{
    vxk_status st;
    vxk_transform map;
    VXKI_TRY(find_reach(fusion, view));
    VXKI_TRY(index_map(fusion, view, view->levels, &map));
    view->pixels.level = choose_level(view, &map);
    view->pixels.desc = view->levels[view->pixels.level];
    if (!view->reach.size[0])
        goto done;
    VXKI_TRY(place_layer(fusion, view, &view->pixels));
    st = place_faces(fusion, view);
done:
    return st;
}

vxk_status vxki_place_weights(const vxk_fusion *fusion, vxki_fused_view *view,
                              const vxk_image *weights)
{
    const vxki_layer layer = {.image = vxk_image_retain(weights),
                              .desc = vxk_image_describe(weights)};
    vxk_image_release(view->weights.image);
    view->weights = layer;
    return view->reach.size[0] ? place_layer(fusion, view, &view->weights) : VXK_OK;
}

static int64_t cell_count(const vxki_layer *layer, int axis)
{
    return vxki_ceil_div(layer->desc.size[axis], layer->bin[axis]);
}

/* The least and the greatest cell at or below a position of `part`. */
static void bound_cells(const vxki_layer *layer, const vxki_box *part, int axis, int64_t *low,
                        int64_t *high)
{
    int64_t least = layer->map[axis][3], greatest = least;
    for (int c = 0; c < 3; c++) {
        const int64_t near = layer->map[axis][c] * part->start[c];
        const int64_t far = layer->map[axis][c] * (part->start[c] + part->size[c] - 1);
        least += VXKI_MIN(near, far);
        greatest += VXKI_MAX(near, far);
    }
    *low = least >> 32;
    *high = greatest >> 32;
}

bool vxki_cells_for(const vxki_fused_view *view, const vxki_layer *layer, const vxki_box *part,
                    vxki_box *cells)
{
    vxki_box common;
    for (int a = 0; a < 3; a++) {
        const vxki_box *reach = &view->reach;
        common.start[a] = VXKI_MAX(part->start[a], reach->start[a]);
        common.size[a] =
            VXKI_MIN(part->start[a] + part->size[a], reach->start[a] + reach->size[a]) -
            common.start[a];
        if (common.size[a] <= 0)
            return false;
    }
    for (int a = 0; a < 3; a++) {
        int64_t low, high;
        bound_cells(&view->pixels, &common, a, &low, &high);
        if (high < view->axes[a].low_cell || low > view->axes[a].high_cell)
            return false;
        bound_cells(layer, &common, a, &low, &high);
        const int64_t last = cell_count(layer, a) - 1;
        cells->start[a] = VXKI_MIN(VXKI_MAX(low, 0), last);
        cells->size[a] = VXKI_MIN(VXKI_MAX(high + 1, 0), last) - cells->start[a] + 1;
    }
    return true;
}

vxki_box vxki_voxels_of_cells(const vxki_layer *layer, const vxki_box *cells)
{
    vxki_box voxels;
    for (int a = 0; a < 3; a++) {
        voxels.start[a] = cells->start[a] * layer->bin[a];
        voxels.size[a] =
            VXKI_MIN(cells->size[a] * layer->bin[a], layer->desc.size[a] - voxels.start[a]);
    }
    return voxels;
}

void vxki_most_cells(const vxki_layer *layer, const int64_t size[3], int64_t cells[3])
{
    for (int a = 0; a < 3; a++) {
        int64_t span = 0;
        for (int c = 0; c < 3; c++)
            span += llabs(layer->map[a][c]) * (size[c] - 1);
        cells[a] =
            VXKI_MIN(vxki_ceil_div(span, (int64_t)VXKI_FUSION_CELL) + 2, cell_count(layer, a));
    }
}

vxk_status vxki_load_part(const char *caller, const vxk_fusion *fusion, const vxk_fusion_part *part,
                          vxki_box *box)
{
    for (int a = 0; a < 3; a++) {
        const int64_t n = fusion->grid.size[a];
        const int64_t start = part ? part->start[a] : 0, size = part ? part->size[a] : n;
        if (start < 0 || size < 1 || size > n - start)
            return vxki_fail(VXK_ERR_ARG,
                             "%s: the part has %" PRId64 " voxels from %" PRId64
                             " along %c, but the grid has %" PRId64,
                             caller, size, start, 'x' + a, n);
        box->start[a] = start;
        box->size[a] = size;
    }
    return VXK_OK;
}
