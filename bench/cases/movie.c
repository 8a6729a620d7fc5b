/* A whole alignment of a simulated movie of bytes that is on the device: with a gain, the repair of
 * hot pixels, global and local motion, and the sum. */
#include "movie/movie.h"
#include "../bench.h"

#include <stdio.h>

enum {
    FRAMES = 40,
    LEAST_SIDE = 384 /* A smaller movie has too little signal at this dose. */
};

static const double ELECTRONS = 1;
/* In pixels, times the side. Noise alone leaves about half of it. */
static const double MOST_ERROR = 200;

typedef struct alignment {
    vxk_image *movie, *gain;
    vxk_movie_motion truth;
    double shifts[2 * FRAMES];
    vxk_movie_job *job;
    vxk_movie_result result;
} alignment;

static vxk_status make_movie(bench *b, alignment *a)
{
    vxk_status st;
    const int64_t side = a->truth.size[0];
    movie_make_motion(&a->truth, a->shifts);
    TRY(vxk_image_create(NULL, &(vxk_image_desc){.type = VXK_U8, .size = {side, side, FRAMES}},
                         &a->movie));
    TRY(vxk_image_create(NULL, &(vxk_image_desc){.type = VXK_F32, .size = {side, side}}, &a->gain));
    TRY(vxk_fill(b->ctx, a->gain, 1));
    st = vxk_simulate_movie(b->ctx, a->movie, &a->truth, ELECTRONS, 1);
done:
    return st;
}

static vxk_status run(vxk_context *ctx, void *state)
{
    (void)ctx;
    alignment *a = state;
    a->result.struct_size = sizeof a->result;
    return vxk_movie_job_run(a->job, a->movie, &a->result);
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx;
    const alignment *a = state;
    if (a->result.doubt) {
        vxk_set_error("%s", a->result.doubt);
        return VXK_ERR_DATA;
    }
    json_object_set_new(output, "shifts", tool_json_numbers(a->shifts, 2 * FRAMES));
    json_t *local = json_array();
    for (int i = 0; i < 2 * 6; i++)
        json_array_append_new(local, tool_json_numbers(a->truth.local[i / 6][i % 6], 3));
    json_object_set_new(output, "local", local);
    return bench_expect(movie_motion_distance(&a->result.motion, &a->truth), 0,
                        MOST_ERROR / (double)a->truth.size[0]);
}

vxk_status bench_movie(bench *b)
{
    vxk_status st = VXK_OK;
    const int64_t scaled = bench_side(b, 2, LEAST_SIDE, 1024, 4096),
                  side = scaled > LEAST_SIDE ? scaled : LEAST_SIDE;
    alignment a = {.truth = {.size = {side, side, FRAMES}}};
    for (int dose = 0; dose < (b->tier == BENCH_QUICK ? 1 : 2); dose++) {
        bench_case c = {.run = run, .check = check, .state = &a};
        snprintf(c.name, sizeof c.name, "movie %d x %d^2%s", FRAMES, (int)side,
                 dose ? ", dose-weighted too" : "");
        if (!bench_wants(b, c.name))
            continue;
        if (!a.movie)
            TRY(make_movie(b, &a));
        const vxk_movie_opts opts = {
            .struct_size = sizeof opts, .gain = a.gain, .pixel_size = 1, .dose = dose};
        vxk_movie_job_release(a.job);
        TRY(vxk_movie_job_create(b->ctx, &opts, &a.job));
        TRY(bench_time(b, &c));
    }
done:
    vxk_movie_job_release(a.job);
    vxk_image_release(a.movie);
    vxk_image_release(a.gain);
    return st;
}
