/* VXK_WITHOUT, the choice between a kernel's forms, and occupancy. */
#include "common/coherence/launch.h"
#include "support/machine.h"

static vxk_context *open_without(int backend, const char *features)
{
    setenv("VXK_WITHOUT", features, 1);
    vxk_context *ctx = test_open(backend);
    unsetenv("VXK_WITHOUT");
    return ctx;
}

START_TEST(each_word_hides_its_feature_alone)
{
    vxk_context *whole = open_without(_i, "");
    vxk_context *some = open_without(_i, "Large-Buffers, doubles,,doubles");
    vxk_context *others = open_without(_i, "large-groups,large-local-memory");
    const vxki_device *all = vxki_device_of(whole), *first = vxki_device_of(some),
                      *second = vxki_device_of(others);
    ck_assert_str_eq(all->info.without, "");
    ck_assert_str_eq(first->info.without, "large-buffers,doubles");
    ck_assert(!first->info.has_f64 && second->info.has_f64 == all->info.has_f64);
    ck_assert_uint_eq(first->info.max_buffer_bytes,
                      VXKI_MIN(all->info.max_buffer_bytes, 128 << 20));
    ck_assert_uint_eq(second->info.max_buffer_bytes, all->info.max_buffer_bytes);
    ck_assert(first->local_bytes == all->local_bytes && second->local_bytes <= 16 << 10);
    ck_assert(first->max_group_items == all->max_group_items && second->max_group_items <= 64);
    vxk_context_release(whole);
    vxk_context_release(some);
    vxk_context_release(others);
}
END_TEST

START_TEST(an_unknown_word_is_an_error)
{
    vxk_context *ctx;
    vxk_device_info info = {.struct_size = sizeof info};
    setenv("VXK_WITHOUT", "doubles,double", 1);
    assert_fails(vxk_context_create(NULL, &ctx), VXK_ERR_ARG, "has 'double'; use any of doubles,");
    assert_fails(vxk_device_describe(0, &info), VXK_ERR_ARG, "VXK_WITHOUT");
    unsetenv("VXK_WITHOUT");
}
END_TEST

START_TEST(hidden_doubles_do_not_compile)
{
    vxk_context *ctx = open_without(_i, "doubles");
    vxk_kernel *kernel;
    assert_fails(vxk_kernel_create(ctx, "VXK_KERNEL void k(VXK_GLOBAL double *p) { *p = 1; }", "k",
                                   NULL, &kernel),
                 VXK_ERR_COMPILE, "has_no_doubles");
    assert_ok(vxk_kernel_create(ctx, "VXK_KERNEL void k(VXK_GLOBAL float *p) { *p = 1; }", "k",
                                NULL, &kernel));
    vxk_kernel_release(kernel);
    vxk_context_release(ctx);
}
END_TEST

/* Sets every voxel to the variant that it was compiled in. */
static const char TELLS_VARIANT[] = "VXK_KERNEL void tell(VXK_GLOBAL float *dst, vxk_layout l)\n"
                                    "{ VXK_FOR_ROWS(y, z, l) VXK_FOR_X(x, l.nx)\n"
                                    "      dst[vxk_row(l, y, z) + x] = VXK_GPU; }";

static void assert_all(const vxk_image *image, double value)
{
    double *values = test_values(image);
    for (size_t i = 0; i < test_voxels(image); i++)
        if (values[i] != value)
            ck_abort_msg("voxel %zu is %g, not %g", i, values[i], value);
    free(values);
}

static vxk_status tell_variant(vxk_context *ctx, vxk_image *image)
{
    vxk_kernel *kernel;
    assert_ok(vxk_kernel_create(ctx, TELLS_VARIANT, "tell", NULL, &kernel));
    const vxk_arg arg = vxk_arg_image(image, VXK_WRITE);
    const vxk_status st = vxk_kernel_launch_over(kernel, image, &arg, 1);
    vxk_kernel_release(kernel);
    return st;
}

START_TEST(a_kernel_denied_its_groups_falls_back_or_is_refused_by_name)
{
    vxk_context *whole = open_without(_i, ""), *limited = open_without(_i, "large-kernel-groups");
    ck_assert(vxki_gpu_variant(limited) == vxki_gpu_variant(whole));
    vxk_image *image = test_noise(NULL, 261, 19, 2, 1);
    assert_ok(tell_variant(whole, image));
    assert_all(image, vxki_gpu_variant(whole));

    if (limited->backend->has_cpu_variant) {
        assert_ok(vxk_fill(limited, image, 7));
        assert_all(image, 7);
        assert_ok(tell_variant(limited, image));
        assert_all(image, 0);
    } else {
        assert_fails(vxk_fill(limited, image, 7), VXK_ERR_UNSUPPORTED, "kernel fill");
        assert_fails(tell_variant(limited, image), VXK_ERR_ARG, "VXK_WITHOUT=large-kernel-groups");
        assert_all(image, 1);
    }
    vxk_image_release(image);
    vxk_context_release(whole);
    vxk_context_release(limited);
}
END_TEST

START_TEST(occupancy_becomes_a_hint_and_a_limit_in_whole_granules)
{
    static const struct {
        vxki_occupancy occupancy;
        int items;
        const char *options;
    } cases[] = {{{.wanted = 0}, 256, "-DX"},
                 {{.wanted = 3}, 256, "-DX -DVXK_RESIDENT=3"},
                 {{.enforced = 2}, 128, "-DX -limit=255"},
                 {{.wanted = 4, .enforced = 4}, 256, "-DX -DVXK_RESIDENT=4 -limit=64"},
                 {{.wanted = 8, .enforced = 6}, 256, "-DX -DVXK_RESIDENT=8 -limit=40"}};
    for (size_t i = 0; i < VXKI_COUNT(cases); i++) {
        char options[64] = "-DX", unlimited[64] = "";
        vxki_occupancy_options(&(vxki_device){.register_option = "-limit="}, cases[i].occupancy,
                               cases[i].items, options, sizeof options);
        ck_assert_str_eq(options, cases[i].options);
        vxki_occupancy_options(&(vxki_device){0}, cases[i].occupancy, cases[i].items, unlimited,
                               sizeof unlimited);
        ck_assert(!strstr(unlimited, "limit"));
    }
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, each_word_hides_its_feature_alone);
    tcase_add_test(tc, an_unknown_word_is_an_error);
    test_on_devices(tc, hidden_doubles_do_not_compile);
    test_on_backends(tc, a_kernel_denied_its_groups_falls_back_or_is_refused_by_name);
    tcase_add_test(tc, occupancy_becomes_a_hint_and_a_limit_in_whole_granules);
}
