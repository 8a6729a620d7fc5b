/* Listing and choosing devices, options that grow, grids, and transforms. */
#include "common/coherence/launch.h"
#include "common/runtime/devices.h"
#include "support/machine.h"

#include <sys/stat.h>

static vxk_status open_device(vxk_backend backend, const char *selector, vxki_device *device)
{
    vxk_context *ctx;
    const vxk_context_opts opts = {
        .struct_size = sizeof opts, .backend = (int32_t)backend, .device = selector};
    const vxk_status st = vxk_context_create(&opts, &ctx);
    if (st == VXK_OK)
        *device = *vxki_device_of(ctx);
    vxk_context_release(ctx);
    return st;
}

START_TEST(devices_are_listed_best_first)
{
    vxk_device_info previous = {.backend = VXK_BACKEND_CUDA}, info = {.struct_size = sizeof info};
    ck_assert_int_gt(vxk_device_count(), 0);
    for (int32_t i = 0; i < vxk_device_count(); i++) {
        assert_ok(vxk_device_describe(i, &info));
        if (*info.problem)
            continue;
        ck_assert(info.backend < previous.backend ||
                  (info.backend == previous.backend && info.kind >= previous.kind));
        ck_assert(*info.name && info.compute_units > 0 && info.max_buffer_bytes > 0);
        ck_assert_ptr_null(vxk_backend_problem((vxk_backend)info.backend));
        previous = info;
    }
    assert_fails(vxk_device_describe(vxk_device_count(), &info), VXK_ERR_ARG, "no device");
    assert_fails(vxk_device_describe(-1, &info), VXK_ERR_ARG, "no device -1");
}
END_TEST

START_TEST(ranking_prefers_discrete_and_keeps_the_order_of_equals)
{
    static const int32_t kinds[] = {VXK_DEVICE_OTHER, VXK_DEVICE_CPU, VXK_DEVICE_DISCRETE_GPU,
                                    VXK_DEVICE_INTEGRATED_GPU, VXK_DEVICE_DISCRETE_GPU};
    static const int32_t ranked[] = {2, 4, 3, 1, 0};
    vxki_device devices[5];
    for (int i = 0; i < 5; i++)
        devices[i] = (vxki_device){.info = {.kind = kinds[i], .compute_units = i}};
    vxki_devices_rank(devices, 5);
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(devices[i].info.compute_units, ranked[i]);
}
END_TEST

START_TEST(devices_of_one_name_are_chosen_by_index)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    vxki_device last = {0}, before = {0}, named = {0};
    char index[16];
    snprintf(index, sizeof index, "%d", vxk_device_count() - 1);
    assert_ok(open_device(VXK_BACKEND_AUTO, index, &last));
    snprintf(index, sizeof index, "%d", vxk_device_count() - 2);
    setenv("VXK_DEVICE", index, 1);
    assert_ok(open_device(VXK_BACKEND_OPENCL, NULL, &before));
    ck_assert_str_eq(last.info.name, before.info.name);
    ck_assert_ptr_ne(last.id, before.id);
    assert_ok(open_device(VXK_BACKEND_OPENCL, last.info.name + 1, &named));
    ck_assert_ptr_eq(named.id, before.id);
    assert_fails(open_device(VXK_BACKEND_CUDA, index, &named), VXK_ERR_NO_DEVICE, "cuda");
}
END_TEST

START_TEST(a_choice_that_cannot_be_met_lists_the_devices)
{
    vxki_device device;
    vxk_device_info best = {.struct_size = sizeof best};
    assert_ok(vxk_device_describe(0, &best));
    assert_fails(open_device(VXK_BACKEND_AUTO, "no-such-card", &device), VXK_ERR_NO_DEVICE,
                 best.name);
    assert_fails(open_device(VXK_BACKEND_AUTO, "63", &device), VXK_ERR_NO_DEVICE, "'63'");
    assert_fails(open_device((vxk_backend)7, NULL, &device), VXK_ERR_ARG, "backend is 7");
    setenv("VXK_BACKEND", "vulkan", 1);
    setenv("VXK_DEVICE", "no-such-card", 1);
    assert_fails(open_device(VXK_BACKEND_DEFAULT, "0", &device), VXK_ERR_ARG,
                 "auto, opencl or cuda");
    assert_ok(open_device(VXK_BACKEND_AUTO, "0", &device)); /* Options win over the environment. */
}
END_TEST

START_TEST(without_a_driver_only_computing_fails)
{
    const char *vendors = test_path("vendors");
    ck_assert_int_eq(mkdir(vendors, 0700), 0);
    setenv("OCL_ICD_VENDORS", vendors, 1);
    unsetenv("OCL_ICD_FILENAMES");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    vxki_device device;
    ck_assert_int_eq(vxk_device_count(), 0);
    ck_assert_ptr_nonnull(vxk_backend_problem(VXK_BACKEND_CUDA));
    assert_fails(open_device(VXK_BACKEND_AUTO, "", &device), VXK_ERR_NO_DEVICE, "pocl-opencl-icd");
    vxk_image *image =
        test_image(NULL, (vxk_image_desc){.type = VXK_U8, .size = {2, 1}}, (double[]){1, 2});
    test_assert_close(image, ((double[]){1, 2}), 0);
    vxk_image_release(image);
}
END_TEST

START_TEST(structs_of_other_releases_work)
{
    vxk_context *ctx;
    struct {
        vxk_context_opts known;
        uint64_t later;
    } opts = {{.struct_size = sizeof opts}, 0};
    assert_ok(vxk_context_create(&opts.known, &ctx));
    vxk_context_release(ctx);
    opts.later = 1;
    assert_fails(vxk_context_create(&opts.known, &ctx), VXK_ERR_UNSUPPORTED, "lacks");
    opts.known = (vxk_context_opts){.struct_size = sizeof opts.known, .reserved = 1};
    assert_fails(vxk_context_create(&opts.known, &ctx), VXK_ERR_ARG, "reserved");
    opts.known = (vxk_context_opts){0};
    assert_fails(vxk_context_create(&opts.known, &ctx), VXK_ERR_ARG, "struct_size is 0");
    opts.known =
        (vxk_context_opts){.struct_size = offsetof(vxk_context_opts, variant), .variant = 9};
    assert_ok(vxk_context_create(&opts.known, &ctx));

    struct {
        vxk_device_info known;
        uint64_t later;
    } info = {{.struct_size = offsetof(vxk_device_info, kind), .kind = -1}, 1};
    assert_ok(vxk_context_describe(ctx, &info.known));
    ck_assert(info.known.backend && info.known.kind == -1);
    info.known.struct_size = sizeof info;
    assert_ok(vxk_context_describe(ctx, &info.known));
    ck_assert(info.known.struct_size == sizeof info && info.known.kind > 0 && !info.later);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_long_grid_trades_one_axis_with_x)
{
    static const int64_t cuda_limits[3] = {INT32_MAX, 65535, 65535};
    static const struct {
        int64_t groups[3], fitted[3];
        int long_axis;
    } cases[] = {{{1 << 20, 65535, 65535}, {1 << 20, 65535, 65535}, 0},
                 {{3, 2100000, 5}, {2100000, 3, 5}, 1},
                 {{3, 5, 65536}, {65536, 5, 3}, 2},
                 {{1, 65536, 65536}, {0}, -1},
                 {{65536, 1, 65536}, {0}, -1}};
    for (size_t i = 0; i < VXKI_COUNT(cases); i++) {
        vxki_grid grid = {.group_size = {4, 2, 1}};
        int long_axis;
        memcpy(grid.groups, cases[i].groups, sizeof grid.groups);
        const vxk_status st = vxki_grid_fit(&grid, cuda_limits, &long_axis);
        if (cases[i].long_axis < 0) {
            assert_fails(st, VXK_ERR_ARG, "past the device's limit");
            continue;
        }
        ck_assert(st == VXK_OK && long_axis == cases[i].long_axis && grid.group_size[0] == 4);
        ck_assert_mem_eq(grid.groups, cases[i].fitted, sizeof grid.groups);
    }
}
END_TEST

/* A few double roundings of values below 1000. */
static void assert_point(const double got[3], double x, double y, double z)
{
    ck_assert_msg(fabs(got[0] - x) + fabs(got[1] - y) + fabs(got[2] - z) < 1e-10,
                  "(%.17g, %.17g, %.17g) is not (%g, %g, %g)", got[0], got[1], got[2], x, y, z);
}

START_TEST(rigid_transforms_turn_right_handedly_about_their_centre)
{
    const double zero[3] = {0}, third = 2 * VXKI_PI / 3 / sqrt(3);
    const vxk_transform quarter = vxk_transform_rigid((double[]){0, 0, VXKI_PI / 2},
                                                      (double[]){1, 2, 3}, (double[]){0, 0, 9});
    const vxk_transform cycle = vxk_transform_rigid((double[]){third, third, third}, zero, zero);
    const vxk_transform both = vxk_transform_compose(&cycle, &quarter);
    const vxk_transform tiny = vxk_transform_rigid((double[]){1e-200, 0, 0}, zero, zero);
    double p[3] = {2, 2, 3}, q[3];
    vxk_transform_point(&quarter, p, q);
    assert_point(q, 1, 3, 12);
    vxk_transform_point(&cycle, q, q);
    assert_point(q, 12, 1, 3);
    vxk_transform_point(&both, p, q);
    assert_point(q, 12, 1, 3);
    ck_assert(tiny.m[2][1] == 1e-200 && tiny.m[1][1] == 1);
}
END_TEST

START_TEST(inverses_and_geometries_round_trip)
{
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        vxk_transform t = vxk_transform_identity(), inverse;
        const double unit = pow(1000, round % 3 - 1);
        for (int i = 0; i < 12; i++)
            t.m[i / 4][i % 4] = unit * (t.m[i / 4][i % 4] + 0.6 * test_uniform(&seed) - 0.3);
        vxk_geometry geometry;
        assert_ok(vxk_geometry_from_transform(&t, &geometry));
        inverse = vxk_geometry_to_transform(&geometry);
        assert_ok(vxk_transform_invert(&inverse, &inverse));
        double p[3] = {3, -4, 5};
        vxk_transform_point(&t, p, p);
        vxk_transform_point(&inverse, p, p);
        assert_point(p, 3, -4, 5);
        ck_assert_double_eq_tol(geometry.spacing[1], hypot(hypot(t.m[0][1], t.m[1][1]), t.m[2][1]),
                                1e-12 * unit);
    }
    vxk_transform bad = {{{1, 2, 3, 0}, {2, 4, 6, 0}, {0, 0, 1, 0}}};
    assert_fails(vxk_transform_invert(&bad, &bad), VXK_ERR_ARG, "singular");
    bad = vxk_geometry_to_transform(&(vxk_geometry){.origin = {0, NAN}});
    assert_fails(vxk_transform_invert(&bad, &bad), VXK_ERR_ARG, "not finite in row 2");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, devices_are_listed_best_first);
    tcase_add_test(tc, ranking_prefers_discrete_and_keeps_the_order_of_equals);
    tcase_add_test(tc, structs_of_other_releases_work);
    tcase_add_test(tc, a_long_grid_trades_one_axis_with_x);
    tcase_add_test(tc, rigid_transforms_turn_right_handedly_about_their_centre);
    tcase_add_test(tc, inverses_and_geometries_round_trip);
    if (test_can(test_is_forked(), "choosing through the environment"))
        tcase_add_test(tc, a_choice_that_cannot_be_met_lists_the_devices);
    if (test_can(test_has_pocl(), "two devices of one name, and no driver, which need PoCL")) {
        tcase_add_test(tc, devices_of_one_name_are_chosen_by_index);
        tcase_add_test(tc, without_a_driver_only_computing_fails);
    }
}
