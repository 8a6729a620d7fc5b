#include "reference/conebeam.h"

typedef struct problem {
    vxk_context *ctx;
    vxk_scan *scan;
    vxk_image *truth, *stack, *volume;
} problem;

static problem make_problem(vxk_context *ctx, vxk_scan *scan, vxk_image_desc volume,
                            vxk_image_desc stack, vxk_ellipsoid object)
{
    return (problem){ctx, scan, test_drawn(volume, &object, 1),
                     test_projected(stack, &object, 1, scan), test_image(ctx, volume, NULL)};
}

static problem small_problem(vxk_context *ctx, int64_t views, double tilt)
{
    const vxk_scan_view first = {.sid = 150, .sdd = 260, .gantry_angle = 7, .in_plane_angle = tilt};
    return make_problem(ctx, test_orbit(first, views, 360), test_centred(17, 19, 15, 2),
                        test_centred(23, 17, views, 3.1),
                        (vxk_ellipsoid){1, {2, -1, 1}, {11, 12, 9}, {0}});
}

static void release(problem *p)
{
    vxk_image_release(p->truth);
    vxk_image_release(p->stack);
    vxk_image_release(p->volume);
    vxk_scan_release(p->scan);
    vxk_context_release(p->ctx);
}

static vxk_status solve(const problem *p, vxk_sart_opts o)
{
    o.struct_size = sizeof o;
    return vxk_sart(p->ctx, p->volume, p->stack, p->scan, &o);
}

static void expect_quality(const problem *p, double most_error, double least_psnr)
{
    double *got = test_values(p->volume), *want = test_values(p->truth), error = 0, square = 0;
    const double count = (double)test_voxels(p->truth);
    for (size_t i = 0; i < test_voxels(p->truth); i++) {
        error += fabs(got[i] - want[i]) / count;
        square += (got[i] - want[i]) * (got[i] - want[i]) / count;
    }
    ck_assert_double_lt(error, most_error);
    ck_assert_double_gt(10 * log10(4 / square), least_psnr);
    free(got);
    free(want);
}

/* RTK's own test, with tighter limits than its 0.032 and 28.6 dB. */
START_TEST(rtk_cases_pass_in_three_volumes)
{
    vxk_image_desc volume = test_centred(64, 64, 64, 4), stack = test_centred(64, 64, 180, 8);
    for (int a = 0; a < 3; a++) {
        volume.geometry.origin[a] = -127;
        stack.geometry.origin[a] = -255;
    }
    problem p =
        make_problem(test_open(_i), test_orbit((vxk_scan_view){.sid = 600, .sdd = 1200}, 180, 360),
                     volume, stack, (vxk_ellipsoid){1, {0}, {90, 90, 90}, {0}});
    double every_third[180];
    for (int i = 0; i < 180; i++)
        every_third[i] = i % 3 == 0;

    vxk_sart_opts o = {.iterations = 1, .relaxation = 0.5};
    assert_ok(solve(&p, o));
    expect_quality(&p, 0.023, 31);
    o.subset_size = 2;
    assert_ok(solve(&p, o));
    expect_quality(&p, 0.025, 30);
    o.subset_size = 20;
    o.view_weights = every_third;
    assert_ok(solve(&p, o));
    o.subset_size = 1;
    assert_ok(solve(&p, o));
    expect_quality(&p, 0.05, 23);
    ck_assert_uint_le(test_counters(p.ctx).peak_bytes, sizeof(float) * 64 * 64 * (3 * 64 + 180));

    o.view_weights = NULL;
    o.matched = 1;
    assert_ok(solve(&p, o));
    expect_quality(&p, 0.023, 31);
    release(&p);
}
END_TEST

static int keep_state(void *last, const vxk_sart_state *state)
{
    ck_assert_double_gt(state->fraction, ((vxk_sart_state *)last)->fraction);
    *(vxk_sart_state *)last = *state;
    return 0;
}

static vxk_image *filled(vxk_context *ctx, vxk_image_desc desc, double value)
{
    vxk_image *image = test_image(ctx, desc, NULL);
    assert_ok(vxk_fill(ctx, image, value));
    return image;
}

/* With every view in one subset the order does not matter. One view is one batch; nine are not. */
START_TEST(one_update_matches_the_formula)
{
    static const double weights[] = {1, 0.5, 0.25, 1, 1, 0.1, 1, 0.7, 1};
    for (int round = 0; round < 4; round++) {
        const int views = round % 2 ? 9 : 1;
        problem p = small_problem(test_open(_i), views, round < 2 ? 0 : 13);
        const vxk_image_desc volume = vxk_image_describe(p.volume);
        const vxk_image_desc stack = vxk_image_describe(p.stack);
        vxk_image *start = test_noise_as(p.ctx, volume, 1);
        vxk_image *ones = filled(p.ctx, volume, 1), *lit = filled(p.ctx, stack, 1);
        double *measured = test_values(p.stack), *want = test_values(start), square = 0;
        double *projected = ref_forward_project(start, &stack, p.scan, VXK_EDGE_CLIPPED);
        double *lengths = ref_forward_project(ones, &stack, p.scan, VXK_EDGE_CLIPPED);
        for (size_t i = 0; i < test_voxels(p.stack); i++) {
            /* A ray shorter than a step has a rule of its own, so give it nothing to correct. */
            measured[i] = lengths[i] < 4 ? projected[i] : measured[i];
            const double difference = measured[i] - projected[i];
            square += difference * difference / (double)test_voxels(p.stack);
            projected[i] = 1.5 * weights[i / (23 * 17)] * difference / fmax(lengths[i], 1);
        }
        vxk_image_release(p.stack);
        p.stack = test_image(p.ctx, stack, measured);
        vxk_image *corrections = test_image(p.ctx, stack, projected);
        double *sums = ref_back_project(&volume, corrections, p.scan);
        double *seen = ref_back_project(&volume, lit, p.scan);
        for (size_t i = 0; i < test_voxels(start); i++)
            want[i] = fmax(want[i] + sums[i] / fmax(seen[i], 1), round % 2 ? 0 : -INFINITY);

        vxk_sart_state last = {0};
        assert_ok(solve(&p, (vxk_sart_opts){.iterations = 1,
                                            .relaxation = 1.5,
                                            .subset_size = 100,
                                            .positive = round % 2,
                                            .view_weights = weights,
                                            .start = start,
                                            .progress = keep_state,
                                            .progress_user = &last}));
        test_assert_close(p.volume, want,
                          1e-4); /* The projectors' rounding, over a ray's length. */
        ck_assert(last.fraction == 1 && last.iteration == 0 && last.iteration_ends);
        ck_assert_double_eq_tol(last.residual / sqrt(square), 1, 1e-5);

        double *const arrays[] = {measured, want, projected, lengths, sums, seen};
        for (int i = 0; i < 6; i++)
            free(arrays[i]);
        vxk_image *const images[] = {start, ones, lit, corrections};
        for (int i = 0; i < 4; i++)
            vxk_image_release(images[i]);
        release(&p);
    }
}
END_TEST

/* SART a view at a time, with the volume passed through a new view before each step if asked. */
static vxk_counters solve_by_steps(problem *p, bool through_views)
{
    const vxk_image_desc desc = vxk_image_describe(p->volume);
    vxk_image *scratch = test_image(p->ctx, vxk_image_describe(p->stack), NULL);
    assert_ok(vxk_fill(p->ctx, p->volume, 0));
    for (int step = 0; step < 12; step++) {
        double weights[12] = {0};
        weights[step * 5 % 12] = 1;
        vxk_image *view = NULL;
        if (through_views)
            assert_ok(vxk_image_view(p->volume, &desc.geometry, &view));
        const vxk_image *estimate = view ? view : p->volume;
        assert_ok(vxk_forward_project(p->ctx, scratch, estimate, p->scan, NULL));
        assert_ok(solve(p, (vxk_sart_opts){.iterations = 1,
                                           .relaxation = 0.8,
                                           .view_weights = weights,
                                           .start = estimate}));
        vxk_image_release(view);
    }
    vxk_image_release(scratch);
    return test_counters(p->ctx);
}

/* In RTK, such a view once made the forward projector read uninitialised device memory. */
START_TEST(a_metadata_view_changes_no_bit_and_costs_no_transfer)
{
    for (int strict = 0; strict < 2; strict++) {
        const vxk_context_opts o = {.strict = strict};
        problem plain = small_problem(test_open_with(_i, o), 12, 0);
        problem viewed = small_problem(test_open_with(_i, o), 12, 0);
        const vxk_counters without = solve_by_steps(&plain, false);
        const vxk_counters with = solve_by_steps(&viewed, true);
        ck_assert_uint_eq(with.uploads, without.uploads);
        ck_assert_uint_eq(with.table_transfers, without.table_transfers);
        ck_assert_uint_le(with.uploads, 1); /* The projections. */
        ck_assert_uint_eq(with.downloads, 0);
        test_assert_same_bits(viewed.volume, plain.volume);
        expect_quality(&viewed, 0.1, 20); /* An empty volume scores 0.13 and 15 dB. */
        release(&plain);
        release(&viewed);
    }
}
END_TEST

static int stop_after_two(void *residuals, const vxk_sart_state *state)
{
    ((double *)residuals)[state->iteration] = state->residual;
    return state->iteration == 1 && state->iteration_ends;
}

START_TEST(stopping_keeps_the_estimate_and_the_seed_fixes_the_order)
{
    problem p = small_problem(test_open(_i), 12, 0);
    double residuals[2];
    assert_ok(solve(&p, (vxk_sart_opts){.iterations = 2, .seed = 5}));
    double *want = test_values(p.volume);
    assert_ok(solve(&p, (vxk_sart_opts){.iterations = 2, .seed = 6}));
    double *other = test_values(p.volume);
    ck_assert_mem_ne(want, other, test_voxels(p.volume) * sizeof *want);

    const vxk_sart_opts o = {
        .iterations = 9, .seed = 5, .progress = stop_after_two, .progress_user = residuals};
    assert_fails(solve(&p, o), VXK_ERR_CANCELLED, "cancelled");
    test_assert_close(p.volume, want, 0);
    ck_assert_double_lt(residuals[1], residuals[0] / 1.5);
    free(want);
    free(other);
    release(&p);
}
END_TEST

START_TEST(every_failed_allocation_is_clean)
{
    problem p = small_problem(test_open(_i), 4, 0);
    vxk_sart_state last = {.fraction = -1};
    vxk_sart_opts o = {.iterations = 1, .subset_size = 4, .matched = 1};
    assert_ok(solve(&p, o));
    const uint64_t held = test_counters(p.ctx).bytes_in_use;
    o.progress = keep_state;
    o.progress_user = &last;
    vxk_status st = VXK_ERR_MEMORY;
    for (uint64_t nth = 1; st != VXK_OK; nth++) {
        last.fraction = -1;
        assert_ok(vxk_context_inject_failure(p.ctx, VXK_FAULT_ALLOCATION, nth));
        st = solve(&p, o);
        ck_assert(st == VXK_ERR_MEMORY || (st == VXK_OK && nth > 5));
        ck_assert_uint_eq(test_counters(p.ctx).bytes_in_use, held);
    }
    release(&p);
}
END_TEST

START_TEST(bad_options_and_data_are_named)
{
    problem p = small_problem(test_open(0), 2, 0);
    assert_fails(solve(&p, (vxk_sart_opts){.relaxation = 2}), VXK_ERR_ARG, "relaxation is 2");
    assert_fails(solve(&p, (vxk_sart_opts){.iterations = -1}), VXK_ERR_ARG, "iterations is -1");
    assert_fails(solve(&p, (vxk_sart_opts){.subset_size = -1}), VXK_ERR_ARG, "subset size is -1");
    assert_fails(solve(&p, (vxk_sart_opts){.view_weights = (double[]){1, NAN}}), VXK_ERR_ARG,
                 "view 1 has the weight");
    assert_fails(solve(&p, (vxk_sart_opts){.view_weights = (double[]){0, 0}}), VXK_ERR_ARG,
                 "every view has the weight 0");
    assert_fails(solve(&p, (vxk_sart_opts){.start = p.stack}), VXK_ERR_ARG, "sizes must match");
    assert_ok(vxk_fill(p.ctx, p.truth, INFINITY));
    assert_fails(solve(&p, (vxk_sart_opts){.start = p.truth}), VXK_ERR_DATA, "the start volume");
    assert_ok(vxk_fill(p.ctx, p.stack, NAN));
    assert_fails(solve(&p, (vxk_sart_opts){0}), VXK_ERR_DATA, "NaN or infinity is in 782");
    release(&p);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, rtk_cases_pass_in_three_volumes);
    test_on_backends(tc, one_update_matches_the_formula);
    test_on_backends(tc, a_metadata_view_changes_no_bit_and_costs_no_transfer);
    test_on_backends(tc, stopping_keeps_the_estimate_and_the_seed_fixes_the_order);
    test_on_backends(tc, every_failed_allocation_is_clean);
    tcase_add_test(tc, bad_options_and_data_are_named);
}
