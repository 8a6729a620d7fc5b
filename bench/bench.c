#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FEWEST_SAMPLES = 3,
    MOST_SAMPLES = 21,
    MOST_KERNELS = 64
};
static const double SAMPLE_SECONDS = 0.005, CASE_SECONDS = 0.5;

static vxk_status time_runs(bench *b, const bench_case *c, int runs, double *seconds)
{
    vxk_status st;
    const double start = tool_seconds();
    for (int i = 0; i < runs; i++)
        TRY(c->run(b->ctx, c->state));
    st = vxk_context_finish(b->ctx);
done:
    *seconds = (tool_seconds() - start) / runs;
    return st;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static vxk_status add_kernel_times(bench *b, json_t *row, int runs)
{
    vxk_kernel_time times[MOST_KERNELS];
    size_t count = 0;
    const vxk_status st = vxk_context_kernel_times(b->ctx, times, MOST_KERNELS, &count);
    json_t *kernels = json_object();
    for (size_t i = 0; i < count && i < MOST_KERNELS; i++) {
        json_object_set_new(kernels, times[i].name, json_real(times[i].seconds / runs));
        if (!b->silent)
            printf("    %-48s %10.4f ms in %.4g launches\n", times[i].name,
                   1e3 * times[i].seconds / runs, (double)times[i].launches / runs);
    }
    json_object_set_new(row, "kernel_seconds", kernels);
    return st;
}

json_t *bench_report(bench *b, const bench_case *c, double *samples, int count)
{
    qsort(samples, (size_t)count, sizeof *samples, ascending);
    const double seconds = samples[count / 2];
    json_t *row = json_pack("{ss sf}", "name", c->name, "seconds", seconds);
    char rate[64] = "";
    if (c->amount > 0) {
        json_object_set_new(row, "rate", json_real(c->amount / seconds / 1e9));
        json_object_set_new(row, "rate_unit", json_string(c->unit));
        snprintf(rate, sizeof rate, " %9.4g %s", c->amount / seconds / 1e9, c->unit);
    }
    if (!b->silent) {
        printf("%-52s %10.4f ms%s\n", c->name, 1e3 * seconds, rate);
        fflush(stdout);
    }
    json_array_append_new(b->rows, row);
    return row;
}

vxk_status bench_time(bench *b, const bench_case *c)
{
    vxk_status st;
    double once, samples[MOST_SAMPLES];
    TRY(time_runs(b, c, 1, &once)); /* Compiles, allocates and uploads. */
    TRY(time_runs(b, c, 1, &once));
    const bool quick = b->scale == BENCH_QUICK;
    const int runs = quick ? 1 : (int)ceil(SAMPLE_SECONDS / once);
    const int count =
        quick ? 1 : (int)fmin(MOST_SAMPLES, fmax(FEWEST_SAMPLES, CASE_SECONDS / (runs * once)));
    vxk_context_reset_counters(b->ctx);
    for (int i = 0; i < count; i++)
        TRY(time_runs(b, c, runs, &samples[i]));
    json_t *row = bench_report(b, c, samples, count);
    if (b->lists_kernels)
        st = add_kernel_times(b, row, runs * count);
done:
    return st;
}

double bench_uniform(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(*state >> 40) * 0x1p-24;
}

vxk_status bench_noise(bench *b, int64_t nx, int64_t ny, int64_t nz, uint64_t seed,
                       vxk_image **image)
{
    vxk_status st;
    vxk_mapping map = {0};
    const vxk_image_desc desc = {.type = VXK_F32, .size = {nx, ny, nz}};
    TRY(vxk_image_create(b->ctx, &desc, image));
    TRY(vxk_image_map(*image, VXK_WRITE, &map));
    for (int64_t i = 0; i < nx * ny * nz; i++)
        ((float *)map.pixels)[i] = (float)bench_uniform(&seed);
done:
    vxk_image_unmap(&map);
    return st;
}

vxk_status bench_expect(const char *what, double got, double want, double tolerance)
{
    if (fabs(got - want) <= tolerance)
        return VXK_OK;
    vxk_set_error("%s: the result is %.9g, but should be %.9g within %g", what, got, want,
                  tolerance);
    return VXK_ERR_DATA;
}
