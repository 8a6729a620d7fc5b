/* Chooses the size of a block: the fastest, by a rough model, among those that fit. */
#include "plan.h"

#include "common/runtime/pool.h"
#include "tasks.h"

#include <stdio.h>

/* The model counts time in uploads of one voxel. */
enum {
    BLOCK_COST = 1 << 19, /* Of launching and waiting, however small the block is. */
    CUT_ROW_COST = 96     /* Of starting a row, when the block's rows are not the volume's. */
};
static const double GPU_KERNEL_COST = 0.4; /* Of a voxel, beside its upload. */
/* Of a block that is not whole slices, if its output is ordinary memory: that may be fresh, and
 * threads which fault the same huge page each clear it. */
static const double SCATTERED_OUTPUT_COST = 1.4;
/* Of all a block's stages over its upload alone, with a download and without. */
static const double STAGES_WITH_OUTPUT = 2.3, STAGES_WITHOUT_OUTPUT = 1.4;

enum {
    WASTEFUL_READS = 10, /* Of each voxel; past this, the caller is warned. */
    FAIR_CORE_HALOS = 8, /* A core this many halos wide is half of its block. */
    CORE_STEPS = 10      /* Each core that is tried is about 1 / CORE_STEPS below the last. */
};

typedef struct planner {
    const vxki_job *job;
    uint64_t host_budget;
    vxki_block_layout best;
    double best_cost;
} planner;

/* A GPU uploads one block while it computes a second and downloads a third. */
static int most_queues(const vxki_job *job, int device)
{
    if (!vxki_gpu_variant(job->budgets.devices[device]))
        return 1;
    return job->op.dst_type ? 3 : 2;
}

/* What workers take one at a time: blocks, or columns of them. */
static int64_t count_claims(const vxki_block_layout *layout)
{
    return vxki_layout_blocks(layout) / vxki_layout_blocks_per_claim(layout);
}

int vxki_job_queues(const vxki_job *job, const vxki_block_layout *layout, int device)
{
    /* Claims are dealt out in turn, and a queue without one is of no use. */
    const int64_t share = vxki_ceil_div(count_claims(layout) - device, job->budgets.device_count);
    return (int)VXKI_MIN(VXKI_MIN(layout->queues, most_queues(job, device)), share);
}

int vxki_job_workers(const vxki_job *job, const vxki_block_layout *layout)
{
    int workers = 0;
    for (int d = 0; d < job->budgets.device_count; d++)
        workers += vxki_job_queues(job, layout, d);
    return workers;
}

static double volume_of(const int64_t size[3])
{
    return (double)size[0] * (double)size[1] * (double)size[2];
}

static vxki_block_layout layout_for(const vxki_job *job, const int64_t core[3])
{
    vxki_block_layout layout = {.queues = 1};
    for (int a = 0; a < 3; a++) {
        const int64_t n = job->source.desc.size[a], padded = core[a] + 2 * job->op.halo[a];
        layout.core[a] = core[a];
        layout.count[a] = vxki_ceil_div(n, core[a]);
        layout.padded[a] = job->op.wrap && core[a] < n ? padded : VXKI_MIN(padded, n);
    }
    layout.ring_slices = job->source.read ? layout.padded[2] : 0;
    layout.sink_slabs = job->sink.write != NULL;
    return layout;
}

/* Memory */

static uint64_t slice_bytes(const vxki_job *job, int64_t rows, int32_t type)
{
    return vxki_bytes_of((int64_t[]){job->source.desc.size[0], rows, 1}, (vxk_type)type);
}

static uint64_t ring_slice_bytes(const vxki_job *job, const vxki_block_layout *layout)
{
    const vxk_image_desc *desc = &job->source.desc;
    return slice_bytes(job, layout->banded ? layout->padded[1] : desc->size[1], desc->type);
}

static uint64_t host_bytes(const vxki_job *job, const vxki_block_layout *layout)
{
    const vxk_image_desc *desc = &job->source.desc;
    return (uint64_t)layout->ring_slices * ring_slice_bytes(job, layout) +
           (layout->banded ? slice_bytes(job, desc->size[1], desc->type) : 0) +
           (uint64_t)(layout->sink_slabs * layout->core[2]) *
               slice_bytes(job, desc->size[1], job->op.dst_type);
}

static double largest_buffer(const vxki_job *job, const vxki_block_layout *layout)
{
    const size_t in = vxk_type_size((vxk_type)job->source.desc.type);
    const size_t out = vxk_type_size((vxk_type)job->op.dst_type);
    const size_t scratch = job->op.scratch_bytes ? sizeof(float) : 0;
    return volume_of(layout->padded) * (double)VXKI_MAX(VXKI_MAX(in, out), scratch);
}

static bool fits_one_buffer(const vxki_job *job, const vxki_block_layout *layout, int device)
{
    return largest_buffer(job, layout) <=
           (double)vxki_device_of(job->budgets.devices[device])->info.max_buffer_bytes;
}

static uint64_t block_bytes(const vxki_job *job, const vxki_block_layout *layout, int device)
{
    const vxk_block_op *op = &job->op;
    return vxki_bytes_of(layout->padded, (vxk_type)job->source.desc.type) +
           vxki_bytes_of(layout->padded, (vxk_type)op->dst_type) +
           (op->scratch_bytes
                ? op->scratch_bytes(op->user, job->budgets.devices[device], layout->padded)
                : 0);
}

/* Also sets the layout's device_bytes. */
static bool fits_devices(const planner *p, vxki_block_layout *layout)
{
    layout->device_bytes = 0;
    for (int d = 0; d < p->job->budgets.device_count; d++) {
        const uint64_t queues = (uint64_t)vxki_job_queues(p->job, layout, d);
        if (!fits_one_buffer(p->job, layout, d))
            return false;
        const uint64_t bytes = queues * block_bytes(p->job, layout, d);
        if (bytes > p->job->budgets.device_bytes[d])
            return false;
        layout->device_bytes = VXKI_MAX(layout->device_bytes, bytes);
    }
    return true;
}

/* The search */

static double block_time(const vxki_block_layout *layout)
{
    const int64_t *padded = layout->padded;
    const double row = (double)(padded[0] + (layout->count[0] > 1 ? CUT_ROW_COST : 0));
    double slices = (double)padded[2];
    if (layout->walks) {
        /* A column uploads its halo once, but its kernels still work on every slice. */
        const double core = (double)layout->core[2];
        slices = fmax(core + (slices - core) / (double)layout->count[2], GPU_KERNEL_COST * slices);
    }
    return row * (double)padded[1] * slices + BLOCK_COST;
}

static bool scatters_output(const vxki_job *job, const vxki_block_layout *layout)
{
    const bool cuts_slices = layout->count[0] > 1 || (layout->count[1] > 1 && layout->core[2] > 1);
    return cuts_slices && job->sink_is_pageable;
}

static double estimate_time(const vxki_job *job, const vxki_block_layout *layout)
{
    const double stages = job->op.dst_type ? STAGES_WITH_OUTPUT : STAGES_WITHOUT_OUTPUT;
    const double devices = job->budgets.device_count;
    const int64_t claims = count_claims(layout);
    const int64_t workers = VXKI_MAX(vxki_job_workers(job, layout), 1);
    /* In a round each worker has one claim. It lasts as long as a device's uploads, one after the
     * other, or as one block's stages if that is longer. */
    const int64_t full_rounds = claims / workers, left_over = claims % workers;
    const double full_round = fmax((double)workers / devices, stages);
    const double last_round = left_over ? fmax((double)left_over / devices, stages) : 0;
    const double uploads = ((double)full_rounds * full_round + last_round) *
                           (double)vxki_layout_blocks_per_claim(layout);
    /* Nothing hides the later stages of the last block in a pipeline. */
    const double draining = workers > job->budgets.device_count ? stages - 1 : 0;
    double time = block_time(layout) * (uploads + draining);
    if (scatters_output(job, layout))
        time *= SCATTERED_OUTPUT_COST;
    /* Each band reads the whole source, and nothing hides the first slab or the last. */
    const int64_t *size = job->source.desc.size;
    time += volume_of(size) * (double)(vxki_layout_bands(layout) - 1);
    if (job->source.read || job->sink.write)
        time += volume_of(size) * (double)layout->padded[2] / (double)size[2];
    return time;
}

/* A sink takes whole slices, which bands would finish only in the last sweep. */
static bool may_band(const vxki_job *job, const vxki_block_layout *layout)
{
    return job->source.read && !job->sink.write && layout->count[1] > 1;
}

/* A CPU gains nothing, since its time goes into the kernels. */
static bool may_walk(const vxki_job *job, const vxki_block_layout *layout)
{
    for (int d = 0; d < job->budgets.device_count; d++)
        if (!vxki_gpu_variant(job->budgets.devices[d]))
            return false;
    return !job->source.read && !job->sink.write && layout->count[2] > 1 && job->op.halo[2] > 0;
}

/* Keeps the layout if it is the best so far, with as many queues as pay and fit. */
static void try_queues(planner *p, vxki_block_layout layout)
{
    for (; layout.queues < VXKI_MAX_QUEUES; layout.queues++) {
        const double cost = estimate_time(p->job, &layout);
        if (cost >= p->best_cost)
            continue;
        if (!fits_devices(p, &layout))
            return;
        p->best = layout;
        p->best_cost = cost;
    }
}

static void consider(planner *p, const int64_t core[3])
{
    vxki_block_layout layout = layout_for(p->job, core);
    layout.banded = host_bytes(p->job, &layout) > p->host_budget && may_band(p->job, &layout);
    if (host_bytes(p->job, &layout) > p->host_budget)
        return;
    try_queues(p, layout);
    layout.walks = may_walk(p->job, &layout);
    if (layout.walks)
        try_queues(p, layout);
}

/* False once there are so many blocks that their fixed cost alone is past the best. */
static bool may_win(const planner *p, int64_t x, int64_t y, int64_t z)
{
    if (!x || !y || !z)
        return false;
    const double blocks = volume_of(p->job->source.desc.size) / volume_of((int64_t[]){x, y, z});
    return blocks * BLOCK_COST / p->job->budgets.device_count < p->best_cost;
}

/* The sizes to try along an axis are even shares of it, each about a tenth smaller, down to 1. */
static int64_t first_core(const vxki_job *job, int axis)
{
    const int64_t n = job->source.desc.size[axis], given = job->opts.core_size[axis];
    return given ? VXKI_MIN(given, n) : n;
}

/* 0 after the last. */
static int64_t next_core(const vxki_job *job, int axis, int64_t core)
{
    const int64_t n = job->source.desc.size[axis], smaller = core - 1 - core / CORE_STEPS;
    if (job->opts.core_size[axis] || smaller < 1)
        return 0;
    return vxki_ceil_div(n, vxki_ceil_div(n, smaller));
}

static void search(planner *p)
{
    const vxki_job *job = p->job;
    const int64_t *n = job->source.desc.size;
    for (int64_t x = first_core(job, 0); may_win(p, x, n[1], n[2]); x = next_core(job, 0, x))
        for (int64_t y = first_core(job, 1); may_win(p, x, y, n[2]); y = next_core(job, 1, y))
            for (int64_t z = first_core(job, 2); may_win(p, x, y, z); z = next_core(job, 2, z))
                consider(p, (int64_t[]){x, y, z});
}

/* The least that a layout can be, with cores of at most `side` where the caller gave none. */
static vxki_block_layout smallest_layout(const vxki_job *job, const int64_t side[3])
{
    int64_t core[3];
    for (int a = 0; a < 3; a++) {
        core[a] = first_core(job, a);
        while (core[a] > side[a] && next_core(job, a, core[a]))
            core[a] = next_core(job, a, core[a]);
        /* An axis that is not cut needs no wrapped halo, and so may make the smaller block. */
        const bool spans_axis = core[a] + 2 * job->op.halo[a] >= job->source.desc.size[a];
        if (job->op.wrap && spans_axis && !job->opts.core_size[a])
            core[a] = job->source.desc.size[a];
    }
    vxki_block_layout layout = layout_for(job, core), banded = layout;
    banded.banded = may_band(job, &layout);
    return host_bytes(job, &banded) < host_bytes(job, &layout) ? banded : layout;
}

/* A layout whose cores are about as wide as `halos` halos. */
static vxki_block_layout modest_layout(const vxki_job *job, int64_t halos)
{
    const int64_t *halo = job->op.halo;
    return smallest_layout(job, (int64_t[]){halos * halo[0], halos * halo[1], halos * halo[2]});
}

static vxk_status explain_failure(const planner *p)
{
    const vxki_job *job = p->job;
    const vxki_block_layout least = modest_layout(job, 0),
                            fair = modest_layout(job, FAIR_CORE_HALOS);
    const int64_t *size = least.padded;
    char block[128];
    snprintf(block, sizeof block, "the smallest block, %" PRId64 " x %" PRId64 " x %" PRId64,
             size[0], size[1], size[2]);
    for (int d = 0; d < job->budgets.device_count; d++) {
        const vxk_device_info *info = &vxki_device_of(job->budgets.devices[d])->info;
        if (!fits_one_buffer(job, &least, d))
            return vxki_fail(VXK_ERR_MEMORY,
                             "%s: %s with its halo, is past the %" PRIu64
                             " bytes that %s allows in one buffer; use a narrower filter",
                             job->caller, block, info->max_buffer_bytes, info->name);
        const uint64_t bytes = block_bytes(job, &least, d);
        if (bytes > p->job->budgets.device_bytes[d])
            return vxki_fail(VXK_ERR_MEMORY,
                             "%s: a budget of %" PRIu64 " bytes on %s is too small for %s with its "
                             "halo; give at least %" PRIu64 " bytes, or %" PRIu64
                             "M for fair speed",
                             job->caller, p->job->budgets.device_bytes[d], info->name, block, bytes,
                             (VXKI_MAX(block_bytes(job, &fair, d), bytes) >> 20) + 1);
    }
    return vxki_fail(VXK_ERR_MEMORY,
                     "%s: the host memory allowed is %" PRIu64
                     " bytes, too small for the slices that one block spans; "
                     "give at least %" PRIu64 " bytes",
                     job->caller, p->host_budget, host_bytes(job, &least));
}

/* The usual one rises to what the thinnest layer of blocks needs. */
static uint64_t host_budget_of(const vxki_job *job)
{
    const vxki_block_layout thin = modest_layout(job, 1);
    const uint64_t least = job->opts.host_bytes ? 0 : host_bytes(job, &thin);
    return VXKI_MAX(job->budgets.host_bytes, least);
}

/* Spends what is left of the host's budget on writing behind and reading ahead. */
static void add_slack(vxki_job *job, uint64_t host_budget)
{
    vxki_block_layout *layout = &job->layout, doubled = *layout;
    doubled.sink_slabs *= 2;
    if (layout->count[2] > 1 && host_bytes(job, &doubled) <= host_budget)
        *layout = doubled;
    const uint64_t slice = job->source.read ? ring_slice_bytes(job, layout) : 0;
    if (slice) {
        const int64_t spare = (int64_t)((host_budget - host_bytes(job, layout)) / slice);
        const int64_t rest = vxki_sweep_slices(job) - layout->ring_slices;
        /* A ring that holds the whole volume serves the survey and the operation alike. */
        const bool saves_a_pass = vxki_survey_tasks(job) && !layout->banded && rest <= spare;
        layout->ring_slices +=
            saves_a_pass ? rest : VXKI_MIN(VXKI_MIN(rest, spare), layout->core[2]);
    }
    layout->host_bytes = host_bytes(job, layout);
}

vxk_status vxki_job_plan(vxki_job *job)
{
    planner p = {.job = job, .host_budget = host_budget_of(job), .best_cost = INFINITY};
    search(&p);
    if (isinf(p.best_cost))
        return explain_failure(&p);
    job->layout = p.best;
    add_slack(job, p.host_budget);

    const double reads = volume_of(p.best.padded) * (double)vxki_layout_blocks(&p.best) /
                         volume_of(job->source.desc.size);
    if (reads > WASTEFUL_READS)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the blocks are so small that each voxel is worked on %.0f times; more memory "
                "would be faster",
                job->caller, reads);
    return VXK_OK;
}
