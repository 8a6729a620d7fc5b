/* Deformable registration without its linear stage, of a smooth texture bent by known waves. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    PROBES = 256
};

/* The waves' height, as a share of the side. peers/deformable.py makes the same. */
static const double HEIGHT = 0.03, TEXTURE_SIGMA = 2, TURN = 6.283185307179586;

typedef struct job {
    int64_t side;
    vxk_image *fixed, *moving;
    vxk_deformable_opts opts;
    vxk_field *found;
} job;

/* Each component waves once along the next axis. */
static double true_shift(int64_t side, const int64_t voxel[3], int axis)
{
    return HEIGHT * (double)side * sin(TURN * (double)voxel[(axis + 1) % 3] / (double)side);
}

static vxk_status fill_shifts(vxk_image *component, int64_t side, int axis)
{
    vxk_mapping map = {0};
    const vxk_status st = vxk_image_map(component, VXK_WRITE, &map);
    for (int64_t i = 0; st == VXK_OK && i < side * side * side; i++) {
        const int64_t voxel[3] = {i % side, i / side % side, i / side / side};
        ((float *)map.pixels)[i] = (float)true_shift(side, voxel, axis);
    }
    vxk_image_unmap(&map);
    return st;
}

static vxk_status make_pair(bench *b, job *j)
{
    vxk_status st;
    vxk_image *shifts[3] = {NULL, NULL, NULL};
    const vxk_gaussian_opts blur = {.struct_size = sizeof blur,
                                    .sigma = {TEXTURE_SIGMA, TEXTURE_SIGMA, TEXTURE_SIGMA}};
    const vxk_resample_opts mean_outside = {.struct_size = sizeof mean_outside, .fill = 0.5};
    TRY(bench_noise(b, j->side, j->side, j->side, 1, &j->moving));
    TRY(vxk_gaussian(b->ctx, j->moving, j->moving, &blur));
    for (int a = 0; a < 3; a++) {
        TRY(vxk_image_create_like(NULL, j->moving, VXK_F32, &shifts[a]));
        TRY(fill_shifts(shifts[a], j->side, a));
    }
    TRY(vxk_image_create_like(b->ctx, j->moving, VXK_F32, &j->fixed));
    st = vxk_resample_field(b->ctx, j->fixed, j->moving, (const vxk_image *const *)shifts, NULL,
                            &mean_outside);
done:
    for (int a = 0; a < 3; a++)
        vxk_image_release(shifts[a]);
    return st;
}

static vxk_status run_job(vxk_context *ctx, void *state)
{
    job *j = state;
    vxk_deformable_result result = {.struct_size = sizeof result};
    vxk_field_release(j->found);
    return vxk_register_deformable(ctx, j->fixed, j->moving, &j->opts, &j->found, &result);
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx;
    const job *j = state;
    vxk_status st;
    double error = 0;
    for (int probe = 0; probe < PROBES; probe++) {
        int64_t voxel[3];
        bench_probe((int64_t[]){j->side, j->side, j->side}, probe, 0.2, voxel);
        double point[3] = {(double)voxel[0], (double)voxel[1], (double)voxel[2]};
        TRY(vxk_field_map_points(j->found, point, 1, point));
        for (int a = 0; a < 3; a++)
            point[a] -= (double)voxel[a] + true_shift(j->side, voxel, a);
        error += hypot(point[0], hypot(point[1], point[2])) / PROBES;
    }
    TRY(bench_expect(error, 0, 0.3));
    st = bench_add_probes(output, vxk_field_component(j->found, 0));
done:
    return st;
}

vxk_status bench_deformable(bench *b)
{
    static const char *const presets[] = {"one modality", "two modalities"};
    vxk_status st = VXK_OK;
    /* As many voxels as a brain of 160 x 192 x 224; on a CPU, an eighth of that. */
    job j = {.side = bench_side(b, 3, 24, 96, 192),
             .opts = {.struct_size = sizeof j.opts, .linear = VXK_LINEAR_NONE}};
    for (int preset = 0; preset < 2; preset++) {
        bench_case c = {.run = run_job, .check = check, .state = &j};
        snprintf(c.name, sizeof c.name, "deformable %d^3, %s", (int)j.side, presets[preset]);
        if (!bench_wants(b, c.name))
            continue;
        if (!j.fixed)
            TRY(make_pair(b, &j));
        j.opts.preset = preset;
        TRY(bench_time(b, &c));
    }
done:
    vxk_image_release(j.fixed);
    vxk_image_release(j.moving);
    vxk_field_release(j.found);
    return st;
}
