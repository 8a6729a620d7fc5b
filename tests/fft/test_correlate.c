/* Shifts between scenes that are sums of waves, and so can be sampled anywhere exactly. */
#include "compare.h"

enum {
    WAVES = 150
};

typedef struct scene {
    uint64_t seed;
    double highest;    /* Frequency along each axis, in cycles a voxel. */
    bool periodic;     /* The waves fit the image. */
    bool striped;      /* Nothing changes along y. */
    double gain, base; /* A gain of 0 means 1. */
} scene;

static void paint(const scene *s, const int64_t size[3], const double shift[3], double *values)
{
    uint64_t state = s->seed;
    const int64_t count = size[0] * size[1] * size[2];
    for (int wave = 0; wave < WAVES; wave++) {
        double k[3], phase = test_uniform(&state);
        for (int a = 0; a < 3; a++) {
            k[a] = s->highest * (2 * test_uniform(&state) - 1) * !(s->striped && a == 1);
            k[a] = s->periodic ? round(k[a] * (double)size[a]) / (double)size[a] : k[a];
            phase -= k[a] * shift[a];
        }
        for (int64_t i = 0; i < count; i++) {
            const int64_t y = i / size[0] % size[1], z = i / size[0] / size[1];
            const double turns = k[0] * (double)(i % size[0]) + k[1] * (double)y + k[2] * (double)z;
            values[i] +=
                (s->gain == 0 ? 1 : s->gain) * cos(2 * M_PI * (turns + phase)) + s->base / WAVES;
        }
    }
}

static vxk_image *picture(const scene *s, const int64_t size[3], const double shift[3])
{
    double *values = test_alloc((size_t)(size[0] * size[1] * size[2]), sizeof *values);
    paint(s, size, shift, values);
    const vxk_image_desc desc = {.type = VXK_F32, .size = {size[0], size[1], size[2]}};
    vxk_image *image = test_image(NULL, desc, values);
    free(values);
    return image;
}

static vxk_context *ctx;
static vxk_fft *fft;
static const int64_t SLICE[3] = {60, 47, 1};
static const double STILL[3] = {0};

static void begin(int backend)
{
    ctx = open_for_any_size(backend);
    assert_ok(vxk_fft_create(ctx, &fft));
}

static void end(void)
{
    vxk_fft_release(fft);
    ck_assert_uint_eq(test_counters(ctx).bytes_in_use, 0);
    vxk_context_release(ctx);
}

/* Releases the images. */
static vxk_shift find(vxk_image *fixed, vxk_image *moving, vxk_cross_correlate_opts opts)
{
    vxk_shift found;
    opts.struct_size = sizeof opts;
    assert_ok(vxk_cross_correlate(fft, fixed, moving, &opts, &found, 1));
    vxk_image_release(fixed);
    vxk_image_release(moving);
    return found;
}

/* The search stops at steps of 0.001 voxel; the window's edges alias a little more. */
static void assert_found(const vxk_shift *found, const double want[3])
{
    for (int a = 0; a < 3; a++)
        ck_assert_double_eq_tol(found->shift[a], want[a], 0.005);
    ck_assert_double_gt(found->correlation, 0.999);
    ck_assert(!found->doubtful);
}

START_TEST(shifts_are_found_to_a_fraction_of_a_voxel)
{
    static const struct {
        int64_t size[3];
        double shift[3], highest, sigma;
        bool periodic;
    } cases[] = {{{60, 47, 1}, {3.3, -7.75}, 0.3, 0, false},
                 {{60, 47, 1}, {-11.2, 0.1}, 0.1, 0, false}, /* Edges would pull this peak. */
                 {{60, 47, 1}, {0.5, -0.5}, 0.45, -1, true}, /* Four voxels are equally high. */
                 {{60, 47, 1}, {-27.4, 20.6}, 0.3, 0, true},
                 {{1500, 1, 1}, {123.45}, 0.2, 0, false},
                 {{24, 21, 16}, {-2.4, 1.7, 0.6}, 0.3, 0, false}};
    begin(_i);
    for (size_t i = 0; i < VXKI_COUNT(cases); i++) {
        scene s = {.seed = i + 1, .highest = cases[i].highest, .periodic = cases[i].periodic};
        vxk_image *fixed = picture(&s, cases[i].size, STILL);
        s.gain = i % 2 ? 1e-20 : 1e20; /* Their squares are not floats. */
        s.base = 1000 * s.gain;
        const vxk_cross_correlate_opts opts = {.periodic = s.periodic, .sigma = cases[i].sigma};
        const vxk_shift found = find(fixed, picture(&s, cases[i].size, cases[i].shift), opts);
        assert_found(&found, cases[i].shift);
    }
    end();
}
END_TEST

START_TEST(each_slice_of_a_batch_has_its_own_shift)
{
    static const double shifts[3][3] = {{1.25, 2.5}, {0}, {-4.1, 0.3}};
    static double values[3][47 * 60];
    const scene s = {.seed = 9, .highest = 0.3};
    begin(_i);
    memset(values, 0, sizeof values);
    paint(&s, SLICE, shifts[0], values[0]);
    paint(&s, SLICE, shifts[2], values[2]); /* The one between them is flat. */
    vxk_image *fixed = picture(&s, SLICE, STILL);
    vxk_image *moving =
        test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {60, 47, 3}}, values[0]);
    const vxk_cross_correlate_opts opts = {.struct_size = sizeof opts, .axes = XY};
    vxk_shift found[3];
    assert_ok(vxk_cross_correlate(fft, fixed, moving, &opts, found, 3));
    assert_found(&found[0], shifts[0]);
    ck_assert(found[1].doubtful && found[1].correlation == 0 && found[1].shift[0] == 0);
    assert_found(&found[2], shifts[2]);
    assert_ok(vxk_cross_correlate(fft, moving, moving, &opts, found, 3));
    assert_found(&found[2], STILL);
    assert_fails(vxk_cross_correlate(fft, fixed, moving, &opts, found, 2), VXK_ERR_ARG,
                 "count is 2, but the batch has 3");
    assert_fails(vxk_cross_correlate(fft, fixed, moving, NULL, found, 1), VXK_ERR_ARG, "too short");
    vxk_image_release(fixed);
    vxk_image_release(moving);
    end();
}
END_TEST

static vxk_image *lattice(double shift)
{
    static double values[47][60];
    for (int y = 0; y < 47; y++)
        for (int x = 0; x < 60; x++)
            values[y][x] = cos(x - shift) + cos(y);
    return test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {60, 47, 1}}, values[0]);
}

START_TEST(what_cannot_be_known_is_doubtful)
{
    const vxk_cross_correlate_opts usual = {0};
    const double shift[3] = {6.3, 2};
    begin(_i);
    for (uint64_t seed = 1; seed <= 6; seed++) {
        const scene first = {.seed = seed, .highest = 0.05 * (double)seed};
        const scene other = {.seed = 100 + seed, .highest = first.highest};
        ck_assert(
            find(picture(&first, SLICE, STILL), picture(&other, SLICE, STILL), usual).doubtful);
    }
    scene s = {.seed = 1, .highest = 0.3, .striped = true};
    ck_assert(find(picture(&s, SLICE, STILL), picture(&s, SLICE, shift), usual).doubtful);
    const vxk_shift repeating = find(lattice(0), lattice(1), usual);
    ck_assert(repeating.doubtful && repeating.distinctness < 0.2);
    s.striped = false;
    vxk_cross_correlate_opts near = {.max_shift = {6, 6}};
    ck_assert(find(picture(&s, SLICE, STILL), picture(&s, SLICE, shift), near).doubtful);
    near.max_shift[0] = 6.5;
    const vxk_shift found = find(picture(&s, SLICE, STILL), picture(&s, SLICE, shift), near);
    assert_found(&found, shift);
    end();
}
END_TEST

START_TEST(bad_input_is_named)
{
    begin(0);
    const scene spoiled = {.seed = 1, .base = NAN};
    vxk_image *good = lattice(0), *bad = picture(&spoiled, SLICE, STILL), *small = floats(9, 8, 1);
    vxk_shift found;
    vxk_cross_correlate_opts opts = {.struct_size = sizeof opts, .axes = VXK_FFT_Y};
    assert_fails(vxk_cross_correlate(fft, good, bad, NULL, &found, 1), VXK_ERR_DATA,
                 "moving image has pixels that are not finite");
    assert_fails(vxk_cross_correlate(fft, small, good, NULL, &found, 1), VXK_ERR_ARG,
                 "fixed is 9 x 8 x 1, but moving is 60 x 47 x 1");
    assert_fails(vxk_cross_correlate(fft, good, good, &opts, &found, 1), VXK_ERR_ARG, "x and y");
    opts.axes = 0;
    opts.max_shift[1] = NAN;
    assert_fails(vxk_cross_correlate(fft, good, good, &opts, &found, 1), VXK_ERR_ARG, "along y");
    vxk_image_release(good);
    vxk_image_release(bad);
    vxk_image_release(small);
    end();
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_devices(tc, shifts_are_found_to_a_fraction_of_a_voxel);
    test_on_devices(tc, each_slice_of_a_batch_has_its_own_shift);
    test_on_devices(tc, what_cannot_be_known_is_doubtful);
    tcase_add_test(tc, bad_input_is_named);
}
