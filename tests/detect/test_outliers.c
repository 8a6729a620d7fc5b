/* Detection in images whose extremes or shape would hide the beads. */
#include "support/files.h"
#include "support/slabs.h"

#include <float.h>

enum {
    SIDE = 80,
    SLICES = 16,
    BEADS = 4
};

typedef struct scene {
    vxk_image_desc desc;
    double bead_z;
    double *values;
} scene;

static void bead_centre(const scene *s, int bead, double centre[3])
{
    centre[0] = bead % 2 ? 63.7 : 24.7;
    centre[1] = bead / 2 ? 64.4 : 16.4;
    centre[2] = s->bead_z;
}

static void add_blob(scene *s, const double centre[3], double sigma, double height)
{
    for (int64_t i = 0; i < s->desc.size[2] * SIDE * SIDE; i++) {
        const int64_t at[3] = {i % SIDE, i / SIDE % SIDE, i / SIDE / SIDE};
        double square = 0;
        for (int a = 0; a < 3; a++)
            square += pow((double)at[a] - centre[a], 2);
        s->values[i] += height * exp(-square / (2 * sigma * sigma));
    }
}

/* Beads of height 700 on `level`, with uniform noise of the width `noise`. */
static scene beads(vxk_type type, int64_t slices, double z, double level, double noise)
{
    scene s = {.desc = {.type = (int32_t)type, .size = {SIDE, SIDE, slices}},
               .bead_z = z,
               .values = test_alloc((size_t)slices * SIDE * SIDE, sizeof(double))};
    uint64_t seed = 1;
    for (int64_t i = 0; i < slices * SIDE * SIDE; i++)
        s.values[i] = level + noise * test_uniform(&seed);
    for (int bead = 0; bead < BEADS; bead++) {
        double centre[3];
        bead_centre(&s, bead, centre);
        add_blob(&s, centre, 2, 700);
    }
    return s;
}

static scene usual(vxk_type type, double level)
{
    return beads(type, SLICES, 8, level, 12);
}

static void fill_box(scene *s, const int start[3], const int size[3], double value)
{
    for (int z = start[2]; z < start[2] + size[2]; z++)
        for (int y = start[1]; y < start[1] + size[1]; y++)
            for (int x = start[0]; x < start[0] + size[0]; x++)
                s->values[(z * SIDE + y) * SIDE + x] = value;
}

static void assert_has_beads(const scene *s, const vxk_peaks *found, double z_tolerance)
{
    for (int bead = 0; bead < BEADS; bead++) {
        double centre[3];
        bead_centre(s, bead, centre);
        int hits = 0;
        for (const vxk_peak *p = found->peaks; p < found->peaks + found->count; p++)
            hits += hypot(p->position[0] - centre[0], p->position[1] - centre[1]) < 0.1 &&
                    fabs(p->position[2] - centre[2]) < z_tolerance;
        ck_assert_msg(hits == 1, "bead %d is found %d times", bead, hits);
    }
}

/* Finds the beads and `others` more peaks, with a warning that holds `words` or with none if that
 * is NULL, and the same in blocks of a stream. Frees the scene. */
static void check(vxk_context *ctx, scene s, vxk_detect_opts o, size_t others, const char *words)
{
    vxk_image *src = test_image(NULL, s.desc, s.values);
    vxk_peaks *whole, *blocked;
    o.struct_size = sizeof o;
    test_take_warnings();
    assert_ok(vxk_detect(ctx, src, &o, &whole));
    if (words)
        assert_warned(words);
    else
        assert_no_warning();
    /* A peak in an end slice stays on it, so it can be half a slice off. */
    assert_has_beads(&s, whole, s.desc.size[2] < SLICES || s.bead_z < 1 ? 0.51 : 0.1);
    ck_assert_uint_eq(whole->count, BEADS + others);

    test_slabs in;
    const vxk_source stream = test_slab_source(&in, src);
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .core_size = {25, 40, 8}};
    assert_ok(vxk_detect_blocks(ctx, &stream, &o, &blocks, &blocked, NULL));
    ck_assert_uint_eq(blocked->count, whole->count);
    ck_assert(!memcmp(blocked->peaks, whole->peaks, whole->count * sizeof *whole->peaks));
    free(in.pixels);
    free(s.values);
    vxk_peaks_release(whole);
    vxk_peaks_release(blocked);
    vxk_image_release(src);
}

static const vxk_detect_opts DEFAULTS = {0};

START_TEST(clean_beads_take_one_filtering_and_no_warning)
{
    vxk_context *ctx = test_open(_i);
    check(ctx, usual(VXK_U16, 100), DEFAULTS, 0, NULL);

    const scene s = usual(VXK_U16, 100);
    vxk_image *src = test_image(ctx, s.desc, s.values);
    vxk_peaks *measured, *given;
    vxk_context_reset_counters(ctx);
    assert_ok(vxk_detect(ctx, src, NULL, &measured));
    const uint64_t launches = test_counters(ctx).launches;
    const vxk_detect_opts o = {sizeof o, .range = {measured->range[0], measured->range[1]}};
    vxk_context_reset_counters(ctx);
    assert_ok(vxk_detect(ctx, src, &o, &given));
    ck_assert_uint_eq(launches, test_counters(ctx).launches + 2); /* The range and the sample. */
    ck_assert(measured->count == BEADS && given->count == BEADS);
    ck_assert(!memcmp(measured->peaks, given->peaks, given->count * sizeof *given->peaks));
    free(s.values);
    vxk_peaks_release(measured);
    vxk_peaks_release(given);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_pixels_fillers_and_nan_are_left_out)
{
    static const struct {
        vxk_type type;
        int start[3], size[3];
        double level, value;
        const char *words;
    } cases[] = {{VXK_U16, {7, 5, 3}, {1, 1, 1}, 100, 65535, "hot or dead pixels"},
                 {VXK_U16, {24, 39, 0}, {2, 2, SLICES}, 100, 65535, "hot or dead pixels"},
                 {VXK_F32, {0, 0, 0}, {1, 1, 1}, 100, 1e30, "hot or dead pixels"},
                 {VXK_U16, {7, 5, 3}, {1, 1, 1}, 60000, 0, "value 0 lie far"},
                 {VXK_U16, {0, 0, 0}, {9, SIDE, SLICES}, 1000, 0, "filler"},
                 {VXK_F32, {0, 0, 0}, {9, SIDE, SLICES}, 100, -FLT_MAX, "filler"},
                 {VXK_F32, {0, 0, 0}, {4, SIDE, SLICES}, 100, 9.97e36, "filler"},
                 {VXK_F32, {20, 0, 0}, {1, SIDE, SLICES}, 100, NAN, "not finite"}};
    vxk_context *ctx = test_open(_i);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        scene s = usual(cases[c].type, cases[c].level);
        fill_box(&s, cases[c].start, cases[c].size, cases[c].value);
        check(ctx, s, DEFAULTS, 0, cases[c].words);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_bright_blob_and_a_huge_offset_hide_nothing)
{
    vxk_context *ctx = test_open(_i);
    scene s = usual(VXK_F32, 100);
    add_blob(&s, (double[]){44, 40, 8}, 2, 2e5);
    check(ctx, s, DEFAULTS, 1, "bright blob");
    check(ctx, usual(VXK_U32, 4e9), DEFAULTS, 0, NULL);
    vxk_context_release(ctx);
}
END_TEST

/* A float near 1e12 has steps of 65536, which would swallow the beads whole. */
START_TEST(f64_keeps_its_contrast_without_doubles)
{
    setenv("VXK_WITHOUT", "doubles", 1);
    vxk_context *ctx = test_open(_i);
    unsetenv("VXK_WITHOUT");
    check(ctx, usual(VXK_F64, 1e12), DEFAULTS, 0, NULL);
    scene filled = usual(VXK_F64, 1e12);
    fill_box(&filled, (int[]){0, 0, 0}, (int[]){9, SIDE, SLICES}, 0);
    check(ctx, filled, DEFAULTS, 0, "filler");
    vxk_context_release(ctx);
}
END_TEST

START_TEST(thin_stacks_are_searched_to_their_ends)
{
    vxk_context *ctx = test_open(_i);
    check(ctx, beads(VXK_F32, 2, 0.5, 100, 0), DEFAULTS, 0, NULL);
    check(ctx, beads(VXK_U16, 2, 1, 100, 12), DEFAULTS, 0, NULL);
    check(ctx, beads(VXK_U16, 5, 0, 100, 12), DEFAULTS, 0, NULL);
    check(ctx, beads(VXK_U16, 5, 2.2, 100, 12), DEFAULTS, 0, NULL);
    check(ctx, beads(VXK_U16, SLICES, 0, 100, 12), (vxk_detect_opts){.sigma = {2, 2, 0}}, 0, NULL);
    vxk_context_release(ctx);
}
END_TEST

/* Frees the scene. */
static void check_warning(vxk_context *ctx, scene s, vxk_detect_opts o, const char *words)
{
    vxk_image *src = test_image(NULL, s.desc, s.values);
    vxk_peaks *found;
    o.struct_size = sizeof o;
    test_take_warnings();
    assert_ok(vxk_detect(ctx, src, &o, &found));
    assert_warned(words);
    free(s.values);
    vxk_peaks_release(found);
    vxk_image_release(src);
}

START_TEST(what_cannot_be_cured_is_named)
{
    vxk_context *ctx = test_open(0);
    check_warning(ctx, usual(VXK_U16, 100), (vxk_detect_opts){.sigma = {0.55, 0.55, 0.55}},
                  "too small");
    check_warning(ctx, usual(VXK_U16, 100), (vxk_detect_opts){.sigma = {30, 30, 2}}, "too large");
    check_warning(ctx, usual(VXK_F32, 1e9), DEFAULTS, "precision of f32");
    check_warning(ctx, usual(VXK_F32, NAN), DEFAULTS, "no voxel is finite");
    check_warning(ctx, usual(VXK_F32, 1e20), DEFAULTS, "flat");
    scene s = usual(VXK_F32, 100);
    fill_box(&s, (int[]){0, 0, 0}, (int[]){9, SIDE, SLICES}, NAN);
    check_warning(ctx, s, (vxk_detect_opts){.range = {0, 1000}}, "not finite");
    s = usual(VXK_U16, 100);
    add_blob(&s, (double[]){44, 40, 8}, 4, 1e7);
    check_warning(ctx, s, DEFAULTS, "saturated");
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, clean_beads_take_one_filtering_and_no_warning);
    test_on_backends(tc, bad_pixels_fillers_and_nan_are_left_out);
    test_on_backends(tc, a_bright_blob_and_a_huge_offset_hide_nothing);
    test_on_backends(tc, thin_stacks_are_searched_to_their_ends);
    test_on_backends(tc, f64_keeps_its_contrast_without_doubles);
    tcase_add_test(tc, what_cannot_be_cured_is_named);
}
