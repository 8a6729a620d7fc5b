/* How a solver shares its volume and projections among devices, or passes them through. */
#ifndef VXKI_SOLVERS_SPLIT_H
#define VXKI_SOLVERS_SPLIT_H

#include "common/ops/conebeam/passes.h"
#include "common/stream/ends.h"

typedef struct vxki_devices {
    vxk_context *contexts[VXK_MAX_BLOCK_DEVICES];
    int count;
    /* The least that any of them can give: to a plan, if pressed, and in one buffer. */
    uint64_t bytes, most_bytes, buffer_bytes;
} vxki_devices;

/* From the options of those names. */
vxk_status vxki_devices_init(const char *caller, vxk_context *ctx, uint64_t device_bytes,
                             vxk_context *const *more_contexts, size_t more_count,
                             vxki_devices *devices);

/* The memory that a solver takes on one device. */
typedef struct vxki_split_costs {
    uint64_t fixed;
    uint64_t slice, view;               /* For each one of a slab or a batch that is in use. */
    uint64_t resident_views;            /* Instead of that for views, if none is ever evicted. */
    uint64_t buffer_slice, buffer_view; /* In the largest single buffer. */
    int64_t spare_slices;               /* That a slab has beyond its own. */
} vxki_split_costs;

typedef struct vxki_split {
    int64_t slabs, batches;
    bool evicts; /* Slabs and batches go back to the host after each use. */
} vxki_split;

/* The fewest slabs and batches that fit. */
vxk_status vxki_split_plan(const char *caller, const vxki_devices *devices,
                           const vxki_split_costs *costs, int64_t slices, int64_t views,
                           vxki_split *split);

/* Where part `index` starts, if `length` is cut into `parts` that differ by at most one. */
static inline int64_t vxki_part_start(int64_t index, int64_t parts, int64_t length)
{
    return index * length / parts;
}

/* What vxki_columns_create() takes at most, for each z slice of a volume with a margin. */
uint64_t vxki_columns_slice_bytes(const vxk_image_desc *volume);

enum {
    /* Its margin and padding along z, whichever of the kernels' axes that is. */
    VXKI_COLUMNS_SPARE_SLICES = 2 * CONE_RIM + 8,
    /* For reductions and the probe. */
    VXKI_SOLVER_SMALL_BYTES = 96 << 10
};

/* `count` z slices of a volume from `first`, as floats, in their place in the world. */
vxk_image_desc vxki_slab_desc(const vxk_image *volume, int64_t first, int64_t count);

/* Fills the floats of `part` from the slices of `image` that start at `first`; or, with an `order`,
 * from those that it lists from there. They go through the host, so that no device has to hold all
 * of `image`. */
vxk_status vxki_load_slices(vxk_context *ctx, vxk_image *part, const vxk_image *image,
                            const int64_t *order, int64_t first);

#endif
