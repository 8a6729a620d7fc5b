/* Memory that callers lend to images. Two storages over the same bytes would miss each other's
 * writes, so every loan in the process is on record. */
#ifndef VXKI_LENDER_H
#define VXKI_LENDER_H

#include "common/runtime/backend.h"

#include <voxkern/image.h>

typedef struct vxki_lender {
    vxk_access access;
    vxk_release_fn release;
    void *user;
    struct vxki_claim *claim; /* Set by vxki_lender_claim(); NULL if nothing is lent. */
} vxki_lender;

/* Fails if the bytes overlap a loan other than `replaced`, unless both are read-only. */
vxk_status vxki_lender_claim(vxki_lender *lender, vxki_address start, size_t bytes,
                             const vxki_lender *replaced);

/* Ends the loan, and runs the caller's callback. A lender without a claim is ignored. */
void vxki_lender_give_back(vxki_lender lender);

#endif
