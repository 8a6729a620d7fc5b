#include "support/harness.h"

#include <voxkern/io.h>

#define GEOMETRY(body)                                                                             \
    "<?xml version=\"1.0\"?>\n<RTKThreeDCircularGeometry version=\"3\">\n" body                    \
    "</RTKThreeDCircularGeometry>\n"
#define DISTANCES                                                                                  \
    "<SourceToIsocenterDistance>600</SourceToIsocenterDistance>"                                   \
    "<SourceToDetectorDistance>1200</SourceToDetectorDistance>\n"

static vxk_status read_text(const char *text, vxk_scan **scan)
{
    const char *path = test_path("scan.xml");
    assert_ok(vxk_write_file(path, text, strlen(text)));
    return vxk_read_scan(path, scan);
}

START_TEST(a_written_scan_reads_back_exactly)
{
    uint64_t seed = 1;
    vxk_scan_view views[5];
    vxk_scan *scan, *back;
    for (int i = 0; i < 5; i++) /* Some parameters vary, and one returns to 0. */
        views[i] = (vxk_scan_view){
            1000.1, _i ? 0 : 1500 + test_uniform(&seed), 720 * test_uniform(&seed), i % 2 * 1e-7,
            0,      {test_uniform(&seed), -1.0 / 3},     {0, -test_uniform(&seed)}};
    const vxk_scan_opts o = {.struct_size = sizeof o, .detector_radius = _i ? 0 : 1536};
    assert_ok(vxk_scan_create(views, 5, &o, &scan));
    assert_ok(vxk_write_scan(test_path("out.xml"), scan));
    assert_ok(vxk_read_scan(test_path("out.xml"), &back));
    ck_assert_int_eq(vxk_scan_count(back), 5);
    ck_assert_mem_eq(vxk_scan_views(back), views, sizeof views);
    ck_assert_double_eq(vxk_scan_detector_radius(back), o.detector_radius);
    assert_fails(vxk_write_scan(test_path("no/out.xml"), scan), VXK_ERR_IO, "no/out.xml");
    vxk_scan_release(scan);
    vxk_scan_release(back);
}
END_TEST

START_TEST(values_carry_over_and_matrices_are_in_rtks_scale)
{
    vxk_scan *scan;
    assert_ok(
        read_text(GEOMETRY(DISTANCES "<Projection><Angle> 90 </Angle><!-- a note -->"
                                     "<ProjectionOffsetX>-5</ProjectionOffsetX>"
                                     "<Matrix>5 0 1200 -3000  0 -1200 0 0  1 0 0 -600</Matrix>"
                                     "</Projection><Projection><gantryangle>91</gantryangle>"
                                     "<CollimationUInf>7</CollimationUInf></Projection>"),
                  &scan));
    const vxk_scan_view want = {600, 1200, 91, .detector_offset = {-5, 0}};
    ck_assert_int_eq(vxk_scan_count(scan), 2);
    ck_assert_mem_eq(&vxk_scan_views(scan)[1], &want, sizeof want);
    vxk_scan_release(scan);
}
END_TEST

/* The numbers are RTK's, for a detector whose rows run downwards. */
START_TEST(negative_distances_agree_with_rtks_matrix)
{
    vxk_scan *scan;
    assert_ok(read_text(
        GEOMETRY("<InPlaneAngle>180</InPlaneAngle><Projection><GantryAngle>190</GantryAngle>"
                 "<SourceToIsocenterDistance>-1000</SourceToIsocenterDistance>"
                 "<SourceToDetectorDistance>-1500</SourceToDetectorDistance>"
                 "<Matrix>1477.211630 0 -260.472267 0  0 -1500 0 0 "
                 "-0.173648 0 -0.984808 1000</Matrix></Projection>"),
        &scan));
    ck_assert_double_eq(vxk_scan_views(scan)->sid, -1000);
    ck_assert_double_eq(vxk_scan_views(scan)->sdd, -1500);
    vxk_scan_release(scan);
}
END_TEST

START_TEST(a_declared_encoding_is_honoured_unless_it_is_stale)
{
#define DECLARED(encoding, comment)                                                                \
    "<?xml version=\"1.0\" encoding=\"" encoding "\"?><!-- " comment " -->"                        \
    "<RTKThreeDCircularGeometry version=\"3\">" DISTANCES                                          \
    "<Projection><GantryAngle>5</GantryAngle></Projection></RTKThreeDCircularGeometry>"
    static const char *const TEXTS[] = {DECLARED("ISO-8859-1", "5\xb0"),
                                        DECLARED("utf-16", "5\xc2\xb0")};
    vxk_scan *scan;
    assert_ok(read_text(TEXTS[_i], &scan));
    ck_assert_double_eq(vxk_scan_views(scan)->gantry_angle, 5);
    vxk_scan_release(scan);
}
END_TEST

START_TEST(faults_are_named)
{
    static const struct {
        const char *text, *words;
    } bad[] = {
        {"1 2 3", "not well-formed XML"},
        {GEOMETRY(DISTANCES "<Projection>"), "not well-formed XML, at line"},
        {"<OME/>", "root element is OME"},
        {GEOMETRY(DISTANCES), "views, not 0"},
        {GEOMETRY("<Projection><GantryAngle>1,5</GantryAngle></Projection>"), "line 3 has \"1,5\""},
        {GEOMETRY("<Projection><GantryAngle>nan</GantryAngle></Projection>"), "has \"nan\""},
        {GEOMETRY("<Projection><Matrix>1 2</Matrix></Projection>"), "has 2 numbers, but needs 12"},
        {GEOMETRY(DISTANCES "<Projection><Matrix>1200 0 0 0 0 -1200 0 0 0 0 1 -600</Matrix>"
                            "</Projection>"),
         "row 1, column 1, but its view's parameters give -1200"},
        {GEOMETRY("<SourceToDetectorDistance>9</SourceToDetectorDistance><Projection/>"),
         "source-to-isocentre distance of 0"},
        {"<!DOCTYPE a [<!ENTITY n \"5\">]><RTKThreeDCircularGeometry version=\"2\">"
         "<Angle>&n;</Angle></RTKThreeDCircularGeometry>",
         "has 0 numbers"},
    };
    vxk_scan *scan;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_fails(read_text(bad[i].text, &scan), VXK_ERR_FORMAT, bad[i].words);
        ck_assert(!scan && strstr(vxk_last_error(), "scan.xml"));
    }
    assert_fails(read_text("<RTKThreeDCircularGeometry version=\"1\"/>", &scan),
                 VXK_ERR_UNSUPPORTED, "version is 1");
    assert_fails(vxk_read_scan(test_path("absent.xml"), &scan), VXK_ERR_IO, "absent.xml");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, a_written_scan_reads_back_exactly, 0, 2);
    tcase_add_test(tc, values_carry_over_and_matrices_are_in_rtks_scale);
    tcase_add_test(tc, negative_distances_agree_with_rtks_matrix);
    tcase_add_loop_test(tc, a_declared_encoding_is_honoured_unless_it_is_stale, 0, 2);
    tcase_add_test(tc, faults_are_named);
}
