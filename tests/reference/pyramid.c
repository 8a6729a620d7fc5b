#include "pyramid.h"

/* Doubles hold these sums exactly, and no quotient is near enough to an integer to round to it. */
static double lowpass5_at(const double *s, int64_t step, int64_t i, int64_t n)
{
    if (n == 1)
        return s[0];
    if (n < 4)
        return trunc((3 * s[0] + 2 * s[step]) / 5);
    if (i == 0)
        return trunc((2 * s[0] + s[step]) / 3);
    return floor((s[(2 * i - 1) * step] + 2 * s[2 * i * step] + s[(2 * i + 1) * step]) / 4);
}

static double lowpass9_at(const double *s, int64_t step, int64_t i, int64_t n)
{
    static const double seven[9] = {0, 8, 28, 56, 72, 56, 28, 8, 0};
    static const double nine[9] = {1, 8, 28, 56, 70, 56, 28, 8, 1};
    const double *taps = n >= 9 ? seven : nine;
    double sum = 0, weight = 0;
    for (int64_t k = -4; k <= 4; k++)
        if (i + k >= 0 && i + k < n) {
            sum += taps[k + 4] * s[(i + k) * step];
            weight += taps[k + 4];
        }
    return weight == 256 ? floor(sum / weight) : trunc(sum / weight);
}

static void filter_axis(double *values, int64_t size[3], int kind, int axis)
{
    const int64_t nx = size[0], ny = size[1], n = size[axis];
    if (kind == 5 && n > 1)
        size[axis] /= 2;
    const size_t count = (size_t)(size[0] * size[1] * size[2]);
    double *result = test_alloc(count, sizeof *result), *out = result;
    for (int64_t z = 0; z < size[2]; z++)
        for (int64_t y = 0; y < size[1]; y++)
            for (int64_t x = 0; x < size[0]; x++)
                *out++ = (kind == 5 ? lowpass5_at : lowpass9_at)(
                    values + z * nx * ny + (axis ? x : y * nx), axis ? nx : 1, axis ? y : x, n);
    memcpy(values, result, count * sizeof *result);
    free(result);
}

void ref_lowpass(double *values, int64_t size[3], int kind, vxk_lowpass_axes axes)
{
    if (axes != VXK_LOWPASS_Y)
        filter_axis(values, size, kind, 0);
    if (axes != VXK_LOWPASS_X)
        filter_axis(values, size, kind, 1);
}
