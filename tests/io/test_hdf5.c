/* HDF5 images and raw scans, which libhdf5 itself writes here. python/tests has more dialects. */
#include "support/layout.h"

#ifdef VXKI_TEST_HAS_HDF5
#include <hdf5.h>
#include <math.h>
#include <unistd.h>

enum {
    WIDTH = 150,
    HEIGHT = 70,
    DEPTH = 40,
    SLICE = WIDTH * HEIGHT
};

/* No two values are alike. */
static int32_t ramp[DEPTH * SLICE];

static hid_t create(const char *name)
{
    for (int i = 0; i < DEPTH * SLICE; i++)
        ramp[i] = i;
    setenv("VXK_IO_THREADS", "4", 1);
    test_take_warnings();
    return H5Fcreate(test_path(name), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
}

static hid_t making_groups(void)
{
    const hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    return links;
}

/* The values are the ramp's from `first`. With -1, nothing is written. */
static void put_frames(hid_t file, const char *path, int first, int count, hid_t type,
                       hid_t properties)
{
    const hid_t space = H5Screate_simple(3, (hsize_t[]){(hsize_t)count, HEIGHT, WIDTH}, NULL);
    const hid_t dataset =
        H5Dcreate2(file, path, type, space, making_groups(), properties, H5P_DEFAULT);
    ck_assert(dataset >= 0);
    if (first >= 0)
        H5Dwrite(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, ramp + first * SLICE);
    H5Dclose(dataset);
}

static void put_text(hid_t file, const char *path, const char *name, const char *text)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    const hid_t attribute = H5Acreate_by_name(file, path, name, type, H5Screate(H5S_SCALAR),
                                              H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    ck_assert(H5Awrite(attribute, type, &text) >= 0);
    H5Aclose(attribute);
}

static void put_list(hid_t file, const char *path, hsize_t count, const double *values,
                     const char *unit)
{
    const hid_t dataset = H5Dcreate2(file, path, H5T_IEEE_F64LE, H5Screate_simple(1, &count, NULL),
                                     making_groups(), H5P_DEFAULT, H5P_DEFAULT);
    ck_assert(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Dclose(dataset);
    if (unit)
        put_text(file, path, "units", unit);
}

static void put_link(hid_t file, const char *path, const char *other_file)
{
    H5Lcreate_external(other_file, "/values", file, path, making_groups(), H5P_DEFAULT);
}

static hid_t in_chunks(hsize_t depth, hsize_t height, hsize_t width, bool compressed)
{
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(properties, 3, (hsize_t[]){depth, height, width});
    if (compressed) {
        H5Pset_shuffle(properties);
        H5Pset_deflate(properties, 1);
        H5Pset_fletcher32(properties);
    }
    return properties;
}

static vxk_reader *open_reader(const char *name, const char *dataset)
{
    vxk_reader *reader = NULL;
    const vxk_read_opts opts = {sizeof opts, .type = VXK_I32, .dataset = dataset};
    assert_ok(vxk_reader_open(test_path(name), &opts, &reader));
    return reader;
}

static void expect_ramp(const char *name, int step)
{
    static int32_t got[DEPTH * SLICE];
    vxk_reader *reader = open_reader(name, NULL);
    memset(got, 0, sizeof got);
    for (int z = 0; z < DEPTH; z += step) {
        const int count = z + step < DEPTH ? step : DEPTH - z;
        assert_ok(vxk_reader_read(reader, z, count, got + z * SLICE, (size_t)count * SLICE * 4));
    }
    ck_assert(!memcmp(got, ramp, sizeof got));
    vxk_reader_release(reader);
}

START_TEST(each_way_to_the_samples)
{
    const hid_t file = create("a.h5"), by_library = in_chunks(7, 64, 64, false);
    H5Pset_scaleoffset(by_library, H5Z_SO_INT, 0);
    const hid_t properties[] = {H5P_DEFAULT,
                                in_chunks(3, 16, 32, false),
                                in_chunks(20, 64, 64, false),
                                in_chunks(7, 64, 64, true),
                                in_chunks(1, HEIGHT, WIDTH, true),
                                in_chunks(DEPTH, 1, WIDTH, true),
                                by_library};
    put_frames(file, "scan/volume", 0, DEPTH, _i % 2 ? H5T_STD_I64BE : H5T_STD_I32LE,
               properties[_i / 2]);
    H5Fclose(file);
    expect_ramp("a.h5", DEPTH);
    expect_ramp("a.h5", 1);
    expect_ramp("a.h5", 9);
    assert_no_warning();
}
END_TEST

/* More sources than stay open at once, each giving every twentieth slice. */
START_TEST(a_virtual_dataset_needs_every_source)
{
    enum {
        SOURCES = 20
    };
    char name[16];
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    const hid_t here = H5Screate_simple(3, (hsize_t[]){DEPTH, HEIGHT, WIDTH}, NULL);
    const hid_t there = H5Screate_simple(3, (hsize_t[]){SOURCES + 1, HEIGHT, WIDTH}, NULL);
    const hsize_t stride[] = {SOURCES, 1, 1}, count[] = {2, HEIGHT, WIDTH};
    H5Sselect_hyperslab(there, H5S_SELECT_SET, (hsize_t[]){0, 0, 0}, stride, count, NULL);
    for (int s = 0; s < SOURCES; s++) {
        snprintf(name, sizeof name, "%d.h5", s);
        const hid_t source = create(name);
        put_frames(source, "values", s, SOURCES + 1, H5T_STD_I32LE,
                   _i ? in_chunks(SOURCES + 1, 32, WIDTH, true) : H5P_DEFAULT);
        H5Fclose(source);
        H5Sselect_hyperslab(here, H5S_SELECT_SET, (hsize_t[]){(hsize_t)s, 0, 0}, stride, count,
                            NULL);
        H5Pset_virtual(properties, here, name, "values", there);
    }
    const hid_t file = create("a.h5");
    put_frames(file, "all", -1, DEPTH, H5T_STD_I32LE, properties);
    H5Fclose(file);
    expect_ramp("a.h5", DEPTH);
    assert_no_warning();

    assert_ok(vxk_guard_begin(NULL, 0));
    assert_ok(try_open(test_path("a.h5"), 0));
    assert_fails(vxk_check_output(test_path("19.h5")), VXK_ERR_ARG, "an input");
    vxk_guard_end();
    unlink(test_path("19.h5"));
    assert_fails(try_open(test_path("a.h5"), 0), VXK_ERR_IO, "19.h5: No such file");
}
END_TEST

/* Rows 3 to 7 of all frames of a kind, which are these of the ramp. */
static void expect_band(vxk_reader *reader, vxk_exposure kind, size_t count, const int *frames)
{
    float got[8][5 * WIDTH];
    const vxk_band band = {sizeof band, .exposure = (int32_t)kind, .first_row = 3, .rows = 5};
    assert_ok(vxk_reader_read_band(reader, &band, got, count * sizeof got[0]));
    int wrong = 0;
    for (size_t f = 0; f < count; f++)
        for (int i = 0; i < 5 * WIDTH; i++)
            wrong += got[f][i] != (float)(frames[f] * SLICE + 3 * WIDTH + i);
    ck_assert_int_eq(wrong, 0);
}

START_TEST(data_exchange)
{
    hid_t file = create("flats.h5");
    put_frames(file, "values", 10, 2, H5T_IEEE_F32LE, H5P_DEFAULT);
    H5Fclose(file);
    file = create("a.h5");
    put_frames(file, "exchange/data", 0, 3, H5T_STD_I32LE, in_chunks(2, 16, WIDTH, true));
    put_frames(file, "exchange/data_dark", 20, 1, H5T_STD_I32LE, H5P_DEFAULT);
    put_link(file, "exchange/data_white", "flats.h5");
    put_link(file, "measurement/log", "unrelated.h5");
    put_list(file, "exchange/theta", 3, VALUES(0, M_PI / 2, M_PI), "rad");
    put_list(file, "measurement/instrument/detector/actual_pixel_size_x", 1, VALUES(0.5), "um");
    H5Fclose(file);

    vxk_reader *reader = open_reader("a.h5", NULL);
    vxk_tomography_info info = {.struct_size = sizeof info};
    double degrees[3];
    assert_ok(vxk_reader_tomography(reader, &info));
    ck_assert_str_eq(info.convention, "Data Exchange");
    ck_assert(info.flats == 2 && info.darks == 1 && info.has_angles && info.band_rows == 16);
    ck_assert_double_eq(vxk_reader_describe(reader).geometry.spacing[1], 0.0005);
    expect_band(reader, VXK_EXPOSURE_PROJECTION, 3, (int[]){0, 1, 2});
    expect_band(reader, VXK_EXPOSURE_FLAT, 2, (int[]){10, 11});
    expect_band(reader, VXK_EXPOSURE_DARK, 1, (int[]){20});
    assert_ok(vxk_reader_read_angles(reader, degrees, 3));
    ck_assert_double_eq_tol(degrees[1], 90, 1e-12);
    assert_fails(vxk_reader_read_angles(reader, degrees, 2), VXK_ERR_ARG, "3 projections");
    assert_fails(
        vxk_reader_read_band(reader, &(vxk_band){sizeof(vxk_band), .rows = 71}, degrees, 8),
        VXK_ERR_ARG, "71 rows from 0 is outside the file's 70");
    assert_fails(vxk_reader_read_band(reader, NULL, degrees, 8), VXK_ERR_ARG, "has 8 bytes");
    vxk_reader_release(reader);
    assert_no_warning();

    unlink(test_path("flats.h5"));
    reader = open_reader("a.h5", "exchange/data");
    assert_fails(vxk_reader_tomography(reader, &info), VXK_ERR_IO, "in the file flats.h5");
    vxk_reader_release(reader);
}
END_TEST

START_TEST(nxtomo)
{
    hid_t file = create("frames.h5");
    put_frames(file, "values", 0, 8, H5T_STD_I32LE, in_chunks(3, HEIGHT, WIDTH, true));
    H5Fclose(file);
    file = create("a.nxs");
    put_link(file, "entry/instrument/camera/data", "frames.h5");
    put_list(file, "entry/instrument/camera/image_key", 8, VALUES(2, 1, 0, 0, 3, 0, 1, 0), NULL);
    put_list(file, "entry/sample/rotation_angle", 8, VALUES(0, 0, 10, 20, NAN, 30, 0, 40), "deg");
    H5Lcreate_soft("/entry/instrument/camera", file, "entry/again", H5P_DEFAULT, H5P_DEFAULT);
    put_link(file, "entry/monitor/data", "unrelated.h5");
    H5Fclose(file);

    vxk_reader *reader = open_reader("a.nxs", _i ? "entry/instrument/camera" : NULL);
    vxk_tomography_info info = {.struct_size = sizeof info};
    static int32_t views[4][SLICE];
    double degrees[4];
    assert_ok(vxk_reader_read(reader, 0, 4, views, sizeof views));
    ck_assert(views[1][0] == 3 * SLICE && views[2][0] == 5 * SLICE && views[3][1] == 7 * SLICE + 1);
    assert_ok(vxk_reader_tomography(reader, &info));
    ck_assert(info.flats == 2 && info.views_before_flat[0] == 0 && info.views_before_flat[1] == 3);
    expect_band(reader, VXK_EXPOSURE_PROJECTION, 4, (int[]){2, 3, 5, 7});
    expect_band(reader, VXK_EXPOSURE_FLAT, 2, (int[]){1, 6});
    expect_band(reader, VXK_EXPOSURE_DARK, 1, (int[]){0});
    assert_ok(vxk_reader_read_angles(reader, degrees, 4));
    ck_assert(degrees[0] == 10 && degrees[2] == 30 && degrees[3] == 40);
    vxk_reader_release(reader);
    assert_no_warning();

    reader = open_reader("a.nxs", "entry/instrument/camera/data");
    ck_assert_int_eq(vxk_reader_describe(reader).size[2], 8);
    assert_warned("is read whole");
    vxk_reader_release(reader);
    unlink(test_path("frames.h5"));
    assert_fails(try_open(test_path("a.nxs"), 0), VXK_ERR_IO, "in the file frames.h5");
}
END_TEST

START_TEST(labels_and_coordinates)
{
    const hid_t file = create("a.h5");
    double places[DEPTH];
    for (int i = 0; i < DEPTH; i++)
        places[i] = 7 - 0.5 * i;
    put_frames(file, "map", 0, DEPTH, H5T_STD_I32LE, H5P_DEFAULT);
    put_text(file, "map", "axes", "x:z:y");
    put_list(file, "x", DEPTH, places, "cm");
    H5Fclose(file);

    vxk_reader *reader = open_reader("a.h5", NULL);
    const vxk_image_desc desc = vxk_reader_describe(reader);
    int32_t slice[WIDTH][DEPTH];
    assert_ok(vxk_reader_read(reader, 2, 1, slice, sizeof slice));
    ck_assert_int_eq(slice[3][4], 4 * SLICE + 2 * WIDTH + 3);
    test_assert_transform(vxk_geometry_to_transform(&desc.geometry),
                          MATRIX({-5, 0, 0, 70}, {0, 1, 0, 0}, {0, 0, 1, 0}), 1e-12);
    vxk_reader_release(reader);
}
END_TEST

START_TEST(what_is_refused)
{
    const hid_t file = create("a.h5"), properties = in_chunks(1, 8, 8, false);
    vxk_reader *reader = NULL;
    H5Pset_filter(properties, 40000, H5Z_FLAG_OPTIONAL, 0, NULL);
    put_frames(file, "first", -1, 1, H5T_STD_I32LE, properties);
    put_frames(file, "second", 0, 2, H5T_STD_I32LE, H5P_DEFAULT);
    H5Fclose(file);
    const char *path = test_path("a.h5");
    assert_fails(try_open(path, 0), VXK_ERR_ARG, "/first  1 x 70 x 150\n  /second");
    vxk_read_opts opts = {sizeof opts, .dataset = "first"};
    assert_fails(vxk_reader_open(path, &opts, &reader), VXK_ERR_UNSUPPORTED, "(40000)");
    opts.dataset = "second/third";
    assert_fails(vxk_reader_open(path, &opts, &reader), VXK_ERR_ARG, "no dataset");
    opts = (vxk_read_opts){sizeof opts, .dataset = "second", .level = 1};
    assert_fails(vxk_reader_open(path, &opts, &reader), VXK_ERR_ARG, "no level 1");
    ck_assert(!truncate(path, 9000));
    assert_fails(try_open(path, 0), VXK_ERR_FORMAT, "truncated file");
}
END_TEST
#endif

START_TEST(other_files_are_no_scans)
{
    vxk_reader *reader = NULL;
    vxk_tomography_info info = {.struct_size = sizeof info};
    const char *path = test_save_text("a.pgm", "P5 1 1 255\nx");
    double value;
    assert_ok(vxk_reader_open(path, NULL, &reader));
    assert_ok(vxk_reader_tomography(reader, &info));
    ck_assert(!info.convention[0] && !info.flats && !info.darks && !info.has_angles);
    assert_fails(vxk_reader_read_angles(reader, &value, 1), VXK_ERR_FORMAT, "no angles");
    assert_fails(vxk_reader_read_band(reader, NULL, &value, 4), VXK_ERR_UNSUPPORTED, "by slabs");
    vxk_reader_release(reader);
    assert_fails(
        vxk_reader_open(path, &(vxk_read_opts){sizeof(vxk_read_opts), .dataset = "a"}, &reader),
        VXK_ERR_ARG, "no datasets");
}
END_TEST

void add_tests(TCase *tc)
{
#ifdef VXKI_TEST_HAS_HDF5
    tcase_add_loop_test(tc, each_way_to_the_samples, 0, 14);
    tcase_add_loop_test(tc, a_virtual_dataset_needs_every_source, 0, 2);
    tcase_add_test(tc, data_exchange);
    tcase_add_loop_test(tc, nxtomo, 0, 2);
    tcase_add_test(tc, labels_and_coordinates);
    tcase_add_test(tc, what_is_refused);
#endif
    tcase_add_test(tc, other_files_are_no_scans);
}
