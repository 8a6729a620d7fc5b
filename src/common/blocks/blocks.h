/* The block scheduler, for operations. */
#ifndef VXKI_BLOCKS_H
#define VXKI_BLOCKS_H

#include "common/ops/op.h"

#include <voxkern/blocks.h>

/* Checks a caller's source, and fills in its `desc` whichever kind it is. */
vxk_status vxki_source_load(const char *caller, const vxk_source *theirs, vxk_source *source);

/* vxk_run_blocks(), for a loaded source and operation. */
vxk_status vxki_run_blocks(const char *caller, vxk_context *ctx, const vxk_sink *dst,
                           const vxk_source *source, const vxk_block_op *op,
                           const vxk_block_opts *opts, vxk_block_plan *plan);

/* Whether the device can hold `src`, `dst` (or NULL) and `scratch_bytes` at once. */
bool vxki_fits_whole(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                     uint64_t scratch_bytes);

static inline vxk_source vxki_image_source(const vxk_image *image)
{
    return (vxk_source){
        .struct_size = sizeof(vxk_source), .image = image, .desc = vxk_image_describe(image)};
}

static inline uint64_t vxki_bytes_of(const int64_t size[3], vxk_type type)
{
    return (uint64_t)size[0] * (uint64_t)size[1] * (uint64_t)size[2] * vxk_type_size(type);
}

#endif
