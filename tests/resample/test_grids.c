/* Where the library places a grid. These need no device. */
#include "support/harness.h"

/* Axis x runs along the world's y, and axis y against the world's x. */
static const vxk_image_desc TURNED = {
    .size = {5, 4, 3},
    .geometry = {.origin = {10, 20, 30},
                 .spacing = {2, 3, 0.5},
                 .direction = {{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}},
};

static void assert_origin(vxk_geometry geometry, double x, double y, double z)
{
    ck_assert_double_eq(geometry.origin[0], x);
    ck_assert_double_eq(geometry.origin[1], y);
    ck_assert_double_eq(geometry.origin[2], z);
}

START_TEST(a_centred_grid_has_its_middle_at_the_origin)
{
    assert_origin(vxk_geometry_centred(&TURNED, 3), 4.5, -4, -0.5);
    assert_origin(vxk_geometry_centred(&TURNED, 2), 4.5, -4, 30);
    assert_origin(vxk_geometry_centred(&(vxk_image_desc){.size = {4, 3}}, 3), -1.5, -1, 0);
    ck_assert_double_eq(vxk_geometry_centred(&TURNED, 3).spacing[1], 3);
}
END_TEST

START_TEST(a_resized_affine_output_keeps_the_central_voxel)
{
    /* The central index goes from (2, 2, 1) to (4, 1, 0). */
    assert_origin(vxk_affine_geometry(&TURNED, (int64_t[]){8, 3, 1}), 7, 16, 30.5);
    assert_origin(vxk_affine_geometry(&TURNED, TURNED.size), 10, 20, 30);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_centred_grid_has_its_middle_at_the_origin);
    tcase_add_test(tc, a_resized_affine_output_keeps_the_central_voxel);
}
