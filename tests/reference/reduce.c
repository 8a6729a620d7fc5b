#include "reduce.h"

#include "support/harness.h"

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double *sorted_without_nan(const double *values, size_t *count)
{
    double *sorted = test_alloc(*count + 1, sizeof *sorted);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (!isnan(values[i]))
            sorted[kept++] = values[i];
    qsort(sorted, kept, sizeof *sorted, ascending);
    *count = kept;
    return sorted;
}

double ref_percentile(const double *values, size_t count, double percent)
{
    double *sorted = sorted_without_nan(values, &count);
    const long double place = (long double)(count - 1) * percent / 100;
    const size_t lower = (size_t)place;
    const long double weight = place - (long double)lower;
    const long double result =
        weight > 0 ? sorted[lower] * (1 - weight) + sorted[lower + 1] * weight : sorted[lower];
    free(sorted);
    return (double)result;
}

static double edge_at(double value, bool float_edges)
{
    return float_edges ? (float)value : value;
}

void ref_histogram(const double *values, size_t count, double low, double high, int bins,
                   bool float_edges, int64_t *counts)
{
    double *sorted = sorted_without_nan(values, &count);
    const double step = (high - low) / bins;
    memset(counts, 0, (size_t)bins * sizeof *counts);
    int bin = 0;
    for (size_t i = 0; i < count; i++) {
        if (sorted[i] < edge_at(low, float_edges) || sorted[i] > edge_at(high, float_edges))
            continue;
        for (; bin + 1 < bins; bin++) {
            const double offset = (bin + 1) * step;
            if (sorted[i] < edge_at(low + offset, float_edges))
                break;
        }
        counts[bin]++;
    }
    free(sorted);
}
