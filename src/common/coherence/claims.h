/* Sets of address ranges. A program may wrap every tile of a mosaic at once, so each call takes
 * time in proportion to the logarithm of the set's size. The caller owns the nodes and the lock. */
#ifndef VXKI_CLAIMS_H
#define VXKI_CLAIMS_H

#include "common/runtime/backend.h"

/* A node of an interval tree, ordered by `start` and balanced as a treap. NULL is the empty set. */
typedef struct vxki_claim {
    vxki_address start, end;   /* In one space. */
    vxki_address furthest_end; /* Of this node and all below it. */
    struct vxki_claim *left, *right;
} vxki_claim;

/* Reads only the claim's start and end. */
void vxki_claims_insert(vxki_claim **claims, vxki_claim *claim);

void vxki_claims_remove(vxki_claim **claims, const vxki_claim *claim);

/* Whether a claim other than `except`, which may be NULL, shares an address with `wanted`. */
bool vxki_claims_overlap(const vxki_claim *claims, const vxki_claim *wanted,
                         const vxki_claim *except);

#endif
