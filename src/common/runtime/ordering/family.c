#include "family.h"

static vxki_family *families; /* Newest first. */
/* Guards that list. Members change only under both this and their family's lock. */
static pthread_mutex_t families_lock = PTHREAD_MUTEX_INITIALIZER;

static vxki_handles handles_of(const vxki_runtime *runtime)
{
    const vxk_context *ctx = runtime->queues[0];
    return ctx->backend->handles(ctx->queue);
}

/* Programs are compiled for the features that a device shows, so those must agree too. */
static bool are_related(const vxki_runtime *a, const vxki_runtime *b)
{
    const vxki_handles ours = handles_of(a), theirs = handles_of(b);
    return a->device.info.backend == b->device.info.backend && ours.context == theirs.context &&
           ours.device == theirs.device && !strcmp(a->device.info.without, b->device.info.without);
}

/* CUDA has one driver context for a device, so several families may fit. That of another adopted
 * context comes first, and then the newest. */
static vxki_family *family_to_join(const vxki_runtime *runtime)
{
    vxki_family *newest = NULL;
    for (vxki_family *family = families; family; family = family->next) {
        if (!are_related(runtime, family->members))
            continue;
        for (const vxki_runtime *member = family->members; member; member = member->next_in_family)
            if (member->adopted)
                return family;
        if (!newest)
            newest = family;
    }
    return newest;
}

vxk_status vxki_family_join(vxki_runtime *runtime)
{
    vxk_status st = VXK_OK;
    pthread_mutex_lock(&families_lock);
    vxki_family *family = runtime->adopted ? family_to_join(runtime) : NULL;
    if (!family) {
        VXKI_NEW(family, 1);
        pthread_mutex_init(&family->members_lock, NULL);
        pthread_mutex_init(&family->programs_lock, NULL);
        family->next = families;
        families = family;
    }
    runtime->family = family;
    pthread_mutex_lock(&family->members_lock);
    runtime->next_in_family = family->members;
    family->members = runtime;
    pthread_mutex_unlock(&family->members_lock);
done:
    pthread_mutex_unlock(&families_lock);
    return st;
}

bool vxki_family_leave(vxki_runtime *runtime)
{
    vxki_family *family = runtime->family;
    pthread_mutex_lock(&families_lock);
    pthread_mutex_lock(&family->members_lock);
    vxki_runtime **member = &family->members;
    while (*member != runtime)
        member = &(*member)->next_in_family;
    *member = runtime->next_in_family;
    const bool was_last = !family->members;
    pthread_mutex_unlock(&family->members_lock);
    if (was_last) {
        vxki_family **link = &families;
        while (*link != family)
            link = &(*link)->next;
        *link = family->next;
    }
    pthread_mutex_unlock(&families_lock);
    return was_last;
}

void vxki_family_free(vxki_family *family)
{
    pthread_mutex_destroy(&family->members_lock);
    pthread_mutex_destroy(&family->programs_lock);
    free(family);
}

bool vxki_share_copies(const vxk_context *a, const vxk_context *b)
{
    const vxki_runtime *ours = a->runtime, *theirs = b->runtime;
    const bool first_queues = a == ours->queues[0] && b == theirs->queues[0];
    if (!first_queues || !(ours->adopted || theirs->adopted) || ours->lost || theirs->lost)
        return false;
    /* A strict context must not work in the host's memory, as the other's copy may. */
    return ours->strict == theirs->strict && are_related(ours, theirs);
}
