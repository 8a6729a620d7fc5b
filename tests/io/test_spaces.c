/* Every anatomical space and unit of length of every format comes to LPS millimetres. TIFF's are in
 * test_tiff.c. The grids are skew, so that each element of the matrix shows its own sign. */
#include <stdarg.h>

#include "support/layout.h"

typedef struct unit {
    const char *name;
    double millimetres;
} unit;

static const unit UNITS[] = {
    {"m", 1e3},         {"meter", 1e3},       {"metres", 1e3},     {"in", 25.4},
    {"inch", 25.4},     {"cm", 10},           {"centimetre", 10},  {"mm", 1},
    {"MM", 1},          {"millimeters", 1},   {"um", 1e-3},        {"micron", 1e-3},
    {"microns", 1e-3},  {"micrometer", 1e-3}, {"\xc2\xb5m", 1e-3}, {"\xce\xbcm", 1e-3},
    {"\xb5m", 1e-3},    {"nm", 1e-6},         {"nanometre", 1e-6}, {"A", 1e-7},
    {"angstrom", 1e-7}, {"\xc3\x85", 1e-7},   {"pm", 1e-9},        {"pixel", 1},
};
static const size_t UNIT_COUNT = sizeof UNITS / sizeof *UNITS;

/* What each header below says, in its own space and unit. */
static const vxk_transform STATED = {{{2, 0.25, 0.5, 10}, {0.5, 3, 0.25, 20}, {0.25, 0.5, 4, 30}}};
static const double FROM_LPS[3] = {1, 1, 1}, FROM_RAS[3] = {-1, -1, 1}, FROM_LAS[3] = {1, -1, 1};

/* Row r of the file's map, divided by signs[r] * millimetres, is that of `stated`. */
static void expect_map(const char *path, vxk_transform stated, const double signs[3],
                       double millimetres)
{
    const vxk_read_opts quietly = {.placement = VXK_PLACEMENT_VOXKERN};
    test_take_warnings();
    vxk_transform got = expect_with(path, quietly, VALUES('a', 'b'));
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            got.m[row][column] /= signs[row] * millimetres;
    test_assert_transform(got, stated, 1e-12); /* The numbers are exact even in float. */
}

static const char *save_formatted(const char *name, const char *format, ...) VXK_PRINTF(2, 3);
static const char *save_formatted(const char *name, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return test_save_text(name, text);
}

static const char *save_nrrd(const char *space, const char *unit_name)
{
    return save_formatted("a.nrrd",
                          "NRRD0005\ntype: uchar\ndimension: 3\nsizes: 1 1 2\nencoding: raw\n"
                          "space: %s\nspace directions: (2,0.5,0.25) (0.25,3,0.5) (0.5,0.25,4)\n"
                          "space origin: (10,20,30)\nspace units: \"%s\" \"%s\" \"%s\"\n\nab",
                          space, unit_name, unit_name, unit_name);
}

static const char *save_timed_nrrd(const char *space)
{
    return save_formatted("a.nrrd",
                          "NRRD0005\ntype: uchar\ndimension: 4\nsizes: 1 1 2 1\nencoding: raw\n"
                          "kinds: space space space time\nspace: %s-time\nspace directions: "
                          "(2,0.5,0.25,0) (0.25,3,0.5,0) (0.5,0.25,4,0) (0,0,0,1)\n"
                          "space origin: (10,20,30,0)\n\nab",
                          space);
}

START_TEST(nrrd_spaces)
{
    static const struct {
        const char *name, *initials;
        const double *signs;
    } SPACES[] = {
        {"right-anterior-superior", "RAS", FROM_RAS}, {"left-anterior-superior", "LAS", FROM_LAS},
        {"left-posterior-superior", "LPS", FROM_LPS}, {"scanner-xyz", NULL, FROM_LPS},
        {"3D-right-handed", NULL, FROM_LPS},          {"3D-left-handed", NULL, FROM_LPS}};
    for (size_t i = 0; i < sizeof SPACES / sizeof *SPACES; i++) {
        expect_map(save_nrrd(SPACES[i].name, "mm"), STATED, SPACES[i].signs, 1);
        assert_no_warning();
        expect_map(save_timed_nrrd(SPACES[i].name), STATED, SPACES[i].signs, 1);
        if (SPACES[i].initials)
            expect_map(save_nrrd(SPACES[i].initials, "um"), STATED, SPACES[i].signs, 1e-3);
    }
}
END_TEST

START_TEST(nrrd_units)
{
    for (const unit *u = UNITS; u < UNITS + UNIT_COUNT; u++) {
        expect_map(save_nrrd("RAS", u->name), STATED, FROM_RAS, u->millimetres);
        assert_no_warning();
    }
    /* Without a space, each axis has a unit of its own. */
    expect_map(test_save_text("a.nrrd",
                              "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 1 1 2\n"
                              "encoding: raw\nspacings: 2 3 4\naxis mins: 10 20 30\n"
                              "centers: node node cell\nunits: \"cm\" \"mm\" \"um\"\n\nab"),
               MATRIX({20, 0, 0, 100}, {0, 3, 0, 20}, {0, 0, 0.004, 0.032}), FROM_LPS, 1);
}
END_TEST

START_TEST(metaimage_units)
{
    for (const unit *u = UNITS; u < UNITS + UNIT_COUNT; u++) {
        const char *path = save_formatted(
            "a.mha",
            "NDims = 3\nDimSize = 1 1 2\nTransformMatrix = 2 0.5 0.25 0.25 3 0.5 0.5 0.25 4\n"
            "Offset = 10 20 30\nDistanceUnits = %s\nElementType = MET_UCHAR\n"
            "ElementDataFile = LOCAL\nab",
            u->name);
        expect_map(path, STATED, FROM_LPS, u->millimetres);
        assert_no_warning();
    }
}
END_TEST

/* Offsets in a NIfTI-1 or Analyze header. */
enum {
    NIFTI_DIM = 40,
    ANALYZE_UNIT = 56,
    NIFTI_TYPE = 70,
    NIFTI_PIXDIM = 76,
    NIFTI_OFFSET = 108,
    NIFTI_UNITS = 123,
    NIFTI_QFORM_CODE = 252,
    NIFTI_SFORM_CODE = 254,
    NIFTI_QOFFSET = 268,
    NIFTI_SROW = 280,
    NIFTI_MAGIC = 344,
    NIFTI_HEADER = 348,
    NIFTI_PIXELS = 352
};
enum {
    NIFTI_MICRON = 3,
    NIFTI_SECOND = 8
};

/* Two bytes along z, in voxels of 2 x 3 x 4. */
static bytes analyze_header(void)
{
    bytes b = {.data = {[NIFTI_DIM] = 3, 0, 1, 0, 1, 0, 2, [NIFTI_TYPE] = 2, 0, 8}};
    put(&b, 0, 4, NIFTI_HEADER);
    put_floats(&b, NIFTI_PIXDIM, FLOATS(1, 2, 3, 4));
    return b;
}

/* With a qform that turns nothing. */
static bytes nifti_file(int unit_code)
{
    bytes b = analyze_header();
    put_floats(&b, NIFTI_OFFSET, FLOATS(NIFTI_PIXELS));
    put(&b, NIFTI_UNITS, 1, unit_code);
    put(&b, NIFTI_QFORM_CODE, 2, 1);
    put_floats(&b, NIFTI_QOFFSET, FLOATS(10, 20, 30));
    memcpy(b.data + NIFTI_MAGIC, "n+1\0\0\0\0\0ab", 11);
    return b;
}

static const char *save_nifti(const bytes *b)
{
    return test_save("a.nii", b->data, NIFTI_PIXELS + 2);
}

START_TEST(nifti_units_hold_for_both_forms)
{
    static const double MILLIMETRES_OF_CODE[] = {1, 1e3, 1, 1e-3};
    for (int code = 0; code <= NIFTI_MICRON; code++) {
        bytes b = nifti_file(code | NIFTI_SECOND);
        expect_map(save_nifti(&b), MATRIX({2, 0, 0, 10}, {0, 3, 0, 20}, {0, 0, 4, 30}), FROM_RAS,
                   MILLIMETRES_OF_CODE[code]);
        put(&b, NIFTI_QFORM_CODE, 2, 0);
        put_floats(&b, NIFTI_SROW, FLOATS(2, 0.25, 0.5, 10, 0.5, 3, 0.25, 20, 0.25, 0.5, 4, 30));
        /* The scanner's, an aligned one, Talairach's, MNI's and a template's are all RAS. */
        for (int space = 1; space <= 5; space++) {
            put(&b, NIFTI_SFORM_CODE, 2, space);
            expect_map(save_nifti(&b), STATED, FROM_RAS, MILLIMETRES_OF_CODE[code]);
            assert_no_warning();
        }
    }
}
END_TEST

START_TEST(analyze_units)
{
    static const unit NAMES[] = {{"", 1}, {"mm.", 1}, {"cm", 10}, {"um.", 1e-3}, {"in", 25.4}};
    test_save_text("a.img", "ab");
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        bytes b = analyze_header();
        snprintf((char *)b.data + ANALYZE_UNIT, 4, "%s", NAMES[i].name);
        expect_map(test_save("a.hdr", b.data, NIFTI_HEADER),
                   MATRIX({2, 0, 0, 0}, {0, 3, 0, 0}, {0, 0, 4, -2}), FROM_LAS,
                   NAMES[i].millimetres);
    }
}
END_TEST

/* Writes MINC 1, whose attributes lie in the file as text, and changes each unit in place. */
START_TEST(minc_units)
{
    static const unit NAMES[] = {{"mm", 1}, {"cm", 10}, {"um", 1e-3}, {"nm", 1e-6}};
    static const char ATTRIBUTE[] = "units\0\0\0\0\0\0\2"; /* Then its length, in four bytes. */
    const vxk_image_desc desc = {.type = VXK_U8,
                                 .size = {1, 1, 2},
                                 .geometry = {.spacing = {2, 3, 4}, .origin = {10, 20, 30}}};
    const vxk_write_opts first_version = {.struct_size = sizeof first_version, .version = 1};
    vxk_image *image = test_image(NULL, desc, VALUES('a', 'b'));
    assert_ok(vxk_write_image(test_path("a.mnc"), image, &first_version));
    size_t length;
    char *file = test_load(test_path("a.mnc"), &length);
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        int changed = 0;
        for (size_t at = 0; at + sizeof ATTRIBUTE + 5 < length; at++)
            if (!memcmp(file + at, ATTRIBUTE, sizeof ATTRIBUTE - 1)) {
                memcpy(file + at + sizeof ATTRIBUTE - 1 + 4, NAMES[i].name, 2);
                changed++;
            }
        ck_assert_int_eq(changed, 3);
        expect_map(test_save("b.mnc", file, length),
                   MATRIX({2, 0, 0, 10}, {0, 3, 0, 20}, {0, 0, 4, 30}), FROM_LPS,
                   NAMES[i].millimetres);
    }
    free(file);
    vxk_image_release(image);
}
END_TEST

START_TEST(mrc_is_in_angstroms)
{
    bytes b = {.data = {1, [4] = 1, [8] = 2, [28] = 1, [32] = 1, [36] = 2, [64] = 1, [68] = 2,
                        [72] = 3, [208] = 'M', 'A', 'P', ' ', [1024] = 'a', 'b'}};
    put_floats(&b, 40, FLOATS(2, 3, 8));     /* The cell. */
    put_floats(&b, 196, FLOATS(10, 20, 30)); /* The origin. */
    expect_map(test_save("a.mrc", b.data, 1026),
               MATRIX({2, 0, 0, 10}, {0, 3, 0, 20}, {0, 0, 4, 30}), FROM_LPS, 1e-7);
}
END_TEST

/* The file holds the point (1, 2, 3). */
static void expect_point(const char *path, const double signs[3], double millimetres)
{
    vxk_points *points = NULL;
    assert_ok(vxk_read_points(path, NULL, &points));
    ck_assert_uint_eq(points->count, 1);
    for (int a = 0; a < 3; a++)
        ck_assert_double_eq_tol(points->positions[a] / millimetres, signs[a] * (a + 1), 1e-12);
    vxk_points_release(points);
}

START_TEST(points_in_each_space_and_unit)
{
    static const unit NAMES[] = {{"mm", 1}, {"cm", 10}, {"um", 1e-3}, {"nm", 1e-6}};
    const char *space = _i ? "RAS" : "LPS";
    const double *signs = _i ? FROM_RAS : FROM_LPS;
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        const char *name = NAMES[i].name;
        const double millimetres = NAMES[i].millimetres;
        for (int coded = 0; coded < 2; coded++)
            expect_point(save_formatted("a.mrk.json",
                                        "{\"markups\": [{\"coordinateSystem\": \"%s\", "
                                        "\"coordinateUnits\": %s\"%s\"%s, \"controlPoints\": "
                                        "[{\"position\": [1, 2, 3]}]}]}",
                                        space, coded ? "[" : "", name, coded ? ", \"UCUM\"]" : ""),
                         signs, millimetres);
        expect_point(save_formatted("a.csv", "# coordinate system: %s\n# units: %s\nx,y,z\n1,2,3\n",
                                    space, name),
                     signs, millimetres);
        expect_point(save_formatted("a.csv", "%c (%s),%c (%s),S (%s)\n1,2,3\n", space[0], name,
                                    space[1], name, name),
                     signs, millimetres);
    }
    expect_point(save_formatted("a.fcsv", "# CoordinateSystem = %s\nid,1,2,3\n", space), signs, 1);
    expect_point(save_formatted("a.fcsv", "# CoordinateSystem = %d\nid,1,2,3\n", !_i), signs, 1);
    expect_point(test_save_text("a.tag", "MNI Tag Point File\nVolumes = 1;\nPoints = 1 2 3;\n"),
                 FROM_RAS, 1);
}
END_TEST

/* Reads `text` as a matrix between two copies of a micron image, and returns its shift along z. */
static double fsl_shift(const char *text, float voxel_microns)
{
    bytes b = nifti_file(NIFTI_MICRON);
    put_floats(&b, NIFTI_PIXDIM, FLOATS(1, voxel_microns, voxel_microns, voxel_microns));
    char *image_path = strdup(save_nifti(&b));
    vxk_reader *reader = NULL;
    assert_ok(vxk_reader_open(image_path, NULL, &reader));
    const vxk_image_desc desc = vxk_reader_describe(reader);
    const vxk_transform_file_opts opts = {.struct_size = sizeof opts,
                                          .fixed = &desc,
                                          .moving = &desc,
                                          .fixed_path = image_path,
                                          .moving_path = image_path};
    vxk_transform got, want = vxk_transform_identity();
    test_take_warnings();
    assert_ok(vxk_read_transform(test_save_text("a.fsl", text), &opts, &got));
    want.m[2][3] = got.m[2][3];
    test_assert_transform(got, want, 1e-12);
    vxk_reader_release(reader);
    free(image_path);
    return got.m[2][3];
}

/* Each pair of files moves the image by three voxels. voxkern 0.1.0 wrote millimetres between
 * single spaces; FSL writes the header's unit, with two spaces after each number. */
START_TEST(an_fsl_matrix_means_what_its_writer_meant)
{
    static const float VOXEL_MICRONS[] = {64, 2, 0.125F};
    const double microns = 3 * VOXEL_MICRONS[_i], want = -microns / 1000;
    char text[200];
    snprintf(text, sizeof text, "1 0 0 0\n0 1 0 0\n0 0 1 %g\n0 0 0 1\n", microns / 1000);
    ck_assert_double_eq_tol(fsl_shift(text, VOXEL_MICRONS[_i]), want, 1e-12);
    assert_warned("0.1.0");
    snprintf(text, sizeof text, "1  0  0  0  \n0  1  0  0  \n0  0  1  %g  \n0  0  0  1  \n",
             microns);
    ck_assert_double_eq_tol(fsl_shift(text, VOXEL_MICRONS[_i]), want, 1e-12);
    assert_no_warning();
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, nrrd_spaces);
    tcase_add_test(tc, nrrd_units);
    tcase_add_test(tc, metaimage_units);
    tcase_add_test(tc, nifti_units_hold_for_both_forms);
    tcase_add_test(tc, analyze_units);
    tcase_add_test(tc, minc_units);
    tcase_add_test(tc, mrc_is_in_angstroms);
    tcase_add_loop_test(tc, points_in_each_space_and_unit, 0, 2);
    tcase_add_loop_test(tc, an_fsl_matrix_means_what_its_writer_meant, 0, 3);
}
