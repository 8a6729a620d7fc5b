/* The cases of `voxkern bench`. Each file NAME.c in cases/ defines
 * `vxk_status bench_NAME(bench *b)`, which times its cases and checks their output. */
#ifndef VOXKERN_BENCH_H
#define VOXKERN_BENCH_H

#include "command.h"

typedef enum bench_scale {
    BENCH_QUICK,
    BENCH_CPU,
    BENCH_GPU
} bench_scale;

typedef struct bench {
    vxk_context *ctx;
    bench_scale scale;
    bool silent, lists_kernels;
    json_t *rows;
} bench;

typedef struct bench_case {
    char name[64];
    vxk_status (*run)(vxk_context *ctx, void *state); /* Does or queues the work once. */
    void *state;
    double amount;    /* Of work in one run, for the rate; 0 for none. */
    const char *unit; /* Of a billion of `amount` a second, as in "GB/s". */
} bench_case;

static inline int64_t bench_size(const bench *b, int64_t quick, int64_t cpu, int64_t gpu)
{
    return b->scale == BENCH_QUICK ? quick : b->scale == BENCH_CPU ? cpu : gpu;
}

/* Warms up, then reports the median time of a run, with the wait for its end. Runs that only
 * queue work are timed several in a row, so that the wait does not count against each. */
vxk_status bench_time(bench *b, const bench_case *c);

/* For a case that does its own timing: reports the median of `samples`, and returns the row. */
json_t *bench_report(bench *b, const bench_case *c, double *samples, int count);

/* A seeded value in [0, 1). */
double bench_uniform(uint64_t *state);

/* A float image of uniform noise in [0, 1). */
vxk_status bench_noise(bench *b, int64_t nx, int64_t ny, int64_t nz, uint64_t seed,
                       vxk_image **image);

/* Fails unless `got` is within `tolerance` of `want`. */
vxk_status bench_expect(const char *what, double got, double want, double tolerance);

#endif
