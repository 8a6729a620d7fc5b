/* The algebra of displacement fields, and resampling through them. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    PROBES = 16,
    MOST_SIDE = 1024,
    EXPONENTIAL_STEPS = 6,
    FLOW_SUBSTEPS = 64 /* Of the reference. */
};

/* In voxels, and radians a voxel: the size and the steepness of a registration's result. */
static const double AMPLITUDE = 4, WAVE_NUMBER = 0.08;
static const double FIELD_BYTES = 3 * sizeof(float);

typedef struct work {
    vxk_image_desc grid;
    vxk_field *inner, *outer, *coarse, *result;
    vxk_chain *chain; /* The mapping of the present case. */
    vxk_image *image, *labels, *warped;
    vxk_image *output; /* `warped`, or the result's x. */
} work;

/* Component c is AMPLITUDE sin(k p[c] + phase) cos(k (p[c + 1] + p[c + 2]) / 2). */
static vxk_status make_waves(bench *b, const vxk_image_desc *grid, double phase, vxk_field **field)
{
    vxk_status st;
    vxk_mapping map = {0};
    const int64_t n = grid->size[0];
    const double step = grid->geometry.spacing[0], start = grid->geometry.origin[0];
    float sines[MOST_SIDE] = {0}, cosines[2 * MOST_SIDE] = {0};
    if (n > MOST_SIDE) {
        vxk_set_error("fields of side %d are too large to time", (int)n);
        return VXK_ERR_ARG;
    }
    for (int64_t i = 0; i < 2 * n; i++) {
        cosines[i] = (float)cos(WAVE_NUMBER * (start + step * (double)i / 2));
        if (i < n)
            sines[i] = (float)(AMPLITUDE * sin(WAVE_NUMBER * (start + step * (double)i) + phase));
    }
    TRY(vxk_field_create(b->ctx, grid, 3, field));
    for (int c = 0; c < 3; c++) {
        TRY(vxk_image_map(vxk_field_component(*field, c), VXK_WRITE, &map));
        float *out = map.pixels;
        for (int64_t z = 0; z < n; z++)
            for (int64_t y = 0; y < n; y++)
                for (int64_t x = 0; x < n; x++) {
                    const int64_t own = ((const int64_t[]){x, y, z})[c];
                    *out++ = sines[own] * cosines[x + y + z - own];
                }
        vxk_image_unmap(&map);
    }
done:
    return st;
}

/* Cubes of 8 voxels. */
static double label_at(const double p[3])
{
    return fmod(floor(p[0] / 8) + 3 * floor(p[1] / 8) + 5 * floor(p[2] / 8), 16);
}

static vxk_status make_labels(bench *b, work *w)
{
    vxk_status st;
    vxk_mapping map = {0};
    const int64_t n = w->grid.size[0];
    TRY(vxk_image_create(b->ctx, &w->grid, &w->labels));
    TRY(vxk_image_map(w->labels, VXK_WRITE, &map));
    float *out = map.pixels;
    for (int64_t z = 0; z < n; z++)
        for (int64_t y = 0; y < n; y++)
            for (int64_t x = 0; x < n; x++)
                *out++ = (float)((x / 8 + 3 * (y / 8) + 5 * (z / 8)) % 16);
done:
    vxk_image_unmap(&map);
    return st;
}

static vxk_status warp(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_resample_chain(ctx, w->warped, w->image, w->chain, NULL);
}

static vxk_status warp_labels(vxk_context *ctx, void *state)
{
    const work *w = state;
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_LABELS};
    return vxk_resample_chain(ctx, w->warped, w->labels, w->chain, &o);
}

static vxk_status flatten(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_field_from_chain(ctx, w->result, w->chain);
}

static vxk_status invert(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_field_invert(ctx, w->result, w->inner, NULL, NULL);
}

static vxk_status exponentiate(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_field_exponentiate(ctx, w->result, w->inner, NULL);
}

static vxk_status jacobian(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_field_jacobian(ctx, w->warped, w->inner);
}

/* Each of the following gives the output at node `p`, by moving points on the host. */

static vxk_status want_warped(const work *w, const double p[3], double *want)
{
    vxk_mapping in;
    double q[3];
    vxk_status st;
    TRY(vxk_chain_map_points(w->chain, p, 1, q));
    TRY(vxk_image_map(w->image, VXK_READ, &in));
    *want = 0;
    for (int corner = 0; corner < 8; corner++) {
        double weight = 1;
        int64_t at = 0;
        for (int a = 2; a >= 0; a--) {
            const double tap = floor(q[a]) + (corner >> a & 1);
            weight *= 1 - fabs(q[a] - tap);
            at = at * w->grid.size[a] + (int64_t)tap;
        }
        *want += weight * ((const float *)in.pixels)[at];
    }
    vxk_image_unmap(&in);
done:
    return st;
}

/* Where cubes meet, the heaviest is the nearest. */
static vxk_status want_label(const work *w, const double p[3], double *want)
{
    double q[3] = {0};
    const vxk_status st = vxk_chain_map_points(w->chain, p, 1, q);
    *want = label_at((double[]){q[0] + 0.5, q[1] + 0.5, q[2] + 0.5});
    return st;
}

static vxk_status want_flattened(const work *w, const double p[3], double *want)
{
    double q[3] = {0};
    const vxk_status st = vxk_chain_map_points(w->chain, p, 1, q);
    *want = q[0] - p[0];
    return st;
}

static vxk_status want_inverse(const work *w, const double p[3], double *want)
{
    vxk_status st = VXK_OK;
    double q[3] = {p[0], p[1], p[2]}, moved[3];
    for (int step = 0; step < 40; step++) {
        TRY(vxk_chain_map_points(w->chain, q, 1, moved));
        for (int a = 0; a < 3; a++)
            q[a] -= moved[a] - p[a];
    }
    *want = q[0] - p[0];
done:
    return st;
}

static vxk_status want_flow(const work *w, const double p[3], double *want)
{
    vxk_status st = VXK_OK;
    double q[3] = {p[0], p[1], p[2]}, middle[3], moved[3];
    for (int step = 0; step < FLOW_SUBSTEPS; step++) {
        TRY(vxk_chain_map_points(w->chain, q, 1, moved));
        for (int a = 0; a < 3; a++)
            middle[a] = q[a] + (moved[a] - q[a]) / (2 * FLOW_SUBSTEPS);
        TRY(vxk_chain_map_points(w->chain, middle, 1, moved));
        for (int a = 0; a < 3; a++)
            q[a] += (moved[a] - middle[a]) / FLOW_SUBSTEPS;
    }
    *want = q[0] - p[0];
done:
    return st;
}

static vxk_status want_jacobian(const work *w, const double p[3], double *want)
{
    vxk_status st;
    double ends[3][2][3], m[3][3];
    for (int i = 0; i < 18; i++)
        ends[i / 6][i / 3 % 2][i % 3] = p[i % 3] + (i / 6 == i % 3) * (i / 3 % 2 ? 1 : -1);
    TRY(vxk_chain_map_points(w->chain, (double *)ends, 6, (double *)ends));
    for (int i = 0; i < 9; i++)
        m[i / 3][i % 3] = (ends[i / 3][1][i % 3] - ends[i / 3][0][i % 3]) / 2;
    *want = 0;
    for (int c = 0; c < 3; c++)
        *want += m[0][c] *
                 (m[1][(c + 1) % 3] * m[2][(c + 2) % 3] - m[1][(c + 2) % 3] * m[2][(c + 1) % 3]);
done:
    return st;
}

typedef enum mapping {
    BY_INNER,
    BY_BOTH,
    BY_COARSE,
    BY_COARSE_TURN_OUTER
} mapping;

typedef struct field_case {
    const char *name, *detail;
    vxk_status (*run)(vxk_context *ctx, void *state);
    vxk_status (*want)(const work *w, const double p[3], double *want);
    mapping mapping;
    bool gives_field;
    double fields_moved, images_moved; /* The least, read and written. */
    double tolerance;
} field_case;

static const field_case CASES[] = {
    {"warp", ", linear", warp, want_warped, BY_INNER, false, 1, 2, 1e-5},
    {"warp", ", labels", warp_labels, want_label, BY_INNER, false, 1, 2, 1e-9},
    {"warp", ", two fields and a turn", warp, want_warped, BY_COARSE_TURN_OUTER, false, 1.125, 2,
     1e-5},
    {"compose", "", flatten, want_flattened, BY_BOTH, true, 3, 0, 1e-5},
    {"regrid", ", from half", flatten, want_flattened, BY_COARSE, true, 1.125, 0, 1e-5},
    {"invert", "", invert, want_inverse, BY_INNER, true, 2, 0, 2e-3},
    {"exponentiate", "", exponentiate, want_flow, BY_INNER, true, 2 * EXPONENTIAL_STEPS, 0, 0.01},
    {"jacobian", "", jacobian, want_jacobian, BY_INNER, false, 1, 1, 1e-5},
};

typedef struct timed {
    work work; /* First, since the cases take this for it. */
    const field_case *which;
} timed;

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const timed *t = state;
    vxk_status st;
    vxk_mapping out = {0};
    TRY(vxk_image_map(t->work.output, VXK_READ, &out));
    for (int probe = 0; probe < PROBES; probe++) {
        int64_t voxel[3];
        double want = NAN;
        const int64_t at = bench_probe(t->work.grid.size, probe, 0.4, voxel);
        const double p[3] = {(double)voxel[0], (double)voxel[1], (double)voxel[2]};
        TRY(t->which->want(&t->work, p, &want));
        TRY(bench_expect(((const float *)out.pixels)[at], want, t->which->tolerance));
    }
done:
    vxk_image_unmap(&out);
    return st;
}

static vxk_status make_chain(work *w, mapping by)
{
    vxk_status st;
    const double middle = (double)w->grid.size[0] / 2;
    const vxk_transform turn = vxk_transform_rigid(
        (double[]){0.05, 0.1, 0.15}, (double[]){middle, middle, middle}, (double[3]){0});
    vxk_chain_release(w->chain);
    TRY(vxk_chain_create(&w->chain));
    TRY(vxk_chain_append_field(w->chain, by == BY_INNER || by == BY_BOTH ? w->inner : w->coarse,
                               NULL));
    if (by == BY_COARSE_TURN_OUTER)
        TRY(vxk_chain_append_transform(w->chain, &turn));
    if (by == BY_BOTH || by == BY_COARSE_TURN_OUTER)
        TRY(vxk_chain_append_field(w->chain, w->outer, NULL));
done:
    return st;
}

static vxk_status time_one(bench *b, timed *t)
{
    const field_case *which = t->which;
    work *w = &t->work;
    const double voxels = pow((double)w->grid.size[0], 3);
    const double bytes = which->fields_moved * FIELD_BYTES + which->images_moved * sizeof(float);
    bench_case c = {.run = which->run,
                    .check = check,
                    .state = t,
                    .amount = voxels,
                    .unit = "Gvoxel/s",
                    .least_bytes = bytes * voxels,
                    .dst = &w->output};
    snprintf(c.name, sizeof c.name, "field %s %d^3%s", which->name, (int)w->grid.size[0],
             which->detail);
    w->output = which->gives_field ? vxk_field_component(w->result, 0) : w->warped;
    const vxk_status st = make_chain(w, which->mapping);
    return st == VXK_OK ? bench_time(b, &c) : st;
}

vxk_status bench_field(bench *b)
{
    vxk_status st;
    timed t = {0};
    work *w = &t.work;
    const int64_t n = bench_side(b, 3, 32, 128, 256), half = (n + 1) / 2;
    vxk_image_desc coarse;
    TRY(bench_noise(b, n, n, n, 1, &w->image));
    w->grid = vxk_image_describe(w->image);
    TRY(vxk_grid_with_size(&w->grid, (int64_t[]){half, half, half}, &coarse));
    TRY(make_waves(b, &w->grid, 0, &w->inner));
    TRY(make_waves(b, &w->grid, 1, &w->outer));
    TRY(make_waves(b, &coarse, 2, &w->coarse));
    TRY(make_labels(b, w));
    TRY(vxk_field_create(b->ctx, &w->grid, 3, &w->result));
    TRY(vxk_image_create(b->ctx, &w->grid, &w->warped));
    for (t.which = CASES; t.which < CASES + sizeof CASES / sizeof *CASES; t.which++)
        TRY(time_one(b, &t));
done:
    vxk_chain_release(w->chain);
    vxk_field_release(w->inner);
    vxk_field_release(w->outer);
    vxk_field_release(w->coarse);
    vxk_field_release(w->result);
    vxk_image_release(w->image);
    vxk_image_release(w->labels);
    vxk_image_release(w->warped);
    return st;
}
