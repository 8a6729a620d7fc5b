/* A cryo-EM movie from a camera with an uneven gain and a few hot pixels. */
#include "../movie/movie.h"
#include "simulate.h"

#include <math.h>

enum {
    FRAMES = 24,
    HOT_PIXELS = 20,
    HOT_COUNT = 40
};

static const double ELECTRONS = 4, GAIN_DEVIATION = 0.05, ONE_ANGSTROM = 1e-7;

/* The counts become what a camera of that gain would record, to the nearest whole number. */
static vxk_status spoil(simulation_job *job, vxk_image *movie, vxk_image *gain)
{
    vxk_status st;
    vxk_mapping frames = {0}, gains = {0};
    const int64_t pixels = (int64_t)job->size * job->size;
    TRY(vxk_image_map(movie, VXK_READ_WRITE, &frames));
    TRY(vxk_image_map(gain, VXK_WRITE, &gains));
    uint8_t *counts = frames.pixels;
    float *factors = gains.pixels;
    for (int64_t i = 0; i < pixels; i++)
        factors[i] = (float)exp(GAIN_DEVIATION * simulate_normal(job));
    for (int64_t i = 0; i < FRAMES * pixels; i++)
        counts[i] = (uint8_t)((double)counts[i] / factors[i % pixels] + simulate_uniform(job));
    for (int hot = 0; hot < HOT_PIXELS; hot++)
        for (int64_t i = (int64_t)(simulate_uniform(job) * (double)pixels); i < FRAMES * pixels;
             i += pixels)
            counts[i] = HOT_COUNT;
done:
    vxk_image_unmap(&frames);
    vxk_image_unmap(&gains);
    return st;
}

static vxk_status write_movie(simulation_job *job)
{
    vxk_status st;
    vxk_context *ctx = NULL;
    vxk_image *movie = NULL, *gain = NULL;
    double shifts[2 * FRAMES];
    vxk_movie_result truth = {.struct_size = sizeof truth,
                              .has_local = 1,
                              .pixel_size = 1,
                              .motion = {.size = {job->size, job->size, FRAMES}}};
    vxk_image_desc desc = {.type = VXK_U8,
                           .size = {job->size, job->size, FRAMES},
                           .geometry = {.spacing = {ONE_ANGSTROM, ONE_ANGSTROM, ONE_ANGSTROM}}};
    movie_make_motion(&truth.motion, shifts);
    TRY(tool_open(&ctx));
    TRY(vxk_image_create(NULL, &desc, &movie));
    desc.type = VXK_F32;
    desc.size[2] = 1;
    TRY(vxk_image_create(NULL, &desc, &gain));
    TRY(vxk_simulate_movie(ctx, movie, &truth.motion, ELECTRONS, job->random));
    TRY(spoil(job, movie, gain));
    TRY(vxk_write_image(simulate_output(job, "movie.mrcs"), movie, NULL));
    TRY(vxk_write_image(simulate_output(job, "gain.mrc"), gain, NULL));
    st = vxk_write_relion_motion(simulate_output(job, "truth.star"), &truth, NULL);
done:
    vxk_image_release(movie);
    vxk_image_release(gain);
    vxk_context_release(ctx);
    return st;
}

const simulation simulation_movie = {
    .summary = "a cryo-EM movie, its gain and its true motion, for align-movie",
    .size = 512,
    .least_size = 128,
    .most_size = 8192,
    .write = write_movie,
};
