/* The block scheduler, for operations. Each of its parts uses only those after it:
 *
 *     blocks.c   checks the arguments
 *     run.c      works on each block, as a client of the streaming engine
 *     plan.c     chooses the size of a block
 *     slabs.c    holds the host's side of the volume
 *     tasks.c    says where each block lies, and in which order they come */
#ifndef VXKI_BLOCKS_H
#define VXKI_BLOCKS_H

#include "common/ops/op.h"
#include "common/stream/ends.h"

/* vxk_run_blocks(), for a loaded source and operation. */
vxk_status vxki_run_blocks(const char *caller, vxk_context *ctx, const vxk_sink *dst,
                           const vxk_source *source, const vxk_block_op *op,
                           const vxk_block_opts *opts, vxk_block_plan *plan);

/* Whether the device can hold `src`, `dst` (or NULL) and `scratch_bytes` at once. */
bool vxki_fits_whole(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                     uint64_t scratch_bytes);

#endif
