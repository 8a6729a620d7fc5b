/* Sweeps across the limits at which the cone-beam code changes its ways, and its defaults. */
#include "reference/conebeam.h"

static const vxk_scan_view CONE = {.sid = 300, .sdd = 500, .gantry_angle = 7};

/* A brick's shadow is copied to local memory if it is at most 64 x 48 pixels. Here it grows from
 * well below to well above that, by under a pixel at a time, along one side and then the other. */
START_TEST(back_projection_holds_as_shadows_outgrow_their_patches)
{
    enum {
        STEPS = 28
    };
    vxk_context *ctx = test_open(_i);
    vxk_scan *scan = test_orbit(CONE, 2, 76);
    const vxk_image_desc volume = test_centred(16, 32, 16, 1);
    const vxk_transform identity = vxk_transform_identity();
    vxk_image *got = test_image(ctx, volume, NULL);
    for (int side = 0; side < 2; side++)
        for (int step = 0; step < STEPS; step++) {
            vxk_image_desc stack = test_centred(80, 84, 2, 1.3);
            stack.geometry.spacing[side] = 0.92 - 0.01 * step;
            stack = test_turned(stack, &identity);
            vxk_image *views = test_noise_as(ctx, stack, 1);
            assert_ok(vxk_back_project(ctx, got, views, scan, NULL));
            double *want = ref_back_project(&volume, views, scan);
            test_assert_close(got, want, 1e-4); /* Two samples of noise, at places in float. */
            free(want);
            vxk_image_release(views);
        }
    vxk_image_release(got);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

/* With an offset source the detector is oblique to the central ray. The terms of FDK's weights for
 * that go with the square of the offset, so only a large one shows them. */
START_TEST(fdk_recovers_the_density_at_any_source_offset)
{
    const vxk_ellipsoid rod = {.density = 1, .centre = {9, 0, -6}, .radii = {42, 400, 42}};
    const vxk_ellipsoid core = {.density = 1, .centre = {9, 0, -6}, .radii = {33, 400, 33}};
    const vxk_fdk_opts smooth = {.struct_size = sizeof smooth, .window = VXK_WINDOW_HANN};
    vxk_context *ctx = test_open(_i);
    vxk_image *volume = test_image(ctx, test_centred(31, 1, 29, 3.5), NULL);
    for (int offset = -120; offset <= 120; offset += 80)
        for (int arc = 240; arc <= 360; arc += 120) {
            vxk_scan_view first = CONE;
            first.source_offset[0] = offset;
            first.detector_offset[0] = offset * (1 - CONE.sdd / CONE.sid); /* Centres the axis. */
            vxk_scan *scan = test_orbit(first, 150, arc);
            vxk_image *views = test_projected(test_centred(150, 3, 1, 1.6), &rod, 1, scan);
            assert_ok(vxk_fdk(ctx, volume, views, scan, &smooth));
            ck_assert_double_lt(test_density_error(volume, &core, 1), 0.02); /* As at no offset. */
            vxk_image_release(views);
            vxk_scan_release(scan);
        }
    vxk_image_release(volume);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(fdk_keeps_any_budget_however_often_a_context_is_given)
{
    vxk_context *ctx = test_open(_i);
    vxk_scan *scan = test_orbit(CONE, 13, 360);
    const vxk_image_desc volume = test_centred(37, 23, 91, 1.5);
    vxk_image *views = test_noise_as(NULL, test_centred(29, 15, 13, 6), 1);
    vxk_image *whole = test_image(ctx, volume, NULL);
    assert_ok(vxk_fdk(ctx, whole, views, scan, NULL));
    for (size_t times = 1; times <= 3; times++)
        for (uint64_t kib = 54; kib <= 94; kib += 20) {
            vxk_context *other = test_open(_i);
            vxk_context *const more[] = {other, other, other};
            const vxk_fdk_opts o = {.struct_size = sizeof o,
                                    .device_bytes = kib * times << 10,
                                    .more_contexts = more,
                                    .more_count = times};
            vxk_image *split = test_image(NULL, volume, NULL);
            assert_ok(vxk_fdk(ctx, split, views, scan, &o));
            test_assert_same_bits(split, whole);
            ck_assert_uint_le(test_counters(other).peak_bytes, o.device_bytes);
            vxk_image_release(split);
            vxk_context_release(other);
        }
    /* Enough for one slab and its tables, but not for three. */
    vxk_context *const thrice[] = {ctx, ctx};
    const vxk_fdk_opts o = {.struct_size = sizeof o,
                            .device_bytes = 60 << 10,
                            .more_contexts = thrice,
                            .more_count = 2};
    assert_fails(vxk_fdk(ctx, whole, views, scan, &o), VXK_ERR_MEMORY, "memory allowed is 20480");
    vxk_image_release(whole);
    vxk_image_release(views);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(the_defaults_are_those_of_the_headers)
{
    vxk_context *ctx = test_open(_i);
    vxk_scan *scan = test_orbit(CONE, 13, 360);
    const vxk_image_desc volume = test_centred(9, 5, 8, 6), stack = test_centred(15, 7, 13, 8);
    vxk_image *views = test_noise_as(ctx, stack, 1);
    vxk_image *got = test_image(ctx, volume, NULL), *want = test_image(ctx, volume, NULL);

    const vxk_sart_opts sart = {
        .struct_size = sizeof sart, .iterations = 3, .relaxation = 0.3, .subset_size = 1};
    assert_ok(vxk_sart(ctx, got, views, scan, NULL));
    assert_ok(vxk_sart(ctx, want, views, scan, &sart));
    test_assert_same_bits(got, want);

    const vxk_fdk_opts fdk = {.struct_size = sizeof fdk, .window = VXK_WINDOW_NONE, .cutoff = 1};
    assert_ok(vxk_fdk(ctx, got, views, scan, NULL));
    assert_ok(vxk_fdk(ctx, want, views, scan, &fdk));
    test_assert_same_bits(got, want);

    /* Half of the noise is below the dark, and gets the least transmission. */
    vxk_counts_opts counts = {.struct_size = sizeof counts, .flat_value = 1, .dark_value = 0.5};
    vxk_image *integrals = test_image(ctx, stack, NULL);
    assert_ok(vxk_line_integrals(ctx, integrals, views, &counts));
    counts.least_transmission = 1e-6;
    assert_ok(vxk_line_integrals(ctx, views, views, &counts));
    test_assert_same_bits(integrals, views);

    vxk_image_release(integrals);
    vxk_image_release(got);
    vxk_image_release(want);
    vxk_image_release(views);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, back_projection_holds_as_shadows_outgrow_their_patches);
    test_on_backends(tc, fdk_recovers_the_density_at_any_source_offset);
    test_on_backends(tc, fdk_keeps_any_budget_however_often_a_context_is_given);
    test_on_backends(tc, the_defaults_are_those_of_the_headers);
}
