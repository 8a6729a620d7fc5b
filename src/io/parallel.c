#include "parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    BUDGET_BYTES = 256 << 20, /* For the buffers of all workers together. */
    LINE_BYTES = 1024
};

typedef struct held_line {
    struct held_line *next;
    int64_t index;
    vxk_log_topic topic;
    char text[];
} held_line;

typedef struct loop {
    vxki_task task;
    void *user;
    pthread_mutex_t lock; /* For all that follows. */
    int64_t next;
    int64_t end; /* The count, or the lowest index that failed. */
    vxk_status status;
    char message[2 * LINE_BYTES];
    held_line *lines; /* The highest index first. */
} loop;

typedef struct worker {
    loop *loop;
    int number;
    int64_t index;
    pthread_t thread;
} worker;

static _Thread_local worker *this_worker;

static void hold_line(const worker *w, vxk_log_topic topic, const char *text)
{
    held_line *line = malloc(sizeof *line + strlen(text) + 1);
    if (!line) {
        (vxk_log)(topic, "%s", text);
        return;
    }
    line->index = w->index;
    line->topic = topic;
    memcpy(line->text, text, strlen(text) + 1);
    pthread_mutex_lock(&w->loop->lock);
    held_line **place = &w->loop->lines;
    while (*place && (*place)->index > line->index)
        place = &(*place)->next;
    line->next = *place;
    *place = line;
    pthread_mutex_unlock(&w->loop->lock);
}

static _Thread_local int *line_counter;

int *vxki_count_log_lines(int *counter)
{
    int *before = line_counter;
    line_counter = counter;
    return before;
}

void vxki_log_in_order(vxk_log_topic topic, const char *format, ...)
{
    if (line_counter) {
        ++*line_counter;
        return;
    }
    char text[LINE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (this_worker)
        hold_line(this_worker, topic, text);
    else
        (vxk_log)(topic, "%s", text);
}

static void release_lines(loop *l)
{
    held_line *lowest_first = NULL;
    while (l->lines) {
        held_line *line = l->lines;
        l->lines = line->next;
        line->next = lowest_first;
        lowest_first = line;
    }
    while (lowest_first) {
        held_line *line = lowest_first;
        lowest_first = line->next;
        if (line->index <= l->end)
            vxk_log(line->topic, "%s", line->text);
        free(line);
    }
}

static long processors(void)
{
    const char *chosen = getenv("VXK_IO_THREADS");
    const long count = chosen ? strtol(chosen, NULL, 10) : 0;
    if (count > 0)
        return count;
    cpu_set_t allowed;
    /* This fails only where there are more processors than a set holds. */
    return sched_getaffinity(0, sizeof allowed, &allowed) ? VXKI_MOST_WORKERS : CPU_COUNT(&allowed);
}

int vxki_worker_count(int64_t count, size_t bytes)
{
    if (this_worker || count < 2)
        return 1;
    const int64_t affordable = (int64_t)(BUDGET_BYTES / VXKI_MAX(bytes, 1));
    const int64_t available = processors();
    const int64_t most = VXKI_MIN(VXKI_MIN(available, VXKI_MOST_WORKERS), affordable);
    return (int)VXKI_MAX(VXKI_MIN(most, count), 1);
}

static void *take_turns(void *argument)
{
    worker *w = argument, *outer = this_worker;
    loop *l = w->loop;
    const locale_t theirs = vxki_use_c_locale();
    this_worker = w;
    pthread_mutex_lock(&l->lock);
    while (l->next < l->end) {
        w->index = l->next++;
        pthread_mutex_unlock(&l->lock);
        const vxk_status st = l->task(l->user, w->index, w->number);
        pthread_mutex_lock(&l->lock);
        if (st != VXK_OK && w->index < l->end) {
            l->end = w->index;
            l->status = st;
            snprintf(l->message, sizeof l->message, "%s", vxk_last_error());
        }
    }
    pthread_mutex_unlock(&l->lock);
    this_worker = outer;
    uselocale(theirs);
    return NULL;
}

vxk_status vxki_parallel_for(int64_t count, int workers, vxki_task task, void *user)
{
    loop l = {.task = task, .user = user, .lock = PTHREAD_MUTEX_INITIALIZER, .end = count};
    worker team[VXKI_MOST_WORKERS];
    for (int w = 0; w < VXKI_MOST_WORKERS; w++)
        team[w] = (worker){.loop = &l, .number = w};

    /* If a thread cannot start, the others take its turns. */
    int running = 1;
    while (running < VXKI_MIN(workers, VXKI_MOST_WORKERS) && running < count &&
           !pthread_create(&team[running].thread, NULL, take_turns, &team[running]))
        running++;
    take_turns(&team[0]);
    for (int w = 1; w < running; w++)
        pthread_join(team[w].thread, NULL);
    pthread_mutex_destroy(&l.lock);
    release_lines(&l);
    return l.status == VXK_OK ? VXK_OK : vxki_fail(l.status, "%s", l.message);
}
