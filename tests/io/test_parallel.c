/* The loop on several threads shows its caller what a plain loop would. */
#include "support/files.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "io/parallel.h"

enum {
    TURNS = 200,
    WORKERS = 4
};

typedef struct record {
    int runs[TURNS];
    atomic_int in_use[WORKERS];
    int64_t fails_from;
} record;

static vxk_status take_turn(void *user, int64_t index, int worker)
{
    record *r = user;
    if (atomic_fetch_add(&r->in_use[worker], 1) || vxki_worker_count(TURNS, 1) != 1)
        return vxki_fail(VXK_ERR_BUSY, "a worker is shared, or would start more");
    usleep(index % 3 == 1 ? 2000 : 10); /* So that turns end out of order. */
    r->runs[index]++;
    if (index < 10)
        vxk_log(VXK_LOG_WARNINGS, "%d", (int)index);
    atomic_fetch_sub(&r->in_use[worker], 1);
    return index < r->fails_from ? VXK_OK : vxki_fail(VXK_ERR_FORMAT, "turn %d", (int)index);
}

static pthread_t caller;
static char heard[64];

static void listen_on_caller(void *user, vxk_log_topic topic, const char *line)
{
    (void)user;
    (void)topic;
    if (pthread_equal(caller, pthread_self()))
        heard[strlen(heard)] = line[0];
}

static vxk_status run(record *r)
{
    caller = pthread_self();
    memset(heard, 0, sizeof heard);
    vxk_set_log_handler(VXK_LOG_WARNINGS, listen_on_caller, NULL);
    return vxki_parallel_for(TURNS, WORKERS, take_turn, r);
}

START_TEST(each_turn_runs_once)
{
    record r = {.fails_from = TURNS};
    assert_ok(run(&r));
    for (int i = 0; i < TURNS; i++)
        ck_assert_int_eq(r.runs[i], 1);
    ck_assert_str_eq(heard, "0123456789");
}
END_TEST

START_TEST(the_lowest_failure_is_reported)
{
    record r = {.fails_from = 4};
    assert_fails(run(&r), VXK_ERR_FORMAT, "turn 4");
    ck_assert_str_eq(heard, "01234");
    ck_assert_int_eq(r.runs[TURNS - 1], 0);
}
END_TEST

START_TEST(workers_are_bounded)
{
    setenv("VXK_IO_THREADS", "1000", 1);
    ck_assert_int_eq(vxki_worker_count(1000, 1), VXKI_MOST_WORKERS);
    ck_assert_int_eq(vxki_worker_count(3, 1), 3);
    ck_assert_int_eq(vxki_worker_count(1000, 100 << 20), 2);
    ck_assert_int_eq(vxki_worker_count(1000, SIZE_MAX), 1);
    unsetenv("VXK_IO_THREADS");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, each_turn_runs_once);
    tcase_add_test(tc, the_lowest_failure_is_reported);
    tcase_add_test(tc, workers_are_bounded);
}
