/* Jobs from counts to a volume: the right densities, whichever way and under any budget. */
#include "common/base.h"
#include "common/ops/rawct/host_memory.h"
#include "scene.h"
#include "support/files.h"

#include <sys/stat.h>

enum {
    COLUMNS = 72,
    ROWS = 10,
    VIEWS = 90,
    FRAME = COLUMNS * ROWS,
    DARK = 100
};

static const scene PARALLEL = {.size = {COLUMNS, ROWS, VIEWS}, .arc = 180, .axis = 38.3};

/* A scan as a detector gives it, behind a callback that counts its work. */
typedef struct recording {
    uint16_t counts[VIEWS][ROWS][COLUMNS];
    vxk_image *flat_image;
    vxk_frames views, flats;
    double drift[VIEWS]; /* As the latest job had it. */
    int64_t rows_read, failing_row;
} recording;

static vxk_status read_rows(void *user, int64_t first_row, int64_t rows, int64_t first,
                            int64_t count, void *pixels, size_t bytes)
{
    recording *r = user;
    if (r->failing_row >= first_row && r->failing_row < first_row + rows) {
        vxk_set_error("the disk is gone");
        return VXK_ERR_IO;
    }
    const size_t band_bytes = (size_t)rows * sizeof r->counts[0][0];
    ck_assert(bytes == band_bytes * (size_t)count && first_row + rows <= ROWS &&
              first + count <= VIEWS);
    for (int64_t i = 0; i < count; i++)
        memcpy((char *)pixels + (size_t)i * band_bytes, r->counts[first + i][first_row],
               band_bytes);
    r->rows_read += rows * count;
    return VXK_OK;
}

/* The gains change from the flats before to those after, the beam flickers, one column is dead, and
 * a flat and a view have zingers. */
static recording *record(const scene *s, vxk_ct_opts *o)
{
    static const int64_t views_before[] = {0, 0, 0, VIEWS};
    recording *r = test_alloc(1, sizeof *r);
    vxk_image *exact = scene_views(s);
    double *integrals = test_values(exact), flats[4][FRAME];
    uint64_t seed = 1;
    for (int p = 0; p < FRAME; p++) {
        const double beam = p % COLUMNS == 8 ? 0 : 20000 + 8000 * test_uniform(&seed);
        const double change = 0.2 * beam * (test_uniform(&seed) - 0.5);
        for (int i = 0; i < 4; i++)
            flats[i][p] = DARK + beam + (i == 3 ? change : 0);
        for (int v = 0; v < VIEWS; v++) {
            const double now = (beam + change * (v + 0.5) / VIEWS) * (1 + 0.1 * sin(v));
            r->counts[v][p / COLUMNS][p % COLUMNS] =
                (uint16_t)lround(DARK + now * exp(-integrals[v * FRAME + p]));
        }
    }
    flats[1][5 * COLUMNS + 30] = r->counts[40][5][44] = 65000;
    r->flat_image =
        test_image(NULL, (vxk_image_desc){.type = VXK_F64, .size = {COLUMNS, ROWS, 4}}, flats[0]);
    r->flats = (vxk_frames){.struct_size = sizeof r->flats, .image = r->flat_image};
    r->views = (vxk_frames){.struct_size = sizeof r->views,
                            .read = read_rows,
                            .user = r,
                            .desc = {.type = VXK_U16, .size = {COLUMNS, ROWS, VIEWS}}};
    r->failing_row = -1;
    *o = (vxk_ct_opts){.struct_size = sizeof *o,
                       .flats = &r->flats,
                       .views_before_flat = views_before,
                       .dark_value = DARK,
                       .arc = s->arc,
                       .source_to_axis = s->first.sid,
                       .source_to_detector = s->first.sdd,
                       .tilt = s->first.in_plane_angle};
    free(integrals);
    vxk_image_release(exact);
    return r;
}

static void discard(recording *r)
{
    vxk_image_release(r->flat_image);
    free(r);
}

static vxk_image *reconstruct(vxk_context *ctx, recording *r, const vxk_ct_opts *o,
                              vxk_ct_info *info)
{
    vxk_ct_job *job = NULL;
    *info = (vxk_ct_info){.struct_size = sizeof *info};
    assert_ok(vxk_ct_job_create(ctx, &r->views, o, &job));
    assert_ok(vxk_ct_job_info(job, info));
    const vxk_sink sink = {.struct_size = sizeof sink,
                           .image = test_image(NULL, info->volume, NULL)};
    assert_ok(vxk_ct_job_run(job, &sink));
    assert_ok(vxk_ct_job_info(job, info));
    if (info->drift)
        memcpy(r->drift, info->drift, sizeof r->drift);
    vxk_ct_job_release(job);
    return sink.image;
}

/* FDK of the exact chords, which its own tests compare with the balls. */
static void assert_as_if_flawless(vxk_context *ctx, const scene *s, const vxk_image *volume,
                                  double tolerance)
{
    vxk_scan *scan = NULL;
    vxk_image *views = scene_views(s), *best = test_image(ctx, vxk_image_describe(volume), NULL);
    assert_ok(vxk_scan_create_orbit(&s->first, VIEWS, s->arc, NULL, &scan));
    assert_ok(vxk_fdk(ctx, best, views, scan, NULL));
    double *want = test_values(best);
    test_assert_close(volume, want, tolerance);
    free(want);
    vxk_scan_release(scan);
    vxk_image_release(best);
    vxk_image_release(views);
}

START_TEST(flawed_counts_give_the_volume_of_exact_chords)
{
    const scene scenes[] = {
        PARALLEL,
        {.size = {COLUMNS, ROWS, VIEWS},
         .arc = 360,
         .axis = 39.6,
         .first = {.sid = 200, .sdd = 220}},
        {.size = {COLUMNS, ROWS, VIEWS}, .arc = 180, .axis = 37, .first.in_plane_angle = 2}};
    vxk_context *ctx = test_open(_i);
    for (int i = 0; i < 6; i++) {
        const scene *s = &scenes[i / 2];
        vxk_ct_opts o;
        vxk_ct_info info;
        recording *r = record(s, &o);
        o.across = i % 2;
        o.axis = s->axis;
        o.axis_given = 1;
        vxk_image *volume = reconstruct(ctx, r, &o, &info);
        ck_assert(info.volume.size[o.across ? 2 : 1] == ROWS && info.volume.size[0] == COLUMNS);
        ck_assert(info.repairs.dead == (int64_t)ROWS * VIEWS && info.repairs.zingers == 1);
        /* What the zinger hid, and the rounding of counts: 1% of the large ball. */
        assert_as_if_flawless(ctx, s, volume, 2e-4);
        vxk_image_release(volume);
        discard(r);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(budgets_and_blocks_change_nothing)
{
    vxk_context *ctx = test_open(_i);
    for (int way = 0; way < 4; way++) {
        vxk_ct_opts o;
        vxk_ct_info info;
        recording *r = record(&PARALLEL, &o);
        o.across = way % 2;
        o.rings = way / 2;
        o.ring_width = o.rings ? 3 : 0;
        /* Slices between the rows need two each. */
        o.voxel[o.across ? 2 : 1] = 0.45;
        vxk_image *whole = reconstruct(ctx, r, &o, &info);
        ck_assert_double_eq_tol(info.axis.column, PARALLEL.axis, 0.1);
        double *want = test_values(whole);
        o.axis = info.axis.column;
        o.axis_given = 1;
        o.drift = r->drift; /* A small budget surveys fewer rows. */
        o.device_bytes = 1 << 20;
        o.host_bytes = o.across ? 300 << 10 : 400 << 10;
        for (int64_t block = 1; block <= ROWS; block += 3) {
            r->views.band_rows = block;
            vxk_image *parts = reconstruct(ctx, r, &o, &info);
            test_assert_close(parts, want, 1e-6); /* Each band rounds its own coordinates. */
            vxk_image_release(parts);
        }
        free(want);
        vxk_image_release(whole);
        discard(r);
    }
    vxk_context_release(ctx);
}
END_TEST

typedef struct collector {
    double voxels[COLUMNS][ROWS][COLUMNS];
    size_t largest; /* Of the parts, in bytes. */
    int64_t next_slice;
} collector;

static vxk_status collect_box(void *user, const int64_t start[3], const int64_t size[3],
                              const void *pixels, size_t bytes)
{
    collector *c = user;
    const float *next = pixels;
    ck_assert(bytes == (size_t)(size[0] * size[1] * size[2]) * sizeof *next);
    for (int64_t z = start[2]; z < start[2] + size[2]; z++)
        for (int64_t y = start[1]; y < start[1] + size[1]; y++)
            for (int64_t x = start[0]; x < start[0] + size[0]; x++)
                c->voxels[z][y][x] += *next++;
    c->largest = bytes > c->largest ? bytes : c->largest;
    return VXK_OK;
}

static vxk_status collect_slab(void *user, int64_t first, int64_t count, const void *pixels,
                               size_t bytes)
{
    collector *c = user;
    ck_assert_int_eq(first, c->next_slice);
    c->next_slice += count;
    return collect_box(user, (int64_t[]){0, 0, first}, (int64_t[]){COLUMNS, ROWS, count}, pixels,
                       bytes);
}

START_TEST(callbacks_get_a_volume_that_the_host_cannot_hold)
{
    vxk_context *ctx = test_open(_i);
    vxk_ct_opts o;
    vxk_ct_info info;
    recording *r = record(&PARALLEL, &o);
    o.axis = PARALLEL.axis;
    o.axis_given = o.keep_drift = 1;
    vxk_image *whole = reconstruct(ctx, r, &o, &info);
    o.host_bytes = 190000; /* The volume has 207360. */
    vxk_ct_job *job = NULL;
    assert_ok(vxk_ct_job_create(ctx, &r->views, &o, &job));
    for (int takes_boxes = 0; takes_boxes < 2; takes_boxes++) {
        collector *c = test_alloc(1, sizeof *c);
        const vxk_sink sink = {.struct_size = sizeof sink,
                               .write = collect_slab,
                               .user = c,
                               .write_box = takes_boxes ? collect_box : NULL};
        r->rows_read = 0;
        assert_ok(vxk_ct_job_run(job, &sink));
        assert_ok(vxk_ct_job_info(job, &info));
        test_assert_close(whole, c->voxels[0][0], 1e-6); /* As for the budgets above. */
        ck_assert(c->largest < o.host_bytes / 2 && info.repairs.dead == (int64_t)ROWS * VIEWS);
        ck_assert((r->rows_read == (int64_t)ROWS * VIEWS) == takes_boxes);
        free(c);
    }
    vxk_ct_job_release(job);
    vxk_image_release(whole);
    discard(r);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(solvers_go_by_bands_where_the_host_cannot_hold_the_scan)
{
    vxk_context *ctx = test_open(_i);
    for (int method = VXK_CT_SART; method <= VXK_CT_CGLS; method++) {
        vxk_ct_opts o;
        vxk_ct_info info;
        recording *r = record(&PARALLEL, &o);
        o.method = method;
        o.iterations = method == VXK_CT_SART ? 1 : 8;
        o.axis = PARALLEL.axis;
        o.axis_given = 1;
        o.host_bytes = 250000; /* The line integrals have 259200. */
        vxk_image *parts = reconstruct(ctx, r, &o, &info);

        vxk_scan *scan = NULL;
        vxk_image *views = scene_views(&PARALLEL), *whole = test_image(ctx, info.volume, NULL);
        const vxk_sart_opts sart = {.struct_size = sizeof sart, .iterations = o.iterations};
        const vxk_solver_opts cgls = {.struct_size = sizeof cgls, .iterations = o.iterations};
        assert_ok(vxk_scan_create_orbit(&PARALLEL.first, VIEWS, PARALLEL.arc, NULL, &scan));
        assert_ok(method == VXK_CT_SART ? vxk_sart(ctx, whole, views, scan, &sart)
                                        : vxk_cgls(ctx, whole, views, scan, &cgls, NULL));
        double *want = test_values(whole);
        /* As for flawed counts above; CGLS's own steps in each band add 2% of the densest ball. */
        test_assert_close(parts, want, method == VXK_CT_SART ? 2e-4 : 2e-3);
        free(want);
        vxk_scan_release(scan);
        vxk_image_release(whole);
        vxk_image_release(views);
        vxk_image_release(parts);
        discard(r);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(the_limit_of_a_container_is_found)
{
    static const char *const folders[] = {"jobs", "jobs/ours", "memory"};
    for (size_t i = 0; i < VXKI_COUNT(folders); i++)
        ck_assert(!mkdir(test_path(folders[i]), 0700));
    test_save_text("jobs/ours/memory.max", "max\n");
    test_save_text("jobs/memory.max", "5000\n");
    test_save_text("memory/memory.limit_in_bytes", "7000\n");
    static const struct {
        const char *membership;
        uint64_t limit;
    } cases[] = {{"0::/jobs/ours\n", 5000},
                 {"0::/\n", UINT64_MAX},
                 {"5:cpu:/jobs\n4:memory:/docker/unseen\n0::/other\n", 7000}};
    for (size_t i = 0; i < VXKI_COUNT(cases); i++)
        ck_assert(vxki_control_group_limit(test_save_text("cgroup", cases[i].membership),
                                           test_path("")) == cases[i].limit);
    ck_assert(vxki_control_group_limit(test_path("none"), test_path("")) == UINT64_MAX);
}
END_TEST

START_TEST(rows_are_read_only_as_needed)
{
    vxk_context *ctx = test_open(_i);
    vxk_ct_opts o;
    vxk_ct_info info;
    recording *r = record(&PARALLEL, &o);
    o.across = 1;
    r->views.band_rows = ROWS;
    vxk_image_release(reconstruct(ctx, r, &o, &info));
    ck_assert_int_eq(r->rows_read, (int64_t)ROWS * VIEWS); /* The survey's reading is kept. */

    r->views.band_rows = 1;
    r->failing_row = 0;
    o.size[2] = 2;
    o.keep_drift = o.axis_given = 1;
    o.axis = PARALLEL.axis;
    vxk_image_release(reconstruct(ctx, r, &o, &info));
    discard(r);
    vxk_context_release(ctx);
}
END_TEST

static int cancel(void *user, double fraction)
{
    (void)user, (void)fraction;
    return 1;
}

START_TEST(failures_and_mistakes_are_named)
{
    vxk_context *ctx = test_open(_i);
    vxk_ct_opts good;
    vxk_ct_job *job = NULL;
    recording *r = record(&PARALLEL, &good);
    const double angles[3] = {0, 1, 2};
#define assert_refused(change, status, words)                                                      \
    do {                                                                                           \
        vxk_ct_opts o = good;                                                                      \
        (change);                                                                                  \
        assert_fails(vxk_ct_job_create(ctx, &r->views, &o, &job), status, words);                  \
    } while (0)
    assert_refused(o.arc = 0, VXK_ERR_ARG, "angles are not known");
    assert_refused((o.arc = 0, o.angles = angles, o.angle_count = 3), VXK_ERR_ARG,
                   "3 angles for 90 views");
    assert_refused(o.arc = M_PI, VXK_ERR_DATA, "radians");
    assert_refused(o.arc = 100, VXK_ERR_DATA, "span only");
    assert_refused((o.axis = -2, o.axis_given = 1), VXK_ERR_ARG, "off the detector");
    assert_refused((o.source_to_axis = 300, o.source_to_detector = 100), VXK_ERR_ARG, "no nearer");
    assert_refused(o.flats = NULL, VXK_ERR_ARG, "darks but no flats");
    assert_refused(o.dark_value = 40000, VXK_ERR_DATA, "swapped");
    assert_refused(o.iterations = 5, VXK_ERR_ARG, "FDK has a window");
    assert_refused((o.method = VXK_CT_TV, o.host_bytes = 100000), VXK_ERR_MEMORY, "whole scan");
    assert_refused(o.host_bytes = 50000, VXK_ERR_MEMORY, "host_bytes");
    assert_refused((o.across = 1, o.device_bytes = 100000), VXK_ERR_MEMORY, "device_bytes");

    good.across = 1;
    good.progress = cancel;
    vxk_ct_info info = {.struct_size = sizeof info};
    assert_ok(vxk_ct_job_create(ctx, &r->views, &good, &job));
    assert_ok(vxk_ct_job_info(job, &info));
    vxk_sink sink = {.struct_size = sizeof sink, .image = r->flat_image};
    assert_fails(vxk_ct_job_run(job, &sink), VXK_ERR_ARG, "f32");
    sink.image = test_image(NULL, info.volume, NULL);
    assert_fails(vxk_ct_job_run(job, &sink), VXK_ERR_CANCELLED, "");
    r->failing_row = 3;
    assert_fails(vxk_ct_job_run(job, &sink), VXK_ERR_IO, "the disk is gone");
    vxk_image_release(sink.image);
    vxk_ct_job_release(job);
    discard(r);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_devices(tc, flawed_counts_give_the_volume_of_exact_chords);
    test_on_devices(tc, budgets_and_blocks_change_nothing);
    test_on_devices(tc, callbacks_get_a_volume_that_the_host_cannot_hold);
    test_on_devices(tc, solvers_go_by_bands_where_the_host_cannot_hold_the_scan);
    tcase_add_test(tc, the_limit_of_a_container_is_found);
    test_on_devices(tc, rows_are_read_only_as_needed);
    test_on_devices(tc, failures_and_mistakes_are_named);
}
