/* What every test program shares. Each FOLDER/test_NAME.c is one program, and defines add_tests().
 * Check forks for each test, so nothing outside a test may touch a driver. */
#ifndef VOXKERN_TEST_HARNESS_H
#define VOXKERN_TEST_HARNESS_H

#include <check.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <voxkern/voxkern.h>

void add_tests(TCase *tc);

/* The entries of VXK_TEST_BACKENDS: "opencl" or "cuda", with ":gpu" or ":cpu" to force a kernel
 * variant. The default is "opencl,opencl:gpu". One that will not open is a failure. */
int test_backend_count(void);
vxk_context *test_open(int backend);
vxk_context *test_open_with(int backend, vxk_context_opts opts);

/* For add_tests() of a program with many kernels. PoCL otherwise compiles each twice: once for the
 * disk cache, and once for its group size. */
static inline void test_compile_kernels_once(void)
{
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
}

/* Adds a test that runs once for each backend, with its number in `_i`. */
#define test_on_backends(tc, test) tcase_add_loop_test(tc, test, 0, test_backend_count())

/* The same for a long test of host logic, whose kernels other tests cover: after the first entry,
 * those that only force a variant are left out. */
void test_on_devices(TCase *tc, const TTest *test);

/* Whether the device has doubles. If not, reports `what` as skipped, for scripts/test-drivers to
 * list. In a test:
 *
 *     if (test_can_use_doubles(ctx, "sums of float64 pixels")) { ... }
 */
bool test_can_use_doubles(const vxk_context *ctx, const char *what);

#define assert_ok(call) test_expect(__FILE__, __LINE__, #call, (call), VXK_OK, "")

/* The call fails with `status`, and its message holds `words`. */
#define assert_fails(call, status, words)                                                          \
    test_expect(__FILE__, __LINE__, #call, (call), status, words)

void test_expect(const char *file, int line, const char *call, vxk_status got, vxk_status want,
                 const char *words);

/* A seeded value in [0, 1). */
double test_uniform(uint64_t *state);

/* Zeroed memory; never NULL. */
void *test_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* A path in a folder that is this test's own, and is removed after it. The text lasts as long. */
const char *test_path(const char *name);

size_t test_voxels(const vxk_image *image);

/* Anisotropic, turned about all three axes, and away from the origin. */
vxk_geometry test_oblique_geometry(void);

/* An image that holds `values`, cast to its type; unwritten if that is NULL. `ctx` may be NULL. */
vxk_image *test_image(vxk_context *ctx, vxk_image_desc desc, const double *values);

/* Uniform noise: in [0, 1) for floats, and over the whole range for integers. */
vxk_image *test_noise_as(vxk_context *ctx, vxk_image_desc desc, uint64_t seed);

/* The same, in VXK_F32 with the default geometry. */
vxk_image *test_noise(vxk_context *ctx, int64_t nx, int64_t ny, int64_t nz, uint64_t seed);

/* The pixels as a dense array, for the caller to free. */
double *test_values(const vxk_image *image);

/* Each pixel is within `tolerance` of `want`, and NaN exactly where that is. */
#define test_assert_close(image, want, tolerance)                                                  \
    test_compare(__FILE__, __LINE__, image, want, tolerance)

void test_compare(const char *file, int line, const vxk_image *image, const double *want,
                  double tolerance);

vxk_counters test_counters(vxk_context *ctx);

#endif
