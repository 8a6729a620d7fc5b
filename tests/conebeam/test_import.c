/* Scans from matrices and from ASTRA's vectors. */
#include "reference/conebeam.h"

static double between(uint64_t *seed, double low, double high)
{
    return low + (high - low) * test_uniform(seed);
}

static void assert_same_shadows(const vxk_scan_view *got, const vxk_scan_view *want, uint64_t *seed)
{
    for (int i = 0; i < 6; i++) {
        const double point[3] = {between(seed, -40, 40), between(seed, -40, 40),
                                 between(seed, -40, 40)};
        double a[2], b[2];
        ref_shadow(got, point, a);
        ref_shadow(want, point, b);
        ck_assert_double_lt(hypot(a[0] - b[0], a[1] - b[1]), 1e-8);
    }
}

START_TEST(matrices_of_any_scale_give_their_views_back)
{
    uint64_t seed = 1;
    const vxk_geometry pixels = {{-30, 12, 0}, {0.4, 0.7, 1}, {{1, 0, 0}, {0, -1, 0}, {0, 0, 1}}};
    for (int i = 0; i < 600; i++) {
        const double side = i % 3 - 1; /* 0 for parallel rays. */
        const vxk_scan_view want = {side * between(&seed, 200, 900),
                                    side * between(&seed, 900, 1500),
                                    between(&seed, 0, 360),
                                    i % 50 < 3 ? 90 : between(&seed, -90, 90),
                                    between(&seed, -180, 180),
                                    {between(&seed, -90, 90), between(&seed, -90, 90)},
                                    {between(&seed, -90, 90), between(&seed, -90, 90)}};
        double m[3][4];
        vxk_scan_view_matrix(&want, m);
        const double factor = between(&seed, -3, 3);
        for (int c = 0; c < 4; c++) {
            for (int r = 0; r < 2 && i % 2; r++)
                m[r][c] = (m[r][c] - pixels.origin[r] * m[2][c]) /
                          (pixels.spacing[r] * pixels.direction[r][r]);
            for (int r = 0; r < 3; r++)
                m[r][c] *= factor;
        }
        vxk_scan *scan;
        assert_ok(vxk_scan_from_matrices(&m[0][0], 1, i % 2 ? &pixels : NULL, &scan));
        assert_same_shadows(vxk_scan_views(scan), &want, &seed);
        ck_assert_double_eq_tol(vxk_scan_views(scan)->sdd, want.sdd, 1e-8);
        vxk_scan_release(scan);
    }
}
END_TEST

/* A point on the ray of a pixel, as ASTRA defines it, must fall on that pixel. */
START_TEST(vectors_put_each_ray_on_its_pixel)
{
    uint64_t seed = 2;
    for (int i = 0; i < 400; i++) {
        const bool parallel = i % 2;
        const double angles[3] = {between(&seed, -3, 3), between(&seed, -3, 3),
                                  between(&seed, -3, 3)};
        const vxk_transform turn = vxk_transform_rigid(angles, (double[3]){0}, (double[3]){0});
        double vectors[4][3] = {{parallel ? 0 : 9, -300, parallel ? 0 : -4},
                                {between(&seed, -50, 50), 200, between(&seed, -50, 50)},
                                {0.4, 0, 0},
                                {0, 0, i % 4 < 2 ? 0.7 : -0.7}};
        for (int k = 0; k < 4; k++)
            vxk_transform_point(&turn, vectors[k], vectors[k]);
        vxk_scan *scan;
        assert_ok(vxk_scan_from_vectors(&vectors[0][0], 1, parallel, &scan));
        const double column = between(&seed, -99, 99), row = between(&seed, -99, 99);
        double p[3], uv[2];
        for (int a = 0; a < 3; a++) {
            p[a] = vectors[1][a] + column * vectors[2][a] + row * vectors[3][a];
            p[a] += 0.4 * (vectors[0][a] - (parallel ? 0 : p[a]));
        }
        ref_shadow(vxk_scan_views(scan), (double[]){p[0], p[2], -p[1]}, uv);
        ck_assert_double_eq_tol(uv[0], column * vxk_scan_pixel_pitch(scan, 0), 1e-8);
        ck_assert_double_eq_tol(uv[1], row * vxk_scan_pixel_pitch(scan, 1), 1e-8);
        vxk_scan_release(scan);
    }
}
END_TEST

START_TEST(what_a_view_cannot_hold_is_named)
{
    static const struct {
        double numbers[12];
        vxk_status status;
        const char *words;
    } matrices[] = {
        {{500, 1, 0, 0, 0, 500, 0, 0, 0, 0, -1, 300}, VXK_ERR_UNSUPPORTED, "skewed"},
        {{500, 0, 0, 0, 0, 501, 0, 0, 0, 0, -1, 300}, VXK_ERR_UNSUPPORTED, "500 along u and 501"},
        {{2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 1}, VXK_ERR_UNSUPPORTED, "magnifies by 2"},
        {{500, 0, 0, 0, 0, 500, 0, 0, 0, 0, -1, 0}, VXK_ERR_ARG, "distance of 0"},
        {{0, 0, 0, 0, 0, 500, 0, 0, 0, 0, -1, 300}, VXK_ERR_ARG, "degenerate"},
        {{0}, VXK_ERR_ARG, "degenerate"},
        {{NAN}, VXK_ERR_ARG, "not finite"}};
    vxk_scan *scan;
    for (size_t i = 0; i < sizeof matrices / sizeof *matrices; i++)
        assert_fails(vxk_scan_from_matrices(matrices[i].numbers, 1, NULL, &scan),
                     matrices[i].status, matrices[i].words);
    assert_fails(vxk_scan_from_matrices(NULL, 0, NULL, &scan), VXK_ERR_ARG, "not 0");

    const double vectors[2][12] = {{5, -300, 0, 0, 200, 0, 0.4, 0, 0, 0, 0, 0.4},
                                   {0, -300, 0, 0, 200, 0, 0.5, 0, 0, 0, 0, 0.4}};
    assert_fails(vxk_scan_from_vectors(vectors[0], 1, VXK_VECTORS_PARALLEL, &scan),
                 VXK_ERR_UNSUPPORTED, "slant");
    assert_fails(vxk_scan_from_vectors((const double *)vectors, 2, VXK_VECTORS_CONE, &scan),
                 VXK_ERR_UNSUPPORTED, "view 1 has pixels of 0.5 x 0.4");
    assert_ok(vxk_scan_from_vectors(vectors[0], 1, VXK_VECTORS_CONE, &scan));
    vxk_image *stack = test_image(NULL, test_centred(4, 4, 1, 1), NULL);
    assert_fails(vxk_phantom_project(stack, NULL, 0, scan), VXK_ERR_ARG,
                 "pixels of 0.4 x 0.4, but the projections have 1 x 1");
    vxk_image_release(stack);
    vxk_scan_release(scan);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, matrices_of_any_scale_give_their_views_back);
    tcase_add_test(tc, vectors_put_each_ray_on_its_pixel);
    tcase_add_test(tc, what_a_view_cannot_hold_is_named);
}
