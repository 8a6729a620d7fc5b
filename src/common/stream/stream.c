/* Runs a stream, on the calling thread alone or with a thread for each worker. */
#include "stream.h"

#include <pthread.h>
#include <stdio.h>

/* The rules. `oldest` is the first task that has not finished, or the number of tasks. */

typedef struct position {
    int64_t inputs_read, tasks_finished, outputs_written;
} position;

/* How many inputs may be read now without overwriting one that is still needed. */
static int64_t readable_inputs(const vxki_stream *stream, const position *at, int64_t oldest)
{
    if (oldest == stream->task_count)
        return 0;
    const int64_t end = stream->needs(stream->client, oldest).first_input + stream->input_room;
    return VXKI_MIN(end, stream->input_count) - at->inputs_read;
}

static bool may_write(const vxki_stream *stream, const position *at, int64_t oldest)
{
    if (at->outputs_written == stream->output_count)
        return false;
    return oldest == stream->task_count ||
           at->outputs_written < stream->needs(stream->client, oldest).output;
}

static bool may_start(const vxki_stream *stream, const position *at, int64_t task)
{
    const vxki_task_needs needs = stream->needs(stream->client, task);
    const bool output_has_room =
        !stream->output_count || needs.output < at->outputs_written + stream->output_room;
    return at->inputs_read >= needs.end_input && output_has_room &&
           at->tasks_finished >= needs.finished_tasks;
}

static vxk_status report(const vxki_stream *stream, int64_t tasks_finished)
{
    return vxki_progress(stream->progress, stream->progress_user,
                         (double)tasks_finished / (double)stream->task_count);
}

/* Without threads */

static vxk_status read_ahead(const vxki_stream *stream, position *at, int64_t oldest)
{
    vxk_status st = VXK_OK;
    for (int64_t count; (count = readable_inputs(stream, at, oldest)) > 0; at->inputs_read += count)
        VXKI_TRY(stream->read(stream->client, at->inputs_read, &count));
done:
    return st;
}

static vxk_status run_alone(const vxki_stream *stream)
{
    vxk_status st;
    position at = {0};
    VXKI_TRY(read_ahead(stream, &at, 0));
    while (at.tasks_finished < stream->task_count) {
        VXKI_TRY(stream->work(stream->client, 0, at.tasks_finished));
        at.tasks_finished++;
        /* Reading comes first, since writing waits for the device and would leave it idle. */
        VXKI_TRY(read_ahead(stream, &at, at.tasks_finished));
        for (; may_write(stream, &at, at.tasks_finished); at.outputs_written++)
            VXKI_TRY(stream->write(stream->client, at.outputs_written));
        if (at.tasks_finished < stream->task_count)
            VXKI_TRY(report(stream, at.tasks_finished));
    }
done:
    return st;
}

/* With threads */

enum {
    MESSAGE_BYTES = 2048
};

typedef struct worker {
    struct team *team;
    pthread_t thread;
    int64_t task; /* The one that it holds, or the number of tasks. Under the team's lock. */
} worker;

typedef struct team {
    const vxki_stream *stream;
    worker *workers;

    pthread_mutex_t lock; /* Guards what follows, and is held except around the client's calls. */
    pthread_cond_t changed;
    position at;
    int64_t unclaimed; /* The first task that no worker has taken. */
    vxk_status status;
    char message[MESSAGE_BYTES]; /* Messages belong to threads, so the first failure's is copied. */
} team;

/* The task that a worker takes after `previous`, which is -1 at the start. */
static int64_t claim_task(team *t, int64_t previous)
{
    const int64_t per_claim = VXKI_MAX(t->stream->tasks_per_claim, 1), first = t->unclaimed;
    const bool claim_goes_on = (previous + 1) % per_claim != 0;
    if (claim_goes_on)
        return previous + 1;
    t->unclaimed = VXKI_MIN(first + per_claim, t->stream->task_count);
    return first;
}

static int64_t oldest_task(const team *t)
{
    int64_t oldest = t->unclaimed;
    for (int w = 0; w < t->stream->threads; w++)
        oldest = VXKI_MIN(oldest, t->workers[w].task);
    return oldest;
}

/* Wakes the other threads after a step that ended with `st`. */
static void announce(team *t, vxk_status st)
{
    if (st != VXK_OK && t->status == VXK_OK) {
        t->status = st;
        snprintf(t->message, sizeof t->message, "%s", vxk_last_error());
    }
    pthread_cond_broadcast(&t->changed);
}

static void *take_tasks(void *argument)
{
    worker *w = argument;
    team *t = w->team;
    const vxki_stream *stream = t->stream;
    pthread_mutex_lock(&t->lock);
    while (t->status == VXK_OK && w->task < stream->task_count) {
        if (!may_start(stream, &t->at, w->task)) {
            pthread_cond_wait(&t->changed, &t->lock);
            continue;
        }
        pthread_mutex_unlock(&t->lock);
        const vxk_status st = stream->work(stream->client, (int)(w - t->workers), w->task);
        pthread_mutex_lock(&t->lock);
        t->at.tasks_finished++;
        w->task = claim_task(t, w->task);
        announce(t, st);
    }
    pthread_mutex_unlock(&t->lock);
    return NULL;
}

static bool is_complete(const vxki_stream *stream, const position *at)
{
    return at->tasks_finished == stream->task_count && at->outputs_written == stream->output_count;
}

/* The calling thread's part. Writing comes first here, since it frees room for waiting tasks. */
static void serve_workers(team *t)
{
    const vxki_stream *stream = t->stream;
    /* Each task but the last is reported here, so the calls do not depend on the threads' timing.
     */
    const int64_t to_report = stream->task_count - 1;
    int64_t reported = 0;
    while (t->status == VXK_OK && (!is_complete(stream, &t->at) || reported < to_report)) {
        const position at = t->at;
        const int64_t oldest = oldest_task(t);
        const bool writes = may_write(stream, &at, oldest);
        int64_t inputs = writes ? 0 : VXKI_MAX(readable_inputs(stream, &at, oldest), 0);
        const bool reports = reported < VXKI_MIN(at.tasks_finished, to_report);
        if (!writes && !inputs && !reports) {
            pthread_cond_wait(&t->changed, &t->lock);
            continue;
        }

        pthread_mutex_unlock(&t->lock);
        vxk_status st = VXK_OK;
        if (writes)
            st = stream->write(stream->client, at.outputs_written);
        else if (inputs)
            st = stream->read(stream->client, at.inputs_read, &inputs);
        if (st == VXK_OK && reports)
            st = report(stream, ++reported);
        pthread_mutex_lock(&t->lock);

        t->at.outputs_written += writes;
        t->at.inputs_read += inputs;
        announce(t, st);
    }
}

static vxk_status run_with_threads(const vxki_stream *stream)
{
    vxk_status st = VXK_OK;
    team t = {
        .stream = stream, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    VXKI_NEW(t.workers, stream->threads);
    /* Before any starts, so that every worker gets a task however fast the first one is. */
    for (int w = 0; w < stream->threads; w++)
        t.workers[w] = (worker){.team = &t, .task = claim_task(&t, -1)};

    int started = 0;
    pthread_mutex_lock(&t.lock);
    while (started < stream->threads &&
           pthread_create(&t.workers[started].thread, NULL, take_tasks, &t.workers[started]) == 0)
        started++;
    if (started < stream->threads)
        announce(&t, vxki_fail(VXK_ERR_MEMORY, "%s: cannot start a thread", stream->caller));
    serve_workers(&t);
    pthread_mutex_unlock(&t.lock);
    for (int w = 0; w < started; w++)
        pthread_join(t.workers[w].thread, NULL);
    if (t.status != VXK_OK)
        st = vxki_fail(t.status, "%s", t.message);
done:
    free(t.workers);
    pthread_cond_destroy(&t.changed);
    pthread_mutex_destroy(&t.lock);
    return st;
}

vxk_status vxki_stream_run(const vxki_stream *stream)
{
    const vxk_status st = stream->threads ? run_with_threads(stream) : run_alone(stream);
    return st == VXK_OK ? report(stream, stream->task_count) : st;
}
