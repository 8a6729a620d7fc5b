#include "fourier.h"

#include "support/harness.h"

/* Splits by the least prime factor. `roots[j * step]` is root j of unity of order n. */
static void transform(double complex *out, const double complex *in, int64_t stride, int64_t n,
                      const double complex *roots, int64_t step)
{
    int64_t p = 2;
    while (p < n && n % p)
        p++;
    const int64_t m = n / p;
    double complex *parts = test_alloc((size_t)n, sizeof *parts);
    for (int64_t r = 0; r < p; r++)
        if (m == 1)
            parts[r] = in[r * stride];
        else
            transform(parts + r * m, in + r * stride, stride * p, m, roots, step * p);
    for (int64_t k = 0; k < n; k++) {
        const double complex *part = parts + k % m;
        double complex sum = 0;
        for (int64_t r = 0, j = 0; r < p; r++, j += j + k < n ? k : k - n)
            sum += part[r * m] * roots[j * step];
        out[k] = sum;
    }
    free(parts);
}

void ref_fourier(double complex *values, const int64_t size[3], uint32_t axes, bool inverse)
{
    const int64_t count = size[0] * size[1] * size[2];
    for (int64_t a = 0, stride = 1; a < 3; stride *= size[a++]) {
        const int64_t n = size[a];
        if (!(axes >> a & 1) || n == 1)
            continue;
        double complex *roots = test_alloc(2 * (size_t)n, sizeof *roots), *line = roots + n;
        for (int64_t j = 0; j < n; j++)
            roots[j] = cexp((inverse ? 2 : -2) * M_PI * I * (double)j / (double)n);
        for (int64_t i = 0; i < count / n; i++) {
            double complex *first = values + i % stride + i / stride * stride * n;
            transform(line, first, stride, n, roots, 1);
            for (int64_t j = 0; j < n; j++)
                first[j * stride] = inverse ? line[j] / (double)n : line[j];
        }
        free(roots);
    }
}
