/* Reductions. Each leaves its result on the device, as CuPy's do. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    BINS = 256
};
static const double PERCENT = 99;

typedef struct job job;

typedef struct reduce_case {
    const char *name;
    vxk_status (*run)(vxk_context *ctx, void *state);
    /* Compares the results with the noise, which it makes again on the host. */
    vxk_status (*check)(const double *results, int64_t voxels);
    int64_t result_count;
    double bytes_per_voxel;
} reduce_case;

struct job {
    const reduce_case *reduction;
    vxk_image *a, *b;
    int64_t voxels;
    vxk_reduce_opts opts;
};

static vxk_status run_dot(vxk_context *ctx, void *state)
{
    const job *j = state;
    return vxk_dot(ctx, j->a, j->b, &j->opts, NULL);
}

static vxk_status check_dot(const double *results, int64_t voxels)
{
    double sum = 0;
    for (int64_t i = 0; i < voxels; i++)
        sum += (double)bench_uniform(1, i) * bench_uniform(2, i);
    return bench_expect(results[0] / sum, 1, 1e-9);
}

static vxk_status run_norm(vxk_context *ctx, void *state)
{
    const job *j = state;
    return vxk_norm(ctx, j->a, &j->opts, NULL);
}

static vxk_status check_norm(const double *results, int64_t voxels)
{
    double sum = 0;
    for (int64_t i = 0; i < voxels; i++)
        sum += (double)bench_uniform(1, i) * bench_uniform(1, i);
    return bench_expect(results[0] / sqrt(sum), 1, 1e-9);
}

static vxk_status run_extremes(vxk_context *ctx, void *state)
{
    const job *j = state;
    return vxk_extremes(ctx, j->a, &j->opts, NULL, NULL);
}

static vxk_status check_extremes(const double *results, int64_t voxels)
{
    int64_t beyond = 0, at_least = 0, at_greatest = 0;
    for (int64_t i = 0; i < voxels; i++) {
        const double value = bench_uniform(1, i);
        beyond += value < results[0] || value > results[1];
        at_least += value == results[0];
        at_greatest += value == results[1];
    }
    return bench_expect(!beyond && at_least && at_greatest, 1, 0);
}

static vxk_status run_histogram(vxk_context *ctx, void *state)
{
    const job *j = state;
    return vxk_histogram(ctx, j->a, 0, 1, BINS, &j->opts, NULL);
}

static vxk_status check_histogram(const double *results, int64_t voxels)
{
    vxk_status st = VXK_OK;
    int64_t counts[BINS] = {0};
    for (int64_t i = 0; i < voxels; i++)
        counts[(int)(bench_uniform(1, i) * BINS)]++;
    for (int bin = 0; bin < BINS && st == VXK_OK; bin++)
        st = bench_expect(results[bin], (double)counts[bin], 0);
    return st;
}

static vxk_status run_percentile(vxk_context *ctx, void *state)
{
    const job *j = state;
    return vxk_percentile(ctx, j->a, PERCENT, &j->opts, NULL);
}

static vxk_status check_percentile(const double *results, int64_t voxels)
{
    int64_t below = 0, at_most = 0;
    for (int64_t i = 0; i < voxels; i++) {
        below += bench_uniform(1, i) < results[0];
        at_most += bench_uniform(1, i) <= results[0];
    }
    const double place = (double)(voxels - 1) * PERCENT / 100;
    return bench_expect((double)below <= place + 1 && place < (double)at_most, 1, 0);
}

static const reduce_case REDUCTIONS[] = {
    {.name = "dot", .run = run_dot, .check = check_dot, .result_count = 1, .bytes_per_voxel = 8},
    {.name = "norm", .run = run_norm, .check = check_norm, .result_count = 1, .bytes_per_voxel = 4},
    {.name = "extremes",
     .run = run_extremes,
     .check = check_extremes,
     .result_count = 2,
     .bytes_per_voxel = 4},
    {.name = "histogram of 256 bins",
     .run = run_histogram,
     .check = check_histogram,
     .result_count = BINS,
     .bytes_per_voxel = 4},
    {.name = "percentile 99",
     .run = run_percentile,
     .check = check_percentile,
     .result_count = 1,
     .bytes_per_voxel = 4},
};

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx;
    const job *j = state;
    double results[BINS];
    const size_t count = (size_t)j->reduction->result_count;
    const vxk_status st = vxk_image_get_pixels(j->opts.output, results, count * sizeof *results);
    if (st != VXK_OK)
        return st;
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_real(results[i]));
    json_object_set_new(output, "results", list);
    return j->reduction->check(results, j->voxels);
}

static vxk_status time_reduction(bench *b, job *j, int64_t side)
{
    const double bytes = j->reduction->bytes_per_voxel * (double)j->voxels;
    const vxk_image_desc results = {.type = VXK_F64, .size = {j->reduction->result_count, 1, 1}};
    bench_case c = {.run = j->reduction->run,
                    .check = check,
                    .state = j,
                    .amount = bytes,
                    .unit = "GB/s",
                    .least_bytes = bytes};
    snprintf(c.name, sizeof c.name, "%s %d^3", j->reduction->name, (int)side);
    vxk_status st = vxk_image_create(b->ctx, &results, &j->opts.output);
    if (st == VXK_OK) {
        st = bench_time(b, &c);
        vxk_image_release(j->opts.output);
    }
    return st;
}

vxk_status bench_reduce(bench *b)
{
    vxk_status st;
    const int64_t n = bench_side(b, 3, 40, 256, 512);
    job j = {.voxels = n * n * n, .opts = {.struct_size = sizeof j.opts}};
    TRY(bench_noise(b, n, n, n, 1, &j.a));
    TRY(bench_noise(b, n, n, n, 2, &j.b));
    for (size_t i = 0; i < sizeof REDUCTIONS / sizeof *REDUCTIONS; i++) {
        j.reduction = &REDUCTIONS[i];
        TRY(time_reduction(b, &j, n));
    }
done:
    vxk_image_release(j.a);
    vxk_image_release(j.b);
    return st;
}
