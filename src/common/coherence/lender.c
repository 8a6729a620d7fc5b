#include "lender.h"

#include <pthread.h>
#include <sys/queue.h>

typedef struct vxki_claim {
    LIST_ENTRY(vxki_claim) links;
    uintptr_t start, end;
    bool writable;
} vxki_claim;

static LIST_HEAD(, vxki_claim) claims = LIST_HEAD_INITIALIZER(claims);
static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;

static bool conflicts(const vxki_claim *wanted, const vxki_claim *except)
{
    for (const vxki_claim *held = LIST_FIRST(&claims); held; held = LIST_NEXT(held, links))
        if (held != except && (held->writable || wanted->writable) && held->start < wanted->end &&
            wanted->start < held->end)
            return true;
    return false;
}

vxk_status vxki_lender_claim(vxki_lender *lender, const void *start, size_t bytes,
                             const vxki_lender *replaced)
{
    vxk_status st = VXK_OK;
    vxki_claim *claim = NULL;
    VXKI_NEW(claim, 1);
    claim->start = (uintptr_t)start;
    claim->end = claim->start + bytes;
    claim->writable = lender->access & VXK_WRITE;

    pthread_mutex_lock(&claims_lock);
    const bool taken = conflicts(claim, replaced ? replaced->claim : NULL);
    if (!taken)
        LIST_INSERT_HEAD(&claims, claim, links);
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
    LIST_REMOVE(lender.claim, links);
    pthread_mutex_unlock(&claims_lock);
    free(lender.claim);
    if (lender.release)
        lender.release(lender.user);
}
