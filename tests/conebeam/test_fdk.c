#include "common/ops/conebeam/fdk.h"
#include "reference/conebeam.h"
#include "support/machine.h"

static const vxk_scan_view CONE = {.sid = 300, .sdd = 500, .gantry_angle = 7};
/* Off centre, and tall enough that the cone's own artefacts do not count. */
static const vxk_ellipsoid ROD = {1, {9, 0, -6}, {42, 400, 42}, {0}};
static const vxk_ellipsoid CORE = {1, {9, 0, -6}, {33, 400, 33}, {0}};

static void keep_line(void *lines, vxk_log_topic topic, const char *line)
{
    (void)topic;
    snprintf(lines, 256, "%s", line);
}

/* The largest error in the rod's core. Takes over the scan. */
static double rod_error(vxk_context *ctx, vxk_scan *scan, vxk_image_desc stack, vxk_fdk_opts o)
{
    vxk_image *views = test_projected(stack, &ROD, 1, scan);
    vxk_image *volume = test_image(ctx, test_centred(31, 3, 29, 3.5), NULL);
    o.struct_size = sizeof o;
    assert_ok(vxk_fdk(ctx, volume, views, scan, &o));
    const double error = test_density_error(volume, &CORE, 1);
    vxk_image_release(views);
    vxk_image_release(volume);
    vxk_scan_release(scan);
    return error;
}

START_TEST(every_kind_of_scan_recovers_the_density)
{
    static const struct {
        vxk_scan_view first;
        double arc;
        int64_t columns;
    } scans[] = {
        {{.sid = 300, .sdd = 500}, 360, 128},
        {{.sid = 300, .sdd = 500}, 720, 128},
        {{.sid = 300, .sdd = 500, .gantry_angle = 290}, 210, 128},
        {{.sid = 300, .sdd = 500, .gantry_angle = 40, .source_offset = {8, 3}}, -270, 128},
        {{.sid = 300, .sdd = 500, .detector_offset = {42, 0}}, 360, 80},
        {{.sid = 300, .sdd = 500, .detector_offset = {-42, 2}, .source_offset = {5, 0}}, 360, 80},
        {{.sid = 300, .sdd = 500, .source_offset = {20, 5}, .detector_offset = {-10, 0}}, 360, 128},
        {{.sid = 300, .sdd = 500, .in_plane_angle = 8, .out_of_plane_angle = 3}, 360, 128},
        {{.sid = 300, .sdd = 500, .in_plane_angle = 180}, 210, 128},
        {{.gantry_angle = 33}, 180, 80},
        {{.gantry_angle = 33}, 270, 80},
        {{.detector_offset = {25, 0}}, 360, 48},
    };
    char warning[256] = "";
    vxk_set_log_handler(VXK_LOG_WARNINGS, keep_line, warning);
    vxk_context *ctx = test_open(_i);
    const vxk_fdk_opts smooth = {.window = VXK_WINDOW_HANN};
    for (size_t i = 0; i < sizeof scans / sizeof *scans; i++) {
        const double error = rod_error(ctx, test_orbit(scans[i].first, 150, scans[i].arc),
                                       test_centred(scans[i].columns, 40, 1, 1.6), smooth);
        ck_assert_msg(error < 0.02, "scan %zu is off by %g", i, error);
    }
    const vxk_scan_view sideways = {.sid = 300, .sdd = 500, .in_plane_angle = 90};
    ck_assert_double_lt(
        rod_error(ctx, test_orbit(sideways, 150, 210), test_centred(24, 128, 1, 1.6), smooth),
        0.02);
    ck_assert_str_eq(warning, "");

    /* The weights are what makes the difference. */
    const vxk_fdk_opts halves = {.redundancy = VXK_REDUNDANCY_FULL};
    ck_assert_double_gt(
        rod_error(ctx, test_orbit(scans[4].first, 150, 360), test_centred(80, 24, 1, 1.6), halves),
        0.1);
    vxk_set_log_handler(0, NULL, NULL);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(uneven_and_degenerate_orbits_are_finite_or_named)
{
    char warning[256] = "";
    vxk_set_log_handler(VXK_LOG_WARNINGS, keep_line, warning);
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc stack = test_centred(128, 24, 1, 1.6);
    vxk_scan_view views[200];
    vxk_scan *scan;
    for (int i = 0; i < 200; i++) { /* Out of order, denser on one side, and some twice. */
        const double turn = 2 * M_PI * (i * 37 % 170) / 170;
        views[i] = CONE;
        views[i].gantry_angle = (turn + 0.5 * sin(turn)) * 180 / M_PI - 360 * (i % 3);
    }
    assert_ok(vxk_scan_create(views, 200, NULL, &scan));
    ck_assert_double_lt(rod_error(ctx, scan, stack, (vxk_fdk_opts){.window = VXK_WINDOW_HANN}),
                        0.02);
    ck_assert(isfinite(rod_error(ctx, test_orbit(CONE, 30, 60), stack, (vxk_fdk_opts){0})));
    ck_assert_ptr_nonnull(strstr(warning, "the orbit spans 58.0 degrees"));

    const struct {
        vxk_scan *scan;
        const char *words;
    } bad[] = {
        {test_orbit(CONE, 1, 360), "one direction only"},
        {test_orbit(CONE, 5, 0), "one direction only"},
        {test_orbit((vxk_scan_view){.sid = 300, .sdd = 500, .detector_offset = {120, 0}}, 5, 360),
         "rotation axis does not fall within"},
        {test_orbit((vxk_scan_view){.sid = 4, .sdd = 500}, 5, 360), "inside the volume"}};
    vxk_image *volume = test_image(ctx, test_centred(5, 5, 5, 3), NULL);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        vxk_image *empty = test_projected(stack, NULL, 0, bad[i].scan);
        assert_fails(vxk_fdk(ctx, volume, empty, bad[i].scan, NULL), VXK_ERR_ARG, bad[i].words);
        vxk_image_release(empty);
        vxk_scan_release(bad[i].scan);
    }
    vxk_image_release(volume);
    vxk_set_log_handler(0, NULL, NULL);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(ramp_taps_are_the_transforms_of_their_windows)
{
    for (int window = 0; window <= VXK_WINDOW_HANN; window++)
        for (int tap = 0; tap < 12; tap++) {
            const double cutoff = tap % 3 ? 1 : 0.6, steps = 4000, band = cutoff / 2;
            double want = 0;
            for (int i = 0; i < steps; i++) {
                const double f = (i + 0.5) / steps, x = M_PI * f;
                const double gains[] = {1, sin(x / 2) / (x / 2), cos(x / 2), 0.54 + 0.46 * cos(x),
                                        0.5 + 0.5 * cos(x)};
                want += 2 * f * band * gains[window] * cos(2 * x * band * tap) * band / steps;
            }
            /* The midpoint rule's error. */
            ck_assert_double_eq_tol(vxki_ramp_tap((vxk_ramp_window)window, cutoff, tap), want,
                                    1e-7);
        }
}
END_TEST

typedef struct slabs {
    const vxk_image *views;
    float volume[23 * 37 * 41];
    int64_t next, writes, failing_view;
} slabs;

static vxk_status read_views(void *user, int64_t first, int64_t count, void *pixels, size_t bytes)
{
    const slabs *s = user;
    vxk_image *crop;
    if (first + count > s->failing_view)
        return vxki_fail(VXK_ERR_IO, "the disk is gone");
    assert_ok(vxki_crop_slices(s->views, first, count, &crop));
    assert_ok(vxk_image_get_pixels(crop, pixels, bytes));
    vxk_image_release(crop);
    return VXK_OK;
}

static vxk_status write_slices(void *user, int64_t first, int64_t count, const void *pixels,
                               size_t bytes)
{
    slabs *s = user;
    ck_assert(first == s->next && bytes == (size_t)count * 23 * 37 * sizeof(float));
    memcpy(s->volume + first * 23 * 37, pixels, bytes);
    s->next += count;
    s->writes++;
    return VXK_OK;
}

static int cancel(void *user, double fraction)
{
    (void)user;
    return fraction > 0.3;
}

/* From raw counts, with z across the rotation axis and then against it. */
START_TEST(slabs_and_devices_give_the_same_bits)
{
    enum {
        BUDGET = 100 << 10
    };
    const vxk_transform turns[] = {vxk_transform_identity(),
                                   {{{1, 0, 0, 0}, {0, 0, -1, 0}, {0, 1, 0, 0}}}};
    vxk_context *ctx = test_open(_i), *second = test_open(_i);
    vxk_context *small = test_open_with(_i, (vxk_context_opts){.memory_budget = BUDGET});
    vxk_scan *scan = test_orbit(CONE, 13, 360);
    vxk_image_desc stack = test_centred(29, 31, 13, 5);
    stack.type = VXK_U16;
    vxk_image *counts = test_noise_as(NULL, stack, 1), *integrals;
    const vxk_counts_opts fields = {.struct_size = sizeof fields, .flat_value = 70000};
    assert_ok(vxk_image_create_like(ctx, counts, VXK_F32, &integrals));
    assert_ok(vxk_line_integrals(ctx, integrals, counts, &fields));

    for (int turn = 0; turn < 2; turn++) {
        const vxk_image_desc desc = test_turned(test_centred(23, 37, 41, 2.5), &turns[turn]);
        vxk_image *whole = test_image(ctx, desc, NULL), *split = test_image(NULL, desc, NULL);
        vxk_fdk_opts o = {.struct_size = sizeof o, .counts = &fields};
        assert_ok(vxk_fdk(ctx, whole, integrals, scan, NULL));
        assert_ok(vxk_fdk(small, split, counts, scan, &o));
        test_assert_same_bits(split, whole);

        slabs *s = test_alloc(1, sizeof *s);
        s->views = counts;
        s->failing_view = INT64_MAX;
        const vxk_source source = {sizeof source, .read = read_views, .user = s, .desc = stack};
        const vxk_sink sink = {sizeof sink, .write = write_slices, .user = s};
        o.device_bytes = BUDGET;
        o.more_contexts = &second;
        o.more_count = 1;
        assert_ok(vxk_fdk_streamed(ctx, &sink, &desc, &source, scan, &o));
        ck_assert(s->next == 41 && s->writes > 2 && test_counters(second).launches > 0);
        ck_assert_uint_le(test_counters(second).peak_bytes, BUDGET);
        assert_ok(vxk_image_set_pixels(split, s->volume, sizeof s->volume));
        test_assert_same_bits(split, whole);

        s->failing_view = 7;
        assert_fails(vxk_fdk_streamed(ctx, &sink, &desc, &source, scan, &o), VXK_ERR_IO, "disk");
        o.progress = cancel;
        assert_fails(vxk_fdk(ctx, split, counts, scan, &o), VXK_ERR_CANCELLED, "cancelled");
        o.device_bytes = 1000;
        assert_fails(vxk_fdk(ctx, split, counts, scan, &o), VXK_ERR_MEMORY, "one view and one");
        ck_assert_uint_eq(test_counters(second).bytes_in_use, 0);
        free(s);
        vxk_image_release(whole);
        vxk_image_release(split);
    }
    vxk_image_release(counts);
    vxk_image_release(integrals);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
    vxk_context_release(second);
    vxk_context_release(small);
}
END_TEST

START_TEST(bad_options_and_data_are_named)
{
    vxk_context *ctx = test_open(0);
    vxk_scan *scan = test_orbit(CONE, 4, 360);
    const double values[3 * 2 * 4] = {[17] = NAN};
    vxk_image *views = test_image(ctx, test_centred(3, 2, 4, 1), values);
    vxk_image *volume = test_image(ctx, test_centred(3, 3, 3, 1), NULL);
    vxk_fdk_opts o = {.struct_size = sizeof o, .cutoff = 1.5};
    assert_fails(vxk_fdk(ctx, volume, views, scan, &o), VXK_ERR_ARG, "cutoff is 1.5");
    o = (vxk_fdk_opts){.struct_size = sizeof o, .window = 9};
    assert_fails(vxk_fdk(ctx, volume, views, scan, &o), VXK_ERR_ARG, "window is 9");
    assert_fails(vxk_fdk(ctx, volume, volume, scan, NULL), VXK_ERR_ARG, "the geometry has 4");
    assert_fails(vxk_fdk(ctx, volume, views, scan, NULL), VXK_ERR_DATA, "NaN or infinity");
    const vxk_source source = {sizeof source, .image = views};
    const vxk_sink sink = {sizeof sink, .image = volume};
    assert_fails(vxk_fdk_streamed(ctx, &sink, NULL, &source, scan, NULL), VXK_ERR_DATA,
                 "pixel (2, 1) of view 2");
    assert_fails(vxk_fdk_streamed(ctx, NULL, NULL, &source, scan, NULL), VXK_ERR_ARG, "dst needs");
    vxk_image_release(views);
    vxk_image_release(volume);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, slabs_and_devices_give_the_same_bits);
    if (!test_wants_single_threads())
        return;
    test_on_backends(tc, every_kind_of_scan_recovers_the_density);
    test_on_backends(tc, uneven_and_degenerate_orbits_are_finite_or_named);
    tcase_add_test(tc, ramp_taps_are_the_transforms_of_their_windows);
    tcase_add_test(tc, bad_options_and_data_are_named);
}
