/* The devices of a call in blocks, and the memory that it may take. */
#ifndef VXKI_STREAM_BUDGETS_H
#define VXKI_STREAM_BUDGETS_H

#include "common/base.h"

#include <voxkern/blocks.h>

typedef struct vxki_budgets {
    vxk_context *devices[VXK_MAX_BLOCK_DEVICES];
    uint64_t device_bytes[VXK_MAX_BLOCK_DEVICES];
    int device_count;
    /* The caller's, or else the usual one, which a plan may exceed if nothing fits. */
    uint64_t host_bytes;
} vxki_budgets;

/* Checks loaded options, and fills in the defaults that blocks.h gives. */
vxk_status vxki_budgets_load(const char *caller, vxk_context *ctx, const vxk_block_opts *opts,
                             vxki_budgets *budgets);

#endif
