/* Sorting and compaction. */
#include "../bench.h"

#include <stdio.h>

typedef struct ordering {
    vxk_image *src, *mask, *values, *indices;
    int64_t voxels;
} ordering;

static vxk_status run_sort(vxk_context *ctx, void *state)
{
    const ordering *w = state;
    return vxk_sort(ctx, w->values, w->indices, w->src, NULL);
}

static vxk_status run_compaction(vxk_context *ctx, void *state)
{
    ordering *w = state;
    vxk_image_release(w->values);
    return vxk_compact(ctx, w->src, w->mask, &w->values, NULL, NULL);
}

/* The values rise, keep their exact sum, and come from where the indices say. */
static vxk_status check_sort(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const ordering *w = state;
    vxk_status st;
    vxk_mapping values = {0}, indices = {0};
    TRY(vxk_image_map(w->values, VXK_READ, &values));
    if (w->indices)
        TRY(vxk_image_map(w->indices, VXK_READ, &indices));
    const float *got = values.pixels;
    const uint32_t *from = indices.pixels;
    double wrong = 0, excess = 0;
    for (int64_t i = 0; i < w->voxels; i++) {
        wrong += (i > 0 && got[i] < got[i - 1]) || (from && got[i] != bench_uniform(1, from[i]));
        excess += (double)got[i] - bench_uniform(1, i);
    }
    TRY(bench_expect(wrong, 0, 0));
    st = bench_expect(excess, 0, 0);
done:
    vxk_image_unmap(&values);
    vxk_image_unmap(&indices);
    return st;
}

static vxk_status check_compaction(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const ordering *w = state;
    vxk_status st;
    vxk_mapping values = {0};
    TRY(vxk_image_map(w->values, VXK_READ, &values));
    const int64_t count = vxk_image_describe(w->values).size[0];
    int64_t selected = 0, wrong = 0;
    for (int64_t i = 0; i < w->voxels; i++) {
        const float value = bench_uniform(1, i);
        if (value > 0.5F && selected++ < count)
            wrong += ((const float *)values.pixels)[selected - 1] != value;
    }
    st = bench_expect((double)(wrong + (selected != count)), 0, 0);
done:
    vxk_image_unmap(&values);
    return st;
}

vxk_status bench_sort(bench *b)
{
    vxk_status st;
    const int64_t n = bench_side(b, 3, 24, 128, 512);
    ordering w = {.voxels = n * n * n};
    const double bytes = (double)w.voxels * sizeof(float);
    bench_case c = {.run = run_sort,
                    .check = check_sort,
                    .state = &w,
                    .amount = (double)w.voxels,
                    .unit = "Gvoxel/s",
                    .least_bytes = 2 * bytes,
                    .dst = &w.values};
    TRY(bench_noise(b, n, n, n, 1, &w.src));
    TRY(vxk_image_create_like(b->ctx, w.src, VXK_F32, &w.values));
    snprintf(c.name, sizeof c.name, "sort %d^3", (int)n);
    TRY(bench_time(b, &c));

    TRY(vxk_image_create_like(b->ctx, w.src, VXK_U32, &w.indices));
    snprintf(c.name, sizeof c.name, "sort %d^3, with indices", (int)n);
    c.least_bytes = 3 * bytes;
    TRY(bench_time(b, &c));

    TRY(vxk_image_create_like(b->ctx, w.src, VXK_U8, &w.mask));
    TRY(vxk_copy(b->ctx, w.mask, w.src)); /* Rounds to 0 or 1. */
    snprintf(c.name, sizeof c.name, "compact half of %d^3", (int)n);
    c.run = run_compaction;
    c.check = check_compaction;
    c.least_bytes = 1.75 * bytes;
    st = bench_time(b, &c);
done:
    vxk_image_release(w.src);
    vxk_image_release(w.mask);
    vxk_image_release(w.values);
    vxk_image_release(w.indices);
    return st;
}
