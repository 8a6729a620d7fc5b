#include "cholesky.h"

#include <math.h>

static double *row_of(const vxki_cholesky *matrix, int row)
{
    return matrix->rows + (size_t)row * (size_t)matrix->size;
}

static double product(const double *a, const double *b, int first, int end)
{
    double sum = 0;
    for (int i = first; i < end; i++)
        sum += a[i] * b[i];
    return sum;
}

double vxki_cholesky_factor(const vxki_cholesky *matrix)
{
    double log_determinant = 0;
    for (int r = 0; r < matrix->size; r++) {
        double *row = row_of(matrix, r);
        int start = 0;
        while (start < r && row[start] == 0)
            start++;
        matrix->starts[r] = start;
        for (int c = start; c < r; c++) {
            const double *above = row_of(matrix, c);
            row[c] =
                (row[c] - product(row, above, VXKI_MAX(start, matrix->starts[c]), c)) / above[c];
        }
        const double pivot = row[r] - product(row, row, start, r);
        if (!(pivot > 0))
            return NAN;
        row[r] = sqrt(pivot);
        log_determinant += log(pivot);
    }
    return log_determinant;
}

double vxki_cholesky_forward(const vxki_cholesky *matrix, double *b)
{
    for (int r = 0; r < matrix->size; r++) {
        const double *row = row_of(matrix, r);
        b[r] = (b[r] - product(row, b, matrix->starts[r], r)) / row[r];
    }
    return product(b, b, 0, matrix->size);
}

void vxki_cholesky_back(const vxki_cholesky *matrix, double *b)
{
    for (int r = matrix->size - 1; r >= 0; r--) {
        const double *row = row_of(matrix, r);
        b[r] /= row[r];
        for (int c = matrix->starts[r]; c < r; c++)
            b[c] -= row[c] * b[r];
    }
}
