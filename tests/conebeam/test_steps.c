/* The ramp filter and the redundancy weights, as calls of their own. */
#include "reference/conebeam.h"
#include "support/machine.h"

/* Ramachandran and Lakshminarayanan's kernel. */
static double *ref_ramp(const vxk_image *image, double pitch)
{
    const int64_t columns = vxk_image_describe(image).size[0];
    double *in = test_values(image), *out = test_alloc(test_voxels(image), sizeof *out);
    for (int64_t i = 0; i < (int64_t)test_voxels(image); i++) {
        const int64_t u = i % columns;
        out[i] = in[i] / 4 / pitch;
        for (int64_t k = (u + 1) % 2; k < columns; k += 2)
            out[i] -= in[i - u + k] / (M_PI * M_PI * (double)((u - k) * (u - k)) * pitch);
    }
    free(in);
    return out;
}

/* Direct, and by FFTs of one part and of several; with rows that leave a pair incomplete. */
START_TEST(the_ramp_is_the_same_at_every_length)
{
    static const int64_t sizes[][3] = {{1, 1, 1},    {37, 19, 3},  {331, 1, 2},  {512, 9, 1},
                                       {513, 21, 2}, {1100, 5, 1}, {2563, 17, 1}};
    const vxk_ramp_opts o = {.struct_size = sizeof o, .row_ends = VXK_ROW_ENDS_ZERO};
    vxk_context *ctx = test_open(_i);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const int64_t *n = sizes[i];
        vxk_image *image = test_noise_as(ctx, test_centred(n[0], n[1], n[2], 0.5), 1);
        double *want = ref_ramp(image, 0.5);
        assert_ok(vxk_ramp_filter(ctx, image, image, &o));
        test_assert_close(image, want, 2e-6); /* Rounding, in values of up to 0.5. */
        free(want);
        vxk_image_release(image);
    }
    vxk_context_release(ctx);
}
END_TEST

/* Within a disc of density 1, its filtered projection is 1 / pi, however much of it is seen. */
START_TEST(a_cut_disc_filters_as_the_whole_one_does)
{
    const vxk_ellipsoid rod = {1, {11, 0, 0}, {90, 1e4, 90}, {0}};
    vxk_context *ctx = test_open(_i);
    vxk_scan *scan = test_orbit((vxk_scan_view){0}, 2, 360);
    for (int64_t columns = 100; columns <= 1600; columns *= 4) {
        vxk_image *views =
            test_projected(test_centred(columns, 3, 1, 100.0 / (double)columns), &rod, 1, scan);
        const vxk_ramp_opts o = {.struct_size = sizeof o, .window = VXK_WINDOW_HANN};
        assert_ok(vxk_ramp_filter(ctx, views, views, &o));
        const vxk_ellipsoid middle = {1, {0}, {45, 1e4, 1e4}, {0}};
        /* The continuation is a staircase of 32 steps. */
        ck_assert_double_lt(test_density_error(views, &middle, 1 / M_PI), 0.005);
        vxk_image_release(views);
    }
    vxk_scan_release(scan);
    vxk_context_release(ctx);
}
END_TEST

/* A line at each distance from the axis has pi radians of directions, on one side or the other. */
START_TEST(the_weights_of_a_line_add_up_to_one)
{
    enum {
        VIEWS = 300,
        COLUMNS = 61
    };
    static const struct {
        double sdd, arc, radius;
        int offset; /* In pixels. */
    } scans[] = {{200, 360, 0, 0},    {200, 720, 0, 0},   {200, 230, 0, 0}, {200, 360, 0, 17},
                 {200, 250, 0, -9},   {0, 180, 0, 0},     {0, 360, 0, 0},   {0, 360, 0, 17},
                 {200, 250, 200, -9}, {200, 360, 130, 17}};
    vxk_context *ctx = test_open(_i);
    vxk_image *weights = test_image(ctx, test_centred(COLUMNS, 1, VIEWS, 2), NULL);
    for (size_t i = 0; i < sizeof scans / sizeof *scans; i++) {
        const vxk_scan_view first = {120, scans[i].sdd, .detector_offset = {2 * scans[i].offset}};
        const vxk_scan_opts shape = {.struct_size = sizeof shape,
                                     .detector_radius = scans[i].radius};
        double shares[VIEWS];
        const vxk_redundancy_opts o = {.struct_size = sizeof o, .view_shares = shares};
        vxk_scan *scan;
        assert_ok(vxk_scan_create_orbit(&first, VIEWS, scans[i].arc, &shape, &scan));
        assert_ok(vxk_redundancy_weights(ctx, weights, scan, &o));
        double *w = test_values(weights);
        const int axis = COLUMNS / 2 - scans[i].offset;
        for (int away = 0; away < COLUMNS / 2 - abs(scans[i].offset); away++) {
            double sum = 0;
            for (int v = 0; v < VIEWS; v++)
                sum += shares[v] * (w[v * COLUMNS + axis - away] + w[v * COLUMNS + axis + away]);
            ck_assert_double_eq_tol(sum, 2 * M_PI, 0.01); /* The trapezoid rule's error. */
        }
        free(w);
        vxk_scan_release(scan);
    }
    vxk_image_release(weights);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(0);
    vxk_image *a = test_noise_as(ctx, test_centred(9, 9, 3, 1), 1),
              *b = test_noise(ctx, 9, 8, 3, 1);
    const vxk_ramp_opts o = {.struct_size = sizeof o, .row_ends = 2};
    assert_fails(vxk_ramp_filter(ctx, a, a, &o), VXK_ERR_ARG, "row_ends is 2");
    assert_fails(vxk_ramp_filter(ctx, a, b, NULL), VXK_ERR_ARG, "9 x 8 x 3");
    assert_fails(vxk_redundancy_weights(ctx, a, NULL, NULL), VXK_ERR_ARG, "scan is NULL");
    vxk_scan_view views[3];
    for (int i = 0; i < 3; i++)
        views[i] = (vxk_scan_view){90, 150, 120 * i, 0, 0, {0, 9 * i}, {0, 9 * i}};
    vxk_scan *helix;
    assert_ok(vxk_scan_create(views, 3, NULL, &helix));
    assert_fails(vxk_redundancy_weights(ctx, a, helix, NULL), VXK_ERR_UNSUPPORTED, "helical");
    vxk_scan_release(helix);
    vxk_image_release(a);
    vxk_image_release(b);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    if (!test_wants_single_threads())
        return;
    test_on_backends(tc, the_ramp_is_the_same_at_every_length);
    test_on_backends(tc, a_cut_disc_filters_as_the_whole_one_does);
    test_on_backends(tc, the_weights_of_a_line_add_up_to_one);
    tcase_add_test(tc, bad_arguments_are_named);
}
