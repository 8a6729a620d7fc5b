/* Runs a planned job as a stream. Each queue of each device has a worker, which uploads a block,
 * works on it and downloads it, and waits for each; overlap comes from there being several. */
#include "run.h"

#include "common/runtime/lifetime.h"
#include "common/stream/stream.h"
#include "plan.h"
#include "slabs.h"

enum {
    MOST_WORKERS = VXK_MAX_BLOCK_DEVICES * VXKI_MAX_QUEUES
};

typedef struct worker {
    vxk_context *queue;
    vxk_image *input, *output; /* A block each, reused from task to task. */
} worker;

typedef struct block_run {
    const vxki_job *job;
    vxki_slabs slabs;
    worker workers[MOST_WORKERS];
    int worker_count;
} block_run;

/* A view of a worker's buffer, in the block's place in the world. */
static vxk_status place_block(const vxki_job *job, const vxk_image *buffer, const vxk_block *block,
                              vxk_image **view)
{
    vxk_geometry geometry = job->source.desc.geometry;
    const vxk_transform to_world = vxk_geometry_to_transform(&geometry);
    const double start[3] = {(double)block->start[0], (double)block->start[1],
                             (double)block->start[2]};
    vxk_transform_point(&to_world, start, geometry.origin);
    return vxk_image_view(buffer, &geometry, view);
}

static vxk_status survey_core(const vxk_block_op *op, const worker *w, const vxk_image *src,
                              const vxk_block *block)
{
    vxk_block alone = {0};
    for (int a = 0; a < 3; a++) {
        alone.start[a] = block->start[a] + block->core_start[a];
        alone.core_size[a] = block->core_size[a];
    }
    vxk_image *core = NULL;
    vxk_status st = vxk_image_crop(src, block->core_start, block->core_size, &core);
    if (st == VXK_OK)
        st = op->survey(op->user, w->queue, NULL, core, &alone);
    vxk_image_release(core);
    return st;
}

static vxk_status move_slices(const worker *w, int64_t to, int64_t from, int64_t count)
{
    vxk_status st;
    vxk_image *dst = NULL, *src = NULL;
    VXKI_TRY(vxki_crop_slices(w->input, to, count, &dst));
    VXKI_TRY(vxki_crop_slices(w->input, from, count, &src));
    st = vxki_copy_on_device(w->queue, dst, src);
done:
    vxk_image_release(dst);
    vxk_image_release(src);
    return st;
}

/* Moves the last `kept` slices of the input to its front, in pieces that do not overlap. */
static vxk_status keep_slices(const worker *w, int64_t kept)
{
    vxk_status st = VXK_OK;
    const int64_t shift = vxki_size(w->input)[2] - kept;
    for (int64_t z = 0; shift > 0 && z < kept; z += shift)
        VXKI_TRY(move_slices(w, z, z + shift, VXKI_MIN(shift, kept - z)));
done:
    return st;
}

static vxk_status work_on_block(void *client, int worker_number, int64_t number)
{
    vxk_status st;
    const block_run *run = client;
    const vxki_job *job = run->job;
    const worker *w = &run->workers[worker_number];
    const vxki_task task = vxki_job_task(job, number);
    vxk_image *src = NULL, *dst = NULL;
    VXKI_TRY(keep_slices(w, task.kept_slices));
    VXKI_TRY(vxki_slabs_upload(&run->slabs, w->queue, w->input, &task));
    VXKI_TRY(place_block(job, w->input, &task.block, &src));
    if (task.surveys)
        VXKI_TRY(survey_core(&job->op, w, src, &task.block));
    if (!task.runs)
        goto done;
    if (w->output)
        VXKI_TRY(place_block(job, w->output, &task.block, &dst));
    VXKI_TRY(job->op.run(job->op.user, w->queue, dst, src, &task.block));
    /* A download that is queued behind its kernel can hold up those of the other workers. */
    VXKI_TRY(vxk_context_finish(w->queue));
    if (dst)
        st = vxki_slabs_download(&run->slabs, w->queue, dst, &task);
done:
    vxk_image_release(src);
    vxk_image_release(dst);
    return st;
}

static vxki_task_needs block_needs(void *client, int64_t number)
{
    const vxki_job *job = ((const block_run *)client)->job;
    const vxki_task task = vxki_job_task(job, number);
    const int64_t surveys = vxki_survey_tasks(job);
    const int64_t survey_layers = surveys ? job->layout.count[2] : 0;
    vxki_task_needs needs = {.output = task.layer - survey_layers,
                             .finished_tasks = task.runs ? surveys : 0};
    if (job->source.read) {
        needs.first_input = vxki_layer_first_slice(job, task.layer);
        needs.end_input = needs.first_input + job->layout.padded[2];
    }
    return needs;
}

static vxk_status read_slices(void *client, int64_t first, int64_t *count)
{
    return vxki_slabs_read(&((const block_run *)client)->slabs, first, count);
}

static vxk_status write_slab(void *client, int64_t index)
{
    return vxki_slabs_write(&((const block_run *)client)->slabs, index);
}

static vxk_status add_worker(block_run *run, vxk_context *ctx, int queue)
{
    vxk_status st;
    const vxki_job *job = run->job;
    const int64_t *size = job->layout.padded;
    worker *w = &run->workers[run->worker_count++];
    w->queue = ctx;
    if (queue > 0)
        VXKI_TRY(vxki_context_queue(ctx, queue, &w->queue));
    VXKI_TRY(vxki_scratch((vxk_type)job->source.desc.type, size[0], size[1], size[2], &w->input));
    if (job->op.dst_type)
        st = vxki_scratch_like(w->input, (vxk_type)job->op.dst_type, &w->output);
done:
    return st;
}

vxk_status vxki_job_run(const vxki_job *job)
{
    vxk_status st;
    const vxki_block_layout *layout = &job->layout;
    block_run run = {.job = job};
    VXKI_TRY(vxki_progress(job->opts.progress, job->opts.progress_user, 0));
    VXKI_TRY(vxki_slabs_open(job, &run.slabs));
    /* Every device's first queue comes before any second one, and so gets the earlier block. */
    for (int queue = 0; queue < layout->queues; queue++)
        for (int d = 0; d < job->budgets.device_count; d++)
            if (queue < vxki_job_queues(job, layout, d))
                VXKI_TRY(add_worker(&run, job->budgets.devices[d], queue));

    const vxki_stream stream = {.caller = job->caller,
                                .client = &run,
                                .task_count = vxki_survey_tasks(job) + vxki_layout_blocks(layout),
                                .needs = block_needs,
                                .work = work_on_block,
                                .threads = run.worker_count,
                                .tasks_per_claim = vxki_layout_blocks_per_claim(layout),
                                .input_count = vxki_reading_sweeps(job) * vxki_sweep_slices(job),
                                .input_room = layout->ring_slices,
                                .read = read_slices,
                                .output_count = job->sink.write ? layout->count[2] : 0,
                                .output_room = layout->sink_slabs,
                                .write = write_slab,
                                .progress = job->opts.progress,
                                .progress_user = job->opts.progress_user};
    st = vxki_stream_run(&stream);
done:
    for (int w = 0; w < run.worker_count; w++) {
        vxk_image_release(run.workers[w].input);
        vxk_image_release(run.workers[w].output);
    }
    vxki_slabs_close(&run.slabs);
    return st;
}
