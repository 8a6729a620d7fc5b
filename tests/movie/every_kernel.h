/* For test_kernels_races: the smallest movie that takes every step. */
#ifndef VOXKERN_TEST_MOVIE_EVERY_KERNEL_H
#define VOXKERN_TEST_MOVIE_EVERY_KERNEL_H

#include "fft/movie/job.h"
#include "support/harness.h"

static inline void run_every_movie_kernel(void)
{
    const vxk_movie_motion motion = {.size = {64, 64, 2}, .shifts = (const double[]){0, 0, 2, -2}};
    vxk_context *ctx = test_open_with(0, (vxk_context_opts){.variant = VXK_VARIANT_GPU});
    vxk_image *movie = test_image(ctx, (vxk_image_desc){.type = VXK_U8, .size = {64, 64, 2}}, NULL);
    vxk_image *gain = test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {64, 64}}, NULL);
    const vxk_movie_opts opts = {
        .struct_size = sizeof opts, .gain = gain, .pixel_size = 1, .dose = 1};
    vxk_movie_result result = {.struct_size = sizeof result};
    vxk_movie_job *job;
    assert_ok(vxk_fill(ctx, gain, 1));
    assert_ok(vxk_simulate_movie(ctx, movie, &motion, 32, 1));
    assert_ok(vxk_movie_job_create(ctx, &opts, &job));
    assert_ok(vxk_movie_job_run(job, movie, &result));
    ck_assert_double_eq_tol(result.motion.shifts[2], 2, 0.5);
    vxk_movie_job_release(job);
    vxk_image_release(gain);
    vxk_image_release(movie);
    vxk_context_release(ctx);
}

#endif
