/* A fusion in blocks: its plan, and the stream that runs it. */
#ifndef VXKI_FUSION_BLOCKS_H
#define VXKI_FUSION_BLOCKS_H

#include "block.h"
#include "common/stream/budgets.h"

enum {
    VXKI_PIECE_ALIGNMENT = 16,  /* In bytes, within a slot. */
    VXKI_SMALL_TABLE_BYTES = 16 /* What the flag of a fuser takes, at most. */
};

/* How the blocks reach the sink. */
typedef enum vxki_delivery {
    VXKI_INTO_IMAGE,
    VXKI_AS_SLABS,
    VXKI_AS_BOXES
} vxki_delivery;

typedef struct vxki_fusion_layout {
    vxki_delivery delivery;
    int64_t size[3], count[3]; /* Of the blocks, which run with x fastest. */
    int queues;                /* The most on one device. */
    int workers;
    /* A slot holds all the pieces of a block, packed, on the host and again on the device. */
    uint64_t slot_bytes;
    int64_t slots, copied_cells;
    int64_t outputs; /* Slabs or blocks that the host holds. */
    uint64_t device_bytes, host_bytes;
} vxki_fusion_layout;

typedef struct vxki_fusion_job {
    const vxk_fusion *fusion;
    vxki_box part;
    vxk_sink sink;
    vxk_block_opts opts;
    vxki_budgets budgets;
    vxki_fusion_layout layout;
} vxki_fusion_job;

static inline int64_t vxki_fusion_blocks(const vxki_fusion_layout *layout)
{
    return layout->count[0] * layout->count[1] * layout->count[2];
}

static inline uint64_t vxki_packed_bytes(const vxki_layer *layer, const int64_t size[3])
{
    const uint64_t bytes = vxki_bytes_of(size, (vxk_type)layer->desc.type);
    return (bytes + VXKI_PIECE_ALIGNMENT - 1) / VXKI_PIECE_ALIGNMENT * VXKI_PIECE_ALIGNMENT;
}

/* How many of the layout's queues a device runs. */
int vxki_fusion_queues(const vxki_fusion_job *job, const vxki_fusion_layout *layout, int device);

/* Sets the job's layout. */
vxk_status vxki_plan_fusion_blocks(vxki_fusion_job *job);

vxk_status vxki_run_fusion_blocks(const vxki_fusion_job *job, bool *clamped);

/* Fetches the voxels of a piece into a dense array: from `map` if its layer is an image, and else
 * through the view's `read`. */
vxk_status vxki_fetch_piece(const vxki_piece *piece, const vxk_mapping *map, void *pixels);

#endif
