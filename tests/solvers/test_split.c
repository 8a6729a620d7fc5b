/* Out of core and on several devices, every solver gives what one large device gives. */
#include "reference/conebeam.h"

enum {
    VIEWS = 11,
    /* Less than any of the solvers needs for the whole. */
    SMALL_BYTES = 400 << 10
};

typedef struct problem {
    vxk_scan *scan;
    vxk_image *stack, *weights, *start;
} problem;

typedef struct placement {
    vxk_context *ctx, *more[2];
    size_t more_count;
    uint64_t device_bytes;
} placement;

typedef enum method {
    CGLS,
    POSITIVE_CGLS,
    TV,
    SART,
    SIRT,
    MATCHED_SART,
    METHODS
} method;

/* Slabs are cut across z, which is made to run across the rotation axis, or backwards along it. */
static problem make_problem(bool z_is_upright)
{
    const vxk_transform upright = {{{1, 0, 0, 0}, {0, 0, -1, 0}, {0, 1, 0, 0}}};
    const vxk_scan_view first = {.sid = 150, .sdd = 260, .gantry_angle = 7};
    const vxk_ellipsoid object = {.density = 1, .centre = {2, -1, 1}, .radii = {9, 8, 9}};
    vxk_image_desc volume = test_centred(23, 21, 59, 1), stack = test_centred(19, 17, VIEWS, 4.1);
    if (z_is_upright)
        volume = test_turned(volume, &upright);
    problem p = {.scan = test_orbit(first, VIEWS, 360), .start = test_noise_as(NULL, volume, 1)};
    p.stack = test_projected(stack, &object, 1, p.scan);
    stack.type = VXK_U8;
    p.weights = test_noise_as(NULL, stack, 2);
    return p;
}

static void release_problem(problem *p)
{
    vxk_scan_release(p->scan);
    vxk_image_release(p->stack);
    vxk_image_release(p->weights);
    vxk_image_release(p->start);
}

static int keep_residual(void *residual, const vxk_sart_state *state)
{
    *(double *)residual = state->residual;
    return 0;
}

static vxk_status solve(const problem *p, const placement *on, method m, vxk_image *dst,
                        double *residual)
{
    if (m >= SART) {
        static const int64_t subsets[METHODS] = {[SART] = 1, [SIRT] = VIEWS, [MATCHED_SART] = 4};
        static const double view_weights[VIEWS] = {1, 0.5, 0, 1, 1, 1, 0.3, 1, 1, 1, 1};
        const vxk_sart_opts o = {.struct_size = sizeof o,
                                 .iterations = 2,
                                 .subset_size = subsets[m],
                                 .positive = m == SART,
                                 .matched = m == MATCHED_SART,
                                 .view_weights = view_weights,
                                 .start = p->start,
                                 .progress = keep_residual,
                                 .progress_user = residual,
                                 .device_bytes = on->device_bytes,
                                 .more_contexts = on->more,
                                 .more_count = on->more_count};
        return vxk_sart(on->ctx, dst, p->stack, p->scan, &o);
    }
    const vxk_solver_opts o = {.struct_size = sizeof o,
                               .iterations = 4,
                               .positivity = m == CGLS ? VXK_POSITIVITY_OFF : VXK_POSITIVITY_ON,
                               .weights = m == POSITIVE_CGLS ? NULL : p->weights,
                               .start = p->start,
                               .device_bytes = on->device_bytes,
                               .more_contexts = on->more,
                               .more_count = on->more_count};
    vxk_solver_state state = {.struct_size = sizeof state};
    const vxk_status st =
        (m == TV ? vxk_tv : vxk_cgls)(on->ctx, dst, p->stack, p->scan, &o, &state);
    *residual = state.residual;
    return st;
}

/* Strict contexts keep copies of their own even on a CPU, so stale pixels and memory both show. */
static placement open_placement(int backend, size_t more_count, uint64_t device_bytes)
{
    const vxk_context_opts strict = {.struct_size = sizeof strict, .strict = 1};
    placement on = {.ctx = test_open_with(backend, strict),
                    .more_count = more_count,
                    .device_bytes = device_bytes};
    for (size_t d = 0; d < more_count; d++)
        on.more[d] = test_open_with((backend + 1 + (int)d) % test_backend_count(), strict);
    return on;
}

static void close_placement(placement *on)
{
    for (size_t d = 0; d <= on->more_count; d++) {
        vxk_context *ctx = d ? on->more[d - 1] : on->ctx;
        ck_assert_uint_gt(test_counters(ctx).launches, 0);
        if (on->device_bytes)
            ck_assert_uint_le(test_counters(ctx).peak_bytes, on->device_bytes);
        vxk_context_release(ctx);
    }
}

START_TEST(slabs_give_what_the_whole_gives)
{
    placement whole = open_placement(_i, 0, 0);
    placement split[] = {open_placement(_i, 0, SMALL_BYTES), open_placement(_i, 1, 0),
                         open_placement(_i, 2, SMALL_BYTES)};
    for (int round = 0; round < 2 * METHODS; round++) {
        const method m = (method)(round / 2);
        problem p = make_problem(round % 2);
        vxk_image *volume = test_image(NULL, vxk_image_describe(p.start), NULL);
        double want_residual = 0, residual = 0;
        assert_ok(solve(&p, &whole, m, volume, &want_residual));
        double *want = test_values(volume);
        for (int i = 0; i < 3; i++) {
            assert_ok(vxk_image_discard(volume));
            assert_ok(solve(&p, &split[i], m, volume, &residual));
            /* Each slab rounds its rays' places anew, to about 1e-5 of a voxel, in noise of 1. */
            test_assert_close(volume, want, 2e-4);
            ck_assert_double_eq_tol(residual / want_residual, 1, 1e-4);
        }
        free(want);
        vxk_image_release(volume);
        release_problem(&p);
    }
    ck_assert_uint_gt(test_counters(whole.ctx).peak_bytes, 2 * SMALL_BYTES);
    close_placement(&whole);
    for (int i = 0; i < 3; i++)
        close_placement(&split[i]);
}
END_TEST

/* The GPU variant has a kernel for subsets of one view; these columns take several groups. */
START_TEST(sart_is_the_same_in_both_variants_for_a_tall_volume)
{
    const vxk_ellipsoid rod = {.density = 1, .centre = {0, 9, 0}, .radii = {3, 120, 2}};
    problem p = {.scan = test_orbit((vxk_scan_view){.sid = 900, .sdd = 1000}, VIEWS, 360),
                 .start = test_noise_as(NULL, test_centred(9, 301, 7, 1), 1)};
    p.stack = test_projected(test_centred(13, 290, VIEWS, 1.1), &rod, 1, p.scan);
    placement cpu = {.ctx = test_open_with(0, (vxk_context_opts){.variant = VXK_VARIANT_CPU})};
    placement gpu = {.ctx = test_open_with(0, (vxk_context_opts){.variant = VXK_VARIANT_GPU})};
    vxk_image *volume = test_image(NULL, vxk_image_describe(p.start), NULL);
    double residual;
    assert_ok(solve(&p, &cpu, SART, volume, &residual));
    double *want = test_values(volume);
    assert_ok(solve(&p, &gpu, SART, volume, &residual));
    test_assert_close(volume, want,
                      2e-4); /* Places up to 300 are rounded to 3e-5, in noise of 1. */
    free(want);
    vxk_image_release(volume);
    release_problem(&p);
    close_placement(&cpu);
    close_placement(&gpu);
}
END_TEST

START_TEST(too_little_memory_is_refused)
{
    problem p = make_problem(false);
    const placement on = {.ctx = test_open(0), .device_bytes = 100 << 10};
    const placement null_device = {.ctx = on.ctx, .more_count = 1};
    double residual;
    for (method m = CGLS; m < METHODS; m++) {
        assert_fails(solve(&p, &on, m, p.start, &residual), VXK_ERR_MEMORY, "one slice need");
        assert_fails(solve(&p, &null_device, m, p.start, &residual), VXK_ERR_ARG, "NULL");
    }
    release_problem(&p);
    vxk_context_release(on.ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_devices(tc, slabs_give_what_the_whole_gives);
    tcase_add_test(tc, sart_is_the_same_in_both_variants_for_a_tall_volume);
    tcase_add_test(tc, too_little_memory_is_refused);
}
