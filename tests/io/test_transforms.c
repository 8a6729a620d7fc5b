#include <voxkern/io.h>

#include "common/base.h"
#include "support/files.h"

#define MATRIX(...) ((vxk_transform){{__VA_ARGS__}})
#define OPTS(...) (&(vxk_transform_file_opts){sizeof(vxk_transform_file_opts), __VA_ARGS__})

/* Where SimpleITK 2.6 takes the point (11, -7, 3). */
static const struct {
    const char *name, *parameters, *fixed;
    double mapped[3];
} ITK_CASES[] = {
    {"Euler3DTransform_double_3_3",
     "0.1 -0.2 0.3 4 5 6",
     "10 -20 5 0",
     {11.441347510, -2.067620960, 10.545170574}},
    {"Euler3DTransform_double_3_3",
     "0.1 -0.2 0.3 4 5 6",
     "10 -20 5 1",
     {11.186089787, -2.121654208, 10.520292811}},
    {"Euler2DTransform_double_2_2", "0.3 4 5", "10 -20", {11.113573803, -2.285105435, 3.000000000}},
    {"Similarity2DTransform_double_2_2",
     "1.5 0.3 4 5",
     "10 -20",
     {9.670360704, 4.072341848, 3.000000000}},
    {"VersorTransform_double_3_3",
     "0.1 -0.2 0.3",
     "10 -20 5",
     {3.608467053, -8.472638150, 4.482085549}},
    {"VersorRigid3DTransform_double_3_3",
     "0.1 -0.2 0.3 4 5 6",
     "10 -20 5",
     {7.608467053, -3.472638150, 10.482085549}},
    {"Similarity3DTransform_double_3_3",
     "0.1 -0.2 0.3 4 5 6 1.1",
     "10 -20 5",
     {6.969313758, -2.319901965, 10.430294104}},
    {"ScaleVersor3DTransform_double_3_3",
     "0.1 -0.2 0.3 4 5 6 1.1 0.9 1.2",
     "10 -20 5",
     {7.708467053, -4.772638150, 10.082085549}},
    {"ScaleSkewVersor3DTransform_double_3_3",
     "0.1 -0.2 0.3 4 5 6 1.1 0.9 1.2 0.01 0.02 0.03 0.04 0.05 0.06",
     "10 -20 5",
     {7.798467053, -4.822638150, 10.912085549}},
    {"ComposeScaleSkewVersor3DTransform_double_3_3",
     "0.1 -0.2 0.3 4 5 6 1.1 0.9 1.2 0.01 0.02 0.03",
     "10 -20 5",
     {8.687653716, -4.330882198, 10.119193963}},
    {"AffineTransform_double_3_3",
     "0.1 -0.2 0.3 4 5 6 1.1 0.9 1.2 0.01 0.02 0.03",
     "10 -20 5",
     {6.910000000, 37.020000000, 15.430000000}},
    {"AffineTransform_double_2_2",
     "0.1 -0.2 0.3 4 5 6",
     "10 -20",
     {12.500000000, 38.300000000, 3.000000000}},
    {"ScaleTransform_double_3_3",
     "1.1 0.9 1.2",
     "10 -20 5",
     {11.100000000, -8.300000000, 2.600000000}},
    {"ScaleLogarithmicTransform_double_3_3",
     "0.1 -0.2 0.3",
     "10 -20 5",
     {11.105170918, -9.356500210, 2.300282385}},
    {"QuaternionRigidTransform_double_3_3",
     "0.1 -0.2 0.3 0.9 4 5 6",
     "10 -20 5",
     {7.750000000, -4.150000000, 10.500000000}},
    {"TranslationTransform_double_3_3", "4 5 6", "", {15.000000000, -2.000000000, 9.000000000}},
};

static vxk_transform parse(const char *name, const char *text, const vxk_transform_file_opts *opts)
{
    vxk_transform transform;
    assert_ok(vxk_read_transform(test_save_text(name, text), opts, &transform));
    return transform;
}

static vxk_status try_parse(const char *name, const char *text)
{
    vxk_transform transform;
    return vxk_read_transform(test_save_text(name, text), NULL, &transform);
}

START_TEST(itk_classes_map_a_point_as_itk_does)
{
    char text[400];
    snprintf(
        text, sizeof text,
        "#Insight Transform File V1.0\r\nTransform: %s\r\nParameters: %s\r\nFixedParameters: %s",
        ITK_CASES[_i].name, ITK_CASES[_i].parameters, ITK_CASES[_i].fixed);
    const vxk_transform transform = parse("a.txt", text, NULL);
    double got[3];
    vxk_transform_point(&transform, (double[]){11, -7, 3}, got);
    for (int a = 0; a < 3; a++) /* The table has nine decimals. */
        ck_assert_double_eq_tol(got[a], ITK_CASES[_i].mapped[a], 1e-9);
}
END_TEST

#define DOUBLING "Transform: ScaleTransform_float_3_3\nParameters: 2 2 2\nFixedParameters: 0 0 0\n"
#define SHIFT "Transform: TranslationTransform_double_3_3\nParameters: 1 2 3\nFixedParameters:\n"

START_TEST(an_itk_composite_applies_its_last_part_first)
{
    test_assert_transform(
        parse("a.tfm", "Transform: CompositeTransform_double_3_3\n" DOUBLING SHIFT, NULL),
        MATRIX({2, 0, 0, 2}, {0, 2, 0, 4}, {0, 0, 2, 6}), 0);
}
END_TEST

START_TEST(separate_itk_transforms_need_a_choice)
{
    assert_fails(try_parse("a.tfm", DOUBLING SHIFT), VXK_ERR_ARG, "2 separate transforms");
    test_assert_transform(parse("a.tfm", DOUBLING SHIFT, OPTS(.item = 2)),
                          MATRIX({1, 0, 0, 1}, {0, 1, 0, 2}, {0, 0, 1, 3}), 0);
}
END_TEST

START_TEST(itk_binary_may_be_big_endian_floats)
{
    static const char FILE_BYTES[] = "\0\0\x03\xf2\0\0\0\3\0\0\0\1\0\0\0\0\0\0\0\x19"
                                     "ScaleTransform_float_3_3\0"
                                     "\x40\0\0\0\x40\x40\0\0\x40\x80\0\0"
                                     "\0\0\x03\xf2\0\0\0\3\0\0\0\1\0\0\0\0\0\0\0\6"
                                     "fixed\0"
                                     "\x3f\x80\0\0\0\0\0\0\0\0\0\0";
    vxk_transform got;
    assert_ok(
        vxk_read_transform(test_save("a.mat", FILE_BYTES, sizeof FILE_BYTES - 1), NULL, &got));
    test_assert_transform(got, MATRIX({2, 0, 0, -1}, {0, 3}, {0, 0, 4}), 0);
    for (size_t length = 0; length < sizeof FILE_BYTES - 1; length++)
        assert_fails(vxk_read_transform(test_save("a.mat", FILE_BYTES, length), NULL, &got),
                     VXK_ERR_FORMAT, "a.mat");
}
END_TEST

/* In RAS the file takes a moving point p to (p + (10, 20, 30)) / 2. */
START_TEST(an_xfm_runs_from_moving_to_fixed_in_ras)
{
    const char *text =
        "MNI Transform File\n% a comment; with a semicolon\nTransform_Type = Linear;\n"
        "Linear_Transform =\n 1 0 0 10\n 0 1 0 20\n 0 0 1 30;\nTransform_Type = Linear;\n"
        "Invert_Flag = True;\nLinear_Transform = 2 0 0 0 0 2 0 0 0 0 2 0;\n";
    test_assert_transform(parse("a.xfm", text, NULL),
                          MATRIX({2, 0, 0, 10}, {0, 2, 0, 20}, {0, 0, 2, -30}), 0);
}
END_TEST

/* The matrix takes moving voxel (1, 1, 1), at (2, 3, 4) for FSL, to (7, 3, 4). The fixed image is
 * right-handed, so FSL counts its x from the far end: that is voxel (9 - 7, 3, 4). */
START_TEST(an_fsl_matrix_works_in_scaled_voxels)
{
    const vxk_image_desc fixed = {.size = {10, 10, 10}, .geometry.origin = {100, 200, 300}};
    const vxk_image_desc moving = {
        .size = {5, 5, 5},
        .geometry = {.spacing = {2, 3, 4}, .direction = {{1}, {0, -1}, {0, 0, 1}}}};
    const char *text = "1 0 0 5\n0 1 0 0\n0 0 1 0\n0 0 0 1\n";
    const vxk_transform transform = parse("a.mat", text, OPTS(.fixed = &fixed, .moving = &moving));
    double got[3];
    vxk_transform_point(&transform, (double[]){102, 203, 304}, got);
    for (int a = 0; a < 3; a++)
        ck_assert_double_eq_tol(got[a], ((double[]){2, -3, 4})[a], 1e-12);
    assert_fails(try_parse("a.mat", text), VXK_ERR_ARG, "--fixed");
}
END_TEST

START_TEST(a_plain_matrix_is_lps_unless_told)
{
    const char *text =
        "\xef\xbb\xbf# from NumPy\r[[1, 0, 2, 3],\r [0, 1, 0, 4],\r [0, 0, 1, 5],\r [0, 0, 0, 1]]";
    test_assert_transform(parse("a.txt", text, NULL),
                          MATRIX({1, 0, 2, 3}, {0, 1, 0, 4}, {0, 0, 1, 5}), 0);
    test_assert_transform(parse("a.txt", text, OPTS(.axes = VXK_AXES_RAS)),
                          MATRIX({1, 0, -2, -3}, {0, 1, 0, -4}, {0, 0, 1, 5}), 0);
}
END_TEST

START_TEST(bad_transforms_are_refused_with_their_cause)
{
    static const struct {
        const char *text, *words;
        vxk_status status;
    } CASES[] = {
        {"Transform: CompositeTransform_double_3_3\n" SHIFT
         "Transform: BSplineTransform_double_3_3\n",
         "BSplineTransform", VXK_ERR_UNSUPPORTED},
        {"MNI Transform File\nTransform_Type = Grid_Transform;\n", "Grid_Transform",
         VXK_ERR_UNSUPPORTED},
        {"\x89HDF\r\n", "HDF5", VXK_ERR_FORMAT},
        {"(Transform \"BSplineTransform\")\n(TransformParameters 0 0 0)", "elastix's BSpline",
         VXK_ERR_UNSUPPORTED},
        {"#Insight Transform File V1.0\nTransform: CompositeTransform_double_3_3\n", "no transform",
         VXK_ERR_FORMAT},
        {"Transform: ScaleTransform_float_3_3\nParameters: 2 2 2\nFixedParameters: 1 2", "centre",
         VXK_ERR_FORMAT},
        {"Transform: TranslationTransform_double_3_3\nParameters: 1 2\n", "needs 3",
         VXK_ERR_FORMAT},
        {"Transform: TranslationTransform_double_3_3\nParameters: 1,5 2 3\n", "\"1,5\"",
         VXK_ERR_FORMAT},
        {"MNI Transform File\nTransform_Type = Linear;\nLinear_Transform = 1 0", "truncated",
         VXK_ERR_FORMAT},
        {"1 0 0 0\n0 1 0 0\n0 0 1 0\n5 6 7 1\n", "transposed", VXK_ERR_FORMAT},
        {"1 0 0 0,5\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "decimal points", VXK_ERR_FORMAT},
        {"1 0 0 nan\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "\"nan\"", VXK_ERR_FORMAT},
    };
    for (size_t i = 0; i < VXKI_COUNT(CASES); i++)
        assert_fails(try_parse("a.txt", CASES[i].text), CASES[i].status, CASES[i].words);
    assert_fails(vxk_write_transform(test_path("b.tfm"), &MATRIX({NAN}), NULL), VXK_ERR_ARG, "NaN");
    assert_fails(vxk_write_transform(test_path("b.xfm"), &MATRIX({1}), NULL), VXK_ERR_FORMAT,
                 "singular");
    ck_assert_int_eq(test_count_files(), 1);
}
END_TEST

START_TEST(random_transforms_come_back_the_same_in_a_comma_locale)
{
    static const char *const NAMES[] = {"a.tfm", "a.TXT", "a.mat", "a.4x4", "a b.xfm", "a.fsl"};
    const vxk_image_desc fixed = {.size = {30, 40, 50}, .geometry = test_oblique_geometry()};
    const vxk_image_desc moving = {.size = {9, 8, 7}, .geometry.spacing = {3, 2, 1}};
    uint64_t seed = 1;
    test_use_decimal_comma();
    for (int round = 0; round < 120; round++) {
        const vxk_transform_file_opts *opts =
            OPTS(.axes = round / 6 % 2, .fixed = &fixed, .moving = &moving);
        vxk_transform want = vxk_transform_identity(), got;
        for (int i = 0; i < 12; i++)
            want.m[i / 4][i % 4] += (test_uniform(&seed) - 0.5) * (i % 4 == 3 ? 200 : 0.5);
        const char *path = test_path(NAMES[round % 6]);
        assert_ok(vxk_write_transform(path, &want, opts));
        assert_ok(vxk_read_transform(path, opts, &got));
        /* The last two are stored inverted, which rounds. */
        test_assert_transform(got, want, round % 6 < 4 ? 0 : 1e-11);
    }
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, itk_classes_map_a_point_as_itk_does, 0, VXKI_COUNT(ITK_CASES));
    tcase_add_test(tc, an_itk_composite_applies_its_last_part_first);
    tcase_add_test(tc, separate_itk_transforms_need_a_choice);
    tcase_add_test(tc, itk_binary_may_be_big_endian_floats);
    tcase_add_test(tc, an_xfm_runs_from_moving_to_fixed_in_ras);
    tcase_add_test(tc, an_fsl_matrix_works_in_scaled_voxels);
    tcase_add_test(tc, a_plain_matrix_is_lps_unless_told);
    tcase_add_test(tc, bad_transforms_are_refused_with_their_cause);
    tcase_add_test(tc, random_transforms_come_back_the_same_in_a_comma_locale);
}
