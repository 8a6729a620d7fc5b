#include "similarity.h"

#include <math.h>
#include <stdbool.h>

static int index_of(const ref_measure *m, const int p[3])
{
    return p[0] + m->size[0] * (p[1] + m->size[1] * p[2]);
}

static int radius_of(const ref_measure *m, int axis)
{
    return axis == 2 && m->size[2] == 1 ? 0 : (int)fmax(1, round(3 * m->sigma[axis]));
}

static int window_size(const ref_measure *m)
{
    return (2 * radius_of(m, 0) + 1) * (2 * radius_of(m, 1) + 1) * (2 * radius_of(m, 2) + 1);
}

/* Sets the place of the window's tap number `tap`, and gives its weight. */
static double window_tap(const ref_measure *m, const int centre[3], int tap, int p[3])
{
    double exponent = 0;
    for (int a = 0; a < 3; a++) {
        const int width = 2 * radius_of(m, a) + 1, offset = tap % width - width / 2;
        tap /= width;
        p[a] = centre[a] + offset;
        exponent += offset * offset / (2 * m->sigma[a] * m->sigma[a]);
    }
    return exp(-exponent);
}

static bool is_selected(const ref_measure *m, const int p[3])
{
    return !m->mask || m->mask[index_of(m, p)] != 0;
}

static bool is_compared(const ref_measure *m, const int p[3])
{
    for (int a = 0; a < 3; a++)
        if (p[a] < 0 || p[a] >= m->size[a])
            return false;
    return is_selected(m, p) && isfinite(m->fixed[index_of(m, p)] + m->moving[index_of(m, p)]);
}

double ref_local_correlation(const ref_measure *m, const int voxel[3])
{
    double total = 0, f = 0, j = 0, ff = 0, jj = 0, fj = 0;
    if (!is_compared(m, voxel))
        return NAN;
    for (int tap = 0, taps = window_size(m); tap < taps; tap++) {
        int p[3];
        const double w = window_tap(m, voxel, tap, p);
        if (!is_compared(m, p))
            continue;
        const double a = m->fixed[index_of(m, p)], b = m->moving[index_of(m, p)];
        total += w, f += w * a, j += w * b;
        ff += w * a * a, jj += w * b * b, fj += w * a * b;
    }
    f /= total, j /= total;
    return (fj / total - f * j) / sqrt((ff / total - f * f + 1e-4) * (jj / total - j * j + 1e-4));
}

static double neighbour(const ref_measure *m, const double *image, const int p[3], int axis,
                        int sign)
{
    int q[3] = {p[0], p[1], p[2]};
    q[axis] = (int)fmin(fmax(p[axis] + sign * m->distance, 0), m->size[axis] - 1);
    return isfinite(image[index_of(m, q)]) ? image[index_of(m, q)] : NAN;
}

void ref_self_similarity(const ref_measure *m, const double *image, const int voxel[3],
                         double channels[12])
{
    static const int axes[3][2] = {{0, 1}, {0, 2}, {1, 2}};
    double distances[12] = {0}, total = 0, least = INFINITY, mean = 0;
    for (int tap = 0, taps = window_size(m); tap < taps; tap++) {
        int p[3];
        const double w = window_tap(m, voxel, tap, p);
        for (int a = 0; a < 3; a++)
            while (p[a] < 0 || p[a] >= m->size[a])
                p[a] = p[a] < 0 ? -1 - p[a] : 2 * m->size[a] - 1 - p[a];
        total += w;
        for (int i = 0; i < 12; i++) {
            const double step = neighbour(m, image, p, axes[i / 4][0], i % 2 ? 1 : -1) -
                                neighbour(m, image, p, axes[i / 4][1], i / 2 % 2 ? 1 : -1);
            distances[i] += w * step * step;
        }
    }
    for (int i = 0; i < 12; i++) {
        least = fmin(least, distances[i] / total);
        mean += distances[i] / total / 12;
    }
    for (int i = 0; i < 12; i++)
        channels[i] = exp(-(distances[i] / total - least) / (mean - least + 1e-5));
}

double ref_descriptor_distance(const ref_measure *m, const int voxel[3])
{
    double of_fixed[12], of_moving[12], sum = 0;
    ref_self_similarity(m, m->fixed, voxel, of_fixed);
    ref_self_similarity(m, m->moving, voxel, of_moving);
    for (int i = 0; i < 12; i++)
        sum += (of_fixed[i] - of_moving[i]) * (of_fixed[i] - of_moving[i]) / 12;
    return is_selected(m, voxel) ? sum : NAN;
}
