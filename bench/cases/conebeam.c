/* The projectors, FDK and the solvers, on a volume of n^3 and views of n^2 that just cover it. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    PROBES = 32,
    SOLVER_ITERATIONS = 5,
    FLOPS = 10 /* Of one update: a step along the detector, and a bilinear sample added up. */
};

static const int64_t VIEWS[] = {[BENCH_QUICK] = 30, [BENCH_CPU] = 180, [BENCH_GPU] = 360};
static const double VOLUME_MM = 256, DETECTOR_MM = 512;
static const vxk_ellipsoid BALL = {.density = 1, .centre = {10, -5, 8}, .radii = {90, 90, 90}};

typedef struct work {
    vxk_scan *scan;
    vxk_image *noise, *ball, *ball_views, *volume, *stack;
    int64_t side, views;
    const struct scan_case *which;
} work;

static vxk_status run_back(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_back_project(ctx, w->volume, w->noise, w->scan, NULL);
}

static vxk_status run_forward(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_forward_project(ctx, w->stack, w->ball, w->scan, NULL);
}

static vxk_status run_adjoint(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_forward_project_adjoint(ctx, w->volume, w->noise, w->scan, NULL);
}

static vxk_status run_padded_adjoint(vxk_context *ctx, void *state)
{
    const work *w = state;
    const vxk_project_opts o = {.struct_size = sizeof o, .edge = VXK_EDGE_PADDED};
    return vxk_forward_project_adjoint(ctx, w->volume, w->noise, w->scan, &o);
}

static vxk_status run_fdk(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_fdk(ctx, w->volume, w->ball_views, w->scan, NULL);
}

static vxk_status run_sart(vxk_context *ctx, void *state)
{
    const work *w = state;
    const vxk_sart_opts o = {.struct_size = sizeof o, .iterations = 1, .relaxation = 0.5};
    return vxk_sart(ctx, w->volume, w->ball_views, w->scan, &o);
}

static vxk_status run_cgls(vxk_context *ctx, void *state)
{
    const work *w = state;
    const vxk_solver_opts o = {.struct_size = sizeof o, .iterations = SOLVER_ITERATIONS};
    return vxk_cgls(ctx, w->volume, w->ball_views, w->scan, &o, NULL);
}

static vxk_status run_tv(vxk_context *ctx, void *state)
{
    const work *w = state;
    const vxk_solver_opts o = {
        .struct_size = sizeof o, .iterations = SOLVER_ITERATIONS, .start = w->ball};
    return vxk_tv(ctx, w->volume, w->ball_views, w->scan, &o, NULL);
}

/* The reference: a bilinear sample of each view, where the voxel projects. */
static double back_projected_at(const work *w, const float *pixels, const int64_t voxel[3])
{
    const double n = (double)w->side, middle = (n - 1) / 2;
    double sum = 0;
    for (int64_t view = 0; view < w->views; view++) {
        double m[3][4], h[3];
        vxk_scan_view_matrix(&vxk_scan_views(w->scan)[view], m);
        for (int r = 0; r < 3; r++) {
            h[r] = m[r][3];
            for (int a = 0; a < 3; a++)
                h[r] += m[r][a] * ((double)voxel[a] - middle) * VOLUME_MM / n;
        }
        const double x = h[0] / h[2] * n / DETECTOR_MM + middle;
        const double y = h[1] / h[2] * n / DETECTOR_MM + middle;
        for (int64_t j = (int64_t)floor(y); j <= (int64_t)floor(y) + 1; j++)
            for (int64_t i = (int64_t)floor(x); i <= (int64_t)floor(x) + 1; i++)
                if (i >= 0 && i < w->side && j >= 0 && j < w->side)
                    sum += (1 - fabs(x - (double)i)) * (1 - fabs(y - (double)j)) *
                           pixels[(view * w->side + j) * w->side + i];
    }
    return sum;
}

static vxk_status check_back(vxk_context *ctx, const work *w)
{
    (void)ctx;
    vxk_status st;
    vxk_mapping in = {0}, out = {0};
    TRY(vxk_image_map(w->noise, VXK_READ, &in));
    TRY(vxk_image_map(w->volume, VXK_READ, &out));
    for (int probe = 0; probe < PROBES; probe++) {
        int64_t at[3];
        const int64_t size[3] = {w->side, w->side, w->side};
        const float got = ((const float *)out.pixels)[bench_probe(size, probe, 0, at)];
        TRY(bench_expect(got, back_projected_at(w, in.pixels, at), 2e-5 * (double)w->views));
    }
done:
    vxk_image_unmap(&in);
    vxk_image_unmap(&out);
    return st;
}

static vxk_status dot(const vxk_image *a, const vxk_image *b, double *product)
{
    vxk_status st;
    vxk_mapping first = {0}, second = {0};
    const vxk_image_desc desc = vxk_image_describe(a);
    *product = 0;
    TRY(vxk_image_map(a, VXK_READ, &first));
    TRY(vxk_image_map(b, VXK_READ, &second));
    double sum = 0;
    for (int64_t i = 0; i < desc.size[0] * desc.size[1] * desc.size[2]; i++)
        sum += (double)((const float *)first.pixels)[i] * ((const float *)second.pixels)[i];
    *product = sum;
done:
    vxk_image_unmap(&first);
    vxk_image_unmap(&second);
    return st;
}

/* <a, b> is <c, d>, to within a share of it. */
static vxk_status expect_equal_dots(const vxk_image *a, const vxk_image *b, const vxk_image *c,
                                    const vxk_image *d, double share)
{
    vxk_status st;
    double got, want;
    TRY(dot(a, b, &got));
    TRY(dot(c, d, &want));
    st = bench_expect(got, want, share * want);
done:
    return st;
}

/* The ball's surface is blurred over about a voxel. */
static vxk_status check_forward(vxk_context *ctx, const work *w)
{
    (void)ctx;
    return expect_equal_dots(w->stack, w->ball_views, w->ball_views, w->ball_views,
                             2 / (double)w->side);
}

static vxk_status check_adjoint(vxk_context *ctx, const work *w)
{
    const vxk_status st = vxk_forward_project(ctx, w->stack, w->ball, w->scan, NULL);
    return st == VXK_OK ? expect_equal_dots(w->volume, w->ball, w->noise, w->stack, 1e-5) : st;
}

static vxk_status check_ball(vxk_context *ctx, const work *w)
{
    (void)ctx;
    return expect_equal_dots(w->volume, w->ball, w->ball, w->ball, 0.02 + 4 / (double)w->side);
}

/* Each iterate of CGLS leaves a residual at right angles to its own projection, and soon a small
 * one. */
static vxk_status check_cgls(vxk_context *ctx, const work *w)
{
    vxk_status st;
    const vxk_project_opts o = {.struct_size = sizeof o, .edge = VXK_EDGE_PADDED};
    TRY(vxk_forward_project(ctx, w->stack, w->volume, w->scan, &o));
    TRY(expect_equal_dots(w->stack, w->stack, w->stack, w->ball_views, 1e-3));
    st = expect_equal_dots(w->stack, w->ball_views, w->ball_views, w->ball_views, 0.01);
done:
    return st;
}

static vxk_image_desc grid(int64_t side, int64_t slices, double millimetres)
{
    const double pitch = millimetres / (double)side;
    vxk_image_desc desc = {.type = VXK_F32,
                           .size = {side, side, slices},
                           .geometry = {.spacing = {pitch, pitch, pitch}}};
    desc.geometry = vxk_geometry_centred(&desc, 3);
    return desc;
}

static vxk_status create_images(bench *b, work *w)
{
    vxk_status st;
    vxk_image *noise = NULL;
    const vxk_image_desc volume = grid(w->side, w->side, VOLUME_MM);
    const vxk_image_desc stack = grid(w->side, w->views, DETECTOR_MM);
    TRY(bench_noise(b, w->side, w->side, w->views, 1, &noise));
    TRY(vxk_image_view(noise, &stack.geometry, &w->noise));
    TRY(vxk_image_create(b->ctx, &volume, &w->ball));
    TRY(vxk_image_create(b->ctx, &volume, &w->volume));
    TRY(vxk_image_create(b->ctx, &stack, &w->ball_views));
    TRY(vxk_image_create(b->ctx, &stack, &w->stack));
    st = vxk_phantom_draw(w->ball, &BALL, 1);
done:
    vxk_image_release(noise);
    return st;
}

typedef struct scan_case {
    const char *name;
    vxk_status (*run)(vxk_context *, void *);
    vxk_status (*check)(vxk_context *, const work *);
    int projections; /* Forwards or back, if there are several. */
    double tilt; /* In degrees. A tilted detector rules out the fast path for upright columns. */
} scan_case;

static const scan_case CASES[] = {
    {.name = "back projection", .run = run_back, .check = check_back},
    {.name = "fdk", .run = run_fdk, .check = check_ball},
    {.name = "sart pass", .run = run_sart, .check = check_ball, .projections = 2},
    {.name = "forward projection", .run = run_forward, .check = check_forward},
    {.name = "adjoint projection", .run = run_adjoint, .check = check_adjoint},
    {.name = "padded adjoint projection", .run = run_padded_adjoint, .check = check_adjoint},
    {.name = "cgls x5", .run = run_cgls, .check = check_cgls, .projections = 2 * SOLVER_ITERATIONS},
    /* Two more find the steps, and one projects the start. */
    {.name = "tv x5", .run = run_tv, .check = check_ball, .projections = 2 * SOLVER_ITERATIONS + 3},
    {.name = "back projection", .run = run_back, .check = check_back, .tilt = 2},
    {.name = "forward projection", .run = run_forward, .check = check_forward, .tilt = 2},
};

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)output;
    const work *w = state;
    return w->which->check(ctx, w);
}

static vxk_status time_case(bench *b, work *w, const scan_case *which)
{
    vxk_status st;
    const double updates = pow((double)w->side, 3) * (double)w->views;
    const int projections = which->projections ? which->projections : 1;
    bench_case c = {.run = which->run,
                    .check = check,
                    .state = w,
                    .amount = updates,
                    .unit = "G updates/s",
                    .least_flops = FLOPS * updates * projections,
                    .src = which->run == run_fdk ? w->ball_views : NULL,
                    .dst = which->run == run_forward ? &w->stack : &w->volume};
    snprintf(c.name, sizeof c.name, "%s %d^3, %d views%s", which->name, (int)w->side, (int)w->views,
             which->tilt != 0 ? ", tilted" : "");
    if (!bench_wants(b, c.name))
        return VXK_OK;
    if (!w->scan || vxk_scan_views(w->scan)->in_plane_angle != which->tilt) {
        const vxk_scan_view first = {.sid = 750, .sdd = 1200, .in_plane_angle = which->tilt};
        vxk_scan_release(w->scan);
        TRY(vxk_scan_create_orbit(&first, w->views, 360, NULL, &w->scan));
        TRY(vxk_phantom_project(w->ball_views, &BALL, 1, w->scan));
    }
    w->which = which;
    st = bench_time(b, &c);
done:
    return st;
}

static vxk_status time_size(bench *b, int64_t side, int64_t views, size_t first, size_t end)
{
    vxk_status st;
    work w = {.side = side, .views = views};
    TRY(create_images(b, &w));
    for (size_t i = first; i < end; i++)
        TRY(time_case(b, &w, &CASES[i]));
done:
    vxk_scan_release(w.scan);
    vxk_image_release(w.noise);
    vxk_image_release(w.ball);
    vxk_image_release(w.ball_views);
    vxk_image_release(w.volume);
    vxk_image_release(w.stack);
    return st;
}

/* A CPU takes the slower cases at half the size. */
vxk_status bench_conebeam(bench *b)
{
    const size_t all = sizeof CASES / sizeof *CASES, fast_on_a_cpu = 3;
    const size_t split = b->tier == BENCH_CPU ? fast_on_a_cpu : all;
    const vxk_status st = time_size(b, bench_side(b, 3, 32, 256, 512), VIEWS[b->tier], 0, split);
    if (st != VXK_OK || split == all)
        return st;
    return time_size(b, /*side=*/128, /*views=*/90, split, all);
}
