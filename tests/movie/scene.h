/* Movies of a scene that is a formula, so that what an alignment should give is one too. */
#ifndef VOXKERN_TEST_MOVIE_SCENE_H
#define VOXKERN_TEST_MOVIE_SCENE_H

#include "fft/movie/job.h"
#include "support/files.h"
#include "support/machine.h"

enum {
    WIDTH = 166, /* 2 * 83, and an odd height: neither transforms fast. */
    HEIGHT = 131,
    PIXELS = WIDTH * HEIGHT,
    FRAMES = 8,
    WAVES = 48
};

static const double LEVEL = 10, AMPLITUDE = 0.2;

typedef struct scene {
    double waves[WAVES][3]; /* Cycles per pixel along x and y, and a phase. */
    double shifts[FRAMES][2];
    vxk_movie_motion motion;
} scene;

/* A drift of `drift` times 9 pixels, and a stretch of `local` times about 1 at the edges. */
static inline void make_scene(scene *s, double drift, double local)
{
    uint64_t state = 5;
    for (int i = 0; i < WAVES; i++) {
        const double frequency = 0.03 + 0.09 * test_uniform(&state);
        const double angle = 2 * M_PI * test_uniform(&state);
        s->waves[i][0] = frequency * cos(angle);
        s->waves[i][1] = frequency * sin(angle);
        s->waves[i][2] = test_uniform(&state);
    }
    for (int t = 0; t < FRAMES; t++) {
        s->shifts[t][0] = drift * (0.8 * t + 0.3 * sin(2. * t));
        s->shifts[t][1] = drift * (0.06 * t - 1.4) * t;
    }
    s->motion = (vxk_movie_motion){.size = {WIDTH, HEIGHT, FRAMES}, .shifts = s->shifts[0]};
    s->motion.local[0][1][0] = 0.2 * local;
    s->motion.local[0][5][1] = 0.02 * local;
    s->motion.local[1][3][0] = -0.15 * local;
    s->motion.local[1][2][1] = 0.03 * local;
}

static inline double shift_at(const vxk_movie_motion *motion, int t, int axis, double x, double y)
{
    const double u = x / WIDTH - 0.5, v = y / HEIGHT - 0.5,
                 terms[] = {1, u, u * u, v, v * v, u * v};
    double shift = motion->shifts[2 * t + axis];
    for (int i = 0; i < 18; i++)
        shift += motion->local[axis][i / 3][i % 3] * terms[i / 3] * pow(t, 1 + i % 3);
    return shift;
}

static inline double wave_at(const double wave[3], double x, double y)
{
    return AMPLITUDE * cos(2 * M_PI * (wave[0] * x + wave[1] * y + wave[2]));
}

/* It shows the point p for which p - shift(p) is (x, y). */
static inline double frame_at(const scene *s, int t, double x, double y)
{
    double p[2] = {x, y}, value = LEVEL;
    for (int i = 0; i < 4; i++)
        p[i % 2] = (i % 2 ? y : x) + shift_at(&s->motion, t, i % 2, p[0], p[1]);
    for (int i = 0; i < WAVES; i++)
        value += wave_at(s->waves[i], p[0], p[1]);
    return value;
}

static inline double *film(const scene *s)
{
    double *values = test_alloc((size_t)FRAMES * PIXELS, sizeof *values), *next = values;
    for (int t = 0; t < FRAMES; t++)
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                *next++ = frame_at(s, t, x, y);
    return values;
}

static inline vxk_image *frames_image(const double *values, int64_t width, int64_t height,
                                      int64_t frames)
{
    return test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {width, height, frames}},
                      values);
}

/* The root mean square over the frames that are used, away from the edges. */
static inline double motion_error(const vxk_movie_result *found, const scene *s)
{
    double squares = 0, count = 0;
    for (int t = 0; t < FRAMES; t++)
        for (int y = 25; y < HEIGHT - 20 && found->frames_used[t]; y += 20)
            for (int x = 25; x < WIDTH - 20; x += 20, count++)
                for (int a = 0; a < 2; a++)
                    squares += pow(
                        shift_at(&found->motion, t, a, x, y) - shift_at(&s->motion, t, a, x, y), 2);
    return sqrt(squares / count);
}

/* On PoCL it does without VkFFT, whose kernels take seconds to compile for each size. */
static inline vxk_movie_job *create_job(vxk_context *ctx, vxk_movie_opts opts)
{
    vxk_movie_job *job;
    opts.struct_size = sizeof opts;
    assert_ok(vxk_movie_job_create(ctx, &opts, &job));
    if (test_has_pocl())
        job->fft->device.local_bytes = 0;
    return job;
}

static inline vxk_movie_result align(vxk_movie_job *job, const double *values)
{
    vxk_movie_result result = {.struct_size = sizeof result};
    vxk_image *movie = frames_image(values, WIDTH, HEIGHT, FRAMES);
    assert_ok(vxk_movie_job_run(job, movie, &result));
    vxk_image_release(movie);
    return result;
}

#endif
