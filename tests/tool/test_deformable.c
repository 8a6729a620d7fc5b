/* `voxkern register --model deformable`: its outputs, its report and its exit status. */
#include "support/bent.h"
#include "support/tool.h"

#include <voxkern/io.h>

static const char *write_image(const char *name, uint64_t seed, test_mapping mapping,
                               double (*shade)(double, const double[3]))
{
    const vxk_image_desc grid = {.type = VXK_F32, .size = {90, 80, 1}};
    vxk_image *image = test_textured(test_centred_grid(grid), seed, mapping, shade);
    const char *path = test_path(name);
    assert_ok(vxk_write_image(path, image, NULL));
    vxk_image_release(image);
    return path;
}

static double as_labels(double value, const double p[3])
{
    (void)p;
    return value > 0.2 ? 7 : value < -0.2 ? 300 : 0;
}

static double dice_of_bump(void)
{
    double both[2] = {0, 0}, either[2] = {0, 0};
    for (int y = 0; y < 80; y++)
        for (int x = 0; x < 90; x++) {
            double p[3] = {x - 44.5, y - 39.5, 0}, q[3];
            test_bump(p, q);
            const double a = as_labels(test_texture(1, q), p), b = as_labels(test_texture(1, p), p);
            either[a == 7] += a != 0;
            either[b == 7] += b != 0;
            both[a == 7] += a != 0 && a == b;
        }
    return both[0] / either[0] + both[1] / either[1];
}

/* The value of the first `key` after `section`, in JSON. */
static double number_after(const char *text, const char *section, const char *key)
{
    ck_assert_ptr_nonnull(text = strstr(text, section));
    ck_assert_ptr_nonnull(text = strstr(text, key));
    return strtod(strchr(text, ':') + 1, NULL);
}

static void check_fields(const char *field_path, const char *inverse_path)
{
    vxk_field *field, *inverse;
    double point[3] = {3, -4, 0};
    assert_ok(vxk_read_field(NULL, field_path, NULL, &field));
    assert_ok(vxk_read_field(NULL, inverse_path, NULL, &inverse));
    ck_assert_double_lt(test_field_error(field, test_bump, 30), 0.15);
    assert_ok(vxk_field_map_points(field, point, 1, point));
    assert_ok(vxk_field_map_points(inverse, point, 1, point));
    ck_assert_double_lt(hypot(point[0] - 3, point[1] + 4), 0.05);
    vxk_field_release(field);
    vxk_field_release(inverse);
}

static double pixel_in_middle(const char *path)
{
    vxk_image *image;
    assert_ok(vxk_read_image(NULL, path, NULL, &image));
    double *values = test_values(image);
    const double value = values[40 * 90 + 58];
    free(values);
    vxk_image_release(image);
    return value;
}

START_TEST(every_output_is_written_and_reported)
{
    const char *fixed = write_image("fixed.nii", 1, test_bump, NULL);
    const char *moving = write_image("moving.nii", 1, NULL, NULL);
    const char *field = test_path("field.nii.gz"), *inverse = test_path("inverse.mha");
    const char *points = test_path("points.csv"), *partners = test_path("partners.csv");
    const char *moved = test_path("moved.csv"), *picture = test_path("report.png");
    const char *resampled = test_path("resampled.nii"), *jacobian = test_path("jacobian.nii");
    double p[3] = {2, 5, 0}, q[3];
    test_bump(p, q);
    assert_ok(vxk_write_points(
        points, &(vxk_points){sizeof(vxk_points), .count = 1, .positions = p}, NULL));
    assert_ok(vxk_write_points(
        partners, &(vxk_points){sizeof(vxk_points), .count = 1, .positions = q}, NULL));

    const tool_run *run =
        assert_tool(0, "\"trusted\"", "register", fixed, moving, "--model=deformable",
                    "--linear=none", "-o", field, "--inverse-field", inverse, "--jacobian",
                    jacobian, "--resampled", resampled, "--report", picture, "--points", points,
                    "--moved-points", moved, "--landmarks", points, "--moving-landmarks", partners,
                    "--fixed-labels", write_image("a.nii", 1, test_bump, as_labels),
                    "--moving-labels", write_image("b.nii", 1, NULL, as_labels), "--json");
    ck_assert_double_eq_tol(number_after(run->out, "landmarks", "mean_before"),
                            hypot(q[0] - p[0], q[1] - p[1]), 1e-4);
    ck_assert_double_lt(number_after(run->out, "landmarks", "mean_after"), 0.6); /* Of 3.6 mm. */
    ck_assert_double_eq_tol(number_after(run->out, "labels", "mean_dice_before"), dice_of_bump(),
                            1e-6);
    ck_assert_double_gt(number_after(run->out, "labels", "mean_dice_after"), 0.96);
    ck_assert_double_lt(number_after(run->out, "inverse", "max_residual"), 0.01);
    check_fields(field, inverse);
    ck_assert_double_eq_tol(pixel_in_middle(resampled), pixel_in_middle(fixed), 0.05);
    ck_assert_double_eq_tol(pixel_in_middle(jacobian), 0.87, 0.08); /* Down the bump's slope. */
    ck_assert(test_file_exists(picture));
    vxk_points *read;
    assert_ok(vxk_read_points(moved, NULL, &read));
    ck_assert_double_lt(hypot(read->positions[0] - q[0], read->positions[1] - q[1]), 0.6);
    vxk_points_release(read);
}
END_TEST

START_TEST(doubts_and_mistakes_set_the_exit_status)
{
    const char *a = write_image("a.nii", 1, NULL, NULL), *b = write_image("b.nii", 2, NULL, NULL);
    const char *field = test_path("field.nrrd");
#define REGISTER "register", a, b, "--model=deformable", "--linear=none", "-o"
    assert_tool(2, "goes with --model deformable", "register", a, b, "-o", field, "--linear=none");
    assert_tool(2, "multimodal", REGISTER, field, "--preset=ct");
    assert_tool(2, "above 0", REGISTER, field, "--smoothness=0");
    assert_tool(2, "--moved-points", REGISTER, field, "--points", a);
    assert_tool(1, "out.tfm", REGISTER, test_path("out.tfm"));
    assert_tool(1, "does not hold labels", REGISTER, field, "--fixed-labels", a, "--moving-labels",
                b);
    ck_assert(!test_file_exists(field));
    assert_tool(3, "unrelated images", REGISTER, field);
    ck_assert(test_file_exists(field));
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    tcase_add_test(tc, every_output_is_written_and_reported);
    tcase_add_test(tc, doubts_and_mistakes_set_the_exit_status);
}
