/* The process's record of lent memory. */
#include "lender.h"

#include "claims.h"

#include <pthread.h>

/* Claims for reading may overlap each other. One for writing may overlap nothing. */
static vxki_claim *read_claims, *write_claims;
static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;

static vxki_claim **claims_of(const vxki_lender *lender)
{
    return lender->access & VXK_WRITE ? &write_claims : &read_claims;
}

/* Needs the lock. `ending` is about to be given back, and does not count. */
static bool is_taken(const vxki_claim *wanted, vxk_access access, const vxki_claim *ending)
{
    if (vxki_claims_overlap(write_claims, wanted, ending))
        return true;
    return (access & VXK_WRITE) && vxki_claims_overlap(read_claims, wanted, ending);
}

vxk_status vxki_lender_claim(vxki_lender *lender, vxki_address start, size_t bytes,
                             const vxki_lender *replaced)
{
    vxk_status st = VXK_OK;
    vxki_claim *claim = NULL;
    const vxki_claim *ending = replaced ? replaced->claim : NULL;
    VXKI_NEW(claim, 1);
    claim->start = claim->end = start;
    claim->end.offset += bytes;

    pthread_mutex_lock(&claims_lock);
    const bool taken = is_taken(claim, lender->access, ending);
    if (!taken)
        vxki_claims_insert(claims_of(lender), claim);
    pthread_mutex_unlock(&claims_lock);
    VXKI_REQUIRE(!taken, VXK_ERR_BUSY,
                 "another image already wraps this memory, and the two would miss each other's "
                 "writes; make a view of that image, or release it first");
    lender->claim = claim;
    claim = NULL;
done:
    free(claim);
    return st;
}

void vxki_lender_give_back(vxki_lender lender)
{
    if (!lender.claim)
        return;
    pthread_mutex_lock(&claims_lock);
    vxki_claims_remove(claims_of(&lender), lender.claim);
    pthread_mutex_unlock(&claims_lock);
    free(lender.claim);
    if (lender.release)
        lender.release(lender.user);
}
