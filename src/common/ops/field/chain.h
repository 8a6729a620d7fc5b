/* A chain, with each run of linear transforms multiplied out. */
#ifndef VXKI_CHAIN_H
#define VXKI_CHAIN_H

#include "operands.h"

#include <voxkern/chain.h>

typedef struct vxki_link {
    vxk_transform before; /* What a point passes through on its way from the link before. */
    vxki_components field;
    bool clamps;
} vxki_link;

/* Operations also build these on the stack, over borrowed images. */
struct vxk_chain {
    vxki_link *links;
    size_t count;
    vxk_transform last; /* What follows the last field. */
};

/* A link with no transform, which borrows the field's images. */
vxk_status vxki_link_of(const char *caller, const vxk_field *field, const vxk_field_opts *opts,
                        vxki_link *link);

/* The chain without its fields. */
vxk_transform vxki_chain_linear(const vxk_chain *chain);

#endif
