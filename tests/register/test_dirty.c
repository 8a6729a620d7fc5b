/* Registration of what scanners really write, and the reasons for which it doubts a result. */
#include "support/files.h"
#include "support/registration.h"

enum {
    N = PHANTOM_SIZE,
    VOXELS = N * N * N
};
static const double VOXEL = 64.0 / N, ORIGIN[3] = {0, 0, 0};
static const vxk_register_opts LOCAL = {.search_distance = -1, .search_degrees = -1};

static vxk_transform small_motion(void)
{
    return vxk_transform_rigid((double[]){0.03, -0.04, 0.02}, ORIGIN, (double[]){1.5, -1, 0.7});
}

/* The new value of a voxel. */
typedef double (*change)(double value, const int index[3], uint64_t *seed);

static vxk_image *changed(const vxk_image *image, change rule)
{
    uint64_t seed = 3;
    double *values = test_values(image);
    for (int v = 0; v < VOXELS; v++)
        values[v] = rule(values[v], (int[]){v % N, v / N % N, v / N / N}, &seed);
    vxk_image *result = test_image(NULL, vxk_image_describe(image), values);
    free(values);
    return result;
}

static double error_after(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                          vxk_register_opts o)
{
    const vxk_transform truth = small_motion();
    vxk_image *view = test_moved(moving, &truth);
    const vxk_register_result result = test_register(ctx, fixed, view, o);
    vxk_image_release(view);
    ck_assert_uint_eq(result.doubts, 0);
    return test_transform_distance(&result.transform, &truth, 12);
}

static double hot_voxel(double value, const int i[3], uint64_t *seed)
{
    (void)seed;
    return i[0] == 2 && i[1] == 2 && i[2] == 2 ? 1e9 : value;
}

static double salt(double value, const int i[3], uint64_t *seed)
{
    (void)i;
    return test_uniform(seed) < 0.005 ? -30000 : value;
}

static double metal(double value, const int i[3], uint64_t *seed)
{
    const bool inside = abs(i[0] - 20) < 4 && abs(i[1] - 30) < 4 && abs(i[2] - 9) < 4;
    return inside ? 30000 + 1000 * test_uniform(seed) : value;
}

static double holes(double value, const int i[3], uint64_t *seed)
{
    return i[0] < 6 ? INFINITY : test_uniform(seed) < 0.05 ? NAN : value;
}

static double lowest_float(double value, const int i[3], uint64_t *seed)
{
    (void)seed;
    return i[2] > 15 && i[2] < 22 ? -3.4e38 : value;
}

START_TEST(dirt_moves_no_metric)
{
    static const change DIRT[] = {hot_voxel, salt, metal, holes, lowest_float};
    phantom_pair p = phantom_pair_open(_i);
    for (size_t d = 0; d < sizeof DIRT / sizeof *DIRT; d++) {
        vxk_image *dirty = changed(p.mr, DIRT[d]);
        vxk_register_opts o = LOCAL;
        for (o.metric = VXK_METRIC_ORIENTATION; o.metric <= VXK_METRIC_NCC; o.metric++) {
            /* The rest is the same image, so only the blur near the dirt can move the optimum. */
            const double error = error_after(p.ctx, d % 2 ? dirty : p.mr, d % 2 ? p.mr : dirty, o);
            ck_assert_msg(error < VOXEL / 10, "dirt %zu, metric %d: %g mm", d, o.metric, error);
        }
        vxk_image_release(dirty);
    }
    phantom_pair_close(&p);
}
END_TEST

/* A small organ in noisy air, `shift` voxels along x in a scan circle that does not move. */
static vxk_image *ct_scan(const vxk_image *organ, int shift, double filler)
{
    uint64_t seed = 7 + (uint64_t)shift;
    double *tissue = test_values(organ), *values = test_alloc(VOXELS, sizeof *values);
    for (int v = 0; v < VOXELS; v++) {
        const int x = v % N - N / 2, y = v / N % N - N / 2, z = v / N / N - N / 2;
        const bool in_organ = hypot(x - shift, hypot(y, z)) < 11;
        const double signal = in_organ ? tissue[v - shift] - 600 : -1000;
        values[v] = hypot(x, y) < 23 ? round(signal + 20 * test_uniform(&seed) - 10) : filler;
    }
    vxk_image *scan = test_image(NULL, vxk_image_describe(organ), values);
    free(tissue);
    free(values);
    return scan;
}

START_TEST(a_scan_circle_does_not_hold_the_images_still)
{
    static const double FILLERS[] = {-3024, -1024, 0};
    phantom_pair p = phantom_pair_open(_i);
    const vxk_transform truth = vxk_transform_rigid(ORIGIN, ORIGIN, (double[]){2 * VOXEL, 0, 0});
    for (int f = 0; f < 3; f++) {
        vxk_image *fixed = ct_scan(p.mr, 0, FILLERS[f]), *moving = ct_scan(p.mr, 2, FILLERS[f]);
        const vxk_register_result result = test_register(p.ctx, fixed, moving, LOCAL);
        /* The organ's outline is round, so its turn is known only from the faint inside. */
        ck_assert_double_lt(test_transform_distance(&result.transform, &truth, 8), VOXEL / 3);
        /* Zero is water, so the air stands in for it. */
        ck_assert_double_eq_tol(result.background, FILLERS[f] != 0 ? FILLERS[f] : -1000, 11);
        vxk_image_release(fixed);
        vxk_image_release(moving);
    }
    ck_assert_double_eq(test_register(p.ctx, p.mr, p.mr, LOCAL).background, 0);
    phantom_pair_close(&p);
}
END_TEST

/* Half of a grid of 4 mm whose x axis runs backwards: where the world's x has this sign. */
static vxk_image *half_space(int sign)
{
    const vxk_image_desc desc = {.type = VXK_U8,
                                 .size = {20, 20, 20},
                                 .geometry = {.origin = {38, -38, -38},
                                              .spacing = {4, 4, 4},
                                              .direction = {{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
    static double values[8000];
    for (int v = 0; v < 8000; v++)
        values[v] = sign * (38 - 4 * (v % 20)) > 4;
    return test_image(NULL, desc, values);
}

START_TEST(masks_select_places_in_the_world)
{
    phantom_pair p = phantom_pair_open(_i);
    double *from = test_values(p.mr), *to = test_alloc(VOXELS, sizeof *to);
    for (int v = 0; v < VOXELS; v++) /* The halves slide a voxel along y, opposite ways. */
        to[v] = from[(v + (v % N < N / 2 ? N : VOXELS - N)) % VOXELS];
    vxk_image *sheared = test_image(NULL, vxk_image_describe(p.mr), to);
    test_take_warnings();
    for (int choice = 0; choice < 4; choice++) {
        const int sign = choice & 1 ? 1 : -1;
        vxk_image *mask = half_space(sign);
        vxk_register_opts o = LOCAL;
        *(choice & 2 ? &o.moving_mask : &o.fixed_mask) = mask;
        const vxk_register_result result = test_register(p.ctx, p.mr, sheared, o);
        const vxk_transform truth =
            vxk_transform_rigid(ORIGIN, ORIGIN, (double[]){0, sign * VOXEL, 0});
        ck_assert_double_lt(test_transform_distance(&result.transform, &truth, 12), VOXEL / 5);
        vxk_image_release(mask);
    }
    assert_no_warning();

    /* One without a geometry goes by index. */
    for (int v = 0; v < VOXELS; v++)
        to[v] = v % N < N / 2 - 3;
    vxk_image *bare = test_image(NULL, (vxk_image_desc){.type = VXK_U8, .size = {N, N, N}}, to);
    vxk_register_opts o = LOCAL;
    o.fixed_mask = bare;
    ck_assert_double_eq_tol(test_register(p.ctx, p.mr, sheared, o).transform.m[1][3], -VOXEL, 0.1);
    assert_warned("voxel by voxel");

    const vxk_transform away = vxk_transform_rigid(ORIGIN, ORIGIN, (double[]){500, 0, 0});
    vxk_image *lost = test_moved(p.mr, &away);
    vxk_register_result result = {.struct_size = sizeof result};
    o = (vxk_register_opts){.struct_size = sizeof o, .moving_mask = lost};
    assert_fails(vxk_register(p.ctx, p.mr, p.mr, &o, &result), VXK_ERR_DATA, "lies outside");
    vxk_image_release(lost);
    vxk_image_release(bare);
    vxk_image_release(sheared);
    free(from);
    free(to);
    phantom_pair_close(&p);
}
END_TEST

/* Beads in noise, in a cube of 40 mm, seen with coarse steps and a long blur along one axis. */
static vxk_image *bead_view(int thick_axis, uint64_t noise_seed)
{
    vxk_image_desc desc = {.type = VXK_F32};
    double width[3];
    for (int a = 0; a < 3; a++) {
        desc.geometry.spacing[a] = a == thick_axis ? 2 : 0.5;
        desc.geometry.origin[a] = -20;
        desc.size[a] = a == thick_axis ? 20 : 80;
        width[a] = a == thick_axis ? 1.8 : 0.7;
    }
    const int64_t *n = desc.size, count = n[0] * n[1] * n[2];
    double *values = test_alloc((size_t)count, sizeof *values), beads[40][3];
    uint64_t seed = 1;
    for (int i = 0; i < 40 * 3; i++)
        beads[i / 3][i % 3] = 40 * test_uniform(&seed);
    for (int64_t v = 0; v < count; v++) {
        const int64_t index[3] = {v % n[0], v / n[0] % n[1], v / n[0] / n[1]};
        values[v] = 100 + 35 * test_uniform(&noise_seed);
        for (int b = 0; b < 40; b++) {
            double square = 0;
            for (int a = 0; a < 3; a++)
                square +=
                    pow(((double)index[a] * desc.geometry.spacing[a] - beads[b][a]) / width[a], 2);
            values[v] += square < 30 ? 1000 * exp(-square / 2) : 0;
        }
    }
    vxk_image *view = test_image(NULL, desc, values);
    free(values);
    return view;
}

START_TEST(views_at_right_angles_follow_their_beads_and_not_their_grids)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *first = bead_view(2, 1), *second = bead_view(0, 2);
    ck_assert_double_lt(error_after(ctx, first, second, LOCAL),
                        0.5); /* A quarter of the thick step. */
    vxk_image_release(first);
    vxk_image_release(second);
    vxk_context_release(ctx);
}
END_TEST

static vxk_register_result after_motion(const phantom_pair *p, vxk_transform motion,
                                        vxk_register_opts o)
{
    vxk_image *view = test_moved(p->mr, &motion);
    const vxk_register_result result = test_register(p->ctx, p->mr, view, o);
    vxk_image_release(view);
    return result;
}

START_TEST(each_doubt_has_its_cause)
{
    phantom_pair p = phantom_pair_open(0);
    const vxk_transform turned = vxk_transform_rigid((double[]){0, 0, 0.2}, ORIGIN, ORIGIN);
    const vxk_transform shifted = vxk_transform_rigid(ORIGIN, ORIGIN, (double[]){0, 4.5, 0});
    vxk_register_opts narrow = {.search_distance = 1, .search_degrees = 3};
    for (narrow.metric = VXK_METRIC_ORIENTATION; narrow.metric <= VXK_METRIC_NCC; narrow.metric++)
        for (int i = 0; i < 2; i++) {
            const vxk_register_result result = after_motion(&p, i ? turned : shifted, narrow);
            ck_assert_uint_eq(result.doubts, VXK_DOUBT_BEYOND_SEARCH);
            ck_assert_int_eq(result.verdict, VXK_VERDICT_AMBIGUOUS);
        }
    ck_assert_uint_eq(after_motion(&p, turned, LOCAL).doubts, 0);

    const vxk_transform far = vxk_transform_rigid(ORIGIN, ORIGIN, (double[]){-22, 20, 0});
    ck_assert(after_motion(&p, far, LOCAL).doubts &
              (VXK_DOUBT_BETTER_ELSEWHERE | VXK_DOUBT_BEYOND_SEARCH));
    const vxk_transform mirror = {{{-1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    ck_assert(after_motion(&p, mirror, LOCAL).doubts & VXK_DOUBT_MIRRORED);

    /* Two crops that share a fifth of their length. */
    vxk_image *ends[2];
    for (int i = 0; i < 2; i++)
        assert_ok(vxk_image_crop(p.mr, (int64_t[]){21 * i, 0, 0}, (int64_t[]){27, N, N}, &ends[i]));
    const vxk_register_result result = test_register(p.ctx, ends[0], ends[1], LOCAL);
    ck_assert_int_eq(result.verdict, VXK_VERDICT_LOW_OVERLAP);
    ck_assert(result.doubts & VXK_DOUBT_LOW_OVERLAP);
    vxk_image_release(ends[0]);
    vxk_image_release(ends[1]);
    phantom_pair_close(&p);
}
END_TEST

START_TEST(a_repeating_pattern_has_rivals)
{
    enum {
        SIDE = 120
    };
    vxk_context *ctx = test_open(0);
    static double values[SIDE * SIDE];
    for (int v = 0; v < SIDE * SIDE; v++) /* Only three periods, so the overlaps differ much. */
        values[v] = 5 + sin(v % SIDE * 0.157) + sin(floor((double)v / SIDE) * 0.157);
    vxk_image *lattice =
        test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {SIDE, SIDE, 1}}, values);
    ck_assert_uint_eq(test_register(ctx, lattice, lattice, (vxk_register_opts){0}).doubts,
                      VXK_DOUBT_RIVAL);
    vxk_image_release(lattice);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(pipes_slide_along_their_axis)
{
    static double values[VOXELS];
    vxk_context *ctx = test_open(0);
    vxk_image *images[2];
    uint64_t seed = 2;
    for (int i = 0; i < 2; i++) {
        for (int v = 0; v < VOXELS; v++) /* Oval, so that only the shift is free. */
            values[v] = 5 + sin(hypot(v % N - 20, 1.6 * fmod(floor((double)v / N), N) - 40) / 2) +
                        test_uniform(&seed) / 5;
        images[i] = test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {N, N, N}}, values);
    }
    ck_assert_uint_eq(test_register(ctx, images[0], images[1], LOCAL).doubts, VXK_DOUBT_RIVAL);
    vxk_image_release(images[0]);
    vxk_image_release(images[1]);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(metres_taken_for_millimetres_are_named)
{
    phantom_pair p = phantom_pair_open(0);
    const vxk_transform shrink = {{{1e-3, 0, 0, 0}, {0, 1e-3, 0, 0}, {0, 0, 1e-3, 0}}};
    vxk_image *tiny = test_moved(p.mr, &shrink);
    vxk_register_result result = {.struct_size = sizeof result};
    assert_fails(vxk_register(p.ctx, p.mr, tiny, NULL, &result), VXK_ERR_DATA, "units");
    assert_fails(vxk_register(p.ctx, tiny, p.mr, NULL, &result), VXK_ERR_DATA, "units");
    vxk_image_release(tiny);
    phantom_pair_close(&p);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, dirt_moves_no_metric);
    test_on_devices(tc, a_scan_circle_does_not_hold_the_images_still);
    test_on_devices(tc, masks_select_places_in_the_world);
    test_on_devices(tc, views_at_right_angles_follow_their_beads_and_not_their_grids);
    /* These prove the host's logic, which is the same on every backend. */
    tcase_add_test(tc, each_doubt_has_its_cause);
    tcase_add_test(tc, a_repeating_pattern_has_rivals);
    tcase_add_test(tc, pipes_slide_along_their_axis);
    tcase_add_test(tc, metres_taken_for_millimetres_are_named);
}
