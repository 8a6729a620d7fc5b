/* The derivatives of resampling, against finite differences of the reference. */
#include "scene.h"
#include "support/without_doubles.h"

/* Small enough that no position crosses a voxel's centre or the input's edge. */
static const double STEP = 1e-8;
/* Of the derivatives' scale. The differences themselves are good to about 1e-6. */
static const double TOLERANCE = 2e-5;

static const scene_case CASES[] = {
    {.type = VXK_F32, .field = ALIGNED_FIELD, .opts = {.fill = 3}},
    {.type = VXK_F32, .opts = {.interpolation = VXK_INTERPOLATE_CUBIC, .clamp_to_edge = 1}},
    {.type = VXK_F64, .flat = true, .field = COARSE_FIELD}};

typedef struct derivatives {
    vxk_field *by_field;
    vxk_image *by_transform;
} derivatives;

static derivatives differentiate(vxk_context *ctx, const scene *s)
{
    const vxk_image_desc matrix = {.type = VXK_F64, .size = {4, 3, 1}};
    derivatives d = {.by_transform = test_image(ctx, matrix, NULL)};
    if (s->field) {
        const vxk_image_desc desc = vxk_image_describe(s->components[0]);
        assert_ok(vxk_field_create(ctx, &desc, vxk_field_dimension(s->field), &d.by_field));
    }
    assert_ok(vxk_resample_derivatives(ctx, d.by_field, d.by_transform, s->weights, s->input,
                                       s->field, &s->transform, &s->opts));
    return d;
}

static void derivatives_release(derivatives *d)
{
    vxk_field_release(d->by_field);
    vxk_image_release(d->by_transform);
}

static void check_transform(scene s, const vxk_image *by_transform)
{
    double want[12], largest = 0;
    for (int i = 0; i < 12; i++) {
        double *entry = &s.transform.m[i / 4][i % 4];
        const double before = *entry;
        *entry = before + STEP;
        const double above = scene_loss(&s);
        *entry = before - STEP;
        want[i] = (above - scene_loss(&s)) / (2 * STEP);
        *entry = before;
        largest = fmax(largest, fabs(want[i]));
    }
    ck_assert(largest > 1);
    test_assert_close(by_transform, want, TOLERANCE * largest);
}

/* The loss, with component `axis` moved by `step` times `direction`. */
static double loss_along(scene s, int axis, const double *direction, double step)
{
    vxk_image_desc desc = vxk_image_describe(s.components[axis]);
    double *values = test_values(s.components[axis]);
    for (size_t i = 0; i < test_voxels(s.components[axis]); i++)
        values[i] += step * direction[i];
    desc.type = VXK_F64;
    s.components[axis] = test_image(NULL, desc, values);
    const double loss = scene_loss(&s);
    vxk_image_release(s.components[axis]);
    free(values);
    return loss;
}

static void check_field(const scene *s, const vxk_field *by_field)
{
    uint64_t seed = 7;
    for (int a = 0; a < vxk_field_dimension(by_field); a++) {
        const size_t count = test_voxels(s->components[a]);
        double *direction = test_alloc(count, sizeof *direction);
        for (size_t i = 0; i < count; i++)
            direction[i] = 2 * test_uniform(&seed) - 1;
        const double want =
            (loss_along(*s, a, direction, STEP) - loss_along(*s, a, direction, -STEP)) / (2 * STEP);
        ck_assert(fabs(want) > 0.01);
        /* Each of the sum's terms is below 1. */
        ck_assert_double_eq_tol(scene_dot(vxk_field_component(by_field, a), direction), want,
                                TOLERANCE * sqrt((double)test_voxels(s->weights)) / 4);
        free(direction);
    }
}

static void check_case(vxk_context *ctx, scene_case c)
{
    scene s = scene_create(c);
    derivatives d = differentiate(ctx, &s);
    check_transform(s, d.by_transform);
    check_field(&s, d.by_field);
    derivatives_release(&d);
    scene_release(&s);
}

START_TEST(they_match_finite_differences)
{
    vxk_context *ctx = test_open(_i);
    for (size_t c = 0; c < sizeof CASES / sizeof *CASES; c++)
        check_case(ctx, CASES[c]);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(doubles_need_no_device_that_has_them)
{
    vxk_context *ctx = test_open_without_doubles(0, (vxk_context_opts){0});
    check_case(ctx, (scene_case){.type = VXK_F64, .field = ALIGNED_FIELD});
    vxk_context_release(ctx);
}
END_TEST

static void assert_same(const vxk_image *image, const vxk_image *other)
{
    double *values = test_values(other);
    test_assert_close(image, values, 0);
    free(values);
}

START_TEST(either_comes_alone_and_the_field_in_place)
{
    vxk_context *ctx = test_open(_i);
    scene s = scene_create(CASES[0]);
    derivatives d = differentiate(ctx, &s);
    vxk_image *alone;
    assert_ok(vxk_image_create_like(ctx, d.by_transform, VXK_F32, &alone));
    assert_ok(vxk_resample_derivatives(ctx, NULL, alone, s.weights, s.input, s.field, &s.transform,
                                       &s.opts));
    assert_same(alone, d.by_transform);
    assert_ok(vxk_resample_derivatives(ctx, s.field, NULL, s.weights, s.input, s.field,
                                       &s.transform, &s.opts));
    for (int a = 0; a < 3; a++)
        assert_same(s.components[a], vxk_field_component(d.by_field, a));
    vxk_image_release(alone);
    derivatives_release(&d);
    scene_release(&s);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_weight_of_zero_hides_nan)
{
    vxk_context *ctx = test_open(_i);
    scene s = scene_create(CASES[0]);
    assert_ok(vxk_fill(ctx, s.input, NAN));
    assert_ok(vxk_fill(ctx, s.weights, 0));
    derivatives d = differentiate(ctx, &s);
    test_assert_close(d.by_transform, ((double[12]){0}), 0);
    assert_same(vxk_field_component(d.by_field, 0), s.weights);
    derivatives_release(&d);
    scene_release(&s);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_NEAREST};
    vxk_context *ctx = test_open(0);
    scene s = scene_create(CASES[0]);
    scene coarse = scene_create((scene_case){.type = VXK_F32, .field = COARSE_FIELD});
    const vxk_image *w = s.weights, *src = s.input;
    assert_fails(vxk_resample_derivatives(ctx, NULL, NULL, w, src, NULL, NULL, NULL), VXK_ERR_ARG,
                 "both outputs are NULL");
    assert_fails(vxk_resample_derivatives(ctx, s.field, NULL, w, src, NULL, NULL, NULL),
                 VXK_ERR_ARG, "3 components, but the field has 0");
    assert_fails(vxk_resample_derivatives(ctx, coarse.field, NULL, w, src, s.field, NULL, NULL),
                 VXK_ERR_ARG, "5 x 4 x 3");
    assert_fails(vxk_resample_derivatives(ctx, NULL, coarse.input, w, src, NULL, NULL, NULL),
                 VXK_ERR_ARG, "must be 4 x 3 x 1");
    assert_fails(vxk_resample_derivatives(ctx, s.field, NULL, w, src, s.field, NULL, &o),
                 VXK_ERR_ARG, "no slope");
    scene_release(&coarse);
    scene_release(&s);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, they_match_finite_differences);
    test_on_backends(tc, either_comes_alone_and_the_field_in_place);
    test_on_backends(tc, a_weight_of_zero_hides_nan);
    tcase_add_test(tc, doubles_need_no_device_that_has_them);
    tcase_add_test(tc, bad_arguments_are_named);
}
