/* Clamping to the edge, labels, chains, and output grids by spacing or size. */
#include "reference/field.h"
#include "reference/resample.h"
#include "support/without_doubles.h"

/* Float rounding in sums of 64 coefficients, which reach 10 for samples in [0, 1). */
static const double TOLERANCE = 3e-6;

static vxk_transform some_turn(void)
{
    return vxk_transform_rigid((double[]){0.1, -0.2, 0.15}, (double[3]){0}, (double[]){1.5, -2, 1});
}

START_TEST(clamping_continues_the_edge_values)
{
    static const int32_t interpolations[] = {VXK_INTERPOLATE_NEAREST, VXK_INTERPOLATE_LINEAR,
                                             VXK_INTERPOLATE_CUBIC, VXK_INTERPOLATE_LINEAR};
    vxk_context *ctx = test_open(_i);
    const vxk_transform turn = some_turn();
    vxk_image *dst = test_image(ctx, ref_field_grid(VXK_F32, 70, 37, 21, 0), NULL);
    for (int k = 0; k < 4; k++) {
        vxk_image *src =
            test_noise_as(ctx, ref_field_grid(VXK_F32, 23, 19, k < 3 ? 12 : 1, 0.3), 1);
        const vxk_resample_opts o = {.struct_size = sizeof o,
                                     .interpolation = interpolations[k],
                                     .fill = NAN,
                                     .clamp_to_edge = 1};
        double *want = ref_resample(dst, src, NULL, &turn, &o);
        assert_ok(vxk_resample(ctx, dst, src, &turn, &o));
        test_assert_close(dst, want, TOLERANCE);
        free(want);
        vxk_image_release(src);
    }
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

enum {
    LABEL_COUNT = 4
};
/* No float tells the last two apart. */
static const double LABELS[LABEL_COUNT] = {0, 7, 4000000001, 4000000002};

static vxk_image *random_labels(vxk_context *ctx, vxk_image_desc desc)
{
    uint64_t seed = 1;
    double *values = test_alloc(ref_node_count(&desc), sizeof *values);
    for (size_t i = 0; i < ref_node_count(&desc); i++)
        values[i] = LABELS[(int)(test_uniform(&seed) * LABEL_COUNT)];
    vxk_image *image = test_image(ctx, desc, values);
    free(values);
    return image;
}

/* The label whose mask, interpolated linearly, is greatest; the lowest of those that tie. */
static double *labels_by_masks(const vxk_image *dst, const vxk_image *src,
                               const vxk_image *const *field, const vxk_transform *transform)
{
    const vxk_resample_opts linear = {.interpolation = VXK_INTERPOLATE_LINEAR};
    double *labels = test_alloc(test_voxels(dst), sizeof *labels);
    double *most = test_alloc(test_voxels(dst), sizeof *most);
    for (int k = 0; k < LABEL_COUNT; k++) {
        double *values = test_values(src);
        for (size_t i = 0; i < test_voxels(src); i++)
            values[i] = values[i] == LABELS[k];
        vxk_image *mask = test_image(NULL, vxk_image_describe(src), values);
        double *share = ref_resample(dst, mask, field, transform, &linear);
        for (size_t i = 0; i < test_voxels(dst); i++)
            if (share[i] > most[i] + 1e-9) {
                most[i] = share[i];
                labels[i] = LABELS[k];
            }
        free(share);
        free(values);
        vxk_image_release(mask);
    }
    free(most);
    return labels;
}

static void check_labels(vxk_context *ctx, vxk_type type, int64_t nz, bool through_field)
{
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_LABELS};
    const vxk_transform turn = nz > 1 ? some_turn() : vxk_transform_identity();
    vxk_image_desc grid = ref_field_grid(type, 22, 18, nz, 0.3);
    vxk_image *src = random_labels(ctx, grid);
    /* Halving puts every output between four or eight voxels, where ties abound. */
    if (nz == 1)
        assert_ok(vxk_grid_with_size(&grid, (int64_t[]){11, 9, 0}, &grid));
    vxk_image *dst = test_image(ctx, nz > 1 ? ref_field_grid(type, 31, 17, 9, 0) : grid, NULL);
    vxk_image *shift = test_noise_as(ctx, ref_field_grid(VXK_F32, 9, 9, 9, 0.1), 2);
    const vxk_image *const field[3] = {NULL, shift, NULL};
    double *want = labels_by_masks(dst, src, through_field ? field : NULL, &turn);
    assert_ok(through_field ? vxk_resample_field(ctx, dst, src, field, &turn, &o)
                            : vxk_resample(ctx, dst, src, &turn, &o));
    test_assert_close(dst, want, 0);
    free(want);
    vxk_image_release(shift);
    vxk_image_release(src);
    vxk_image_release(dst);
}

START_TEST(the_heaviest_label_wins)
{
    vxk_context *ctx = test_open(_i);
    check_labels(ctx, VXK_U32, 8, false);
    check_labels(ctx, VXK_U32, 8, true);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(tied_labels_in_double_stay_exact_without_doubles)
{
    vxk_context *ctx = test_open_without_doubles(_i, (vxk_context_opts){0});
    check_labels(ctx, VXK_F64, 1, false);
    vxk_context_release(ctx);
}
END_TEST

typedef struct steps {
    ref_field fields[3];
    vxk_transform turn;
} steps;

static void by_steps(const void *user, double point[3])
{
    const steps *s = user;
    for (int k = 0; k < 3; k++) {
        vxk_transform_point(&s->turn, point, point);
        ref_field_move(&s->fields[k], false, point);
    }
}

/* The reference interpolates once, through the whole mapping in double. */
START_TEST(a_chain_interpolates_once)
{
    vxk_context *ctx = test_open(_i);
    steps s = {.turn = some_turn()};
    vxk_chain *chain;
    assert_ok(vxk_chain_create(&chain));
    for (int k = 0; k < 3; k++) {
        vxk_field *field =
            ref_wavy_field(ref_field_grid(VXK_F32, 25, 21, 12, 0.1 * k), 3, 2, (uint64_t)k);
        s.fields[k] = ref_field_of(field);
        assert_ok(vxk_chain_append_transform(chain, &s.turn));
        assert_ok(vxk_chain_append_field(chain, field, NULL));
        vxk_field_release(field);
    }
    vxk_field *whole = ref_sampled_field(ref_field_grid(VXK_F64, 35, 17, 10, 0.2), 3, by_steps, &s);
    const vxk_image *const components[3] = {vxk_field_component(whole, 0),
                                            vxk_field_component(whole, 1),
                                            vxk_field_component(whole, 2)};
    vxk_image *src = test_noise_as(ctx, ref_field_grid(VXK_F32, 27, 23, 11, 0.3), 1), *dst;
    assert_ok(vxk_image_create_like(ctx, components[0], VXK_F32, &dst));
    const vxk_resample_opts o = {
        .struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_LINEAR, .clamp_to_edge = 1};
    double *want = ref_resample(dst, src, components, NULL, &o);
    assert_ok(vxk_resample_chain(ctx, dst, src, chain, &o));
    ck_assert_uint_eq(test_counters(ctx).launches, 2);
    test_assert_close(dst, want, TOLERANCE);
    free(want);
    for (int k = 0; k < 3; k++)
        ref_field_free(&s.fields[k]);
    vxk_field_release(whole);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_chain_release(chain);
    vxk_context_release(ctx);
}
END_TEST

static void assert_same_point(const vxk_image_desc *a, const double in_a[3],
                              const vxk_image_desc *b, const double in_b[3])
{
    const vxk_transform from_a = vxk_geometry_to_transform(&a->geometry);
    const vxk_transform from_b = vxk_geometry_to_transform(&b->geometry);
    double p[3], q[3];
    vxk_transform_point(&from_a, in_a, p);
    vxk_transform_point(&from_b, in_b, q);
    for (int r = 0; r < 3; r++)
        ck_assert_double_eq_tol(p[r], q[r], 1e-12);
}

START_TEST(grids_keep_their_place)
{
    const vxk_image_desc grid = ref_field_grid(VXK_I16, 20, 10, 7, 0.3);
    vxk_image_desc other;
    assert_ok(vxk_grid_with_size(&grid, (int64_t[]){7, 0, 21}, &other));
    ck_assert(other.type == VXK_I16 && other.size[0] == 7 && other.size[1] == 10);
    assert_same_point(&grid, (double[]){-0.5, 0, -0.5}, &other, (double[]){-0.5, 0, -0.5});
    assert_same_point(&grid, (double[]){19.5, 9, 6.5}, &other, (double[]){6.5, 9, 20.5});

    /* It is 24 x 13 x 12.6 mm. */
    assert_ok(vxk_grid_with_spacing(&grid, (double[]){5, 100, 1}, &other));
    ck_assert(other.size[0] == 5 && other.size[1] == 1 && other.size[2] == 13);
    ck_assert(other.geometry.spacing[0] == 5);
    assert_same_point(&grid, (double[]){9.5, 4.5, 3}, &other, (double[]){2, 0, 6});

    const vxk_image_desc flat = {.size = {8, 6}};
    assert_ok(vxk_grid_with_spacing(&flat, (double[]){0.5, 0.5, 0.5}, &other));
    ck_assert(other.size[0] == 16 && other.size[2] == 1 && other.geometry.origin[1] == -0.25);
    assert_fails(vxk_grid_with_spacing(&flat, (double[]){1, 1e-30, 1}, &other), VXK_ERR_ARG,
                 "along y; the limit");
    assert_fails(vxk_grid_with_spacing(&flat, (double[]){NAN, 1, 1}, &other), VXK_ERR_ARG, "nan");
    assert_fails(vxk_grid_with_size(&flat, (int64_t[]){-1, 1, 1}, &other), VXK_ERR_ARG, "is -1");
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, clamping_continues_the_edge_values);
    test_on_backends(tc, the_heaviest_label_wins);
    test_on_devices(tc, tied_labels_in_double_stay_exact_without_doubles);
    test_on_devices(tc, a_chain_interpolates_once);
    tcase_add_test(tc, grids_keep_their_place);
}
