/* Placing views whose beads are known, against the transforms that made them. */
#include "clouds.h"

enum {
    MOST_VIEWS = 6
};
static const double NOISE = 0.15;
static const char *const NAMES[MOST_VIEWS] = {"A", "B", "C", "D", "E", "F"};

static cloud beads, seen[MOST_VIEWS];
static vxk_transform truths[MOST_VIEWS];
static vxk_source source = {.struct_size = sizeof source,
                            .desc = {.type = VXK_U8, .size = {SIZE, SIZE, SIZE}}};
static vxk_bead_view views[MOST_VIEWS];
static vxk_aligned_view results[MOST_VIEWS];
static vxk_view_link links[MOST_VIEWS * MOST_VIEWS];
static size_t link_count;
static uint64_t state = 1;

static void set_view(int v, vxk_transform truth)
{
    truths[v] = truth;
    see_beads(&seen[v], &beads, &truth, NOISE, &state);
    views[v] = (vxk_bead_view){.struct_size = sizeof *views,
                               .name = NAMES[v],
                               .source = &source,
                               .beads = seen[v].points[0],
                               .bead_count = seen[v].count};
}

static void start_scene(size_t count, double width)
{
    scatter_beads(&beads, count, width, SIZE, &state);
    set_view(0, vxk_transform_identity());
    test_take_warnings();
}

static void align(size_t count, vxk_align_views_opts opts)
{
    vxk_view_alignment *alignment;
    opts.struct_size = sizeof opts;
    assert_ok(vxk_align_views(NULL, views, count, &opts, &alignment));
    for (size_t v = 0; v < count; v++) {
        results[v].struct_size = sizeof *results;
        assert_ok(vxk_view_alignment_view(alignment, v, &results[v]));
    }
    link_count = vxk_view_alignment_link_count(alignment);
    for (size_t l = 0; l < link_count; l++) {
        links[l].struct_size = sizeof *links;
        assert_ok(vxk_view_alignment_link(alignment, l, &links[l]));
    }
    assert_fails(vxk_view_alignment_link(alignment, link_count, links), VXK_ERR_ARG, "no link");
    vxk_view_alignment_release(alignment);
}

static void assert_placed(int v, double tolerance)
{
    ck_assert_uint_eq(results[v].doubts, 0);
    ck_assert_double_lt(pose_error(&results[v].transform, &truths[v], &beads), tolerance);
}

static void assert_unplaced(int v, vxk_view_doubt doubt, const char *words)
{
    ck_assert_uint_eq(results[v].doubts, doubt);
    ck_assert(!results[v].placed && isnan(results[v].transform.m[1][3]));
    assert_warned(words);
}

/* Adds beads that only these two views see, where `between` takes them. */
static void add_shared_beads(int first, int second, const vxk_transform *between, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double *here = seen[first].points[seen[first].count++];
        double *there = seen[second].points[seen[second].count++];
        for (int a = 0; a < 3; a++)
            here[a] = SIZE * test_uniform(&state);
        vxk_transform_point(between, here, there);
        for (int a = 0; a < 3; a++)
            there[a] += 2 * NOISE * (2 * test_uniform(&state) - 1);
    }
    views[first].bead_count = seen[first].count;
    views[second].bead_count = seen[second].count;
}

static void link_truly(int first, int second, size_t count)
{
    vxk_transform between;
    assert_ok(vxk_transform_invert(&truths[first], &between));
    between = vxk_transform_compose(&truths[second], &between);
    add_shared_beads(first, second, &between, count);
}

/* Views without any beads yet, at even angles. */
static void start_empty_ring(int count)
{
    start_scene(0, SIZE);
    for (int v = 1; v < count; v++)
        set_view(v, pose_at(360.0 * v / count, 1 + 0.01 * v));
    scatter_beads(&beads, 200, SIZE, SIZE, &state); /* To measure errors at. */
}

START_TEST(a_ring_closes_in_any_order)
{
    static const int order[6] = {3, 5, 0, 4, 1, 2};
    start_empty_ring(6);
    for (int v = 0; v < 6; v++)
        link_truly(v, (v + 1) % 6, 100);
    align(6, (vxk_align_views_opts){0});
    assert_no_warning();
    ck_assert_uint_eq(link_count, 6);
    for (int v = 0; v < 6; v++) {
        assert_placed(v, 0.15); /* One link alone is good to 0.06. */
        /* The noise is 0.3. A chain would leave all its error in the last link. */
        ck_assert(links[v].state == VXK_VIEW_LINK_USED && links[v].residual < 0.32);
    }

    vxk_bead_view in_order[6];
    vxk_aligned_view before[6];
    memcpy(in_order, views, sizeof in_order);
    memcpy(before, results, sizeof before);
    for (int v = 0; v < 6; v++)
        views[v] = in_order[order[v]];
    align(6, (vxk_align_views_opts){0});
    for (int v = 0; v < 6; v++) {
        const vxk_transform again =
            vxk_transform_compose(&results[v].transform, &before[order[0]].transform);
        ck_assert_double_lt(pose_error(&again, &before[order[v]].transform, &beads), 0.005);
    }
}
END_TEST

START_TEST(the_uncertainty_is_the_size_of_the_error)
{
    double squares = 0;
    for (int trial = 0; trial < 16; trial++) {
        start_scene(150, SIZE);
        for (int v = 1; v < 4; v++)
            set_view(v, pose_at(80 * v, _i ? 1 : 1.02));
        align(4, (vxk_align_views_opts){.model = _i});
        squares +=
            pow(pose_error(&results[3].transform, &truths[3], &beads) / results[3].uncertainty, 2);
    }
    /* These trials give this mean to about a tenth. */
    ck_assert_double_eq_tol(sqrt(squares / 16), 1, 0.3);
}
END_TEST

/* Four views at 0, 60, 120 and 200 degrees. A and C see different halves of the true beads, and
 * only false ones link them. */
static void align_with_false_link(double degrees)
{
    const vxk_transform wrong = pose_at(degrees, 1);
    start_scene(200, SIZE);
    set_view(1, pose_at(60, 1));
    set_view(3, pose_at(200, 1));
    beads.count = 100;
    set_view(0, vxk_transform_identity());
    memmove(beads.points, beads.points + 100, 100 * sizeof *beads.points);
    set_view(2, pose_at(120, 1));
    add_shared_beads(0, 2, &wrong, 70);
    align(4, (vxk_align_views_opts){0});
    ck_assert_uint_eq(link_count, 6);
}

START_TEST(a_link_that_is_slightly_wrong_is_a_doubt)
{
    align_with_false_link(123);
    ck_assert_uint_eq(results[2].doubts, VXK_VIEW_DOUBT_IMPRECISE);
    assert_warned("links disagree");
}
END_TEST

START_TEST(a_wrong_link_is_outvoted)
{
    align_with_false_link(_i ? 17 : 127);
    for (size_t l = 0; l < link_count; l++)
        ck_assert_int_eq(links[l].state == VXK_VIEW_LINK_DROPPED,
                         links[l].views[0] == 0 && links[l].views[1] == 2);
    for (int v = 0; v < 4; v++)
        assert_placed(v, 0.25);
}
END_TEST

START_TEST(a_wrong_link_without_a_majority_is_a_doubt)
{
    const vxk_transform wrong = pose_at(17, 1);
    start_empty_ring(3);
    link_truly(0, 1, 80);
    link_truly(1, 2, 80);
    add_shared_beads(0, 2, &wrong, 100);
    align(3, (vxk_align_views_opts){0});
    ck_assert(results[2].placed && results[2].doubts == VXK_VIEW_DOUBT_CONFLICT);
    assert_warned("C is doubtful");
}
END_TEST

static vxk_transform shift_by(double x)
{
    vxk_transform shift = vxk_transform_identity();
    shift.m[0][3] = x;
    return shift;
}

START_TEST(tiles_are_placed_through_their_neighbours)
{
    start_scene(2400, 3.1 * SIZE);
    for (int v = 1; v < 4; v++)
        set_view(v, shift_by(-0.7 * SIZE * v));
    align(4, (vxk_align_views_opts){.model = _i});
    ck_assert_uint_eq(link_count, 3);
    for (int v = 0; v < 4; v++) /* Each link has 150 pairs, and the errors' lever is 300 long. */
        assert_placed(v, 0.5);

    views[1] = views[3];
    align(3, (vxk_align_views_opts){0});
    assert_unplaced(1, VXK_VIEW_DOUBT_DETACHED, "D is not placed: it matches C");
    ck_assert(link_count == 1 && links[0].state == VXK_VIEW_LINK_DETACHED);
}
END_TEST

START_TEST(a_few_beads_in_one_corner_are_a_doubt)
{
    start_scene(0, SIZE);
    scatter_beads(&beads, 40, 20, 20, &state);
    for (size_t i = 0; i < beads.count; i++)
        beads.points[i][1] /= 5;
    set_view(0, vxk_transform_identity());
    set_view(1, pose_at(2, 1.05));
    align(2, (vxk_align_views_opts){0});
    ck_assert(results[1].placed && results[1].doubts == VXK_VIEW_DOUBT_IMPRECISE);
    assert_warned("B is doubtful: its place is known only to");
}
END_TEST

START_TEST(a_mirror_is_named_and_can_be_declared)
{
    start_scene(300, SIZE);
    set_view(1, mirrored(pose_at(180, 1.01)));
    set_view(2, pose_at(60, 1));
    align(3, (vxk_align_views_opts){0});
    assert_unplaced(1, VXK_VIEW_DOUBT_MIRRORED,
                    "B is not placed: its beads match those of A only in a mirror");
    assert_placed(2, 0.2);
    views[1].mirrored = 1;
    align(3, (vxk_align_views_opts){0});
    assert_placed(1, 0.2);
    views[1].start = &truths[1]; /* Which mirrors already. */
    align(3, (vxk_align_views_opts){0});
    assert_placed(1, 0.2);
    views[1].start = NULL;
    views[1].mirrored = 0;
    views[0].mirrored = views[2].mirrored = 1;
    align(3, (vxk_align_views_opts){0});
    assert_placed(1, 0.2);
    assert_placed(2, 0.2);
}
END_TEST

START_TEST(a_missing_calibration_is_named_and_can_be_given)
{
    const vxk_transform to_voxels = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 0.25, 0}}};
    start_scene(300, SIZE);
    set_view(1, pose_at(60, 1));
    source.desc.size[2] = SIZE / 4;
    for (int v = 0; v < 2; v++)
        for (size_t i = 0; i < seen[v].count; i++)
            seen[v].points[i][2] /= 4;
    align(2, (vxk_align_views_opts){0});
    assert_unplaced(1, VXK_VIEW_DOUBT_CALIBRATION, "a step along z of about 4 pixels, not 1");

    for (int v = 0; v < 2; v++)
        memcpy(views[v].spacing, (double[]){0.5, 0.5, 2}, sizeof views[v].spacing);
    align(2, (vxk_align_views_opts){0});
    vxk_transform from_voxels;
    assert_ok(vxk_transform_invert(&to_voxels, &from_voxels));
    results[1].transform = vxk_transform_compose(&results[1].transform, &to_voxels);
    results[1].transform = vxk_transform_compose(&from_voxels, &results[1].transform);
    assert_placed(1, 0.2);
}
END_TEST

START_TEST(a_start_settles_a_lattice)
{
    const vxk_transform near = pose_at(91, 1);
    start_scene(0, SIZE);
    lay_lattice(&beads, 14);
    set_view(0, vxk_transform_identity());
    set_view(1, pose_at(90, 1));
    views[1].start = &near;
    align(2, (vxk_align_views_opts){0});
    assert_unplaced(1, VXK_VIEW_DOUBT_AMBIGUOUS, "regular lattice");
    align(2, (vxk_align_views_opts){.search_distance = 5});
    assert_placed(1, 0.2);
}
END_TEST

START_TEST(coplanar_beads_need_a_rigid_model_and_a_start)
{
    const vxk_transform near = pose_at(28, 1);
    start_scene(150, SIZE);
    for (size_t i = 0; i < beads.count; i++)
        beads.points[i][2] = SIZE / 2.0;
    set_view(0, vxk_transform_identity());
    set_view(1, pose_at(30, 1));
    for (int model = 0; model < 2; model++) {
        align(2, (vxk_align_views_opts){.model = model});
        ck_assert_uint_eq(results[1].doubts, VXK_VIEW_DOUBT_COPLANAR);
        assert_warned("B is doubtful: the beads that place it are coplanar");
    }
    views[1].start = &near;
    align(2, (vxk_align_views_opts){.model = VXK_VIEW_MODEL_RIGID, .search_distance = 10});
    assert_placed(1, 0.2);
}
END_TEST

START_TEST(a_rigid_model_doubts_a_stretched_view)
{
    start_scene(300, SIZE);
    set_view(1, pose_at(90, 1.08));
    align(2, (vxk_align_views_opts){.model = VXK_VIEW_MODEL_RIGID});
    ck_assert(results[1].doubts & VXK_VIEW_DOUBT_MISFIT);
    assert_warned("use the affine model");
    align(2, (vxk_align_views_opts){0});
    assert_placed(1, 0.2);
}
END_TEST

START_TEST(false_beads_at_the_end_of_the_list_do_not_hide_the_true)
{
    start_scene(70, SIZE);
    set_view(1, pose_at(90, 1));
    for (int v = 0; v < 2; v++) {
        for (size_t i = 3 * seen[v].count; i < 3 * (size_t)MOST_BEADS; i++)
            seen[v].points[i / 3][i % 3] = SIZE * test_uniform(&state);
        views[v].bead_count = MOST_BEADS;
    }
    align(2, (vxk_align_views_opts){0});
    assert_placed(1, 0.4);
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    vxk_view_alignment *alignment;
    const vxk_transform flat = {0};
    start_scene(100, SIZE);
    set_view(1, pose_at(90, 1));
    views[0].bead_count = 3;
    align(2, (vxk_align_views_opts){0});
    assert_unplaced(1, VXK_VIEW_DOUBT_FEW_POINTS, "A has 3 beads");
    assert_fails(vxk_align_views(NULL, views, 1, NULL, &alignment), VXK_ERR_ARG, "from 2 to 256");
    views[1].start = &flat;
    assert_fails(vxk_align_views(NULL, views, 2, NULL, &alignment), VXK_ERR_ARG, "the start of B");
    views[1].spacing[0] = 1;
    assert_fails(vxk_align_views(NULL, views, 2, NULL, &alignment), VXK_ERR_ARG, "0 along y");
    views[1].beads = NULL;
    assert_fails(vxk_align_views(NULL, views, 2, NULL, &alignment), VXK_ERR_ARG, "brings no beads");
    ck_assert_ptr_null(alignment);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_ring_closes_in_any_order);
    tcase_add_loop_test(tc, the_uncertainty_is_the_size_of_the_error, 0, 2);
    tcase_add_loop_test(tc, a_wrong_link_is_outvoted, 0, 2);
    tcase_add_test(tc, a_link_that_is_slightly_wrong_is_a_doubt);
    tcase_add_test(tc, a_wrong_link_without_a_majority_is_a_doubt);
    tcase_add_loop_test(tc, tiles_are_placed_through_their_neighbours, 0, 2);
    tcase_add_test(tc, a_few_beads_in_one_corner_are_a_doubt);
    tcase_add_test(tc, a_mirror_is_named_and_can_be_declared);
    tcase_add_test(tc, a_missing_calibration_is_named_and_can_be_given);
    tcase_add_test(tc, a_start_settles_a_lattice);
    tcase_add_test(tc, coplanar_beads_need_a_rigid_model_and_a_start);
    tcase_add_test(tc, a_rigid_model_doubts_a_stretched_view);
    tcase_add_test(tc, false_beads_at_the_end_of_the_list_do_not_hide_the_true);
    tcase_add_test(tc, bad_arguments_are_refused);
}
