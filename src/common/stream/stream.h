/* The streaming engine: numbered tasks, between inputs that are read in order and outputs that are
 * written in order. It decides when each of these may happen, so that reading, working and writing
 * overlap within a fixed amount of memory. What they are, and their memory, is its client's:
 *
 *     client    input              task                         output
 *     blocks    a slice            a block                      a slab
 *     FDK       a batch of views   adding it to a round's slabs those slabs
 *     movie     a frame            warping it                   the aligned frame
 *
 * Reading, writing and progress always run on the calling thread, as the public API promises. */
#ifndef VXKI_STREAM_H
#define VXKI_STREAM_H

#include "common/base.h"

/* What must be so before a task starts. No member may fall from one task to the next. */
typedef struct vxki_task_needs {
    int64_t first_input, end_input; /* It uses these inputs; `end_input` is past the last. */
    int64_t output;                 /* It adds to this output; negative for none. */
    int64_t finished_tasks;         /* This many have finished: a barrier between two phases. */
} vxki_task_needs;

typedef struct vxki_stream {
    const char *caller;
    void *client; /* The first argument of the functions below. */

    int64_t task_count;
    vxki_task_needs (*needs)(void *client, int64_t task);
    /* `worker` is the number of the thread, and 0 if there are none. */
    vxk_status (*work)(void *client, int worker, int64_t task);

    /* With 0 threads the calling thread works too. That suits tasks which only queue commands: the
     * device runs them while the next input is read. Tasks which wait for a device need threads. */
    int threads;
    int64_t tasks_per_claim; /* A thread takes this many in a row. Default: 1. */

    /* The room is how many the client can hold at once: input i may overwrite input i - room. It
     * must hold all that one task uses. */
    int64_t input_count, input_room;
    /* Reads from input `first`, and lowers `*count` if it reads fewer; at least 1. */
    vxk_status (*read)(void *client, int64_t first, int64_t *count);

    /* An output is written once every task that adds to it has finished. */
    int64_t output_count, output_room;
    vxk_status (*write)(void *client, int64_t output);

    /* Gets the share of the tasks that have finished, and 1 once all is written. May be NULL. */
    vxk_progress_fn progress;
    void *progress_user;
} vxki_stream;

/* Returns when all is done, or with the first failure and its message once no thread is at work. */
vxk_status vxki_stream_run(const vxki_stream *stream);

#endif
