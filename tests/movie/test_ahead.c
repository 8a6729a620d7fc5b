/* What a movie's job compiles ahead, against what its steps then need. */
#include "common/runtime/context.h"
#include "fft/movie/job.h"
#include "fft/plan.h"
#include "support/machine.h"

enum {
    WIDTH = 330, /* Wide enough for two patches, and for a search at half the size. */
    HEIGHT = 320,
    FRAMES = 4
};

static const vxki_backend *real_backend;
static const vxk_movie_job *watched;
static atomic_int compiles, late_calls;
static bool only_vkfft; /* No transform took a slower route, whose kernels compile at first use. */

static void note_if_late(const char *label, const char *detail)
{
    if (watched->shifts) { /* The steps have begun. */
        fprintf(stderr, "not compiled ahead: %s %s\n", label, detail);
        late_calls++;
    }
}

static vxk_status watch_compile(vxki_queue *queue, const char *label, const char *text,
                                const char *options, vxki_module **module, vxki_bytes *binary)
{
    compiles++;
    if (vxki_device_of(watched->ctx)->compiles_in_parallel)
        note_if_late(label, options);
    return real_backend->compile(queue, label, text, options, module, binary);
}

static vxk_status watch_inspect(vxki_queue *queue, const char *label, const char *text,
                                const char *options, const char *name, vxki_signature *signature)
{
    if (vxki_device_of(watched->ctx)->compiles_in_parallel)
        note_if_late(label, name);
    return real_backend->inspect(queue, label, text, options, name, signature);
}

/* The sum's pixels. The context has compiled nothing before. */
static double *align(int backend, bool in_parallel, const vxk_image *movie, const vxk_image *gain)
{
    vxk_context *ctx = test_open_with(backend, (vxk_context_opts){.cache_dir = ""});
    const vxk_movie_opts opts = {
        .struct_size = sizeof opts, .gain = gain, .pixel_size = 1, .dose = 1, .binning = 1.5};
    vxk_movie_result result = {.struct_size = sizeof result};
    vxk_movie_job *job;
    assert_ok(vxk_movie_job_create(ctx, &opts, &job));

    real_backend = ctx->backend;
    vxki_backend watching = *real_backend;
    watching.compile = watch_compile;
    watching.inspect = watch_inspect;
    ctx->backend = &watching;
    ctx->runtime->device.compiles_in_parallel = in_parallel;
    watched = job;
    compiles = late_calls = 0;
    assert_ok(vxk_movie_job_run(job, movie, &result));
    ctx->backend = real_backend;

    ck_assert_pstr_eq(result.doubt, NULL);
    only_vkfft = true;
    for (const vxki_fft_plan *plan = job->fft->plans; plan; plan = plan->next) {
        ck_assert(plan->is_tried);
        only_vkfft &= plan->route == VXKI_ROUTE_VKFFT;
    }
    double *sum = test_values(result.weighted_sum);
    vxk_movie_job_release(job);
    vxk_context_release(ctx);
    return sum;
}

START_TEST(a_job_compiles_ahead_all_that_it_needs_and_no_more)
{
    const vxk_movie_motion motion = {.size = {WIDTH, HEIGHT, FRAMES},
                                     .shifts = (const double[]){0, 0, 3, -2, 6, -4, 8, -7}};
    vxk_context *ctx = test_open(_i);
    vxk_image *movie =
        test_image(NULL, (vxk_image_desc){.type = VXK_U8, .size = {WIDTH, HEIGHT, FRAMES}}, NULL);
    vxk_image *gain =
        test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {WIDTH, HEIGHT}}, NULL);
    assert_ok(vxk_fill(ctx, gain, 1));
    assert_ok(vxk_simulate_movie(ctx, movie, &motion, 32, 1));

    double *in_turn = align(_i, false, movie, gain);
    const int needed = compiles;
    double *ahead = align(_i, true, movie, gain);
    if (test_can(only_vkfft, "compiling all of a movie ahead: VkFFT cannot serve this device"))
        ck_assert_int_eq(late_calls, 0);
    ck_assert_int_le(compiles, needed); /* Plans that are made together share their helpers. */
    const int64_t pixels = vxki_binned_length(WIDTH, 1.5) * vxki_binned_length(HEIGHT, 1.5);
    ck_assert_mem_eq(ahead, in_turn, (size_t)pixels * sizeof *ahead);

    free(ahead);
    free(in_turn);
    vxk_image_release(gain);
    vxk_image_release(movie);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_devices(tc, a_job_compiles_ahead_all_that_it_needs_and_no_more);
}
