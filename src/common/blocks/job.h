/* What the parts of the scheduler share.
 *
 * Tasks are numbered in the order in which they start. A layer is the tasks that need the same
 * slices, and a sweep is the layers from the first slice to the last. There is one sweep for the
 * survey, if any, and one for the operation. If whole slices are too large for the host, each row
 * of blocks is a band with sweeps of its own.
 *
 * Between images no slice has to come in order, and a worker may walk instead: it takes a whole
 * column of blocks along z, and keeps on the device what each shares with the next. */
#ifndef VXKI_BLOCKS_JOB_H
#define VXKI_BLOCKS_JOB_H

#include "blocks.h"

typedef struct vxki_block_layout {
    int64_t core[3], padded[3], count[3];
    int lanes; /* The most blocks in flight on one device. */
    bool banded, walks;
    int64_t ring_slices; /* Of the source, held on the host. */
    int64_t sink_slabs;  /* Layers of output, held on the host. */
    uint64_t device_bytes, host_bytes;
} vxki_block_layout;

typedef struct vxki_job {
    const char *caller;
    vxk_source source;
    vxk_sink sink;
    vxk_block_op op;
    vxk_block_opts opts;
    vxk_context *devices[VXK_MAX_BLOCK_DEVICES];
    int device_count;
    vxki_block_layout layout;
} vxki_job;

typedef struct vxki_task {
    vxk_block block;
    int64_t layer; /* Counted over all sweeps. */
    bool surveys, runs;
    int64_t step; /* Along z from the block that its worker walked from, or -1. */
} vxki_task;

/* plan.c */

vxk_status vxki_job_plan(vxki_job *job);
int vxki_job_lanes(const vxki_job *job, const vxki_block_layout *layout, int device);
int vxki_job_workers(const vxki_job *job, const vxki_block_layout *layout);

/* tasks.c */

static inline int64_t vxki_layout_blocks(const vxki_block_layout *layout)
{
    return layout->count[0] * layout->count[1] * layout->count[2];
}

static inline int64_t vxki_layout_bands(const vxki_block_layout *layout)
{
    return layout->banded ? layout->count[1] : 1;
}

/* Where block `index` starts along `axis`. */
int64_t vxki_block_start(const vxki_job *job, int axis, int64_t index);

/* The slices of one sweep; more than the volume has, if its halo wraps. */
int64_t vxki_sweep_slices(const vxki_job *job);

/* How many sweeps read the source. */
int64_t vxki_reading_sweeps(const vxki_job *job);

/* The tasks that only survey. A lone block is surveyed and run by one task. */
int64_t vxki_survey_tasks(const vxki_job *job);

vxki_task vxki_job_task(const vxki_job *job, int64_t number);

/* slabs.c: the host's side. Source slices are numbered as they are read, and lie in a ring. */

typedef struct vxki_slabs {
    const vxki_job *job;
    vxk_image *owned_in, *owned_out;
    vxk_mapping in, out;
    void *whole_slice; /* From which a band is cut. */
} vxki_slabs;

/* Close them either way. */
vxk_status vxki_slabs_open(const vxki_job *job, vxki_slabs *slabs);
void vxki_slabs_close(vxki_slabs *slabs);

/* The number of the first slice that `layer` needs. */
int64_t vxki_slabs_first_slice(const vxki_job *job, int64_t layer);

/* Reads from slice `first`, at most `room` slices, and says how many. */
vxk_status vxki_slabs_read(const vxki_slabs *slabs, int64_t first, int64_t room, int64_t *count);

/* Hands the sink its slab `index`, counted along z. */
vxk_status vxki_slabs_write(const vxki_slabs *slabs, int64_t index);

/* Fills the block from its slice `first` on, or only its core for a task that does not run. */
vxk_status vxki_slabs_upload(const vxki_slabs *slabs, vxk_context *lane, vxk_image *input,
                             const vxki_task *task, int64_t first);
vxk_status vxki_slabs_download(const vxki_slabs *slabs, vxk_context *lane, const vxk_image *output,
                               const vxki_task *task);

/* run.c */

vxk_status vxki_job_run(const vxki_job *job);

#endif
