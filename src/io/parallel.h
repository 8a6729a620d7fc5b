/* A loop whose turns run on several threads. Threads last for one call, so a process may fork
 * between calls. */
#ifndef VXKI_IO_PARALLEL_H
#define VXKI_IO_PARALLEL_H

#include "support.h"

enum {
    VXKI_MOST_WORKERS = 16
};

/* One turn of the loop. No two turns run at once with the same `worker`, so it can choose a buffer.
 */
typedef vxk_status (*vxki_task)(void *user, int64_t index, int worker);

/* How many workers to use for `count` turns that each hold `bytes` of memory while they run: 1 to
 * VXKI_MOST_WORKERS, within the processors (or VXK_IO_THREADS) and a budget. It is 1 in a turn. */
int vxki_worker_count(int64_t count, size_t bytes);

/* Runs `task` for each index from 0 to count - 1, in the C locale, with `worker` below `workers`.
 * The calling thread is worker 0. After a failure no more turns start.
 *
 * The caller sees what a plain loop would show: the status and message of the lowest index that
 * failed, and the turns' vxk_log() lines, in the order of their indices and on its own thread. */
vxk_status vxki_parallel_for(int64_t count, int workers, vxki_task task, void *user);

/* Until the next call, this thread's vxk_log() lines are counted in `counter` and go no further.
 * For a reader of many files that would all say the same. Returns the counter before, or NULL. */
int *vxki_count_log_lines(int *counter);

#endif
