/* The box and the median filter. */
#include "../bench.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    PROBES = 32,
    MOST_COUNT = 7 * 7 * 7
};

typedef struct windowed {
    vxk_image *src, *dst;
    int side;
    bool takes_median;
} windowed;

static vxk_status run(vxk_context *ctx, void *state)
{
    const windowed *w = state;
    const vxk_window_opts o = {
        .struct_size = sizeof o, .border = VXK_BORDER_WRAP, .size = {w->side, w->side, w->side}};
    return (w->takes_median ? vxk_median_filter : vxk_box_filter)(ctx, w->dst, w->src, &o);
}

static int compare(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static double filtered_at(const windowed *w, const int64_t n[3], const int64_t at[3])
{
    float window[MOST_COUNT];
    const int count = w->side * w->side * (n[2] > 1 ? w->side : 1);
    double sum = 0;
    for (int i = 0; i < count; i++) {
        const int offset[3] = {i % w->side, i / w->side % w->side, i / w->side / w->side};
        int64_t place = 0;
        for (int a = 2; a >= 0; a--)
            place = place * n[a] + (at[a] + offset[a] - w->side / 2 + w->side * n[a]) % n[a];
        window[i] = bench_uniform(1, place);
        sum += window[i];
    }
    qsort(window, (size_t)count, sizeof *window, compare);
    return w->takes_median ? window[count / 2] : sum / count;
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const windowed *w = state;
    vxk_status st;
    vxk_mapping out = {0};
    const vxk_image_desc desc = vxk_image_describe(w->src);
    TRY(vxk_image_map(w->dst, VXK_READ, &out));
    for (int probe = 0; probe < PROBES; probe++) {
        int64_t at[3];
        const float got = ((const float *)out.pixels)[bench_probe(desc.size, probe, 0, at)];
        TRY(bench_expect(got, filtered_at(w, desc.size, at), w->takes_median ? 0 : 1e-6));
    }
done:
    vxk_image_unmap(&out);
    return st;
}

static vxk_status time_one(bench *b, int64_t n, int rank, int side, bool takes_median)
{
    vxk_status st;
    windowed w = {.side = side, .takes_median = takes_median};
    const int64_t nz = rank == 3 ? n : 1;
    bench_case c = {.run = run,
                    .check = check,
                    .state = &w,
                    .amount = (double)(n * n * nz),
                    .unit = "Gvoxel/s",
                    .least_bytes = BENCH_FILTER_BYTES * (double)(n * n * nz),
                    .dst = &w.dst};
    snprintf(c.name, sizeof c.name, "%s %d^%d, size %d", takes_median ? "median" : "box", (int)n,
             rank, side);
    if (!bench_wants(b, c.name))
        return VXK_OK;
    TRY(bench_noise(b, n, n, nz, 1, &w.src));
    TRY(vxk_image_create_like(b->ctx, w.src, VXK_F32, &w.dst));
    st = bench_time(b, &c);
done:
    vxk_image_release(w.src);
    vxk_image_release(w.dst);
    return st;
}

vxk_status bench_window(bench *b)
{
    vxk_status st;
    const int64_t square = bench_side(b, 2, 70, 1024, 8192), cube = bench_side(b, 3, 24, 96, 512);
    TRY(time_one(b, cube, 3, 5, false));
    TRY(time_one(b, cube, 3, 3, true));
    if (b->tier == BENCH_QUICK)
        goto done;
    TRY(time_one(b, square, 2, 3, true));
    TRY(time_one(b, square, 2, 5, true));
    TRY(time_one(b, cube / 2, 3, 5, true));
    st = time_one(b, cube / 4, 3, 7, true);
done:
    return st;
}
