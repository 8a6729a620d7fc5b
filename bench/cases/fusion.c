/* Six light-sheet views of 16-bit pixels, 60 degrees apart about y, fused into a cube. Their planes
 * lie three voxels apart, and each covers as much as the cube does. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    VIEWS = 6,
    PLANE_STEP = 3,
    BLEND_WIDTH = 40,
    BRIGHTEST = 4096,
    PROBES = 512
};

static const double PI = 3.14159265358979323846;

/* bench_uniform(), made where it is used: the views have two billion voxels. */
static const char NOISE_KERNEL[] =
    "VXK_KERNEL void noise_u16(VXK_GLOBAL ushort *dst, vxk_layout l, uint seed)\n"
    "{\n"
    "    VXK_FOR_ROWS(y, z, l) VXK_FOR_X(i, l.nx) {\n"
    "        uint x = (uint)(vxk_row(l, y, z) + i) + seed * 0x9e3779b9u;\n"
    "        x = (x ^ x >> 16) * 0x7feb352du;\n"
    "        x = (x ^ x >> 15) * 0x846ca68bu;\n"
    "        dst[vxk_row(l, y, z) + i] = (ushort)((x ^ x >> 16) >> 20);\n"
    "    }\n"
    "}\n";

typedef struct fused {
    vxk_image_desc view, grid;
    vxk_image *images[VIEWS], *dst;
    vxk_transform transforms[VIEWS];
    vxk_fusion *fusion;
} fused;

static vxk_status run(vxk_context *ctx, void *state)
{
    const fused *f = state;
    const vxk_sink sink = {.struct_size = sizeof sink, .image = f->dst};
    return vxk_fuse(ctx, &sink, f->fusion, NULL, NULL, NULL);
}

/* Returns the weight of a view at a point of the grid. */
static double sample(const fused *f, int view, const int64_t at[3], double *value)
{
    const int64_t *n = f->view.size;
    double p[3] = {(double)at[0], (double)at[1], (double)at[2]}, weight = 1;
    vxk_transform_point(&f->transforms[view], p, p);
    for (int a = 0; a < 3; a++) {
        const double spacing = f->view.geometry.spacing[a];
        p[a] /= spacing;
        const double inside = fmin(p[a] + 0.5, (double)n[a] - 0.5 - p[a]);
        weight *= pow(sin(PI / 2 * fmin(fmax(inside * spacing / BLEND_WIDTH, 0), 1)), 2);
    }
    *value = 0;
    for (int corner = 0; corner < 8; corner++) {
        int64_t place = 0;
        double share = 1;
        for (int a = 2; a >= 0; a--) {
            const double index = floor(p[a]) + (corner >> a & 1);
            share *= 1 - fabs(p[a] - index);
            place = place * n[a] + (int64_t)fmin(fmax(index, 0), (double)(n[a] - 1));
        }
        *value += share * floor((double)BRIGHTEST * bench_uniform((uint32_t)view + 1, place));
    }
    return weight;
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx;
    const fused *f = state;
    vxk_status st;
    vxk_mapping out = {0};
    /* For the peers. bench_add_probes() takes only floats. */
    json_t *places = json_array(), *values = json_array();
    json_object_set_new(output, "places", places);
    json_object_set_new(output, "values", values);
    TRY(vxk_image_map(f->dst, VXK_READ, &out));
    for (int probe = 0; probe < PROBES; probe++) {
        int64_t at[3];
        const int64_t place = bench_probe(f->grid.size, probe, 0, at);
        double sum = 0, total = 0, value;
        for (int view = 0; view < VIEWS; view++) {
            const double weight = sample(f, view, at, &value);
            sum += weight * value;
            total += weight;
        }
        const uint16_t got = ((const uint16_t *)out.pixels)[place];
        json_array_append_new(places, json_integer(place));
        json_array_append_new(values, json_real(got));
        /* Rounding to a whole number, and float's error on the way. */
        TRY(bench_expect(got, total > 0 ? sum / total : 0, 0.52));
    }
done:
    vxk_image_unmap(&out);
    return st;
}

static vxk_status prepare(bench *b, fused *f)
{
    vxk_status st;
    vxk_kernel *noise = NULL;
    vxk_fusion_view views[VIEWS];
    const double middle = (double)(f->grid.size[0] - 1) / 2, centre[3] = {middle, middle, middle};
    const vxk_kernel_opts portable = {.struct_size = sizeof portable,
                                      .language = VXK_LANGUAGE_PORTABLE};
    TRY(vxk_kernel_create(b->ctx, NOISE_KERNEL, "noise_u16", &portable, &noise));
    for (int v = 0; v < VIEWS; v++) {
        TRY(vxk_image_create(NULL, &f->view, &f->images[v]));
        const vxk_arg args[] = {vxk_arg_image(f->images[v], VXK_WRITE),
                                vxk_arg_u32((uint32_t)v + 1)};
        TRY(vxk_kernel_launch_over(noise, f->images[v], args, 2));
        /* No stage turns about exactly y, or exactly through the middle. */
        const double tilt = 0.01 * v, shift[3] = {0.3 * v, 0.2 * v, -0.1 * v};
        const vxk_transform tilted = vxk_transform_rigid((double[]){tilt, 0, 0}, centre, shift);
        const vxk_transform turned =
            vxk_transform_rigid((double[]){0, 2 * PI * v / VIEWS, 0}, centre, (double[3]){0});
        f->transforms[v] = vxk_transform_compose(&turned, &tilted);
        views[v] = (vxk_fusion_view){
            .struct_size = sizeof views[v], .image = f->images[v], .transform = &f->transforms[v]};
    }
    const vxk_fusion_opts opts = {
        .struct_size = sizeof opts, .grid = &f->grid, .blend_width = BLEND_WIDTH};
    TRY(vxk_fusion_create(views, VIEWS, &opts, &f->fusion));
    st = vxk_image_create(NULL, &f->grid, &f->dst);
done:
    vxk_kernel_release(noise);
    return st;
}

vxk_status bench_fusion(bench *b)
{
    vxk_status st;
    const int64_t n = bench_side(b, 3, 36, 256, 1024), planes = (n + PLANE_STEP - 1) / PLANE_STEP;
    fused f = {
        .view = {.type = VXK_U16, .size = {n, n, planes}, .geometry.spacing = {1, 1, PLANE_STEP}},
        .grid = {.type = VXK_U16, .size = {n, n, n}}};
    bench_case c = {.run = run,
                    .check = check,
                    .state = &f,
                    .amount = (double)(n * n * n),
                    .unit = "Gvoxel/s",
                    .least_bytes = (double)(n * n * (n + VIEWS * planes)) * sizeof(uint16_t)};
    snprintf(c.name, sizeof c.name, "fusion of %d views into %d^3", VIEWS, (int)n);
    if (!bench_wants(b, c.name))
        return VXK_OK;
    TRY(prepare(b, &f));
    st = bench_time(b, &c);
done:
    vxk_fusion_release(f.fusion);
    vxk_image_release(f.dst);
    for (int v = 0; v < VIEWS; v++)
        vxk_image_release(f.images[v]);
    return st;
}
