/* CT input that cannot be right is named, and good input is not. */
#include "reference/conebeam.h"
#include "support/files.h"

enum {
    VIEWS = 36,
    COLUMNS = 64,
    ROWS = 8,
    PIXELS = COLUMNS * ROWS
};

/* A rod of `radius` in a scan; by default one that every method handles well. */
typedef struct setup {
    vxk_scan_view view;
    double arc, rise, radius;
    double (*convert)(double integral);
    vxk_image_desc stack, volume;
} setup;

static setup good(void)
{
    return (setup){.view = {.sid = 300, .sdd = 500},
                   .arc = 360,
                   .radius = 25,
                   .stack = test_centred(COLUMNS, ROWS, VIEWS, 2),
                   .volume = test_centred(16, 1, 16, 4)};
}

static vxk_scan *scan_of(const setup *s)
{
    vxk_scan_view views[VIEWS];
    vxk_scan *scan;
    for (int i = 0; i < VIEWS; i++) {
        views[i] = s->view;
        views[i].gantry_angle = s->arc * i / VIEWS;
        views[i].source_offset[1] = views[i].detector_offset[1] =
            s->rise * (i - VIEWS / 2.0) / VIEWS;
    }
    assert_ok(vxk_scan_create(views, VIEWS, NULL, &scan));
    return scan;
}

static vxk_image *views_of(const setup *s, const vxk_scan *scan)
{
    const vxk_ellipsoid rod = {0.02, {2, 0, -1}, {s->radius, 400, s->radius}, {0}};
    vxk_image *exact = test_projected(s->stack, &rod, 1, scan);
    double *values = test_values(exact);
    for (size_t i = 0; s->convert && i < test_voxels(exact); i++)
        values[i] = s->convert(values[i]);
    vxk_image *views = test_image(NULL, vxk_image_describe(exact), values);
    free(values);
    vxk_image_release(exact);
    return views;
}

/* One warning holds `words`; or there is none, if that is NULL. */
static void expect_warning(const char *words)
{
    const char *heard = test_take_warnings(), *at = words ? strstr(heard, words) : NULL;
    ck_assert_msg(words ? at && !strstr(at + 1, words) : !*heard, "expected '%s', but heard '%s'",
                  words ? words : "", heard);
}

static void check(vxk_context *ctx, setup s, const char *from_fdk, const char *from_sart)
{
    vxk_scan *scan = scan_of(&s);
    vxk_image *views = views_of(&s, scan), *volume = test_image(NULL, s.volume, NULL);
    const vxk_source source = {sizeof source, .image = views};
    const vxk_sink sink = {sizeof sink, .image = volume};
    const vxk_fdk_opts in_batches = {.struct_size = sizeof in_batches, .device_bytes = 150 << 10};
    const vxk_sart_opts once = {.struct_size = sizeof once, .iterations = 1, .subset_size = VIEWS};
    test_take_warnings();
    assert_ok(vxk_fdk(ctx, volume, views, scan, NULL));
    expect_warning(from_fdk);
    assert_ok(vxk_fdk_streamed(ctx, &sink, NULL, &source, scan, &in_batches));
    expect_warning(from_fdk);
    assert_ok(vxk_sart(ctx, volume, views, scan, &once));
    expect_warning(from_sart);
    vxk_image_release(views);
    vxk_image_release(volume);
    vxk_scan_release(scan);
}

static double with_noise(double integral)
{
    static uint64_t seed = 1;
    return integral + 0.4 * (test_uniform(&seed) - 0.5);
}

static double as_counts(double integral)
{
    return 40000 * exp(-integral);
}

static double negated(double integral)
{
    return -integral;
}

START_TEST(good_scans_give_no_warning)
{
    vxk_context *ctx = test_open(_i);
    setup s = good();
    check(ctx, s, NULL, NULL);
    s.arc = 220;
    check(ctx, s, NULL, NULL);
    for (int side = -1; side <= 1; side += 2) {
        s = good();
        s.view.detector_offset[0] = 45 * side;
        check(ctx, s, NULL, NULL);
    }
    s = good();
    s.convert = with_noise;
    s.radius = 3;
    check(ctx, s, NULL, NULL);
    s = good(); /* An origin in the corner, which the offset allows for. */
    s.stack.geometry.origin[0] = s.stack.geometry.origin[1] = 0;
    s.stack.size[1] = 1;
    s.view.detector_offset[0] = 1 - COLUMNS;
    check(ctx, s, NULL, NULL);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(views_that_are_no_whole_line_integrals_are_named)
{
    vxk_context *ctx = test_open(_i);
    setup s = good();
    s.radius = 45;
    check(ctx, s, "truncated", "truncated");
    s.radius = 80;
    s.view.detector_offset[0] = 45;
    check(ctx, s, "truncated", "truncated");
    s = good(); /* The same, with the detector on its side. */
    s.radius = 45;
    s.view.in_plane_angle = 90;
    s.stack = test_centred(ROWS, COLUMNS, VIEWS, 2);
    check(ctx, s, "truncated", "truncated");
    s = good();
    s.convert = as_counts;
    check(ctx, s, "look like raw counts", "look like raw counts");
    s.convert = negated;
    check(ctx, s, "negative", "negative");
    s = good();
    s.volume = test_centred(16, 1, 16, 1.5);
    check(ctx, s, NULL, "wider than the volume");
    vxk_context_release(ctx);
}
END_TEST

START_TEST(geometries_that_cannot_be_meant_are_named)
{
    vxk_context *ctx = test_open(0);
    setup s = good();
    s.rise = 40;
    check(ctx, s, "helix", NULL);
    s = good();
    s.arc = 2 * M_PI;
    check(ctx, s, "radians", "radians");
    s = good();
    s.view = (vxk_scan_view){.sid = 500, .sdd = 300};
    check(ctx, s, "swapped", "swapped");
    s = good();
    s.volume = test_centred(16, 1, 16, 0.004);
    check(ctx, s, "one unit", "one unit");
    s = good();
    s.volume.geometry.origin[1] = 30;
    check(ctx, s, "outside the field of view", "outside the field of view");
    s = good();
    s.stack.geometry.origin[0] = s.stack.geometry.origin[1] = 0;
    s.view.detector_offset[0] = -10;
    check(ctx, s, "corner", "corner");
    vxk_context_release(ctx);
}
END_TEST

static vxk_image *field(double level, double ceiling)
{
    double values[PIXELS];
    uint64_t seed = 2;
    for (int i = 0; i < PIXELS; i++)
        values[i] = fmin(level * (0.98 + 0.04 * test_uniform(&seed)), ceiling);
    return test_image(NULL, (vxk_image_desc){.type = VXK_U16, .size = {COLUMNS, ROWS, 1}}, values);
}

START_TEST(fields_and_counts_that_do_not_match_are_named)
{
    static const struct {
        double flat, ceiling, dark;
        double (*convert)(double);
        const char *words;
    } cases[] = {{40000, 65535, 100, as_counts, NULL},
                 {65535, 65535, 100, as_counts, "saturated at 65535"},
                 {40000, 40000, 100, as_counts, "saturated at 40000"},
                 {20000, 65535, 100, as_counts, "well above the flat"},
                 {40000, 65535, 25000, as_counts, "at or below the dark"},
                 {40000, 65535, 100, NULL, "line integrals or transmissions already"}};
    vxk_context *ctx = test_open(_i);
    setup s = good();
    vxk_scan *scan = scan_of(&s);
    vxk_image *out = test_image(NULL, s.stack, NULL), *volume = test_image(NULL, s.volume, NULL);
    test_take_warnings();
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        s.convert = cases[c].convert;
        vxk_image *views = views_of(&s, scan);
        vxk_image *flat = field(cases[c].flat, cases[c].ceiling),
                  *dark = field(cases[c].dark, 65535);
        vxk_counts_opts counts = {.struct_size = sizeof counts, .flat = flat, .dark = dark};
        const vxk_fdk_opts from_counts = {.struct_size = sizeof from_counts, .counts = &counts};
        assert_ok(vxk_line_integrals(ctx, out, views, &counts));
        expect_warning(cases[c].words);
        assert_ok(vxk_fdk(ctx, volume, views, scan, &from_counts));
        expect_warning(cases[c].words);
        counts.flat = dark;
        counts.dark = flat;
        assert_fails(vxk_line_integrals(ctx, out, views, &counts), VXK_ERR_DATA, "swapped");
        assert_fails(vxk_fdk(ctx, volume, views, scan, &from_counts), VXK_ERR_DATA, "swapped");
        vxk_image_release(views);
        vxk_image_release(flat);
        vxk_image_release(dark);
    }
    vxk_image_release(out);
    vxk_image_release(volume);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_projector_checks_its_input_when_asked)
{
    static const struct {
        double value, height;
        const char *words;
    } cases[] = {{1, 0, NULL}, {NAN, 0, "NaN"}, {-1000, 0, "Hounsfield"}, {1, 30, "field of view"}};
    vxk_context *ctx = test_open(0);
    setup s = good();
    vxk_scan *scan = scan_of(&s);
    vxk_image *views = test_image(NULL, s.stack, NULL);
    const vxk_project_opts checking = {.struct_size = sizeof checking, .check_input = 1};
    test_take_warnings();
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        s.volume.geometry.origin[1] = cases[c].height;
        vxk_image *volume = test_image(NULL, s.volume, NULL);
        assert_ok(vxk_fill(ctx, volume, cases[c].value));
        assert_ok(vxk_forward_project(ctx, views, volume, scan, NULL));
        expect_warning(NULL);
        assert_ok(vxk_forward_project(ctx, views, volume, scan, &checking));
        expect_warning(cases[c].words);
        vxk_image_release(volume);
    }
    vxk_image_release(views);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, good_scans_give_no_warning);
    test_on_backends(tc, views_that_are_no_whole_line_integrals_are_named);
    test_on_backends(tc, fields_and_counts_that_do_not_match_are_named);
    tcase_add_test(tc, geometries_that_cannot_be_meant_are_named);
    tcase_add_test(tc, a_projector_checks_its_input_when_asked);
}
