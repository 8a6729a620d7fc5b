/* Runs a planned job. */
#ifndef VXKI_BLOCKS_RUN_H
#define VXKI_BLOCKS_RUN_H

#include "job.h"

vxk_status vxki_job_run(const vxki_job *job);

#endif
