/* Compares the four transforms with the reference. */
#ifndef VOXKERN_TEST_FFT_COMPARE_H
#define VOXKERN_TEST_FFT_COMPARE_H

#include "common/base.h"
#include "reference/fourier.h"
#include "support/machine.h"

#include <voxkern/fft.h>

typedef vxk_status (*transform_fn)(vxk_fft *, vxk_image *, const vxk_image *, const vxk_fft_opts *);

enum {
    XY = VXK_FFT_X | VXK_FFT_Y,
    XYZ = XY | VXK_FFT_Z
};

/* On a device with small groups, transforms do without VkFFT. That spares PoCL seconds of compiling
 * for each size, in tests that are about something else. A GPU keeps VkFFT. */
static inline vxk_context *open_for_any_size(int backend)
{
    const bool hides = test_has_pocl() && !getenv("VXK_WITHOUT");
    if (hides)
        setenv("VXK_WITHOUT", "large-groups", 1);
    vxk_context *ctx = test_open_strict(backend);
    if (hides)
        unsetenv("VXK_WITHOUT");
    return ctx;
}

static inline vxk_image *floats(int64_t nx, int64_t ny, int64_t nz)
{
    return test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {nx, ny, nz}}, NULL);
}

/* From -1 to 1, so that frequency 0 does not dwarf the others. */
static inline vxk_image *centred_noise(int64_t nx, int64_t ny, int64_t nz, uint64_t seed)
{
    double *values = test_alloc((size_t)(nx * ny * nz), sizeof *values);
    for (int64_t i = 0; i < nx * ny * nz; i++)
        values[i] = 2 * test_uniform(&seed) - 1;
    vxk_image *image =
        test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {nx, ny, nz}}, values);
    free(values);
    return image;
}

/* What NumPy gives, as floats. `size` is in numbers, on the side that is not halved. */
static inline double *expected_of(transform_fn transform, const vxk_image *src,
                                  const int64_t size[3], uint32_t axes)
{
    const int64_t n = size[0], rows = size[1] * size[2], half = n / 2 + 1;
    const bool inverse = transform == vxk_ifftn || transform == vxk_irfftn;
    const bool from_real = transform != vxk_irfftn && vxk_image_describe(src).size[0] == n;
    double *in = test_values(src);
    double complex *values = test_alloc((size_t)(n * rows), sizeof *values);
    if (transform == vxk_irfftn) { /* NumPy mirrors the rows after the other axes are done. */
        double complex *halves = (double complex *)in;
        ref_fourier(halves, (int64_t[]){half, size[1], size[2]}, axes & ~1U, true);
        for (int64_t i = 0; i < n * rows; i++) {
            const double complex *row = halves + i / n * half;
            values[i] = i % n < half ? row[i % n] : conj(row[n - i % n]);
        }
        axes = VXK_FFT_X;
    } else {
        for (int64_t i = 0; i < n * rows; i++)
            values[i] = from_real ? in[i] : in[2 * i] + I * in[2 * i + 1];
    }
    free(in);
    ref_fourier(values, size, axes, inverse);
    double *want = (double *)values;
    for (int64_t i = 0; transform == vxk_irfftn && i < n * rows; i++)
        want[i] = want[2 * i];
    for (int64_t row = 0; transform == vxk_rfftn && row < rows; row++)
        memmove(values + row * half, values + row * n, (size_t)half * sizeof *values);
    return want;
}

/* The largest error, over the root mean square. Rounding gives a few times 1e-7 for each of the
 * dozens of steps behind a number, and the worst of a million numbers is five times the usual. */
static inline void assert_like(const vxk_image *dst, const double *want, const char *what)
{
    double *got = test_values(dst), squares = 0, worst = 0;
    const size_t count = test_voxels(dst);
    for (size_t i = 0; i < count; i++) {
        squares += want[i] * want[i];
        worst = isnan(got[i]) ? INFINITY : fmax(worst, fabs(got[i] - want[i]));
    }
    free(got);
    const double error = worst / sqrt(squares / (double)count);
    ck_assert_msg(error < 5e-6, "%s is off by %g", what, error);
}

static inline void compare_transform(vxk_fft *fft, transform_fn transform, const int64_t size[3],
                                     uint32_t axes)
{
    const int64_t n = size[0], halved = 2 * (n / 2 + 1);
    const bool to_half = transform == vxk_rfftn, from_half = transform == vxk_irfftn;
    vxk_image *src = centred_noise(to_half ? n : from_half ? halved : 2 * n, size[1], size[2], 7);
    vxk_image *dst = floats(to_half ? halved : from_half ? n : 2 * n, size[1], size[2]);
    double *before = test_values(src), *want = expected_of(transform, src, size, axes);
    char what[96];
    snprintf(what, sizeof what, "%s%sfftn of %d x %d x %d along axes %u",
             transform == vxk_ifftn || from_half ? "i" : "", to_half || from_half ? "r" : "",
             (int)n, (int)size[1], (int)size[2], axes);
    const vxk_fft_opts opts = {.struct_size = sizeof opts, .axes = axes};
    ck_assert_msg(transform(fft, dst, src, &opts) == VXK_OK, "%s: %s", what, vxk_last_error());
    assert_like(dst, want, what);
    test_assert_close(src, before, 0);
    free(before);
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
}

static inline void compare_transforms(vxk_fft *fft, const int64_t size[3], uint32_t axes)
{
    compare_transform(fft, vxk_fftn, size, axes);
    compare_transform(fft, vxk_ifftn, size, axes);
    if (axes & VXK_FFT_X) {
        compare_transform(fft, vxk_rfftn, size, axes);
        compare_transform(fft, vxk_irfftn, size, axes);
    }
}

#endif
