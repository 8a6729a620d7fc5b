/* Routes log lines to the caller's handler, or to standard error under VXK_LOG. */
#include "log.h"

#include "common/base.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* A handler sees one line at a time. */
static pthread_once_t environment_read = PTHREAD_ONCE_INIT;
static uint32_t printed_topics;
static _Atomic uint32_t handled_topics; /* Read without the lock, as most lines are dropped. */
static vxk_log_fn log_handler;
static void *log_user;
static _Thread_local vxki_held_warnings *held_warnings;

static void read_environment(void)
{
    /* In the order of the bits of vxk_log_topic; in the singular, so that plurals match too. */
    static const char *const topics[] = {"warning", "info", "transfer", "kernel"};
    const char *wanted = getenv("VXK_LOG");
    if (!wanted)
        return;
    const bool all = !strcmp(wanted, "all") || !strcmp(wanted, "1");
    for (unsigned i = 0; i < VXKI_COUNT(topics); i++)
        if (all || strstr(wanted, topics[i]))
            printed_topics |= 1u << i;
}

void vxk_set_log_handler(uint32_t topics, vxk_log_fn handler, void *user)
{
    pthread_mutex_lock(&lock);
    log_handler = handler;
    log_user = user;
    handled_topics = handler ? topics : 0;
    pthread_mutex_unlock(&lock);
}

void vxki_hold_warnings(vxki_held_warnings *held)
{
    held_warnings = held;
}

void vxki_pass_on_warnings(const vxki_held_warnings *held)
{
    for (int i = 0; i < held->count; i++)
        vxk_log(VXK_LOG_WARNINGS, "%s", held->lines[i]);
}

void vxk_log(vxk_log_topic topic, const char *format, ...)
{
    pthread_once(&environment_read, read_environment);
    if (!((printed_topics | handled_topics) & topic))
        return;

    char line[VXKI_LOG_LINE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    if (held_warnings && topic == VXK_LOG_WARNINGS) {
        if (held_warnings->count < VXKI_MOST_HELD_WARNINGS)
            memcpy(held_warnings->lines[held_warnings->count++], line, sizeof line);
        return;
    }

    pthread_mutex_lock(&lock);
    if (handled_topics & topic)
        log_handler(log_user, topic, line);
    else if (printed_topics & topic)
        fprintf(stderr, "vxk: %s\n", line);
    pthread_mutex_unlock(&lock);
}
