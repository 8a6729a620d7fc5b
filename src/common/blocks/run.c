/* Runs a planned job. Each lane of each device has a worker thread, which takes the next task,
 * while the calling thread reads, writes and reports progress. */
#include "job.h"

#include "common/runtime/lifetime.h"

#include <stdio.h>

enum {
    MOST_WORKERS = VXK_MAX_BLOCK_DEVICES * VXKI_MAX_QUEUES
};

typedef struct worker {
    struct schedule *schedule;
    vxk_context *lane;
    vxk_image *input, *output;
    pthread_t thread;
    int64_t task; /* The one that it holds, or the job's total. Under the schedule's lock. */
} worker;

typedef struct schedule {
    const vxki_job *job;
    vxki_slabs slabs;
    int64_t total;
    worker workers[MOST_WORKERS];
    int worker_count;

    pthread_mutex_t lock; /* Guards what follows. */
    pthread_cond_t changed;
    int64_t next, finished, slices_read, slabs_written;
    vxk_status status;
    char message[2048]; /* Messages belong to threads, so the first failure's is kept here. */
} schedule;

/* The next five need the lock. */

static int64_t claim_task(schedule *s, int64_t previous)
{
    const int64_t run = s->job->layout.walks ? s->job->layout.count[2] : 1, claimed = s->next;
    if ((previous + 1) % run)
        return previous + 1;
    s->next = VXKI_MIN(claimed + run, s->total);
    return claimed;
}

static void announce(schedule *s, vxk_status st)
{
    if (st != VXK_OK && s->status == VXK_OK) {
        s->status = st;
        snprintf(s->message, sizeof s->message, "%s", vxk_last_error());
    }
    pthread_cond_broadcast(&s->changed);
}

/* The first layer that is not finished. */
static int64_t oldest_layer(const schedule *s)
{
    int64_t oldest = s->next;
    for (int w = 0; w < s->worker_count; w++)
        oldest = VXKI_MIN(oldest, s->workers[w].task);
    return vxki_job_task(s->job, oldest).layer;
}

/* Which slab of the sink a layer fills; negative during the survey. */
static int64_t slab_of(const schedule *s, int64_t layer)
{
    return layer - (vxki_survey_tasks(s->job) ? s->job->layout.count[2] : 0);
}

static bool may_start(const schedule *s, const vxki_task *task)
{
    const vxki_job *job = s->job;
    if (job->source.read &&
        s->slices_read < vxki_slabs_first_slice(job, task->layer) + job->layout.padded[2])
        return false;
    if (job->sink.write && slab_of(s, task->layer) >= s->slabs_written + job->layout.sink_slabs)
        return false;
    return !task->runs || s->finished >= vxki_survey_tasks(job);
}

/* Workers */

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

static vxk_status survey_core(const worker *w, const vxk_image *src, const vxk_block *block)
{
    const vxk_block_op *op = &w->schedule->job->op;
    vxk_block alone = {0};
    for (int a = 0; a < 3; a++) {
        alone.start[a] = block->start[a] + block->core_start[a];
        alone.core_size[a] = block->core_size[a];
    }
    vxk_image *core = NULL;
    vxk_status st = vxk_image_crop(src, block->core_start, block->core_size, &core);
    if (st == VXK_OK)
        st = op->survey(op->user, w->lane, NULL, core, &alone);
    vxk_image_release(core);
    return st;
}

static vxk_status move_slices(const worker *w, int64_t to, int64_t from, int64_t count)
{
    vxk_status st;
    vxk_image *dst = NULL, *src = NULL;
    const int64_t size[3] = {vxki_size(w->input)[0], vxki_size(w->input)[1], count};
    VXKI_TRY(vxk_image_crop(w->input, (int64_t[]){0, 0, to}, size, &dst));
    VXKI_TRY(vxk_image_crop(w->input, (int64_t[]){0, 0, from}, size, &src));
    st = vxki_copy_on_device(w->lane, dst, src);
done:
    vxk_image_release(dst);
    vxk_image_release(src);
    return st;
}

/* Slices that the block before has left move to the front, in pieces that do not overlap. */
static vxk_status fill_input(const worker *w, const vxki_task *task)
{
    vxk_status st = VXK_OK;
    const int64_t step = task->step, kept = step < 0 ? 0 : vxki_size(w->input)[2] - step;
    for (int64_t z = 0; step > 0 && z < kept; z += step)
        VXKI_TRY(move_slices(w, z, z + step, VXKI_MIN(step, kept - z)));
    st = vxki_slabs_upload(&w->schedule->slabs, w->lane, w->input, task, kept);
done:
    return st;
}

static vxk_status do_task(const worker *w, const vxki_task *task)
{
    vxk_status st;
    const vxki_job *job = w->schedule->job;
    vxk_image *src = NULL, *dst = NULL;
    VXKI_TRY(fill_input(w, task));
    VXKI_TRY(place_block(job, w->input, &task->block, &src));
    if (task->surveys)
        VXKI_TRY(survey_core(w, src, &task->block));
    if (!task->runs)
        goto done;
    if (w->output)
        VXKI_TRY(place_block(job, w->output, &task->block, &dst));
    VXKI_TRY(job->op.run(job->op.user, w->lane, dst, src, &task->block));
    st = dst ? vxki_slabs_download(&w->schedule->slabs, w->lane, dst, task)
             : vxk_context_finish(w->lane);
done:
    vxk_image_release(src);
    vxk_image_release(dst);
    return st;
}

static void *work(void *argument)
{
    worker *w = argument;
    schedule *s = w->schedule;
    pthread_mutex_lock(&s->lock);
    while (s->status == VXK_OK && w->task < s->total) {
        const vxki_task task = vxki_job_task(s->job, w->task);
        if (!may_start(s, &task)) {
            pthread_cond_wait(&s->changed, &s->lock);
            continue;
        }
        pthread_mutex_unlock(&s->lock);
        const vxk_status st = do_task(w, &task);
        pthread_mutex_lock(&s->lock);
        s->finished++;
        w->task = claim_task(s, w->task);
        announce(s, st);
    }
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static vxk_status add_worker(schedule *s, vxk_context *ctx, int lane)
{
    vxk_status st;
    const vxki_job *job = s->job;
    const int64_t *size = job->layout.padded;
    worker *w = &s->workers[s->worker_count++];
    *w = (worker){.schedule = s, .lane = ctx, .task = claim_task(s, -1)};
    if (lane > 0)
        VXKI_TRY(vxki_context_queue(ctx, lane, &w->lane));
    VXKI_TRY(vxki_scratch((vxk_type)job->source.desc.type, size[0], size[1], size[2], &w->input));
    if (job->op.dst_type)
        st = vxki_scratch_like(w->input, (vxk_type)job->op.dst_type, &w->output);
done:
    return st;
}

/* The calling thread */

/* Holds the lock, except around callbacks. */
static void serve(schedule *s)
{
    const vxki_job *job = s->job;
    const int64_t slices = vxki_reading_sweeps(job) * vxki_sweep_slices(job);
    const int64_t slabs = job->sink.write ? job->layout.count[2] : 0;
    int64_t reported = 0;
    while (s->status == VXK_OK && (s->finished < s->total || s->slabs_written < slabs)) {
        const int64_t layer = oldest_layer(s), finished = s->finished;
        const int64_t limit = vxki_slabs_first_slice(job, layer) + job->layout.ring_slices;
        const int64_t room = VXKI_MIN(limit, slices) - s->slices_read;
        const bool reports = reported < finished && finished < s->total;
        const bool writes = s->slabs_written < VXKI_MIN(slab_of(s, layer), slabs);
        if (!reports && !writes && room <= 0) {
            pthread_cond_wait(&s->changed, &s->lock);
            continue;
        }
        pthread_mutex_unlock(&s->lock);
        int64_t read = 0;
        vxk_status st = writes     ? vxki_slabs_write(&s->slabs, s->slabs_written)
                        : room > 0 ? vxki_slabs_read(&s->slabs, s->slices_read, room, &read)
                                   : VXK_OK;
        if (st == VXK_OK && reports)
            st = vxki_progress(job->opts.progress, job->opts.progress_user,
                               (double)finished / (double)s->total);
        reported = finished;
        pthread_mutex_lock(&s->lock);
        s->slabs_written += writes;
        s->slices_read += read;
        announce(s, st);
    }
}

static vxk_status run_threads(schedule *s)
{
    int started = 0;
    pthread_mutex_lock(&s->lock);
    while (started < s->worker_count &&
           !pthread_create(&s->workers[started].thread, NULL, work, &s->workers[started]))
        started++;
    if (started < s->worker_count)
        announce(s, vxki_fail(VXK_ERR_MEMORY, "%s: cannot start a thread", s->job->caller));
    serve(s);
    pthread_mutex_unlock(&s->lock);
    for (int w = 0; w < started; w++)
        pthread_join(s->workers[w].thread, NULL);
    return s->status == VXK_OK ? VXK_OK : vxki_fail(s->status, "%s", s->message);
}

vxk_status vxki_job_run(const vxki_job *job)
{
    vxk_status st;
    schedule s = {.job = job,
                  .total = vxki_survey_tasks(job) + vxki_layout_blocks(&job->layout),
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER};
    VXKI_TRY(vxki_progress(job->opts.progress, job->opts.progress_user, 0));
    VXKI_TRY(vxki_slabs_open(job, &s.slabs));
    for (int lane = 0; lane < job->layout.lanes; lane++)
        for (int d = 0; d < job->device_count; d++)
            if (lane < vxki_job_lanes(job, &job->layout, d))
                VXKI_TRY(add_worker(&s, job->devices[d], lane));
    VXKI_TRY(run_threads(&s));
    st = vxki_progress(job->opts.progress, job->opts.progress_user, 1);
done:
    for (int w = 0; w < s.worker_count; w++) {
        vxk_image_release(s.workers[w].input);
        vxk_image_release(s.workers[w].output);
    }
    vxki_slabs_close(&s.slabs);
    pthread_cond_destroy(&s.changed);
    pthread_mutex_destroy(&s.lock);
    return st;
}
