/* Displacement fields, and their files. */
#include "support/files.h"

#include <voxkern/io.h>

static const char *save_nrrd(const char *fields)
{
    char text[512];
    snprintf(text, sizeof text,
             "NRRD0005\ntype: int8\ndimension: 4\nsizes: 3 2 1 1\n"
             "kinds: vector domain domain domain\n%s"
             "space directions: none (2,0,0) (0,2,0) (0,0,2)\nencoding: raw\n\n\1\2\3\4\5\6",
             fields);
    return test_save_text("f.nrrd", text);
}

/* Two voxels, whose vectors are (1, 2, 3) and (4, 5, 6). The offsets are NIfTI-1's. */
static const char *save_nifti(int16_t intent, const char *intent_name)
{
    static const int16_t dim[8] = {5, 2, 1, 1, 1, 3, 1, 1}, type_and_bits[2] = {16, 32}, code = 1;
    static const float pixdim_and_offset[9] = {1, 1, 1, 1, 1, 1, 1, 1, 352};
    static const float values[6] = {1, 4, 2, 5, 3, 6};
    char header[352] = {0};
    memcpy(header, &(int32_t){348}, 4);
    memcpy(header + 40, dim, sizeof dim);
    memcpy(header + 68, &intent, sizeof intent);
    memcpy(header + 70, type_and_bits, sizeof type_and_bits);
    memcpy(header + 76, pixdim_and_offset, sizeof pixdim_and_offset);
    memcpy(header + 252, &code, sizeof code);
    memcpy(header + 328, intent_name, strlen(intent_name) + 1);
    memcpy(header + 344, "n+1", 4);
    return test_save_parts("f.nii", header, sizeof header, values, sizeof values);
}

static void assert_field(const char *path, double sign_of_x_and_y)
{
    vxk_field *field = NULL;
    assert_ok(vxk_read_field(NULL, path, NULL, &field));
    ck_assert_int_eq(vxk_field_dimension(field), 3);
    for (int a = 0; a < 3; a++) {
        const double sign = a < 2 ? sign_of_x_and_y : 1;
        const double want[2] = {sign * (1 + a), sign * (4 + a)};
        ck_assert_int_eq(vxk_image_describe(vxk_field_component(field, a)).type, VXK_F32);
        test_assert_close(vxk_field_component(field, a), want, 0);
    }
    vxk_field_release(field);
}

START_TEST(only_intent_1006_is_turned)
{
    test_take_warnings();
    assert_field(save_nifti(1007, ""), 1);
    assert_field(save_nifti(1006, ""), -1);
    assert_field(save_nrrd("space: LPS\nmeasurement frame: (1,0,0) (0,1.0,0) (0,0,1)\n"), 1);
    assert_no_warning();

    vxk_image *component = NULL;
    const vxk_read_opts y = {.struct_size = sizeof y, .frame = 1};
    assert_ok(vxk_read_image(NULL, save_nifti(1006, ""), &y, &component));
    assert_warned("the wrong way");
    vxk_image_release(component);
}
END_TEST

START_TEST(a_doubtful_convention_is_named)
{
    vxk_field *field = NULL;
    test_take_warnings();
    assert_field(save_nifti(0, ""), 1);
    assert_warned("not marked as a field");
    assert_field(save_nrrd("space: right-anterior-superior\n"), 1);
    assert_warned("not LPS");
    assert_field(save_nrrd("space: LPS\nmeasurement frame: (0,1,0) (1,0,0) (0,0,1)\n"), 1);
    assert_warned("measurement frame");
    assert_field(save_nrrd("space: LPS\nspace units: \"um\" \"um\" \"um\"\n"), 1);
    assert_warned("not in millimetres");
    assert_fails(vxk_read_field(NULL, save_nifti(2006, ""), NULL, &field), VXK_ERR_UNSUPPORTED,
                 "FSL");
    assert_fails(vxk_read_field(NULL, save_nifti(1007, "NREG_TRANS"), NULL, &field),
                 VXK_ERR_UNSUPPORTED, "NiftyReg");
}
END_TEST

START_TEST(two_components_need_a_single_slice)
{
    vxk_field *field = NULL;
    const vxk_read_opts wide = {.struct_size = sizeof wide, .type = VXK_F64};
    const char *path =
        test_save_text("f.mha", "NDims = 2\nDimSize = 1 2\n"
                                "ElementNumberOfChannels = 2\nElementType = MET_CHAR\n"
                                "ElementDataFile = LOCAL\n\1\2\3\4");
    assert_ok(vxk_read_field(NULL, path, &wide, &field));
    ck_assert_int_eq(vxk_field_dimension(field), 2);
    ck_assert_int_eq(vxk_image_describe(vxk_field_component(field, 1)).type, VXK_F64);
    test_assert_close(vxk_field_component(field, 1), ((double[]){2, 4}), 0);
    ck_assert_ptr_null(vxk_field_component(field, 2));
    vxk_field_release(field);

    path = test_save_text("f.mha", "NDims = 3\nDimSize = 1 1 2\nElementNumberOfChannels = 2\n"
                                   "ElementType = MET_CHAR\nElementDataFile = LOCAL\n\1\2\3\4");
    assert_fails(vxk_read_field(NULL, path, NULL, &field), VXK_ERR_DATA, "2 values");
    ck_assert_ptr_null(field);
}
END_TEST

START_TEST(components_have_storages_of_their_own)
{
    vxk_field *field = NULL;
    vxk_mapping maps[2];
    vxk_image_desc desc = {.type = VXK_I16, .size = {2, 2, 2}};
    assert_fails(vxk_field_create(NULL, &desc, 3, &field), VXK_ERR_ARG, "f32 or f64");
    desc.type = VXK_F32;
    assert_fails(vxk_field_create(NULL, &desc, 2, &field), VXK_ERR_ARG, "one slice");
    assert_ok(vxk_field_create(NULL, &desc, 3, &field));
    vxk_field_release(vxk_field_retain(field));
    for (int a = 0; a < 2; a++) /* A storage has one writer at a time. */
        assert_ok(vxk_image_map(vxk_field_component(field, a), VXK_WRITE, &maps[a]));
    vxk_image_unmap(&maps[0]);
    vxk_image_unmap(&maps[1]);
    vxk_field_release(field);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, only_intent_1006_is_turned);
    tcase_add_test(tc, a_doubtful_convention_is_named);
    tcase_add_test(tc, two_components_need_a_single_slice);
    tcase_add_test(tc, components_have_storages_of_their_own);
}
