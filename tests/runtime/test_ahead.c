/* Compiling a job's programs on other threads. The compiler is held at a gate, so nothing here is
 * timed. */
#include "common/ops/ahead/ahead.h"
#include "support/harness.h"

#include <semaphore.h>

static const vxki_backend *real_backend;
static vxki_backend gated_backend;
static sem_t compiler_entered, compiler_may_go_on;
static atomic_int compiles;

static vxk_status compile_at_gate(vxki_queue *queue, const char *label, const char *text,
                                  const char *options, vxki_module **module, vxki_bytes *binary)
{
    compiles++;
    sem_post(&compiler_entered);
    sem_wait(&compiler_may_go_on);
    sem_post(&compiler_may_go_on);
    if (strstr(options, "-DBROKEN"))
        return vxki_fail(VXK_ERR_COMPILE, "broken on purpose");
    return real_backend->compile(queue, label, text, options, module, binary);
}

/* As if its driver compiled in parallel. */
static vxk_context *open_gated(int backend)
{
    vxk_context *ctx =
        test_open_with(backend, (vxk_context_opts){.cache_dir = "", .variant = VXK_VARIANT_GPU});
    ctx->runtime->gpu_variant = ctx->runtime->device.compiles_in_parallel = true;
    real_backend = ctx->backend;
    gated_backend = *real_backend;
    gated_backend.compile = compile_at_gate;
    ctx->backend = &gated_backend;
    compiles = 0;
    sem_init(&compiler_entered, 0, 0);
    sem_init(&compiler_may_go_on, 0, 0);
    return ctx;
}

static vxk_status find_kernel(vxk_context *ctx, vxki_kernel kernel)
{
    vxki_program *program;
    const vxki_entry_point *entry;
    assert_ok(vxki_program_of(ctx, &(vxki_form){.kernel = kernel}, true, &program));
    return vxki_program_entry(ctx, program, kernel.name, 0, &entry);
}

START_TEST(a_program_compiles_beside_the_caller_and_only_once)
{
    static const vxki_kernel kernel = {.file = "filter/gradient.cl", .name = "gradient"};
    vxk_context *ctx = open_gated(_i);
    vxki_ahead *ahead = vxki_ahead_begin(ctx);
    vxki_ahead_add(ahead, kernel);
    vxki_ahead_add(ahead, kernel);
    sem_wait(&compiler_entered);
    sem_post(&compiler_may_go_on);
    assert_ok(find_kernel(ctx, kernel));
    vxki_ahead_end(ahead);
    ck_assert_int_eq(compiles, 1);
    vxk_context_release(ctx);
}
END_TEST

static void *do_nothing(void *unused)
{
    vxki_compiler_thread_done();
    return unused;
}

START_TEST(threads_are_bounded_and_failures_wait_for_the_launch)
{
    vxk_context *ctx = open_gated(_i);
    vxki_ahead *ahead = vxki_ahead_begin(ctx);
    vxki_kernel kernel;
    for (int i = 0; i < 100; i++) {
        kernel = vxki_kernel_with("filter/gradient.cl", "gradient", "-DBROKEN=%d", i);
        vxki_ahead_add(ahead, kernel);
    }
    sem_wait(&compiler_entered);
    pthread_t thread;
    ck_assert(!vxki_compiler_thread_start(&thread, do_nothing, NULL));
    ck_assert_int_le(compiles, VXKI_MOST_COMPILER_THREADS);
    sem_post(&compiler_may_go_on);
    vxki_ahead_end(ahead);

    ck_assert(vxki_compiler_thread_start(&thread, do_nothing, NULL));
    pthread_join(thread, NULL);
    kernel = vxki_kernel_with("filter/gradient.cl", "gradient", "-DBROKEN=0");
    assert_fails(find_kernel(ctx, kernel), VXK_ERR_COMPILE, "broken on purpose");
    vxk_context_release(ctx);
}
END_TEST

static void count_call(void *calls, size_t index)
{
    if (index == 0) /* It waits for another thread to take the next. */
        sem_wait(&compiler_entered);
    if (index == 1)
        sem_post(&compiler_entered);
    ((atomic_int *)calls)[index]++;
}

START_TEST(a_programs_own_tasks_run_side_by_side_or_not_at_all)
{
    atomic_int calls[100] = {0};
    vxk_context *ctx = open_gated(_i);
    assert_ok(vxk_compile_ahead(ctx, VXKI_COUNT(calls), count_call, calls));
    assert_ok(vxk_compile_ahead(ctx, 0, count_call, calls));
    ctx->runtime->device.compiles_in_parallel = false;
    assert_ok(vxk_compile_ahead(ctx, VXKI_COUNT(calls), count_call, calls));
    for (size_t i = 0; i < VXKI_COUNT(calls); i++)
        ck_assert_int_eq(calls[i], 1);
    assert_fails(vxk_compile_ahead(ctx, 1, NULL, NULL), VXK_ERR_ARG, "compile is NULL");
    assert_fails(vxk_compile_ahead(NULL, 1, count_call, calls), VXK_ERR_ARG, "NULL");
    vxk_context_release(ctx);
}
END_TEST

static void print_compile(void *user, vxk_log_topic topic, const char *line)
{
    (void)user, (void)topic;
    if (strstr(line, "compiling")) {
        fprintf(stderr, "not launched by any rehearsal: %s\n", line);
        compiles++; /* The context's counters would miss one that fails. */
    }
}

/* Once the rehearsals have compiled all that they launch, the jobs' lists must add nothing. A CPU
 * would take minutes over the GPU forms of all jobs. */
START_TEST(the_jobs_list_only_programs_that_they_launch)
{
    vxk_context *ctx =
        test_open_with(_i, (vxk_context_opts){.cache_dir = "", .variant = VXK_VARIANT_GPU});
    vxki_device *device = &ctx->runtime->device;
    const vxk_warm_opts opts = {.struct_size = sizeof opts,
                                .types = 1 << VXK_U16,
                                .jobs = device->info.kind == VXK_DEVICE_CPU
                                            ? "register,fdk"
                                            : "detect,register,deformable,fdk,reconstruct"};
    device->compiles_in_parallel = false;
    assert_ok(vxk_warm(ctx, &opts));
    compiles = 0;
    device->compiles_in_parallel = true;
    vxk_set_log_handler(VXK_LOG_INFO, print_compile, NULL);
    assert_ok(vxk_warm(ctx, &opts));
    vxk_set_log_handler(0, NULL, NULL);
    ck_assert_int_eq(compiles, 0);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_devices(tc, a_program_compiles_beside_the_caller_and_only_once);
    test_on_devices(tc, threads_are_bounded_and_failures_wait_for_the_launch);
    test_on_devices(tc, a_programs_own_tasks_run_side_by_side_or_not_at_all);
    test_on_devices(tc, the_jobs_list_only_programs_that_they_launch);
}
