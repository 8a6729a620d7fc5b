/* The same object in the same scan gives the same result, however it is stored or measured. */
#include "reference/conebeam.h"

enum {
    FORWARD,
    SART,
    FDK,
    OPERATIONS,
    VIEWS = 16
};

static const vxk_scan_view CONE = {.sid = 150, .sdd = 260};
static const vxk_ellipsoid EGG = {1, {2.1, -3.3, 1.2}, {12.5, 9.5, 7.5}, {0.3, 0.5, 0.2}};

/* With all lengths times `scale`, and the density divided by it, the projections are the same. */
static void run_all(vxk_context *ctx, vxk_image_desc volume, double scale, int64_t views,
                    vxk_image *results[OPERATIONS])
{
    vxk_ellipsoid egg = EGG;
    egg.density /= scale;
    for (int a = 0; a < 3; a++) {
        egg.centre[a] *= scale;
        egg.radii[a] *= scale;
        volume.geometry.origin[a] *= scale;
        volume.geometry.spacing[a] *= scale;
    }
    vxk_scan *scan =
        test_orbit((vxk_scan_view){.sid = CONE.sid * scale, .sdd = CONE.sdd * scale}, views, 360);
    const vxk_image_desc stack = test_centred(31, 27, views, 2.5 * scale);
    vxk_image *drawn = test_drawn(volume, &egg, 1), *exact = test_projected(stack, &egg, 1, scan);
    for (int op = 0; op < OPERATIONS; op++)
        results[op] = test_image(ctx, op == FORWARD ? stack : volume, NULL);
    const vxk_sart_opts o = {.struct_size = sizeof o, .iterations = 1, .subset_size = 1};
    assert_ok(vxk_forward_project(ctx, results[FORWARD], drawn, scan, NULL));
    assert_ok(vxk_sart(ctx, results[SART], exact, scan, &o));
    assert_ok(vxk_fdk(ctx, results[FDK], exact, scan, NULL));
    vxk_image_release(drawn);
    vxk_image_release(exact);
    vxk_scan_release(scan);
}

static void release_all(vxk_image *results[OPERATIONS])
{
    for (int op = 0; op < OPERATIONS; op++)
        vxk_image_release(results[op]);
}

/* The voxels of `plain`, in the order of a grid that is `turn` times its own. */
static double *reordered(const vxk_image *plain, const vxk_image_desc *desc,
                         const vxk_transform *turn)
{
    const vxk_image_desc from = vxk_image_describe(plain);
    double *values = test_values(plain), *result = test_alloc(test_voxels(plain), sizeof *result);
    for (size_t i = 0; i < test_voxels(plain); i++) {
        double place[3];
        size_t rest = i;
        for (int a = 0; a < 3; rest /= (size_t)desc->size[a++])
            place[a] = (double)(rest % (size_t)desc->size[a]) - (double)(desc->size[a] - 1) / 2;
        vxk_transform_point(turn, place, place);
        int64_t index = 0;
        for (int a = 2; a >= 0; a--)
            index = index * from.size[a] + lround(place[a] + (double)(from.size[a] - 1) / 2);
        result[i] = values[index];
    }
    free(values);
    return result;
}

START_TEST(all_48_orders_and_flips_agree)
{
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc plain = test_centred(15, 17, 14, 2);
    vxk_image *want[OPERATIONS], *got[OPERATIONS];
    run_all(ctx, plain, 1, 8, want);
    for (int kind = 1; kind < 48; kind++) {
        vxk_transform turn = {0};
        vxk_image_desc desc = plain;
        for (int a = 0; a < 3; a++) {
            turn.m[orders[kind / 8][a]][a] = kind >> a & 1 ? -1 : 1;
            desc.size[a] = plain.size[orders[kind / 8][a]];
        }
        desc = test_turned(desc, &turn);
        run_all(ctx, desc, 1, 8, got);
        for (int op = 0; op < OPERATIONS; op++) {
            double *values =
                op == FORWARD ? test_values(want[op]) : reordered(want[op], &desc, &turn);
            test_assert_close(got[op], values, 0);
            free(values);
        }
        release_all(got);
    }
    release_all(want);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(an_oblique_grid_finds_the_object_in_its_place)
{
    vxk_context *ctx = test_open(_i);
    const vxk_transform turn =
        vxk_transform_rigid((double[]){0.7, -0.4, 0.5}, (double[3]){0}, (double[3]){0});
    vxk_image *results[OPERATIONS];
    run_all(ctx, test_turned(test_centred(27, 25, 26, 1.4), &turn), 1, 60, results);
    vxk_ellipsoid core = EGG, beside = {1, {-10, 9, -8}, {3, 3, 3}, {0}};
    for (int a = 0; a < 3; a++)
        core.radii[a] -= 4;
    for (int op = SART; op <= FDK; op++) {
        /* One pass of SART overshoots; a misplaced object would be off by 1. */
        ck_assert_double_lt(test_density_error(results[op], &core, 1), op == FDK ? 0.03 : 0.15);
        ck_assert_double_lt(test_density_error(results[op], &beside, 0), 0.1);
    }
    release_all(results);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(the_unit_of_length_does_not_matter)
{
    static const double scales[] = {1e-3, 1e-2, 1e3};
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc volume = test_centred(19, 17, 18, 2);
    vxk_image *want[OPERATIONS], *got[OPERATIONS];
    run_all(ctx, volume, 1, VIEWS, want);
    for (size_t s = 0; s < sizeof scales / sizeof *scales; s++) {
        run_all(ctx, volume, scales[s], VIEWS, got);
        for (int op = 0; op < OPERATIONS; op++) {
            const double unit = op == FORWARD ? 1 : 1 / scales[s];
            double *values = test_values(want[op]);
            for (size_t i = 0; i < test_voxels(want[op]); i++)
                values[i] *= unit;
            test_assert_close(got[op], values, 1e-4 * unit); /* Only the rounding differs. */
            free(values);
        }
        release_all(got);
    }
    release_all(want);
    vxk_context_release(ctx);
}
END_TEST

/* Small voxels far from the source, and a source that is close to the object. */
START_TEST(extreme_distances_keep_their_precision)
{
    static const double distances[] = {3e5, 30};
    vxk_context *ctx = test_open(_i);
    for (int d = 0; d < 2; d++) {
        const vxk_scan_view first = {
            .sid = distances[d], .sdd = 2 * distances[d], .gantry_angle = 7};
        vxk_scan *scan = test_orbit(first, 5, 360);
        const vxk_image_desc stack = test_centred(21, 19, 5, 3.1);
        vxk_image *volume = test_drawn(test_centred(19, 17, 18, 2), &EGG, 1);
        vxk_image *got = test_image(ctx, stack, NULL);
        assert_ok(vxk_forward_project(ctx, got, volume, scan, NULL));
        double *want = ref_forward_project(volume, &stack, scan, VXK_EDGE_CLIPPED);
        test_assert_close(got, want, 1e-4); /* Rounding in sums of up to 25. */
        free(want);
        vxk_image_release(volume);
        vxk_image_release(got);
        vxk_scan_release(scan);
    }
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, all_48_orders_and_flips_agree);
    test_on_backends(tc, an_oblique_grid_finds_the_object_in_its_place);
    test_on_backends(tc, the_unit_of_length_does_not_matter);
    test_on_backends(tc, extreme_distances_keep_their_precision);
}
