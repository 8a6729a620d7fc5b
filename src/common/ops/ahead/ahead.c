#include "ahead.h"

#include <sched.h>
#include <signal.h>

enum {
    MOST_PROGRAMS = 32, /* Of one job. Any more are compiled at their launch. */
    /* Compilers recurse, and a host program may have made threads' stacks small. */
    STACK_BYTES = 8 << 20
};

struct vxki_ahead {
    vxk_context *ctx;
    pthread_t threads[MOST_PROGRAMS];
    int thread_count;

    pthread_mutex_t lock; /* Guards the queue. */
    vxki_program *programs[MOST_PROGRAMS];
    int count, taken;
};

static atomic_int compiler_threads; /* In the whole process. */

/* The caller keeps one processor, if there are several. */
static int most_threads(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed)) /* There are more than a set holds. */
        return VXKI_MOST_COMPILER_THREADS;
    return VXKI_MIN(VXKI_MAX(CPU_COUNT(&allowed) - 1, 1), VXKI_MOST_COMPILER_THREADS);
}

bool vxki_compiler_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    bool started = false;
    if (++compiler_threads <= most_threads()) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        /* The program's signals go to its own threads; but a fault must still reach its handler. */
        sigset_t blocked, callers;
        sigfillset(&blocked);
        sigdelset(&blocked, SIGSEGV);
        sigdelset(&blocked, SIGBUS);
        pthread_sigmask(SIG_BLOCK, &blocked, &callers);
        started = !pthread_create(thread, &attributes, run, argument);
        pthread_sigmask(SIG_SETMASK, &callers, NULL);
        pthread_attr_destroy(&attributes);
    }
    if (!started)
        compiler_threads--;
    return started;
}

void vxki_compiler_thread_done(void)
{
    compiler_threads--;
}

static void *build_queued(void *argument)
{
    vxki_ahead *ahead = argument;
    pthread_mutex_lock(&ahead->lock);
    while (ahead->taken < ahead->count) {
        vxki_program *program = ahead->programs[ahead->taken++];
        pthread_mutex_unlock(&ahead->lock);
        vxki_program_try_build(ahead->ctx, program);
        pthread_mutex_lock(&ahead->lock);
    }
    vxki_compiler_thread_done(); /* Under the lock, so that a later program finds room. */
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

vxki_ahead *vxki_ahead_begin(vxk_context *ctx)
{
    if (!ctx || vxki_forked() || !vxki_gpu_variant(ctx) ||
        !vxki_device_of(ctx)->compiles_in_parallel)
        return NULL;
    vxki_ahead *ahead = calloc(1, sizeof *ahead);
    if (ahead) {
        ahead->ctx = ctx;
        pthread_mutex_init(&ahead->lock, NULL);
    }
    return ahead;
}

void vxki_ahead_add_form(vxki_ahead *ahead, const vxki_form *gpu)
{
    vxki_program *program;
    if (!ahead || ahead->count == MOST_PROGRAMS ||
        vxki_program_of(ahead->ctx, gpu, true, &program) != VXK_OK ||
        !vxki_program_ask_first(program))
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->programs[ahead->count++] = program;
    pthread_mutex_unlock(&ahead->lock);
    if (vxki_compiler_thread_start(&ahead->threads[ahead->thread_count], build_queued, ahead))
        ahead->thread_count++;
}

void vxki_ahead_add(vxki_ahead *ahead, vxki_kernel kernel)
{
    vxki_ahead_add_form(ahead, &(vxki_form){.kernel = kernel});
}

void vxki_ahead_end(vxki_ahead *ahead)
{
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->taken = ahead->count;
    pthread_mutex_unlock(&ahead->lock);
    for (int i = 0; i < ahead->thread_count; i++)
        pthread_join(ahead->threads[i], NULL);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}
