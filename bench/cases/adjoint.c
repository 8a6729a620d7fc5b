/* The adjoints of the Gaussian and of resampling, and the derivatives of resampling. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

typedef struct work {
    vxk_image *x, *y;   /* The forward operation's input, and an image like its output. */
    vxk_image *result;  /* The adjoint of y. */
    vxk_image *forward; /* For the checks. */
    vxk_image *by_transform;
    vxk_field *field, *by_field;
    vxk_chain *chain;
    vxk_transform turn;
    vxk_gaussian_opts blur;
    vxk_resample_opts sampling;
} work;

static vxk_status blur_adjoint(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_gaussian_adjoint(ctx, w->result, w->y, &w->blur);
}

static vxk_status resample_adjoint(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_resample_adjoint(ctx, w->result, w->y, w->chain, &w->sampling);
}

static vxk_status differentiate(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_resample_derivatives(ctx, w->by_field, w->by_transform, w->y, w->x, w->field,
                                    &w->turn, &w->sampling);
}

/* Overwrites `a`. */
static vxk_status mean_product(vxk_context *ctx, vxk_image *a, const vxk_image *b, double *mean)
{
    vxk_statistics s = {.struct_size = sizeof s};
    vxk_status st = vxk_multiply(ctx, a, a, b);
    if (st == VXK_OK)
        st = vxk_image_statistics(ctx, a, &s);
    *mean = s.mean;
    return st;
}

static vxk_status compare_products(vxk_context *ctx, const work *w)
{
    vxk_status st;
    double got, want;
    TRY(mean_product(ctx, w->result, w->x, &got));
    TRY(mean_product(ctx, w->forward, w->y, &want));
    st = bench_expect(got, want, 1e-6);
done:
    return st;
}

static vxk_status check_blur(vxk_context *ctx, void *state, json_t *output)
{
    (void)output;
    const work *w = state;
    const vxk_status st = vxk_gaussian(ctx, w->forward, w->x, &w->blur);
    return st == VXK_OK ? compare_products(ctx, w) : st;
}

static vxk_status check_resampling(vxk_context *ctx, void *state, json_t *output)
{
    (void)output;
    const work *w = state;
    const vxk_status st = vxk_resample_chain(ctx, w->forward, w->x, w->chain, &w->sampling);
    return st == VXK_OK ? compare_products(ctx, w) : st;
}

/* Moving all the field along x moves the translation along the transform's first column. */
static vxk_status check_derivatives(vxk_context *ctx, void *state, json_t *output)
{
    (void)output;
    vxk_status st;
    const work *w = state;
    float rows[3][4];
    vxk_statistics s = {.struct_size = sizeof s};
    TRY(vxk_image_get_pixels(w->by_transform, rows, sizeof rows));
    TRY(vxk_image_statistics(ctx, vxk_field_component(w->by_field, 0), &s));
    double along_column = 0;
    for (int r = 0; r < 3; r++)
        along_column += rows[r][3] * w->turn.m[r][0];
    st = bench_expect(along_column, s.sum, 1e-4 * sqrt((double)s.count));
done:
    return st;
}

/* Smooth displacements of a few voxels, and then a small turn. */
static vxk_status make_motion(bench *b, work *w, int64_t side)
{
    vxk_status st;
    const vxk_image_desc desc = vxk_image_describe(w->x);
    const vxk_gaussian_opts smooth = {.struct_size = sizeof smooth, .sigma = {4, 4, 4}};
    const double middle = (double)side / 2;
    TRY(vxk_field_create(b->ctx, &desc, 3, &w->field));
    TRY(vxk_field_create(b->ctx, &desc, 3, &w->by_field));
    for (int a = 0; a < 3; a++) {
        vxk_image *component = vxk_field_component(w->field, a);
        TRY(vxk_gaussian(b->ctx, component, a % 2 ? w->y : w->x, &smooth));
        TRY(vxk_scale(b->ctx, component, component, 100 + 20 * a, -50 - 10 * a));
    }
    w->turn = vxk_transform_rigid((double[]){0.03, -0.05, 0.04}, (double[]){middle, middle, middle},
                                  (double[3]){0});
    TRY(vxk_chain_create(&w->chain));
    TRY(vxk_chain_append_field(w->chain, w->field, NULL));
    st = vxk_chain_append_transform(w->chain, &w->turn);
done:
    return st;
}

/* `images` is the number of float images that the case must read or write. */
static vxk_status time_case(bench *b, bench_case c, const char *what, const char *how, int images)
{
    const work *w = c.state;
    const double side = (double)vxk_image_describe(w->x).size[0];
    snprintf(c.name, sizeof c.name, "%s %g^3, %s", what, side, how);
    c.amount = side * side * side;
    c.unit = "Gvoxel/s";
    c.least_bytes = c.amount * images * sizeof(float);
    return bench_time(b, &c);
}

static vxk_status time_all(bench *b, work *w)
{
    vxk_status st;
    const bench_case blur = {.run = blur_adjoint, .check = check_blur, .state = w};
    const bench_case spread = {.run = resample_adjoint, .check = check_resampling, .state = w};
    const bench_case slopes = {.run = differentiate, .check = check_derivatives, .state = w};
    TRY(time_case(b, blur, "gaussian adjoint", "mirror, sigma 2", 2));
    w->blur.border = VXK_BORDER_NEAREST;
    TRY(time_case(b, blur, "gaussian adjoint", "nearest, sigma 2", 2));
    TRY(time_case(b, spread, "resample adjoint", "field, linear", 5));
    TRY(time_case(b, slopes, "resample derivatives", "field, linear", 8));
    w->sampling.interpolation = VXK_INTERPOLATE_CUBIC;
    TRY(time_case(b, spread, "resample adjoint", "field, cubic", 5));
    st = time_case(b, slopes, "resample derivatives", "field, cubic", 8);
done:
    return st;
}

vxk_status bench_adjoint(bench *b)
{
    vxk_status st;
    const int64_t side = bench_side(b, 3, 24, 128, 256);
    const vxk_image_desc matrix = {.type = VXK_F32, .size = {4, 3, 1}};
    work w = {.blur = {.struct_size = sizeof w.blur, .sigma = {2, 2, 2}},
              .sampling = {.struct_size = sizeof w.sampling}};
    TRY(bench_noise(b, side, side, side, 1, &w.x));
    TRY(bench_noise(b, side, side, side, 2, &w.y));
    TRY(vxk_image_create_like(b->ctx, w.x, VXK_F32, &w.result));
    TRY(vxk_image_create_like(b->ctx, w.x, VXK_F32, &w.forward));
    TRY(vxk_image_create(b->ctx, &matrix, &w.by_transform));
    TRY(make_motion(b, &w, side));
    st = time_all(b, &w);
done:
    vxk_chain_release(w.chain);
    vxk_field_release(w.field);
    vxk_field_release(w.by_field);
    vxk_image_release(w.by_transform);
    vxk_image_release(w.forward);
    vxk_image_release(w.result);
    vxk_image_release(w.y);
    vxk_image_release(w.x);
    return st;
}
