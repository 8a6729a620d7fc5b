#include "reference/conebeam.h"

static const vxk_scan_view CONE = {.sid = 150, .sdd = 260, .gantry_angle = 7};

typedef struct setting {
    vxk_scan *scan;
    vxk_image_desc volume, stack;
} setting;

enum {
    SETTINGS = 9
};

/* Between them, these reach every path of both variants. */
static setting setting_at(int which)
{
    vxk_scan_view view = CONE;
    setting s = {NULL, test_centred(19, 37, 17, 2), test_centred(29, 43, 7, 3.1)};
    const vxk_transform oblique =
        vxk_transform_rigid((double[]){0.4, 0.9, -0.3}, (double[3]){0}, (double[3]){0});
    const vxk_transform swap = {{{0, -1, 0, 0}, {-1, 0, 0, 0}, {0, 0, 1, 0}}};
    switch (which) {
    case 1: /* Every offset and tilt. */
        view = (vxk_scan_view){150, 260, 7, 11, -17, {9, -4}, {-6, 5}};
        break;
    case 2:
        view = (vxk_scan_view){.gantry_angle = 7, .detector_offset = {3, 1}};
        s.stack = test_centred(29, 43, 7, 1.9);
        break;
    case 3:
        s.volume.geometry.spacing[2] = 3.3;
        s.volume = test_turned(s.volume, &oblique);
        break;
    case 4: /* Pixels much finer than the voxels, in a stack that is transposed and flipped. */
        s.stack = test_turned(test_centred(97, 75, 7, 0.9), &swap);
        break;
    case 5: /* Pixels much coarser, and rays that run along the rotation axis. */
        s.volume.geometry.spacing[1] = 0.2;
        s.volume.geometry.origin[1] = 20;
        break;
    case 6: /* A fan beam. */
        s.volume = test_centred(19, 1, 17, 2);
        s.stack = test_centred(29, 1, 7, 3.1);
        break;
    case 7: /* Taller than a CPU's tile. */
        s.volume = test_centred(3, 270, 2, 0.4);
        s.stack = test_centred(5, 263, 7, 0.7);
        break;
    case 8:
        s.volume = test_centred(1, 1, 1, 9);
        s.stack = test_centred(2, 3, 7, 3.1);
        break;
    default:
        break;
    }
    s.scan = test_orbit(view, 7, 360);
    return s;
}

static double dot(const vxk_image *a, const vxk_image *b)
{
    double *first = test_values(a), *second = test_values(b), sum = 0;
    for (size_t i = 0; i < test_voxels(a); i++)
        sum += first[i] * second[i];
    free(first);
    free(second);
    return sum;
}

START_TEST(projectors_match_their_references_and_the_adjoint_test)
{
    vxk_context *ctx = test_open(_i);
    for (int which = 0; which < SETTINGS; which++) {
        const setting s = setting_at(which);
        vxk_image *x = test_noise_as(ctx, s.volume, 1), *y = test_noise_as(ctx, s.stack, 2);
        vxk_image *ax = test_image(ctx, s.stack, NULL), *back = test_image(ctx, s.volume, NULL);
        vxk_image *again = test_image(ctx, s.volume, NULL);

        /* Where a ray leaves through a face at a shallow angle, float rounding moves its end. */
        assert_ok(vxk_forward_project(ctx, ax, x, s.scan, NULL));
        double *want = ref_forward_project(x, &s.stack, s.scan);
        test_assert_close(ax, want, 1e-3);
        free(want);

        /* Seven samples of noise, at places that are rounded to 3e-5 of a pixel. */
        assert_ok(vxk_back_project(ctx, back, y, s.scan, NULL));
        want = ref_back_project(&s.volume, y, s.scan);
        test_assert_close(back, want, 1.5e-4);
        free(want);

        assert_ok(vxk_forward_project_adjoint(ctx, back, y, s.scan, NULL));
        ck_assert_double_gt(dot(ax, y), 0);
        ck_assert_double_eq_tol(dot(x, back) / dot(ax, y), 1, 1e-6);
        assert_ok(vxk_forward_project_adjoint(ctx, again, y, s.scan, NULL));
        test_assert_same_bits(again, back);

        vxk_image *const images[] = {x, y, ax, back, again};
        for (int i = 0; i < 5; i++)
            vxk_image_release(images[i]);
        vxk_scan_release(s.scan);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_sphere_projects_to_its_chords)
{
    vxk_context *ctx = test_open(_i);
    const vxk_ellipsoid ball = {1, {4, -3, 2}, {20, 20, 20}, {0}};
    vxk_scan *scan = test_orbit(CONE, 5, 360);
    vxk_image *volume = test_drawn(test_centred(70, 70, 70, 0.8), &ball, 1);
    vxk_image *exact = test_projected(test_centred(33, 31, 5, 3), &ball, 1, scan);
    vxk_image *got = test_image(ctx, vxk_image_describe(exact), NULL);
    assert_ok(vxk_forward_project(ctx, got, volume, scan, NULL));
    /* Voxels of 4% of the radius roughen the surface, but do not bias it. */
    const double norm = dot(exact, exact);
    ck_assert_double_eq_tol(dot(got, exact) / norm, 1, 0.002);
    ck_assert_double_lt(sqrt((dot(got, got) - 2 * dot(got, exact) + norm) / norm), 0.025);
    vxk_image_release(volume);
    vxk_image_release(exact);
    vxk_image_release(got);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

typedef vxk_status (*projector)(vxk_context *, vxk_image *, const vxk_image *, const vxk_scan *,
                                const vxk_project_opts *);
static const projector PROJECTORS[] = {vxk_forward_project, vxk_forward_project_adjoint,
                                       vxk_back_project};

static vxk_image *crop_as(const vxk_image *whole, int64_t x, const vxk_image_desc *desc)
{
    vxk_image *crop, *placed;
    assert_ok(vxk_image_crop(whole, (int64_t[]){x, 1, 2}, desc->size, &crop));
    assert_ok(vxk_image_view(crop, &desc->geometry, &placed));
    vxk_image_release(crop);
    return placed;
}

/* More views than a batch, chosen from a larger scan, between crops of one image that overlap. */
START_TEST(chosen_views_accumulate_into_overlapping_crops)
{
    enum {
        VIEWS = 131
    };
    vxk_context *ctx = test_open(_i);
    vxk_scan *all = test_orbit(CONE, 200, 360), *chosen;
    int64_t indices[VIEWS];
    vxk_scan_view views[VIEWS];
    for (int i = 0; i < VIEWS; i++)
        views[i] = vxk_scan_views(all)[indices[i] = i * 77 % 200];
    assert_ok(vxk_scan_create(views, VIEWS, NULL, &chosen));
    const vxk_image_desc descs[2] = {test_centred(9, 18, 7, 2), test_centred(11, 13, VIEWS, 3.1)};
    const vxk_project_opts o = {.struct_size = sizeof o, .accumulate = 1, .views = indices};

    for (int p = 0; p < 3; p++) {
        vxk_image *whole = test_noise(ctx, 17, 21, 140, 3);
        vxk_image *dst = crop_as(whole, 2, &descs[p == 0]), *src = crop_as(whole, 4, &descs[p > 0]);
        vxk_image *plain = test_image(ctx, descs[p == 0], NULL);
        assert_ok(PROJECTORS[p](ctx, plain, src, chosen, NULL));
        double *want = test_values(plain), *before = test_values(dst);
        for (size_t i = 0; i < test_voxels(dst); i++)
            want[i] += before[i];
        assert_ok(PROJECTORS[p](ctx, dst, src, all, &o));
        test_assert_close(dst, want, 5e-4); /* Hundreds of terms, in sums of up to 200. */
        free(want);
        free(before);
        vxk_image *const images[] = {whole, dst, src, plain};
        for (int i = 0; i < 4; i++)
            vxk_image_release(images[i]);
    }
    vxk_scan_release(all);
    vxk_scan_release(chosen);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(counts_become_line_integrals)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {.type = VXK_U16, .size = {3, 1, 2}};
    vxk_image *counts = test_image(ctx, desc, (double[]){600, 0, 50, 1100, 250, 70});
    vxk_image *flat = test_image(ctx, desc, (double[]){1000, 500, 90, 1200, 300, 110}), *dst;
    assert_ok(vxk_image_create_like(ctx, counts, VXK_F32, &dst));
    vxk_counts_opts o = {.struct_size = sizeof o, .flat = flat, .dark_value = 100};
    assert_ok(vxk_line_integrals(ctx, dst, counts, &o));
    test_assert_close(dst, ((double[]){log(2), log(1e6), 0, 0, log(2), 0}), 4e-6); /* 3 ulp. */

    o = (vxk_counts_opts){.struct_size = sizeof o, .flat_value = 1, .least_transmission = 0.5};
    assert_ok(vxk_line_integrals(ctx, dst, dst, &o));
    const double half = log(2), want[] = {-log(half), -log(log(1e6)), half, half, -log(half), half};
    test_assert_close(dst, want, 4e-6);

    assert_fails(vxk_line_integrals(ctx, dst, counts, NULL), VXK_ERR_ARG, "give a flat field");
    vxk_image *narrow = test_noise(ctx, 2, 1, 1, 1);
    o.dark = narrow;
    assert_fails(vxk_line_integrals(ctx, dst, counts, &o), VXK_ERR_ARG, "the dark field is 2 x 1");
    vxk_image *const images[] = {counts, flat, dst, narrow};
    for (int i = 0; i < 4; i++)
        vxk_image_release(images[i]);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(mismatched_arguments_are_named)
{
    vxk_context *ctx = test_open(0);
    vxk_image *volume = test_noise_as(ctx, test_centred(9, 9, 9, 2), 1);
    vxk_image *stack = test_noise_as(ctx, test_centred(9, 9, 4, 2), 2);
    vxk_image *tall = test_image(ctx, test_centred(1, 1, 70000, 1), NULL);
    vxk_scan *four = test_orbit(CONE, 4, 360), *five = test_orbit(CONE, 5, 360), *curved;
    vxk_scan *near = test_orbit((vxk_scan_view){.sid = 6, .sdd = 50}, 4, 360);
    const vxk_scan_opts cylinder = {.struct_size = sizeof cylinder, .detector_radius = 260};
    assert_ok(vxk_scan_create_orbit(&CONE, 4, 360, &cylinder, &curved));
    const vxk_project_opts past = {.struct_size = sizeof past, .views = (int64_t[]){0, 1, 5, 2}};
    for (int p = 0; p < 3; p++) {
        vxk_image *dst = p ? volume : stack, *src = p ? stack : volume;
        assert_fails(PROJECTORS[p](ctx, dst, src, five, NULL), VXK_ERR_ARG,
                     "4 views, but the geometry has 5");
        assert_fails(PROJECTORS[p](ctx, dst, src, five, &past), VXK_ERR_ARG, "views[2] is 5");
        assert_fails(PROJECTORS[p](ctx, dst, src, near, NULL), VXK_ERR_ARG, "inside the volume");
        assert_fails(PROJECTORS[p](ctx, dst, src, curved, NULL), VXK_ERR_UNSUPPORTED,
                     "cylindrical detector");
        assert_fails(PROJECTORS[p](ctx, dst, src, NULL, NULL), VXK_ERR_ARG, "scan is NULL");
    }
    assert_fails(vxk_back_project(ctx, tall, stack, four, NULL), VXK_ERR_ARG, "limit is 32768");
    ck_assert_uint_eq(test_counters(ctx).launches, 0);
    vxk_scan *const scans[] = {four, five, curved, near};
    for (int i = 0; i < 4; i++)
        vxk_scan_release(scans[i]);
    vxk_image_release(volume);
    vxk_image_release(stack);
    vxk_image_release(tall);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, projectors_match_their_references_and_the_adjoint_test);
    test_on_backends(tc, a_sphere_projects_to_its_chords);
    test_on_backends(tc, chosen_views_accumulate_into_overlapping_crops);
    test_on_backends(tc, counts_become_line_integrals);
    tcase_add_test(tc, mismatched_arguments_are_named);
}
