/* The host's side of kernels_cl/sort/spans.h. */
#ifndef VXKI_SORT_SPANS_H
#define VXKI_SORT_SPANS_H

#include "common/ops/op.h"
#include "kernels_cl/sort/tiles.h"

#include <voxkern/sort.h>

/* `count` pixels, of which each of `groups` takes `span`. */
typedef struct vxki_spans {
    int64_t count, span, groups;
} vxki_spans;

/* A span is a whole number of tiles. */
vxki_spans vxki_spans_of(const vxk_context *ctx, const vxk_image *image, int64_t tile);

vxk_status vxki_launch_spans(vxk_context *ctx, const vxki_kernel *kernel, int64_t groups,
                             const vxki_arg *args, size_t count);

/* A new reference to `image` if it spans its storage, and else a copy. */
vxk_status vxki_dense(vxk_context *ctx, const vxk_image *image, vxk_image **dense);

#endif
