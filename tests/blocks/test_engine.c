/* The streaming engine's promises, checked at every step by a client that moves no pixels. */
#include "common/stream/stream.h"
#include "support/harness.h"

#include <pthread.h>
#include <sched.h>

enum {
    TASKS = 24,
    TASKS_PER_LAYER = 2, /* These use the same inputs, and fill one output. */
    INPUTS_PER_TASK = 3,
    FIRST_PHASE = 6, /* Tasks that add to no output, and that the rest wait for. */
    INPUTS = TASKS / TASKS_PER_LAYER + INPUTS_PER_TASK - 1,
    OUTPUTS = (TASKS - FIRST_PHASE) / TASKS_PER_LAYER
};

typedef struct client {
    vxki_stream stream;
    pthread_mutex_t lock;
    pthread_t caller;
    int64_t read, written;
    int runs[TASKS], worker_of[TASKS];
    bool finished[TASKS];
    int64_t failing_task;
    double fraction;
    char order[4 * TASKS]; /* r, t and w, for a read, a task and a write. */
} client;

static vxki_task_needs needs(void *user, int64_t task)
{
    (void)user;
    ck_assert(task >= 0 && task < TASKS);
    const int64_t layer = task / TASKS_PER_LAYER;
    return (vxki_task_needs){.first_input = layer,
                             .end_input = layer + INPUTS_PER_TASK,
                             .output = layer - FIRST_PHASE / TASKS_PER_LAYER,
                             .finished_tasks = task < FIRST_PHASE ? 0 : FIRST_PHASE};
}

/* Gives other threads the chance to run ahead, and then takes the lock and notes the step. */
static void begin_step(client *c, char kind)
{
    sched_yield();
    pthread_mutex_lock(&c->lock);
    c->order[strlen(c->order)] = kind;
    ck_assert(kind == 't' || pthread_equal(pthread_self(), c->caller));
}

static vxk_status read_inputs(void *user, int64_t first, int64_t *count)
{
    client *c = user;
    begin_step(c, 'r');
    ck_assert(first == c->read && *count > 0 && first + *count <= INPUTS);
    for (int task = 0; task < TASKS; task++)
        if (!c->finished[task])
            ck_assert_int_le(first + *count, needs(c, task).first_input + c->stream.input_room);
    *count = VXKI_MIN(*count, 2);
    c->read += *count;
    pthread_mutex_unlock(&c->lock);
    return VXK_OK;
}

static vxk_status work(void *user, int worker, int64_t task)
{
    client *c = user;
    const vxki_task_needs need = needs(c, task);
    if (task % 5 == 0) /* Some tasks are slow, so that later ones overtake them. */
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    begin_step(c, 't');
    ck_assert_int_ge(c->read, need.end_input);
    ck_assert_int_lt(need.output, c->written + c->stream.output_room);
    for (int earlier = 0; earlier < need.finished_tasks; earlier++)
        ck_assert(c->finished[earlier]);
    c->runs[task]++;
    c->worker_of[task] = worker;
    c->finished[task] = true;
    pthread_mutex_unlock(&c->lock);
    return task == c->failing_task ? vxki_fail(VXK_ERR_DATA, "task %d broke", (int)task) : VXK_OK;
}

static vxk_status write_output(void *user, int64_t output)
{
    client *c = user;
    begin_step(c, 'w');
    ck_assert_int_eq(output, c->written++);
    for (int task = 0; task < TASKS; task++)
        ck_assert(c->finished[task] || needs(c, task).output > output);
    pthread_mutex_unlock(&c->lock);
    return VXK_OK;
}

static int progress(void *user, double fraction)
{
    client *c = user;
    ck_assert(pthread_equal(pthread_self(), c->caller) && fraction > c->fraction);
    ck_assert(fraction < 1 || c->written == OUTPUTS);
    c->fraction = fraction;
    return 0;
}

static void prepare(client *c, int threads, int spare_room)
{
    *c = (client){.lock = PTHREAD_MUTEX_INITIALIZER, .caller = pthread_self(), .failing_task = -1};
    c->stream = (vxki_stream){.caller = "test",
                              .client = c,
                              .task_count = TASKS,
                              .needs = needs,
                              .work = work,
                              .threads = threads,
                              .input_count = INPUTS,
                              .input_room = INPUTS_PER_TASK + spare_room,
                              .read = read_inputs,
                              .output_count = OUTPUTS,
                              .output_room = 1 + spare_room / 2,
                              .write = write_output,
                              .progress = progress,
                              .progress_user = c};
}

START_TEST(no_step_comes_too_early_and_each_comes_once)
{
    for (int threads = 0; threads <= 4; threads++)
        for (int spare_room = 0; spare_room < 5; spare_room++)
            for (int per_claim = 1; per_claim <= 3; per_claim++) {
                client c;
                prepare(&c, threads, spare_room);
                c.stream.tasks_per_claim = per_claim;
                assert_ok(vxki_stream_run(&c.stream));
                ck_assert(c.read == INPUTS && c.written == OUTPUTS && c.fraction == 1);
                for (int task = 0; task < TASKS; task++) {
                    ck_assert_int_eq(c.runs[task], 1);
                    ck_assert_int_eq(c.worker_of[task], c.worker_of[task - task % per_claim]);
                }
            }
}
END_TEST

/* A write waits for the device, which would be idle if its next input were read only then. */
START_TEST(one_thread_reads_ahead_before_it_writes)
{
    client c;
    prepare(&c, 0, 0);
    assert_ok(vxki_stream_run(&c.stream));
    ck_assert_ptr_nonnull(strstr(c.order, "ttrwttrw"));
    ck_assert_ptr_null(strstr(c.order, "wr"));
}
END_TEST

START_TEST(a_failed_task_ends_the_stream_with_its_message)
{
    for (int threads = 0; threads <= 3; threads++) {
        client c;
        prepare(&c, threads, 0);
        c.failing_task = 11;
        assert_fails(vxki_stream_run(&c.stream), VXK_ERR_DATA, "task 11 broke");
        ck_assert_int_le(c.written, needs(&c, c.failing_task).output);
        ck_assert_int_eq(c.runs[TASKS - 1], 0);
    }
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, no_step_comes_too_early_and_each_comes_once);
    tcase_add_test(tc, one_thread_reads_ahead_before_it_writes);
    tcase_add_test(tc, a_failed_task_ends_the_stream_with_its_message);
}
