/* Registration of generated pairs, whose true transform is known. */
#include "support/registration.h"

enum {
    SIZE = PHANTOM_SIZE
};
static const double VOXEL = 64.0 / SIZE, ORIGIN[3] = {0, 0, 0};

static vxk_transform usual_motion(void)
{
    return vxk_transform_rigid((double[]){0.25, -0.2, 0.3}, ORIGIN, (double[]){-14, 9, 12});
}

/* Half a voxel is what the phantom's speckle allows. */
static vxk_register_result recovers(vxk_context *ctx, const vxk_image *fixed,
                                    const vxk_image *moving, vxk_transform truth,
                                    vxk_register_opts o)
{
    vxk_image *view = test_moved(moving, &truth);
    const vxk_register_result result = test_register(ctx, fixed, view, o);
    ck_assert_double_lt(test_transform_distance(&result.transform, &truth, 12), VOXEL / 2);
    vxk_image_release(view);
    return result;
}

START_TEST(finds_a_large_motion_and_trusts_it)
{
    phantom_pair p = phantom_pair_open(_i);
    const vxk_register_result result =
        recovers(p.ctx, p.ultrasound, p.mr, usual_motion(), (vxk_register_opts){0});
    ck_assert_int_eq(result.verdict, VXK_VERDICT_TRUSTED);
    ck_assert_double_gt(result.overlap, 0.9);
    phantom_pair_close(&p);
}
END_TEST

/* The search is the same for all, so these start near the answer to save time. */
static const vxk_register_opts LOCAL = {.search_distance = -1, .search_degrees = -1};

static vxk_transform small_motion(void)
{
    return vxk_transform_rigid((double[]){0.03, -0.04, 0.02}, ORIGIN, (double[]){1.5, -1, 0.7});
}

START_TEST(intensity_metrics_and_wider_models_find_their_motion)
{
    phantom_pair p = phantom_pair_open(_i);
    vxk_register_opts o = LOCAL;
    vxk_transform truth = small_motion();
    o.metric = VXK_METRIC_MI;
    ck_assert_int_eq(recovers(p.ctx, p.mr, p.mr, truth, o).verdict, VXK_VERDICT_UNCHECKED);

    for (int i = 0; i < 9; i++)
        truth.m[i / 3][i % 3] *= 1.06;
    o.metric = VXK_METRIC_NCC;
    o.model = VXK_MODEL_SIMILARITY;
    recovers(p.ctx, p.mr, p.mr, truth, o);

    truth.m[0][1] += 0.05;
    truth.m[2][2] -= 0.1;
    o.metric = VXK_METRIC_ORIENTATION;
    o.model = VXK_MODEL_AFFINE;
    recovers(p.ctx, p.ultrasound, p.mr, truth, o);
    phantom_pair_close(&p);
}
END_TEST

START_TEST(starts_bring_a_distant_image_within_reach)
{
    phantom_pair p = phantom_pair_open(_i);
    vxk_register_opts o = LOCAL;
    const vxk_transform small = small_motion();
    const vxk_transform far =
        vxk_transform_rigid((double[]){2, 1, 0}, ORIGIN, (double[]){500, 0, -300});
    o.start = &far;
    recovers(p.ctx, p.mr, p.ultrasound, vxk_transform_compose(&far, &small), o);

    vxk_transform shifted = small;
    shifted.m[1][3] = 900;
    o = LOCAL;
    o.align_centres = 1;
    recovers(p.ctx, p.mr, p.mr, shifted, o);

    vxk_register_result result = {.struct_size = sizeof result};
    vxk_image *away = test_moved(p.mr, &shifted);
    o = (vxk_register_opts){.struct_size = sizeof o, .search_distance = 5, .search_degrees = 5};
    assert_fails(vxk_register(p.ctx, p.ultrasound, away, &o, &result), VXK_ERR_DATA,
                 "do not overlap");
    vxk_image_release(away);
    phantom_pair_close(&p);
}
END_TEST

START_TEST(flat_images_turn_all_the_way_within_their_oblique_plane)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *volumes[2], *slices[2];
    const vxk_transform tilt = vxk_transform_rigid((double[]){0.4, 0.7, 0}, ORIGIN, ORIGIN);
    assert_ok(vxk_registration_phantom(96, 2, &volumes[0], &volumes[1]));
    for (int i = 0; i < 2; i++) {
        vxk_image *crop;
        assert_ok(vxk_image_crop(volumes[i], (int64_t[]){0, 0, 48}, (int64_t[]){96, 96, 1}, &crop));
        slices[i] = test_moved(crop, &tilt);
        vxk_image_release(crop);
    }
    double turn[3] = {0, 0, 2.5}, shift[3] = {6, -9, 0};
    vxk_transform_point(&tilt, turn, turn);
    vxk_transform_point(&tilt, shift, shift);
    recovers(ctx, slices[0], slices[1], vxk_transform_rigid(turn, ORIGIN, shift),
             (vxk_register_opts){.search_degrees = 180});
    for (int i = 0; i < 2; i++) {
        vxk_image_release(volumes[i]);
        vxk_image_release(slices[i]);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(unrelated_images_are_doubted)
{
    phantom_pair p = phantom_pair_open(0);
    vxk_image *other[2];
    assert_ok(vxk_registration_phantom(SIZE, 7, &other[0], &other[1]));
    const int32_t verdict =
        test_register(p.ctx, p.ultrasound, other[1], (vxk_register_opts){0}).verdict;
    ck_assert(verdict == VXK_VERDICT_AMBIGUOUS || verdict == VXK_VERDICT_LOW_OVERLAP);
    /* Without a search there is no rival, and chance alone must tell. */
    vxk_register_opts o = LOCAL;
    for (o.metric = VXK_METRIC_ORIENTATION; o.metric <= VXK_METRIC_NCC; o.metric++) {
        const vxk_register_result result = test_register(p.ctx, p.mr, other[1], o);
        ck_assert(result.doubts & VXK_DOUBT_CHANCE);
        ck_assert_int_ne(result.verdict, VXK_VERDICT_UNCHECKED);
    }
    vxk_image_release(other[0]);
    vxk_image_release(other[1]);
    phantom_pair_close(&p);
}
END_TEST

START_TEST(a_head_that_fits_better_upside_down_is_doubted)
{
    vxk_context *ctx = test_open(0);
    vxk_ellipsoid parts[VXK_SHEPP_LOGAN_COUNT];
    const vxk_image_desc desc = {
        .type = VXK_F32, .size = {40, 48, 56}, .geometry.origin = {-19.5, -23.5, -27.5}};
    vxk_image *head = test_image(ctx, desc, NULL);
    assert_ok(vxk_shepp_logan(VXK_SHEPP_LOGAN_MODIFIED, 24, parts));
    assert_ok(vxk_phantom_draw(head, parts, VXK_SHEPP_LOGAN_COUNT));
    const vxk_transform upside_down =
        vxk_transform_rigid((double[]){acos(-1), 0, 0}, ORIGIN, ORIGIN);
    vxk_register_opts o = {
        .padding = VXK_PADDING_NONE, .search_distance = 10, .search_degrees = 10};
    ck_assert_int_ne(test_register(ctx, head, head, o).verdict, VXK_VERDICT_AMBIGUOUS);
    o.start = &upside_down;
    const vxk_register_result result = test_register(ctx, head, head, o);
    ck_assert_int_eq(result.verdict, VXK_VERDICT_AMBIGUOUS);
    ck_assert_double_lt(result.margin, 1);
    ck_assert(result.doubts & (VXK_DOUBT_BETTER_ELSEWHERE | VXK_DOUBT_MIRRORED));
    ck_assert_double_lt(test_transform_distance(&result.transform, &upside_down, 12), 4);
    vxk_image_release(head);
    vxk_context_release(ctx);
}
END_TEST

/* The same voxels at the same places in the world, stored with the axes in another order. */
static vxk_image *restored(const vxk_image *image, const int order[3], int flips)
{
    const vxk_image_desc old = vxk_image_describe(image);
    vxk_image_desc desc = old;
    double *from = test_values(image), *to = test_alloc(test_voxels(image), sizeof *to);
    for (int a = 0; a < 3; a++)
        for (int r = 0; r < 3; r++) {
            const double along = old.geometry.direction[r][order[a]];
            desc.geometry.direction[r][a] = flips >> a & 1 ? -along : along;
            desc.geometry.origin[r] += flips >> a & 1 ? along * VOXEL * (SIZE - 1) : 0;
        }
    for (int v = 0; v < SIZE * SIZE * SIZE; v++) {
        int source[3];
        for (int a = 0, rest = v; a < 3; a++, rest /= SIZE)
            source[order[a]] = flips >> a & 1 ? SIZE - 1 - rest % SIZE : rest % SIZE;
        to[v] = from[(source[2] * SIZE + source[1]) * SIZE + source[0]];
    }
    vxk_image *result = test_image(NULL, desc, to);
    free(from);
    free(to);
    return result;
}

START_TEST(all_48_axis_orders_agree_in_the_world)
{
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    phantom_pair p = phantom_pair_open(0);
    for (int layout = 0; layout < 48; layout += 2) {
        vxk_image *fixed = restored(p.ultrasound, orders[layout / 8], layout % 8);
        vxk_image *moving = restored(p.mr, orders[5 - layout / 8], 7 - layout % 8);
        recovers(p.ctx, fixed, moving, small_motion(), LOCAL);
        vxk_image_release(fixed);
        vxk_image_release(moving);
    }
    phantom_pair_close(&p);
}
END_TEST

START_TEST(the_unit_of_length_does_not_matter)
{
    phantom_pair p = phantom_pair_open(_i);
    const vxk_transform truth = small_motion();
    const vxk_transform usual = recovers(p.ctx, p.ultrasound, p.mr, truth, LOCAL).transform;
    for (int power = -3; power <= 3; power += 6) {
        const double unit = pow(10, power);
        const vxk_transform scale = {{{unit, 0, 0, 0}, {0, unit, 0, 0}, {0, 0, unit, 0}}};
        const vxk_transform both = vxk_transform_compose(&scale, &truth);
        vxk_image *fixed = test_moved(p.ultrasound, &scale), *moving = test_moved(p.mr, &both);
        vxk_transform found = test_register(p.ctx, fixed, moving, LOCAL).transform;
        for (int r = 0; r < 3; r++)
            found.m[r][3] /= unit;
        ck_assert_double_lt(test_transform_distance(&found, &usual, 12),
                            1e-3 * 24); /* Relative to the cube. */
        vxk_image_release(fixed);
        vxk_image_release(moving);
    }
    phantom_pair_close(&p);
}
END_TEST

START_TEST(a_prepared_image_gives_the_same_bits_with_less_work)
{
    phantom_pair p = phantom_pair_open(_i);
    const vxk_transform truth = small_motion();
    vxk_image *sweep = test_moved(p.ultrasound, &truth);
    const vxk_register_result once = test_register(p.ctx, p.mr, sweep, LOCAL);
    const uint64_t launches = test_counters(p.ctx).launches;

    vxk_prepared *prepared;
    vxk_register_opts o = LOCAL;
    o.struct_size = sizeof o;
    assert_ok(vxk_prepared_create(p.ctx, p.mr, &o, &prepared));
    assert_ok(vxk_fill(p.ctx, p.mr, 0)); /* It keeps its own copy. */
    for (int round = 0; round < 2; round++) {
        vxk_register_result again = {.struct_size = sizeof again};
        vxk_context_reset_counters(p.ctx);
        assert_ok(vxk_register_prepared(prepared, sweep, &o, &again));
        ck_assert_mem_eq(&again, &once, sizeof once);
        ck_assert_uint_lt(test_counters(p.ctx).launches, launches);
    }
    vxk_prepared_release(prepared);
    vxk_image_release(sweep);
    phantom_pair_close(&p);
}
END_TEST

static int stop_halfway(void *calls, double fraction)
{
    ++*(int *)calls;
    return fraction > 0.5;
}

START_TEST(failures_and_cancelling_leave_nothing_behind)
{
    phantom_pair p = phantom_pair_open(_i);
    int calls = 0;
    vxk_register_result result = {.struct_size = sizeof result};
    vxk_register_opts o = LOCAL;
    o.struct_size = sizeof o;
    o.progress = stop_halfway;
    o.progress_user = &calls;
    assert_fails(vxk_register(p.ctx, p.ultrasound, p.mr, &o, &result), VXK_ERR_CANCELLED,
                 "cancelled");
    ck_assert_int_gt(calls, 1);
    o.progress = NULL;
    const uint64_t held = test_counters(p.ctx).bytes_in_use;
    for (uint64_t nth = 1; nth < 60; nth += 3) {
        assert_ok(vxk_context_inject_failure(p.ctx, VXK_FAULT_ALLOCATION, nth));
        assert_fails(vxk_register(p.ctx, p.ultrasound, p.mr, &o, &result), VXK_ERR_MEMORY,
                     "injected");
        ck_assert_uint_eq(test_counters(p.ctx).bytes_in_use, held);
    }

    const vxk_transform singular = {{{1, 0, 0, 0}, {1, 0, 0, 0}, {0, 0, 1, 0}}};
    o.start = &singular;
    assert_fails(vxk_register(p.ctx, p.ultrasound, p.mr, &o, &result), VXK_ERR_ARG, "singular");
    o.search_degrees = 200;
    assert_fails(vxk_register(p.ctx, p.ultrasound, p.mr, &o, &result), VXK_ERR_ARG, "at most 180");
    assert_fails(vxk_register(p.ctx, p.ultrasound, p.mr, NULL, NULL), VXK_ERR_ARG, "result");
    phantom_pair_close(&p);
}
END_TEST

START_TEST(fits_recover_the_transform_of_exact_points)
{
    uint64_t seed = 11;
    for (int trial = 0; trial < 90; trial++) {
        const vxk_model model = (vxk_model)(trial % 3);
        double turn[3], fixed[5][3], moving[5][3];
        for (int a = 0; a < 3; a++)
            turn[a] = trial ? 4 * test_uniform(&seed) - 2 : a ? 0 : M_PI;
        vxk_transform truth = vxk_transform_rigid(turn, ORIGIN, (double[]){40, -7, 3}), found;
        for (int i = 0; i < 9 && model != VXK_MODEL_RIGID; i++)
            truth.m[i / 3][i % 3] *=
                model == VXK_MODEL_AFFINE ? 0.8 + 0.4 * test_uniform(&seed) : 1.3;
        for (int i = 0; i < 5; i++) {
            for (int a = 0; a < 3; a++)
                fixed[i][a] = 100 * test_uniform(&seed);
            vxk_transform_point(&truth, fixed[i], moving[i]);
        }
        assert_ok(vxk_transform_fit(model, fixed[0], moving[0], model == VXK_MODEL_AFFINE ? 5 : 3,
                                    &found));
        ck_assert_double_lt(test_transform_distance(&found, &truth, 100), 1e-8);
    }
    vxk_transform found;
    const double line[] = {0, 0, 0, 1, 2, 3, 2, 4, 6},
                 square[] = {0, 0, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1};
    assert_fails(vxk_transform_fit(VXK_MODEL_RIGID, line, line, 3, &found), VXK_ERR_DATA,
                 "one line");
    assert_fails(vxk_transform_fit(VXK_MODEL_AFFINE, square, square, 4, &found), VXK_ERR_DATA,
                 "one plane");
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, finds_a_large_motion_and_trusts_it);
    test_on_backends(tc, intensity_metrics_and_wider_models_find_their_motion);
    test_on_devices(tc, starts_bring_a_distant_image_within_reach);
    test_on_backends(tc, flat_images_turn_all_the_way_within_their_oblique_plane);
    test_on_devices(tc, the_unit_of_length_does_not_matter);
    test_on_devices(tc, a_prepared_image_gives_the_same_bits_with_less_work);
    test_on_devices(tc, failures_and_cancelling_leave_nothing_behind);
    /* These prove the host's logic, which is the same on every backend. */
    tcase_add_test(tc, unrelated_images_are_doubted);
    tcase_add_test(tc, a_head_that_fits_better_upside_down_is_doubted);
    tcase_add_test(tc, all_48_axis_orders_agree_in_the_world);
    tcase_add_test(tc, fits_recover_the_transform_of_exact_points);
}
