/* The transforms of a set of views, in a folder and in BigStitcher's XML. */
#include "support/files.h"

#include <sys/stat.h>
#include <unistd.h>
#include <voxkern/io.h>

#define LINK(rows) "<ViewTransform type='affine'><affine>" rows "</affine></ViewTransform>"
#define CALIBRATION LINK("1 0 0 0 0 1 0 0 0 0 4 0")
#define SETUP(id, name)                                                                            \
    "<ViewSetup><id>" id "</id><name>" name "</name><size>40 30 20</size><voxelSize>"              \
    "<unit>\xc2\xb5m</unit><size>0.5 0.5 2</size></voxelSize></ViewSetup>"
#define CHAIN(time, id, links)                                                                     \
    "<ViewRegistration timepoint='" time "' setup='" id "'>" links "</ViewRegistration>"
#define PROJECT(chains)                                                                            \
    "<SpimData version='0.2'><BasePath type='relative'>data</BasePath><SequenceDescription>"       \
    "<ViewSetups>" SETUP("0", "left")                                                              \
        SETUP("7", "right") "</ViewSetups></SequenceDescription>"                                  \
                            "<ViewRegistrations>" chains                                           \
                            "</ViewRegistrations><Notes kept='yes'/></SpimData>"
/* The second view's voxel (x, y, z) lies at (4 z + 10, y, -x). */
#define TWO_CHAINS                                                                                 \
    CHAIN("0", "0", CALIBRATION)                                                                   \
    CHAIN("0", "7",                                                                                \
          LINK("1 0 0 1.0E1 0 1 0 0 0 0 1 0") LINK("0 0 1 0 0 1 0 0 -1 0 0 0") CALIBRATION)

static const vxk_transform TO_RIGHT = {{{0, 0, -1, 0}, {0, 1, 0, 0}, {1, 0, 0, -0.005}}};

static vxk_view_file view_at(const char *name)
{
    return (vxk_view_file){
        .path = test_path(name),
        .desc = {.size = {40, 30, 20}, .geometry = {.spacing = {0.0005, 0.0005, 0.002}}}};
}

static vxk_transform some_transform(double k)
{
    vxk_transform t = vxk_transform_rigid((double[]){0.1 * k, -0.7 * k, 0.2}, (double[]){1, 2, 3},
                                          (double[]){k, 0.5, -2});
    t.m[0][1] += 0.01;
    return t;
}

static bool exists(const char *name)
{
    return !access(test_path(name), F_OK);
}

START_TEST(chains_compose_from_the_last_and_count_calibration_once)
{
    const char *path = test_save_text("p.xml", PROJECT(TWO_CHAINS));
    vxk_view_file views[2] = {view_at("left.tif"), view_at("right.ome.zarr/")};
    vxk_transform got[2];
    double spacings[6];
    test_use_decimal_comma();
    assert_no_warning();
    assert_ok(vxk_read_view_transforms(path, views, 2, NULL, got, NULL));
    test_assert_transform(got[0], vxk_transform_identity(), 0);
    test_assert_transform(got[1], TO_RIGHT, 1e-12);
    assert_ok(vxk_read_view_spacings(path, views, 2, NULL, spacings));
    ck_assert(spacings[3] == 0.0005 && spacings[5] == 0.002);
    assert_no_warning();

    /* A copy binned by 2 along x, whose header keeps the world, has the same transform. */
    views[1].desc.size[0] = 20;
    views[1].desc.geometry.spacing[0] = 0.001;
    views[1].desc.geometry.origin[0] = 0.00025;
    assert_ok(vxk_read_view_transforms(path, views, 2, NULL, got, NULL));
    test_assert_transform(got[1], TO_RIGHT, 1e-12);
    assert_warned("binned by 2 x 1 x 1");
    views[1].desc.size[0] = 31;
    assert_fails(vxk_read_view_transforms(path, views, 2, NULL, got, NULL), VXK_ERR_ARG,
                 "has 31 x 30 x 20");
}
END_TEST

START_TEST(views_are_found_by_name_or_else_in_order)
{
    const char *path = test_save_text("p.xml", PROJECT(TWO_CHAINS));
    const vxk_view_file swapped[2] = {view_at("right.nii.gz"), view_at("left/*.tif")};
    const vxk_view_file unnamed[2] = {view_at("a.tif"), view_at("b.tif")};
    const vxk_view_file mixed[2] = {view_at("right.tif"), view_at("b.tif")};
    vxk_transform got[2], inverse;
    test_take_warnings();
    assert_ok(vxk_transform_invert(&TO_RIGHT, &inverse));
    assert_ok(vxk_read_view_transforms(path, swapped, 2, NULL, got, NULL));
    test_assert_transform(got[1], inverse, 1e-12);
    assert_ok(vxk_read_view_transforms(path, unnamed, 2, NULL, got, NULL));
    test_assert_transform(got[1], TO_RIGHT, 1e-12);
    assert_warned("in order");
    assert_fails(vxk_read_view_transforms(path, mixed, 2, NULL, got, NULL), VXK_ERR_ARG,
                 "has the file or name b");
}
END_TEST

START_TEST(bad_projects_are_refused)
{
    static const char *const cases[][2] = {
        {"<Other/>", "not BigStitcher's"},
        {"<SpimData>", "not well-formed"},
        {PROJECT(CHAIN("0", "0", CALIBRATION)), "setup 7 has no ViewRegistration"},
        {PROJECT(TWO_CHAINS CHAIN("0", "7", CALIBRATION)), "repeats"},
        {PROJECT(TWO_CHAINS CHAIN("3", "7", CALIBRATION)), "timepoints from 0 to 3"},
        {PROJECT(CHAIN("0", "0", LINK("1 0 0"))), "has 3 numbers"},
        {PROJECT(CHAIN("0", "0", LINK("1 0 0 0 0 1 0 0 0 0 0 0"))), "no inverse"},
        {PROJECT(CHAIN("0", "0", "<ViewTransform type='spline'/>")), "no affine"}};
    const vxk_view_file views[2] = {view_at("left.tif"), view_at("right.tif")};
    vxk_transform got[2];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *path = test_save_text("p.xml", cases[i][0]);
        ck_assert(vxk_read_view_transforms(path, views, 2, NULL, got, NULL) != VXK_OK);
        ck_assert_msg(strstr(vxk_last_error(), cases[i][1]) && strstr(vxk_last_error(), path), "%s",
                      vxk_last_error());
    }
}
END_TEST

static int occurrences(const char *path, const char *words)
{
    char *text = test_load(path, NULL);
    int count = 0;
    for (const char *at = text; (at = strstr(at, words)); at++)
        count++;
    free(text);
    return count;
}

START_TEST(a_project_keeps_all_that_it_had)
{
    const vxk_view_files_opts opts = {
        .struct_size = sizeof opts,
        .timepoint_chosen = 1,
        .project = test_save_text("p.xml", PROJECT(TWO_CHAINS CHAIN("3", "7", CALIBRATION)))};
    const vxk_view_file views[2] = {view_at("left.tif"), view_at("right.tif")};
    vxk_transform want[2] = {vxk_transform_identity(), TO_RIGHT}, got[2];
    const char *copy = test_path("copy.xml"), *moved = test_path("sub/moved.xml");
    assert_ok(vxk_write_view_transforms(copy, views, 2, &opts, want, NULL));
    ck_assert_int_eq(occurrences(copy, "<affine>"), 5);
    ck_assert(occurrences(copy, "1.0E1") && occurrences(copy, "kept=") &&
              occurrences(copy, ">data<"));

    want[1] = some_transform(1);
    ck_assert(!mkdir(test_path("sub"), 0777));
    assert_ok(vxk_write_view_transforms(moved, views, 2, &opts, want, NULL));
    ck_assert_int_eq(occurrences(moved, "<affine>"), 6);
    ck_assert(occurrences(moved, "<BasePath type=\"absolute\">/") && occurrences(moved, "/data<"));
    assert_ok(vxk_read_view_transforms(moved, views, 2, &opts, got, NULL));
    test_assert_transform(got[1], want[1], 1e-11);
}
END_TEST

START_TEST(an_unplaced_view_has_no_transform)
{
    const char *path = test_path(_i ? "new.xml" : "folder");
    vxk_view_file views[3] = {view_at("a/<&>.tif"), view_at("b/<&>.tif"), view_at("c.tif")};
    const vxk_transform want[3] = {vxk_transform_identity(), some_transform(1), some_transform(2)};
    vxk_transform got[3];
    int32_t placed[3];
    views[0].desc.geometry = test_oblique_geometry();
    assert_ok(vxk_check_view_transforms_output(path, views, 3, NULL));
    ck_assert_int_eq(test_count_files(), 0);
    assert_ok(vxk_write_view_transforms(path, views, 3, NULL, want, NULL));
    assert_ok(vxk_read_view_transforms(path, views, 3, NULL, got, NULL));
    for (int v = 0; v < 3; v++)
        test_assert_transform(got[v], want[v], 1e-9);

    assert_ok(vxk_write_view_transforms(path, views, 3, NULL, want, (int32_t[]){1, 0, 1}));
    assert_fails(vxk_read_view_transforms(path, views, 3, NULL, got, NULL), VXK_ERR_DATA,
                 "b/<&>.tif has no transform");
    assert_ok(vxk_read_view_transforms(path, views, 3, NULL, got, placed));
    ck_assert(placed[0] && !placed[1] && placed[2]);
    test_assert_transform(got[2], want[2], 1e-9);
}
END_TEST

START_TEST(views_with_one_stem_get_names_of_their_own)
{
    vxk_view_file views[] = {view_at("a/x/v.tif"), view_at("b/x/v.tif"),  view_at("w.tif"),
                             view_at("w.nii.gz"),  view_at("both.ims"),   view_at("both.ims"),
                             view_at("at22.5/"),   view_at("u.ome.tiff"), view_at("s/z*.tif")};
    static const char *const names[] = {"t/a_x_v.tfm",    "t/b_x_v.tfm",      "t/w.tif.tfm",
                                        "t/w.nii.gz.tfm", "t/both_t0_c0.tfm", "t/both_t0_c1.tfm",
                                        "t/at22.5.tfm",   "t/u.tfm",          "t/z.tfm"};
    vxk_transform transforms[9];
    for (int v = 0; v < 9; v++)
        transforms[v] = some_transform(v);
    assert_fails(vxk_write_view_transforms(test_path("t"), views, 9, NULL, transforms, NULL),
                 VXK_ERR_ARG, "give each view once");
    views[5].channel = 1;
    assert_ok(vxk_write_view_transforms(test_path("t"), views, 9, NULL, transforms, NULL));
    for (int v = 0; v < 9; v++)
        ck_assert_msg(exists(names[v]), "%s", names[v]);
    test_take_warnings();
    assert_ok(vxk_write_view_transforms(test_path("t"), views, 8, NULL, transforms, NULL));
    assert_warned("such as z.tfm");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, chains_compose_from_the_last_and_count_calibration_once);
    tcase_add_test(tc, views_are_found_by_name_or_else_in_order);
    tcase_add_test(tc, bad_projects_are_refused);
    tcase_add_test(tc, a_project_keeps_all_that_it_had);
    tcase_add_loop_test(tc, an_unplaced_view_has_no_transform, 0, 2);
    tcase_add_test(tc, views_with_one_stem_get_names_of_their_own);
}
