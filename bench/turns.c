/* Lets several runs prepare their cases side by side, and time them one at a time.
 *
 * A run holds a shared lock on the file `device` while it prepares, and an exclusive one while it
 * times. Those that want a turn also share the lock on `queue`, and nobody prepares again until
 * that is free, so the waiting turns are served in one batch. turns.py does the same for peers. */
#include "bench.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

static void lock(int file, int operation)
{
    while (flock(file, operation) != 0 && errno == EINTR)
        continue;
}

static vxk_status open_lock(const char *folder, const char *name, int *file)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    *file = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    if (*file >= 0)
        return VXK_OK;
    vxk_set_error("--turns: cannot open '%s': %s", path, strerror(errno));
    return VXK_ERR_IO;
}

vxk_status bench_join_turns(bench *b, const char *folder)
{
    vxk_status st;
    TRY(open_lock(folder, "device", &b->turns.device));
    TRY(open_lock(folder, "queue", &b->turns.queue));
    b->turns.joined = true;
    bench_end_turn(b);
done:
    return st;
}

void bench_begin_turn(bench *b)
{
    if (!b->turns.joined)
        return;
    (void)vxk_context_finish(b->ctx); /* An error would come again from the timed runs. */
    lock(b->turns.queue, LOCK_SH);
    lock(b->turns.device, LOCK_UN);
    lock(b->turns.device, LOCK_EX);
}

void bench_end_turn(bench *b)
{
    if (!b->turns.joined)
        return;
    lock(b->turns.device, LOCK_UN);
    lock(b->turns.queue, LOCK_UN);
    lock(b->turns.queue, LOCK_EX);
    lock(b->turns.device, LOCK_SH);
    lock(b->turns.queue, LOCK_UN);
}
