/* Fields of MRC, MetaImage, NRRD and PNG that change values or geometry: each is honoured, or named
 * in a warning. */
#include <sys/resource.h>

#include "support/layout.h"

enum {
    MRC_MODE = 12,
    MRC_AXES = 64,
    MRC_RANGE = 76,
    MRC_STAMP = 152,
    MRC_FLAGS = 156,
    MRC_ORIGIN = 196,
    MRC_PIXELS = 1024,
    IMOD = 1146047817
};

/* Two rows of two bytes, at 2 angstroms. */
static bytes mrc(void)
{
    bytes b = {.data = {2, [4] = 2, [8] = 1, [28] = 2, [32] = 2, [36] = 1, [MRC_AXES] = 1,
                        [MRC_AXES + 4] = 2, [MRC_AXES + 8] = 3, [208] = 'M', 'A', 'P',
                        ' ', [MRC_PIXELS] = 0x21, 0x03, 0xf4, 0x06}};
    put_floats(&b, 40, FLOATS(4, 4, 2));
    put_floats(&b, MRC_RANGE, FLOATS(-12, 33));
    return b;
}

static const char *save_mrc(const bytes *b)
{
    return test_save("a.mrc", b->data, MRC_PIXELS + 4);
}

START_TEST(mrc_bytes_take_their_sign_from_the_range)
{
    bytes b = mrc();
    test_take_warnings();
    expect(save_mrc(&b), VALUES(33, 3, -12, 6));
    put_floats(&b, MRC_RANGE, FLOATS(3, 244));
    expect(save_mrc(&b), VALUES(33, 3, 244, 6));
    put_floats(&b, MRC_RANGE, FLOATS(0, -1)); /* Not computed, as in our own .gz. */
    put(&b, 108, 4, 20141);
    expect(save_mrc(&b), VALUES(33, 3, -12, 6));
    assert_no_warning();
    put(&b, 108, 4, 0);
    expect(save_mrc(&b), VALUES(33, 3, -12, 6));
    assert_warned("signed or unsigned");
}
END_TEST

START_TEST(mrc_may_have_4_bits)
{
    bytes b = mrc();
    put(&b, MRC_STAMP, 4, IMOD);
    put(&b, MRC_FLAGS, 4, 16);
    test_assert_transform(expect(save_mrc(&b), VALUES(1, 2, 3, 0, 4, 15, 6, 0)),
                          MATRIX({2e-7}, {0, 2e-7}, {0, 0, 2e-7}), 1e-20);
    b = mrc();
    put(&b, 0, 4, 3); /* Each odd row is padded to a byte. */
    put(&b, MRC_MODE, 4, 101);
    expect(save_mrc(&b), VALUES(1, 2, 3, 4, 15, 6));
    put(&b, 0, 4, 5);
    assert_fails(try_open(save_mrc(&b), 0), VXK_ERR_FORMAT, "truncated");
}
END_TEST

START_TEST(mrc_rows_may_run_down)
{
    bytes b = mrc();
    put(&b, MRC_AXES + 4, 4, -2);
    expect(save_mrc(&b), VALUES(-12, 6, 33, 3));
}
END_TEST

START_TEST(mrc_origins_of_old_imod_have_the_other_sign)
{
    bytes b = mrc();
    put_floats(&b, MRC_ORIGIN, FLOATS(10, 20, -30));
    put(&b, MRC_STAMP, 4, IMOD);
    put(&b, MRC_FLAGS, 4, _i ? 1 | 4 : 1);
    const double step = _i ? 1e-6 : -1e-6;
    test_assert_transform(
        expect(save_mrc(&b), VALUES(33, 3, -12, 6)),
        MATRIX({2e-7, 0, 0, step}, {0, 2e-7, 0, 2 * step}, {0, 0, 2e-7, -3 * step}), 1e-20);
}
END_TEST

static long peak_kibibytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

enum {
    BIG_WIDTH = 700, /* With the height, this leaves MINC a part of a chunk in every slice. */
    BIG_HEIGHT = 400,
    BIG_DEPTH = 64,
    BIG_SLICE = BIG_WIDTH * BIG_HEIGHT,
    BIG_KIBIBYTES = BIG_SLICE * BIG_DEPTH / 1024 * sizeof(float)
};

static float big_value(int64_t x, int64_t y, int64_t z)
{
    return (float)(x % 7 + 8 * (y % 5) + 64 * z);
}

/* The volume with its axes, from the fastest, along `axes`. */
static void write_big(const char *path, const int axes[3], const vxk_write_opts *opts)
{
    static float slice[BIG_SLICE];
    const int64_t full[3] = {BIG_WIDTH, BIG_HEIGHT, BIG_DEPTH};
    const vxk_image_desc desc = {VXK_F32, .size = {full[axes[0]], full[axes[1]], full[axes[2]]}};
    const int64_t count = desc.size[0] * desc.size[1];
    vxk_writer *writer = NULL;
    assert_ok(vxk_writer_create(path, &desc, opts, &writer));
    for (int64_t section = 0; section < desc.size[2]; section++) {
        for (int64_t i = 0; i < count; i++) {
            int64_t at[3];
            at[axes[0]] = i % desc.size[0];
            at[axes[1]] = i / desc.size[0];
            at[axes[2]] = section;
            slice[i] = big_value(at[0], at[1], at[2]);
        }
        assert_ok(vxk_writer_write(writer, section, 1, slice, (size_t)count * sizeof *slice));
    }
    assert_ok(vxk_writer_commit(writer));
    vxk_writer_release(writer);
}

static void check_big_by_slices(const char *path)
{
    static float slice[BIG_SLICE];
    vxk_reader *reader = NULL;
    assert_ok(vxk_reader_open(path, NULL, &reader));
    int64_t wrong = 0;
    for (int64_t z = 0; z < BIG_DEPTH; z++) {
        assert_ok(vxk_reader_read(reader, z, 1, slice, sizeof slice));
        for (int64_t i = 0; i < BIG_SLICE; i++)
            wrong += slice[i] != big_value(i % BIG_WIDTH, i / BIG_WIDTH, z);
    }
    ck_assert_int_eq(wrong, 0);
    vxk_reader_release(reader);
}

/* Sanitizers keep freed memory. */
static void assert_grew_by_a_part(long before)
{
    if (!getenv("ASAN_OPTIONS") && !getenv("TSAN_OPTIONS"))
        ck_assert_int_lt(peak_kibibytes() - before, BIG_KIBIBYTES / 2);
}

START_TEST(mrc_with_permuted_axes_streams)
{
    static const int ORDERS[2][3] = {{2, 0, 1}, {1, 2, 0}};
    const char *path = test_path("a.mrc");
    const long before = peak_kibibytes();
    write_big(path, ORDERS[_i], NULL);
    FILE *file = fopen(path, "r+b");
    const int32_t axes[3] = {ORDERS[_i][0] + 1, ORDERS[_i][1] + 1, ORDERS[_i][2] + 1};
    ck_assert(file && !fseek(file, MRC_AXES, SEEK_SET) && fwrite(axes, sizeof axes, 1, file));
    fclose(file);
    ck_assert(!file_info(path).scattered);
    check_big_by_slices(path);
    assert_grew_by_a_part(before);
}
END_TEST

START_TEST(compressed_minc_streams)
{
    const vxk_write_opts opts = {sizeof opts, .compress = 1};
    vxk_image *small = test_noise(NULL, 2, 2, 2, 1);
    assert_ok(vxk_write_image(test_path("a.mnc"), small, &opts)); /* Loads the libraries. */
    vxk_image_release(small);
    const long before = peak_kibibytes();
    write_big(test_path("a.mnc"), (int[]){0, 1, 2}, &opts);
    check_big_by_slices(test_path("a.mnc"));
    assert_grew_by_a_part(before);
}
END_TEST

static const char *metaimage(const char *lines)
{
    char text[400];
    snprintf(text, sizeof text, "NDims: 2\rDimSize: 2 1\rElementType: MET_UCHAR\r%s", lines);
    return test_save_text("a.mhd", text);
}

static void save_gzipped(const char *name, const char *text)
{
    uint8_t packed[100];
    test_save(name, packed, put_member(packed, (const uint8_t *)text, strlen(text)));
}

START_TEST(metaimage_takes_colons_units_and_a_gzipped_data_file)
{
    save_gzipped("a.raw.gz", "skip\1\2");
    test_take_warnings();
    expect(metaimage("HeaderSize: 4\nElementDataFile: a.raw"), VALUES(1, 2));
    assert_no_warning();
    const char *path =
        metaimage("HeaderSize = -1\nOrigin = 4 5\nPosition = 6 7\nElementSpacing = 2 3\n"
                  "DistanceUnits = cm\nElementDataFile = a.raw.gz\n");
    test_assert_transform(expect(path, VALUES(1, 2)),
                          MATRIX({20, 0, 0, 40}, {0, 30, 0, 50}, {0, 0, 1}), 0);
    assert_warned("ITK");
}
END_TEST

START_TEST(metaimage_names_what_it_does_not_honour)
{
    static const char *const CASES[][2] = {
        {"ElementToIntensityFunctionSlope = 2\nElementDataFile = a.raw", "slope of 2"},
        {"AnatomicalOrientation = LPI\nElementDataFile = a.raw", "LPI"},
        {"DistanceUnits = furlong\nElementDataFile = a.raw", "furlong"},
        {"ElementSpacing = 0 1\nElementDataFile = a.raw", "along x is 0"},
        {"ElementDataFile = a.raw\nOffset = 1 2\n", "Offset is ignored"},
        {"ElementDataFile = LOCAL\n\1\2 and then much more than it says", "bytes after"}};
    test_save_text("a.raw", "\1\2");
    test_take_warnings();
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        expect(metaimage(CASES[i][0]), VALUES(1, 2));
        assert_warned(CASES[i][1]);
    }
}
END_TEST

static const char *nrrd(const char *lines)
{
    char text[400];
    save_gzipped("a.raw.gz", "skip\1\2\3\4");
    snprintf(text, sizeof text,
             "NRRD0005\ntype: uchar\n%s\nencoding: gzip\nbyte skip: -1\ndata file: a.raw.gz\n",
             lines);
    return test_save_text("a.nhdr", text);
}

START_TEST(nrrd_pixels_may_end_a_gzip_stream)
{
    test_take_warnings();
    expect(nrrd("dimension: 2\nsizes: 2 2"), VALUES(1, 2, 3, 4));
    /* With no kinds, the axis without a spacing is not in space. */
    expect_with(nrrd("dimension: 4\nsizes: 2 2 1 1\nspacings: nan 1 1 1"),
                (vxk_read_opts){.channel = 1}, VALUES(2, 4));
    assert_no_warning();
    assert_fails(vxk_read_image(NULL, nrrd("dimension: 2\nsizes: 3 3"), NULL, &(vxk_image *){NULL}),
                 VXK_ERR_FORMAT, "truncated");
}
END_TEST

START_TEST(nrrd_names_what_it_does_not_honour)
{
    static const char *const CASES[][2] = {
        {"dimension: 1\nsizes: 4\nold min: -1\nold max: 1", "quantised"},
        {"dimension: 1\nsizes: 4\nspacings: 2\nunits: \"furlong\"", "furlong"},
        {"dimension: 3\nsizes: 2 2 1\nkinds: vector space space\nspace dimension: 2\n"
         "space directions: none (1,0) (0,1)\nmeasurement frame: (0,1) (1,0)",
         "measurement frame"}};
    test_take_warnings();
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        file_info(nrrd(CASES[i][0]));
        assert_warned(CASES[i][1]);
    }
}
END_TEST

/* A grey picture stored as RGB, with one more chunk after its header. */
static const char *png_with(const char *type, const char *data, size_t count)
{
    enum {
        AFTER_HEADER = 33
    };
    const char *path = test_path("a.png");
    assert_ok(vxk_write_rgb_png(path, (uint8_t[]){8, 8, 8, 16, 16, 16}, 2, 1));
    size_t length;
    char *file = test_load(path, &length);
    bytes b = {.big_endian = true};
    memcpy(b.data, file, AFTER_HEADER);
    put(&b, AFTER_HEADER, 4, (int64_t)count);
    memcpy(b.data + AFTER_HEADER + 4, type, 4);
    memcpy(b.data + AFTER_HEADER + 8, data, count);
    put(&b, AFTER_HEADER + 8 + count, 4, crc32_of(b.data + AFTER_HEADER + 4, 4 + count));
    memcpy(b.data + AFTER_HEADER + 12 + count, file + AFTER_HEADER, length - AFTER_HEADER);
    free(file);
    return test_save("a.png", b.data, length + 12 + count);
}

#define CHUNK(type, data) png_with(type, data, sizeof(data) - 1)

START_TEST(png_chunks_are_honoured_or_named)
{
    const double *grey = VALUES(8, 16);
    test_take_warnings();
    test_assert_transform(expect(CHUNK("sCAL", "\1.5\0.25"), grey),
                          MATRIX({0.5}, {0, 0.25}, {0, 0, 1}), 0);
    expect(CHUNK("pHYs", "\0\0\x0b\x13\0\0\x0b\x13\1"), grey); /* 72 dpi. */
    expect(CHUNK("tRNS", "\0\1\0\1\0\1"), grey);               /* No pixel has that colour. */
    assert_no_warning();
    expect(CHUNK("pHYs", "\0\0\x2e\x23\0\0\x2e\x23\1"), grey);
    assert_warned("300 dpi");
    expect(CHUNK("tRNS", "\0\x10\0\x10\0\x10"), grey);
    assert_warned("transparent");
    expect(CHUNK("sBIT", "\5\5\5"), grey);
    assert_warned("5 of its 8 bits");
    expect(CHUNK("acTL", "\0\0\0\2\0\0\0\0"), grey);
    assert_warned("animated");
}
END_TEST

/* python/tests/test_placement.py compares the placements with ITK itself. */
START_TEST(the_placement_option_wins_over_the_environment)
{
    const bytes b = mrc();
    const char *path = save_mrc(&b);
    const double *values = VALUES(33, 3, -12, 6);
    const vxk_transform ours = MATRIX({2e-7}, {0, 2e-7}, {0, 0, 2e-7});
    const vxk_transform itks = MATRIX({2}, {0, 2}, {0, 0, 2});
    const vxk_read_opts for_transform = {.placement = VXK_PLACEMENT_FOR_TRANSFORM};
    test_take_warnings();
    test_assert_transform(expect_with(path, for_transform, values), ours, 1e-20);
    assert_warned("ITK");
    test_assert_transform(
        expect_with(path, (vxk_read_opts){.placement = VXK_PLACEMENT_ITK}, values), itks, 0);
    setenv("VXK_PLACEMENT", "itk", 1);
    test_assert_transform(expect_with(path, for_transform, values), itks, 0);
    test_assert_transform(
        expect_with(path, (vxk_read_opts){.placement = VXK_PLACEMENT_VOXKERN}, values), ours,
        1e-20);
    assert_no_warning();
    setenv("VXK_PLACEMENT", "fsl", 1);
    assert_fails(try_open(path, 0), VXK_ERR_ARG, "VXK_PLACEMENT is \"fsl\"");
    unsetenv("VXK_PLACEMENT");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, mrc_bytes_take_their_sign_from_the_range);
    tcase_add_test(tc, mrc_may_have_4_bits);
    tcase_add_test(tc, mrc_rows_may_run_down);
    tcase_add_loop_test(tc, mrc_origins_of_old_imod_have_the_other_sign, 0, 2);
    tcase_add_loop_test(tc, mrc_with_permuted_axes_streams, 0, 2);
    tcase_add_test(tc, compressed_minc_streams);
    tcase_add_test(tc, metaimage_takes_colons_units_and_a_gzipped_data_file);
    tcase_add_test(tc, metaimage_names_what_it_does_not_honour);
    tcase_add_test(tc, nrrd_pixels_may_end_a_gzip_stream);
    tcase_add_test(tc, nrrd_names_what_it_does_not_honour);
    tcase_add_test(tc, png_chunks_are_honoured_or_named);
    tcase_add_test(tc, the_placement_option_wins_over_the_environment);
}
