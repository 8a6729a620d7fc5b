#include "support/harness.h"

START_TEST(the_default_kind_follows_the_pixels_and_the_sigma)
{
    static const vxk_type integers[] = {VXK_U8, VXK_I8, VXK_U16, VXK_I16, VXK_U32, VXK_I32};
    for (size_t i = 0; i < sizeof integers / sizeof *integers; i++) {
        ck_assert_int_eq(vxk_pyramid_default_kind(integers[i], 0), VXK_PYRAMID_LOWPASS5);
        ck_assert_int_eq(vxk_pyramid_default_kind(integers[i], 1), VXK_PYRAMID_GAUSSIAN);
    }
    ck_assert_int_eq(vxk_pyramid_default_kind(VXK_F32, 0), VXK_PYRAMID_GAUSSIAN);
    ck_assert_int_eq(vxk_pyramid_default_kind(VXK_F64, 0), VXK_PYRAMID_GAUSSIAN);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, the_default_kind_follows_the_pixels_and_the_sigma);
}
