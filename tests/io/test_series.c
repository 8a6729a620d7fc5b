/* Series in files. python/tests/test_series.py compares them with SimpleITK's and nibabel's. */
#include "support/files.h"

#include <voxkern/io.h>

static const char *const NAMES[] = {"a.nii",  "a.nii.gz", "a.hdr", "a.nrrd",
                                    "a.nhdr", "a.mha",    "a.mhd"};
enum {
    NAME_COUNT = sizeof NAMES / sizeof *NAMES
};

static vxk_series_desc describe(int64_t nx, int64_t ny, int64_t nz, int64_t frames,
                                int64_t channels)
{
    return (vxk_series_desc){
        .struct_size = sizeof(vxk_series_desc),
        .image = {.type = VXK_I16, .size = {nx, ny, nz}, .geometry = test_oblique_geometry()},
        .frames = frames,
        .channels = channels,
        .time_step = 2.5,
        .time_origin = -4};
}

static vxk_image *noise_at(const vxk_series_desc *desc, int64_t frame, int64_t channel)
{
    return test_noise_as(NULL, desc->image, (uint64_t)(1 + frame * 100 + channel));
}

static void assert_volume(const vxk_image *image, const vxk_series_desc *desc, int64_t frame,
                          int64_t channel)
{
    vxk_image *expected = noise_at(desc, frame, channel);
    double *want = test_values(expected);
    test_assert_close(image, want, 0);
    free(want);
    vxk_image_release(expected);
}

static void assert_selected(vxk_reader *reader, const vxk_series_desc *desc, int64_t frame,
                            int64_t channel)
{
    vxk_image *image;
    assert_ok(vxk_reader_read_image(NULL, reader, &image));
    assert_volume(image, desc, frame, channel);
    vxk_image_release(image);
}

/* In two slabs for each volume. */
static void stream_to(const char *path, const vxk_series_desc *desc, const vxk_write_opts *opts)
{
    vxk_writer *writer;
    const int64_t *n = desc->image.size, half = n[2] / 2;
    const size_t slice = (size_t)(n[0] * n[1]) * sizeof(int16_t);
    assert_ok(vxk_writer_create_series(path, desc, opts, &writer));
    for (int64_t i = 0; i < desc->frames * desc->channels; i++) {
        vxk_image *image = noise_at(desc, i / desc->channels, i % desc->channels);
        vxk_mapping map;
        assert_ok(vxk_image_map(image, VXK_READ, &map));
        if (half)
            assert_ok(vxk_writer_write(writer, 0, half, map.pixels, (size_t)half * slice));
        assert_ok(vxk_writer_write(writer, half, n[2] - half,
                                   (char *)map.pixels + (size_t)half * slice,
                                   (size_t)(n[2] - half) * slice));
        vxk_image_unmap(&map);
        vxk_image_release(image);
    }
    assert_ok(vxk_writer_commit(writer));
    vxk_writer_release(writer);
}

static void assert_file_holds(const char *path, const vxk_series_desc *desc, vxk_series **series)
{
    vxk_series_desc found = {.struct_size = sizeof found};
    assert_ok(vxk_read_series(NULL, path, NULL, series));
    assert_ok(vxk_series_describe(*series, &found));
    ck_assert(found.frames == desc->frames && found.channels == desc->channels);
    ck_assert(desc->frames == 1 || (found.time_step == 2.5 && found.time_origin == -4));
    test_assert_transform(vxk_geometry_to_transform(&found.image.geometry),
                          vxk_geometry_to_transform(&desc->image.geometry), 1e-4); /* Floats. */
    for (int64_t t = 0; t < desc->frames; t++)
        for (int64_t c = 0; c < desc->channels; c++)
            assert_volume(vxk_series_image(*series, t, c), desc, t, c);
}

START_TEST(streamed_and_whole_series_come_back)
{
    const vxk_series_desc descs[] = {describe(7, 5, 3, 4, 1), describe(7, 5, 3, 1, 3),
                                     describe(5, 3, 1, 3, 2), describe(1, 1, 2, 2, 5),
                                     describe(401, 199, 2, 2, 2)};
    const char *path = test_path(NAMES[_i % NAME_COUNT]);
    const vxk_write_opts opts = {.struct_size = sizeof opts, .compress = _i / NAME_COUNT};
    test_take_warnings();
    for (size_t d = 0; d < sizeof descs / sizeof *descs; d++) {
        const vxk_series_desc *desc = &descs[d];
        vxk_series *series, *again;
        vxk_reader *reader;
        stream_to(path, desc, &opts);
        assert_file_holds(path, desc, &series);
        assert_ok(vxk_write_series(path, series, &opts));
        assert_file_holds(path, desc, &again);
        assert_ok(vxk_reader_open_series(path, NULL, &reader));
        for (int64_t i = desc->frames * desc->channels - 1; i >= 0; i--) {
            assert_ok(vxk_reader_select(reader, i / desc->channels, i % desc->channels));
            assert_selected(reader, desc, i / desc->channels, i % desc->channels);
        }
        vxk_reader_release(reader);
        vxk_series_release(series);
        vxk_series_release(again);
    }
    assert_no_warning();
}
END_TEST

START_TEST(large_channels_wait_in_a_file)
{
    const vxk_series_desc desc = describe(512, 512, 17, 2, 2 + _i);
    const char *path = test_path(_i ? "a.mha" : "a.nii");
    const vxk_read_opts last = {.struct_size = sizeof last, .frame = 1, .channel = 1};
    vxk_writer *writer;
    vxk_image *image;
    stream_to(path, &desc, NULL);
    assert_ok(vxk_read_image(NULL, path, &last, &image));
    assert_volume(image, &desc, 1, 1);
    vxk_image_release(image);
    setenv("TMPDIR", test_path("missing"), 1);
    assert_fails(vxk_writer_create_series(path, &desc, NULL, &writer), VXK_ERR_IO, "set TMPDIR");
}
END_TEST

START_TEST(options_choose_a_part_of_the_series)
{
    const vxk_series_desc desc = describe(4, 3, 2, 3, 2);
    const char *path = test_path(_i ? "a.nrrd" : "a.nii");
    vxk_series_desc found = {.struct_size = sizeof found};
    vxk_read_opts opts = {.struct_size = sizeof opts, .channel = 1};
    vxk_reader *reader;
    stream_to(path, &desc, NULL);
    assert_ok(vxk_reader_open_series(path, &opts, &reader));
    assert_ok(vxk_reader_select(reader, 2, 0));
    assert_selected(reader, &desc, 2, 1);
    assert_fails(vxk_reader_select(reader, 0, 1), VXK_ERR_ARG, "channels 0 to 0");
    vxk_reader_release(reader);

    opts = (vxk_read_opts){.struct_size = sizeof opts, .frame = 2};
    assert_ok(vxk_reader_open_series(path, &opts, &reader));
    assert_ok(vxk_reader_describe_series(reader, &found));
    ck_assert(found.frames == 1 && found.channels == 2 && found.time_origin == 1);
    vxk_reader_release(reader);

    opts.frame = 4; /* NIfTI's single volumes also count on through its components. */
    assert_fails(vxk_reader_open_series(path, &opts, &reader), VXK_ERR_ARG, "frames 0 to 2");
    if (!_i) {
        assert_ok(vxk_reader_open(path, &opts, &reader));
        assert_selected(reader, &desc, 1, 1);
        vxk_reader_release(reader);
    }
}
END_TEST

static int64_t bytes_read_so_far(void)
{
    char line[80];
    FILE *file = fopen("/proc/self/io", "r");
    ck_assert(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtoll(line + strlen("rchar:"), NULL, 10);
}

static vxk_status read_every_volume(const char *path, const vxk_series_desc *desc)
{
    vxk_reader *reader;
    vxk_status st = VXK_OK;
    const size_t bytes = (size_t)(desc->image.size[0] * desc->image.size[1]) * sizeof(int16_t);
    void *slice = test_alloc(bytes, 1);
    assert_ok(vxk_reader_open_series(path, NULL, &reader));
    for (int64_t i = 0; i < desc->frames * desc->channels && st == VXK_OK; i++) {
        assert_ok(vxk_reader_select(reader, i / desc->channels, i % desc->channels));
        for (int64_t z = 0; z < desc->image.size[2] && st == VXK_OK; z++)
            st = vxk_reader_read(reader, z, 1, slice, bytes);
    }
    free(slice);
    vxk_reader_release(reader);
    return st;
}

START_TEST(a_compressed_series_is_decoded_once_and_verified)
{
    const vxk_series_desc desc = describe(128, 128, 2, 40, 1 + _i / 2);
    const char *name = _i % 2 ? "a.nrrd" : "a.nii.gz", *path = test_path(name);
    size_t bytes;
    stream_to(path, &desc, &(vxk_write_opts){.struct_size = sizeof(vxk_write_opts), .compress = 1});
    char *file = test_load(path, &bytes);
    const int64_t before = bytes_read_so_far();
    assert_ok(read_every_volume(path, &desc));
    /* Several channels are read from a plain copy. Starting again for each frame would take 20. */
    const double most_passes = desc.channels == 1 ? 1.2 : 4;
    ck_assert_double_lt((double)(bytes_read_so_far() - before), most_passes * (double)bytes);

    file[bytes - 6] ^= 1; /* In the checksum. */
    assert_fails(read_every_volume(test_save(name, file, bytes), &desc), VXK_ERR_FORMAT,
                 "checksum");
    free(file);
}
END_TEST

/* Slabs of such a file come from a reordered copy of one frame. */
START_TEST(a_stack_of_mrc_volumes_with_z_fastest_turns_to_each_frame)
{
    /* Columns, rows, sections, mode 0, then the sampling, the axes and the group of stacks. */
    int32_t header[256] = {2, 3, 8, 0, [7] = 3, 4, 4, [16] = 3, 1, 2, [22] = 401};
    int8_t pixels[2 * 3 * 8], slice[3 * 4];
    vxk_reader *reader;
    for (int i = 0; i < 48; i++)
        pixels[i] = (int8_t)i;
    memcpy(&header[52], "MAP DD\0", 8);
    const char *path = test_save_parts("a.mrc", header, sizeof header, pixels, sizeof pixels);
    assert_ok(vxk_reader_open_series(path, NULL, &reader));
    for (int t = 0; t < 3; t++) {
        assert_ok(vxk_reader_select(reader, t % 2, 0));
        assert_ok(vxk_reader_read(reader, 1, 1, slice, sizeof slice));
        for (int i = 0; i < 12; i++)
            ck_assert_int_eq(slice[i], t % 2 * 24 + 2 * i + 1);
    }
    vxk_reader_release(reader);
}
END_TEST

START_TEST(slices_are_read_as_frames_on_request)
{
    const vxk_series_desc desc = describe(4, 3, 5, 1, 2);
    const char *path = test_path(_i ? "a.mha" : "a.nii.gz");
    vxk_read_opts opts = {.struct_size = sizeof opts, .slices_as_frames = 1};
    vxk_series *movie;
    vxk_image *frame, *stack = noise_at(&desc, 0, 1);
    double *want = test_values(stack);
    stream_to(path, &desc, NULL);
    assert_ok(vxk_read_series(NULL, path, &opts, &movie));
    ck_assert(!vxk_series_image(movie, 5, 0) && test_voxels(vxk_series_image(movie, 0, 0)) == 12);
    for (int64_t t = 0; t < 5; t++)
        test_assert_close(vxk_series_image(movie, t, 1), want + 12 * t, 0);
    opts.frame = 3, opts.channel = 1;
    assert_ok(vxk_read_image(NULL, path, &opts, &frame));
    test_assert_close(frame, want + 36, 0);
    vxk_image_release(frame);

    const vxk_series_desc has_both = describe(4, 3, 5, 2, 2);
    stream_to(path, &has_both, NULL);
    assert_fails(vxk_read_image(NULL, path, &opts, &frame), VXK_ERR_ARG, "2 frames of 5 slices");
    free(want);
    vxk_image_release(stack);
    vxk_series_release(movie);
}
END_TEST

START_TEST(a_writer_takes_exactly_its_series)
{
    vxk_series_desc desc = describe(4, 3, 2, 2, 1);
    vxk_image *image = noise_at(&desc, 0, 0), *other = test_noise(NULL, 4, 3, 2, 1);
    vxk_writer *writer;
    assert_fails(vxk_writer_create_series(test_path("a.mrc"), &desc, NULL, &writer),
                 VXK_ERR_UNSUPPORTED, "2 frames of 1 channels");
    assert_ok(vxk_writer_create_series(test_path("a.nii"), &desc, NULL, &writer));
    assert_fails(vxk_writer_write_image(writer, other), VXK_ERR_ARG, "of f32, but the writer");
    assert_ok(vxk_writer_write_image(writer, image));
    assert_fails(vxk_writer_commit(writer), VXK_ERR_ARG, "needs 4 slices written, and 2");
    assert_ok(vxk_writer_write_image(writer, image));
    assert_fails(vxk_writer_write_image(writer, image), VXK_ERR_ARG, "");
    vxk_writer_release(writer);
    ck_assert_int_eq(test_count_files(), 0);
    desc = describe(1024, 1024, 1024, 1 << 20, 1);
    assert_fails(vxk_writer_create_series(test_path("a.nii"), &desc, NULL, &writer), VXK_ERR_ARG,
                 "2^46");
    vxk_image_release(image);
    vxk_image_release(other);
}
END_TEST

START_TEST(a_field_is_refused_where_itk_would_not_read_it)
{
    vxk_field *field;
    const vxk_write_opts as_integers = {.struct_size = sizeof as_integers, .type = VXK_I16};
    assert_ok(
        vxk_field_create(NULL, &(vxk_image_desc){.type = VXK_F32, .size = {3, 3, 3}}, 3, &field));
    assert_fails(vxk_check_field_output(test_path("a.tif")), VXK_ERR_UNSUPPORTED, "TIFF holds no");
    assert_fails(vxk_write_field(test_path("a.nii"), field, &as_integers), VXK_ERR_ARG, "f32 or");
    assert_fails(vxk_write_field(test_path("a.nii"), field, NULL), VXK_ERR_UNWRITTEN, "a.nii");
    ck_assert_int_eq(test_count_files(), 0);
    vxk_field_release(field);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, streamed_and_whole_series_come_back, 0, 2 * NAME_COUNT);
    tcase_add_loop_test(tc, large_channels_wait_in_a_file, 0, 2);
    tcase_add_loop_test(tc, options_choose_a_part_of_the_series, 0, 2);
    tcase_add_loop_test(tc, a_compressed_series_is_decoded_once_and_verified, 0, 4);
    tcase_add_test(tc, a_stack_of_mrc_volumes_with_z_fastest_turns_to_each_frame);
    tcase_add_loop_test(tc, slices_are_read_as_frames_on_request, 0, 2);
    tcase_add_test(tc, a_writer_takes_exactly_its_series);
    tcase_add_test(tc, a_field_is_refused_where_itk_would_not_read_it);
}
