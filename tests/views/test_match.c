/* Point matching, against the transforms and identities that made the clouds. */
#include "clouds.h"
#include "common/ops/views/tree.h"

static const double NOISE = 0.15; /* So a pair lies 0.4 apart, as a root mean square. */

static cloud beads, fixed, moving;
static int64_t partners[MOST_BEADS];

static vxk_match_result match_with(vxk_match_opts opts)
{
    vxk_match_result result = {.struct_size = sizeof result};
    opts.struct_size = sizeof opts;
    assert_ok(vxk_match_points(fixed.points[0], fixed.count, moving.points[0], moving.count, &opts,
                               partners, &result));
    return result;
}

static void see_both(const vxk_transform *pose, uint64_t *state)
{
    const vxk_transform identity = vxk_transform_identity();
    see_beads(&fixed, &beads, &identity, NOISE, state);
    see_beads(&moving, &beads, pose, NOISE, state);
}

static void assert_refused(vxk_match_opts opts, vxk_view_doubt doubt, const char *words)
{
    test_take_warnings();
    const vxk_match_result result = match_with(opts);
    ck_assert_uint_eq(result.doubts, doubt);
    ck_assert(result.pairs == 0 && isnan(result.transform.m[0][0]) && partners[0] == -1);
    assert_warned(words);
}

START_TEST(the_tree_finds_what_a_full_search_does)
{
    static vxki_tree_entry entries[500], original[500];
    uint64_t state = 1;
    vxki_tree tree = {.entries = entries, .count = 500, .axes = _i ? 6 : 3};
    for (int i = 0; i < tree.count; i++) {
        entries[i].index = i;
        for (int a = 0; a < tree.axes; a++) /* Many equal coordinates. */
            entries[i].at[a] = floor(9 * test_uniform(&state));
    }
    memcpy(original, entries, sizeof entries);
    vxki_tree_arrange(&tree);
    for (int trial = 0; trial < 100; trial++) {
        double at[6];
        vxki_neighbour nearest[4];
        for (int a = 0; a < 6; a++)
            at[a] = 11 * test_uniform(&state) - 1;
        vxki_tree_nearest(&tree, at, INFINITY, 4, nearest);
        int nearer = 0;
        for (int i = 0; i < tree.count; i++) {
            double square = 0;
            for (int a = 0; a < tree.axes; a++)
                square += pow(original[i].at[a] - at[a], 2);
            nearer += sqrt(square) < nearest[3].distance - 1e-9;
            if (i == nearest[3].index)
                ck_assert_double_eq_tol(sqrt(square), nearest[3].distance, 1e-9);
        }
        ck_assert(nearest[3].index >= 0 && nearer <= 3);
    }
}
END_TEST

START_TEST(clouds_match_at_any_turn_and_density)
{
    static const size_t counts[] = {40, 300, 2900};
    uint64_t state = (uint64_t)_i;
    const vxk_transform pose = pose_at(360 * test_uniform(&state), _i % 2 ? 1.07 : 1);
    scatter_beads(&beads, counts[_i % 3], SIZE, SIZE, &state);
    see_both(&pose, &state);
    const vxk_match_result result = match_with((vxk_match_opts){.model = !(_i % 2)});
    int64_t shared = 0, right = 0;
    for (size_t f = 0; f < fixed.count; f++)
        for (size_t m = 0; m < moving.count && fixed.origins[f] >= 0; m++) {
            shared += fixed.origins[f] == moving.origins[m];
            right += fixed.origins[f] == moving.origins[m] && partners[f] == (int64_t)m;
        }
    ck_assert_uint_eq(result.doubts, 0);
    /* Beads within a few times the noise of each other cannot be told apart. */
    ck_assert_double_ge((double)right, 0.9 * (double)shared);
    ck_assert_double_ge((double)right, 0.99 * (double)result.pairs);
    /* Four points' worth of unknowns leave 0.4 * sqrt(4 / pairs); this allows 2.5 times that. */
    ck_assert_double_lt(pose_error(&result.transform, &pose, &beads), 2 / sqrt((double)shared));
}
END_TEST

START_TEST(exact_points_match_in_any_unit_and_place)
{
    uint64_t state = 3;
    const double unit = _i ? 1e-7 : 1e5;
    const vxk_transform pose = pose_at(200, 1);
    scatter_beads(&fixed, 6, SIZE, SIZE, &state);
    moving.count = fixed.count;
    for (size_t i = 0; i < fixed.count; i++) {
        vxk_transform_point(&pose, fixed.points[i], moving.points[5 - i]);
        for (int a = 0; a < 3; a++) {
            fixed.points[i][a] = unit * (fixed.points[i][a] + 1e6);
            moving.points[5 - i][a] *= unit;
        }
    }
    const vxk_match_result result = match_with((vxk_match_opts){0});
    ck_assert(result.doubts == 0 && result.residual < 1e-6 * unit);
    for (int i = 0; i < 6; i++)
        ck_assert_int_eq(partners[i], 5 - i);
}
END_TEST

START_TEST(unrelated_clouds_do_not_match)
{
    uint64_t state = 100 + (uint64_t)_i;
    for (size_t count = 6; count < 500; count += count / 2) {
        const double depth = _i == 0 ? 0 : SIZE; /* Points in a plane meet more easily. */
        scatter_beads(&fixed, count, SIZE, depth, &state);
        scatter_beads(&moving, count, SIZE, depth, &state);
        assert_refused((vxk_match_opts){0}, VXK_VIEW_DOUBT_NO_MATCH, "no better than unrelated");
    }
}
END_TEST

START_TEST(a_lattice_needs_a_search_distance)
{
    uint64_t state = 4;
    const vxk_transform pose = pose_at(1, 1);
    lay_lattice(&beads, 14);
    see_both(&pose, &state);
    assert_refused((vxk_match_opts){0}, VXK_VIEW_DOUBT_AMBIGUOUS, "lattice");
    assert_refused((vxk_match_opts){.search_distance = 20}, VXK_VIEW_DOUBT_AMBIGUOUS, "lattice");
    const vxk_match_result result = match_with((vxk_match_opts){.search_distance = 6});
    ck_assert_uint_eq(result.doubts, 0);
    ck_assert_double_lt(pose_error(&result.transform, &pose, &beads), 0.15);
}
END_TEST

START_TEST(a_mirror_must_be_declared)
{
    uint64_t state = 5;
    vxk_transform pose = mirrored(pose_at(70, 1));
    /* So dense that the beads near one plane match without the mirror. */
    scatter_beads(&beads, _i ? 2900 : 100, SIZE, SIZE, &state);
    see_both(&pose, &state);
    assert_refused((vxk_match_opts){0}, VXK_VIEW_DOUBT_MIRRORED, "handedness");
    const vxk_match_result result = match_with((vxk_match_opts){.mirrored = 1, .model = _i});
    ck_assert_uint_eq(result.doubts, 0);
    ck_assert_double_lt(pose_error(&result.transform, &pose, &beads), 0.3);
    pose = pose_at(70, 1);
    see_both(&pose, &state);
    assert_refused((vxk_match_opts){.mirrored = 1}, VXK_VIEW_DOUBT_MIRRORED, "handedness");
}
END_TEST

START_TEST(points_in_a_plane_match_with_a_doubt)
{
    uint64_t state = 6;
    const vxk_transform pose = pose_at(40, 1);
    scatter_beads(&fixed, 80, SIZE, 0, &state);
    moving.count = fixed.count;
    for (size_t i = 0; i < fixed.count; i++)
        vxk_transform_point(&pose, fixed.points[i], moving.points[i]);
    test_take_warnings();
    const vxk_match_result result = match_with((vxk_match_opts){0});
    ck_assert(result.doubts == VXK_VIEW_DOUBT_COPLANAR && result.pairs == 80);
    assert_warned("coplanar");
    test_assert_transform(result.transform, pose, 1e-3); /* Rigid across the plane. */
}
END_TEST

START_TEST(degenerate_points_are_refused)
{
    vxk_match_result result = {.struct_size = sizeof result};
    memset(fixed.points, 0, sizeof fixed.points);
    memset(moving.points, 0, sizeof moving.points);
    fixed.count = moving.count = 5;
    assert_refused((vxk_match_opts){0}, VXK_VIEW_DOUBT_FEW_POINTS, "have 5 and 5");
    fixed.count = moving.count = 50; /* All at one place, and then on a line. */
    assert_refused((vxk_match_opts){0}, VXK_VIEW_DOUBT_NO_MATCH, "");
    for (int i = 0; i < 50; i++)
        fixed.points[i][0] = moving.points[i][0] = i * i;
    assert_refused((vxk_match_opts){0}, VXK_VIEW_DOUBT_NO_MATCH, "");
    moving.points[7][1] = NAN;
    assert_fails(vxk_match_points(fixed.points[0], 50, moving.points[0], 50, NULL, NULL, &result),
                 VXK_ERR_DATA, "index 7 of the moving cloud");
    assert_fails(vxk_match_points(fixed.points[0], 1 << 21, NULL, 0, NULL, NULL, &result),
                 VXK_ERR_ARG, "at most");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, the_tree_finds_what_a_full_search_does, 0, 2);
    tcase_add_loop_test(tc, clouds_match_at_any_turn_and_density, 0, 12);
    tcase_add_loop_test(tc, exact_points_match_in_any_unit_and_place, 0, 2);
    tcase_add_loop_test(tc, unrelated_clouds_do_not_match, 0, 3);
    tcase_add_test(tc, a_lattice_needs_a_search_distance);
    tcase_add_loop_test(tc, a_mirror_must_be_declared, 0, 2);
    tcase_add_test(tc, points_in_a_plane_match_with_a_doubt);
    tcase_add_test(tc, degenerate_points_are_refused);
}
