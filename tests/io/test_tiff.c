/* TIFF's tags and descriptions: each is honoured, or named in a warning. */
#include <sys/stat.h>

#include "support/layout.h"

enum {
    SUBFILE_TYPE = 254,
    PHOTOMETRIC = 262,
    ORIENTATION = 274,
    ZEISS_LSM = 34412
};
enum {
    MIN_IS_WHITE = 1, /* One more than TIFF's codes, so that 0 can be the default. */
    MIN_IS_BLACK,
    RGB,
    PALETTE
};

/* Pages of bytes, which count up from 0 in the file's order unless `pixels` gives them. */
typedef struct plan {
    const char *description;
    int width, height, samples, pages;
    int photometric, orientation, thumbnails;
    int resolution, resolution_unit; /* Pixels per unit along x and y, and TIFF's code for it. */
    bool planar, one_directory, zeiss;
    const uint8_t *pixels;
    uint16_t (*colour)(int channel, int index);
} plan;

static const char *tiff(plan p)
{
    enum {
        ASCII = 2,
        SHORT = 3,
        LONG = 4,
        RATIONAL = 5,
        TEXT = 8,
        RESOLUTION = 592,
        COLOUR_MAP = 600,
        PIXELS = 2200,
        STRIPS = 2600,
        DIRECTORIES = 3000
    };
    bytes b = {.data = {'I', 'I', 42}};
    const char *text = p.description ? p.description : "no program's";
    const int samples = p.samples ? p.samples : 1, strips = p.planar ? samples : 1;
    const int page_bytes = p.width * p.height * samples;
    memcpy(b.data + TEXT, text, strlen(text) + 1);
    for (int i = 0; i < 768 && p.colour; i++)
        put(&b, COLOUR_MAP + 2 * (size_t)i, 2, p.colour(i / 256, i % 256));
    for (int i = 0; i < page_bytes * p.pages; i++)
        b.data[PIXELS + i] = p.pixels ? p.pixels[i] : (uint8_t)i;
    put(&b, RESOLUTION, 4, p.resolution);
    put(&b, RESOLUTION + 4, 4, 1);
    size_t link = 4, at = DIRECTORIES;
    for (int page = 0; page < (p.one_directory ? 1 : p.pages); page++) {
        const int start = PIXELS + page * page_bytes, table = STRIPS + 8 * strips * page;
        for (int s = 0; s < strips && p.planar; s++) {
            put(&b, (size_t)table + 4 * (size_t)s, 4, start + s * page_bytes / strips);
            put(&b, (size_t)table + 4 * ((size_t)strips + (size_t)s), 4, page_bytes / strips);
        }
        /* Tag, type, count and value; a count of 0 leaves the tag out. */
        const int64_t tags[][4] = {
            {SUBFILE_TYPE, LONG, 1, page < p.thumbnails},
            {256, LONG, 1, p.width},
            {257, LONG, 1, p.height},
            {258, SHORT, 1, 8},
            {PHOTOMETRIC, SHORT, 1, (p.photometric ? p.photometric : MIN_IS_BLACK) - 1},
            {270, ASCII, (int64_t)strlen(text) + 1, TEXT},
            {273, LONG, strips, p.planar ? table : start},
            {ORIENTATION, SHORT, p.orientation != 0, p.orientation},
            {277, SHORT, 1, samples},
            {279, LONG, strips, p.planar ? table + 4 * strips : page_bytes},
            {282, RATIONAL, p.resolution != 0, RESOLUTION},
            {283, RATIONAL, p.resolution != 0, RESOLUTION},
            {284, SHORT, 1, 1 + p.planar},
            {296, SHORT, p.resolution_unit != 0, p.resolution_unit},
            {320, SHORT, p.colour ? 768 : 0, COLOUR_MAP},
            {ZEISS_LSM, LONG, p.zeiss, 1}};
        put(&b, link, 4, (int64_t)at);
        link = at + 2;
        for (size_t t = 0; t < sizeof tags / sizeof *tags; t++) {
            if (!tags[t][2])
                continue;
            put(&b, link, 4, tags[t][0] | tags[t][1] << 16);
            put(&b, link + 4, 8, tags[t][2] | tags[t][3] << 32);
            link += 12;
        }
        put(&b, at, 2, (int64_t)(link - at) / 12);
        at = link + 4;
    }
    return test_save("a.tif", b.data, at);
}

static const vxk_read_opts SECOND_CHANNEL = {.channel = 1};

START_TEST(tifffiles_axes_choose_the_pages)
{
    plan p = {"{\"shape\": [3, 2, 1, 2], \"axes\": \"ZCYX\"}", 2, 1, .pages = 6};
    test_take_warnings();
    expect_with(tiff(p), SECOND_CHANNEL, VALUES(2, 3, 6, 7, 10, 11));
    p.description = "{\"shape\": [2, 3, 1, 2], \"axes\": \"CZYX\", \"truncated\": true}";
    p.one_directory = true;
    expect_with(tiff(p), SECOND_CHANNEL, VALUES(6, 7, 8, 9, 10, 11));
    assert_no_warning();
    p.one_directory = false;
    p.description = _i ? "shape=(3,2,1,2)" : "{\"shape\": [3, 2, 1, 2]}";
    expect_with(tiff(p), (vxk_read_opts){.frame = 2}, VALUES(8, 9, 10, 11));
    p.description = "{\"shape\": [2, 2, 1, 2]}";
    ck_assert_int_eq(file_info(tiff(p)).frames, 2);
    assert_warned("several series");
    p.description = "{\"shape\": [6, 1, 5]}";
    ck_assert_int_eq(file_info(tiff(p)).frames, 1);
    assert_warned("do not fit");
}
END_TEST

/* tifffile makes pages of the last two axes, and colours of any axis of three. */
START_TEST(tifffiles_axes_need_not_be_a_pages)
{
    test_take_warnings();
    expect_with(tiff((plan){"{\"shape\": [2, 2, 3, 2], \"axes\": \"ZYXC\"}", 2, 3, .pages = 4}),
                SECOND_CHANNEL, VALUES(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23));
    expect(
        tiff((plan){"{\"shape\": [3, 1, 2], \"axes\": \"ZYX\"}", 2, 1, 3, 1, RGB, .planar = true}),
        VALUES(0, 1, 2, 3, 4, 5));
    const char *path = tiff((plan){"{\"shape\": [2, 2, 2], \"axes\": \"XYZ\"}", 2, 2, .pages = 2});
    expect(path, VALUES(0, 4, 2, 6, 1, 5, 3, 7));
    vxk_reader *reader = NULL;
    uint8_t top[4];
    assert_ok(vxk_reader_open(path, NULL, &reader));
    assert_ok(vxk_reader_read(reader, 1, 1, top, sizeof top));
    ck_assert_mem_eq(top, "\1\5\3\7", 4);
    vxk_reader_release(reader);
    assert_no_warning();
}
END_TEST

static uint16_t colours(int channel, int index)
{
    return (uint16_t)(257 * ((10 * channel + 3 * index) % 256));
}

static uint16_t inverted_greys(int channel, int index)
{
    (void)channel;
    return (uint16_t)(256 * (255 - index));
}

static uint16_t fine_greys(int channel, int index)
{
    (void)channel;
    return (uint16_t)(1000 + index);
}

START_TEST(a_palette_gives_its_values)
{
    plan p = {NULL, 3, 1, .pages = 1, .photometric = PALETTE, .colour = colours};
    test_take_warnings();
    expect_with(tiff(p), SECOND_CHANNEL, VALUES(10, 13, 16));
    assert_fails(try_open(tiff(p), 0), VXK_ERR_UNSUPPORTED, "colour");
    p.colour = inverted_greys;
    expect(tiff(p), VALUES(255, 254, 253));
    p.colour = fine_greys;
    expect(tiff(p), VALUES(1000, 1001, 1002));
    assert_no_warning();
}
END_TEST

START_TEST(grey_may_be_stored_as_colour)
{
    uint8_t pixels[] = {7, 7, 7, 9, 9, 9};
    const plan p = {NULL, 1, 1, 3, 2, RGB, .pixels = pixels};
    test_take_warnings();
    expect(tiff(p), VALUES(7, 9));
    assert_no_warning();
    pixels[5] = 8;
    assert_fails(try_open(tiff(p), 0), VXK_ERR_UNSUPPORTED, "colour");
}
END_TEST

START_TEST(the_orientation_is_in_the_geometry)
{
    /* The upright picture's x and y, for a page of 3 columns and 2 rows. */
    static const double UPRIGHT[8][2][4] = {
        {{1, 0, 0, 0}, {0, 1, 0, 0}},   {{-1, 0, 0, 2}, {0, 1, 0, 0}},
        {{-1, 0, 0, 2}, {0, -1, 0, 1}}, {{1, 0, 0, 0}, {0, -1, 0, 1}},
        {{0, 1, 0, 0}, {1, 0, 0, 0}},   {{0, -1, 0, 1}, {1, 0, 0, 0}},
        {{0, -1, 0, 1}, {-1, 0, 0, 2}}, {{0, 1, 0, 0}, {-1, 0, 0, 2}}};
    vxk_transform want = vxk_transform_identity();
    memcpy(want.m, UPRIGHT[_i], sizeof UPRIGHT[_i]);
    test_take_warnings();
    const char *path = tiff((plan){NULL, 3, 2, .pages = 1, .orientation = _i + 1});
    test_assert_transform(expect(path, VALUES(0, 1, 2, 3, 4, 5)), want, 0);
    if (_i)
        assert_warned("orientation");
    else
        assert_no_warning();
}
END_TEST

START_TEST(thumbnails_are_skipped_wherever_they_are)
{
    test_take_warnings();
    expect(tiff((plan){NULL, 2, 1, .pages = 3, .thumbnails = 1}), VALUES(2, 3, 4, 5));
    assert_no_warning();
    expect(tiff((plan){NULL, 2, 1, .pages = 2, .thumbnails = 2}), VALUES(0, 1, 2, 3));
    assert_warned("thumbnails");
}
END_TEST

START_TEST(imagejs_straight_calibration_is_applied)
{
    expect(tiff((plan){"ImageJ=1.54f\ncf=0\nc0=-1000\nc1=2.5\n", 2, 1, .pages = 1}),
           VALUES(-1000, -997.5));
}
END_TEST

/* At 4 pixels to the unit, unless the description gives the size. */
static void expect_spacing(const char *description, int resolution_unit, const double want[3])
{
    const plan p = {.description = description,
                    .width = 2,
                    .height = 1,
                    .pages = 2,
                    .resolution = 4,
                    .resolution_unit = resolution_unit};
    test_take_warnings();
    const vxk_transform map = expect(tiff(p), VALUES(0, 1, 2, 3));
    for (int a = 0; a < 3; a++)
        ck_assert_double_eq_tol(map.m[a][a] / want[a], 1, 1e-12);
    assert_no_warning();
}

START_TEST(every_unit_comes_to_millimetres)
{
    enum {
        NO_UNIT = 1,
        INCH,
        CENTIMETRE
    };
    expect_spacing(NULL, NO_UNIT, VALUES(1, 1, 1));
    expect_spacing(NULL, INCH, VALUES(6.35, 6.35, 1));
    expect_spacing(NULL, CENTIMETRE, VALUES(2.5, 2.5, 1));
    expect_spacing("ImageJ=1\nunit=micron\nspacing=2", NO_UNIT, VALUES(25e-5, 25e-5, 2e-3));
    expect_spacing("ImageJ=1\nunit=\\u00B5m\nspacing=2", NO_UNIT, VALUES(25e-5, 25e-5, 2e-3));
    expect_spacing("ImageJ=1\nunit=nm\nyunit=cm\nzunit=m\nspacing=2", NO_UNIT,
                   VALUES(25e-8, 2.5, 2e3));
    expect_spacing("<OME><Image><Pixels DimensionOrder='XYZCT' SizeX='2' SizeY='1' SizeZ='2' "
                   "SizeC='1' SizeT='1' PhysicalSizeX='2' PhysicalSizeY='3' PhysicalSizeYUnit='nm' "
                   "PhysicalSizeZ='4' PhysicalSizeZUnit='cm'/></Image></OME>",
                   INCH, VALUES(2e-3, 3e-6, 40));
}
END_TEST

START_TEST(what_is_not_honoured_is_named)
{
    static const struct {
        plan file;
        const char *words;
    } CASES[] = {{{.photometric = MIN_IS_WHITE}, "min-is-white"},
                 {{.zeiss = true}, "Zeiss LSM"},
                 {{.description = "state.acq.numberOfChannelsSave=2"}, "ScanImage"},
                 {{.description = "ImageJ=1\ncf=4\nc0=1\nc1=2"}, "calibration"},
                 {{.description = "ImageJ=1\nunit=furlong"}, "furlong"},
                 {{.description = "ImageJ=1\nimages=2\nchannels=3"}, "do not make up"},
                 {{.description = "{\"shape\": [2, 1, 2], \"spacing\": 3}"}, "spacing"},
                 {{.description = "<OME><BinaryOnly MetadataFile='a.ome'/></OME>"}, "companion"}};
    test_take_warnings();
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        plan p = CASES[i].file;
        p.width = p.pages = 2;
        p.height = 1;
        expect(tiff(p), VALUES(0, 1, 2, 3));
        assert_warned(CASES[i].words);
    }
}
END_TEST

START_TEST(an_ome_name_gives_ome_tiff)
{
    const vxk_image_desc desc = {
        VXK_I16, .size = {2, 1, 2},
        .geometry = {.spacing = {5e-4, 25e-5, 2e-3}, .origin = {1, -2, 3}}};
    vxk_image *image = test_image(NULL, desc, VALUES(-1, 2, 3, 4));
    const char *path = test_path("a.ome.tif");
    test_take_warnings();
    assert_ok(
        vxk_write_image(path, image, &(vxk_write_opts){sizeof(vxk_write_opts), .compress = _i}));
    size_t length;
    char *file = test_load(path, &length);
    static const char *const PARTS[] = {"http://www.openmicroscopy.org/Schemas/OME/2016-06",
                                        "Type=\"int16\"", "SizeX=\"2\" SizeY=\"1\" SizeZ=\"2\"",
                                        "PhysicalSizeX=\"0.5\" PhysicalSizeY=\"0.25\""};
    for (size_t i = 0; i < sizeof PARTS / sizeof *PARTS; i++)
        ck_assert_msg(memmem(file, length, PARTS[i], strlen(PARTS[i])), "no %s", PARTS[i]);
    ck_assert_str_eq(file_info(path).format, "OME-TIFF");
    test_assert_transform(expect(path, VALUES(-1, 2, 3, 4)),
                          MATRIX({5e-4, 0, 0, 1}, {0, 25e-5, 0, -2}, {0, 0, 2e-3, 3}), 1e-18);
    assert_no_warning();
    free(file);
    vxk_image_release(image);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, tifffiles_axes_choose_the_pages, 0, 2);
    tcase_add_test(tc, tifffiles_axes_need_not_be_a_pages);
    tcase_add_test(tc, a_palette_gives_its_values);
    tcase_add_test(tc, grey_may_be_stored_as_colour);
    tcase_add_loop_test(tc, the_orientation_is_in_the_geometry, 0, 8);
    tcase_add_test(tc, thumbnails_are_skipped_wherever_they_are);
    tcase_add_test(tc, imagejs_straight_calibration_is_applied);
    tcase_add_test(tc, every_unit_comes_to_millimetres);
    tcase_add_test(tc, what_is_not_honoured_is_named);
    tcase_add_loop_test(tc, an_ome_name_gives_ome_tiff, 0, 2);
}
