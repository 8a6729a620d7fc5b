/* Compiles the programs that a job is about to need, on threads of their own, while the job begins.
 * A launch that comes first waits for its program, or compiles it itself. No thread outlives the
 * job's call, so a fork or an exit meets none. */
#ifndef VXKI_AHEAD_H
#define VXKI_AHEAD_H

#include "common/coherence/launch.h"

#include <voxkern/warm.h>

typedef struct vxki_ahead vxki_ahead;

/* NULL, which the other calls accept, where the driver compiles one program at a time. */
vxki_ahead *vxki_ahead_begin(vxk_context *ctx);

/* Queues a GPU form's program, unless it was asked for before. Of the grid, only the group's size
 * counts, and only with an occupancy. A wrong guess costs a compile, and never an error. */
void vxki_ahead_add_form(vxki_ahead *ahead, const vxki_form *gpu);

/* The same, for a kernel that has no occupancy. */
void vxki_ahead_add(vxki_ahead *ahead, vxki_kernel kernel);

/* Drops what has not started, and waits for the rest. */
void vxki_ahead_end(vxki_ahead *ahead);

/* Runs every task below `count`, on as many threads as the driver can use, and waits for them. */
void vxki_share_tasks(const vxk_context *ctx, size_t count, vxk_compile_fn run, void *user);

/* Starts a thread that counts against the process's bound on compiling threads; false if that is
 * reached. `run` must end with vxki_compiler_thread_done(). */
bool vxki_compiler_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
void vxki_compiler_thread_done(void);

enum {
    VXKI_MOST_COMPILER_THREADS = 15 /* Each takes about 100 MB while it works. */
};

#endif
