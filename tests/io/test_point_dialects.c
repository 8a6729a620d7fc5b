/* Which of a point file's columns are millimetres, and which of its rows are points. */
#include <voxkern/io.h>

#include "common/base.h"
#include "support/files.h"

/* Takes the voxels (1, 0, 4) and (6, 3.5, 5) to the two points of every file below. */
static const vxk_image_desc IMAGE = {.size = {9, 9, 9},
                                     .geometry = {.spacing = {0.5, 2, 3}, .origin = {1, -2, -9}}};
static const double POINTS[] = {1.5, -2, 3, 4, 5, 6};

#define TAG "MNI Tag Point File\nVolumes = 1;\nPoints =\n"
#define FCSV "# CoordinateSystem = LPS\n"

static const struct {
    const char *name, *text;
    const char *warning; /* NULL if there must be none. */
} CASES[] = {
    /* Columns in the world win over those in voxels. */
    {"a.csv",
     "x,y,z,value,world_x,world_y,world_z,kind,fit\n7,8,9,0.1,1.5,-2,3,bright,converged\n"
     "1,2,3,0.2,4,5,6,dark,failed\n",
     NULL},
    {"a.csv", "x_px,y_px,z_px,x_um,y_um,z_um\n7,8,9,1500,-2000,3000\n1,2,3,4000,5000,6000\n", NULL},
    /* Voxels. */
    {"a.csv", "x (px),y (px),z\n1,0,4\n6,3.5,5\n", NULL},
    {"a.txt", "# x (px) y (px) z (slice)\n1 0 4\n6 3.5 5\n", NULL},
    {"a.csv", "i,j,k\n1,0,4\n6,3.5,5\n", NULL},
    {"a.csv", "index,axis-0,axis-1,axis-2\n0.0,4,0,1\n1.0,5,3.5,6\n", NULL},
    {"a.csv", "index,axis-0,axis-1,axis-2,axis-3\n0,9,4,0,1\n1,9,5,3.5,6\n", "4 axes"},
    {"a.txt", "index\n2\n1 0 4\n6 3.5 5\n", NULL},
    /* Units and axes outside the header. */
    {"a.csv",
     "LABEL,POSITION_X,POSITION_Y,POSITION_Z\nLabel,X,Y,Z\nLabel,X,Y,Z\n,(micron),(micron),(micron)"
     "\nID1,1500,-2000,3000\nID2,4000,5000,6000\n",
     NULL},
    {"a.csv", "Position X,Position Y,Position Z,Unit\n1500,-2000,3000,\xc2\xb5m\n4,5,6,mm\n", NULL},
    {"a.csv", "Beads, units: um\nx,y,z\n1500,-2000,3000\n4000,5000,6000\n", NULL},
    {"a.txt", "# Coordinate system: RAS\n-1.5 2 3\n-4 -5 6\n", NULL},
    {"a.csv", "# pixel size 0.1 um\nx,y,z\n1.5,-2,3\n4,5,6\n", "speaks of \"um\""},
    {"a.csv", "Converted from RAS\nx,y,z\n1.5,-2,3\n4,5,6\n", "speaks of RAS"},
    {"a.csv", "x (um),y (um),z\n1500,-2000,3\n4000,5000,6\n", "only some"},
    /* Rows that are no points. */
    {"a.csv", "0,1,2\n1.5,-2,3\n4,5,6\n", "header"},
    {"a.csv", ",0,1,2\n0,1.5,-2,3\n1,4,5,6\n", NULL},
    {"a.csv", "name,x,y,z\nMax,1.5,-2,3\nMin,4,5,6\nTotal,5.5,3,9\n", "row 4 is a total"},
    {"a.csv", "x,y,z,label\n1.5,-2,3,\n4,5,6,Total\n5.5,3,9,Total\n", "row 4 is a total"},
    {"a.csv", "1.5,-2,3\n4,5,6\nTotal:,3,9\n", "row 3 is a total"},
    {"a.csv", " ,Label,X,Y,Z\n1,,1.5,-2,3\n2,,4,5,6\n3,Mean,2.75,1.5,4.5\n4,SD,2,5,2\n", "row 5"},
    {"a.csv", "label,l,p,s,defined\na,1.5,-2,3,1\nb,0,0,0,0\nc,4,5,6,1\n", "never placed"},
    {"a.fcsv",
     FCSV "1,1.5,-2,3,0,0,0,1,1,1,0,F,,,2,0\n2,0,0,0,0,0,0,1,1,1,0,G,,,0,0\n"
          "3,4,5,6,0,0,0,1,1,1,0,H,,,2,0\n",
     "never placed"},
    /* Layouts. */
    {"a.fcsv", FCSV "1,1.5,-2,3,0,0,0,1,1,1,0,F,,n\r,2,0\n2,4,5,6,0,0,0,1,1,1,0,G\r\r,,\r\n", NULL},
    {"a.fcsv", FCSV "# columns = label,z,y,x\nF,3,-2,1.5\nG,6,5,4\n", NULL},
    {"a.csv", ",x,y,z\r,1.5,-2,3\r,4,5,6\r", NULL},
    {"a.tag", TAG " -1.5 2\n 3 0.5 1 1 \"a\"\n -4 -5 6\n \"b\";\n", NULL},
    {"a.txt", "point\r\n2\r\n1.5 -2 3\r\n4 5 6\r\n", NULL},
    {"outputpoints.txt",
     "Point\t0\t; InputIndex = [ 1 1 1 ]\t; InputPoint = [ 7 8 9 ]\t; OutputPoint = [ 1.5 -2 3 ]\n"
     "Point\t1\t; InputIndex = [ 2 2 2 ]\t; InputPoint = [ 9 8 7 ]\t; OutputPoint = [ 4 5 6 ]\n",
     NULL},
};

static vxk_points *load(const char *name, const char *text, vxk_points_file_opts opts)
{
    vxk_points *points = NULL;
    opts.struct_size = sizeof opts;
    test_take_warnings();
    assert_ok(vxk_read_points(test_save_text(name, text), &opts, &points));
    return points;
}

static void assert_numbers(const double *got, const double *want, size_t count)
{
    for (size_t i = 0; i < count; i++) /* Units round. */
        ck_assert_double_eq_tol(got[i], want[i], 1e-14);
}

START_TEST(each_file_gives_the_two_points)
{
    vxk_points *points =
        load(CASES[_i].name, CASES[_i].text, (vxk_points_file_opts){.image = &IMAGE});
    ck_assert_uint_eq(points->count, 2);
    assert_numbers(points->positions, POINTS, 6);
    if (CASES[_i].warning)
        assert_warned(CASES[_i].warning);
    else
        assert_no_warning();
    vxk_points_release(points);
}
END_TEST

START_TEST(peaks_are_lps_whatever_the_option)
{
    vxk_points *points = load("a.csv", CASES[0].text, (vxk_points_file_opts){.axes = VXK_AXES_RAS});
    assert_numbers(points->positions, POINTS, 6);
    vxk_points_release(points);
}
END_TEST

START_TEST(indices_without_their_image_are_named_and_never_flipped)
{
    vxk_points *points =
        load("a.csv", "index,axis-0,axis-1\n0,7,8\n", (vxk_points_file_opts){.axes = VXK_AXES_RAS});
    assert_numbers(points->positions, (double[]){8, 7, 0}, 3);
    assert_warned("voxel indices");
    vxk_points_release(points);
}
END_TEST

START_TEST(partners_have_their_own_image)
{
    const vxk_image_desc other = {.size = {9, 9, 9}, .geometry.origin = {10, 20, 30}};
    vxk_points *points = load("a.csv", "i,j,k,i2,j2,k2\n1,0,4,1,2,3\n",
                              (vxk_points_file_opts){.image = &IMAGE, .partner_image = &other});
    assert_numbers(points->positions, POINTS, 3);
    assert_numbers(points->partners, (double[]){11, 22, 33}, 3);
    vxk_points_release(points);
}
END_TEST

START_TEST(a_pair_of_tags_may_take_two_lines)
{
    vxk_points *points =
        load("a.tag", "MNI Tag Point File\nVolumes = 2;\nPoints =\n -1.5 2 3\n -4 -5 6 \"a\";",
             (vxk_points_file_opts){0});
    assert_numbers(points->positions, POINTS, 3);
    assert_numbers(points->partners, POINTS + 3, 3);
    ck_assert_str_eq(points->labels[0], "a");
    vxk_points_release(points);
}
END_TEST

START_TEST(doubtful_rows_are_kept_and_named)
{
    static const char *const DOUBTS[][2] = {
        {"n,x,y,z\na,1,2,3\nb,4,1,6\nc,2,2,2\nSumme,7,5,11\n", "row 5 is taken for a point"},
        {"1,5.5,2\n2,7,3\n3,1,4\n4,8,8\n", "counts the rows"},
        {"x,y\n\"1,003\",2\n7,5\n3,1\n8,9\n", "thousands"},
        {"x;y\n1.003;2\n7;5\n3;1\n8;9\n", "thousands"},
        {"x;y\n1,003;2\n7;5\n3;1\n8;9\n", NULL},
        {"x,y,z\n1,0,0\n0,1,0\n0,0,1\n1,1,1\n", NULL},
    };
    for (size_t i = 0; i < VXKI_COUNT(DOUBTS); i++) {
        vxk_points *points = load("a.csv", DOUBTS[i][0], (vxk_points_file_opts){0});
        ck_assert_uint_eq(points->count, 4);
        if (DOUBTS[i][1])
            assert_warned(DOUBTS[i][1]);
        else
            assert_no_warning();
        vxk_points_release(points);
    }
}
END_TEST

START_TEST(contradictions_are_refused)
{
    static const char *const REFUSALS[][3] = {
        {"a.csv", "x (nm),y (nm),z (slice)\n1,2,3\n", "some are lengths"},
        {"a.txt", "point\n3\n1 2 3\n4 5 6\n", "promises 3 points"},
        {"a.txt", "point\n2\n1 2 3\n4 5\n", "point 2 has 2 coordinates"},
        {"a.tag", "MNI Tag Point File\nVolumes = 2;\nPoints =\n 1 2 3\n 4 5 6 7.5 8.5 9.5;",
         "line 4 lacks a coordinate"},
    };
    for (size_t i = 0; i < VXKI_COUNT(REFUSALS); i++) {
        vxk_points *points = NULL;
        assert_fails(vxk_read_points(test_save_text(REFUSALS[i][0], REFUSALS[i][1]), NULL, &points),
                     VXK_ERR_FORMAT, REFUSALS[i][2]);
    }
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, each_file_gives_the_two_points, 0, VXKI_COUNT(CASES));
    tcase_add_test(tc, peaks_are_lps_whatever_the_option);
    tcase_add_test(tc, indices_without_their_image_are_named_and_never_flipped);
    tcase_add_test(tc, partners_have_their_own_image);
    tcase_add_test(tc, a_pair_of_tags_may_take_two_lines);
    tcase_add_test(tc, doubtful_rows_are_kept_and_named);
    tcase_add_test(tc, contradictions_are_refused);
}
