/* Zarr, laid out by hand, and OME-Zarr as it is written. python/tests/test_zarr.py compares both
 * with the zarr package. */
#include "support/layout.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *in_folder(const char *name)
{
    static char path[4096];
    static const char *folder;
    folder = folder ? folder : test_path("");
    snprintf(path, sizeof path, "%s%s", folder, name);
    return path;
}

/* Makes the file's folders too. */
static void save(const char *name, const void *data, size_t length)
{
    char *path = strdup(in_folder(name));
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    FILE *file = fopen(path, "wb");
    ck_assert(file && fwrite(data, 1, length, file) == length && !fclose(file));
    free(path);
}

static void save_text(const char *name, const char *text)
{
    save(name, text, strlen(text));
}

static uint16_t value_at(int64_t x, int64_t y, int64_t z)
{
    return (uint16_t)(1 + x + 131 * y + 1009 * z);
}

static int64_t pick(unsigned *seed, int64_t least, int64_t most)
{
    return least + rand_r(seed) % (most - least + 1);
}

/* An array of Zarr 2 without compression. Sizes are listed from x. */
static void save_array(const int64_t size[3], const int64_t chunk[3], bool by_columns)
{
    char text[256];
    snprintf(text, sizeof text,
             "{\"zarr_format\": 2, \"shape\": [%ld, %ld, %ld], \"chunks\": [%ld, %ld, %ld], "
             "\"dtype\": \"<u2\", \"order\": \"%c\"}",
             size[2], size[1], size[0], chunk[2], chunk[1], chunk[0], by_columns ? 'F' : 'C');
    save_text("a.zarr/.zarray", text);
    const int64_t count = chunk[0] * chunk[1] * chunk[2];
    uint16_t *samples = calloc((size_t)count, sizeof *samples);
    for (int64_t z = 0; z < size[2]; z += chunk[2])
        for (int64_t y = 0; y < size[1]; y += chunk[1])
            for (int64_t x = 0; x < size[0]; x += chunk[0]) {
                for (int64_t n = 0; n < count; n++) {
                    const int64_t i = n % chunk[0], j = n / chunk[0] % chunk[1];
                    const int64_t k = n / chunk[0] / chunk[1];
                    samples[by_columns ? (i * chunk[1] + j) * chunk[2] + k : n] =
                        value_at(x + i, y + j, z + k);
                }
                snprintf(text, sizeof text, "a.zarr/%ld.%ld.%ld", z / chunk[2], y / chunk[1],
                         x / chunk[0]);
                save(text, samples, (size_t)count * sizeof *samples);
            }
    free(samples);
}

static void check_band(const float *pixels, int64_t width, const vxk_band *band)
{
    int64_t wrong = 0;
    for (int64_t z = 0; z < band->count; z++)
        for (int64_t y = 0; y < band->rows; y++)
            for (int64_t x = 0; x < width; x++)
                wrong += *pixels++ != (float)value_at(x, band->first_row + y, band->first + z);
    ck_assert_int_eq(wrong, 0);
}

/* Slabs in order, then at random, and bands. */
static void read_in_parts(const char *path, const int64_t size[3], unsigned *seed)
{
    vxk_reader *reader = NULL;
    assert_ok(
        vxk_reader_open(path, &(vxk_read_opts){sizeof(vxk_read_opts), .type = VXK_F32}, &reader));
    for (int64_t turn = 0, next = 0; turn < 30; turn++) {
        vxk_band band = {sizeof band, .rows = size[1]};
        band.first = next < size[2] ? next : pick(seed, 0, size[2] - 1);
        band.count = pick(seed, 1, (size[2] - band.first + 2) / 3);
        next += band.count;
        if (turn >= 25) {
            band.first_row = pick(seed, 0, size[1] - 1);
            band.rows = pick(seed, 1, size[1] - band.first_row);
        }
        const size_t length = (size_t)(size[0] * band.rows * band.count) * sizeof(float);
        float *pixels = malloc(length);
        assert_ok(turn >= 25 ? vxk_reader_read_band(reader, &band, pixels, length)
                             : vxk_reader_read(reader, band.first, band.count, pixels, length));
        check_band(pixels, size[0], &band);
        free(pixels);
    }
    vxk_reader_release(reader);
}

START_TEST(slabs_and_bands_in_any_order)
{
    unsigned seed = (unsigned)_i;
    int64_t size[3], chunk[3];
    for (int a = 0; a < 3; a++) {
        size[a] = _i == a ? 1 : pick(&seed, 2, 24);
        chunk[a] = pick(&seed, 1 + size[a] / 5, size[a] + 2);
    }
    save_array(size, chunk, _i % 2);
    test_take_warnings();
    read_in_parts(in_folder("a.zarr"), size, &seed);
    assert_no_warning();
}
END_TEST

static vxk_image *make_image(const int64_t size[3])
{
    vxk_image *image = NULL;
    vxk_mapping map = {0};
    const vxk_image_desc desc = {.type = VXK_U16, .size = {size[0], size[1], size[2]}};
    assert_ok(vxk_image_create(NULL, &desc, &image));
    assert_ok(vxk_image_map(image, VXK_WRITE, &map));
    for (int64_t z = 0; z < size[2]; z++)
        for (int64_t y = 0; y < size[1]; y++)
            for (int64_t x = 0; x < size[0]; x++)
                ((uint16_t *)map.pixels)[z * map.slice_stride + y * map.row_stride + x] =
                    value_at(x, y, z);
    vxk_image_unmap(&map);
    return image;
}

static vxk_status write_ramp(const char *name, const int64_t size[3], int32_t version)
{
    vxk_image *image = make_image(size);
    const vxk_write_opts opts = {sizeof opts, .version = version};
    const vxk_status st = vxk_write_image(in_folder(name), image, &opts);
    vxk_image_release(image);
    return st;
}

static const int64_t SMALL[3] = {3, 2, 2};

START_TEST(threads_write_and_read_the_same)
{
    static const int64_t SIZES[][3] = {{261, 130, 67}, {700, 600, 1}, {1, 3, 200}};
    unsigned seed = 1;
    setenv("VXK_IO_THREADS", "4", 1);
    assert_ok(write_ramp("a.zarr/", SIZES[_i], 2 + _i % 2));
    read_in_parts(in_folder("a.zarr"), SIZES[_i], &seed);
    ck_assert_int_gt(file_info(in_folder("a.zarr")).levels, 2);
}
END_TEST

/* The mean of a ramp is its value at the centre, so each level shows whether its geometry is true.
 */
START_TEST(every_level_of_a_series_lies_where_it_says)
{
    enum {
        WIDTH = 136,
        HEIGHT = 4,
        DEPTH = 72
    };
    const vxk_series_desc desc = {
        sizeof desc, .frames = 2, .channels = 3, .time_step = 0.25,
        .image = {.type = VXK_F32,
                  .size = {WIDTH, HEIGHT, DEPTH},
                  .geometry = {.spacing = {0.5, 0.5, 1}, .origin = {8, 16, 32}}}};
    static float pixels[DEPTH * HEIGHT * WIDTH];
    vxk_writer *writer = NULL;
    assert_ok(vxk_writer_create_series(in_folder("a.zarr"), &desc, NULL, &writer));
    for (int volume = 0; volume < 6; volume++) {
        for (int i = 0; i < DEPTH * HEIGHT * WIDTH; i++) {
            const int x = i % WIDTH, z = i / WIDTH / HEIGHT;
            pixels[i] = (float)(1000 * volume + (8 + 0.5 * x) + 3 * (32 + z));
        }
        assert_ok(vxk_writer_write(writer, 0, DEPTH, pixels, sizeof pixels));
    }
    assert_ok(vxk_writer_commit(writer));
    vxk_writer_release(writer);

    ck_assert_int_eq(file_info(in_folder("a.zarr")).levels, 3);
    for (int level = 0; level < 3; level++) {
        vxk_reader *reader = NULL;
        vxk_series_desc found = {.struct_size = sizeof found};
        const vxk_read_opts opts = {sizeof opts, .level = level};
        assert_ok(vxk_reader_open_series(in_folder("a.zarr"), &opts, &reader));
        assert_ok(vxk_reader_describe_series(reader, &found));
        ck_assert(found.frames == 2 && found.channels == 3 && found.time_step == 0.25);
        const int64_t *size = found.image.size, last = size[2] - 1;
        const vxk_geometry *g = &found.image.geometry;
        for (int volume = 0; volume < 6; volume++) {
            assert_ok(vxk_reader_select(reader, volume / 3, volume % 3));
            assert_ok(vxk_reader_read(reader, last, 1, pixels, (size_t)(size[0] * size[1]) * 4));
            ck_assert_double_eq(pixels[5], 1000 * volume + g->origin[0] + 5 * g->spacing[0] +
                                               3 * (g->origin[2] + (double)last * g->spacing[2]));
        }
        vxk_reader_release(reader);
    }
}
END_TEST

#define ARRAY_3(shape, codecs)                                                                     \
    "{\"zarr_format\": 3, \"node_type\": \"array\", \"shape\": " shape ", \"fill_value\": 9, "     \
    "\"data_type\": \"uint8\", \"chunk_key_encoding\": \"v2\", \"codecs\": [" codecs "], "         \
    "\"chunk_grid\": {\"name\": \"regular\", \"configuration\": {\"chunk_shape\": [2, 4]}}}"
#define SHARDS(chunk)                                                                              \
    "{\"name\": \"sharding_indexed\", \"configuration\": {\"chunk_shape\": " chunk ", "            \
    "\"codecs\": [\"bytes\"], \"index_codecs\": [\"bytes\", \"crc32c\"]}}"

static uint32_t castagnoli(const uint8_t *data, size_t count)
{
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * count; bit++)
        crc = crc >> 1 ^ ((crc ^ (uint32_t)data[bit / 8] >> bit % 8) & 1 ? 0x82f63b78 : 0);
    return ~crc;
}

/* The first chunk is empty, and the second is at `offset`. */
static void save_shard(int64_t offset, uint32_t damage)
{
    bytes b = {.data = {1, 2, 3, 4}};
    put(&b, 4, 8, -1);
    put(&b, 12, 8, -1);
    put(&b, 20, 8, offset);
    put(&b, 28, 8, 4);
    put(&b, 36, 4, castagnoli(b.data + 4, 32) ^ damage);
    save("a.zarr/0.0", b.data, 40);
}

static vxk_status try_read(void)
{
    vxk_image *image = NULL;
    const vxk_status st = vxk_read_image(NULL, in_folder("a.zarr"), NULL, &image);
    vxk_image_release(image);
    return st;
}

START_TEST(a_shard_is_read_by_its_index)
{
    save_text("a.zarr/zarr.json", ARRAY_3("[2, 4]", SHARDS("[2, 2]")));
    save_shard(0, 0);
    expect(in_folder("a.zarr"), VALUES(9, 9, 1, 2, 9, 9, 3, 4));
    save_shard(0, 1);
    assert_fails(try_read(), VXK_ERR_FORMAT, "its index fails its checksum");
    save_shard(37, 0);
    assert_fails(try_read(), VXK_ERR_FORMAT, "points past its end");
    save_text("a.zarr/0.0", "short");
    assert_fails(try_read(), VXK_ERR_FORMAT, "a.zarr/0.0: the shard is truncated");
}
END_TEST

START_TEST(a_chunk_must_have_its_size)
{
    uint8_t packed[64];
    save_text("a.zarr/zarr.json", ARRAY_3("[1, 3]", "\"bytes\", \"gzip\""));
    save("a.zarr/0.0", packed, put_member(packed, (const uint8_t *)"\1\2\3\4\5\6\7\10", 8));
    expect(in_folder("a.zarr"), VALUES(1, 2, 3));
    save("a.zarr/0.0", packed, put_member(packed, (const uint8_t *)"1234567", 7));
    assert_fails(try_read(), VXK_ERR_FORMAT, "holds 7 bytes, and its shape and type need 8");
    save("a.zarr/0.0", packed, put_member(packed, (const uint8_t *)"123456789", 9));
    assert_fails(try_read(), VXK_ERR_FORMAT, "too long");
}
END_TEST

static const struct {
    const char *metadata, *words;
    vxk_status status;
} REFUSED[] = {
    {"{\"zarr_format\": 3,", "zarr.json: it is not valid JSON", VXK_ERR_FORMAT},
    {"{\"zarr_format\": 4}", "zarr_format", VXK_ERR_UNSUPPORTED},
    {"{\"zarr_format\": 3, \"node_type\": \"group\"}", "no image in it", VXK_ERR_FORMAT},
    {ARRAY_3("[5]", "\"bytes\""), "1 dimensions", VXK_ERR_UNSUPPORTED},
    {ARRAY_3("[5, 1.5]", "\"bytes\""), "whole numbers", VXK_ERR_FORMAT},
    {ARRAY_3("[5e8, 5e8]", "\"bytes\""), "2^46", VXK_ERR_FORMAT},
    {ARRAY_3("[5e6, 5e6]", "\"bytes\""), "stores only 0 chunks", VXK_ERR_FORMAT},
    {ARRAY_3("[2, 4]", "\"bytes\", \"jpegxl\""), "\"jpegxl\"", VXK_ERR_UNSUPPORTED},
    {ARRAY_3("[2, 4]", "\"zfpy\""), "\"zfpy\"", VXK_ERR_UNSUPPORTED},
    {ARRAY_3("[2, 4]", SHARDS("[2, 3]")), "whole chunks of 2 x 3", VXK_ERR_FORMAT},
    {ARRAY_3("[2, 4]", SHARDS("[0, 2]")), "chunks of 0 x 2", VXK_ERR_FORMAT},
    {ARRAY_3("[2, 4]", "{\"name\": \"transpose\", \"configuration\": {\"order\": [1, 1]}}"),
     "each dimension once", VXK_ERR_FORMAT},
    {"{\"zarr_format\": 3, \"attributes\": {\"ome\": {\"multiscales\": [{\"datasets\": [{\"path\": "
     "\"../b\"}]}]}}}",
     "no path inside the image", VXK_ERR_FORMAT},
};

START_TEST(bad_metadata_is_refused)
{
    save_text("a.zarr/zarr.json", REFUSED[_i].metadata);
    assert_fails(try_open(in_folder("a.zarr"), 0), REFUSED[_i].status, REFUSED[_i].words);
}
END_TEST

static vxk_writer *write_all_but_commit(void)
{
    vxk_writer *writer = NULL;
    const vxk_image_desc desc = {.type = VXK_U8, .size = {2, 1, 1}};
    assert_ok(vxk_writer_create(in_folder("a.zarr"), &desc, NULL, &writer));
    assert_ok(vxk_writer_write(writer, 0, 1, "\7\10", 2));
    return writer;
}

static void expect_small_ramp(const char *name)
{
    expect(in_folder(name), VALUES(1, 2, 3, 132, 133, 134, 1010, 1011, 1012, 1141, 1142, 1143));
}

START_TEST(it_appears_whole_or_not_at_all)
{
    vxk_writer_release(write_all_but_commit());
    ck_assert_int_eq(test_count_files(), 0);

    assert_ok(write_ramp("a.zarr", SMALL, 2));
    const pid_t child = fork();
    if (!child) {
        write_all_but_commit();
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    expect_small_ramp("a.zarr");
    ck_assert_int_eq(test_count_files(), 2);

    /* The first clears what the killed one left, and the second keeps out of the first's way. */
    vxk_writer *first = write_all_but_commit(), *second = write_all_but_commit();
    vxk_writer_release(second);
    assert_ok(vxk_writer_commit(first));
    vxk_writer_release(first);
    expect(in_folder("a.zarr"), VALUES(7, 8));
    ck_assert_int_eq(test_count_files(), 1);
}
END_TEST

START_TEST(nothing_but_a_zarr_is_deleted)
{
    static const char *const FOREIGN[] = {"a.zarr/mask.nii", "a.zarr/0/c/0/notes", "a.zarr/more/1"};
    vxk_writer *writer = NULL;
    assert_ok(write_ramp("a.zarr", SMALL, 3));
    writer = write_all_but_commit();
    save_text(FOREIGN[_i], "mine");
    assert_fails(vxk_writer_commit(writer), VXK_ERR_ARG, "no part of a Zarr");
    vxk_writer_release(writer);
    assert_fails(vxk_check_image_output(in_folder("a.zarr")), VXK_ERR_ARG, "would delete");
    expect_small_ramp("a.zarr");
    ck_assert_int_eq(test_count_files(), 1);
}
END_TEST

START_TEST(files_folders_and_links_in_the_way)
{
    save_text("file.zarr", "mine");
    assert_fails(write_ramp("file.zarr", SMALL, 0), VXK_ERR_ARG, "is no Zarr");
    save_text("numbers.zarr/1", "mine");
    assert_fails(write_ramp("numbers.zarr", SMALL, 0), VXK_ERR_ARG, "would delete");
    assert_fails(write_ramp("absent/a.zarr", SMALL, 0), VXK_ERR_IO, "absent");
    assert_fails(write_ramp("a.zarr", SMALL, 1), VXK_ERR_ARG, "2 or 3");

    ck_assert(!mkdir(in_folder("a.zarr"), 0777) && !symlink("a.zarr", in_folder("link.zarr")));
    assert_ok(write_ramp("link.zarr", SMALL, 0));
    expect_small_ramp("a.zarr");
    ck_assert(!symlink("../numbers.zarr", in_folder("a.zarr/7")));
    assert_fails(write_ramp("a.zarr", SMALL, 0), VXK_ERR_ARG, "a.zarr/7");
}
END_TEST

START_TEST(an_input_is_never_replaced)
{
    static const char *const INPUTS[] = {"a.zarr", "link/", "a.zarr/0"};
    const char *output = test_path("a.zarr"), *input = test_path(INPUTS[_i]);
    assert_ok(write_ramp("a.zarr", SMALL, 2 + _i % 2));
    ck_assert(!symlink("a.zarr", in_folder("link")));

    assert_ok(vxk_guard_begin(NULL, 0));
    assert_ok(vxk_guard_allow_in_place(input, output));
    assert_ok(vxk_check_image_output(output));
    assert_fails(try_open(input, 0), VXK_ERR_ARG, "would replace it");
    vxk_guard_end();

    assert_ok(vxk_guard_begin(NULL, 0));
    assert_ok(try_open(input, 0));
    assert_fails(write_ramp("a.zarr", SMALL, 0), VXK_ERR_ARG, "an input");
    assert_ok(write_ramp("b.zarr", SMALL, 0));
    assert_fails(write_ramp("b.zarr", SMALL, 0), VXK_ERR_ARG, "another output");
    vxk_guard_end();
}
END_TEST

START_TEST(a_reader_notices_a_replacement)
{
    vxk_reader *reader = NULL;
    uint16_t pixels[12];
    assert_ok(write_ramp("a.zarr", SMALL, 0));
    assert_ok(vxk_reader_open(in_folder("a.zarr"), NULL, &reader));
    assert_ok(write_ramp("a.zarr", SMALL, 0));
    assert_fails(vxk_reader_read(reader, 0, 2, pixels, sizeof pixels), VXK_ERR_IO, "replaced");
    vxk_reader_release(reader);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, slabs_and_bands_in_any_order, 0, 16);
    tcase_add_loop_test(tc, threads_write_and_read_the_same, 0, 3);
    tcase_add_test(tc, every_level_of_a_series_lies_where_it_says);
    tcase_add_test(tc, a_shard_is_read_by_its_index);
    tcase_add_test(tc, a_chunk_must_have_its_size);
    tcase_add_loop_test(tc, bad_metadata_is_refused, 0, sizeof REFUSED / sizeof *REFUSED);
    tcase_add_test(tc, it_appears_whole_or_not_at_all);
    tcase_add_loop_test(tc, nothing_but_a_zarr_is_deleted, 0, 3);
    tcase_add_test(tc, files_folders_and_links_in_the_way);
    tcase_add_loop_test(tc, an_input_is_never_replaced, 0, 3);
    tcase_add_test(tc, a_reader_notices_a_replacement);
}
