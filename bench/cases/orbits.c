/* FDK of a helix, of a cylindrical detector and of an object wider than the detector; of a few
 * slices; and the ramp filter alone, on both sides of the lengths at which it turns to FFTs. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TURN = 360, /* Views. */
    PROBES = 16,
    FLOPS = 10 /* Of one update, as for a circle. */
};

static const double SID = 750, SDD = 1200, VOLUME_MM = 256, DETECTOR_MM = 512;

typedef struct orbit_case {
    const char *name;
    int turns; /* Of a helix of pitch 1, whose rows are a quarter of its columns. */
    double detector_radius, object_radius;
} orbit_case;

static const orbit_case CASES[] = {
    {.name = "helix", .turns = 5, .object_radius = 110},
    {.name = "cylinder", .detector_radius = 1200, .object_radius = 110},
    {.name = "truncated", .object_radius = 200},
};

typedef struct work {
    vxk_scan *scan;
    vxk_image *src, *dst;
} work;

static void release_work(work *w)
{
    vxk_scan_release(w->scan);
    vxk_image_release(w->src);
    vxk_image_release(w->dst);
}

static vxk_status run_fdk(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_fdk(ctx, w->dst, w->src, w->scan, NULL);
}

static vxk_status check_density(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    vxk_status st;
    const work *w = state;
    const vxk_image_desc desc = vxk_image_describe(w->dst);
    vxk_mapping map = {0};
    int64_t at[3];
    TRY(vxk_image_map(w->dst, VXK_READ, &map));
    for (int probe = 0; probe < PROBES; probe++)
        TRY(bench_expect(((const float *)map.pixels)[bench_probe(desc.size, probe, 0.3, at)], 1,
                         0.05));
done:
    vxk_image_unmap(&map);
    return st;
}

static vxk_status create_scan(const orbit_case *which, int64_t count, vxk_scan **scan)
{
    const vxk_scan_opts o = {.struct_size = sizeof o, .detector_radius = which->detector_radius};
    const double feed = which->turns ? DETECTOR_MM / 4 * SID / SDD : 0;
    vxk_scan_view *views = calloc((size_t)count, sizeof *views);
    for (int64_t i = 0; views && i < count; i++) {
        const double turn = ((double)i - (double)count / 2) / TURN;
        views[i] = (vxk_scan_view){.sid = SID, .sdd = SDD, .gantry_angle = 360 * turn};
        views[i].source_offset[1] = views[i].detector_offset[1] = feed * turn;
    }
    const vxk_status st = vxk_scan_create(views, count, &o, scan);
    free(views);
    return st;
}

static vxk_status create_centred(bench *b, const int64_t size[3], double pitch, vxk_image **image)
{
    vxk_image_desc desc = {.type = VXK_F32,
                           .size = {size[0], size[1], size[2]},
                           .geometry = {.spacing = {pitch, pitch, pitch}}};
    desc.geometry = vxk_geometry_centred(&desc, 3);
    return vxk_image_create(b->ctx, &desc, image);
}

static vxk_status time_orbit(bench *b, const orbit_case *which)
{
    vxk_status st;
    work w = {0};
    const int64_t n = bench_side(b, 3, 32, 128, 512),
                  views = which->turns ? which->turns * TURN : TURN;
    const vxk_ellipsoid rod = {.density = 1,
                               .radii = {which->object_radius, 1e4, which->object_radius}};
    const double updates = pow((double)n, 3) * TURN; /* Each voxel is seen for about a turn. */
    bench_case c = {.run = run_fdk,
                    .check = check_density,
                    .state = &w,
                    .amount = updates,
                    .unit = "G updates/s",
                    .least_flops = FLOPS * updates};
    snprintf(c.name, sizeof c.name, "fdk %d^3, %d views, %s", (int)n, (int)views, which->name);
    if (!bench_wants(b, c.name))
        return VXK_OK;
    TRY(create_scan(which, views, &w.scan));
    TRY(create_centred(b, (int64_t[]){n, which->turns ? n / 4 : n, views}, DETECTOR_MM / (double)n,
                       &w.src));
    TRY(create_centred(b, (int64_t[]){n, n, n}, VOLUME_MM / (double)n, &w.dst));
    TRY(vxk_phantom_project(w.src, &rod, 1, w.scan));
    st = bench_time(b, &c);
done:
    release_work(&w);
    return st;
}

/* A few slices, from just their rows as in a fan beam, or from a square detector. */
static vxk_status time_slices(bench *b, int64_t slices, bool from_all_rows)
{
    vxk_status st;
    work w = {0};
    const int64_t n = bench_side(b, 3, 32, 256, 512), rows = from_all_rows ? n : slices;
    const vxk_ellipsoid rod = {.density = 1, .radii = {110, 1e4, 110}};
    const double updates = (double)(n * n * slices * TURN);
    bench_case c = {.run = run_fdk,
                    .check = check_density,
                    .state = &w,
                    .amount = updates,
                    .unit = "G updates/s",
                    .least_flops = FLOPS * updates};
    snprintf(c.name, sizeof c.name, "fdk %d^2 x %d, %d views of %d x %d", (int)n, (int)slices, TURN,
             (int)n, (int)rows);
    if (!bench_wants(b, c.name))
        return VXK_OK;
    TRY(create_scan(&(orbit_case){0}, TURN, &w.scan));
    TRY(create_centred(b, (int64_t[]){n, rows, TURN}, DETECTOR_MM / (double)n, &w.src));
    TRY(create_centred(b, (int64_t[]){n, slices, n}, VOLUME_MM / (double)n, &w.dst));
    TRY(vxk_phantom_project(w.src, &rod, 1, w.scan));
    st = bench_time(b, &c);
done:
    release_work(&w);
    return st;
}

static vxk_status run_ramp(vxk_context *ctx, void *state)
{
    const work *w = state;
    const vxk_ramp_opts o = {.struct_size = sizeof o, .row_ends = VXK_ROW_ENDS_ZERO};
    return vxk_ramp_filter(ctx, w->dst, w->src, &o);
}

static vxk_status check_ramp(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    vxk_status st;
    const work *w = state;
    const vxk_image_desc desc = vxk_image_describe(w->dst);
    vxk_mapping map = {0};
    TRY(vxk_image_map(w->dst, VXK_READ, &map));
    for (int probe = 0; probe < PROBES; probe++) {
        int64_t at[3];
        const int64_t index = bench_probe(desc.size, probe, 0, at);
        double want = bench_uniform(1, index) / 4;
        for (int64_t u = (at[0] + 1) % 2; u < desc.size[0]; u += 2)
            want -= bench_uniform(1, index - at[0] + u) / pow(M_PI * (double)(u - at[0]), 2);
        TRY(bench_expect(((const float *)map.pixels)[index], want, 1e-5));
    }
done:
    vxk_image_unmap(&map);
    return st;
}

static vxk_status time_ramp(bench *b, int64_t columns)
{
    vxk_status st;
    work w = {0};
    const int64_t side = bench_side(b, 2, 8, 64, 256);
    const double pixels = (double)(columns * side * side);
    bench_case c = {.run = run_ramp,
                    .check = check_ramp,
                    .state = &w,
                    .amount = pixels,
                    .unit = "G pixels/s",
                    .least_bytes = BENCH_FILTER_BYTES * pixels};
    snprintf(c.name, sizeof c.name, "ramp filter %d x %d^2", (int)columns, (int)side);
    if (!bench_wants(b, c.name))
        return VXK_OK;
    TRY(bench_noise(b, columns, side, side, 1, &w.src));
    TRY(vxk_image_create_like(b->ctx, w.src, VXK_F32, &w.dst));
    st = bench_time(b, &c);
done:
    release_work(&w);
    return st;
}

vxk_status bench_orbits(bench *b)
{
    static const int64_t columns[] = {128, 512, 1023, 1024, 2048};
    vxk_status st = VXK_OK;
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        TRY(time_orbit(b, &CASES[i]));
    for (int i = 0; i < 4 && b->tier != BENCH_GPU; i++) /* A GPU only waits for the host. */
        TRY(time_slices(b, i % 2 ? 16 : 1, i / 2));
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        TRY(time_ramp(b, columns[i]));
done:
    return st;
}
