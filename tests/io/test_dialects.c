/* Files laid out byte by byte from each format's specification, without the library's writers. */
#include "support/layout.h"

enum {
    NIFTI_BYTES = 352 + 8,
    QFORM_CODE = 252,
    SFORM_CODE = 254
};

/* Two frames of two voxels. Its qform is a quarter turn about z, with qfac -1. */
static bytes nifti(bool big_endian)
{
    bytes b = {.big_endian = big_endian};
    put(&b, 0, 4, 348);
    for (size_t i = 0; i < 5; i++)
        put(&b, 40 + 2 * i, 2, (int[]){4, 2, 1, 1, 2}[i]);
    put(&b, 70, 2, 4); /* Signed 16 bits. */
    put_floats(&b, 76, FLOATS(-1, 2, 3, 4));
    put_floats(&b, 108, FLOATS(352));
    put_floats(&b, 256, FLOATS(0, 0, 0.70710678F, 10, 20, 30));
    put_floats(&b, 280, FLOATS(2, 1, 0, 5, 0, 3, 0, 6, 0, 0, 4, 7));
    memcpy(b.data + 344, "n+1", 4);
    for (size_t i = 0; i < 4; i++)
        put(&b, 352 + 2 * i, 2, (int[]){-300, 2, 3, 4}[i]);
    return b;
}

START_TEST(nifti_prefers_the_sform_then_the_qform)
{
    const vxk_transform sform = MATRIX({-2, -1, 0, -5}, {0, -3, 0, -6}, {0, 0, 4, 7});
    const vxk_transform qform = MATRIX({0, 3, 0, -10}, {-2, 0, 0, -20}, {0, 0, -4, 30});
    const vxk_transform neither = MATRIX({2, 0, 0, -1}, {0, -3, 0, 0}, {0, 0, 4, 0});
    const vxk_read_opts second = {.frame = 1};
    bytes b = nifti(_i);
    test_take_warnings();
    for (int codes = 0; codes < 4; codes++) {
        put(&b, QFORM_CODE, 2, codes & 1);
        put(&b, SFORM_CODE, 2, codes & 2);
        const vxk_transform got =
            expect_with(test_save("a.nii", b.data, NIFTI_BYTES), second, VALUES(3, 4));
        /* The quaternion is rounded to a float. */
        test_assert_transform(got, codes & 2 ? sform : codes ? qform : neither, 1e-6);
        if (codes == 1 || codes == 2)
            assert_no_warning();
        else
            assert_warned(codes ? "disagree" : "no qform or sform");
    }
}
END_TEST

START_TEST(nifti_applies_scaling_and_units)
{
    bytes b = nifti(_i);
    put(&b, SFORM_CODE, 2, 1);
    put_floats(&b, 112, FLOATS(0.5F, 100));
    put(&b, 123, 1, 3); /* Micrometres. */
    const char *path = test_save("a.nii", b.data, NIFTI_BYTES);
    test_take_warnings();
    test_assert_transform(
        expect(path, VALUES(-50, 101)),
        MATRIX({-2e-3, -1e-3, 0, -5e-3}, {0, -3e-3, 0, -6e-3}, {0, 0, 4e-3, 7e-3}), 1e-15);
    assert_warned("has 2 frames");
    assert_fails(try_open(path, 2), VXK_ERR_ARG, "frames 0 to 1");
    put(&b, 42, 2, 30000);
    put(&b, 44, 2, 30000);
    assert_fails(try_open(test_save("a.nii", b.data, NIFTI_BYTES), 0), VXK_ERR_FORMAT, "truncated");
}
END_TEST

START_TEST(nifti_is_written_with_two_forms_that_agree)
{
    const vxk_image_desc desc = {VXK_U8, 0, {1, 1, 2}, test_oblique_geometry()};
    vxk_image *image = test_image(NULL, desc, VALUES(8, 9));
    assert_ok(vxk_write_image(test_path("a.nii"), image, NULL));
    size_t length;
    char *file = test_load(test_path("a.nii"), &length);
    file[SFORM_CODE] = file[SFORM_CODE + 1] = 0;
    test_assert_transform(expect(test_save("b.nii", file, length), VALUES(8, 9)),
                          vxk_geometry_to_transform(&desc.geometry), 1e-6); /* Floats. */
    free(file);
    vxk_image_release(image);
}
END_TEST

START_TEST(analyze_takes_the_origin_of_spm)
{
    bytes b = nifti(_i);
    memset(b.data + 252, 0, 96);
    put_floats(&b, 108, FLOATS(0));
    for (size_t a = 0; a < 3; a++)
        put(&b, 253 + 2 * a, 2, a ? 1 : 3);
    const char *header = test_save("a.hdr", b.data, 348);
    assert_fails(try_open(header, 0), VXK_ERR_IO, "a.img");
    test_assert_transform(expect(test_save("a.img", b.data + 352, 8), VALUES(-300, 2)),
                          MATRIX({2, 0, 0, -4}, {0, -3, 0, 0}, {0, 0, 4, 0}), 0);
}
END_TEST

START_TEST(gzip_may_have_many_members_and_is_verified)
{
    const bytes b = nifti(false);
    uint8_t packed[1000];
    size_t length = put_member(packed, b.data, 353);
    length += put_member(packed + length, b.data + 353, NIFTI_BYTES - 353);
    expect(test_save("a.nii.gz", packed, length), VALUES(-300, 2));
    packed[length - 9] ^= 1; /* In the frame that is not read. */
    vxk_image *image = NULL;
    assert_fails(vxk_read_image(NULL, test_save("a.nii.gz", packed, length), NULL, &image),
                 VXK_ERR_FORMAT, "checksum");
}
END_TEST

START_TEST(mrc_gives_one_volume_in_all_six_axis_orders)
{
    static const int ORDERS[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    const int *axes = ORDERS[_i % 6], size[3] = {4, 3, 2}, stride[3] = {1, 4, 12},
              start[3] = {-1, 2, 5};
    bytes b = {.big_endian = _i >= 6};
    for (size_t a = 0; a < 3; a++) {
        put(&b, 4 * a, 4, size[axes[a]]);
        put(&b, 16 + 4 * a, 4, start[axes[a]]);
        put(&b, 28 + 4 * a, 4, 10);
        put(&b, 64 + 4 * a, 4, axes[a] + 1);
    }
    put(&b, 12, 4, 1);
    put_floats(&b, 40, FLOATS(10, 20, 30, 90, 90, 90));
    put(&b, 92, 4, 6); /* An extended header. */
    double want[24];
    for (int i = 0; i < 24; i++) {
        const int at[3] = {i % size[axes[0]], i / size[axes[0]] % size[axes[1]],
                           i / size[axes[0]] / size[axes[1]]};
        put(&b, 1030 + 2 * (size_t)i, 2,
            at[0] * stride[axes[0]] + at[1] * stride[axes[1]] + at[2] * stride[axes[2]]);
        want[i] = i;
    }
    const char *path = test_save("a.mrc", b.data, 1030 + 48);
    test_assert_transform(expect(path, want),
                          MATRIX({1e-7, 0, 0, -1e-7}, {0, 2e-7, 0, 4e-7}, {0, 0, 3e-7, 15e-7}),
                          1e-20);
    vxk_reader *reader = NULL;
    int16_t top[12];
    assert_ok(vxk_reader_open(path, NULL, &reader));
    assert_ok(vxk_reader_read(reader, 1, 1, top, sizeof top));
    for (int i = 0; i < 12; i++)
        ck_assert_int_eq(top[i], 12 + i);
    vxk_reader_release(reader);
}
END_TEST

START_TEST(mrc_modes_have_their_signs)
{
    bytes b = {.data = {2, [4] = 1, [8] = 1, [1024] = 0x01, 0x80, 0x00, 0xc1}};
    expect(test_save("a.mrc", b.data, 1028), VALUES(1, -128));
    put(&b, 152, 4, 1146047817); /* IMOD's stamp, without its flag for signed bytes. */
    expect(test_save("a.mrc", b.data, 1028), VALUES(1, 128));
    put(&b, 12, 4, 6);
    expect(test_save("a.mrc", b.data, 1028), VALUES(0x8001, 0xc100));
    put(&b, 12, 4, 12);
    expect(test_save("a.mrc", b.data, 1028), VALUES(-0x1p-24, -2.5));
    put(&b, 12, 4, 4);
    assert_fails(try_open(test_save("a.mrc", b.data, 1028), 0), VXK_ERR_FORMAT, "mode is 4");
}
END_TEST

START_TEST(metaimage_takes_windows_headers_and_old_names)
{
    test_save("my data.raw", "skip\x01\x00\x00\x02\x00\x03\x00\x04", 12);
    const char *path = test_save_text(
        "a.mhd", "\xef\xbb\xbfNDims = 3\r\nDimSize = 1 1 2\r\nElementSize = 2 3 4\r\n"
                 "Position = 5 6 7\r\nOrientation = 0 1 0 -1 0 0 0 0 1\r\nHeaderSize = -1\r\n"
                 "ElementNumberOfChannels = 2\r\nElementByteOrderMSB = True\r\n"
                 "ElementType = MET_USHORT\r\nElementDataFile = my data.raw");
    test_assert_transform(expect_with(path, (vxk_read_opts){.channel = 1}, VALUES(2, 4)),
                          MATRIX({0, -3, 0, 5}, {2, 0, 0, 6}, {0, 0, 4, 7}), 0);
    assert_fails(try_open(test_save_text("b.mha", "ElementSpacing = 0,5 0,5\n"), 0), VXK_ERR_FORMAT,
                 "\"0,5\"");
    assert_fails(
        try_open(test_save_text("b.mha",
                                "NDims = 3\nDimSize = 9000 9000 9000\nCompressedData = True\n"
                                "ElementType = MET_FLOAT\nElementDataFile = LOCAL\nxx"),
                 0),
        VXK_ERR_FORMAT, "truncated");
}
END_TEST

START_TEST(nrrd_converts_space_units_and_encodings)
{
    const char *path = test_save_text(
        "a.nrrd", "NRRD0004\r\ntype: short\r\ndimension: 4\r\nsizes: 2 1 1 2\r\nspace: RAS\r\n"
                  "space directions: (0,2,0) (3,0,0) (0,0,4) none\r\nspace origin: (5,6,7)\r\n"
                  "space units: \"cm\" \"cm\" \"cm\"\r\nencoding: ascii\r\n\r\n1 2 -3 4\r\n");
    test_assert_transform(expect_with(path, (vxk_read_opts){.frame = 1}, VALUES(-3, 4)),
                          MATRIX({0, -30, 0, -50}, {-20, 0, 0, -60}, {0, 0, 40, 70}), 0);
    test_save("1.raw", "\x01\x00", 2);
    test_save("2.raw", "\x00\x02", 2);
    path = test_save_text("b.nhdr",
                          "NRRD0004 \ntype: ushort\ndimension: 3\nsizes: 1 1 2 \nendian: big\n"
                          "spacings: 2 3 4\nencoding: raw\ndata file: LIST\n1.raw\n2.raw");
    test_assert_transform(expect(path, VALUES(256, 2)), MATRIX({2}, {0, 3}, {0, 0, 4}), 0);
    path = test_save_text("c.nhdr",
                          "NRRD0004\ntype: float\ndimension: 3\nsizes: 900 900 900\nendian: big\n"
                          "encoding: raw\ndata file: %d.raw 1 2 1 3\n");
    assert_fails(try_open(path, 0), VXK_ERR_FORMAT, "truncated");
}
END_TEST

START_TEST(nrrd_names_are_not_format_strings)
{
    const char *path =
        test_save_text("a.nhdr", "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 1 1 2\n"
                                 "encoding: raw\ndata file: %d%s%s%n.raw 1 2 1\n");
    assert_fails(try_open(path, 0), VXK_ERR_FORMAT, "one pattern");
}
END_TEST

START_TEST(pgm_takes_comments_plain_text_and_windows_headers)
{
    expect(test_save_text("a.pgm", "P2 # grey\n2 2\n#\n1000\n0 7\n999 12"), VALUES(0, 7, 999, 12));
    expect(test_save_text("a.pgm", "P5\r\n2 1\r\n255\r\nAB"), VALUES('A', 'B'));
    expect(test_save_text("a.pgm", "P5 1 1 65535\n\n\x01"), VALUES(0x0a01));
    assert_fails(try_open(test_save_text("a.pgm", "P6 1 1 255\nabc"), 0), VXK_ERR_UNSUPPORTED,
                 "colour");
}
END_TEST

enum {
    TIFF_PLANES = 12,
    TIFF_PIXELS = 4096,
    TIFF_TILE = 256
};

typedef struct tiff_plan {
    const char *description;
    int directories;
    bool palette, tiled;
} tiff_plan;

/* Twelve planes of two bytes, 10 p and 10 p + 1, at four pixels per unit. */
static const char *tiff(tiff_plan plan)
{
    enum {
        SHORT = 3,
        LONG = 4,
        RESOLUTION = 8,
        TEXT = 16,
        PALETTE = 700,
        FIRST = 2300
    };
    bytes b = {.data = {'M', 'M', 0, 42, 0, 0, FIRST / 256, FIRST % 256, 0, 0, 0, 4, 0, 0, 0, 1},
               true};
    const int64_t step = plan.tiled ? TIFF_TILE : 2,
                  text_bytes = (int64_t)strlen(plan.description) + 1;
    memcpy(b.data + TEXT, plan.description, (size_t)text_bytes);
    b.data[PALETTE + 2] = 255; /* Index 1 is red. */
    size_t at = FIRST;
    for (int64_t p = 0; p < TIFF_PLANES; p++) {
        put(&b, (size_t)(TIFF_PIXELS + step * p), 2, 10 * p << 8 | (10 * p + 1));
        /* Tag, type, count and value; a count of 0 leaves the tag out. */
        const int64_t tags[][4] = {{256, LONG, 1, 2},
                                   {257, LONG, 1, 1},
                                   {258, LONG, 1, 8},
                                   {262, LONG, 1, plan.palette ? 3 : 1},
                                   {270, 2, text_bytes, TEXT},
                                   {273, LONG, !plan.tiled, TIFF_PIXELS + step * p},
                                   {279, LONG, !plan.tiled, step},
                                   {282, 5, 1, RESOLUTION},
                                   {283, 5, 1, RESOLUTION},
                                   {320, SHORT, 768 * plan.palette, PALETTE},
                                   {322, LONG, plan.tiled, 16},
                                   {323, LONG, plan.tiled, 16},
                                   {324, LONG, plan.tiled, TIFF_PIXELS + step * p},
                                   {325, LONG, plan.tiled, step}};
        size_t count = 0;
        for (size_t t = 0; t < sizeof tags / sizeof *tags; t++) {
            if (!tags[t][2])
                continue;
            for (size_t field = 0; field < 4; field++)
                put(&b, at + 2 + 12 * count + (size_t[]){0, 2, 4, 8}[field], field < 2 ? 2 : 4,
                    tags[t][field]);
            count++;
        }
        put(&b, at, 2, (int64_t)count);
        at += 6 + 12 * count;
        put(&b, at - 4, 4, p + 1 < plan.directories ? (int64_t)at : 0);
    }
    return test_save("a.tif", b.data, (size_t)(TIFF_PIXELS + step * TIFF_PLANES));
}

START_TEST(imagej_hyperstacks_give_each_volume)
{
    const tiff_plan plan = {"ImageJ=1.54f\nimages=12\nchannels=2\nslices=3\nframes=2\n"
                            "unit=\\u00B5m\nspacing=2\nxorigin=8\n",
                            .directories = _i == 0 ? 1 : TIFF_PLANES, .palette = _i == 1,
                            .tiled = _i == 2};
    const vxk_transform got = expect_with(tiff(plan), (vxk_read_opts){.frame = 1, .channel = 1},
                                          VALUES(70, 71, 90, 91, 110, 111));
    test_assert_transform(got, MATRIX({25e-5, 0, 0, -2e-3}, {0, 25e-5}, {0, 0, 2e-3}), 1e-15);
}
END_TEST

START_TEST(ome_tiff_follows_its_order_and_its_map_of_pages)
{
    const char *ordered =
        "<OME><Image><Pixels DimensionOrder='XYTZC' SizeZ='3' SizeC='2' SizeT='2' "
        "PhysicalSizeX='0.5' PhysicalSizeY='250' PhysicalSizeYUnit='nm' "
        "PhysicalSizeZ='3'><TiffData/></Pixels></Image></OME>";
    const vxk_transform got =
        expect_with(tiff((tiff_plan){ordered, .directories = 12}), (vxk_read_opts){.frame = 1},
                    VALUES(10, 11, 30, 31, 50, 51));
    test_assert_transform(got, MATRIX({5e-4}, {0, 25e-5}, {0, 0, 3e-3}), 1e-15);
    const char *mapped = "<OME><Image><Pixels DimensionOrder='XYZCT' SizeZ='2' SizeC='1' SizeT='1'>"
                         "<TiffData IFD='5'/><TiffData IFD='2' FirstZ='1'/></Pixels></Image></OME>";
    expect(tiff((tiff_plan){mapped, .directories = 12}), VALUES(50, 51, 20, 21));
    assert_fails(try_open(tiff((tiff_plan){mapped, .directories = 4}), 0), VXK_ERR_FORMAT,
                 "truncated");
}
END_TEST

START_TEST(tiffs_that_lie_or_have_colour_are_refused)
{
    assert_fails(try_open(tiff((tiff_plan){"ImageJ=1\nimages=13", .directories = 1}), 0),
                 VXK_ERR_FORMAT, "truncated");
    assert_fails(try_open(tiff((tiff_plan){"ImageJ=1\nimages=12", .directories = 5}), 0),
                 VXK_ERR_FORMAT, "truncated");
    assert_fails(try_open(tiff((tiff_plan){"a drawing", .directories = 1, .palette = true}), 0),
                 VXK_ERR_UNSUPPORTED, "colour");
}
END_TEST

/* ImageJ reads a stack as one array, whatever the later directories say. */
START_TEST(tiff_stacks_are_written_without_gaps)
{
    vxk_image *image = test_noise(NULL, 5, 3, 4, 1);
    float pixels[60];
    size_t length;
    assert_ok(vxk_image_get_pixels(image, pixels, sizeof pixels));
    assert_ok(vxk_write_image(test_path("a.tif"), image, NULL));
    char *file = test_load(test_path("a.tif"), &length);
    ck_assert(memmem(file, length, pixels, sizeof pixels));
    free(file);
    vxk_image_release(image);
}
END_TEST

static size_t put_name(bytes *b, size_t at, const char *name)
{
    put(b, at, 4, (int64_t)strlen(name));
    memcpy(b->data + at + 4, name, strlen(name) + 1);
    return at + 4 + (strlen(name) + 3) / 4 * 4;
}

static size_t put_words(bytes *b, size_t at, size_t count, const float *words)
{
    for (size_t i = 0; i < count; i++)
        put(b, at + 4 * i, 4, (int64_t)words[i]);
    return at + 4 * count;
}

/* Classic netCDF: lists of dimensions (10), attributes (12) and variables (11). */
START_TEST(minc_scales_each_slice_and_keeps_its_axis_order)
{
    enum {
        BYTE = 1,
        FLOAT = 5,
        DATA = 600
    };
    bytes b = {.data = {'C', 'D', 'F', 1, [DATA + 20] = 0, 255, 51, 102}, true};
    size_t at = put_words(&b, 8, FLOATS(10, 3));
    at = put_words(&b, put_name(&b, at, "xspace"), FLOATS(2));
    at = put_words(&b, put_name(&b, at, "zspace"), FLOATS(1));
    at = put_words(&b, put_name(&b, at, "yspace"), FLOATS(2, 0, 0, 11, 4));
    at = put_words(&b, put_name(&b, at, "xspace"), FLOATS(0, 12, 2));
    for (int i = 0; i < 2; i++) {
        at = put_words(&b, put_name(&b, at, i ? "start" : "step"), FLOATS(FLOAT, 1, 0));
        put_floats(&b, at - 4, FLOATS(i ? 7.0F : -3.0F));
    }
    at = put_words(&b, at, FLOATS(FLOAT, 4, DATA));
    at = put_words(&b, put_name(&b, at, "image-min"), FLOATS(1, 0, 0, 0, FLOAT, 8, DATA + 4));
    at = put_words(&b, put_name(&b, at, "image-max"), FLOATS(1, 0, 0, 0, FLOAT, 8, DATA + 12));
    put_words(&b, put_name(&b, at, "image"), FLOATS(3, 0, 1, 2, 0, 0, BYTE, 4, DATA + 20));
    put_floats(&b, DATA + 4, FLOATS(-1, 100, 509, 1120));
    test_assert_transform(expect(test_save("a.mnc", b.data, DATA + 24), VALUES(-1, 509, 304, 508)),
                          MATRIX({0, 0, 3, -7}, {-1}, {0, 1}), 0);
    assert_fails(try_open(test_save("a.mnc", b.data, DATA + 23), 0), VXK_ERR_FORMAT, "truncated");
    uint8_t packed[DATA + 100];
    expect(test_save("a.mnc.gz", packed, put_member(packed, b.data, DATA + 24)),
           VALUES(-1, 509, 304, 508));
}
END_TEST

START_TEST(files_that_we_do_not_read_get_advice)
{
    assert_fails(try_open(test_save_text("a.raw", "x"), 0), VXK_ERR_UNSUPPORTED, ".mhd");
    assert_fails(try_open(test_path("absent.nii"), 0), VXK_ERR_IO, "absent.nii: No such file");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, nifti_prefers_the_sform_then_the_qform, 0, 2);
    tcase_add_loop_test(tc, nifti_applies_scaling_and_units, 0, 2);
    tcase_add_test(tc, nifti_is_written_with_two_forms_that_agree);
    tcase_add_loop_test(tc, analyze_takes_the_origin_of_spm, 0, 2);
    tcase_add_test(tc, gzip_may_have_many_members_and_is_verified);
    tcase_add_loop_test(tc, mrc_gives_one_volume_in_all_six_axis_orders, 0, 12);
    tcase_add_test(tc, mrc_modes_have_their_signs);
    tcase_add_test(tc, metaimage_takes_windows_headers_and_old_names);
    tcase_add_test(tc, nrrd_converts_space_units_and_encodings);
    tcase_add_test(tc, nrrd_names_are_not_format_strings);
    tcase_add_test(tc, pgm_takes_comments_plain_text_and_windows_headers);
    tcase_add_loop_test(tc, imagej_hyperstacks_give_each_volume, 0, 3);
    tcase_add_test(tc, ome_tiff_follows_its_order_and_its_map_of_pages);
    tcase_add_test(tc, tiffs_that_lie_or_have_colour_are_refused);
    tcase_add_test(tc, tiff_stacks_are_written_without_gaps);
    tcase_add_test(tc, minc_scales_each_slice_and_keeps_its_axis_order);
    tcase_add_test(tc, files_that_we_do_not_read_get_advice);
}
