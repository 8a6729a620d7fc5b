#include "filter.h"

/* Walks back into the line one fold at a time. */
static int64_t fold(int64_t i, int64_t n, vxk_border border)
{
    while (i < 0 || i >= n) {
        if (border == VXK_BORDER_NEAREST || n == 1)
            i = i < 0 ? 0 : n - 1;
        else if (border == VXK_BORDER_WRAP)
            i += i < 0 ? n : -n;
        else if (border == VXK_BORDER_MIRROR)
            i = i < 0 ? -i : 2 * (n - 1) - i;
        else
            i = i < 0 ? -1 - i : 2 * n - 1 - i;
    }
    return i;
}

void ref_correlate(double *values, const int64_t size[3], int axis, const double *taps, int radius,
                   vxk_border border, double border_value)
{
    const int64_t count = size[0] * size[1] * size[2], n = size[axis];
    const int64_t step = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
    double *in = test_alloc((size_t)count, sizeof *in);
    memcpy(in, values, (size_t)count * sizeof *in);
    for (int64_t v = 0; v < count; v++) {
        const int64_t i = v / step % n;
        values[v] = 0;
        for (int k = -radius; k <= radius; k++) {
            const bool padded = border == VXK_BORDER_CONSTANT && (i + k < 0 || i + k >= n);
            values[v] += taps[k + radius] *
                         (padded ? border_value : in[v + (fold(i + k, n, border) - i) * step]);
        }
    }
    free(in);
}

void ref_blur(double *values, const int64_t size[3], const double sigma[3], vxk_border border,
              double border_value)
{
    for (int a = 0; a < (size[2] > 1 ? 3 : 2); a++) {
        if (sigma[a] == 0)
            continue;
        const int radius = (int)fmax(1, floor(3 * sigma[a] + 0.5));
        double *taps = test_alloc(2 * (size_t)radius + 1, sizeof *taps), sum = 0;
        for (int k = -radius; k <= radius; k++)
            sum += taps[k + radius] = exp(-(double)k * k / (2 * sigma[a] * sigma[a]));
        for (int k = 0; k <= 2 * radius; k++)
            taps[k] /= sum;
        ref_correlate(values, size, a, taps, radius, border, border_value);
        free(taps);
    }
}

double *ref_gaussian(const vxk_image *image, const vxk_gaussian_opts *opts)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    double *values = test_values(image), sigma[3];
    for (int a = 0; a < 3; a++)
        sigma[a] = opts->sigma[a] / (opts->units == VXK_UNITS_WORLD ? desc.geometry.spacing[a] : 1);
    ref_blur(values, desc.size, sigma, (vxk_border)opts->border, opts->border_value);
    return values;
}

void ref_decimate(double *values, int64_t size[3], const int step[3])
{
    const int64_t nx = size[0], ny = size[1];
    for (int a = 0; a < 3; a++)
        size[a] = size[a] > 1 ? size[a] / step[a] : 1;
    double *out = values;
    for (int64_t z = 0; z < size[2]; z++)
        for (int64_t y = 0; y < size[1]; y++)
            for (int64_t x = 0; x < size[0]; x++)
                *out++ = values[(step[2] * z * ny + step[1] * y) * nx + step[0] * x];
}

double *ref_differentiate(const double *values, const vxk_image_desc *desc)
{
    const int64_t *size = desc->size, count = size[0] * size[1] * size[2];
    double *gradient = test_alloc(3 * (size_t)count, sizeof *gradient);
    for (int64_t a = 0, step = 1; a < 3; step *= size[a++])
        for (int64_t v = 0; v < count && size[a] > 1; v++) {
            const int64_t i = v / step % size[a], back = i > 0, ahead = i < size[a] - 1;
            const double slope = (values[v + ahead * step] - values[v - back * step]) /
                                 ((double)(back + ahead) * desc->geometry.spacing[a]);
            for (int c = 0; c < 3; c++) /* The tests' directions are orthonormal. */
                gradient[3 * v + c] += slope * desc->geometry.direction[c][a];
        }
    return gradient;
}
