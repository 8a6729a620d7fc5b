/* The steps from counts to clean line integrals, each against plain arithmetic. */
#include "scene.h"

enum {
    NX = 37,
    NY = 5,
    NZ = 11,
    FRAME = NX * NY,
    STACK = FRAME * NZ
};

static const vxk_image_desc FRAME_DESC = {.type = VXK_F32, .size = {NX, NY, 1}};
static const vxk_image_desc STACK_DESC = {.type = VXK_F32, .size = {NX, NY, NZ}};

static int at(int x, int y, int z)
{
    return x + NX * y + FRAME * z;
}

static int by_value(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

START_TEST(the_median_leaves_out_what_is_not_finite)
{
    vxk_context *ctx = test_open(_i);
    double values[STACK], want[FRAME];
    uint64_t seed = 1;
    for (int p = 0; p < FRAME; p++) {
        double kept[NZ] = {0};
        const int finite = p % (NZ + 1);
        for (int z = 0; z < NZ; z++) {
            kept[z] = z < finite ? floor(40 * test_uniform(&seed)) - 20 : 0;
            values[p + FRAME * ((z + p) % NZ)] = z < finite ? kept[z] : z % 2 ? NAN : -INFINITY;
        }
        qsort(kept, (size_t)finite, sizeof *kept, by_value);
        want[p] = (kept[finite / 2] + kept[(finite - 1) / 2]) / 2;
    }
    vxk_image *frames = test_image(ctx, STACK_DESC, values),
              *median = test_image(ctx, FRAME_DESC, NULL);
    assert_ok(vxk_median_frame(ctx, median, frames));
    test_assert_close(median, want, 0);
    assert_fails(vxk_median_frame(ctx, frames, frames), VXK_ERR_ARG, "one frame of 37 x 5");
    vxk_image_release(median);
    vxk_image_release(frames);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(flats_are_blended_and_dead_pixels_marked)
{
    vxk_context *ctx = test_open(_i);
    double early[FRAME], later[FRAME], dark[FRAME], counts[STACK], want[STACK];
    uint64_t seed = 2;
    for (int p = 0; p < FRAME; p++) {
        dark[p] = floor(90 + 20 * test_uniform(&seed));
        early[p] = floor(9000 + 2000 * test_uniform(&seed));
        later[p] = floor(7000 + 2000 * test_uniform(&seed));
    }
    early[at(0, 1, 0)] = dark[at(0, 1, 0)] + 3; /* Dead, but for its noise. */
    for (int i = 0; i < STACK; i++) {
        const int p = i % FRAME, view = i / FRAME;
        const bool is_dim = i / NX == NY + 3; /* A row behind something dense. */
        const double share = fmin(fmax((view - 2) / 6.0, 0), 1);
        const double beam = early[p] + share * (later[p] - early[p]) - dark[p];
        counts[i] = dark[p] + (is_dim ? i % 3 : floor(500 + 5000 * test_uniform(&seed)));
        want[i] = p == at(0, 1, 0) ? NAN : -log(fmax(counts[i] - dark[p], 0.5) / beam);
    }
    counts[at(20, 0, 4)] = counts[at(21, 0, 4)] = 0;
    want[at(20, 0, 4)] = want[at(21, 0, 4)] = NAN;

    vxk_image_desc integers = STACK_DESC;
    integers.type = VXK_U16;
    vxk_image *images[] = {test_image(ctx, STACK_DESC, NULL), test_image(ctx, integers, counts),
                           test_image(ctx, FRAME_DESC, early), test_image(ctx, FRAME_DESC, later),
                           test_image(ctx, FRAME_DESC, dark)};
    vxk_flat_field_opts o = {.struct_size = sizeof o,
                             .flat = images[2],
                             .later_flat = images[3],
                             .dark = images[4],
                             .flat_times = {2, 8}};
    assert_ok(vxk_flat_field(ctx, images[0], images[1], &o));
    test_assert_close(images[0], want, 1e-5); /* A few roundings of values up to 10. */
    o.flat = images[1];
    assert_fails(vxk_flat_field(ctx, images[0], images[1], &o), VXK_ERR_ARG, "37 x 5 x 11");
    assert_fails(vxk_flat_field(ctx, images[0], images[1], NULL), VXK_ERR_ARG, "give a flat field");
    for (int i = 0; i < 5; i++)
        vxk_image_release(images[i]);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_pixels_go_and_features_stay)
{
    vxk_context *ctx = test_open(_i);
    double values[STACK], want[STACK];
    for (int i = 0; i < STACK; i++) {
        const int x = i % NX, y = i / NX % NY, z = i / FRAME;
        const bool is_crack = y == 0 && x == 20 + z, is_wire = y == 1 && x == 5 + 2 * z;
        want[i] = 1 + 0.004 * x + 0.002 * y + 0.003 * z - 0.5 * is_crack + 0.9 * is_wire;
        want[i] -= y == 4 && z == 8 ? 0.3 : 0; /* The beam flickers. */
        values[i] = y == 3 && z == 9 ? NAN : want[i];
    }
    for (int z = 0; z < NZ; z++)
        values[at(32, 1, z)] = 0.25; /* Stuck. */
    values[at(10, 2, 3)] = NAN;
    values[at(11, 2, 3)] = INFINITY;
    values[at(25, 2, 0)] = values[at(26, 2, 0)] = 0.1; /* A zinger. */

    vxk_image *stack = test_image(ctx, STACK_DESC, values);
    vxk_repairs repairs;
    assert_ok(vxk_repair_pixels(ctx, stack, stack, NULL, &repairs));
    test_assert_close(stack, want, 1e-6); /* Interpolation is exact on a slope. */
    ck_assert(repairs.dead == NX + NZ + 2 && repairs.zingers == 2 && repairs.lost == 0);

    assert_ok(vxk_fill(ctx, stack, NAN));
    assert_ok(vxk_repair_pixels(ctx, stack, stack, NULL, &repairs));
    ck_assert(repairs.lost == STACK);
    vxk_image_release(stack);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(drift_is_measured_only_in_the_open_beam)
{
    vxk_context *ctx = test_open(_i);
    /* With air on both sides, on one, and on neither. */
    const scene scenes[] = {{.size = {72, 3, NZ}, .arc = 180, .axis = 36},
                            {.size = {48, 3, NZ}, .arc = 180, .axis = 10},
                            {.size = {30, 3, NZ}, .arc = 180, .axis = 15}};
    for (int s = 0; s < 3; s++) {
        vxk_image *views = scene_views(&scenes[s]);
        double *want = test_values(views), gain[NZ], drift[NZ];
        int32_t found;
        for (int z = 0; z < NZ; z++)
            gain[z] = 0.1 * sin(z);
        assert_ok(vxk_remove_drift(ctx, views, views, gain));
        assert_ok(vxk_measure_drift(ctx, views, drift, &found));
        ck_assert_int_eq(found, s < 2);
        for (int z = 0; z < NZ; z++)
            ck_assert_double_eq_tol(drift[z], found ? -gain[z] : 0, 1e-6);
        assert_ok(vxk_remove_drift(ctx, views, views, drift));
        if (found)
            test_assert_close(views, want, 1e-6);
        free(want);
        vxk_image_release(views);
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(rings_go_by_a_median_of_sorted_columns)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *stack = test_noise(ctx, NX, NY, NZ, 3);
    double *values = test_values(stack), sorted[FRAME][NZ], want[STACK];
    for (int p = 0; p < FRAME; p++) {
        for (int z = 0; z < NZ; z++)
            sorted[p][z] = values[p + FRAME * z];
        qsort(sorted[p], NZ, sizeof(double), by_value);
    }
    for (int i = 0; i < STACK; i++) {
        const int p = i % FRAME, x = i % NX;
        int rank = 0;
        while (sorted[p][rank] != values[i])
            rank++;
        double three[3] = {sorted[x ? p - 1 : p + 1][rank], sorted[p][rank],
                           sorted[x < NX - 1 ? p + 1 : p - 1][rank]};
        qsort(three, 3, sizeof *three, by_value);
        want[i] = three[1];
    }
    vxk_rings_opts o = {.struct_size = sizeof o, .width = 3};
    assert_ok(vxk_remove_rings(ctx, stack, stack, &o));
    test_assert_close(stack, want, 0);
    o.width = 4;
    assert_fails(vxk_remove_rings(ctx, stack, stack, &o), VXK_ERR_ARG, "odd");
    free(values);
    vxk_image_release(stack);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, the_median_leaves_out_what_is_not_finite);
    test_on_backends(tc, flats_are_blended_and_dead_pixels_marked);
    test_on_backends(tc, bad_pixels_go_and_features_stay);
    test_on_backends(tc, drift_is_measured_only_in_the_open_beam);
    test_on_backends(tc, rings_go_by_a_median_of_sorted_columns);
}
