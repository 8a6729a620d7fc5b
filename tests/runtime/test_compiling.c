/* Other threads while one compiles. The compiler is held at a gate, so nothing here is timed. */
#include "common/runtime/program.h"
#include "support/harness.h"

#include <semaphore.h>

static const vxki_backend *real_backend;
static sem_t compiler_entered, compiler_may_go_on;
static atomic_int compiles;

static vxk_status compile_at_gate(vxki_queue *queue, const char *label, const char *text,
                                  const char *options, vxki_module **module, vxki_bytes *binary)
{
    compiles++;
    sem_post(&compiler_entered);
    sem_wait(&compiler_may_go_on);
    sem_post(&compiler_may_go_on);
    return real_backend->compile(queue, label, text, options, module, binary);
}

typedef struct job {
    vxk_context *ctx;
    vxk_image *image;
    vxk_status status;
} job;

static void *double_pixels(void *argument)
{
    job *work = argument;
    work->status = vxk_scale(work->ctx, work->image, work->image, 2, 0);
    return NULL;
}

START_TEST(a_compile_blocks_no_warm_launch_and_happens_once)
{
    enum {
        THREADS = 3
    };
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.cache_dir = ""});
    vxk_image *warm =
        test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {1, 1}}, (double[]){1});
    assert_ok(vxk_scale(ctx, warm, warm, 2, 0));
    real_backend = ctx->backend;
    vxki_backend gated = *real_backend;
    gated.compile = compile_at_gate;
    ctx->backend = &gated;
    compiles = 0;
    sem_init(&compiler_entered, 0, 0);
    sem_init(&compiler_may_go_on, 0, 0);

    job jobs[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        const vxk_image_desc desc = {.type = VXK_I16, .size = {1, 1}};
        jobs[i] = (job){.ctx = ctx, .image = test_image(ctx, desc, (double[]){i})};
        ck_assert(!pthread_create(&threads[i], NULL, double_pixels, &jobs[i]));
    }
    sem_wait(&compiler_entered);
    for (int i = 0; i < 9; i++)
        assert_ok(vxk_scale(ctx, warm, warm, 2, 0));
    test_assert_close(warm, (double[]){1024}, 0);
    sem_post(&compiler_may_go_on);

    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_ok(jobs[i].status);
        test_assert_close(jobs[i].image, (double[]){2 * i}, 0);
        vxk_image_release(jobs[i].image);
    }
    ck_assert_int_eq(compiles, 1);
    vxk_image_release(warm);
    vxk_context_release(ctx);
}
END_TEST

/* Each takes its own structs, so each has its own probes of their sizes. */
START_TEST(the_kernels_of_one_text_share_a_program_and_keep_their_checks)
{
    static const char text[] =
        "typedef struct { float a, b; } two; typedef struct { float a, b, c; } three;\n"
        "VXK_KERNEL void first(VXK_GLOBAL float *out, two t) { *out = t.b; }\n"
        "VXK_KERNEL void second(VXK_GLOBAL float *out, two t, three u, two v)\n"
        "{ VXK_LOCAL float kept[1]; kept[0] = u.c; *out = kept[0] + t.a + v.b; }\n";
    static const float numbers[] = {1, 2, 4};
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.cache_dir = ""});
    vxk_kernel *first, *second;
    assert_ok(vxk_kernel_create(ctx, text, "first", NULL, &first));
    assert_ok(vxk_kernel_create(ctx, text, "second", NULL, &second));
    ck_assert_uint_eq(test_counters(ctx).programs_built, 1);
    vxk_kernel_release(first);

    vxk_image *out = test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {1, 1}}, NULL);
    const vxk_arg two = vxk_arg_bytes(numbers, 8), three = vxk_arg_bytes(numbers, 12);
    vxk_arg args[] = {vxk_arg_buffer(out, VXK_WRITE), two, three, two};
    const int64_t items[3] = {1};
    assert_ok(vxk_kernel_launch(second, items, args, VXKI_COUNT(args), NULL));
    test_assert_close(out, (double[]){7}, 0);
    args[3] = three;
    assert_fails(vxk_kernel_launch(second, items, args, VXKI_COUNT(args), NULL), VXK_ERR_ARG, "12");
    vxk_kernel_release(second);
    ck_assert_uint_eq(test_counters(ctx).kernels_resident, 0);
    vxk_image_release(out);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_devices(tc, the_kernels_of_one_text_share_a_program_and_keep_their_checks);
    test_on_devices(tc, a_compile_blocks_no_warm_launch_and_happens_once);
}
