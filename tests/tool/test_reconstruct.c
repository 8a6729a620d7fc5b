/* The reconstruct command. */
#include "rawct/scene.h"
#include "support/tool.h"

#include <voxkern/io.h>

enum {
    COLUMNS = 72,
    ROWS = 4,
    VIEWS = 60
};

static const scene SCENE = {.size = {COLUMNS, ROWS, VIEWS}, .arc = 180, .axis = 38.25};

static const char *write_counts(const char *name, int64_t frames, const double *counts)
{
    const vxk_image_desc desc = {.type = VXK_U16, .size = {COLUMNS, ROWS, frames}};
    vxk_image *image = test_image(NULL, desc, counts);
    assert_ok(vxk_write_image(test_path(name), image, NULL));
    vxk_image_release(image);
    return test_path(name);
}

static const char *write_flats(const char *name, double level)
{
    double counts[2 * ROWS * COLUMNS];
    for (int i = 0; i < 2 * ROWS * COLUMNS; i++)
        counts[i] = level;
    return write_counts(name, 2, counts);
}

/* The beam falls from 30000 to 20000. */
static const char *write_views(const char *name)
{
    vxk_image *exact = scene_views(&SCENE);
    double *values = test_values(exact);
    for (int i = 0; i < COLUMNS * ROWS * VIEWS; i++) {
        const int view = i / (COLUMNS * ROWS);
        values[i] = round((30000 - 10000 * (view + 0.5) / VIEWS) * exp(-values[i]));
    }
    const char *path = write_counts(name, VIEWS, values);
    free(values);
    vxk_image_release(exact);
    return path;
}

static const char *write_angles(int count, double step, const char *ending)
{
    char text[4096] = "# degrees\r\n";
    for (int i = 0; i < count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%g%s", i * step, ending);
    assert_ok(vxk_write_file(test_path("angles.txt"), text, strlen(text)));
    return test_path("angles.txt");
}

/* At the centre of the second ball, whose density adds to the first's. */
static void assert_density(const char *path, double pitch)
{
    vxk_image *volume = NULL;
    vxk_transform to_index;
    double index[3] = {9 * pitch, 0, 5 * pitch};
    assert_ok(vxk_read_image(NULL, path, NULL, &volume));
    const vxk_image_desc desc = vxk_image_describe(volume);
    const vxk_transform to_world = vxk_geometry_to_transform(&desc.geometry);
    assert_ok(vxk_transform_invert(&to_world, &to_index));
    vxk_transform_point(&to_index, index, index);
    double *values = test_values(volume);
    const int64_t at =
        lround(index[0]) + desc.size[0] * (lround(index[1]) + desc.size[1] * lround(index[2]));
    ck_assert_double_eq_tol(values[at] * pitch, 0.06, 0.002); /* Streaks from few views. */
    free(values);
    vxk_image_release(volume);
}

START_TEST(counts_become_a_volume_in_any_format)
{
    const char *out = test_path("out.nii"), *picture = test_path("out.png");
    const char *before = write_flats("before.mha", 30000), *after = write_flats("after.mha", 20000);
    assert_tool(0, "\"axis\": 38.2", "reconstruct", write_views("views.mha"), out, "--flat", before,
                "--flat-after", after, "--keep-drift", "--angles", write_angles(VIEWS, 3, ",\r\n"),
                "--json", "--report", picture);
    assert_density(out, 1);
    ck_assert(test_file_exists(picture));
    /* One has rows that can be sought, and the other must be decoded. */
    const char *stacks[] = {write_views("views.nrrd"), write_views("views.nii.gz")};
    for (int i = 0; i < 2; i++) {
        assert_tool(0, "", "reconstruct", stacks[i], out, "--flat-value", "30000", "--angle-step",
                    "3", "--pixel", "0.25", "--axis-offset", "2.75", "--across", "--host-memory",
                    "60K");
        assert_density(out, 0.25);
    }
}
END_TEST

START_TEST(mistakes_are_named_and_doubt_is_told)
{
    const char *in = write_views("views.mha"), *out = test_path("out.mha");
#define assert_run(status, words, ...)                                                             \
    assert_tool(status, words, "reconstruct", in, out, "--flat-value", "30000", __VA_ARGS__)
    assert_run(1, "--angles", "--json");
    assert_run(1, "59 angles, but there are 60 views", "--angles", write_angles(VIEWS - 1, 3, " "));
    assert_run(1, "line 2 has \"0,5\"", "--angles", write_angles(VIEWS, 3, ",5\n"));
    assert_run(1, "radians", "--angles", write_angles(VIEWS, M_PI / VIEWS, "\n"));
    assert_run(1, "off the detector", "--arc", "180", "--axis", "72");
    assert_run(1, "span only", "--arc", "90");
    assert_run(2, "--sid and --sdd", "--arc", "180", "--sid", "100");
    assert_run(2, "--like", "--arc", "180", "--like", in, "--across");
    ck_assert(!test_file_exists(out));
    assert_run(3, "angles do not match the views", "--arc", "360");
    assert_run(3, "about 180 degrees, and not 200", "--arc", "200", "--axis", "38.25");
    assert_run(0, "", "--arc", "200", "--axis", "38.25", "--trust-angles");
    ck_assert(test_file_exists(out));
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    tcase_add_test(tc, counts_become_a_volume_in_any_format);
    tcase_add_test(tc, mistakes_are_named_and_doubt_is_told);
}
