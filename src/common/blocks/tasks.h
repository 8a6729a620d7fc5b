/* Where each block lies, and the order of the tasks. job.h explains the terms. */
#ifndef VXKI_BLOCKS_TASKS_H
#define VXKI_BLOCKS_TASKS_H

#include "job.h"

typedef struct vxki_task {
    vxk_block block;
    int64_t layer; /* Counted over all sweeps. */
    bool surveys, runs;
    int64_t kept_slices; /* In a walk: the last ones of the block before are this block's first. */
} vxki_task;

/* Where block `index` starts along `axis`. */
int64_t vxki_block_start(const vxki_job *job, int axis, int64_t index);

/* The slices of one sweep; more than the volume has, if its halo wraps. */
int64_t vxki_sweep_slices(const vxki_job *job);

/* How many sweeps read the source. */
int64_t vxki_reading_sweeps(const vxki_job *job);

/* The first slice that `layer` needs, counted as they are read over all sweeps. */
int64_t vxki_layer_first_slice(const vxki_job *job, int64_t layer);

/* The tasks that only survey. A lone block is surveyed and run by one task. */
int64_t vxki_survey_tasks(const vxki_job *job);

vxki_task vxki_job_task(const vxki_job *job, int64_t number);

#endif
