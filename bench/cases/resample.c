/* The cubic prefilter, affine resampling and the B-spline warp. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    PROBES = 16,
    WINDOW = 16,       /* Of the reference on each side; the spline's tail beyond is below 1e-9. */
    POINTS = 6 * 6 * 5 /* Of the warp's grid: along x, y and time. */
};

enum {
    PREFILTER_ALONE = -1,
    LINEAR = VXK_INTERPOLATE_LINEAR,
    CUBIC = VXK_INTERPOLATE_CUBIC
};

typedef struct work {
    vxk_image *src, *dst;
    int order;
    bool wrap, warps;
    vxk_transform matrix;
    double shifts[2][POINTS];
} work;

static const int64_t FRAMES = 40, FRAME = 13;

static vxk_status run(vxk_context *ctx, void *state)
{
    const work *w = state;
    const vxk_affine_opts o = {
        .struct_size = sizeof o, .interpolation = w->order, .inverse = 1, .wrap = w->wrap};
    const vxk_shift_field field = {.struct_size = sizeof field,
                                   .points = {6, 6, 5},
                                   .frames = FRAMES,
                                   .x = w->shifts[0],
                                   .y = w->shifts[1]};
    if (w->order == PREFILTER_ALONE)
        return vxk_spline_prefilter(ctx, w->dst, w->src, NULL);
    if (w->warps)
        return vxk_warp(ctx, w->dst, w->src, &field, FRAME, NULL);
    return vxk_affine(ctx, w->dst, w->src, &w->matrix, &o);
}

/* The cubic B-spline. */
static double basis(double t)
{
    t = fabs(t);
    if (t < 1)
        return 2. / 3 - t * t + t * t * t / 2;
    return t < 2 ? pow(2 - t, 3) / 6 : 0;
}

/* The weight of a sample at distance t. */
static double response(int order, double t)
{
    if (order == LINEAR)
        return fmax(1 - fabs(t), 0);
    if (order == PREFILTER_ALONE)
        return sqrt(3) * pow(sqrt(3) - 2, fabs(t));
    double sum = 0;
    for (int k = -1; k <= 2; k++)
        sum += response(PREFILTER_ALONE, floor(t) + k) * basis(t - floor(t) - k);
    return sum;
}

static int64_t reflected(int64_t i, int64_t n)
{
    i = (i < 0 ? -i - 1 : i) % (2 * n);
    return i < n ? i : 2 * n - 1 - i;
}

static double value_at(const float *in, const int64_t n[3], const double q[3], int order)
{
    double weight[3][2 * WINDOW], sum = 0;
    int64_t index[3][2 * WINDOW];
    for (int a = 0; a < 3; a++)
        for (int i = 0; i < 2 * WINDOW; i++) {
            const double at = floor(q[a]) + 1 + i - WINDOW;
            weight[a][i] = response(order, q[a] - at);
            index[a][i] = reflected((int64_t)at, n[a]);
        }
    for (int k = 0; k < 2 * WINDOW; k++)
        for (int j = 0; j < 2 * WINDOW; j++)
            for (int i = 0; i < 2 * WINDOW; i++)
                sum += weight[0][i] * weight[1][j] * weight[2][k] *
                       in[(index[2][k] * n[1] + index[1][j]) * n[0] + index[0][i]];
    return sum;
}

/* Where the warp samples output voxel q. Six control points span 3 cells, and five span 2. */
static void shift_back(const work *w, const int64_t n[3], double q[3])
{
    const double knot[3] = {q[0] * 3 / (double)n[0], q[1] * 3 / (double)n[1],
                            (double)FRAME * 2 / (double)FRAMES};
    for (int p = 0; p < POINTS; p++) {
        const int i = p % 6, j = p / 6 % 6, k = p / 36;
        const double weight =
            basis(knot[0] + 1 - i) * basis(knot[1] + 1 - j) * basis(knot[2] + 1 - k);
        q[0] -= weight * w->shifts[0][p];
        q[1] -= weight * w->shifts[1][p];
    }
}

/* Returns whether the position is inside. */
static bool turn(const work *w, const int64_t n[3], double q[3])
{
    bool inside = true;
    for (int a = 0; a < 3; a++)
        q[a] -= floor((double)n[a] / 2);
    vxk_transform_point(&w->matrix, q, q);
    for (int a = 0; a < 3; a++) {
        const double length = (double)n[a];
        q[a] += floor(length / 2);
        q[a] -= w->wrap ? length * floor((q[a] + 0.5) / length) : 0;
        inside = inside && (w->wrap || (q[a] >= 0 && q[a] <= length - 1));
    }
    return inside;
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const work *w = state;
    vxk_status st;
    vxk_mapping in = {0}, out = {0};
    const vxk_image_desc desc = vxk_image_describe(w->src);
    const int64_t *n = desc.size;
    TRY(vxk_image_map(w->src, VXK_READ, &in));
    TRY(vxk_image_map(w->dst, VXK_READ, &out));
    for (int probe = 0; probe < PROBES; probe++) {
        int64_t voxel[3];
        const int64_t at = bench_probe(n, probe, 0, voxel);
        double q[3] = {(double)voxel[0], (double)voxel[1], (double)voxel[2]};
        if (w->warps)
            shift_back(w, n, q);
        const bool inside = w->order == PREFILTER_ALONE || w->warps || turn(w, n, q);
        const double want = inside ? value_at(in.pixels, n, q, w->order) : 0;
        TRY(bench_expect(((const float *)out.pixels)[at], want, 1e-5));
    }
done:
    vxk_image_unmap(&in);
    vxk_image_unmap(&out);
    return st;
}

static vxk_status time_one(bench *b, work *w, const char *operation, const char *detail, int order)
{
    const vxk_image_desc desc = vxk_image_describe(w->src);
    const int64_t *n = desc.size;
    const double voxels = (double)(n[0] * n[1] * n[2]);
    const int rank = n[2] > 1 ? 3 : 2;
    /* The cubic taps alone are sums of four, of 8 operations each, nested once for each axis. */
    const int sums = rank == 3 ? 16 + 4 + 1 : 4 + 1;
    const double flops = order == CUBIC ? 8 * sums : 0;
    bench_case c = {.run = run,
                    .check = check,
                    .state = w,
                    .amount = voxels,
                    .unit = "Gvoxel/s",
                    .least_bytes = BENCH_FILTER_BYTES * voxels,
                    .least_flops = flops * voxels,
                    .src = w->src,
                    .dst = &w->dst};
    snprintf(c.name, sizeof c.name, "%s %d^%d%s", operation, (int)n[0], rank, detail);
    w->order = order;
    return bench_time(b, &c);
}

/* By 10, 15 and 20 degrees about x, y and z in turn; a plane only about z. */
static vxk_transform turned(bool flat)
{
    vxk_transform all = vxk_transform_identity();
    for (int a = flat ? 2 : 0; a < 3; a++) {
        double rotation[3] = {0};
        rotation[a] = (10 + 5 * a) * acos(-1) / 180;
        const vxk_transform one = vxk_transform_rigid(rotation, (double[3]){0}, (double[3]){0});
        all = vxk_transform_compose(&one, &all);
    }
    return all;
}

static vxk_status time_shape(bench *b, int64_t n, int64_t nz)
{
    vxk_status st;
    work w = {.matrix = turned(nz == 1)};
    for (int p = 0; p < 2 * POINTS; p++)
        w.shifts[p / POINTS][p % POINTS] = 20.0 * bench_uniform(3, p) - 10;
    TRY(bench_noise(b, n, n, nz, 1, &w.src));
    TRY(vxk_image_create_like(b->ctx, w.src, VXK_F32, &w.dst));
    TRY(time_one(b, &w, "cubic prefilter", "", PREFILTER_ALONE));
    TRY(time_one(b, &w, "affine", ", linear", LINEAR));
    TRY(time_one(b, &w, "affine", ", cubic, with prefilter", CUBIC));
    w.wrap = nz > 1;
    w.warps = nz == 1;
    st = w.wrap ? time_one(b, &w, "affine", ", cubic, wrapped, with prefilter", CUBIC)
                : time_one(b, &w, "B-spline warp", ", cubic, with prefilter", CUBIC);
done:
    vxk_image_release(w.src);
    vxk_image_release(w.dst);
    return st;
}

vxk_status bench_resample(bench *b)
{
    const int64_t side = bench_side(b, 3, 24, 256, 512);
    const vxk_status st = time_shape(b, side, side);
    return st == VXK_OK ? time_shape(b, bench_side(b, 2, 70, 4096, 8192), 1) : st;
}
