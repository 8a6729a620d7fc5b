/* The launch of a kernel that reduces an image with pixels/runs.h. */
#ifndef VXKI_RUNS_H
#define VXKI_RUNS_H

#include "common/ops/op.h"
#include "kernels_cl/pixels/reductions.h"

enum {
    VXKI_MOST_RUN_GROUPS = VXKI_RANGE_SCRATCH_BYTES / sizeof(range_part)
};

/* Runs kernel `name` of `file` for the type of `image`. Its arguments are a table, the image and
 * `extra`, if that is not NULL. Each group writes `part_bytes`, and this waits to read them into
 * `parts`, which has room for VXKI_MOST_RUN_GROUPS. */
vxk_status vxki_reduce_runs(vxk_context *ctx, const vxk_image *image, const char *file,
                            const char *name, const vxki_arg *extra, size_t part_bytes, void *parts,
                            int64_t *groups);

#endif
