/* The fuse command, on tiles cut from one scene. */
#include "support/tool.h"

#include <sys/stat.h>
#include <voxkern/io.h>

enum {
    TILE_WIDTH = 50,
    SHIFT = 27
};

static const int64_t SIZE[3] = {TILE_WIDTH + SHIFT, 40, 20};

/* Writes tile `number` with its own origin at 0, and its transform. */
static const char *write_tile(const vxk_image *scene, int number, const char *name)
{
    vxk_image *crop, *tile;
    const int64_t start[3] = {(int64_t)SHIFT * number}, size[3] = {TILE_WIDTH, SIZE[1], SIZE[2]};
    assert_ok(vxk_image_crop(scene, start, size, &crop));
    assert_ok(vxk_image_view(crop, &(vxk_geometry){0}, &tile));
    const char *path = test_path(name);
    assert_ok(vxk_write_image(path, tile, NULL));
    vxk_transform shift = vxk_transform_identity();
    shift.m[0][3] = -(double)start[0];
    mkdir(test_path("aligned"), 0700);
    assert_ok(vxk_write_transform(test_path(number ? "aligned/right.tfm" : "aligned/left.tfm"),
                                  &shift, NULL));
    vxk_image_release(tile);
    vxk_image_release(crop);
    return path;
}

static void check_file(const char *path, const vxk_image *scene)
{
    vxk_image *fused;
    double *want = test_values(scene);
    assert_ok(vxk_read_image(NULL, path, NULL, &fused));
    ck_assert_uint_eq(test_voxels(fused), test_voxels(scene));
    test_assert_close(fused, want, 0);
    vxk_image_release(fused);
    free(want);
}

START_TEST(tiles_give_back_their_scene)
{
    vxk_image *scene = test_noise(NULL, SIZE[0], SIZE[1], SIZE[2], 1);
    const char *left = write_tile(scene, 0, "left.mha"),
               *right = write_tile(scene, 1, "right.nii.gz");
    const char *folder = test_path("aligned"), *out = test_path("out.mha"),
               *zipped = test_path("out.nii.gz");

    assert_tool(2, "--transforms", "fuse", left, right, "-o", out);
    assert_tool(2, "--blend", "fuse", left, "--transforms", folder, "-o", out, "--blend", "-1");
    assert_tool(1, "right", "fuse", right, "--transforms", test_path("."), "-o", out);
    assert_tool(1, "left.mha", "fuse", left, right, "--transforms", folder, "-o", left);
    assert_tool(1, "--memory of at least", "fuse", left, "--transforms", folder, "-o", out,
                "--memory", "100");
    assert_tool(0, "size           77 x 40 x 20", "fuse", left, right, "--transforms", folder, "-o",
                out, "--plan");
    assert_tool(0, "size           25 x 20 x 10", "fuse", left, right, "--transforms", "none", "-o",
                out, "--plan", "--spacing", "2");
    ck_assert(!test_file_exists(out));

    assert_tool(0, "\"gain\"", "fuse", left, right, "--transforms", folder, "-o", out, "--memory",
                "100K", "--json");
    check_file(out, scene);
    /* The host holds no two slices, so the blocks go out as boxes. */
    assert_tool(0, "", "fuse", left, right, "--transforms", folder, "-o", zipped, "--host-memory",
                "20K");
    check_file(zipped, scene);
    vxk_image_release(scene);
}
END_TEST

/* Frame f of channel c is the constant 10 f + c + `base`. */
static const char *write_series(const char *name, int64_t frames, double base)
{
    const vxk_series_desc desc = {.struct_size = sizeof desc,
                                  .image = {.type = VXK_F32, .size = {9, 8, 7}},
                                  .frames = frames,
                                  .channels = 2};
    vxk_writer *writer;
    float pixels[9 * 8 * 7];
    const char *path = test_path(name);
    assert_ok(vxk_writer_create_series(path, &desc, NULL, &writer));
    for (int64_t frame = 0; frame < frames; frame++)
        for (int64_t channel = 0; channel < 2; channel++) {
            for (size_t i = 0; i < sizeof pixels / sizeof *pixels; i++)
                pixels[i] = (float)(base + (double)(10 * frame + channel));
            assert_ok(vxk_writer_write(writer, 0, 7, pixels, sizeof pixels));
        }
    assert_ok(vxk_writer_commit(writer));
    vxk_writer_release(writer);
    return path;
}

START_TEST(every_frame_and_channel_is_fused)
{
    const char *a = write_series("a.ome.tif", 3, 0), *b = write_series("b.nrrd", 3, 100);
    const char *longer = write_series("c.nrrd", 4, 0), *out = test_path("out.nrrd");
    assert_tool(1, "has 4 frames of 2 channels", "fuse", a, longer, "--transforms", "none", "-o",
                out, "--all-frames");
    assert_tool(0, "", "fuse", a, b, "--transforms", "none", "-o", out, "--all-frames");
    const vxk_read_opts last = {.struct_size = sizeof last, .frame = 2, .channel = 1};
    vxk_image *fused;
    assert_ok(vxk_read_image(NULL, out, &last, &fused));
    double want[9 * 8 * 7];
    for (size_t i = 0; i < sizeof want / sizeof *want; i++)
        want[i] = 71;
    test_assert_close(fused, want, 1e-5);
    vxk_image_release(fused);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, every_frame_and_channel_is_fused);
    tcase_add_test(tc, tiles_give_back_their_scene);
}
