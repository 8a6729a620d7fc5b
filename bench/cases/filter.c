/* The Gaussian and its gradient, beside the copy that is their floor. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    PROBES = 32
};

typedef struct blur {
    vxk_image *src, *dst[3];
    double sigma;
    bool differentiates;
} blur;

static vxk_status run_copy(vxk_context *ctx, void *state)
{
    const blur *w = state;
    return vxk_copy(ctx, w->dst[0], w->src);
}

static vxk_status run_blur(vxk_context *ctx, void *state)
{
    const blur *w = state;
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {w->sigma, w->sigma, w->sigma}};
    return vxk_gaussian(ctx, w->dst[0], w->src, &o);
}

static vxk_status run_gradient(vxk_context *ctx, void *state)
{
    const blur *w = state;
    const vxk_gradient_opts o = {.struct_size = sizeof o, .sigma = w->sigma};
    return vxk_gradient(ctx, w->dst, w->src, &o);
}

static int64_t mirrored(int64_t i, int64_t n)
{
    while (n > 1 && (i < 0 || i >= n))
        i = i < 0 ? -i : 2 * n - 2 - i;
    return n > 1 ? i : 0;
}

/* The reference: the whole 3-D sum out to 3 sigmas. A sigma of 0 gives the voxel itself. */
static double blurred_at(const float *in, const int64_t n[3], const int64_t at[3], double sigma)
{
    const int r = (int)lround(3 * sigma), rz = n[2] > 1 ? r : 0;
    double sum = 0, total = 0;
    for (int k = -rz; k <= rz; k++)
        for (int j = -r; j <= r; j++)
            for (int i = -r; i <= r; i++) {
                const double weight = r ? exp(-0.5 * (i * i + j * j + k * k) / (sigma * sigma)) : 1;
                const int64_t row = mirrored(at[2] + k, n[2]) * n[1] + mirrored(at[1] + j, n[1]);
                sum += weight * in[row * n[0] + mirrored(at[0] + i, n[0])];
                total += weight;
            }
    return sum / total;
}

static double slope_along_x(const float *in, const int64_t n[3], const int64_t at[3], double sigma)
{
    const int64_t left[3] = {at[0] - 1, at[1], at[2]}, right[3] = {at[0] + 1, at[1], at[2]};
    return (blurred_at(in, n, right, sigma) - blurred_at(in, n, left, sigma)) / 2;
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const blur *w = state;
    vxk_status st;
    vxk_mapping in = {0}, out = {0};
    const vxk_image_desc desc = vxk_image_describe(w->src);
    const int64_t *n = desc.size;
    TRY(vxk_image_map(w->src, VXK_READ, &in));
    TRY(vxk_image_map(w->dst[0], VXK_READ, &out));
    for (int probe = 0; probe < PROBES; probe++) {
        int64_t at[3];
        const int64_t place = bench_probe(n, probe, 0, at);
        if (w->differentiates && (at[0] == 0 || at[0] == n[0] - 1))
            continue;
        const float got = ((const float *)out.pixels)[place];
        const double want = w->differentiates ? slope_along_x(in.pixels, n, at, w->sigma)
                                              : blurred_at(in.pixels, n, at, w->sigma);
        TRY(bench_expect(got, want, 2e-6));
    }
done:
    vxk_image_unmap(&in);
    vxk_image_unmap(&out);
    return st;
}

static vxk_status time_one(bench *b, blur *w, const char *operation, double sigma,
                           vxk_status (*run)(vxk_context *, void *))
{
    const vxk_image_desc desc = vxk_image_describe(w->src);
    const int64_t *n = desc.size;
    const double voxels = (double)(n[0] * n[1] * n[2]), taps = 2 * round(3 * sigma) + 1;
    w->sigma = sigma;
    w->differentiates = run == run_gradient;
    const int rank = n[2] > 1 ? 3 : 2, images = w->differentiates ? 4 : 2; /* Read or written. */
    bench_case c = {.run = run,
                    .check = check,
                    .state = w,
                    .amount = voxels,
                    .unit = "Gvoxel/s",
                    .least_bytes = images * voxels * sizeof(float),
                    .least_flops = 2 * taps * rank * voxels,
                    .src = run == run_blur ? w->src : NULL,
                    .dst = w->dst};
    const int used = snprintf(c.name, sizeof c.name, "%s %d^%d", operation, (int)n[0], rank);
    if (sigma > 0)
        snprintf(c.name + used, sizeof c.name - (size_t)used, ", sigma %g", sigma);
    return bench_time(b, &c);
}

static vxk_status time_shape(bench *b, int64_t n, int64_t nz)
{
    vxk_status st;
    blur w = {0};
    TRY(bench_noise(b, n, n, nz, 1, &w.src));
    for (int a = 0; a < 3; a++)
        TRY(vxk_image_create_like(b->ctx, w.src, VXK_F32, &w.dst[a]));
    TRY(time_one(b, &w, "copy", 0, run_copy));
    TRY(time_one(b, &w, "gaussian", 2, run_blur));
    if (nz > 1) {
        TRY(time_one(b, &w, "gaussian", 4, run_blur));
        TRY(time_one(b, &w, "gaussian", 8, run_blur));
        TRY(time_one(b, &w, "gradient", 2, run_gradient));
    }
done:
    vxk_image_release(w.src);
    for (int a = 0; a < 3; a++)
        vxk_image_release(w.dst[a]);
    return st;
}

vxk_status bench_filter(bench *b)
{
    const int64_t side = bench_side(b, 3, 24, 256, 512);
    const vxk_status st = time_shape(b, side, side);
    return st == VXK_OK ? time_shape(b, bench_side(b, 2, 70, 4096, 8192), 1) : st;
}
