/* Composing, changing the grid, flattening chains, exponentials, smoothing and points. */
#include "reference/field.h"
#include "reference/filter.h"
#include "support/without_doubles.h"

/* In millimetres: a few roundings of a float near 30. */
static const double IN_FLOAT = 2e-5;

/* Before each field, and after the last, a point passes `between` if there is one. */
typedef struct journey {
    int count;
    ref_field fields[4];
    bool clamps;
    const vxk_transform *between;
} journey;

static void travel(const void *user, double point[3])
{
    const journey *j = user;
    for (int k = 0; k <= j->count; k++) {
        if (j->between)
            vxk_transform_point(j->between, point, point);
        if (k < j->count)
            ref_field_move(&j->fields[k], j->clamps, point);
    }
}

static void free_journey(journey *j)
{
    for (int k = 0; k < j->count; k++)
        ref_field_free(&j->fields[k]);
}

static vxk_field *blank(vxk_context *ctx, vxk_image_desc grid, int dimension)
{
    vxk_field *field;
    assert_ok(vxk_field_create(ctx, &grid, dimension, &field));
    return field;
}

static vxk_transform some_affine(bool planar)
{
    const double lift = !planar;
    vxk_transform t = vxk_transform_rigid((double[]){0.1 * lift, -0.2 * lift, 0.3},
                                          (double[]){1, 2, 3}, (double[]){1.5, -1, 0.7 * lift});
    t.m[0][1] += 0.1;
    t.m[1][1] *= 0.9;
    return t;
}

/* Onto the inner field's grid, another, and in place of each input. */
static void check_compose(vxk_context *ctx, vxk_type type, int64_t nz, double tolerance)
{
    const int dimension = nz > 1 ? 3 : 2;
    const vxk_image_desc own = ref_field_grid(type, 37, 19, nz, 0.4);
    for (int round = 0; round < 4; round++) {
        vxk_field *inner = ref_wavy_field(own, dimension, 3, 1);
        vxk_field *outer = ref_wavy_field(ref_field_grid(type, 23, 21, nz, -0.2), dimension, 2, 2);
        vxk_field *dst =
            round < 2 ? blank(ctx, round ? ref_field_grid(type, 33, 9, nz, 0.1) : own, dimension)
                      : vxk_field_retain(round == 2 ? inner : outer);
        journey j = {2, {ref_field_of(inner), ref_field_of(outer)}, .clamps = round % 2};
        const vxk_field_opts opts = {.struct_size = sizeof opts, .clamp_to_edge = j.clamps};
        vxk_context_reset_counters(ctx);
        assert_ok(vxk_field_compose(ctx, dst, outer, inner, &opts));
        if (round < 3 && type == VXK_F32)
            ck_assert_uint_eq(test_counters(ctx).launches, 1);
        ref_assert_field(dst, travel, &j, tolerance);
        free_journey(&j);
        vxk_field_release(dst);
        vxk_field_release(outer);
        vxk_field_release(inner);
    }
}

START_TEST(composing_matches_the_reference)
{
    vxk_context *ctx = test_open(_i);
    check_compose(ctx, VXK_F32, 11, IN_FLOAT);
    check_compose(ctx, VXK_F32, 1, IN_FLOAT);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(doubles_are_kept_where_the_device_has_them)
{
    vxk_context *ctx = test_open(_i);
    if (test_can_use_doubles(ctx, "fields in double"))
        check_compose(ctx, VXK_F64, 5, 1e-12);
    vxk_context_release(ctx);
    ctx = test_open_without_doubles(_i, (vxk_context_opts){0});
    check_compose(ctx, VXK_F64, 5, IN_FLOAT);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(chains_of_any_length_become_one_field)
{
    vxk_context *ctx = test_open(_i);
    const vxk_transform between = some_affine(false);
    const vxk_image_desc grid = ref_field_grid(VXK_F32, 35, 17, 10, 0.3);
    vxk_field *dst = blank(ctx, grid, 3);
    vxk_chain *chain;
    journey j = {.between = &between};
    assert_ok(vxk_chain_create(&chain));
    for (;; j.count++) {
        assert_ok(vxk_chain_append_transform(chain, &between));
        vxk_context_reset_counters(ctx);
        assert_ok(vxk_field_from_chain(ctx, dst, chain));
        ck_assert_uint_eq(test_counters(ctx).launches, j.count > 2 ? (unsigned)j.count - 1 : 1);
        ref_assert_field(dst, travel, &j, 2 * IN_FLOAT);

        double got[3], want[3];
        ref_node_point(&grid, ref_node_count(&grid) / 2 + 300, want);
        assert_ok(vxk_chain_map_points(chain, want, 1, got));
        travel(&j, want);
        for (int a = 0; a < 3; a++)
            ck_assert_double_eq_tol(got[a], want[a], 1e-12);
        if (j.count == 4)
            break;
        vxk_field *next = ref_wavy_field(ref_field_grid(VXK_F32, 29, 23, 13, 0.1 * j.count), 3, 2,
                                         (uint64_t)j.count);
        j.fields[j.count] = ref_field_of(next);
        assert_ok(vxk_chain_append_field(chain, next, NULL));
        vxk_field_release(next);
    }
    free_journey(&j);
    vxk_chain_release(chain);
    vxk_field_release(dst);
    vxk_context_release(ctx);
}
END_TEST

/* Its components are crops at different places, and one axis has a single node. */
START_TEST(a_field_of_crops_changes_grid)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc grid = ref_field_grid(VXK_F32, 9, 1, 7, 0.2);
    vxk_image *whole = test_noise(ctx, 30, 2, 8, 1), *components[3];
    for (int64_t c = 0; c < 3; c++) {
        vxk_image *crop;
        assert_ok(vxk_image_crop(whole, (int64_t[]){10 * c, c % 2, 1}, grid.size, &crop));
        assert_ok(vxk_image_view(crop, &grid.geometry, &components[c]));
        vxk_image_release(crop);
    }
    vxk_field *src, *dst = blank(ctx, ref_field_grid(VXK_F32, 13, 5, 9, 0.25), 3);
    assert_ok(vxk_field_from_components(components, 3, &src));
    journey j = {1, {ref_field_of(src)}, .clamps = false};
    for (int clamps = 0; clamps < 2; clamps++) {
        const vxk_field_opts opts = {.struct_size = sizeof opts, .clamp_to_edge = clamps};
        j.clamps = clamps;
        assert_ok(vxk_field_regrid(ctx, dst, src, &opts));
        ref_assert_field(dst, travel, &j, 1e-6);
    }
    free_journey(&j);
    for (int c = 0; c < 3; c++)
        vxk_image_release(components[c]);
    vxk_image_release(whole);
    vxk_field_release(src);
    vxk_field_release(dst);
    vxk_context_release(ctx);
}
END_TEST

static void by_spin(const void *angle, double point[3])
{
    const double x = point[0], y = point[1];
    point[0] -= *(const double *)angle * y;
    point[1] += *(const double *)angle * x;
}

/* The flow of a steady spin is a turn. Nodes within 9 mm of the axis never feel the edge. */
START_TEST(the_exponential_of_a_spin_is_a_turn)
{
    vxk_context *ctx = test_open(_i);
    const double angle = 0.5, zero[3] = {0};
    const vxk_image_desc grid = ref_field_grid(VXK_F32, 31, 29, 1, 0.3);
    static const struct {
        int steps;
        double time, tolerance; /* The midpoint rule misses by 9 mm angle^3 / (6 * 4^(steps-1)). */
    } cases[] = {{0, 0, 3e-4}, {1, 1, 0.2}, {3, -1, 0.013}, {4, 0.5, 5e-4}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        vxk_field *field = ref_sampled_field(grid, 2, by_spin, &angle);
        const vxk_exponential_opts opts = {
            .struct_size = sizeof opts, .steps = cases[k].steps, .time = cases[k].time};
        assert_ok(vxk_field_exponentiate(ctx, field, field, &opts));
        const double turned = angle * (k ? cases[k].time : 1);
        const vxk_transform turn = vxk_transform_rigid((double[]){0, 0, turned}, zero, zero);
        ref_field got = ref_field_of(field);
        for (size_t i = 0; i < ref_node_count(&grid); i++) {
            double p[3], want[3];
            ref_node_point(&grid, i, p);
            vxk_transform_point(&turn, p, want);
            for (int c = 0; c < 2 && hypot(p[0], p[1]) < 9; c++)
                ck_assert_double_eq_tol(p[c] + got.components[c][i], want[c], cases[k].tolerance);
        }
        ref_field_free(&got);
        vxk_field_release(field);
    }
    vxk_context_release(ctx);
}
END_TEST

/* A velocity that ended at its faces would lose the points that flow out. */
START_TEST(the_exponential_of_a_drift_is_that_drift)
{
    vxk_context *ctx = test_open(_i);
    const vxk_transform drift = {{{1, 0, 0, 7}, {0, 1, 0, -5}, {0, 0, 1, 3}}};
    const vxk_image_desc grid = ref_field_grid(VXK_F32, 9, 8, 7, 0.3);
    vxk_field *velocity = blank(ctx, grid, 3), *flow = blank(ctx, grid, 3);
    assert_ok(vxk_field_from_transform(ctx, velocity, &drift));
    assert_ok(vxk_field_exponentiate(ctx, flow, velocity, NULL));
    ref_assert_field(flow, ref_by_transform, &drift, 1e-6);
    vxk_field_release(velocity);
    vxk_field_release(flow);
    vxk_context_release(ctx);
}
END_TEST

/* The output holds the input's components in another order. */
START_TEST(smoothing_blurs_each_component)
{
    vxk_context *ctx = test_open(_i);
    vxk_field *src = ref_wavy_field(ref_field_grid(VXK_F32, 19, 13, 1, 0.2), 2, 3, 1), *dst;
    vxk_image *swapped[2] = {vxk_field_component(src, 1), vxk_field_component(src, 0)};
    const vxk_gaussian_opts opts = {.struct_size = sizeof opts, .sigma = {1.5, 1}};
    double *want[2] = {ref_gaussian(swapped[1], &opts), ref_gaussian(swapped[0], &opts)};
    assert_ok(vxk_field_from_components(swapped, 2, &dst));
    assert_ok(vxk_field_smooth(ctx, dst, src, &opts));
    for (int c = 0; c < 2; c++) {
        test_assert_close(vxk_field_component(dst, c), want[c], 2e-6);
        free(want[c]);
    }
    vxk_field_release(src);
    vxk_field_release(dst);
    vxk_context_release(ctx);
}
END_TEST

static char warning[256];

static void note_warning(void *user, vxk_log_topic topic, const char *line)
{
    (void)user, (void)topic;
    snprintf(warning, sizeof warning, "%s", line);
}

START_TEST(points_outside_stay_and_are_counted)
{
    vxk_field *field = ref_wavy_field(ref_field_grid(VXK_F64, 9, 8, 7, 0.3), 3, 2, 1);
    ref_field reference = ref_field_of(field);
    double points[3][3] = {{1, 2, -3}, {100, 0, 0}, {NAN, 0, 0}}, want[3] = {1, 2, -3};
    ref_field_move(&reference, false, want);
    vxk_set_log_handler(VXK_LOG_WARNINGS, note_warning, NULL);
    assert_ok(vxk_field_map_points(field, points[0], 3, points[0]));
    for (int a = 0; a < 3; a++)
        ck_assert_double_eq_tol(points[0][a], want[a], 1e-12);
    ck_assert(points[1][0] == 100 && points[1][1] == 0 && isnan(points[2][0]));
    ck_assert_ptr_nonnull(strstr(warning, "1 of 3 points lie outside"));
    assert_ok(vxk_field_map_points(field, NULL, 0, NULL));
    ref_field_free(&reference);
    vxk_field_release(field);
}
END_TEST

START_TEST(a_field_that_is_missed_is_warned_of)
{
    vxk_context *ctx = test_open(0);
    vxk_image_desc grid = ref_field_grid(VXK_F32, 9, 8, 7, 0);
    vxk_field *src = ref_wavy_field(grid, 3, 2, 1);
    vxk_set_log_handler(VXK_LOG_WARNINGS, note_warning, NULL);
    for (int shifts = 1; shifts <= 2; shifts++) { /* The first leaves one row inside. */
        grid.geometry.origin[1] += 7.4 * grid.geometry.spacing[1];
        vxk_field *dst = blank(ctx, grid, 3);
        warning[0] = 0;
        assert_ok(vxk_field_regrid(ctx, dst, src, NULL));
        ck_assert_int_eq(strstr(warning, "wholly outside") != NULL, shifts == 2);
        vxk_field_release(dst);
    }
    vxk_field_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(mismatches_name_both_sides)
{
    vxk_context *ctx = test_open(0);
    const vxk_image_desc grid = ref_field_grid(VXK_F32, 9, 8, 1, 0.3);
    vxk_field *flat = ref_wavy_field(grid, 2, 1, 1), *deep = ref_wavy_field(grid, 3, 1, 1), *none;
    vxk_field *moved = blank(ctx, ref_field_grid(VXK_F32, 9, 8, 1, 0.31), 2);
    vxk_field *small = blank(ctx, ref_field_grid(VXK_F32, 9, 7, 1, 0.3), 2);
    const vxk_transform lifting = some_affine(false), planar = some_affine(true), singular = {0};
    assert_fails(vxk_field_compose(ctx, deep, flat, deep, NULL), VXK_ERR_ARG,
                 "outer field has 2 components, but the inner has 3");
    assert_fails(vxk_field_regrid(ctx, flat, deep, NULL), VXK_ERR_ARG, "but an input has 3");
    assert_fails(vxk_field_regrid(ctx, flat, NULL, NULL), VXK_ERR_ARG, "NULL");
    assert_fails(vxk_field_from_transform(ctx, flat, &lifting), VXK_ERR_ARG, "along z");
    assert_fails(vxk_field_from_transform(ctx, deep, &singular), VXK_ERR_ARG, "singular");
    assert_fails(vxk_field_smooth(ctx, moved, flat, NULL), VXK_ERR_ARG, "voxels from the input");
    assert_fails(vxk_field_exponentiate(ctx, small, flat, NULL), VXK_ERR_ARG,
                 "9 x 7 x 1, but the velocity is 9 x 8 x 1");
    const vxk_exponential_opts many = {.struct_size = sizeof many, .steps = 25};
    assert_fails(vxk_field_exponentiate(ctx, flat, flat, &many), VXK_ERR_ARG, "steps is 25");
    assert_fails(vxk_field_regrid(ctx, flat, small, NULL), VXK_ERR_UNWRITTEN, "");
    vxk_image *twice[2] = {vxk_field_component(flat, 0), vxk_field_component(flat, 0)};
    assert_fails(vxk_field_from_components(twice, 2, &none), VXK_ERR_ARG, "shares pixels");

    assert_ok(vxk_field_from_transform(ctx, flat, &planar));
    ref_assert_field(flat, ref_by_transform, &planar, IN_FLOAT);
    vxk_field_release(flat);
    vxk_field_release(deep);
    vxk_field_release(moved);
    vxk_field_release(small);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, composing_matches_the_reference);
    test_on_devices(tc, doubles_are_kept_where_the_device_has_them);
    test_on_backends(tc, chains_of_any_length_become_one_field);
    test_on_backends(tc, a_field_of_crops_changes_grid);
    test_on_backends(tc, the_exponential_of_a_spin_is_a_turn);
    test_on_backends(tc, the_exponential_of_a_drift_is_that_drift);
    test_on_devices(tc, smoothing_blurs_each_component);
    tcase_add_test(tc, points_outside_stay_and_are_counted);
    tcase_add_test(tc, a_field_that_is_missed_is_warned_of);
    tcase_add_test(tc, mismatches_name_both_sides);
}
