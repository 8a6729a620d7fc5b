/* The cases of `voxkern bench`. Each file NAME.c in cases/ defines
 * `vxk_status bench_NAME(bench *b)`, which passes its cases to bench_time(). */
#ifndef VOXKERN_BENCH_H
#define VOXKERN_BENCH_H

#include "command.h"

typedef enum bench_tier {
    BENCH_QUICK,
    BENCH_CPU,
    BENCH_GPU
} bench_tier;

/* What the device can do at best, as measured. */
typedef struct bench_limits {
    double bytes_per_second; /* Read plus written, by a copy. */
    double flops_per_second;
} bench_limits;

typedef struct bench {
    vxk_context *ctx;
    bench_tier tier;
    double scale;      /* Of the number of voxels. */
    char *const *only; /* Patterns for the names of the cases to run, or NULL for all. */
    bool silent, lists_kernels, keeps_outputs;
    bench_limits limits;
    json_t *rows;
    struct {
        bool joined;
        int device, queue; /* Lock files, which stay open until the process ends. */
    } turns;
} bench;

typedef struct bench_case {
    char name[64];
    vxk_status (*run)(vxk_context *ctx, void *state); /* Does or queues the work once. */
    /* Compares the output with a reference. It may add what a peer needs to `output`. */
    vxk_status (*check)(vxk_context *ctx, void *state, json_t *output);
    void *state;
    double amount;    /* Of work in one run, for the rate; 0 for none. */
    const char *unit; /* Of a billion of `amount` a second, as in "GB/s". */
    /* What any method must move and compute; they give the floor. */
    double least_bytes, least_flops;
    /* Optional, for the time from host to host and for the probes of the output. */
    const vxk_image *src;
    vxk_image *const *dst;
} bench_case;

/* The side of a square or cube. A scaled one is odd, so that no tile divides it. */
int64_t bench_side(const bench *b, int rank, int64_t quick, int64_t cpu, int64_t gpu);

/* Warms up, reports the median time of a run with the wait for its end, and checks the output.
 * Runs that only queue work are timed several in a row, so that the wait does not count against
 * each. */
vxk_status bench_time(bench *b, const bench_case *c);

/* For a case that does its own timing: reports the median of `samples`. */
void bench_report(bench *b, const bench_case *c, double *samples, int count);

bool bench_wants(const bench *b, const char *name);

/* Takes turns with the other runs that name this folder. */
vxk_status bench_join_turns(bench *b, const char *folder);

/* Between these, the other runs stand still. A case that does its own timing calls them. */
void bench_begin_turn(bench *b);
void bench_end_turn(bench *b);

/* The bus's rate in each direction while it carries both: uploads `up` and downloads `down`, which
 * it overwrites. They are float images of one size, made with the context. A CPU has no such row.
 */
vxk_status bench_time_both_ways(bench *b, const char *name, vxk_image *up, vxk_image *down);

vxk_status bench_measure_limits(bench *b);

/* Value `index` of a seeded series in [0, 1). peers/__init__.py makes the same. */
static inline float bench_uniform(uint32_t seed, int64_t index)
{
    uint32_t x = (uint32_t)index + seed * 0x9e3779b9U;
    x = (x ^ x >> 16) * 0x7feb352dU;
    x = (x ^ x >> 15) * 0x846ca68bU;
    return (float)(int32_t)((x ^ x >> 16) >> 8) * 0x1p-24F;
}

/* The bytes that must move for each voxel, if one float image is read and one written. */
static const double BENCH_FILTER_BYTES = 2 * sizeof(float);

/* A float image of that series. */
vxk_status bench_noise(bench *b, int64_t nx, int64_t ny, int64_t nz, uint32_t seed,
                       vxk_image **image);

/* Seeded voxel number `probe`, which leaves out the share `margin` at each end of each axis.
 * Returns its place in a dense array. */
int64_t bench_probe(const int64_t size[3], int probe, double margin, int64_t voxel[3]);

/* Adds the places and values of some voxels to `output`. They lie far from the edges, where
 * libraries follow different conventions. */
vxk_status bench_add_probes(json_t *output, const vxk_image *image);

/* Fails unless `got` is within `tolerance` of `want`. */
vxk_status bench_expect(double got, double want, double tolerance);

#endif
