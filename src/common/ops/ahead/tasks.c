/* Numbered tasks, which the caller and the compiling threads take in turn. */
#include "ahead.h"

typedef struct shared_tasks {
    vxk_compile_fn run;
    void *user;
    size_t count;
    atomic_size_t taken;
} shared_tasks;

static void take_tasks(shared_tasks *tasks)
{
    for (size_t index = tasks->taken++; index < tasks->count; index = tasks->taken++)
        tasks->run(tasks->user, index);
}

static void *help_with_tasks(void *tasks)
{
    take_tasks(tasks);
    vxki_compiler_thread_done();
    return NULL;
}

void vxki_share_tasks(const vxk_context *ctx, size_t count, vxk_compile_fn run, void *user)
{
    shared_tasks tasks = {.run = run, .user = user, .count = count};
    pthread_t threads[VXKI_MOST_COMPILER_THREADS];
    size_t started = 0;
    while (vxki_device_of(ctx)->compiles_in_parallel && started < VXKI_COUNT(threads) &&
           started + 1 < count &&
           vxki_compiler_thread_start(&threads[started], help_with_tasks, &tasks))
        started++;
    take_tasks(&tasks);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
}

vxk_status vxk_compile_ahead(vxk_context *ctx, size_t count, vxk_compile_fn compile, void *user)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check(__func__, ctx));
    VXKI_REQUIRE(compile, VXK_ERR_ARG, "vxk_compile_ahead: compile is NULL");
    if (vxki_device_of(ctx)->compiles_in_parallel)
        vxki_share_tasks(ctx, count, compile, user);
done:
    return st;
}
