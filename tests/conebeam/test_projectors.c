#include "reference/conebeam.h"

static const vxk_scan_view CONE = {.sid = 150, .sdd = 260, .gantry_angle = 7};

typedef struct setting {
    vxk_scan *scan;
    vxk_image_desc volume, stack;
} setting;

enum {
    SETTINGS = 18
};

/* Between them, these reach every path of both variants. */
static setting setting_at(int which)
{
    vxk_scan_view view = CONE;
    vxk_scan_opts shape = {.struct_size = sizeof shape};
    setting s = {NULL, test_centred(19, 37, 17, 2), test_centred(29, 43, 7, 3.1)};
    const vxk_transform oblique =
        vxk_transform_rigid((double[]){0.4, 0.9, -0.3}, (double[3]){0}, (double[3]){0});
    const vxk_transform swap = {{{0, -1, 0, 0}, {-1, 0, 0, 0}, {0, 0, 1, 0}}};
    const vxk_transform upside_down = {{{1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, 1, 0}}};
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
    case 9: /* Upright, with three or four rows to a voxel's tent, and they run downwards. */
        s.stack = test_turned(test_centred(53, 61, 7, 2), &upside_down);
        break;
    case 10: /* Upright, with pixels much coarser, and a detector that misses part of the volume. */
        s.stack = test_centred(9, 4, 7, 11);
        break;
    case 11: /* Parallel rays through the voxels' centres, and along their diagonals. */
        s.scan = test_orbit((vxk_scan_view){0}, 7, 315);
        s.stack = test_centred(23, 37, 7, 2);
        return s;
    case 12: /* A fan so wide that its columns take each main axis in turn. */
        view = (vxk_scan_view){.sid = 31, .sdd = 40, .gantry_angle = 7};
        s.volume = test_centred(19, 14, 17, 2);
        s.stack = test_centred(75, 15, 7, 2);
        break;
    case 13: /* A cylinder about the source. */
        shape.detector_radius = 260;
        break;
    case 14: /* A tighter one, with every offset and tilt. */
        view = (vxk_scan_view){150, 260, 7, 11, -17, {9, -4}, {-6, 5}};
        shape.detector_radius = 90;
        break;
    case 15: /* A wide, upright one, offset, in a stack that is transposed and flipped. */
        view = (vxk_scan_view){31, 40, 7, 0, 0, {3, -2}, {-1, 1}};
        s.volume = test_centred(19, 14, 17, 2);
        s.stack = test_turned(test_centred(15, 37, 7, 1.9), &swap);
        shape.detector_radius = 47;
        break;
    case 16: /* A cylinder on its side, which misses part of the volume. */
        view.in_plane_angle = 90;
        s.stack = test_centred(29, 13, 7, 3.1);
        shape.detector_radius = 130;
        break;
    case 17: /* Parallel rays, through several tiles of voxels that pass the detector all round. */
        view = (vxk_scan_view){.gantry_angle = 45, .detector_offset = {3, 1}};
        s.volume = test_centred(35, 19, 37, 2);
        s.stack = test_turned(test_centred(29, 13, 7, 2), &upside_down);
        break;
    default:
        break;
    }
    assert_ok(vxk_scan_create_orbit(&view, 7, 360, &shape, &s.scan));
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
    for (int which = 0; which < 2 * SETTINGS; which++) {
        const setting s = setting_at(which / 2);
        const vxk_project_opts o = {.struct_size = sizeof o, .edge = which % 2};
        vxk_image *x = test_noise_as(ctx, s.volume, 1), *y = test_noise_as(ctx, s.stack, 2);
        vxk_image *ax = test_image(ctx, s.stack, NULL), *back = test_image(ctx, s.volume, NULL);
        vxk_image *again = test_image(ctx, s.volume, NULL);

        /* Where a ray leaves through a face at a shallow angle, float rounding moves its end. */
        assert_ok(vxk_forward_project(ctx, ax, x, s.scan, &o));
        double *want = ref_forward_project(x, &s.stack, s.scan, (vxk_volume_edge)o.edge);
        test_assert_close(ax, want, 1e-3);
        free(want);

        /* Seven samples of noise, at places that are rounded to 3e-5 of a pixel. */
        assert_ok(vxk_back_project(ctx, back, y, s.scan, &o));
        want = ref_back_project(&s.volume, y, s.scan);
        test_assert_close(back, want, 1.5e-4);
        free(want);

        assert_ok(vxk_forward_project_adjoint(ctx, back, y, s.scan, &o));
        ck_assert_double_gt(dot(ax, y), 0);
        const double mismatch = dot(x, back) / dot(ax, y) - 1;
        ck_assert_msg(fabs(mismatch) < 1e-6, "case %d is off by %g", which, mismatch);
        assert_ok(vxk_forward_project_adjoint(ctx, again, y, s.scan, &o));
        test_assert_same_bits(again, back);

        vxk_image *const images[] = {x, y, ax, back, again};
        for (int i = 0; i < 5; i++)
            vxk_image_release(images[i]);
        vxk_scan_release(s.scan);
    }
    vxk_context_release(ctx);
}
END_TEST

/* One voxel's projection is one column of the matrix, so the adjoint can be checked voxel by voxel,
 * at the faces, edges and corners where the dot test would average a fault away. */
START_TEST(the_adjoint_is_right_in_the_outer_layers)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc volume = test_centred(11, 15, 9, 2), stack = test_centred(17, 23, 7, 2.9);
    static const int64_t places[3][6] = {
        {0, 1, 2, 8, 9, 10}, {0, 1, 2, 12, 13, 14}, {0, 1, 2, 6, 7, 8}};
    vxk_scan *scan = test_orbit(CONE, 7, 360);
    vxk_image *y = test_noise_as(ctx, stack, 2), *back = test_image(ctx, volume, NULL);
    double *pixels = test_values(y), *voxels = test_alloc(test_voxels(back), sizeof *voxels);
    for (int edge = VXK_EDGE_CLIPPED; edge <= VXK_EDGE_PADDED; edge++) {
        const vxk_project_opts o = {.struct_size = sizeof o, .edge = edge};
        assert_ok(vxk_forward_project_adjoint(ctx, back, y, scan, &o));
        double *got = test_values(back);
        for (int i = edge; i < 6 * 6 * 6; i += 5) {
            const int64_t at =
                places[0][i % 6] + 11 * (places[1][i / 6 % 6] + 15 * places[2][i / 36]);
            voxels[at] = 1;
            vxk_image *one = test_image(ctx, volume, voxels);
            double *column = ref_forward_project(one, &stack, scan, (vxk_volume_edge)edge),
                   want = 0;
            for (size_t p = 0; p < test_voxels(y); p++)
                want += column[p] * pixels[p];
            ck_assert_double_eq_tol(got[at], want, 1e-3); /* As for the forward projection. */
            voxels[at] = 0;
            free(column);
            vxk_image_release(one);
        }
        free(got);
    }
    free(pixels);
    free(voxels);
    vxk_image_release(y);
    vxk_image_release(back);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(padded_slabs_add_up_to_the_whole)
{
    vxk_context *ctx = test_open(_i);
    const setting s = setting_at(0);
    vxk_image *x = test_noise_as(ctx, s.volume, 1), *sum = test_image(ctx, s.stack, NULL), *slab;
    double *want = ref_forward_project(x, &s.stack, s.scan, VXK_EDGE_PADDED);
    for (int axis = 0; axis < 3; axis++) {
        for (int64_t first = 0, depth = 1; first < s.volume.size[axis]; first += depth++) {
            int64_t start[3] = {0}, size[3];
            memcpy(size, s.volume.size, sizeof size);
            start[axis] = first;
            size[axis] = first + depth < size[axis] ? depth : size[axis] - first;
            const vxk_project_opts o = {
                .struct_size = sizeof o, .accumulate = first > 0, .edge = VXK_EDGE_PADDED};
            assert_ok(vxk_image_crop(x, start, size, &slab));
            assert_ok(vxk_forward_project(ctx, sum, slab, s.scan, &o));
            vxk_image_release(slab);
        }
        test_assert_close(sum, want, 2e-4); /* Sums of up to 30, from places rounded to 4e-6. */
    }
    free(want);
    vxk_image_release(x);
    vxk_image_release(sum);
    vxk_scan_release(s.scan);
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
    const vxk_scan_opts cylinder = {.struct_size = sizeof cylinder, .detector_radius = 9};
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
    test_on_backends(tc, the_adjoint_is_right_in_the_outer_layers);
    test_on_backends(tc, padded_slabs_add_up_to_the_whole);
    test_on_backends(tc, a_sphere_projects_to_its_chords);
    test_on_backends(tc, chosen_views_accumulate_into_overlapping_crops);
    test_on_backends(tc, counts_become_line_integrals);
    tcase_add_test(tc, mismatched_arguments_are_named);
}
