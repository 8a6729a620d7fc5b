/* One call of the block scheduler, as all its parts see it.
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

#include "common/coherence/residence.h"
#include "common/ops/op.h"
#include "common/stream/budgets.h"
#include "common/stream/ends.h"

typedef struct vxki_block_layout {
    int64_t core[3], padded[3]; /* The size of a block without its halo, and with it. */
    int64_t count[3];
    int queues; /* The most blocks in flight on one device. */
    bool banded, walks;
    int64_t ring_slices; /* Of the source, held on the host. */
    int64_t sink_slabs;  /* Layers of output, held on the host. */
    uint64_t device_bytes, host_bytes;
} vxki_block_layout;

typedef struct vxki_job {
    const char *caller;
    vxk_source source;
    vxk_sink sink;
    bool sink_is_pageable; /* It is an image in ordinary memory, across a bus. */
    vxk_block_op op;
    vxk_block_opts opts;
    vxki_budgets budgets;
    vxki_block_layout layout;
} vxki_job;

static inline int64_t vxki_layout_blocks(const vxki_block_layout *layout)
{
    return layout->count[0] * layout->count[1] * layout->count[2];
}

static inline int64_t vxki_layout_bands(const vxki_block_layout *layout)
{
    return layout->banded ? layout->count[1] : 1;
}

/* How many blocks a worker takes at a time: one, or a column. */
static inline int64_t vxki_layout_blocks_per_claim(const vxki_block_layout *layout)
{
    return layout->walks ? layout->count[2] : 1;
}

/* Results would then overwrite halos that later blocks need, so the host copies the source. */
static inline bool vxki_job_is_in_place(const vxki_job *job)
{
    return job->source.image && job->sink.image &&
           vxki_share_storage(job->source.image, job->sink.image);
}

#endif
