/* A fusion, as all its parts see it. A layer is a view's pixels or its weights; a piece is the box
 * of a layer that one block needs; a cell is a voxel of a layer once it is binned. */
#ifndef VXKI_FUSION_H
#define VXKI_FUSION_H

#include "common/ops/op.h"
#include "common/stream/ends.h"
#include "kernels_cl/fusion/plan.h"

#include <voxkern/fusion.h>

#define VXKI_FUSION_CELL 0x1p32 /* One cell, as a fixed-point position. */

typedef struct vxki_layer {
    vxk_image *image; /* A reference; NULL if the view's `read` delivers it. */
    int32_t level;
    vxk_image_desc desc; /* All zero for weights that a view lacks. */
    int64_t bin[3];
    int64_t map[3][4]; /* From the indices of the grid to positions among the cells. */
} vxki_layer;

typedef struct vxki_fused_view {
    char *name;
    vxk_read_box_fn read;
    void *user;
    vxk_image_desc *levels;
    int32_t level_count;
    vxk_transform transform;
    vxk_transform to_world; /* From the indices of level 0 to the fused world. */
    double gain, offset;

    vxki_layer pixels, weights;
    vxki_box reach;      /* It has no data in the grid outside this, which may be empty. */
    fusion_axis axes[3]; /* With cells that count from the layer's first. */
    bool fits_stage;
} vxki_fused_view;

struct vxk_fusion {
    vxk_fusion_opts opts;
    vxk_image_desc grid;
    vxk_geometry first_geometry; /* That of the first view, with its true spacing. */
    vxki_fused_view *views;
    size_t count;
    bool needs_survey;
    /* What the kernel reads: the views' one type, or floats if any must be binned or converted. */
    vxk_type input;
    bool converts;
    int tile_depth; /* 0 until the tiles are planned. */
};

static inline bool vxki_has_weights(const vxki_fused_view *view)
{
    return view->weights.image != NULL;
}

/* Column `axis` of the linear part. */
static inline double vxki_column_length(const vxk_transform *t, int axis)
{
    return hypot(hypot(t->m[0][axis], t->m[1][axis]), t->m[2][axis]);
}

/* grid.c */

/* The least distance between the view's voxels in the fused world. */
double vxki_finest_step(const vxki_fused_view *view);

/* The box of `to_other` of a view's faces. */
void vxki_bound_faces(const vxki_fused_view *view, const vxk_transform *to_other, double low[3],
                      double high[3]);

/* The default grid, without its type. */
vxk_status vxki_grid_around_views(const vxk_fusion *fusion, vxk_image_desc *grid);

/* place.c */

/* Chooses the view's level and bins, and finds its map, its faces and its reach. */
vxk_status vxki_place_view(const vxk_fusion *fusion, vxki_fused_view *view);

/* Takes a reference to `weights`. */
vxk_status vxki_place_weights(const vxk_fusion *fusion, vxki_fused_view *view,
                              const vxk_image *weights);

/* The cells of `layer` that `part` of the grid needs. False if the view has no data there. */
bool vxki_cells_for(const vxki_fused_view *view, const vxki_layer *layer, const vxki_box *part,
                    vxki_box *cells);

/* The voxels that make up those cells. */
vxki_box vxki_voxels_of_cells(const vxki_layer *layer, const vxki_box *cells);

/* The most cells along each axis that a part of this size needs. */
void vxki_most_cells(const vxki_layer *layer, const int64_t size[3], int64_t cells[3]);

/* Checks a caller's part, for which NULL is the whole grid. */
vxk_status vxki_load_part(const char *caller, const vxk_fusion *fusion, const vxk_fusion_part *part,
                          vxki_box *box);

/* tiles.c */

/* Sets `tile_depth`, and what each view's axes say of tiles. */
void vxki_plan_fusion_tiles(vxk_fusion *fusion);

#endif
