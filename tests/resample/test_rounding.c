/* Ties and edges with numbers of limited precision, and the rounding of sparse counts. */
#include "support/files.h"

enum {
    LENGTH = 200
};

/* A number as it comes from a double, a float and six digits of text. */
enum {
    PRECISIONS = 3
};

static double stored(double value, int precision)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", value);
    const double forms[PRECISIONS] = {value, (float)value, strtod(text, NULL)};
    return forms[precision];
}

/* Each voxel holds its index. */
static vxk_image *ramp(vxk_context *ctx, vxk_image_desc desc)
{
    const size_t count = (size_t)(desc.size[0] * desc.size[1] * desc.size[2]);
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)i;
    vxk_image *image = test_image(ctx, desc, values);
    free(values);
    return image;
}

/* Output i lies at input index (i * numerator - denominator / 2) / denominator, so the first is on
 * the lower edge. The wanted index is found in integers. */
START_TEST(ties_go_up_at_any_spacing)
{
    static const struct {
        double spacing, origin;
        int numerator, denominator;
    } cases[] = {{3, 0, 1, 6},        {0.7, -12.3, 1, 2},         {1.0 / 3, 5, 3, 2},
                 {1.1, 100.1, 7, 22}, {0.9375, -119.53125, 1, 4}, {0.000325, 0.0123, 5, 6}};
    vxk_context *ctx = test_open(_i);
    const vxk_resample_opts opts = {
        .struct_size = sizeof opts, .interpolation = VXK_INTERPOLATE_NEAREST, .fill = -1};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        for (int precision = 0; precision < PRECISIONS; precision++) {
            const int up = cases[k].numerator, down = cases[k].denominator;
            const double spacing = cases[k].spacing, origin = cases[k].origin;
            vxk_image_desc desc = {.type = VXK_F32, .size = {LENGTH, 1, 1}};
            desc.geometry.spacing[0] = stored(spacing, precision);
            desc.geometry.origin[0] = stored(origin, precision);
            vxk_image *src = ramp(ctx, desc);
            desc.size[0] = LENGTH * down / up + 2;
            desc.geometry.spacing[0] = stored(spacing * up / down, precision);
            desc.geometry.origin[0] = stored(origin - spacing / 2, precision);
            vxk_image *dst = test_image(ctx, desc, NULL);
            double *want = test_alloc((size_t)desc.size[0], sizeof *want);
            for (int i = 0; i < desc.size[0]; i++) {
                const int nearest = i * up / down;
                want[i] = nearest < LENGTH ? nearest : -1;
            }
            assert_ok(vxk_resample(ctx, dst, src, NULL, &opts));
            test_assert_close(dst, want, 0);
            free(want);
            vxk_image_release(src);
            vxk_image_release(dst);
        }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_shift_short_of_a_tie_stays_short)
{
    vxk_context *ctx = test_open(_i);
    vxk_image_desc desc = {.type = VXK_F32, .size = {3, 1, 1}, .geometry.origin = {100}};
    vxk_image *src = ramp(ctx, desc), *dst = test_image(ctx, desc, NULL);
    const vxk_resample_opts opts = {.struct_size = sizeof opts,
                                    .interpolation = VXK_INTERPOLATE_NEAREST};
    vxk_transform shift = vxk_transform_identity();
    shift.m[0][3] = 0.4999;
    assert_ok(vxk_resample(ctx, dst, src, &shift, &opts));
    test_assert_close(dst, ((double[]){0, 1, 2}), 0);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

/* A half turn of a volume of odd sides, by an angle of limited precision, reverses x and y. */
START_TEST(a_half_turn_keeps_its_edges)
{
    enum {
        SIDE = 101,
        SLICE = SIDE * SIDE,
        DEPTH = 5
    };
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {.type = VXK_F32, .size = {SIDE, SIDE, DEPTH}};
    vxk_image *src = test_noise_as(ctx, desc, /*seed=*/1), *dst = test_image(ctx, desc, NULL);
    double *values = test_values(src), *want = test_values(src);
    for (int i = 0; i < SLICE * DEPTH; i++)
        want[i] = values[i / SLICE * SLICE + SLICE - 1 - i % SLICE];
    for (int precision = 0; precision < PRECISIONS; precision++)
        for (int interpolation = -1; interpolation <= 3; interpolation += 2) {
            const double angle = stored(M_PI, precision), c = cos(angle), s = sin(angle);
            const vxk_transform turn = {{{c, -s, 0, 0}, {s, c, 0, 0}, {0, 0, 1, 0}}};
            const vxk_affine_opts opts = {
                .struct_size = sizeof opts, .interpolation = interpolation, .fill = -9};
            assert_ok(vxk_affine(ctx, dst, src, &turn, &opts));
            /* The angle misses by 3e-6, and so a corner by 2e-4 voxel, on slopes below 2. */
            test_assert_close(dst, want, interpolation < 0 ? 0 : 5e-4);
        }
    free(values);
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_field_and_a_warp_take_ties_upwards)
{
    vxk_context *ctx = test_open(_i);
    double shifts[4 * 4 * 4], none[4 * 4 * 4] = {0}, want[LENGTH], displacements[LENGTH];
    for (int32_t type = VXK_F32; type <= VXK_F64; type++) {
        const vxk_image_desc desc = {
            .type = type, .size = {LENGTH, 1, 1}, .geometry.spacing = {0.7}};
        for (int i = 0; i < LENGTH; i++) {
            const int whole = (LENGTH - 2 - i) % 50;
            displacements[i] = (float)(0.7 * (whole + 0.5));
            want[i] = i + (whole < 0 ? 0 : whole + 1);
        }
        vxk_image *src = ramp(ctx, desc), *dst = test_image(ctx, desc, NULL);
        vxk_image *along_x = test_image(ctx, desc, displacements);
        const vxk_resample_opts opts = {.struct_size = sizeof opts,
                                        .interpolation = VXK_INTERPOLATE_NEAREST};
        assert_ok(vxk_resample_field(ctx, dst, src, (const vxk_image *[3]){along_x}, NULL, &opts));
        test_assert_close(dst, want, 0);

        for (int i = 0; i < 4 * 4 * 4; i++)
            shifts[i] = nextafterf(1.5f, 2);
        for (int i = 0; i < LENGTH; i++)
            want[i] = i ? i - 1 : 0;
        const vxk_shift_field field = {
            .struct_size = sizeof field, .points = {4, 4, 4}, .frames = 7, .x = shifts, .y = none};
        const vxk_warp_opts nearest = {.struct_size = sizeof nearest,
                                       .interpolation = VXK_INTERPOLATE_NEAREST};
        assert_ok(vxk_warp(ctx, dst, src, &field, 3, &nearest));
        test_assert_close(dst, want, 0);
        vxk_image_release(along_x);
        vxk_image_release(src);
        vxk_image_release(dst);
    }
    vxk_context_release(ctx);
}
END_TEST

/* A tenth of the voxels hold `count`. */
static vxk_image *counts(vxk_context *ctx, int64_t side, int64_t depth, double count)
{
    uint64_t state = 1;
    const size_t voxels = (size_t)(side * side * depth);
    double *values = test_alloc(voxels, sizeof *values);
    for (size_t i = 0; i < voxels; i++)
        values[i] = test_uniform(&state) < 0.1 ? count : 0;
    vxk_image *image =
        test_image(ctx, (vxk_image_desc){.type = VXK_U16, .size = {side, side, depth}}, values);
    free(values);
    return image;
}

/* Shifted by 0.4 along x and y, a lone count becomes four fractions, the largest 0.36. */
START_TEST(losing_sparse_counts_is_warned_of)
{
    enum {
        SIDE = 400, /* With two slices, more than a probe takes. */
        POINTS = 4 * 4 * 4
    };
    vxk_context *ctx = test_open(_i);
    double shifts[POINTS];
    for (int i = 0; i < POINTS; i++)
        shifts[i] = 0.4;
    const vxk_shift_field field = {
        .struct_size = sizeof field, .points = {4, 4, 4}, .frames = 2, .x = shifts, .y = shifts};
    const vxk_transform shift = {{{1, 0, 0, 0.4}, {0, 1, 0, 0.4}, {0, 0, 1, 0}}};
    const vxk_resample_opts resample = {.struct_size = sizeof resample, .check_rounding = 1};
    const vxk_affine_opts affine = {
        .struct_size = sizeof affine, .interpolation = 1, .check_rounding = 1};
    const vxk_warp_opts warp = {
        .struct_size = sizeof warp, .interpolation = 1, .check_rounding = 1};

    test_take_warnings();
    for (int sparse = 0; sparse < 2; sparse++) {
        const double count = sparse ? 1 : 1000;
        vxk_image *src = counts(ctx, SIDE, 2, count), *dst = counts(ctx, SIDE, 2, 0);
        vxk_image *frame = counts(ctx, SIDE, 1, count), *still = counts(ctx, SIDE, 2, 0);
        const vxk_source movie = {.struct_size = sizeof movie, .image = src};
        const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
#define assert_warns_if_sparse(call)                                                               \
    assert_ok(call);                                                                               \
    ck_assert_int_eq(strstr(test_take_warnings(), "--type f32") != NULL, sparse)
        assert_warns_if_sparse(vxk_resample(ctx, dst, src, &shift, &resample));
        assert_warns_if_sparse(
            vxk_resample_field(ctx, dst, src, (const vxk_image *[3]){still}, &shift, &resample));
        assert_warns_if_sparse(
            vxk_affine_stack(ctx, dst, src, (vxk_transform[]){shift, shift}, 2, &affine));
        assert_warns_if_sparse(vxk_warp_movie(ctx, &sink, NULL, &movie, &field, &warp));
        assert_warns_if_sparse(vxk_warp(ctx, frame, frame, &field, 0, &warp));
        vxk_image_release(src);
        vxk_image_release(dst);
        vxk_image_release(frame);
        vxk_image_release(still);
    }
    vxk_context_release(ctx);
}
END_TEST

/* The probe of this stack takes only some slices, and each must keep its own matrix. */
START_TEST(a_loss_in_any_part_of_a_long_stack_is_warned_of)
{
    enum {
        SIDE = 16,
        SLICES = 1200,
        PARTS = 3
    };
    vxk_context *ctx = test_open(_i);
    vxk_image *src = counts(ctx, SIDE, SLICES, 1), *dst = counts(ctx, SIDE, SLICES, 0);
    vxk_transform *matrices = test_alloc(SLICES, sizeof *matrices);
    const vxk_affine_opts o = {.struct_size = sizeof o, .interpolation = 1, .check_rounding = 1};
    test_take_warnings();
    /* In the last round every shift is whole, and nothing is lost. */
    for (int lossy_part = 0; lossy_part <= PARTS; lossy_part++) {
        for (int k = 0; k < SLICES; k++) {
            matrices[k] = vxk_transform_identity();
            matrices[k].m[0][3] = matrices[k].m[1][3] = k * PARTS / SLICES == lossy_part ? 0.4 : 1;
        }
        assert_ok(vxk_affine_stack(ctx, dst, src, matrices, SLICES, &o));
        ck_assert_int_eq(strstr(test_take_warnings(), "--type f32") != NULL, lossy_part < PARTS);
    }
    free(matrices);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, ties_go_up_at_any_spacing);
    test_on_backends(tc, a_shift_short_of_a_tie_stays_short);
    test_on_backends(tc, a_half_turn_keeps_its_edges);
    test_on_backends(tc, a_field_and_a_warp_take_ties_upwards);
    test_on_devices(tc, losing_sparse_counts_is_warned_of);
    test_on_devices(tc, a_loss_in_any_part_of_a_long_stack_is_warned_of);
}
