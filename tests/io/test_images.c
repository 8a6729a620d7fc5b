/* What holds for every image format: round trips, slabs, and safety against bad files and failed
 * writes. test_dialects.c checks each format against files laid out from its specification. */
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <voxkern/io.h>

#include "common/base.h"
#include "support/files.h"
#include "support/machine.h"

typedef enum holds {
    HOLDS_NOTHING,
    HOLDS_UPRIGHT,
    HOLDS_ALL
} holds;

typedef struct variant {
    const char *name;
    holds geometry;
    int32_t compress, version;
    const char *data_name; /* The second file of a pair. */
} variant;

static const variant VARIANTS[] = {
    {"a.nii", HOLDS_ALL, 0, 0, NULL},
    {"a b \xc3\xa9.NII.GZ", HOLDS_ALL, 0, 2, NULL},
    {"a.HDR", HOLDS_ALL, 0, 0, "a.IMG"},
    {"a.img.gz", HOLDS_ALL, 0, 2, "a.img.gz"},
    {"a.nrrd", HOLDS_ALL, 0, 0, NULL},
    {"a.NRRD", HOLDS_ALL, 1, 0, NULL},
    {"a b \xc3\xa9.nhdr", HOLDS_ALL, 1, 0, "a b \xc3\xa9.raw.gz"},
    {"a.mha", HOLDS_ALL, 0, 0, NULL},
    {"a.mha", HOLDS_ALL, 1, 0, NULL},
    {"a b \xc3\xa9.MHD", HOLDS_ALL, 0, 0, "a b \xc3\xa9.RAW"},
    {"a.mhd", HOLDS_ALL, 1, 0, "a.zraw"},
    {"a.mnc", HOLDS_ALL, 0, 1, NULL},
    {"a b \xc3\xa9.MNC", HOLDS_ALL, 0, 2, NULL},
    {"a.mnc", HOLDS_ALL, 1, 2, NULL},
    {"a.tif", HOLDS_UPRIGHT, 0, 0, NULL},
    {"a b \xc3\xa9.TIFF", HOLDS_UPRIGHT, 1, 0, NULL},
    {"a.btf", HOLDS_UPRIGHT, 0, 0, NULL},
    {"a.mrc", HOLDS_UPRIGHT, 0, 0, NULL},
    {"a.mrcs", HOLDS_UPRIGHT, 0, 0, NULL},
    {"a.map.gz", HOLDS_UPRIGHT, 0, 0, NULL},
    {"a.png", HOLDS_NOTHING, 0, 0, NULL},
    {"a.PGM", HOLDS_NOTHING, 0, 0, NULL},
};

static vxk_write_opts write_opts(const variant *v)
{
    return (vxk_write_opts){sizeof(vxk_write_opts), .compress = v->compress, .version = v->version};
}

static vxk_status save(const variant *v, const vxk_image *image)
{
    const vxk_write_opts opts = write_opts(v);
    return vxk_write_image(test_path(v->name), image, &opts);
}

static vxk_image *load(const char *name)
{
    vxk_image *image = NULL;
    assert_ok(vxk_read_image(NULL, test_path(name), NULL, &image));
    return image;
}

static vxk_image *noise_for(const variant *v, int64_t nx, int64_t ny, int64_t nz, uint64_t seed)
{
    const vxk_image_desc desc = {VXK_U16, .size = {nx, ny, v->geometry ? nz : 1}};
    return test_noise_as(NULL, desc, seed);
}

static void assert_same_pixels(const vxk_image *got, const vxk_image *want)
{
    const vxk_image_desc a = vxk_image_describe(got), b = vxk_image_describe(want);
    ck_assert_mem_eq(a.size, b.size, sizeof a.size);
    double *values = test_values(want);
    test_assert_close(got, values, 0);
    free(values);
}

static vxk_transform index_to_world(const vxk_image *image)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    return vxk_geometry_to_transform(&desc.geometry);
}

/* Any turn, with or without a flip and a shear, as far as the format holds them. */
static vxk_geometry random_geometry(holds held, uint64_t *seed)
{
    vxk_geometry geometry = {0};
    if (held == HOLDS_NOTHING)
        return geometry;
    double rotation[3], origin[3];
    vxk_transform axes = {0};
    for (int a = 0; a < 3; a++) {
        rotation[a] = held == HOLDS_ALL ? 4 * test_uniform(seed) - 2 : 0;
        origin[a] = 200 * test_uniform(seed) - 100;
        axes.m[a][a] = 0.2 + 3 * test_uniform(seed);
    }
    if (held == HOLDS_ALL) {
        axes.m[1][1] *= test_uniform(seed) < 0.5 ? -1 : 1;
        axes.m[0][2] = test_uniform(seed) < 0.5 ? 0.4 : 0;
    }
    const vxk_transform turn = vxk_transform_rigid(rotation, (double[3]){0}, origin);
    const vxk_transform map = vxk_transform_compose(&turn, &axes);
    assert_ok(vxk_geometry_from_transform(&map, &geometry));
    return geometry;
}

static bool keeps_values(const variant *v, vxk_type type)
{
    if (!v->geometry)
        return type == VXK_U8 || type == VXK_U16;
    const bool mrc = strstr(v->name, ".mrc") || strstr(v->name, ".map");
    return !mrc || type <= VXK_I16 || type == VXK_F32;
}

START_TEST(random_images_come_back_the_same_in_a_comma_locale)
{
    const variant *v = &VARIANTS[_i];
    uint64_t seed = 100 + (uint64_t)_i;
    test_use_decimal_comma();
    test_take_warnings();
    for (int round = 0; round < 24; round++) {
        vxk_image_desc desc = {VXK_U8 + round % 8, .geometry = random_geometry(v->geometry, &seed)};
        if (!keeps_values(v, (vxk_type)desc.type))
            continue;
        for (int a = 0; a < 3; a++)
            desc.size[a] = a == 2 && !v->geometry ? 1 : 1 + (int64_t)(6 * test_uniform(&seed));
        vxk_image *image = test_noise_as(NULL, desc, seed);
        assert_ok(save(v, image));
        vxk_image *back = load(v->name);
        assert_same_pixels(back, image);
        if (desc.type != VXK_U8) /* MRC widens it. */
            ck_assert_int_eq(vxk_image_describe(back).type, desc.type);
        /* Headers of 32-bit floats round positions near 100 mm by 4e-6. */
        test_assert_transform(index_to_world(back), index_to_world(image), 2e-5);
        assert_no_warning();
        vxk_image_release(back);
        vxk_image_release(image);
    }
}
END_TEST

START_TEST(a_marker_keeps_its_place_through_every_format_in_turn)
{
    enum {
        NX = 7,
        NY = 5,
        NZ = 4,
        MARKER = 5 + NX * (1 + NY * 3)
    };
    const holds held = _i ? HOLDS_ALL : HOLDS_UPRIGHT;
    vxk_image_desc desc = {VXK_I16, 0, {NX, NY, NZ}, test_oblique_geometry()};
    if (held == HOLDS_UPRIGHT)
        memset(desc.geometry.direction, 0, sizeof desc.geometry.direction);
    const double values[NX * NY * NZ] = {[MARKER] = 1000};
    vxk_image *image = test_image(NULL, desc, values);
    double want[3], got[3];
    vxk_transform map = index_to_world(image);
    vxk_transform_point(&map, (double[]){5, 1, 3}, want);

    for (size_t i = 0; i < VXKI_COUNT(VARIANTS); i++) {
        if (VARIANTS[i].geometry < held)
            continue;
        assert_ok(save(&VARIANTS[i], image));
        vxk_image_release(image);
        image = load(VARIANTS[i].name);
        test_assert_close(image, values, 0);
        map = index_to_world(image);
        vxk_transform_point(&map, (double[]){5, 1, 3}, got);
        for (int a = 0; a < 3; a++) /* A few roundings to 32-bit floats, at 140 mm. */
            ck_assert_double_eq_tol(got[a], want[a], 1e-4);
    }
    vxk_image_release(image);
}
END_TEST

START_TEST(a_format_warns_of_geometry_that_it_cannot_hold)
{
    const variant *v = &VARIANTS[_i];
    const vxk_image_desc desc = {VXK_U8, 0, {3, 2, 1}, test_oblique_geometry()};
    vxk_image *image = test_noise_as(NULL, desc, 1);
    test_take_warnings();
    assert_ok(save(v, image));
    if (v->geometry == HOLDS_ALL)
        assert_no_warning();
    else
        assert_warned(v->geometry ? "image's direction" : "spacing, origin and direction");
    vxk_image_release(image);
}
END_TEST

START_TEST(a_crop_is_written_without_its_surroundings)
{
    const variant *v = &VARIANTS[_i];
    vxk_image *whole = noise_for(v, 700, 260, 3, 1), *crop = NULL;
    const int64_t z = v->geometry ? 1 : 0;
    assert_ok(vxk_image_crop(whole, (int64_t[]){2, 1, z}, (int64_t[]){690, 257, 1 + z}, &crop));
    assert_ok(save(v, crop));
    vxk_image *back = load(v->name);
    assert_same_pixels(back, crop);
    vxk_image_release(back);
    vxk_image_release(crop);
    vxk_image_release(whole);
}
END_TEST

START_TEST(slabs_in_any_order_equal_the_whole)
{
    enum {
        NX = 190,
        NY = 170,
        NZ = 9,
        SLICE = NX * NY
    }; /* Several buffers of compressed data. */
    const variant *v = &VARIANTS[_i];
    vxk_image *image = noise_for(v, NX, NY, NZ, 2);
    const vxk_image_desc desc = vxk_image_describe(image);
    const int64_t depth = desc.size[2];
    uint16_t *pixels = test_alloc((size_t)SLICE * NZ, sizeof *pixels);
    float *slab = test_alloc((size_t)SLICE * NZ, sizeof *slab);
    assert_ok(vxk_image_get_pixels(image, pixels, (size_t)(SLICE * depth) * sizeof *pixels));

    vxk_writer *writer = NULL;
    const vxk_write_opts opts = write_opts(v);
    assert_ok(vxk_writer_create(test_path(v->name), &desc, &opts, &writer));
    for (int64_t z = 0, count = 1; z < depth; z += count, count += 2)
        assert_ok(vxk_writer_write(writer, z, count, pixels + z * SLICE,
                                   (size_t)(count * SLICE) * sizeof *pixels));
    ck_assert(access(test_path(v->name), F_OK));
    assert_ok(vxk_writer_commit(writer));
    vxk_writer_release(writer);

    vxk_reader *reader = NULL;
    const vxk_read_opts as_float = {sizeof as_float, .type = VXK_F32};
    assert_ok(vxk_reader_open(test_path(v->name), &as_float, &reader));
    uint64_t seed = 3;
    for (int round = 0; round < 12; round++) {
        const int64_t first = (int64_t)(test_uniform(&seed) * (double)depth);
        const int64_t count = 1 + (int64_t)(test_uniform(&seed) * (double)(depth - first));
        assert_ok(
            vxk_reader_read(reader, first, count, slab, (size_t)(count * SLICE) * sizeof *slab));
        int64_t wrong = 0;
        for (int64_t i = 0; i < count * SLICE; i++)
            wrong += slab[i] != (float)pixels[first * SLICE + i];
        ck_assert_int_eq(wrong, 0);
    }
    vxk_reader_release(reader);
    free(slab);
    free(pixels);
    vxk_image_release(image);
}
END_TEST

static vxk_status write_crop(vxk_writer *writer, const vxk_image *image, const int64_t start[3],
                             const int64_t size[3])
{
    vxk_image *crop = NULL;
    const size_t count = (size_t)(size[0] * size[1] * size[2]);
    uint16_t *pixels = test_alloc(count, sizeof *pixels);
    assert_ok(vxk_image_crop(image, start, size, &crop));
    assert_ok(vxk_image_get_pixels(crop, pixels, count * sizeof *pixels));
    const vxk_status st = vxk_writer_write_box(writer, start, size, pixels, count * sizeof *pixels);
    vxk_image_release(crop);
    free(pixels);
    return st;
}

START_TEST(boxes_in_any_order_equal_the_whole)
{
    const variant *v = &VARIANTS[_i / 2];
    vxk_write_opts opts = write_opts(v);
    opts.type = _i % 2 && v->geometry ? VXK_F32 : 0;
    vxk_image *image = noise_for(v, 7, 5, 4, 1);
    const vxk_image_desc desc = vxk_image_describe(image);
    const int64_t z = desc.size[2] / 2, depth = desc.size[2] - z;
    vxk_writer *writer = NULL;
    assert_ok(vxk_writer_create(test_path(v->name), &desc, &opts, &writer));
    if (z)
        assert_ok(write_crop(writer, image, (int64_t[3]){0}, (int64_t[]){7, 5, z}));
    assert_ok(write_crop(writer, image, (int64_t[]){0, 3, z}, (int64_t[]){7, 2, depth}));
    assert_ok(write_crop(writer, image, (int64_t[]){0, 0, z}, (int64_t[]){2, 3, depth}));
    assert_ok(write_crop(writer, image, (int64_t[]){2, 0, z}, (int64_t[]){1, 3, depth}));

    const uint16_t slice[7 * 5] = {0};
    const int64_t one[3] = {1, 1, 1};
    assert_fails(write_crop(writer, image, (int64_t[]){2, 2, z}, one), VXK_ERR_ARG, "already");
    assert_fails(write_crop(writer, image, (int64_t[3]){0}, one), VXK_ERR_ARG, "already");
    assert_fails(vxk_writer_write_box(writer, (int64_t[3]){7}, one, slice, 2), VXK_ERR_ARG,
                 "x = 7");
    assert_fails(vxk_writer_write_box(writer, (int64_t[]){6, 0, z}, one, slice, 4), VXK_ERR_ARG,
                 "2 bytes");
    assert_fails(vxk_writer_write(writer, z, 1, slice, sizeof slice), VXK_ERR_ARG, "boxes too");
    assert_fails(vxk_writer_commit(writer), VXK_ERR_ARG, "the boxes cover");

    assert_ok(write_crop(writer, image, (int64_t[]){3, 0, z}, (int64_t[]){4, 3, depth}));
    assert_ok(vxk_writer_commit(writer));
    vxk_writer_release(writer);
    ck_assert_int_eq(test_count_files(), v->data_name ? 2 : 1);
    vxk_image *back = load(v->name);
    assert_same_pixels(back, image);
    vxk_image_release(back);
    vxk_image_release(image);
}
END_TEST

/* Large enough for threads, which in memory write through a mapping. */
START_TEST(large_slabs_and_boxes_come_back_the_same)
{
    char in_memory[64];
    snprintf(in_memory, sizeof in_memory, "/dev/shm/voxkern-test-%d.nii", (int)getpid());
    const char *path = _i && !access("/dev/shm", W_OK) ? in_memory : test_path("a.nii");
    setenv("VXK_IO_THREADS", "5", 1);
    vxk_image *image = noise_for(VARIANTS, 1501, 1403, 3, 1), *back = NULL;
    const vxk_image_desc desc = vxk_image_describe(image);
    vxk_writer *writer = NULL;
    assert_ok(vxk_writer_create(path, &desc, NULL, &writer));
    assert_ok(write_crop(writer, image, (int64_t[3]){0}, (int64_t[]){1501, 1403, 1}));
    assert_ok(write_crop(writer, image, (int64_t[]){0, 700, 1}, (int64_t[]){1501, 703, 2}));
    assert_ok(write_crop(writer, image, (int64_t[]){0, 0, 1}, (int64_t[]){1501, 700, 2}));
    assert_ok(vxk_writer_commit(writer));
    vxk_writer_release(writer);
    const vxk_status st = vxk_read_image(NULL, path, NULL, &back);
    unlink(path);
    unsetenv("VXK_IO_THREADS");
    assert_ok(st);
    assert_same_pixels(back, image);
    vxk_image_release(back);
    vxk_image_release(image);
}
END_TEST

START_TEST(misused_slabs_are_refused_and_nothing_is_left)
{
    const vxk_image_desc desc = {VXK_U8, .size = {2, 2, 3}};
    uint8_t pixels[12] = {0};
    vxk_writer *writer = NULL;
    vxk_reader *reader = NULL;
    const char *path = test_path("a.mhd");
    assert_ok(vxk_writer_create(path, &desc, NULL, &writer));
    assert_fails(vxk_writer_write(writer, 1, 1, pixels, 4), VXK_ERR_ARG, "in order of z");
    assert_fails(vxk_writer_write(writer, 0, 4, pixels, 16), VXK_ERR_ARG, "outside");
    assert_fails(vxk_writer_write(writer, 0, 1, pixels, 5), VXK_ERR_ARG, "has 5 bytes");
    assert_ok(vxk_writer_write(writer, 0, 2, pixels, 8));
    assert_fails(vxk_writer_commit(writer), VXK_ERR_ARG, "needs 3 slices");
    vxk_writer_release(writer);
    ck_assert_int_eq(test_count_files(), 0);

    assert_ok(vxk_writer_create(path, &desc, NULL, &writer));
    assert_ok(vxk_writer_write(writer, 0, 3, pixels, 12));
    assert_ok(vxk_writer_commit(writer));
    assert_fails(vxk_writer_commit(writer), VXK_ERR_ARG, "committed");
    vxk_writer_release(writer);
    assert_ok(vxk_reader_open(path, NULL, &reader));
    assert_fails(vxk_reader_read(reader, 2, 2, pixels, 8), VXK_ERR_ARG, "outside");
    assert_fails(vxk_reader_read(reader, 0, 2, pixels, 12), VXK_ERR_ARG, "has 12 bytes");
    vxk_reader_release(reader);
    assert_fails(vxk_writer_create(test_path("a.png"), &desc, NULL, &writer), VXK_ERR_ARG,
                 "one slice");
}
END_TEST

/* Some formats end with bytes that do not matter, so a cut file may also read back whole. */
START_TEST(a_file_cut_anywhere_is_refused_by_name)
{
    const variant *v = &VARIANTS[_i];
    vxk_image *image = noise_for(v, 11, 7, 3, 4), *back = NULL;
    assert_ok(save(v, image));
    const char *path = test_path(v->name), *cut = v->data_name ? test_path(v->data_name) : path;
    struct stat whole;
    ck_assert(!stat(cut, &whole));
    off_t accepted = 0;
    for (off_t length = whole.st_size - 1; length >= 0; length -= 1 + whole.st_size / 300) {
        ck_assert(!truncate(cut, length));
        const vxk_status st = vxk_read_image(NULL, path, NULL, &back);
        if (st == VXK_OK) {
            assert_same_pixels(back, image);
            accepted++;
        } else {
            assert_fails(st, VXK_ERR_FORMAT, v->name);
        }
        vxk_image_release(back);
    }
    ck_assert_int_le(accepted, 8);
    vxk_image_release(image);
}
END_TEST

START_TEST(a_failed_write_keeps_the_earlier_file)
{
    const variant *v = &VARIANTS[_i];
    vxk_image *earlier = noise_for(v, 3, 2, 2, 5), *large = noise_for(v, 400, 300, 3, 6);
    assert_ok(save(v, earlier));
    const int files = test_count_files();
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    const vxk_write_opts opts = write_opts(v);
    const char *path = test_path(v->name);

    signal(SIGXFSZ, SIG_IGN); /* The limit then acts as a full disk does. */
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, limit.rlim_max});
    const vxk_status st = vxk_write_image(path, large, &opts);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_fails(st, VXK_ERR_IO, "File too large");
    ck_assert_int_eq(test_count_files(), files);
    vxk_image *back = load(v->name);
    assert_same_pixels(back, earlier);
    vxk_image_release(back);
    vxk_image_release(large);
    vxk_image_release(earlier);
}
END_TEST

START_TEST(a_killed_write_keeps_the_earlier_file)
{
    const char *path = test_save_text("a.nii", "earlier");
    static uint8_t pixels[1 << 20];
    const pid_t child = fork();
    if (!child) {
        vxk_writer *writer = NULL;
        vxk_writer_create(path, &(vxk_image_desc){VXK_U8, .size = {1024, 1024, 2}}, NULL, &writer);
        if (vxk_writer_write(writer, 0, 1, pixels, sizeof pixels) == VXK_OK)
            raise(SIGKILL);
        _exit(1);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    char *text = test_load(path, NULL);
    ck_assert_str_eq(text, "earlier");
    free(text);
}
END_TEST

START_TEST(narrowing_rounds_clamps_and_warns)
{
    const vxk_image_desc desc = {VXK_F32, .size = {6, 1, 1}};
    vxk_image *image = test_image(NULL, desc, (double[]){-3, 0.5, 1.6, 7, 300.25, NAN});
    const vxk_write_opts as_bytes = {sizeof as_bytes, .type = VXK_U8};
    test_take_warnings();
    for (int picture = 0; picture < 2; picture++) { /* A picture takes 8 bits by itself. */
        const char *name = picture ? "a.png" : "a.nii";
        assert_ok(vxk_write_image(test_path(name), image, picture ? NULL : &as_bytes));
        assert_warned("5 values were rounded or clamped to fit u8");
        vxk_image *back = load(name);
        test_assert_close(back, ((double[]){0, 0, 2, 7, 255, 0}), 0);
        vxk_image_release(back);
    }
    assert_fails(vxk_write_image(test_path("a.mrc"), image, &as_bytes), VXK_ERR_ARG, "no type u8");
    vxk_image_release(image);
}
END_TEST

START_TEST(an_axis_past_nifti_1_makes_nifti_2)
{
    vxk_image *image = test_noise(NULL, 40000, 1, 2, 7);
    const vxk_write_opts first_version = {sizeof first_version, .version = 1};
    assert_fails(vxk_write_image(test_path("a.nii"), image, &first_version), VXK_ERR_ARG, "32767");
    assert_ok(vxk_write_image(test_path("a.nii"), image, NULL));
    vxk_image *back = load("a.nii");
    assert_same_pixels(back, image);
    vxk_image_release(back);
    vxk_image_release(image);
}
END_TEST

static void *read_many_times(void *path)
{
    for (int round = 0; round < 20; round++) {
        vxk_image *image = NULL;
        if (vxk_read_image(NULL, path, NULL, &image) != VXK_OK)
            return path;
        vxk_image_release(image);
    }
    return NULL;
}

START_TEST(threads_read_at_once)
{
    const variant *v = &VARIANTS[_i];
    vxk_image *image = noise_for(v, 20, 20, 4, 8);
    assert_ok(save(v, image));
    pthread_t threads[4];
    for (size_t i = 0; i < VXKI_COUNT(threads); i++)
        ck_assert(!pthread_create(&threads[i], NULL, read_many_times, (void *)test_path(v->name)));
    for (size_t i = 0; i < VXKI_COUNT(threads); i++) {
        void *failed;
        ck_assert(!pthread_join(threads[i], &failed) && !failed);
    }
    vxk_image_release(image);
}
END_TEST

void add_tests(TCase *tc)
{
    const int count = VXKI_COUNT(VARIANTS);
    tcase_add_loop_test(tc, threads_read_at_once, 0, count);
    if (!test_wants_single_threads())
        return;
    tcase_add_loop_test(tc, random_images_come_back_the_same_in_a_comma_locale, 0, count);
    tcase_add_loop_test(tc, a_marker_keeps_its_place_through_every_format_in_turn, 0, 2);
    tcase_add_loop_test(tc, a_format_warns_of_geometry_that_it_cannot_hold, 0, count);
    tcase_add_loop_test(tc, a_crop_is_written_without_its_surroundings, 0, count);
    tcase_add_loop_test(tc, slabs_in_any_order_equal_the_whole, 0, count);
    tcase_add_loop_test(tc, boxes_in_any_order_equal_the_whole, 0, 2 * count);
    tcase_add_loop_test(tc, large_slabs_and_boxes_come_back_the_same, 0, 2);
    tcase_add_test(tc, misused_slabs_are_refused_and_nothing_is_left);
    tcase_add_loop_test(tc, a_file_cut_anywhere_is_refused_by_name, 0, count);
    tcase_add_loop_test(tc, a_failed_write_keeps_the_earlier_file, 0, count);
    tcase_add_test(tc, a_killed_write_keeps_the_earlier_file);
    tcase_add_test(tc, narrowing_rounds_clamps_and_warns);
    tcase_add_test(tc, an_axis_past_nifti_1_makes_nifti_2);
}
