/* Transform files as other programs write them, and as those programs need them. */
#include <voxkern/io.h>

#include "common/base.h"
#include "support/files.h"

#define MATRIX(...) ((vxk_transform){{__VA_ARGS__}})
#define OPTS(...) (&(vxk_transform_file_opts){sizeof(vxk_transform_file_opts), __VA_ARGS__})

#define ROWS "2 0 0 10\n0 2 0 20\n0 0 2 30\n"
#define LTA_MATRIX "nxforms = 1\nmean = 0 0 0\nsigma = 1\n1 4 4\n" ROWS "0 0 0 1\n"
#define ELASTIX(transform, parameters, dimensions)                                                 \
    "(Transform \"" transform "\")\n(TransformParameters " parameters                              \
    ")\n(FixedImageDimension " dimensions ")\n"

static const vxk_transform AS_LPS = {{{2, 0, 0, 10}, {0, 2, 0, 20}, {0, 0, 2, 30}}};
static const vxk_transform AS_RAS = {{{2, 0, 0, -10}, {0, 2, 0, -20}, {0, 0, 2, 30}}};
static const vxk_transform AS_RAS_INVERSE = {{{0.5, 0, 0, 5}, {0, 0.5, 0, 10}, {0, 0, 0.5, -15}}};
static const vxk_transform FLAT_LPS = {{{1, 2, 0, 3}, {4, 5, 0, 6}, {0, 0, 1, 0}}};
static const vxk_transform FLAT_RAS = {{{1, 2, 0, -3}, {4, 5, 0, -6}, {0, 0, 1, 0}}};

static const struct {
    const char *name, *text;
    const vxk_transform *want;
    const char *warning; /* NULL if there must be none. */
    vxk_transform_format format;
} CASES[] = {
    {"a.4x4", ROWS, .want = &AS_LPS},
    {"a.txt", ROWS "0 0 0 1", .want = &AS_LPS, .warning = "NiftyReg"},
    {"a.txt", ROWS, .want = &AS_LPS, .format = VXK_TRANSFORM_MATRIX},
    {"a.txt", ROWS, .want = &AS_RAS, .format = VXK_TRANSFORM_NIFTYREG},
    {"a.txt", "# fixed to moving, RAS mm\n" ROWS, .want = &AS_RAS},
    {"a.mat", ROWS "0 0 0 1", .want = &AS_RAS, .format = VXK_TRANSFORM_GREEDY},
    {"a.mat", "1 2 3 \n4 5 6 \n0 0 1 \n", .want = &FLAT_RAS},
    {"a.4x4", "1,2,3\n4,5,6\n0,0,1\n", .want = &FLAT_LPS},
    {"a.aff12.1D", "# 3dAllineate matrices\n 2 0 0 10 0 2 0 20 0 0 2 30\n", .want = &AS_LPS},
    {"a.1D", ROWS, .want = &AS_LPS},
    {"a.lta", "# made by\ntype = 1 # LINEAR_RAS_TO_RAS\n" LTA_MATRIX, .want = &AS_RAS_INVERSE},
    {"a.tfm", "Transform: AffineTransform_double_2_2\nParameters: 1 2 4 5 3 6\n", .want = &FLAT_LPS,
     .warning = "no FixedParameters"},
};

static vxk_transform parse(const char *name, const char *text, const vxk_transform_file_opts *opts)
{
    vxk_transform transform;
    test_take_warnings();
    assert_ok(vxk_read_transform(test_save_text(name, text), opts, &transform));
    return transform;
}

static void assert_maps(const vxk_transform *t, const double from[3], const double to[3],
                        double tolerance)
{
    double got[3];
    vxk_transform_point(t, from, got);
    for (int a = 0; a < 3; a++)
        ck_assert_double_eq_tol(got[a], to[a], tolerance);
}

START_TEST(each_file_means_what_its_program_meant)
{
    const vxk_transform got =
        parse(CASES[_i].name, CASES[_i].text, OPTS(.format = (int32_t)CASES[_i].format));
    test_assert_transform(got, *CASES[_i].want, 0);
    if (CASES[_i].warning)
        assert_warned(CASES[_i].warning);
    else
        assert_no_warning();
}
END_TEST

START_TEST(a_text_mat_is_fsl_for_sure_only_in_flirts_layout)
{
    const vxk_image_desc image = {.size = {4, 4, 4}};
    const vxk_transform_file_opts *images = OPTS(.fixed = &image, .moving = &image);
    vxk_transform got;
    assert_fails(vxk_read_transform(test_save_text("a.mat", ROWS), NULL, &got), VXK_ERR_ARG,
                 "--input-format greedy");
    const vxk_transform guessed = parse("a.mat", ROWS, images);
    assert_warned("greedy");
    got = parse("a.mat", "2  0  0  10  \n0  2  0  20  \n0  0  2  30  \n0  0  0  1  \n", images);
    assert_no_warning();
    test_assert_transform(got, guessed, 0);
}
END_TEST

/* The source's voxel (2, 3, 4) is its centre. The matrix takes it to (14, 26, 38), which is
 * (4, 6, 8) voxels from the destination's centre. */
START_TEST(an_lta_of_voxels_goes_through_both_volumes)
{
    const char *text = "type = 0\n" LTA_MATRIX "src volume info\nvalid = 1\nfilename = a=b.mgz\n"
                       "volume = 4 6 8\nvoxelsize = 1 2 3\nxras = -1 0 0\nyras = 0 0 -1\n"
                       "zras = 0 1 0\ncras = 5 6 7\ndst volume info\nvalid = 1\nvolume = 20 40 60\n"
                       "voxelsize = 2 3 4\nxras = 0 1 0\nyras = 0 0 1\nzras = 1 0 0\n"
                       "cras = 100 200 300\nsubject bert\nfscale 0.1\n";
    const vxk_transform got = parse("a.lta", text, NULL);
    assert_maps(&got, (double[]){-132, -208, 318}, (double[]){-5, -6, 7}, 1e-12);
    /* One source voxel along x is two of the destination's, which run forwards by 2 mm each. */
    assert_maps(&got, (double[]){-132, -212, 318}, (double[]){-4, -6, 7}, 1e-12);
}
END_TEST

START_TEST(an_lta_describes_the_moving_image_as_its_source)
{
    const vxk_image_desc fixed = {.size = {2, 2, 2}};
    const vxk_image_desc moving = {.size = {4, 6, 8},
                                   .geometry = {.spacing = {1, 2, 3}, .origin = {10, 20, 30}}};
    assert_fails(vxk_write_transform(test_path("a.lta"), &AS_LPS, NULL), VXK_ERR_ARG, "two images");
    assert_ok(vxk_write_transform(test_path("a.lta"), &AS_LPS,
                                  OPTS(.fixed = &fixed, .moving = &moving, .moving_path = "a\nb")));
    char *text = test_load(test_path("a.lta"), NULL);
    ck_assert_ptr_nonnull(strstr(text, "filename = unknown\nvolume = 4 6 8\nvoxelsize = 1 2 3\n"));
    ck_assert_ptr_nonnull(strstr(text, "cras   = -12 -26 42\ndst volume info"));
    free(text);
}
END_TEST

/* Where transformix 5 takes the point (11, -7, 3), to the six decimals that it prints. */
START_TEST(elastix_applies_its_initial_transform_first)
{
    static const struct {
        const char *text;
        double mapped[3];
    } STAGES[] = {
        {ELASTIX("EulerTransform", "0.1 -0.2 0.3 1 2 3", "3"), {20.392573, -6.707702, 12.130107}},
        {ELASTIX("EulerTransform", "0.1 -0.2 0.3 1 2 3", "3") "(ComputeZYX \"true\")",
         {20.678096, -6.415934, 12.175853}},
        {ELASTIX("SimilarityTransform", "0.1 -0.2 0.3 1 2 3 1.2", "3"),
         {27.016342, -3.816128, 15.917134}},
        {ELASTIX("AffineTransform", "1.1 0.2 0 -0.1 0.9 0.3 0 0.1 1 1 2 3", "3"),
         {13.4, -8.6, 10.2}},
    };
    test_save_text("first (1).txt", ELASTIX("TranslationTransform", "4 -5 6", "3"));
    for (size_t i = 0; i < VXKI_COUNT(STAGES); i++) {
        char text[400];
        snprintf(text, sizeof text,
                 "%s\n// A comment\n(CenterOfRotationPoint 5 6 7)\n"
                 "(InitialTransformParameterFileName \"first (1).txt\")\n",
                 STAGES[i].text);
        const vxk_transform got = parse("second.txt", text, NULL);
        assert_maps(&got, (double[]){11, -7, 3}, STAGES[i].mapped, 1e-6);
    }
}
END_TEST

START_TEST(what_cannot_be_read_rightly_is_refused_by_name)
{
#define SHIFT ELASTIX("TranslationTransform", "1 2", "2")
    static const struct {
        const char *name, *text, *words;
        vxk_status status;
    } REFUSALS[] = {
        {"a.txt", SHIFT "(UseDirectionCosines \"false\")", "orientation", VXK_ERR_UNSUPPORTED},
        {"a.txt", SHIFT "(InitialTransformParameterFileName \"a.txt\")", "never", VXK_ERR_FORMAT},
        {"a.txt", SHIFT "(InitialTransformParameterFileName \"b.txt\")", "b.txt", VXK_ERR_IO},
        {"a.txt", ELASTIX("EulerTransform", "1 2 3", "2"), "CenterOfRotation", VXK_ERR_FORMAT},
        {"a.lta", "type = 14\n" LTA_MATRIX, "lta_convert", VXK_ERR_UNSUPPORTED},
        {"a.lta", "type = 0\n" LTA_MATRIX, "src volume info", VXK_ERR_FORMAT},
        {"a.lta", "type = 1\n1 4 4\n" ROWS, "truncated", VXK_ERR_FORMAT},
        {"a.dat", "bert\n1\n1\n0.15\n" ROWS "0 0 0 1\nround\n", "register.dat",
         VXK_ERR_UNSUPPORTED},
        {"a.1D", "# 3dAllineate parameters:\n0 0 0 0 0 0 1 1 1 0 0 0", "-1Dmatrix_save",
         VXK_ERR_UNSUPPORTED},
        {"a.1D", "1 0 0 0 0 1 0 0 0 0 1 0\n1 0 0 0 0 1 0 0 0 0 1 0", "2 separate", VXK_ERR_ARG},
        {"a.4x4", "1,5 0 0\n0 1,5 0\n0 0 1,0\n", "decimal comma", VXK_ERR_FORMAT},
        {"a.4x4", "1 0 0\n0 0 1\n0 -1 0\n", "not affine", VXK_ERR_FORMAT},
        {"a.4x4", "#REF! 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1", "missing", VXK_ERR_FORMAT},
        {"a.4x4", "1 0 0 0\n0 1 0 0\n", "only 2", VXK_ERR_FORMAT},
    };
    for (size_t i = 0; i < VXKI_COUNT(REFUSALS); i++) {
        vxk_transform got;
        assert_fails(
            vxk_read_transform(test_save_text(REFUSALS[i].name, REFUSALS[i].text), NULL, &got),
            REFUSALS[i].status, REFUSALS[i].words);
    }
}
END_TEST

START_TEST(every_format_comes_back_the_same_in_a_comma_locale)
{
    static const struct {
        const char *name;
        vxk_transform_format format;
    } FILES[] = {{"a.h5", VXK_TRANSFORM_AUTO},
                 {"a.lta", VXK_TRANSFORM_AUTO},
                 {"a.1D", VXK_TRANSFORM_AUTO},
                 {"a.mat", VXK_TRANSFORM_GREEDY},
                 {"a.txt", VXK_TRANSFORM_NIFTYREG}};
    const vxk_image_desc image = {.size = {3, 4, 5}};
    const vxk_transform want = {{{1, 0.1, 0.2, 3.5}, {0.3, 2, 0.4, -5.5}, {0.5, 0.6, 3, 7.5}}};
    test_use_decimal_comma();
    for (size_t i = 0; i < VXKI_COUNT(FILES); i++) {
        const vxk_transform_file_opts *opts =
            OPTS(.format = (int32_t)FILES[i].format, .fixed = &image, .moving = &image);
        vxk_transform got;
        assert_ok(vxk_write_transform(test_path(FILES[i].name), &want, opts));
        assert_ok(vxk_read_transform(test_path(FILES[i].name), opts, &got));
        test_assert_transform(got, want, 1e-14); /* An LTA is stored inverted, which rounds. */
    }
}
END_TEST

/* Reading a damaged one is not tried, since libhdf5 1.10 leaks when it refuses a checksum. */
START_TEST(our_hdf5_keeps_its_numbers_in_a_header_with_a_checksum)
{
    const vxk_transform transform = MATRIX({1, 0, 0, 3.7}, {0, 1, 0, 0}, {0, 0, 1, 0});
    size_t length;
    assert_ok(vxk_write_transform(test_path("a.h5"), &transform, NULL));
    char *bytes = test_load(test_path("a.h5"), &length);
    const char *number = memmem(bytes, length, &transform.m[0][3], sizeof(double)),
               *header = number;
    ck_assert_ptr_nonnull(number);
    while (header > bytes && memcmp(header, "OHDR\2", 5) != 0) /* Only version 2 is summed. */
        header--;
    /* By the format's specification: flags, the fields that they ask for, and the summed size. */
    const int flags = (unsigned char)header[5], size_bytes = 1 << (flags & 3);
    const char *size_field = header + 6 + (flags & 0x20 ? 16 : 0) + (flags & 0x10 ? 4 : 0);
    uint64_t size = 0;
    memcpy(&size, size_field, (size_t)size_bytes);
    ck_assert(header > bytes && number < size_field + size_bytes + size);
    free(bytes);
}
END_TEST

static int32_t written_dimensions(const vxk_transform *transform,
                                  const vxk_transform_file_opts *opts)
{
    vxk_transform_file_info info = {.struct_size = sizeof info};
    test_take_warnings();
    assert_ok(vxk_write_transform(test_path("a.tfm"), transform, opts));
    assert_ok(vxk_describe_transform_file(test_path("a.tfm"), NULL, &info));
    return info.dimensions;
}

START_TEST(only_2d_images_get_a_2d_transform)
{
    const vxk_image_desc flat = {.size = {4, 4, 1}}, volume = {.size = {4, 4, 4}};
    const vxk_image_desc slice = {.size = {4, 4, 1}, .geometry.origin = {0, 0, 7}};
    const vxk_transform_file_opts *both_flat = OPTS(.fixed = &flat, .moving = &flat);
    ck_assert_int_eq(written_dimensions(&FLAT_LPS, both_flat), 2);
    assert_no_warning();
    ck_assert_int_eq(written_dimensions(&FLAT_LPS, NULL), 3);
    ck_assert_int_eq(written_dimensions(&FLAT_LPS, OPTS(.dimensions = 2)), 2);
    ck_assert_int_eq(written_dimensions(&FLAT_LPS, OPTS(.fixed = &volume, .moving = &volume)), 3);
    ck_assert_int_eq(written_dimensions(&FLAT_LPS, OPTS(.fixed = &slice, .moving = &slice)), 3);
    assert_no_warning();
    ck_assert_int_eq(written_dimensions(&AS_LPS, both_flat), 3);
    assert_warned("leaves the plane");
    ck_assert_int_eq(written_dimensions(&FLAT_LPS, OPTS(.fixed = &flat, .moving = &volume)), 3);
    assert_warned("one of the images");
    ck_assert_int_eq(written_dimensions(&AS_LPS, OPTS(.dimensions = 2)), 2);
    assert_warned("along z");
    assert_fails(vxk_write_transform(test_path("b.tfm"), &MATRIX({1}, {0, 0, 1}, {0, -1}),
                                     OPTS(.dimensions = 2)),
                 VXK_ERR_ARG, "tilts");
}
END_TEST

START_TEST(a_2d_transform_joins_the_planes_of_its_images)
{
    const vxk_image_desc fixed = {.size = {4, 4, 1}, .geometry.origin = {0, 0, 7}};
    const vxk_image_desc moving = {.size = {4, 4, 1}, .geometry.origin = {0, 0, 9}};
    const vxk_transform_file_opts *opts = OPTS(.fixed = &fixed, .moving = &moving, .dimensions = 2);
    const vxk_transform sheared = {{{1, 0, 2, 3}, {0, 1, 0, 4}, {0, 0, 1, 2}}};
    vxk_transform got;
    ck_assert_int_eq(written_dimensions(&sheared, opts), 2);
    assert_no_warning();
    assert_ok(vxk_read_transform(test_path("a.tfm"), opts, &got));
    assert_maps(&got, (double[]){1, 1, 7}, (double[]){18, 5, 9}, 1e-14);
}
END_TEST

START_TEST(images_that_fsl_or_afni_may_see_differently_are_named)
{
    const vxk_image_desc fine = {.size = {4, 4, 4}, .geometry.spacing = {0.025, 0.025, 0.025}};
    const vxk_image_desc oblique = {.size = {4, 4, 4}, .geometry = test_oblique_geometry()};
    parse("a.fsl", ROWS, OPTS(.fixed = &fine, .moving = &fine));
    assert_warned("pixdim");
    parse("a.1D", ROWS, OPTS(.fixed = &fine, .moving = &oblique));
    assert_warned("oblique");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, each_file_means_what_its_program_meant, 0, VXKI_COUNT(CASES));
    tcase_add_test(tc, a_text_mat_is_fsl_for_sure_only_in_flirts_layout);
    tcase_add_test(tc, an_lta_of_voxels_goes_through_both_volumes);
    tcase_add_test(tc, an_lta_describes_the_moving_image_as_its_source);
    tcase_add_test(tc, elastix_applies_its_initial_transform_first);
    tcase_add_test(tc, what_cannot_be_read_rightly_is_refused_by_name);
    tcase_add_test(tc, every_format_comes_back_the_same_in_a_comma_locale);
    tcase_add_test(tc, our_hdf5_keeps_its_numbers_in_a_header_with_a_checksum);
    tcase_add_test(tc, only_2d_images_get_a_2d_transform);
    tcase_add_test(tc, a_2d_transform_joins_the_planes_of_its_images);
    tcase_add_test(tc, images_that_fsl_or_afni_may_see_differently_are_named);
}
