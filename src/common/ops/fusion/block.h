/* Fusing one block from pieces that are on the device, and binning one piece. */
#ifndef VXKI_FUSION_BLOCK_H
#define VXKI_FUSION_BLOCK_H

#include "fusion.h"

/* Where the voxels of a piece lie. `buffer` stands for its whole storage, whatever its type. */
typedef struct vxki_held {
    const vxk_image *buffer;
    int64_t offset, row, slice; /* In the layer's pixels. */
} vxki_held;

/* The voxels of `image` from `start`. */
vxki_held vxki_held_in(const vxk_image *image, const int64_t start[3]);

typedef struct vxki_piece {
    const vxki_fused_view *view;
    const vxki_layer *layer;
    vxki_box cells, voxels;
    vxki_held held;
} vxki_piece;

/* Lists what `part` needs: each view's pixels, and then its weights. `pieces` has room for two for
 * each view. Returns how many there are. They are not yet held. */
size_t vxki_list_pieces(const vxk_fusion *fusion, const vxki_box *part, vxki_piece *pieces);

/* Whether the kernel reads the layer from a copy in floats. */
static inline bool vxki_is_copied(const vxki_fused_view *view, const vxki_layer *layer,
                                  bool converts)
{
    return converts || layer == &view->weights;
}

/* Writes the mean of each of the piece's cells to `means`, densely and from element `first`, which
 * keeps the rest unless it is 0. `variances` may be NULL. */
vxk_status vxki_bin_piece(vxk_context *ctx, const vxki_piece *piece, vxk_image *means,
                          int64_t first, vxk_image *variances);

/* What a queue keeps from block to block. */
typedef struct vxki_fuser {
    vxk_context *ctx;
    const vxk_fusion *fusion;
    bool converts;      /* Else the pixels lie in at most FUSION_BUFFERS buffers. */
    vxk_image *copies;  /* Floats, for the cells of all copied layers of a block; or NULL. */
    vxk_image *clamped; /* A flag that the kernel raises. */
    fusion_view *table; /* Has room for every view. */
} vxki_fuser;

/* Takes a fuser whose first three members are set. Close it either way. */
vxk_status vxki_fuser_open(vxki_fuser *fuser, int64_t copied_cells);
void vxki_fuser_close(vxki_fuser *fuser);

/* Queues the fusion of `part` into `dst`, which has its size. */
vxk_status vxki_fuse_block(vxki_fuser *fuser, vxk_image *dst, const vxki_box *part,
                           const vxki_piece *pieces, size_t count);

/* Raises `*clamped` if a value did not fit the result's type. It waits only if that can be. */
vxk_status vxki_fuser_check_clamping(const vxki_fuser *fuser, bool *clamped);

#endif
