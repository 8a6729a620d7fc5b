/* The halos that callers cut their own chunks by. */
#include "support/harness.h"

static const vxk_image_desc VOLUME = {
    .type = VXK_U16, .size = {200, 100, 50}, .geometry.spacing = {0.5, 1, 2}};

static void expect_halo(const int64_t halo[3], int64_t x, int64_t y, int64_t z)
{
    ck_assert_int_eq(halo[0], x);
    ck_assert_int_eq(halo[1], y);
    ck_assert_int_eq(halo[2], z);
}

START_TEST(a_halo_is_the_radius_of_the_widest_filter)
{
    int64_t halo[3];
    vxk_gaussian_opts blur = {.struct_size = sizeof blur, .sigma = {2.1, 0, 0.1}};
    assert_ok(vxk_gaussian_halo(&VOLUME, &blur, halo));
    expect_halo(halo, 6, 0, 1);
    blur = (vxk_gaussian_opts){
        .struct_size = sizeof blur, .sigma = {2, 2, 2}, .truncate = 4, .units = VXK_UNITS_WORLD};
    assert_ok(vxk_gaussian_halo(&VOLUME, &blur, halo));
    expect_halo(halo, 16, 8, 4);

    /* Along y, a blur of 4 takes the image from 3 to 5. */
    const vxk_dog_opts dog = {
        .struct_size = sizeof dog, .sigma = {4, 4, 0}, .ratio = 1.25, .image_sigma = {0, 3, 0}};
    assert_ok(vxk_dog_halo(&VOLUME, &dog, halo));
    expect_halo(halo, 15, 12, 0);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    int64_t halo[3];
    const vxk_gaussian_opts blur = {.struct_size = sizeof blur, .sigma = {1, -1, 1}};
    assert_fails(vxk_gaussian_halo(&VOLUME, &blur, halo), VXK_ERR_ARG, "sigma along y is -1");
    assert_fails(vxk_gaussian_halo(NULL, NULL, halo), VXK_ERR_ARG, "NULL");
    assert_fails(vxk_dog_halo(&VOLUME, NULL, NULL), VXK_ERR_ARG, "NULL");
    assert_fails(vxk_dog_halo(&VOLUME, NULL, halo), VXK_ERR_ARG, "sigma is 0");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_halo_is_the_radius_of_the_widest_filter);
    tcase_add_test(tc, bad_arguments_are_named);
}
