/* Scans and phantoms, which need no device. */
#include "reference/conebeam.h"

START_TEST(matrices_agree_with_the_definition)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        double r[12], matrix[3][4], h[3], want[2];
        for (int i = 0; i < 12; i++)
            r[i] = 200 * test_uniform(&seed) - 100;
        const vxk_scan_view view = {
            500 + r[0],  round % 2 ? 900 + r[1] : 0, 9 * r[2], r[3], r[4], {r[5], r[6]},
            {r[7], r[8]}};
        vxk_scan_view_matrix(&view, matrix);
        ref_shadow(&view, r + 9, want);
        for (int i = 0; i < 3; i++)
            h[i] = matrix[i][0] * r[9] + matrix[i][1] * r[10] + matrix[i][2] * r[11] + matrix[i][3];
        for (int i = 0; i < 2; i++)
            ck_assert_double_eq_tol(h[i] / h[2], want[i], 1e-10); /* Double rounding. */
    }
}
END_TEST

START_TEST(degenerate_scans_are_named)
{
    vxk_scan *scan;
    const vxk_scan_view mixed[] = {{.sid = 5, .sdd = 9}, {.sid = 5}};
    assert_fails(vxk_scan_create(mixed, 2, NULL, &scan), VXK_ERR_ARG, "cannot mix");
    assert_fails(vxk_scan_create(mixed, 0, NULL, &scan), VXK_ERR_ARG, "views, not 0");
    assert_fails(vxk_scan_create_orbit(mixed, INT64_MAX, 360, NULL, &scan), VXK_ERR_ARG, "1048576");
    assert_fails(vxk_scan_create_orbit(mixed, 4, NAN, NULL, &scan), VXK_ERR_ARG, "not finite");
    assert_fails(vxk_scan_create(&(vxk_scan_view){.sdd = 9}, 1, NULL, &scan), VXK_ERR_ARG,
                 "source-to-isocentre distance of 0");
    assert_fails(vxk_scan_create(&(vxk_scan_view){.sid = 5, .sdd = -1}, 1, NULL, &scan),
                 VXK_ERR_ARG, "source-to-detector distance of -1");
    ck_assert_ptr_null(scan);
}
END_TEST

START_TEST(a_sphere_has_its_chords_and_its_voxels)
{
    const vxk_ellipsoid ball = {2, {0}, {90, 90, 90}, {0.3, 1, 0}};
    vxk_image_desc grid = test_centred(64, 64, 64, 4);
    for (int a = 0; a < 3; a++)
        grid.geometry.origin[a] = -127;
    vxk_image *volume = test_drawn(grid, &ball, 1);
    double *values = test_values(volume), sum = 0;
    for (size_t i = 0; i < test_voxels(volume); i++)
        sum += values[i];
    ck_assert_double_eq(sum, 2 * 47792); /* The count in RTK's SART test. */

    for (int cone = 0; cone < 2; cone++) {
        vxk_scan *scan = test_orbit((vxk_scan_view){600, cone * 1200, 31, 12, -8, {0}, {0}}, 1, 0);
        vxk_image *stack = test_projected(test_centred(41, 37, 1, 11), &ball, 1, scan);
        for (int v = 0; v < 37; v++)
            for (int u = 0; u < 41; u++) {
                const double r = 11 * hypot(u - 20, v - 18);
                const double miss = cone ? 600 * r / hypot(1200, r) : r;
                values[v * 41 + u] = 4 * sqrt(fmax(90 * 90 - miss * miss, 0));
            }
        test_assert_close(stack, values, 2e-5); /* Rounding to float. */
        vxk_image_release(stack);
        vxk_scan_release(scan);
    }
    free(values);
    vxk_image_release(volume);
}
END_TEST

START_TEST(the_head_projects_as_it_is_drawn)
{
    vxk_ellipsoid head[VXK_SHEPP_LOGAN_COUNT];
    assert_ok(vxk_shepp_logan(VXK_SHEPP_LOGAN_MODIFIED, 50, head));
    vxk_scan *scan = test_orbit((vxk_scan_view){300, 500, 31, 12, -8, {3, 4}, {-5, 2}}, 3, 360);
    const vxk_image_desc stack = test_centred(15, 15, 3, 6);
    /* Without the skull, which is too thin to draw well. */
    vxk_image *volume = test_drawn(test_centred(160, 160, 160, 0.5), head + 2, 8);
    vxk_image *exact = test_projected(stack, head + 2, 8, scan);
    double *want = ref_forward_project(volume, &stack, scan, VXK_EDGE_CLIPPED);
    test_assert_close(exact, want, 0.9); /* A grazing ray, of chords that reach 8. */
    vxk_image_release(volume);

    /* The ventricles lean outwards at the front. */
    volume = test_drawn(test_centred(60, 60, 60, 1), head, VXK_SHEPP_LOGAN_COUNT);
    const vxk_ellipsoid tip = {1, {-16, -12.5, 15}, {1, 1, 1}, {0}};
    ck_assert_double_lt(test_density_error(volume, &tip, 0), 1e-7);

    head[3].radii[1] = 0;
    assert_fails(vxk_phantom_draw(volume, head, 4), VXK_ERR_ARG, "ellipsoid 3 has the radii");
    assert_fails(vxk_shepp_logan(VXK_SHEPP_LOGAN_ORIGINAL, 0, head), VXK_ERR_ARG, "scale is 0");
    free(want);
    vxk_image_release(volume);
    vxk_image_release(exact);
    vxk_scan_release(scan);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, matrices_agree_with_the_definition);
    tcase_add_test(tc, degenerate_scans_are_named);
    tcase_add_test(tc, a_sphere_has_its_chords_and_its_voxels);
    tcase_add_test(tc, the_head_projects_as_it_is_drawn);
}
