#include <voxkern/io.h>

#include "common/base.h"
#include "support/files.h"

/* Each holds the LPS points (1.5, -2, 3) and (4, 5, 6), the first with `label`. */
static const struct {
    const char *name, *text, *label;
} SAME_POINTS[] = {
    {"a.csv", "x,y,z\n1.5,-2,3\n4,5,6", ""},
    {"a.CSV", "\xef\xbb\xbfName,Z,Y,X\r\n\"a, \"\"b\"\"\",3,-2,1.5\r\n,,,\r\nc,6,5,4\r\n",
     "a, \"b\""},
    {"a.csv",
     "sep=;\nLandmarks\n\nlabel;x (mm);y [mm];z_mm\n#1;1,5;\xe2\x88\x92"
     "2;3\n#2;4;5;6\n",
     "#1"},
    {"a.csv", "x (cm),y (m),pos_z\n\"0,15\",\"-0,002\",3\n\"0,4\",\"0,005\",6\n", ""},
    {"a.csv", "label,r,a,s,defined\nF-1,-1.5,2,3,1\nF-2,-4,-5,6,1\n", "F-1"},
    {"a.csv", "sep=,\n1.5,-2,3\n#7,8,9\n4,5,6\n", ""},
    {"a.tsv", "tip\t1,5\t-2\t3\nend\t4\t5\t6\n", "tip"},
    {"a.txt", "# x y z\n  1.5  -2 3\n4 5   6\n", ""},
    {"a.fcsv",
     "# CoordinateSystem = 0\n1,-1.5,2,3,0,0,0,1,1,1,0,F,,\n2,-4,-5,6,0,0,0,1,1,1,0,G,,\n", "F"},
    {"a.fcsv",
     "# CoordinateSystem = LPS\n1,1.5,-2,3,0,0,0,1,1,1,0,F,,\n2,4,5,6,0,0,0,1,1,1,0,G,,\n", "F"},
    {"a.tag",
     "MNI Tag Point File\r\nVolumes = 1;\r\n% note\r\nPoints =\r\n -1.5 2 3 1 -1 -1 \"a; b\"\r\n "
     "-4 -5 6 word;",
     "a; b"},
    {"a.mrk.json",
     "{\"markups\": [{\"coordinateSystem\": \"RAS\", \"coordinateUnits\": \"um\", "
     "\"controlPoints\": "
     "[{\"label\": \"F\", \"position\": [-1500, 2000, 3000]}, {\"positionStatus\": "
     "\"undefined\"}]}, "
     "{\"controlPoints\": [{\"position\": [4, 5, 6]}]}]}",
     "F"},
};

static vxk_points *load(const char *path, vxk_axes axes)
{
    vxk_points *points = NULL;
    const vxk_points_file_opts opts = {.struct_size = sizeof opts, .axes = (int32_t)axes};
    assert_ok(vxk_read_points(path, &opts, &points));
    return points;
}

static void assert_numbers(const double *got, const double *want, size_t count, double tolerance)
{
    for (size_t i = 0; i < count; i++)
        ck_assert_msg(fabs(got[i] - want[i]) <= tolerance, "number %zu is %g, not %g", i, got[i],
                      want[i]);
}

START_TEST(every_dialect_gives_the_same_points)
{
    vxk_points *points =
        load(test_save_text(SAME_POINTS[_i].name, SAME_POINTS[_i].text), VXK_AXES_LPS);
    ck_assert_uint_eq(points->count, 2);
    ck_assert_ptr_null(points->partners);
    assert_numbers(points->positions, (double[]){1.5, -2, 3, 4, 5, 6}, 6, 1e-15); /* Units round. */
    ck_assert_str_eq(points->labels[0], SAME_POINTS[_i].label);
    vxk_points_release(points);
}
END_TEST

START_TEST(a_table_may_be_utf16_flat_and_ras)
{
    static const char TEXT[] = "\xff\xfex\0\t\0y\0\n\0"
                               "1\0\t\0"
                               "2\0";
    vxk_points *points = load(test_save("a.txt", TEXT, sizeof TEXT - 1), VXK_AXES_RAS);
    ck_assert_uint_eq(points->count, 1);
    assert_numbers(points->positions, (double[]){-1, -2, 0}, 3, 0);
    vxk_points_release(points);
}
END_TEST

START_TEST(a_tag_of_two_volumes_gives_pairs)
{
    const char *text = "MNI Tag Point File\nVolumes = 2;\nPoints =\n 1 2 3 4 5 6 \"\";\n";
    vxk_points *points = load(test_save_text("a.tag", text), VXK_AXES_LPS);
    ck_assert_uint_eq(points->count, 1);
    assert_numbers(points->positions, (double[]){-1, -2, 3}, 3, 0);
    assert_numbers(points->partners, (double[]){-4, -5, 6}, 3, 0);
    test_take_warnings();
    assert_ok(vxk_write_points(test_path("a.fcsv"), points, NULL));
    assert_warned("only the first volume");
    vxk_points_release(points);
}
END_TEST

START_TEST(doubtful_points_are_refused_with_their_place)
{
    static const char *const CASES[][3] = {
        {"a.csv", "x,y,z\n1,5,2,5,3,5\n", "row 2 has 6 cells"},
        {"a.csv", "x;y;z\n1.234;2,5;3\n", "other decimal mark"},
        {"a.csv", "x,y,z\n1,2,3\n\n1,,3\n", "row 4, column 2"},
        {"a.csv", "x,y,z\n#DIV/0!,2,3\n", "#DIV/0!"},
        {"a.csv", "x,y,z,label\n1,2,3,\"open\n4,5,6,next\n", "never closed"},
        {"a.csv", "x,y,z,x\n1,2,3,4\n", "second column"},
        {"a.csv", "1,10,20,30\n", "add a header"},
        {"a.fcsv", "# CoordinateSystem = 2\n1,1,2,3\n", "LPS or RAS"},
        {"a.tag", "MNI Tag Point File\nVolumes = 1;\nPoints =\n 1 2 3\n 4 5", "truncated"},
        {"a.tag", "MNI Tag Point File\nVolumes = 1;\nPoints =\n 1 2\n 4 5 6;", "line 4"},
        {"a.json", "{\"markups\": [{\"controlPoints\": [{\"position\": [1, 2]}]}]}",
         "control point 1"},
    };
    for (size_t i = 0; i < VXKI_COUNT(CASES); i++) {
        vxk_points *points = NULL;
        assert_fails(vxk_read_points(test_save_text(CASES[i][0], CASES[i][1]), NULL, &points),
                     i == 7 ? VXK_ERR_UNSUPPORTED : VXK_ERR_FORMAT, CASES[i][2]);
    }
}
END_TEST

START_TEST(a_label_cannot_become_a_formula)
{
    const vxk_points points = {sizeof points, 0, 1, (double[]){1, 2, 3}, NULL, (char *[]){"=1+1"}};
    assert_ok(vxk_write_points(test_path("a.csv"), &points, NULL));
    char *text = test_load(test_path("a.csv"), NULL);
    ck_assert_str_eq(text, "x,y,z,label\n1,2,3,\"'=1+1\"\n");
    free(text);
}
END_TEST

START_TEST(random_points_come_back_the_same_in_a_comma_locale)
{
    enum {
        MOST = 20,
        LABEL_BYTES = 8
    };
    static const char *const NAMES[] = {"a.tag", "a.csv", "a.tsv", "a.fcsv", "a.mrk.json"};
    /* A tag file has no way to hold the last two. */
    static const char ALPHABET[] = "xyz 1,;\t#%='-\\\"\n";
    const size_t letters = strlen(ALPHABET) - (_i ? 0 : 2);
    uint64_t seed = 1;
    test_use_decimal_comma();
    for (int round = 0; round < 60; round++) {
        double xyz[6 * MOST];
        char texts[MOST][LABEL_BYTES] = {{0}}, *labels[MOST];
        for (size_t i = 0; i < VXKI_COUNT(xyz); i++)
            xyz[i] = (test_uniform(&seed) - 0.5) * pow(10, 16 * test_uniform(&seed) - 8);
        for (int i = 0; i < MOST; i++) {
            labels[i] = texts[i];
            for (int c = 0; c < i % LABEL_BYTES; c++)
                texts[i][c] = ALPHABET[(size_t)(test_uniform(&seed) * (double)letters)];
        }
        const vxk_points want = {sizeof want,
                                 0,
                                 (size_t)round % MOST,
                                 xyz,
                                 _i < 3 && round % 3 == 1 ? xyz + 3 * MOST : NULL,
                                 labels};
        const vxk_points_file_opts opts = {.struct_size = sizeof opts, .axes = round % 2};
        assert_ok(vxk_write_points(test_path(NAMES[_i]), &want, &opts));
        vxk_points *got = load(test_path(NAMES[_i]), VXK_AXES_LPS);
        ck_assert_uint_eq(got->count, want.count);
        assert_numbers(got->positions, want.positions, 3 * want.count, 0);
        if (want.partners)
            assert_numbers(got->partners, want.partners, 3 * want.count, 0);
        for (size_t i = 0; i < want.count; i++)
            ck_assert_str_eq(got->labels[i], labels[i]);
        vxk_points_release(got);
    }
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, every_dialect_gives_the_same_points, 0, VXKI_COUNT(SAME_POINTS));
    tcase_add_test(tc, a_table_may_be_utf16_flat_and_ras);
    tcase_add_test(tc, a_tag_of_two_volumes_gives_pairs);
    tcase_add_test(tc, doubtful_points_are_refused_with_their_place);
    tcase_add_test(tc, a_label_cannot_become_a_formula);
    tcase_add_loop_test(tc, random_points_come_back_the_same_in_a_comma_locale, 0, 5);
}
