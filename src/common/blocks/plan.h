/* The choice of a job's layout. */
#ifndef VXKI_BLOCKS_PLAN_H
#define VXKI_BLOCKS_PLAN_H

#include "job.h"

/* Fills in the job's layout, or fails with the least budget that would do. */
vxk_status vxki_job_plan(vxki_job *job);

/* The queues that a layout keeps busy on one device, and on all. Each has a worker. */
int vxki_job_queues(const vxki_job *job, const vxki_block_layout *layout, int device);
int vxki_job_workers(const vxki_job *job, const vxki_block_layout *layout);

#endif
