/* Fourier transforms, and the shift between two images. */
#include "../bench.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <voxkern/fft.h>

enum {
    SHIFT = 3 /* Of the moving image, along x. */
};

typedef struct fourier {
    vxk_fft *fft;
    vxk_fft_opts opts;
    vxk_image *src, *spectrum, *back;
    vxk_shift found;
} fourier;

static vxk_status run_forward(vxk_context *ctx, void *state)
{
    (void)ctx;
    const fourier *w = state;
    return vxk_rfftn(w->fft, w->spectrum, w->src, &w->opts);
}

static vxk_status run_inverse(vxk_context *ctx, void *state)
{
    (void)ctx;
    const fourier *w = state;
    return vxk_irfftn(w->fft, w->back, w->spectrum, &w->opts);
}

static vxk_status run_correlation(vxk_context *ctx, void *state)
{
    (void)ctx;
    fourier *w = state;
    return vxk_cross_correlate(w->fft, w->src, w->back, NULL, &w->found, 1);
}

static double complex wave(int64_t j, int64_t k, int64_t n)
{
    return cexp(-2 * M_PI * I * (double)(j * k % n) / (double)n);
}

/* One coefficient by its definition, as a complex sum that is rotated along each row. */
static double complex coefficient(const float *in, const int64_t n[3], const int64_t k[3],
                                  bool rows_only)
{
    const double complex turn = wave(1, k[0], n[0]);
    double complex sum = 0;
    const int64_t first = rows_only ? k[2] * n[1] + k[1] : 0;
    for (int64_t row = first; row < (rows_only ? first + 1 : n[1] * n[2]); row++) {
        double complex along = 0;
        for (int64_t x = n[0] - 1; x >= 0; x--)
            along = along * turn + in[row * n[0] + x];
        sum +=
            rows_only ? along : along * wave(row % n[1], k[1], n[1]) * wave(row / n[1], k[2], n[2]);
    }
    return sum;
}

static vxk_status check_forward(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const fourier *w = state;
    vxk_status st;
    vxk_mapping in = {0}, out = {0};
    const vxk_image_desc desc = vxk_image_describe(w->src);
    const int64_t *n = desc.size;
    const bool rows_only = w->opts.axes == VXK_FFT_X;
    TRY(vxk_image_map(w->src, VXK_READ, &in));
    TRY(vxk_image_map(w->spectrum, VXK_READ, &out));
    int64_t k[3];
    const int64_t place = bench_probe((int64_t[]){n[0] / 2 + 1, n[1], n[2]}, 0, 0.1, k);
    const float *got = (const float *)out.pixels + 2 * place;
    const double complex want = coefficient(in.pixels, n, k, rows_only);
    const double typical = sqrt((double)(rows_only ? n[0] : n[0] * n[1] * n[2]));
    st = bench_expect(cabs(got[0] + I * got[1] - want) / typical, 0, 1e-5);
done:
    vxk_image_unmap(&in);
    vxk_image_unmap(&out);
    return st;
}

static vxk_status check_inverse(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const fourier *w = state;
    vxk_status st;
    vxk_mapping out = {0};
    TRY(vxk_image_map(w->back, VXK_READ, &out));
    for (int probe = 0; probe < 32; probe++) {
        const int64_t place =
            bench_probe(vxk_image_describe(w->src).size, probe, 0, (int64_t[3]){0});
        TRY(bench_expect(((const float *)out.pixels)[place], bench_uniform(1, place), 1e-5));
    }
done:
    vxk_image_unmap(&out);
    return st;
}

static vxk_status check_correlation(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const vxk_shift *found = &((const fourier *)state)->found;
    return bench_expect(hypot(found->shift[0] - SHIFT, hypot(found->shift[1], found->shift[2])), 0,
                        0.01);
}

static vxk_status time_correlation(bench *b, fourier *w, const char *shape)
{
    vxk_status st;
    vxk_image *from = NULL, *to = NULL;
    bench_case c = {.run = run_correlation, .check = check_correlation, .state = w};
    snprintf(c.name, sizeof c.name, "cross-correlate %s", shape);
    vxk_image_desc kept = vxk_image_describe(w->src);
    kept.size[0] -= SHIFT;
    TRY(vxk_fill(b->ctx, w->back, 0.5));
    TRY(vxk_image_crop(w->src, (int64_t[3]){0}, kept.size, &from));
    TRY(vxk_image_crop(w->back, (int64_t[3]){SHIFT}, kept.size, &to));
    TRY(vxk_copy(b->ctx, to, from));
    st = bench_time(b, &c);
done:
    vxk_image_release(from);
    vxk_image_release(to);
    return st;
}

static vxk_status time_transforms(bench *b, fourier *w, const char *shape)
{
    vxk_status st;
    const vxk_image_desc desc = vxk_image_describe(w->src);
    const double voxels = (double)(desc.size[0] * desc.size[1] * desc.size[2]);
    bench_case c = {.run = run_forward,
                    .check = check_forward,
                    .state = w,
                    .amount = voxels,
                    .unit = "Gvoxel/s",
                    .least_bytes = BENCH_FILTER_BYTES * voxels,
                    .dst = &w->spectrum};
    snprintf(c.name, sizeof c.name, "rfftn %s", shape);
    TRY(bench_time(b, &c));
    c.run = run_inverse;
    c.check = check_inverse;
    c.dst = &w->back;
    snprintf(c.name, sizeof c.name, "irfftn %s", shape);
    if (bench_wants(b, c.name))
        TRY(run_forward(b->ctx, w));
    st = bench_time(b, &c);
done:
    return st;
}

static vxk_status time_shape(bench *b, vxk_fft *fft, int64_t side, int rank, uint32_t axes,
                             bool correlates)
{
    vxk_status st;
    fourier w = {.fft = fft, .opts = {.struct_size = sizeof w.opts, .axes = axes}};
    char shape[32];
    snprintf(shape, sizeof shape, "%d^%d%s", (int)side, rank, axes ? ", rows" : "");
    const int64_t nz = rank == 3 ? side : 1;
    const vxk_image_desc half = {.type = VXK_F32, .size = {2 * (side / 2 + 1), side, nz}};
    TRY(bench_noise(b, side, side, nz, 1, &w.src));
    TRY(vxk_image_create(b->ctx, &half, &w.spectrum));
    TRY(vxk_image_create_like(b->ctx, w.src, VXK_F32, &w.back));
    TRY(time_transforms(b, &w, shape));
    if (correlates)
        st = time_correlation(b, &w, shape);
done:
    vxk_image_release(w.src);
    vxk_image_release(w.spectrum);
    vxk_image_release(w.back);
    return st;
}

vxk_status bench_fft(bench *b)
{
    vxk_status st;
    vxk_fft *fft;
    TRY(vxk_fft_create(b->ctx, &fft));
    const int64_t side = bench_side(b, 2, 32, 2048, 4096);
    TRY(time_shape(b, fft, side, 2, 0, b->tier != BENCH_QUICK));
    if (b->tier == BENCH_QUICK) /* Each further size would take seconds to compile. */
        goto done;
    TRY(time_shape(b, fft, bench_side(b, 3, 0, 128, 512), 3, 0, false));
    TRY(time_shape(b, fft, side, 2, VXK_FFT_X, false));
    /* A camera's size, with the prime factor 101. */
    st = time_shape(b, fft, bench_side(b, 2, 0, 1919, 3838), 2, 0, false);
done:
    vxk_fft_release(fft);
    return st;
}
