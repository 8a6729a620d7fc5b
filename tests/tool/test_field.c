/* The command field, and resample through chains. */
#include "reference/field.h"
#include "reference/resample.h"
#include "support/tool.h"

#include <voxkern/io.h>

/* A field and then a transform, as ANTs leaves them. */
typedef struct registration {
    ref_field field;
    vxk_transform linear;
    const char *field_path, *linear_path;
} registration;

static registration saved_registration(int64_t nz, double amplitude)
{
    const vxk_image_desc flat = {
        .type = VXK_F32, .size = {25, 21, 1}, .geometry = {.origin = {-12, -10}}};
    const vxk_image_desc grid = nz > 1 ? ref_field_grid(VXK_F32, 25, 21, nz, 0.3) : flat;
    vxk_field *field = ref_wavy_field(grid, nz > 1 ? 3 : 2, amplitude, 1);
    const registration r = {
        .field = ref_field_of(field),
        .linear = vxk_transform_rigid((double[]){0, 0, 0.2}, (double[3]){0}, (double[]){1, -2, 0}),
        .field_path = test_path("warp.nrrd"),
        .linear_path = test_path("linear.tfm")};
    const vxk_transform_file_opts opts = {.struct_size = sizeof opts, .dimensions = nz > 1 ? 3 : 2};
    assert_ok(vxk_write_field(r.field_path, field, NULL));
    assert_ok(vxk_write_transform(r.linear_path, &r.linear, &opts));
    vxk_field_release(field);
    return r;
}

static void by_registration(const void *user, double point[3])
{
    const registration *r = user;
    ref_field_move(&r->field, false, point);
    vxk_transform_point(&r->linear, point, point);
}

static const char *saved_text(const char *name, const char *text)
{
    const char *path = test_path(name);
    assert_ok(vxk_write_file(path, text, strlen(text)));
    return path;
}

static void assert_point(const char *path, const double want[3], double tolerance)
{
    vxk_points *points;
    assert_ok(vxk_read_points(path, NULL, &points));
    for (int a = 0; a < 3; a++)
        ck_assert_double_eq_tol(points->positions[a], want[a], tolerance);
    vxk_points_release(points);
}

START_TEST(a_chain_becomes_a_field_and_its_inverse_brings_points_back)
{
    registration r = saved_registration(_i ? 11 : 1, 1);
    const char *whole = test_path("whole.nrrd"), *back = test_path("back.nrrd");
    const char *points = saved_text("p.csv", "x,y,z\n1,2,0\n"), *moved = test_path("moved.csv");
    vxk_field *field;
    assert_tool(0, "\"folded\": 0", "field", r.field_path, r.linear_path, "-o", whole, "--json");
    assert_ok(vxk_read_field(NULL, whole, NULL, &field));
    ck_assert_int_eq(vxk_field_dimension(field), _i ? 3 : 2);
    ref_assert_field(field, by_registration, &r, 1e-5);
    vxk_field_release(field);

    double want[3] = {1, 2, 0};
    by_registration(&r, want);
    assert_tool(0, "", "field", r.field_path, r.linear_path, "--points", points, "-o", moved);
    assert_point(moved, want, 1e-9);
    assert_tool(0, "\"unsolved\": 0", "field", whole, "--invert", "--spacing", "0.5", "-o", back,
                "--json");
    assert_tool(0, "", "field", back, "--points", moved, "-o", moved);
    assert_point(moved, (double[]){1, 2, 0}, 0.01); /* The inverse is linear between its nodes. */
    ref_field_free(&r.field);
}
END_TEST

START_TEST(the_jacobian_of_a_matrix_is_its_determinant)
{
    registration r = saved_registration(11, 1);
    const char *matrix = saved_text("m.4x4", "2 1 0 5\n0 1 0 0\n0 0 -2 0\n0 0 0 1\n");
    const char *out = test_path("j.nrrd");
    char inverse[4096];
    snprintf(inverse, sizeof inverse, "inverse:%s", matrix);
    assert_tool(2, "--fixed", "field", inverse, "--jacobian", out);
    assert_tool(0, "", "field", inverse, "--fixed", r.field_path, "--size", "2,2,2", "--jacobian",
                out);
    vxk_image *jacobian;
    assert_ok(vxk_read_image(NULL, out, NULL, &jacobian));
    const double q = -0.25;
    test_assert_close(jacobian, ((double[]){q, q, q, q, q, q, q, q}), 1e-6);
    vxk_image_release(jacobian);
    ref_field_free(&r.field);
}
END_TEST

START_TEST(doubts_and_mistakes_are_told)
{
    registration r = saved_registration(1, 25);
    const char *out = test_path("out.nrrd"), *junk = saved_text("junk.nrrd", "junk");
    char inverse[4096];
    snprintf(inverse, sizeof inverse, "inverse:%s", r.field_path);
    assert_tool(3, "the field folds", "field", r.field_path, "--invert", "-o", out);
    ck_assert(test_file_exists(out));
    assert_tool(1, "its inverse needs a grid", "field", inverse);
    assert_tool(1, "neither a linear transform nor a field", "field", junk);
    assert_tool(1, "`voxkern field`", "transform", r.field_path);
    assert_tool(1, "warp.nrrd", "field", r.field_path, "--jacobian", r.field_path);
    assert_tool(2, "needs --invert", "field", r.field_path, "--tolerance", "1");
    assert_tool(2, "whole chain", "resample", junk, out, "--through", junk, "--field", junk);
    assert_tool(2, "not both", "resample", junk, out, "--size", "2,2", "--spacing", "1");
    assert_tool(2, "whole numbers", "resample", junk, out, "--size", "2.5,2");
    ref_field_free(&r.field);
}
END_TEST

/* The linear step, its inverse and the step again leave what --field and --transform mean. */
START_TEST(resample_follows_the_steps_in_order)
{
    registration r = saved_registration(11, 1);
    vxk_image *src = test_noise_as(NULL, ref_field_grid(VXK_F32, 15, 17, 9, 0.1), 1), *got;
    const char *in = test_path("in.nrrd"), *out = test_path("out.nrrd");
    char inverse[4096];
    snprintf(inverse, sizeof inverse, "inverse:%s", r.linear_path);
    assert_ok(vxk_write_image(in, src, NULL));
    assert_tool(0, "", "resample", in, out, "--through", r.field_path, "--through", r.linear_path,
                "--through", inverse, "--through", r.linear_path, "--clamp-to-edge", "--size",
                "20,0,13");
    assert_ok(vxk_read_image(NULL, out, NULL, &got));
    const vxk_image_desc grid = vxk_image_describe(got);
    ck_assert(grid.size[0] == 20 && grid.size[1] == 21 && grid.size[2] == 13);
    vxk_image *components[3];
    for (int c = 0; c < 3; c++)
        components[c] = test_image(NULL, r.field.grid, r.field.components[c]);
    const vxk_resample_opts o = {.interpolation = VXK_INTERPOLATE_LINEAR, .clamp_to_edge = 1};
    double *want = ref_resample(got, src, (const vxk_image *const *)components, &r.linear, &o);
    test_assert_close(got, want, 3e-6);
    free(want);
    for (int c = 0; c < 3; c++)
        vxk_image_release(components[c]);
    vxk_image_release(src);
    vxk_image_release(got);
    ref_field_free(&r.field);
}
END_TEST

/* The nearest voxel is the 9. */
START_TEST(labels_are_chosen_by_weight)
{
    const vxk_image_desc desc = {.type = VXK_U8, .size = {2, 2, 1}};
    vxk_image *labels = test_image(NULL, desc, (double[]){4, 4, 4, 9}), *got;
    const char *in = test_path("in.nrrd"), *out = test_path("out.nrrd");
    assert_ok(vxk_write_image(in, labels, NULL));
    assert_tool(0, "", "resample", in, out, "--spacing", "2", "--order", "labels");
    assert_ok(vxk_read_image(NULL, out, NULL, &got));
    test_assert_close(got, (double[]){4}, 0);
    vxk_image_release(labels);
    vxk_image_release(got);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    tcase_add_loop_test(tc, a_chain_becomes_a_field_and_its_inverse_brings_points_back, 0, 2);
    tcase_add_test(tc, the_jacobian_of_a_matrix_is_its_determinant);
    tcase_add_test(tc, doubts_and_mistakes_are_told);
    tcase_add_test(tc, resample_follows_the_steps_in_order);
    tcase_add_test(tc, labels_are_chosen_by_weight);
}
