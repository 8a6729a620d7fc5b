/* Times a case, and reports it. */
#include "bench.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FEWEST_SAMPLES = 3,
    MOST_SAMPLES = 21,
    MOST_KERNELS = 64
};
/* A sample is long beside the wait at its end. A case is short, since there are dozens. */
static const double SAMPLE_SECONDS = 0.003, CASE_SECONDS = 0.5;

typedef struct timing {
    double seconds;
    double host_seconds; /* With the upload and the download; 0 if not measured. */
    json_t *kernels, *output;
} timing;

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

static double median(double *samples, int count)
{
    qsort(samples, (size_t)count, sizeof *samples, ascending);
    return samples[count / 2];
}

static vxk_status list_kernels(bench *b, int runs, json_t *kernels)
{
    vxk_kernel_time times[MOST_KERNELS];
    size_t count = 0;
    const vxk_status st = vxk_context_kernel_times(b->ctx, times, MOST_KERNELS, &count);
    for (size_t i = 0; i < count && i < MOST_KERNELS; i++)
        json_object_set_new(kernels, times[i].name, json_real(times[i].seconds / runs));
    return st;
}

/* `once` is the time of the first run. */
static vxk_status time_resident(bench *b, const bench_case *c, double once, timing *t)
{
    vxk_status st = VXK_OK;
    double samples[MOST_SAMPLES];
    /* A second run estimates the time, unless a CPU has shown that the case is a slow one. */
    if (once < CASE_SECONDS || b->tier != BENCH_CPU)
        TRY(time_runs(b, c, 1, &once));
    int runs = 1, count = 1; /* Runs in a sample, and samples. */
    if (b->tier != BENCH_QUICK) {
        runs = (int)ceil(SAMPLE_SECONDS / once);
        count = (int)fmin(MOST_SAMPLES, fmax(FEWEST_SAMPLES, CASE_SECONDS / (runs * once)));
    }
    vxk_context_reset_counters(b->ctx);
    for (int i = 0; i < count; i++)
        TRY(time_runs(b, c, runs, &samples[i]));
    t->seconds = median(samples, count);
    if (b->lists_kernels)
        st = list_kernels(b, runs * count, t->kernels);
done:
    return st;
}

static vxk_status touch(const vxk_image *image, vxk_access access)
{
    vxk_mapping map;
    const vxk_status st = vxk_image_map(image, access, &map);
    vxk_image_unmap(&map);
    return st;
}

/* Declaring a write on the host makes the device's copy stale. */
static vxk_status time_from_host(bench *b, const bench_case *c, timing *t)
{
    vxk_status st;
    double samples[FEWEST_SAMPLES];
    for (int i = 0; i < FEWEST_SAMPLES; i++) {
        TRY(touch(c->src, VXK_READ_WRITE));
        const double start = tool_seconds();
        TRY(c->run(b->ctx, c->state));
        if (c->dst)
            TRY(touch(*c->dst, VXK_READ));
        samples[i] = tool_seconds() - start;
    }
    t->host_seconds = median(samples, FEWEST_SAMPLES);
done:
    return st;
}

static void print_row(const bench_case *c, const timing *t, double floor_seconds)
{
    printf("%-52s %10.4f ms", c->name, 1e3 * t->seconds);
    if (c->amount > 0)
        printf(" %9.4g %-11s", c->amount / t->seconds / 1e9, c->unit);
    if (floor_seconds > 0)
        printf(" %5.1f floors", t->seconds / floor_seconds);
    if (t->host_seconds > 0)
        printf(" %8.2f ms host to host", 1e3 * t->host_seconds);
    printf("\n");
    const char *name;
    json_t *seconds;
    json_object_foreach (t->kernels, name, seconds)
        printf("    %-48s %10.4f ms\n", name, 1e3 * json_real_value(seconds));
    fflush(stdout);
}

static void add_row(bench *b, const bench_case *c, const timing *t)
{
    const double floor_seconds = fmax(c->least_bytes / b->limits.bytes_per_second,
                                      c->least_flops / b->limits.flops_per_second);
    json_t *row = json_pack("{ss sf}", "name", c->name, "seconds", t->seconds);
    if (c->amount > 0) {
        json_object_set_new(row, "rate", json_real(c->amount / t->seconds / 1e9));
        json_object_set_new(row, "rate_unit", json_string(c->unit));
    }
    if (floor_seconds > 0)
        json_object_set_new(row, "floor_seconds", json_real(floor_seconds));
    if (t->host_seconds > 0)
        json_object_set_new(row, "host_seconds", json_real(t->host_seconds));
    if (json_object_size(t->kernels))
        json_object_set(row, "kernel_seconds", t->kernels);
    if (b->keeps_outputs && json_object_size(t->output))
        json_object_set(row, "output", t->output);
    json_array_append_new(b->rows, row);
    if (!b->silent)
        print_row(c, t, floor_seconds);
}

void bench_report(bench *b, const bench_case *c, double *samples, int count)
{
    add_row(b, c, &(timing){.seconds = median(samples, count)});
}

bool bench_wants(const bench *b, const char *name)
{
    for (char *const *pattern = b->only; pattern && *pattern; pattern++)
        if (!fnmatch(*pattern, name, 0))
            return true;
    return !b->only;
}

vxk_status bench_time(bench *b, const bench_case *c)
{
    if (!bench_wants(b, c->name))
        return VXK_OK;
    vxk_status st;
    timing t = {.kernels = json_object(), .output = json_object()};
    const bool from_host = c->src && b->tier != BENCH_CPU; /* A CPU has no transfers. */
    double once;
    TRY(time_runs(b, c, 1, &once)); /* Compiles, allocates and uploads. */
    if (from_host && c->dst)
        TRY(touch(*c->dst, VXK_READ)); /* Allocates the host's copy. */
    bench_begin_turn(b);
    st = time_resident(b, c, once, &t);
    if (st == VXK_OK && from_host)
        st = time_from_host(b, c, &t);
    bench_end_turn(b);
    TRY(st);
    TRY(c->check(b->ctx, c->state, t.output));
    if (c->dst)
        TRY(bench_add_probes(t.output, *c->dst));
    add_row(b, c, &t);
done:
    if (st != VXK_OK)
        vxk_set_error("%s: %s", c->name, vxk_last_error());
    json_decref(t.kernels);
    json_decref(t.output);
    return st;
}
