/* Whole deformable registrations, of textures that are bent by known mappings. */
#include "support/bent.h"

typedef struct trial {
    vxk_context *ctx;
    vxk_image *fixed, *moving;
    vxk_deformable_opts opts;
    vxk_field *field;
    vxk_deformable_result result;
} trial;

static vxk_image_desc plane(void)
{
    return test_centred_grid((vxk_image_desc){.type = VXK_F32, .size = {110, 97, 1}});
}

static trial begin(vxk_context *ctx, vxk_image *fixed, vxk_image *moving)
{
    return (trial){.ctx = ctx,
                   .fixed = fixed,
                   .moving = moving,
                   .opts = {.struct_size = sizeof(vxk_deformable_opts), .linear = VXK_LINEAR_NONE},
                   .result = {.struct_size = sizeof(vxk_deformable_result)}};
}

static trial begin_bump(vxk_context *ctx)
{
    return begin(ctx, test_textured(plane(), 1, test_bump, NULL),
                 test_textured(plane(), 1, NULL, NULL));
}

static vxk_status run(trial *t)
{
    vxk_field_release(t->field);
    return vxk_register_deformable(t->ctx, t->fixed, t->moving, &t->opts, &t->field, &t->result);
}

static void expect_found(trial *t, test_mapping truth, double radius, double tolerance)
{
    assert_ok(run(t));
    ck_assert_double_lt(test_field_error(t->field, truth, radius), tolerance);
    ck_assert_msg(!t->result.doubts, "doubts %d, agreement %g", (int)t->result.doubts,
                  t->result.agreement);
    ck_assert_int_eq(t->result.verdict, VXK_VERDICT_TRUSTED);
    ck_assert_double_gt(t->result.least_jacobian, 0);
}

static void replace(vxk_image **image, vxk_image *other)
{
    vxk_image_release(*image);
    *image = other;
}

static void end(trial *t)
{
    vxk_field_release(t->field);
    vxk_image_release(t->fixed);
    vxk_image_release(t->moving);
    vxk_image_release((vxk_image *)t->opts.fixed_mask);
    vxk_image_release((vxk_image *)t->opts.moving_mask);
    vxk_context_release(t->ctx);
}

static vxk_transform turn(void)
{
    return vxk_transform_rigid((double[]){0, 0, 0.3}, (double[]){0, 0, 0}, (double[]){4, -3, 0});
}

static void bump_and_turn(const double p[3], double q[3])
{
    const vxk_transform t = turn();
    test_bump(p, q);
    vxk_transform_point(&t, q, q);
}

static double as_shaded_counts(double value, const double p[3])
{
    return round(3000 + 10 * p[0] + (700 + 5 * p[1]) * value);
}

/* The fixed grid is oblique and thick, and the moving one is flipped and holds integers. */
static trial begin_volume(vxk_context *ctx)
{
    vxk_image_desc fixed = {
        .type = VXK_F32, .size = {31, 26, 13}, .geometry = test_oblique_geometry()};
    memcpy(fixed.geometry.spacing, (double[]){1.2, 1.3, 2.6}, sizeof fixed.geometry.spacing);
    const vxk_image_desc moving = {
        .type = VXK_U16,
        .size = {37, 38, 35},
        .geometry = {.spacing = {1.4, 1.4, 1.5}, .direction = {{0, 1, 0}, {1, 0, 0}, {0, 0, 1}}}};
    return begin(ctx, test_textured(test_centred_grid(fixed), 1, bump_and_turn, NULL),
                 test_textured(test_centred_grid(moving), 1, NULL, as_shaded_counts));
}

START_TEST(volume_is_found_on_unlike_grids)
{
    const vxk_transform start = turn();
    trial t = begin_volume(test_open(_i));
    t.opts.start = &start;
    expect_found(&t, bump_and_turn, 14, 0.4); /* A quarter of a voxel, of a bump of 4 mm. */
    ck_assert_int_eq(vxk_field_dimension(t.field), 3);
    ck_assert_mem_eq(&t.result.linear, &start, sizeof start);
    end(&t);
}
END_TEST

static void assert_same_bits(const vxk_field *a, const vxk_field *b)
{
    for (int axis = 0; axis < vxk_field_dimension(a); axis++) {
        double *want = test_values(vxk_field_component(a, axis));
        test_assert_close(vxk_field_component(b, axis), want, 0);
        free(want);
    }
}

START_TEST(repeats_and_backends_give_the_same_bits)
{
    trial first = begin_bump(test_open(0)), other = begin_bump(test_open(_i));
    for (int preset = 0; preset <= VXK_PRESET_MULTIMODAL; preset++) {
        first.opts.preset = other.opts.preset = preset;
        assert_ok(run(&first));
        expect_found(&other, test_bump, 40, 0.2);
        assert_same_bits(first.field, other.field);
    }
    ck_assert_int_eq(vxk_field_dimension(other.field), 2);
    end(&first);
    end(&other);
}
END_TEST

START_TEST(linear_stage_is_part_of_the_field)
{
    trial t = begin_bump(test_open(_i));
    replace(&t.fixed, test_textured(plane(), 1, bump_and_turn, NULL));
    t.opts.linear = VXK_LINEAR_DEFAULT;
    expect_found(&t, bump_and_turn, 35, 0.15);
    ck_assert_double_eq_tol(t.result.linear.m[1][0], sin(0.3), 0.05);
    end(&t);
}
END_TEST

static void bump_and_rise(const double p[3], double q[3])
{
    test_bump(p, q);
    q[2] += 30;
}

START_TEST(field_leads_into_the_plane_of_the_moving_slice)
{
    trial t = begin_bump(test_open(_i));
    vxk_geometry place = plane().geometry;
    vxk_image *view;
    place.origin[2] = 30;
    assert_ok(vxk_image_view(t.moving, &place, &view));
    replace(&t.moving, view);
    expect_found(&t, bump_and_rise, 40, 0.2);
    memcpy(place.direction, (double[3][3]){{1, 0, 0}, {0, 0.8, -0.6}, {0, 0.6, 0.8}},
           sizeof place.direction);
    assert_ok(vxk_image_view(t.moving, &place, &view));
    replace(&t.moving, view);
    assert_fails(run(&t), VXK_ERR_DATA, "not parallel");
    end(&t);
}
END_TEST

/* One half slides along the other by more than the length of many of the waves. */
static void slide(const double p[3], double q[3])
{
    q[0] = p[0] + (p[1] > 0 ? 11 : 0), q[1] = p[1], q[2] = p[2];
}

START_TEST(sliding_is_found)
{
    trial t = begin_bump(test_open(_i));
    replace(&t.fixed, test_textured(plane(), 1, slide, NULL));
    expect_found(&t, slide, 40, 0.6); /* The seam, a tenth of the disc, is smoothed. */
    end(&t);
}
END_TEST

static double folded_contrast(double value, const double p[3])
{
    (void)p;
    return p[0] > 5 ? -value : exp(value);
}

static double as_sweep(double value, const double p[3])
{
    return fabs(p[0]) < 0.7 * (p[1] + 45) ? 3 - value : 0;
}

START_TEST(other_contrasts_are_found_with_their_presets)
{
    trial t = begin_bump(test_open(_i));
    replace(&t.fixed, test_textured(plane(), 1, test_bump, folded_contrast));
    t.opts.preset = VXK_PRESET_MULTIMODAL;
    expect_found(&t, test_bump, 40, 0.3);
    replace(&t.fixed, test_textured(plane(), 1, test_bump, as_sweep));
    t.opts.preset = VXK_PRESET_ULTRASOUND;
    expect_found(&t, test_bump, 20, 0.4);
    end(&t);
}
END_TEST

static bool in_patch(const double p[3], double margin)
{
    return fabs(p[0] - 22) < 13 + margin && fabs(p[1]) < 13 + margin;
}

/* Matches the moving image, but in the wrong place. */
static double with_decoy(double value, const double p[3])
{
    return in_patch(p, 0) ? test_texture(1, (double[]){p[0] - 5, p[1] + 5, 0}) : value;
}

static double outside_patch(double value, const double p[3])
{
    (void)value;
    return !in_patch(p, 2);
}

static double with_holes(double value, const double p[3])
{
    return !in_patch(p, 0) ? value : p[1] > 0 ? NAN : INFINITY;
}

static void stay(const double p[3], double q[3])
{
    memcpy(q, p, sizeof(double[3]));
}

START_TEST(masks_and_holes_hide_what_would_mislead)
{
    const vxk_image_desc coarse = test_centred_grid(
        (vxk_image_desc){.type = VXK_U8, .size = {60, 60, 1}, .geometry.spacing = {2, 2, 1}});
    trial t = begin_bump(test_open(_i));
    replace(&t.fixed, test_textured(plane(), 1, NULL, with_decoy));
    assert_ok(run(&t));
    ck_assert_double_gt(test_field_error(t.field, stay, 40), 0.5);
    t.opts.fixed_mask = test_textured(coarse, 1, NULL, outside_patch);
    expect_found(&t, stay, 40, 0.1);

    vxk_image *decoy = t.fixed;
    t.fixed = t.moving, t.moving = decoy;
    t.opts.moving_mask = t.opts.fixed_mask, t.opts.fixed_mask = NULL;
    expect_found(&t, stay, 40, 0.1);
    replace((vxk_image **)&t.opts.moving_mask, NULL);
    replace(&t.moving, test_textured(plane(), 1, NULL, with_holes));
    expect_found(&t, stay, 40, 0.1);
    end(&t);
}
END_TEST

START_TEST(unrelated_images_and_slivers_are_doubted)
{
    trial t = begin_bump(test_open(_i));
    replace(&t.moving, test_textured(plane(), 2, NULL, NULL));
    for (t.opts.preset = 0; t.opts.preset <= VXK_PRESET_MULTIMODAL; t.opts.preset++) {
        assert_ok(run(&t));
        ck_assert_msg(t.result.doubts == VXK_DOUBT_CHANCE, "agreement %g", t.result.agreement);
        ck_assert_int_eq(t.result.verdict, VXK_VERDICT_AMBIGUOUS);
        ck_assert_int_eq(t.result.folded_voxels, 0);
    }
    vxk_image_desc aside = plane();
    aside.geometry.origin[0] += 90;
    replace(&t.moving, test_textured(aside, 1, NULL, NULL));
    assert_ok(run(&t));
    ck_assert_int_eq(t.result.verdict, VXK_VERDICT_LOW_OVERLAP);
    ck_assert_double_eq_tol(t.result.overlap, 20.0 / 110, 0.03);
    end(&t);
}
END_TEST

static double constant(double value, const double p[3])
{
    (void)value, (void)p;
    return 0;
}

START_TEST(bad_input_is_named)
{
    trial t = begin_bump(test_open(0));
    t.opts.preset = 3;
    assert_fails(run(&t), VXK_ERR_ARG, "preset is 3");
    t.opts.preset = 0, t.opts.smoothness = NAN;
    assert_fails(run(&t), VXK_ERR_ARG, "smoothness is nan");
    t.opts.smoothness = 0, t.opts.reserved = 1;
    assert_fails(run(&t), VXK_ERR_ARG, "reserved");
    t.opts.reserved = 0, t.opts.fixed_mask = test_textured(plane(), 1, NULL, constant);
    assert_fails(run(&t), VXK_ERR_DATA, "mask of the fixed image is empty");
    replace((vxk_image **)&t.opts.fixed_mask, NULL);

    vxk_image_desc aside = plane();
    aside.geometry.origin[1] += 200;
    replace(&t.moving, test_textured(aside, 1, NULL, NULL));
    assert_fails(run(&t), VXK_ERR_DATA, "do not overlap");
    replace(&t.moving, test_textured(plane(), 1, NULL, constant));
    assert_fails(run(&t), VXK_ERR_DATA, "the moving image is flat");
    replace(&t.moving, test_noise(NULL, 20, 20, 20, 1));
    assert_fails(run(&t), VXK_ERR_ARG, "is 2-D, but");
    ck_assert_ptr_null(t.field);
    end(&t);
}
END_TEST

/* Gives the mebibytes that the registration asks for, and checks that nothing ran. */
static uint64_t ask_for_memory(trial *t)
{
    vxk_context_release(t->ctx);
    t->ctx = test_open_with(0, (vxk_context_opts){.memory_budget = 1 << 20});
    assert_fails(run(t), VXK_ERR_MEMORY, "MiB are available");
    ck_assert_uint_eq(test_counters(t->ctx).launches, 0);
    return strtoull(strstr(vxk_last_error(), "needs ") + strlen("needs "), NULL, 10);
}

START_TEST(the_memory_that_is_asked_for_is_enough)
{
    vxk_image_desc wide =
        test_centred_grid((vxk_image_desc){.type = VXK_F32, .size = {700, 500, 1}});
    trial t = begin(NULL, test_noise_as(NULL, wide, 1), test_noise_as(NULL, wide, 1));
    for (int preset = 0; preset <= VXK_PRESET_MULTIMODAL; preset++) {
        t.opts.preset = preset;
        const uint64_t asked = ask_for_memory(&t) << 20;
        vxk_context_release(t.ctx);
        t.ctx = test_open_with(0, (vxk_context_opts){.memory_budget = asked, .strict = 1});
        assert_ok(run(&t));
        ck_assert_uint_gt(test_counters(t.ctx).peak_bytes, asked / 2);
    }
    /* Never written, since it is refused at once. */
    const vxk_image_desc body = {
        .type = VXK_I16, .size = {512, 512, 400}, .geometry.spacing = {0.7, 0.7, 1}};
    replace(&t.fixed, test_image(NULL, body, NULL));
    replace(&t.moving, test_image(NULL, body, NULL));
    t.opts = (vxk_deformable_opts){.struct_size = sizeof t.opts};
    ck_assert_uint_lt(ask_for_memory(&t), 8 << 10);
    end(&t);
}
END_TEST

typedef struct watcher {
    double last, stop_at;
    int calls;
} watcher;

static int watch(void *user, double fraction)
{
    watcher *w = user;
    ck_assert(fraction >= w->last && fraction <= 1);
    w->last = fraction;
    w->calls++;
    return fraction >= w->stop_at;
}

START_TEST(progress_rises_and_can_cancel)
{
    trial t = begin_bump(test_open(_i));
    watcher w = {.stop_at = 2};
    t.opts.progress = watch, t.opts.progress_user = &w;
    assert_ok(run(&t));
    ck_assert(w.last == 1 && w.calls > 5);
    vxk_field_release(t.field);
    t.field = NULL;
    const uint64_t held = test_counters(t.ctx).bytes_in_use;
    w = (watcher){.stop_at = 0.4};
    assert_fails(run(&t), VXK_ERR_CANCELLED, "cancelled");
    ck_assert(!t.field && w.last < 0.7);
    ck_assert_uint_eq(test_counters(t.ctx).bytes_in_use, held);
    end(&t);
}
END_TEST

START_TEST(tiny_and_thin_images_give_finite_fields)
{
    static const int64_t sizes[][3] = {{2, 2, 1}, {3, 2, 2}, {150, 2, 1}, {2, 40, 3}, {17, 16, 2}};
    trial t = begin(test_open(_i), NULL, NULL);
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++)
        for (t.opts.preset = 0; t.opts.preset <= VXK_PRESET_ULTRASOUND; t.opts.preset++) {
            replace(&t.fixed, test_noise(NULL, sizes[s][0], sizes[s][1], sizes[s][2], 1));
            replace(&t.moving, test_noise(NULL, sizes[s][0], sizes[s][1], sizes[s][2], 2));
            assert_ok(run(&t));
            ck_assert(isfinite(test_field_error(t.field, stay, INFINITY)));
            ck_assert_int_eq(t.result.folded_voxels, 0);
        }
    end(&t);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, volume_is_found_on_unlike_grids);
    test_on_backends(tc, repeats_and_backends_give_the_same_bits);
    test_on_devices(tc, linear_stage_is_part_of_the_field);
    test_on_devices(tc, field_leads_into_the_plane_of_the_moving_slice);
    test_on_devices(tc, sliding_is_found);
    test_on_devices(tc, other_contrasts_are_found_with_their_presets);
    test_on_devices(tc, masks_and_holes_hide_what_would_mislead);
    test_on_devices(tc, unrelated_images_and_slivers_are_doubted);
    test_on_devices(tc, progress_rises_and_can_cancel);
    test_on_devices(tc, tiny_and_thin_images_give_finite_fields);
    tcase_add_test(tc, bad_input_is_named);
    tcase_add_test(tc, the_memory_that_is_asked_for_is_enough);
}
