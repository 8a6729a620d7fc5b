#include "reference/detect.h"
#include "support/machine.h"
#include "support/slabs.h"

static vxk_peaks *detect(vxk_context *ctx, const vxk_image *src, vxk_detect_opts o)
{
    vxk_peaks *peaks;
    o.struct_size = sizeof o;
    assert_ok(vxk_detect(ctx, src, &o, &peaks));
    return peaks;
}

static size_t count_peaks(vxk_context *ctx, const vxk_image *src, vxk_detect_opts o)
{
    vxk_peaks *peaks = detect(ctx, src, o);
    const size_t count = peaks->count;
    vxk_peaks_release(peaks);
    return count;
}

/* Releases `got`. */
static void assert_same(vxk_peaks *got, const vxk_peaks *want)
{
    ck_assert_uint_eq(got->count, want->count);
    ck_assert(!memcmp(got->peaks, want->peaks, want->count * sizeof *want->peaks));
    vxk_peaks_release(got);
}

/* A Gaussian blob of sigma 2 voxels. */
static vxk_image *blob(vxk_image_desc desc, const double centre[3], double height, double level)
{
    const int64_t *n = desc.size;
    double *values = test_alloc((size_t)(n[0] * n[1] * n[2]), sizeof *values);
    for (int64_t i = 0; i < n[0] * n[1] * n[2]; i++) {
        const int64_t at[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
        double square = 0;
        for (int a = 0; a < 3; a++)
            square += pow((double)at[a] - centre[a], 2);
        values[i] = level + height * exp(-square / 8);
    }
    vxk_image *image = test_image(NULL, desc, values);
    free(values);
    return image;
}

static const vxk_image_desc CUBE = {.type = VXK_F32, .size = {31, 31, 31}};

START_TEST(a_blob_has_the_position_and_value_of_fijis_formulas)
{
    static const double centre[3] = {15.3, 14.8, 15.1}, want[3] = {15.29351, 14.80452, 15.09768};
    vxk_context *ctx = test_open(_i);
    vxk_image_desc desc = CUBE;
    desc.geometry = test_oblique_geometry();
    const vxk_transform to_world = vxk_geometry_to_transform(&desc.geometry);
    const double *mm = desc.geometry.spacing;
    for (int32_t kind = VXK_PEAK_BRIGHT; kind <= VXK_PEAK_DARK; kind++) {
        const double sign = kind == VXK_PEAK_DARK ? -1 : 1;
        vxk_image *src = blob(desc, centre, 1000 * sign, 5000);
        vxk_peaks *found =
            detect(ctx, src,
                   (vxk_detect_opts){.sigma = {1.8 * mm[0], 1.8 * mm[1], 1.8 * mm[2]},
                                     .units = VXK_UNITS_WORLD,
                                     .range = {5000, 6000},
                                     .find = kind});
        ck_assert_uint_eq(found->count, 1);
        const vxk_peak *peak = found->peaks;
        double world[3];
        vxk_transform_point(&to_world, want, world);
        for (int a = 0; a < 3; a++) { /* The figures have five decimals. */
            ck_assert_double_eq_tol(peak->position[a], want[a], 3e-5);
            ck_assert_double_eq_tol(peak->world[a], world[a], 1e-4);
        }
        ck_assert_double_eq_tol(peak->value, sign * 0.52897, 1e-5);
        ck_assert(peak->kind == kind && peak->fit == VXK_FIT_CONVERGED && peak->voxel[1] == 15);
        vxk_peaks_release(found);
        vxk_image_release(src);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_faint_blob_is_placed_as_well_as_a_strong_one)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = blob(CUBE, (double[]){15.3, 14.8, 15.1}, 1e-3, 0);
    vxk_peaks *found = detect(ctx, src, (vxk_detect_opts){.range = {0, 1}, .threshold = 1e-4});
    ck_assert_uint_eq(found->count, 1);
    ck_assert_double_eq_tol(found->peaks[0].position[0], 15.29351, 3e-5);
    vxk_peaks_release(found);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

/* The curvature along the ridge is 1e-4 of that across it, so the floor cuts the step tenfold. */
START_TEST(a_ridge_is_placed_across_and_held_along)
{
    static double values[31][31][31];
    for (int i = 0; i < 31 * 31 * 31; i++) {
        const int x = i % 31 - 15, y = i / 31 % 31 - 15, z = i / 31 / 31 - 15;
        values[z + 15][y + 15][x + 15] =
            exp(-(pow(x - 0.3, 2) + pow(y + 0.2, 2)) / 8 - pow(z - 0.4, 2) / 8e4);
    }
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_image(ctx, CUBE, (double *)values);
    vxk_peaks *found = detect(
        ctx, src, (vxk_detect_opts){.threshold = 0.1, .core_start[2] = 10, .core_size[2] = 11});
    ck_assert(found->count == 1 && found->peaks[0].fit == VXK_FIT_CONVERGED);
    ck_assert_double_eq_tol(found->peaks[0].position[0], 15.3, 0.01); /* The method's own bias. */
    ck_assert_double_eq_tol(found->peaks[0].position[1], 14.8, 0.01);
    ck_assert(found->peaks[0].position[2] > 15.01 && found->peaks[0].position[2] < 15.1);
    vxk_peaks_release(found);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

static bool has_match(const vxk_peak *peak, const vxk_peak *others, size_t count, double distance)
{
    for (const vxk_peak *other = others; other < others + count; other++) {
        bool same = other->kind == peak->kind;
        for (int a = 0; a < 3; a++)
            same = same && fabs(other->position[a] - peak->position[a]) <= distance;
        if (same && (distance >= 0.5 ||
                     (other->fit == peak->fit && fabsf(other->value - peak->value) < 1e-5F)))
            return true;
    }
    return false;
}

static int64_t order_of(const vxk_peak *p)
{
    return ((p->voxel[2] * INT64_C(1000) + p->voxel[1]) * 1000 + p->voxel[0]) * 2 + p->kind;
}

/* Noise has peaks of every shape. A fit on a near ridge or a near tie may go another way in float,
 * so one peak in a hundred may differ; the rest agree to 0.002 voxels. */
static void check_against_reference(vxk_context *ctx, const vxk_image *src, int32_t skip_fit)
{
    const vxk_dog_opts dog_opts = {
        .sigma = {1.8, 1.8, 1.8}, .image_sigma = {0.5, 0.5, 0.5}, .ratio = exp2(0.25)};
    const vxk_image_desc desc = vxk_image_describe(src);
    size_t count, invented = 0, missed = 0;
    double *dog = ref_dog(src, &dog_opts);
    vxk_peak *want = ref_peaks(dog, desc.size, 0.008, !skip_fit, &count);
    vxk_peaks *got = detect(
        ctx, src, (vxk_detect_opts){.range = {0, 1}, .find = VXK_PEAK_BOTH, .skip_fit = skip_fit});
    ck_assert_uint_gt(count, 200);
    for (size_t i = 0; i < got->count; i++) {
        const vxk_peak *peak = &got->peaks[i];
        invented += !has_match(peak, want, count, 0.002);
        ck_assert(i == 0 || order_of(peak - 1) < order_of(peak));
        ck_assert(!has_match(peak, got->peaks, i, 0.5));
    }
    for (size_t i = 0; i < count; i++)
        missed += !has_match(&want[i], got->peaks, got->count, 0.5);
    ck_assert_msg(invented + missed <= count / 100, "%zu invented and %zu missed of %zu", invented,
                  missed, count);
    vxk_peaks_release(got);
    free(want);
    free(dog);
}

START_TEST(the_peaks_of_noise_match_in_3d_and_2d)
{
    vxk_context *ctx = test_open(_i);
    for (int flat = 0; flat < 2; flat++) {
        vxk_image *src = flat ? test_noise(ctx, 211, 97, 1, 1) : test_noise(ctx, 83, 45, 37, 2);
        check_against_reference(ctx, src, 0);
        check_against_reference(ctx, src, 1);
        vxk_image_release(src);
    }
    vxk_context_release(ctx);
}
END_TEST

static vxk_peaks *detect_blocks(vxk_context *ctx, const vxk_source *source, vxk_detect_opts o,
                                vxk_block_opts blocks, vxk_block_plan *plan)
{
    vxk_peaks *peaks;
    o.struct_size = sizeof o;
    blocks.struct_size = sizeof blocks;
    *plan = (vxk_block_plan){.struct_size = sizeof *plan};
    vxk_context_reset_counters(ctx);
    assert_ok(vxk_detect_blocks(ctx, source, &o, &blocks, &peaks, plan));
    ck_assert_uint_le(test_counters(ctx).peak_bytes, plan->device_bytes);
    return peaks;
}

START_TEST(blocks_bands_and_two_devices_equal_the_whole)
{
    vxk_context *whole = test_open(_i), *other = test_open(_i);
    vxk_context *ctx = test_open(_i);
    vxk_context *small = test_open_with(_i, (vxk_context_opts){.memory_budget = 2500 << 10});
    vxk_image *src = test_noise(NULL, 53, 131, 47, 3);
    const vxk_source image = {.struct_size = sizeof image, .image = src};
    for (int32_t border = VXK_BORDER_NEAREST; border <= VXK_BORDER_WRAP; border++) {
        const vxk_detect_opts o = {.border = border, .find = VXK_PEAK_BOTH};
        vxk_peaks *want = detect(whole, src, o);
        vxk_block_plan plan;
        test_slabs in;
        const vxk_source stream = test_slab_source(&in, src);
        assert_same(detect(small, src, o), want);
        assert_same(detect_blocks(ctx, &image, o,
                                  (vxk_block_opts){.core_size = {33, 33, 33},
                                                   .more_contexts = &other,
                                                   .more_count = 1},
                                  &plan),
                    want);
        assert_same(detect_blocks(
                        ctx, &stream, o,
                        (vxk_block_opts){.core_size = {53, 47, 7}, .host_bytes = 800 << 10}, &plan),
                    want);
        ck_assert_int_eq(plan.source_passes, 2 * 3);
        ck_assert_uint_le(plan.host_bytes, 800 << 10);
        free(in.pixels);
        vxk_peaks_release(want);
    }
    vxk_image_release(src);
    vxk_context_release(ctx);
    vxk_context_release(other);
    vxk_context_release(small);
    vxk_context_release(whole);
}
END_TEST

START_TEST(chunks_with_the_halo_give_the_peaks_of_the_whole)
{
    enum {
        DEPTH = 90,
        CORE = 13
    };
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 40, 35, DEPTH, 4), *chunk;
    vxk_peaks *want = detect(ctx, src, (vxk_detect_opts){0});
    const vxk_image_desc desc = vxk_image_describe(src);
    int64_t halo[3];
    size_t next = 0;
    assert_ok(vxk_detect_halo(&desc, NULL, halo));
    ck_assert_int_eq(halo[2], 18);
    for (int64_t z = 0; z < DEPTH; z += CORE) {
        const int64_t first = z > halo[2] ? z - halo[2] : 0,
                      core = z + CORE < DEPTH ? CORE : DEPTH - z;
        const int64_t end = z + core + halo[2] < DEPTH ? z + core + halo[2] : DEPTH;
        assert_ok(vxk_image_crop(src, (int64_t[]){0, 0, first}, (int64_t[]){40, 35, end - first},
                                 &chunk));
        vxk_peaks *got = detect(ctx, chunk,
                                (vxk_detect_opts){.range = {want->range[0], want->range[1]},
                                                  .core_start[2] = z - first,
                                                  .core_size[2] = core});
        ck_assert_uint_le(next + got->count, want->count);
        for (size_t i = 0; i < got->count; i++, next++) {
            ck_assert(got->peaks[i].value == want->peaks[next].value);
            ck_assert_double_eq_tol(got->peaks[i].world[2], want->peaks[next].world[2], 1e-12);
        }
        vxk_peaks_release(got);
        vxk_image_release(chunk);
    }
    ck_assert(next == want->count && next > 100);
    vxk_peaks_release(want);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_peak_on_the_corner_of_eight_blocks_is_reported_once)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = blob(CUBE, (double[]){15.5, 15.5, 15.5}, 1, 0);
    const vxk_source source = {.struct_size = sizeof source, .image = src};
    vxk_block_plan plan;
    vxk_peaks *found = detect_blocks(ctx, &source, (vxk_detect_opts){0},
                                     (vxk_block_opts){.core_size = {16, 16, 16}}, &plan);
    ck_assert_uint_eq(found->count, 1);
    for (int a = 0; a < 3; a++) /* A quadratic describes the blob least well from this far. */
        ck_assert_double_eq_tol(found->peaks[0].position[a], 15.5, 0.1);
    vxk_peaks_release(found);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_plateau_larger_than_the_tables_is_reported_whole)
{
    enum {
        NX = 70,
        NY = 20,
        NZ = 30
    };
    static double values[NX * NY * NZ];
    for (int i = 0; i < NX * NY; i++)
        values[NZ / 2 * NX * NY + i] = 1;
    vxk_context *ctx = test_open(_i);
    vxk_image *sheet =
        test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {NX, NY, NZ}}, values);
    ck_assert_uint_eq(count_peaks(ctx, sheet, (vxk_detect_opts){.skip_fit = 1}),
                      (NX - 2) * (NY - 2));
    vxk_image_release(sheet);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(flat_thin_and_nan_images_invent_nothing)
{
    static double values[31 * 31 * 31];
    const vxk_detect_opts both = {.find = VXK_PEAK_BOTH};
    vxk_context *ctx = test_open(_i);
    vxk_image *images[] = {blob(CUBE, (double[]){0, 0, 0}, 0, 7), test_noise(ctx, 40, 2, 30, 5),
                           test_noise(ctx, 2, 30, 20, 5), blob(CUBE, (double[]){0, 0, 0}, 0, NAN)};
    for (size_t i = 0; i < sizeof images / sizeof(vxk_image *); i++) {
        ck_assert_uint_eq(count_peaks(ctx, images[i], both), 0);
        vxk_image_release(images[i]);
    }

    /* One count on a bright level, whose rounding must not pass for signal, and a NaN far away. */
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = 60000;
    values[(9 * 31 + 9) * 31 + 9] = 60001;
    values[(24 * 31 + 24) * 31 + 24] = NAN;
    vxk_image *src = test_image(ctx, CUBE, values);
    vxk_peaks *found = detect(ctx, src, both);
    ck_assert(found->count == 1 && found->peaks[0].voxel[2] == 9);
    ck_assert(found->range[0] == 60000 && found->range[1] == 60001);
    vxk_peaks_release(found);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(only_peaks_come_back_and_failures_leak_nothing)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.strict = 1});
    vxk_image *src = test_noise(NULL, 40, 30, 20, 6);
    vxk_peaks *want = detect(ctx, src, (vxk_detect_opts){0}), *got;
    const vxk_counters before = test_counters(ctx);
    ck_assert_uint_eq(before.downloads, 0);
    for (uint64_t nth = 1;; nth++) {
        assert_ok(vxk_context_inject_failure(ctx, VXK_FAULT_ALLOCATION, nth));
        const vxk_status st = vxk_detect(ctx, src, NULL, &got);
        ck_assert_uint_eq(test_counters(ctx).bytes_in_use, before.bytes_in_use);
        if (st == VXK_OK)
            break;
        ck_assert(st == VXK_ERR_MEMORY && !got);
    }
    assert_same(got, want);
    vxk_peaks_release(want);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_options_say_what_would_work)
{
    static const struct {
        vxk_detect_opts opts;
        const char *words;
    } cases[] = {{{.sigma = {2, 2, -1}}, "sigma along z is -1"},
                 {{.sigma = {2, 0, 2}}, "sigma along y is 0; use a finite value above 0"},
                 {{.sigma = {NAN, 2, 2}}, "sigma along x is nan"},
                 {{.sigma = {2, 1e9, 2}}, "use at most"},
                 {{.threshold = -1}, "threshold is -1; use a finite value above 0"},
                 {{.image_sigma = {NAN}}, "image_sigma along x"},
                 {{.range = {9, 1}}, "lower intensity first"},
                 {{.core_start = {3}, .core_size = {7}}, "within the image's 9"},
                 {{.find = 3}, "find is 3"}};
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(ctx, 9, 8, 7, 7);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        vxk_peaks *peaks;
        vxk_detect_opts o = cases[c].opts;
        o.struct_size = sizeof o;
        assert_fails(vxk_detect(ctx, src, &o, &peaks), VXK_ERR_ARG, cases[c].words);
        ck_assert_ptr_null(peaks);
    }
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, blocks_bands_and_two_devices_equal_the_whole);
    if (!test_wants_single_threads())
        return;
    test_on_backends(tc, a_blob_has_the_position_and_value_of_fijis_formulas);
    test_on_backends(tc, a_faint_blob_is_placed_as_well_as_a_strong_one);
    test_on_backends(tc, a_ridge_is_placed_across_and_held_along);
    test_on_backends(tc, the_peaks_of_noise_match_in_3d_and_2d);
    test_on_backends(tc, chunks_with_the_halo_give_the_peaks_of_the_whole);
    test_on_backends(tc, a_peak_on_the_corner_of_eight_blocks_is_reported_once);
    test_on_backends(tc, a_plateau_larger_than_the_tables_is_reported_whole);
    test_on_backends(tc, flat_thin_and_nan_images_invent_nothing);
    test_on_backends(tc, only_peaks_come_back_and_failures_leak_nothing);
    test_on_backends(tc, bad_options_say_what_would_work);
}
