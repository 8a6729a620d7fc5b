/* Jacobians and inverses. */
#include "reference/field.h"

static double determinant(double m[3][3])
{
    return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
           m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
           m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

/* By the chain rule: I + (differences along the axes) (indices per millimetre). */
static double *reference_jacobian(const vxk_field *field)
{
    ref_field f = ref_field_of(field);
    const int64_t *n = f.grid.size, strides[3] = {1, n[0], n[0] * n[1]};
    vxk_transform to_index = vxk_geometry_to_transform(&f.grid.geometry);
    assert_ok(vxk_transform_invert(&to_index, &to_index));
    double *result = test_alloc(ref_node_count(&f.grid), sizeof *result);
    for (int64_t i = 0; i < (int64_t)ref_node_count(&f.grid); i++) {
        double m[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
        for (int a = 0; a < 3; a++) {
            const int64_t at = i / strides[a] % n[a], back = at > 0, on = at < n[a] - 1;
            for (int r = 0; r < 3 && back + on; r++) {
                const double *u = f.components[r] + i;
                for (int c = 0; c < 3; c++)
                    m[r][c] += (u[on * strides[a]] - u[-back * strides[a]]) / (double)(back + on) *
                               to_index.m[a][c];
            }
        }
        result[i] = determinant(m);
    }
    ref_field_free(&f);
    return result;
}

START_TEST(jacobians_match_the_reference)
{
    static const int64_t sizes[][4] = {{37, 19, 11, 3}, {1, 2, 17, 3}, {35, 9, 1, 2}, {5, 4, 1, 3}};
    vxk_context *ctx = test_open(_i);
    for (int k = 0; k < 4; k++) {
        vxk_image_desc grid = ref_field_grid(VXK_F32, sizes[k][0], sizes[k][1], sizes[k][2], 0.4);
        for (int r = 0; r < 3 && k % 2 == 0; r++) /* A mirrored grid. */
            grid.geometry.direction[r][1] *= -1;
        vxk_field *field = ref_wavy_field(grid, (int)sizes[k][3], 6, (uint64_t)k);
        double *want = reference_jacobian(field);
        vxk_image *over_input = vxk_field_component(field, 1);
        assert_ok(vxk_field_jacobian(ctx, over_input, field));
        test_assert_close(over_input, want, 3e-6); /* Products of three floats near 1. */
        free(want);
        vxk_field_release(field);
    }
    vxk_context_release(ctx);
}
END_TEST

static vxk_invert_result invert(vxk_context *ctx, const vxk_field *src, vxk_image_desc grid,
                                const vxk_invert_opts *opts, vxk_field **inverse)
{
    vxk_invert_result result = {.struct_size = sizeof result};
    assert_ok(vxk_field_create(ctx, &grid, vxk_field_dimension(src), inverse));
    assert_ok(vxk_field_invert(ctx, *inverse, src, opts, &result));
    return result;
}

/* Takes each node through the inverse and the field on the host, and checks all that is reported.
 */
static vxk_invert_result check_inverse(vxk_context *ctx, const vxk_field *src, vxk_image_desc grid,
                                       double tolerance, double rounding)
{
    vxk_field *inverse;
    vxk_image_desc in_float = grid;
    in_float.type = VXK_F32;
    const vxk_invert_opts opts = {.struct_size = sizeof opts,
                                  .tolerance = tolerance,
                                  .residuals = test_image(ctx, in_float, NULL)};
    const vxk_invert_result result = invert(ctx, src, grid, &opts, &inverse);
    ref_field u = ref_field_of(src), w = ref_field_of(inverse);
    double *reported = test_values(opts.residuals), worst = 0;
    int64_t outside = 0, unsolved = 0;
    for (size_t i = 0; i < ref_node_count(&grid); i++) {
        double y[3], p[3];
        ref_node_point(&grid, i, y);
        for (int c = 0; c < 3; c++)
            p[c] = y[c] + w.components[c][i];
        ref_field_move(&u, false, p);
        const double miss = hypot(hypot(p[0] - y[0], p[1] - y[1]), p[2] - y[2]);
        outside += isnan(reported[i]) != 0;
        unsolved += reported[i] > tolerance;
        worst = fmax(worst, reported[i]);
        if (reported[i] <= tolerance && fabs(miss - reported[i]) > rounding)
            ck_abort_msg("node %zu misses by %g, and reports %g", i, miss, reported[i]);
    }
    ck_assert_int_eq(result.outside, outside);
    ck_assert_int_eq(result.unsolved, unsolved);
    ck_assert_double_eq(result.max_residual, worst);
    free(reported);
    ref_field_free(&u);
    ref_field_free(&w);
    vxk_image_release(opts.residuals);
    vxk_field_release(inverse);
    return result;
}

/* A half turn, where the damped iteration alone would diverge, and then waves. */
static vxk_field *turned_waves(vxk_context *ctx, vxk_image_desc grid, int dimension)
{
    const double zero[3] = {0};
    const vxk_transform turn = vxk_transform_rigid((double[]){0, 0, 3}, zero, (double[]){2, 1, 0});
    vxk_field *field = ref_wavy_field(grid, dimension, 2.5, 5);
    vxk_chain *chain;
    assert_ok(vxk_chain_create(&chain));
    assert_ok(vxk_chain_append_field(chain, field, NULL));
    assert_ok(vxk_chain_append_transform(chain, &turn));
    assert_ok(vxk_field_from_chain(ctx, field, chain));
    vxk_chain_release(chain);
    return field;
}

START_TEST(an_inverse_undoes_its_field_on_another_grid)
{
    vxk_context *ctx = test_open(_i);
    for (int dimension = 2; dimension <= 3; dimension++) {
        const int64_t nz = dimension == 3 ? 17 : 1;
        vxk_field *field = turned_waves(ctx, ref_field_grid(VXK_F32, 33, 31, nz, 0.4), dimension);
        const vxk_image_desc grid = ref_field_grid(VXK_F32, 45, 21, nz, -0.1);
        const vxk_invert_result result = check_inverse(ctx, field, grid, 1e-3, 3e-5);
        ck_assert_int_eq(result.unsolved, 0);
        ck_assert(result.outside > 0 && result.outside < (int64_t)ref_node_count(&grid) / 2);
        vxk_field_release(field);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(an_inverse_reaches_the_precision_of_doubles)
{
    vxk_context *ctx = test_open(_i);
    if (test_can_use_doubles(ctx, "inverses in double")) {
        const vxk_image_desc grid = ref_field_grid(VXK_F64, 21, 19, 9, 0.4);
        vxk_field *field = ref_wavy_field(grid, 3, 2, 1);
        ck_assert_int_eq(check_inverse(ctx, field, grid, 1e-11, 1e-13).unsolved, 0);
        vxk_field_release(field);
    }
    vxk_context_release(ctx);
}
END_TEST

/* Even where it leads out of the field, and in place. */
START_TEST(the_inverse_of_a_linear_field_is_that_of_its_matrix)
{
    vxk_context *ctx = test_open(_i);
    const vxk_transform mirror = {{{-0.7, 0.2, 0, 3}, {0.1, 1.4, -0.3, -2}, {0, 0.2, 0.8, 1}}};
    vxk_transform back;
    assert_ok(vxk_transform_invert(&mirror, &back));
    vxk_field *field =
        ref_sampled_field(ref_field_grid(VXK_F32, 19, 17, 9, 0.3), 3, ref_by_transform, &mirror);
    vxk_invert_result result = {.struct_size = sizeof result};
    assert_ok(vxk_field_invert(ctx, field, field, NULL, &result));
    ck_assert_int_eq(result.folded, 0);
    ref_assert_field(field, ref_by_transform, &back, 5e-5);
    vxk_field_release(field);
    vxk_context_release(ctx);
}
END_TEST

/* Stretches a band of x thirtyfold, and squeezes its sides to a tenth. */
static void by_sliding(const void *user, double point[3])
{
    (void)user;
    const double x = point[0];
    point[0] += fabs(x) < 0.5 ? 30 * x : copysign(fmax(15 - 0.9 * (fabs(x) - 0.5), 0), x);
    point[1] += 4 * tanh(x);
}

START_TEST(steep_fields_are_solved)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc grid = ref_field_grid(VXK_F32, 61, 21, 1, 0);
    vxk_field *field = ref_sampled_field(grid, 2, by_sliding, NULL);
    ck_assert_int_eq(check_inverse(ctx, field, grid, 1e-3, 3e-5).unsolved, 0);
    vxk_field_release(field);
    vxk_context_release(ctx);
}
END_TEST

static char warnings[1024];

static void note_warning(void *user, vxk_log_topic topic, const char *line)
{
    (void)user, (void)topic;
    const size_t used = strlen(warnings);
    snprintf(warnings + used, sizeof warnings - used, "%s\n", line);
}

START_TEST(failures_are_reported)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc grid = ref_field_grid(VXK_F32, 33, 31, 1, 0.2);
    vxk_field *folded = ref_wavy_field(grid, 2, 25, 3), *holed = ref_wavy_field(grid, 2, 1, 3);
    vxk_set_log_handler(VXK_LOG_WARNINGS, note_warning, NULL);
    double *jacobian = reference_jacobian(folded);
    int64_t folds = 0;
    for (size_t i = 0; i < ref_node_count(&grid); i++)
        folds += jacobian[i] <= 0;
    free(jacobian);
    ck_assert_int_gt(folds, 0);
    ck_assert_int_eq(check_inverse(ctx, folded, grid, 1e-3, 1e-4).folded, folds);
    ck_assert_ptr_nonnull(strstr(warnings, "the field folds"));
    warnings[0] = 0;

    vxk_mapping map;
    assert_ok(vxk_image_map(vxk_field_component(holed, 0), VXK_READ_WRITE, &map));
    ((float *)map.pixels)[15 * 33 + 16] = NAN;
    vxk_image_unmap(&map);
    const vxk_invert_result result = check_inverse(ctx, holed, grid, 1e-3, 3e-5);
    ck_assert(result.unsolved > 0 && result.unsolved < 16);
    ck_assert(strstr(warnings, "the inverse misses") && !result.folded);

    vxk_invert_opts opts = {.struct_size = sizeof opts, .tolerance = -1};
    assert_fails(vxk_field_invert(ctx, holed, folded, &opts, NULL), VXK_ERR_ARG, "tolerance is -1");
    opts =
        (vxk_invert_opts){.struct_size = sizeof opts, .residuals = vxk_field_component(holed, 1)};
    assert_fails(vxk_field_invert(ctx, holed, folded, &opts, NULL), VXK_ERR_ARG, "shares pixels");
    vxk_field_release(folded);
    vxk_field_release(holed);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, jacobians_match_the_reference);
    test_on_backends(tc, an_inverse_undoes_its_field_on_another_grid);
    test_on_devices(tc, an_inverse_reaches_the_precision_of_doubles);
    test_on_backends(tc, the_inverse_of_a_linear_field_is_that_of_its_matrix);
    test_on_backends(tc, steep_fields_are_solved);
    test_on_devices(tc, failures_are_reported);
}
