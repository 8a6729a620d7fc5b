/* On a modest device, every operation gives its usual result or says what the device lacks. */
#include "common/runtime/context.h"
#include "support/operations.h"

enum {
    NX = 17,
    NY = 15,
    NZ = 13,
    IMAGE_BYTES = NX * NY * NZ * sizeof(float)
};

/* Of the largest value. The variants sum in other orders, and iterations build on the rounding. */
static const double TOLERANCE = 1e-3;

static vxk_context *open_without(int backend, const char *features)
{
    setenv("VXK_WITHOUT", features, 1);
    vxk_context *ctx = test_open_with(backend, (vxk_context_opts){.variant = VXK_VARIANT_GPU});
    unsetenv("VXK_WITHOUT");
    return ctx;
}

/* NULL if the operation fails. */
static double *result_of(const test_operation *operation, vxk_context *ctx, vxk_status *st)
{
    vxk_image *src = test_noise(NULL, NX, NY, NZ, 1), *dst;
    assert_ok(vxk_image_create_like(NULL, src, VXK_F32, &dst));
    *st = operation->run(ctx, dst, src);
    double *values = *st == VXK_OK ? test_values(dst) : NULL;
    vxk_image_release(dst);
    vxk_image_release(src);
    return values;
}

static bool agree(const double *got, const double *want)
{
    double largest = 0;
    for (int i = 0; i < NX * NY * NZ; i++)
        largest = fmax(largest, fabs(want[i]));
    for (int i = 0; i < NX * NY * NZ; i++)
        if (!(fabs(got[i] - want[i]) <= TOLERANCE * largest))
            return false;
    return true;
}

/* A failure must have the status `refusal` and say `words`; with VXK_OK, none is allowed. Takes
 * over `modest`. */
static void check_operations(int backend, vxk_context *modest, vxk_status refusal,
                             const char *words)
{
    vxk_context *whole = open_without(backend, "");
    int wrong = 0;
    for (int i = 0; i < test_operation_count; i++) {
        const test_operation *operation = &test_operations[i];
        vxk_status st;
        double *want = result_of(operation, whole, &st);
        assert_ok(st);
        double *got = result_of(operation, modest, &st);
        if (got ? !agree(got, want) : st != refusal || !strstr(vxk_last_error(), words)) {
            printf("%s: %s\n", operation->name, got ? "the result differs" : vxk_last_error());
            wrong++;
        }
        free(got);
        free(want);
    }
    fflush(stdout);
    ck_assert_int_eq(wrong, 0);
    vxk_context_release(whole);
    vxk_context_release(modest);
}

/* OpenCL has the CPU variant to fall back on, and CUDA has none. */
static void check_without(int backend, const char *feature)
{
    vxk_context *modest = open_without(backend, feature);
    check_operations(backend, modest,
                     modest->backend->has_cpu_variant ? VXK_OK : VXK_ERR_UNSUPPORTED, feature);
}

START_TEST(without_large_groups)
{
    check_without(_i, "large-groups");
}
END_TEST

START_TEST(without_large_groups_for_any_one_kernel)
{
    check_without(_i, "large-kernel-groups");
}
END_TEST

START_TEST(without_large_local_memory)
{
    /* A histogram may need more even in the CPU variant. */
    check_operations(_i, open_without(_i, "large-local-memory"), VXK_ERR_UNSUPPORTED,
                     "bytes of local memory");
}
END_TEST

START_TEST(without_large_buffers)
{
    /* The limit is scaled down with the images: first they do not fit, and then they just do. */
    for (uint64_t limit = IMAGE_BYTES - 1; limit <= IMAGE_BYTES; limit++) {
        vxk_context *modest = open_without(_i, "large-buffers");
        modest->runtime->device.info.max_buffer_bytes = limit;
        check_operations(_i, modest, VXK_ERR_MEMORY, "buffer");
    }
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_devices(tc, without_large_groups);
    test_on_devices(tc, without_large_groups_for_any_one_kernel);
    test_on_devices(tc, without_large_local_memory);
    test_on_devices(tc, without_large_buffers);
}
