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

void add_tests(TCase *tc)
{
    tcase_add_test(tc, tiles_give_back_their_scene);
}
