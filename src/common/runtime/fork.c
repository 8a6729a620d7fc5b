#include "fork.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_once_t fork_watched = PTHREAD_ONCE_INIT;
static atomic_bool forked;

static void note_fork(void)
{
    forked = true;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

bool vxki_forked(void)
{
    return forked;
}

vxk_status vxki_check_not_forked(void)
{
    if (forked)
        return vxki_fail(VXK_ERR_FORKED,
                         "this process was forked after its parent used a device, and drivers do "
                         "not survive that; fork before the first use, or spawn a new process");
    return VXK_OK;
}

vxk_status vxki_claim_drivers(void)
{
    pthread_once(&fork_watched, watch_forks);
    return vxki_check_not_forked();
}
