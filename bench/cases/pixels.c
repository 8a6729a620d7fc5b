/* Arithmetic, conversion and statistics, which are bound by memory. */
#include "../bench.h"

#include <stdio.h>

typedef struct operands {
    vxk_image *a, *b, *sum, *bytes;
    vxk_statistics statistics;
    const vxk_image *result;
    double mean; /* That the result should have. */
} operands;

static vxk_status run_add(vxk_context *ctx, void *state)
{
    const operands *w = state;
    return vxk_add(ctx, w->sum, w->a, w->b);
}

static vxk_status run_clamp(vxk_context *ctx, void *state)
{
    const operands *w = state;
    return vxk_clamp(ctx, w->sum, w->sum, 0, 1);
}

static vxk_status run_convert(vxk_context *ctx, void *state)
{
    const operands *w = state;
    return vxk_copy(ctx, w->bytes, w->a);
}

static vxk_status run_statistics(vxk_context *ctx, void *state)
{
    operands *w = state;
    return vxk_image_statistics(ctx, w->b, &w->statistics);
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)output;
    operands *w = state;
    const vxk_status st = vxk_image_statistics(ctx, w->result, &w->statistics);
    /* Five standard errors of the mean of the smallest image's noise. */
    return st == VXK_OK ? bench_expect(w->statistics.mean, w->mean, 0.01) : st;
}

vxk_status bench_pixels(bench *b)
{
    vxk_status st;
    const int64_t n = bench_side(b, 3, 40, 256, 512);
    operands w = {.statistics = {.struct_size = sizeof w.statistics}};
    TRY(bench_noise(b, n, n, n, 1, &w.a));
    TRY(bench_noise(b, n, n, n, 2, &w.b));
    TRY(vxk_image_create_like(b->ctx, w.a, VXK_F32, &w.sum));
    TRY(vxk_image_create_like(b->ctx, w.a, VXK_U8, &w.bytes));
    TRY(run_add(b->ctx, &w)); /* For the clamp, if it runs alone. */
    const struct {
        const char *name;
        vxk_status (*run)(vxk_context *ctx, void *state);
        const vxk_image *result;
        double bytes_per_voxel, mean;
    } cases[] = {
        {.name = "add", .run = run_add, .result = w.sum, .bytes_per_voxel = 12, .mean = 1},
        {.name = "clamp in place",
         .run = run_clamp,
         .result = w.sum,
         .bytes_per_voxel = 8,
         .mean = 5. / 6},
        {.name = "convert f32 to u8",
         .run = run_convert,
         .result = w.bytes,
         .bytes_per_voxel = 5,
         .mean = 0.5},
        {.name = "statistics",
         .run = run_statistics,
         .result = w.b,
         .bytes_per_voxel = 8,
         .mean = 0.5},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const double bytes = cases[i].bytes_per_voxel * (double)(n * n * n);
        bench_case c = {.run = cases[i].run,
                        .check = check,
                        .state = &w,
                        .amount = bytes,
                        .unit = "GB/s",
                        .least_bytes = bytes};
        snprintf(c.name, sizeof c.name, "%s %d^3", cases[i].name, (int)n);
        w.result = cases[i].result;
        w.mean = cases[i].mean;
        TRY(bench_time(b, &c));
    }
done:
    vxk_image_release(w.a);
    vxk_image_release(w.b);
    vxk_image_release(w.sum);
    vxk_image_release(w.bytes);
    return st;
}
